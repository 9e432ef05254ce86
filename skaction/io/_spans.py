"""The stretch of a video that a table's row is about."""

import os
from functools import cached_property

import numpy as np

from skaction.io._cells import FRAMES, TIME_UNITS
from skaction.io._samples import Clip
from skaction.io._sources import open_source
from skaction.io._table import Row, Table

_LAST_SECONDS = 5.0  # How much of a video's end is decoded to see whether its header is right.


def slack(length: float) -> float:
    """Return the seconds by which a coder's time may overshoot a video of this length."""
    return max(1.0, 0.01 * length)


class VideoClock:
    """The length of a video and the times of its frames, each found on first use.

    A length is `None` if the video has no rate or cannot be read. Whatever reads its frames
    will say why.
    """

    def __init__(self, path: str, fps: float | None = None) -> None:
        self.path, self.fps = path, fps

    @cached_property
    def _stated_length(self) -> float | None:
        """The seconds that the header states, or 0."""
        try:
            with open_source(Clip(self.path, fps=self.fps), None, threads=1) as source:
                next(iter(source), None)
                return source.duration if source.has_times else None
        except (ValueError, OSError):
            return None

    def _times_from(self, start: float) -> np.ndarray:
        """Return the time of each frame from `start` on, and that at which a player stops."""
        with open_source(Clip(self.path, start, fps=self.fps), None, threads=1) as source:
            times = [seconds for seconds, _ in source]
            if not times or not source.has_times:
                raise ValueError("The video has no frames with times. Add a column 'fps'.")
            return np.array([*times, source.end])

    @cached_property
    def length(self) -> float | None:
        """The seconds that the video lasts, whatever its header states."""
        if self._stated_length is None:
            return None
        try:
            return float(self._times_from(max(self._stated_length - _LAST_SECONDS, 0.0))[-1])
        except ValueError:
            return None

    @cached_property
    def frame_times(self) -> np.ndarray:
        """When each frame starts, and when the last one ends. A frame rate can vary."""
        return self._times_from(0.0)

    def overshoot(self, start: float, stop: float) -> str | None:
        """Describe the problem if a stretch lies well past the video's end."""

        def fits(length: float) -> bool:
            return start < length and stop <= length + slack(length)

        if self._stated_length is None or fits(self._stated_length):
            return None
        if self.length is None or fits(self.length):
            return None
        return (
            f"{stop:g} s is past the end of {self.path}, which lasts {self.length:.2f} s. Times "
            "count from the start of that file. If these are frame numbers or milliseconds, add "
            "'(frames)' or '(ms)' to their headers."
        )


def check_time_columns(table: Table) -> None:
    """Refuse times whose headers leave their meaning open."""
    start = table.columns.get("start")
    duration = table.columns.get("duration")
    end = table.columns.get("stop", duration)
    if duration and not start and any(row.get("duration") for row in table.rows):
        raise ValueError(
            f"{table.name}: {duration.header!r} needs a column for the start. Name that with "
            f"columns={{'start': ...}}, or pass columns={{'ignore': [{duration.header!r}]}}."
        )
    if start and end and bool(start.unit) != bool(end.unit):
        with_unit, without = (start, end) if start.unit else (end, start)
        if not _reads_as_no_unit(with_unit.unit):
            raise ValueError(
                f"{table.name}: {with_unit.header!r} has a unit and {without.header!r} has none. "
                f"Add one to that header, as in '{without.header} (s)'."
            )


def _reads_as_no_unit(name: str) -> bool:
    """Tell whether the cells that a unit allows mean the same below a header without one."""
    unit = TIME_UNITS.get(name)
    if unit is None:
        return False
    return unit.seconds_per_number in (1, None) and unit.seconds_per_last_of_two in (1, None)


def read_span(row: Row, clock: VideoClock | None) -> tuple[float | None, float | None]:
    """Return a row's start and stop in seconds, or `None` for one that it leaves empty."""
    start = _read_time(row, "start", clock)
    stop = _read_time(row, "stop", clock)
    if not row.get("duration"):
        return start, stop
    if start is None:
        raise row.error("The row has a duration, but its start is empty.")
    if stop is not None:
        _check_duration(row, stop - start)
        return start, stop
    if not _is_frames(row, "duration"):
        return start, start + row.seconds("duration")
    if _is_frames(row, "start"):
        return start, frame_time(row, row.number("start") + row.number("duration"), clock)
    return start, start + frame_time(row, row.number("duration"), clock)


def _is_frames(row: Row, role: str) -> bool:
    return row.table.columns[role].unit == FRAMES


def _read_time(row: Row, role: str, clock: VideoClock | None) -> float | None:
    if not row.get(role):
        return None
    if _is_frames(row, role):
        return frame_time(row, row.number(role), clock)
    return row.seconds(role)


def frame_time(row: Row, frame: float, clock: VideoClock | None) -> float:
    """Return the second at which a frame of a row's video starts."""
    if frame < 0 or not frame.is_integer():
        raise row.error(f"A frame number is a whole number from 0 on, got {frame:g}.")
    if row.get("fps"):
        if (fps := row.number("fps")) <= 0:
            raise row.error(f"The fps must be positive, got {fps:g}.")
        return frame / fps
    if clock is None or not os.path.exists(clock.path):
        raise row.error(
            "Frame numbers need a column 'fps', or the video file: say where it is, with "
            "videos= to read_intervals or root= to load_table."
        )
    try:
        times = clock.frame_times
    except ValueError as error:
        raise row.error(f"{clock.path}: {error}") from error
    n_frames = len(times) - 1
    if frame > n_frames + 1:  # Some tools count from 1.
        raise row.error(
            f"Frame {frame:g} is past the end of {clock.path}, which has {n_frames} frames. If "
            "they were counted at another rate, give it in a column 'fps'."
        )
    return float(times[min(int(frame), n_frames)])


def _check_duration(row: Row, seconds: float) -> None:
    """Refuse a duration that contradicts the start and the stop, beyond rounding."""
    column = row.table.columns["duration"]
    unit = TIME_UNITS.get(column.unit)
    unit_is_unknown = not column.unit and not _reads_as_no_unit(row.table.columns["start"].unit)
    if unit is None or unit_is_unknown or seconds <= 0:
        return
    rounding = max(1.0, unit.seconds_per_number or 0, unit.seconds_per_last_of_two or 0)
    if abs(row.seconds("duration") - seconds) > rounding:
        raise row.error(
            f"The start and the stop are {seconds:g} s apart, but {column.header!r} is "
            f"{row.get('duration')!r}. Put each one's unit in its header, or pass "
            f"columns={{'ignore': [{column.header!r}]}}."
        )
