"""What a classifier makes of each moment of a recording: ours frame by frame, others by windows."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.extmath import softmax
from sklearn.utils.validation import check_is_fitted

from skaction._learn.familiarity import rejection_threshold
from skaction._parallel import in_batches, progress
from skaction.io import Clip, DamagedVideoError
from skaction.motion import MotionEnergyTransformer
from skaction.motion._engine import Engine, Step
from skaction.motion._field import Appearance
from skaction.motion._model import VideoModel
from skaction.motion._moments import Moment, judge_recording
from skaction.motion._scorer import Seen
from skaction.motion._settings import Settings
from skaction.timeline._coverage import BACKGROUND

# A frame is idle below this share of the quietest action's motion energy.
_IDLE_SHARE = 0.03
# Seconds: the length and spacing of windows, the pause that ends a movement, and what a window
# shows before one.
_WINDOW, _HOP, _PAUSE, _MARGIN = 2.0, 0.5, 0.45, 0.25
_WINDOWS_PER_CALL = 32
_OFTEN_STILL = 0.25  # A class is a posture if nothing moves in more than this share of its clips.


@dataclass
class Watched:
    """The stretch of a recording that has been seen so far."""

    start: float = 0.0
    stop: float = 0.0


def moment_start(step: Step, settings: Settings, origin: float, is_first: bool) -> float:
    """Return the source's second from which a step speaks for the video."""
    return origin if is_first else origin + (step.seconds - settings.period / 2)


def timed_steps(
    settings: Settings, clip: Clip, watched: Watched, verbose: int, n_threads: int = 1
) -> Iterator[tuple[float, Step]]:
    """Yield each step with its start, and keep `watched` up to date, also after an error."""
    reader, engine = settings.read(clip, n_threads), Engine(settings)
    try:
        for number, step in enumerate(
            engine.run(reader, progress(reader.instants(), verbose, "Frames"))
        ):
            yield moment_start(step, settings, reader.start, number == 0), step
    finally:
        if engine.n_frames:
            watched.start, watched.stop = (
                reader.start,
                reader.start + engine.n_frames / settings.fps,
            )


class FrameObserver:
    """Applies a video Pipeline to each analysed frame."""

    def __init__(self, model: VideoModel) -> None:
        self.model, self.settings, self.classes = model, model.settings, model.classes
        self.checksum = zlib.crc32(model.scorer.weights.cells.tobytes())
        self.priors, clips = model.scorer.priors, model.training_clips
        n_empty = np.bincount(clips.actions, clips.is_empty)
        has_posture = (n_empty > _OFTEN_STILL * np.bincount(clips.actions)).any()
        self.knows_stillness = bool(has_posture) or BACKGROUND in self.classes.tolist()

    def least_activity(self, actions: np.ndarray) -> float:
        """Return the activity below which none of these actions takes place."""
        activities = self.model.activities[actions]
        return _IDLE_SHARE * min(activities[activities > 0], default=0)

    def moments(self, clip: Clip, watched: Watched, verbose: int = 0) -> Iterator[Moment]:
        n_threads = self.model.analysis.n_threads
        steps = timed_steps(self.settings, clip, watched, verbose, n_threads)
        return judge_recording(self.model, steps)

    def judge(self, summary: csr_matrix, appearance: Appearance | None) -> np.ndarray:
        """Return the probabilities of an interval as a whole, as `predict_proba` would."""
        return self.model.clip_probabilities(summary, appearance)

    def is_unknown(self, summary: csr_matrix, appearance: Appearance | None) -> bool:
        """Tell whether `predict` would call an interval unknown, under its `reject`."""
        classifier = self.model.steps.classifier
        if not classifier.reject:
            return False
        (familiarity,) = self.model.scorer.familiarity(Seen(summary, [appearance]))
        return familiarity < rejection_threshold(classifier.left_out_, classifier.reject)


class WindowObserver:
    """Applies any classifier of clips to a window around each moment in which something moves."""

    def __init__(self, classifier: BaseEstimator) -> None:
        self.classifier, self.classes = classifier, np.asarray(classifier.classes_)
        self.settings = MotionEnergyTransformer(context=(), appearance=None).analysis().settings
        self.checksum = zlib.crc32(repr(self.classes.tolist()).encode())
        self.priors = np.full(len(self.classes), 1 / len(self.classes))
        self.knows_stillness = BACKGROUND in self.classes.tolist()

    def least_activity(self, actions: np.ndarray) -> float:
        return 0.0  # `moments` has already set the activity of idle frames to zero.

    def moments(self, clip: Clip, watched: Watched, verbose: int = 0) -> Iterator[Moment]:
        starts, activities, damage = [], [], None
        try:
            for start, step in timed_steps(self.settings, clip, watched, verbose):
                starts.append(start)
                activities.append(step.activity)
        except DamagedVideoError as error:
            damage = error
        lively = np.quantile([a for a in activities if a > 0] or [0], 0.75)
        activities = [a if a > _IDLE_SHARE * lively else 0.0 for a in activities]

        is_asked = (np.array(activities) > 0) | self.knows_stillness
        windows = _windows(np.array(starts), is_asked, watched)
        needed = sorted({window for window in windows if window is not None})
        even = np.full(len(self.classes), 1 / len(self.classes))
        by_window: dict[tuple[float, float] | None, np.ndarray] = {None: even}
        for batch in progress(in_batches(needed, _WINDOWS_PER_CALL), verbose, "Windows"):
            clips = [replace(clip, start=start, stop=stop) for start, stop in batch]
            by_window.update(zip(batch, self._predict(clips), strict=True))
        for start, window, activity in zip(starts, windows, activities, strict=True):
            probabilities = by_window[window]
            yield Moment(start, probabilities, activity, csr_matrix(probabilities[None]))
        if damage:
            raise damage

    def _predict(self, clips: list[Clip]) -> np.ndarray:
        if hasattr(self.classifier, "predict_proba"):
            return self.classifier.predict_proba(clips)
        if hasattr(self.classifier, "decision_function"):
            scores = np.asarray(self.classifier.decision_function(clips), dtype=float)
            if scores.ndim == 1:
                scores = np.column_stack([np.zeros(len(scores)), scores])
            return softmax(scores)
        return (np.asarray(self.classifier.predict(clips))[:, None] == self.classes).astype(float)

    def judge(self, summary: csr_matrix, appearance: Appearance | None) -> np.ndarray:
        """Return the mean probabilities of an interval's moments."""
        return summary.toarray()[0] / summary.sum()

    def is_unknown(self, summary: csr_matrix, appearance: Appearance | None) -> bool:
        return False


def _windows(
    starts: np.ndarray, is_moving: np.ndarray, watched: Watched
) -> list[tuple[float, float] | None]:
    """Return the window by which to judge each moving moment. It stays within its movement."""
    windows: list[tuple[float, float] | None] = [None] * len(starts)
    moving = np.flatnonzero(is_moving)
    if len(moving) == 0:
        return windows
    for movement in np.split(moving, np.flatnonzero(np.diff(starts[moving]) > _PAUSE) + 1):
        first = max(starts[movement[0]] - _MARGIN, watched.start)
        last = min(starts[movement[-1]] + _PAUSE, watched.stop)
        for moment in movement:
            start = _HOP * round(starts[moment] / _HOP) - _WINDOW / 2
            start = max(min(start, last - _WINDOW), first)
            windows[moment] = float(start), float(min(start + _WINDOW, last))
    return windows


Observer = FrameObserver | WindowObserver


def make_observer(model: BaseEstimator) -> Observer:
    """Return the fast observer for a video Pipeline, and the general one for anything else."""
    if not is_classifier(model):
        raise TypeError(f"Expected a fitted classifier of clips, got {type(model).__name__}.")
    check_is_fitted(model)
    try:
        parts = VideoModel.inside(model)
    except TypeError:
        return WindowObserver(model)
    return WindowObserver(model) if parts.steps.leading else FrameObserver(parts)
