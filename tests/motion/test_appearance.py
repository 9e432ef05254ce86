import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy.fft import dctn
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.pipeline import make_pipeline

from skaction import (
    HistogramBayesClassifier,
    HOGFeatures,
    MotionEnergyTransformer,
    MotionField,
    PatchFeatures,
    load_model,
    save_model,
)
from skaction._learn.rows import TrainingRows
from skaction.features import TextureFeatures
from skaction.inspection import probability_maps
from skaction.motion._appearance import _pool_where_moving
from skaction.motion._field import Appearance
from skaction.motion._looks import Looks


def make_model(**parameters):
    classifier = HistogramBayesClassifier(random_state=0)
    return make_pipeline(MotionEnergyTransformer(**parameters), classifier)


def postures(n_each, seed):
    """Clips of a bar that stands or lies, and does not move."""
    rng, clips, labels = np.random.default_rng(seed), [], ["stand", "lie"] * n_each
    for label in labels:
        frame = rng.integers(90, 110, (48, 48, 3), dtype=np.uint8)
        frame[4:44, (left := rng.integers(16, 24)) : left + 8] = 230
        clips.append(np.stack([frame if label == "stand" else frame.transpose(1, 0, 2)] * 10))
    return clips, labels


def test_the_texture_kernel_equals_a_cosine_transform():
    image = np.random.default_rng(0).integers(256, size=(18, 22, 3), dtype=np.uint8)
    colours = image @ np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]]).T
    spectra = dctn(
        sliding_window_view(colours, (4, 4), (0, 1))[::2, ::2], axes=(3, 4), norm="ortho"
    )
    flat = np.abs(spectra.reshape(8, 10, 3, 16))
    responses = np.dstack([flat[:, :, 0, 1:], flat[:, :, 1, [1, 4, 5]], flat[:, :, 2, [1, 4, 5]]])
    contrast = np.sqrt(np.square(responses).sum(axis=2, keepdims=True) + 16 * 14**2)
    expected = np.sqrt(responses / contrast).reshape(4, 2, 5, 2, 21).mean(axis=(1, 3)) - 0.17
    dense, (summary,) = TextureFeatures().describe(image)
    assert_allclose(dense[..., :21], expected, atol=1e-3)
    assert_allclose(TextureFeatures().describe(image[:, ::-1])[1][0], summary, atol=1e-3)


@pytest.mark.parametrize(
    "appearance",
    ["texture", HOGFeatures((32, 32)), PatchFeatures((32, 32), n_components=8, n_colours=8)],
    ids=lambda value: type(value).__name__,
)
def test_postures_are_told_apart_without_any_motion(appearance, tmp_path):
    X, y = postures(4, seed=1)
    model = make_model(appearance=appearance).fit(*postures(5, seed=0))
    assert model.predict(X).tolist() == y
    save_model(model, tmp_path / "model.skops")
    assert_array_equal(
        load_model(tmp_path / "model.skops").predict_proba(X), model.predict_proba(X)
    )


def test_a_map_is_pooled_by_the_motion_at_each_place():
    rng = np.random.default_rng(0)
    dense, motion = rng.standard_normal((6, 4, 5), np.float32), rng.random((3, 2), np.float32)
    weights = np.kron(motion, np.ones((2, 2))).ravel()
    halves = np.dstack([dense.clip(min=0), dense.clip(max=0)]).reshape(24, 10)
    expected = np.sqrt(np.average(halves**2, axis=0, weights=weights))
    assert_allclose(_pool_where_moving(dense, motion), expected, rtol=1e-4)


def test_a_callable_sees_a_few_frames_of_a_long_clip(gestures):
    seen = []
    transformer = MotionEnergyTransformer(
        appearance=lambda p: seen.append(p.shape) or p[::40, ::40]
    )
    (field,) = transformer.transform([np.concatenate(gestures.data[:8])])
    assert seen == [(120, 80, 3)] * 4
    assert len(field.appearance.vector) == sum(field.appearance.sizes)


def test_blank_clips_and_motion_alone_have_nothing_to_learn_from():
    X, y = postures(2, seed=0)
    for model, clips in ((make_model(appearance=None), X), (make_model(), [0 * x for x in X])):
        with pytest.raises(ValueError, match="Nothing moves in any"):
            model.fit(clips, y)


def test_clips_that_share_a_room_are_left_out_together_but_not_those_that_share_an_action():
    rng, people, y = np.random.default_rng(0), np.arange(96) // 12, np.arange(96) % 3
    rows, centres = TrainingRows.of_samples(y, 3), 3 * rng.normal(size=(8, 20))

    def rooms(vectors):
        vectors = (vectors + 0.1 * rng.normal(size=vectors.shape)).astype(np.float32)
        return Looks(vectors, np.ones(96, bool), (20,)).rooms(rows)

    assert adjusted_rand_score(people, rooms(centres[people])) == 1
    by_action = rooms(centres[y])
    assert all(len(set(by_action[y == action])) > 2 for action in range(3))


@pytest.mark.parametrize("cue", ["room", "action"])
def test_appearance_helps_if_it_shows_the_action_and_does_no_harm_otherwise(cue):
    """In a room of their own, each person has a habit for each action that no one else has."""
    rng, people, y = np.random.default_rng(0), np.arange(144) // 12, np.arange(144) // 4 % 3
    layout = MotionEnergyTransformer(context=()).transform(postures(1, seed=0)[0])[0].layout
    habits = rng.normal(size=(36, 20))
    vectors = rng.normal(size=(12, 20))[people] + habits[np.arange(144) // 4]
    if cue == "action":
        vectors = habits[y] + 0.5 * rng.normal(size=vectors.shape)
    measures = rng.normal(0.15 * y[:, None, None], size=(144, 60, len(layout.names)))

    def accuracy(appearances):
        place = np.zeros((60, 3)), (0, 0, 48, 48), 1.0, layout
        fields = [
            MotionField(own, *place, appearance=a)
            for own, a in zip(measures, appearances, strict=True)
        ]
        classifier = HistogramBayesClassifier(mirror=False, depth=4, random_state=0)
        return classifier.fit(fields[:72], y[:72]).score(fields[72:], y[72:])

    alone, both = (
        accuracy([None] * 144),
        accuracy([Appearance(v.astype("f4"), (20,)) for v in vectors]),
    )
    assert alone < 0.95
    assert both >= (0.98 if cue == "action" else alone - 0.03)


def test_the_two_cues_add_up_to_the_evidence(video_model, gestures):
    X, y = postures(4, seed=0)
    model = clone(video_model).fit([*gestures.data[:8], *X], [*gestures.target[:8], *y])
    maps = probability_maps(model, X[0])
    assert maps.label == "stand"
    assert not maps.motion_evidence.any()
    maps = probability_maps(model, gestures.data[9])
    assert_allclose(maps.motion_evidence + maps.appearance_evidence, maps.evidence, atol=1e-6)
    odds = np.exp(maps.evidence.sum(axis=(0, 1, 2)))
    assert_allclose(odds / odds.sum(), model.predict_proba([gestures.data[9]])[0], atol=1e-4)


def test_other_actions_and_noise_are_unknown(video_model, gestures, new_gestures):
    is_known = np.isin(gestures.target, ["circle", "zoom in"])
    model = clone(video_model).fit(
        [gestures.data[i] for i in np.flatnonzero(is_known)], gestures.target[is_known]
    )
    noise = np.random.default_rng(0).integers(256, size=(20, 96, 128), dtype=np.uint8)
    scores = model.score_samples(new_gestures.data)
    assert roc_auc_score(np.isin(new_gestures.target, model.classes_), scores) > 0.7
    assert model.score_samples([noise, 0 * noise]).max() < scores.min()
    assert "unknown" not in model.predict([noise])
    model.set_params(histogrambayesclassifier__reject=0.1)
    assert model.predict([noise, gestures.data[is_known.argmax()]]).tolist() == [
        "unknown",
        gestures.target[is_known][0],
    ]
