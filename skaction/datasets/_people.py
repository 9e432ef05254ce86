"""What the loaders of annotated people share."""

import os
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
from sklearn.utils import Bunch

from skaction.datasets._table import load_table
from skaction.io import Person
from skaction.io._files import IMAGE_SUFFIX, list_folder
from skaction.io._samples import naming_file, source_path


@dataclass(frozen=True, eq=False)
class Annotation:
    """One person, as an annotation file describes them."""

    person: Person
    label: str | None = None
    joints: np.ndarray | None = None


@contextmanager
def parsing(path: str | os.PathLike[str], where: str) -> Iterator[None]:
    """Turn whatever goes wrong in reading an annotation into an error that names the place."""
    with naming_file(path):
        try:
            yield
        except KeyError as error:
            raise ValueError(f"{where}: {error} is missing.") from error
        except (ValueError, TypeError, IndexError, AttributeError, ParseError) as error:
            raise ValueError(f"{where}: {error}") from error


def list_images(folder: Path) -> list[Path]:
    """List the pictures in a folder."""
    return [path for path in list_folder(folder) if IMAGE_SUFFIX.fullmatch(path.suffix)]


def as_joints(keypoints: Any, n_columns: int, min_score: float) -> np.ndarray:
    """Return flat keypoints as (n_joints, 2), with NaN for those that are unknown.

    A third column is a visibility (0 unknown, 1 hidden, 2 seen) or a detector's confidence.
    Without one, (0, 0) stands for unknown.
    """
    table = np.array(keypoints, dtype=float).reshape(-1, n_columns)
    known = (table[:, 2] > 0) & (table[:, 2] >= min_score) if n_columns == 3 else table.any(axis=1)
    return np.where(np.reshape(known, (-1, 1)), table[:, :2], np.nan)


def _area(annotation: Annotation) -> float:
    x0, y0, x1, y1 = annotation.person.box or (0, 0, np.inf, np.inf)
    return (x1 - x0) * (y1 - y0)


def _tails(path: str) -> list[str]:
    """Return "a/b/c.jpg", "b/c.jpg" and "c.jpg"."""
    parts = Path(unicodedata.normalize("NFC", path)).parts
    return ["/".join(parts[i:]) for i in range(len(parts))]


def _label_lookup(labels: Any) -> dict[str, tuple[Any, Any]]:
    """Map each labelled file name to its label and its group."""
    if isinstance(labels, Mapping):
        return {_tails(os.fspath(name))[0]: (label, None) for name, label in labels.items()}
    table = load_table(labels, root="")
    lookup: dict[str, tuple[Any, Any]] = {}
    for sample, label, group in zip(table.data, table.target, table.groups, strict=True):
        name = _tails(source_path(sample) or "")[0]
        if lookup.setdefault(name, (label, group))[0] != label:
            raise ValueError(f"labels gives {name} more than one label.")
    return lookup


def as_bunch(
    source: str | os.PathLike[str], found: list[Annotation], labels: Any, people: str = "all"
) -> Bunch:
    """Choose among annotations, label them, and return them ready for `fit`."""
    if people not in ("all", "largest"):
        raise ValueError(f"people must be 'all' or 'largest', got {people!r}.")
    if people == "largest":
        largest = {a.person.image: a for a in sorted(found, key=_area)}
        found = [a for a in found if a is largest[a.person.image]]

    rows: list[tuple[Annotation, Any, Any]] = []
    lookup = None if labels is None or str(labels) == "folder" else _label_lookup(labels)
    for annotation in found:
        image = annotation.person.image
        if lookup is None:
            label = annotation.label if labels is None else Path(image).absolute().parent.name
            rows.append((annotation, label and unicodedata.normalize("NFC", str(label)), image))
        elif name := next(filter(lookup.__contains__, _tails(os.path.abspath(image))), None):
            label, group = lookup[name]
            rows.append((annotation, label, image if group is None else group))
    if not rows:
        which = " in the images that labels names" if found else ""
        raise ValueError(f"{source} describes no person{which}.")

    annotations, target, groups = zip(*rows, strict=True)
    sizes = {len(a.joints) for a in annotations if a.joints is not None}
    if len(sizes) > 1:
        raise ValueError(f"{source} mixes people with {sorted(sizes)} joints.")
    unknown = np.full((max(sizes, default=0), 2), np.nan)
    return Bunch(
        data=[a.person for a in annotations],
        target=None if None in target else np.array(target),
        groups=np.array(groups),
        joints=np.array([unknown if a.joints is None else a.joints for a in annotations])
        if sizes
        else None,
    )
