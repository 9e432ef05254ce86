"""The table of results that goes into a paper."""

import math
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

from sklearn.utils import check_scalar

from skaction.timeline._coverage import BACKGROUND, Span, cut_to, extent, is_point
from skaction.timeline._interval import (
    CodedLike,
    Interval,
    align_videos,
    by_video,
    check_all_watched,
    coded_time,
)


def summarize_intervals(
    intervals: Iterable[Interval],
    *,
    coded: CodedLike | None = None,
    labels: Iterable[Any] | None = None,
    max_gap: float | None = None,
) -> list[dict[str, Any]]:
    """Count and time the bouts of each behaviour, in each recording and for each subject.

    Parameters
    ----------
    intervals : list of Interval
        A coder's or a model's.
    coded : (start, stop) or list of Interval, default=None
        The time that was watched: one stretch of every video, or stretches of each. Intervals
        are cut to it, and latencies count from its start. A video that it lists gets rows even
        if nothing happened in it. By default everything counts, from 0 on.
    labels : list, default=None
        The behaviours to report. By default, all that occur but "background".
    max_gap : float, default=None
        Join the intervals of a behaviour that lie at most this many seconds apart, gap
        included. By default each interval is a bout, and only those that overlap are joined.

    Returns
    -------
    list of dict
        The rows of a table, for ``pandas.DataFrame`` or ``csv.DictWriter``: `video`, `subject`,
        `label`, `bouts`, and in seconds `total_duration`, `mean_duration` and `latency`. The last
        two are NaN for a behaviour that does not occur.

    See Also
    --------
    score_intervals : The agreement between two timelines.

    Examples
    --------
    >>> from skaction.timeline import Interval, summarize_intervals
    >>> waves = [Interval("lab.mp4", 2, 6, "wave"), Interval("lab.mp4", 10, 12, "wave")]
    >>> (row,) = summarize_intervals(waves)
    >>> row["bouts"], row["total_duration"], row["mean_duration"], row["latency"]
    (2, 6.0, 3.0, 2.0)
    """
    if max_gap is not None:
        check_scalar(max_gap, "max_gap", Real, min_val=0)
    videos = by_video(intervals, "intervals")
    if coded is None:
        watched = {name: [extent(own)] for name, own in videos.items()}
    else:
        watched = align_videos(coded_time(coded, videos), videos)
    check_all_watched(videos, watched)
    if labels is None:
        labels = sorted({i.label for own in videos.values() for i in own} - {BACKGROUND}, key=str)
    names = {str(label): label for label in labels}

    rows = []
    for video, spans in watched.items():
        own = videos.get(video, [])
        for subject in sorted({interval.subject for interval in own}, key=str) or [None]:
            for name, label in names.items():
                alike = [i for i in own if i.subject == subject and str(i.label) == name]
                bouts = [bout for span in spans for bout in _bouts(cut_to(alike, span), max_gap)]
                total = math.fsum(stop - start for start, stop in bouts)
                row = {"video": video, "subject": subject, "label": label, "bouts": len(bouts)}
                row["total_duration"] = total
                row["mean_duration"] = total / len(bouts) if bouts else math.nan
                row["latency"] = bouts[0][0] - spans[0][0] if bouts else math.nan
                rows.append(row)
    return rows


def _bouts(intervals: Sequence[Interval], max_gap: float | None) -> list[Span]:
    """Return the bouts of one behaviour, whose intervals are in order."""
    bouts: list[Span] = []
    for interval in intervals:
        gap = interval.start - bouts[-1][1] if bouts else math.inf
        is_joined = gap < 0 if max_gap is None else gap <= max_gap
        if is_joined and not is_point(interval):
            bouts[-1] = bouts[-1][0], max(bouts[-1][1], interval.stop)
        else:
            bouts.append((interval.start, interval.stop))
    return bouts
