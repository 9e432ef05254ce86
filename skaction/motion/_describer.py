"""From the energies of one view to its points: which cells, and what is around each."""

import numpy as np

from skaction._kernel import kernel
from skaction.motion import _points
from skaction.motion._context import make_layout, probe_groups, static_levels
from skaction.motion._meter import Motion
from skaction.motion._settings import Settings
from skaction.motion._triads import BOUNDED, MOVING, RATIO

_MEASURES = {"energy": MOVING, "bounded": BOUNDED, "ratio": RATIO}
_POINTS_PER_CELL = 1 / 8  # The most that a frame gives, for each cell of a 4:3 picture.
# How far the neighbourhood may shrink and grow with the motion, for each name in `context`.
_SCALES = {"size": (0.7, 1.4), "scale": (0.5, 2.0)}
_MAX_LEVEL_SHIFT = 0.7  # Under "scale", by how much a point may blend a level with the next.
# Multiples of these, modulo 1, spread evenly however many are taken.
_GOLDEN, _SILVER = 0.6180339887498949, 0.41421356237309515


@kernel
def draw_cells(weights: np.ndarray, number: int, max_rank: float) -> tuple[np.ndarray, np.ndarray]:
    """Draw cells in proportion to their weights, so that any first few are well spread.

    Returns the cells of the step with this `number` whose ranks are below `max_rank`, and those.
    """
    flat = weights.ravel()
    shares, moving, n_moving, total = np.empty(len(flat)), np.empty(len(flat), np.intp), 0, 0.0
    for cell, weight in enumerate(flat):
        if weight:
            total += weight
            shares[n_moving], moving[n_moving] = total, cell
            n_moving += 1
    most = round(_POINTS_PER_CELL * 4 / 3 * len(weights) ** 2)
    n_points = min(n_moving, max(most, 1))
    cells, ranks = np.empty(n_points, np.intp), np.empty(n_points)
    for i in range(n_points):
        ranks[i] = (i + number * _GOLDEN % 1) / n_points
        if ranks[i] >= max_rank:
            return cells[:i], ranks[:i]
        draw = (i + most * number) * _GOLDEN % 1
        cells[i] = moving[np.searchsorted(shares[:n_moving], draw * total)]
    return cells, ranks


@kernel
def _read_points(
    history: np.ndarray,
    latest: int,
    probes: np.ndarray,
    weights: np.ndarray,
    cells: np.ndarray,
    scales: tuple[float, float],
    max_shift: float,
    out: np.ndarray,
) -> None:
    """Fill a row of `out` for each cell: its probes, and in any further columns its position."""
    height, width = weights.shape
    centre_y, centre_x, spread_y, spread = _points.moments(weights)
    scale = min(max(6 * spread_y / height, scales[0]), scales[1])
    shifts = np.empty(len(cells), np.float32)
    for i in range(len(cells)):
        shifts[i] = max_shift * ((i + latest) * _SILVER % 1)
    placed = probes.copy()
    for probe in placed:
        probe[0] = max(latest - probe[0], 0) % len(history)
        probe[2] = np.rint(probe[2] * (scale * height / 24))
        probe[3] = np.rint(probe[3] * (scale * height / 24))
    _points.gather(history, placed, cells, shifts, out)
    first = len(probes) * history.shape[4]
    for i in range(len(cells)):
        y, x = divmod(cells[i], width)
        position = (y - centre_y) / spread_y, (x - centre_x) / spread, 4 * (y + 0.5) / height
        for column in range(first, out.shape[1]):
            out[i, column] = position[column - first]


class PointDescriber:
    """Keeps the measures of a view's last few steps, and reads them around points."""

    def __init__(self, settings: Settings, grid: tuple[int, int]) -> None:
        self._settings, self._grid, self._layout = settings, grid, make_layout(settings)
        self._probes = np.concatenate(probe_groups(settings.n_levels, settings.context))
        self._static_levels = static_levels(settings)
        self._scales = next(
            (_SCALES[name] for name in settings.context if name in _SCALES), (1.0, 1.0)
        )
        self._max_shift = _MAX_LEVEL_SHIFT if "scale" in settings.context else 0.0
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
        _read_points(
            self._history,
            self._latest,
            self._probes,
            weights,
            cells,
            self._scales,
            self._max_shift,
            measures,
        )
        if self._layout.units is None:
            return measures
        return _points.pack(measures, self._layout.units)
