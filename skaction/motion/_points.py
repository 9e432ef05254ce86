"""Kernels from a frame's energies to its moving points and their measures."""

import math

import numpy as np
from numba import uintp

from skaction._kernel import kernel
from skaction.io._samples import PixelBox
from skaction.motion._triads import FLOOR, MOVING, opponent

# Energies are in squared grey levels.
_FAINTEST = 0.5  # Of a moving cell.
_FAINTEST_HINT = 0.03  # Of someone far away, who covers a fraction of a cell.
_STILL, _NOISE_PEAK = 1.0, 8.0  # A frame is still if it peaks below this + that x its noise.
_SHARE_OF_PEAK = np.float32(0.1)  # Keeps the normalisation from amplifying faint motion.
_USUAL_RESIDUE = np.float32(0.1)


@kernel
def pool(energies: np.ndarray, level: int, cell_size: int, row_step: int, out: np.ndarray) -> None:
    """Average a level's (channels, rows, pitch) over the cells of `out` (channels, h, w).

    `energies` holds one in `row_step` of the level's rows.
    """
    _, height, width = out.shape
    pitch, side = energies.shape[2], max(cell_size >> level, 1)
    n_rows = side // row_step
    n_halvings = int(np.log2(side))
    shift = uintp(int(np.log2(max((1 << level) // cell_size, 1))))
    scale = np.float32(1 / (side * n_rows))
    lines = np.empty((2, height * (pitch + side)), np.float32)
    wide, narrow, spacing = lines[0], lines[1], side * math.ceil(pitch / side)
    lines[:] = 0
    for c in range(len(energies)):
        for y in range(height):
            top, line = (y * cell_size >> level) // row_step, wide[y * spacing :]
            row = energies[c, top]
            for x in range(pitch):
                line[x] = row[x]
            for i in range(1, n_rows):
                row = energies[c, top + i]
                for x in range(pitch):
                    line[x] += row[x]
        for k in range(1, n_halvings + 1):  # All rows as one run, which vectorises better.
            for x in range(height * spacing >> k):
                narrow[x] = wide[2 * x] + wide[2 * x + 1]
            wide, narrow = narrow, wide
        for y in range(height):
            line, target = wide[y * spacing // side :], out[c, y]
            if shift:
                for x in range(width):
                    target[x] = scale * line[uintp(x) >> shift]
            else:
                for x in range(width):
                    target[x] = scale * line[x]


@kernel
def normalise(energies: np.ndarray, measure: int, out: np.ndarray) -> None:
    """Turn energies (levels, R L [S], cells) into measures (levels, cells, channels).

    `MOVING` gives the difference and then the sum of the roots of R and L, as shares of all
    motion energy in the cell, so that the contrast and the static background drop out.
    """
    n_levels, _, n_cells = energies.shape
    total, roots = np.empty(n_cells, np.float32), np.empty((8, n_cells), np.float32)
    for level in range(n_levels):
        e, target = energies[level], out[level]
        if measure != MOVING:
            for i in range(n_cells):
                for k in range(4):
                    target[i, k] = opponent(e[k, i], e[4 + k, i], e[8 + k, i], measure)
            continue
        total[:] = 0
        for c in range(8):
            for i in range(n_cells):
                total[i] += e[c, i]
        floor = _SHARE_OF_PEAK * total.max() + FLOOR
        for c in range(8):
            for i in range(n_cells):
                roots[c, i] = np.sqrt(e[c, i] / (total[i] + floor))
        for i in range(n_cells):
            for k in range(4):
                right, left = roots[k, i], roots[4 + k, i]
                target[i, k], target[i, 4 + k] = right - left, right + left


@kernel
def normalise_static(energies: np.ndarray, first: int, out: np.ndarray) -> None:
    """Write the roots of S (4, cells), as shares of their sum, to four columns of `out`."""
    total, roots = energies[0] + energies[1] + energies[2] + energies[3], np.empty_like(energies)
    floor = _SHARE_OF_PEAK * np.float32(total.mean()) + np.float32(4) * FLOOR
    for k in range(4):
        for i in range(len(total)):
            roots[k, i] = np.sqrt(energies[k, i] / (total[i] + floor))
    for i in range(len(total)):
        for k in range(4):
            out[i, uintp(first + k)] = roots[k, i]


@kernel
def total_motion(energies: np.ndarray) -> np.ndarray:
    """Sum each cell's motion energy over two levels, and the part that has no direction."""
    out = np.zeros((2, energies.shape[2]), np.float32)
    for e in energies[:2]:
        for k in range(4):
            for i in range(out.shape[1]):
                out[0, i] += e[k, i] + e[4 + k, i]
                out[1, i] += np.float32(2) * min(e[k, i], e[4 + k, i])
    return out


def find_motion(
    energies: np.ndarray, residue: np.ndarray | None = None
) -> tuple[np.ndarray, float]:
    """Return how much each cell moves, or 0 if it is background, and the frame's peak energy.

    `residue` is the most that each cell could have although nothing moves. Usually it has less.
    """
    totals = total_motion(energies)
    quarter = totals.shape[1] // 4
    background, noise = np.partition(totals, quarter)[:, quarter].tolist()
    return _weigh_cells(totals[0], totals[0] * 0 if residue is None else residue, background, noise)


@kernel
def _weigh_cells(
    totals: np.ndarray, residue: np.ndarray, background: float, noise: float
) -> tuple[np.ndarray, float]:
    peak = sure_peak = 0.0
    for i, total in enumerate(totals):
        peak = max(peak, total * (total > _USUAL_RESIDUE * residue[i]))
        sure_peak = max(sure_peak, total * (total > residue[i]))
    weights = np.zeros_like(totals)
    if sure_peak < _STILL + _NOISE_PEAK * noise:
        return weights, 0.0
    threshold = np.float32(max(min(max(4 * background, 0.01 * peak), 0.25 * peak), _FAINTEST))
    for i, total in enumerate(totals):
        weights[i] = np.sqrt(total) * (total > max(threshold, _USUAL_RESIDUE * residue[i]))
    return weights, peak


def find_hint(energies: np.ndarray) -> np.ndarray | None:
    """Return weights around the strongest trace of directed motion, however faint, if any."""
    total, undirected = total_motion(energies)
    directed, quarter = total - undirected, len(total) // 4
    strongest = directed.argmax()
    peak, noise = directed[strongest], np.partition(total, quarter)[quarter]
    if peak < _FAINTEST_HINT + _NOISE_PEAK * noise or peak < undirected[strongest]:
        return None
    return np.sqrt(directed * (directed > 0.2 * peak))


@kernel
def sum_neighbours(values: np.ndarray) -> np.ndarray:
    """Return the sum of each cell and its eight neighbours."""
    n_rows, n_columns = values.shape
    padded, out = np.zeros((n_rows + 2, n_columns + 2), np.float32), np.zeros_like(values)
    for y in range(n_rows):
        for x in range(n_columns):
            padded[y + 1, x + 1] = values[y, x]
    for y in range(n_rows):
        for row in padded[y : y + 3]:
            for x in range(n_columns):
                out[y, x] += row[x] + row[x + 1] + row[x + 2]
    return out


@kernel
def moments(weights: np.ndarray) -> tuple[float, float, float, float]:
    """Return the centre (y, x) of a map of weights, its vertical spread and its whole spread."""
    total, y, x, yy, xx = 1e-30, 0.0, 0.0, 0.0, 0.0
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            w = weights[i, j]
            total, y, x, yy, xx = total + w, y + w * i, x + w * j, yy + w * i * i, xx + w * j * j
    y, x = y / total, x / total
    vertical, horizontal = yy / total - y * y + 0.5, xx / total - x * x + 0.5
    return y, x, np.sqrt(vertical), np.sqrt((vertical + horizontal) / 2)


@kernel
def gather(
    history: np.ndarray, probes: np.ndarray, cells: np.ndarray, shifts: np.ndarray, out: np.ndarray
) -> None:
    """Read the `probes` (slot, level, dy, dx) around each cell into a row of `out`.

    `history` is (slots, levels + 1, h, w, channels), with the static energies last. Each point
    reads a level blended with the next coarser one, by its share in `shifts`.
    """
    _, n_maps, height, width, n_channels = history.shape
    flat, plane = history.ravel(), height * width * n_channels
    slots, levels, downs, acrosses = probes.T.copy()
    starts, sources = (slots * n_maps + levels) * plane, np.empty(len(probes), np.uintp)
    one, two, three = uintp(1), uintp(2), uintp(3)
    for i in range(len(cells)):
        y, x = divmod(cells[i], width)
        row, shift = out[i], shifts[i]
        for p in range(len(probes)):
            place = min(max(y + downs[p], 0), height - 1) * width
            place += min(max(x + acrosses[p], 0), width - 1)
            sources[p] = starts[p] + place * n_channels
        # Four channels are read before any is written, so that they move as one vector.
        for c in range(0, n_channels, 4):
            for p in range(len(probes)):
                j, k = sources[p] + uintp(c), uintp(p * n_channels + c)
                values = flat[j], flat[j + one], flat[j + two], flat[j + three]
                row[k], row[k + one], row[k + two], row[k + three] = values
        if shift == 0:
            continue
        for p in range(len(probes)):
            if levels[p] + 2 < n_maps:
                for c in range(n_channels):
                    k = uintp(p * n_channels + c)
                    row[k] += shift * (flat[sources[p] + uintp(plane + c)] - row[k])


@kernel
def pack(measures: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Return each measure as the nearest multiple of its column's unit that fits in a byte."""
    out = np.empty(measures.shape, np.int8)
    factors = np.float32(1) / units
    for i in range(len(measures)):
        for j in range(len(factors)):
            multiple = np.int32(np.rint(measures[i, j] * factors[j]))
            out[i, j] = min(max(multiple, np.int32(-127)), np.int32(127))
    return out


@kernel
def places(cells: np.ndarray, grid: tuple[int, int], box: PixelBox) -> np.ndarray:
    """Return the (y, x) of the centres of some cells of a grid that covers `box`."""
    x0, y0, x1, y1 = box
    out = np.empty((len(cells), 2))
    for i, cell in enumerate(cells):
        out[i, 0] = y0 + (cell // grid[1] + 0.5) * (y1 - y0) / grid[0]
        out[i, 1] = x0 + (cell % grid[1] + 0.5) * (x1 - x0) / grid[1]
    return out
