"""Find what differs from the background of a fixed camera."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import ndimage
from scipy.signal import find_peaks

from skaction._kernel import kernel
from skaction.io._samples import Box

_N_FIRST = 21  # Frames whose median is the first background.
_LEAST_CHANGE = 22.0  # Grey levels.
_NOISE_MULTIPLE = 4.0
_MEMORY = 3.0  # Seconds in which the background follows a slow change.
_GHOST_RATIO = 1.5
_LEAST_AREA = 3e-4  # Of the picture.
_TRIM = 0.01  # Share of a region's pixels that may lie beyond each side of its box.
_CLOSING = (5, 3)  # Rows and columns. Gaps of less are no gaps.
# Shares of a region's height: what each of two people fills, and the dip between them.
_TALL, _DIP = 0.55, 0.3
_UPRIGHT = 1.6  # Height over width.
_EIGHT_NEIGHBOURS = np.ones((3, 3), bool)


@kernel
def _differences(frame: np.ndarray, background: np.ndarray, gain: float, out: np.ndarray) -> None:
    """Write each pixel's largest difference in one colour. All arrays are flat."""
    for i in range(len(out)):
        red = abs(gain * frame[3 * i] - background[3 * i])
        green = abs(gain * frame[3 * i + 1] - background[3 * i + 1])
        blue = abs(gain * frame[3 * i + 2] - background[3 * i + 2])
        out[i] = max(red, green, blue)


@kernel
def _count_near(mask: np.ndarray, n_rows: int, n_columns: int) -> np.ndarray:
    """Count the set pixels in an odd window around each. Beyond the edge, the edge repeats."""
    height, width = mask.shape
    counts = np.zeros((height, width), np.uint8)
    reach = n_columns // 2
    line = np.zeros(width + 2 * reach, np.uint8)
    inner = line[reach : reach + width]
    for y in range(height):
        inner[:] = 0
        for offset in range(n_rows):
            row = mask[min(max(y + offset - n_rows // 2, 0), height - 1)]
            for x in range(width):
                inner[x] += row[x]
        line[:reach], line[reach + width :] = inner[0], inner[-1]
        total = counts[y]
        for offset in range(n_columns):
            shifted = line[offset:]
            for x in range(width):
                total[x] += shifted[x]
    return counts


@kernel
def _learn(
    frame: np.ndarray, background: np.ndarray, gain: float, rate: float, is_covered: np.ndarray
) -> None:
    """Move the background towards the frame wherever it can be seen. All arrays are flat."""
    for i in range(len(is_covered)):
        share = np.float32(0) if is_covered[i] else rate
        for j in range(3 * i, 3 * i + 3):
            background[j] += share * (gain * frame[j] - background[j])


@kernel
def _outline_contrast(picture: np.ndarray, region: np.ndarray, top: int, left: int) -> float:
    """Sum the picture's steps across the outline of a region, whose corner is at (top, left)."""
    height, width = picture.shape[:2]
    total = 0.0
    for row in range(region.shape[0]):
        for column in range(region.shape[1]):
            if not region[row, column]:
                continue
            for down, right in ((0, 1), (0, -1), (1, 0), (-1, 0)):
                r, c = row + down, column + right
                if 0 <= r < region.shape[0] and 0 <= c < region.shape[1] and region[r, c]:
                    continue
                y, x = top + row, left + column
                inside = picture[
                    min(max(y - down, 0), height - 1), min(max(x - right, 0), width - 1)
                ]
                outside = picture[
                    min(max(y + 2 * down, 0), height - 1), min(max(x + 2 * right, 0), width - 1)
                ]
                for channel in range(3):
                    total += abs(float(inside[channel]) - float(outside[channel]))
    return total


def _trimmed_span(counts: np.ndarray) -> tuple[int, int]:
    """Return the run of rows or columns that has all but a thin shadow or tail."""
    totals = counts.cumsum()
    first, last = totals.searchsorted([_TRIM * totals[-1], (1 - _TRIM) * totals[-1]])
    return int(first), int(last) + 1


def _box_of(region: np.ndarray, top: int, left: int) -> Box:
    x0, x1 = _trimmed_span(region.sum(axis=0))
    y0, y1 = _trimmed_span(region.sum(axis=1))
    return left + x0, top + y0, left + x1, top + y1


def _figures(region: np.ndarray, top: int, left: int) -> list[Box]:
    """Return a region's box, or several where upright people touch side by side."""
    heights = region.sum(axis=0)
    peaks, _ = find_peaks(np.pad(heights, 1), _TALL * len(region), prominence=_DIP * len(region))
    if len(peaks) > 1:
        cuts = [first + int(heights[first:last].argmin()) for first, last in pairwise(peaks - 1)]
        spans = pairwise([0, *cuts, len(heights)])
        boxes = [_box_of(region[:, x0:x1], top, left + x0) for x0, x1 in spans]
        if all(y1 - y0 > _UPRIGHT * (x1 - x0) for x0, y0, x1, y1 in boxes):
            return boxes
    return [_box_of(region, top, left)]


class Foreground:
    """Tell figures from a background that is learned only where it can be seen.

    So a person who stops never fades into it. Where the first background wrongly has a person,
    their absence shows as a figure too; it is known by an outline that is sharper in the
    background than in the frame, and is learned at once.

    Parameters
    ----------
    first_frames : list of ndarray of shape (height, width, 3)
        The first seconds of the video.
    """

    def __init__(self, first_frames: Sequence[np.ndarray]) -> None:
        picks = np.unique(np.linspace(0, len(first_frames) - 1, _N_FIRST).round().astype(int))
        frames = np.stack([first_frames[index] for index in picks], axis=-1)
        self._background = np.sort(frames, kind="stable")[..., len(picks) // 2].astype(np.float32)
        self._changes = np.empty(self._background.shape[:2], np.float32)

    def find(self, frame: np.ndarray, gap: float) -> np.ndarray:
        """Return the boxes of the figures in a frame that comes `gap` seconds after the last."""
        ratios = (self._background[::8, ::8, 1] + 1) / (frame[::8, ::8, 1] + np.float32(1))
        gain = np.float32(np.median(ratios))  # Undoes a change of light or of exposure.
        _differences(frame.ravel(), self._background.ravel(), gain, self._changes.ravel())
        noise = float(np.median(self._changes[::8, ::8]))
        threshold = max(_LEAST_CHANGE, _NOISE_MULTIPLE * noise)
        is_changed = _count_near(self._changes > threshold, 3, 3) >= 5
        is_near = _count_near(is_changed, *_CLOSING) > 0
        is_figure = _count_near(is_near, *_CLOSING) == np.prod(_CLOSING)

        boxes: list[Box] = []
        labels, _ = ndimage.label(is_figure, _EIGHT_NEIGHBOURS)
        for number, place in enumerate(ndimage.find_objects(labels), 1):
            region = labels[place] == number
            top, left = place[0].start, place[1].start
            if np.count_nonzero(region) < _LEAST_AREA * labels.size:
                is_near[place] &= ~region
            elif self._is_ghost(frame, gain, region, top, left):
                self._background[place][region] = gain * frame[place][region]
            else:
                boxes += _figures(region, top, left)
        rate = np.float32(-np.expm1(-gap / _MEMORY))
        _learn(frame.ravel(), self._background.ravel(), gain, rate, is_near.ravel())
        return np.array(boxes, dtype=float).reshape(-1, 4)

    def _is_ghost(
        self, frame: np.ndarray, gain: np.float32, region: np.ndarray, top: int, left: int
    ) -> bool:
        in_frame = gain * _outline_contrast(frame, region, top, left)
        return _outline_contrast(self._background, region, top, left) > _GHOST_RATIO * in_frame
