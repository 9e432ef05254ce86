"""From the energies of one view to its points: which cells, and what is around each."""

import numpy as np

from skaction.motion import _points
from skaction.motion._context import make_layout, position_names, probe_groups, static_levels
from skaction.motion._meter import Motion
from skaction.motion._settings import Settings
from skaction.motion._triads import BOUNDED, MOVING, RATIO

_MEASURES = {"energy": MOVING, "bounded": BOUNDED, "ratio": RATIO}
_POINTS_PER_CELL = 1 / 8  # The most that a frame gives, for each cell of a 4:3 picture.
_SCALES = (0.5, 2.0)  # How far the neighbourhood may shrink and grow with the motion.


def draw_cells(weights: np.ndarray, number: int, max_rank: float) -> tuple[np.ndarray, np.ndarray]:
    """Draw cells in proportion to their weights, so that any first few are well spread.

    Returns the cells of the step with this `number` whose ranks are below `max_rank`, and those.
    """
    moving = np.flatnonzero(weights)
    if len(moving) == 0:
        return moving, np.zeros(0)
    most = round(_POINTS_PER_CELL * 4 / 3 * len(weights) ** 2)
    n_points = min(len(moving), max(most, 1))
    ranks = (np.arange(n_points) + number * _points.GOLDEN % 1) / n_points
    ranks = ranks[ranks < max_rank]
    shares = weights.take(moving).cumsum(dtype=float)
    draws = (np.arange(len(ranks)) + most * number) * _points.GOLDEN % 1
    return moving[shares.searchsorted(draws * shares[-1])], ranks


class PointDescriber:
    """Keeps the measures of a view's last few steps, and reads them around points."""

    def __init__(self, settings: Settings, grid: tuple[int, int]) -> None:
        self._settings, self._grid, self._layout = settings, grid, make_layout(settings)
        self._probes = np.concatenate(probe_groups(settings.n_levels, settings.context))
        self._static_levels = static_levels(settings)
        n_slots = self._probes[:, 0].max() + 1
        shape = (n_slots, settings.n_levels + 1, *grid, settings.n_channels)
        self._history = np.zeros(shape, np.float32)
        self._latest = -1  # Counts the steps of this view.

    def move(self, rows: int, columns: int) -> None:
        """Follow a view that has moved by whole cells."""
        self._history = np.roll(self._history, (-rows, -columns), axis=(2, 3))

    def push(self, motion: Motion) -> None:
        """Take the next step's energies."""
        self._latest += 1
        newest = self._history[self._latest % len(self._history)]
        newest = newest.reshape(len(newest), motion.energies.shape[2], -1)
        _points.normalise(motion.energies, _MEASURES[self._settings.measure], newest)
        for i, level in enumerate(self._static_levels):
            _points.normalise_static(motion.energies[level, 8:], 4 * i, newest[-1])

    def describe(self, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the measures of some cells of the latest step, as a field stores them."""
        measures = np.empty((len(cells), len(self._layout.names)), np.float32)
        if len(cells):
            self._fill(cells, weights, measures)
        if self._layout.units is None:
            return measures
        return _points.pack(measures, self._layout.units)

    def _fill(self, cells: np.ndarray, weights: np.ndarray, measures: np.ndarray) -> None:
        context, (height, width) = self._settings.context, self._grid
        centre_y, centre_x, spread_y, spread = _points.moments(weights)
        scale, shifts = 1.0, np.zeros(len(cells), np.float32)
        if "scale" in context:
            scale = min(max(6 * spread_y / height, _SCALES[0]), _SCALES[1])
            shifts = _points.level_shifts(np.arange(len(cells)) + self._latest)
        probes = self._probes.copy()
        probes[:, 0] = np.maximum(self._latest - probes[:, 0], 0) % len(self._history)
        probes[:, 2:] = np.rint(probes[:, 2:] * (scale * height / 24))
        _points.gather(self._history, probes, cells, shifts, measures)
        if n_columns := len(position_names(self._settings)):
            y, x = np.divmod(cells, width)
            position = (y - centre_y) / spread_y, (x - centre_x) / spread, 4 * (y + 0.5) / height
            measures.T[-n_columns:] = position[:n_columns]
