"""Annotations that were drawn on a photo's stored pixels, before its EXIF tag turns it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from skaction.datasets._people import Annotation
from skaction.io import Person
from skaction.io._image import Size, open_image
from skaction.io._orientation import UPRIGHT, Orientation, exif_orientation

Pixels = Literal["upright", "stored"] | None


def in_upright_pixels(
    found: Sequence[Annotation], stated_sizes: Mapping[str, Size], pixels: Pixels
) -> list[Annotation]:
    """Turn the annotations that are in stored pixels, which the stated sizes give away."""
    if pixels not in (None, "upright", "stored"):
        raise ValueError(f"pixels must be 'upright', 'stored' or None, got {pixels!r}.")
    if pixels == "upright":
        return list(found)
    turned: dict[str, tuple[Orientation, Size]] = {}
    verdicts: dict[str, Pixels] = {}
    for path in dict.fromkeys(annotation.person.image for annotation in found):
        if pixels is None and path not in stated_sizes:
            continue
        try:
            with open_image(path) as image:
                orientation, size = exif_orientation(image), image.size
        except (ValueError, OSError):
            continue  # Whatever reads its pixels will say why.
        verdict = pixels or _judge(path, stated_sizes[path], size, orientation)
        if orientation != UPRIGHT:
            turned[path], verdicts[path] = (orientation, size), verdict

    # A size cannot tell for a photo that is square or upside down, but the other photos can.
    conventions = set(verdicts.values()) - {None}
    for path in [path for path, verdict in verdicts.items() if verdict is None]:
        if len(conventions) != 1:
            raise ValueError(
                f"{path} has an EXIF orientation, and its size does not show whether the "
                "annotator's tool applied that. Pass pixels='upright' if so, or pixels='stored'."
            )
        (verdicts[path],) = conventions
    return [
        _turn(one, *turned[one.person.image]) if verdicts.get(one.person.image) == "stored" else one
        for one in found
    ]


def _judge(path: str, stated: Size, stored: Size, orientation: Orientation) -> Pixels:
    upright = orientation.turn_size(stored)
    if stated not in (stored, upright):
        raise ValueError(
            f"{path} has {upright[0]} x {upright[1]} pixels, but was annotated at {stated[0]} x "
            f"{stated[1]}. Use the pictures that were annotated, or pass pixels='upright' to "
            "take the coordinates as they are."
        )
    if stored == upright:
        return None
    return "stored" if stated == stored else "upright"


def _turn(annotation: Annotation, orientation: Orientation, stored: Size) -> Annotation:
    def turn_points(points: np.ndarray) -> np.ndarray:
        width, height = stored
        x, y = points.T
        if orientation.swaps_axes:
            x, y, width, height = y, x, height, width
        if orientation.mirrors_x:
            x = width - x
        if orientation.mirrors_y:
            y = height - y
        return np.column_stack([x, y])

    corners = turn_points(np.array(annotation.person.box).reshape(2, 2))
    (x0, y0), (x1, y1) = corners.min(axis=0), corners.max(axis=0)
    return replace(
        annotation,
        person=Person(annotation.person.image, (x0, y0, x1, y1)),
        joints=None if annotation.joints is None else turn_points(annotation.joints),
    )
