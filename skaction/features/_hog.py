"""Histograms of oriented gradients (Dalal and Triggs, 2005)."""

from numbers import Integral

import numpy as np
from numpy import float32, uint32, uintp
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from skaction._kernel import kernel
from skaction.io._pixels import as_pixels, to_uint8, white_level

# arctan(t) / pi on [0, 1] as an odd polynomial, to 1e-5 radians (Abramowitz and Stegun, 4.4.49).
_A1, _A3, _A5, _A7, _A9 = (
    float32(c / np.pi) for c in (0.9998660, -0.3302995, 0.1801410, -0.0851330, 0.0208351)
)
_ZERO, _HALF, _ONE, _TWO, _TINY = (float32(c) for c in (0, 0.5, 1, 2, 1e-12))
_CLIP = float32(0.2)

# The kernels index flat arrays with unsigned offsets: a signed index is tested for
# wrap-around at every step, which keeps a loop from vectorising.


@kernel
def _load_rows(pixels: np.ndarray, first: int, n_rows: int, planes: np.ndarray) -> None:
    """Copy rows into one flat float plane per channel, repeating the picture's edges."""
    height, n_channels = len(pixels), len(planes)
    width = pixels.shape[1] // n_channels
    for i in range(n_rows):
        y, start = min(max(first + i, 0), height - 1), uintp(i * (width + 2) + 1)
        if n_channels == 1:
            for x in range(width):
                planes[0, start + uintp(x)] = pixels[y, x]
        else:
            for x in range(width):
                planes[0, start + uintp(x)] = pixels[y, uintp(3 * x)]
                planes[1, start + uintp(x)] = pixels[y, uintp(3 * x + 1)]
                planes[2, start + uintp(x)] = pixels[y, uintp(3 * x + 2)]
        for c in range(n_channels):
            planes[c, i * (width + 2)] = pixels[y, c]
            planes[c, i * (width + 2) + width + 1] = pixels[y, (width - 1) * n_channels + c]


@kernel
def _strongest_gradient(
    planes: np.ndarray, stride: int, n: int, dx: np.ndarray, dy: np.ndarray
) -> None:
    """Take centred differences, at each pixel in the channel where they are largest."""
    left, right, up, down = uintp(stride), uintp(stride + 2), uintp(1), uintp(2 * stride + 1)
    for i in range(n):
        dx[i] = planes[0, right + uintp(i)] - planes[0, left + uintp(i)]
        dy[i] = planes[0, down + uintp(i)] - planes[0, up + uintp(i)]
    for c in range(1, len(planes)):
        for i in range(n):
            x = planes[c, right + uintp(i)] - planes[c, left + uintp(i)]
            y = planes[c, down + uintp(i)] - planes[c, up + uintp(i)]
            old_x, old_y = dx[i], dy[i]
            is_stronger = x * x + y * y > old_x * old_x + old_y * old_y
            dx[i] = x if is_stronger else old_x
            dy[i] = y if is_stronger else old_y


@kernel
def _to_votes(
    first: np.ndarray, second: np.ndarray, bins: np.ndarray, n: int, n_bins: int, signed: bool
) -> None:
    """Turn gradients (x, y), in place, into votes for the two nearest orientation bins."""
    count = float32(n_bins)
    bins_per_pi = count * (_HALF if signed else _ONE)
    for i in range(n):
        x, y = first[i], second[i]
        is_steep = abs(y) > abs(x)
        t = (abs(x) if is_steep else abs(y)) / ((abs(y) if is_steep else abs(x)) + _TINY)
        s = t * t
        angle = t * (_A1 + s * (_A3 + s * (_A5 + s * (_A7 + s * _A9))))
        angle = _HALF - angle if is_steep else angle
        angle = _ONE - angle if x < _ZERO else angle
        angle = _TWO - angle if y < _ZERO else angle
        position = angle * bins_per_pi - _HALF
        lower = np.floor(position)
        magnitude = np.sqrt(x * x + y * y)
        second[i] = magnitude * (position - lower)
        first[i] = magnitude - second[i]
        lower = lower + count if lower < _ZERO else lower
        bins[i] = np.int32(lower - count if lower >= count else lower)


@kernel
def _cell_histograms(
    pixels: np.ndarray, n_channels: int, cell: int, n_bins: int, signed: bool
) -> np.ndarray:
    """Return histograms (rows + 2, columns + 2, n_bins), whose outer ring is overspill.

    The picture is taken in bands that run from one row of cell centres to the next.
    Within a band, votes are kept apart by the pixel's phase in its cell, so that no two
    neighbours write to one address and the interpolation along x is a few long sums.
    """
    width = pixels.shape[1] // n_channels
    n_rows, n_columns, stride = len(pixels) // cell, width // cell, width + 2
    shift, centring = (cell + 1) // 2, 0.5 * (1 - cell % 2)
    length = (n_columns + 1) * n_bins
    out = np.zeros((n_rows + 2, length + n_bins), float32)
    votes = np.zeros((2, cell * length), float32)
    planes = np.empty((n_channels, (cell + 2) * stride), float32)
    first, second = np.empty(cell * stride, float32), np.empty(cell * stride, float32)
    bins, slots = np.empty(cell * stride, uint32), np.empty(n_columns * cell, uint32)
    for x in range(len(slots)):
        slots[x] = (x + shift) % cell * length + (x + shift) // cell * n_bins
    last_bin = uintp(n_bins - 1)

    for band in range(n_rows + 1):
        top, bottom = max(band * cell - shift, 0), min((band + 1) * cell - shift, n_rows * cell)
        _load_rows(pixels, top - 1, bottom - top + 2, planes)
        _strongest_gradient(planes, stride, (bottom - top) * stride - 2, first, second)
        _to_votes(first, second, bins, (bottom - top) * stride - 2, n_bins, signed)
        for y in range(top, bottom):
            below = float32(((y + shift) % cell + centring) / cell)
            above, start = _ONE - below, uintp((y - top) * stride)
            for x in range(len(slots)):
                i = start + uintp(x)
                slot, lower, a, b = uintp(slots[x]), uintp(bins[i]), first[i], second[i]
                upper = slot if lower == last_bin else slot + lower + uintp(1)
                votes[0, slot + lower] += above * a
                votes[1, slot + lower] += below * a
                votes[0, upper] += above * b
                votes[1, upper] += below * b
        for side in range(2):
            row = uintp(band + side)
            for phase in range(cell):
                right, start = float32((phase + centring) / cell), uintp(phase * length)
                for j in range(length):
                    out[row, j] += (_ONE - right) * votes[side, start + uintp(j)]
                for j in range(length):
                    out[row, uintp(n_bins) + uintp(j)] += right * votes[side, start + uintp(j)]
            for j in range(cell * length):
                votes[side, j] = 0
    return out.reshape(n_rows + 2, n_columns + 2, n_bins)


@kernel
def _normalise_blocks(cells: np.ndarray, size: int, floor: float) -> np.ndarray:
    """Gather overlapping blocks of cells, without the outer ring, under the L2-Hys norm."""
    n_rows, n_columns, n_bins = cells.shape[0] - size - 1, cells.shape[1] - size - 1, cells.shape[2]
    rows, run = cells.reshape(len(cells), -1), size * n_bins
    out = np.empty((n_rows, n_columns, size * run), float32)
    for y in range(n_rows):
        for x in range(n_columns):
            for i in range(size):
                source, target = uintp((x + 1) * n_bins), uintp(i * run)
                for j in range(run):
                    out[y, x, target + uintp(j)] = rows[uintp(y + 1 + i), source + uintp(j)]
        for x in range(n_columns):
            energy = float32(floor * floor)
            for j in range(size * run):
                energy += out[y, x, j] * out[y, x, j]
            scale, energy = _ONE / np.sqrt(energy), float32(1e-4)
            for j in range(size * run):
                value = out[y, x, j] * scale
                value = _CLIP if value > _CLIP else value
                out[y, x, j] = value
                energy += value * value
            scale = _ONE / np.sqrt(energy)
            for j in range(size * run):
                out[y, x, j] *= scale
    return out


def cell_histograms(pixels: np.ndarray, cell: int, n_bins: int, signed: bool) -> np.ndarray:
    """Return the orientation histograms of `pixels` (height, width, 1 or 3), with their ring."""
    rows = np.require(pixels, requirements=["C", "W"]).reshape(len(pixels), -1)
    return _cell_histograms(rows, pixels.shape[2], int(cell), int(n_bins), bool(signed))


def hog(
    image: ArrayLike,
    *,
    orientations: int = 9,
    cell_size: int = 8,
    block_size: int = 2,
    signed: bool = False,
) -> np.ndarray:
    """Compute histograms of oriented gradients, as Dalal and Triggs (2005).

    Each pixel's gradient, from the colour channel where it is strongest, votes for two
    orientations in each of four cells by linear interpolation. Overlapping blocks of
    cells are scaled to unit length, clipped at 0.2 and scaled again (L2-Hys).

    Parameters
    ----------
    image : ndarray of shape (height, width[, channels])
        Grey or RGB, as `uint8` or as floats in 0..1. Rows and columns past the last
        whole cell cast no vote.
    orientations : int, default=9
        Number of bins. Angles run from the x axis towards the y axis, which points down.
    cell_size : int, default=8
        Side of a cell in pixels.
    block_size : int, default=2
        Side of a block in cells. Blocks are one cell apart.
    signed : bool, default=False
        Whether the bins span 360 degrees instead of 180.

    Returns
    -------
    ndarray of shape (n_block_rows, n_block_columns, block_size**2 * orientations)
        `float32`. The last axis runs over a block's rows, its columns and the orientations.

    See Also
    --------
    HOGFeatures : The same, as features for an estimator.

    References
    ----------
    N. Dalal and B. Triggs, "Histograms of oriented gradients for human detection", CVPR 2005.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction import hog
    >>> hog(np.zeros((128, 64), dtype=np.uint8)).shape
    (15, 7, 36)
    """
    check_scalar(orientations, "orientations", Integral, min_val=2)
    check_scalar(cell_size, "cell_size", Integral, min_val=1)
    check_scalar(block_size, "block_size", Integral, min_val=1)
    pixels = as_pixels(image)
    white = white_level(pixels)
    if min(pixels.shape[:2]) < cell_size * block_size:
        raise ValueError(
            f"The image is too small: {pixels.shape[1]} x {pixels.shape[0]} pixels, and one "
            f"block needs {cell_size * block_size} a side."
        )
    if pixels.shape[2] not in (1, 3):
        pixels = to_uint8(pixels, white)
    elif pixels.dtype != np.uint8:
        pixels = np.multiply(pixels, 255 / white, dtype=float32)
    cells = cell_histograms(pixels, cell_size, orientations, signed)
    # The floor is the vote of a cell whose gradient is one grey level, so that the
    # rounding noise of a flat region is not blown up to unit length.
    return _normalise_blocks(cells, int(block_size), float(cell_size**2))
