"""What a model trained on clips needs to code a long recording."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from skaction._parallel import single_blas_thread
from skaction._state import State, Storable, StoredState
from skaction._types import ClipsLike
from skaction.io import check_clips
from skaction.io._samples import naming_sample
from skaction.io._validation import MIN_SIDE
from skaction.timeline._alarms import AlarmFilter, fit_alarm_filter
from skaction.timeline._clip_coders import Actions, ClipCoder, MovementCoder, WindowCoder
from skaction.timeline._coder import bouts_of
from skaction.timeline._coverage import BACKGROUND, extent, is_point, pieces
from skaction.timeline._decoder import Bout
from skaction.timeline._expectations import Expectations, Run
from skaction.timeline._interval import Interval, by_box, by_video
from skaction.timeline._observers import FrameObserver, Observer, Watched, make_observer
from skaction.timeline._windows import as_states, class_of

_USUAL_SHARE_TO_IDLE = 0.95  # What is assumed before any interval is seen counts as one.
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
    knows_stillness_ : bool
        Whether the model has a class "background", or one in which often nothing moves. Then its
        own probabilities for a sliding window decide everything. Otherwise stillness is idle.
    actions_, model_checksum_ : object
        All of that as the decoder takes it, and a digest of the model that it belongs to.

    See Also
    --------
    TimelineClassifier : Learns from coded recordings themselves, and is more accurate.
    segment, StreamRecognizer : Apply it to a recording, or to a live stream.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skaction import HistogramBayesClassifier, MotionEnergyTransformer
    >>> from skaction.datasets import make_gestures, make_recording
    >>> from skaction.timeline import segment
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
        actions = _learn_actions(observer, intervals, self.min_duration)
        if background is not None:
            coder = self._make_coder(observer, actions, observer.knows_stillness)
            actions = replace(actions, alarm_filter=self._fit_alarm_filter(coder, background))
        self._set_fitted(actions, observer.knows_stillness, observer.checksum)
        return self

    def _make_coder(self, observer: Observer, actions: Actions, by_windows: bool) -> ClipCoder:
        if by_windows:
            return WindowCoder(observer, actions, self.min_duration)
        return MovementCoder(observer, actions)

    def coder(self) -> ClipCoder:
        """Return the fitted segmenter as `segment` and streams take it."""
        observer = make_observer(self.model)
        if observer.checksum != self.model_checksum_:
            raise ValueError(
                "The model was fitted again after the Segmenter. Fit the Segmenter too."
            )
        return self._make_coder(observer, self.actions_, self.knows_stillness_)

    def _fit_alarm_filter(self, coder: ClipCoder, background: ClipsLike) -> AlarmFilter | None:
        observer = coder.observer
        if not isinstance(observer, FrameObserver):
            raise TypeError(
                "background= needs a Pipeline of MotionEnergyTransformer and "
                'HistogramBayesClassifier. Train another classifier with a class "background".'
            )
        alarms: list[Bout] = []
        recordings: list[int] = []
        hours = 0.0
        for index, clip in enumerate(check_clips(background, MIN_SIDE)):
            watched = Watched()
            with naming_sample(index, clip), single_blas_thread():
                bouts = bouts_of(coder.verdicts(clip, watched), watched)
                own = [bout for bout in bouts if coder.judge(bout) is not None]
            alarms += own
            recordings += [index] * len(own)
            hours += (watched.stop - watched.start) / 3600
        allowed = self.false_alarms_per_hour * hours
        if len(alarms) <= allowed:
            return None
        counts = [alarm.summary.counts for alarm in alarms]
        return fit_alarm_filter(observer.model, counts, recordings, allowed)

    def _set_fitted(self, actions: Actions, knows_stillness: bool, checksum: int) -> None:
        self.actions_, self.knows_stillness_ = actions, knows_stillness
        self.model_checksum_ = checksum
        self.threshold_ = actions.alarm_filter.threshold if actions.alarm_filter else -np.inf
        self.labels_ = [*np.asarray(self.model.classes_)[actions.classes].tolist(), None]
        self.durations_, self.transitions_ = (
            actions.expected.durations,
            actions.expected.transitions,
        )

    def __skaction_state__(self) -> State:
        if not hasattr(self, "actions_"):
            return {}
        actions = self.actions_
        state = {
            "labels": actions.labels,
            "checksum": self.model_checksum_,
            "knows_stillness": self.knows_stillness_,
            "classes": actions.classes,
            "members": actions.members,
            "is_point": actions.is_point,
            **actions.expected.state(),
        }
        if actions.alarm_filter is not None:
            state.update(actions.alarm_filter.state())
        return state

    def __skaction_restore__(self, state: StoredState) -> None:
        labels = state.value("labels", list)
        classes = state.indices("classes", (None,), len(self.model.classes_))
        members = state.indices("members", (len(classes) + 1, len(labels)), 2).astype(bool)
        if members[-1].any():
            raise ValueError("members gives idle time a label")
        actions = Actions(
            classes=classes,
            labels=labels,
            members=members,
            is_point=state.indices("is_point", (len(labels),), 2).astype(bool),
            expected=Expectations.restore(state, len(members)),
            alarm_filter=AlarmFilter.restore(state) if "filter.weights" in state else None,
        )
        self._set_fitted(
            actions, state.value("knows_stillness", bool), state.value("checksum", int)
        )


def _learn_actions(
    observer: Observer, intervals: Iterable[Interval], min_duration: float
) -> Actions:
    classes = np.flatnonzero([label != BACKGROUND for label in observer.classes.tolist()])
    names = observer.classes[classes].tolist()
    scenes = [
        [interval for interval in own if interval.label != BACKGROUND]
        for video in by_video(intervals, "intervals").values()
        for own in by_box(video).values()
    ]
    # The labels that each class stands for: its own name, unless that is made of several.
    parts = {str(name): [name] for name in names}
    for scene in scenes:
        for _, _, held in pieces(as_states(scene), extent(scene)):
            if len(held) > 1 and class_of(held) in parts:
                parts[str(class_of(held))] = [parts.get(str(label), [label])[0] for label in held]
    labels = {str(label): label for own in parts.values() for label in own}
    coded = [interval for scene in scenes for interval in scene]
    if unknown := {str(interval.label) for interval in coded} - set(labels) - set(parts):
        raise ValueError(f"The labels {sorted(unknown)} are not among {list(labels)}.")
    members = [[label in own for label in labels.values()] for own in [*parts.values(), []]]
    points = {str(i.label) for i in coded} - {str(i.label) for i in coded if not is_point(i)}

    idle = len(names)
    usual = np.full((idle + 1, idle + 1), (1 - _USUAL_SHARE_TO_IDLE) / max(idle - 1, 1))
    usual[:, idle], usual[idle] = _USUAL_SHARE_TO_IDLE, 1 / idle
    sequences = [_runs(scene, list(parts)) for scene in scenes]
    return Actions(
        classes=classes,
        labels=list(labels.values()),
        members=np.array(members),
        is_point=np.array([name in points for name in labels]),
        expected=Expectations.learn(sequences, usual, observer.settings.period, min_duration),
    )


def _runs(scene: Sequence[Interval], names: list[str]) -> list[Run]:
    """Return a scene's actions, and the pauses between them."""
    states, runs = as_states(scene), list[Run]()
    for start, stop, held in pieces(states, extent(states)):
        if held and str(class_of(held)) in names:
            runs.append((names.index(str(class_of(held))), stop - start))
        elif runs and not held and stop - start >= _SHORTEST_PAUSE:
            runs.append((len(names), stop - start))
    return runs
