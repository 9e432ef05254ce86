"""A table of paths and labels."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from skaction.io import Clip, Person
from skaction.io._box_columns import find_box_roles, read_box
from skaction.io._columns import VOCABULARY, ColumnsLike, check_choices
from skaction.io._files import IMAGE_SUFFIX, VIDEO_SUFFIX
from skaction.io._path_column import read_paths
from skaction.io._sheet import TableLike, read_sheets, with_index_as_columns
from skaction.io._spans import VideoClock, check_time_columns, read_span
from skaction.io._table import Row, Table, check_spellings, check_unused, read_table

_VOCABULARY = {role: names for role, names in VOCABULARY.items() if role not in ("tier", "score")}


def load_table(
    source: TableLike,
    *,
    root: str | os.PathLike[str] | None = None,
    columns: ColumnsLike | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8-sig",
) -> Bunch:
    """List samples from a table, one row each.

    The table needs the columns `path` and `label`. It may have `group`, `split`, `start` with
    `stop` or `duration`, `fps`, and a box: `x0`, `y0`, `x1`, `y1`, or `width` and `height` with
    `x0`, `y0` or `x_center`, `y_center`. Letter case, common synonyms, units in headers, titles
    above the header, semicolons, tabs and decimal commas are understood. An unused column that
    looks like a person, a recording, a time or a box is an error.

    Parameters
    ----------
    source : str, Path or DataFrame
        A CSV, tab-separated or ``.xlsx`` file, or a DataFrame.
    root : str or Path, default=None
        The folder that relative paths start from: by default the file's own, or for a
        DataFrame the working directory. If it is given, a path that leads nowhere, such as one
        from another machine, is looked for below it.
    columns : dict, default=None
        Your headers for the names above, such as ``{"group": "camera"}``. The keys
        "start_frame" and "stop_frame" take frame numbers, and "ignore" a list of headers to
        pass over.
    sheet : str, default=None
        The worksheet, if more than one holds a table.
    encoding : str, default="utf-8-sig"
        A text file's encoding, such as "cp1252" or "utf-16".

    Returns
    -------
    Bunch
        `data` (paths, or `Person` or `Clip` where a row has a box or times), `target`, `groups`
        and `split`, which is `None` without such a column. Without a group column, rows of one
        file form a group.
    """
    choices = check_choices(columns, _VOCABULARY)
    sheets = read_sheets(source, encoding, sheet)
    table = read_table(sheets, _VOCABULARY, [("path",), ("label",)], choices)
    if not table.rows:
        raise ValueError(f"{table.name} is empty.")
    check_unused(table, choices)
    check_time_columns(table)
    box_roles = find_box_roles(table)

    paths = read_paths(table, source, root)
    clock_of = cache(VideoClock)
    splits = [row.get("split") for row in table.rows]
    return Bunch(
        data=[
            _sample(row, path, box_roles, clock_of)
            for row, path in zip(table.rows, paths, strict=True)
        ],
        target=_names(table, source, "label"),
        groups=_names(table, source, "group") if "group" in table.columns else np.array(paths),
        split=np.array(splits) if any(splits) else None,
    )


def _sample(
    row: Row, path: str, box_roles: tuple[str, ...], clock_of: Callable[..., VideoClock]
) -> str | Person | Clip:
    box = read_box(row, box_roles)
    suffix = Path(path).suffix
    is_photo = IMAGE_SUFFIX.fullmatch(suffix) and not VIDEO_SUFFIX.fullmatch(suffix)
    is_stack = suffix.lower() in (".tif", ".tiff", ".apng", ".webp")
    time_roles = [role for role in ("start", "stop", "fps") if row.get(role)]
    if is_photo and time_roles and not is_stack:
        header = row.table.columns[time_roles[0]].header
        raise row.error(
            f"{path} is a photo, so it has no {time_roles[0]}. Pass the column over with "
            f"columns={{'ignore': [{header!r}]}}."
        )
    fps = row.number("fps") if row.get("fps") else None
    clock = clock_of(path, fps)
    start, stop = read_span(row, clock)
    if box is None and not time_roles:
        return path
    try:
        if is_photo and not time_roles:
            return Person(path, box)
        clip = Clip(path, start, stop, box, fps)
    except ValueError as error:
        raise row.error(str(error)) from None
    if start or stop:
        first = start or 0.0
        if problem := clock.overshoot(first, stop or first):
            raise row.error(problem)
    return clip


def _names(table: Table, source: TableLike, role: str) -> np.ndarray:
    """Return a column of labels or groups. A DataFrame's numbers stay numbers."""
    names = [row.text(role) for row in table.rows]
    check_spellings(role, zip(names, (row.place for row in table.rows), strict=True))
    positions = table.columns[role].positions
    if not isinstance(source, str | os.PathLike) and len(positions) == 1:
        lines = [row.line for row in table.rows]
        values = np.asarray(with_index_as_columns(source).iloc[lines, positions[0]])
        if values.dtype.kind in "biuf":
            return values
    return np.array(names)
