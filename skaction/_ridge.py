"""Kernel ridge regression on class indicators, with exact leave-one-out scores."""

import numpy as np


def class_targets(actions: np.ndarray, n_classes: int) -> np.ndarray:
    """Return centred indicators, larger for rare actions so that these are not outvoted."""
    sizes = len(actions) / n_classes / np.bincount(actions)[actions]
    targets = (np.eye(n_classes)[actions] - 1 / n_classes) * sizes[:, None] ** 0.75
    return targets - targets.mean(axis=0)


def stratified_ranks(actions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Number the samples in a random order that keeps actions together."""
    return np.argsort(np.lexsort((rng.random(len(actions)), actions)))


def is_in_balanced_sample(
    actions: np.ndarray, ranks: np.ndarray, n_classes: int, size: int
) -> np.ndarray:
    """Mark each action's lowest `ranks`: an equal share of `size` samples, and at least 8."""
    counts = np.bincount(actions)
    return ranks - (np.cumsum(counts) - counts)[actions] < max(size // n_classes, 8)


def regularised_inverse(gram: np.ndarray, alpha: float) -> np.ndarray:
    """Return the inverse of ``gram + alpha I``."""
    from scipy.linalg import inv

    return inv(gram + alpha * np.eye(len(gram)), assume_a="pos", check_finite=False)


def ridge(gram: np.ndarray, targets: np.ndarray, samples: np.ndarray, alpha: float) -> tuple:
    """Return kernel ridge coefficients, and each row's prediction with its sample left out.

    A sample has one row, or two with its mirror image. For the rows `g` of one sample, the
    residual of a model trained without them is ``inv(G[g, g]) @ coefficients[g]``, with ``G``
    the inverse of the regularised `gram`.
    """
    inverse = regularised_inverse(gram, alpha)
    coefficients = inverse @ targets
    order = np.argsort(samples, kind="stable")
    own, twin = np.arange(len(samples)), np.arange(len(samples))
    pairs = np.flatnonzero(np.diff(samples[order]) == 0)
    twin[order[pairs]], twin[order[pairs + 1]] = order[pairs + 1], order[pairs]
    a, d = inverse[own, own, None], inverse[twin, twin, None]
    b = np.where(own == twin, 0, inverse[own, twin])[:, None]
    residuals = (d * coefficients - b * coefficients[twin]) / (a * d - b * b)
    return coefficients.astype(np.float32), targets - residuals


def log_losses(scores: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Return each row's log loss, with its `scores` taken as logits."""
    gaps = scores - scores.max(axis=1, keepdims=True)
    return np.log(np.exp(gaps).sum(axis=1)) - gaps[np.arange(len(actions)), actions]
