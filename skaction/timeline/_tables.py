"""Read and write tables of intervals."""

import csv
import html
import io
import os
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from skaction.io._atomic import atomic_write
from skaction.io._files import VIDEO_SUFFIX, list_folder
from skaction.timeline._exports import Entry, read_entries
from skaction.timeline._interval import Interval, VideoNames, check_intervals, find_overlaps

# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe leads.
_FORMULA = re.compile(r"['\s]*[=+\-@]")
_MAX_PROBLEMS = 20


def read_intervals(
    source: Any,
    *,
    videos: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = None,
    tier: str | None = None,
    encoding: str = "utf-8-sig",
) -> list[Interval]:
    """Read coded intervals from a spreadsheet's CSV, or an export of ELAN or BORIS.

    A table has the columns ``video``, ``start``, ``stop`` and ``label``, with times in seconds
    or h:mm:ss. Labels are always text, so "001" and "NA" stay as they are.

    Parameters
    ----------
    source : str, Path or DataFrame
        The table. ELAN's "Tab-delimited Text" and BORIS's "aggregated events" and "tabular
        events" are recognised by their layout.
    videos : path or list of paths, default=None
        The video files, or a folder that holds them. Each name in the table becomes the path
        of the file that it stands for, whatever its folder, extension and letter case. A table
        that names no video is about the only one given, or else the one named like the table.
        With `None`, names are kept as they are written, and no file is looked for.
    tier : str, default=None
        Read only this ELAN tier or BORIS subject.
    encoding : str, default="utf-8-sig"
        The file's encoding. The default reads UTF-8 with or without a byte order mark.

    Returns
    -------
    list of Interval
        In the table's order.

    Raises
    ------
    ValueError
        Naming the rows whose interval is reversed or overlaps another, or whose video is not
        among `videos`.

    Examples
    --------
    >>> import pandas as pd
    >>> from skaction.timeline import read_intervals
    >>> table = pd.DataFrame({"Start": ["1:02"], "End": ["1:04.5"], "Label": ["wave"]})
    >>> read_intervals(table)
    [Interval(video=None, start=62.0, stop=64.5, label='wave', score=None)]
    """
    entries = read_entries(source, encoding)
    if tier is not None:
        tiers = sorted({entry.tier for entry in entries} - {""})
        if tier not in tiers:
            raise ValueError(f"The table has no tier or subject {tier!r}, only {tiers}.")
        entries = [entry for entry in entries if entry.tier == tier]

    names, problems = _find_videos(entries, videos)
    intervals = []
    for row, video, start, stop, label, _ in entries:
        score = row.number("score") if row.cells.get("score") else None
        intervals.append(Interval(names[video], start, stop, _unescape(label), score))
        if start < 0:
            problems.append((row.line, f"The start, {start:g} s, is before the video's."))
        elif stop <= start:
            problems.append(
                (row.line, f"The stop, {stop:g} s, is not after the start, {start:g} s.")
            )
    for index, other in find_overlaps(intervals):
        this, that = entries[index], entries[other]
        message = f"{this.label!r} at {this.start:g} s overlaps row {that.row.line}."
        if this.tier != that.tier:
            message += f" Choose tier={this.tier!r} or tier={that.tier!r}."
        problems.append((this.row.line, message))
    if problems:
        name = entries[0].row.table.name
        lines = [f"{name}, row {line}: {message}" for line, message in sorted(problems)]
        if len(lines) > _MAX_PROBLEMS:
            lines[_MAX_PROBLEMS:] = [f"... and {len(lines) - _MAX_PROBLEMS} more."]
        raise ValueError("\n".join(lines))
    return intervals


def _list_videos(folder: Path) -> list[Path]:
    found = []
    for path in list_folder(folder):
        if path.is_dir() and not path.is_symlink():
            found += _list_videos(path)
        elif VIDEO_SUFFIX.fullmatch(path.suffix):
            found.append(path)
    return found


def _find_videos(
    entries: Sequence[Entry], videos: Any
) -> tuple[dict[str, str | None], list[tuple[int, str]]]:
    """Map each name in the table to its video, and list the rows where that fails."""
    if isinstance(videos, str | os.PathLike):
        os.stat(videos)
        videos = _list_videos(Path(videos)) if os.path.isdir(videos) else [videos]
    paths = [] if videos is None else [os.fspath(video) for video in videos]
    index = VideoNames(paths)
    names: dict[str, str | None] = {}
    problems = []
    some_named = any(entry.video for entry in entries)
    for row, video, *_ in entries:
        if some_named and not video:
            problems.append((row.line, "The video is empty."))
            names[video] = None
        elif video not in names:
            name = _unescape(video)
            names[video] = name or None
            if videos is None:
                continue
            wanted = name or Path(row.table.name).stem
            found = paths if len(paths) == 1 and not name else index.find(wanted, moved=True)
            if len(found) == 1:
                names[video] = found[0]
            elif found:
                problems.append((row.line, f"{wanted!r} could be {found[0]} or {found[1]}."))
            else:
                problems.append((row.line, f"None of the {len(paths)} videos is {wanted!r}."))
    return names, problems


def _escape(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def _unescape(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text


def write_intervals(intervals: Iterable[Interval], path: str | os.PathLike[str]) -> None:
    """Write intervals as a table, or as subtitles to play over the video.

    Parameters
    ----------
    intervals : list of Interval
        What to write.
    path : str or Path
        Its extension sets the format: ``.csv``; ``.tsv`` or ``.txt`` with tabs; or ``.vtt``,
        WebVTT subtitles for one video. A table has the columns ``video``, ``start``, ``stop``,
        ``label`` and, if any interval has one, ``score``. Text that a spreadsheet would run as
        a formula gets a leading apostrophe, which :func:`read_intervals` takes off again.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> from skaction.timeline import Interval, write_intervals
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_intervals([Interval("lab.mp4", 62, 64.5, "wave")], f"{folder}/lab.vtt")
    ...     Path(folder, "lab.vtt").read_text().splitlines()
    ['WEBVTT', '', '00:01:02.000 --> 00:01:04.500', 'wave']
    """
    checked, path = check_intervals(intervals), Path(path)
    suffix = path.suffix.lower()
    if suffix == ".vtt":
        content = _webvtt(checked).encode()
    elif suffix in (".csv", ".tsv", ".txt"):
        text = _table(checked, "," if suffix == ".csv" else "\t")
        # Without a byte order mark, Excel reads anything beyond ASCII in a legacy encoding.
        content = text.encode("ascii" if text.isascii() else "utf-8-sig")
    else:
        raise ValueError(f"{path}: The extension must be .csv, .tsv, .txt or .vtt.")
    with atomic_write(path) as file:
        file.write(content)


def _seconds(value: float) -> Decimal:
    """Spell a time exactly, and never as 1.125, which in some countries is 1125."""
    return Decimal(re.sub(r"(\.\d{3})$", r"\g<1>0", repr(value)))


def _table(intervals: Sequence[Interval], delimiter: str) -> str:
    n_columns = 5 if any(interval.score is not None for interval in intervals) else 4
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerow(Interval._fields[:n_columns])
    writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    for video, start, stop, label, score in intervals:
        cells = _escape(video or ""), _seconds(start), _seconds(stop), _escape(str(label))
        writer.writerow((*cells, "" if score is None else float(score))[:n_columns])
    return text.getvalue()


def _webvtt(intervals: Sequence[Interval]) -> str:
    if len({interval.video for interval in intervals}) > 1:
        raise ValueError("A WebVTT file is for one video. Write each video's intervals apart.")

    def clock(milliseconds: int) -> str:
        minutes, rest = divmod(milliseconds, 60_000)
        return f"{minutes // 60:02d}:{minutes % 60:02d}:{rest / 1000:06.3f}"

    cues = ["WEBVTT\n"]
    for interval in sorted(intervals, key=lambda interval: interval.start):
        if interval.start < 0:
            raise ValueError(f"WebVTT has no times before 0, got {interval}.")
        start = round(1000 * interval.start)
        stop = max(round(1000 * interval.stop), start + 1)
        # An empty line would end the cue, and markup or "-->" would be acted on.
        label = html.escape(" ".join(str(interval.label).splitlines()), quote=False)
        cues.append(f"{clock(start)} --> {clock(stop)}\n{label}\n")
    return "\n".join(cues)
