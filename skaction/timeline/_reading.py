"""Read coded intervals, in any format, and check them."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence

from skaction.io._columns import ColumnsLike, as_list
from skaction.io._sheet import TableLike
from skaction.io._table import Row, check_spellings
from skaction.timeline._formats import read_entries
from skaction.timeline._formats._entry import Entry, Recordings, Request, VideosLike
from skaction.timeline._interval import Interval, find_overlaps
from skaction.timeline._writing import unescape

_MAX_PROBLEMS = 20
_Problem = tuple[Row, str]


def read_intervals(
    source: TableLike,
    *,
    videos: VideosLike | None = None,
    tier: str | None = None,
    select: Mapping[str, str | Sequence[str]] | None = None,
    columns: ColumnsLike | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8-sig",
) -> list[Interval]:
    """Read coded intervals from a spreadsheet, from ELAN or from an export of BORIS.

    A table has the columns ``video``, ``start``, ``stop`` (or ``duration``) and ``label``, under
    the headers that :func:`skaction.datasets.load_table` knows. Labels are always text, so "001"
    and "NA" stay as they are.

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
        Naming the rows whose interval is reversed, is a point, overlaps another or lies well
        past its video's end, or whose video is not among `videos`.

    Examples
    --------
    >>> import pandas as pd
    >>> from skaction.timeline import read_intervals
    >>> table = pd.DataFrame({"Start": ["1:02"], "End": ["1:04.5"], "Label": ["wave"]})
    >>> read_intervals(table)
    [Interval(video=None, start=62.0, stop=64.5, label='wave', score=None)]
    """
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "DataFrame"
    recordings = Recordings(videos, name)
    request = Request(recordings, columns, selected_by=list(select or {}))
    entries = read_entries(source, request, encoding, sheet)
    if tier is not None:
        entries = _of_tier(entries, tier)
    for header, values in (select or {}).items():
        entries = _with_value(entries, header, as_list(values))

    paths, problems = _find_videos(entries, recordings)
    intervals, rows = [], []
    for entry in entries:
        if message := _fault(entry, recordings):
            problems.append((entry.row, message))
            continue
        label = unescape(entry.row.get("label"))
        score = entry.row.number("score") if entry.row.get("score") else None
        intervals.append(Interval(paths[entry.video], entry.start, entry.stop, label, score))
        rows.append(entry.row)
    problems.extend(_overlaps(intervals, rows))
    if problems:
        raise ValueError(_report(problems))
    check_spellings("label", ((row.get("label"), row.place) for row in rows))
    return intervals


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
    label = row.get("label")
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
    if stop == start:
        return (
            f"{label!r} at {start:g} s is a point event, and an interval needs a stop after its "
            f"start. Choose the other rows with select={_selection_of_states(row)}."
        )
    if stop < start:
        return f"The stop, {stop:g} s, is not after the start, {start:g} s."
    clock = recordings.clock(entry.video)
    return None if clock is None else clock.overshoot(start, stop)


def _selection_of_states(row: Row) -> str:
    columns = row.table.columns
    if "status" in columns:
        return repr({columns["status"].header: "STATE" if "stop" in columns else "START"})
    return f"{{{columns['label'].header!r}: [...]}}"


def _overlaps(intervals: Sequence[Interval], rows: Sequence[Row]) -> Iterator[_Problem]:
    for index, other in find_overlaps(intervals):
        interval, row, other_row = intervals[index], rows[index], rows[other]
        message = f"{interval.label!r} at {interval.start:g} s overlaps row {other_row.line}."
        yield row, f"{message} {_how_to_separate(row, other_row)}"


def _how_to_separate(row: Row, other: Row) -> str:
    for ours, theirs in zip(_tiers(row), _tiers(other), strict=True):
        if ours and theirs and ours != theirs:
            return f"Choose tier={ours!r} or tier={theirs!r}."
    for role in ("observation", "category"):
        if row.get(role) != other.get(role):
            header = row.table.columns[role].header
            first, second = {header: row.get(role)}, {header: other.get(role)}
            return f"Choose select={first} or select={second}."
    return "Correct the times, or choose rows that do not overlap with select=."


def _report(problems: list[_Problem]) -> str:
    in_order = sorted(problems, key=lambda problem: problem[0].line)
    lines = [f"{row.place}: {message}" for row, message in in_order[:_MAX_PROBLEMS]]
    if len(problems) > _MAX_PROBLEMS:
        lines.append(f"... and {len(problems) - _MAX_PROBLEMS} more.")
    return "\n".join(lines)
