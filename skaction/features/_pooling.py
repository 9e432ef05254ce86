"""Statistics that sum up a picture's local descriptors."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skaction._kernel import kernel

_N_ROOT_STEPS = 5


@cache
def _upper_triangle(n: int) -> np.ndarray:
    return np.ravel_multi_index(np.triu_indices(n), (n, n))


def matrix_roots(matrices: np.ndarray, n_steps: int = _N_ROOT_STEPS) -> np.ndarray:
    """Approximate the square roots of positive semi-definite matrices (n, d, d).

    The Newton-Schulz iteration needs only matrix products. A few steps settle the large
    eigenvalues and leave the smallest, which are mostly noise, below their roots.
    """
    norms = np.sqrt(np.einsum("nij,nij->n", matrices, matrices))[:, None, None] + np.float32(1e-12)
    three_halves = np.float32(1.5) * np.eye(matrices.shape[1], dtype=np.float32)
    root = product = matrices / norms
    for step in range(n_steps):
        factor = product * np.float32(-0.5)
        factor += three_halves
        root = root @ factor
        if step == 0:
            product = factor @ root
        elif step < n_steps - 1:
            product = factor @ product @ factor
    return root * np.sqrt(norms)


@cache
def _surrounding_cells(n_rows: int, n_columns: int, side: int) -> np.ndarray:
    numbers = np.arange(n_rows * n_columns).reshape(n_rows, n_columns)
    return sliding_window_view(np.pad(numbers, side // 2, "edge"), (side, side)).ravel()


def neighbourhoods(dense: np.ndarray, side: int) -> np.ndarray:
    """Return a map of the `side` x `side` cells around each cell. The edge is repeated."""
    n_rows, n_columns, n_channels = dense.shape
    cells = dense.reshape(-1, n_channels).take(_surrounding_cells(n_rows, n_columns, side), axis=0)
    return cells.reshape(n_rows, n_columns, -1)


@cache
def _regions(n_rows: int, n_columns: int, n_bands: int, has_sides: bool) -> list[np.ndarray]:
    """Return the numbers of the cells of each band and, if they are set apart, of the sides."""
    numbers = np.arange(n_rows * n_columns).reshape(n_rows, n_columns)
    margin = n_columns // 4 if has_sides else 0
    left, middle, right = np.split(numbers, [margin, n_columns - margin], axis=1)
    regions = np.split(middle, np.arange(1, n_bands) * n_rows // n_bands)
    if has_sides:
        regions.append(np.hstack([left, right]))
    return [region.ravel() for region in regions]


@dataclass(frozen=True)
class MomentPooling:
    """Sums up a map (rows, columns, channels) by the roots of its second moments in regions.

    The root keeps a large uniform texture from drowning the rest.
    """

    n_bands: int  # Horizontal ones.
    has_sides: bool = False  # Whether the outer quarters are cut from the bands, as one region.
    n_blocks: int = 1  # Equal runs of channels. Products between two runs are left out.
    n_root_steps: int = _N_ROOT_STEPS

    def _blocks(self, local: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each region's cell numbers, and its values (n_blocks, n_cells, d)."""
        n_rows, n_columns, _ = local.shape
        cells = local.reshape(n_rows * n_columns, self.n_blocks, -1)
        for region in _regions(n_rows, n_columns, self.n_bands, self.has_sides):
            yield region, cells.take(region, axis=0).swapaxes(0, 1)

    def __call__(self, local: np.ndarray) -> np.ndarray:
        """Return the joined upper triangles of the roots, for each region and block."""
        moments = np.concatenate([x.swapaxes(1, 2) @ x for _, x in self._blocks(local)])
        roots = matrix_roots(moments, self.n_root_steps).reshape(len(moments), -1)
        return roots.take(_upper_triangle(moments.shape[1]), axis=1).ravel()

    def evidence(self, local: np.ndarray, weights: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Split ``weights @ (self(local) - mean)`` among the cells of the map.

        The moments M are the sum of x x' over the cells x, so their root R is the sum of
        ``x x' @ inv(M) @ R``.
        """
        d = local.shape[2] // self.n_blocks
        shape = -1, self.n_blocks, len(_upper_triangle(d))
        evidence = np.zeros(local.shape[:2])
        for (region, x), own_weights, own_mean in zip(
            self._blocks(local.astype(float)),
            weights.reshape(shape),
            mean.reshape(shape),
            strict=True,
        ):
            moments = x.swapaxes(1, 2) @ x
            matrices = np.zeros_like(moments)
            matrices.reshape(self.n_blocks, -1)[:, _upper_triangle(d)] = own_weights
            roots = matrix_roots(moments, self.n_root_steps)
            forms = np.linalg.pinv(moments, 1e-9, hermitian=True) @ roots @ matrices.swapaxes(1, 2)
            usual = np.vdot(own_weights, own_mean) / max(len(region), 1)
            evidence.flat[region] = ((x @ forms) * x).sum(axis=(0, 2)) - usual
        return evidence


@kernel
def _sum_residuals(points: np.ndarray, words: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    n_words, d = words.shape
    out = np.zeros(n_words * d, np.float32)
    for i in range(len(points)):
        word = nearest[i]
        for j in range(d - 1):
            out[word * d + j] += points[i, j] - words[word, j]
        out[word * d + d - 1] += 0.5
    total = np.float32(1e-12)
    for j in range(len(out)):
        total += abs(out[j])
    for j in range(len(out)):
        root = np.sqrt(abs(out[j]) / total)
        out[j] = -root if out[j] < 0 else root
    return out


def as_words(centres: np.ndarray) -> np.ndarray:
    """Append -|c|^2 / 2, so that a product with (x, 1) is largest at the nearest centre."""
    return np.column_stack([centres, -0.5 * np.square(centres).sum(axis=1)]).astype(np.float32)


def word_residuals(points: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Return the count and summed offset of the points (x, 1) nearest to each word (VLAD).

    The result is square-rooted and has unit length.
    """
    return _sum_residuals(points, words, (points @ words.T).argmax(axis=1))


def word_evidence(
    points: np.ndarray, words: np.ndarray, weights: np.ndarray, mean: np.ndarray
) -> np.ndarray:
    """Split ``weights @ (word_residuals(points, words) - mean)`` among the points.

    Each word's term goes in equal shares to the points that are nearest to it.
    """
    nearest = (points @ words.T).argmax(axis=1)
    terms = (weights * word_residuals(points, words)).reshape(words.shape).sum(axis=1)
    return terms[nearest] / np.bincount(nearest)[nearest] - weights @ mean / len(points)
