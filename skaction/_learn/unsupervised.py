"""Principal axes and clusters, the same on any number of cores."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skaction._parallel import thread_pools


def principal_axes(rows: np.ndarray, n_axes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean, at most `n_axes` leading axes as columns, and their positive variances."""
    from sklearn.decomposition import PCA  # Slow to import, and only fitting needs it.

    mean = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
    pca = PCA(min(n_axes, *rows.shape), svd_solver="covariance_eigh")
    with np.errstate(invalid="ignore"):  # Constant rows have no variance to share out.
        pca.fit(rows - mean)
    variances = np.maximum(pca.explained_variance_, 1e-6 * pca.explained_variance_[0] + 1e-12)
    return mean, pca.components_.T.astype(np.float32), variances.astype(np.float32)


def k_means(
    rows: np.ndarray, n_clusters: int, rng: np.random.Generator, max_iter: int = 15
) -> tuple[np.ndarray, np.ndarray]:
    """Return at most `n_clusters` centres, and the index of each row's centre."""
    from sklearn.cluster import KMeans

    seed = int(rng.integers(2**31))
    model = KMeans(min(n_clusters, len(rows)), max_iter=max_iter, random_state=seed)
    # The order of KMeans's sums depends on its number of threads.
    with thread_pools().limit(limits=1, user_api="openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Identical rows leave clusters empty.
        model.fit(rows)
    return model.cluster_centers_, model.labels_


def half_whitened_axes(rows: np.ndarray, n_axes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the leading axes, half whitened and scaled to a mean variance of 1."""
    mean, axes, variances = principal_axes(rows, n_axes)
    return mean, axes * variances**-0.25 / np.sqrt(np.sqrt(variances).mean())
