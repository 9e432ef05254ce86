"""Bring frames to one rate, a frame at a time."""

import math
from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from skaction._kernel import kernel
from skaction.io._limits import MAX_FRAME_GAP

# Two frames blend over this many seconds at most; before that the earlier one is held.
LONGEST_BLEND = 0.2
# A frame this close to a wanted time, as a share of the gap, is used as it is.
_SNAP = 0.05

#: Makes a `uint8` array of a source's frame.
Converter = Callable[[Any], np.ndarray]


class SourceFrame:
    """A frame as its source gave it. Each converter runs on it once, when it is first needed."""

    def __init__(self, frame: object) -> None:
        self._frame = frame
        self._converted: dict[Converter, np.ndarray] = {}

    def pixels(self, convert: Converter) -> np.ndarray:
        if convert not in self._converted:
            self._converted[convert] = convert(self._frame)
        return self._converted[convert]


@kernel
def _blend(earlier: np.ndarray, later: np.ndarray, share: int) -> np.ndarray:
    """Mix two flat arrays, with `share` in 256 of the later."""
    out = np.empty(len(earlier), np.uint8)
    first, second = np.uint16(256 - share), np.uint16(share)
    for i in range(len(out)):
        out[i] = np.uint16(earlier[i] * first + later[i] * second + np.uint16(128)) >> np.uint16(8)
    return out


class Instant(NamedTuple):
    """One time of a regular rate, on a frame or between two."""

    earlier: SourceFrame
    later: SourceFrame
    weight: float = 1.0  # Of the later frame.
    gap: float = 0.0  # Seconds over which the two are blended; 0 if only the later one counts.

    def pixels(self, convert: Converter) -> np.ndarray:
        """Return the picture at this time, by linear interpolation."""
        later = self.later.pixels(convert)
        if not self.gap:
            return later
        earlier = self.earlier.pixels(convert)
        return _blend(earlier.ravel(), later.ravel(), round(256 * self.weight)).reshape(later.shape)

    @property
    def nearest(self) -> SourceFrame:
        return self.later if self.weight >= 0.5 else self.earlier


class Resampler:
    """Turn frames at any times into frames at a regular rate, by linear interpolation.

    Parameters
    ----------
    fps : float
        The rate of the result, whose first frame is the first one pushed.
    convert : callable, default=None
        Makes a `uint8` array of a pushed frame. It runs only on frames that are needed.

    Attributes
    ----------
    start : float
        Time of the first frame.
    count : int
        Frames given out so far.
    """

    def __init__(self, fps: float, convert: Converter | None = None) -> None:
        self.fps, self.convert = fps, convert or np.asarray
        self.start: float | None = None
        self.count = 0
        self._last: tuple[float, SourceFrame] | None = None

    def push(self, frame: Any, timestamp: float) -> Iterator[np.ndarray]:
        """Take the next frame; iterate the result for the frames that are now due."""
        instants = self.push_source(SourceFrame(frame), timestamp)
        return (instant.pixels(self.convert) for instant in instants)

    def push_source(self, current: SourceFrame, timestamp: float) -> Iterator[Instant]:
        """As `push`, but convert nothing."""
        if not math.isfinite(timestamp):
            raise ValueError(f"A timestamp must be a finite number of seconds, got {timestamp}.")
        if self.start is None:
            self.start = timestamp
        now = timestamp - self.start
        before, earlier = self._last or (-1 / self.fps, current)
        self._check_gap(before, now)
        self._last = now, current
        return self._due(earlier, current, now, min(now - before, LONGEST_BLEND))

    def hold(self, until: float) -> Iterator[Instant]:
        """Repeat the last frame for the times that are due before `until`."""
        if self.start is None or self._last is None:
            return iter(())
        last_time, last_frame = self._last
        self._check_gap(last_time, until - self.start)
        repeats = max(math.ceil((until - self.start) * self.fps - _SNAP) - self.count, 0)
        self.count += repeats
        return repeat(Instant(last_frame, last_frame), repeats)

    def _check_gap(self, before: float, now: float) -> None:
        if not 0 < now - before <= MAX_FRAME_GAP:
            start = self.start or 0.0
            raise ValueError(
                f"Timestamps must increase, by {MAX_FRAME_GAP:g} s at most, but "
                f"{start + now:.3f} follows {start + before:.3f}."
            )

    def _due(
        self, earlier: SourceFrame, current: SourceFrame, now: float, gap: float
    ) -> Iterator[Instant]:
        while (weight := 1 - (now - self.count / self.fps) / gap) <= 1 + _SNAP:
            self.count += 1
            if weight >= 1 - _SNAP:
                yield Instant(current, current)
            elif weight <= _SNAP:
                yield Instant(earlier, earlier)
            else:
                yield Instant(earlier, current, weight, gap)
