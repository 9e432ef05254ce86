"""What `PoseletBank` asks of its `features`, and the paper's choice of them."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from skaction.still._hog import hog

# (width, height) of the picture that features see, unless they have a `size` of their own.
DEFAULT_SIZE = (80, 120)
# Pose inference is quadratic in the cells of a map, and a response linear.
_MAX_GRID = 20

Description = tuple[np.ndarray, list[np.ndarray]]


def pool(dense: np.ndarray, n_rows: int, n_columns: int) -> np.ndarray:
    """Average a map (rows, columns, channels) over a grid of at most the given shape."""
    for axis, count in enumerate((n_rows, n_columns)):
        extent = dense.shape[axis]
        edges = np.arange(min(count, extent) + 1) * extent // min(count, extent)
        sizes = np.expand_dims(np.diff(edges), (1 - axis, 2)).astype(np.float32)
        dense = np.add.reduceat(dense, edges[:-1], axis=axis) / sizes
    return dense


def describe(features: Any, pixels: np.ndarray) -> Description:
    """Return the dense map and the whole-image vectors of one picture, checked."""
    has_vectors = hasattr(features, "describe")
    dense, vectors = features.describe(pixels) if has_vectors else (features(pixels), [])
    dense = np.asarray(dense, dtype=np.float32)
    if dense.ndim != 3 or not dense.size:
        raise ValueError(
            f"features must give a map of shape (rows, columns, channels), got {dense.shape}."
        )
    if (side := max(dense.shape[:2])) > _MAX_GRID:
        dense = pool(dense, *(max(n * _MAX_GRID // side, 1) for n in dense.shape[:2]))
    vectors = vectors or [pool(dense, 6, 4), pool(dense, 1, 1)]
    return np.ascontiguousarray(dense), [np.asarray(v, dtype=np.float32).ravel() for v in vectors]


class HOGFeatures(BaseEstimator):
    """The paper's features: histograms of oriented gradients, from `skaction.hog`.

    Parameters
    ----------
    size : tuple of 2 ints, default=(80, 120)
        (width, height) to which each person is stretched.
    orientations : int, default=9
        Number of orientation bins.
    cell_size : int, default=8
        Side of a cell in pixels.
    signed : bool, default=False
        Whether the bins span 360 degrees instead of 180; `orientations` must then be even.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction.still import HOGFeatures
    >>> HOGFeatures()(np.zeros((120, 80, 3), dtype=np.uint8)).shape
    (14, 9, 36)
    """

    def __init__(
        self,
        size: tuple[int, int] = DEFAULT_SIZE,
        *,
        orientations: int = 9,
        cell_size: int = 8,
        signed: bool = False,
    ) -> None:
        self.size = size
        self.orientations = orientations
        self.cell_size = cell_size
        self.signed = signed

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """Return the map (rows, columns, channels) of an RGB picture."""
        if self.signed and self.orientations % 2:
            raise ValueError(f"Signed orientations must be even, got {self.orientations}.")
        return hog(
            image, orientations=self.orientations, cell_size=self.cell_size, signed=self.signed
        )

    def describe(self, image: np.ndarray) -> Description:
        """Return the map, and as the whole image's vectors the map at three resolutions."""
        dense = self(image)
        return dense, [dense, pool(dense, 6, 4), pool(dense, 3, 1)]

    def orientation_weights(self, template: np.ndarray) -> np.ndarray:
        """Sum a template's weights (rows, columns, channels) for each orientation."""
        n_edges = self.orientations // 2 if self.signed else self.orientations
        return template.reshape(*template.shape[:2], -1, n_edges).sum(axis=2)
