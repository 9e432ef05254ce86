"""The action XML of Pascal VOC and Stanford 40."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from sklearn.utils import Bunch

from skaction.datasets._classes import choose_classes, is_person
from skaction.datasets._people import Annotation, as_bunch, parsing
from skaction.datasets._stored_pixels import Pixels, in_upright_pixels
from skaction.io import Person
from skaction.io._file_names import FileFinder, walk_files
from skaction.io._files import check_file
from skaction.io._samples import naming_file

_FLAGS = {"0": False, "false": False, "": False, "1": True, "true": True}


def _text(element: ElementTree.Element, path: str) -> str:
    if not (text := element.findtext(path, "").strip()):
        raise KeyError(path)
    return text


def _actions(person: ElementTree.Element) -> Iterator[str]:
    texts = [action.text for action in person.iterfind("action")]
    for attribute in person.iterfind("attributes/attribute"):  # As CVAT writes them.
        if attribute.findtext("name", "").strip().casefold() == "action":
            texts.append(attribute.findtext("value"))
    for text in texts:
        if text and text.strip():
            yield text.strip()
    for action in person.iterfind("actions/*"):
        if (flag := (action.text or "").strip().lower().removesuffix(".0")) not in _FLAGS:
            raise ValueError(f"<{action.tag}> must hold 0 or 1, got {action.text!r}.")
        if _FLAGS[flag]:
            yield action.tag


def _person(element: ElementTree.Element, image: str) -> Person:
    sides = ("xmin", "ymin", "xmax", "ymax")
    x0, y0, x1, y1 = (float(_text(element, f"bndbox/{side}")) for side in sides)
    return Person(image, (x0, y0, x1, y1))


def _image(root: ElementTree.Element, file: Path, finder: FileFinder) -> str:
    """Find an annotation's image. Files are often renamed in pairs, which leaves a stale name."""
    stated = _text(root, "filename")
    image = finder.locate(stated)
    namesake = Path(image).with_stem(file.stem)
    if not os.path.exists(image):
        return str(namesake) if namesake.is_file() else image
    if namesake.is_file() and not namesake.samefile(image):
        raise ValueError(f"It names {stated}, but is named like {namesake}. Correct <filename>.")
    return image


def load_voc(
    path: str | os.PathLike[str],
    *,
    images: str | os.PathLike[str] | None = None,
    classes: Sequence[str] | None = None,
    pixels: Pixels = None,
) -> Bunch:
    """List the people with an action in Pascal VOC or Stanford 40 annotations.

    A person with several actions is listed once for each, in the same group. An object
    without an action has its name as its label, as LabelImg writes it; but where others have
    actions, a mere "person" is left out.

    Parameters
    ----------
    path : str or Path
        An XML file, or a folder of them.
    images : str or Path, default=None
        The folder of images: by default ``JPEGImages`` beside the annotations' folder if
        there is one, or else the annotations' own.
    classes : list of str, default=None
        The classes that are people; the others are left out. `None` keeps all, except that
        beside "person" well-known things are left out, and any other class is an error.
    pixels : {"upright", "stored"}, default=None
        Whether the annotator's tool applied each photo's EXIF orientation. `None` tells by the
        sizes that the file states, and without those means "upright".

    Returns
    -------
    Bunch
        `data` (`Person`), `target`, `groups` (the image), and `joints`, which is `None`.
    """
    source = Path(path)
    folder = source if source.is_dir() else source.parent
    files = [source]
    if source.is_dir():
        files = [file for file in walk_files(source) if file.suffix.lower() == ".xml"]
    if images is None:
        usual = folder.absolute().parent / "JPEGImages"
        images = usual if usual.is_dir() else folder
    finder = FileFinder(images)
    objects, sizes = [], {}
    for file in files:
        check_file(str(file))
        with parsing(file, "This is not an action annotation"):
            root = ElementTree.parse(file).getroot()
            image = _image(root, file, finder)
            width = round(float(root.findtext("size/width") or 0))
            height = round(float(root.findtext("size/height") or 0))
            if width and height:
                sizes[image] = width, height
            for element in root.iterfind("object"):
                actions = list(_actions(element))
                name = element.findtext("name", "").strip() or "person"
                objects.append((file, element, image, name, actions))

    has_actions = any(actions for *_, actions in objects)
    names = {name for *_, name, _ in objects}
    deciding = {name for *_, name, actions in objects if not actions or is_person(name)}
    with naming_file(path):
        kept = choose_classes(names, deciding, classes)
    found = []
    for file, element, image, name, actions in objects:
        if name not in kept and (classes is not None or not actions):
            continue
        if not actions and has_actions and is_person(name):
            continue
        with parsing(file, "This is not an action annotation"):
            found += [Annotation(_person(element, image), label) for label in actions or [name]]
    with naming_file(path):
        found = in_upright_pixels(found, sizes, pixels)
    return as_bunch(path, found, labels=None)
