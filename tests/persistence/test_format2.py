"""Stored models of format 2, with what they predicted when saved. They are never regenerated."""

from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

from skaction import load_model
from skaction.inspection import latent_poses

STORED = Path(__file__).parent.parent / "models"
INPUTS, RESULTS = (dict(np.load(STORED / f"{name}.npz")) for name in ("format1", "format2_results"))
# On another processor, rounding may move a few points to a neighbouring cell.
TOLERANCE = 0.02


def test_the_stored_video_model_gives_its_predictions():
    segmenter, clips = load_model(STORED / "format2_video.skops"), INPUTS["clips"]
    model = segmenter.model
    assert_allclose(model.predict_proba(clips), RESULTS["video_probabilities"], atol=TOLERANCE)
    assert_allclose(model.score_samples(clips), RESULTS["video_scores"], atol=TOLERANCE)
    assert model.predict([0 * clips[0]]).tolist() == ["unknown"]
    assert_allclose(segmenter.threshold_, 0.198, atol=1e-3)


def test_the_stored_still_model_gives_its_predictions():
    model, images = load_model(STORED / "format2_still.skops"), INPUTS["images"]
    assert_allclose(model.predict_proba(images), RESULTS["still_probabilities"], atol=TOLERANCE)
    assert_allclose(model.score_samples(images), RESULTS["still_scores"], atol=TOLERANCE)
    assert_allclose(latent_poses(model, images).joints, RESULTS["still_joints"], atol=1)


def test_the_stored_timeline_model_gives_its_intervals():
    model = load_model(STORED / "format2_timeline.skops")
    (found,) = model.predict([np.concatenate(INPUTS["clips"])])
    assert [interval.label for interval in found] == RESULTS["timeline_labels"].tolist()
    numbers = [(interval.start, interval.stop, interval.score) for interval in found]
    assert_allclose(numbers, RESULTS["timeline_numbers"], atol=TOLERANCE)
