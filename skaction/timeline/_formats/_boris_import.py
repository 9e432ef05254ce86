"""The worksheet that BORIS imports into an open observation: a row for each end of a state.

BORIS has no place for a score or a box, so they travel in the comment, which it exports again.
"""

import json
from collections.abc import Sequence
from dataclasses import replace

from skaction.io._columns import Choices, check_choices
from skaction.io._sheet import Sheet
from skaction.io._table import Row, find_header, read_table
from skaction.timeline._coverage import in_order, is_point
from skaction.timeline._formats._details import parse_details, spell_details
from skaction.timeline._formats._entry import NOTES, Entry, Request, notes_of
from skaction.timeline._formats._spreadsheet import Cell
from skaction.timeline._interval import Interval

_VOCABULARY = {
    "time": ["time"],
    "group": ["subject"],
    "label": ["code"],
    "modifiers": ["modifier"],
    "comment": ["comment"],
}
_REQUIRED = [(role,) for role in _VOCABULARY]
_MARK = "skaction "  # A comment that starts so goes on in JSON.


def boris_rows(intervals: Sequence[Interval]) -> list[Sequence[Cell]]:
    """Return the header and the events, in order of time.

    BORIS takes a subject's events of one behaviour as its start and its stop in turn, and
    allows no two at one time. So a bout that the next one touches stops a millisecond early.
    """
    events: list[tuple[int, str, str, str, str]] = []
    next_start: dict[tuple[str, str, str], int] = {}
    for interval in reversed(in_order(intervals)):
        details = spell_details(interval)
        subject = "" if interval.subject is None else str(interval.subject)
        key = subject, str(interval.label), details.pop("modifiers", "")
        start, stop = round(1000 * interval.start), round(1000 * interval.stop)
        if next_start.get(key) == stop and start < stop:
            stop -= 1
        if not is_point(interval):
            stop = max(stop, start + 1)
        if key in next_start and stop >= next_start[key]:
            raise ValueError(f"In BORIS a behaviour cannot overlap itself, as {interval} does.")
        next_start[key] = start
        details["event"] = "point" if is_point(interval) else "start"
        details["video"] = interval.video or ""
        events.append((start, *key, _MARK + json.dumps(details, ensure_ascii=False)))
        if not is_point(interval):
            events.append((stop, *key, ""))
    rows: list[Sequence[Cell]] = [[names[0] for names in _VOCABULARY.values()]]
    return rows + [(event[0] / 1000, *event[1:]) for event in sorted(events)]


def read_comment(row: Row) -> dict[str, str]:
    """Return what `boris_rows` put in a row's comment, if it did."""
    comment = row.get("comment")
    if not comment.startswith(_MARK + "{"):
        return {}
    with row.reading("comment is damaged. Clear it:"):
        details, _ = json.JSONDecoder().raw_decode(comment.removeprefix(_MARK))
    return {name: str(value) for name, value in details.items()}


def with_comment(entry: Entry, details: dict[str, str]) -> Entry:
    """Give an entry the score, the box and the notes from its comment."""
    with entry.row.reading("score or box"):
        score, box = parse_details(details.get("score", ""), details.get("box", ""))
    notes = {role: details[role] for role in NOTES if role in details}
    return replace(entry, score=score, box=box, notes=notes | entry.notes)


def is_boris_import(sheets: Sequence[Sheet]) -> bool:
    """Tell the worksheet by its five headers."""
    return any(find_header(sheet, _VOCABULARY, _REQUIRED, Choices()) for sheet in sheets)


def read_boris_import(sheets: Sequence[Sheet], request: Request) -> list[Entry]:
    """Undo `boris_rows`."""
    table = read_table(sheets, _VOCABULARY, _REQUIRED, check_choices(request.columns, _VOCABULARY))
    entries: list[Entry] = []
    started: dict[tuple[str, str, str], int] = {}
    for row in table.rows:
        key = subject, label, _ = row.get("group"), row.text("label"), row.get("modifiers")
        time, details = row.seconds("time"), read_comment(row)
        if key in started:
            index = started.pop(key)
            entries[index] = replace(entries[index], stop=time)
            continue
        if "event" not in details:
            raise row.error(
                f"Nothing says whether {label!r} is a point or a state. Import the table into "
                "BORIS, and export its aggregated events."
            )
        if details["event"] == "start":
            started[key] = len(entries)
        video = details.get("video", "")
        entry = Entry(row, video, time, time, label, subject, notes=notes_of(row))
        entries.append(with_comment(entry, details))
    for index in started.values():
        raise entries[index].row.error(f"This start of {entries[index].label!r} has no stop.")
    return entries
