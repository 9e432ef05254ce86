import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

from skaction import (
    HOGFeatures,
    LatentPoseClassifier,
    PatchFeatures,
    Person,
    PoseletBank,
    load_model,
    save_model,
)
from skaction.features._base import make_view
from skaction.inspection import evidence_maps, latent_poses
from skaction.still._evidence import EvidenceMap


def assert_explains_the_lead(model, X):
    maps, scores = evidence_maps(model, X), model.decision_function(X)
    lead = np.abs(scores) if scores.ndim == 1 else np.diff(np.sort(scores))[:, -1]
    assert_allclose(maps.evidence.sum(axis=(1, 2)) + maps.constants, lead, atol=1e-4)
    assert_array_equal(maps.labels, model.predict(X))
    assert_allclose(maps.probabilities[:, 0], model.predict_proba(X).max(axis=1), atol=1e-5)
    return maps


def test_the_map_adds_up_to_the_lead(still_model, new_stills):
    photo = new_stills.data[0]
    grey, framed = photo[..., 0], np.pad(photo, ((0, 0), (50, 0), (0, 0)))
    X = [*new_stills.data[:6], grey, framed, Person(photo, (20, 20, 60, 100))]
    maps = assert_explains_the_lead(still_model, X)
    assert maps.extent[-3:].tolist() == [[0, 96, 128, 0], [0, 146, 128, 0], [10, 70, 120, 0]]
    assert not maps.evidence[-2, :, :15].any()
    assert np.abs(maps.constants).mean() < 0.2 * maps.evidence.sum(axis=(1, 2)).mean()


class OwnVectors:
    size = (24, 36)

    def describe(self, image):
        return image[::4, ::4] / 255, [np.sqrt(image.max(axis=(0, 1)).astype(float))]


def thumbnail(image):
    return image.reshape(15, 8, 10, 8, 3).mean(axis=(1, 3))


def spotted(rng, label):
    """Return noise with a spot in the label's colour, and the spot's (x, y)."""
    image = rng.integers(90, 130, (96, 96, 3), dtype=np.uint8)
    x, y = rng.integers(20, 76, size=2)
    image[y - 5 : y + 5, x - 5 : x + 5] = 255 * np.eye(3)[label]
    return image, (x, y)


@pytest.mark.parametrize("features", [None, thumbnail, OwnVectors()], ids=["patches", "rbf", "own"])
def test_the_evidence_lies_on_what_tells_the_classes_apart(features):
    rng, y = np.random.default_rng(0), np.arange(70) % 2
    X, spots = zip(*(spotted(rng, label) for label in y), strict=True)
    model = make_pipeline(PoseletBank(features, grey=False, random_state=0), LatentPoseClassifier())
    maps = assert_explains_the_lead(model.fit(X[:60], y[:60]), X[60:])
    peaks = [np.unravel_index(own.argmax(), own.shape)[::-1] for own in maps.evidence]
    assert np.median(np.linalg.norm(2 * np.array(peaks) - spots[60:], axis=1)) < 10


@pytest.mark.parametrize("features", [PatchFeatures(), HOGFeatures()])
def test_features_place_all_of_a_weighted_sum(features, stills):
    rng, photo = np.random.default_rng(0), stills.data[0]
    view = make_view(features.fit(stills.data[:4], random_state=0).describe(photo))
    weights, mean = rng.standard_normal((2, len(view.descriptor))) / 10
    ends = np.cumsum(view.sizes)[:-1]
    maps = features.place_evidence(photo, np.split(weights, ends), np.split(mean, ends))
    expected = np.add.reduceat(weights * (view.descriptor - mean), [0, *ends])
    assert_allclose([own.sum() for own in maps], expected, rtol=1e-3, atol=1e-2)


def test_a_box_of_evidence_lands_in_its_place():
    evidence = EvidenceMap((100, 0, 148, 96))
    evidence.add(np.array([[8.0, -4.0]]), (110, 20, 114, 24))
    expected = np.zeros((48, 48))
    expected[10:12, 10:14] = 2, 2, -1, -1
    assert_allclose(evidence.values, expected, atol=1e-9)


def test_parts_pooled_at_joints_carry_what_only_they_can_see(tmp_path):
    """The colour at the joints is the label, and the other colour lies elsewhere."""
    rng, y = np.random.default_rng(0), np.arange(90) % 2
    X, joints = rng.integers(90, 130, (90, 120, 80, 3), dtype=np.uint8), np.zeros((90, 14, 2))
    for image, own, label in zip(X, joints, y, strict=True):
        top, other_top = rng.permutation([rng.integers(5, 30), rng.integers(70, 95)])
        left = rng.integers(10, 50)
        image[top : top + 20, left : left + 20] = 200 * np.eye(3)[label] + [0, 0, 255]
        image[other_top : other_top + 20, left : left + 20] = 200 * np.eye(3)[1 - label]
        own[:] = rng.normal((left + 10, top + 10), 2, (14, 2))
    bank = PoseletBank(thumbnail, search=False, mirror=False, random_state=0)
    model = make_pipeline(bank, LatentPoseClassifier(random_state=0))
    model.fit(X[:70], y[:70], poseletbank__joints=joints[:70])
    assert model[-1].vote_shares_[1] >= 0.5
    assert model.score(X[70:], y[70:]) == 1
    assert_explains_the_lead(model, X[70:])
    pose = latent_poses(model, X[70:])
    assert np.abs(pose.joints - joints[70:]).mean() < 5
    assert pose.contributions[:, :-1].sum() > pose.contributions[:, -1].sum()

    trusted = [f"{__name__}.thumbnail"]
    save_model(model, tmp_path / "model.skops", trusted=trusted)
    loaded = load_model(tmp_path / "model.skops", trusted=trusted)
    assert_array_equal(loaded.score_samples(X[70:]), model.score_samples(X[70:]))
