"""How long states last and what follows what, from coded sequences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from skaction._state import State, StoredState

_USUAL_DURATION = 2.0  # Seconds. It counts as one observation of each state.
_MAX_STAGES = 8

#: A state's index, and the seconds that it lasted.
Run = tuple[int, float]


@dataclass(frozen=True, eq=False)
class Expectations:
    """What is expected of a chain of states, of which the last is blank."""

    durations: np.ndarray  # (n_states,): mean seconds.
    stages: np.ndarray  # (n_states,): with more, a duration varies less. See `build_chain`.
    transitions: np.ndarray  # (n_states, n_states)

    @classmethod
    def learn(
        cls,
        sequences: Iterable[Sequence[Run]],
        prior_counts: np.ndarray,
        period: float,
        min_duration: float = 0.0,
    ) -> "Expectations":
        """Count runs, for a decoder that takes a step every `period` seconds."""
        counts = prior_counts.copy()
        lengths: list[list[float]] = [[] for _ in counts]
        for runs in sequences:
            for state, seconds in runs:
                lengths[state].append(seconds)
            for (before, _), (after, _) in pairwise(runs):
                counts[before, after] += 1
        if len(counts) > 1:
            np.fill_diagonal(counts, 0)

        durations = np.array([np.mean([*seen, _USUAL_DURATION]) for seen in lengths])
        # A state cannot be shorter than the number of its stages.
        stages = np.full(len(counts), max(round(min_duration / period), 1))
        for state, seen in enumerate(lengths):
            if len(seen) >= 3:
                fitting = np.mean(seen) ** 2 / (np.var(seen) + 1e-9)
                most = min(min(seen) / 2 / period, _MAX_STAGES)
                stages[state] = max(stages[state], int(min(fitting, most)))
        stages[-1] = 1
        durations = np.maximum(durations, 2 * stages * period)
        return cls(durations, stages, counts / counts.sum(axis=1, keepdims=True))

    def state(self, prefix: str = "") -> State:
        return {prefix + name: array for name, array in vars(self).items()}

    @classmethod
    def restore(cls, state: StoredState, n: int, prefix: str = "") -> "Expectations":
        return cls(
            durations=state.array(f"{prefix}durations", (n,), float, low=1e-3),
            stages=state.array(f"{prefix}stages", (n,), np.intp, low=1, high=10_000),
            transitions=state.array(f"{prefix}transitions", (n, n), float, low=0, high=1),
        )
