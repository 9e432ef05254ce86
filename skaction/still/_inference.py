"""Exact search for the best pose of every action, by dynamic programming over the tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import float32, uintp

from skaction._kernel import kernel
from skaction.still._skeleton import root_first

# Loops over cells run to a multiple of this, so that none ends in a scalar tail.
_LANES = 32
_LOWEST = float32(-np.inf)


@kernel
def _best_appearance(
    maps: np.ndarray, first: int, last: int, weights: np.ndarray, out: np.ndarray
) -> None:
    """Set each cell of `out` to the best weighted score of poselets `first` to `last`."""
    for p in range(len(out)):
        out[p] = _LOWEST
    for z in range(first, last, 4):
        z0, z1 = uintp(z), uintp(min(z + 1, last - 1))
        z2, z3 = uintp(min(z + 2, last - 1)), uintp(min(z + 3, last - 1))
        w0, w1, w2, w3 = weights[0, z0], weights[0, z1], weights[0, z2], weights[0, z3]
        b0, b1, b2, b3 = weights[1, z0], weights[1, z1], weights[1, z2], weights[1, z3]
        for p in range(len(out)):
            a, b = w0 * maps[z0, p] + b0, w1 * maps[z1, p] + b1
            c, d = w2 * maps[z2, p] + b2, w3 * maps[z3, p] + b3
            a, c = a if a > b else b, c if c > d else d
            a = a if a > c else c
            out[p] = a if a > out[p] else out[p]


@kernel
def _max(values: np.ndarray, n: int) -> float:
    """Four running maxima, so that no comparison waits for the one before."""
    a = b = c = d = values[n - 1]
    for p in range(0, n - 1, 4):
        a = values[uintp(p)] if values[uintp(p)] > a else a
        b = values[uintp(min(p + 1, n - 1))] if values[uintp(min(p + 1, n - 1))] > b else b
        c = values[uintp(min(p + 2, n - 1))] if values[uintp(min(p + 2, n - 1))] > c else c
        d = values[uintp(min(p + 3, n - 1))] if values[uintp(min(p + 3, n - 1))] > d else d
    return max(a, b, c, d)


@kernel
def _argmax(values: np.ndarray, n: int) -> int:
    top = _max(values, n)
    for p in range(n):
        if values[p] == top:
            return p
    return 0


@kernel
def _send_message(
    child: np.ndarray, table: np.ndarray, starts: np.ndarray, reach: float, out: np.ndarray
) -> None:
    """Set ``out[p]`` to the maximum over `q` of ``child[q] + table[starts[q] + p]``.

    No two entries of `table` are more than `reach` apart, so a cell that trails the
    child's best by more than that cannot win anywhere and is skipped.
    """
    for p in range(len(out)):
        out[p] = _LOWEST
    bar = _max(child, len(starts)) - reach
    for q in range(len(starts)):
        score, start = child[q], uintp(starts[q])
        if score >= bar:
            for p in range(len(out)):
                value = score + table[start + uintp(p)]
                out[p] = value if value > out[p] else out[p]


@kernel
def _infer(
    maps: np.ndarray, tree: tuple, potentials: tuple, terms: np.ndarray, poses: np.ndarray
) -> None:
    """Fill `terms` (n_actions, n_parts) and `poses` (n_actions, n_parts, 2) for one image."""
    order, parents, part_starts, starts = tree
    appearance, tables, reaches, roots = potentials
    n_poselets, n_cells = maps.shape
    n_padded = (n_cells + _LANES - 1) // _LANES * _LANES
    padded = np.empty((n_poselets, n_padded), float32)
    for z in range(n_poselets):
        for p in range(n_padded - _LANES, n_padded):
            padded[z, uintp(p)] = 0
        for p in range(n_cells):
            padded[z, p] = maps[z, p]
    totals, scratch = np.empty((len(order), n_padded), float32), np.empty(n_padded, float32)

    for action in range(len(roots)):
        weights = appearance[action]
        for part in order:
            first, last = part_starts[part], part_starts[part + 1]
            _best_appearance(padded, first, last, weights, totals[part])
        for i in range(len(order) - 1, 0, -1):
            part, parent = order[i], uintp(parents[order[i]])
            table, reach = tables[action, part], reaches[action, part]
            _send_message(totals[part], table, starts, reach, scratch)
            for p in range(n_padded):
                totals[parent, p] += scratch[p]

        for part in order:
            if parents[part] < 0:
                for p in range(n_cells):
                    scratch[p] = totals[part, p] + roots[action, p]
            else:
                parent_cell = poses[action, parents[part], 1]
                for q in range(n_cells):
                    place = uintp(starts[q] + parent_cell)
                    scratch[q] = totals[part, q] + tables[action, part, place]
            cell = _argmax(scratch, n_cells)
            best, top = part_starts[part], _LOWEST
            for z in range(part_starts[part], part_starts[part + 1]):
                value = weights[0, uintp(z)] * padded[uintp(z), uintp(cell)] + weights[1, uintp(z)]
                if value > top:
                    best, top = z, value
            poses[action, part, 0], poses[action, part, 1] = best, cell
            if parents[part] < 0:
                terms[action, part] = top + roots[action, cell]
            else:
                place = uintp(starts[cell] + poses[action, parents[part], 1])
                terms[action, part] = top + tables[action, part, place]


class Poses(NamedTuple):
    """The best pose of each image and action."""

    scores: np.ndarray  # (n_images, n_actions)
    part_scores: np.ndarray  # (n_images, n_actions, n_parts): its poselet and its place.
    poselets: np.ndarray  # (n_images, n_actions, n_parts)
    cells: np.ndarray  # (n_images, n_actions, n_parts), numbered row by row.
    placements: np.ndarray  # (n_images, n_actions): index into a response's `placements`.


@dataclass(frozen=True, eq=False)
class PoseSearch:
    """Potentials in the form that the kernel reads. Make one with `prepare`."""

    tree: tuple
    potentials: tuple

    @classmethod
    def prepare(
        cls,
        parents: tuple[int, ...],
        part_starts: np.ndarray,
        appearance: np.ndarray,
        pairwise: np.ndarray,
        roots: np.ndarray,
    ) -> "PoseSearch":
        """Lay out the potentials.

        Parameters
        ----------
        parents : tuple of int
            Each part's parent; -1 for the root.
        part_starts : ndarray of shape (n_parts + 1,)
            Each part's first poselet, and the number of poselets.
        appearance : ndarray of shape (n_actions, 2, n_poselets)
            The weight and the bias of each poselet's score.
        pairwise : ndarray of shape (n_actions, n_parts, 2 rows - 1, 2 columns - 1)
            The score of each displacement of a part from its parent; none is at the centre.
        roots : ndarray of shape (n_actions, rows, columns)
            The score of each place of the root.
        """
        n_actions, n_rows, n_columns = roots.shape
        # Indexed by the child's column, the parent's row less the child's, and the parent's
        # column, a table is one contiguous run over the parent's cells for each child's cell.
        x = np.arange(n_columns)
        dy, dx = np.arange(2 * n_rows - 1)[::-1, None], x[:, None, None] - x + n_columns - 1
        size = n_columns * len(dy) * n_columns
        pairwise = pairwise.astype(float32)
        tables = np.zeros((n_actions, len(parents), size + _LANES), float32)
        tables[..., :size] = pairwise[:, :, dy, dx].reshape(n_actions, len(parents), size)
        starts = (x * len(dy) + np.arange(n_rows)[::-1, None]) * n_columns
        tree = root_first(parents), parents, part_starts, starts.ravel()
        potentials = appearance, tables, np.ptp(pairwise, axis=(2, 3)), roots.reshape(n_actions, -1)
        return cls(
            tuple(np.array(indices, dtype=np.intp) for indices in tree),
            tuple(np.require(values, float32, ["C", "W"]) for values in potentials),
        )

    def __call__(self, images: Sequence[np.ndarray]) -> Poses:
        """Search the score maps (n_poselets, rows, columns) of each image."""
        terms = np.empty((len(images), len(self.potentials[0]), len(self.tree[0])), float32)
        poses = np.empty((*terms.shape, 2), np.int32)
        for maps, own_terms, pose in zip(images, terms, poses, strict=True):
            if maps.dtype != float32 or not maps.flags.carray:
                maps = np.array(maps, float32, order="C")
            _infer(maps.reshape(len(maps), -1), self.tree, self.potentials, own_terms, pose)
        scores = terms.sum(axis=2, dtype=float)
        return Poses(scores, terms, poses[..., 0], poses[..., 1], np.zeros(scores.shape, np.intp))
