"""Re-encode the cells of a map: with fewer channels, or with what lies around them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skaction._learn.unsupervised import principal_axes
from skaction._state import State, StoredState
from skaction.features._base import MAX_GRID

_MAX_PROJECTION_MAPS = 256
_MAX_CODE_CHANNELS = 48
_MAX_CODE_MAPS = 96
_N_CODE_RECTIFIERS = 128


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


def neighbourhoods(dense: np.ndarray, side: int) -> np.ndarray:
    """Return a map of the `side` x `side` cells around each cell. The edge is repeated."""
    n_rows, n_columns, n_channels = dense.shape
    rows, columns = (
        np.arange(-(side // 2), n + side // 2).clip(0, n - 1) for n in (n_rows, n_columns)
    )
    padded = dense[rows[:, None], columns]
    windows = sliding_window_view(padded, (side, side, n_channels))
    return windows.reshape(n_rows, n_columns, -1)


@dataclass(frozen=True, eq=False)
class NeighbourhoodCode:
    """Describes each cell by its surroundings, so that a linear model can tell what lies there.

    The code is the leading components of the neighbourhood, and rectified random mixtures of them.
    """

    channels: Projection | None
    side: int
    components: Projection
    mixtures: np.ndarray  # (n_components, n_rectifiers)

    @classmethod
    def learn(
        cls, maps: Sequence[np.ndarray], side: int, n_axes: int, rng: np.random.Generator
    ) -> "NeighbourhoodCode":
        channels = Projection.learn(maps, _MAX_CODE_CHANNELS, rng)
        chosen = rng.permutation(len(maps))[:_MAX_CODE_MAPS]
        rows = np.concatenate([neighbourhoods(project(maps[i], channels), side) for i in chosen])
        mean, axes, variances = principal_axes(rows.reshape(-1, rows.shape[2]), n_axes)
        # Half whitened, with a total variance of 1.
        axes = np.ascontiguousarray(axes * variances**-0.25 / np.sqrt(np.sqrt(variances).sum()))
        mixtures = rng.standard_normal((axes.shape[1], _N_CODE_RECTIFIERS), dtype=np.float32) / 2
        return cls(channels, side, Projection(axes, mean @ axes), mixtures)

    def __len__(self) -> int:
        return sum(self.mixtures.shape)

    def __call__(self, dense: np.ndarray) -> np.ndarray:
        """Return one row for each cell."""
        around = neighbourhoods(project(dense, self.channels), self.side)
        components = project(around, self.components).reshape(-1, len(self.mixtures))
        return np.hstack([components, np.maximum(components @ self.mixtures, 0)])

    def state(self, name: str) -> State:
        state = {f"{name}.side": self.side, f"{name}.mixtures": self.mixtures}
        if self.channels is not None:
            state |= self.channels.state(f"{name}.channels")
        return state | self.components.state(f"{name}.components")

    @classmethod
    def restore(cls, state: StoredState, name: str, n_channels: int) -> "NeighbourhoodCode":
        side = int(state.array(f"{name}.side", (), np.intp, low=1, high=MAX_GRID))
        channels = Projection.restore(state, f"{name}.channels", n_channels)
        depth = n_channels if channels is None else len(channels.offset)
        components = Projection.restore(state, f"{name}.components", side * side * depth)
        if components is None or side % 2 == 0:
            raise ValueError(f"{name} is no code of neighbourhoods")
        mixtures = state.array(f"{name}.mixtures", (len(components.offset), None), np.float32)
        return cls(channels, side, components, mixtures)


def learn_mirroring(plain: np.ndarray, mirrored: np.ndarray) -> Projection:
    """Return the map from a cell's channels to those that it has in the mirrored picture."""
    before, after = (maps.reshape(-1, maps.shape[3]) for maps in (plain[:, :, ::-1], mirrored))
    before = np.column_stack([before, np.ones(len(before))])
    weights = np.linalg.lstsq(before.T @ before, before.T @ after)[0].astype(np.float32)
    return Projection(weights[:-1], -weights[-1])
