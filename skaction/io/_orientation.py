"""How stored pixels are turned and mirrored for the viewer."""

import struct
from dataclasses import dataclass

import av
import numpy as np
from PIL import ExifTags, Image

from skaction.io._samples import PixelBox


@dataclass(frozen=True)
class Orientation:
    """One of the eight ways to lay a picture down: swap its axes, then mirror the result."""

    swaps_axes: bool = False
    mirrors_x: bool = False
    mirrors_y: bool = False

    def turn_size(self, size: tuple[int, int]) -> tuple[int, int]:
        """Return the upright (width, height) of a stored one, or the other way round."""
        width, height = size
        return (height, width) if self.swaps_axes else (width, height)

    def stored_box(self, box: PixelBox, upright_size: tuple[int, int]) -> PixelBox:
        """Return where a box of the upright picture lies among the stored pixels."""
        x0, y0, x1, y1 = box
        width, height = upright_size
        if self.mirrors_x:
            x0, x1 = width - x1, width - x0
        if self.mirrors_y:
            y0, y1 = height - y1, height - y0
        return (y0, x0, y1, x1) if self.swaps_axes else (x0, y0, x1, y1)

    def turn_pixels(self, pixels: np.ndarray) -> np.ndarray:
        if self.swaps_axes:
            pixels = pixels.swapaxes(0, 1)
        if self.mirrors_x:
            pixels = pixels[:, ::-1]
        if self.mirrors_y:
            pixels = pixels[::-1]
        return pixels

    def turn_image(self, image: Image.Image) -> Image.Image:
        return image if self == UPRIGHT else image.transpose(_PILLOW_METHODS[self])


UPRIGHT = Orientation()
# In the order of EXIF's codes 2 to 8.
_PILLOW_METHODS = {
    Orientation(mirrors_x=True): Image.Transpose.FLIP_LEFT_RIGHT,
    Orientation(mirrors_x=True, mirrors_y=True): Image.Transpose.ROTATE_180,
    Orientation(mirrors_y=True): Image.Transpose.FLIP_TOP_BOTTOM,
    Orientation(swaps_axes=True): Image.Transpose.TRANSPOSE,
    Orientation(swaps_axes=True, mirrors_x=True): Image.Transpose.ROTATE_270,
    Orientation(swaps_axes=True, mirrors_x=True, mirrors_y=True): Image.Transpose.TRANSVERSE,
    Orientation(swaps_axes=True, mirrors_y=True): Image.Transpose.ROTATE_90,
}
_EXIF_CODES = dict(enumerate(_PILLOW_METHODS, start=2))


def exif_orientation(image: Image.Image) -> Orientation:
    """Read a picture's orientation tag, whatever state its other tags are in."""
    if image.format == "TIFF":  # Pillow turns it upright by itself, and reports that size.
        return UPRIGHT
    if image.format == "PNG" and "exif" not in image.info:
        image.load()  # The tags may follow the pixels, whose errors must not be caught below.
    try:
        code = image.getexif().get(ExifTags.Base.Orientation, 1)
        if isinstance(code, bytes):  # Written as a byte, where a short integer is due.
            code = int.from_bytes(code.strip(b"\0"))
        return _EXIF_CODES.get(int(code), UPRIGHT)
    except (SyntaxError, TypeError, ValueError, struct.error):
        return UPRIGHT  # Viewers pass over tags that cannot be read.


def display_orientation(frame: av.VideoFrame) -> Orientation | None:
    """Read a frame's display matrix, if it has one, to the nearest quarter turn."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return None
    # The stored point (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    if abs(a) + abs(d) >= abs(b) + abs(c):
        return Orientation(mirrors_x=a < 0, mirrors_y=d < 0)
    return Orientation(swaps_axes=True, mirrors_x=c < 0, mirrors_y=b < 0)
