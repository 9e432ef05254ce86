"""Coded intervals as training samples."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from skaction.io import Clip
from skaction.timeline._interval import Interval, align_videos, by_video, coded_time

BACKGROUND = "background"
# Seconds left out at both ends of a background stretch, since coders' boundaries are loose.
_MARGIN = 0.2


def as_clip(interval: Interval, video: Any = None) -> Clip:
    """Return the footage of an interval, from `video` if that is given."""
    source = interval.video if video is None else video
    if source is None:
        raise ValueError("These intervals name no video. Pass the footage as video=.")
    clip = source if isinstance(source, Clip) else Clip(source)
    return replace(clip, start=interval.start, stop=interval.stop)


def find_gaps(
    intervals: Sequence[Interval], stretches: Sequence[tuple[float, float]]
) -> Iterator[tuple[float, float]]:
    """Yield the parts of `stretches` that no interval covers; both are in order of time."""
    stops = np.array([interval.stop for interval in intervals])
    for start, stop in stretches:
        index = int(np.searchsorted(stops, start, side="right"))
        while index < len(intervals) and intervals[index].start < stop:
            if intervals[index].start > start:
                yield start, intervals[index].start
            start, index = intervals[index].stop, index + 1
        if start < stop:
            yield start, stop


def make_windows(
    intervals: Iterable[Interval],
    *,
    length: float = 2.0,
    coded: tuple[float, float] | Iterable[Interval] | None = None,
    background: Any = BACKGROUND,
    video: Any = None,
) -> tuple[list[Clip], np.ndarray, np.ndarray]:
    """Cut coded intervals into clips to train and cross-validate on.

    Time outside every interval is ambiguous: the coder saw nothing there, or never looked. It
    gives no sample, unless `coded` says that it was looked at.

    Parameters
    ----------
    intervals : list of Interval
        The coded intervals, as from :func:`read_intervals`.
    length : float, default=2.0
        Seconds. Each interval is cut into equal windows of about this length, so one that is
        less than one and a half times as long stays whole.
    coded : (start, stop) or list of Interval, default=None
        The time that was coded: one stretch of every video, or stretches of each, whose labels
        are ignored. Within it, time outside every interval gives windows of background.
    background : object, default="background"
        Their label. :func:`segment` gives no interval for the class "background".
    video : path, ndarray or Clip, default=None
        The footage, if all intervals are of one video that they do not name by its path.

    Returns
    -------
    X : list of Clip
        The windows, video by video in order of time. No file is opened.
    y : ndarray of shape (n_windows,)
        Their labels.
    groups : ndarray of shape (n_windows,)
        A number for each window's video. If there is only one video, a number for its
        interval, so that the pieces of an interval stay on one side of a split.

    Examples
    --------
    >>> from skaction.timeline import Interval, make_windows
    >>> X, y, groups = make_windows([Interval("lab.mp4", 3, 7, "wave")], coded=(0, 8))
    >>> X[1:]
    [Clip('lab.mp4', start=3.0, stop=5.0), Clip('lab.mp4', start=5.0, stop=7.0)]
    >>> y.tolist(), groups.tolist()
    (['background', 'wave', 'wave'], [0, 1, 1])
    """
    check_scalar(length, "length", Real, min_val=0.1)
    videos = by_video(intervals, "intervals")
    watched = {} if coded is None else align_videos(coded_time(coded, videos), videos)
    names = list({**videos, **watched})
    if video is not None and len(names) > 1:
        raise ValueError(f"video= is for intervals of one video, and these are of {len(names)}.")

    X, y, groups = [], [], []
    for number, name in enumerate(names):
        stretches = videos.get(name, [])
        stretches = stretches + [
            Interval(name, start + _MARGIN, stop - _MARGIN, background)
            for start, stop in find_gaps(stretches, watched.get(name, []))
            if stop - start - 2 * _MARGIN >= min(length / 2, 1.0)
        ]
        for place, stretch in enumerate(sorted(stretches, key=lambda stretch: stretch.start)):
            n_windows = max(int((stretch.stop - stretch.start) / length + 0.5), 1)
            for start, stop in pairwise(np.linspace(stretch.start, stretch.stop, n_windows + 1)):
                X.append(as_clip(stretch._replace(start=start, stop=stop), video))
                y.append(stretch.label)
                groups.append(number if len(names) > 1 else place)
    return X, np.array(y), np.array(groups, dtype=int)
