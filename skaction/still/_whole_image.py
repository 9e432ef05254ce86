"""Action scores from the whole image, and the same scores for images left out of training."""

from dataclasses import dataclass

import numpy as np

from skaction._linear import linear_svms
from skaction._ridge import class_targets, regularised_inverse, ridge
from skaction.still._detectors import N_FOLDS

# Ridge regression is cubic in its rows. Beyond this many, models of one block each are averaged.
_MAX_BLOCK = 4096
_MAX_RBF_FEATURES = 2048
_MAX_RELEVANCE_ROWS = 800
_LEAST_RELEVANCE = 0.03


@dataclass(frozen=True, eq=False)
class WholeImageModel:
    """Scores that are linear in a descriptor, or in its closeness to the training descriptors."""

    mean: np.ndarray
    scale: np.ndarray
    weights: np.ndarray  # (n_classes, n_features or n_support)
    bias: np.ndarray
    support: np.ndarray | None = None

    def scores(self, descriptor: np.ndarray) -> np.ndarray:
        row = (descriptor - self.mean) * self.scale
        if self.support is not None:
            row = _rbf(row[None], self.support)[0]
        return self.weights @ row + self.bias


def standardise(descriptors: np.ndarray, sizes: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Centre in place, and give each run of columns an equal share of a total variance of 1."""
    mean = descriptors.mean(axis=0, dtype=np.float64).astype(np.float32)
    descriptors -= mean
    variances = np.einsum("ij,ij->j", descriptors, descriptors) / len(descriptors)
    totals = np.add.reduceat(variances, np.cumsum([0, *sizes[:-1]]))
    scales = np.where(totals > 0, (len(sizes) * totals + 1e-30) ** -0.5, 0)
    scale = np.repeat(scales, sizes).astype(np.float32)
    descriptors *= scale
    return mean, scale


def _relevance(
    descriptors: np.ndarray, sizes: list[int], targets: np.ndarray, ranks: np.ndarray, alpha: float
) -> np.ndarray:
    """Return a factor for each column, by how well its run alone predicts left-out images.

    Colour may tell one set of actions apart and be noise in another.
    """
    own = np.flatnonzero(ranks % -(-len(ranks) // _MAX_RELEVANCE_ROWS) == 0)
    shares, targets = np.empty(len(sizes)), targets[own]
    for i, run in enumerate(np.split(descriptors[own], np.cumsum(sizes)[:-1], axis=1)):
        left_out = ridge(len(sizes) * (run @ run.T), targets, ranks[own], alpha)[1]
        explained = 1 - np.square(left_out - targets).sum() / np.square(targets).sum()
        shares[i] = max(explained, _LEAST_RELEVANCE)
    return np.repeat(np.sqrt(shares / shares.mean()), sizes).astype(np.float32)


def _rbf(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    half_a, half_b = (np.einsum("ij,ij->i", rows, rows) / 2 for rows in (a, b))
    return np.exp(a @ b.T - half_a[:, None] - half_b)


def _fit_ridge(
    X: np.ndarray, targets: np.ndarray, ranks: np.ndarray, alpha: float, is_rbf: bool
) -> tuple[np.ndarray, np.ndarray]:
    n_blocks = -(-len(X) // _MAX_BLOCK)
    weights = np.zeros((targets.shape[1], len(X) if is_rbf else X.shape[1]), np.float32)
    correction = np.empty_like(targets)
    for block in range(n_blocks):
        own = np.flatnonzero(ranks % n_blocks == block)
        rows = X[own] if n_blocks > 1 else X
        gram = _rbf(rows, rows) if is_rbf else rows @ rows.T
        coefficients, left_out = ridge(gram, targets[own], ranks[own], alpha)
        correction[own] = (left_out - gram @ coefficients) / n_blocks
        if is_rbf:
            weights[:, own] = coefficients.T / n_blocks
        else:
            weights += coefficients.T @ rows / n_blocks
    chunks = np.array_split(X, n_blocks)
    fitted = np.vstack([(_rbf(rows, X) if is_rbf else rows) @ weights.T for rows in chunks])
    return weights, fitted + correction


def _fit_svm(
    X: np.ndarray, actions: np.ndarray, n_classes: int, folds: np.ndarray, alpha: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Train one SVM per action against the rest, without each fold and then on everything."""
    signs = np.where(actions[:, None] == np.tile(np.arange(n_classes), N_FOLDS + 1), 1, -1)
    in_training = folds[:, None] != np.repeat(np.arange(N_FOLDS + 1), n_classes)
    balance = len(X) / n_classes / np.bincount(actions)[actions, None]
    weights, biases = linear_svms(X, signs, in_training * balance / (2 * alpha))
    scores = (X @ weights.T + biases).reshape(len(X), N_FOLDS + 1, n_classes)
    return weights[-n_classes:], biases[-n_classes:], scores[np.arange(len(X)), folds]


def fit_whole_image(
    method: str,
    descriptors: np.ndarray,
    sizes: list[int],
    actions: np.ndarray,
    ranks: np.ndarray,
    alpha: float,
) -> tuple[WholeImageModel, np.ndarray]:
    """Return a model, and the scores of each view from a model that has not seen its image.

    `descriptors` is overwritten; `sizes` are the lengths of its vectors. `ranks` numbers
    each view's image in an order that keeps actions together.
    """
    mean, scale = standardise(descriptors, sizes)
    n_classes = actions.max() + 1
    if method == "auto":
        is_small = len(mean) <= _MAX_RBF_FEATURES and len(descriptors) <= _MAX_BLOCK
        method = "rbf" if is_small else "linear"
    if method == "svm":
        weights, bias, held_out = _fit_svm(descriptors, actions, n_classes, ranks % N_FOLDS, alpha)
    else:
        targets = class_targets(actions, n_classes)
        factors = _relevance(descriptors, sizes, targets, ranks, alpha)
        descriptors *= factors
        scale *= factors
        weights, held_out = _fit_ridge(descriptors, targets, ranks, alpha, method == "rbf")
        bias = np.zeros(n_classes, np.float32)
    centre = held_out.mean()
    unit = np.float32(1 / max(held_out.std(), 1e-3))
    support = descriptors if method == "rbf" else None
    bias = (unit * (bias - centre)).astype(np.float32)
    model = WholeImageModel(mean, scale, np.ascontiguousarray(unit * weights), bias, support)
    return model, (unit * (held_out - centre)).astype(np.float32)


def survives_mirroring(
    descriptors: np.ndarray, mirrored: np.ndarray, sizes: list[int], actions: np.ndarray
) -> np.ndarray:
    """Tell for each action whether its mirror images still look like that action.

    A ridge model learns from the images as they are, and scores each image and its mirror
    image with that image left out. An action survives if, against every other action,
    the mirror images keep at least half of the separation that the images have.
    `descriptors` is overwritten.
    """
    n_classes = actions.max() + 1
    mean, scale = standardise(descriptors, sizes)
    gram = descriptors @ descriptors.T
    inverse = regularised_inverse(gram, 1.0)
    coefficients = inverse @ class_targets(actions, n_classes)
    averages = np.eye(n_classes)[actions] / np.bincount(actions)
    separations = []
    for similarity in (gram, (mirrored - mean) * scale @ descriptors.T):
        influence = np.einsum("ij,ij->i", similarity, inverse) / np.diag(inverse)
        means = averages.T @ (similarity @ coefficients - influence[:, None] * coefficients)
        leads = np.diag(means)[:, None] - means
        separations.append(leads + leads.T)
    plain, in_mirror = separations
    return (in_mirror >= 0.5 * np.abs(plain)).all(axis=1)
