"""Kernels from a window of frames to the energies of the Gabor triads.

Time is filtered first. That leaves three planes (static, even and odd in time), so a
frame's energies depend on nothing but its window and frames can be skipped freely.

Each plane is stored with a border of `RADIUS` repeated pixels and filtered as one flat
run, a tile at a time. Loops then have a fixed length and fixed offsets, whatever the
frame's width: they vectorise without remainders and work inside the first-level cache.
Indices are unsigned where numba would otherwise test each one for being negative.
"""

import math
from typing import Any

import numpy as np
from numba import uintp

from skaction._kernel import kernel
from skaction.motion._filters import RADIUS, spatial_taps, temporal_taps

_SPATIAL_TAPS = spatial_taps()
_TEMPORAL_TAPS = {causal: temporal_taps(causal) for causal in (False, True)}

TILE = 128
_ADVANCE = TILE - 2 * RADIUS
_PITCH = TILE + 16
# Rows of the scratch array: five filtered vertically, then eight for each temporal plane.
_RESPONSES = 5 * _PITCH
_PLANE = 8 * _PITCH

#: What `triads` writes for each orientation: one measure, the energies R and L, or R, L and S.
BOUNDED, RATIO, MOVING, ALL = 0, 1, 2, 3
#: Added to the denominator of a measure, in squared grey levels, because S vanishes where a
#: picture is flat.
FLOOR = np.float32(1)

Floats = tuple[Any, ...]
#: Where a pixel's neighbours lie in a flat run, at the distances of `_ALONG_ROW`.
Offsets = tuple[int, ...]
_ALONG_ROW = (1, -1, 2, -2, 3, -3, 4, -4)


def new_planes(height: int, width: int) -> np.ndarray:
    """Allocate three bordered planes, with spare rows for the last tile to run into."""
    pitch = width + 2 * RADIUS
    return np.zeros((3, height + 2 * RADIUS + TILE // pitch + 1, pitch), np.float32)


@kernel
def filter_time(frames: np.ndarray, window: np.ndarray, taps: np.ndarray, out: np.ndarray) -> None:
    """Filter the frames numbered in `window` into the three bordered planes `out`."""
    height, width = frames.shape[1:]
    for y in range(height):
        static, even, odd = out[0, y + RADIUS], out[1, y + RADIUS], out[2, y + RADIUS]
        f0, f1, f2 = frames[window[0], y], frames[window[1], y], frames[window[2], y]
        f3, f4, f5 = frames[window[3], y], frames[window[4], y], frames[window[5], y]
        f6, f7, f8 = frames[window[6], y], frames[window[7], y], frames[window[8], y]
        g, e, o = _off_centre(taps[0]), _off_centre(taps[1]), _off_centre(taps[2])
        for x in range(width):
            # Differences from one frame make a still scene give exactly no motion.
            centre = np.float32(f4[x])
            change = (
                np.float32(f0[x]) - centre,
                np.float32(f1[x]) - centre,
                np.float32(f2[x]) - centre,
                np.float32(f3[x]) - centre,
                np.float32(f5[x]) - centre,
                np.float32(f6[x]) - centre,
                np.float32(f7[x]) - centre,
                np.float32(f8[x]) - centre,
            )
            static[x + RADIUS] = centre + _dot(g, change)
            even[x + RADIUS] = _dot(e, change)
            odd[x + RADIUS] = _dot(o, change)
    fill_border(out, height)


@kernel
def _off_centre(t: np.ndarray) -> Floats:
    return t[0], t[1], t[2], t[3], t[5], t[6], t[7], t[8]


@kernel
def _dot(t: Floats, v: Floats) -> float:
    earlier = t[0] * v[0] + t[1] * v[1] + t[2] * v[2] + t[3] * v[3]
    return earlier + t[4] * v[4] + t[5] * v[5] + t[6] * v[6] + t[7] * v[7]


@kernel
def fill_border(planes: np.ndarray, height: int) -> None:
    """Repeat the edge pixels of each plane over its border."""
    pitch = planes.shape[2]
    for p in range(len(planes)):
        for y in range(RADIUS, height + RADIUS):
            left, right = planes[p, y, RADIUS], planes[p, y, pitch - RADIUS - 1]
            for x in range(RADIUS):
                planes[p, y, x] = left
                planes[p, y, uintp(pitch - RADIUS + x)] = right
        for y in range(RADIUS):
            for x in range(pitch):
                planes[p, y, x] = planes[p, RADIUS, x]
            for x in range(pitch):
                planes[p, height + RADIUS + y, x] = planes[p, height + RADIUS - 1, x]


@kernel
def halve(planes: np.ndarray, out: np.ndarray, height: int) -> None:
    """Smooth with [1, 3, 3, 1] / 8 and keep `height` rows, one for every two."""
    pitch, width = planes.shape[2], out.shape[2] - 2 * RADIUS
    row = np.empty(pitch, np.float32)
    three, scale = np.float32(3), np.float32(1 / 64)
    for p in range(3):
        for y in range(height):
            top = 2 * y + RADIUS - 1
            a, b, c, d = planes[p, top], planes[p, top + 1], planes[p, top + 2], planes[p, top + 3]
            for x in range(pitch):
                row[x] = a[x] + d[x] + three * (b[x] + c[x])
            target = out[p, y + RADIUS]
            for x in range(width):
                i = uintp(2 * x + RADIUS - 1)
                inner = row[i + uintp(1)] + row[i + uintp(2)]
                target[x + RADIUS] = scale * (row[i] + row[i + uintp(3)] + three * inner)
    fill_border(out, height)


@kernel
def _fold(run: np.ndarray, i: int, offsets: Offsets) -> Floats:
    """Sums and differences of the pixels at equal distances on both sides of `i`."""
    a1, b1 = run[uintp(i + offsets[0])], run[uintp(i + offsets[1])]
    a2, b2 = run[uintp(i + offsets[2])], run[uintp(i + offsets[3])]
    a3, b3 = run[uintp(i + offsets[4])], run[uintp(i + offsets[5])]
    a4, b4 = run[uintp(i + offsets[6])], run[uintp(i + offsets[7])]
    return run[uintp(i)], a1 + b1, a2 + b2, a3 + b3, a4 + b4, a1 - b1, a2 - b2, a3 - b3, a4 - b4


@kernel
def _sort_rows(planes: np.ndarray, out: np.ndarray) -> None:
    """Copy the even rows of each plane to the upper half of `out`, and the odd to the lower."""
    for p in range(len(planes)):
        for y in range(planes.shape[1]):
            source, target = planes[p, y], out[p, y // 2 + y % 2 * (out.shape[1] // 2)]
            for x in range(len(source)):
                target[x] = source[x]


@kernel
def _even(t: Floats, f: Floats) -> float:
    return t[0] * f[0] + t[1] * f[1] + t[2] * f[2] + t[3] * f[3] + t[4] * f[4]


@kernel
def _odd(t: Floats, f: Floats) -> float:
    return t[1] * f[5] + t[2] * f[6] + t[3] * f[7] + t[4] * f[8]


@kernel
def _five(t: np.ndarray) -> Floats:
    return t[0], t[1], t[2], t[3], t[4]


@kernel
def opponent(right: float, left: float, static: float, measure: int) -> Any:
    """Return (R - L) / (R + L + S) if `measure` is `BOUNDED`, and else (R - L) / S."""
    return (right - left) / (np.float32(measure == BOUNDED) * (right + left) + static + FLOOR)


@kernel
def triads(
    planes: np.ndarray,
    taps: np.ndarray,
    along_column: Offsets,
    start: int,
    stop: int,
    output: int,
    out: np.ndarray,
) -> None:
    """Compute the triads of the stored rows `start` to `stop`, as flat runs with their pitch."""
    pitch = planes.shape[2]
    gauss, even, odd = _five(taps[0]), _five(taps[1]), _five(taps[2])
    even_d, odd_d, leak = _five(taps[3]), _five(taps[4]), _five(taps[5])
    runs, outs = planes.reshape(3, -1), out.reshape(len(out), -1)
    s = np.zeros(_RESPONSES + 3 * _PLANE, np.float32)
    for first in range(0, (stop - start) * pitch, _ADVANCE):
        centre = start * pitch + first
        for p in range(int(output == MOVING), 3):
            run = runs[p]
            for i in range(TILE):
                f = _fold(run, centre + i, along_column)
                s[i] = _even(gauss, f)
                s[i + _PITCH] = _even(even, f)
                s[i + 2 * _PITCH] = _odd(odd, f)
                s[i + 3 * _PITCH] = _even(even_d, f)
                s[i + 4 * _PITCH] = _odd(odd_d, f)
            r = s[_RESPONSES + p * _PLANE :]
            for i in range(TILE):
                f = _fold(s, i + RADIUS, _ALONG_ROW)
                r[i], r[i + _PITCH], constant = _even(even, f), _odd(odd, f), _even(leak, f)
                r[i + 4 * _PITCH] = _even(gauss, _fold(s, i + RADIUS + _PITCH, _ALONG_ROW))
                r[i + 5 * _PITCH] = _even(gauss, _fold(s, i + RADIUS + 2 * _PITCH, _ALONG_ROW))
                f = _fold(s, i + RADIUS + 3 * _PITCH, _ALONG_ROW)
                cos_cos, sin_cos = _even(even_d, f) - constant, _odd(odd_d, f)
                f = _fold(s, i + RADIUS + 4 * _PITCH, _ALONG_ROW)
                cos_sin, sin_sin = _even(even_d, f), _odd(odd_d, f)
                r[i + 2 * _PITCH], r[i + 3 * _PITCH] = cos_cos - sin_sin, cos_sin + sin_cos
                r[i + 6 * _PITCH], r[i + 7 * _PITCH] = cos_cos + sin_sin, cos_sin - sin_cos
        for k in range(4):
            r = s[_RESPONSES + 2 * k * _PITCH :]
            for i in range(TILE):
                even_re, even_im = r[i + _PLANE], r[i + _PLANE + _PITCH]
                odd_re, odd_im = r[i + 2 * _PLANE], r[i + 2 * _PLANE + _PITCH]
                a, b, c, d = even_re + odd_im, even_im - odd_re, even_re - odd_im, even_im + odd_re
                r[i + _PLANE], r[i + 2 * _PLANE] = a * a + b * b, c * c + d * d
                r[i] = r[i] * r[i] + r[i + _PITCH] * r[i + _PITCH]
            if output >= MOVING:
                for unit in range(output):
                    source, target = r[(unit + 1) % 3 * _PLANE :], outs[4 * unit + k, first:]
                    for i in range(TILE):
                        target[i] = source[i]
            else:
                target = outs[k, first:]
                for i in range(TILE):
                    target[i] = opponent(r[i + _PLANE], r[i + 2 * _PLANE], r[i], output)


class _Level:
    """The temporal planes of one level, of which every row or every other is filtered."""

    def __init__(self, height: int, width: int, skips_rows: bool) -> None:
        self.planes = new_planes(height, width)
        self.n_rows, self.pitch = height, width + 2 * RADIUS
        self.row_step = 2 if skips_rows else 1
        self._sorted: np.ndarray | None = None
        self._first_row, rows_away = RADIUS, list(_ALONG_ROW)
        if skips_rows:
            half = self.planes.shape[1] // 2 + TILE // self.pitch + 2
            self._sorted = np.zeros((3, 2 * half, self.pitch), np.float32)
            self.n_rows, self._first_row = math.ceil(height / 2), RADIUS // 2
            rows_away = [distance // 2 + distance % 2 * half for distance in _ALONG_ROW]
        self._along_column = tuple(self.pitch * rows for rows in rows_away)

    def filter(self, output: int, out: np.ndarray, start: int = 0, stop: int | None = None) -> None:
        """Write the triads of the filtered rows `start` to `stop` to the top of `out`."""
        planes = self.planes
        if self._sorted is not None:
            planes = self._sorted
            _sort_rows(self.planes, planes)
        start, stop = self._first_row + start, self._first_row + (stop or self.n_rows)
        triads(planes, _SPATIAL_TAPS, self._along_column, start, stop, output, out)

    def new_output(self, output: int, n_rows: int | None = None) -> np.ndarray:
        """Allocate (channels, rows, pitch) for `filter`, with spare rows for the last tile."""
        n_rows = (n_rows or self.n_rows) + TILE // self.pitch + 1
        return np.zeros((4 * max(output, 1), n_rows, self.pitch), np.float32)


class Pyramid:
    """The temporal planes of one frame at each level.

    Level `l` has ``ceil(height / 2**l)`` rows, and its pixel `i` is centred on the frame's
    ``2**l * (i + 0.5) - 0.5``. The finest `n_sparse` levels filter only their even rows, which
    loses little: an energy is as smooth as its filter's envelope.
    """

    def __init__(
        self, height: int, width: int, n_levels: int, causal: bool = False, n_sparse: int = 0
    ) -> None:
        self.shapes = [
            (math.ceil(height / 2**level), math.ceil(width / 2**level)) for level in range(n_levels)
        ]
        self.levels = [_Level(*shape, k < n_sparse) for k, shape in enumerate(self.shapes)]
        self._temporal = _TEMPORAL_TAPS[causal]

    def load(self, frames: np.ndarray, window: np.ndarray) -> None:
        """Filter in time the `N_TAPS` frames numbered in `window`, oldest first."""
        filter_time(frames, window, self._temporal, self.levels[0].planes)
        for k in range(1, len(self.levels)):
            halve(self.levels[k - 1].planes, self.levels[k].planes, self.shapes[k][0])
