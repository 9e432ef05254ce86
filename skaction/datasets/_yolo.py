"""YOLO's text files of boxes and keypoints."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from sklearn.utils import Bunch

from skaction.datasets._classes import choose_classes
from skaction.datasets._folder import SPLIT_NAME
from skaction.datasets._people import (
    Annotation,
    LabelsLike,
    as_bunch,
    as_joints,
    list_images,
    parsing,
)
from skaction.io import Person
from skaction.io._file_names import walk_files
from skaction.io._files import list_folder
from skaction.io._image import Size, image_size
from skaction.io._samples import naming_file
from skaction.io._sheet import read_text

_NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
_USUAL_JOINT_COUNTS = (14, 17)
_MAX_SHARE = 1.5  # A coordinate may lie a little outside the image. One beyond this is in pixels.
_ASK_FOR_SHAPE = (
    "State the joints in data.yaml, as in 'kpt_shape: [17, 3]'. Polygons and rotated boxes are "
    "not read."
)


class _Shape(NamedTuple):
    n_joints: int
    n_columns: int


class _Row(NamedTuple):
    file: Path
    place: str
    image: Path
    name: str
    box: np.ndarray
    rest: np.ndarray  # The joints, then a detector's score, then a tracker's id; each is optional.


def load_yolo_pose(
    path: str | os.PathLike[str],
    *,
    labels: LabelsLike = None,
    classes: Sequence[str] | None = None,
    people: Literal["all", "largest"] = "all",
    min_score: float = 0.5,
) -> Bunch:
    """List the people in a YOLO-pose data set.

    Parameters
    ----------
    path : str or Path
        The data set's folder. Each text file below a ``labels`` folder describes the image
        of the same name in the matching ``images`` folder. Other text files describe the
        image beside them. A YAML file in `path` gives the class names and the keypoints'
        shape; ``classes.txt`` or ``obj.names`` can give the names.
    labels : "folder", dict, str, Path or DataFrame, default=None
        Where the actions come from, as for `load_coco`. `None` takes the class names, or
        without names their numbers.
    classes : list of str, default=None
        The classes that are people; the others are left out. `None` keeps all, except that
        beside "person" well-known things are left out, and any other class is an error.
    people : {"all", "largest"}, default="all"
        Keep every person, or the one with the largest box in each image.
    min_score : float, default=0.5
        Detections with a lower score are left out, and such joints are unknown.

    Returns
    -------
    Bunch
        `data` (`Person`), `target`, `groups` (the image), and `joints` or `None`.
    """
    root = Path(path)
    files = list(walk_files(root))
    names, shape = _settings(root)
    names = names or _listed_names(files)
    rows = list(_rows(root, files, names))
    with naming_file(path):
        kept = choose_classes(names.values(), {row.name for row in rows}, classes)
    rows = [row for row in rows if row.name in kept]
    shape = shape or _evident_shape(rows)
    size_of = cache(image_size)
    found = []
    for row in rows:
        with parsing(row.file, row.place):
            if annotation := _annotation(row, size_of(row.image), shape, min_score):
                found.append(annotation)
    return as_bunch(path, found, labels, people)


def _settings(root: Path) -> tuple[dict[int, str], _Shape | None]:
    """Return the class names and the joints' shape from a data set's YAML file."""
    import yaml

    candidates = list_folder(root)
    if SPLIT_NAME.fullmatch(root.absolute().name):
        candidates += list_folder(root.absolute().parent)
    for file in candidates:
        if file.suffix.lower() not in (".yaml", ".yml"):
            continue
        text = read_text(file)
        with parsing(file, "This is not a YOLO data set file"):
            try:
                content = yaml.load(text, yaml.BaseLoader)  # A class named "no" stays text.
            except yaml.YAMLError as error:
                raise ValueError(error) from error
            if "names" not in content and "kpt_shape" not in content:
                continue
            names = content.get("names", [])
            if isinstance(names, str):
                raise ValueError("names must be a list.")
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            shape = _Shape(*map(int, content["kpt_shape"])) if content.get("kpt_shape") else None
            if shape and shape.n_columns not in (2, 3):
                raise ValueError("kpt_shape must give each joint 2 or 3 numbers.")
            return {int(index): name for index, name in pairs}, shape
    return {}, None


def _listed_names(files: Sequence[Path]) -> dict[int, str]:
    """Return the class names from the text files that list one on each line."""
    lists = {
        tuple(line.strip() for line in read_text(file).strip().splitlines()): file
        for file in files
        if file.name.lower() in _NAME_FILES
    }
    if len(lists) > 1:
        first, second, *_ = lists.values()
        raise ValueError(f"{first} and {second} list different classes. Load each set apart.")
    return dict(enumerate(next(iter(lists), ())))


def _images_by_stem(folder: Path) -> dict[str, list[Path]]:
    images: dict[str, list[Path]] = {}
    for image in list_images(folder) if folder.is_dir() else []:
        images.setdefault(image.stem, []).append(image)
    return images


def _rows(root: Path, files: Sequence[Path], names: dict[int, str]) -> Iterator[_Row]:
    images_in = cache(_images_by_stem)
    for file in files:
        if file.suffix.lower() != ".txt" or file.name.lower() in _NAME_FILES:
            continue
        parts = file.parent.relative_to(root).parts
        twins = {"labels": "images", "Labels": "Images"}
        folder = root.joinpath(*(twins.get(part, part) for part in parts))
        images = images_in(folder).get(file.stem) or images_in(file.parent).get(file.stem, [])
        if (folder == file.parent and not images) or file.stat().st_size == 0:
            continue  # A note, a list of files, or an image without people.
        for number, line in enumerate(read_text(file).splitlines(), 1):
            if not line.strip():
                continue
            with parsing(file, f"Line {number}"):
                if not images:
                    raise ValueError(f"{folder} has no image named {file.stem}.")
                if len(images) > 1:
                    raise ValueError(f"It may be about {images[0]} or {images[1]}. Remove one.")
                name, box, rest = _parse(line, names)
            yield _Row(file, f"Line {number}", images[0], name, box, rest)


def _parse(line: str, names: dict[int, str]) -> tuple[str, np.ndarray, np.ndarray]:
    numbers = np.array(line.split(), dtype=float)
    if len(numbers) < 5 or not np.isfinite(numbers).all() or not numbers[0].is_integer():
        raise ValueError("Expected a class, a box and keypoints, as finite numbers.")
    if numbers[1:5].max() > _MAX_SHARE:
        raise ValueError("The box must be in shares of the image's size, not in pixels.")
    index = int(numbers[0])
    if names and index not in names:
        raise ValueError(f"The class {index} is not among the {len(names)} that have names.")
    return names.get(index, str(index)), numbers[1:5], numbers[5:]


def _evident_shape(rows: Sequence[_Row]) -> _Shape | None:
    """Return the joints' shape where the numbers leave no doubt, or `None` if there are none."""
    with_joints = [row for row in rows if len(row.rest) > 1]
    if not with_joints:
        return None
    first = with_joints[0]
    count = len(first.rest)
    thirds = np.concatenate([row.rest[2::3] for row in with_joints])
    if count >= 3 and count % 3 < 2 and np.isin(thirds, (0, 1, 2)).all():
        return _Shape(count // 3, 3)
    for n_columns in (3, 2):
        if count // n_columns in _USUAL_JOINT_COUNTS and count % n_columns < 2:
            return _Shape(count // n_columns, n_columns)
    raise ValueError(
        f"{first.file}: {first.place}: The {count} numbers after the box can be read in several "
        f"ways. {_ASK_FOR_SHAPE}"
    )


def _annotation(row: _Row, size: Size, shape: _Shape | None, min_score: float) -> Annotation | None:
    joints, extras = None, row.rest
    if shape and len(row.rest) > 1:
        n_numbers = shape.n_joints * shape.n_columns
        keypoints, extras = row.rest[:n_numbers], row.rest[n_numbers:]
        has_odd_extras = len(extras) > 2 or (len(extras) == 2 and not extras[1].is_integer())
        if len(keypoints) < n_numbers or has_odd_extras:
            raise ValueError(
                f"{len(row.rest)} numbers are not {shape.n_joints} joints of {shape.n_columns} "
                f"numbers each. {_ASK_FOR_SHAPE}"
            )
        shares = as_joints(keypoints, shape.n_columns, min_score)
        if (shares > 2 * _MAX_SHARE).any():
            raise ValueError("The joints must be in shares of the image's size, not in pixels.")
        joints = shares * size
    if len(extras) and extras[0] < min_score:
        return None
    center, half = row.box[:2] * size, row.box[2:] * size / 2
    (x0, y0), (x1, y1) = center - half, center + half
    return Annotation(Person(str(row.image), (x0, y0, x1, y1)), row.name, joints)
