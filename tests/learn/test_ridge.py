import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from skaction._learn.ridge import Precomputed, fit_ridge
from skaction._learn.rows import TrainingRows, usable_groups


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    X, targets = 3 + rng.random((60, 8)), rng.standard_normal((60, 2))
    weights = rng.integers(4, size=60).astype(float)
    rows = TrainingRows.of_samples(np.arange(60) % 2, 2, rng.integers(25, size=60), weights)
    return X, targets, rows


def refit(X, targets, rows, block, kept):
    penalty = 0.5 * X[block].var(axis=0).sum()
    kept = np.intersect1d(block, np.flatnonzero(kept))
    return Ridge(penalty).fit(X[kept], targets[kept], rows.weights[kept]).predict(X)


@pytest.mark.parametrize("max_block", [60, 25])
def test_it_equals_scikit_learns_ridge_refitted_without_each_group(problem, max_block):
    X, targets, rows = problem
    ridge = fit_ridge(Precomputed(X @ X.T), rows, 0.5, targets, max_block)
    blocks = rows.blocks(max_block)
    assert len(blocks) == {60: 1, 25: 3}[max_block]

    def averaged(kept):
        return np.mean([refit(X, targets, rows, block, kept) for block in blocks], axis=0)

    scores = X @ X.T @ ridge.coefficients + ridge.intercept
    assert_allclose(scores, averaged(np.ones(60)), atol=1e-6)
    together = rows.groups if len(blocks) == 1 else rows.folds(10, seed=1)
    for number in np.unique(together):
        own = together == number
        assert_allclose(ridge.left_out[own], averaged(~own)[own], atol=1e-5)


def test_folds_keep_groups_whole_and_share_out_the_classes():
    rows = TrainingRows.of_samples(np.arange(60) // 20, 3, groups=np.arange(60) // 2)
    folds = rows.with_mirror_images(np.array([0, -1, 2])).folds(5)
    assert (folds[:60:2] == folds[1:60:2]).all()
    assert (folds[60:] == folds[np.r_[0:20, 40:60]]).all()
    assert np.bincount(5 * rows.actions + folds[:60]).tolist() == [4] * 15


def test_a_class_of_one_group_falls_back_on_finer_ones():
    groups = usable_groups(np.array(list("aabbcc")), np.arange(6), np.array([0, 0, 0, 0, 1, 1]))
    assert np.unique(groups, return_inverse=True)[1].tolist() == [0, 0, 1, 1, 2, 3]
