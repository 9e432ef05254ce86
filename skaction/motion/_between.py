"""Draw the frames between two that lie far apart in time, by moving what has changed.

A plain blend fades one pose into the next, and a fade has no direction.
"""

import numpy as np
from numpy import float32

from skaction._kernel import kernel

_BLOCK, _RIM = 4, 3  # A block is matched together with a rim of pixels around it.
_REACH_Y, _REACH_X = 12, 24
_CHANGED = 8  # Grey levels.
_COST_OF_DISTANCE = 12  # In summed grey levels, for each pixel that a block moves.


@kernel
def match_blocks(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return for each block of `source` its (dy, dx) to `target`, and what that move gains."""
    height, width = source.shape
    padded = np.empty((height + 2 * _REACH_Y, width + 2 * _REACH_X), np.int32)
    for y in range(len(padded)):
        row = target[min(max(y - _REACH_Y, 0), height - 1)]
        for x in range(padded.shape[1]):
            padded[y, x] = row[min(max(x - _REACH_X, 0), width - 1)]
    moves = np.zeros((height // _BLOCK, width // _BLOCK, 3), np.int32)
    costs = np.empty((2 * _REACH_Y + 1, 2 * _REACH_X), np.int32)
    for block_y, block_x in np.ndindex(moves.shape[:2]):
        top, left, change = block_y * _BLOCK, block_x * _BLOCK, 0
        for y in range(top, top + _BLOCK):
            for x in range(left, left + _BLOCK):
                change = max(change, abs(int(np.int32(source[y, x]) - np.int32(target[y, x]))))
        if change < _CHANGED:
            continue
        for i, j in np.ndindex(costs.shape):
            costs[i, j] = _COST_OF_DISTANCE * (abs(i - _REACH_Y) + abs(j - _REACH_X))
        for y in range(max(top - _RIM, 0), min(top + _BLOCK + _RIM, height)):
            for x in range(max(left - _RIM, 0), min(left + _BLOCK + _RIM, width)):
                value = np.int32(source[y, x])
                for i in range(len(costs)):
                    candidates = padded[y + i, x:]
                    for j in range(2 * _REACH_X):
                        costs[i, j] += abs(np.int32(candidates[j] - value))
        i, j = divmod(costs.argmin(), 2 * _REACH_X)
        moves[block_y, block_x] = (
            i - _REACH_Y,
            j - _REACH_X,
            costs[_REACH_Y, _REACH_X] - costs[i, j],
        )
    return moves


@kernel
def carry(source: np.ndarray, target: np.ndarray, moves: np.ndarray, share: float) -> np.ndarray:
    """Return `source` with its blocks moved a `share` of the way., fading to `target`."""
    height, width = source.shape
    out, best = source.astype(float32), np.zeros(source.shape, np.int32)
    for y, x in np.ndindex(source.shape):
        dy, dx, gain = moves[y // _BLOCK, x // _BLOCK]
        if gain == 0:
            continue
        if best[y, x] == 0:
            out[y, x] = source[y, x] + share * (float32(target[y, x]) - float32(source[y, x]))
        to_y, to_x = y + round(share * dy), x + round(share * dx)
        if 0 <= to_y < height and 0 <= to_x < width and gain > best[to_y, to_x]:
            out[to_y, to_x], best[to_y, to_x] = source[y, x], gain
    return out


class Interpolator:
    """Draws frames between two, and remembers the moves of the latest pair."""

    def __init__(self) -> None:
        self._pair: tuple[np.ndarray, np.ndarray] | None = None

    def between(self, earlier: np.ndarray, later: np.ndarray, weight: float) -> np.ndarray:
        """Return the frame at `weight` of the way from `earlier` to `later`."""
        if self._pair is None or self._pair[0] is not earlier or self._pair[1] is not later:
            self._pair = earlier, later
            self._forward, self._back = match_blocks(earlier, later), match_blocks(later, earlier)
        from_earlier = carry(earlier, later, self._forward, weight)
        from_later = carry(later, earlier, self._back, 1 - weight)
        return np.rint((1 - weight) * from_earlier + weight * from_later).astype(np.uint8)
