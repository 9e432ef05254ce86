"""COCO's JSON, for annotations and for a detector's results."""

import json
import os
from pathlib import Path
from typing import Any, Literal

import numpy as np
from sklearn.utils import Bunch

from skaction.datasets._people import Annotation, as_bunch, as_joints, list_images, parsing
from skaction.datasets._table import locate
from skaction.io import Person
from skaction.io._table import read_text

_JOINT_MARGIN = 0.15  # Joints stop short of the top of the head, the hands and the feet.


def _read_json(path: str | os.PathLike[str]) -> Any:
    text = read_text(path)
    with parsing(path, "This is not valid JSON"):
        return json.loads(text)


def _key(identifier: Any) -> str:
    """Make 785, 785.0, "785" and "000000000785" the same identifier."""
    return str(identifier).strip().removesuffix(".0").lstrip("0")


def _annotation(
    entry: dict[str, Any], files: dict[str, str], categories: dict[str, str], min_score: float
) -> Annotation | None:
    if int(entry.get("iscrowd") or 0) or float(entry.get("score", 1)) < min_score:
        return None
    category = _key(entry.get("category_id", next(iter(categories))))
    if category not in categories:
        return None
    if _key(entry["image_id"]) not in files:
        raise ValueError(f"No image has the id {entry['image_id']!r}.")
    joints = as_joints(entry["keypoints"], 3, min_score) if entry.get("keypoints") else None
    if entry.get("bbox") or joints is None:
        x, y, width, height = map(float, entry["bbox"])
    elif np.isnan(joints).all():
        return None
    else:
        low, high = np.nanmin(joints, axis=0), np.nanmax(joints, axis=0)
        margin = _JOINT_MARGIN * (high - low).max()
        (x, y), (width, height) = low - margin, high - low + 2 * margin
    if width == 0 or height == 0:
        return None
    action = entry.get("action", (entry.get("attributes") or {}).get("action"))
    person = Person(files[_key(entry["image_id"])], (x, y, x + width, y + height))
    return Annotation(person, action or categories[category], joints)


def load_coco(
    path: str | os.PathLike[str],
    *,
    images: str | os.PathLike[str] | None = None,
    detections: str | os.PathLike[str] | None = None,
    labels: Any = None,
    people: Literal["all", "largest"] = "all",
    min_score: float = 0.5,
) -> Bunch:
    """List the people in a COCO file of keypoints or detections.

    If a category is named "person", the others are left out; so are crowds and empty
    boxes. A joint of visibility 0 is unknown, and a hidden one, of visibility 1, is kept.

    Parameters
    ----------
    path : str or Path
        An annotation file, or a detector's list of results whose image ids are file names
        without their extension.
    images : str or Path, default=None
        The folder of images, by default that of `path`.
    detections : str or Path, default=None
        A detector's list of results for the images of `path`, to use in place of its
        annotations.
    labels : "folder", dict, str, Path or DataFrame, default=None
        Where the actions come from: the name of each image's folder, a dict from file names
        to labels, or a table as for `load_table`; images that it lacks are left out. `None`
        takes each annotation's "action" attribute, or else its category.
    people : {"all", "largest"}, default="all"
        Keep every person, or the one with the largest box in each image.
    min_score : float, default=0.5
        Detections with a lower score are left out, and such joints are unknown.

    Returns
    -------
    Bunch
        `data` (`Person`), `target`, `groups` (the image), and `joints` or `None`.
    """
    folder = Path(path).parent if images is None else Path(images)
    content = _read_json(path)
    with parsing(path, "This is not a COCO file"):
        if isinstance(content, list):
            entries, categories = content, {}
            files = {_key(image.stem): str(image) for image in list_images(folder)}
        else:
            entries = content["annotations"] if detections is None else []
            categories = {_key(c["id"]): c["name"].strip() for c in content.get("categories", [])}
            files = {_key(i["id"]): locate(folder, i["file_name"]) for i in content["images"]}
    persons = {key: name for key, name in categories.items() if name.casefold() == "person"}
    categories = persons or categories or {"1": "person"}
    if detections is not None:
        entries = _read_json(detections)
    found = []
    for index, entry in enumerate(entries):
        with parsing(detections or path, f"Annotation {index}"):
            if annotation := _annotation(entry, files, categories, min_score):
                found.append(annotation)
    return as_bunch(detections or path, found, labels, people)
