"""Linear poselet detectors: training them, and sliding them over a map."""

from dataclasses import dataclass

import numpy as np
from numpy import uintp

from skaction._kernel import kernel
from skaction._learn.svm import linear_svms

N_FOLDS = 5
_N_BACKGROUND = 4000
_SHRINKAGE = 0.5  # Added to LDA's covariance, as a share of its mean variance.
_SVM_C = 50  # For windows whose mean squared distance from their mean is 1.


@kernel
def _runs(dense: np.ndarray, width: int) -> np.ndarray:
    """Return, for each cell, the `width` cells around it in its row; zero outside the map."""
    n_rows, n_columns, n_channels = dense.shape
    rows = dense.reshape(n_rows, -1)
    out = np.zeros((n_rows * n_columns, width * n_channels), np.float32)
    for y in range(n_rows):
        for x in range(n_columns):
            left = x - width // 2
            first, last = max(left, 0), min(left + width, n_columns)
            source, target = uintp(first * n_channels), uintp((first - left) * n_channels)
            for j in range((last - first) * n_channels):
                out[uintp(y * n_columns + x), target + uintp(j)] = rows[y, source + uintp(j)]
    return out


@kernel
def _add_rows(products: np.ndarray, n_columns: int, bias: np.ndarray, out: np.ndarray) -> None:
    """Sum the scores (n_poselets, height, n_cells) of a template's rows, each at its shift."""
    n_poselets, height, n_cells = products.shape
    for z in range(n_poselets):
        for p in range(n_cells):
            out[z, p] = bias[z, p]
        for i in range(height):
            shift = (i - height // 2) * n_columns
            source, target = uintp(max(shift, 0)), uintp(max(-shift, 0))
            for p in range(n_cells - abs(shift)):
                out[z, target + uintp(p)] += products[z, i, source + uintp(p)]


def score_maps(dense: np.ndarray, templates: list[np.ndarray], biases: np.ndarray) -> np.ndarray:
    """Slide each part's templates (n, height, width, channels) over a map.

    Cell (y, x) of a result is the window whose own cell (height // 2, width // 2) lies
    there. `biases` and the result have the shape (n_poselets, rows, columns).
    """
    out = np.empty(biases.shape, np.float32)
    flat, bias, start = out.reshape(len(out), -1), biases.reshape(len(out), -1), 0
    for part in templates:
        n, height, width, _ = part.shape
        products = (part.reshape(n * height, -1) @ _runs(dense, width).T).reshape(n, height, -1)
        _add_rows(products, dense.shape[1], bias[start : start + n], flat[start : start + n])
        start += n
    return out


def windows(
    maps: np.ndarray, views: np.ndarray, cells: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """Return as rows the windows of `maps[views]` at `cells` (n, 2), as `score_maps` sees them."""
    y, x = (cells[:, [axis]] + np.arange(shape[axis]) - shape[axis] // 2 for axis in (0, 1))
    inside_y, inside_x = y.clip(0, maps.shape[1] - 1), x.clip(0, maps.shape[2] - 1)
    out = maps[views[:, None, None], inside_y[:, :, None], inside_x[:, None, :]]
    out[(y != inside_y)[:, :, None] | (x != inside_x)[:, None, :]] = 0
    return out.reshape(len(views), -1)


@dataclass(eq=False)
class Background:
    """Random windows of one shape: the negatives, and the scale of every detector's score."""

    views: np.ndarray
    rows: np.ndarray  # Centred.
    mean: np.ndarray
    covariance: np.ndarray
    variance: float  # Summed over the columns.

    @classmethod
    def sample(
        cls, maps: np.ndarray, shape: tuple[int, int], rng: np.random.Generator
    ) -> "Background":
        n = min(_N_BACKGROUND, 16 * len(maps))
        views = rng.integers(len(maps), size=n)
        rows = windows(maps, views, rng.integers(maps.shape[1:3], size=(n, 2)), shape)
        mean = rows.mean(axis=0)
        rows -= mean
        covariance = rows.T @ rows / np.float32(n)
        return cls(views, rows, mean, covariance, float(np.trace(covariance)) + 1e-12)

    def whiten(self, rows: np.ndarray) -> np.ndarray:
        """Multiply centred `rows` by the inverse of the shrunk covariance."""
        from scipy.linalg import cho_factor, cho_solve

        shrunk = self.covariance / np.float32(self.variance / len(self.mean))
        shrunk.flat[:: len(shrunk) + 1] += _SHRINKAGE
        return cho_solve(cho_factor(shrunk, check_finite=False), rows.T, check_finite=False).T


def _as_shares(weights: np.ndarray) -> np.ndarray:
    """Scale each row to a sum of 1, unless it is all zero."""
    return (weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)).astype(np.float32)


def train_detectors(
    detector: str,
    rows: np.ndarray,
    members: np.ndarray,
    is_other_action: np.ndarray,
    folds: np.ndarray,
    row_weights: np.ndarray,
    background: Background,
) -> tuple[np.ndarray, np.ndarray]:
    """Train a part's detectors once without each fold, and last on everything.

    Parameters
    ----------
    detector : {"lda", "svm"}
    rows : ndarray of shape (n_views, n_features)
        The part's window in each view.
    members, is_other_action : bool ndarray of shape (n_poselets, n_views)
        The views that belong to each poselet, and those that may supply its negatives.
    folds, row_weights : ndarray of shape (n_views,)
    background : Background

    Returns
    -------
    weights : ndarray of shape (N_FOLDS + 1, n_poselets, n_features)
    biases : ndarray of shape (N_FOLDS + 1, n_poselets)
        On the background, every score has mean 0 and variance 1.
    """
    in_training = (folds != np.arange(N_FOLDS + 1)[:, None])[:, None]
    positives = (members & in_training).reshape(-1, len(rows))
    shares = _as_shares(positives * row_weights)
    rows = rows - background.mean
    if detector == "lda":
        weights = background.whiten(shares @ rows)
    else:
        negatives = (is_other_action & in_training).reshape(-1, len(rows))
        negatives = np.hstack([negatives, negatives[:, background.views]])
        costs = _as_shares(negatives * np.append(row_weights, row_weights[background.views]))
        costs[:, : len(rows)] += shares
        costs *= _SVM_C
        X = np.vstack([rows, background.rows]) / np.float32(np.sqrt(background.variance))
        weights = linear_svms(X, np.where(negatives, -1, 1).T.copy(), costs.T.copy())[0]
    weights = weights * positives.any(axis=1, keepdims=True)
    variances = np.einsum("ij,ij->i", weights @ background.covariance, weights)
    floor = 1e-3 * background.variance / len(background.mean) * np.square(weights).sum(axis=1)
    weights /= np.sqrt(variances + floor + np.float32(1e-30))[:, None]
    weights = np.ascontiguousarray(weights, np.float32).reshape(N_FOLDS + 1, len(members), -1)
    return weights, -weights @ background.mean
