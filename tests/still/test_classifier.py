import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from skaction import LatentPoseClassifier, PoseletBank
from skaction.still._potentials import POTENTIALS
from skaction.still._problems import trust


@pytest.fixture(scope="module")
def responses(stills):
    bank = PoseletBank(mirror=False, random_state=0)
    return bank.fit_transform(stills.data, stills.target, stills.joints)


@pytest.mark.filterwarnings("ignore:Liblinear failed")  # Its step limit is fixed; it gets close.
@pytest.mark.parametrize("C", [0.05, 1])
def test_without_parts_it_is_liblinears_crammer_singer(C):
    X, y = make_classification(120, 6, n_informative=4, n_classes=3, random_state=0)
    ours = LatentPoseClassifier(C, class_weight=None, tol=1e-7, max_iter=10**4).fit(X, y)
    theirs = LinearSVC(C=C, multi_class="crammer_singer", tol=1e-8).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=5e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=5e-3)


def test_the_objective_falls_and_the_poses_are_inferred_again(responses, stills):
    parameters = {"C": 20, "shrink_to": "zero", "random_state": 0}
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        early = LatentPoseClassifier(max_iter=1, **parameters).fit(responses, stills.target)
    final = LatentPoseClassifier(**parameters).fit(responses, stills.target)
    history = final.objective_history_
    assert history[-1] < 1.01 * history.min() < 0.9 * history[0]
    assert history.min() < early.objective_history_.min()
    assert (early.best_poses(responses).cells != final.best_poses(responses).cells).any()

    is_true = stills.target[:, None] == final.classes_
    scores = final.decision_function(responses)
    assert 0 < 20 * ((scores + ~is_true).max(axis=1) - scores[is_true]).sum() < history.min()


def test_the_lowest_objective_is_that_of_the_fitted_weights():
    X, y = make_classification(120, 6, n_informative=4, n_classes=3, random_state=0)
    model = LatentPoseClassifier(2, class_weight=None, random_state=0).fit(X, y)
    scores, is_true = model.decision_function(X), np.eye(3, dtype=bool)[y]
    hinges = (scores + ~is_true).max(axis=1) - scores[is_true]
    penalty = (np.square(model.coef_).sum() + np.square(model.intercept_).sum()) / 2
    assert_allclose(model.objective_history_.min(), penalty + 2 * hinges.sum())


def test_class_weight_is_a_weight_for_each_sample():
    X, y = make_classification(200, 4, weights=[0.9], class_sep=0.4, random_state=0)
    model = LatentPoseClassifier(class_weight=None, tol=1e-6, max_iter=10**4, random_state=0)
    plain = model.fit(X, y).predict(X)
    by_sample = model.fit(X, y, sample_weight=1 + 8 * y).coef_
    assert_allclose(model.set_params(class_weight={0: 1, 1: 9}).fit(X, y).coef_, by_sample)
    balanced = model.set_params(class_weight="balanced").fit(X, y).predict(X)
    assert balanced[y == 1].mean() > plain[y == 1].mean() + 0.2


def test_probabilities_are_calibrated(still_model, new_stills):
    probabilities = still_model.predict_proba(new_stills.data)
    is_right = still_model.classes_[probabilities.argmax(axis=1)] == new_stills.target
    assert is_right.mean() == still_model.score(new_stills.data, new_stills.target)
    assert abs(probabilities.max(axis=1).mean() - is_right.mean()) < 0.15

    X, y = make_classification(2100, 30, n_informative=4, n_classes=3, random_state=0)
    model = LatentPoseClassifier(0.3, random_state=0).fit(X[:100], y[:100] + 1)
    confidence = model.predict_proba(X[100:]).max(axis=1).mean()
    assert abs(confidence - model.score(X[100:], y[100:] + 1)) < 0.1


@pytest.mark.parametrize("off", POTENTIALS)
def test_each_potential_can_be_switched_off(responses, stills, off):
    potentials = tuple(name for name in POTENTIALS if name != off)
    classifier = LatentPoseClassifier(potentials=potentials).fit(responses, stills.target)
    for name, attribute in zip(
        POTENTIALS, ["appearance_", "pairwise_", "root_", "coef_"], strict=True
    ):
        assert getattr(classifier, attribute).any() == (name != off)


def test_parts_are_trusted_as_far_as_they_help():
    rng, actions = np.random.default_rng(0), np.arange(600) % 3
    whole, useful, noise = rng.standard_normal((3, 600, 3)) + np.eye(3)[actions] * [
        [[1]],
        [[2]],
        [[0]],
    ]
    assert trust(whole, useful, actions, np.ones(600)) == 1
    assert trust(whole, noise, actions, np.ones(600)) == 0.1


def test_responses_of_another_bank_are_refused(responses, still_model):
    with pytest.raises(ValueError, match="Sample 0 comes from a different PoseletBank"):
        still_model[-1].predict(responses)
    with pytest.raises(ValueError, match="Expected the responses"):
        still_model[-1].predict(np.zeros((2, 5)))
