"""BORIS's "aggregated events", a row for each interval, and "tabular events", for each end.

An observation plays its files one after another on a single clock, and BORIS adds the
observation's time offset to every event. Newer exports list the files and their lengths in each
row. Those of version 7 name only the file in which an event starts, and the total length.
"""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from skaction.io._cells import parse_number
from skaction.io._columns import VOCABULARY, Choices, check_choices, plain
from skaction.io._sheet import Sheet
from skaction.io._spans import slack
from skaction.io._table import Row, Table, find_header, read_table
from skaction.timeline._formats._boris_import import read_comment, with_comment
from skaction.timeline._formats._entry import Entry, Recordings, Request, notes_of

# Any other column is one of the study's own variables, whatever its name suggests.
_VOCABULARY = {
    "path": ["media file name", "media file path", "media file"],
    "label": ["behavior"],
    "group": ["subject"],
    "start": ["start"],
    "stop": ["stop"],
    "time": ["time"],
    "status": ["behavior type", "status"],
    "category": ["behavioral category"],
    "observation": ["observation id"],
    "time offset": ["time offset"],
    "source": ["source"],
    "media duration": ["media duration"],
    "total length": ["total length"],
    "comment": ["comment start", "comment"],
}
_REQUIRED = [("label",), ("status",), ("start", "time"), ("stop", "time")]
_STATUSES = ("STATE", "POINT", "START", "STOP")
_NO_FILE = ("", "NA", "LIVE")
_NO_SUBJECT = "No focal subject"
_ROUNDING = 0.002  # Seconds. BORIS writes times and lengths to the millisecond.


class _File(NamedTuple):
    """One file of an observation."""

    name: str
    length: float


def is_boris(sheets: Sequence[Sheet]) -> bool:
    """Tell an export by its header, and by a first event that is a state or a point."""
    for sheet in sheets:
        if found := find_header(sheet, _VOCABULARY, _REQUIRED, Choices()):
            index, match = found
            (position,) = match.columns["status"].positions
            statuses = [row[position] for row in sheet.top[index + 1 :] if any(row[position:])]
            return not statuses or statuses[0].upper() in _STATUSES
    return False


def read_boris(sheets: Sequence[Sheet], request: Request) -> list[Entry]:
    """Read either export, and put each event on the clock of its own file."""
    vocabulary = {**_VOCABULARY, "path": [*_VOCABULARY["path"], *VOCABULARY["path"]]}
    table = read_table(sheets, vocabulary, _REQUIRED, check_choices(request.columns, vocabulary))
    _name_the_missing_subject(table)
    if "start" in table.columns and "stop" in table.columns:
        events = [_event(row, row.seconds("start"), row.seconds("stop")) for row in table.rows]
    else:
        events = list(_pair_events(table.rows))

    observations: dict[str, list[Entry]] = {}
    for event in events:
        observations.setdefault(event.row.get("observation"), []).append(event)
    entries: list[Entry] = []
    for observed in observations.values():
        offset = _time_offset(observed[0].row)
        shifted = [replace(e, start=e.start - offset, stop=e.stop - offset) for e in observed]
        files = _listed_files(shifted[0].row) or _measured_files(shifted, request.recordings)
        for event in shifted:
            entries.extend(_cut_at_files(event, files) if files else [event])
    entries.sort(key=lambda entry: entry.row.line)
    return [replace(e, start=round(e.start, 6), stop=round(e.stop, 6)) for e in entries]


def _name_the_missing_subject(table: Table) -> None:
    """Fill the cells that only tabular events leave empty, so that those rows can be chosen."""
    if "group" not in table.columns:
        return
    position = table.columns["group"].positions[0]
    for index, row in enumerate(table.rows):
        if not row.get("group"):
            cells = [*row.cells[:position], _NO_SUBJECT, *row.cells[position + 1 :]]
            table.rows[index] = replace(row, cells=cells)


def _event(row: Row, start: float, stop: float) -> Entry:
    video = "" if row.get("path") in _NO_FILE else row.get("path")
    subject = "" if row.get("group") == _NO_SUBJECT else row.get("group")
    notes = notes_of(row)
    if modifiers := _modifiers(row):
        notes["modifiers"] = modifiers
    entry = Entry(row, video, start, stop, row.get("label"), subject, notes=notes)
    return with_comment(entry, read_comment(row))


def _modifiers(row: Row) -> str:
    """Join an event's sets of modifiers by "|", as BORIS itself stores them."""
    cells = [row.at(position) for position in _modifier_positions(tuple(row.table.header))]
    return "|".join(cells).rstrip("|")


@lru_cache(maxsize=1)
def _modifier_positions(header: tuple[str, ...]) -> list[int]:
    return [i for i, name in enumerate(header) if re.fullmatch(r"modifiers?\d*", plain(name))]


def _pair_events(rows: Sequence[Row]) -> Iterator[Entry]:
    started: dict[tuple[str, ...], Row] = {}
    for row in rows:
        label, status = row.text("label"), row.text("status").upper()
        key = row.get("observation"), row.get("group"), label, _modifiers(row)
        if status == "POINT":
            yield _event(row, row.seconds("time"), row.seconds("time"))
        elif status == "START" and key not in started:
            started[key] = row
        elif status == "STOP" and _started_as(key, started) in started:
            first = started.pop(_started_as(key, started))
            yield _event(first, first.seconds("time"), row.seconds("time"))
        else:
            expected = "STOP" if key in started else "START"
            raise row.error(f"Expected a {expected} of {label!r}, got {status!r}.")
    for row in started.values():
        raise row.error(f"This START of {row.get('label')!r} has no STOP.")


def _started_as(key: tuple[str, ...], started: Collection[tuple[str, ...]]) -> tuple[str, ...]:
    """Return the state that a STOP ends: that with its modifiers, or else one with others."""
    alike = [other for other in started if other[:-1] == key[:-1]]
    return key if key in alike or not alike else alike[0]


def _titles(table: Table, name: str) -> list[str]:
    """Return the values that version 7 writes under a name above tabular events."""
    pairs = (cells for cells in table.titles if len(cells) > 1 and cells[1])
    return [cells[1] for cells in pairs if plain(cells[0]) == plain(name)]


def _number(row: Row, what: str, text: str) -> float:
    with row.reading(what):
        return parse_number(text, row.table.decimal_marks)


def _time_offset(row: Row) -> float:
    if row.get("time offset"):
        return row.seconds("time offset")
    titles = _titles(row.table, "Time offset (s)")
    return _number(row, "time offset", titles[0]) if titles else 0.0


def _listed_files(row: Row) -> list[_File]:
    """Return the first player's files from "player #1:a.mp4;b.mp4|player #2:c.mp4"."""
    player, _, playlist = row.get("source").split("|")[0].partition(":")
    if plain(player) != "player1" or row.get("media duration") in _NO_FILE:
        return []
    names = [name.strip() for name in playlist.split(";") if name.strip()]
    lengths = row.get("media duration").split("|")[0].strip("; ").split(";")
    if len(names) != len(lengths):
        raise row.error(f"The source has {len(names)} files, but {len(lengths)} media durations.")
    return [
        _File(name, _number(row, "media duration", length))
        for name, length in zip(names, lengths, strict=True)
    ]


def _measured_files(events: Sequence[Entry], recordings: Recordings) -> list[_File]:
    """Work out an older export's files from the videos. One file alone needs no list."""
    row = events[0].row
    in_order = sorted(events, key=lambda event: event.start)
    names = _titles(row.table, "Player #1")
    if not {event.video for event in events} <= set(names):
        names = list(dict.fromkeys(event.video for event in in_order))
    lengths = [recordings.length(name) for name in names]
    total = None if row.get("total length") in _NO_FILE else row.seconds("total length")
    files = [_File(name, length) for name, length in zip(names, lengths, strict=True) if length]

    if len(files) == len(names):
        unexplained = 0.0 if total is None else total - sum(file.length for file in files)
        if unexplained <= slack(total or 0.0):
            playlists = [files]
        else:
            playlists = _with_one_more_file(files, unexplained, recordings)
        if playlists == [files] and len(files) == 1:
            return []
        fitting = [playlist for playlist in playlists if _starts_fit(events, playlist)]
        if len(fitting) == 1:
            return fitting[0]
    elif len(names) == 1:
        return []
    raise in_order[-1].row.error(
        "This observation's times run on through several videos, and the table lacks their "
        "lengths. Pass all of them as videos=, or export it with a current version of BORIS."
    )


def _with_one_more_file(
    files: list[_File], length: float, recordings: Recordings
) -> list[list[_File]]:
    """List the playlists with one more of the videos, of this length, in which no event starts."""
    taken = {recordings.find(file.name) for file in files}
    for path in recordings.paths:
        measured = None if path in taken else recordings.length(path)
        if measured is not None and abs(measured - length) <= slack(length):
            unnamed = _File("", length)
            return [[*files[:place], unnamed, *files[place:]] for place in range(len(files) + 1)]
    return []


def _beginnings(files: Sequence[_File]) -> list[float]:
    """Return when each file begins on the observation's clock, and when the last one ends."""
    return list(itertools.accumulate((file.length for file in files), initial=0.0))


def _starts_fit(events: Sequence[Entry], files: Sequence[_File]) -> bool:
    """Tell whether each event starts in the file that its row names."""
    spans = dict(zip((f.name for f in files), itertools.pairwise(_beginnings(files)), strict=True))
    for event in events:
        begins, ends = spans[event.video]
        if not begins - slack(0) <= event.start <= ends + slack(0):
            return False
    return True


def _cut_at_files(event: Entry, files: Sequence[_File]) -> Iterator[Entry]:
    """Yield the part of an event that lies in each file, on that file's clock."""
    beginnings = _beginnings(files)
    total = beginnings[-1]
    if event.start > total or event.stop > total + slack(total):
        raise event.row.error(
            f"{event.stop:.3f} s is past the end of the observation's videos, which last "
            f"{total:g} s. If BORIS added the media's creation date or an offset that the table "
            "does not state, shift the events back in BORIS and export them again."
        )
    start = event.start
    for file, (begins, ends) in zip(files, itertools.pairwise(beginnings), strict=True):
        is_last = ends == total
        if start >= ends - _ROUNDING and not is_last:
            start = max(start, ends)
            continue
        stop = event.stop if is_last else min(event.stop, ends)
        if event.start == event.stop:
            stop = start
        yield replace(event, video=file.name, start=start - begins, stop=stop - begins)
        if event.stop <= ends + _ROUNDING:
            return
        start = ends
