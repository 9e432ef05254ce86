import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

from skaction import LatentPoseClassifier, Person, PoseletBank
from skaction.features._pooling import neighbourhoods
from skaction.inspection import latent_poses
from skaction.still._canvas import Canvas
from skaction.still._locator import PersonLocator
from skaction.still._projection import learn_mirroring, project


@pytest.mark.parametrize("mode", ["constant", "edge"])
def test_borders_that_show_nothing_are_ignored(still_model, new_stills, mode):
    photos = new_stills.data[:10]
    framed = [np.pad(photo, ((20, 108), (96, 0), (0, 0)), mode) for photo in photos]
    plain, moved = latent_poses(still_model, photos), latent_poses(still_model, framed)
    assert np.mean(moved.labels == plain.labels) >= 0.9
    assert np.abs(moved.joints - [96, 20] - plain.joints).mean() < 1.5


def test_a_blank_picture_and_a_speck_keep_their_borders():
    picture = np.zeros((100, 100, 3), np.uint8)
    for _ in range(2):
        canvas = Canvas.read(Person(picture), (80, 120), context=0, zoom=3)
        assert canvas.without_borders() == (0, 0, 100, 100)
        picture[50:54, 50:54] = 255


def test_a_plain_backdrop_in_every_photo_is_kept():
    rng, y = np.random.default_rng(0), np.arange(24) % 2
    X = np.zeros((24, 80, 80, 3), np.uint8)
    for image, is_tall, (top, left) in zip(X, y, rng.integers(5, 20, (24, 2)), strict=True):
        image[top : top + (55 if is_tall else 25), left : left + (25 if is_tall else 55)] = 200
    model = make_pipeline(PoseletBank(random_state=0), LatentPoseClassifier()).fit(X[:16], y[:16])
    assert model.score(X[16:], y[16:]) == 1


@pytest.mark.parametrize("has_boxes", [True, False])
def test_the_locator_finds_a_person_far_from_the_middle(has_boxes):
    rng = np.random.default_rng(0)

    def scene(left):
        dense = rng.standard_normal((15, 10, 4), dtype=np.float32)
        dense[3:12, left : left + 3, 0] += 3
        return dense

    lefts = rng.integers(2, 6, size=60)
    boxes = np.array([(left / 10, 0.2, left / 10 + 0.3, 0.8) for left in lefts])
    maps = [scene(left) for left in lefts]
    locator = PersonLocator.learn(maps, boxes if has_boxes else boxes * np.nan, rng)
    assert_allclose(locator(scene(6)), (0.6, 0.2, 0.9, 0.8), atol=0.12)


def test_a_model_trained_with_boxes_singles_out_one_of_two_people():
    rng, y = np.random.default_rng(0), np.arange(24) % 2

    def photo(width, lefts, label):
        pixels = rng.integers(90, 130, (120, width, 3), dtype=np.uint8)
        for left in lefts:
            figure = pixels[20:100, left : left + 40]
            figure //= 4
            figure[rng.integers(4) :: rng.integers(3, 7), :, label] = rng.integers(200, 256)
        return pixels

    # Figures and boxes vary. From identical ones, rounding decides what a shifted crop is called.
    boxes = np.array([20, 20, 60, 100]) + rng.integers(-4, 5, (len(y), 4))
    people = [Person(photo(80, [20], label), box) for label, box in zip(y, boxes, strict=True)]
    model = make_pipeline(PoseletBank(random_state=0), LatentPoseClassifier()).fit(people, y)
    pair = photo(200, [30, 130], 1)
    x0, _, x1, _ = model[0].transform([pair])[0].box
    assert min(abs((x0 + x1) / 2 - middle) for middle in (50, 150)) < 15
    assert x1 - x0 < 70
    assert model.predict([pair, photo(200, [30, 130], 0)]).tolist() == [1, 0]


def test_neighbourhoods_equal_slices_of_the_padded_map():
    dense = np.random.default_rng(0).random((4, 3, 2))
    padded = np.pad(dense, ((2, 2), (2, 2), (0, 0)), "edge")
    for y, x in np.ndindex(4, 3):
        assert_array_equal(neighbourhoods(dense, 5)[y, x], padded[y : y + 5, x : x + 5].ravel())


def test_mirroring_learns_which_channels_change_places():
    plain = np.random.default_rng(0).random((9, 4, 3, 3), dtype=np.float32)
    mirrored = plain[:, :, ::-1][..., [1, 0, 2]] + 1
    mirroring = learn_mirroring(plain[1:], mirrored[1:])
    assert_allclose(project(plain[0, :, ::-1], mirroring), mirrored[0], atol=1e-4)


def test_scale_and_facing_are_those_of_the_best_placement(still_model, new_stills):
    bank, classifier = still_model
    responses, pose = bank.transform(new_stills.data), latent_poses(still_model, new_stills.data)
    assert 0.1 < pose.flipped.mean() < 0.9
    assert len(set(pose.scale)) > 10
    for response, scores in zip(
        responses[:5], classifier.decision_function(responses), strict=False
    ):
        alone = [
            type(response)(own.maps, response.action_scores, own.box, response.layout)
            for own in response.placements
        ]
        assert_allclose(scores, classifier.decision_function(alone).max(axis=0))

    # In a flipped pose, each arm is played by a poselet of the other.
    expected = np.where(pose.flipped[:, None], [0, 1, 3, 2], [0, 1, 2, 3])
    assert_array_equal(bank.layout_.poselet_part[pose.poselets], expected)


def test_only_joints_give_parts_their_names(still_model, stills):
    assert still_model[0].layout_.part_names[1] == "legs"
    joints = stills.joints[:20].copy()
    joints[:, :6] = np.nan
    bank = PoseletBank(thumbnail, joint_maps=False).fit(
        stills.data[:20], stills.target[:20], joints
    )
    assert bank.layout_.part_names == ("upper body", "part 2", "left arm", "right arm")


def thumbnail(image):
    return image[::8, ::8] / 255


def test_a_grey_photo_is_judged_without_colour():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.integers(60, 140, (60, 48, 32, 3), dtype=np.uint8)
    X[y == 1, :, :, 0] += 100  # The plain cue, which grey photos all lack alike.
    X[y == 1, :, :, 1] -= 51
    X[y == 1, 20:28] += 12
    model = make_pipeline(PoseletBank(thumbnail), LatentPoseClassifier(potentials=["global"]))
    grey = (X[40:] @ [0.299, 0.587, 0.114]).round().astype(np.uint8)
    assert model.fit(X[:40], y[:40]).score(grey, y[40:]) > 0.85
    model.set_params(poseletbank__grey=False)
    assert model.fit(X[:40], y[:40]).score(grey, y[40:]) < 0.75


def test_a_failure_within_a_batch_names_its_sample(stills):
    def fussy(image):
        if not image.any():
            raise ValueError("too dark")
        return thumbnail(image)

    bank = PoseletBank(fussy).fit(stills.data[:10], stills.target[:10])
    with pytest.raises(ValueError, match=r"Sample 6.*too dark"):
        bank.transform([*stills.data[:6], np.zeros((32, 32), np.uint8), stills.data[7]])
