"""Turn scores that training has not seen into honest probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from skaction._learn.rows import TrainingRows

# Weak pulls towards the typical sharpness and towards no offset. They settle both where there
# are few samples, or no errors.
_SHARPNESS_PULL = 2.0
_OFFSET_PULL = 5.0


@dataclass(frozen=True, eq=False)
class Calibration:
    """The logits are ``sharpness * (scores + offsets)``; `loss` is what was minimised."""

    sharpness: float
    offsets: np.ndarray
    loss: float


def balanced_shares(rows: TrainingRows) -> np.ndarray:
    """Weigh the rows that have peers so that classes count alike, and a sample about once."""
    shares = rows.shares * rows.has_peers
    totals = np.bincount(rows.actions, shares, rows.n_classes)
    if not totals.any():
        return shares
    wanted = totals[totals > 0].mean()
    return shares * wanted / np.where(totals > 0, totals, 1)[rows.actions]


def calibrate(
    scores: np.ndarray,
    actions: np.ndarray,
    shares: np.ndarray,
    typical_sharpness: float,
    with_offsets: bool = False,
) -> Calibration:
    """Minimise the log loss of `scores` (n_rows, n_classes), with a weight in `shares` per row."""
    n_classes = scores.shape[1]
    is_true = np.eye(n_classes, dtype=bool)[actions]

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_factor, offsets = parameters[0], parameters[1:]
        sharpness = typical_sharpness * np.exp(log_factor)
        logits = sharpness * (scores + offsets)
        log_probabilities = log_softmax(logits, axis=1)
        errors = shares[:, None] * (np.exp(log_probabilities) - is_true)
        loss = -shares @ log_probabilities[is_true]
        loss += _SHARPNESS_PULL * log_factor**2 + _OFFSET_PULL * offsets @ offsets
        by_factor = (errors * logits).sum() + 2 * _SHARPNESS_PULL * log_factor
        by_offsets = sharpness * errors.sum(axis=0) + 2 * _OFFSET_PULL * offsets
        return loss, np.append(by_factor, by_offsets)

    offset_bounds = (None, None) if with_offsets else (0, 0)
    best = minimize(
        loss_and_gradient,
        np.zeros(1 + n_classes),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-8, 3)] + [offset_bounds] * n_classes,
    )
    return Calibration(float(typical_sharpness * np.exp(best.x[0])), best.x[1:], float(best.fun))
