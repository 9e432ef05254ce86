"""From moments to intervals, for recordings and streams alike."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from skaction.motion._appearance import MeanAppearance
from skaction.timeline._alarms import AlarmFilter
from skaction.timeline._hmm import Viterbi, build_chain
from skaction.timeline._interval import Interval
from skaction.timeline._observers import Moment, Observer

# Log likelihoods per second: of an action while nothing moves, of idle time while something
# does, and the weight and the cap of the classifier's log odds between actions.
_PAUSE, _IGNORE, _ODDS, _MAX_ODDS = -20.0, -30.0, 4.0, 5.0
_MAX_LAG = 10.0  # Seconds after which a step is settled, whatever may follow.
_BEAM = 40.0


class Detection(NamedTuple):
    """An interval, with the sum of its moments' summaries and the index of its class."""

    interval: Interval
    summary: csr_matrix
    action: int


@dataclass(frozen=True, eq=False)
class Expectations:
    """What is expected of a timeline. Idle time is the last of the actions."""

    classes: np.ndarray  # Index of each action but the last among the classifier's classes.
    durations: np.ndarray  # Mean seconds.
    stages: np.ndarray
    transitions: np.ndarray
    alarm_filter: AlarmFilter | None = None


class Decoder:
    """Smooth moments with a hidden Markov model, and give out each interval once it is settled."""

    def __init__(self, observer: Observer, expected: Expectations, video: str | None) -> None:
        self._observer, self._expected, self._video = observer, expected, video
        self._period = period = observer.settings.period
        self._idle = len(expected.classes)
        self._actions, transitions = build_chain(
            expected.durations / period, expected.stages, expected.transitions
        )
        # A recording may begin at any stage of an action.
        start = np.where(self._actions == self._idle, 0, np.log(1 / len(self._actions)))
        self._viterbi = Viterbi(start, transitions, max(round(_MAX_LAG / period), 1), _BEAM)
        self._least_activity = observer.least_activity(expected.classes)
        self._pending: deque[Moment] = deque()
        self._action, self._since = self._idle, 0.0
        self._summary = np.zeros(0, np.float32)
        self._appearance = MeanAppearance()

    def is_moving(self, moment: Moment) -> bool:
        """Tell whether a moment has enough motion for an action."""
        return moment.activity > self._least_activity

    def push(self, moment: Moment) -> list[Detection]:
        """Take the next moment, and return the intervals that it settles."""
        emission = np.append(np.full(self._idle, _PAUSE), 0)
        if self.is_moving(moment):
            odds = moment.probabilities / moment.probabilities.max()
            scores = _ODDS * np.log(np.maximum(odds, np.exp(-_MAX_ODDS)))
            background = np.delete(scores, self._expected.classes)
            emission = np.append(scores[self._expected.classes], background.max(initial=_IGNORE))
        self._pending.append(moment)
        return self._settle(self._viterbi.push(self._period * emission[self._actions]))

    def flush(self, end: float) -> list[Detection]:
        """Return the remaining intervals of a video that ends at `end`."""
        return self._settle(self._viterbi.flush()) + self._close(end)

    def _settle(self, states: list[int]) -> list[Detection]:
        found = []
        for action in self._actions[states]:
            moment = self._pending.popleft()
            if action != self._action:
                found += self._close(moment.start)
                self._action, self._since = action, moment.start
                self._summary = np.zeros(moment.summary.shape[1], np.float32)
                self._appearance = MeanAppearance()
            if action != self._idle:
                self._summary[moment.summary.indices] += moment.summary.data
                self._appearance.add(moment.appearance)
        return found

    def _close(self, stop: float) -> list[Detection]:
        """Judge the current interval as a whole, as `predict` judges a clip."""
        if self._action == self._idle:
            return []
        summary, action = csr_matrix(self._summary[None]), self._expected.classes[self._action]
        alarm_filter = self._expected.alarm_filter
        if alarm_filter is not None and not alarm_filter.admits(summary, action):
            return []
        label = self._observer.classes.tolist()[action]
        score = float(self._observer.judge(summary, self._appearance.mean())[action])
        interval = Interval(self._video, float(self._since), float(stop), label, score)
        return [Detection(interval, summary, action)]
