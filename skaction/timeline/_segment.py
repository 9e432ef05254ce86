"""Code a long recording with a model trained on clips."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from numbers import Real
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from skaction._parallel import single_blas_thread
from skaction._state import State, Storable, StoredState
from skaction._types import ClipLike, ClipsLike
from skaction.io import Clip, DamagedVideoError, Track, check_clips
from skaction.io._samples import naming_file, naming_sample, source_path
from skaction.io._validation import MIN_SIDE, check_clip
from skaction.timeline._alarms import AlarmFilter, fit_alarm_filter
from skaction.timeline._coverage import BACKGROUND
from skaction.timeline._decoder import Decoder, Detection, Expectations
from skaction.timeline._interval import Interval, by_video
from skaction.timeline._observers import FrameObserver, Observer, Watched, make_observer
from skaction.timeline._people import segment_people

# What is assumed before any interval is seen; it counts as one observation.
_USUAL_DURATION = 2.0
_USUAL_SHARE_TO_IDLE = 0.95
_MAX_STAGES = 8
_SHORTEST_PAUSE = 0.5  # Coded intervals that lie closer follow one another directly.


class Segmenter(Storable):
    """A video model, with what it takes to code a timeline: durations, order and a threshold.

    Pass it to `segment` or `StreamRecognizer` in place of the model, or save it with
    `save_model`. Unfitted, it expects actions of about two seconds in any order, and gives every
    movement a label.

    Parameters
    ----------
    model : estimator
        A fitted classifier of clips, as for `segment`. If it has a class named "background",
        that class gives no intervals.
    min_duration : float, default=0.3
        Seconds that an action lasts at least, unless the recording cuts it short.
    false_alarms_per_hour : float, default=10.0
        How many intervals an hour of the `background` footage may give.

    Attributes
    ----------
    labels_ : list
        The actions, followed by `None` for idle time.
    durations_ : ndarray of shape (n_labels,)
        Their mean seconds.
    transitions_ : ndarray of shape (n_labels, n_labels)
        Probability of each next label (column) when one (row) ends.
    threshold_ : float
        The score that an interval needs, on a scale from background (0) to its action (1).
        It is minus infinity if there was no background footage, or it gave few enough alarms.
    expectations_, model_checksum_ : object
        All of that as the decoder takes it, and a digest of the model that it belongs to.

    See Also
    --------
    segment, StreamRecognizer : Apply it to a recording, or to a live stream.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skaction import HistogramBayesClassifier, MotionEnergyTransformer
    >>> from skaction.datasets import make_gestures, make_recording
    >>> gestures = make_gestures(n_people=3, n_repeats=1, random_state=0)
    >>> model = make_pipeline(MotionEnergyTransformer(), HistogramBayesClassifier(random_state=0))
    >>> model = model.fit(gestures.data, gestures.target)
    >>> fidgeting = make_recording(20, unknown=1, random_state=1).video
    >>> segmenter = Segmenter(model).fit(background=[fidgeting])
    >>> segment(segmenter, fidgeting)
    []
    """

    def __init__(
        self,
        model: BaseEstimator,
        *,
        min_duration: float = 0.3,
        false_alarms_per_hour: float = 10.0,
    ) -> None:
        self.model = model
        self.min_duration = min_duration
        self.false_alarms_per_hour = false_alarms_per_hour

    def fit(
        self, intervals: Iterable[Interval] = (), *, background: ClipsLike | None = None
    ) -> Self:
        """Learn from coded intervals, from background footage, or from both.

        Parameters
        ----------
        intervals : list of Interval, default=()
            Coded intervals, which give the durations and the transitions. No video is opened.
        background : list of str, Path, ndarray or Clip, default=None
            Footage of everyday movement without any of the actions, which gives the threshold.

        Returns
        -------
        Segmenter
            The fitted segmenter.
        """
        check_scalar(self.min_duration, "min_duration", Real, min_val=0, max_val=10)
        rate = self.false_alarms_per_hour
        if not 0 < check_scalar(rate, "false_alarms_per_hour", Real) < np.inf:
            raise ValueError(f"false_alarms_per_hour must be positive and finite, got {rate}.")
        observer = make_observer(self.model)
        period = observer.settings.period
        expected = _learn_expectations(observer.classes, intervals, self.min_duration, period)
        if background is not None:
            alarm_filter = self._fit_alarm_filter(observer, expected, background)
            expected = replace(expected, alarm_filter=alarm_filter)
        self._set_fitted(observer.classes[expected.classes].tolist(), expected, observer.checksum)
        return self

    def _fit_alarm_filter(
        self, observer: Observer, expected: Expectations, background: ClipsLike
    ) -> AlarmFilter | None:
        if not isinstance(observer, FrameObserver):
            raise TypeError(
                "background= needs a Pipeline of MotionEnergyTransformer and "
                'HistogramBayesClassifier. Train another classifier with a class "background".'
            )
        alarms: list[Detection] = []
        hours = 0.0
        for index, clip in enumerate(check_clips(background, MIN_SIDE)):
            watched = Watched()
            with naming_sample(index, clip):
                alarms += _decode(observer, expected, clip, watched)
            hours += (watched.stop - watched.start) / 3600
        allowed = self.false_alarms_per_hour * hours
        if len(alarms) <= allowed:
            return None
        counts, actions = [alarm.summary for alarm in alarms], [alarm.action for alarm in alarms]
        return fit_alarm_filter(observer.model, counts, actions, allowed)

    def _set_fitted(self, labels: list, expected: Expectations, checksum: int) -> None:
        self.expectations_, self.model_checksum_ = expected, checksum
        self.threshold_ = expected.alarm_filter.threshold if expected.alarm_filter else -np.inf
        self.labels_ = [*labels, None]
        self.durations_, self.transitions_ = expected.durations, expected.transitions

    def __skaction_state__(self) -> State:
        if not hasattr(self, "expectations_"):
            return {}
        expected = self.expectations_
        state = {
            "labels": self.labels_[:-1],
            "checksum": self.model_checksum_,
            "classes": expected.classes,
            "durations": expected.durations,
            "stages": expected.stages,
            "transitions": expected.transitions,
        }
        if expected.alarm_filter is not None:
            state.update(expected.alarm_filter.state())
        return state

    def __skaction_restore__(self, state: StoredState) -> None:
        labels = state.value("labels", list)
        n = len(labels) + 1
        expected = Expectations(
            classes=state.indices("classes", (len(labels),), len(self.model.classes_)),
            durations=state.array("durations", (n,), float, low=1e-3),
            stages=state.array("stages", (n,), np.intp, low=1, high=10_000),
            transitions=state.array("transitions", (n, n), float, low=0, high=1),
            alarm_filter=AlarmFilter.restore(state) if "filter.weights" in state else None,
        )
        self._set_fitted(labels, expected, state.value("checksum", int))


def prepare(model: BaseEstimator) -> tuple[Observer, Expectations]:
    """Return the observer and the expectations of a Segmenter or a classifier."""
    if not isinstance(model, Segmenter):
        model = Segmenter(model).fit()
    elif not hasattr(model, "expectations_"):
        model = Segmenter(**model.get_params(deep=False)).fit()
    observer = make_observer(model.model)
    if observer.checksum != model.model_checksum_:
        raise ValueError("The model was fitted again after the Segmenter. Fit the Segmenter too.")
    return observer, model.expectations_


def _learn_expectations(
    classes: np.ndarray, intervals: Iterable[Interval], min_duration: float, period: float
) -> Expectations:
    kept = np.flatnonzero([label != BACKGROUND for label in classes.tolist()])
    index, idle = {str(label): i for i, label in enumerate(classes[kept].tolist())}, len(kept)
    counts = np.full((idle + 1, idle + 1), (1 - _USUAL_SHARE_TO_IDLE) / max(idle - 1, 1))
    counts[:, idle], counts[idle] = _USUAL_SHARE_TO_IDLE, 1 / idle
    lengths: list[list[float]] = [[] for _ in counts]
    for video in by_video(intervals, "intervals").values():
        coded = [interval for interval in video if interval.label != BACKGROUND]
        if unknown := {str(interval.label) for interval in coded} - set(index):
            raise ValueError(f"The labels {sorted(unknown)} are not among {list(index)}.")
        for interval in coded:
            lengths[index[str(interval.label)]].append(interval.stop - interval.start)
        for before, after in pairwise(coded):
            path = [index[str(before.label)], index[str(after.label)]]
            if after.start - before.stop >= _SHORTEST_PAUSE:
                path.insert(1, idle)
                lengths[idle].append(after.start - before.stop)
            np.add.at(counts, (path[:-1], path[1:]), 1)
    np.fill_diagonal(counts, 0)

    durations = np.array([np.mean([*seen, _USUAL_DURATION]) for seen in lengths])
    # With more stages a duration varies less, but it cannot be shorter than their number.
    stages = np.full(idle + 1, max(round(min_duration / period), 1))
    for action, seen in enumerate(lengths[:idle]):
        if len(seen) >= 3:
            fitting = np.mean(seen) ** 2 / (np.var(seen) + 1e-9)
            most = min(min(seen) / 2 / period, _MAX_STAGES)
            stages[action] = max(stages[action], int(min(fitting, most)))
    stages[idle] = 1
    durations = np.maximum(durations, 2 * stages * period)
    return Expectations(kept, durations, stages, counts / counts.sum(axis=1, keepdims=True))


def _decode(
    observer: Observer, expected: Expectations, clip: Clip, watched: Watched, verbose: int = 0
) -> Iterator[Detection]:
    """Yield a clip's intervals; before an error, all that were found."""
    decoder, damage = Decoder(observer, expected, source_path(clip)), None
    with naming_file(clip), single_blas_thread():
        try:
            for moment in observer.moments(clip, watched, verbose):
                yield from decoder.push(moment)
        except DamagedVideoError as error:
            damage = error
        yield from decoder.flush(watched.stop)
        if damage:
            raise damage


def segment(
    model: BaseEstimator,
    video: ClipLike,
    *,
    people: Iterable[Track] | None = None,
    verbose: int = 0,
) -> list[Interval]:
    """Find the actions in a recording of any length, in constant memory.

    A hidden Markov model smooths the evidence of each frame. Each stretch is then scored as a
    whole, as `predict` scores a clip.

    Parameters
    ----------
    model : estimator or Segmenter
        A fitted classifier of clips, or a `Segmenter` around one. The video Pipeline, also
        inside a search or calibration wrapper, judges each frame in one pass. Any other is
        asked about two seconds around every half second in which something moves.
    video : str, Path, ndarray or Clip
        The recording.
    people : list of Track, default=None
        Code each of these people by themselves, in one pass through the video. An interval's
        `subject` is its track's name, or else the track's place in the list.
    verbose : int, default=0
        Whether to count the frames on a progress bar.

    Returns
    -------
    list of Interval
        In order of time, in the source's seconds. Idle time has none.

    Raises
    ------
    DamagedVideoError
        If the file is damaged. Its `seconds` say where, and its `intervals` are those before.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skaction import HistogramBayesClassifier, MotionEnergyTransformer
    >>> from skaction.datasets import make_gestures, make_recording
    >>> gestures = make_gestures(n_people=3, n_repeats=1, random_state=0)
    >>> model = make_pipeline(MotionEnergyTransformer(), HistogramBayesClassifier(random_state=0))
    >>> recording = make_recording(8, actions=["zoom in"], random_state=1)
    >>> segment(model.fit(gestures.data, gestures.target), recording.video)[0].label
    'zoom in'
    """
    observer, expected = prepare(model)
    with naming_file(video):
        clip = check_clip(video, MIN_SIDE)
    if people is not None:
        return segment_people(model, clip, people, verbose)
    intervals = []
    try:
        for detection in _decode(observer, expected, clip, Watched(), verbose):
            intervals.append(detection.interval)
    except DamagedVideoError as error:
        error.intervals = intervals
        error.add_note(f"The {len(intervals)} intervals before it are in the error's `intervals`.")
        raise
    return intervals
