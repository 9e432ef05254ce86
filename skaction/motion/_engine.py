"""The one engine behind clips, recordings and streams: frames in, points out."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from skaction.io import FrameConverter, FrameReader
from skaction.io._resample import Instant
from skaction.io._samples import PixelBox
from skaction.motion import _points
from skaction.motion._between import Interpolator
from skaction.motion._describer import PointDescriber, draw_cells
from skaction.motion._filters import N_TAPS, RADIUS
from skaction.motion._meter import Motion, MotionMeter
from skaction.motion._settings import Settings
from skaction.motion._viewfinder import Action, Viewfinder

MIN_FRAMES = 3
_LONGEST_FADE = 2.2  # Working frames. Across a longer gap, what has changed is moved instead.
_PATIENCE = 2.0  # Seconds for which a close-up waits for motion, and a false lead is not repeated.


class Step(NamedTuple):
    """The points of one analysed frame."""

    number: int
    seconds: float  # Since the first frame.
    activity: float  # The peak motion energy, or 0 if nothing moves.
    box: PixelBox  # The source pixels that were analysed.
    weights: np.ndarray  # (rows, columns): how much each cell of the box moves, or 0.
    cells: np.ndarray  # Flat indices into `weights`.
    measures: np.ndarray  # As a field stores them: `FieldLayout.unpack` gives the numbers.
    ranks: np.ndarray  # Points below any rank are a fair sample of the clip.
    instant: Instant
    whole: FrameConverter  # Of the whole picture.

    def picture(self, size: tuple[int, int], box: PixelBox | None = None) -> np.ndarray:
        """Return a box of the picture, or all of it, as RGB of this (width, height)."""
        converter = self.whole.close_up(box or self.whole.box, size, colour=True)
        return self.instant.nearest.pixels(converter)

    @property
    def places(self) -> np.ndarray:
        """The points' (y, x) in the source's pixels."""
        return _points.places(self.cells, self.weights.shape, self.box)


class _View:
    """One part of the picture, at working size."""

    def __init__(self, settings: Settings, converter: FrameConverter) -> None:
        self.converter, self._settings = converter, settings
        width, height = converter.out_size
        self.meter = MotionMeter(settings, height, width)
        self.describer = PointDescriber(settings, self.meter.grid)
        self._interpolator = Interpolator()

    @property
    def box(self) -> PixelBox:
        return self.converter.box

    def push(self, number: int, instant: Instant) -> None:
        if self._settings.stabilise and instant.gap * self._settings.fps > _LONGEST_FADE:
            pair = instant.earlier.pixels(self.converter), instant.later.pixels(self.converter)
            self.meter.push(number, self._interpolator.between(*pair, instant.weight))
        else:
            self.meter.push(number, instant.pixels(self.converter))


class Engine:
    """Analyse frames as they come, in constant memory.

    A step depends on the frames so far alone, so it is the same whether they come from a file
    or a camera.

    Attributes
    ----------
    max_rank : float
        Points of a higher rank are not computed. A caller may lower it at any time.
    n_frames : int
        Frames pushed so far.
    """

    def __init__(self, settings: Settings, every_cell: bool = False) -> None:
        self.settings, self.every_cell = settings, every_cell
        self.max_rank, self.n_frames, self._n_steps = np.inf, 0, 0
        self._delay = 1 if settings.causal else RADIUS
        self._recent: deque[Instant] = deque(maxlen=N_TAPS)
        self._close_up: _View | None = None
        self._last_motion = self._last_lead = -np.inf  # Seconds; of the close-up.

    def push(self, instant: Instant, converter: FrameConverter) -> list[Step]:
        """Take the next frame, and return the step that it completes.

        `converter` brings the whole picture to the working size, and has its geometry fixed.
        """
        if self.n_frames == 0:
            self._whole = _View(self.settings, converter)
            self._viewfinder = Viewfinder(self.settings, converter.box)
        self._recent.append(instant)
        self._whole.push(self.n_frames, instant)
        if self._close_up is not None:
            self._close_up.push(self.n_frames, instant)
        self.n_frames += 1
        if self.n_frames < N_TAPS or (self.n_frames - N_TAPS) % self.settings.step:
            return []
        return [self._analyse(np.arange(self.n_frames - N_TAPS, self.n_frames))]

    def flush(self) -> list[Step]:
        """Return the one step of a clip shorter than the filters, whose ends are repeated."""
        if not MIN_FRAMES <= self.n_frames < N_TAPS:
            return []
        numbers = np.arange(N_TAPS) + self.n_frames // 2 + self._delay - (N_TAPS - 1)
        return [self._analyse(numbers.clip(0, self.n_frames - 1))]

    def run(self, reader: FrameReader, instants: Iterable[Instant] | None = None) -> Iterator[Step]:
        """Yield the steps of a whole clip. `instants` are the reader's, behind a progress bar."""
        for instant in reader.instants() if instants is None else instants:
            yield from self.push(instant, reader.converter)
        if self.n_frames < MIN_FRAMES:
            raise ValueError(
                f"The clip is too short: {self.n_frames} frames at {self.settings.fps:g} per "
                f"second, and it needs at least {MIN_FRAMES}."
            )
        yield from self.flush()

    def _analyse(self, numbers: np.ndarray) -> Step:
        anchor = N_TAPS - 1 - self._delay
        view, motion = self._whole, self._whole.meter.measure(numbers, anchor)
        if self._viewfinder.can_zoom:
            view, motion = self._choose_view(motion, numbers, anchor)
        view.describer.push(motion)

        if not self.settings.moving_only:
            weights = np.ones_like(motion.weights)
        elif "outline" in self.settings.context:
            weights = _points.sum_neighbours(motion.weights)  # An outline lies beside its motion.
        else:
            weights = motion.weights
        if self.every_cell:
            cells = np.flatnonzero(weights)
            ranks = np.zeros(len(cells))
        else:
            cells, ranks = draw_cells(weights, self._n_steps, self.max_rank)
        self._n_steps += 1
        return Step(
            number=self._n_steps - 1,
            seconds=numbers[anchor] / self.settings.fps,
            activity=motion.activity,
            box=view.box,
            weights=motion.weights,
            cells=cells,
            measures=view.describer.describe(cells, motion.weights),
            ranks=ranks,
            instant=self._recent[numbers[anchor] - self.n_frames],
            whole=self._whole.converter,
        )

    def _choose_view(self, whole: Motion, numbers: np.ndarray, anchor: int) -> tuple[_View, Motion]:
        """Return the whole picture or a close-up, with the motion in it."""
        action = Action.locate(whole, self._whole.box)
        now = self.n_frames / self.settings.fps
        if self._close_up is not None and now - self._last_motion > _PATIENCE:
            self._leave_close_up()
        if self._close_up is None:
            if action is None or (action.is_faint and now - self._last_lead < 2 * _PATIENCE):
                return self._whole, whole
            if (box := self._viewfinder.frame(action, None)) is None:
                self._viewfinder.remember(action)
                return self._whole, whole
            self._aim(box)
            self._last_motion = self._last_lead = now
        return self._keep_framing(action, whole, numbers, anchor)

    def _leave_close_up(self) -> None:
        self._close_up = None
        self._whole.describer = PointDescriber(self.settings, self._whole.meter.grid)

    def _keep_framing(
        self, action: Action | None, whole: Motion, numbers: np.ndarray, anchor: int
    ) -> tuple[_View, Motion]:
        """Measure the close-up, and move, widen or leave it if the `action` demands that."""
        assert self._close_up is not None
        current = self._close_up.box
        motion = self._close_up.meter.measure(numbers, anchor)
        if motion.activity:
            self._last_motion, self._last_lead = self.n_frames / self.settings.fps, -np.inf
            if action is None or action.is_faint or action.fits(current):
                action = Action.locate(motion, current)  # The close-up sees it better.
        if action is None:
            return self._close_up, motion
        self._viewfinder.remember(action)
        box = self._viewfinder.frame(action, current)
        if box is None and action.is_faint:
            return self._close_up, motion
        if box is None:
            self._leave_close_up()
            return self._whole, whole
        if box != current:
            motion = self._aim(box).meter.measure(numbers, anchor)
        return self._close_up, motion

    def _aim(self, box: PixelBox) -> _View:
        """Point the close-up at `box`, and show it the recent frames."""
        width, height = box[2] - box[0], box[3] - box[1]
        size = self.settings.frame_size(width, height)
        old, view = self._close_up, _View(self.settings, self._whole.converter.close_up(box, size))
        if old is not None and (old.box[2] - old.box[0], old.box[3] - old.box[1]) == (
            width,
            height,
        ):
            cell = height / view.meter.grid[0]
            old.describer.move(
                round((box[1] - old.box[1]) / cell), round((box[0] - old.box[0]) / cell)
            )
            view.describer = old.describer
        for number, instant in enumerate(self._recent, start=self.n_frames - len(self._recent)):
            view.push(number, instant)
        self._close_up = view
        return view
