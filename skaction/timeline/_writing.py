"""Write intervals as a table or as subtitles."""

import csv
import html
import io
import os
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path

from skaction.io._atomic import atomic_write
from skaction.timeline._interval import Interval, check_intervals

# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe leads.
_FORMULA = re.compile(r"['\s]*[=+\-@]")


def _escape(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescape(text: str) -> str:
    """Take off the apostrophe that kept a cell from being run as a formula."""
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
