import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from skaction._learn.calibration import calibrate
from skaction._learn.mirror import choose_partners, find_mirror_pairs
from skaction._learn.rows import TrainingRows


def test_calibration_recovers_the_true_sharpness_and_offsets():
    rng = np.random.default_rng(0)
    scores, offsets = rng.standard_normal((20_000, 3)), np.array([0.3, 0, -0.3])
    actions = rng.multinomial(1, softmax(2 * (scores + offsets), axis=1)).argmax(axis=1)
    found = calibrate(scores, actions, np.ones(len(scores)), 10, with_offsets=True)
    assert_allclose([found.sharpness, *found.offsets], [2, *offsets], rtol=0.05, atol=0.02)
    assert not calibrate(scores, actions, np.ones(len(scores)), 10).offsets.any()


@pytest.mark.parametrize(("n_each", "noise"), [(1, 0.1), (3, 0.3), (80, 2.0)])
def test_auto_keeps_apart_only_classes_that_mirror_each_other(n_each, noise):
    """The first column changes its sign in a mirror. Classes 0 and 1 differ in that alone."""
    rng, actions = np.random.default_rng(0), np.arange(4).repeat(n_each)
    means = np.array([[1, 1, 0, 0], [-1, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 2]])
    X = means[actions] + noise * rng.standard_normal((len(actions), 4))

    def gram(samples):
        both = np.vstack([X[samples], X[samples] * [-1, 1, 1, 1]])
        return both @ both.T

    pairs = find_mirror_pairs(gram(np.arange(len(X))), actions)
    assert np.argwhere(pairs).tolist() == [[0, 1], [1, 0]]
    partners = choose_partners("auto", np.arange(4), TrainingRows.of_samples(actions, 4), gram)
    assert partners[:2].tolist() == [-1, -1]
