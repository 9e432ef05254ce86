"""What ELAN's own files and its text exports share."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PureWindowsPath
from typing import NamedTuple
from urllib.parse import unquote

from skaction.io._columns import Choices, check_choices, match_header
from skaction.io._files import VIDEO_SUFFIX
from skaction.io._table import Table
from skaction.timeline._formats._details import parse_details
from skaction.timeline._formats._entry import NOTES, Entry, Recordings, Request

# In the files that skaction writes, the types of tier that mean more than a label.
POINT_TYPE = "skaction point event"
DETAILS = {f"skaction {name}": name for name in ("score", "box", *NOTES) if name != "tier"}

_HEADER = ["Tier", "Participant", "Annotator", "Annotation"]
_VOCABULARY = {"tier": ["tier"], "group": ["participant"], "label": ["annotation"]}


class Medium(NamedTuple):
    """A linked video or sound, and the time in it, in seconds, at which ELAN's clock starts."""

    name: str
    offset: float


class Annotation(NamedTuple):
    """One annotation, on its video's clock."""

    line: int
    video: str
    start: float
    stop: float
    text: str
    tier: str
    participant: str = ""
    annotator: str = ""
    details: Mapping[str, str] = {}  # Any of `DETAILS`.


def linked_medium(url: str, offset_ms: str) -> Medium:
    """Return a medium from the URL and the offset that ELAN writes."""
    name = re.sub(r"^file:(//)?(/(?=[A-Za-z]:))?", "", url)
    return Medium(unquote(name), int(offset_ms) / 1000)


def choose_video(media: Sequence[Medium], recordings: Recordings) -> Medium | None:
    """Return the first linked medium that the user has, or else the first that is a video."""
    passed = [medium for medium in media if recordings.has(medium.name)]
    videos = [m for m in media if VIDEO_SUFFIX.fullmatch(PureWindowsPath(m.name).suffix)]
    return next(iter(passed or videos), None)


def as_entries(name: str, annotations: Iterable[Annotation], request: Request) -> list[Entry]:
    """Return annotations as the rows of a table, so that `columns=` and `select=` apply."""
    choices = check_choices(request.columns, _VOCABULARY)
    # The tier stays the tier, even if it is also chosen as the label.
    usual = match_header(_HEADER, _VOCABULARY, Choices()).columns
    table = Table(name, _HEADER, usual | match_header(_HEADER, _VOCABULARY, choices).columns)
    table.check_has(choices)
    entries = []
    for note in annotations:
        row = table.add_row(note.line, [note.tier, note.participant, note.annotator, note.text])
        notes = {"tier": note.tier, **note.details}
        with row.reading("score or box"):
            score, box = parse_details(notes.pop("score", ""), notes.pop("box", ""))
        start, stop = round(note.start, 6), round(note.stop, 6)
        label, subject = row.get("label"), row.get("group")
        notes = {name: text for name, text in notes.items() if text}
        entries.append(Entry(row, note.video, start, stop, label, subject, score, box, notes))
    return entries
