"""Shrink RGB pixels to grey in one pass. FFmpeg first converts the whole frame, which is slower."""

from functools import lru_cache

import numpy as np
from numba import uintp

from skaction._kernel import kernel

#: Weights of red, green and blue in grey.
LUMA = (np.float32(0.299), np.float32(0.587), np.float32(0.114))
_N_ROWS = 16  # Of the result, worked on side by side so that both passes vectorise.


@lru_cache(maxsize=16)
def _coverage(n_in: int, n_out: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the first pixel under each result pixel, and the shares of it and those after."""
    edges = np.arange(n_out + 1) * n_in / n_out
    n_taps = int((np.ceil(edges[1:]) - np.floor(edges[:-1])).max())
    first = np.minimum(edges[:-1].astype(int), n_in - n_taps)
    covered = (first[:, None] + np.arange(n_taps + 1)).clip(edges[:-1, None], edges[1:, None])
    return first.astype(np.uintp), (np.diff(covered) * n_out / n_in).astype(np.float32)


@kernel
def _shrink(rows: np.ndarray, down: tuple, across: tuple, out: np.ndarray) -> None:
    """Average `rows` of interleaved RGB over each pixel of `out`."""
    (height, width), (red, green, blue) = out.shape, LUMA
    line, sums = np.empty(rows.shape[1], np.float32), np.empty(_N_ROWS, np.float32)
    block = np.zeros((len(line) // 3, _N_ROWS), np.float32)
    for top in range(0, height, _N_ROWS):
        n_rows = min(_N_ROWS, height - top)
        for r in range(n_rows):
            line[:] = 0
            for tap, share in enumerate(down[1][top + r]):
                row = rows[down[0][top + r] + uintp(tap)]
                for i in range(len(line)):
                    line[i] += share * np.float32(row[i])
            for x in range(len(block)):
                block[x, r] = red * line[3 * x] + green * line[3 * x + 1] + blue * line[3 * x + 2]
        for x in range(width):
            sums[:] = 0.5
            for tap, share in enumerate(across[1][x]):
                column = block[across[0][x] + uintp(tap)]
                for r in range(len(column)):
                    sums[r] += share * column[r]
            for r in range(n_rows):
                out[uintp(top + r), x] = np.int32(sums[r])


def shrink_to_grey(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """Return the mean grey level of `uint8` RGB under each pixel of a smaller picture."""
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1)
    rows.flags.writeable = False  # One compiled version serves read-only arrays too.
    out = np.empty((height, width), np.uint8)
    _shrink(rows, _coverage(len(pixels), height), _coverage(pixels.shape[1], width), out)
    return out
