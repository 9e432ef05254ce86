"""Film one person of a video as a fixed camera would.

A crop that moved with the person would make the background move, and a walker stand still. So
the view stands, and dissolves into the next one when the person is about to leave it. A dissolve
is too slow to count as motion. Away from the person the picture is a long exposure, in which
other people's movements fade.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from PIL import Image

from skaction._kernel import kernel
from skaction.io._frames import FrameConverter
from skaction.io._image import Size
from skaction.io._samples import PixelBox
from skaction.io._track import Track
from skaction.io._window import FrameSource

_VIEW_HEIGHT = 2.0  # In lengths of the person, which is the longer side of their box.
_LEAST_VIEW_HEIGHT = 96  # Pixels.
_MOST_OUT_HEIGHT = 360
_VIEW_ASPECT = 4 / 3
_MOST_RESCALING = 1.6  # A view is replaced once the person is this much larger or smaller.
_DISSOLVE = 0.8  # Seconds.
_EXPOSURE = 1.0  # Seconds.
# In lengths: the picture is live this far around the person, and fades over as much again.
_MARGIN = 0.12
# Seconds from now at which the box is looked up: to plan a view, and to tell what is live.
_AHEAD = np.linspace(0, 10, 101)
_N_SOON = 17  # A view must last while it dissolves in and out again.
_AROUND = np.linspace(-0.2, 0.2, 5)


def _length(boxes: np.ndarray) -> float:
    return float((boxes[:, 2:] - boxes[:, :2]).max())


def _plan_view(boxes: np.ndarray, frame_size: Size, aspect: float) -> PixelBox:
    """Return the view that holds the longest run of `boxes`, which are those at `_AHEAD`."""
    lows = np.minimum.accumulate(boxes[:, :2])
    highs = np.maximum.accumulate(boxes[:, 2:])
    spans = highs - lows
    soon_width, soon_height = spans[_N_SOON - 1]
    height = max(
        _VIEW_HEIGHT * _length(boxes[:_N_SOON]),
        _LEAST_VIEW_HEIGHT,
        soon_height,
        soon_width / aspect,
    )
    height = min(height, frame_size[1], frame_size[0] / aspect)
    size = np.maximum(np.rint([aspect * height, height]), 1)
    last = max(int((spans <= size).all(axis=1).sum()), 1) - 1
    corner = np.rint((lows[last] + highs[last] - size) / 2).clip(0, frame_size - size)
    x0, y0, x1, y1 = (int(side) for side in (*corner, *(corner + size)))
    return x0, y0, x1, y1


def nearness(
    area: Iterable[float], size: Size, person: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return for a picture's columns and rows a 1 near the boxes `person`, and 0 far from them.

    The picture has `size`, and covers `area` of the frame.
    """
    corners = np.reshape(list(area), (2, 2))
    low, high = person[:, :2].min(axis=0), person[:, 2:].max(axis=0)
    profiles = []
    for axis, n_pixels in enumerate(size):
        start, stop = corners[:, axis]
        places = start + (np.arange(n_pixels) + 0.5) * (stop - start) / n_pixels
        distances = np.maximum(low[axis] - places, places - high[axis]) / _length(person)
        profiles.append((2 - distances / _MARGIN).clip(0, 1).astype(np.float32))
    return profiles[0], profiles[1]


@kernel
def _expose(
    exposure: np.ndarray, live: np.ndarray, down: np.ndarray, across: np.ndarray, least_rate: float
) -> None:
    """Move each value of `exposure` towards `live`, by its row's rate times its column's."""
    for y in range(len(down)):
        for x in range(len(across)):
            rate = max(down[y] * across[x], least_rate)
            exposure[y, x] += rate * (np.float32(live[y, x]) - exposure[y, x])


class _View:
    """A fixed part of the frame, and its long exposure."""

    def __init__(self, box: PixelBox, length: float, since: float) -> None:
        self.box, self.length, self.since = box, length, since
        self._exposure: np.ndarray | None = None

    def suits(self, boxes: np.ndarray) -> bool:
        """Tell whether the person stays in view for a dissolve's time, at about the same size."""
        during = boxes[_AHEAD <= _DISSOLVE]
        is_inside = (during[:, :2] >= np.subtract(self.box[:2], 1)).all() and (
            during[:, 2:] <= np.add(self.box[2:], 1)
        ).all()
        growth = max(_length(boxes[:_N_SOON]), 1) / max(self.length, 1)
        return bool(is_inside) and 1 / _MOST_RESCALING < growth < _MOST_RESCALING

    def expose(self, frame: np.ndarray, size: Size, person: np.ndarray, gap: float) -> np.ndarray:
        """Return the picture, `gap` seconds after the last. `person` has their boxes around now."""
        x0, y0, x1, y1 = self.box
        crop = Image.fromarray(frame[y0:y1, x0:x1]).resize(size, Image.Resampling.BILINEAR)
        live = np.asarray(crop).reshape(size[1], -1)
        if self._exposure is None:
            self._exposure = live.astype(np.float32)
        across, down = nearness(self.box, size, person)
        least_rate = np.float32(-math.expm1(-gap / _EXPOSURE))
        _expose(self._exposure, live, down, across.repeat(3), least_rate)
        return self._exposure.reshape(size[1], size[0], 3)


class Follower:
    """Turn whole frames into frames of one person, all of one size.

    Parameters
    ----------
    track : Track
        The person. It may be replaced by a longer one as frames come.
    frame_size : tuple of 2 ints
        (width, height) of the whole frames.
    start : float
        The time of the first frame.

    Attributes
    ----------
    views : list of tuple of 4 ints
        The source pixels that the latest result covers: one box, or two in a dissolve.
    person : ndarray of shape (n, 4)
        The person's boxes around that time.
    time : float
        The time of the latest frame.
    out_size : tuple of 2 ints
        (width, height) of the results.
    """

    def __init__(
        self,
        track: Track,
        frame_size: Size,
        start: float,
    ) -> None:
        self.track, self._frame_size, self.time = track, frame_size, start
        is_inside = (track.boxes[:, :2] < frame_size) & (track.boxes[:, 2:] > 0)
        if not is_inside.all(axis=1).any():
            raise ValueError(
                f"{track} lies outside the picture of {frame_size[0]} x {frame_size[1]} pixels."
            )
        # As wide as usual, unless that would cost height in a narrow frame.
        boxes = self._boxes_ahead()
        height = min(max(_VIEW_HEIGHT * _length(boxes[:_N_SOON]), 1), frame_size[1])
        self._aspect = min(_VIEW_ASPECT, frame_size[0] / height)
        self._view = self._new_view(boxes)
        self._fading: _View | None = None
        x0, y0, x1, y1 = self._view.box
        scale = min(_MOST_OUT_HEIGHT / (y1 - y0), 1)
        self.out_size = max(round(scale * (x1 - x0)), 1), round(scale * (y1 - y0))

    @property
    def views(self) -> list[PixelBox]:
        return [view.box for view in (self._view, self._fading) if view is not None]

    @property
    def person(self) -> np.ndarray:
        return self.track.box_at(self.time + _AROUND)

    def _boxes_ahead(self) -> np.ndarray:
        return self.track.box_at(self.time + _AHEAD).clip(0, np.tile(self._frame_size, 2))

    def _new_view(self, boxes: np.ndarray) -> _View:
        box = _plan_view(boxes, self._frame_size, self._aspect)
        return _View(box, _length(boxes[:_N_SOON]), self.time)

    def move_to(self, seconds: float) -> None:
        """Choose the view for a frame's time."""
        self.time = seconds
        if seconds >= self._view.since + _DISSOLVE:
            self._fading = None
        if self._fading is None and not self._view.suits(boxes := self._boxes_ahead()):
            view = self._new_view(boxes)
            if view.box != self._view.box:
                self._fading, self._view = self._view, view

    def __call__(self, frame: np.ndarray, seconds: float) -> np.ndarray:
        """Return the person's frame, given the whole one: both are `uint8` RGB."""
        gap = seconds - self.time
        self.move_to(seconds)
        person = self.person
        pixels = self._view.expose(frame, self.out_size, person, gap)
        if self._fading is not None:
            earlier = self._fading.expose(frame, self.out_size, person, gap)
            pixels = earlier + (seconds - self._view.since) / _DISSOLVE * (pixels - earlier)
        return (pixels + 0.5).astype(np.uint8)


class FollowedSource:
    """A `FrameSource` whose frames are those that a `Follower` makes of another's."""

    pixel_aspect = 1.0

    def __init__(self, source: FrameSource, track: Track) -> None:
        self._source, self._track = source, track

    def __getattr__(self, name: str) -> Any:
        """The times are those of the whole frames."""
        return getattr(self._source, name)

    def __iter__(self) -> Iterator[tuple[float, tuple[float, object]]]:
        self._convert = FrameConverter(colour=True, stretch=True)
        self._follower: Follower | None = None
        for seconds, item in self._source:
            yield seconds, (seconds, item)

    def load(self, timed_item: tuple[float, object]) -> np.ndarray:
        seconds, item = timed_item
        frame = self._source.load(item)
        if self._follower is not None:
            return self._follower(self._convert(frame), seconds)
        self._convert.fix_geometry(self._source.first, self._source.pixel_aspect)
        self._follower = Follower(self._track, self._convert.out_size, seconds)
        self.first = self._follower(self._convert(frame), seconds)
        return self.first
