"""The opponent motion measure at every pixel."""

from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from joblib import effective_n_jobs, parallel_config
from numba import uintp
from sklearn.utils import check_scalar

from skaction._checks import check_option
from skaction._kernel import kernel
from skaction._parallel import map_tasks
from skaction.io import check_output_size
from skaction.io._pixels import white_level
from skaction.io._video import as_clip_pixels
from skaction.motion._filters import MAX_LEVELS, RADIUS
from skaction.motion._triads import BOUNDED, RATIO, Pyramid

_MEASURES = {"bounded": BOUNDED, "ratio": RATIO}
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_STRIP_PIXELS = 8192  # The finest level is filtered and written a strip at a time, in cache.


@kernel
def _between(i: int, level: int, n: int) -> tuple[Any, Any, Any]:
    """Return the two of a level's `n` pixels around the frame's `i`, and the second's share."""
    place = min(max((i + 0.5) / (1 << level) - 0.5, 0.0), n - 1.0)
    return uintp(place), uintp(min(place + 1, n - 1.0)), np.float32(place - int(place))


@kernel
def _widen(coarse: np.ndarray, level: int, width: int, out: np.ndarray) -> None:
    """Interpolate a level's (4, rows, pitch) along x, into `out` (rows, frame's width, 4)."""
    places = [_between(x, level, width) for x in range(out.shape[1])]
    for y in range(len(out)):
        a, b, c, d, row = coarse[0, y], coarse[1, y], coarse[2, y], coarse[3, y], out[y]
        for x, (i, j, share) in enumerate(places):
            row[x, 0] = a[i] + share * (a[j] - a[i])
            row[x, 1] = b[i] + share * (b[j] - b[i])
            row[x, 2] = c[i] + share * (c[j] - c[i])
            row[x, 3] = d[i] + share * (d[j] - d[i])


@kernel
def _interleave(finest: np.ndarray, wide: tuple, start: int, out: np.ndarray) -> None:
    """Write a strip `out` (rows, width, 2 x levels), whose first row is the frame's `start`.

    Pairs of channels move as one 64-bit word, which halves the number of stores.
    """
    n_rows, width, _ = out.shape
    line = np.empty((len(wide), 4 * width), np.float32)
    pairs = line.view(np.uint64)
    for y in range(n_rows):
        a, b, c, d, row = finest[0, y], finest[1, y], finest[2, y], finest[3, y], line[0]
        for x in range(width):
            row[4 * x], row[4 * x + 1], row[4 * x + 2], row[4 * x + 3] = a[x], b[x], c[x], d[x]
        for level in range(1, len(wide)):
            i, j, share = _between(start + y, level, len(wide[level]))
            above, below, row = wide[level][i].ravel(), wide[level][j].ravel(), line[level]
            for x in range(4 * width):
                row[x] = above[x] + share * (below[x] - above[x])
        for x in range(width):
            for level in range(len(wide)):
                out[y, x, 2 * level] = pairs[level, 2 * x]
                out[y, x, 2 * level + 1] = pairs[level, 2 * x + 1]


def _fill(grey: np.ndarray, measure: int, out: np.ndarray, frames: np.ndarray) -> None:
    """Compute the `frames` of the result `out`."""
    (n_frames, height, width), n_levels = grey.shape, out.shape[-1] // 4
    pyramid, strip = Pyramid(height, width, n_levels), max(_STRIP_PIXELS // width, 4)
    levels = [pyramid.new_output(k, measure, None if k else strip) for k in range(n_levels)]
    wide = tuple(np.empty((h, width, 4), np.float32) for h, _ in pyramid.shapes)
    for t in frames:
        pyramid.load(grey, np.arange(t - RADIUS, t + RADIUS + 1).clip(0, n_frames - 1))
        for level in range(1, n_levels):
            pyramid.filter(level, measure, levels[level])
            _widen(levels[level], level, pyramid.shapes[level][1], wide[level])
        for top in range(0, height, strip):
            pyramid.filter(0, measure, levels[0], top, min(top + strip, height))
            _interleave(levels[0], wide, top, out[t, top : top + strip].view(np.uint64))


def _as_grey(pixels: np.ndarray) -> np.ndarray:
    """Return frames (T, H, W) on the scale 0..255: `uint8` as they are, else `float32`."""
    if pixels.dtype == np.uint8 and pixels.shape[-1] == 1:
        return np.require(pixels[..., 0], requirements="CW")
    weights = _LUMA if pixels.shape[-1] >= 3 else np.ones(1, np.float32)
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
