"""Histograms of oriented gradients as features."""

import numpy as np

from skaction.features._base import DEFAULT_SIZE, Description, Features, pool, pooled_evidence
from skaction.features._hog import hog

_COARSE_GRIDS = ((6, 4), (3, 1))


class HOGFeatures(Features):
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

    See Also
    --------
    PatchFeatures : Learned features, which see colour too.

    References
    ----------
    N. Dalal and B. Triggs, "Histograms of oriented gradients for human detection", CVPR 2005.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction import HOGFeatures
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

    def describe(self, image: np.ndarray) -> Description:
        """Return the map, and as the whole image's vectors the map at three resolutions."""
        if self.signed and self.orientations % 2:
            raise ValueError(f"Signed orientations must be even, got {self.orientations}.")
        dense = hog(
            image, orientations=self.orientations, cell_size=self.cell_size, signed=self.signed
        )
        return dense, [dense, *(pool(dense, *grid) for grid in _COARSE_GRIDS)]

    def place_evidence(
        self, image: np.ndarray, weights: list[np.ndarray], means: list[np.ndarray]
    ) -> list[np.ndarray]:
        """Trace a weighted sum of the vectors back to the cells of the map."""
        dense = self(image)
        vectors = zip([dense.shape[:2], *_COARSE_GRIDS], weights, means, strict=True)
        return [pooled_evidence(dense, *vector) for vector in vectors]

    def orientation_weights(self, template: np.ndarray) -> np.ndarray:
        """Sum a template's weights (rows, columns, channels) for each orientation."""
        n_edges = self.orientations // 2 if self.signed else self.orientations
        return template.reshape(*template.shape[:2], -1, n_edges).sum(axis=2)
