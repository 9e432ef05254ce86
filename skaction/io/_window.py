"""Choose the frames that a player shows between two times."""

import math
from collections.abc import Iterator
from typing import Any, Protocol

import av
import numpy as np

from skaction.io._clock import TIME_SLACK
from skaction.io._resample import LONGEST_BLEND

Frame = av.VideoFrame | np.ndarray

# A frame that lasts longer than this is a pause, in which the picture stands still.
_PAUSE = LONGEST_BLEND + TIME_SLACK


class FrameSource(Protocol):
    """A video file, a folder of frames, a stack of pictures or an array.

    Iterating yields (seconds, item), beginning no later than the frame that is on show at
    the clip's start. The attributes are set once the first item has come; `picture_end` and
    `end` once the last has.
    """

    first: Any  #: The very first frame, whose size is the video's.
    pixel_aspect: float
    has_times: bool  #: If not, the seconds only count the frames.
    rate: float  #: Frames a second, as far as known before reading.
    duration: float  #: Seconds, as far as known before reading, or 0.
    picture_end: float  #: When the last frame's own time is over.
    end: float  #: When a player stops, which is later if the sound goes on.

    def __iter__(self) -> Iterator[tuple[float, Any]]: ...

    def load(self, item: Any, /) -> Frame:
        """Return the frame that an item stands for."""

    def count_frames(self) -> int:
        """Count the frames that are stored between the clip's start and stop."""


class Window:
    """The (seconds, frame) of a source from `start` up to `stop`.

    A window that opens in a pause begins with the frame that is on show. One that closes in
    a pause has `held_until`, once it has been read: until then its last frame stays.

    Before a first picture that comes late, and after the last one while the sound goes on,
    that picture stands in for the time that `start` or `stop` asks for. With `fill_lead=False`
    the first picture comes early only if the window would be empty without it.
    """

    def __init__(
        self, source: FrameSource, start: float | None, stop: float | None, fill_lead: bool
    ) -> None:
        self.source = source
        self.start, self.stop = start or 0.0, stop or math.inf
        self.fill_lead = fill_lead and start is not None
        self.held_until: float | None = None

    def __iter__(self) -> Iterator[tuple[float, Frame]]:
        for seconds, item in self._items():
            yield seconds, self.source.load(item)

    def _items(self) -> Iterator[tuple[float, Any]]:
        on_show, shown_since = None, -math.inf
        is_open = False
        for seconds, item in self.source:
            if seconds >= self.start - TIME_SLACK:
                is_past_stop = seconds >= self.stop - TIME_SLACK
                follows_pause = seconds - shown_since > _PAUSE
                if not is_open and seconds > self.start + TIME_SLACK:
                    if on_show is None:
                        if self.fill_lead or is_past_stop:
                            yield self.start, item
                    elif follows_pause or is_past_stop:
                        yield self.start, on_show
                is_open = True
                if is_past_stop:
                    self.held_until = self.stop if follows_pause else None
                    return
                yield seconds, item
            on_show, shown_since = item, seconds

        if on_show is None:
            return
        end = min(self.stop, self.source.end)
        if not is_open:
            if self.start >= end - TIME_SLACK:
                return
            yield self.start, on_show
        elif self.stop == math.inf:
            end = self.source.picture_end
        if end - shown_since > _PAUSE:
            self.held_until = end
