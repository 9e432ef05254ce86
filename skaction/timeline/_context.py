"""Linear functions of the rows before and after each row, in training and in a stream."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_matrix

from skaction._state import State, StoredState

_LONGEST_REACH = 1000  # Rows; a stored model may claim no more.


def make_windows_of_rows(edges: Sequence[int], n_ahead: int) -> np.ndarray:
    """Return (first, last) offsets: a middle window, and on each side one up to each further edge.

    No window reaches more than `n_ahead` rows into the future.
    """
    windows = [(-edges[0], min(edges[0], n_ahead))]
    for near, far in pairwise(edges):
        windows.append((-far, -near - 1))
        if near < n_ahead:
            windows.append((near + 1, min(far, n_ahead)))
    return np.array(windows)


def averaging_matrices(windows: np.ndarray, lengths: Sequence[int]) -> list[csr_matrix]:
    """Return for each window the matrix that averages it, over recordings laid end to end.

    Beyond a recording's ends, its first and its last row are repeated.
    """
    stops = np.cumsum(lengths)
    lowest, highest = np.repeat(stops - lengths, lengths), np.repeat(stops - 1, lengths)
    rows = np.arange(stops[-1])
    matrices = []
    for first, last in windows:
        offsets = np.arange(first, last + 1)
        columns = np.clip(rows[:, None] + offsets, lowest[:, None], highest[:, None])
        shares = np.full(columns.size, 1 / len(offsets), np.float32)
        places = rows.repeat(len(offsets)), columns.ravel()
        matrices.append(csr_matrix((shares, places), shape=(len(rows), len(rows))))
    return matrices


class RowsInContext:
    """The similarity of rows: the sum over windows of the product of their means."""

    def __init__(self, rows: np.ndarray, windows: np.ndarray, lengths: Sequence[int]) -> None:
        self._rows, self._averages = rows, averaging_matrices(windows, lengths)

    def gram(self, rows: np.ndarray) -> np.ndarray:
        gram = np.zeros((len(rows), len(rows)), np.float32)
        for average in self._averages:
            means = average[rows] @ self._rows
            gram += means @ means.T
        return gram

    def weights(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the weights (n_windows, n_features, k) that `coefficients` stand for."""
        spread = [average.T @ coefficients.astype(np.float32) for average in self._averages]
        return np.stack(np.hsplit(self._rows.T @ np.hstack(spread), len(spread)))

    def predict(self, rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        weights = self.weights(coefficients)
        projected = np.hsplit(self._rows @ np.hstack(list(weights)), len(weights))
        pairs = zip(self._averages, projected, strict=True)
        return np.sum([average[rows] @ own for average, own in pairs], axis=0)


@dataclass(frozen=True, eq=False)
class ContextFilter:
    """A row's output is ``sum(mean of window @ its weights) + intercept``."""

    windows: np.ndarray  # (n_windows, 2)
    weights: np.ndarray  # (n_windows, n_features, n_outputs)
    intercept: np.ndarray  # (n_outputs,)

    @property
    def n_ahead(self) -> int:
        """The number of later rows that an output waits for."""
        return int(self.windows.max())

    def state(self, name: str) -> State:
        return {f"{name}.{part}": array for part, array in vars(self).items()}

    @classmethod
    def restore(
        cls, state: StoredState, name: str, n_features: int | None, n_outputs: int
    ) -> "ContextFilter":
        windows = state.array(
            f"{name}.windows", (None, 2), np.intp, low=-_LONGEST_REACH, high=_LONGEST_REACH
        )
        if (windows[:, 0] > windows[:, 1]).any() or not windows.min() <= 0 <= windows.max():
            raise ValueError(f"{name}.windows are no windows around a row")
        weights = state.array(f"{name}.weights", (len(windows), n_features, n_outputs), np.float32)
        return cls(windows, weights, state.array(f"{name}.intercept", (n_outputs,), float))


class RunningFilter:
    """Applies a `ContextFilter` to rows as they come, in constant memory."""

    def __init__(self, context_filter: ContextFilter) -> None:
        self._filter = context_filter
        firsts, lasts = context_filter.windows.T
        offsets = np.arange(firsts.min(), lasts.max() + 1)[:, None]
        self._shares = ((offsets >= firsts) & (offsets <= lasts)) / (lasts - firsts + 1)
        self._n_behind = -int(firsts.min())
        self._recent: deque[np.ndarray] = deque(maxlen=len(offsets))

    def push(self, row: np.ndarray) -> list[np.ndarray]:
        """Take the next row, and return the output that it completes."""
        projected = row.astype(np.float32, copy=False) @ self._filter.weights
        if not self._recent:
            self._recent.extend([projected] * self._n_behind)
        return self._advance(projected)

    def flush(self) -> list[np.ndarray]:
        """Return the outputs of the last rows."""
        outputs = []
        for _ in range(self._filter.n_ahead if self._recent else 0):
            outputs += self._advance(self._recent[-1])
        return outputs

    def _advance(self, projected: np.ndarray) -> list[np.ndarray]:
        self._recent.append(projected)
        if len(self._recent) < len(self._shares):
            return []
        return [np.tensordot(self._shares, np.array(self._recent)) + self._filter.intercept]
