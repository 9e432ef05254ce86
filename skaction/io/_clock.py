"""Turn the timestamps that a file stores into the seconds that a player shows."""

import os
from functools import lru_cache

import av
from av.container import InputContainer

from skaction.io._container import (
    clock_may_restart,
    demux,
    format_name,
    nominal_rate,
    open_video,
    to_seconds,
)

# Times are rounded to milliseconds in many files.
TIME_SLACK = 1e-3
# Sound that starts no more than this many seconds early is only its encoder's run-up.
_RUN_UP = 0.05
# AVI's timestamps include the frames that the decoder holds back: at most this many.
_AVI_DELAY = 4
# A timestamp that falls by more than this many seconds belongs to a new clock.
_RESTART = 1.0


def player_zero(container: InputContainer, stream: av.VideoStream, first_stamp: float) -> float:
    """Return the timestamp at which a player shows 0:00: where picture or sound begins."""
    if format_name(container) == "avi":
        is_delay = first_stamp <= _AVI_DELAY / nominal_rate(stream)
        zero = first_stamp if is_delay else 0.0
    elif container.start_time is None:
        zero = first_stamp
    elif clock_may_restart(container):
        zero = container.start_time / av.time_base
    else:  # What lies before 0 is not played.
        zero = max(container.start_time / av.time_base, 0.0)
    return zero if first_stamp - zero > _RUN_UP else first_stamp


class PlayerClock:
    """Gives frames increasing times, although stamps may be missing, repeat or start anew."""

    def __init__(self, zero: float, rate: float) -> None:
        self.zero, self.rate = zero, rate
        self.latest: float | None = None

    def time_of_next(self, stamp: float | None) -> float:
        if self.latest is None:
            seconds = 0.0 if stamp is None else stamp - self.zero
        elif stamp is None:
            seconds = self.latest + 1 / self.rate
        else:
            seconds = stamp - self.zero
            if seconds < self.latest - _RESTART:
                seconds = self.latest + 1 / self.rate
                self.zero = stamp - seconds
            elif seconds <= self.latest:
                seconds = self.latest + 2 * TIME_SLACK
        self.latest = seconds
        return seconds


def has_one_clock(path: str, container: InputContainer) -> bool:
    """Tell whether a timestamp names one place in the file, so that it can be sought."""
    if not clock_may_restart(container):
        return True
    status = os.stat(path)
    return _never_restarts(os.path.abspath(path), status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=1024)
def _never_restarts(path: str, size: int, modified: int) -> bool:
    """Go through the packets undecoded, once for each version of a file."""
    with open_video(path) as (container, stream):
        restart_ticks = _RESTART / to_seconds(1, stream)
        latest = None
        try:
            for packet in demux(container, stream):
                if packet.stream is not stream or packet.dts is None:
                    continue
                if latest is not None and packet.dts < latest - restart_ticks:
                    return False
                latest = packet.dts
        except av.FFmpegError:
            pass  # Damage is reported to whoever reads that part of the file.
    return True
