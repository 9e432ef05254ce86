"""A table of the user's own making, with one interval in each row."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

from skaction.io._box_columns import BOX_ROLES, find_box_roles, read_box
from skaction.io._cells import escape_formula, unescape_formula
from skaction.io._columns import VOCABULARY, Choices, check_choices
from skaction.io._sheet import Sheet
from skaction.io._spans import check_time_columns, read_span
from skaction.io._table import check_unused, find_header, read_table
from skaction.timeline._formats._entry import NOTES, Entry, Request, notes_of
from skaction.timeline._interval import Interval

Cell = str | float | Decimal

_ROLES = ("label", "start", "stop", "duration", "fps", "score", *BOX_ROLES)
SPREADSHEET_VOCABULARY = {
    "path": ["video", *VOCABULARY["path"]],  # These two headers are those that we write.
    "group": ["subject", *VOCABULARY["group"]],
    **{role: VOCABULARY[role] for role in _ROLES},
    **{role: [header] for role, header in NOTES.items()},
}
_REQUIRED = [("start",), ("stop", "duration"), ("label",)]
_ADVICE = "Each row must be an interval, or a frame with a column of 0 and 1 for each behaviour."


def is_spreadsheet(sheets: Sequence[Sheet], request: Request) -> bool:
    """Tell whether there are columns for a start and an end, or the user has named some."""
    if {"start", "start_frame"} & set(request.columns or {}):
        return True
    times = _REQUIRED[:2]
    return any(find_header(sheet, SPREADSHEET_VOCABULARY, times, Choices()) for sheet in sheets)


def read_spreadsheet(sheets: Sequence[Sheet], request: Request) -> list[Entry]:
    """Read a table by the vocabulary that `load_table` has too."""
    choices = check_choices(request.columns, SPREADSHEET_VOCABULARY)
    table = read_table(sheets, SPREADSHEET_VOCABULARY, _REQUIRED, choices, _ADVICE)
    check_unused(table, choices, request.selected_by)
    check_time_columns(table)
    box_roles = find_box_roles(table)
    entries = []
    for row in table.rows:
        video = unescape_formula(row.get("path"))
        start, stop = read_span(row, request.recordings.clock(video))
        if start is None:
            raise row.error("The start is empty.")
        if stop is None:
            raise row.error("The stop is empty. For a point event, repeat the start.")
        entry = Entry(
            row,
            video,
            start,
            stop,
            label=unescape_formula(row.get("label")),
            subject=unescape_formula(row.get("group")),
            score=row.number("score") if row.get("score") else None,
            box=read_box(row, box_roles),
            notes={role: unescape_formula(text) for role, text in notes_of(row).items()},
        )
        entries.append(entry)
    return entries


def _exactly(value: float) -> Decimal:
    """Spell a number exactly, and never as 1.125, which in some countries is 1125."""
    return Decimal(re.sub(r"(\.\d{3})$", r"\g<1>0", repr(value)))


def _cells(interval: Interval) -> dict[str, Cell]:
    cells: dict[str, Cell] = {
        "video": escape_formula(interval.video or ""),
        "start": _exactly(interval.start),
        "stop": _exactly(interval.stop),
        "label": escape_formula(str(interval.label)),
    }
    if interval.score is not None:
        cells["score"] = float(interval.score)
    if interval.subject is not None:
        cells["subject"] = escape_formula(str(interval.subject))
    if interval.box is not None:
        cells.update(zip(BOX_ROLES[:4], map(_exactly, interval.box), strict=True))
    for role, header in NOTES.items():
        if role in interval.notes:
            cells[header] = escape_formula(interval.notes[role])
    return cells


def table_rows(intervals: Sequence[Interval]) -> list[Sequence[Cell]]:
    """Return a header, with the columns that any interval needs, and a row for each."""
    records = [_cells(interval) for interval in intervals]
    header = ["video", "start", "stop", "label"]
    for name in ("score", "subject", *BOX_ROLES[:4], *NOTES.values()):
        if any(name in record for record in records):
            header.append(name)
    return [header, *([record.get(name, "") for name in header] for record in records)]


def as_text(rows: Sequence[Sequence[Cell]], delimiter: str) -> bytes:
    """Return a header and rows as a text file."""
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerow(rows[0])
    csv.writer(buffer, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC).writerows(rows[1:])
    text = buffer.getvalue()
    # Without a byte order mark, Excel reads anything beyond ASCII in a legacy encoding.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def as_workbook(rows: Iterable[Sequence[Cell]]) -> bytes:
    """Return rows as an Excel workbook, in which no text is a formula."""
    from openpyxl import Workbook

    workbook = Workbook()
    for line, row in enumerate(rows, 1):
        for column, value in enumerate(row, 1):
            cell = workbook.active.cell(line, column, None if value == "" else value)
            if isinstance(cell.value, str):
                cell.data_type = "s"
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()
