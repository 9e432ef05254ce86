"""Statistics that sum up a picture's local descriptors."""

from functools import cache

import numpy as np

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


def second_moments(local: np.ndarray, n_bands: int) -> np.ndarray:
    """Pool maps (n_maps, rows, columns, d) by the roots of their second moments.

    Returns the upper triangles (n_maps, 1 + n_bands, d (d + 1) / 2), for the whole map and
    for each horizontal band. The root keeps a large uniform texture from drowning the rest.
    """
    n_maps, n_rows, _, d = local.shape
    moments = np.empty((n_maps, 1 + n_bands, d, d), dtype=np.float32)
    for band in range(n_bands):
        rows = local[:, band * n_rows // n_bands : (band + 1) * n_rows // n_bands]
        rows = rows.reshape(n_maps, -1, d)
        np.matmul(rows.transpose(0, 2, 1), rows, out=moments[:, 1 + band])
    np.sum(moments[:, 1:], axis=1, out=moments[:, 0])
    roots = matrix_roots(moments.reshape(-1, d, d))
    return roots.reshape(n_maps, 1 + n_bands, -1).take(_upper_triangle(d), axis=2)


def moment_evidence(local: np.ndarray, weights: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Split among the cells of a map (rows, columns, d) the product of `weights` with its root of
    second moments, less `mean`. Both are upper triangles, as from `second_moments`.

    The moments M are the sum of x x' over the cells x, so their root R is the sum of
    ``x x' @ inv(M) @ R``.
    """
    cells = local.reshape(-1, local.shape[2]).astype(float)
    moments = cells.T @ cells
    root = matrix_roots(moments[None])[0]
    matrix = np.zeros_like(moments)
    matrix.flat[_upper_triangle(len(matrix))] = weights
    form = np.linalg.pinv(moments, 1e-9, hermitian=True) @ root @ matrix.T
    votes = ((cells @ form) * cells).sum(axis=1)
    return (votes - weights @ mean / len(cells)).reshape(local.shape[:2])


def band_evidence(local: np.ndarray, weights: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """As `moment_evidence`, for the joined vectors of the map's horizontal bands."""
    n_bands = len(weights) // len(_upper_triangle(local.shape[2]))
    bands = np.split(local, np.arange(1, n_bands) * len(local) // n_bands)
    vectors = zip(bands, np.split(weights, n_bands), np.split(mean, n_bands), strict=True)
    return np.concatenate([moment_evidence(*vector) for vector in vectors])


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
