"""Link the boxes of one frame after another into trails.

A trail ends as soon as its person is lost; `_joining` then tells which trails belong together.
Distances count in lengths of the person, the longer side of their box, and speeds in lengths a
second, so that nothing depends on the size of the picture or on the rate of the frames.
"""

from array import array
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from skaction.people._boxes import areas, around, centres, overlaps, shared_areas, sizes
from skaction.people._looks import describe_looks, look_distances

# Standard deviations: of a box's centre, of a newcomer's speed, and of its change in a second.
_JITTER, _SPEED, _ACCELERATION = 0.06, 1.0, 0.4
_SIZE_JITTER = 0.15  # Of the logarithm of a length.
_LOOK_WEIGHT = 20.0
_MOST_COST = 10.0
_SAME_PLACE = 0.4  # Overlap with the last box that makes up for any surprise.
_ALIKE, _DART = 0.15, 1.5  # So does looking this much the same, within this many box sizes.
_PATIENCE = 0.25  # Seconds for which a trail waits for its next box.
_SIZE_MEMORY, _LOOK_MEMORY = 0.5, 2.0  # Seconds.
_HIDDEN = 0.3  # A box that shares more of its area with another says little of its looks.


@dataclass(frozen=True)
class Motion:
    """A Kalman filter's belief about a box's centre, which moves at a nearly constant velocity.

    Both axes share one `covariance` of position and velocity.
    """

    state: np.ndarray  # Rows are the position and the velocity; columns are x and y.
    covariance: np.ndarray
    length: float

    @classmethod
    def starting_at(cls, box: np.ndarray) -> "Motion":
        length = float(sizes(box).max())
        covariance = np.diag([_JITTER**2, _SPEED**2]) * length**2
        return cls(np.array([centres(box), (0, 0)]), covariance, length)

    def after(self, seconds: float) -> "Motion":
        """Return the belief some time later."""
        step = np.array([[1, seconds], [0, 1]])
        drift = np.array([[seconds**3 / 3, seconds**2 / 2], [seconds**2 / 2, seconds]])
        covariance = step @ self.covariance @ step.T + (_ACCELERATION * self.length) ** 2 * drift
        return Motion(step @ self.state, covariance, self.length)

    @property
    def variance(self) -> float:
        """Of the centre of a box that is observed now."""
        return self.covariance[0, 0] + (_JITTER * self.length) ** 2

    def seeing(self, box: np.ndarray, length: float) -> "Motion":
        """Return the belief once `box` has been observed."""
        gain = self.covariance[:, :1] / self.variance
        state = self.state + gain * (centres(box) - self.state[0])
        return Motion(state, self.covariance - gain * self.covariance[0], length)


class Trail:
    """The boxes of one person, for as long as they were followed without a break.

    Attributes
    ----------
    motion, size, look
        Where the person is heading, and their usual box and colours of late.
    look_total : ndarray
        The sum of all their looks, in which one that was half hidden hardly counts.
    """

    def __init__(self, seconds: float, box: np.ndarray, look: np.ndarray, weight: float) -> None:
        self._rows = array("d", [seconds, *box])
        self.start = self.stop = seconds
        self.motion, self.size = Motion.starting_at(box), sizes(box)
        self.look, self.look_total = look, weight * look

    def __len__(self) -> int:
        return len(self._rows) // 5

    @property
    def duration(self) -> float:
        return self.stop - self.start

    def forget(self, before: float) -> None:
        """Drop the boxes before a time, but for the last one."""
        n_old = min(int(self.rows()[:, 0].searchsorted(before)), len(self) - 1)
        del self._rows[: 5 * n_old]

    def rows(self, n_latest: int = 0) -> np.ndarray:
        """Return rows of a time and a box: all, or the latest ones."""
        return np.array(self._rows[-5 * n_latest :]).reshape(-1, 5)

    def extend(self, seconds: float, box: np.ndarray, look: np.ndarray, weight: float) -> None:
        """Add the next box. `weight` says how well its look can be seen."""
        gap = seconds - self.stop
        even_share = 1 / (len(self) + 1)
        self.size = self.size + max(min(gap / _SIZE_MEMORY, 0.5), even_share) * (
            sizes(box) - self.size
        )
        self.look = self.look + weight * max(min(gap / _LOOK_MEMORY, 0.5), even_share) * (
            look - self.look
        )
        self.look_total = self.look_total + weight * look
        self.motion = self.motion.after(gap).seeing(box, float(self.size.max()))
        self._rows.extend([seconds, *box])
        self.stop = seconds

    def expected_box(self, seconds: float) -> np.ndarray:
        position, velocity = self.motion.state
        return around(position + (seconds - self.stop) * velocity, self.size)

    def costs(self, seconds: float, boxes: np.ndarray, looks: np.ndarray) -> np.ndarray:
        """Return how unlikely each box is to be this person's, as a negative log likelihood."""
        motion = self.motion.after(seconds - self.stop)
        misses = ((centres(boxes) - motion.state[0]) ** 2).sum(axis=1) / motion.variance
        vagueness = np.log(motion.variance / (_JITTER * motion.length) ** 2)
        growth = np.log(sizes(boxes).max(axis=1) / motion.length) / _SIZE_JITTER
        unlikeness = look_distances(self.look[None], looks)[0]
        return (misses + growth**2) / 2 + vagueness + _LOOK_WEIGHT * unlikeness


def _visibility(boxes: np.ndarray) -> np.ndarray:
    shared = shared_areas(boxes, boxes)
    np.fill_diagonal(shared, 0)
    return np.where(shared.sum(axis=1) > _HIDDEN * areas(boxes), 0.05, 1.0)


class Linker:
    """Give each box of a frame to the trail that suits it best, or to a new one.

    Attributes
    ----------
    open, closed : list of Trail
        The trails that may still grow, and the others.
    """

    def __init__(self) -> None:
        self.open: list[Trail] = []
        self.closed: list[Trail] = []
        self._time = -np.inf

    def push(self, seconds: float, picture: np.ndarray, boxes: np.ndarray) -> None:
        """Take the boxes that were found in the next picture."""
        looks, weights = describe_looks(picture, boxes), _visibility(boxes)
        costs = np.array([trail.costs(seconds, boxes, looks) for trail in self.open])
        costs = np.minimum(costs.reshape(len(self.open), len(boxes)), _MOST_COST)
        owners = {
            index: self.open[row]
            for row, index in zip(*linear_sum_assignment(costs), strict=True)
            if costs[row, index] < _MOST_COST
        }
        owners |= self._swerving(boxes, looks, owners)
        self._time = seconds
        for index, observation in enumerate(zip(boxes, looks, weights, strict=True)):
            if index in owners:
                owners[index].extend(seconds, *observation)
            else:
                self.open.append(Trail(seconds, *observation))

        lost = [trail for trail in self.open if seconds - trail.stop >= _PATIENCE]
        self.open = [trail for trail in self.open if trail not in lost]
        self.closed += [trail for trail in lost if len(trail) > 1]

    def forget(self, before: float) -> None:
        """Drop the boxes before a time."""
        self.closed = [trail for trail in self.closed if trail.stop >= before]
        for trail in self.closed + self.open:
            trail.forget(before)

    def _swerving(
        self, boxes: np.ndarray, looks: np.ndarray, owners: dict[int, Trail]
    ) -> dict[int, Trail]:
        """Find the owners of boxes that are left over because someone darted, turned or fell."""
        found: dict[int, Trail] = {}
        for trail in self.open:
            if trail.stop != self._time or trail in owners.values() or len(boxes) == 0:
                continue
            last = trail.rows(1)[:, 1:]
            steps = np.abs((centres(boxes) - centres(last)) / sizes(last)).max(axis=1)
            best = int(steps.argmin())
            is_alike = look_distances(trail.look[None], looks[[best]]).item() < _ALIKE
            is_there = overlaps(last, boxes[[best]]).item() > _SAME_PLACE
            if best not in owners and (is_there or (is_alike and steps[best] < _DART)):
                found.setdefault(best, trail)
        return found
