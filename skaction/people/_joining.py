"""Join the trails of one person across the times when they were hidden."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skaction.people._boxes import sizes
from skaction.people._linking import Motion
from skaction.people._looks import look_distances

# Seconds. Short gaps are closed first, which makes longer trails for judging the long ones.
_GAPS = (1.0, 2.5, 5.0)
_END = 1.5  # Seconds at each end of a trail that tell where it is heading.
_SIZE_JITTER = 0.2
_LOOK_WEIGHT = 30.0
_MOST_COST = 12.0


@dataclass(frozen=True, eq=False)
class Path:
    """One or more trails of a person: rows of a time and a box, and the sum of their looks."""

    rows: np.ndarray
    look_total: np.ndarray

    @property
    def times(self) -> np.ndarray:
        return self.rows[:, 0]

    @property
    def boxes(self) -> np.ndarray:
        return self.rows[:, 1:]

    @cached_property
    def look(self) -> np.ndarray:
        return self.look_total / self.look_total.sum()

    @cached_property
    def leaving(self) -> Motion:
        """The motion at the last box."""
        is_late = self.times >= self.times[-1] - _END
        return _motion_through(self.times[is_late], self.boxes[is_late])

    @cached_property
    def arriving(self) -> Motion:
        """The motion at the first box, with time running backwards."""
        is_early = self.times <= self.times[0] + _END
        return _motion_through(-self.times[is_early][::-1], self.boxes[is_early][::-1])


def _motion_through(times: np.ndarray, boxes: np.ndarray) -> Motion:
    length = float(np.median(sizes(boxes).max(axis=1)))
    motion = Motion.starting_at(boxes[0])
    for gap, box in zip(np.diff(times), boxes[1:], strict=True):
        motion = motion.after(gap).seeing(box, length)
    return motion


def _cost(earlier: Path, later: Path) -> float:
    """Return how unlikely `later` is to go on from `earlier`, as a negative log likelihood."""
    expected, found = earlier.leaving.after(later.times[0] - earlier.times[-1]), later.arriving
    reverse = np.diag([1, -1])
    misses = reverse @ found.state - expected.state
    covariance = expected.covariance + reverse @ found.covariance @ reverse
    surprise = (misses * np.linalg.solve(covariance, misses)).sum()
    vagueness = np.log(1 + covariance[0, 0] / (_SIZE_JITTER * expected.length) ** 2)
    growth = np.log(found.length / expected.length) / _SIZE_JITTER
    unlikeness = look_distances(earlier.look[None], later.look[None])[0, 0]
    return (surprise + growth**2) / 2 + vagueness + _LOOK_WEIGHT * unlikeness


def _join_across(paths: list[Path], longest_gap: float) -> list[Path]:
    paths = sorted(paths, key=lambda path: path.times[0])
    starts = np.array([path.times[0] for path in paths])
    candidates = []
    for first, path in enumerate(paths):
        soonest, latest = starts.searchsorted(path.times[-1] + np.array([0, longest_gap]), "right")
        candidates += [(_cost(path, paths[i]), first, i) for i in range(soonest, latest)]

    successors: dict[int, int] = {}
    followers = set()
    for cost, first, second in sorted(candidates):
        if cost < _MOST_COST and first not in successors and second not in followers:
            successors[first] = second
            followers.add(second)

    joined = []
    for index, path in enumerate(paths):
        if index in followers:
            continue
        chain = [path]
        while index in successors:
            index = successors[index]
            chain.append(paths[index])
        if len(chain) > 1:
            look_total = np.sum([part.look_total for part in chain], axis=0)
            path = Path(np.concatenate([part.rows for part in chain]), look_total)
        joined.append(path)
    return joined


def join_paths(paths: list[Path]) -> list[Path]:
    """Join each path to the one that goes on from it, by place, velocity, size and looks."""
    for longest_gap in _GAPS:
        paths = _join_across(paths, longest_gap)
    return paths
