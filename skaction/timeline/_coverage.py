"""Which labels hold at each time, where intervals may overlap."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from skaction.timeline._interval import TOLERANCE, Interval

Span = tuple[float, float]

BACKGROUND = "background"
_LONGEST_SLIVER = 0.3  # Seconds.


class Piece(NamedTuple):
    """A stretch throughout which the same labels hold. Blank time has none."""

    start: float
    stop: float
    labels: frozenset


def is_point(interval: Interval) -> bool:
    """Tell a point event from a state."""
    return interval.start == interval.stop


def in_order(intervals: Iterable[Interval]) -> list[Interval]:
    """Return intervals by their start, and then by their stop."""
    return sorted(intervals, key=lambda interval: (interval.start, interval.stop))


def is_sliver(earlier: Interval, later: Interval) -> bool:
    """Tell whether `later` starts so shortly before `earlier` stops that it was meant to follow."""
    shortest = min(earlier.stop - earlier.start, later.stop - later.start)
    return 0 < earlier.stop - later.start <= min(_LONGEST_SLIVER, shortest / 2) + TOLERANCE


def tidy(intervals: Iterable[Interval]) -> list[Interval]:
    """Split each sliver of overlap in the middle, and unite a label's overlapping intervals."""
    tidied: list[Interval] = []
    running: list[int] = []
    for interval in in_order(intervals):
        if is_point(interval):
            tidied.append(interval)
            continue
        running = [index for index in running if tidied[index].stop > interval.start]
        ending = [index for index in running if is_sliver(tidied[index], interval)]
        if ending:
            edge = (interval.start + min(tidied[index].stop for index in ending)) / 2
            interval = interval._replace(start=edge)
            for index in ending:
                tidied[index] = tidied[index]._replace(stop=edge)
        for index in running:
            other = tidied[index]
            if other.label == interval.label and other.stop > interval.start:
                tidied[index] = other._replace(stop=max(other.stop, interval.stop))
                break
        else:
            running.append(len(tidied))
            tidied.append(interval)
    return in_order(tidied)


def cut_to(intervals: Iterable[Interval], span: Span) -> list[Interval]:
    """Return what lies within a span. A point on its edge does."""
    start, stop = span
    kept = []
    for interval in intervals:
        if start <= interval.start and interval.stop <= stop:
            kept.append(interval)
        elif interval.start < stop and interval.stop > start:
            kept.append(
                interval._replace(start=max(interval.start, start), stop=min(interval.stop, stop))
            )
    return kept


def pieces(intervals: Iterable[Interval], span: Span) -> Iterator[Piece]:
    """Divide a span wherever a state starts or stops. Points divide nothing."""
    changes = []
    for interval in cut_to(intervals, span):
        if not is_point(interval):
            changes += [(interval.start, interval.label, 1), (interval.stop, interval.label, -1)]
    changes.sort(key=lambda change: change[0])
    now, holding = span[0], Counter[Hashable]()
    for time, label, step in [*changes, (span[1], None, 0)]:
        if time > now + TOLERANCE:
            yield Piece(now, time, frozenset(name for name, n in holding.items() if n > 0))
            now = time
        holding[label] += step


def extent(intervals: Sequence[Interval]) -> Span:
    """Return the span from 0, or an earlier start, to the last stop."""
    return min([0.0, *(i.start for i in intervals)]), max([0.0, *(i.stop for i in intervals)])


def joint_name(labels: Iterable[Hashable]) -> str:
    """Return the one name of labels that hold together."""
    return " + ".join(sorted(map(str, labels)))
