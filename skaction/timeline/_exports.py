"""The layouts of a table of intervals: a spreadsheet's, BORIS's and ELAN's."""

import csv
import itertools
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from skaction.io._files import VIDEO_SUFFIX
from skaction.io._table import Row, _clean, _plain, make_rows, read_table, read_text

_COLUMNS = {
    "video": (
        *("video", "media file name", "media file path", "media file", "video file"),
        *("video name", "path", "file path", "file", "file name", "recording", "clip"),
    ),
    "start": ("start", "start time", "begin", "begin time", "onset", "from"),
    "stop": ("stop", "stop time", "end", "end time", "offset", "to"),
    "label": ("label", "behavior", "behaviour", "action", "activity", "class", "annotation"),
    "score": ("score",),
    "tier": ("tier", "subject"),
}
_BORIS_COLUMNS = {
    **{column: _COLUMNS[column] for column in ("video", "start", "stop", "tier")},
    "label": ("behavior",),
    "time": ("time",),
    "status": ("behavior type", "status"),
    "observation": ("observation id",),
    "time offset": ("time offset",),
    "source": ("source",),
    "media duration": ("media duration",),
}
# The forms in which ELAN can write each time, in the order of its columns, with their units.
_ELAN_TIMES = (
    (r"\d+:\d\d:\d\d\.\d+", "hhmmssms"),
    (r"\d+\.\d+", "ssmsec"),
    (r"\d+", "msec"),
    (r"\d+:\d\d:\d\d[:;]\d\d", "frames"),
)


class Entry(NamedTuple):
    """An interval as a table gives it, with the row to blame."""

    row: Row
    video: str
    start: float
    stop: float
    label: str
    tier: str


def read_entries(source: Any, encoding: str) -> list[Entry]:
    """Read a file or DataFrame in whichever layout it has."""
    if hasattr(source, "columns"):
        heads, top = [[str(column) for column in source.columns]], ""
    elif Path(source).suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        heads, top = [], ""  # read_table says what to do.
    else:
        text = read_text(source, encoding)
        top = "\n".join(text.split("\n", 50)[:50])
        heads = [re.split('[\t,;"]', line) for line in top.split("\n")]
        if (entries := _read_elan(os.fspath(source), text)) is not None:
            return entries
    for cells in (set(map(_plain, head)) for head in heads):
        has_boris_times = {"starts", "stops", "behaviortype"} <= cells or (
            "time" in cells and cells & {"behaviortype", "status"}
        )
        if "behavior" in cells and has_boris_times:
            return _read_boris(source, encoding, "starts" not in cells, top)
    return list(map(_entry, read_table(source, _COLUMNS, ("start", "stop", "label"), encoding)))


def _entry(row: Row) -> Entry:
    video, tier = row.cells.get("video", ""), row.cells.get("tier", "")
    return Entry(row, video, row.seconds("start"), row.seconds("stop"), row.text("label"), tier)


def _read_boris(source: Any, encoding: str, tabular: bool, top: str) -> list[Entry]:
    """Read "aggregated events", a row for each interval, or "tabular events", for each end."""
    required = ("time",) if tabular else ("start", "stop")
    rows = read_table(source, _BORIS_COLUMNS, (*required, "label", "status"), encoding)
    states = [row for row in rows if row.text("status").upper() != "POINT"]
    if len(states) < len(rows):
        warnings.warn(
            f"{rows[0].table.name}: Point events have no duration, and the "
            f"{len(rows) - len(states)} in this table are left out.",
            stacklevel=4,
        )
    # Older versions give the offset once, above the table.
    title = re.search(r"^Time offset \(s\)[\t,;](-?[\d.]+)[\t,;]*$", top, re.MULTILINE)
    first_video: dict[str, str] = {}
    entries = []
    for entry in _pair_boris(states) if tabular else map(_entry, states):
        row = entry.row
        shift = float(title[1]) if title else 0.0
        if row.cells.get("time offset"):
            shift = row.seconds("time offset")
        # An observation's clock runs on through all the files that it plays.
        playlist = row.cells.get("source", "").split("|")[0].partition(":")[2].split(";")
        if entry.video in playlist and row.cells.get("media duration"):
            durations = re.split("[;|]", row.cells["media duration"])
            shift += sum(map(float, durations[: playlist.index(entry.video)]))
        elif first_video.setdefault(row.cells.get("observation", ""), entry.video) != entry.video:
            raise row.error(
                "This observation's times run on through several videos, and the table lacks "
                "their lengths. Export it with a current version of BORIS."
            )
        video = "" if entry.video == "NA" else entry.video
        start, stop = round(entry.start - shift, 6), round(entry.stop - shift, 6)
        entries.append(entry._replace(video=video, start=start, stop=stop))
    return entries


def _pair_boris(rows: Sequence[Row]) -> Iterator[Entry]:
    started: dict[tuple[str, ...], Row] = {}
    for row in rows:
        label, tier, status = row.text("label"), row.cells.get("tier", ""), row.text("status")
        key = (row.cells.get("observation", ""), tier, label)
        expected = "STOP" if key in started else "START"
        if status.upper() != expected:
            raise row.error(f"Expected a {expected} of {label!r}, got {status!r}.")
        if expected == "START":
            started[key] = row
        else:
            first = started.pop(key)
            video = first.cells.get("video", "")
            yield Entry(first, video, first.seconds("time"), row.seconds("time"), label, tier)
    for (*_, label), row in started.items():
        raise row.error(f"This START of {label!r} has no STOP.")


def _read_elan(name: str, text: str) -> list[Entry] | None:
    """Read ELAN's "tab-delimited text", or return None if this is something else."""
    raw: list[tuple[int, str]] = []
    videos, video, listing_media = {}, "", False
    for number, line in enumerate(text.split("\n"), 1):
        # A line of its own may name the file that the next rows are from, and then its media.
        note = re.fullmatch(r'"#([^"]*?)( -- offset: .*)?"\s*', line)
        if note := note or re.fullmatch(r'"?([^\t"]*\.eaf)()"?', line):
            if not (listing_media and note[2]):
                video = unquote(re.sub("^file:(//)?", "", note[1])) if note[2] else note[1]
            listing_media = bool(note[2])
        elif line.strip():
            raw.append((number, line))
            videos[number], listing_media = video, False
    if not raw:
        return None

    delimiter = "\t" if "\t" in raw[0][1] else ","
    first = _split_elan(raw[0][1], delimiter)
    if has_header := first[0].startswith("Begin Time - "):
        places, tiers = _elan_header(name, first)
    elif (layout := _elan_layout(first)) and (delimiter == "\t" or "duration" in layout[0]):
        places, tiers = layout
    else:
        return None
    lines = [(number, _split_elan(line, delimiter)) for number, line in raw[has_header:]]

    entries = []
    columns = {**places, **{f"tier {tier}": (place, "") for tier, place in tiers.items()}}
    for row in make_rows(name, lines, columns, "\t"):
        video = row.cells.get("video") or videos[row.line]
        start, stop = row.seconds("start"), row.seconds("stop")
        for tier in tiers:
            if label := row.cells[f"tier {tier}"]:
                entries.append(Entry(row, video, start, stop, label, row.cells.get("tier", tier)))
    return entries


def _split_elan(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, strict=True))
    except csv.Error:  # With tabs ELAN quotes nothing, so a stray quotation mark is text.
        cells = line.split(delimiter)
    return [_clean(cell) for cell in cells]


_Layout = tuple[dict[str, tuple[int, str]], dict[str, int]]


def _elan_header(name: str, header: list[str]) -> _Layout:
    """Find the times and the tiers of an export with a column for each tier."""
    places: dict[str, tuple[int, str]] = {}
    tiers = {}
    for place, cell in enumerate(header):
        if time := re.fullmatch("(Begin Time|End Time|Duration) - (.*)", cell):
            column = {"Begin Time": "start", "End Time": "stop"}.get(time[1], "duration")
            places.setdefault(column, (place, re.sub(r"\W", "", time[2].lower())))
        elif cell in ("File", "File Path"):
            places["video"] = place, ""
        elif cell:
            tiers[cell] = place
    if "stop" not in places:
        raise ValueError(f"{name}: Export from ELAN with the end time included.")
    return places, tiers


def _elan_layout(cells: list[str]) -> _Layout | None:
    """Find the columns of an export with no header, from its first row.

    They are the tier and the participant, the begin time, end time and duration in one or
    more forms each, the annotation and the file; all but the annotation are optional.
    """
    if VIDEO_SUFFIX.fullmatch(Path(cells[0]).suffix):
        return None
    forms = [
        next((i for i, (form, _) in enumerate(_ELAN_TIMES) if re.fullmatch(form, cell)), -1)
        for cell in cells
    ]
    for n_times, first, n_forms in itertools.product((3, 2), (0, 1, 2), (4, 3, 2, 1)):
        group, label = forms[first : first + n_forms], first + n_times * n_forms
        if label >= len(cells) or -1 in group or group != sorted(set(group)):
            continue
        if forms[first:label] != group * n_times:
            continue
        unit = _ELAN_TIMES[group[0]][1]
        times = zip(("start", "stop", "duration"), range(first, label, n_forms), strict=False)
        places = {column: (place, unit) for column, place in times}
        if n_times == 3 and unit != "frames":
            start, stop, duration = map(
                make_rows("", [(1, cells)], places, "\t")[0].seconds, places
            )
            if abs(stop - start - duration) > 0.002:
                continue
        elif unit == "msec" and n_forms == 1 and first < 2:
            continue  # Nothing shows that these whole numbers are milliseconds.
        if first:
            places["tier"] = 0, ""
        if cells[-1].lower().endswith(".eaf"):
            places["video"] = len(cells) - 1, ""
        return places, {"": label}
    return None
