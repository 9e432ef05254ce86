"""Bring frames to one size and type, a frame at a time."""

import copy
import math
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from skaction.io._deep_colour import deep_frame_pixels, is_deep_frame
from skaction.io._image import Size, decode_image
from skaction.io._limits import MAX_FRAME_PIXELS, check_pixels
from skaction.io._orientation import UPRIGHT, display_orientation
from skaction.io._pixels import ContentRange, as_pixels, to_uint8, white_level
from skaction.io._planes import cut_frame, cut_grey, has_planes
from skaction.io._samples import Box, PixelBox, clip_box
from skaction.io._shrink import shrink_to_grey

# Colour matrices, by their codes in ITU-T H.273. FFmpeg's scaler refuses all but the first set.
_SCALER_MATRICES = {0, 1, 2, 4, 5, 6, 7, 9}
_UNSPECIFIED, _BT2020 = 2, 9
_BT2020_VARIANTS = {10, 14}  # Constant luminance, and ICtCp.
_LINEAR = Image.Resampling.BILINEAR


@lru_cache(maxsize=32)
def _scaler(thread: int, source: tuple, target: tuple) -> VideoReformatter:
    """Return a thread's own scaler for one job. Setting one up takes as long as ten frames."""
    return VideoReformatter()


def deep_pixels(frame: av.VideoFrame | np.ndarray) -> np.ndarray | None:
    """Return the pixels of a frame whose depth must be found from its values, or else `None`."""
    if isinstance(frame, av.VideoFrame):
        return deep_frame_pixels(frame) if is_deep_frame(frame) else None
    is_wide_integer = frame.dtype.kind in "ui" and frame.dtype != np.uint8
    return frame if is_wide_integer else None


def _retag_for_scaler(frame: av.VideoFrame) -> None:
    """Replace a colour matrix that the scaler refuses with the nearest that it takes."""
    if frame.colorspace in _BT2020_VARIANTS:
        frame.colorspace = _BT2020
    elif frame.colorspace not in _SCALER_MATRICES:
        frame.colorspace = _UNSPECIFIED


class FrameConverter:
    """Make frames upright, cropped, resized and `uint8`.

    The first frame fixes the geometry; later ones of another size are scaled to it.

    Parameters
    ----------
    size : callable, default=None
        Maps the box's (width, height) to that of the result. `None` keeps it.
    box : tuple of 4 floats, default=None
        The part of the upright frame to keep.
    colour : bool, default=False
        Whether results are RGB (height, width, 3) or grey (height, width).
    min_side : int, default=1
        A frame or box with a shorter side is an error.
    stretch : bool, default=False
        Whether frames of more than 8 bits are scaled by their content instead of their depth.
    quick : bool, default=False
        Whether the box is cut from a decoded frame's stored planes where that is possible. The
        result is then within a few grey levels of FFmpeg's.

    Attributes
    ----------
    box : tuple of 4 ints
        The source pixels that a result covers, once a frame has come.
    frame_size, out_size : tuple of 2 ints
        Upright (width, height) of the source and of a result, once a frame has come.
    """

    def __init__(
        self,
        size: Callable[[int, int], Size] | None = None,
        box: Box | None = None,
        colour: bool = False,
        min_side: int = 1,
        stretch: bool = False,
        quick: bool = False,
    ) -> None:
        self.size, self.min_side, self.quick = size, min_side, quick
        self.box: Any = box
        self.format = "rgb24" if colour else "gray"
        self.frame_size: Size | None = None
        self.white = 1
        self._content_range = ContentRange() if stretch else None
        self._orientation = UPRIGHT
        self._rotation: int | None = None

    def fix_geometry(self, frame: Any, pixel_aspect: float = 1.0) -> None:
        """Take the video's size from `frame`, a decoded frame or an array."""
        if isinstance(frame, av.VideoFrame):
            self._follow_orientation(frame)
            stored_size = max(round(frame.width * pixel_aspect), 1), frame.height
            width, height = self._orientation.turn_size(stored_size)
        else:
            height, width = frame.shape[:2]
        check_pixels(width, height, MAX_FRAME_PIXELS)
        x0, y0, x1, y1 = clip_box(self.box, width, height, self.min_side)
        self.box = x0, y0, x1, y1 = math.floor(x0), math.floor(y0), math.ceil(x1), math.ceil(y1)
        self.out_size = self.size(x1 - x0, y1 - y0) if self.size else (x1 - x0, y1 - y0)
        check_pixels(*self.out_size, MAX_FRAME_PIXELS)
        self.frame_size = width, height

    def close_up(self, box: PixelBox, size: Size, colour: bool = False) -> "FrameConverter":
        """Return a quick converter for another `box` of the same video, at this `size`."""
        other = copy.copy(self)
        other.box, other.out_size, other.format = box, size, "rgb24" if colour else "gray"
        other.quick = True
        return other

    def __call__(self, frame: Any) -> np.ndarray:
        """Convert an array, a PIL image or a PyAV frame. The result is never a view of it."""
        if isinstance(frame, av.VideoFrame):
            if self.frame_size is None:
                self.fix_geometry(frame)
            self._follow_orientation(frame)
            _retag_for_scaler(frame)
            if self.quick and self._is_stored_as_shown(frame) and has_planes(frame):
                return self._cut_from_planes(frame)
            if is_deep_frame(frame):
                frame = self._to_uint8(self._orientation.turn_pixels(deep_frame_pixels(frame)))
        elif isinstance(frame, Image.Image):
            frame = self._to_uint8(decode_image(frame))
        else:
            frame = self._to_uint8(as_pixels(frame))
        if self.frame_size is None:
            self.fix_geometry(frame)
        assert self.frame_size is not None
        x0, y0, x1, y1 = self.box
        if (x1 - x0, y1 - y0) != self.frame_size:
            if not isinstance(frame, np.ndarray) or _size_of(frame) != self.frame_size:
                frame = self._scale(frame, self.frame_size)
            frame = frame[y0:y1, x0:x1]
        return np.array(self._scale(frame, self.out_size), order="C")

    def _is_stored_as_shown(self, frame: av.VideoFrame) -> bool:
        """Tell whether a frame has square pixels, and the size that the video began with."""
        return self._orientation.turn_size((frame.width, frame.height)) == self.frame_size

    def _cut_from_planes(self, frame: av.VideoFrame) -> np.ndarray:
        assert self.frame_size is not None
        box = self._orientation.stored_box(self.box, self.frame_size)
        size = self._orientation.turn_size(self.out_size)
        if self.format == "gray":
            pixels = self._orientation.turn_pixels(cut_grey(frame, box, size))
        else:
            pixels = self._scale(cut_frame(frame, box, size), self.out_size)
        return np.ascontiguousarray(pixels)

    def _follow_orientation(self, frame: av.VideoFrame) -> None:
        """Read the display matrix when its angle changes, since reading it is slow.

        A matrix stays in force over frames that have none: H.264 sends it only now and then.
        """
        if frame.rotation != self._rotation:
            self._rotation = frame.rotation
            self._orientation = display_orientation(frame) or self._orientation

    def _to_uint8(self, pixels: np.ndarray) -> np.ndarray:
        if self._content_range is not None and deep_pixels(pixels) is not None:
            pixels = self._content_range.to_uint8(pixels)
        else:
            # The depth never falls, or a dark frame of a 16-bit video would flash.
            self.white = max(self.white, white_level(pixels))
            pixels = to_uint8(pixels, self.white if pixels.dtype.kind in "ui" else 1)
        return pixels[..., 0] if pixels.shape[-1] == 1 else pixels

    def _scale(self, frame: av.VideoFrame | np.ndarray, size: Size) -> np.ndarray:
        """Return upright pixels of `size`. An array is upright already."""
        orientation = self._orientation
        if isinstance(frame, np.ndarray):
            layout = "gray" if frame.ndim == 2 else "rgb24"
            if layout == self.format and _size_of(frame) == size:
                return frame
            if layout == "rgb24" and self.format == "gray" and size[1] < len(frame):
                return shrink_to_grey(frame, *size)
            if self.quick and self.format == "rgb24":
                # Crops come in ever new sizes, for each of which FFmpeg would set up a scaler.
                small = Image.fromarray(frame).resize(size, _LINEAR, reducing_gap=2)
                return np.array(small.convert("RGB"))
            frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(frame), layout)
            orientation = UPRIGHT
        width, height = orientation.turn_size(size)
        shrinks = width * height < frame.width * frame.height
        source = frame.width, frame.height, frame.format.name
        scaled = _scaler(threading.get_ident(), source, (width, height, self.format)).reformat(
            frame,
            width,
            height,
            self.format,
            interpolation="AREA" if shrinks else "BILINEAR",
            dst_color_range="JPEG",
            threads=1,
        )
        return orientation.turn_pixels(scaled.to_ndarray())


def _size_of(pixels: np.ndarray) -> Size:
    return pixels.shape[1], pixels.shape[0]
