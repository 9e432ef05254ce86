"""The cells of a histogram: learned by randomised trees, or the paper's sparse grid."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from numba import uintp
from sklearn.utils import check_scalar

from skaction._checks import check_option, make_generator
from skaction._kernel import kernel
from skaction._learn.unsupervised import principal_axes
from skaction._state import State, StoredState, common_state, restore_common
from skaction.motion._bags import Bag, points_of
from skaction.motion._context import make_layout
from skaction.motion._field import FieldLayout
from skaction.motion._settings import Settings

_N_SAMPLE = 12_000  # Points that the cells are learned from.
_N_AXES = 24
_N_CANDIDATES = 4  # A node splits the one of this many random axes along which it is widest.
_MIN_SPLIT = 4
_POSITION_WEIGHT = 1.8  # Against whitened axes, so that nodes split on the position more often.
_REGIONS_PER_TREE = 8
_GRID_QUANTILE = 0.1  # The share of points beyond each end of the grid.


@kernel
def _grow_tree(
    rows: np.ndarray, candidates: np.ndarray, axes: np.ndarray, thresholds: np.ndarray
) -> None:
    """Split each node at a mean, level by level. Node `i` has the children `2 i` and `2 i + 1`."""
    nodes: np.ndarray = np.ones(len(rows), np.intp)
    sums = np.zeros((len(axes), _N_CANDIDATES, 2))
    counts = np.zeros(len(axes))
    first = 1
    while first < len(axes):
        for i, node in enumerate(nodes):
            counts[node] += 1
            for c in range(_N_CANDIDATES):
                value = rows[i, candidates[node, c]]
                sums[node, c, 0] += value
                sums[node, c, 1] += value * value
        for node in range(first, 2 * first):
            widest = 1e-6
            for c in range(_N_CANDIDATES if counts[node] >= _MIN_SPLIT else 0):
                mean = sums[node, c, 0] / counts[node]
                variance = sums[node, c, 1] / counts[node] - mean * mean
                if variance > widest:
                    widest, axes[node], thresholds[node] = variance, candidates[node, c], mean
        for i, node in enumerate(nodes):
            nodes[i] = 2 * node + (rows[i, axes[node]] > thresholds[node])
        first *= 2


@kernel
def _descend(
    rows: np.ndarray, axes: np.ndarray, thresholds: np.ndarray, first: int, out: np.ndarray
) -> None:
    """Write to `out` (n_trees, n_points) each point's leaf, numbered from `first` on.

    A block of points goes down a tree together, so that no step waits for the one before.
    """
    n_trees, n_leaves = axes.shape
    nodes = np.empty(64, np.uintp)
    for start in range(0, len(rows), len(nodes)):
        block = rows[start : start + len(nodes)]
        for tree in range(n_trees):
            axis, threshold, target = axes[tree], thresholds[tree], out[tree, start:]
            nodes[:] = 1
            for _ in range(int(np.log2(n_leaves))):
                for i in range(len(block)):
                    node = nodes[i]
                    nodes[i] = uintp(2) * node + uintp(block[i, axis[node]] > threshold[node])
            for i in range(len(block)):
                target[i] = first + (tree - 1) * n_leaves + np.intp(nodes[i])


@dataclass(frozen=True, eq=False)
class Forest:
    """Randomised trees on the whitened principal axes of each group of columns."""

    groups: tuple[int, ...]
    projections: list[np.ndarray]  # Per group, (its columns, n_axes).
    axes: np.ndarray  # (n_groups, n_trees, n_leaves)
    thresholds: np.ndarray

    @classmethod
    def learn(
        cls, sample: np.ndarray, groups: tuple, n_trees: int, depth: int, rng: np.random.Generator
    ) -> "Forest":
        shape = (len(groups) - 1, n_trees, 2**depth)
        forest = cls(groups, [], np.zeros(shape, np.uint8), np.full(shape, np.inf, np.float32))
        for group, (start, stop) in enumerate(pairwise(groups)):
            _, axes, variances = principal_axes(sample[:, start:stop], _N_AXES)
            forest.projections.append(np.ascontiguousarray(axes / np.sqrt(variances)))
            rows = forest._project(sample, group)
            for tree in range(n_trees):
                candidates = rng.integers(rows.shape[1], size=(2**depth, _N_CANDIDATES), dtype="u1")
                _grow_tree(
                    rows, candidates, forest.axes[group, tree], forest.thresholds[group, tree]
                )
        return forest

    @property
    def n_cells(self) -> int:
        return self.axes.size

    @property
    def parents(self) -> np.ndarray:
        """The cell that each cell backs off to: none."""
        return np.full(self.n_cells, -1)

    @property
    def regions(self) -> np.ndarray:
        """The large region that each cell is part of: a node near the root of its tree."""
        return np.arange(self.n_cells) // max(self.axes.shape[2] // _REGIONS_PER_TREE, 1)

    def _project(
        self, points: np.ndarray, group: int, units: np.ndarray | None = None
    ) -> np.ndarray:
        own, position = slice(*self.groups[group : group + 2]), slice(self.groups[-1], None)
        projection, weight = self.projections[group], np.float32(_POSITION_WEIGHT)
        if units is not None:
            projection, weight = units[own, None] * projection, units[position] * weight
        n_axes = projection.shape[1]
        rows = np.empty((len(points), n_axes + points.shape[1] - position.start), np.float32)
        np.matmul(points[:, own].astype(np.float32, copy=False), projection, out=rows[:, :n_axes])
        np.multiply(
            points[:, position].T, np.reshape(weight, (-1, 1)), out=rows[:, n_axes:].T, order="C"
        )
        return rows

    def grow(self, bags: Iterable[np.ndarray]) -> "Forest":
        """Return the cells as they are: they already cover every point."""
        return self

    def apply(self, points: np.ndarray, units: np.ndarray | None = None) -> np.ndarray:
        """Return each point's cell in each tree, of shape (n_groups * n_trees, n_points).

        With `units`, the points are the multiples of those that a compact field stores.
        """
        out = np.empty((*self.axes.shape[:2], len(points)), np.int32)
        for group, (axes, thresholds) in enumerate(zip(self.axes, self.thresholds, strict=True)):
            rows = self._project(points, group, units)
            _descend(rows, axes, thresholds, group * axes.size, out[group])
        return out.reshape(out.shape[0] * out.shape[1], len(points))

    def state(self) -> State:
        projections = {f"cells.projection{i}": p for i, p in enumerate(self.projections)}
        return {"cells.axes": self.axes, "cells.thresholds": self.thresholds, **projections}

    @classmethod
    def restore(cls, state: StoredState, groups: tuple[int, ...], n_features: int) -> "Forest":
        projections = [
            state.array(f"cells.projection{group}", (stop - start, None), np.float32)
            for group, (start, stop) in enumerate(pairwise(groups))
        ]
        axes = state.array("cells.axes", (len(projections), None, None), np.uint8, low=0, high=255)
        for own_axes, projection in zip(axes, projections, strict=True):
            if own_axes.max() >= projection.shape[1] + n_features - groups[-1]:
                raise ValueError("cells.axes names an axis that does not exist")
        if axes.shape[2].bit_count() != 1:
            raise ValueError("cells.axes is no complete tree")
        thresholds = state.array("cells.thresholds", axes.shape, np.float32, allow=np.inf)
        return cls(groups, projections, axes, thresholds)


@kernel
def _walk(bins: np.ndarray, children: np.ndarray, n_nodes: int, out: np.ndarray) -> int:
    """Follow each point's bins down the tree, adding nodes while `children` has spare rows."""
    for i in range(len(bins)):
        node = 0
        for b in bins[i]:
            if not children[node, b]:
                if n_nodes == len(children):
                    break
                children[node, b], n_nodes = n_nodes, n_nodes + 1
            node = children[node, b]
        out[i] = node
    return n_nodes


@dataclass(frozen=True, eq=False)
class Grid:
    """A regular grid, of which a tree stores the cells that were seen, one column per level."""

    low: np.ndarray
    width: np.ndarray  # Of a bin.
    children: np.ndarray  # (n_nodes, n_bins); 0 where there is none.

    @classmethod
    def learn(cls, sample: np.ndarray, n_bins: int) -> "Grid":
        low, high = np.quantile(sample, [_GRID_QUANTILE, 1 - _GRID_QUANTILE], axis=0)
        width = np.where(high > low, (high - low) / n_bins, 1)
        return cls(low.astype(np.float32), width.astype(np.float32), np.zeros((1, n_bins), "i4"))

    @property
    def n_cells(self) -> int:
        return len(self.children)

    @property
    def parents(self) -> np.ndarray:
        """The cell that each cell backs off to, which comes before it; -1 for the root."""
        parents = np.full(len(self.children), -1)
        parents[self.children[self.children > 0]] = self.children.nonzero()[0]
        return parents

    @property
    def regions(self) -> np.ndarray:
        """The large region that each cell is part of. A grid has only one."""
        return np.zeros(self.n_cells, int)

    def _bins(self, points: np.ndarray) -> np.ndarray:
        return ((points - self.low) / self.width).clip(0, self.children.shape[1] - 1).astype("u1")

    def grow(self, bags: Iterable[np.ndarray]) -> "Grid":
        """Return the grid with the cells of these points too; the others keep their numbers."""
        children, n_nodes = self.children.copy(), len(self.children)
        for bag in bags:
            if len(children) < n_nodes + bag.size:
                children = np.pad(children, [(0, n_nodes + bag.size), (0, 0)])
            n_nodes = _walk(self._bins(bag), children, n_nodes, np.empty(len(bag), np.int32))
        return Grid(self.low, self.width, children[:n_nodes].copy())

    def apply(self, points: np.ndarray, units: np.ndarray | None = None) -> np.ndarray:
        """Return the smallest stored cell that holds each point, of shape (1, n_points)."""
        if units is not None:
            points = points * units
        out = np.empty((1, len(points)), np.int32)
        children = np.require(self.children, requirements="W")  # joblib may map it read-only.
        _walk(self._bins(points), children, len(children), out[0])
        return out

    def state(self) -> State:
        return {"cells.low": self.low, "cells.width": self.width, "cells.children": self.children}

    @classmethod
    def restore(cls, state: StoredState, n_features: int) -> "Grid":
        low = state.array("cells.low", (n_features,), np.float32)
        width = state.array("cells.width", (n_features,), np.float32, low=1e-37)
        children = state.array("cells.children", (None, None), np.int32, low=0, high=2**31 - 1)
        if children.max() >= len(children) or children.shape[1] > 256:
            raise ValueError("cells.children names a cell that does not exist")
        return cls(low, width, children)


Cells = Forest | Grid


def _sample_points(
    bags: list[Bag], layout: FieldLayout | None, rng: np.random.Generator
) -> np.ndarray:
    """Draw points evenly from the bags. Those of fields come with their mirror images."""
    n_points = _N_SAMPLE if layout is None else _N_SAMPLE // 2
    quota = math.ceil(n_points / len(bags))
    drawn = []
    for index in np.sort(rng.permutation(len(bags))[:n_points]):
        points = points_of(bags[index])
        drawn.append(points[rng.permutation(len(points))[:quota]])
    sample = np.vstack(drawn)
    if layout is None:
        return sample
    return np.vstack([sample, layout.mirror(sample)])


def _column_groups(estimator: Any) -> tuple[int, ...]:
    if estimator.layout_ is None:
        return 0, estimator.n_features_in_
    return estimator.layout_.groups


def learn_cells(estimator: Any, bags: list[Bag], may_be_still: bool = False) -> Cells:
    """Learn the cells that an estimator's parameters ask for.

    With `may_be_still`, bags without any point are no error, and give cells that tell nothing.
    """
    check_option(estimator.cells, "cells", ("trees", "grid"))
    for name, low, high in (("n_trees", 1, 1024), ("depth", 1, 16), ("bins", 2, 256)):
        check_scalar(getattr(estimator, name), name, Integral, min_val=low, max_val=high)
    rng = make_generator(estimator.random_state)
    sample = _sample_points(bags, estimator.layout_, rng)
    if len(sample) == 0 and may_be_still:
        sample = np.zeros((_MIN_SPLIT, estimator.n_features_in_), np.float32)
    elif len(sample) == 0:
        raise ValueError(
            f"Nothing moves in any of the {len(bags)} clips, so there is nothing to learn from. "
            "Check the clips' times and boxes with skaction.io.read_video."
        )
    elif len(sample) < _MIN_SPLIT or not np.ptp(sample, axis=0).any():
        raise ValueError(
            f"Cells are learned from at least {_MIN_SPLIT} points that differ, and these "
            f"{len(bags)} sample(s) do not have them. Begin with more samples."
        )
    if estimator.cells == "grid":
        return Grid.learn(sample, estimator.bins)
    return Forest.learn(sample, _column_groups(estimator), estimator.n_trees, estimator.depth, rng)


def cells_state(estimator: Any) -> State:
    """Return the state of an estimator's `cells_`, and of the input that they were learned on."""
    settings = None if estimator.layout_ is None else asdict(estimator.layout_.settings)
    return {"settings": settings, **common_state(estimator), **estimator.cells_.state()}


def restore_cells(estimator: Any, state: StoredState) -> None:
    """Undo `cells_state`."""
    restore_common(estimator, state)
    estimator.layout_ = None
    if "settings" in state:
        estimator.layout_ = make_layout(Settings.checked(state.value("settings", dict)))
        estimator.n_features_in_ = len(estimator.layout_.names)
    if "cells.children" in state:
        estimator.cells_ = Grid.restore(state, estimator.n_features_in_)
    else:
        estimator.cells_ = Forest.restore(
            state, _column_groups(estimator), estimator.n_features_in_
        )
