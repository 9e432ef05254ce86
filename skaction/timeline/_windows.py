"""Coded intervals as training samples."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from skaction.io import Clip
from skaction.timeline._coverage import BACKGROUND, Span, extent, is_point, joint_name, pieces, tidy
from skaction.timeline._interval import (
    CodedLike,
    Interval,
    align_videos,
    by_box,
    by_video,
    coded_time,
)

# Seconds left out at both ends of a background stretch, since coders' boundaries are loose.
_MARGIN = 0.2
_POINT = 1.0  # Seconds of footage around a point event.
_SHORTEST_PIECE = 0.4  # What an overlap leaves of an interval gives no window if it is shorter.


def as_clip(interval: Interval, video: Any = None) -> Clip:
    """Return the footage of an interval, from `video` if that is given."""
    source = interval.video if video is None else video
    if source is None:
        raise ValueError("These intervals name no video. Pass the footage as video=.")
    clip = source if isinstance(source, Clip) else Clip(source)
    return replace(clip, start=interval.start, stop=interval.stop, box=interval.box or clip.box)


def as_states(intervals: Iterable[Interval]) -> list[Interval]:
    """Tidy a scene's intervals, and let each point event last a moment."""
    states = []
    for interval in tidy(intervals):
        if is_point(interval):
            start, stop = max(interval.start - _POINT / 2, 0.0), interval.stop + _POINT / 2
            interval = interval._replace(start=start, stop=stop)
        states.append(interval)
    return states


def class_of(labels: Collection[Hashable]) -> Hashable:
    """Return the class of a clip in which these labels hold."""
    return next(iter(labels)) if len(labels) == 1 else joint_name(labels)


def _stretches(
    intervals: Sequence[Interval], watched: Sequence[Span], length: float, background: Any
) -> list[tuple[float, float, Any]]:
    """Return the start, the stop and the class of each stretch that is to give windows."""
    states = as_states(intervals)
    whole = {(state.start, state.stop) for state in states}
    stretches = [
        (start, stop, class_of(labels))
        for start, stop, labels in pieces(states, extent(states))
        if labels and (stop - start >= _SHORTEST_PIECE or (start, stop) in whole)
    ]
    for span in watched:
        for start, stop, labels in pieces(states, span):
            if not labels and stop - start - 2 * _MARGIN >= min(length / 2, 1.0):
                stretches.append((start + _MARGIN, stop - _MARGIN, background))
    return sorted(stretches, key=lambda stretch: stretch[0])


def make_windows(
    intervals: Iterable[Interval],
    *,
    length: float = 2.0,
    coded: CodedLike | None = None,
    background: Any = BACKGROUND,
    video: Any = None,
) -> tuple[list[Clip], np.ndarray, np.ndarray]:
    """Cut coded intervals into clips to train and cross-validate on.

    Time outside every interval is ambiguous: the coder saw nothing there, or never looked. It
    gives no sample, unless `coded` says that it was looked at. A clip has one label, so time in
    which behaviours overlap gets both names, as in "eating + sitting". A point event gives the
    second around it.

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

    See Also
    --------
    TimelineClassifier : Learns from the recordings themselves, and is more accurate.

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
    n_stretches = 0
    for number, name in enumerate(names):
        for box, own in by_box(videos.get(name, [])).items():
            for first, last, label in _stretches(own, watched.get(name, []), length, background):
                n_windows = max(int((last - first) / length + 0.5), 1)
                for start, stop in pairwise(np.linspace(first, last, n_windows + 1)):
                    X.append(as_clip(Interval(name, start, stop, label, box=box), video))
                    y.append(label)
                    groups.append(number if len(names) > 1 else n_stretches)
                n_stretches += 1
    return X, np.array(y), np.array(groups, dtype=int)
