"""A table of paths and labels."""

import os
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from skaction.io import Clip, Person
from skaction.io._files import IMAGE_SUFFIX, VIDEO_SUFFIX
from skaction.io._table import Row, read_table

_COLUMNS = {
    "path": ["path", "file path", "file", "file name", "video", "image", "clip", "photo"],
    "label": ["label", "action", "class", "target", "activity", "behavior", "behaviour"],
    "group": ["group", "groups", "person", "subject", "participant", "actor"],
    "x0": ["x0", "xmin", "left"],
    "y0": ["y0", "ymin", "top"],
    "x1": ["x1", "xmax", "right"],
    "y1": ["y1", "ymax", "bottom"],
    "start": ["start", "start time", "begin", "begin time", "onset"],
    "stop": ["stop", "stop time", "end", "end time", "offset"],
    "fps": ["fps", "frame rate"],
}
_CORNERS = ("x0", "y0", "x1", "y1")


def locate(root: Path, name: str) -> str:
    """Return the path of a file that an annotation names, whichever system wrote it."""
    path = root / name.replace("\\", "/")
    # macOS stores accents as separate characters, and people type them joined.
    decomposed = root / unicodedata.normalize("NFD", name.replace("\\", "/"))
    return str(decomposed if not path.exists() and decomposed.exists() else path)


def _sample(row: Row, path: str) -> Any:
    box: Any = None
    if any(row.cells.get(corner) for corner in _CORNERS):
        box = [row.number(corner) for corner in _CORNERS]
    times = {key: row.seconds(key) for key in ("start", "stop") if row.cells.get(key)}
    if row.cells.get("fps"):
        times["fps"] = row.number("fps")
    suffix = Path(path).suffix
    is_image = IMAGE_SUFFIX.fullmatch(suffix) and not VIDEO_SUFFIX.fullmatch(suffix)
    try:
        if is_image and times:
            raise ValueError(f"{path} is a photo, so it has no {next(iter(times))}.")
        if is_image:
            return Person(path, box) if box else path
        return Clip(path, box=box, **times) if box or times else path
    except ValueError as error:
        raise row.error(str(error)) from None


def _names(source: Any, rows: list[Row], column: str) -> np.ndarray:
    """Return a column of labels or groups, which must be spelled one way each."""
    spellings: dict[str, str] = {}
    for row in rows:
        name = row.text(column)
        key = " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())
        if (first := spellings.setdefault(key, name)) != name:
            raise row.error(f"The {column} {name!r} is spelled {first!r} further up.")
    if hasattr(source, "columns"):
        values = np.asarray(source.iloc[[row.line for row in rows], rows[0].table.places[column]])
        if values.dtype.kind in "biuf":
            return values
    return np.array([row.cells[column] for row in rows])


def load_table(
    source: Any,
    *,
    root: str | os.PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8-sig",
) -> Bunch:
    """List samples from a table, one row each.

    The table needs the columns `path` and `label`. It may have `group`, a box (`x0`, `y0`,
    `x1`, `y1`), `start` and `stop` in seconds or h:mm:ss, and `fps`. Letter case, common
    synonyms, titles above the header, semicolons, tabs and decimal commas are understood.

    Parameters
    ----------
    source : str, Path or DataFrame
        A CSV or tab-separated file, or a DataFrame.
    root : str or Path, default=None
        The folder that relative paths start from: by default the file's own, or for a
        DataFrame the working directory.
    columns : dict, default=None
        Your headers for the names above, such as ``{"group": "camera"}``.
    encoding : str, default="utf-8-sig"
        The file's encoding, such as "cp1252" or "utf-16".

    Returns
    -------
    Bunch
        `data` (paths, or `Person` or `Clip` where a row has a box or times), `target` and
        `groups`. Without a group column, rows of one file form a group.
    """
    columns = columns or {}
    if unknown := set(columns) - set(_COLUMNS):
        raise ValueError(f"columns has the keys {sorted(unknown)}; it takes {list(_COLUMNS)}.")
    names = _COLUMNS | {column: [header] for column, header in columns.items()}
    rows = read_table(source, names, ["path", "label", *columns], encoding)
    if not rows:
        raise ValueError(f"{'The DataFrame' if hasattr(source, 'columns') else source} is empty.")
    if 0 < len(found := [corner for corner in _CORNERS if corner in rows[0].cells]) < 4:
        raise ValueError(
            f"{rows[0].table.name}: A box needs the columns {_CORNERS}, found only {found}. "
            "Name other headers with columns=."
        )
    if root is None:
        root = "" if hasattr(source, "columns") else Path(source).parent
    paths = [locate(Path(root), row.text("path")) for row in rows]
    return Bunch(
        data=[_sample(row, path) for row, path in zip(rows, paths, strict=True)],
        target=_names(source, rows, "label"),
        groups=_names(source, rows, "group") if "group" in rows[0].cells else np.array(paths),
    )
