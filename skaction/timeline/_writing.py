"""Write intervals as a table, for ELAN or BORIS, or as subtitles."""

import html
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from skaction.io._atomic import atomic_write
from skaction.timeline._coverage import is_point
from skaction.timeline._formats._boris_import import boris_rows
from skaction.timeline._formats._eaf_writing import as_eaf
from skaction.timeline._formats._spreadsheet import as_text, as_workbook, table_rows
from skaction.timeline._interval import Interval, check_intervals

_DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")
_POINT_SHOWN = 1000  # Milliseconds for which a point event's subtitle stays.


def write_intervals(
    intervals: Iterable[Interval], path: str | os.PathLike[str], *, format: str | None = None
) -> None:
    """Write intervals as a table, for ELAN or BORIS, or as subtitles to play over the video.

    :func:`read_intervals` gets back all that was written, except from subtitles. ELAN and BORIS
    keep times to the millisecond.

    Parameters
    ----------
    intervals : list of Interval
        What to write.
    path : str or Path
        Its extension sets the format: ``.csv``; ``.tsv`` or ``.txt`` with tabs; ``.xlsx``; and
        for one video, ELAN's ``.eaf`` or WebVTT's ``.vtt``. A table has the columns ``video``,
        ``start``, ``stop``, ``label`` and, if any interval has them, the score, subject, box and
        notes. Text that a spreadsheet would run as a formula gets a leading apostrophe.
    format : {"boris"}, default=None
        Write one video's events as the ``.xlsx`` worksheet that BORIS imports into an open
        observation.

    See Also
    --------
    read_intervals : The other way.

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
    if suffix in (".xlsx", ".eaf"):
        _check_fit_for_xml(checked)
    if format is not None:
        if (format, suffix) != ("boris", ".xlsx"):
            raise ValueError(f"format must be None, or 'boris' for an .xlsx file, got {format!r}.")
        content = as_workbook(boris_rows(_of_one_video(checked, "A BORIS table")))
    elif suffix in _DELIMITERS:
        content = as_text(table_rows(checked), _DELIMITERS[suffix])
    elif suffix == ".xlsx":
        content = as_workbook(table_rows(checked))
    elif suffix == ".eaf":
        content = as_eaf(_of_one_video(checked, "An ELAN file"), path)
    elif suffix == ".vtt":
        content = _webvtt(_of_one_video(checked, "A WebVTT file")).encode()
    else:
        raise ValueError(f"{path}: The extension must be .csv, .tsv, .txt, .xlsx, .eaf or .vtt.")
    with atomic_write(path) as file:
        file.write(content)


def _check_fit_for_xml(intervals: Sequence[Interval]) -> None:
    for interval in intervals:
        texts = [interval.video, interval.label, interval.subject, *interval.notes.values()]
        if any(_NOT_IN_XML.search(str(text)) for text in texts):
            raise ValueError(f"This format cannot hold the control character in {interval}.")


def _of_one_video(intervals: list[Interval], what: str) -> list[Interval]:
    if len({interval.video for interval in intervals}) > 1:
        raise ValueError(f"{what} is for one video. Write each video's intervals apart.")
    for interval in intervals:
        if interval.start < 0:
            raise ValueError(f"{what} has no times before 0, got {interval}.")
    return intervals


def _webvtt(intervals: Sequence[Interval]) -> str:
    def clock(milliseconds: int) -> str:
        minutes, rest = divmod(milliseconds, 60_000)
        return f"{minutes // 60:02d}:{minutes % 60:02d}:{rest / 1000:06.3f}"

    cues = ["WEBVTT\n"]
    for interval in sorted(intervals, key=lambda interval: interval.start):
        start = round(1000 * interval.start)
        stop = max(round(1000 * interval.stop), start + (_POINT_SHOWN if is_point(interval) else 1))
        text = str(interval.label)
        if interval.subject is not None:
            text = f"{interval.subject}: {text}"
        # An empty line would end the cue, and markup or "-->" would be acted on.
        label = html.escape(" ".join(text.splitlines()), quote=False)
        cues.append(f"{clock(start)} --> {clock(stop)}\n{label}\n")
    return "\n".join(cues)
