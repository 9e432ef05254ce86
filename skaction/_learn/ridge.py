"""Kernel ridge regression, with exact scores for rows that are left out of training."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg import inv

from skaction._learn.rows import TrainingRows

# Ridge regression is cubic in its rows. Beyond this many, models of one block each are averaged.
MAX_BLOCK = 2048
_N_FOLDS = 10  # With several blocks, groups are left out in this many folds.
_RARITY_POWER = 0.75


class Similarity(Protocol):
    """How alike the training rows are. Rows are given by their indices."""

    def gram(self, rows: np.ndarray) -> np.ndarray:
        """Return the similarity of each of `rows` to each of them."""

    def predict(self, rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """Return the similarities of `rows` to all rows, times `coefficients` (n_rows, k)."""


@dataclass(frozen=True, eq=False)
class Precomputed:
    """A `Similarity` whose whole matrix is at hand."""

    matrix: np.ndarray

    def gram(self, rows: np.ndarray) -> np.ndarray:
        return self.matrix[np.ix_(rows, rows)]

    def predict(self, rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        return self.matrix[rows] @ coefficients


@dataclass(frozen=True, eq=False)
class Ridge:
    """A new row scores ``similarities @ coefficients + intercept``.

    `left_out` has each training row's scores from a model that has not seen its group.
    """

    coefficients: np.ndarray  # (n_rows, n_targets)
    intercept: np.ndarray  # (n_targets,)
    left_out: np.ndarray  # (n_rows, n_targets)


def class_targets(rows: TrainingRows) -> np.ndarray:
    """Return centred indicators, larger for rare actions so that these are not outvoted."""
    totals = rows.class_totals
    rarity = totals.mean() / np.where(totals > 0, totals, np.inf)
    targets = np.eye(rows.n_classes) - 1 / rows.n_classes
    targets = (targets * rarity[:, None] ** _RARITY_POWER)[rows.actions]
    return targets - np.average(targets, axis=0, weights=rows.weights)


def variance(gram: np.ndarray) -> float:
    """Return the mean squared distance of the rows from their mean."""
    return float(gram.diagonal().mean() - gram.mean())


class _Block:
    """One ridge model with an intercept, from which any set of rows can be taken out again.

    Let ``G`` be the inverse of the penalised Gram matrix, with the constant direction
    projected out. The coefficients are ``G @ targets``, and a model trained without the rows
    `g` misses their targets by ``inv(G[g, g]) @ coefficients[g]``.
    """

    def __init__(
        self, gram: np.ndarray, targets: np.ndarray, weights: np.ndarray, alpha: float
    ) -> None:
        penalty = alpha * max(variance(gram), 0.01)
        # A row without weight is penalised so heavily that it has no influence.
        penalised = gram + np.diag(penalty / np.maximum(weights, 1e-12))
        scale = penalised.diagonal() ** -0.5
        inverse = inv(scale[:, None] * penalised * scale, assume_a="pos", check_finite=False)
        inverse *= np.outer(scale, scale)
        row_sums = inverse.sum(axis=1)
        self.averaging = row_sums / row_sums.sum()
        self.inverse = inverse - np.outer(row_sums, self.averaging)
        self.coefficients = self.inverse @ targets
        self.intercept = self.averaging @ targets
        self._targets, self._weights = targets, weights

    def residuals(self, rows: np.ndarray) -> np.ndarray:
        """Return by how much a model trained without `rows` misses their targets."""
        if np.count_nonzero(self._weights[rows]) == np.count_nonzero(self._weights):
            return self._targets[rows]  # Nothing is left to learn from, so it predicts zero.
        return np.linalg.solve(self.inverse[np.ix_(rows, rows)], self.coefficients[rows])

    def without(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the coefficients and the intercept of a model trained without `rows`."""
        residuals = self.residuals(rows)
        return (
            self.coefficients - self.inverse[:, rows] @ residuals,
            self.intercept - self.averaging[rows] @ residuals,
        )


def _members(groups: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def fit_ridge(
    similarity: Similarity,
    rows: TrainingRows,
    alpha: float,
    targets: np.ndarray | None = None,
    max_block: int = MAX_BLOCK,
) -> Ridge:
    """Regress `targets`, by default those of the rows' classes, in time linear in the rows.

    The penalty is `alpha` times the variance of the rows. The intercept has none.
    """
    if targets is None:
        targets = class_targets(rows)
    blocks = rows.blocks(max_block)
    if len(blocks) > 1:
        return _average_blocks(similarity, rows, alpha, targets, blocks)
    model = _Block(similarity.gram(blocks[0]), targets, rows.weights, alpha)
    left_out = np.empty_like(targets)
    for group in _members(rows.groups):
        left_out[group] = targets[group] - model.residuals(group)
    return Ridge(model.coefficients, model.intercept, left_out)


def _average_blocks(
    similarity: Similarity,
    rows: TrainingRows,
    alpha: float,
    targets: np.ndarray,
    blocks: list[np.ndarray],
) -> Ridge:
    """Average a model of each block: once without each fold, and last with all of them."""
    folds = rows.folds(_N_FOLDS, seed=1)
    coefficients = np.zeros((_N_FOLDS + 1, *targets.shape))
    intercepts = np.zeros((_N_FOLDS + 1, targets.shape[1]))
    for block in blocks:
        model = _Block(similarity.gram(block), targets[block], rows.weights[block], alpha)
        for fold in range(_N_FOLDS + 1):
            own_coefficients, own_intercept = model.without(np.flatnonzero(folds[block] == fold))
            coefficients[fold, block] = own_coefficients / len(blocks)
            intercepts[fold] += own_intercept / len(blocks)
    left_out = np.empty_like(targets)
    for fold in np.unique(folds):
        own = np.flatnonzero(folds == fold)
        left_out[own] = similarity.predict(own, coefficients[fold]) + intercepts[fold]
    return Ridge(coefficients[-1].copy(), intercepts[-1], left_out)
