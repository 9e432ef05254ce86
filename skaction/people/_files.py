"""Tracks in files: MOTChallenge text, and tables with a row for each box."""

import csv
import io
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from skaction._checks import check_at_least
from skaction.io import Track
from skaction.io._atomic import atomic_write
from skaction.io._box_columns import BOX_ROLES, find_box_roles, read_box
from skaction.io._cells import escape_formula, unescape_formula
from skaction.io._columns import (
    VOCABULARY,
    Choices,
    Column,
    ColumnsLike,
    check_choices,
    time_unit,
)
from skaction.io._file_names import FileNames
from skaction.io._path_column import read_paths
from skaction.io._samples import Box
from skaction.io._sheet import TableLike, cell_text, is_text_file, read_sheets, read_text
from skaction.io._spans import VideoClock, frame_time
from skaction.io._table import Row, Table, check_spellings, check_unused, read_table
from skaction.io._track import check_tracks

PathLike = str | os.PathLike[str]

_TRACK_NAMES = ["track", "track id", "tracker id", "tracking id", "object id", "identity"]
_VOCABULARY = {
    "path": VOCABULARY["path"],
    "track": [*_TRACK_NAMES, *VOCABULARY["group"][3:], "id"],
    "group": VOCABULARY["group"],
    "time": ["time", "timestamp", "t", "seconds", "sec", "time s", "time ms", "timestamp ms"],
    "frame": [f"frame {word}" for word in ("", "index", "idx", "id", "number", "num", "no", "nr")],
    **{role: VOCABULARY[role] for role in ("label", "fps", *BOX_ROLES)},
}
_REQUIRED = [("track",), ("frame", "time"), ("x0", "x_center")]
_MOT_ROLES = ("frame", "track", "x0", "y0", "width", "height", "considered")
_MOT_START = re.compile(r'[\s"]*(-?\d[-+.\de]*[,;\s"]+){2}')  # A frame and an id, not a header.
# A track is cut where it has no box for this many seconds, and this many of its usual gaps.
_LONG_GAP, _MANY_GAPS = 5.0, 10


@dataclass(frozen=True, eq=False)
class TrackRows:
    """A track, the video that it is of, and the row behind each of its boxes."""

    track: Track
    video: str | None
    rows: Sequence[Row]


def _mot_table(name: str, lines: list[str], first_line: str) -> Table:
    columns = {role: Column(role, (position,)) for position, role in enumerate(_MOT_ROLES)}
    # Beside semicolons or tabs, a comma is a decimal mark.
    delimiter = next((mark for mark in ";\t," if mark in first_line.strip()), None)
    table = Table(name, _MOT_ROLES, columns, delimiter=delimiter or " ")
    for number, line in enumerate(lines, 1):
        if any(cells := [cell_text(cell).strip('"') for cell in line.split(delimiter)]):
            row = table.add_row(number, cells)
            if not row.get("height"):
                raise row.error(
                    f"MOTChallenge text has frame, id, left, top, width and height, got {line!r}."
                )
    kept = [row for row in table.rows if not row.get("considered") or row.number("considered")]
    if 0 < len(kept) < len(table.rows):  # Some trackers write 0 for every score.
        warnings.warn(
            f"{name}: {len(table.rows) - len(kept)} boxes are left out, which a 0 in the seventh "
            "column marks as not to be considered.",
            stacklevel=5,
        )
        table.rows = kept
    return table


def _open_table(
    source: TableLike, choices: Choices, sheet: str | None, encoding: str
) -> tuple[Table, bool]:
    """Return the table, and whether it is MOTChallenge text."""
    if isinstance(source, str | os.PathLike) and is_text_file(source):
        lines = read_text(source, encoding).splitlines()
        first_line = next(filter(str.strip, lines), "")
        if _MOT_START.match(first_line):
            return _mot_table(os.fspath(source), lines, first_line), True
    advice = "MOTChallenge text has no header, and starts with a row of numbers."
    sheets = read_sheets(source, encoding, sheet)
    table = read_table(sheets, _VOCABULARY, _REQUIRED, choices, advice)
    if "time" in table.columns:
        column = table.columns["time"]
        column = replace(column, unit=time_unit(column.header))
        table.columns = {**table.columns, "time": column}
    check_unused(table, choices)
    return table, False


def _track_name(row: Row) -> str | int:
    text = unescape_formula(row.text("track"))
    if not re.fullmatch(r"-?(0|[1-9]\d*)(\.0*)?|\d\.\d+e\+\d+", text):
        return text
    if float(text) == -1:
        raise row.error("The track is -1, which marks a box that belongs to no track.")
    return int(float(text))


def _seconds(row: Row, fps: float | None, first_frame: int, clock: VideoClock | None) -> float:
    if "time" in row.table.columns:
        if (seconds := row.seconds("time")) < 0:
            raise row.error(f"The time must not be negative, got {seconds:g} s.")
        return seconds
    frame = row.number("frame") - first_frame
    if frame < 0 or not frame.is_integer():
        raise row.error(
            f"The frame must be a whole number from {first_frame} on, got {row.get('frame')!r}. "
            "Say which frame is the first with first_frame=."
        )
    if fps is not None:
        return frame / fps
    if not row.get("fps") and (clock is None or not os.path.exists(clock.path)):
        problem = "" if clock is None else f" There is no file {clock.path}."
        raise row.error(f"Frame numbers need video=, fps= or a column 'fps'.{problem}")
    return frame_time(row, frame, clock)


def _tracks_of(
    name: str | int, video: str | None, points: list[tuple[float, Box, Row]]
) -> list[TrackRows]:
    """Put one person's boxes in order, and cut them where the person is long gone."""
    points = sorted(points, key=lambda point: point[0])
    times, boxes, rows = zip(*points, strict=True)
    gaps = np.diff(times)
    for index in np.flatnonzero(gaps == 0):
        raise rows[index + 1].error(
            f"The track {name!r} has a box at that time already, in row {rows[index].line}."
        )
    usual_gap = np.quantile(gaps, 0.5, method="lower") if len(gaps) else 0.0
    cuts = 1 + np.flatnonzero(gaps > max(_LONG_GAP, _MANY_GAPS * usual_gap))
    return [
        TrackRows(Track(times[first:last], boxes[first:last], name), video, rows[first:last])
        for first, last in pairwise([0, *cuts, len(times)])
    ]


def _videos(
    table: Table, source: TableLike, video: PathLike | None, root: PathLike | None
) -> Sequence[tuple[Row, str | None]]:
    """Return the rows with their videos; given a `video`, only the rows that are about it."""
    path = None if video is None else os.fspath(video)
    if "path" not in table.columns:
        return [(row, path) for row in table.rows]
    if path is None:
        return list(zip(table.rows, read_paths(table, source, root), strict=True))
    names = sorted({row.text("path") for row in table.rows})
    found = [path] if path in names else FileNames(names).find(path, moved=True)
    if len(found) != 1:
        raise ValueError(f"{table.name}: {path!r} must be exactly one of the videos {names}.")
    return [(row, path) for row in table.rows if row.get("path") == found[0]]


def read_track_rows(
    source: TableLike,
    *,
    video: PathLike | None,
    root: PathLike | None,
    fps: float | None,
    first_frame: int | None,
    columns: ColumnsLike | None,
    sheet: str | None,
    encoding: str,
) -> list[TrackRows]:
    """Return the tracks of a file, in the order in which it first names them."""
    if fps is not None:
        check_at_least(fps, "fps", 1e-3)
    table, is_mot = _open_table(source, check_choices(columns, _VOCABULARY), sheet, encoding)
    # MOTChallenge counts frames and pixels from 1.
    first_pixel = int(is_mot)
    first_frame = int(is_mot) if first_frame is None else first_frame
    box_roles, clock_of = find_box_roles(table), cache(VideoClock)
    if not table.rows:
        return []
    check_spellings("track", [(row.text("track"), row.place) for row in table.rows])

    points = defaultdict(list)
    for row, path in _videos(table, source, video, root):
        if (box := read_box(row, box_roles)) is None:
            raise row.error("The box is empty.")
        x0, y0, x1, y1 = (side - first_pixel for side in box)
        if x0 >= x1 or y0 >= y1:
            raise row.error(f"A box needs a positive width and height, got the corners {box}.")
        seconds = _seconds(row, fps, first_frame, None if path is None else clock_of(path))
        points[_track_name(row), path].append((seconds, (x0, y0, x1, y1), row))
    return [part for key, own in points.items() for part in _tracks_of(*key, own)]


def read_tracks(
    source: TableLike,
    video: PathLike | None = None,
    *,
    fps: float | None = None,
    first_frame: int | None = None,
    columns: ColumnsLike | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8-sig",
) -> list[Track]:
    """Read one video's tracks from MOTChallenge text, or from a table with a row for each box.

    A table needs `track`, `frame` or `time`, and a box as in
    :func:`~skaction.datasets.load_table`. It may have `path` and `fps`. Where a track has no box
    for more than five seconds, and for ten times as long as usual, it is cut in two of one name.

    Parameters
    ----------
    source : str, Path or DataFrame
        A text or ``.xlsx`` file, or a DataFrame.
    video : str or Path, default=None
        The video, which gives each frame its time. It also chooses among the videos of a table.
    fps : float, default=None
        The rate at which frames were counted, in place of the video's own times.
    first_frame : int, default=None
        The number of the video's first frame: by default 1 in MOTChallenge text and 0 in a table.
    columns : dict, default=None
        Your headers for the names above, such as ``{"track": "animal"}``. The key "ignore" takes a
        list of headers to pass over.
    sheet : str, default=None
        The worksheet, if more than one holds a table.
    encoding : str, default="utf-8-sig"
        A text file's encoding.

    Returns
    -------
    list of Track
        Each has the name that the file gives it.

    See Also
    --------
    skaction.datasets.load_tracks : Tracks with labels, as training samples.
    write_tracks : Write such a table.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> from skaction.people import read_tracks
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "gt.txt")
    ...     _ = path.write_text("1,7,11,21,30,80,1,-1,-1,-1\\n26,7,61,21,30,80,1,-1,-1,-1\\n")
    ...     read_tracks(path, fps=25)
    [<Track 7: 2 boxes from 0 to 1 s>]
    """
    found = read_track_rows(
        source,
        video=video,
        root=None,
        fps=fps,
        first_frame=first_frame,
        columns=columns,
        sheet=sheet,
        encoding=encoding,
    )
    if len(videos := sorted({str(part.video) for part in found})) > 1:
        name = found[0].rows[0].table.name
        raise ValueError(f"{name} has the tracks of {videos}. Choose one with video=.")
    return [part.track for part in found]


def write_tracks(people: Iterable[Track], path: PathLike) -> None:
    """Write tracks as a CSV table with the columns track, time, x0, y0, x1 and y1.

    Parameters
    ----------
    people : list of Track
        The tracks of one video. One without a name gets its place in the list.
    path : str or Path
        The file, whose extension is ``.csv``.

    See Also
    --------
    read_tracks : Read them back.
    """
    tracks = check_tracks(people)
    if Path(path).suffix.lower() != ".csv":
        raise ValueError(f"{path}: The extension must be .csv.")
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["track", "time", "x0", "y0", "x1", "y1"])
    for track in tracks:
        name = escape_formula(str(track.name))
        for seconds, box in zip(track.times, track.boxes, strict=True):
            writer.writerow([name, f"{seconds:.6f}", *(f"{side:.2f}" for side in box)])
    with atomic_write(path) as file:
        file.write(text.getvalue().encode())
