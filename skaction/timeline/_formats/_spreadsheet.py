"""A table of the user's own making, with one interval in each row."""

from collections.abc import Sequence

from skaction.io._columns import VOCABULARY, check_choices
from skaction.io._sheet import Sheet
from skaction.io._spans import check_time_columns, read_span
from skaction.io._table import check_unused, read_table
from skaction.timeline._formats._entry import Entry, Request
from skaction.timeline._writing import unescape

_ROLES = ("label", "group", "tier", "start", "stop", "duration", "fps", "score")
_VOCABULARY = {
    "path": ["video", *VOCABULARY["path"]],  # The header that write_intervals gives it.
    **{role: VOCABULARY[role] for role in _ROLES},
}
_REQUIRED = [("start",), ("stop", "duration"), ("label",)]
_ADVICE = "Each row must be an interval: a row for each frame or for each moment is not read."


def read_spreadsheet(sheets: Sequence[Sheet], request: Request) -> list[Entry]:
    """Read a table by the vocabulary that `load_table` has too."""
    choices = check_choices(request.columns, _VOCABULARY)
    table = read_table(sheets, _VOCABULARY, _REQUIRED, choices, _ADVICE)
    check_unused(table, choices, request.selected_by)
    check_time_columns(table)
    entries = []
    for row in table.rows:
        video = unescape(row.get("path"))
        start, stop = read_span(row, request.recordings.clock(video))
        if start is None or stop is None:
            raise row.error(f"The {'start' if start is None else 'stop'} is empty.")
        entries.append(Entry(row, video, start, stop))
    return entries
