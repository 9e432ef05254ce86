"""The one engine behind clips, recordings and streams: frames in, points out."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from skaction.motion import _points
from skaction.motion._context import POSITION, make_layout, probe_groups, static_levels
from skaction.motion._filters import N_TAPS, RADIUS
from skaction.motion._settings import Settings
from skaction.motion._triads import ALL, BOUNDED, MOVING, RATIO, Pyramid

MIN_FRAMES = 3
_MEASURES = {"energy": MOVING, "bounded": BOUNDED, "ratio": RATIO}
_POINTS_PER_CELL = 1 / 8  # The most that a frame gives, for each cell of a 4:3 picture.
_SCALES = (0.5, 2.0)  # How far the neighbourhood may shrink and grow with the motion.


class Step(NamedTuple):
    """The points of one analysed frame."""

    seconds: float  # Since the first frame.
    activity: float  # The peak motion energy, or 0 if nothing moves.
    cells: np.ndarray  # Flat indices into the engine's grid.
    measures: np.ndarray  # As a field stores them: `FieldLayout.unpack` gives the numbers.
    ranks: np.ndarray  # Points below any rank are a fair sample of the clip.


class Engine:
    """Analyse frames as they come, in constant memory.

    A step depends on the last few frames and on its own number alone, so it is the same
    whether the frames come from a file or a camera.

    Attributes
    ----------
    max_rank : float
        Points of a higher rank are not computed. A caller may lower it at any time.
    grid : tuple of 2 ints
        (rows, columns) of the cells, once a frame has come.
    n_frames : int
        Frames pushed so far.
    """

    def __init__(self, settings: Settings, every_cell: bool = False) -> None:
        self.settings, self.every_cell = settings, every_cell
        self.layout = make_layout(settings)
        self.max_rank, self.n_frames, self._n_steps = np.inf, 0, 0
        self._probes = np.concatenate(probe_groups(settings.n_levels, settings.context))
        self._measure = _MEASURES[settings.measure]
        has_shape, levels = "shape" in settings.context, range(settings.n_levels)
        self._static = static_levels(len(levels), settings.n_channels) if has_shape else []
        is_moving = self._measure == MOVING
        self._outputs = [MOVING if is_moving and k not in self._static else ALL for k in levels]
        self._delay = 1 if settings.causal else RADIUS

    def _allocate(self, height: int, width: int) -> None:
        n_levels, size = self.settings.n_levels, self.settings.cell_size
        self.grid = height // size, width // size
        self._frames = np.empty((N_TAPS, height, width), np.uint8)
        self._pyramid = Pyramid(height, width, n_levels, self.settings.causal)
        self._levels = [self._pyramid.new_output(*level) for level in enumerate(self._outputs)]
        self._pooled = np.empty((n_levels, 4 * ALL, *self.grid), np.float32)
        shape = (self._probes[:, 0].max() + 1, n_levels + 1, *self.grid, self.settings.n_channels)
        self._history = np.zeros(shape, np.float32)

    def push(self, frame: np.ndarray) -> list[Step]:
        """Take the next grey frame at the working size, and return the step it completes."""
        if not self.n_frames:
            self._allocate(*frame.shape)
        self._frames[self.n_frames % N_TAPS] = frame
        self.n_frames += 1
        if self.n_frames < N_TAPS or (self.n_frames - N_TAPS) % self.settings.step:
            return []
        window = np.arange(self.n_frames, self.n_frames + N_TAPS) % N_TAPS
        return [self._analyse(window, self.n_frames - 1 - self._delay)]

    def flush(self) -> list[Step]:
        """Return the one step of a clip shorter than the filters, whose ends are repeated."""
        if not MIN_FRAMES <= self.n_frames < N_TAPS:
            return []
        middle = self.n_frames // 2
        window = np.arange(N_TAPS) + middle + self._delay - (N_TAPS - 1)
        return [self._analyse(window.clip(0, self.n_frames - 1), middle)]

    def run(self, frames: Iterable[np.ndarray]) -> Iterator[Step]:
        """Yield the steps of a whole clip."""
        for frame in frames:
            yield from self.push(frame)
        if self.n_frames < MIN_FRAMES:
            raise ValueError(
                f"The clip is too short: {self.n_frames} frames at {self.settings.fps:g} per "
                f"second, and it needs at least {MIN_FRAMES}."
            )
        yield from self.flush()

    def _analyse(self, window: np.ndarray, frame_number: int) -> Step:
        self._pyramid.load(self._frames, window)
        for level, energies in enumerate(self._levels):
            self._pyramid.filter(level, self._outputs[level], energies)
            _points.pool(energies, level, self.settings.cell_size, self._pooled[level])
        pooled = self._pooled.reshape(*self._pooled.shape[:2], -1)
        newest = self._history[self._n_steps % len(self._history)]
        newest = newest.reshape(len(newest), pooled.shape[2], -1)
        _points.normalise(pooled, self._measure, newest)
        for i, level in enumerate(self._static):
            _points.normalise_static(pooled[level, 8:], 4 * i, newest[-1])
        weights, activity = _points.find_motion(pooled)
        cells, ranks = self._choose(weights if self.settings.moving_only else np.ones_like(weights))
        measures = self._describe(cells, weights.reshape(self.grid))
        if self.layout.units is not None:
            measures = _points.pack(measures, self.layout.units)
        self._n_steps += 1
        return Step(frame_number / self.settings.fps, activity, cells, measures, ranks)

    def _choose(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Draw cells in proportion to their weights, so that any first few are well spread."""
        moving = weights.nonzero()[0]
        if self.every_cell or not len(moving):
            return moving, np.zeros(len(moving))
        most = round(_POINTS_PER_CELL * 4 / 3 * self.grid[0] ** 2)
        numbers = np.arange(n_points := min(len(moving), max(most, 1)))
        ranks = (numbers + self._n_steps * _points.GOLDEN % 1) / n_points
        ranks = ranks[ranks < self.max_rank]
        shares = weights[moving].cumsum(dtype=float)
        draws = (numbers[: len(ranks)] + most * self._n_steps) * _points.GOLDEN % 1
        return moving[shares.searchsorted(draws * shares[-1])], ranks

    def _describe(self, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
        context, (height, width) = self.settings.context, self.grid
        measures = np.empty((len(cells), len(self.layout.names)), np.float32)
        if not len(cells):
            return measures
        centre_y, centre_x, spread_y, spread = _points.moments(weights)
        scale, shifts = 1.0, np.zeros(len(cells), np.float32)
        if "scale" in context:
            scale = min(max(6 * spread_y / height, _SCALES[0]), _SCALES[1])
            shifts = _points.level_shifts(np.arange(len(cells)) + self._n_steps)
        probes = self._probes.copy()
        probes[:, 0] = np.maximum(self._n_steps - probes[:, 0], 0) % len(self._history)
        probes[:, 2:] = np.rint(probes[:, 2:] * (scale * height / 24))
        _points.gather(self._history, probes, cells, shifts, measures)
        if "position" in context:
            y, x = np.divmod(cells, width)
            position = (y - centre_y) / spread_y, (x - centre_x) / spread, 4 * (y + 0.5) / height
            measures.T[-len(POSITION) :] = position
        return measures
