"""scikit-learn's own checks. The transformers get them through rows lifted to pictures."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import check_is_fitted, validate_data

from skaction import (
    HistogramBayesClassifier,
    LatentPoseClassifier,
    MotionEnergyTransformer,
    MotionHistogram,
    PoseletBank,
)
from skaction.still import HOGFeatures


def lift(X, shape):
    """Make each row the amplitudes of a few waves over an array of `shape`."""
    waves = np.cos(np.outer(np.arange(1, X.shape[1] + 1) * 0.37, np.arange(np.prod(shape))))
    return [(0.5 + 0.4 * np.tanh(row @ waves)).reshape(shape) for row in X.astype(float)]


class TakesRows:
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = True
        tags.input_tags.one_d_array = tags.input_tags.string = False
        return tags


class LiftedTransformer(TakesRows, MotionEnergyTransformer):
    def fit(self, X, y=None):
        return super().fit(lift(validate_data(self, X), (9, 16, 16)))

    def transform(self, X):
        check_is_fitted(self)
        fields = super().transform(lift(validate_data(self, X, reset=False), (9, 16, 16)))
        return np.array([field.measures.sum(axis=0) for field in fields])


class LiftedBank(TakesRows, PoseletBank):
    def fit(self, X, y):
        X, y = validate_data(self, X, y)
        super().fit_transform(lift(X, (24, 24)), y)
        return self

    def fit_transform(self, X, y):  # The real one differs by design, as TargetEncoder's does.
        return self.fit(X, y).transform(X)

    def transform(self, X):
        check_is_fitted(self)
        responses = super().transform(lift(validate_data(self, X, reset=False), (24, 24)))
        return np.array([[*r.maps.ravel(), *r.action_scores] for r in responses])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "n_checks"),
    [
        (HistogramBayesClassifier(), 50),
        (HistogramBayesClassifier(cells="grid", pooling="mean"), 50),
        (LatentPoseClassifier(), 50),
        (MotionHistogram(depth=4), 45),
        (LiftedTransformer(height=16, context=(), moving_only=False), 45),
        (LiftedBank(HOGFeatures((24, 24)), n_poselets=2), 45),
    ],
    ids=str,
)
def test_scikit_learns_checks_pass(estimator, n_checks):
    # As in scikit-learn's forests, repeating a sample changes what is drawn at random.
    expected = {"check_sample_weight_equivalence_on_dense_data": "randomised"}
    results = check_estimator(estimator, expected_failed_checks=expected, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert sum(result["status"] == "passed" for result in results) >= n_checks
