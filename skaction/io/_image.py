"""Images, from files and from memory."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import av
import numpy as np
from PIL import Image, UnidentifiedImageError

from skaction.io._container import format_name, open_video
from skaction.io._deep_colour import deep_colour_pixels, has_deep_colour
from skaction.io._files import check_file
from skaction.io._limits import MAX_IMAGE_PIXELS, check_pixels
from skaction.io._orientation import exif_orientation
from skaction.io._pixels import as_pixels, to_uint8, white_level
from skaction.io._samples import Box, Person, clip_box, naming_file, source_path

Size = tuple[int, int]

# A JPEG shrinks while it is decoded, but stays this many times as large as what is asked
# for, so that the result is all but that of the full picture.
_DRAFT_MARGIN = 3
# Pillow recognises these, but would run a PostScript program or has no decoder.
_NOT_DECODED = ("EPS", "MPEG", "BUFR", "GRIB", "HDF5")
# Pillow does not read these, and FFmpeg does.
_FFMPEG_PICTURES = ("dpx_pipe", "jpegls_pipe", "pam_pipe", "xwd_pipe")


@contextmanager
def _pillow_errors() -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        raise ValueError(
            "This is not an image that Pillow can read. (HEIC photos need the pillow-heif plug-in.)"
        ) from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise ValueError(f"The image is past the limit of {MAX_IMAGE_PIXELS:,} pixels.") from None
    except PermissionError:
        raise
    except (OSError, SyntaxError, EOFError) as error:
        raise ValueError(f"The image is truncated or damaged: {error}.") from error


def _decode_with_ffmpeg(path: str) -> Image.Image:
    try:
        with open_video(path) as (container, stream):
            if format_name(container) in _FFMPEG_PICTURES:
                for frame in container.decode(stream):
                    return Image.fromarray(frame.to_ndarray(format="rgba"))
    except (ValueError, av.FFmpegError):
        pass
    raise UnidentifiedImageError


@contextmanager
def open_image(source: Any) -> Iterator[Image.Image]:
    """Yield any source as a PIL image; a file's pixels are not decoded yet."""
    with naming_file(source), _pillow_errors():
        if (path := source_path(source)) is None:
            yield source if isinstance(source, Image.Image) else _from_array(as_pixels(source))
            return
        check_file(path)
        image: Image.Image
        try:
            image = Image.open(path)
        except UnidentifiedImageError:
            image = _decode_with_ffmpeg(path)
        with image:
            if image.format in _NOT_DECODED:
                raise UnidentifiedImageError
            check_pixels(*image.size, MAX_IMAGE_PIXELS)
            yield image


def _deep_colour(image: Image.Image) -> np.ndarray | None:
    """Return the upright 16-bit colours of an undecoded file, if it has them."""
    path = getattr(image, "filename", None)
    if not path or not has_deep_colour(image):
        return None
    with Image.open(path) as upper, Image.open(path) as lower:
        upper.seek(image.tell())
        lower.seek(image.tell())
        return deep_colour_pixels(upper, lower)


@contextmanager
def _open_at_8_bits(source: Any) -> Iterator[Image.Image]:
    """Like `open_image`, but scale colours that use fewer than their 16 bits."""
    with open_image(source) as image:
        pixels = _deep_colour(image)
        if pixels is not None and white_level(pixels) < np.iinfo(np.uint16).max:
            yield _from_array(pixels)
        else:
            yield image


def _from_array(pixels: np.ndarray) -> Image.Image:
    check_pixels(pixels.shape[1], pixels.shape[0], MAX_IMAGE_PIXELS)
    pixels = to_uint8(pixels, white_level(pixels))
    return Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)


def _upright_size(image: Image.Image) -> Size:
    return exif_orientation(image).turn_size(image.size)


def _upright(image: Image.Image) -> Image.Image:
    return exif_orientation(image).turn_image(image)


def upright_pixels(image: Image.Image) -> np.ndarray:
    """Return the pixels (height, width, channels) that Pillow decodes, turned upright."""
    return _to_array(_upright(image))


def _to_array(image: Image.Image) -> np.ndarray:
    """Return the pixels at their own depth, since Pillow's conversions clip at 255."""
    if not image.mode.startswith(("I", "F")):
        mode = "RGBA" if image.has_transparency_data else "RGB"
        image = image if image.mode == mode else image.convert(mode)
    return as_pixels(np.asarray(image))


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode != "RGB" or image.has_transparency_data:
        return _from_array(_to_array(image)).convert("RGB")
    return image


def image_size(source: Any) -> Size:
    """Return the upright (width, height) of an image, from its header if it is a file."""
    with open_image(source) as image:
        return _upright_size(image)


def decode_image(source: Any) -> np.ndarray:
    """Return the upright pixels (height, width, channels) at their own depth."""
    with open_image(source) as image:
        pixels = _deep_colour(image)
        return upright_pixels(image) if pixels is None else pixels


def read_image(source: Any) -> np.ndarray:
    """Read an image as the estimators see it.

    EXIF orientation is applied. CMYK, palette, grey, 1-bit and 16-bit images become RGB,
    and what is transparent lies on white.

    Parameters
    ----------
    source : str, Path, ndarray, PIL image or Person
        The image. A `Person` is cut to its box.

    Returns
    -------
    ndarray of shape (height, width, 3)
        Upright `uint8` RGB.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction.io import read_image
    >>> read_image(np.full((2, 4), 0.5)).shape
    (2, 4, 3)
    """
    person = source if isinstance(source, Person) else Person(source)
    with _open_at_8_bits(person.image) as image:
        image = _to_rgb(_upright(image))
        return np.array(image.crop(clip_box(person.box, *image.size)) if person.box else image)


@dataclass(frozen=True, eq=False)
class Crop:
    """A person, cut out and resized.

    Attributes
    ----------
    pixels : ndarray of shape (height, width, 3)
        `uint8` RGB.
    box : tuple of 4 floats
        The source pixels that `pixels` covers; a margin may reach outside the image.
    image_size : tuple of 2 ints
        Upright (width, height) of the source.
    """

    pixels: np.ndarray
    box: Box
    image_size: Size


def _with_margin(
    low: float, high: float, margin: float, extent: int, n_out: int
) -> tuple[float, float, int, int]:
    """Widen one axis of a box; also count the output pixels outside the image at each end."""
    low, high = low - margin * (high - low), high + margin * (high - low)
    step = (high - low) / n_out
    before, after = (max(math.ceil(over / step - 1e-6), 0) for over in (-low, high - extent))
    return low, high, before, after


def _decode_shrunk(image: Image.Image, shrink: float) -> tuple[Image.Image, Box]:
    """Decode upright RGB, a JPEG up to `shrink` times smaller; say where the picture lies in it.

    A shrunk JPEG is rounded up to whole pixels, so its last stored row and column reach past
    the picture's edge. Turning it upright may bring them to the top or the left.
    """
    orientation = exif_orientation(image)
    draft = None
    if shrink >= 2:
        wanted_size = math.ceil(image.width / shrink), math.ceil(image.height / shrink)
        draft = image.draft(None, wanted_size)
    upright = _to_rgb(orientation.turn_image(image))
    if draft is None:
        return upright, (0, 0, upright.width, upright.height)
    _, (_, _, width, height) = draft
    if orientation.swaps_axes:
        width, height = height, width
    left = upright.width - width if orientation.mirrors_x else 0
    top = upright.height - height if orientation.mirrors_y else 0
    return upright, (left, top, left + width, top + height)


def crop_person(
    person: Person,
    size: Size | Callable[[float, float], Size],
    margin: float = 0.0,
    min_side: int = 1,
) -> Crop:
    """Cut a person out of their image and resize them.

    Parameters
    ----------
    person : Person
        The image and box.
    size : tuple of 2 ints or callable
        (width, height) of the result, or a function of the clipped box's width and height.
    margin : float, default=0.0
        Share of the box's size to add on each side. Outside the image its edge repeats.
    min_side : int, default=1
        A box with a shorter side is an error.

    Returns
    -------
    Crop
        The pixels and where they came from.
    """
    with _open_at_8_bits(person.image) as image:
        width, height = _upright_size(image)
        x0, y0, x1, y1 = clip_box(person.box, width, height, min_side)
        out_width, out_height = size(x1 - x0, y1 - y0) if callable(size) else size
        x0, x1, left, right = _with_margin(x0, x1, margin, width, out_width)
        y0, y1, top, bottom = _with_margin(y0, y1, margin, height, out_height)
        step_x, step_y = (x1 - x0) / out_width, (y1 - y0) / out_height

        is_callers_own = image is person.image  # It must keep its size.
        shrink = 1.0 if is_callers_own else min(step_x, step_y) / _DRAFT_MARGIN
        image, (origin_x, origin_y, end_x, end_y) = _decode_shrunk(image, shrink)
        scale_x, scale_y = (end_x - origin_x) / width, (end_y - origin_y) / height
        inside = (
            max(origin_x + (x0 + left * step_x) * scale_x, 0),
            max(origin_y + (y0 + top * step_y) * scale_y, 0),
            min(origin_x + (x1 - right * step_x) * scale_x, image.width),
            min(origin_y + (y1 - bottom * step_y) * scale_y, image.height),
        )
        inner_size = out_width - left - right, out_height - top - bottom
        pixels = np.array(
            image.resize(inner_size, Image.Resampling.BICUBIC, inside, reducing_gap=_DRAFT_MARGIN)
        )
    if left or right or top or bottom:
        pixels = np.pad(pixels, ((top, bottom), (left, right), (0, 0)), mode="edge")
    return Crop(pixels, (x0, y0, x1, y1), (width, height))
