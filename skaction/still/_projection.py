"""The cells of a map: their places, and linear maps of their channels."""

from collections.abc import Sequence

import numpy as np

from skaction._learn.projection import Projection
from skaction._learn.unsupervised import principal_axes

_MAX_PROJECTION_MAPS = 256


def cell_centres(grid: Sequence[int]) -> np.ndarray:
    """Return the (x, y) of each cell, row by row, as shares of the picture."""
    rows_and_columns = np.indices(grid).reshape(2, -1).T
    return ((rows_and_columns + 0.5) / grid)[:, ::-1]


def learn_projection(
    maps: Sequence[np.ndarray], n_axes: int, rng: np.random.Generator
) -> Projection | None:
    """Return the projection on the maps' principal axes, if they have too many channels."""
    n_channels = maps[0].shape[2]
    if n_channels <= n_axes:
        return None
    chosen = rng.permutation(len(maps))[:_MAX_PROJECTION_MAPS]
    cells = np.concatenate([maps[i].reshape(-1, n_channels) for i in chosen])
    mean, axes, _ = principal_axes(cells, n_axes)
    return Projection(np.ascontiguousarray(axes), mean @ axes)


def project(dense: np.ndarray, projection: Projection | None) -> np.ndarray:
    """Apply a projection, if there is one, to a map."""
    return dense if projection is None else projection(dense)


def learn_mirroring(plain: np.ndarray, mirrored: np.ndarray) -> Projection:
    """Return the map from a cell's channels to those that it has in the mirrored picture."""
    before, after = (maps.reshape(-1, maps.shape[3]) for maps in (plain[:, :, ::-1], mirrored))
    before = np.column_stack([before, np.ones(len(before))])
    weights = np.linalg.lstsq(before.T @ before, before.T @ after)[0].astype(np.float32)
    return Projection(weights[:-1], -weights[-1])
