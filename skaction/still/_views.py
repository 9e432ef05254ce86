"""From samples to features: the picture that features see, and its mirror image."""

from dataclasses import dataclass

import numpy as np

from skaction._learn.unsupervised import principal_axes
from skaction.features._base import Features, View, make_view
from skaction.io import Crop, Person, crop_person
from skaction.io._image import image_size
from skaction.io._samples import clip_box
from skaction.io._validation import MIN_SIDE

_MAX_CHANNELS = 48  # A map with more is projected on its principal axes.
_MAX_PROJECTION_VIEWS = 256


def crop_with_context(person: Person, size: tuple[int, int], context: float) -> Crop:
    """Stretch to `size` a person's box, widened by `context` as far as the image reaches."""
    if person.box is not None and context:
        x0, y0, x1, y1 = clip_box(person.box, *image_size(person.image), MIN_SIDE)
        dx, dy = context * (x1 - x0), context * (y1 - y0)
        person = Person(person.image, (x0 - dx, y0 - dy, x1 + dx, y1 + dy))
    return crop_person(person, (int(size[0]), int(size[1])), min_side=MIN_SIDE)


def read_views(
    features: Features, context: float, with_mirror: bool, person: Person
) -> tuple[Crop, list[View]]:
    """Return a person's picture with its features, followed by those of its mirror image."""
    crop = crop_with_context(person, features.size, context)
    pictures = [crop.pixels.copy()]
    if with_mirror:
        pictures.append(crop.pixels[:, ::-1].copy())
    return crop, [make_view(features.describe(pixels)) for pixels in pictures]


@dataclass(frozen=True, eq=False)
class Projection:
    """Shortens the channels of a map."""

    axes: np.ndarray  # (n_channels, n_axes)
    offset: np.ndarray  # (n_axes,)

    @classmethod
    def learn(cls, views: list[View], rng: np.random.Generator) -> "Projection | None":
        """Return the projection on the maps' principal axes, if they have too many channels."""
        n_channels = views[0].dense.shape[2]
        if n_channels <= _MAX_CHANNELS:
            return None
        chosen = rng.permutation(len(views))[:_MAX_PROJECTION_VIEWS]
        cells = np.concatenate([views[i].dense.reshape(-1, n_channels) for i in chosen])
        mean, axes, _ = principal_axes(cells, _MAX_CHANNELS)
        return cls(np.ascontiguousarray(axes), mean @ axes)


def project(dense: np.ndarray, projection: Projection | None) -> np.ndarray:
    """Apply a projection, if there is one, to a map."""
    if projection is None:
        return dense
    cells = dense.reshape(-1, len(projection.axes))
    return (cells @ projection.axes - projection.offset).reshape(*dense.shape[:2], -1)
