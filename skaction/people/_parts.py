"""Hold together a person who stays in one place.

Such a person is part of the background, and only the limbs that move stand out: now one hand,
now the other. Paths that lie close and go nowhere are therefore taken for one person.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from skaction.people._boxes import areas, centres, enclosing, shared_areas, sizes
from skaction.people._joining import Path

# In lengths, the longer side of a box.
_REACH = 3.0  # No limb sweeps over more.
_TRAVEL = 0.9  # A figure that keeps its height and gets this far has gone somewhere.
_NEAR = 0.6  # Between the parts of one person.
_BODY = 3.5  # Across all of them, so that stray specks do not form a chain.
# In widths: how far a figure walks, if it goes one way and if it roams.
_STRIDE, _ROAMING = 0.7, 2.5
_ONE_WAY = 0.93  # The correlation of place with time.
_UPRIGHT = 1.6, 5.0  # Height over width. What is thinner is the edge of someone who sways.
_STEADY = 1.3  # Of the greatest height over the least, but for a few boxes.
_TALL, _MOSTLY = 0.7, 0.8  # Shares of a group's height, and of a time or an area.
# Seconds.
_A_WHILE, _LONG = 0.8, 1.4
_LONGEST_REST = 10.0
_SWEEP = 2.0  # A box holds all that moves this long before and after.
_LEAD = 0.5  # A limb has been moving for a while before it stands out.
_STEP = 0.1


def _is_upright(path: Path) -> bool:
    """Tell whether a path has the shape of a person who stands, and has it for a while."""
    widths, heights = sizes(path.boxes).T
    is_upright = _UPRIGHT[0] < np.median(heights / widths) < _UPRIGHT[1]
    return is_upright and np.ptp(path.times) >= _A_WHILE


def _keeps_height(path: Path) -> bool:
    least, greatest = np.quantile(sizes(path.boxes)[:, 1], [0.15, 0.85])
    return np.ptp(path.times) >= _A_WHILE and greatest < _STEADY * least


def _walks(path: Path) -> bool:
    """Tell whether a figure goes one way for longer than a limb does, or roams far upright."""
    width = np.quantile(sizes(path.boxes)[:, 0], 0.9)
    across = centres(path.boxes)[:, 0]
    if _is_upright(path) and np.ptp(across) > _ROAMING * width:
        return True
    if np.ptp(path.times) < _LONG or np.ptp(across) < _STRIDE * width:
        return False
    return abs(np.corrcoef(path.times, across)[0, 1]) > _ONE_WAY


def _goes_far(path: Path) -> bool:
    length = np.quantile(sizes(path.boxes).max(axis=1), 0.9)
    travel = np.linalg.norm(centres(path.boxes[-1]) - centres(path.boxes[0]))
    if _keeps_height(path) and travel > _TRAVEL * length:
        return True
    return sizes(enclosing(path.boxes)).max() > _REACH * length


@dataclass(eq=False)
class _Group:
    """Paths that are taken for one person."""

    paths: list[Path]
    extent: np.ndarray
    start: float
    stop: float
    reach: float  # The longest side of what any one of the paths sweeps over.

    @classmethod
    def of(cls, path: Path) -> "_Group":
        extent = enclosing(path.boxes)
        return cls([path], extent, path.times[0], path.times[-1], sizes(extent).max())

    def can_take(self, other: "_Group") -> bool:
        extents, reach = np.array([self.extent, other.extent]), max(self.reach, other.reach)
        gap = (extents[:, :2].max(axis=0) - extents[:, 2:].min(axis=0)).max()
        return gap <= _NEAR * reach and sizes(enclosing(extents)).max() <= _BODY * reach

    def take(self, other: "_Group") -> None:
        self.paths += other.paths
        self.extent = enclosing(np.array([self.extent, other.extent]))
        self.start, self.stop = min(self.start, other.start), max(self.stop, other.stop)
        self.reach = max(self.reach, other.reach)

    def as_path(self, watched: tuple[float, float]) -> Path:
        """Return one path whose box holds what the parts sweep over."""
        rows = np.concatenate([path.rows for path in self.paths])
        start, stop = max(self.start - _LEAD, watched[0]), min(self.stop + _LEAD, watched[1])
        times = np.linspace(start, stop, int((stop - start) / _STEP) + 2)
        slots = times.searchsorted(rows[:, 0]).clip(max=len(times) - 1)
        lows, highs = np.full((len(times), 2), np.inf), np.full((len(times), 2), -np.inf)
        np.minimum.at(lows, slots, rows[:, 1:3])
        np.maximum.at(highs, slots, rows[:, 3:])
        window = 2 * round(_SWEEP / _STEP) + 1
        lows, highs = minimum_filter1d(lows, window, 0), maximum_filter1d(highs, window, 0)
        swept = np.column_stack([times, lows, highs])
        return Path(swept[np.isfinite(swept).all(axis=1)], self.paths[0].look_total)

    def seconds_seen(self) -> float:
        times = np.unique(np.concatenate([path.times for path in self.paths]))
        return float(np.minimum(np.diff(times), 2 * _STEP).sum())


def _merge(groups: list[_Group]) -> list[_Group]:
    """Merge groups in order of time, each with all the recent ones that it touches."""
    settled: list[_Group] = []
    recent: list[_Group] = []
    for group in sorted(groups, key=lambda group: group.start):
        now = group.start
        settled += [other for other in recent if now - other.stop > _LONGEST_REST]
        recent = [other for other in recent if now - other.stop <= _LONGEST_REST]
        while partner := next((other for other in recent if other.can_take(group)), None):
            recent.remove(partner)
            if areas(partner.extent) > areas(group.extent):
                group, partner = partner, group
            group.take(partner)
        recent.append(group)
    return settled + recent


def _whole_people(group: _Group) -> list[Path]:
    """Return the paths that fill a group's height most of the time, and so are no limbs."""
    least_height = _TALL * sizes(group.extent)[1]
    tall = [
        path
        for path in group.paths
        if _is_upright(path) and np.median(sizes(path.boxes)[:, 1]) > least_height
    ]
    seconds = sum(np.ptp(path.times) for path in tall)
    return tall if seconds > _MOSTLY * (group.stop - group.start) else []


def _without_parts(paths: list[Path], wholes: list[Path]) -> list[Path]:
    """Leave out the paths that lie within one of `wholes` all the time."""
    spans = np.reshape([whole.times[[0, -1]] for whole in wholes], (-1, 2))
    extents = np.reshape([enclosing(whole.boxes) for whole in wholes], (-1, 4))
    kept = []
    for path in paths:
        extent = enclosing(path.boxes)
        is_during = (spans[:, 0] - _LEAD <= path.times[0]) & (path.times[-1] <= spans[:, 1] + _LEAD)
        is_within = shared_areas(extent[None], extents)[0] > _MOSTLY * areas(extent)
        if not (is_during & is_within & (areas(extents) > areas(extent))).any():
            kept.append(path)
    return kept


def gather_parts(paths: list[Path], watched: tuple[float, float], least_seen: float) -> list[Path]:
    """Replace the paths that are parts of one person by one path.

    `watched` is the video's first and last time. A person in one place must have been seen for
    `least_seen` seconds.
    """
    people, doubtful, in_place, groups = [], [], [], []
    for path in paths:
        if _walks(path):
            people.append(path)
        elif _goes_far(path):
            doubtful.append(path)
        else:
            groups.append(_Group.of(path))
    for group in _merge(groups):
        if wholes := _whole_people(group):
            people += wholes
        elif group.seconds_seen() >= least_seen:
            in_place.append(group.as_path(watched))
    # A hand may seem to go somewhere, but it stays within its owner's reach.
    return people + _without_parts(doubtful + in_place, wholes=in_place)
