import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skaction import Clip, HistogramBayesClassifier, MotionEnergyTransformer, Person, presets
from skaction.inspection import frame_probabilities, latent_poses, probability_maps, suspect_samples


def test_the_evidence_adds_up_to_the_decision(video_model, new_gestures):
    for clip in new_gestures.data[:4]:
        maps, (expected,) = probability_maps(video_model, clip), video_model.predict_proba([clip])
        odds = np.exp(maps.evidence.sum(axis=(0, 1, 2)))
        assert_allclose(odds / odds.sum(), expected, atol=1e-4)
        assert maps.label == maps.classes[maps.probabilities.mean(axis=(0, 1, 2)).argmax()]
        assert_allclose(maps.probabilities.sum(axis=3), 1, rtol=1e-5)
        assert_allclose(maps.probabilities[~maps.is_moving], 0.25)
        assert not maps.evidence[~maps.is_moving].any()


def test_the_papers_curves_are_means_of_its_maps(gestures, new_gestures):
    model = presets.chomat1999(random_state=0).fit(gestures.data[:8], gestures.target[:8])
    clip = new_gestures.data[0]
    maps, curves = probability_maps(model, clip), frame_probabilities(model, clip)
    assert_allclose(maps.evidence.sum(axis=(0, 1, 2)), model.predict_proba([clip])[0], atol=1e-3)
    assert_array_equal(maps.times, curves.times)
    t = len(maps.times) // 2
    mean = maps.probabilities[t][maps.is_moving[t]].mean(axis=0)
    assert_allclose(mean, curves.probabilities[t], atol=0.1)


def test_maps_are_in_the_sources_pixels_and_seconds(video_model, new_gestures):
    clip = Clip(new_gestures.data[0], start=0.4, box=(10, 5, 110, 90))
    maps = probability_maps(video_model, clip)
    assert maps.extent == (10, 110, 90, 5)
    assert_allclose(maps.times[:2], [0.56, 0.68])


def test_a_still_clip_gets_the_priors(video_model):
    clip = np.zeros((12, 32, 32), np.uint8)
    assert_allclose(probability_maps(video_model, clip).probabilities, 0.25)
    assert_allclose(frame_probabilities(video_model, clip).probabilities, 0.25)


def test_maps_past_the_limit_are_refused(video_model):
    hours = np.broadcast_to(np.uint8(0), (10**7, 96, 128))
    with pytest.raises(ValueError, match="past the limit"):
        probability_maps(video_model, hours)


def test_poses_beat_the_mean_pose(still_model, stills, new_stills):
    pose = latent_poses(still_model, new_stills.data)
    other_side = [5, 4, 3, 2, 1, 0, 11, 10, 9, 8, 7, 6, 12, 13]

    def error(joints):
        both = np.array([joints, joints[:, other_side]]) - new_stills.joints
        return np.linalg.norm(both, axis=3).mean(axis=2).min(axis=0).mean()

    assert_array_equal(pose.labels, still_model.predict(new_stills.data))
    assert error(pose.joints) < 0.9 * error(np.tile(stills.joints.mean(axis=0), (40, 1, 1)))
    scores = still_model.decision_function(new_stills.data)
    lead = (scores.max(axis=1) - scores.mean(axis=1)) * 5 / 4
    assert_allclose(pose.contributions.sum(axis=1), lead, atol=1e-4)


def test_poses_are_in_the_sources_pixels(still_model, new_stills):
    image = new_stills.data[0]
    pose = latent_poses(still_model, [image, Person(image.repeat(3, axis=0).repeat(3, axis=1))])
    assert_allclose(pose.scale[1], 3 * pose.scale[0], rtol=0.05)
    assert_allclose(pose.joints[1], 3 * pose.joints[0], atol=20)


def test_the_wrong_model_is_refused(video_model, still_model, gestures):
    with pytest.raises(TypeError, match="MotionEnergyTransformer"):
        probability_maps(still_model, gestures.data[0])
    with pytest.raises(NotFittedError):
        frame_probabilities(clone(video_model), gestures.data[0])


def test_the_labels_are_those_of_a_wrapper(video_model, gestures, still_model, stills):
    wary = FixedThresholdClassifier(clone(video_model), threshold=1e-9)
    wary.fit(gestures.data[:8], gestures.target[:8] == "circle")
    clip = gestures.data[:8][list(gestures.target).index("zoom in")]
    assert probability_maps(wary, clip).label
    assert not probability_maps(wary.estimator_, clip).label

    wary = FixedThresholdClassifier(clone(still_model), threshold=0.02)
    X = stills.data[:30]
    wary.fit(X, stills.target[:30] == "sitting")
    assert_array_equal(latent_poses(wary, stills.data).labels, wary.predict(stills.data))
    assert (wary.predict(stills.data) != wary.estimator_.predict(stills.data)).any()


def test_a_users_own_first_step_is_applied(video_model, gestures):
    look_up = FunctionTransformer(lambda numbers: [gestures.data[i] for i in numbers])
    model = make_pipeline(look_up, video_model)
    assert probability_maps(model, 3).label == model.predict([3])[0]


def test_suspect_clips_are_listed(gestures):
    X, y = [*gestures.data, np.zeros_like(gestures.data[0])], [*gestures.target, "circle"]
    wrong = y.index("zoom in")
    y[wrong] = "circle"
    model = make_pipeline(MotionEnergyTransformer(), HistogramBayesClassifier(random_state=0))
    suspects = suspect_samples(model.fit(X, y))
    reasons = dict(zip(suspects.indices, suspects.reasons, strict=True))
    assert [reasons[len(X) - 1], reasons[wrong]] == ["empty", "mislabelled"]
