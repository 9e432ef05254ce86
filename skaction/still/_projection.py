"""The cells of a map: their places, and linear maps of their channels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skaction._learn.unsupervised import principal_axes
from skaction._state import State, StoredState

_MAX_PROJECTION_MAPS = 256


def cell_centres(grid: Sequence[int]) -> np.ndarray:
    """Return the (x, y) of each cell, row by row, as shares of the picture."""
    rows_and_columns = np.indices(grid).reshape(2, -1).T
    return ((rows_and_columns + 0.5) / grid)[:, ::-1]


@dataclass(frozen=True, eq=False)
class Projection:
    """Shortens the channels of a map."""

    axes: np.ndarray  # (n_channels, n_axes)
    offset: np.ndarray  # (n_axes,)

    @classmethod
    def learn(
        cls, maps: Sequence[np.ndarray], n_axes: int, rng: np.random.Generator
    ) -> "Projection | None":
        """Return the projection on the maps' principal axes, if they have too many channels."""
        n_channels = maps[0].shape[2]
        if n_channels <= n_axes:
            return None
        chosen = rng.permutation(len(maps))[:_MAX_PROJECTION_MAPS]
        cells = np.concatenate([maps[i].reshape(-1, n_channels) for i in chosen])
        mean, axes, _ = principal_axes(cells, n_axes)
        return cls(np.ascontiguousarray(axes), mean @ axes)

    def state(self, name: str) -> State:
        return {f"{name}.axes": self.axes, f"{name}.offset": self.offset}

    @classmethod
    def restore(cls, state: StoredState, name: str, n_channels: int | None) -> "Projection | None":
        if f"{name}.axes" not in state:
            return None
        axes = state.array(f"{name}.axes", (n_channels, None), np.float32)
        return cls(axes, state.array(f"{name}.offset", axes.shape[1:], np.float32))


def project(dense: np.ndarray, projection: Projection | None) -> np.ndarray:
    """Apply a projection, if there is one, to a map."""
    if projection is None:
        return dense
    cells = dense.reshape(-1, len(projection.axes))
    return (cells @ projection.axes - projection.offset).reshape(*dense.shape[:2], -1)


def learn_mirroring(plain: np.ndarray, mirrored: np.ndarray) -> Projection:
    """Return the map from a cell's channels to those that it has in the mirrored picture."""
    before, after = (maps.reshape(-1, maps.shape[3]) for maps in (plain[:, :, ::-1], mirrored))
    before = np.column_stack([before, np.ones(len(before))])
    weights = np.linalg.lstsq(before.T @ before, before.T @ after)[0].astype(np.float32)
    return Projection(weights[:-1], -weights[-1])
