"""A labelled stretch of a video, and the checks that lists of them share."""

import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from skaction.io._file_names import FileNames

# Seconds by which two times may differ through rounding alone.
TOLERANCE = 1e-6

T = TypeVar("T")
Box: TypeAlias = tuple[float, float, float, float]
Subject: TypeAlias = str | int


class _FiveValues(NamedTuple):
    video: str | None
    start: float
    stop: float
    label: Any
    score: float | None = None


class Interval(_FiveValues):
    """One action, from `start` up to `stop`. A point event stops when it starts.

    It unpacks to its first five attributes, and ``pandas.DataFrame(intervals)`` has those five
    columns. `subject` and `box` go by name only.

    Attributes
    ----------
    video : str or None
        The video's path or name; None for an array or a live stream.
    start, stop : float
        Seconds, on the video's own clock.
    label : object
        The action: one of a model's classes, or text from a table.
    score : float or None
        The probability that the label is right; None for a coded interval.
    subject : str, int or None
        Who acts: a name from a table, or that of a track.
    box : tuple of 4 floats or None
        ``(x0, y0, x1, y1)``: the part of the picture that was watched, if not all of it.

    See Also
    --------
    read_intervals, write_intervals : Intervals in files.

    Examples
    --------
    >>> from skaction.timeline import Interval
    >>> interval = Interval("lab.mp4", 2.0, 6.0, "wave", subject="Ann")
    >>> video, start, stop, label, score = interval
    >>> interval._replace(stop=7.0).subject
    'Ann'
    """

    subject: Subject | None
    box: Box | None

    def __new__(
        cls,
        video: str | None,
        start: float,
        stop: float,
        label: Any,
        score: float | None = None,
        subject: Subject | None = None,
        box: Box | None = None,
    ) -> Self:
        interval = super().__new__(cls, video, start, stop, label, score)
        vars(interval).update(subject=subject, box=box)
        return interval

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"An Interval cannot be changed. Use _replace({name}=...).")

    @classmethod
    def _make(cls, iterable: Iterable[Any]) -> Self:  # type: ignore[override]
        return cls(*iterable)

    def _asdict(self) -> dict[str, Any]:
        return {**super()._asdict(), **vars(self)}

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**{**self._asdict(), **changes})

    __replace__ = _replace

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Interval) and vars(self) != vars(other):
            return False
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = _FiveValues.__hash__

    def __repr__(self) -> str:
        extras = [f", {name}={value!r}" for name, value in vars(self).items() if value is not None]
        return f"{super().__repr__().removesuffix(')')}{''.join(extras)})"


def _as_interval(row: Any) -> Interval:
    """Return an interval, a tuple or a DataFrame's record with a plain name, times and box."""
    if isinstance(row, Mapping):
        row = Interval(**row)
    elif not isinstance(row, Interval):
        row = Interval(*row)
    video = None if row.video is None else os.fspath(row.video)
    box = None
    if row.box is not None:
        x0, y0, x1, y1 = map(float, row.box)
        box = x0, y0, x1, y1
    return Interval(
        video, float(row.start), float(row.stop), row.label, row.score, row.subject, box
    )


def check_intervals(intervals: Iterable[Any], name: str = "intervals") -> list[Interval]:
    """Return intervals, or the rows of a DataFrame of them, with plain names and times."""
    if isinstance(intervals, str | os.PathLike):
        raise TypeError(f"{name} must be a list of Interval. Read a table with read_intervals.")
    if hasattr(intervals, "columns"):
        frame: Any = intervals
        fields = [*Interval._fields, "subject", "box"]
        columns = frame[[field for field in fields if field in frame.columns]]
        intervals = columns.astype(object).where(columns.notna(), None).to_dict("records")
    checked = []
    for index, row in enumerate(intervals):
        try:
            interval = _as_interval(row)
        except (TypeError, ValueError):
            raise ValueError(
                f"{name}[{index}] must be Interval(video, start, stop, label), with a path or "
                f"None and times in seconds, got {row!r}."
            ) from None
        start, stop = interval.start, interval.stop
        if not -math.inf < start < stop < math.inf:
            raise ValueError(f"{name}[{index}] must stop after it starts: {start} to {stop} s.")
        checked.append(interval)
    return checked


def find_overlaps(intervals: Sequence[Interval]) -> Iterator[tuple[int, int]]:
    """Yield the index of each interval that starts inside another, and the other's."""
    latest: dict[str | None, int] = {}
    for index in sorted(range(len(intervals)), key=lambda i: intervals[i].start):
        interval = intervals[index]
        other = latest.setdefault(interval.video, index)
        if other != index and interval.start < intervals[other].stop - TOLERANCE:
            yield index, other
        if interval.stop > intervals[other].stop:
            latest[interval.video] = index


def by_video(intervals: Iterable[Any], name: str) -> dict[str | None, list[Interval]]:
    """Check intervals that must not overlap, and put each video's in order of time."""
    checked = check_intervals(intervals, name)
    for index, other in find_overlaps(checked):
        raise ValueError(f"{name}[{index}] overlaps {name}[{other}]: {checked[index]}.")
    videos: dict[str | None, list[Interval]] = {interval.video: [] for interval in checked}
    for interval in sorted(checked, key=lambda interval: interval.start):
        videos[interval.video].append(interval)
    return videos


def coded_time(
    coded: Any, videos: Iterable[str | None]
) -> dict[str | None, list[tuple[float, float]]]:
    """Return each video's stretches that were coded, from one (start, stop) or intervals."""
    if isinstance(coded, Sequence) and len(coded) == 2 and np.isscalar(coded[0]):
        coded = [(video, *coded, None) for video in videos]
    return {
        video: [(stretch.start, stretch.stop) for stretch in stretches]
        for video, stretches in by_video(coded, "coded").items()
    }


def align_videos(items: dict[str | None, T], names: Collection[str | None]) -> dict[str | None, T]:
    """Rename the videos in `items` to those in `names` that are plainly the same."""
    if len(items) == len(names) == 1 and None in (*items, *names):
        return dict(zip(names, items.values(), strict=True))
    index = FileNames(name for name in names if name is not None)
    aligned: dict[str | None, T] = {}
    for video, item in items.items():
        found = [video] if video is None or video in names else index.find(video) or [video]
        if len(found) > 1 or found[0] in aligned:
            raise ValueError(f"The name {found[0]!r} may stand for several videos. Use full paths.")
        aligned[found[0]] = item
    return aligned
