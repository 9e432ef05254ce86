"""Tell a stream's wrong timestamps from pauses and from a clock that was set."""

import math
from typing import Any, NamedTuple

# A frame is doubted if it comes this many seconds, and this many usual gaps, after the last.
_LONG_GAP, _MANY_GAPS = 1.0, 4.0
_LONGEST_BRIDGE = 10.0  # Seconds between the frames of the slowest stream.


class Arrival(NamedTuple):
    """A frame whose time is settled."""

    frame: Any  # In whatever form the caller keeps it.
    timestamp: float
    starts_afresh: bool = False


class StreamClock:
    """Holds back a frame whose timestamp jumps, until the next one shows what happened.

    If the next goes on from before the jump, the timestamp was wrong. If it goes on from the
    jump, the stream was interrupted or its clock was set.
    """

    def __init__(self) -> None:
        self._last: float | None = None
        self._usual_gap = 0.0
        self._ahead: Arrival | None = None
        self._behind: float | None = None

    def settle(self, frame: Any, timestamp: float) -> list[Arrival]:
        """Take a frame, and return those whose time is now known."""
        if not math.isfinite(timestamp):
            raise ValueError(f"A timestamp must be a finite number of seconds, got {timestamp}.")
        if self._last is None:
            return self._accept(Arrival(frame, timestamp))
        if timestamp <= self._last:
            return self._go_back(frame, timestamp, self._last)
        self._behind = None
        arrivals = []
        if self._ahead is not None:
            arrivals = self._accept(self._judge_jump(self._ahead, self._last, timestamp))
        if timestamp - self._last > self._longest_gap(self._usual_gap):
            self._ahead = Arrival(frame, timestamp)
            return arrivals
        return arrivals + self._accept(Arrival(frame, timestamp))

    @staticmethod
    def _longest_gap(usual_gap: float) -> float:
        return min(max(_LONG_GAP, _MANY_GAPS * usual_gap), _LONGEST_BRIDGE)

    def _judge_jump(self, jumped: Arrival, before: float, after: float) -> Arrival:
        if after <= jumped.timestamp:
            return jumped._replace(timestamp=(before + after) / 2)
        is_pause = jumped.timestamp - before > self._longest_gap(after - jumped.timestamp)
        return jumped._replace(starts_afresh=is_pause)

    def _go_back(self, frame: Any, timestamp: float, last: float) -> list[Arrival]:
        if self._behind is not None and self._behind < timestamp < last:
            return self._accept(Arrival(frame, timestamp, starts_afresh=True))
        self._behind = timestamp
        raise ValueError(f"Timestamps must increase, but {timestamp:.3f} follows {last:.3f}.")

    def _accept(self, arrival: Arrival) -> list[Arrival]:
        if self._last is None or arrival.starts_afresh:
            self._usual_gap = 0.0
        else:
            self._usual_gap = arrival.timestamp - self._last
        self._last, self._ahead, self._behind = arrival.timestamp, None, None
        return [arrival]
