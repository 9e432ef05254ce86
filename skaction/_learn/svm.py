"""Many linear SVMs on the same rows."""

import numpy as np

_MAX_SVM_STEPS = 100
_SVM_TOLERANCE = 5e-3


def linear_svms(
    rows: np.ndarray, signs: np.ndarray, costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Train one linear SVM per column of `signs` and `costs`, all on the same rows.

    Each minimises ``|w|^2 / 2 + sum_i cost_i max(0, 1 - sign_i (w x_i + b))^2``, with
    ``b`` penalised like a weight after the rows are centred. A cost of zero leaves a row
    out. Solving them together turns the work into two matrix products a step.

    Returns
    -------
    weights : ndarray of shape (n_svms, n_features)
    biases : ndarray of shape (n_svms,)
    """
    mean = rows.mean(axis=0)
    X = np.column_stack([rows - mean, np.ones(len(rows), np.float32)])
    signs, costs = signs.astype(np.float32), costs.astype(np.float32)
    weights = np.zeros((X.shape[1], signs.shape[1]), np.float32)
    slack, direction = np.ones_like(signs), np.zeros_like(weights)
    previous = tolerance = None
    for _ in range(_MAX_SVM_STEPS):  # Conjugate gradients (Polak and Ribiere).
        gradient = weights - 2 * (X.T @ (costs * signs * np.maximum(slack, 0)))
        norms = np.square(gradient).sum(axis=0)
        if previous is None:
            tolerance = _SVM_TOLERANCE**2 * norms
        else:
            change = norms - (gradient * previous).sum(axis=0)
            direction *= np.maximum(change, 0) / (np.square(previous).sum(axis=0) + 1e-30)
        if (norms <= tolerance).all():
            break
        direction -= gradient
        previous, speed = gradient, signs * (X @ direction)
        along, length = (weights * direction).sum(axis=0), np.square(direction).sum(axis=0)
        for _ in range(2):  # Newton steps on the piecewise quadratic along the direction.
            pull = 2 * costs * speed * (slack > 0)
            slope = along - np.einsum("ij,ij->j", pull, slack)
            step = -slope / (length + np.einsum("ij,ij->j", pull, speed) + 1e-30)
            weights += step * direction
            slack -= step * speed
            along += step * length
    return weights[:-1].T, weights[-1] - mean @ weights[:-1]
