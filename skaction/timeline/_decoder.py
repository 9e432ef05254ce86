"""From the engine's steps to intervals, for recordings and streams alike."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from skaction.motion._engine import Step
from skaction.motion._explain import step_counts
from skaction.timeline._gate import Gate
from skaction.timeline._hmm import Viterbi, build_chain
from skaction.timeline._interval import Interval

# A frame is idle below this share of the quietest action's motion energy.
_IDLE_SHARE = 0.03
# Log likelihoods per second: of an action while nothing moves, of idle time while something
# does, and the weight and the cap of the classifier's log odds between actions.
_PAUSE, _IGNORE, _ODDS, _MAX_ODDS = -20.0, -30.0, 4.0, 5.0
_MAX_LAG = 10.0  # Seconds after which a step is settled, whatever may follow.
_BEAM = 40.0

#: An interval, with its counts (1, n_cells) and the index of its class.
Found = tuple[Interval, csr_matrix, int]


@dataclass(frozen=True, eq=False)
class Script:
    """What is expected of a timeline. Idle time is the last of the actions."""

    classes: np.ndarray  # Index of each action but the last among the classifier's classes.
    durations: np.ndarray  # Mean seconds.
    stages: np.ndarray
    transitions: np.ndarray
    gate: Gate | None = None


class Decoder:
    """Smooth steps with a hidden Markov model, and give out each interval once it is settled.

    Attributes
    ----------
    probabilities : ndarray of shape (n_classes,)
        From the latest step.
    is_moving : bool
        Whether that step had enough motion for an action.
    """

    def __init__(self, classifier: Any, script: Script, period: float, video: str | None) -> None:
        self._classifier, self._script = classifier, script
        self._period, self._video = period, video
        self.probabilities, self.is_moving = classifier.class_prior_.copy(), False
        self._idle = len(script.classes)
        self._actions, transitions = build_chain(
            script.durations / period, script.stages, script.transitions
        )
        # A recording may begin at any stage of an action.
        start = np.where(self._actions == self._idle, 0, np.log(1 / len(self._actions)))
        self._viterbi = Viterbi(start, transitions, max(round(_MAX_LAG / period), 1), _BEAM)
        activities = classifier.activity_[script.classes]
        self._least_activity = _IDLE_SHARE * min(activities[activities > 0], default=0)
        self._pending: deque[tuple[float, csr_matrix]] = deque()
        self._action = self._idle
        self._since: float | None = None
        self._counts = np.zeros(len(classifier.cell_weights_), np.float32)

    def push(self, step: Step, origin: float) -> list[Found]:
        """Take a step of a video that began at `origin`, and return the intervals it settles."""
        counts = step_counts(self._classifier, step)
        self.probabilities = self._classifier._probabilities(self._classifier._evidence(counts))[0]
        self.is_moving = step.activity > self._least_activity
        emission = np.append(np.full(self._idle, _PAUSE), 0)
        if self.is_moving:
            odds = self.probabilities / self.probabilities.max()
            scores = _ODDS * np.log(np.maximum(odds, np.exp(-_MAX_ODDS)))
            background = np.delete(scores, self._script.classes)
            emission = np.append(scores[self._script.classes], background.max(initial=_IGNORE))
        is_first = self._since is None and not self._pending
        self._pending.append((origin + (not is_first) * (step.seconds - self._period / 2), counts))
        return self._settle(self._viterbi.push(self._period * emission[self._actions]))

    def flush(self, end: float) -> list[Found]:
        """Return the remaining intervals of a video that ends at `end`."""
        return self._settle(self._viterbi.flush()) + self._close(end)

    def _settle(self, states: list[int]) -> list[Found]:
        found = []
        for action in self._actions[states]:
            start, counts = self._pending.popleft()
            if action != self._action or self._since is None:
                found += self._close(start)
                self._action, self._since = action, start
            if action != self._idle:
                self._counts[counts.indices] += counts.data
        return found

    def _close(self, stop: float) -> list[Found]:
        """Judge the current interval as a whole, as `predict` judges a clip."""
        if self._action == self._idle or self._since is None:
            return []
        counts, k = csr_matrix(self._counts[None]), self._script.classes[self._action]
        self._counts[:] = 0
        if self._script.gate and not self._script.gate.admits(counts, k):
            return []
        label = self._classifier.classes_.tolist()[k]
        score = float(self._classifier._probabilities(self._classifier._evidence(counts))[0, k])
        return [(Interval(self._video, float(self._since), float(stop), label, score), counts, k)]
