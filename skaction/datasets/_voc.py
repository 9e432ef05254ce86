"""The action XML of Pascal VOC and Stanford 40."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from sklearn.utils import Bunch

from skaction.datasets._people import Annotation, as_bunch, parsing
from skaction.datasets._table import locate
from skaction.io import Person
from skaction.io._files import check_file, list_folder

_FLAGS = {"0": False, "false": False, "": False, "1": True, "true": True}


def _text(element: ElementTree.Element, path: str) -> str:
    if not (text := element.findtext(path, "").strip()):
        raise KeyError(path)
    return text


def _actions(person: ElementTree.Element) -> Iterator[str]:
    yield from filter(
        None, (action.text and action.text.strip() for action in person.iterfind("action"))
    )
    for action in person.iterfind("actions/*"):
        if (flag := (action.text or "").strip().lower().removesuffix(".0")) not in _FLAGS:
            raise ValueError(f"<{action.tag}> must hold 0 or 1, got {action.text!r}.")
        if _FLAGS[flag]:
            yield action.tag


def load_voc(
    path: str | os.PathLike[str], *, images: str | os.PathLike[str] | None = None
) -> Bunch:
    """List the people with an action in Pascal VOC or Stanford 40 annotations.

    A person with several actions is listed once for each, in the same group.

    Parameters
    ----------
    path : str or Path
        An XML file, or a folder of them.
    images : str or Path, default=None
        The folder of images: by default ``JPEGImages`` beside the annotations' folder if
        there is one, or else the annotations' own.

    Returns
    -------
    Bunch
        `data` (`Person`), `target`, `groups` (the image), and `joints`, which is `None`.
    """
    source = Path(path)
    folder = source if source.is_dir() else source.parent
    files = [source]
    if source.is_dir():
        files = [file for file in list_folder(source) if file.suffix.lower() == ".xml"]
    if images is None:
        usual = folder.absolute().parent / "JPEGImages"
        images = usual if usual.is_dir() else folder
    found = []
    for file in files:
        check_file(str(file))
        with parsing(file, "This is not an action annotation"):
            root = ElementTree.parse(file).getroot()
            image = locate(Path(images), _text(root, "filename"))
            for person in root.iterfind("object"):
                for action in _actions(person):
                    box: Any = [
                        float(_text(person, f"bndbox/{side}"))
                        for side in ("xmin", "ymin", "xmax", "ymax")
                    ]
                    found.append(Annotation(Person(image, box), action))
    return as_bunch(path, found, labels=None)
