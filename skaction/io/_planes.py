"""Cut a box out of a decoded frame's stored planes, and resize it.

FFmpeg's scaler takes two to four times as long, and cannot cut before it converts.
"""

import math
from functools import lru_cache

import av
import numpy as np
from numba import uintp
from numpy import uint16, uint64

from skaction._kernel import kernel
from skaction.io._image import Size
from skaction.io._samples import PixelBox

# Formats with a plane of bytes for grey and for each colour. Those of the first kind may keep
# their grey levels between 16 and 235.
_VIDEO_RANGE_FORMATS = ("yuv420p", "yuv422p", "yuv444p", "yuv411p")
_FULL_RANGE_FORMATS = ("yuvj420p", "yuvj422p", "yuvj444p")
_FULL_RANGE, _VIDEO_RANGE = 2, 1  # FFmpeg's codes.
_ALL_LEVELS, _VIDEO_LEVELS = (0, 255), (16, 235)

# The shares of a result pixel are whole numbers with these sums, so that 16 bits hold every sum.
_TOTAL_DOWN, _TOTAL_ACROSS = 256, 64


@kernel
def _taps(n_in: int, n_out: int, total: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the first pixel under each result pixel, and the shares of it and those after.

    A result pixel covers at least one whole pixel, so that enlarging interpolates linearly.
    """
    reach = max(n_in / n_out, 1.0)
    starts = (np.arange(n_out) + 0.5) * n_in / n_out - reach / 2
    starts = np.minimum(np.maximum(starts, 0), n_in - reach)
    n_taps = int((np.ceil(starts + reach - 1e-9) - np.floor(starts + 1e-9)).max())
    first, shares = np.empty(n_out, np.uintp), np.empty((n_out, n_taps), uint16)
    for i, start in enumerate(starts):
        first[i], given = min(int(start + 1e-9), n_in - n_taps), 0
        for tap in range(n_taps):
            due = round(total * min(max((first[i] + tap + 1 - start) / reach, 0), 1))
            shares[i, tap], given = due - given, due
    return first, shares


@lru_cache(maxsize=32)
def _both_taps(width: int, height: int, size: Size) -> tuple[np.ndarray, ...]:
    return *_taps(height, size[1], _TOTAL_DOWN), *_taps(width, size[0], _TOTAL_ACROSS)


@kernel
def _resize(
    plane: np.ndarray,
    box: PixelBox,
    first_row: np.ndarray,
    down: np.ndarray,
    first_column: np.ndarray,
    across: np.ndarray,
    levels: tuple[int, int],
) -> np.ndarray:
    """Resize a box of `plane`, and stretch the `levels` of black and white to 0 and 255.

    Sums along a row do not vectorise, so four rows go through them as one 64-bit word.
    """
    x0, y0, x1, _ = box
    height, width, black = len(down), len(across), np.float32(levels[0])
    gain = np.float32(255 / (levels[1] - levels[0]))
    out, lines = np.empty((height, width), np.uint8), np.empty((4, x1 - x0), uint16)
    words, sums = np.empty(x1 - x0, uint64), np.empty(width, uint64)
    for top in range(0, height, 4):
        n_rows = min(4, height - top)
        lines[:] = _TOTAL_ACROSS // 2  # So that the division below rounds.
        for r in range(n_rows):
            line = lines[r]
            for tap, share in enumerate(down[top + r]):
                row = plane[y0 + np.intp(first_row[top + r]) + tap][x0:x1]
                for x in range(len(line)):
                    line[x] += share * row[x]
        quarters = words.view(uint16)
        for x in range(len(words)):
            for r in range(4):
                quarters[4 * x + r] = lines[r, x] // _TOTAL_ACROSS
        _sum_across(words, first_column, across, sums)
        quarters = sums.view(uint16)
        for r in range(n_rows):
            target = out[top + r]
            for x in range(width):
                level = np.float32(quarters[uintp(4 * x + r)]) * np.float32(1 / _TOTAL_DOWN)
                level = (level - black) * gain + np.float32(0.5)
                target[x] = min(max(np.int32(level), np.int32(0)), np.int32(255))
    return out


@kernel
def _sum_across(words: np.ndarray, first: np.ndarray, shares: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0
    for tap in range(shares.shape[1]):
        for x in range(len(out)):
            out[x] += uint64(shares[x, tap]) * words[first[x] + uintp(tap)]


def _resize_plane(
    plane: av.video.plane.VideoPlane, box: PixelBox, size: Size, levels: tuple[int, int]
) -> np.ndarray:
    pixels = np.ndarray((plane.height, plane.line_size), np.uint8, plane)  # type: ignore[arg-type]
    return _resize(pixels, box, *_both_taps(box[2] - box[0], box[3] - box[1], size), levels)


def has_planes(frame: av.VideoFrame) -> bool:
    """Tell whether the functions here can read a frame."""
    is_planar = frame.format.name in _VIDEO_RANGE_FORMATS + _FULL_RANGE_FORMATS
    return is_planar and frame.planes[0].line_size > 0  # Else it is stored from the bottom up.


def _is_full_range(frame: av.VideoFrame) -> bool:
    return frame.color_range == _FULL_RANGE or frame.format.name in _FULL_RANGE_FORMATS


def cut_grey(frame: av.VideoFrame, box: PixelBox, size: Size) -> np.ndarray:
    """Return a box of the stored pixels as grey levels from 0 to 255, at this (width, height)."""
    levels = _ALL_LEVELS if _is_full_range(frame) else _VIDEO_LEVELS
    return _resize_plane(frame.planes[0], box, size, levels)


def cut_frame(frame: av.VideoFrame, box: PixelBox, size: Size) -> av.VideoFrame:
    """Return a box of the stored pixels as a frame of this (width, height), in the same colours."""
    x0, y0, x1, y1 = box
    planes = []
    for plane in frame.planes:
        step_x, step_y = round(frame.width / plane.width), round(frame.height / plane.height)
        left, top = min(x0 // step_x, plane.width - 1), min(y0 // step_y, plane.height - 1)
        right = min(math.ceil(x1 / step_x), plane.width)
        bottom = min(math.ceil(y1 / step_y), plane.height)
        planes.append(_resize_plane(plane, (left, top, right, bottom), size, _ALL_LEVELS))
    cut = av.VideoFrame.from_ndarray(np.stack(planes), "yuv444p")
    cut.colorspace = frame.colorspace
    cut.color_range = _FULL_RANGE if _is_full_range(frame) else _VIDEO_RANGE
    return cut
