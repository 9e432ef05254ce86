import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skaction import MotionHistogram, PoseletBank, load_model, presets, save_model
from skaction.inspection import latent_poses, probability_maps
from skaction.timeline import segment

STORED = Path(__file__).parent / "models"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.skops"


def test_the_stored_video_model_gives_its_predictions():
    segmenter = load_model(STORED / "format1_video.skops")
    with np.load(STORED / "format1.npz") as stored:
        clips, expected = stored["clips"], stored["probabilities"]
    assert_allclose(segmenter.model.predict_proba(clips), expected, atol=0.02)
    labels = segmenter.model.classes_[expected.argmax(axis=1)]
    assert probability_maps(segmenter.model, clips[0]).label == labels[0]
    assert [interval.label for interval in segment(segmenter, clips[0])] == [labels[0]]
    assert segmenter.model[-1].partial_fit(segmenter.model[0].transform(clips), labels)


def test_the_stored_still_model_gives_its_predictions():
    model = load_model(STORED / "format1_still.skops")
    with np.load(STORED / "format1.npz") as stored:
        assert_allclose(model.decision_function(stored["images"]), stored["scores"], atol=0.02)
        assert_allclose(latent_poses(model, stored["images"]).joints, stored["joints"], atol=1)


def test_every_kind_of_model_survives(video_model, gestures, still_model, stills, path):
    clips = gestures.data[:8], gestures.target[:8]
    joints = {"poseletbank__joints": stills.joints}
    search = GridSearchCV(video_model, {"histogrambayesclassifier__alpha": [0.1]}, cv=2)
    cases = [
        (video_model, "predict_proba", clips[0]),
        (presets.chomat1999().fit(*clips), "predict_proba", clips[0]),
        (search.fit(*clips), "predict_proba", clips[0]),
        (make_pipeline(video_model[0], MotionHistogram()).fit(*clips), "transform", clips[0]),
        (still_model, "decision_function", stills.data),
        (presets.yang2010().fit(stills.data, stills.target, **joints), "predict", stills.data),
    ]
    for model, method, X in cases:
        save_model(model, path)
        assert_array_equal(getattr(load_model(path), method)(X), getattr(model, method)(X))


def test_no_path_is_stored(still_model, stills, tmp_path, path):
    X = [tmp_path / f"secret{i}.png" for i in range(20)]
    for name, image in zip(X, stills.data, strict=False):
        Image.fromarray(image).save(name)
    model = clone(still_model).set_params(memory=str(tmp_path / "secret cache"))
    save_model(model.fit(X, stills.target[:20]), path)
    with zipfile.ZipFile(path) as archive:
        assert not any(b"secret" in archive.read(name) for name in archive.namelist())
    assert model.memory is not None


def test_a_failed_write_leaves_the_old_file(still_model, path, monkeypatch):
    path.write_bytes(b"old")

    def fail(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space.*model\.skops"):
        save_model(still_model, path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


def test_damaged_newer_and_foreign_files_are_refused(path):
    content = (STORED / "format1_still.skops").read_bytes()
    flipped = content[:5000] + bytes(100) + content[5100:]
    for bad in (content[: len(content) // 2], flipped, pickle.dumps(PoseletBank())):
        path.write_bytes(bad)
        with pytest.raises(ValueError, match=r"model\.skops is damaged"):
            load_model(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("skaction.json", json.dumps({"format": 99}))
    with pytest.raises(ValueError, match="format 99, from a newer skaction"):
        load_model(path)


def test_code_is_loaded_only_on_request(path):
    model = PoseletBank(features=json.dumps)
    with pytest.raises(ValueError, match=r"json\.dumps"):
        save_model(model, path)
    save_model(model, path, trusted=["json.dumps"])
    with pytest.raises(ValueError, match="not trusted"):
        load_model(path)
    assert load_model(path, trusted=["json.dumps"]).features is json.dumps
