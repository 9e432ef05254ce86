"""A row for each frame or moment, and a column of 0 and 1 for each behaviour.

DeepEthogram's labels, which have -1 where a frame is not coded, and BORIS's binary table are such.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from skaction.io._cells import FRAMES
from skaction.io._columns import (
    VOCABULARY,
    Choices,
    Column,
    check_choices,
    find_named,
    match_header,
    plain,
    time_unit,
)
from skaction.io._sheet import Sheet
from skaction.io._spans import VideoClock, frame_time
from skaction.io._table import Row, Table, table_below
from skaction.timeline._formats._entry import Entry, Request
from skaction.timeline._formats._spreadsheet import SPREADSHEET_VOCABULARY

_NOT_CODED = -1
_ROWS_TO_SEE = 50
_FLAGS = {"1": 1, "true": 1, "0": 0, "false": 0, "-1": _NOT_CODED, "": _NOT_CODED}
_VOCABULARY = {
    "path": SPREADSHEET_VOCABULARY["path"],
    "group": SPREADSHEET_VOCABULARY["group"],
    "fps": VOCABULARY["fps"],
    "time": ["time", "timestamp", "t", "seconds", "time s", "time ms"],
    "frame": ["frame", "frames", "frame index", "frame number", "frame id", "frame no", "index"],
    "label": [],  # Only the user names these.
}
_UNNAMED = ("", "unnamed0")  # The column in which pandas numbers the rows.


def _flag(cell: str) -> int | None:
    return _FLAGS.get(re.sub(r"[.,]0+$", "", cell.casefold()))


def _find_header(sheet: Sheet) -> int | None:
    """Return the index of the first row that names a column with nothing but flags below."""
    rows = sheet.top if sheet.delimiter else sheet.read_rows()[: len(sheet.top) + _ROWS_TO_SEE]
    for index, header in enumerate(sheet.top):
        below = [cells for cells in rows[index + 1 :] if any(cells)]
        if below and len(below[0]) != len(header):
            continue
        taken = match_header(header, _VOCABULARY, Choices()).columns.values()
        for position in set(range(len(header))) - {column.positions[0] for column in taken}:
            if plain(header[position]) in _UNNAMED or _flag(header[position]) is not None:
                continue
            cells = [row[position] for row in below if position < len(row)]
            if any(cells) and all(_flag(cell) is not None for cell in cells):
                return index
    return None


def is_per_frame(sheets: Sequence[Sheet]) -> bool:
    """Tell such a table by a column of flags, and by having no column of labels."""
    for sheet in sheets:
        if (index := _find_header(sheet)) is not None:
            header = sheet.top[index]
            return "label" not in match_header(header, {"label": ["label"]}, Choices()).columns
    return False


def read_per_frame(sheets: Sequence[Sheet], request: Request) -> list[Entry]:
    """Return each run of ones, and each run of frames that were coded."""
    choices = check_choices(request.columns, _VOCABULARY)
    table = _read_table(sheets, choices)
    behaviours = _behaviour_columns(table, choices)
    series: dict[tuple[str, str], list[Row]] = {}
    for row in table.rows:
        series.setdefault((row.get("path"), row.get("group")), []).append(row)

    entries = []
    for (video, subject), rows in series.items():
        flags = np.array([_flags(row, behaviours) for row in rows])
        starts, stops = _spans(rows, request.recordings.clock(video))
        is_continued = np.append(False, starts[1:] == stops[:-1])
        # A column without any 0 marks only where its behaviour is, and says nothing of the rest.
        is_coded = (flags != _NOT_CODED)[:, (flags == 0).any(axis=0)].all(axis=1)
        columns = [*(flags == 1).T, is_coded]
        labels = [table.header[position] for position in behaviours]
        for label, is_set in itertools.zip_longest(labels, columns):
            for first, last in _runs(is_set, is_continued):
                start, stop = float(starts[first]), float(stops[last])
                entry = Entry(rows[first], video, start, stop, label or "coded", subject)
                entries.append(replace(entry, is_watched_time=label is None))
    return sorted(entries, key=lambda entry: entry.row.line)


def _read_table(sheets: Sequence[Sheet], choices: Choices) -> Table:
    found = [(sheet, index) for sheet in sheets if (index := _find_header(sheet)) is not None]
    sheet, index = found[0]
    if len(found) > 1 and sheet.title:
        raise ValueError(f"{sheet.name}: Several sheets hold a table. Choose with sheet=.")
    header = sheet.top[index]
    match = match_header(header, _VOCABULARY, choices)
    if plain(header[0]) in _UNNAMED:
        match.columns.setdefault("frame", Column(header[0], (0,), FRAMES))
    if time := match.columns.get("time"):
        match.columns["time"] = replace(time, unit=time_unit(time.header))
    return table_below(sheet, index, match, choices)


def _behaviour_columns(table: Table, choices: Choices) -> list[int]:
    if "label" in table.columns:
        return list(table.columns["label"].positions)
    taken = {column.positions[0] for column in table.columns.values()}
    taken.update(
        position for name in choices.ignored for position in find_named(table.header, name)
    )
    return [
        position
        for position, name in enumerate(table.header)
        if position not in taken and plain(name) not in _UNNAMED
    ]


def _flags(row: Row, positions: Sequence[int]) -> list[int]:
    flags = []
    for position in positions:
        if (flag := _flag(row.at(position))) is None:
            raise row.error(
                f"{row.table.header[position]!r} must be 0, 1, or -1 if it was not coded, got "
                f"{row.at(position)!r}. If it is no behaviour, list those that are with "
                "columns={'label': [...]}."
            )
        flags.append(flag)
    return flags


def _spans(rows: Sequence[Row], clock: VideoClock | None) -> tuple[np.ndarray, np.ndarray]:
    """Return when each row starts and stops. It lasts until the next, unless rows are missing."""
    columns = rows[0].table.columns
    role = "time" if "time" in columns else "frame"
    if role == "time":
        starts = np.array([row.seconds(role) for row in rows])
    elif role in columns:
        starts = np.array([row.number(role) for row in rows])
    else:
        starts = np.array([row.line - rows[0].line for row in rows], dtype=float)
    steps = np.diff(starts)
    for index in np.flatnonzero(steps <= 0).tolist():
        raise rows[index + 1].error(f"The {role} must increase from row to row.")
    usual = np.sort(steps)[(len(steps) - 1) // 2] if len(steps) else 1.0
    stops = starts + usual
    stops[:-1] = np.where(steps < 1.9 * usual, starts[1:], stops[:-1])
    if role == "time":
        return starts, stops
    stops[-1] = starts[-1] + 1  # A whole step might lead past the video's end.
    first, last = (
        np.array([frame_time(row, frame, clock) for row, frame in zip(rows, frames, strict=True)])
        for frames in (starts, stops)
    )
    return first, last


def _runs(is_set: np.ndarray, is_continued: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield the first and the last index of each run of set rows that continue one another."""
    goes_on = is_set & is_continued & np.append(False, is_set[:-1])
    firsts = np.flatnonzero(is_set & ~goes_on)
    lasts = np.flatnonzero(is_set & ~np.append(goes_on[1:], False))
    return zip(firsts.tolist(), lasts.tolist(), strict=True)
