import copy

import numpy as np
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

from skaction import HistogramBayesClassifier
from skaction.datasets import make_walking
from skaction.motion import _strangeness
from skaction.motion._counts import count
from skaction.motion._strangeness import Strangeness


def slow_strangeness(classifier, field):
    def shares(counts):
        by_region = counts.toarray().reshape(-1, 512 // 8).sum(axis=1)
        return by_region / by_region.sum()

    def direction(appearance):
        parts = np.split(appearance.vector, np.cumsum(appearance.sizes)[:-1])
        joined = np.concatenate([part / np.linalg.norm(part) for part in parts])
        return joined / np.linalg.norm(joined)

    clips, own = classifier.training_clips_, shares(count(classifier.cells_, [field]))
    in_motion = min(
        np.linalg.norm(np.sqrt(own) - np.sqrt(shares(row))) for view in clips.views for row in view
    )
    known = [direction(appearance) for appearance in clips.appearances]
    nearest = min(np.linalg.norm(direction(field.appearance) - other) for other in known)
    usual = np.sqrt(np.mean([np.sum((a - b) ** 2) for a in known for b in known]))
    return 3 * in_motion + 0.75 * min(nearest, usual)


def test_strangeness_matches_its_definition(video_model, new_gestures):
    transformer, classifier = video_model[0], video_model[1]
    red = np.zeros((*new_gestures.data[0].shape[:3], 3), np.uint8)
    red[..., 0] = np.asarray(new_gestures.data[0]).reshape(*red.shape[:3], -1)[..., 0]
    fields = transformer.transform([*new_gestures.data[:3], red])
    strangeness = Strangeness(classifier.training_clips_, classifier.cells_.regions)
    found = strangeness.of(count(classifier.cells_, fields), [f.appearance for f in fields])
    assert_allclose(found, [slow_strangeness(classifier, field) for field in fields], atol=1e-3)


def test_footage_of_another_kind_is_unknown(video_model, new_gestures):
    walks = make_walking(n_people=3, n_repeats=1, random_state=0).data
    model = copy.deepcopy(video_model).set_params(histogrambayesclassifier__reject=0.05)
    is_gesture = np.arange(len(new_gestures.data) + len(walks)) < len(new_gestures.data)
    assert roc_auc_score(is_gesture, model.score_samples([*new_gestures.data, *walks])) > 0.95
    assert np.mean(model.predict(walks) == "unknown") > 0.8
    assert np.mean(model.predict(new_gestures.data) == "unknown") < 0.3


def test_a_large_training_set_is_sampled_for_the_threshold(monkeypatch):
    monkeypatch.setattr(_strangeness, "_MOST_REFERENCES", 10)
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 20)
    bags = [rng.normal(label, size=(100, 3)) for label in y]
    classifier = HistogramBayesClassifier(reject=0.1, random_state=0).fit(bags, y)
    assert np.isfinite(classifier.left_out_.familiarity).sum() == 10
    assert classifier.predict([rng.normal(9, size=(100, 3))]).tolist() == ["unknown"]
