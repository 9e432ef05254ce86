"""Count points in cells, and compare the histograms that result."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, vstack

from skaction._kernel import kernel
from skaction._parallel import Result, in_batches, map_tasks
from skaction.motion._bags import Bag, points_of, size_of
from skaction.motion._cells import Cells
from skaction.motion._field import FieldLayout, MotionField

_POWER = np.float32(0.4)  # Of a count, so that what fills the picture does not drown the rest.
_BATCH_POINTS = 2048
_BATCH_ROWS = 256  # Histograms that are normalised at a time.
_DENSE_SHARE = 0.02  # Fuller histograms are multiplied faster as dense arrays.


@kernel
def _tally(cells: np.ndarray, stops: np.ndarray, n_cells: int) -> tuple:
    """Count `cells` (n_trees, n_points) for each bag, whose points end at `stops`, as CSR."""
    counts = np.zeros(n_cells, np.float32)
    data, indices = np.empty(cells.size, np.float32), np.empty(cells.size + 1, np.int32)
    pointers, n, start = np.zeros(len(stops) + 1, np.int32), 0, 0
    for bag, stop in enumerate(stops):
        for tree in cells:
            for cell in tree[start:stop].view(np.uint32):
                indices[n] = cell
                n += counts[cell] == 0
                counts[cell] += 1
        for i in range(pointers[bag], n):
            data[i], counts[indices[i]] = counts[indices[i]], 0
        pointers[bag + 1], start = n, stop
    return data[:n].copy(), indices[:n].copy(), pointers


def tally(cells: np.ndarray, n_cells: int, sizes: Sequence[int] | None = None) -> csr_matrix:
    """Return the counts (n_bags, n_cells) of points' cells; without `sizes`, of one bag."""
    stops = np.cumsum([cells.shape[1]] if sizes is None else sizes)
    return csr_matrix(_tally(cells, stops, n_cells), shape=(len(stops), n_cells))


def count(cells: Cells, bags: Sequence[Bag], mirror: FieldLayout | None = None) -> csr_matrix:
    """Return how many of each bag's points, or of their `mirror` images, lie in each cell."""
    units, stored = None, []
    for bag in bags:
        if isinstance(bag, MotionField):
            units = bag.layout.units
            stored.append(bag.stored_measures)
        else:
            stored.append(bag)
    points = np.vstack(stored)
    if mirror is not None:
        points = mirror.mirror(points)
    return tally(cells.apply(points, units), cells.n_cells, [size_of(bag) for bag in bags])


def map_bags(
    function: Callable[[Sequence[Bag]], Result], bags: list[Bag], **parallel: Any
) -> list[Result]:
    """Apply `function` to runs of bags, each of which has a few thousand points."""
    largest = max(max(map(size_of, bags)), 1)
    batches = in_batches(bags, max(_BATCH_POINTS // largest, 1))
    return map_tasks(function, batches, description="Cells", **parallel)


def in_few_bytes(counts: csr_matrix) -> csr_matrix:
    """Return counts in the smallest type of integer that holds them."""
    data = counts.data.astype(np.min_scalar_type(int(counts.data.max(initial=0))), copy=False)
    return csr_matrix((data, counts.indices, counts.indptr), counts.shape)


def _count_in_few_bytes(cells: Cells, mirror: FieldLayout | None, bags: list[Bag]) -> csr_matrix:
    return in_few_bytes(count(cells, bags, mirror))


def count_all(
    cells: Cells, bags: list[Bag], mirror: FieldLayout | None = None, **parallel: Any
) -> csr_matrix:
    """As `count`, for any number of bags."""
    parts = map_bags(partial(_count_in_few_bytes, cells, mirror), bags, **parallel)
    return vstack(parts, format="csr")


def count_views(
    cells: Cells, bags: list[Bag], mirror: FieldLayout | None, **parallel: Any
) -> tuple[Cells, list[csr_matrix]]:
    """Return cells that cover the bags, and the counts of the bags and of any `mirror` images."""
    cells = cells.grow(map(points_of, bags))
    if mirror is None:
        return cells, [count_all(cells, bags, **parallel)]
    cells = cells.grow(map(mirror.mirror, map(points_of, bags)))
    return cells, [count_all(cells, bags, side, **parallel) for side in (None, mirror)]


def normalise(counts: csr_matrix, pooling: str = "ridge") -> csr_matrix:
    """Scale each row to a sum of 1 for "mean", or flatten it and scale it to unit length."""
    sizes = np.diff(counts.indptr)
    starts = counts.indptr[:-1][sizes > 0]
    values = counts.data.astype(np.float32)
    if pooling == "mean":
        totals = np.add.reduceat(values, starts)
    else:
        values **= _POWER
        totals = np.sqrt(np.add.reduceat(values * values, starts))
    values /= np.repeat(totals, sizes[sizes > 0])
    return csr_matrix((values, counts.indices, counts.indptr), counts.shape)


class Histograms:
    """The similarity of clips: the product of their normalised counts.

    The rows are chosen from several matrices of counts, laid end to end. They are normalised a
    few at a time, so that thousands of clips need no second copy.
    """

    def __init__(self, matrices: Sequence[csr_matrix], chosen: np.ndarray) -> None:
        self._matrices = matrices
        starts = np.cumsum([0, *(matrix.shape[0] for matrix in matrices)])
        self._matrix_of_row = starts.searchsorted(chosen, side="right") - 1
        self._place_of_row = chosen - starts[self._matrix_of_row]
        self.n_cells = matrices[0].shape[1]

    def counts(self, rows: np.ndarray) -> csr_matrix:
        """Return the counts of some rows, which must be in ascending order."""
        parts = [
            matrix[self._place_of_row[rows[self._matrix_of_row[rows] == number]]]
            for number, matrix in enumerate(self._matrices)
        ]
        return vstack(parts, format="csr")

    def _batches(self, rows: np.ndarray) -> list[slice]:
        return [slice(start, start + _BATCH_ROWS) for start in range(0, len(rows), _BATCH_ROWS)]

    def gram(self, rows: np.ndarray) -> np.ndarray:
        counts = self.counts(rows)
        if counts.nnz < _DENSE_SHARE * len(rows) * self.n_cells:
            histograms = normalise(counts)
            return (histograms @ histograms.T).toarray()
        dense = np.zeros(counts.shape, np.float32)
        for batch in self._batches(rows):
            normalise(counts[batch]).toarray(out=dense[batch])
        return dense @ dense.T

    def weights(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the rows' sums (n_cells, k), each with a column of `coefficients` as factors."""
        rows = np.arange(len(coefficients))
        weights = np.zeros((self.n_cells, coefficients.shape[1]), np.float32)
        for batch in self._batches(rows):
            weights += normalise(self.counts(rows[batch])).T @ coefficients[batch].astype("f4")
        return weights

    def predict(self, rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        weights = self.weights(coefficients)
        batches = self._batches(rows)
        return np.vstack([normalise(self.counts(rows[batch])) @ weights for batch in batches])
