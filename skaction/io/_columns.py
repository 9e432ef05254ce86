"""What a table's headers mean: one vocabulary for every reader."""

import itertools
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from skaction.io._cells import FRAMES, TIME_UNITS

# What a user passes as `columns=`.
ColumnsLike: TypeAlias = Mapping[str, str | Sequence[str]]
# For each role that a column can play, its names, best first. Names joined by "|" are equally
# good, so a table that has two of them is ambiguous.
Vocabulary: TypeAlias = Mapping[str, Sequence[str]]


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _combined(firsts: str, seconds: str) -> list[str]:
    return [" ".join(pair) for pair in itertools.product(_names(firsts), _names(seconds))]


def _time_names(words: str) -> list[str]:
    return _combined(words, ", time, timestamp") + _combined("time, timestamp, t", words)


def _box_names(words: str) -> list[str]:
    return _combined(", box, bbox, bb", words)


VOCABULARY: Vocabulary = {
    "path": [
        *_names("path, file path, file, file name, video, image, clip, photo, recording"),
        *_combined("media file, video file, image file", "name, path,"),
        *_combined("video, image, img, clip, photo, recording", "path, name, id"),
    ],
    "label": _names(
        "label, behavior|behaviour|action|activity|class, target, annotation, gesture, event, "
        "class name, label name, action name, action label, category"
    ),
    "group": [
        *_names("group, groups, group id"),
        *_combined(
            "person, subject, participant, actor, subj, performer, signer, patient, individual",
            ", id, name, number, no, nr, code",
        ),
    ],
    "start": [*_time_names("start, begin, onset"), *_names("from, first")],
    "stop": [*_time_names("stop, end, offset, finish"), *_names("to, last")],
    "duration": _names("duration, dur, length, bout time, bout duration"),
    "fps": _names("fps, frame rate"),
    # In "x1, y1, x2, y2" the first corner is x1, so x0 takes that name if it finds no better.
    "x0": _box_names("x0, xmin, left, xtl, x, x1"),
    "y0": _box_names("y0, ymin, top, ytl, y, y1"),
    "x1": _box_names("x1, xmax, right, xbr, x2"),
    "y1": _box_names("y1, ymax, bottom, ybr, y2"),
    "x_center": _box_names("x center, x centre, center x, centre x, cx, xc"),
    "y_center": _box_names("y center, y centre, center y, centre y, cy, yc"),
    "width": _combined("box, bbox, bb,", "w, width"),
    "height": _combined("box, bbox, bb,", "h, height"),
    "split": _names("split, subset"),
    "tier": ["tier"],
    "score": ["score"],
}
TIME_ROLES = ("start", "stop", "duration")
# Other keys of `columns=`: the role that each stands for, and the unit that it implies.
_ALIASES = {
    "video": ("path", None),
    "subject": ("group", None),
    "start_frame": ("start", FRAMES),
    "stop_frame": ("stop", FRAMES),
}
_FRAME_SPELLINGS = _combined("frame, frames", ", index, idx, id, number, num, no, nr")

_ID = r"( ?(id|ids|name|number|num|no|nr|code|index|idx|key|\d+))*"
# Each is searched for in a header's words, in lower case with single spaces between them.
_LOOKS = {
    "a person": re.compile(
        r"\b(group|subject|subj|sub|sbj|participant|person|actor|performer|signer|speaker|patient"
        r"|individual|user|volunteer|child|infant|student|worker|player|athlete|driver|animal"
        r"|mouse|rat|track|tracking|identity|who|pid|sid|uid|proband|versuchsperson|sujet|sujeto"
        rf"|persona|personne|teilnehmer)s?{_ID}$"
    ),
    "a recording": re.compile(r"^(source |original )?(video|recording|vid)( ?(id|name))?$"),
    "a time": re.compile(
        r"\b(start|begin|onset|offset|duration|time|frame(?! ?(rate|width|height|size)))"
        r"|\b(stop|end|finish|until|dur|ts|sec|secs|seconds|ms|msec|minutes|anfang|ende|dauer"
        r"|zeit|début|debut|fin|durée|temps|inicio|duración|tiempo)\b"
        r"|^(from|to|in|out|[ts] ?\d?|e|t ?(min|max|start|end|stop)|in ?point|out ?point"
        r"|segments?|intervals?|span|range|length|second|minute|von|bis)$"
    ),
    "a box": re.compile(
        r"\b(b?box|b?boxes|bb|bndbox|roi|rect|rectangle|crop|coords|coordinates|xywh|xyxy)\b"
        r"|\b[xy] ?(min|max|cent(er|re)|\d)\b|\b(min|max|cent(er|re)|left|right|pos) ?[xy]\b"
        r"|^([xy]|c[xy]|[xy](c|tl|br)|left|top|right|bottom)$"
    ),
}


def plain(text: str) -> str:
    """Return text in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def _words(header: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", header))
    return re.findall(r"[^\W_]+", spaced.casefold())


def _split_bracket(header: str) -> tuple[str, str]:
    """Split "Start (in ms)" into "Start" and "ms"."""
    text = unicodedata.normalize("NFKC", header)
    if parts := re.fullmatch(r"([^(\[]+)[(\[](?:in )?(.*)[)\]]", text):
        return parts[1], plain(parts[2].replace("%", "percent"))
    return header, ""


_UNIT_NAMES = {unit: unit for unit in TIME_UNITS if unit} | {
    plain(spelling): FRAMES for spelling in _FRAME_SPELLINGS
}


def looks_like(header: str) -> str | None:
    """Return what a header seems to be about, if it is something that changes a sample."""
    words = " ".join(_words(_split_bracket(header)[0]))
    for subject, pattern in _LOOKS.items():
        if pattern.search(words):
            return subject
    return None


def _readings(header: str, is_time: bool) -> Iterator[tuple[str, str]]:
    """Yield each way to take a header apart into a name and a unit."""
    name, bracket = _split_bracket(header)
    name = plain(name)
    if not is_time:
        yield plain(header), ""
        yield name, bracket
        return
    yield name, _UNIT_NAMES.get(bracket, bracket)
    for spelling, unit in _UNIT_NAMES.items():
        if name.endswith(spelling):
            yield name.removesuffix(spelling), unit
            yield name.removesuffix(f"in{spelling}"), unit
        if len(spelling) > 1 and name.startswith(spelling):
            yield name.removeprefix(spelling), unit


def time_unit(header: str) -> str:
    """Return the unit in a header of any name, such as "ms" in "cue_ms"."""
    name, bracket = _split_bracket(header)
    if bracket:
        return _UNIT_NAMES.get(bracket, bracket)
    words = _words(name)
    for first in range(1, len(words)):
        if (ending := "".join(words[first:])) in _UNIT_NAMES:
            return _UNIT_NAMES[ending]
    return FRAMES if "frame" in plain(name) else ""


@dataclass(frozen=True)
class Column:
    """Where a role's text is. The cells at several positions are joined by spaces."""

    header: str
    positions: tuple[int, ...]
    unit: str = ""


@dataclass(frozen=True)
class Choices:
    """A user's `columns=`, checked.

    Attributes
    ----------
    headers : dict
        The headers that are to play each role.
    units : dict
        The unit of each role whose key states one.
    ignored : list of str
        The headers to pass over.
    """

    headers: dict[str, list[str]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)


def as_list(names: str | Sequence[str]) -> list[str]:
    """Return one name or several as a list."""
    if isinstance(names, str) or not hasattr(names, "__iter__"):
        return [str(names)]
    return [str(name) for name in names]


def check_choices(columns: ColumnsLike | None, vocabulary: Vocabulary) -> Choices:
    """Check `columns=` against the roles that a reader has."""
    choices = Choices()
    for key, headers in (columns or {}).items():
        role, unit = _ALIASES.get(key, (key, None))
        if key == "ignore":
            choices.ignored.extend(as_list(headers))
        elif role in vocabulary and as_list(headers):
            choices.headers[role] = as_list(headers)
            if unit:
                choices.units[role] = unit
        else:
            aliases = [alias for alias, (role, _) in _ALIASES.items() if role in vocabulary]
            raise ValueError(
                f"columns has the entry {key!r}: {headers!r}. It gives headers for "
                f"{[*vocabulary, *aliases, 'ignore']}."
            )
    return choices


def find_named(header: Sequence[str], name: str) -> list[int]:
    """Return the positions of the headers that a user means by `name`."""
    exact = [i for i, cell in enumerate(header) if cell == name]
    alike = [i for i, cell in enumerate(header) if plain(cell) == plain(name)]
    without_unit = [i for i, cell in enumerate(header) if plain(name) in _bare_names(cell)]
    return exact or alike or without_unit


def _bare_names(header: str) -> set[str]:
    return {name for name, _ in _readings(header, is_time=True)}


@dataclass(frozen=True)
class Match:
    """What one row means if it is the header.

    Attributes
    ----------
    columns : dict
        The column that plays each role.
    runners_up : dict
        The other columns whose names fit each role.
    ties : dict
        For each role that several columns fit equally well, their headers.
    """

    columns: dict[str, Column] = field(default_factory=dict)
    runners_up: dict[str, list[Column]] = field(default_factory=dict)
    ties: dict[str, list[str]] = field(default_factory=dict)


def match_header(header: Sequence[str], vocabulary: Vocabulary, choices: Choices) -> Match:
    """Give each role the column that the user chose, or else the one with its best name."""
    match = Match()
    taken = {position for name in choices.ignored for position in find_named(header, name)}
    for role, names in choices.headers.items():
        found = [find_named(header, name) for name in names]
        if not all(found):
            continue
        column = Column(header[found[0][0]], tuple(positions[0] for positions in found))
        if role in TIME_ROLES:
            column = replace(column, unit=choices.units.get(role) or time_unit(column.header))
        match.columns[role] = column
        taken.update(column.positions)
        if len(found[0]) > 1:
            match.ties[role] = [header[position] for position in found[0]]

    for role, synonyms in vocabulary.items():
        ranked = _ranked_columns(header, synonyms, role in TIME_ROLES, taken)
        if ranked and role not in choices.headers:
            best_rank, best = ranked.pop(0)
            match.columns[role] = best
            taken.update(best.positions)
            tied = [c.header for rank, c in ranked if rank == best_rank and c.unit == best.unit]
            if tied:
                match.ties[role] = [best.header, *tied]
        match.runners_up[role] = [column for _, column in ranked]
    return match


def _ranked_columns(
    header: Sequence[str], names: Sequence[str], is_time: bool, taken: set[int]
) -> list[tuple[int, Column]]:
    """List the free columns that have one of `names`, best first, and frames last."""
    ranks: dict[str, int] = {}
    for rank, equals in enumerate(names):
        for name in equals.split("|"):
            ranks.setdefault(plain(name), rank)
    found = []
    for position, cell in enumerate(header):
        if position in taken:
            continue
        for name, unit in _readings(cell, is_time):
            # "first frame" is a time, but "first" alone is more often part of a name.
            if name in ranks and (unit or name not in ("first", "last")):
                found.append((ranks[name], Column(cell, (position,), unit)))
                break

    def preference(candidate: tuple[int, Column]) -> tuple[bool, int, bool]:
        rank, column = candidate
        return column.unit == FRAMES, rank, is_time and not column.unit

    return sorted(found, key=preference)
