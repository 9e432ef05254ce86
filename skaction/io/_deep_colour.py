"""Read all 16 bits of colour pictures and video frames.

Cameras put 10, 12 or 14 bits into 16. Pillow and FFmpeg's scaler keep the upper eight, which
leaves such pictures nearly black.
"""

import re
import sys

import av
import numpy as np
from PIL import ExifTags, Image, ImageFile

from skaction.io._orientation import exif_orientation
from skaction.io._pixels import white_level

_SIXTEEN_BIT_LAYOUT = re.compile(r"(RGB[AX]?|[RGBA]);16([BLN])")
_SIXTEEN_BIT_VIDEO = re.compile(r"(gray16|ya16|rgb48|bgr48|rgba64|bgra64|gbra?p16|bayer_.*16)[bl]e")
_WHITE = 2**16 - 1


def _tiles_of_byte(image: Image.Image, upper: bool) -> list | None:
    """Return the tiles with which Pillow unpacks one byte of each sample, if it has two.

    A tile names its decoder and the layout of its samples. Told the opposite byte order, the
    decoder takes the lower byte for the upper.
    """
    if not isinstance(image, ImageFile.ImageFile) or image.mode not in ("RGB", "RGBA"):
        return None
    tiles = []
    for tile in image.tile or []:
        decoder, extent, offset, arguments = tile
        if decoder == "ppm" and arguments == ("RGB", _WHITE):
            decoder, arguments = "raw", "RGB;16B"
        if not isinstance(arguments, tuple):
            arguments = (arguments,)
        layout = _SIXTEEN_BIT_LAYOUT.fullmatch(str(arguments[0])) if arguments else None
        if layout is None:
            return None
        channels, order = layout.groups()
        is_big_endian = order == "B" or (order == "N" and sys.byteorder == "big")
        arguments = (f"{channels};16{'B' if is_big_endian == upper else 'L'}", *arguments[1:])
        tiles.append(ImageFile._Tile(decoder, extent, offset, arguments))
    return tiles or None


def _has_compressed_planes(image: Image.Image) -> bool:
    if image.format != "TIFF" or image.info.get("compression") == "raw":
        return False
    return image.getexif().get(ExifTags.Base.PlanarConfiguration) == 2


def has_deep_colour(image: Image.Image) -> bool:
    """Tell whether a picture that is not yet decoded has 16 bits for each colour."""
    return _tiles_of_byte(image, upper=True) is not None


def deep_colour_pixels(image: Image.Image, twin: Image.Image) -> np.ndarray:
    """Return upright `uint16` RGB or RGBA from two undecoded openings of the same picture."""
    halves = []
    for opening, upper in ((image, True), (twin, False)):
        assert isinstance(opening, ImageFile.ImageFile)
        opening.tile = _tiles_of_byte(opening, upper) or []
        halves.append(np.asarray(opening, dtype=np.uint16))
    pixels = 256 * halves[0] + halves[1]
    if _has_compressed_planes(image) and white_level(pixels) < _WHITE:
        raise ValueError(
            "Pillow reads only the upper 8 of 16 bits from a compressed TIFF with a plane for each "
            "colour, and this one uses few of those. Save it uncompressed, or pass it as an array."
        )
    if pixels.shape[-1] == 4 and pixels[..., 3].min() == _WHITE:
        pixels = pixels[..., :3]  # An opaque alpha says nothing about the depth of the colours.
    return exif_orientation(image).turn_pixels(pixels)


def is_deep_frame(frame: av.VideoFrame) -> bool:
    """Tell whether a video frame holds 16-bit grey or RGB, of which fewer bits may be in use."""
    return _SIXTEEN_BIT_VIDEO.fullmatch(frame.format.name) is not None


def deep_frame_pixels(frame: av.VideoFrame) -> np.ndarray:
    """Return the stored pixels of a video frame as `uint16`, with one channel or three."""
    if frame.format.name.startswith(("gray", "ya")):
        return np.asarray(frame.to_ndarray(format="gray16le"))[..., None]
    return np.asarray(frame.to_ndarray(format="rgb48le"))
