"""Read coded intervals, in any format, and check them."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from skaction.io._columns import ColumnsLike, as_list
from skaction.io._sheet import TableLike
from skaction.io._table import Row, check_spellings
from skaction.timeline._coverage import is_point, is_sliver
from skaction.timeline._formats import read_entries
from skaction.timeline._formats._entry import Entry, Recordings, Request, VideosLike
from skaction.timeline._interval import TOLERANCE, Interval

SelectLike: TypeAlias = Mapping[str, str | Sequence[str]]
_MAX_PROBLEMS = 20
_Problem = tuple[Row, str]


def read_intervals(
    source: TableLike,
    *,
    videos: VideosLike | None = None,
    tier: str | None = None,
    select: SelectLike | None = None,
    columns: ColumnsLike | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8-sig",
) -> list[Interval]:
    """Read coded intervals from a spreadsheet, from ELAN or from an export of BORIS.

    A table has the columns ``video``, ``start``, ``stop`` (or ``duration``) and ``label``, under
    the headers that :func:`skaction.datasets.load_table` knows. Labels are always text, so "001"
    and "NA" stay as they are. It may have a ``subject`` and a box. Behaviours may overlap, and a
    point event stops when it starts. A table may also have a row for each frame, and a column of
    0 and 1 for each behaviour, with -1 where a frame was not coded.

    Parameters
    ----------
    source : str, Path or DataFrame
        A CSV, tab-separated, ``.xlsx`` or ``.eaf`` file. ELAN's "Tab-delimited Text" and BORIS's
        "aggregated events" and "tabular events" are recognised by their layout.
    videos : path or list of paths, default=None
        The video files, or a folder that holds them. Each name in the table becomes the path
        of the file that it stands for, whatever its folder, extension and letter case. A table
        that names no video is about the only one given, or else the one named like the table.
        With `None`, names are kept as they are written, and no file is looked for.
    tier : str, default=None
        Read only this ELAN tier, or this subject.
    select : dict, default=None
        Read only the rows that have this value, or one of these, below each header, such as
        ``{"Observation id": "coder1"}``.
    columns : dict, default=None
        Your headers, as for :func:`skaction.datasets.load_table`.
        ``{"label": ["Behavior", "Modifier #1"]}`` joins two columns into one label.
    sheet : str, default=None
        The worksheet, if more than one holds a table.
    encoding : str, default="utf-8-sig"
        A text file's encoding. The default reads UTF-8 with or without a byte order mark.

    Returns
    -------
    list of Interval
        In the table's order.

    Raises
    ------
    ValueError
        Naming the rows whose interval is reversed or lies well past its video's end, whose video
        is not among `videos`, or that code the same thing twice, as two coders do.

    See Also
    --------
    write_intervals : The other way.
    skaction.datasets.load_timelines : The same files, as samples for `TimelineClassifier`.

    Examples
    --------
    >>> import pandas as pd
    >>> from skaction.timeline import read_intervals
    >>> table = pd.DataFrame({"Start": ["1:02"], "End": ["1:04.5"], "Label": ["wave"]})
    >>> read_intervals(table)
    [Interval(video=None, start=62.0, stop=64.5, label='wave', score=None)]
    """
    return read_coding(source, videos, tier, select, columns, sheet, encoding).intervals


class Coding(NamedTuple):
    """What a file holds: behaviours, and the stretches that were coded if it states them."""

    intervals: list[Interval]
    watched: list[Interval]


def read_coding(
    source: TableLike,
    videos: VideosLike | None,
    tier: str | None,
    select: SelectLike | None,
    columns: ColumnsLike | None,
    sheet: str | None,
    encoding: str,
) -> Coding:
    """Do the work of `read_intervals`."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "DataFrame"
    recordings = Recordings(videos, name)
    request = Request(recordings, columns, selected_by=list(select or {}))
    entries = read_entries(source, request, encoding, sheet)
    if tier is not None:
        entries = _of_tier(entries, tier)
    for header, values in (select or {}).items():
        entries = _with_value(entries, header, as_list(values))

    paths, problems = _find_videos(entries, recordings)
    coding, rows = Coding([], []), []
    for entry in entries:
        if message := _fault(entry, recordings):
            problems.append((entry.row, message))
        elif entry.is_watched_time:
            coding.watched.append(_as_interval(entry, paths[entry.video]))
        else:
            coding.intervals.append(_as_interval(entry, paths[entry.video]))
            rows.append(entry.row)
    problems.extend(_coded_twice(coding.intervals, rows))
    if problems:
        raise ValueError(_report(problems))
    places = [row.place for row in rows]
    check_spellings("label", zip((i.label for i in coding.intervals), places, strict=True))
    subjects = (str(i.subject or "") for i in coding.intervals)
    check_spellings("subject", zip(subjects, places, strict=True))
    return coding


def _as_interval(entry: Entry, video: str | None) -> Interval:
    return Interval(
        video,
        entry.start,
        entry.stop,
        entry.label,
        entry.score,
        subject=entry.subject or None,
        box=entry.box,
        notes=entry.notes,
    )


def _tiers(row: Row) -> tuple[str, str]:
    return row.get("tier"), row.get("group")


def _of_tier(entries: list[Entry], tier: str) -> list[Entry]:
    chosen = [entry for entry in entries if entry.row.get("tier") == tier]
    chosen = chosen or [entry for entry in entries if entry.row.get("group") == tier]
    if not chosen:
        tiers = sorted({name for entry in entries for name in _tiers(entry.row) if name})
        raise ValueError(f"The table has no tier or subject {tier!r}, only {tiers}.")
    return chosen


def _with_value(entries: list[Entry], header: str, values: list[str]) -> list[Entry]:
    if not entries:
        return []
    table = entries[0].row.table
    position = table.position(header)
    present = {entry.row.at(position) for entry in entries}
    for value in values:
        if value not in present:
            some = sorted(present)[:_MAX_PROBLEMS]
            raise ValueError(f"{table.name}: No row has {value!r} as {header!r}. It has {some}.")
    return [entry for entry in entries if entry.row.at(position) in values]


def _find_videos(
    entries: Sequence[Entry], recordings: Recordings
) -> tuple[dict[str, str | None], list[_Problem]]:
    """Map each name in the table to its video, and list the rows where that fails."""
    paths: dict[str, str | None] = {}
    problems = []
    some_are_named = any(entry.video for entry in entries)
    for entry in entries:
        if some_are_named and not entry.video:
            paths[entry.video] = None
            problems.append((entry.row, "The video is empty."))
        elif entry.video not in paths:
            try:
                paths[entry.video] = recordings.find(entry.video)
            except ValueError as error:
                paths[entry.video] = entry.video
                problems.append((entry.row, str(error)))
    return paths, problems


def _fault(entry: Entry, recordings: Recordings) -> str | None:
    """Say what keeps an entry from being an interval, if anything does."""
    row, start, stop = entry.row, entry.start, entry.stop
    label = entry.label
    if math.isnan(start):
        return f"{label!r} has no time of its own. Align it in ELAN, or choose another tier=."
    if not label and row.get("tier"):
        return (
            f"The label at {start:g} s in the tier {row.get('tier')!r} is empty. Fill it in, "
            "choose another tier=, or use the tiers' names with columns={'label': 'Tier'}."
        )
    if not label:
        return "The label is empty."
    if start < 0:
        return f"The start, {start:g} s, is before the video's."
    if stop < start:
        return f"The stop, {stop:g} s, is not after the start, {start:g} s."
    clock = recordings.clock(entry.video)
    return None if clock is None else clock.overshoot(start, stop)


def _coded_twice(intervals: Sequence[Interval], rows: Sequence[Row]) -> Iterator[_Problem]:
    """Find a behaviour that overlaps itself, and observations that cover the same time."""
    states = [index for index, interval in enumerate(intervals) if not is_point(interval)]
    running: dict[tuple, list[int]] = {}
    for index in sorted(states, key=lambda index: intervals[index].start):
        interval = intervals[index]
        others = running.setdefault((interval.video, interval.subject, interval.box), [])
        others[:] = [i for i in others if intervals[i].stop > interval.start + TOLERANCE]
        for other in others:
            if remedy := _remedy(intervals[other], interval):
                message = f"{interval.label!r} at {interval.start:g} s overlaps row"
                yield rows[index], f"{message} {rows[other].line}. {remedy}"
                break
        else:
            others.append(index)


def _remedy(earlier: Interval, later: Interval) -> str | None:
    """Say what to do about two overlapping intervals of one subject, unless that is in order."""
    if is_sliver(earlier, later):
        return None
    ours, theirs = later.notes, earlier.notes
    if ours.get("observation") != theirs.get("observation"):
        first, second = ({"Observation id": notes.get("observation")} for notes in (ours, theirs))
        return f"Choose select={first} or select={second}."
    if earlier.label != later.label or ours.get("modifiers") != theirs.get("modifiers"):
        return None
    if ours.get("tier") != theirs.get("tier"):
        return (
            f"Choose tier={ours.get('tier')!r} or tier={theirs.get('tier')!r}, or make the tier "
            "part of the label with columns={'label': ['Tier', 'Annotation']}."
        )
    return "Correct the times, name each one's subject, or choose one coder's rows with select=."


def _report(problems: list[_Problem]) -> str:
    in_order = sorted(problems, key=lambda problem: problem[0].line)
    lines = [f"{row.place}: {message}" for row, message in in_order[:_MAX_PROBLEMS]]
    if len(problems) > _MAX_PROBLEMS:
        lines.append(f"... and {len(problems) - _MAX_PROBLEMS} more.")
    return "\n".join(lines)
