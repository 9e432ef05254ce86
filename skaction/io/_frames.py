"""Bring frames to one size and one rate, a frame at a time."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from skaction.io._image import Size, decode_image
from skaction.io._limits import MAX_FRAME_GAP, MAX_FRAME_PIXELS, check_pixels
from skaction.io._pixels import as_pixels, to_uint8, white_level
from skaction.io._samples import Box, clip_box
from skaction.io._shrink import shrink_to_grey

# Two frames blend over this many seconds at most; before that the earlier one is held.
_LONGEST_BLEND = 0.2
# A frame this close to a wanted time, as a share of the gap, is used as it is.
_SNAP = 0.05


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
    ) -> None:
        self.size, self.min_side = size, min_side
        self.box: Any = box
        self.format = "rgb24" if colour else "gray"
        self.frame_size: Size | None = None
        self.white = 1
        self._scalers = VideoReformatter(), VideoReformatter()

    def fix_geometry(self, frame: Any, pixel_aspect: float = 1.0) -> None:
        """Take the video's size from `frame`, a decoded frame or an array."""
        if isinstance(frame, av.VideoFrame):
            width, height = max(round(frame.width * pixel_aspect), 1), frame.height
            if _quarter_turns(frame) % 2:
                width, height = height, width
        else:
            height, width = frame.shape[:2]
        check_pixels(width, height, MAX_FRAME_PIXELS)
        x0, y0, x1, y1 = clip_box(self.box, width, height, self.min_side)
        self.box = x0, y0, x1, y1 = math.floor(x0), math.floor(y0), math.ceil(x1), math.ceil(y1)
        self.out_size = self.size(x1 - x0, y1 - y0) if self.size else (x1 - x0, y1 - y0)
        check_pixels(*self.out_size, MAX_FRAME_PIXELS)
        self.frame_size = width, height

    def __call__(self, frame: Any) -> np.ndarray:
        """Convert an array, a PIL image or a PyAV frame. The result is never a view of it."""
        if not isinstance(frame, av.VideoFrame):
            frame = decode_image(frame) if isinstance(frame, Image.Image) else as_pixels(frame)
            # The depth never falls, or a dark frame of a 16-bit video would flash.
            self.white = max(self.white, white_level(frame))
            frame = to_uint8(frame, self.white if frame.dtype.kind in "ui" else 1)
            frame = frame[..., 0] if frame.shape[-1] == 1 else frame
        if self.frame_size is None:
            self.fix_geometry(frame)
        assert self.frame_size is not None
        x0, y0, x1, y1 = self.box
        if (x1 - x0, y1 - y0) != self.frame_size:
            if not isinstance(frame, np.ndarray) or frame.shape[1::-1] != self.frame_size:
                frame = self._scale(frame, self.frame_size, self._scalers[1])
            frame = frame[y0:y1, x0:x1]
        return np.array(self._scale(frame, self.out_size, self._scalers[0]), order="C")

    def _scale(self, frame: Any, size: Size, scaler: VideoReformatter) -> np.ndarray:
        if isinstance(frame, np.ndarray):
            layout = "gray" if frame.ndim == 2 else "rgb24"
            if layout == self.format and frame.shape[1::-1] == size:
                return frame
            if layout != self.format == "gray" and size[1] < len(frame):
                return shrink_to_grey(frame, *size)
            frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(frame), layout)
        turns = _quarter_turns(frame)
        width, height = size[::-1] if turns % 2 else size
        shrinks = width * height < frame.width * frame.height
        scaled = scaler.reformat(
            frame,
            width,
            height,
            self.format,
            interpolation="AREA" if shrinks else "BILINEAR",
            dst_color_range="JPEG",
            threads=1,
        ).to_ndarray()
        return np.rot90(scaled, turns) if turns else scaled


def _quarter_turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90) % 4


class _Lazy:
    """A frame that is converted when it is first needed."""

    def __init__(self, convert: Callable[[Any], np.ndarray], frame: Any) -> None:
        self._convert: Any = convert
        self._frame = frame

    def __call__(self) -> np.ndarray:
        if self._convert:
            self._frame, self._convert = self._convert(self._frame), None
        return self._frame


class Resampler:
    """Turn frames at any times into frames at a regular rate, by linear interpolation.

    Parameters
    ----------
    fps : float
        The rate of the result, whose first frame is the first one pushed.
    convert : callable, default=None
        Makes a `uint8` array of a pushed frame. It runs only on frames that are needed.

    Attributes
    ----------
    start : float
        Time of the first frame.
    count : int
        Frames given out so far.
    """

    def __init__(self, fps: float, convert: Callable[[Any], np.ndarray] | None = None) -> None:
        self.fps, self.convert = fps, convert or np.asarray
        self.start: float | None = None
        self.count = 0
        self._last: tuple[float, Callable[[], np.ndarray]] | None = None

    def push(self, frame: Any, timestamp: float) -> Iterator[np.ndarray]:
        """Take the next frame; iterate the result for the frames that are now due."""
        if not math.isfinite(timestamp):
            raise ValueError(f"A timestamp must be a finite number of seconds, got {timestamp}.")
        if self.start is None:
            self.start = timestamp
        now, current = timestamp - self.start, _Lazy(self.convert, frame)
        before, earlier = self._last or (-1 / self.fps, current)
        if not 0 < now - before <= MAX_FRAME_GAP:
            raise ValueError(
                f"Timestamps must increase, by {MAX_FRAME_GAP:g} s at most, but {timestamp:.3f} "
                f"follows {self.start + before:.3f}."
            )
        self._last = now, current
        return self._due(earlier, current, now, min(now - before, _LONGEST_BLEND))

    def _due(
        self,
        earlier: Callable[[], np.ndarray],
        current: Callable[[], np.ndarray],
        now: float,
        span: float,
    ) -> Iterator[np.ndarray]:
        while (weight := 1 - (now - self.count / self.fps) / span) <= 1 + _SNAP:
            self.count += 1
            if weight >= 1 - _SNAP:
                yield current()
            elif weight <= _SNAP:
                yield earlier()
            else:
                share = round(256 * weight)
                blend = earlier() * np.uint16(256 - share) + current() * np.uint16(share) + 128
                yield (blend >> 8).astype(np.uint8)
