"""The loops behind `PatchFeatures`. `pixels` has one row of RGB values for each of a picture's."""

import numpy as np
from numpy import float32, uintp

from skaction._kernel import kernel

CELL = 4  # Side in pixels of a local descriptor's cell; the dense map's is twice that.
PATCH = 4  # Side of a colour patch. Patches are two pixels apart, four to a cell.
N_BINS = 12  # Signed orientations.
N_COLOUR = 8  # Mean and contrast of three opponent colours, height, distance from the middle.

# Floors under the contrast normalisations, in grey levels, and the filters' dead zone.
_PATCH_FLOOR = float32(14.0**2)
_GRADIENT_FLOOR = float32(5.0)
_THRESHOLD = float32(0.25)
_TEXTURE_WEIGHT = float32(0.02)  # In the dense map, against the orientations.
_CONTRAST_FLOOR = float32(0.3)  # In the units of the components.
_ZERO = float32(0)


@kernel
def patch_rows(pixels: np.ndarray) -> np.ndarray:
    """Return one row per colour patch, centred and divided by its contrast.

    The result is stored column by column, so that every loop runs along many patches.
    """
    height, width = pixels.shape[0], pixels.shape[1] // 3
    n_rows, n_columns, run = height // 2, width // 2, 3 * PATCH
    # Each colour of the even and of the odd columns, with the edge repeated once all round.
    planes = np.empty((height + 2, 6, n_columns + 1), float32)
    for y in range(height + 2):
        source = uintp(min(max(y - 1, 0), height - 1))
        for j in range(6):
            planes[y, j, 0] = pixels[source, j % 3]
            for x in range(1, n_columns):
                planes[y, j, uintp(x)] = pixels[source, uintp(6 * x + j - 3)]
            last = min(2 * n_columns + j // 3 - 1, width - 1)
            planes[y, j, n_columns] = pixels[source, 3 * last + j % 3]
    out = np.empty((PATCH * run, n_rows * n_columns), float32)
    means, scales = np.zeros(out.shape[1], float32), np.zeros(out.shape[1], float32)
    for k in range(len(out)):
        down, plane, across = uintp(k // run), uintp(k % 6), uintp(k % run // 6)
        for y in range(n_rows):
            row, start = uintp(2 * y) + down, uintp(y * n_columns)
            for x in range(n_columns):
                out[k, start + uintp(x)] = planes[row, plane, across + uintp(x)]
        for p in range(len(means)):
            means[p] += out[k, p]
            scales[p] += out[k, p] * out[k, p]
    for p in range(len(means)):
        means[p] /= float32(len(out))
        variance = scales[p] / float32(len(out)) - means[p] * means[p]
        scales[p] = float32(1) / np.sqrt(variance + _PATCH_FLOOR)
    for k in range(len(out)):
        for p in range(len(means)):
            out[k, p] = (out[k, p] - means[p]) * scales[p]
    return out.T


@kernel
def rectify_and_pool(responses: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Return the roots of each filter's positive and negative part, summed over a cell."""
    n_rows, n_columns, n_filters = len(responses) // 2, responses.shape[1] // 2, len(bias)
    out = np.empty((n_rows * n_columns, 2 * n_filters), float32)
    for y in range(n_rows):
        for x in range(n_columns):
            cell = uintp(y * n_columns + x)
            for k in range(n_filters):
                high, low = bias[k] + _THRESHOLD, bias[k] - _THRESHOLD
                positive = negative = _ZERO
                for i in range(4):
                    value = responses[uintp(2 * y + i // 2), uintp(2 * x + i % 2), k]
                    positive += value - high if value > high else _ZERO
                    negative += low - value if value < low else _ZERO
                out[cell, k] = np.sqrt(positive)
                out[cell, uintp(n_filters) + uintp(k)] = np.sqrt(negative)
    return out


@kernel
def gradient_rows(cells: np.ndarray) -> np.ndarray:
    """Return the roots of the normalised histograms of each cell and its eight neighbours."""
    n_rows, n_columns, run = cells.shape[0] - 2, cells.shape[1] - 2, 3 * N_BINS
    rows = cells.reshape(len(cells), -1)
    out = np.empty((n_rows * n_columns, 3 * run), float32)
    for y in range(n_rows):
        for x in range(n_columns):
            for i in range(3):
                for j in range(run):
                    value = rows[uintp(y + i), uintp(x * N_BINS + j)]
                    out[uintp(y * n_columns + x), uintp(i * run + j)] = value
    for i in range(len(out)):
        total = _GRADIENT_FLOOR * float32(9 * CELL**2)
        for j in range(out.shape[1]):
            total += out[i, j]
        for j in range(out.shape[1]):
            out[i, j] = np.sqrt(abs(out[i, j]) / total)
    return out


@kernel
def colour_rows(pixels: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return each cell's colour statistics and place, times `scale`, followed by a 1."""
    n_rows, n_columns = len(pixels) // CELL, pixels.shape[1] // (3 * CELL)
    out = np.ones((n_rows * n_columns, N_COLOUR + 1), float32)
    for cell in range(len(out)):
        y, x = cell // n_columns, cell % n_columns
        s0 = s1 = s2 = q0 = q1 = q2 = np.int64(0)
        for i in range(CELL):
            for j in range(CELL):
                row, at = uintp(CELL * y + i), 3 * (CELL * x + j)
                r, g = np.int64(pixels[row, uintp(at)]), np.int64(pixels[row, uintp(at + 1)])
                b = np.int64(pixels[row, uintp(at + 2)])
                grey, red, yellow = r + g + b, r - g, r + g - 2 * b
                s0, s1, s2 = s0 + grey, s1 + red, s2 + yellow
                q0, q1, q2 = q0 + grey * grey, q1 + red * red, q2 + yellow * yellow
        for c, (total, squares) in enumerate(((s0, q0), (s1, q1), (s2, q2))):
            out[cell, c] = total * scale[c]
            contrast = np.sqrt(float32(CELL**2 * squares - total * total))
            out[cell, 3 + c] = np.sqrt(contrast) * scale[3 + c]
        out[cell, 6] = (y + 0.5) / n_rows * scale[6]
        out[cell, 7] = abs((x + 0.5) / n_columns - 0.5) * scale[7]
    return out


@kernel
def dense_map(local: np.ndarray, gradients: np.ndarray, textures: np.ndarray) -> np.ndarray:
    """Sum 2 x 2 cells into signed and unsigned orientations, and the channels `textures`."""
    n_textures = len(textures)
    n_rows, n_columns, half = local.shape[0] // 2, local.shape[1] // 2, N_BINS // 2
    out = np.zeros((n_rows, n_columns, 3 * half + n_textures), float32)
    for y in range(2 * n_rows):
        for x in range(2 * n_columns):
            cell, row, column = uintp(y * local.shape[1] + x), uintp(y // 2), uintp(x // 2)
            for k in range(half):
                a, b = gradients[cell, 4 * N_BINS + k], gradients[cell, 4 * N_BINS + half + k]
                out[row, column, k] += a
                out[row, column, half + k] += b
                out[row, column, 2 * half + k] += np.sqrt(a * a + b * b)
            for k in range(n_textures):
                out[row, column, uintp(3 * half + k)] += _TEXTURE_WEIGHT * local[y, x, textures[k]]
    return out


@kernel
def means_and_strengths(local: np.ndarray) -> np.ndarray:
    """Return the maps (2, rows, columns, channels) of the mean and the RMS of 2 x 2 cells."""
    out = np.empty((2, len(local) // 2, local.shape[1] // 2, local.shape[2]), float32)
    for y in range(out.shape[1]):
        upper, lower = local[2 * y], local[2 * y + 1]
        for x in range(out.shape[2]):
            left, right = uintp(2 * x), uintp(2 * x + 1)
            for k in range(local.shape[2]):
                a, b, c, d = upper[left, k], upper[right, k], lower[left, k], lower[right, k]
                out[0, y, x, k] = float32(0.25) * (a + b + c + d)
                out[1, y, x, k] = float32(0.5) * np.sqrt(a * a + b * b + c * c + d * d)
    return out


@kernel
def contrasts(around: np.ndarray, n_channels: int) -> np.ndarray:
    """Return each cell's distance to each of those `around` it, over the mean of these distances.

    `around` is a map of neighbourhoods, whose cells have `n_channels` each.
    """
    n_cells = around.shape[2] // n_channels
    out = np.empty((len(around), around.shape[1], n_cells), float32)
    middle = uintp(n_cells // 2 * n_channels)
    for y in range(len(out)):
        for x in range(out.shape[1]):
            total = _ZERO
            for i in range(n_cells):
                squares, start = _ZERO, uintp(i * n_channels)
                for k in range(n_channels):
                    step = around[y, x, start + uintp(k)] - around[y, x, middle + uintp(k)]
                    squares += step * step
                out[y, x, i] = np.sqrt(squares)
                total += out[y, x, i]
            for i in range(n_cells):
                out[y, x, i] /= total / float32(n_cells) + _CONTRAST_FLOOR
    return out
