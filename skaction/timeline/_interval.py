"""A labelled stretch of a video, and the checks that lists of them share."""

import math
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from skaction.io._file_names import FileNames

# Seconds by which two times may differ through rounding alone.
TOLERANCE = 1e-6

T = TypeVar("T")


class Interval(NamedTuple):
    """One action, from `start` up to `stop`.

    A list of intervals is a table: ``pandas.DataFrame(intervals)`` has these five columns.

    Attributes
    ----------
    video : str or None
        The video's path or name; None for an array or a live stream.
    start, stop : float
        Seconds, on the video's own clock.
    label : object
        The action: one of a model's classes, or text from a table.
    score : float or None
        A model's confidence in the label, from 0 to 1; None for a coded interval.
    """

    video: str | None
    start: float
    stop: float
    label: Any
    score: float | None = None


def check_intervals(intervals: Iterable[Any], name: str = "intervals") -> list[Interval]:
    """Return intervals, or the rows of a DataFrame of them, with plain names and times."""
    if isinstance(intervals, str | os.PathLike):
        raise TypeError(f"{name} must be a list of Interval. Read a table with read_intervals.")
    if hasattr(intervals, "columns"):
        frame: Any = intervals
        columns = frame[[field for field in Interval._fields if field in frame.columns]]
        intervals = columns.astype(object).where(columns.notna(), None).itertuples(index=False)
    checked = []
    for index, row in enumerate(intervals):
        try:
            video, start, stop, label, score = Interval(*row)
            start, stop = float(start), float(stop)
            video = None if video is None else os.fspath(video)
        except (TypeError, ValueError):
            raise ValueError(
                f"{name}[{index}] must be Interval(video, start, stop, label), with a path or "
                f"None and times in seconds, got {row!r}."
            ) from None
        if not -math.inf < start < stop < math.inf:
            raise ValueError(f"{name}[{index}] must stop after it starts: {start} to {stop} s.")
        checked.append(Interval(video, start, stop, label, score))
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
