"""Which measures describe a point: its own, its neighbours' and its position."""

import itertools
from functools import lru_cache

import numpy as np

from skaction.motion._field import FieldLayout
from skaction.motion._filters import DIRECTIONS, ORIENTATIONS
from skaction.motion._settings import Settings

# In a compact field, 127 of these are the largest measure and the farthest position.
_MEASURE_UNIT, _POSITION_UNIT = 1 / 64, 1 / 16

# A mirror turns "down_right" into "down_left" and back, and reverses "right_vs_left".
_MIRRORED_ORIENTATION = (0, 3, 2, 1)
_SQUARE = list(itertools.product((-1, 0, 1), repeat=2))
_CROSS = [(dy, dx) for dy, dx in _SQUARE if not (dy and dx)]

#: (age, level, dy, dx): analysed frames back, and steps of a quarter of the motion's spread.
#: The level after the coarsest stands for the static energies.
Probe = tuple[int, int, int, int]


def probe_groups(n_levels: int, context: tuple[str, ...]) -> list[list[Probe]]:
    """Return the places that are read around a point, in groups that share their cells."""
    levels, groups = range(n_levels), []
    if "space" in context:
        for level, reach in zip(levels, itertools.count(2, 2)):
            groups.append([(0, level, reach * dy, reach * dx) for dy, dx in _SQUARE])
    if "time" in context:
        ages, maps = [0, 1, 2, 3], levels
        if "outline" in context:
            ages, maps = [0, 1, 3], range(n_levels + 1)
        groups.append([(age, level, 0, 0) for age in ages for level in maps])
    if "space" in context and "time" in context:
        level = min(1, n_levels - 1)
        groups.append([(age, level, 3 * dy, 3 * dx) for age in (0, 2) for dy, dx in _CROSS])
    groups = groups or [[(0, level, 0, 0) for level in levels]]
    if "shape" in context:
        groups.append([(0, n_levels, 4 * dy, 4 * dx) for dy, dx in _SQUARE])
    if "outline" in context:
        for reach in (1, 3):
            groups.append([(0, n_levels, reach * dy, reach * dx) for dy, dx in _SQUARE])
        groups.append([(0, level, 2 * dy, 2 * dx) for level in (0, n_levels) for dy, dx in _CROSS])
    return groups


def count_motion_groups(settings: Settings) -> int:
    """Return how many groups come before those of "shape" or "outline"."""
    of_motion = tuple(name for name in settings.context if name not in ("shape", "outline"))
    return len(probe_groups(settings.n_levels, of_motion))


def position_names(settings: Settings) -> list[str]:
    """Name the columns that say where a point is. In a close-up its height means nothing."""
    if "position" not in settings.context:
        return []
    names = ["y_from_centre", "x_from_centre"]
    return names if settings.zoom else [*names, "y_in_frame"]


def static_levels(settings: Settings) -> list[int]:
    """Return the levels whose static energies describe a point: four for each level."""
    n_wanted, coarsest = settings.n_channels // 4, settings.n_levels - 1
    if "outline" in settings.context:
        return [min(level, coarsest) for level in range(n_wanted)]
    if "shape" in settings.context:
        return [max(coarsest - finer, 0) for finer in reversed(range(n_wanted))]
    return []


@lru_cache(maxsize=16)
def make_layout(settings: Settings) -> FieldLayout:
    """Name the columns of a field, and find the map that mirrors them."""
    n_levels, context, n_channels = settings.n_levels, settings.context, settings.n_channels
    groups = probe_groups(n_levels, context)
    moving = [f"{a}_{word}_{b}" for word in ("vs", "and") for a, b in DIRECTIONS]
    channels = [[f"level{level}_{name}" for name in moving] for level in range(n_levels)]
    channels.append([f"static{i}_{angle}deg" for i in range(2) for angle in ORIENTATIONS])
    names: list[str] = []
    columns, signs, edges = [], [], [0]
    for number, group in enumerate(groups):
        for age, level, dy, dx in group:
            twin = edges[-1] + n_channels * group.index((age, level, dy, -dx))
            place = f"_group{number}_t{-age:+d}_y{dy:+d}_x{dx:+d}"
            is_alone = len(groups) == 1 and not (age or dy or dx)
            for c, channel in enumerate(channels[level][:n_channels]):
                names.append(f"{channel}{'' if is_alone else place}")
                columns.append(twin + c - c % 4 + _MIRRORED_ORIENTATION[c % 4])
                signs.append(-1 if c == 0 and level < n_levels else 1)
        edges.append(len(names))
    for name in position_names(settings):
        columns.append(len(names))
        signs.append(-1 if name.startswith("x") else 1)
        names.append(name)
    units = None
    if settings.compact and settings.measure != "ratio":  # A ratio has no bound.
        units = np.full(len(names), _MEASURE_UNIT, np.float32)
        units[edges[-1] :] = _POSITION_UNIT
    return FieldLayout(
        names=tuple(names),
        groups=tuple(edges),
        mirror_columns=np.array(columns),
        mirror_signs=np.array(signs, np.float32),
        units=units,
        settings=settings,
    )
