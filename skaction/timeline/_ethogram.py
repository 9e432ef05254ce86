"""The behaviours of a study, and which of them go together."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from skaction._state import State, StoredState
from skaction.timeline._coverage import extent, is_point, pieces
from skaction.timeline._interval import Interval

# Labels do not go together if they never overlap for this many seconds at a time, and overlap
# for less than this share of the rarest one's time. That is a coder's loose edges.
_LOOSE_EDGE, _LOOSE_SHARE = 1.0, 0.1
_POINT_REACH = 0.25  # Seconds before and after a point event that show it.


@dataclass(frozen=True, eq=False)
class Ethogram:
    """Labels, and chains of states that run side by side.

    The first chain has a state for each combination of lasting behaviours that was seen, so that
    no other can be predicted. Each kind of point event has a chain of its own. The last state of
    every chain is blank.

    Attributes
    ----------
    labels : list
        In sorted order.
    is_point : ndarray of shape (n_labels,)
        Whether all of a label's intervals were points.
    combinations : ndarray of shape (n_states, n_labels)
        Which labels hold in each state of the first chain.
    """

    labels: list
    is_point: np.ndarray
    combinations: np.ndarray

    @classmethod
    def learn(cls, timelines: Sequence[Sequence[Interval]]) -> "Ethogram":
        """Find the ethogram of tidy timelines."""
        intervals = [interval for timeline in timelines for interval in timeline]
        try:
            labels = sorted({interval.label for interval in intervals})
        except TypeError:
            raise ValueError("The labels must be all text or all numbers.") from None
        labels = [label.item() if isinstance(label, np.generic) else label for label in labels]
        lasting = {interval.label for interval in intervals if not is_point(interval)}
        seen = sorted([label in held for label in labels] for held in _combinations(timelines))
        combinations = np.array([*seen[::-1], [False] * len(labels)], dtype=bool)
        return cls(labels, np.array([label not in lasting for label in labels]), combinations)

    @property
    def chains(self) -> list[np.ndarray]:
        """For each chain, which labels (columns) hold in each of its states (rows)."""
        alone = np.eye(len(self.labels), dtype=bool)[self.is_point]
        return [self.combinations, *(np.array([own, np.zeros_like(own)]) for own in alone)]

    def presence(
        self, timeline: Sequence[Interval], times: np.ndarray, period: float
    ) -> np.ndarray:
        """Tell whether each label (column) holds in the rows whose middles are `times`."""
        columns = {label: column for column, label in enumerate(self.labels)}
        present = np.zeros((len(times), len(self.labels)), dtype=bool)
        for interval in timeline:
            start, stop = interval.start, interval.stop
            if is_point(interval):
                reach = max(_POINT_REACH, period / 2)
                start, stop = start - reach, stop + reach
            present[slice(*times.searchsorted([start, stop])), columns[interval.label]] = True
        return present

    def states(self, present: np.ndarray) -> list[np.ndarray]:
        """Return each chain's state in each row: the one that differs in the fewest labels."""
        states = []
        for members in self.chains:
            signs = np.where(members, 1.0, -1.0)
            agreement = np.where(present, 1.0, -1.0) @ signs.T
            states.append(agreement.argmax(axis=1))
        return states

    def state(self) -> State:
        return {
            "labels": self.labels,
            "is_point": self.is_point,
            "combinations": self.combinations,
        }

    @classmethod
    def restore(cls, state: StoredState) -> "Ethogram":
        labels = state.value("labels", list)
        is_point = state.indices("is_point", (len(labels),), 2)
        combinations = state.indices("combinations", (None, len(labels)), 2)
        return cls(labels, is_point.astype(bool), combinations.astype(bool))


def _combinations(timelines: Sequence[Sequence[Interval]]) -> list[frozenset]:
    """Return the sets of labels that hold together, without those that are only loose edges."""
    lengths: dict[frozenset, list[float]] = {}
    totals: dict[Hashable, float] = defaultdict(float)
    for timeline in timelines:
        for start, stop, labels in pieces(timeline, extent(timeline)):
            lengths.setdefault(labels, []).append(stop - start)
            for label in labels:
                totals[label] += stop - start
    kept = []
    for labels, seconds in lengths.items():
        rarest = min((totals[label] for label in labels), default=0.0)
        is_loose = max(seconds) < _LOOSE_EDGE and sum(seconds) < _LOOSE_SHARE * rarest
        if len(labels) == 1 or (labels and not is_loose):
            kept.append(labels)
    return kept
