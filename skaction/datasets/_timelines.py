"""Coded recordings as samples."""

import math
import os
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from skaction.io import Clip
from skaction.io._columns import ColumnsLike
from skaction.io._sheet import TableLike
from skaction.timeline._coverage import Span, cut_to
from skaction.timeline._formats._entry import Recordings, VideosLike
from skaction.timeline._interval import (
    CodedLike,
    Interval,
    by_box,
    by_video,
    check_all_watched,
    coded_time,
)
from skaction.timeline._reading import SelectLike, read_coding


def load_timelines(
    table: "TableLike | list[TableLike]",
    *,
    videos: VideosLike | None = None,
    coded: CodedLike | None = None,
    tier: str | None = None,
    select: SelectLike | None = None,
    columns: ColumnsLike | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8-sig",
) -> Bunch:
    """List coded recordings with their intervals, for `TimelineClassifier`.

    Parameters
    ----------
    table : str, Path or DataFrame, or a list of them
        Anything that :func:`skaction.timeline.read_intervals` reads.
    videos : path or list of paths, default=None
        The video files, or a folder that holds them: by default the table's own.
    coded : (start, stop) or list of Interval, default=None
        The time that was watched: one stretch of every video in the table, or stretches of each,
        which may also be of videos in which nothing happened. Blank time within it is learned as
        blank. By default each video in the table was watched from end to end, except for the
        frames that a table of frames marks with -1 or leaves out.
    tier, select, columns, sheet, encoding
        As for :func:`skaction.timeline.read_intervals`.

    Returns
    -------
    Bunch
        data
            A `Clip` for each watched stretch and, if intervals have boxes, for each box.
        target
            For each of those, the list of its intervals.
        groups
            The subject if each video has a single one and they are not all the same; otherwise
            the video.

    See Also
    --------
    skaction.timeline.TimelineClassifier : Learns from these.
    load_table : Rows as clips with one label each.
    """
    sources = table if isinstance(table, list | tuple) else [table]
    if not sources:
        raise ValueError("The list of tables is empty.")
    intervals, stated = [], []
    for source in sources:
        own_folder = Path(source).parent if isinstance(source, str | os.PathLike) else Path()
        where = own_folder if videos is None else videos
        coding = read_coding(source, where, tier, select, columns, sheet, encoding)
        intervals += coding.intervals
        stated += coding.watched
    timelines = by_video(intervals, "intervals")

    watched: dict[str | None, list[Span]] = {name: [(0.0, math.inf)] for name in timelines}
    watched.update(coded_time(stated, timelines))
    if coded is not None:
        recordings, chosen = Recordings(where, ""), coded_time(coded, watched)
        watched = _within(watched, {recordings.find(name or ""): chosen[name] for name in chosen})
        check_all_watched(timelines, watched)

    data, target = [], []
    for name, spans in watched.items():
        for box, own in by_box(timelines.get(name, [])).items():
            for start, stop in spans:
                data.append(Clip(name, start or None, stop if stop < math.inf else None, box))
                target.append(cut_to(own, (start, stop)))
    if not data:
        raise ValueError("The table holds no interval, and nothing says that a video was watched.")
    return Bunch(data=data, target=target, groups=_groups(data, timelines))


def _within(
    stated: dict[str | None, list[Span]], chosen: dict[str | None, list[Span]]
) -> dict[str | None, list[Span]]:
    """Return the `chosen` stretches, without any time that the table says was not coded."""
    return {
        name: [
            (max(start, first), min(stop, last))
            for start, stop in spans
            for first, last in stated.get(name, [(0.0, math.inf)])
            if max(start, first) < min(stop, last)
        ]
        for name, spans in chosen.items()
    }


def _groups(data: list[Clip], timelines: dict[str | None, list[Interval]]) -> np.ndarray:
    subjects = [{i.subject for i in timelines.get(clip.video, [])} for clip in data]
    if all(len(own) == 1 and None not in own for own in subjects):
        names = [own.pop() for own in subjects]
        if len(set(names)) > 1:
            return np.array(names)
    return np.array([clip.video for clip in data])
