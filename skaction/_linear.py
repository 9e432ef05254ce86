"""Small linear algebra that several steps share."""

import numpy as np

_MAX_SVM_STEPS = 100
_SVM_TOLERANCE = 5e-3


def principal_axes(rows: np.ndarray, n_axes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean, the leading axes (d, n_axes) and their variances, which are positive."""
    mean = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
    centred = rows - mean
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(float) / len(rows))
    variances = np.maximum(variances[::-1][:n_axes], 1e-6 * variances[-1] + 1e-12)
    return mean, axes[:, ::-1][:, :n_axes].astype(np.float32), variances.astype(np.float32)


def k_means(rows: np.ndarray, k: int, rng: np.random.Generator, n_iter: int = 15) -> tuple:
    """Return at most `k` centres and each row's centre, by Lloyd's algorithm from k-means++.

    scikit-learn's `KMeans` sums in an order that depends on its OpenMP threads, and a
    seed must give the same poselets on any number of cores.
    """
    from sklearn.cluster import kmeans_plusplus

    seed = int(rng.integers(2**31))
    centres = kmeans_plusplus(rows, min(k, len(rows)), random_state=seed, n_local_trials=1)[0]
    for _ in range(n_iter):
        labels = (rows @ centres.T - 0.5 * np.square(centres).sum(axis=1)).argmax(axis=1)
        counts = np.bincount(labels, minlength=len(centres))
        sums = np.column_stack([np.bincount(labels, column, len(centres)) for column in rows.T])
        centres[counts > 0] = sums[counts > 0] / counts[counts > 0, None]
    return centres, labels


def linear_svms(rows: np.ndarray, signs: np.ndarray, costs: np.ndarray) -> tuple:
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
