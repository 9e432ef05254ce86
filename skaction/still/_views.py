"""From samples to features: the picture that features see, and its mirror image."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skaction.io import Crop, Person, crop_person
from skaction.io._image import image_size
from skaction.io._samples import clip_box
from skaction.io._validation import MIN_SIDE
from skaction.still._features import describe


@dataclass(frozen=True, eq=False)
class View:
    """The features of one picture."""

    dense: np.ndarray
    descriptor: np.ndarray  # The whole-image vectors, joined.
    sizes: list[int]  # Their lengths.


def crop_with_context(person: Person, size: tuple[int, int], context: float) -> Crop:
    """Stretch to `size` a person's box, widened by `context` as far as the image reaches."""
    if person.box is not None and context:
        x0, y0, x1, y1 = clip_box(person.box, *image_size(person.image), MIN_SIDE)
        dx, dy = context * (x1 - x0), context * (y1 - y0)
        person = Person(person.image, (x0 - dx, y0 - dy, x1 + dx, y1 + dy))
    return crop_person(person, size, min_side=MIN_SIDE)


def make_view(features: Any, pixels: np.ndarray) -> View:
    """Describe a picture, and refuse features that are not finite."""
    dense, vectors = describe(features, pixels)
    view = View(dense, np.concatenate(vectors), [len(vector) for vector in vectors])
    if not (np.isfinite(view.dense).all() and np.isfinite(view.descriptor).all()):
        raise ValueError("The features contain NaN or infinity.")
    return view


def read_views(
    features: Any, size: tuple[int, int], context: float, mirror: bool, person: Person
) -> tuple[Crop, list[View]]:
    """Return a person's picture with its features, followed by those of its mirror image."""
    crop = crop_with_context(person, size, context)
    pictures = [crop.pixels, crop.pixels[:, ::-1]][: 1 + mirror]
    return crop, [make_view(features, pixels.copy()) for pixels in pictures]
