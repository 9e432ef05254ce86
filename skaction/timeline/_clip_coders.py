"""How a classifier of clips codes a timeline."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from skaction.io import Clip
from skaction.io._decode import then_flush
from skaction.motion._engine import Step
from skaction.motion._moments import FrameJudge, Moment
from skaction.timeline._alarms import AlarmFilter
from skaction.timeline._coder import Coder, Reading, as_interval
from skaction.timeline._decoder import Bout, Chain, Evidence, Summary
from skaction.timeline._expectations import Expectations
from skaction.timeline._interval import Interval
from skaction.timeline._observers import FrameObserver, Observer, Watched

# For a model that knows only movements. Log likelihoods per second: of an action while nothing
# moves, of idle time while something does, and the weight and the cap of the log odds.
_PAUSE, _IGNORE, _ODDS, _MAX_ODDS = -20.0, -30.0, 4.0, 5.0
# For one that knows stillness. Seconds: a window's length, within these limits, is that of a
# typical action over this number; and the decoder waits for this many windows.
_SHORTEST_WINDOW, _LONGEST_WINDOW, _WINDOWS_PER_ACTION, _WINDOWS_OF_LAG = 0.6, 2.0, 3.0, 4.0
_LEAST_PROBABILITY = 1e-4


@dataclass(frozen=True, eq=False)
class Actions:
    """A classifier's classes as the states of a chain, and what is expected of them.

    Attributes
    ----------
    classes : ndarray of shape (n_actions,)
        Index of each among the classifier's classes. The others, if any, are idle time.
    labels : list
        The labels of intervals.
    members : ndarray of shape (n_actions + 1, n_labels)
        Which labels each action stands for. Idle time, the last, stands for none.
    is_point : ndarray of shape (n_labels,)
        Whether a label is that of point events.
    """

    classes: np.ndarray
    labels: list
    members: np.ndarray
    is_point: np.ndarray
    expected: Expectations
    alarm_filter: AlarmFilter | None = None


class ClipCoder(Coder):
    """What both ways of applying a classifier of clips share."""

    def __init__(self, observer: Observer, actions: Actions, lag: int | None, reach: int) -> None:
        self.observer, self.actions, self.reach = observer, actions, reach
        self.settings, self.labels = observer.settings, actions.labels
        self.classes, self.priors = observer.classes, observer.priors
        self.chains = [Chain(actions.members, actions.expected, self.settings.period, lag)]
        self._least_activity = observer.least_activity(actions.classes)

    def is_moving(self, moment: Moment) -> bool:
        """Tell whether a moment has enough motion for an action."""
        return moment.activity > self._least_activity

    @abstractmethod
    def log_likelihoods(self, moment: Moment, around: deque[Moment]) -> np.ndarray:
        """Return those of each state, given the moments within `reach` of one."""

    @abstractmethod
    def score(self, bout: Bout) -> float | None:
        """Return a bout's score, or `None` if it is to be dropped."""

    def _by_state(self, scores: np.ndarray, of_idle_time: float) -> np.ndarray:
        """Return each action's score, and the best of idle time's and any background class's."""
        background = np.delete(scores, self.actions.classes)
        return np.append(scores[self.actions.classes], background.max(initial=of_idle_time))

    def watch(self) -> "_Watcher":
        if not isinstance(self.observer, FrameObserver):
            raise TypeError(
                "A stream needs a TimelineClassifier, or a Pipeline of MotionEnergyTransformer "
                "and HistogramBayesClassifier, which can judge a frame at a time."
            )
        return _Watcher(self, self.observer)

    def evidence(self, clip: Clip, watched: Watched, verbose: int) -> Iterator[Evidence]:
        window = _SlidingWindow(self)
        with_rest = (window.push(m) for m in self.observer.moments(clip, watched, verbose))
        return then_flush(with_rest, window.flush)

    def classes_of(self, bout: Bout) -> np.ndarray:
        """Return the indices of the classifier's classes in which a bout's label holds."""
        return self.actions.classes[self.actions.members[:-1, bout.label]]

    def probabilities(self, bout: Bout) -> np.ndarray:
        """Judge a bout as a whole, as `predict_proba` judges a clip."""
        return self.observer.judge(bout.summary.counts, bout.summary.appearance)

    def likeliest_class(self, bout: Bout) -> int:
        """Return the best of `classes_of`."""
        classes = self.classes_of(bout)
        return int(classes[self.probabilities(bout)[classes].argmax()])

    def judge(self, bout: Bout) -> Interval | None:
        if self.observer.is_unknown(bout.summary.counts, bout.summary.appearance):
            return None
        alarm_filter = self.actions.alarm_filter
        if alarm_filter and not alarm_filter.admits(
            bout.summary.counts, self.likeliest_class(bout)
        ):
            return None
        if (score := self.score(bout)) is None:
            return None
        return as_interval(bout, self.labels[bout.label], score, self.actions.is_point[bout.label])


class MovementCoder(ClipCoder):
    """For a model that has only seen movements: stillness is idle, and every movement an action.

    Nothing in such a model's training says what idle time looks like, so that evidence is set
    here. Each frame speaks for itself, and so an event is settled as soon as it is over.
    """

    def __init__(self, observer: Observer, actions: Actions) -> None:
        super().__init__(observer, actions, lag=None, reach=0)

    def log_likelihoods(self, moment: Moment, around: deque[Moment]) -> np.ndarray:
        if not self.is_moving(moment):
            return self.settings.period * np.append(np.full(len(self.actions.classes), _PAUSE), 0)
        odds = moment.probabilities / moment.probabilities.max()
        scores = _ODDS * np.log(np.maximum(odds, np.exp(-_MAX_ODDS)))
        return self.settings.period * self._by_state(scores, _IGNORE)

    def score(self, bout: Bout) -> float:
        return float(self.probabilities(bout)[self.classes_of(bout)].sum())


class WindowCoder(ClipCoder):
    """For a model that has seen background or postures: it is asked about a sliding window.

    Its probabilities were calibrated on left-out clips, and each window's counts once.
    """

    def __init__(self, observer: Observer, actions: Actions, min_duration: float) -> None:
        typical = np.median(actions.expected.durations[:-1])
        seconds = np.clip(typical / _WINDOWS_PER_ACTION, _SHORTEST_WINDOW, _LONGEST_WINDOW)
        reach = int(seconds / 2 / observer.settings.period)
        super().__init__(observer, actions, round(_WINDOWS_OF_LAG * (2 * reach + 1)), reach)
        self._min_duration = min_duration
        self._knows_background = len(actions.classes) < len(observer.classes)

    def log_likelihoods(self, moment: Moment, around: deque[Moment]) -> np.ndarray:
        window = Summary(around)
        probabilities = self.observer.judge(window.counts, window.appearance)
        odds = probabilities / np.maximum(self.priors, _LEAST_PROBABILITY)
        scores = np.log(np.maximum(odds / odds.sum(), _LEAST_PROBABILITY))
        of_idle_time = np.log(_LEAST_PROBABILITY)
        if not self._knows_background and not any(map(self.is_moving, around)):
            of_idle_time = scores.max()  # Only what came before and after tells it from a posture.
        return self._by_state(scores, of_idle_time) / (2 * self.reach + 1)

    def score(self, bout: Bout) -> float | None:
        return bout.probability if bout.stop - bout.start >= self._min_duration else None


class _SlidingWindow:
    """Holds each moment back until those after it have come."""

    def __init__(self, coder: ClipCoder) -> None:
        self._coder = coder
        self._around: deque[Moment] = deque(maxlen=2 * coder.reach + 1)
        self._waiting: deque[Moment] = deque()

    def push(self, moment: Moment) -> list[Evidence]:
        self._around.append(moment)
        self._waiting.append(moment)
        return [self._next()] if len(self._waiting) > self._coder.reach else []

    def flush(self) -> list[Evidence]:
        return [self._next() for _ in range(len(self._waiting))]

    def _next(self) -> Evidence:
        moment = self._waiting.popleft()
        log_likelihoods = self._coder.log_likelihoods(moment, self._around)
        return Evidence(moment.start, [log_likelihoods], moment)


class _Watcher:
    def __init__(self, coder: ClipCoder, observer: FrameObserver) -> None:
        self._coder, self._window = coder, _SlidingWindow(coder)
        self._judge = FrameJudge(observer.model)
        self.latest: Reading | None = None

    def push(self, start: float, step: Step) -> list[Evidence]:
        (moment,) = self._judge.push(start, step)
        self.latest = Reading(step.seconds, moment.probabilities, self._coder.is_moving(moment))
        return self._window.push(moment)

    def flush(self) -> list[Evidence]:
        return self._window.flush()
