"""Agreement between two timelines."""

import math
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import Bunch, check_scalar

from skaction.timeline._interval import Interval, align_videos, by_video, coded_time
from skaction.timeline._windows import BACKGROUND


def score_intervals(
    true: Iterable[Interval],
    predicted: Iterable[Interval],
    *,
    coded: tuple[float, float] | Iterable[Interval] | None = None,
    min_overlap: float = 0.5,
    background: Any = BACKGROUND,
) -> Bunch:
    """Score predicted intervals against true ones, over time and as events.

    Labels are compared as text, so a table's "1" equals a model's 1. A video may go by its
    file name in one list and by its path in the other.

    Parameters
    ----------
    true, predicted : list of Interval
        Two timelines of the same videos: a coder's and a model's, or two coders'.
    coded : (start, stop) or list of Interval, default=None
        The time to score: one stretch of every video, or stretches of each. Intervals are cut
        to it. By default it runs from 0 to the last stop in either list, which leaves out any
        idle time after that.
    min_overlap : float, default=0.5
        Two intervals are the same event if they have the same label and their intersection is
        at least this share of their union. Each is paired once, best overlaps first.
    background : object, default="background"
        A label that means the same as no interval.

    Returns
    -------
    Bunch
        A figure that the intervals leave undefined is NaN.

        accuracy, kappa
            The share of time with the same label, and Cohen's kappa. Idle time counts as one
            more class.
        precision, recall, f1
            Of events.
        false_alarms_per_hour
            Predicted intervals that pair with no true one, per hour of scored time.
        onset_error
            Mean absolute difference between the starts of pairs, in seconds.
        confusion, labels
            Seconds for each true label (row) and predicted one (column). The last label is
            None, for idle time.

    Examples
    --------
    >>> from skaction.timeline import Interval, score_intervals
    >>> true = [Interval("lab.mp4", 2, 6, "wave"), Interval("lab.mp4", 10, 12, "bow")]
    >>> predicted = [Interval("lab.mp4", 2.5, 6, "wave")]
    >>> scores = score_intervals(true, predicted, coded=(0, 20))
    >>> scores.accuracy, scores.precision, scores.recall, scores.onset_error
    (0.875, 1.0, 0.5, 0.5)
    """
    check_scalar(min_overlap, "min_overlap", Real, min_val=0, max_val=1)
    truth = by_video(true, "true")
    found = align_videos(by_video(predicted, "predicted"), truth)
    if coded is None:
        both = {name: truth.get(name, []) + found.get(name, []) for name in truth or found}
        watched = {
            name: [(min(0, *(i.start for i in intervals)), max(i.stop for i in intervals))]
            for name, intervals in both.items()
        }
    else:
        watched = align_videos(coded_time(coded, truth or found or [None]), {**truth, **found})
    for name in {**truth, **found}:
        if name not in watched:
            raise ValueError(
                f"Nothing says that the video {name!r} was coded. If it was, list it in coded=; "
                "if not, leave its intervals out."
            )

    texts = {str(i.label) for side in (truth, found) for video in side.values() for i in video}
    labels = sorted(texts - {str(background)})
    codes = {label: code for code, label in enumerate(labels)}
    confusion = np.zeros((len(labels) + 1, len(labels) + 1))
    n_true = n_found = 0
    onsets: list[float] = []
    for name, stretches in watched.items():
        sides = [_as_array(side.get(name, []), codes) for side in (truth, found)]
        for start, stop in stretches:
            a, b = (_cut(side, start, stop) for side in sides)
            onsets += _compare(a, b, (start, stop), min_overlap, confusion)
            n_true, n_found = n_true + len(a), n_found + len(b)

    seconds = confusion.sum()
    accuracy = _ratio(np.trace(confusion), seconds)
    chance = _ratio(confusion.sum(axis=0) @ confusion.sum(axis=1), seconds**2)
    return Bunch(
        accuracy=accuracy,
        kappa=_ratio(accuracy - chance, 1 - chance),
        precision=_ratio(len(onsets), n_found),
        recall=_ratio(len(onsets), n_true),
        f1=_ratio(2 * len(onsets), n_true + n_found),
        false_alarms_per_hour=_ratio(3600 * (n_found - len(onsets)), seconds),
        onset_error=_ratio(sum(onsets), len(onsets)),
        confusion=confusion,
        labels=[*labels, None],
    )


def _ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else math.nan


def _as_array(intervals: Sequence[Interval], codes: dict[str, int]) -> np.ndarray:
    """Return rows of (start, stop, label's code), without the background."""
    rows = [(i.start, i.stop, codes[str(i.label)]) for i in intervals if str(i.label) in codes]
    return np.array(rows, dtype=float).reshape(-1, 3)


def _cut(rows: np.ndarray, start: float, stop: float) -> np.ndarray:
    first, last = np.searchsorted(rows[:, 1], start, "right"), np.searchsorted(rows[:, 0], stop)
    return rows[first:last].clip([start, start, 0], [stop, stop, np.inf])


def _compare(
    a: np.ndarray, b: np.ndarray, span: tuple[float, float], min_overlap: float, confusion: Any
) -> list[float]:
    """Add one stretch to `confusion`, and return the onset error of each pair of events."""
    edges = np.unique(np.concatenate([span, a[:, :2].ravel(), b[:, :2].ravel()]))

    def covering(rows: np.ndarray) -> np.ndarray:
        """The row that covers each piece between two edges, or -1."""
        index = np.searchsorted(rows[:, 0], edges[:-1], side="right") - 1
        return np.where(edges[:-1] < np.append(rows[:, 1], -np.inf)[index], index, -1)

    i, j, seconds = covering(a), covering(b), np.diff(edges)
    true, found = np.append(a[:, 2], -1).astype(int)[i], np.append(b[:, 2], -1).astype(int)[j]
    np.add.at(confusion, (true, found), seconds)

    # Neither side overlaps itself, so two intervals meet in at most one piece.
    same = (true == found) & (true >= 0)
    i, j, shared = i[same], j[same], seconds[same]
    overlap = shared / (np.maximum(a[i, 1], b[j, 1]) - np.minimum(a[i, 0], b[j, 0]))
    free_a, free_b = np.ones(len(a), bool), np.ones(len(b), bool)
    onsets = []
    for k in np.argsort(-overlap, kind="stable"):
        if overlap[k] >= min_overlap and free_a[i[k]] and free_b[j[k]]:
            free_a[i[k]] = free_b[j[k]] = False
            onsets.append(abs(a[i[k], 0] - b[j[k], 0]))
    return onsets
