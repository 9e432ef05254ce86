"""COCO's JSON, for annotations and for a detector's results."""

import json
import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from sklearn.utils import Bunch

from skaction.datasets._classes import choose_classes, is_person
from skaction.datasets._people import Annotation, LabelsLike, as_bunch, as_joints, parsing
from skaction.datasets._stored_pixels import Pixels, in_upright_pixels
from skaction.io import Person
from skaction.io._file_names import FileFinder, walk_files
from skaction.io._files import IMAGE_SUFFIX
from skaction.io._image import Size
from skaction.io._samples import naming_file
from skaction.io._sheet import read_text

Json = dict[str, Any]

_JOINT_MARGIN = 0.15  # Joints stop short of the top of the head, the hands and the feet.
# Label Studio and CVAT file joints apart from their box, under a category of such a name.
_SKELETON_NAMES = ("default", "skeleton", "keypoints", "pose")


def load_coco(
    path: str | os.PathLike[str],
    *,
    images: str | os.PathLike[str] | None = None,
    detections: str | os.PathLike[str] | None = None,
    labels: LabelsLike = None,
    classes: Sequence[str] | None = None,
    people: Literal["all", "largest"] = "all",
    min_score: float = 0.5,
    pixels: Pixels = None,
) -> Bunch:
    """List the people in a COCO file of keypoints or detections.

    Crowds and empty boxes are left out.
    A joint of visibility 0 is unknown, and a hidden one, of visibility 1, is kept.

    Parameters
    ----------
    path : str or Path
        An annotation file, or a detector's list of results whose image ids are file names.
    images : str or Path, default=None
        The folder of images, by default that of `path`. A path from another machine is
        looked for below it.
    detections : str or Path, default=None
        A detector's list of results for the images of `path`, to use in place of its
        annotations.
    labels : "folder", dict, str, Path or DataFrame, default=None
        Where the actions come from: the name of each image's folder, a dict from file names
        to labels, or a table as for `load_table`; images that it lacks are left out. `None`
        takes each annotation's "action" attribute, or else its category.
    classes : list of str, default=None
        The classes that are people; the others are left out. `None` keeps all, except that
        beside "person" well-known things are left out, and any other class is an error.
    people : {"all", "largest"}, default="all"
        Keep every person, or the one with the largest box in each image.
    min_score : float, default=0.5
        Detections with a lower score are left out, and such joints are unknown.
    pixels : {"upright", "stored"}, default=None
        Whether the annotator's tool applied each photo's EXIF orientation. `None` tells by the
        sizes that the file states, and without those means "upright".

    Returns
    -------
    Bunch
        `data` (`Person`), `target`, `groups` (the image), and `joints` or `None`.
    """
    folder = Path(path).parent if images is None else Path(images)
    content = _read_json(path)
    sizes: dict[str, Size] = {}
    with parsing(path, "This is not a COCO file"):
        if isinstance(content, list):
            entries, categories = content, {}
            image_ids = _ids_of_files(folder)
        else:
            entries = content["annotations"] if detections is None else []
            categories = {_key(c["id"]): c for c in content.get("categories", [])}
            image_ids, sizes = _listed_images(content["images"], folder)
    source = detections or path
    if detections is not None:
        entries = _read_json(detections)

    with parsing(source, "This is not a COCO file"):
        wanted = {
            index: entry
            for index, entry in enumerate(entries)
            if not int(entry.get("iscrowd") or 0) and float(entry.get("score", 1)) >= min_score
        }
        names = {key: _name(category) for key, category in categories.items()}
    with naming_file(source):
        if detections is not None or not names:
            names = _detector_names(wanted.values(), names, classes)
    named = []
    for index, entry in wanted.items():
        with parsing(source, f"Annotation {index}"):
            key = _category(entry, names)
            if key not in names:
                raise ValueError(f"No category has the id {key}.")
            n_joints = len(categories.get(key, {}).get("keypoints") or [])
            image = image_ids.find(entry["image_id"])
            if annotation := _annotation(entry, image, n_joints, min_score):
                named.append((names[key], annotation))
    with naming_file(source):
        found = _choose_people(named, list(names.values()), classes)
        # A detector's boxes are its own, whatever sizes the annotations were drawn at.
        found = in_upright_pixels(found, sizes if detections is None else {}, pixels)
    return as_bunch(source, found, labels, people)


def _read_json(path: str | os.PathLike[str]) -> Any:
    text = read_text(path)
    with parsing(path, "This is not valid JSON"):
        return json.loads(text)


def _key(identifier: object) -> str:
    """Make 785, 785.0 and "785" the same identifier."""
    return str(identifier).strip().removesuffix(".0")


class _ImageIds:
    """Finds an image by its id, or else by a looser name, such as 785 for 000000000785.jpg."""

    def __init__(self) -> None:
        self._exact: dict[str, list[str]] = {}
        self._loose: dict[str, list[str]] = {}

    def add(self, path: str, exact: Iterable[str], loose: Iterable[str]) -> None:
        for key in set(exact):
            self._exact.setdefault(key, []).append(path)
        for key in {key.lstrip("0") for key in loose}:
            self._loose.setdefault(key, []).append(path)

    def find(self, identifier: object) -> str:
        key = _key(identifier).replace("\\", "/")
        paths = self._exact.get(key) or self._loose.get(key.rpartition("/")[2].lstrip("0"))
        if not paths:
            raise ValueError(f"No image has the id {identifier!r}.")
        if other := next((path for path in paths if path != paths[0]), None):
            raise ValueError(
                f"The id {identifier!r} could be {paths[0]} or {other}. Give each its own."
            )
        return paths[0]


def _ids_of_files(folder: Path) -> _ImageIds:
    ids = _ImageIds()
    for file in walk_files(folder):
        if IMAGE_SUFFIX.fullmatch(file.suffix):
            name = file.relative_to(folder)
            number = re.findall(r"_(\d{12})$", file.stem)  # As in COCO_val2014_000000000785.
            exact = [name.as_posix(), name.with_suffix("").as_posix()]
            ids.add(str(file), exact, loose=[file.name, file.stem, *number])
    return ids


def _listed_images(images: list[Json], folder: Path) -> tuple[_ImageIds, dict[str, Size]]:
    """Return the images that a file lists, and the sizes that it states."""
    ids, sizes, finder = _ImageIds(), {}, FileFinder(folder)
    for image in images:
        path, key = finder.locate(image["file_name"]), _key(image["id"])
        ids.add(path, [key], loose=[key, Path(path).name])
        if image.get("width") and image.get("height"):
            sizes[path] = round(float(image["width"])), round(float(image["height"]))
    return ids, sizes


def _name(category: Json) -> str:
    if category["name"] is None or not str(category["name"]).strip():
        raise ValueError(f"The category {category['id']} has no name.")
    return str(category["name"]).strip()


def _category(entry: Json, names: dict[str, str]) -> str:
    if "category_id" in entry:
        return _key(entry["category_id"])
    if len(set(names.values())) > 1:
        raise KeyError("category_id")
    return next(iter(names))


def _detector_names(
    entries: Collection[Json], declared: dict[str, str], classes: Sequence[str] | None
) -> dict[str, str]:
    """Name a detector's category ids. COCO numbers "person" 1, and many detectors 0."""
    used = {_key(entry["category_id"]) for entry in entries if "category_id" in entry}
    if declared and (used <= declared.keys() or not all(map(is_person, declared.values()))):
        return declared
    if classes is not None:
        return {key: key for key in used} | declared or {"1": "person"}
    person = "0" if "0" in used else "1"
    with_joints = {_key(e.get("category_id", person)) for e in entries if e.get("keypoints")}
    if (person == "0" and len(used) > 1) or with_joints - {person}:
        raise ValueError(
            f"The category ids {sorted(used)} have no names. Say which are people, as in "
            f"classes={sorted(with_joints) or [person]}."
        )
    return dict.fromkeys(used, "object") | {person: "person"} | declared


def _annotation(entry: Json, image: str, n_joints: int, min_score: float) -> Annotation | None:
    joints = None
    if entry.get("keypoints"):
        keypoints = np.array(entry["keypoints"], dtype=float)
        are_pairs = keypoints.shape[1:] == (2,) or keypoints.size == 2 * n_joints
        joints = as_joints(keypoints, 2 if are_pairs else 3, min_score)
    box = entry.get("bbox") or entry.get("box")  # AlphaPose writes "box".
    if joints is None and not box:
        raise KeyError("bbox")
    x, y, width, height = map(float, box or (0, 0, 0, 0))
    if 0 < max(x, y, width, height) <= 1 and 0 < width < 1:
        raise ValueError("The box must be in pixels, not in shares of the image's size.")
    if not (width and height) and joints is not None and not np.isnan(joints).all():
        low, high = np.nanmin(joints, axis=0), np.nanmax(joints, axis=0)
        margin = _JOINT_MARGIN * (high - low).max()
        (x, y), (width, height) = low - margin, high - low + 2 * margin
    if width == 0 or height == 0:
        return None
    return Annotation(Person(image, (x, y, x + width, y + height)), _action(entry), joints)


def _action(entry: Json) -> str | None:
    for fields in (entry, entry.get("attributes") or {}):
        for name, value in fields.items():
            if name.casefold() == "action" and value not in (None, ""):
                return str(value).strip()
    return None


def _choose_people(
    named: list[tuple[str, Annotation]], declared: list[str], classes: Sequence[str] | None
) -> list[Annotation]:
    """Keep the (category, annotation) pairs that are people, each with its label and joints."""
    skeletons, boxes = [], []
    for name, annotation in named:
        if name.casefold() in _SKELETON_NAMES and annotation.joints is not None:
            skeletons.append(annotation)
        else:
            boxes.append((name, annotation))
    if not boxes or any(annotation.joints is not None for _, annotation in boxes):
        skeletons, boxes = [], named  # These joints come with boxes of their own.
    kept = choose_classes(declared, {name for name, _ in boxes}, classes)
    found = [replace(one, label=one.label or name) for name, one in boxes if name in kept]

    in_image: dict[str, list[int]] = {}
    for index, annotation in enumerate(found):
        in_image.setdefault(annotation.person.image, []).append(index)
    for skeleton in skeletons:
        image = skeleton.person.image
        counts = {i: _count_inside(skeleton, found[i]) for i in in_image.get(image, [])}
        most = max(counts.values(), default=0)
        owners = [index for index, count in counts.items() if count == most]
        if most == 0 or len(owners) > 1 or found[owners[0]].joints is not None:
            raise ValueError(
                f"In {image}, some joints are filed apart from the boxes, and no one box is "
                "theirs. Give each person one annotation, with both the box and the keypoints."
            )
        found[owners[0]] = replace(found[owners[0]], joints=skeleton.joints)
    return found


def _count_inside(skeleton: Annotation, owner: Annotation) -> int:
    low, high = np.array(owner.person.box).reshape(2, 2)
    return int(((low <= skeleton.joints) & (skeleton.joints <= high)).all(axis=1).sum())
