"""Hold together a person who stays in one place.

Such a person is part of the background, and only the limbs that move stand out: now one hand,
now the other. Paths that lie close and go nowhere are therefore taken for one person.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from skaction.people._boxes import areas, centres, enclosing, sizes
from skaction.people._joining import Path

# In lengths, the longer side of a box.
_REACH = 3.0  # No limb sweeps over more.
_TRAVEL = 0.9  # A figure that keeps its height and gets this far has gone somewhere.
_NEAR = 0.6  # Between the parts of one person.
_STRIDES = 1.5  # In widths: an upright figure that gets this far has gone somewhere.
_UPRIGHT = 1.9, 5.0  # Height over width. What is thinner is the edge of someone who sways.
_STEADY = 1.3  # Of the greatest height over the least, but for a few boxes.
# Seconds.
_A_WHILE, _LONG = 0.8, 2.0
_LONGEST_REST = 10.0
_SWEEP = 2.0  # A box holds all that moves this long before and after.
_LEAD = 0.5  # A limb has been moving for a while before it stands out.
_STEP = 0.1


def _is_upright(path: Path) -> bool:
    """Tell whether a path has the shape of a person who stands, and has it for a while."""
    width, height = np.median(sizes(path.boxes), axis=0)
    return np.ptp(path.times) >= _A_WHILE and _UPRIGHT[0] < height / width < _UPRIGHT[1]


def _keeps_height(path: Path) -> bool:
    least, greatest = np.quantile(sizes(path.boxes)[:, 1], [0.15, 0.85])
    return np.ptp(path.times) >= _A_WHILE and greatest < _STEADY * least


def _goes_somewhere(path: Path) -> bool:
    width, height = np.quantile(sizes(path.boxes), 0.9, axis=0)
    length = max(width, height)
    if sizes(enclosing(path.boxes)).max() > _REACH * length:
        return True
    travel = np.linalg.norm(centres(path.boxes[-1]) - centres(path.boxes[0]))
    if _is_upright(path) and travel > _STRIDES * width:
        return True
    return _keeps_height(path) and travel > _TRAVEL * length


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
        return gap <= _NEAR * reach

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
    """Return the group's paths that are whole people, or none if it is the parts of one."""
    upright = [path for path in group.paths if _is_upright(path)]
    heights = np.array([np.median(sizes(path.boxes)[:, 1]) for path in upright])
    shares = heights / sizes(group.extent)[1]
    seconds = np.array([np.ptp(path.times) for path in upright])
    duration = group.stop - group.start
    # One figure fills the group's height most of the time, or two tall ones often stand in it.
    is_loner = seconds[shares > 0.75].sum() > 0.8 * duration
    is_crowd = seconds[(shares > 0.4) & (seconds > _LONG)].sum() > 1.3 * duration
    if is_loner or is_crowd:
        return [path for path, share in zip(upright, shares, strict=True) if share > 0.4]
    return []


def gather_parts(paths: list[Path], watched: tuple[float, float], least_seen: float) -> list[Path]:
    """Replace the paths that are parts of one person by one path.

    `watched` is the video's first and last time. A person in one place must have been seen for
    `least_seen` seconds.
    """
    people, groups = [], []
    for path in paths:
        if _goes_somewhere(path):
            people.append(path)
        else:
            groups.append(_Group.of(path))
    for group in _merge(groups):
        if wholes := _whole_people(group):
            people += wholes
        elif group.seconds_seen() >= least_seen:
            people.append(group.as_path(watched))
    return people
