"""Tracks with labels, as training samples."""

import os
from collections.abc import Iterator
from itertools import groupby

import numpy as np
from sklearn.utils import Bunch

from skaction.io import Clip
from skaction.io._columns import ColumnsLike
from skaction.io._sheet import TableLike
from skaction.io._table import Row, check_spellings
from skaction.people._files import TrackRows, read_track_rows


def _labelled_runs(part: TrackRows, fps: float | None) -> Iterator[tuple[Clip, Row]]:
    """Yield a clip for each run of rows with one label, and the run's first row."""
    times, stop = part.track.times, 0
    for label, run in groupby(part.rows, key=lambda row: row.get("label")):
        start, stop = stop, stop + len(list(run))
        row = part.rows[start]
        if not label:
            continue
        if len(times) == 1:
            raise row.error(f"The track {part.track.name!r} has only one box, so it lasts no time.")
        rate = fps or (row.number("fps") if row.get("fps") else None)
        end = times[stop] if stop < len(times) else None
        yield Clip(part.video, times[start], end, part.track, rate), row


def load_tracks(
    source: TableLike,
    video: str | os.PathLike[str] | None = None,
    *,
    root: str | os.PathLike[str] | None = None,
    fps: float | None = None,
    first_frame: int | None = None,
    columns: ColumnsLike | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8-sig",
) -> Bunch:
    """List samples from a table of tracks that has a label column.

    Each run of a track's rows with one label is a sample, which lasts until the track's next row.
    Rows with an empty label give none.

    Parameters
    ----------
    source : str, Path or DataFrame
        A table as for :func:`~skaction.people.read_tracks`, with a column `label`. It may have
        `path` and `group`.
    video : str or Path, default=None
        The video, if the table names none; or the one of its videos to take.
    root : str or Path, default=None
        The folder that the table's paths start from, as in `load_table`.
    fps, first_frame, columns, sheet, encoding
        As in :func:`~skaction.people.read_tracks`.

    Returns
    -------
    Bunch
        `data` (a `Clip` along its track for each sample), `target` and `groups`. Without a group
        column, the samples of one track form a group.

    See Also
    --------
    load_table : Samples with a fixed box.
    """
    parts = read_track_rows(
        source,
        video=video,
        root=root,
        fps=fps,
        first_frame=first_frame,
        columns=columns,
        sheet=sheet,
        encoding=encoding,
    )
    if any(part.video is None for part in parts):
        raise ValueError(f"{parts[0].rows[0].table.name} has no column 'path'. Pass video=.")
    clips, rows, groups = [], [], []
    for part in parts:
        for clip, row in _labelled_runs(part, fps):
            has_groups = "group" in row.table.columns
            clips.append(clip)
            rows.append(row)
            groups.append(row.text("group") if has_groups else f"{part.video}: {part.track.name}")
    if not clips:
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else "The DataFrame"
        raise ValueError(
            f"{name} has no labels. Name their column with columns={{'label': ...}}, or read "
            "tracks without labels with skaction.people.read_tracks."
        )
    check_spellings("label", [(row.get("label"), row.place) for row in rows])
    labels = np.array([row.get("label") for row in rows])
    return Bunch(data=clips, target=labels, groups=np.array(groups))
