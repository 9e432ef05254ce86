import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from skaction import LatentPoseClassifier, Person, PoseletActivations, PoseletBank, Skeleton
from skaction._learn.rows import TrainingRows
from skaction.inspection import latent_poses
from skaction.still._whole_image import fit_whole_image


def make_model(**parameters):
    bank = PoseletBank(random_state=0, **parameters)
    return make_pipeline(bank, LatentPoseClassifier(random_state=0))


@pytest.mark.parametrize("supervision", ["joints", "partial", "appearance"])
def test_any_share_of_joints_will_do(stills, new_stills, supervision):
    partial = stills.joints.copy()
    partial[::3], partial[1::3, :2] = np.nan, np.nan
    joints = {"joints": stills.joints, "partial": partial, "appearance": None}[supervision]
    model = make_model().fit(stills.data, stills.target, poseletbank__joints=joints)
    assert model[0].supervision_ == supervision
    assert model.score(new_stills.data, new_stills.target) > 0.55


def test_whole_image_vectors_that_are_noise_are_played_down():
    rng, actions = np.random.default_rng(0), np.arange(100) % 2
    descriptors = rng.standard_normal((100, 40), dtype=np.float32)
    descriptors[:, :10] += actions[:, None]
    rows = TrainingRows.of_samples(actions, 2)
    model, _ = fit_whole_image("linear", descriptors, [10, 30], rows, rows.folds(5), 0.5)
    assert descriptors[:, :10].var(axis=0).sum() > 0.9
    assert model.judge(np.r_[np.ones(10), np.zeros(30)])[0].argmax() == 1


def test_the_fitted_poselets_are_described(still_model, new_stills):
    bank = still_model[0]
    (response,) = bank.transform(new_stills.data[:1])
    assert len(response.maps) == len(bank.templates_) == len(bank.member_patches_)
    assert set(response.layout.poselet_part) == {0, 1, 2, 3}
    assert bank.n_members_.min() >= 6
    assert response.mirror is None


def test_training_responses_are_not_optimistic(stills):
    labels = np.random.default_rng(0).permutation(stills.target)
    bank = PoseletBank(random_state=0)

    def accuracy(responses):
        return np.mean(bank.classes_[[r.action_scores.argmax() for r in responses]] == labels)

    assert accuracy(bank.fit_transform(stills.data, labels)) < 0.4
    assert accuracy(bank.transform(stills.data)) > 0.8


def test_files_floats_and_boxes_agree(still_model, new_stills, tmp_path):
    image = new_stills.data[0]
    Image.fromarray(image).save(tmp_path / "a.png")
    X = [image, image / 255, tmp_path / "a.png", Person(image, (-5, -5, 500, 500))]
    scores = still_model.decision_function(X)
    assert_allclose(scores, scores[[0] * 4], atol=1e-5)


def test_mirror_classes_stay_apart_and_a_class_of_three_fits():
    rng = np.random.default_rng(0)

    def draw(label):
        image = rng.integers(100, 140, (60, 40, 3), dtype=np.uint8)
        left = {"left": 2, "right": 26, "both": 14}[label] + rng.integers(3)
        image[20:40, left : left + 10] = 255
        return image

    y = ["left", "right"] * 10 + ["both"] * 3
    model = make_model().fit(list(map(draw, y)), y)
    assert model[0].layout_.mirrored_classes[1:].tolist() == [-1, -1]
    assert model.predict(list(map(draw, y))).tolist() == y


def test_a_mirror_dict_without_pairs_keeps_every_label(stills):
    bank = PoseletBank(mirror={}).fit(stills.data[:20], stills.target[:20])
    assert bank.layout_.mirrored_classes.tolist() == [0, 1, 2, 3, 4]


def test_any_callable_and_any_tree_will_do(stills):
    lsp = Skeleton.lsp()
    chain = [("upper body", "legs"), ("legs", "left arm"), ("left arm", "right arm")]
    skeleton = Skeleton(lsp.joints, lsp.pairs, lsp.parts, chain)
    model = make_model(features=lambda image: image[::8, ::8] / 255, skeleton=skeleton)
    model.fit(stills.data, stills.target, poseletbank__joints=stills.joints)
    assert model[-1].layout_.parents == (-1, 0, 1, 2)
    assert latent_poses(model, stills.data[:2]).boxes.shape == (2, 4, 4)


def test_cocos_third_column_marks_unknown_joints(stills):
    joints = np.dstack([stills.joints[:, np.arange(17) % 14], np.full((80, 17), 2)])
    joints[::2] = 0
    assert PoseletBank().fit(stills.data, stills.target, joints).supervision_ == "partial"
    with pytest.raises(ValueError, match="LSP's two releases"):
        PoseletBank().fit(stills.data, stills.target, joints[:, :14])


def test_any_estimator_can_follow_the_activations(stills, new_stills):
    model = make_pipeline(
        PoseletBank(random_state=0), PoseletActivations(), LogisticRegression(max_iter=1000)
    )
    assert model.fit(stills.data, stills.target).score(new_stills.data, new_stills.target) > 0.5
    assert len(model[1].get_feature_names_out()) == model[2].n_features_in_


def test_workers_do_not_change_the_result(still_model, stills):
    model = make_model(n_jobs=2).set_params(latentposeclassifier__n_jobs=2)
    model.fit(stills.data, stills.target, poseletbank__joints=stills.joints)
    assert_array_equal(*(m.decision_function(stills.data) for m in (model, still_model)))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.zeros((32, 32, 7)), "shape"),
        (np.full((32, 32), np.nan), "NaN"),
        (np.zeros((8, 8, 3)), "too small"),
        (np.full((32, 32), 200.0), r"0\.\.1"),
    ],
)
def test_bad_images_are_named(still_model, stills, bad, message):
    with pytest.raises(ValueError, match=f"Sample 1.*{message}"):
        still_model.predict([stills.data[0], bad])


def test_joints_of_the_wrong_length_are_refused(stills):
    with pytest.raises(ValueError, match="each of 80 samples, got 79"):
        PoseletBank().fit(stills.data, stills.target, stills.joints[1:])
    with pytest.raises(ValueError, match=r"Sample 79.*\(13, 2\)"):
        PoseletBank().fit(stills.data, stills.target, [*stills.joints[1:], np.zeros((13, 2))])


def test_the_poselets_alone_tell_the_actions_apart(stills, new_stills):
    model = make_model().set_params(latentposeclassifier__potentials=("appearance",))
    model.fit(stills.data, stills.target, poseletbank__joints=stills.joints)
    assert model.score(new_stills.data, new_stills.target) > 0.5


def test_identical_photos_with_different_labels_are_refused(stills):
    with pytest.raises(ValueError, match="12 of 12 samples are identical"):
        PoseletBank().fit([stills.data[0], stills.data[1]] * 6, list("abc") * 4)


def test_groups_and_weights_reach_the_cross_fitting(stills):
    X, y = list(stills.data[:20]) * 2, np.tile(np.random.default_rng(0).permutation(20) % 4, 2)
    bank = PoseletBank(mirror=False, random_state=0)

    def accuracy(**metadata):
        responses = bank.fit_transform(X, y, **metadata)[:20]
        return np.mean([r.action_scores.argmax() for r in responses] == y[:20])

    assert accuracy() > 0.8
    assert accuracy(groups=np.arange(40) % 20) < 0.5
    assert accuracy(sample_weight=np.arange(40) < 20) < 0.5


def test_an_object_with_some_members_of_features_will_do(stills):
    class Thumbnails:
        size = (24, 32)

        def fit(self, images, random_state):
            self.mean = np.mean(images)

        def describe(self, image):
            return image[::4, ::4] - self.mean, [image.mean(axis=0)]

    bank = PoseletBank(Thumbnails()).fit(stills.data[:20], stills.target[:20])
    assert bank.layout_.grid == (8, 6)
    assert not hasattr(bank.features, "mean")
