"""Discount what changes without moving anywhere: clocks, lamps, and what steadying left over."""

import numpy as np
from numpy import float32

from skaction._kernel import kernel

# Motion puts a triad's energy on one side; a change on the spot puts it on both. The
# *directedness* of a region is its sum of |R - L| over its sum of R + L.
_FLICKER = 0.15  # Less directedness than this is no motion.
_LETTERING = 0.42  # Digits that replace each other reach this by chance.
_LETTERING_COARSE = 0.07  # They have no more than this share of energy past the second level.
_SMALL = 0.25  # Share of the picture's height.
_RESIDUE = 0.03  # Of a cell's squared gradient, which a steadied frame leaves as motion energy.
_FULL_SHIFT = 0.3  # Pixels a frame, from which the residue grows no further.
_FULL_GAIN = 0.1  # The same for a change of brightness, which leaves most where it clips.


@kernel
def _texture(picture: np.ndarray, n_rows: int, n_columns: int) -> np.ndarray:
    """Return the sum of the squared steps between neighbours, averaged over each cell."""
    height, width = picture.shape
    size = height // n_rows
    out, line = np.zeros((n_rows, n_columns), float32), np.zeros(width, float32)
    for row in range(n_rows):
        line[:] = 0
        for y in range(row * size, (row + 1) * size):
            here, below = picture[y], picture[min(y + 1, height - 1)]
            for x in range(width - 1):
                across = float32(here[x + 1]) - float32(here[x])
                down = float32(below[x]) - float32(here[x])
                line[x] += across * across + down * down
        for x in range(width):
            out[row, x // size] += line[x] / float32(size * size)
    return out


@kernel
def _near_maximum(values: np.ndarray) -> np.ndarray:
    """Return the largest of each cell and its eight neighbours."""
    n_rows, n_columns = values.shape
    down, out = np.empty_like(values), np.empty_like(values)
    for y in range(n_rows):
        above, below = values[max(y - 1, 0)], values[min(y + 1, n_rows - 1)]
        for x in range(n_columns):
            down[y, x] = max(above[x], values[y, x], below[x])
        for x in range(n_columns):
            out[y, x] = max(down[y, max(x - 1, 0)], down[y, x], down[y, min(x + 1, n_columns - 1)])
    return out


def camera_residue(
    picture: np.ndarray, grid: tuple[int, int], shift: float, gain: float
) -> np.ndarray:
    """Return the motion energy in each cell that may remain of a `shift` and a change of `gain`."""
    share = _RESIDUE * min(max(shift / _FULL_SHIFT, gain / _FULL_GAIN), 1) ** 2
    return float32(share) * _near_maximum(_texture(picture, *grid)).ravel()


@kernel
def label_regions(mask: np.ndarray) -> tuple[np.ndarray, int]:
    """Number from 1 the groups of cells that touch, also at a corner.

    On a map this small, the call of scikit-image's `label` alone costs a tenth of a step.
    """
    n_rows, n_columns = mask.shape
    regions, n_regions = np.zeros(mask.shape, np.intp), 0
    for seed in np.ndindex(mask.shape):
        if not mask[seed] or regions[seed]:
            continue
        n_regions += 1
        regions[seed], to_visit = n_regions, [seed]
        while to_visit:
            y, x = to_visit.pop()
            for i in range(max(y - 1, 0), min(y + 2, n_rows)):
                for j in range(max(x - 1, 0), min(x + 2, n_columns)):
                    if mask[i, j] and not regions[i, j]:
                        regions[i, j] = n_regions
                        to_visit.append((i, j))
    return regions, n_regions


@kernel
def _judge_regions(
    energies: np.ndarray, regions: np.ndarray, n_regions: int, light_has_changed: bool
) -> np.ndarray:
    """Return a map that is 1 in the regions that only change, and 0 elsewhere."""
    n_rows, n_columns = regions.shape
    total, directed, coarse = np.zeros((3, n_regions + 1))
    top, bottom = np.full(n_regions + 1, n_rows), np.zeros(n_regions + 1, np.intp)
    for cell, region in enumerate(regions.ravel()):
        if region:
            top[region] = min(top[region], cell // n_columns)
            bottom[region] = cell // n_columns + 1
            for level in range(len(energies)):
                for k in range(4):
                    right, left = energies[level, k, cell], energies[level, 4 + k, cell]
                    total[region] += right + left
                    directed[region] += abs(right - left)
                    coarse[region] += (right + left) * (level >= 2)
    is_small = bottom - top <= _SMALL * n_rows
    flickers = (directed < _FLICKER * total) & (is_small | light_has_changed)
    is_lettering = (directed < _LETTERING * total) & (coarse < _LETTERING_COARSE * total) & is_small
    return (flickers | is_lettering).astype(float32)[regions.ravel()].reshape(regions.shape)


def remove_clutter(energies: np.ndarray, is_moving: np.ndarray, light_has_changed: bool) -> bool:
    """Zero the motion `energies` (levels, R L S, cells) of regions that only change.

    Returns whether there were any. A large region is spared unless the light has changed, because
    footage that repeats its frames has no direction either.
    """
    regions, n_regions = label_regions(is_moving)
    is_clutter = _judge_regions(energies, regions, n_regions, light_has_changed)
    if not is_clutter.any():
        return False
    is_kept = (_near_maximum(is_clutter) == 0) | (is_moving & (is_clutter == 0))
    energies[:, :8] *= is_kept.ravel()
    return True
