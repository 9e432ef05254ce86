"""The formats of coded intervals. Each is identified here, once, and has a module of its own.

A format's reader takes its source and a `Request`, and returns a list of `Entry`: all that the
file holds, points and overlaps included, on each video's own clock.
"""

import os
from pathlib import Path

from skaction.io._sheet import TableLike, is_text_file, read_sheets, read_text, text_sheets
from skaction.timeline._formats._boris import is_boris, read_boris
from skaction.timeline._formats._boris_import import is_boris_import, read_boris_import
from skaction.timeline._formats._eaf import read_eaf
from skaction.timeline._formats._elan_text import is_elan_text, read_elan_text
from skaction.timeline._formats._entry import Entry, Request
from skaction.timeline._formats._per_frame import is_per_frame, read_per_frame
from skaction.timeline._formats._spreadsheet import is_spreadsheet, read_spreadsheet

_CONVERT = "Convert it to a table with the columns video, start, stop and label."
# What a file is, by its extension, and what to do about it.
_UNREAD_SUFFIXES = {
    ".json": f"JSON annotations are not read. {_CONVERT}",
    ".jsonl": f"JSON annotations are not read. {_CONVERT}",
    ".xml": f"XML annotations are not read, except ELAN's .eaf. {_CONVERT}",
    ".anvil": f"ANVIL's XML is not read. {_CONVERT}",
    ".textgrid": f"Praat's TextGrid is not read. {_CONVERT}",
    ".srt": f"Subtitles are not read. {_CONVERT}",
    ".vtt": f"WebVTT subtitles are not read. {_CONVERT}",
    ".boris": "This is a BORIS project, in JSON. Export its aggregated events from BORIS.",
    ".opf": f"Datavyu's projects are not read. {_CONVERT}",
}


def read_entries(
    source: TableLike, request: Request, encoding: str, sheet: str | None
) -> list[Entry]:
    """Read a file or a DataFrame in whichever format it has."""
    if is_text_file(source):
        name = os.fspath(source)
        suffix = Path(name).suffix.lower()
        if suffix == ".eaf":
            return read_eaf(name, request)
        if suffix in _UNREAD_SUFFIXES:
            raise ValueError(f"{name}: {_UNREAD_SUFFIXES[suffix]}")
        text = read_text(name, encoding)
        if text.startswith(("# CSV_HEADER", "# Exported using VGG Image Annotator")):
            raise ValueError(f"{name}: The CSV of VIA is not read. {_CONVERT}")
        if is_elan_text(text):
            return read_elan_text(name, text, request)
        sheets = text_sheets(name, text)
    else:
        sheets = read_sheets(source, encoding, sheet)
    if is_boris(sheets):
        return read_boris(sheets, request)
    if is_boris_import(sheets):
        return read_boris_import(sheets, request)
    if not is_spreadsheet(sheets, request) and is_per_frame(sheets):
        return read_per_frame(sheets, request)
    return read_spreadsheet(sheets, request)
