import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

from skaction import Clip, HistogramBayesClassifier, MotionEnergyTransformer, MotionHistogram
from skaction.datasets import make_gestures, make_walking

PAPER = {"cells": "grid", "pooling": "mean"}


def make_bags(n=30, seed=0, gap=0.5):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 3
    return [rng.normal(gap * label, size=(rng.integers(20, 60), 4)) for label in y], y


@pytest.fixture(scope="module")
def walking():
    clips = make_walking(n_people=6, n_repeats=1, random_state=0)
    return MotionEnergyTransformer(appearance=None).transform(clips.data), clips.target


@pytest.mark.parametrize("cells", ["trees", "grid"])
@pytest.mark.parametrize("pooling", ["ridge", "mean"])
def test_ragged_bags_are_learned(cells, pooling):
    classifier = HistogramBayesClassifier(cells=cells, pooling=pooling, depth=7, random_state=0)
    assert classifier.fit(*make_bags(60, gap=1)).score(*make_bags(seed=1, gap=1)) > 0.8


def test_unseen_people_are_recognised(video_model, new_gestures):
    assert video_model.score(new_gestures.data, new_gestures.target) == 1


def test_probabilities_are_calibrated_on_a_hard_problem():
    classifier = HistogramBayesClassifier(random_state=0).fit(*make_bags(150, gap=0.15))
    X, y = make_bags(300, seed=1, gap=0.15)
    probabilities = classifier.predict_proba(X)
    assert abs(probabilities.max(axis=1).mean() - classifier.score(X, y)) < 0.1
    assert log_loss(y, probabilities) < np.log(3)


@pytest.mark.parametrize("parameters", [{}, PAPER])
def test_empty_bags_fit_and_get_the_priors(parameters):
    X, y = make_bags()
    empty = np.empty((0, 4))
    classifier = HistogramBayesClassifier(priors=[0.2, 0.5, 0.3], **parameters)
    assert_allclose(classifier.fit(X, y).predict_proba([empty]), [[0.2, 0.5, 0.3]])


@pytest.mark.parametrize("parameters", [{}, PAPER])
def test_training_that_cannot_work_is_refused(parameters):
    X, y = make_bags()
    classifier = HistogramBayesClassifier(**parameters)
    with pytest.raises(ValueError, match="Nothing moves in any of the 30 clips"):
        classifier.fit([np.empty((0, 4))] * 30, y)
    with pytest.raises(ValueError, match=r"30 of 30 samples are identical.*samples 0 and 2"):
        classifier.fit(X[:2] * 15, y)
    with pytest.raises(ValueError, match="Nothing moves"):
        classifier.partial_fit([np.empty((0, 4))], [0], classes=[0, 1, 2])
    with pytest.raises(ValueError, match="points that differ"):
        classifier.partial_fit(X[0][:1], [0], classes=[0, 1, 2])
    assert classifier.partial_fit([*X, X[0]], [*y, 1], classes=[0, 1, 2]).class_count_.sum() == 31


def test_a_rare_class_does_not_cost_the_common_one_its_recall():
    rng = np.random.default_rng(0)
    kinds = 1.5 * rng.standard_normal((10, 4))

    def draw(numbers):
        return [rng.normal(kinds[k] + 0.2 * rng.standard_normal(4), size=(200, 4)) for k in numbers]

    train, test = np.r_[0, 0, 0, np.arange(1, 10).repeat(6)], np.arange(10).repeat(10)
    classifier = HistogramBayesClassifier(depth=6, random_state=0).fit(draw(train), train == 0)
    predicted = classifier.predict(draw(test))
    assert predicted[test == 0].mean() >= 0.9
    assert predicted[test != 0].mean() <= 0.05


def test_groups_make_the_probabilities_honest_about_a_stranger():
    """Each person has a habit of their own for each label, which says nothing of anyone else."""
    rng = np.random.default_rng(0)
    habits = 2 * rng.standard_normal((60, 6))
    X = [rng.normal(habit, size=(40, 6)) for habit in habits.repeat(5, axis=0)]
    y, people = np.arange(300) // 5 % 2, np.arange(300) // 10
    classifier = HistogramBayesClassifier(depth=6, random_state=0)
    naive = classifier.fit(X[:200], y[:200]).predict_proba(X[200:])
    honest = classifier.fit(X[:200], y[:200], groups=people[:200]).predict_proba(X[200:])
    assert honest.max(axis=1).mean() < 0.65 < 0.75 < naive.max(axis=1).mean()


def test_the_windows_of_one_interval_are_left_out_together(gestures):
    first, second = gestures.data[:2]
    X = [Clip(first, 0, 0.5), Clip(first, 0.5, 1), Clip(first, 1.3), Clip(second, 0.5, 1)]
    X += [Clip(second, 1, 1.5)]
    fields = MotionEnergyTransformer().transform(X)
    classifier = HistogramBayesClassifier().fit(fields, list("aaaab"))
    assert classifier.training_clips_.intervals.tolist() == [0, 0, 2, 3, 4]


@pytest.mark.parametrize("parameters", [{}, PAPER])
def test_a_clip_without_weight_has_no_say(parameters):
    X, y = make_bags(gap=2)
    X, y, is_wrong = X + X[:9] * 3, np.r_[y, (y[:9].tolist() * 3)], np.arange(57) >= 30
    y[is_wrong] = (y[is_wrong] + 1) % 3
    classifier = HistogramBayesClassifier(random_state=0, **parameters)
    assert classifier.fit(X, y).score(X[:9], y[:9]) < 0.8
    assert classifier.fit(X, y, sample_weight=~is_wrong).score(X[:9], y[:9]) == 1


def test_the_decision_function_gives_the_logits():
    X, y = make_bags()
    classifier = HistogramBayesClassifier().fit(X, y)
    assert_allclose(softmax(classifier.decision_function(X), axis=1), classifier.predict_proba(X))
    classifier.fit(X, y == 0)
    assert_allclose(expit(classifier.decision_function(X)), classifier.predict_proba(X)[:, 1])


@pytest.mark.parametrize("parameters", [{}, PAPER])
def test_a_class_in_which_nothing_moves_is_learned(parameters):
    X, y = make_bags(gap=2)
    X[2::3] = [np.empty((0, 4))] * 10
    assert HistogramBayesClassifier(**parameters).fit(X[:24], y[:24]).score(X[24:], y[24:]) == 1


def test_long_clips_do_not_act_as_a_prior():
    rng = np.random.default_rng(0)
    X = [rng.normal(size=(n, 1)) for n in (20_000, 1000)]
    classifier = HistogramBayesClassifier(**PAPER).fit(X, [0, 1])
    assert_allclose(classifier.predict_proba([rng.normal(size=(500, 1))]), 0.5, atol=0.02)


@pytest.mark.parametrize("parameters", [{}, PAPER])
def test_partial_fit_depends_only_on_the_first_batch_and_the_total(parameters):
    X, y = make_bags()
    a = HistogramBayesClassifier(random_state=0, **parameters).partial_fit(X[:2], y[:2], [0, 1, 2])
    b = clone(a).partial_fit(X[:2], y[:2], [0, 1, 2]).partial_fit(X[2:], y[2:])
    assert np.isfinite(a.predict_proba(X)).all()
    for i in range(2, 30, 7):
        a.partial_fit(X[i : i + 7], y[i : i + 7])
    assert_allclose(a.predict_proba(X), b.predict_proba(X), atol=1e-6)
    assert a.class_count_.tolist() == [10, 10, 10]


def test_a_refused_batch_loses_nothing():
    X, y = make_bags()
    classifier = HistogramBayesClassifier().fit(X, y)
    before = classifier.predict_proba(X)
    with pytest.raises(ValueError, match=r"labels \[7\]"):
        classifier.partial_fit(X[:1], [7])
    with pytest.raises(ValueError, match=r"(?s)Sample 1.*NaN"):
        classifier.partial_fit([X[0], X[1] * np.nan], y[:2])
    with pytest.raises(ValueError, match="Sample 0 has 3 features"):
        classifier.partial_fit([X[0][:, :3]], y[:1])
    assert_array_equal(classifier.predict_proba(X), before)


@pytest.mark.parametrize("n_people", [1, 2, 4])
def test_left_and_right_stay_apart_by_default(walking, n_people):
    X, y = walking
    classifier = HistogramBayesClassifier(random_state=0).fit(X[: 4 * n_people], y[: 4 * n_people])
    assert classifier.mirrored_classes_[2:].tolist() == [-1, -1]
    assert classifier.predict(X[18:20] + X[22:]).tolist() == ["left", "right"] * 2


def test_mirroring_follows_the_labels(walking):
    X, y = walking
    swapped = HistogramBayesClassifier(mirror={"left": "right"}).fit(X[:16], y[:16])
    assert swapped.mirrored_classes_.tolist() == [0, 1, 3, 2]
    assert swapped.score(X[16:], y[16:]) == 1
    assert HistogramBayesClassifier(mirror={}).fit(X, y).mirrored_classes_.tolist() == [0, 1, 2, 3]
    merged = HistogramBayesClassifier(mirror=True).fit(X[:16], y[:16])
    assert_allclose(*merged.predict_proba(X[18:19])[0, 2:], atol=0.35)
    with pytest.raises(ValueError, match="mirror pairs 'up'"):
        HistogramBayesClassifier(mirror={"up": "down"}).fit(X, y)


def test_clockwise_and_anticlockwise_are_told_apart():
    actions = ["clockwise", "anticlockwise", "rub out"]
    train, test = (make_gestures(6, 1, actions=actions, random_state=seed) for seed in (0, 1))
    model = make_pipeline(MotionEnergyTransformer(), HistogramBayesClassifier(random_state=0))
    is_right = model.fit(train.data, train.target).predict(test.data) == test.target
    assert is_right[test.target != "rub out"].all()
    assert model[-1].mirrored_classes_[:2].tolist() == [-1, -1]


def test_fields_of_other_settings_are_refused(video_model, gestures):
    with pytest.raises(ValueError, match=r"Sample 0 is a field with height=48.*height=96"):
        video_model[-1].predict(MotionEnergyTransformer(height=48).transform(gestures.data[:1]))
    with pytest.raises(ValueError, match="plain array"):
        video_model[-1].predict(np.zeros((2, video_model[-1].n_features_in_)))


def test_motion_histogram_has_the_classifiers_cells(walking):
    X, y = walking
    histogram = MotionHistogram(random_state=0).fit(X[:16])
    classifier = HistogramBayesClassifier(random_state=0).fit(X[:16], y[:16])
    rows = histogram.transform(X)
    assert_allclose(np.linalg.norm(rows, axis=1), 1, rtol=1e-4)
    odds = np.exp(rows @ classifier.cell_weights_ + classifier.intercept_)
    assert_allclose(odds / odds.sum(axis=1, keepdims=True), classifier.predict_proba(X), atol=1e-4)
    assert len(histogram.get_feature_names_out()) == rows.shape[1]
    assert RidgeClassifier(alpha=0.01).fit(rows[:16], y[:16]).score(rows[16:], y[16:]) == 1
