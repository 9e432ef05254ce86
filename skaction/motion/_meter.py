"""From the frames of one view to the energies of what moves in it."""

from typing import NamedTuple

import numpy as np

from skaction.motion import _points
from skaction.motion._clutter import camera_residue, remove_clutter
from skaction.motion._context import static_levels
from skaction.motion._filters import N_TAPS
from skaction.motion._registration import (
    align_window,
    camera_activity,
    camera_change,
    shrink_by_two,
)
from skaction.motion._settings import Settings
from skaction.motion._triads import ALL, MOVING, Pyramid

_IN_ORDER = np.arange(N_TAPS)


class Motion(NamedTuple):
    """What moves at one time. The arrays are valid until the meter measures again."""

    energies: np.ndarray  # (levels, R L S in four orientations, cells)
    weights: np.ndarray  # (rows, columns): how much each cell moves, or 0.
    activity: float  # The peak motion energy, or 0 if nothing moves.


class MotionMeter:
    """Keeps the last few frames of a view, and measures the motion in them.

    Attributes
    ----------
    grid : tuple of 2 ints
        (rows, columns) of the cells.
    """

    def __init__(self, settings: Settings, height: int, width: int) -> None:
        self.settings = settings
        self.grid = height // settings.cell_size, width // settings.cell_size
        self._frames = np.empty((N_TAPS, height, width), np.uint8)
        # Levels of which a cell covers several rows.
        n_sparse = int(np.log2(settings.cell_size)) if settings.compact else 0
        self._pyramid = Pyramid(height, width, settings.n_levels, settings.causal, n_sparse)
        needs_static = list(range(settings.n_levels))
        if settings.measure == "energy":
            needs_static = static_levels(settings)
        self._outputs = [ALL if k in needs_static else MOVING for k in range(settings.n_levels)]
        self._energies = [
            level.new_output(output)
            for level, output in zip(self._pyramid.levels, self._outputs, strict=True)
        ]
        self._pooled = np.zeros((settings.n_levels, 4 * ALL, *self.grid), np.float32)
        self._aligned = np.empty(self._frames.shape, np.float32)
        self._changes = np.tile([0.0, 0.0, 1.0], (N_TAPS, 1))  # Each frame's (dy, dx, gain).
        self._halved: np.ndarray | None = None

    def push(self, number: int, frame: np.ndarray) -> None:
        """Take the grey frame with this number."""
        slot = number % N_TAPS
        self._frames[slot] = frame
        if self.settings.stabilise:
            halved = shrink_by_two(self._frames[slot])
            if self._halved is not None:
                self._changes[slot] = camera_change(self._halved, halved)
            self._halved = halved

    def measure(self, numbers: np.ndarray, anchor: int) -> Motion:
        """Filter the `N_TAPS` frames with these numbers, as seen from that at place `anchor`."""
        window = numbers % N_TAPS
        shift, gain = camera_activity(self._changes, window)
        if shift or gain:
            align_window(self._frames, self._changes, window, anchor, self._aligned)
            self._pyramid.load(self._aligned, _IN_ORDER)
        else:
            self._pyramid.load(self._frames, window)
        for k, level in enumerate(self._pyramid.levels):
            energies = self._energies[k]
            level.filter(self._outputs[k], energies)
            _points.pool(energies, k, self.settings.cell_size, level.row_step, self._pooled[k])

        picture = self._frames[window[anchor]]
        pooled = self._pooled.reshape(*self._pooled.shape[:2], -1)
        residue = camera_residue(picture, self.grid, shift, gain) if shift or gain else None
        weights, activity = _points.find_motion(pooled, residue)
        if self.settings.stabilise and activity:
            is_moving = weights.reshape(self.grid) > 0
            if remove_clutter(pooled, is_moving, light_has_changed=gain > 0):
                weights, activity = _points.find_motion(pooled, residue)
        return Motion(pooled, weights.reshape(self.grid), activity)
