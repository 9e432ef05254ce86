"""Models that skaction 0.1.0 saved, with what they predicted then. They are never regenerated."""

import importlib.util
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose

from skaction import load_model, save_model
from skaction.datasets import make_recording
from skaction.inspection import latent_poses, probability_maps
from skaction.timeline import segment

STORED = Path(__file__).parent.parent / "models"
INPUTS, RESULTS = (dict(np.load(STORED / f"{name}.npz")) for name in ("format1", "format1_results"))


def test_the_stored_video_model_gives_its_predictions():
    segmenter = load_model(STORED / "format1_video.skops")
    with np.load(STORED / "format1.npz") as stored:
        clips, expected = stored["clips"], stored["probabilities"]
    assert_allclose(segmenter.model.predict_proba(clips), expected, atol=0.02)
    labels = segmenter.model.classes_[expected.argmax(axis=1)]
    assert probability_maps(segmenter.model, clips[0]).label == labels[0]
    assert [interval.label for interval in segment(segmenter, clips[0])] == [labels[0]]
    before = segmenter.model[-1].class_count_.sum()
    segmenter.model[-1].partial_fit(
        segmenter.model[0].transform(clips), labels[::-1], sample_weight=50
    )
    assert segmenter.model[-1].class_count_.sum() == before + 2
    assert segmenter.model.predict(clips).tolist() == labels[::-1].tolist()


def test_the_stored_still_model_gives_its_predictions():
    model = load_model(STORED / "format1_still.skops")
    with np.load(STORED / "format1.npz") as stored:
        assert_allclose(model.decision_function(stored["images"]), stored["scores"], atol=0.02)
        assert_allclose(latent_poses(model, stored["images"]).joints, stored["joints"], atol=1)
    assert all(len(patches) for patches in model[0].member_patches_)


@pytest.mark.parametrize(
    ("name", "method", "X"),
    [
        ("chomat1999", "predict_proba", INPUTS["clips"]),
        ("search", "predict_proba", INPUTS["clips"]),
        ("calibrated_video", "predict_proba", INPUTS["clips"]),
        ("histogram", "transform", INPUTS["clips"]),
        ("yang2010", "decision_function", INPUTS["images"]),
        ("calibrated_still", "predict_proba", INPUTS["images"]),
        ("activations", "predict_proba", INPUTS["images"]),
        ("backbone", "decision_function", INPUTS["images"]),
        ("plain_video", "predict_proba", RESULTS["rows"]),
        ("plain_still", "decision_function", RESULTS["rows"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_kind_predicts_as_it_did_also_once_saved_again(name, method, X, tmp_path):
    if name == "backbone" and not importlib.util.find_spec("transformers"):
        pytest.skip("needs the backbone extra")
    if name == "calibrated_video" and tuple(map(int, sklearn.__version__.split(".")[:2])) >= (
        1,
        10,
    ):
        pytest.skip("scikit-learn 1.10 feeds its sigmoids logits, and these were fitted without")
    model = load_model(STORED / f"format1_{name}.skops")
    save_model(model, tmp_path / "again.skops")
    for version in (model, load_model(tmp_path / "again.skops")):
        # On another processor, rounding may move a few points to a neighbouring cell.
        assert_allclose(getattr(version, method)(X), RESULTS[name], atol=0.005)


def test_the_segmenter_keeps_its_threshold_and_its_intervals():
    segmenter = load_model(STORED / "format1_segmenter.skops")
    found = segment(segmenter, make_recording(30, unknown=0.4, random_state=6).video)
    assert segmenter.threshold_ == RESULTS["segmenter_threshold"]
    assert [interval.label for interval in found] == RESULTS["segmenter_labels"].tolist()
    assert_allclose([interval[1:3] for interval in found], RESULTS["segmenter_times"], atol=0.13)
    assert_allclose([interval.score for interval in found], RESULTS["segmenter_scores"], atol=0.02)


def test_a_foreign_files_cache_folder_is_forgotten(tmp_path):
    def with_cache(node):
        if "memory" in node and "steps" in node:
            node["memory"] = {**node["memory"], "content": '"pickles"', "__id__": 1}
        return node

    path = tmp_path / "model.skops"
    with zipfile.ZipFile(STORED / "format1_search.skops") as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            member = old.read(name)
            if name == "schema.json":
                member = json.dumps(json.loads(member, object_hook=with_cache))
                assert "pickles" in member
            new.writestr(name, member)
    search = load_model(path)
    assert search.estimator.memory is search.best_estimator_.memory is None
