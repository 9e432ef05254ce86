"""A linear map of the channels of a feature map."""

from dataclasses import dataclass

import numpy as np

from skaction._state import State, StoredState


@dataclass(frozen=True, eq=False)
class Projection:
    """Multiplies each cell by `axes`, and subtracts `offset`."""

    axes: np.ndarray  # (n_channels, n_axes)
    offset: np.ndarray  # (n_axes,)

    def __call__(self, dense: np.ndarray) -> np.ndarray:
        cells = dense.reshape(-1, len(self.axes)) @ self.axes
        cells -= self.offset
        return cells.reshape(*dense.shape[:2], -1)

    def state(self, name: str) -> State:
        return {f"{name}.axes": self.axes, f"{name}.offset": self.offset}

    @classmethod
    def restore(cls, state: StoredState, name: str, n_channels: int | None) -> "Projection | None":
        if f"{name}.axes" not in state:
            return None
        axes = state.array(f"{name}.axes", (n_channels, None), np.float32)
        return cls(axes, state.array(f"{name}.offset", axes.shape[1:], np.float32))
