"""From the cues' scores around a row to the odds of each state: a logistic regression."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

_PENALTY = 6.0
_WEAK_PENALTY = 0.1
_MAX_ITERATIONS = 80


@dataclass(frozen=True, eq=False)
class Stacker:
    """The logits are ``tensordot(means, weights) + intercept``."""

    weights: np.ndarray  # (n_windows, n_cues, n_scores, n_states)
    intercept: np.ndarray  # (n_states,)

    def logits(self, means: np.ndarray) -> np.ndarray:
        """Return the logits of rows, from their means (n_rows, n_windows, n_cues, n_scores)."""
        return np.tensordot(means, self.weights, 3) + self.intercept


def _fit(means: np.ndarray, states: np.ndarray, own_scores: np.ndarray) -> Stacker:
    """Minimise the log loss.

    How much a cue's score for a state's own labels counts is one number for all states, and is
    nearly free. All other weights are penalised. So a few coded minutes are enough to calibrate
    the scores, and more of them teach what precedes and follows what.
    """
    n_rows, _, n_cues, _ = means.shape
    n_states = own_scores.shape[1]
    flat, is_true = means.reshape(n_rows, -1), np.eye(n_states, dtype=np.float32)[states]
    penalties = np.full(n_cues + n_states + flat.shape[1] * n_states, _PENALTY)
    penalties[: n_cues + n_states] = _WEAK_PENALTY

    def unpack(parameters: np.ndarray) -> Stacker:
        trust, intercept, free = np.split(parameters, [n_cues, n_cues + n_states])
        weights = free.reshape(*means.shape[1:], n_states).astype(np.float32)
        weights[0] += trust[:, None, None] * own_scores
        return Stacker(weights, intercept)

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_probabilities = log_softmax(unpack(parameters).logits(means), axis=1)
        errors = np.exp(log_probabilities) - is_true
        by_weights = flat.T @ errors.astype(np.float32)
        by_trust = np.tensordot(by_weights.reshape(*means.shape[1:], n_states)[0], own_scores)
        gradient = np.concatenate([by_trust, errors.sum(axis=0), by_weights.ravel()])
        loss = -(log_probabilities * is_true).sum() + penalties @ parameters**2 / 2
        return loss, gradient + penalties * parameters

    options = {"maxiter": _MAX_ITERATIONS}
    start = np.zeros(len(penalties))
    return unpack(
        minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x
    )


def _mix(of_all: Stacker, of_motion: Stacker) -> Stacker:
    weights = of_all.weights / 2
    weights[:, :1] += of_motion.weights / 2
    return Stacker(weights, (of_all.intercept + of_motion.intercept) / 2)


def _cross_fit(
    means: np.ndarray, states: np.ndarray, own_scores: np.ndarray, folds: np.ndarray
) -> tuple[Stacker, np.ndarray]:
    logits = np.empty((len(states), own_scores.shape[1]))
    for fold in np.unique(folds):
        others = folds != fold
        logits[~others] = _fit(means[others], states[others], own_scores).logits(means[~others])
    return _fit(means, states, own_scores), logits


def _log_loss(logits: np.ndarray, states: np.ndarray) -> float:
    return -log_softmax(logits, axis=1)[np.arange(len(states)), states].mean()


def fit_stacker(
    means: np.ndarray, states: np.ndarray, own_scores: np.ndarray, folds: np.ndarray
) -> tuple[Stacker, np.ndarray]:
    """Return the model of a chain's states, and its logits for each fold when that is left out.

    `own_scores` (n_scores, n_states) marks the scores of each state's own labels.

    Appearance can fail for a whole recording, when the person or the light is new. So the model of
    all cues is averaged with one of the first, motion, unless that does worse on left-out rows.
    """
    of_all, logits = _cross_fit(means, states, own_scores, folds)
    if means.shape[2] == 1:
        return of_all, logits
    of_motion, by_motion = _cross_fit(means[:, :, :1].copy(), states, own_scores, folds)
    mixed = (logits + by_motion) / 2
    if _log_loss(logits, states) < _log_loss(mixed, states):
        return of_all, logits
    return _mix(of_all, of_motion), mixed
