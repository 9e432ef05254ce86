"""ELAN's "Tab-delimited Text": a column for each tier below a header, or no header at all."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from skaction.io._cells import parse_seconds
from skaction.io._columns import Column, plain
from skaction.io._files import VIDEO_SUFFIX
from skaction.io._sheet import cell_text
from skaction.io._table import Row, Table
from skaction.timeline._formats._elan import (
    Annotation,
    Medium,
    as_entries,
    choose_video,
    linked_medium,
)
from skaction.timeline._formats._entry import Entry, Recordings, Request

_TIMECODE = "timecode"
# The forms in which ELAN can write each time, in the order of its columns, by their units.
_TIME_FORMS = {
    "hhmmssms": re.compile(r"\d+:\d\d:\d\d\.\d+"),
    "ssmsec": re.compile(r"\d+\.\d+"),
    "msec": re.compile(r"\d+"),
    _TIMECODE: re.compile(r"\d+:\d\d:\d\d[:;]\d\d"),
}
# ELAN translates the name of a time, but not its form.
_TIME_HEADER = re.compile(r"(.+) - (hh:mm:ss\.ms|ss\.msec|msec|hh:mm:ss:ff.*|PAL.*|NTSC.*|SMPTE.*)")
_MEDIUM_LINE = re.compile(r'"#([^"]*?) -- offset: (-?\d+).*"\s*')
_DOCUMENT_LINE = re.compile(r'"#([^"]*)"\s*|"([^\t"]*\.eaf)"|([^\t",;]*\.eaf)')
_TIME_ROLES = ("start", "stop", "duration")


class _Line(NamedTuple):
    """A row, and what the lines above it say about where it is from."""

    number: int
    text: str
    document: str
    media: Sequence[Medium]


@dataclass(frozen=True)
class _Layout:
    """The columns of an export. With a header, `tiers` has the position of each tier."""

    delimiter: str
    columns: dict[str, Column]
    tiers: dict[str, int] | None = None


def is_elan_text(text: str) -> bool:
    """Tell an export by its first row."""
    first = next(_lines(text), None)
    return first is not None and _find_layout(first.text) is not None


def read_elan_text(name: str, text: str, request: Request) -> list[Entry]:
    """Read an export of one document or of several."""
    lines = list(_lines(text))
    layout = _find_layout(lines[0].text)
    assert layout is not None
    if not {"start", "stop"} <= layout.columns.keys():
        raise ValueError(
            f"{name}: Export from ELAN with the begin time, end time and duration included, or "
            "read the .eaf file itself."
        )
    if layout.tiers is not None:
        lines = [line for line in lines if line.text != lines[0].text]
    table = Table(name, [], layout.columns)
    for line in lines:
        table.add_row(line.number, _split(line.text, layout.delimiter))

    annotations = []
    for line, row in zip(lines, table.rows, strict=True):
        if not any(row.cells):
            continue
        video = _video(row, line, request.recordings)
        start, stop = row.seconds("start"), row.seconds("stop")
        if layout.tiers is None:
            texts = {row.get("tier"): row.get("label")}
        else:
            texts = {tier: row.at(place) for tier, place in layout.tiers.items() if row.at(place)}
        for tier, label in (texts or {"": ""}).items():
            annotations.append(
                Annotation(line.number, video, start, stop, label, tier, row.get("group"))
            )
    return as_entries(name, annotations, request)


def _lines(text: str) -> Iterator[_Line]:
    """Yield the rows. A line of its own may name the next rows' document, or their media."""
    document, media_are_complete = "", False
    media: list[Medium] = []
    for number, ended_line in enumerate(io.StringIO(text), 1):
        line = ended_line.rstrip("\n")
        if note := _MEDIUM_LINE.fullmatch(line):
            if media_are_complete:
                media, media_are_complete = [], False
            media.append(linked_medium(note[1], note[2]))
        elif note := _DOCUMENT_LINE.fullmatch(line):
            document, media, media_are_complete = "".join(note.groups("")), [], False
        elif line.strip():
            media_are_complete = True
            yield _Line(number, line, document, media)


def _video(row: Row, line: _Line, recordings: Recordings) -> str:
    medium = choose_video(line.media, recordings)
    if medium is None:
        return row.get("path") or row.get("file name") or line.document
    if offset := medium.offset or line.media[0].offset:
        raise row.error(
            f"ELAN plays the media with an offset of {offset:g} s, and an export does not say "
            "whether that was added to its times. Read the .eaf file itself."
        )
    return medium.name


def _split(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, strict=True))
    except csv.Error:  # With tabs ELAN quotes nothing, so a stray quotation mark is text.
        cells = line.split(delimiter)
    return [cell_text(cell) for cell in cells]


def _find_layout(first_line: str) -> _Layout | None:
    for delimiter in "\t,;":
        cells = _split(first_line, delimiter)
        if len(cells) > 1 and _TIME_HEADER.fullmatch(cells[0]):
            return _layout_of_header(cells, delimiter)
    delimiter = "\t" if "\t" in first_line else ","
    columns = _columns_without_header(_split(first_line, delimiter))
    if columns and (delimiter == "\t" or "duration" in columns):
        return _Layout(delimiter, columns)
    return None


def _layout_of_header(header: list[str], delimiter: str) -> _Layout:
    times: dict[str, Column] = {}
    columns, tiers = {}, {}
    for position, cell in enumerate(header):
        if time := _TIME_HEADER.fullmatch(cell):
            times.setdefault(time[1], Column(cell, (position,), plain(time[2])))
        elif cell == "File":
            columns["file name"] = Column(cell, (position,))
        elif cell == "File Path":
            columns["path"] = Column(cell, (position,))
        elif cell:
            tiers[cell] = position
    # The order is fixed, but with one of the three left out only the names tell which.
    names = list(times)
    ends_second = len(names) == 2 and re.search(r"\b(end|eind|fin|slut)", names[1].casefold())
    if len(names) == 3 or ends_second:
        columns.update(zip(_TIME_ROLES, times.values(), strict=False))
    return _Layout(delimiter, columns, tiers)


def _time_form(cell: str) -> str | None:
    return next((unit for unit, form in _TIME_FORMS.items() if form.fullmatch(cell)), None)


def _columns_without_header(cells: list[str]) -> dict[str, Column] | None:
    """Find the columns of an export with no header, from its first row.

    They are the tier and the participant; the begin time, end time and duration, in one or
    more forms each; the annotation; and the file. All but the annotation are optional.
    """
    if VIDEO_SUFFIX.fullmatch(Path(cells[0]).suffix):
        return None
    forms = [_time_form(cell) for cell in cells]
    for n_times, n_names, n_forms in itertools.product((3, 2), (0, 1, 2), (4, 3, 2, 1)):
        label = n_names + n_times * n_forms
        units = [unit for unit in _TIME_FORMS if unit in forms[n_names : n_names + n_forms]]
        if label >= len(cells) or forms[n_names:label] != units * n_times:
            continue
        unit, positions = units[0], range(n_names, label, n_forms)
        if n_times == 3 and unit != _TIMECODE:
            start, stop, duration = (parse_seconds(cells[i], unit, {"."}) for i in positions)
            if abs(stop - start - duration) > 0.002:
                continue
        elif units == ["msec"] and n_names < 2:
            continue  # Nothing shows that these whole numbers are milliseconds.

        places = dict(zip(("tier", "group"), range(n_names), strict=False))
        places |= dict(zip(_TIME_ROLES, positions, strict=False))
        places["label"] = label
        if cells[-1].lower().endswith(".eaf"):
            places["path"] = len(cells) - 1
        return {role: Column(role, (place,), unit) for role, place in places.items()}
    return None
