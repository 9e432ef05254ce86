"""The part of a photo that a sample stands for, and the looks that features take at it."""

from dataclasses import dataclass
from math import ceil, floor, inf, log
from typing import TypeAlias

import numpy as np
from PIL import Image

from skaction.io import Crop, Person, crop_person
from skaction.io._image import image_size
from skaction.io._samples import clip_box
from skaction.io._validation import MIN_SIDE

Box: TypeAlias = tuple[float, float, float, float]

#: A canvas keeps at most this many pixels for each one of a look, along each axis.
MAX_ZOOM = 3
_EVERYWHERE = -inf, -inf, inf, inf
_SAME_LEVEL = 4  # Grey levels that compression may put between two equal pixels.
_MIN_TRIMMED_SHARE = 0.2  # Of a side.
_MAX_GREY_CHROMA = 6
_MAX_NOISE_CORRELATION = 0.15  # Between pixels that are four apart.


def as_shares(points: np.ndarray, box: Box) -> np.ndarray:
    """Turn points (..., 2) from source pixels into shares of a box."""
    return (points - box[:2]) / np.subtract(box[2:], box[:2])


def as_pixels(shares: np.ndarray, box: Box) -> np.ndarray:
    """Turn points (..., 2) from shares of a box into source pixels."""
    return shares * np.subtract(box[2:], box[:2]) + box[:2]


def box_within(shares: np.ndarray, box: Box) -> Box:
    """Return in source pixels the box whose corners are four shares of another."""
    x0, y0, x1, y1 = as_pixels(shares.reshape(2, 2), box).ravel().tolist()
    return x0, y0, x1, y1


def widened(box: Box, share: float, limits: Box = _EVERYWHERE) -> Box:
    """Add a share of a box's size on each side, as far as `limits` reach."""
    x0, y0, x1, y1 = box
    dx, dy = share * (x1 - x0), share * (y1 - y0)
    left, top, right, bottom = limits
    return max(x0 - dx, left), max(y0 - dy, top), min(x1 + dx, right), min(y1 + dy, bottom)


def log_aspect(box: Box) -> float:
    """Return the logarithm of a box's width over its height."""
    return log((box[2] - box[0]) / (box[3] - box[1]))


def is_grey(pixels: np.ndarray) -> bool:
    """Tell whether an RGB picture has no colour."""
    some = pixels[::4, ::4].astype(np.int16)
    return bool(np.abs(some - some[..., 1:2]).max() <= _MAX_GREY_CHROMA)


def as_grey(pixels: np.ndarray) -> np.ndarray:
    """Return an RGB picture without its colour."""
    return np.array(Image.fromarray(pixels).convert("L").convert("RGB"))


def is_blank(pixels: np.ndarray) -> bool:
    """Tell whether an RGB picture shows nothing: one colour all over, or noise."""
    if np.abs(pixels[::2, ::2].astype(np.int16) - pixels[0, 0]).max() <= _SAME_LEVEL:
        return True
    some = pixels[::4, ::4].astype(np.float32)
    some -= some.mean(axis=(0, 1))
    down, across = np.vdot(some[1:], some[:-1]), np.vdot(some[:, 1:], some[:, :-1])
    return bool(max(abs(down), abs(across)) < _MAX_NOISE_CORRELATION * np.vdot(some, some))


def _count_smooth(lines: np.ndarray) -> int:
    """Count the leading lines of pixels before the first that breaks their trend anywhere."""
    for count in range(len(lines) - 2):
        before, line, after = lines[count : count + 3].astype(np.int16)
        if np.abs(before - 2 * line + after).max() > _SAME_LEVEL:
            return count + 2 if count else 0
    return len(lines)


def _span_with_detail(lines: np.ndarray) -> tuple[float, float]:
    """Return as shares where the lines begin and cease to show anything, unless little is left."""
    start, stop = _count_smooth(lines), len(lines) - _count_smooth(lines[::-1])
    if stop - start < max(_MIN_TRIMMED_SHARE * len(lines), MIN_SIDE):
        return 0.0, 1.0
    return start / len(lines), stop / len(lines)


@dataclass(frozen=True, eq=False)
class Canvas:
    """A photo, or a person's box with its context, decoded once for all looks at it."""

    crop: Crop
    picture: Image.Image  # The pixels of `crop`.
    person_box: Box | None  # Within the photo.

    @classmethod
    def read(cls, person: Person, size: tuple[int, int], context: float, zoom: int) -> "Canvas":
        """Decode a sample for looks of `size`. With a `zoom` of 1 it gets just that size."""
        person_box = None
        if person.box is not None:
            width, height = image_size(person.image)
            x0, y0, x1, y1 = clip_box(person.box, width, height, MIN_SIDE)
            if (x1 - x0, y1 - y0) != (width, height):  # A box around everything tells nothing.
                person_box = x0, y0, x1, y1
            box = widened((x0, y0, x1, y1), context)
            if zoom > 1:  # Whole pixels are copied, where others would have to be resampled.
                box = floor(box[0]), floor(box[1]), ceil(box[2]), ceil(box[3])
            person = Person(person.image, box)

        def canvas_size(width: float, height: float) -> tuple[int, int]:
            if zoom == 1:
                return size
            return min(round(width), zoom * size[0]), min(round(height), zoom * size[1])

        crop = crop_person(person, canvas_size, min_side=MIN_SIDE)
        return cls(crop, Image.fromarray(crop.pixels), person_box)

    def without_borders(self) -> Box:
        """Return the box inside any borders that show nothing, such as bars, a mount or a blur."""
        top, bottom = _span_with_detail(self.crop.pixels)
        left, right = _span_with_detail(self.crop.pixels.swapaxes(0, 1))
        return box_within(np.array([left, top, right, bottom]), self.crop.box)

    def look_at(self, box: Box, size: tuple[int, int]) -> Crop:
        """Stretch a box of source pixels to `size`."""
        corners = as_shares(np.reshape(box, (2, 2)), self.crop.box).clip(0, 1) * self.picture.size
        x0, y0, x1, y1 = corners.ravel().tolist()
        picture = self.picture.resize(size, Image.Resampling.BILINEAR, (x0, y0, x1, y1))
        return Crop(np.array(picture), box, self.crop.image_size)
