"""Find and undo what the camera did between two frames: a shift, and a change of brightness.

The picture is cut into tiles. Each votes for a shift by the method of Lucas and Kanade, with the
same weight however strong its texture, so that a vivid person cannot outvote a dull wall.

scikit-image's `phase_cross_correlation` takes longer than all the rest of a frame's analysis,
and follows the strongest texture.
"""

import numpy as np
from numba import uintp
from numpy import float32

from skaction._kernel import kernel

_TILES_DOWN = 5
_FLAT = 0.3  # A tile with this mean squared gradient has half a vote.
_TOLERANCES = (1.0, 0.5, 0.25, 0.12, 0.08, 0.08)  # Pixels by which a tile may disagree, in turn.
_LEAST_SUPPORT = 0.6  # Share of the votes that the camera's shift must have.
_LEAST_SPREAD = 0.24  # Of the tiles that agree; that of the whole picture is 0.29.
_LEAST_SHIFT = 0.01  # In pixels of a halved frame.
_DAMPING = 0.88  # Differences underrate a gradient, so a full step would go too far.
_LEAST_GAIN = 0.004
# What is summed over a tile: products of the gradient (x, y) and the change t, and brightness.
_XX, _XY, _YY, _XT, _YT, _BEFORE, _AFTER = range(7)


@kernel
def shrink_by_two(picture: np.ndarray) -> np.ndarray:
    """Smooth with [1, 3, 3, 1] / 8 and keep every second pixel, without the outermost."""
    height, width = len(picture) // 2 - 1, picture.shape[1] // 2 - 1
    out, line = np.empty((height, width), float32), np.empty(picture.shape[1], float32)
    for y in range(height):
        a, b, c, d = picture[2 * y], picture[2 * y + 1], picture[2 * y + 2], picture[2 * y + 3]
        for x in range(len(line)):
            line[x] = float32(a[x]) + float32(d[x]) + float32(3) * (float32(b[x]) + float32(c[x]))
        for x in range(width):
            i = uintp(2 * x)
            inner = line[i + uintp(1)] + line[i + uintp(2)]
            out[y, x] = (line[i] + line[i + uintp(3)] + float32(3) * inner) * float32(1 / 64)
    return out


@kernel
def _cubic_weights(fraction: float) -> tuple[float32, ...]:
    """Return the weights of four pixels, for a place `fraction` past the second (Keys, 1981)."""
    t = fraction
    return (
        float32(((-0.5 * t + 1) * t - 0.5) * t),
        float32((1.5 * t - 2.5) * t * t + 1),
        float32(((-1.5 * t + 2) * t + 0.5) * t),
        float32((0.5 * t - 0.5) * t * t),
    )


@kernel
def shifted(picture: np.ndarray, dy: float, dx: float, gain: float, out: np.ndarray) -> None:
    """Set `out` to ``gain * picture[y + dy, x + dx]``, and leave it where that is unknown."""
    height, width = picture.shape
    down, across = int(np.floor(dy)), int(np.floor(dx))
    v0, v1, v2, v3 = _cubic_weights(dy - down)
    h0, h1, h2, h3 = _cubic_weights(dx - across)
    first, last = max(-across, 0), min(width - across - (dx > across), width)
    line, factor = np.empty(width + 3, float32), float32(gain)
    for y in range(max(-down, 0), min(height - down - (dy > down), height)):
        a, b = picture[max(y + down - 1, 0)], picture[y + down]
        c, d = picture[min(y + down + 1, height - 1)], picture[min(y + down + 2, height - 1)]
        for x in range(width):
            upper = v0 * float32(a[x]) + v1 * float32(b[x])
            line[x + 1] = factor * (upper + v2 * float32(c[x]) + v3 * float32(d[x]))
        line[0], line[width + 1], line[width + 2] = line[1], line[width], line[width]
        source, target = line[first + across :], out[y, first:]
        for x in range(last - first):
            left = h0 * source[x] + h1 * source[x + 1]
            target[x] = left + h2 * source[x + 2] + h3 * source[x + 3]


@kernel
def _tile_sums(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return the means (rows, columns, 7) over each tile. Its own brightness is taken out."""
    height, width = before.shape[0] - 2, before.shape[1] - 2
    n_rows = min(_TILES_DOWN, height)
    n_columns = min(max(round(n_rows * width / height), 3), width)
    out, sums = np.zeros((n_rows, n_columns, 7)), np.empty((9, width), float32)
    for row in range(n_rows):
        top, bottom = row * height // n_rows, (row + 1) * height // n_rows
        sums[:] = 0
        for y in range(top + 1, bottom + 1):
            b0, b1, b2 = before[y - 1], before[y], before[y + 1]
            a0, a1, a2 = after[y - 1], after[y], after[y + 1]
            for x in range(width):
                gx = float32(0.25) * (b1[x + 2] - b1[x] + a1[x + 2] - a1[x])
                gy = float32(0.25) * (b2[x + 1] - b0[x + 1] + a2[x + 1] - a0[x + 1])
                change = a1[x + 1] - b1[x + 1]
                sums[0, x] += gx * gx
                sums[1, x] += gx * gy
                sums[2, x] += gy * gy
                sums[3, x] += gx * change
                sums[4, x] += gy * change
                sums[5, x] += b1[x + 1]
                sums[6, x] += a1[x + 1]
                sums[7, x] += gx
                sums[8, x] += gy
        for column in range(n_columns):
            left, right = column * width // n_columns, (column + 1) * width // n_columns
            scale, mean_x, mean_y = 1 / ((bottom - top) * (right - left)), 0.0, 0.0
            tile = out[row, column]
            for x in range(left, right):
                for k in range(7):
                    tile[k] += scale * sums[k, x]
                mean_x, mean_y = mean_x + scale * sums[7, x], mean_y + scale * sums[8, x]
            brightening = tile[_AFTER] - tile[_BEFORE]
            tile[_XX] -= mean_x * mean_x
            tile[_XY] -= mean_x * mean_y
            tile[_YY] -= mean_y * mean_y
            tile[_XT] -= mean_x * brightening
            tile[_YT] -= mean_y * brightening
    return out


@kernel
def _consensus(tiles: np.ndarray) -> tuple[float, float, bool]:
    """Return the shift (dy, dx) that most tiles agree on, and whether they fill the picture."""
    n_rows, n_columns, _ = tiles.shape
    dy = dx = 0.0
    for tolerance in _TOLERANCES:
        xx, xy, yy, xt, yt = 1e-2, 0.0, 1e-2, 0.0, 0.0
        votes = support = 1e-9
        mean_y = mean_x = square_y = square_x = 0.0
        for row in range(n_rows):
            for column in range(n_columns):
                t = tiles[row, column]
                scale = 1 / (t[_XX] + t[_YY] + _FLAT)
                miss_x = scale * (t[_XX] * dx + t[_XY] * dy + t[_XT])
                miss_y = scale * (t[_XY] * dx + t[_YY] * dy + t[_YT])
                agreement = 1 / (1 + (miss_x * miss_x + miss_y * miss_y) / tolerance**2) ** 2
                weight = scale * agreement
                xx, xy, yy = xx + weight * t[_XX], xy + weight * t[_XY], yy + weight * t[_YY]
                xt, yt = xt + weight * t[_XT], yt + weight * t[_YT]
                vote = scale * (t[_XX] + t[_YY])
                share, y, x = vote * agreement, row / n_rows, column / n_columns
                votes, support = votes + vote, support + share
                mean_y, square_y = mean_y + share * y, square_y + share * y * y
                mean_x, square_x = mean_x + share * x, square_x + share * x * x
        determinant = xx * yy - xy * xy
        dx, dy = (xy * yt - yy * xt) / determinant, (xy * xt - xx * yt) / determinant
    variance_y = square_y / support - (mean_y / support) ** 2
    variance_x = square_x / support - (mean_x / support) ** 2
    is_spread = min(variance_y, variance_x) > _LEAST_SPREAD**2
    return dy, dx, is_spread and support > _LEAST_SUPPORT * votes


@kernel
def _refine(
    before: np.ndarray, after: np.ndarray, dy: float, dx: float, gain: float
) -> tuple[float, float, float, bool]:
    """Improve a guess that ``after[y + dy, x + dx] == gain * before[y, x]``."""
    is_camera = False
    for _ in range(4):
        aligned = after
        if dy != 0 or dx != 0 or gain != 1:
            aligned = before.copy()
            shifted(after, dy, dx, 1 / gain, aligned)
        tiles = _tile_sums(before, aligned)
        more_y, more_x, is_camera = _consensus(tiles)
        more_gain = np.median((tiles[:, :, _AFTER] + 1) / (tiles[:, :, _BEFORE] + 1))
        dy, dx = dy + _DAMPING * more_y, dx + _DAMPING * more_x
        if abs(more_gain - 1) > _LEAST_GAIN:
            gain *= more_gain
        if max(abs(more_y), abs(more_x)) < 0.05 and abs(more_gain - 1) < 0.01:
            break
    return dy, dx, gain, is_camera


@kernel
def camera_change(before: np.ndarray, after: np.ndarray) -> tuple[float, float, float]:
    """Return how the scene moved (dy, dx) and brightened between two halved frames.

    The shift is in pixels of the whole frames. It is exactly 0, and the gain exactly 1, where the
    camera did next to nothing.
    """
    dy, dx, gain, is_camera = _refine(before, after, 0.0, 0.0, 1.0)
    if (not is_camera or max(abs(dy), abs(dx)) > 1) and min(before.shape) >= 16:
        # The shift may be too large to see at this size.
        dy, dx, gain, is_camera = _refine(
            shrink_by_two(before), shrink_by_two(after), 0.0, 0.0, 1.0
        )
        if is_camera or max(abs(dy), abs(dx)) > 0.25:
            dy, dx, gain, is_camera = _refine(before, after, 2 * dy, 2 * dx, gain)
    if not is_camera or not _LEAST_SHIFT < max(abs(dy), abs(dx)) < min(before.shape) / 4:
        dy = dx = 0.0
    return 2 * dy, 2 * dx, gain


@kernel
def camera_activity(changes: np.ndarray, window: np.ndarray) -> tuple[float, float]:
    """Return the camera's largest shift and change of gain within a window of frames."""
    shift = change_of_gain = 0.0
    for frame in window[1:]:
        dy, dx, gain = changes[frame]
        shift, change_of_gain = max(shift, abs(dy), abs(dx)), max(change_of_gain, abs(gain - 1))
    return shift, change_of_gain


@kernel
def align_window(
    frames: np.ndarray, changes: np.ndarray, window: np.ndarray, anchor: int, out: np.ndarray
) -> None:
    """Redraw the frames numbered in `window` as the camera of its `anchor` would have seen them.

    `changes` has each frame's (dy, dx, gain) from the one before. What a frame does not show is
    taken from the anchor, so that nothing seems to move there.
    """
    path = np.zeros((len(window), 3))
    for i in range(1, len(window)):
        path[i] = path[i - 1]
        if window[i] != window[i - 1]:
            dy, dx, gain = changes[window[i]]
            path[i, 0] += dy
            path[i, 1] += dx
            path[i, 2] += np.log(gain)
    source = frames[window[anchor]].ravel()
    for i in range(len(window)):
        target = out[i].ravel()
        for j in range(len(source)):
            target[j] = source[j]
        if i != anchor:
            dy, dx, log_gain = path[i] - path[anchor]
            shifted(frames[window[i]], dy, dx, np.exp(-log_gain), out[i])
