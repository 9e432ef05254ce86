"""YOLO's text files of boxes and keypoints."""

import os
from pathlib import Path
from typing import Any, Literal

import numpy as np
from sklearn.utils import Bunch

from skaction.datasets._people import Annotation, as_bunch, as_joints, list_images, parsing
from skaction.io import Person
from skaction.io._files import list_folder
from skaction.io._image import image_size
from skaction.io._table import read_text


def _settings(root: Path) -> tuple[dict[int, str], int | None]:
    """Return the class names and the numbers per joint from a data set's YAML file."""
    import yaml

    for file in list_folder(root):
        if file.suffix.lower() in (".yaml", ".yml"):
            text = read_text(file)
            with parsing(file, "This is not a YOLO data set file"):
                try:
                    content = yaml.load(text, yaml.BaseLoader)  # A class named "no" stays text.
                except yaml.YAMLError as error:
                    raise ValueError(error) from error
                if "names" in content:
                    names = content["names"]
                    pairs = names.items() if isinstance(names, dict) else enumerate(names)
                    shape = content.get("kpt_shape")
                    return {int(i): name for i, name in pairs}, int(shape[1]) if shape else None
    return {}, None


def _annotation(
    line: str, image: Path, names: dict[int, str], n_columns: int | None, min_score: float
) -> Annotation | None:
    numbers = np.array(line.split(), dtype=float)
    if len(numbers) < 5 or not np.isfinite(numbers).all() or not numbers[0].is_integer():
        raise ValueError("Expected a class, a box and keypoints, as finite numbers.")
    if numbers[1:5].max() > 1.5:
        raise ValueError("The box must be in shares of the image's size, not in pixels.")
    keypoints = numbers[5:]
    n_columns = n_columns or (2 if len(keypoints) in (28, 29, 34, 35) else 3)
    if len(keypoints) % n_columns == 1:  # A detector's score comes last.
        if keypoints[-1] < min_score:
            return None
        keypoints = keypoints[:-1]
    if len(keypoints) % n_columns:
        raise ValueError(f"{len(keypoints)} numbers are not joints of {n_columns} numbers each.")
    name = names[int(numbers[0])] if names else str(int(numbers[0]))
    if "person" in names.values() and name != "person":
        return None
    size = np.array(image_size(image))
    centre, half = numbers[1:3] * size, numbers[3:5] * size / 2
    joints = as_joints(keypoints, n_columns, min_score) * size if len(keypoints) else None
    return Annotation(Person(str(image), (*(centre - half), *(centre + half))), name, joints)


def _label_files(folder: Path, inside: bool) -> list[Path]:
    """List the text files below any folder named "labels"."""
    files = []
    for entry in list_folder(folder):
        if entry.is_dir() and entry.name != "images":
            files += _label_files(entry, inside or entry.name == "labels")
        elif inside and entry.suffix.lower() == ".txt" and entry.name != "classes.txt":
            files.append(entry)
    return files


def load_yolo_pose(
    path: str | os.PathLike[str],
    *,
    labels: Any = None,
    people: Literal["all", "largest"] = "all",
    min_score: float = 0.5,
) -> Bunch:
    """List the people in a YOLO-pose data set.

    Parameters
    ----------
    path : str or Path
        The data set's folder. Each text file below a ``labels`` folder describes the image
        of the same name in the matching ``images`` folder. A YAML file in `path` gives the
        class names and the keypoints' shape.
    labels : "folder", dict, str, Path or DataFrame, default=None
        Where the actions come from, as for `load_coco`. `None` takes the class names, or
        without a YAML file their numbers.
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
    names, n_columns = _settings(root)
    images: dict[Path, dict[str, Path]] = {}
    found = []
    for file in _label_files(root, inside=False):
        parts = file.parent.relative_to(root).parts
        folder = root.joinpath(*("images" if part == "labels" else part for part in parts))
        if folder not in images:
            images[folder] = {image.stem: image for image in list_images(folder)}
        for number, line in enumerate(read_text(file).splitlines() if file.stat().st_size else []):
            with parsing(file, f"Line {number + 1}"):
                if not line.strip():
                    continue
                if file.stem not in images[folder]:
                    raise ValueError(f"{folder} has no image named {file.stem}.")
                image = images[folder][file.stem]
                if annotation := _annotation(line, image, names, n_columns, min_score):
                    found.append(annotation)
    return as_bunch(path, found, labels, people)
