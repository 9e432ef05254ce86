"""Bring frames to one rate, a frame at a time."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from skaction.io._limits import MAX_FRAME_GAP

# Two frames blend over this many seconds at most; before that the earlier one is held.
LONGEST_BLEND = 0.2
# A frame this close to a wanted time, as a share of the gap, is used as it is.
_SNAP = 0.05


class _LazyFrame:
    """A frame that is converted when it is first needed."""

    def __init__(self, convert: Callable[[Any], np.ndarray], frame: object) -> None:
        self._convert, self._frame = convert, frame
        self._pixels: np.ndarray | None = None

    def pixels(self) -> np.ndarray:
        if self._pixels is None:
            self._pixels, self._frame = self._convert(self._frame), None
        return self._pixels


def _blend(earlier: np.ndarray, later: np.ndarray, weight: float) -> np.ndarray:
    share = round(256 * weight)
    total = earlier * np.uint16(256 - share) + later * np.uint16(share) + 128
    return (total >> 8).astype(np.uint8)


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

    def __init__(self, fps: float, convert: Callable[[Any], np.ndarray] | None = None) -> None:
        self.fps, self.convert = fps, convert or np.asarray
        self.start: float | None = None
        self.count = 0
        self._last: tuple[float, _LazyFrame] | None = None

    def push(self, frame: Any, timestamp: float) -> Iterator[np.ndarray]:
        """Take the next frame; iterate the result for the frames that are now due."""
        return self._one_by_one(self._runs_up_to(frame, timestamp))

    def push_runs(self, frame: Any, timestamp: float) -> list[tuple[np.ndarray, int]]:
        """Like `push`, but return (frame, repeats), at the same cost for a gap of any length."""
        runs = self._runs_up_to(frame, timestamp)
        self.count += sum(repeats for _, repeats in runs)
        return runs

    def hold(self, until: float) -> Iterator[np.ndarray]:
        """Repeat the last frame for the times that are due before `until`."""
        if self.start is None or self._last is None:
            return iter(())
        last_time, last_frame = self._last
        self._check_gap(last_time, until - self.start)
        repeats = math.ceil((until - self.start) * self.fps - _SNAP) - self.count
        return self._one_by_one([(last_frame.pixels(), repeats)])

    def _one_by_one(self, runs: list[tuple[np.ndarray, int]]) -> Iterator[np.ndarray]:
        for frame, repeats in runs:
            for _ in range(repeats):
                self.count += 1
                yield frame

    def _check_gap(self, before: float, now: float) -> None:
        if not 0 < now - before <= MAX_FRAME_GAP:
            start = self.start or 0.0
            raise ValueError(
                f"Timestamps must increase, by {MAX_FRAME_GAP:g} s at most, but "
                f"{start + now:.3f} follows {start + before:.3f}."
            )

    def _runs_up_to(self, frame: object, timestamp: float) -> list[tuple[np.ndarray, int]]:
        if not math.isfinite(timestamp):
            raise ValueError(f"A timestamp must be a finite number of seconds, got {timestamp}.")
        if self.start is None:
            self.start = timestamp
        now, current = timestamp - self.start, _LazyFrame(self.convert, frame)
        before, earlier = self._last or (-1 / self.fps, current)
        self._check_gap(before, now)
        self._last = now, current
        span = min(now - before, LONGEST_BLEND)

        runs = []
        number = self.count
        first_of_blend = math.floor((now - span) * self.fps)
        if first_of_blend > number:
            runs.append((earlier.pixels(), first_of_blend - number))
            number = first_of_blend
        while True:
            weight = 1 - (now - number / self.fps) / span
            if weight > 1 + _SNAP:
                return runs
            if weight >= 1 - _SNAP:
                pixels = current.pixels()
            elif weight <= _SNAP:
                pixels = earlier.pixels()
            else:
                pixels = _blend(earlier.pixels(), current.pixels(), weight)
            runs.append((pixels, 1))
            number += 1
