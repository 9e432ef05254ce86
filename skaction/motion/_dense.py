"""The opponent motion measure at every pixel."""

from functools import partial
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from joblib import effective_n_jobs, parallel_config
from sklearn.utils import check_scalar

from skaction._checks import check_option
from skaction._kernel import kernel
from skaction._parallel import map_tasks
from skaction.io import check_output_size
from skaction.io._pixels import as_clip_pixels, white_level
from skaction.io._shrink import LUMA
from skaction.motion._filters import MAX_LEVELS, RADIUS
from skaction.motion._triads import BOUNDED, RATIO, Pyramid

_MEASURES = {"bounded": BOUNDED, "ratio": RATIO}
_STRIP_PIXELS = 20_000  # The finest level is filtered and written a strip at a time, in cache.


@kernel
def _widen(coarse: np.ndarray, width: int, out: np.ndarray) -> None:
    """Double the `width` of a level's (4, rows, pitch) by linear interpolation."""
    near, far = np.float32(0.75), np.float32(0.25)
    for k in range(4):
        for y in range(out.shape[1]):
            row, target = coarse[k, y], out[k, y]
            target[0], target[2 * width - 1] = row[0], row[width - 1]
            for x in range(width - 1):
                left, right = row[x], row[x + 1]
                target[2 * x + 1], target[2 * x + 2] = (
                    near * left + far * right,
                    far * left + near * right,
                )


@kernel
def _blend_rows(planes: np.ndarray, place: float, out: np.ndarray) -> None:
    """Interleave the four `planes` at a fractional row."""
    i, share = int(place), np.float32(place % 1)
    j = min(i + 1, planes.shape[1] - 1)
    a0, a1, a2, a3 = planes[0, i], planes[1, i], planes[2, i], planes[3, i]
    b0, b1, b2, b3 = planes[0, j], planes[1, j], planes[2, j], planes[3, j]
    for x in range(len(out) // 4):
        v0, v1 = a0[x] + share * (b0[x] - a0[x]), a1[x] + share * (b1[x] - a1[x])
        v2, v3 = a2[x] + share * (b2[x] - a2[x]), a3[x] + share * (b3[x] - a3[x])
        out[4 * x], out[4 * x + 1], out[4 * x + 2], out[4 * x + 3] = v0, v1, v2, v3


@kernel
def _interleave(levels: tuple, start: int, out: np.ndarray) -> None:
    """Write a strip `out` (rows, 2 x levels x width), whose first row is the frame's `start`.

    The first of `levels` is that strip, and the others are whole and as wide as the frame. Pairs
    of channels move as one 64-bit word, which keeps the last loop simple enough to vectorise.
    """
    width = out.shape[1] // (2 * len(levels))
    lines = np.empty((len(levels), 4 * width), np.float32)
    pairs = lines.view(np.uint64)
    for y in range(len(out)):
        _blend_rows(levels[0], float(y), lines[0])
        for level in range(1, len(levels)):
            _blend_rows(levels[level], max((start + y + 0.5) / (1 << level) - 0.5, 0), lines[level])
        row = out[y]
        for x in range(width):
            for level in range(len(levels)):
                first, second = pairs[level, 2 * x], pairs[level, 2 * x + 1]
                row[2 * (len(levels) * x + level)] = first
                row[2 * (len(levels) * x + level) + 1] = second


def _fill(grey: np.ndarray, measure: int, out: np.ndarray, frames: np.ndarray) -> None:
    """Compute the `frames` of the result `out`."""
    (n_frames, height, width), n_levels = grey.shape, out.shape[-1] // 4
    pyramid, strip = Pyramid(height, width, n_levels), max(_STRIP_PIXELS // width, 4)
    # For each level, its triads and then each doubling of their width.
    stages = [
        [pyramid.levels[level].new_output(measure, None if level else strip)]
        + [np.empty((4, rows, columns << k), np.float32) for k in range(1, level + 1)]
        for level, (rows, columns) in enumerate(pyramid.shapes)
    ]
    widest = tuple(own[-1] for own in stages)
    words = out.reshape(n_frames, height, -1).view(np.uint64)
    for t in frames:
        pyramid.load(grey, np.arange(t - RADIUS, t + RADIUS + 1).clip(0, n_frames - 1))
        for level in range(1, n_levels):
            pyramid.levels[level].filter(measure, stages[level][0])
            for narrow, wide in pairwise(stages[level]):
                _widen(narrow, wide.shape[2] // 2, wide)
        for top in range(0, height, strip):
            pyramid.levels[0].filter(measure, widest[0], top, min(top + strip, height))
            _interleave(widest, top, words[t, top : top + strip])


def _as_grey(pixels: np.ndarray) -> np.ndarray:
    """Return frames (T, H, W) on the scale 0..255: `uint8` as they are, else `float32`."""
    if pixels.dtype == np.uint8 and pixels.shape[-1] == 1:
        return np.require(pixels[..., 0], requirements=["C", "W"])
    weights = np.array(LUMA if pixels.shape[-1] >= 3 else [1], np.float32)
    weights = weights * np.float32(255 / white_level(pixels))
    grey = np.empty(pixels.shape[:3], np.float32)
    for frame, target in zip(pixels, grey, strict=True):
        target[:] = frame[..., : len(weights)].astype(np.float32) @ weights
    return grey


def motion_energy(
    frames: Any, *, n_levels: int = 3, measure: str = "bounded", n_jobs: int | None = 1
) -> np.ndarray:
    """Measure the motion at every pixel, in four orientations on each pyramid level.

    Each channel compares the energies of a triad of Gabor filters: R and L, which are tuned to
    opposite motions of one pixel of their level per frame, and the static S. The clip is
    extended by repeating its edges, in space and in time.

    Parameters
    ----------
    frames : array of shape (T, H, W) or (T, H, W, channels)
        Grey or RGB; `uint8`, or floats in 0..1.
    n_levels : int, default=3
        Levels of the spatial pyramid. Coarse ones are interpolated to the frames' size.
    measure : {"bounded", "ratio"}, default="bounded"
        ``(R - L) / (R + L + S + 1)``, or the paper's ``(R - L) / (S + 1)``, with energies in
        squared grey levels from 0 to 255.
    n_jobs : int, default=1
        Number of threads; -1 means all cores.

    Returns
    -------
    ndarray of shape (T, H, W, 4 * n_levels)
        `float32`, finest level first. A level's channels are positive for motion to the right,
        down and right, down, and down and left.

    See Also
    --------
    MotionEnergyTransformer : The same filters, as the first step of a model.

    References
    ----------
    O. Chomat and J. L. Crowley, "Probabilistic recognition of activity using local appearance",
    CVPR 1999.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction import motion_energy
    >>> t, _, x = np.indices((9, 32, 32))
    >>> drifting_right = 0.5 + 0.4 * np.sin(np.pi / 2 * (x - t))
    >>> motion_energy(drifting_right)[4, 16, 16, 0].round(1)
    np.float32(1.0)
    """
    check_scalar(n_levels, "n_levels", Integral, min_val=1, max_val=MAX_LEVELS)
    check_option(measure, "measure", tuple(_MEASURES))
    pixels = as_clip_pixels(frames)
    check_output_size(shape := (*pixels.shape[:3], 4 * n_levels), np.float32)
    grey, out = _as_grey(pixels), np.empty(shape, np.float32)
    with parallel_config(backend="threading"):  # The workers write into one array.
        shares = np.array_split(np.arange(len(grey)), effective_n_jobs(n_jobs))
        map_tasks(partial(_fill, grey, _MEASURES[measure], out), shares, n_jobs=n_jobs)
    return out
