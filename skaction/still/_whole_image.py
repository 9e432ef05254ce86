"""Action scores from the whole image, and the same scores for images left out of training."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import exprel

from skaction._learn.ridge import Precomputed, class_targets, fit_ridge
from skaction._learn.rows import TrainingRows
from skaction._learn.svm import linear_svms
from skaction._parallel import in_batches
from skaction._state import State, StoredState
from skaction.still._detectors import N_FOLDS

METHODS = ("auto", "linear", "rbf", "svm")
_MAX_BLOCK = 4096
_MAX_RBF_FEATURES = 2048
_MAX_RELEVANCE_ROWS = 500
_LEAST_RELEVANCE = 0.03
_SPREAD_FLOOR = 0.05  # Of the columns' mean spread.
_USUAL_SHARE = 0.5  # Of the training descriptors, those that are not strange at all.


class LeftOutScores(NamedTuple):
    """What `WholeImageModel.judge` would make of each training row, had it not seen it."""

    scores: np.ndarray
    strangeness: np.ndarray


def _strangeness(squared_distance: np.ndarray, usual: float) -> np.ndarray:
    return np.log(np.maximum(squared_distance / usual, 1))


@dataclass(frozen=True, eq=False)
class WholeImageModel:
    """Scores that are linear in a descriptor, or in its closeness to the training descriptors."""

    mean: np.ndarray
    scale: np.ndarray
    weights: np.ndarray  # (n_classes, n_features or n_support)
    bias: np.ndarray
    usual_distance: float  # Squared, from the mean; what lies further away is strange.
    support: np.ndarray | None = None

    def _standardised(self, descriptor: np.ndarray) -> np.ndarray:
        return (descriptor - self.mean) * self.scale

    def judge(self, descriptor: np.ndarray) -> tuple[np.ndarray, float]:
        """Return each action's score, and how far the descriptor lies beyond the usual ones."""
        row = self._standardised(descriptor)
        strangeness = float(_strangeness(row @ row, self.usual_distance))
        if self.support is not None:
            row = _rbf(row[None], self.support)[0]
        return self.weights @ row + self.bias, strangeness

    def linear_form(self, descriptor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `weights` and `constants`, for which the scores of this descriptor are exactly
        ``weights @ (descriptor - mean) + constants``. The constants are the mean's scores.

        From the mean to a row x, the exponent of the RBF at a support row s changes by
        ``x @ (s - x / 2)``. Each column gets its share of the resulting change in the RBF.
        """
        if self.support is None:
            weights, constants = self.weights, self.bias
        else:
            row = self._standardised(descriptor)
            at_mean = np.exp(-np.einsum("ij,ij->i", self.support, self.support, dtype=float) / 2)
            changes = (self.support @ row - row @ row / 2).astype(float)
            slopes = (self.weights * at_mean * exprel(changes)).astype(np.float32)
            weights = slopes @ self.support - np.outer(slopes.sum(axis=1), row / 2)
            constants = self.weights @ at_mean + self.bias
        return weights * self.scale, constants

    def state(self, name: str) -> State:
        return {f"{name}.{field}": value for field, value in vars(self).items()}

    @classmethod
    def restore(cls, state: StoredState, name: str, n_classes: int) -> "WholeImageModel":
        mean = state.array(f"{name}.mean", (None,), np.float32)
        support = None
        if f"{name}.support" in state:
            support = state.array(f"{name}.support", (None, len(mean)), np.float32)
        n_weights = len(mean) if support is None else len(support)
        return cls(
            mean=mean,
            scale=state.array(f"{name}.scale", mean.shape, np.float32),
            weights=state.array(f"{name}.weights", (n_classes, n_weights), np.float32),
            bias=state.array(f"{name}.bias", (n_classes,), np.float32),
            usual_distance=state.number(f"{name}.usual_distance", low=1e-30),
            support=support,
        )


def standardise(
    descriptors: np.ndarray, sizes: list[int], evens_columns: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Centre in place, and give each run of columns an equal share of a total variance of 1.

    With `evens_columns`, each column is first divided by the root of its spread.
    """
    mean = descriptors.mean(axis=0, dtype=np.float64).astype(np.float32)
    descriptors -= mean
    variances = np.einsum("ij,ij->j", descriptors, descriptors) / len(descriptors)
    factors = np.ones(len(mean))
    if evens_columns:
        spreads = np.sqrt(variances)
        factors /= np.sqrt(spreads + _SPREAD_FLOOR * spreads.mean() + 1e-12)
    totals = np.add.reduceat(variances * factors**2, np.cumsum([0, *sizes[:-1]]))
    scales = np.where(totals > 0, (len(sizes) * totals + 1e-30) ** -0.5, 0)
    scale = (factors * np.repeat(scales, sizes)).astype(np.float32)
    descriptors *= scale
    return mean, scale


def _relevance(
    descriptors: np.ndarray,
    sizes: list[int],
    rows: TrainingRows,
    alpha: float,
    priors: np.ndarray | float,
) -> np.ndarray:
    """Return a factor for each column, by how well its run alone predicts left-out images.

    Colour may tell one set of actions apart and be noise in another.
    """
    originals = rows.take(np.arange(rows.samples.max() + 1))  # Mirror images follow.
    chosen = originals.stratified_subsample(_MAX_RELEVANCE_ROWS)
    rows = rows.take(chosen)
    targets = class_targets(rows)
    total = rows.weights @ np.square(targets).sum(axis=1) + 1e-30
    shares = np.empty(len(sizes))
    for i, run in enumerate(np.split(descriptors[chosen], np.cumsum(sizes)[:-1], axis=1)):
        left_out = fit_ridge(Precomputed(len(sizes) * (run @ run.T)), rows, alpha).left_out
        explained = 1 - rows.weights @ np.square(left_out - targets).sum(axis=1) / total
        shares[i] = max(explained, _LEAST_RELEVANCE)
    shares *= priors
    return np.repeat(np.sqrt(shares / shares.mean()), sizes).astype(np.float32)


def _rbf(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    half_a, half_b = (np.einsum("ij,ij->i", rows, rows) / 2 for rows in (a, b))
    return np.exp(a @ b.T - half_a[:, None] - half_b)


@dataclass(frozen=True, eq=False)
class _Descriptors:
    """The similarity of views: the product of their descriptors, or an RBF of their distance."""

    matrix: np.ndarray
    sizes: list[int]  # Of the runs of columns.
    samples: np.ndarray  # A mirror image has the number of its original.
    is_rbf: bool

    def gram(self, rows: np.ndarray) -> np.ndarray:
        chosen = self.matrix if len(rows) == len(self.matrix) else self.matrix[rows]
        if self.is_rbf:
            return _rbf(chosen, chosen)
        # A vector that a mirror does not change takes a quarter of the work.
        _, firsts, twins = np.unique(self.samples[rows], return_index=True, return_inverse=True)
        shared = np.zeros((len(firsts), len(firsts)), np.float32)
        gram = np.zeros((len(rows), len(rows)), np.float32)
        for run in np.split(chosen, np.cumsum(self.sizes)[:-1], axis=1):
            distinct = run[firsts]
            if np.array_equal(distinct[twins], run):
                shared += distinct @ distinct.T
            else:
                gram += run @ run.T
        return gram + shared[np.ix_(twins, twins)]

    def weights(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the weights (n_classes, ...) of a `WholeImageModel` with these coefficients."""
        coefficients = coefficients.T.astype(np.float32)
        return coefficients if self.is_rbf else coefficients @ self.matrix

    def predict(self, rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        weights, scores = self.weights(coefficients), []
        for batch in in_batches(rows.tolist(), _MAX_BLOCK):
            chosen = self.matrix[batch]
            scores.append((_rbf(chosen, self.matrix) if self.is_rbf else chosen) @ weights.T)
        return np.vstack(scores)


def _fit_svm(
    X: np.ndarray, rows: TrainingRows, folds: np.ndarray, alpha: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Train one SVM per action against the rest, without each fold and then on everything."""
    n_classes, totals = rows.n_classes, rows.class_totals
    signs = np.where(rows.actions[:, None] == np.tile(np.arange(n_classes), N_FOLDS + 1), 1, -1)
    in_training = folds[:, None] != np.repeat(np.arange(N_FOLDS + 1), n_classes)
    costs = rows.weights * totals.mean() / np.maximum(totals, 1e-30)[rows.actions] / (2 * alpha)
    weights, biases = linear_svms(X, signs, in_training * costs[:, None])
    scores = (X @ weights.T + biases).reshape(len(X), N_FOLDS + 1, n_classes)
    return weights[-n_classes:], biases[-n_classes:], scores[np.arange(len(X)), folds]


def fit_whole_image(
    method: str,
    descriptors: np.ndarray,
    sizes: list[int],
    rows: TrainingRows,
    folds: np.ndarray,
    alpha: float,
    vector_weights: np.ndarray | float = 1.0,
) -> tuple[WholeImageModel, LeftOutScores]:
    """Return a model, and the scores of each view from a model that has not seen its group.

    `descriptors` is overwritten; `sizes` are the lengths of its vectors, and `vector_weights`
    say how much each counts before it has proved itself.
    """
    if method == "auto":
        is_small = descriptors.shape[1] <= _MAX_RBF_FEATURES and len(descriptors) <= _MAX_BLOCK
        method = "rbf" if is_small else "linear"
    mean, scale = standardise(descriptors, sizes, evens_columns=method == "linear")
    if method == "svm":
        weights, bias, held_out = _fit_svm(descriptors, rows, folds, alpha)
    else:
        factors = _relevance(descriptors, sizes, rows, alpha, vector_weights)
        descriptors *= factors
        scale *= factors
        similarity = _Descriptors(descriptors, sizes, rows.samples, is_rbf=method == "rbf")
        ridge = fit_ridge(similarity, rows, alpha, max_block=_MAX_BLOCK)
        weights, bias = similarity.weights(ridge.coefficients), ridge.intercept
        held_out = ridge.left_out

    # The scores are given a mean of 0 and a spread of 1, whatever the method.
    centre, unit = held_out.mean(), np.float32(1 / max(held_out.std(), 1e-3))
    distances = np.einsum("ij,ij->i", descriptors, descriptors)
    model = WholeImageModel(
        mean=mean,
        scale=scale,
        weights=np.ascontiguousarray(unit * weights),
        bias=(unit * (bias - centre)).astype(np.float32),
        usual_distance=max(float(np.quantile(distances, _USUAL_SHARE)), 1e-12),
        support=descriptors if method == "rbf" else None,
    )
    scores = (unit * (held_out - centre)).astype(np.float32)
    return model, LeftOutScores(scores, _strangeness(distances, model.usual_distance))
