"""Agreement between two timelines."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import Bunch, check_scalar

from skaction.timeline._coverage import (
    BACKGROUND,
    Span,
    cut_to,
    extent,
    is_point,
    joint_name,
    pieces,
    tidy,
)
from skaction.timeline._interval import (
    TOLERANCE,
    CodedLike,
    Interval,
    align_videos,
    by_video,
    check_all_watched,
    coded_time,
)


def score_intervals(
    true: Iterable[Interval],
    predicted: Iterable[Interval],
    *,
    coded: CodedLike | None = None,
    min_overlap: float = 0.5,
    tolerance: float = 1.0,
    background: Any = BACKGROUND,
) -> Bunch:
    """Score predicted intervals against true ones, over time and as events.

    Labels are compared as text, so a table's "1" equals a model's 1. A video may go by its
    file name in one list and by its path in the other. If both lists name subjects, each subject
    is compared with itself; otherwise subjects play no part.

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
    tolerance : float, default=1.0
        Two point events are the same if they have the same label and lie at most this many
        seconds apart. As many as possible are paired.
    background : object, default="background"
        A label that means the same as no interval.

    Returns
    -------
    Bunch
        A figure that the intervals leave undefined is NaN.

        accuracy, kappa
            The share of time with the same labels, and Cohen's kappa. Idle time counts as one
            more class, and so does each combination of labels that overlap.
        precision, recall, f1
            Of events.
        false_alarms_per_hour
            Predicted intervals that pair with no true one, per hour of scored time.
        onset_error
            Mean absolute difference between the starts of pairs, in seconds.
        confusion, labels
            Seconds for each true label (row) and predicted one (column). The last label is
            None, for idle time, and a combination reads "eating + sitting".
        by_label
            A table with a dict for each label. `kappa`, `time_precision`, `time_recall` and
            `time_f1` are over time; `precision`, `recall` and `f1` are of the `n_true` and
            `n_predicted` events.

    See Also
    --------
    summarize_intervals : Bouts, durations and latencies of one timeline.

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
    check_scalar(tolerance, "tolerance", Real, min_val=0)
    truth = by_video(true, "true")
    found = align_videos(by_video(predicted, "predicted"), truth)
    if coded is None:
        watched = {
            name: [extent(truth.get(name, []) + found.get(name, []))] for name in truth or found
        }
    else:
        watched = align_videos(coded_time(coded, truth or found or [None]), {**truth, **found})
    check_all_watched({**truth, **found}, watched)

    has_subjects = _share_subjects(truth.values(), found.values())
    tally = Tally(min_overlap, tolerance, str(background))
    for name, spans in watched.items():
        sides = truth.get(name, []), found.get(name, [])
        for own_true, own_found in _by_subject(*sides) if has_subjects else [sides]:
            for span in spans:
                tally.add(own_true, own_found, span)
    return tally.scores()


def _share_subjects(true: Iterable[list[Interval]], found: Iterable[list[Interval]]) -> bool:
    ours, theirs = (
        {str(i.subject) for video in side for i in video if i.subject is not None}
        for side in (true, found)
    )
    if ours and theirs and not ours & theirs:
        raise ValueError(
            f"The subjects {sorted(ours)} and {sorted(theirs)} have no name in common. Rename "
            "those of one list with interval._replace(subject=...), or set them to None."
        )
    return bool(ours and theirs)


def _by_subject(
    true: list[Interval], found: list[Interval]
) -> Iterator[tuple[list[Interval], list[Interval]]]:
    for subject in sorted({str(interval.subject) for interval in true + found}) or [""]:
        yield (
            [interval for interval in true if str(interval.subject) == subject],
            [interval for interval in found if str(interval.subject) == subject],
        )


@dataclass
class Tally:
    """The seconds and the events in which two timelines agree, added up stretch by stretch."""

    min_overlap: float = 0.5
    tolerance: float = 1.0
    background: str = BACKGROUND
    # By the true and the predicted set of labels.
    seconds: dict[tuple[frozenset, frozenset], float] = field(
        default_factory=lambda: defaultdict(float)
    )
    n_true: Counter[str] = field(default_factory=Counter)
    n_found: Counter[str] = field(default_factory=Counter)
    onset_errors: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def add(self, true: Iterable[Interval], found: Iterable[Interval], span: Span) -> None:
        """Compare two timelines of one scene or subject within a span."""
        true, found = self._prepare(true, span), self._prepare(found, span)
        sided = [i._replace(label=(0, i.label)) for i in true]
        sided += [i._replace(label=(1, i.label)) for i in found]
        for start, stop, held in pieces(sided, span):
            ours = frozenset(label for side, label in held if side == 0)
            theirs = frozenset(label for side, label in held if side == 1)
            self.seconds[ours, theirs] += stop - start
        self.n_true.update(interval.label for interval in true)
        self.n_found.update(interval.label for interval in found)
        for label in {interval.label for interval in true}:
            true_points, true_states = _points_and_states(true, label)
            found_points, found_states = _points_and_states(found, label)
            self.onset_errors[label] += _pair_states(true_states, found_states, self.min_overlap)
            for i, j in pair_points(true_points, found_points, self.tolerance):
                self.onset_errors[label].append(abs(true_points[i] - found_points[j]))

    def _prepare(self, intervals: Iterable[Interval], span: Span) -> list[Interval]:
        as_text = [i._replace(label=str(i.label)) for i in cut_to(intervals, span)]
        return tidy(interval for interval in as_text if interval.label != self.background)

    def scores(self) -> Bunch:
        """Return what `score_intervals` does."""
        labels = sorted(self.n_true + self.n_found)
        seen = {held for pair in self.seconds for held in pair if held}
        classes = [*sorted(seen, key=joint_name), frozenset()]
        confusion = np.array([[self.seconds.get((a, b), 0.0) for b in classes] for a in classes])
        errors = [error for label in labels for error in self.onset_errors[label]]
        n_found = self.n_found.total()
        return Bunch(
            accuracy=_ratio(np.trace(confusion), confusion.sum()),
            kappa=_kappa(confusion),
            **_precision_recall_f1(len(errors), self.n_true.total(), n_found),
            false_alarms_per_hour=_ratio(3600 * (n_found - len(errors)), confusion.sum()),
            onset_error=_ratio(sum(errors), len(errors)),
            confusion=confusion,
            labels=[joint_name(held) if held else None for held in classes],
            by_label=[self._scores_of(label) for label in labels],
        )

    def _scores_of(self, label: str) -> dict[str, str | float]:
        confusion = np.zeros((2, 2))
        for (ours, theirs), seconds in self.seconds.items():
            confusion[int(label in ours), int(label in theirs)] += seconds
        over_time = _precision_recall_f1(confusion[1, 1], confusion[1].sum(), confusion[:, 1].sum())
        n_true, n_found = self.n_true[label], self.n_found[label]
        return {
            "label": label,
            "kappa": _kappa(confusion),
            **{f"time_{name}": value for name, value in over_time.items()},
            **_precision_recall_f1(len(self.onset_errors[label]), n_true, n_found),
            "n_true": n_true,
            "n_predicted": n_found,
        }


def _ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else math.nan


def _kappa(confusion: np.ndarray) -> float:
    chance = _ratio(confusion.sum(axis=0) @ confusion.sum(axis=1), confusion.sum() ** 2)
    return _ratio(_ratio(np.trace(confusion), confusion.sum()) - chance, 1 - chance)


def _precision_recall_f1(shared: float, true: float, found: float) -> dict[str, float]:
    return {
        "precision": _ratio(shared, found),
        "recall": _ratio(shared, true),
        "f1": _ratio(2 * shared, true + found),
    }


def _points_and_states(
    intervals: Sequence[Interval], label: str
) -> tuple[list[float], list[Interval]]:
    own = [interval for interval in intervals if interval.label == label]
    return [i.start for i in own if is_point(i)], [i for i in own if not is_point(i)]


def _pair_states(
    true: Sequence[Interval], found: Sequence[Interval], min_overlap: float
) -> list[float]:
    """Return the onset error of each pair. Each side is in order, and does not overlap itself."""
    starts, stops = [i.start for i in found], [i.stop for i in found]
    candidates = []
    for i, ours in enumerate(true):
        for j in range(bisect_right(stops, ours.start), bisect_left(starts, ours.stop)):
            shared = min(ours.stop, stops[j]) - max(ours.start, starts[j])
            overlap = shared / (max(ours.stop, stops[j]) - min(ours.start, starts[j]))
            if overlap >= min_overlap:
                candidates.append((-overlap, i, j))
    paired_true, paired_found, errors = set(), set(), []
    for _, i, j in sorted(candidates):
        if i not in paired_true and j not in paired_found:
            paired_true.add(i)
            paired_found.add(j)
            errors.append(abs(true[i].start - starts[j]))
    return errors


def pair_points(
    true: Sequence[float], found: Sequence[float], tolerance: float
) -> Iterator[tuple[int, int]]:
    """Yield the indices of as many pairs as can be, from times that are in order."""
    i = j = 0
    while i < len(true) and j < len(found):
        if abs(true[i] - found[j]) <= tolerance + TOLERANCE:
            yield i, j
            i, j = i + 1, j + 1
        elif true[i] < found[j]:
            i += 1
        else:
            j += 1
