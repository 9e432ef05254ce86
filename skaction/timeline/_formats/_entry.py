"""What every format's reader is given, and what it returns."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from skaction.io._columns import ColumnsLike
from skaction.io._file_names import FileNames, walk_files
from skaction.io._files import VIDEO_SUFFIX
from skaction.io._samples import Box
from skaction.io._spans import VideoClock
from skaction.io._table import Row

VideosLike: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
#: The keys of `Interval.notes`, each with its header in a table.
NOTES = {
    "tier": "tier",
    "category": "behavioral category",
    "modifiers": "modifiers",
    "observation": "observation id",
}


@dataclass(frozen=True)
class Entry:
    """An interval as a file gives it. A point event stops when it starts.

    Attributes
    ----------
    row : Row
        The row to blame, and to select by.
    video : str
        The video's name as it is written, or "".
    start, stop : float
        Seconds on that video's clock; NaN where the file gives none.
    label, subject : str
        As they were before any escaping. The subject may be "".
    score : float or None
        A model's score.
    box : tuple of 4 floats or None
        The part of the picture.
    notes : dict
        Those of `NOTES` that the file gives.
    is_watched_time : bool
        Whether this is no behaviour, but a stretch that the file says was coded.
    """

    row: Row
    video: str
    start: float
    stop: float
    label: str
    subject: str = ""
    score: float | None = None
    box: Box | None = None
    notes: dict[str, str] = field(default_factory=dict)
    is_watched_time: bool = False


def notes_of(row: Row) -> dict[str, str]:
    """Return the notes that a row has cells for."""
    return {role: row.get(role) for role in NOTES if row.get(role)}


class Recordings:
    """The videos that the user passed, if any, by the names that a table has for them."""

    def __init__(self, videos: VideosLike | None, table_name: str) -> None:
        self.are_given = videos is not None
        self.paths = [] if videos is None else _list_videos(videos)
        self._index = FileNames(self.paths)
        self._namesake = Path(table_name).stem
        if not self.has(self._namesake):  # DeepEthogram calls the table of a.mp4 a_labels.csv.
            self._namesake = re.sub(r"_(labels|predictions)$", "", self._namesake)
        self._clocks = {path: VideoClock(path) for path in self.paths}

    def has(self, name: str) -> bool:
        """Tell whether any of the videos goes by a name."""
        return bool(self._index.find(name, moved=True))

    def find(self, name: str) -> str | None:
        """Return the path that a name stands for; without videos, the name itself."""
        if not self.are_given:
            return name or None
        if not name and len(self.paths) == 1:
            return self.paths[0]
        wanted = name or self._namesake
        if (path := self._index.find_moved(wanted)) is None:
            raise ValueError(f"None of the {len(self.paths)} videos is {wanted!r}.")
        return path

    def clock(self, name: str) -> VideoClock | None:
        """Return the clock of a name's video, if there is exactly one such video."""
        if not name and len(self.paths) == 1:
            return self._clocks[self.paths[0]]
        found = self._index.find(name or self._namesake, moved=True)
        return self._clocks[found[0]] if len(found) == 1 else None

    def length(self, name: str) -> float | None:
        """Return the seconds that a name's video lasts, if it is there to be measured."""
        clock = self.clock(name)
        return None if clock is None else clock.length


def _list_videos(videos: VideosLike) -> list[str]:
    if not isinstance(videos, str | os.PathLike):
        return [os.fspath(video) for video in videos]
    os.stat(videos)
    if not os.path.isdir(videos):
        return [os.fspath(videos)]
    return [str(file) for file in walk_files(Path(videos)) if VIDEO_SUFFIX.fullmatch(file.suffix)]


@dataclass(frozen=True)
class Request:
    """What the user said about a source.

    Attributes
    ----------
    recordings : Recordings
        The videos.
    columns : dict or None
        The user's headers for each role.
    selected_by : list of str
        The headers by which rows will be selected.
    """

    recordings: Recordings
    columns: ColumnsLike | None
    selected_by: Collection[str]
