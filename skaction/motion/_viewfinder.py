"""Decide which part of the picture to analyse: all of it, unless the action is small."""

from typing import NamedTuple

import numpy as np

from skaction._kernel import kernel
from skaction.io._samples import PixelBox
from skaction.motion import _points
from skaction.motion._meter import Motion
from skaction.motion._settings import Settings

_SMALL_ACTION = 0.2  # Share of the height of a wide picture, below which a close-up is taken.
_VIEW_PER_ACTION = 2.3  # A close-up's height, over the size of the action.
_SOURCE_PER_WORKING_PIXEL = 1.5  # At least; finer detail is mostly that of the compression.
_LEAST_ZOOM = 1.4
_CLEAR_ACTIVITY = 5.0
_STRAY = 0.02  # Share of the motion on each side that does not count towards the size.
_SLACK = 1.25  # By how much the action's size must change before the view does.
_OFF_CENTRE = 0.15  # Share of a close-up by which the action may stray from its middle.
_HALF_LIFE = 10.0  # Seconds, of the memory of the action's size.


@kernel
def _span(profile: np.ndarray) -> np.ndarray:
    """Return where nearly all of a profile's weight begins and ends, as shares of its length."""
    ends, total, before = np.zeros(2), profile.sum(), 0.0
    for place, weight in enumerate(profile):
        for end, share in enumerate((_STRAY, 1 - _STRAY)):
            if before <= share * total < before + weight:
                ends[end] = (place + (share * total - before) / weight) / len(profile)
        before += weight
    return ends


@kernel
def _bounds(weights: np.ndarray, box: PixelBox) -> tuple[float, float, float, float]:
    """Return the part (x0, y0, x1, y1) of `box` that has nearly all the weight of its map."""
    by_row, by_column = np.zeros(weights.shape[0]), np.zeros(weights.shape[1])
    for y in range(len(by_row)):
        for x in range(len(by_column)):
            by_row[y] += weights[y, x]
            by_column[x] += weights[y, x]
    x0, y0, x1, y1 = box
    top, bottom = y0 + (y1 - y0) * _span(by_row)
    left, right = x0 + (x1 - x0) * _span(by_column)
    return left, top, right, bottom


class Action(NamedTuple):
    """Where something moves, in the source's pixels."""

    y: float
    x: float
    size: float
    is_faint: bool = False  # If so it may be noise, and says nothing sure of the size.

    @classmethod
    def locate(cls, motion: Motion, box: PixelBox) -> "Action | None":
        """Sum up the motion in a view of `box`."""
        is_faint = motion.activity < _CLEAR_ACTIVITY
        weights = _points.find_hint(motion.energies) if is_faint else motion.weights
        if weights is None:
            return None
        left, top, right, bottom = _bounds(weights.reshape(motion.weights.shape), box)
        cell = (box[3] - box[1]) / len(motion.weights)
        size = max(bottom - top, right - left) - cell  # The filters add a cell.
        return cls((top + bottom) / 2, (left + right) / 2, size, is_faint)

    def fits(self, box: PixelBox) -> bool:
        x0, y0, x1, y1 = box
        return x0 <= self.x <= x1 and y0 <= self.y <= y1 and self.size < y1 - y0


class Viewfinder:
    """Frames the action. It holds still as long as it can, because a change costs context.

    Attributes
    ----------
    can_zoom : bool
        Whether the picture has the detail for a close-up.
    """

    def __init__(self, settings: Settings, whole: PixelBox) -> None:
        self._whole, self._decay = whole, 0.5 ** (settings.period / _HALF_LIFE)
        self._width, self._height = whole[2] - whole[0], whole[3] - whole[1]
        self._n_rows = max(settings.height // settings.cell_size, 1)
        self._least_height = _SOURCE_PER_WORKING_PIXEL * settings.height
        self.can_zoom = settings.zoom and self._height >= _LEAST_ZOOM * self._least_height
        # A tall picture leaves few working pixels across, so it is zoomed sooner.
        self._small = _SMALL_ACTION * self._height * max(self._height / self._width, 1)
        self._size = 0.0

    def remember(self, action: Action) -> None:
        """Note the action's size, since a person is no smaller for moving only a hand."""
        if not action.is_faint:
            self._size = max(action.size, self._decay * self._size)

    def frame(self, action: Action, current: PixelBox | None) -> PixelBox | None:
        """Return the close-up for an action, which may be `current`, or `None` for the whole."""
        size, slack = max(action.size, self._size), 1.0 if current is None else _SLACK
        height = max(_VIEW_PER_ACTION * size, self._least_height)
        if size > slack * self._small or height * _LEAST_ZOOM > slack * self._height:
            return None
        if current is not None and 1 / _SLACK < height / (current[3] - current[1]) < _SLACK:
            return self._follow(action, current)
        height = round(height)
        width = min(round(4 / 3 * height), self._width)
        return self._inside(action.x - width / 2, action.y - height / 2, width, height)

    def _follow(self, action: Action, current: PixelBox) -> PixelBox:
        x0, y0, x1, y1 = current
        width, height = x1 - x0, y1 - y0
        off_x, off_y = action.x - (x0 + x1) / 2, action.y - (y0 + y1) / 2
        if abs(off_x) < _OFF_CENTRE * width and abs(off_y) < _OFF_CENTRE * height:
            return current
        cell = height / self._n_rows  # Whole cells, so that the recent past can be moved along.
        left, top = x0 + cell * round(off_x / cell), y0 + cell * round(off_y / cell)
        return self._inside(left, top, width, height)

    def _inside(self, left: float, top: float, width: int, height: int) -> PixelBox:
        x0, y0, x1, y1 = self._whole
        left, top = round(min(max(left, x0), x1 - width)), round(min(max(top, y0), y1 - height))
        return left, top, left + width, top + height
