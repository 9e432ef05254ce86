"""What the loaders of annotated people share."""

import os
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import TypeAlias
from xml.etree.ElementTree import ParseError

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Bunch

from skaction.datasets._table import load_table
from skaction.io import Person
from skaction.io._file_names import FileNames
from skaction.io._files import IMAGE_SUFFIX, list_folder
from skaction.io._samples import naming_file, source_path
from skaction.io._sheet import TableLike
from skaction.io._table import check_spellings

LabelsLike: TypeAlias = "TableLike | Mapping[str, object] | None"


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


def as_joints(keypoints: ArrayLike, n_columns: int, min_score: float) -> np.ndarray:
    """Return flat keypoints as (n_joints, 2), with NaN for those that are unknown.

    A third column is a visibility (0 unknown, 1 hidden, 2 seen) or a detector's confidence.
    Tools also write (0, 0) or (-1, -1) for unknown.
    """
    table = np.array(keypoints, dtype=float).reshape(-1, n_columns)
    points = table[:, :2]
    known = ~((points == 0).all(axis=1) | (points == -1).all(axis=1))
    if n_columns == 3:
        known &= (table[:, 2] > 0) & (table[:, 2] >= min_score)
    return np.where(known[:, None], points, np.nan)


def _area(annotation: Annotation) -> float:
    x0, y0, x1, y1 = annotation.person.box or (0, 0, np.inf, np.inf)
    return (x1 - x0) * (y1 - y0)


def _label_rows(labels: LabelsLike) -> dict[str, tuple[object, object]]:
    """Map each labelled file name to its label and its group."""
    if isinstance(labels, Mapping):
        return {os.fspath(name): (label, None) for name, label in labels.items()}
    table = load_table(labels)
    folder = Path(labels).parent if isinstance(labels, str | os.PathLike) else Path()
    rows: dict[str, tuple[object, object]] = {}
    for sample, label, group in zip(table.data, table.target, table.groups, strict=True):
        path = Path(source_path(sample) or "")
        name = str(path.relative_to(folder) if path.is_relative_to(folder) else path)
        if rows.setdefault(name, (label, name if group == str(path) else group))[0] != label:
            raise ValueError(f"labels gives {name} more than one label.")
    return rows


def _label_images(labels: LabelsLike, images: Collection[str]) -> dict[str, tuple[object, object]]:
    """Map each image that `labels` names to its label and its group."""
    rows = _label_rows(labels)
    labelled = {}
    image_names = FileNames(images)
    for name, row in rows.items():
        is_from_elsewhere = PureWindowsPath(name).anchor and not os.path.exists(name)
        if is_from_elsewhere and (image := image_names.find_moved(name)):
            labelled[image] = row
    label_names = FileNames(rows)
    for image in images:
        names = label_names.find(os.path.abspath(image))
        if len({rows[name][0] for name in names}) > 1:
            raise ValueError(f"labels gives {image} more than one label, as {names}.")
        if names:
            labelled[image] = rows[names[0]]
    return labelled


def as_bunch(
    source: str | os.PathLike[str], found: list[Annotation], labels: LabelsLike, people: str = "all"
) -> Bunch:
    """Choose among annotations, label them, and return them ready for `fit`."""
    if people not in ("all", "largest"):
        raise ValueError(f"people must be 'all' or 'largest', got {people!r}.")
    if people == "largest":
        largest = {a.person.image: a for a in sorted(found, key=_area)}
        found = [a for a in found if a is largest[a.person.image]]

    rows: list[tuple[Annotation, object, object]] = []
    if labels is None or (isinstance(labels, str) and labels == "folder"):
        for annotation in found:
            image = annotation.person.image
            name = annotation.label if labels is None else Path(image).absolute().parent.name
            rows.append((annotation, name and unicodedata.normalize("NFC", name), image))
    else:
        labelled = _label_images(labels, dict.fromkeys(a.person.image for a in found))
        for annotation in found:
            if (image := annotation.person.image) in labelled:
                label, group = labelled[image]
                rows.append((annotation, label, image if group is None else group))
    if not rows:
        which = " in the images that labels names" if found else ""
        raise ValueError(f"{source} describes no person{which}.")

    annotations, target, groups = zip(*rows, strict=True)
    check_spellings("label", ((str(label), a.person.image) for a, label, _ in rows))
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
