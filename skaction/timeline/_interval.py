"""A labelled stretch of a video, and the checks that lists of them share."""

import math
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from skaction.io._file_names import FileNames
from skaction.io._samples import Box

# Seconds by which two times may differ through rounding alone.
TOLERANCE = 1e-6

T = TypeVar("T")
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
    columns. The others go by name only; ``interval._asdict()`` has them all.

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
    notes : dict
        What else a file said: "tier", "category", "modifiers" and "observation". They are
        written with the interval, and play no part in comparing two.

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
    notes: dict[str, str]

    def __new__(
        cls,
        video: str | None,
        start: float,
        stop: float,
        label: Any,
        score: float | None = None,
        subject: Subject | None = None,
        box: Box | None = None,
        notes: Mapping[str, str] | None = None,
    ) -> Self:
        interval = super().__new__(cls, video, start, stop, label, score)
        vars(interval).update(subject=subject, box=box, notes=dict(notes or {}))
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
        if isinstance(other, Interval) and (self.subject, self.box) != (other.subject, other.box):
            return False
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = _FiveValues.__hash__

    def __repr__(self) -> str:
        named = {"subject": self.subject, "box": self.box}
        extras = [f", {name}={value!r}" for name, value in named.items() if value is not None]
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
    return row._replace(video=video, start=float(row.start), stop=float(row.stop), box=box)


def check_intervals(intervals: Iterable[Any], name: str = "intervals") -> list[Interval]:
    """Return intervals, or the rows of a DataFrame of them, with plain names and times."""
    if isinstance(intervals, str | os.PathLike):
        raise TypeError(f"{name} must be a list of Interval. Read a table with read_intervals.")
    if hasattr(intervals, "columns"):
        frame: Any = intervals
        fields = [*Interval._fields, "subject", "box", "notes"]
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
        if not -math.inf < start <= stop < math.inf:
            raise ValueError(f"{name}[{index}] must stop after it starts: {start} to {stop} s.")
        checked.append(interval)
    return checked


def by_video(intervals: Iterable[Any], name: str) -> dict[str | None, list[Interval]]:
    """Check intervals, and put each video's in order of time."""
    checked = check_intervals(intervals, name)
    videos: dict[str | None, list[Interval]] = {interval.video: [] for interval in checked}
    for interval in sorted(checked, key=lambda interval: interval.start):
        videos[interval.video].append(interval)
    return videos


def by_box(intervals: Iterable[Interval]) -> dict[Box | None, list[Interval]]:
    """Sort a video's intervals by the part of the picture. With none, there is the whole."""
    boxes: dict[Box | None, list[Interval]] = {}
    for interval in intervals:
        boxes.setdefault(interval.box, []).append(interval)
    return boxes or {None: []}


#: The time that was watched: one (start, stop) of every video, or stretches of each.
CodedLike: TypeAlias = tuple[float, float] | Iterable[Interval]


def coded_time(
    coded: Any, videos: Iterable[str | None]
) -> dict[str | None, list[tuple[float, float]]]:
    """Return each video's stretches that were coded. Those that overlap are united."""
    if isinstance(coded, Sequence) and len(coded) == 2 and np.isscalar(coded[0]):
        coded = [(video, *coded, None) for video in videos]
    watched: dict[str | None, list[tuple[float, float]]] = {}
    for video, stretches in by_video(coded, "coded").items():
        spans = watched[video] = []
        for _, start, stop, _, _ in stretches:
            if start == stop:
                raise ValueError(f"coded must stop after it starts: {start} to {stop} s.")
            if spans and start <= spans[-1][1]:
                start, earlier_stop = spans.pop()
                stop = max(stop, earlier_stop)
            spans.append((start, stop))
    return watched


def check_all_watched(videos: Iterable[str | None], watched: Collection[str | None]) -> None:
    """Refuse intervals of a video that `coded=` leaves out."""
    for name in videos:
        if name not in watched:
            raise ValueError(
                f"Nothing says that the video {name!r} was coded. If it was, list it in coded=; "
                "if not, leave its intervals out."
            )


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
