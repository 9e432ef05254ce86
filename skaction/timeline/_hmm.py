"""A hidden Markov model of what follows what, and its decoding in bounded memory."""

from collections import deque

import numpy as np

_LEAST_LOG_LIKELIHOOD = -20.0  # Against the likeliest state, so that no product underflows.


def build_chain(
    durations: np.ndarray, stages: np.ndarray, transitions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Lay out the states of a model in which each action passes through stages in turn.

    A stage lasts a geometric number of steps, so an action of `n` stages lasts at least `n`,
    and more stages hold its duration closer to the mean.

    Parameters
    ----------
    durations : ndarray of shape (n_actions,)
        Mean number of steps.
    stages : ndarray of shape (n_actions,)
        Number of stages.
    transitions : ndarray of shape (n_actions, n_actions)
        Probability of each next action (column) when one (row) ends.

    Returns
    -------
    actions : ndarray of shape (n_states,)
        The action of each state.
    log_transitions : ndarray of shape (n_states, n_states)
        From row to column.
    """
    actions = np.repeat(np.arange(len(stages)), stages)
    leave = np.minimum(stages / durations, 0.9)[actions]
    last = np.cumsum(stages) - 1
    matrix = np.diag(leave[:-1], k=1)
    matrix[last] = 0
    matrix[np.ix_(last, last - stages + 1)] = leave[last, None] * transitions
    matrix += np.diag(1 - leave)
    with np.errstate(divide="ignore"):
        return actions, np.log(matrix)


class Viterbi:
    """The likeliest path through a hidden Markov model, given out as soon as it is settled.

    A step is settled when the best paths to all states agree on it. Paths that trail the best
    by more than `beam` are dropped, and a step that is `max_lag` old is settled in favour of
    the best path, which bounds the delay and the memory. With neither limit reached, the
    result is exactly Viterbi's.
    """

    def __init__(
        self, log_start: np.ndarray, log_transitions: np.ndarray, max_lag: int, beam: float
    ) -> None:
        self.max_lag, self.beam = max_lag, beam
        self._into = np.ascontiguousarray(log_transitions.T)
        self._start = log_start
        self._states = np.arange(len(log_start))
        self._scores: np.ndarray | None = None
        self._paths = np.empty((len(log_start), 0), dtype=np.intp)

    def push(self, log_emission: np.ndarray) -> list[int]:
        """Take the next step's log likelihoods, and return the states that this settles."""
        scores, paths = self._start, self._paths
        if self._scores is not None:
            options = self._into + self._scores
            previous = options.argmax(axis=1)
            scores, paths = options[self._states, previous], paths[previous]
        scores = scores + log_emission
        paths = np.column_stack([paths, self._states])
        best = scores.argmax()
        scores -= scores[best]
        differs = paths != paths[best]
        dropped = scores < -self.beam
        if paths.shape[1] > self.max_lag:
            dropped |= differs[:, 0]
        scores[dropped] = -np.inf
        disputed = differs[scores > -np.inf].any(axis=0)
        n_settled = disputed.argmax() if disputed.any() else len(disputed)
        self._scores, self._paths = scores, paths[:, n_settled:]
        return paths[best, :n_settled].tolist()

    def flush(self) -> list[int]:
        """Return the rest of the best path, at the end of the sequence."""
        return [] if self._scores is None else self._paths[self._scores.argmax()].tolist()


class Smoother:
    """Each step's state probabilities, given all steps up to `lag` after it."""

    def __init__(self, start: np.ndarray, transitions: np.ndarray, lag: int) -> None:
        self._expected, self._transitions, self._lag = start, transitions, lag
        # For each unsettled step: its probabilities given the past, and its likelihoods.
        self._pending: deque[tuple[np.ndarray, np.ndarray]] = deque()

    def push(self, log_emission: np.ndarray) -> list[np.ndarray]:
        """Take the next step's log likelihoods, and return the step that this settles."""
        likelihoods = np.exp(np.maximum(log_emission - log_emission.max(), _LEAST_LOG_LIKELIHOOD))
        filtered = self._expected * likelihoods
        filtered /= filtered.sum()
        self._expected = filtered @ self._transitions
        self._pending.append((filtered, likelihoods))
        return [self._settle_oldest()] if len(self._pending) > self._lag else []

    def flush(self) -> list[np.ndarray]:
        """Return the remaining steps, at the end of the sequence."""
        return [self._settle_oldest() for _ in range(len(self._pending))]

    def _settle_oldest(self) -> np.ndarray:
        filtered, _ = self._pending.popleft()
        future = np.ones(len(filtered))
        for _, likelihoods in reversed(self._pending):
            future = self._transitions @ (likelihoods * future)
            future /= future.max()
        smoothed = filtered * future
        return smoothed / smoothed.sum()
