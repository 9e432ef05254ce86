import io
import json
import os
import pickle
import re
import subprocess
import sys
import types
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.stats import loguniform, randint
from sklearn.base import clone
from sklearn.ensemble import (
    ExtraTreesClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    HalvingRandomSearchCV,
    RandomizedSearchCV,
    StratifiedKFold,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline

from skaction import (
    HistogramBayesClassifier,
    LatentPoseClassifier,
    MotionHistogram,
    PoseletBank,
    load_model,
    presets,
    save_model,
)
from skaction.timeline import segment

STORED = Path(__file__).parent.parent / "models"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.skops"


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


def usual_wrappers():
    ours, linear = HistogramBayesClassifier(depth=3, random_state=0), LatentPoseClassifier()
    distributions = {"alpha": loguniform(0.01, 1), "n_trees": randint(1, 3)}
    scoring = {"f2": make_scorer(fbeta_score, beta=2), "mcc": "matthews_corrcoef", "auc": "roc_auc"}
    folds = StratifiedKFold(2, shuffle=True, random_state=np.random.RandomState(0))
    members = [("ours", ours), ("linear", linear), ("forest", RandomForestClassifier(3))]
    return [
        HalvingGridSearchCV(ours, {"alpha": [0.1, 1]}, cv=2),
        HalvingRandomSearchCV(ours, distributions, n_candidates=2, cv=2, min_resources=20),
        RandomizedSearchCV(ours, distributions, n_iter=2, scoring=scoring, refit="f2", cv=folds),
        make_pipeline(MotionHistogram(depth=2), ExtraTreesClassifier(3)),
        StackingClassifier(members, cv=2),
        VotingClassifier(members, voting="soft"),
        TunedThresholdClassifierCV(linear, cv=2),
    ]


@pytest.mark.parametrize("model", usual_wrappers(), ids=lambda model: type(model).__name__)
def test_the_usual_wrappers_need_no_trust(model, path):
    X, y = np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 2
    save_model(model.fit(X + y[:, None], y), path)
    loaded = load_model(path)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert clone(loaded).fit(X + y[:, None], y).score(X + y[:, None], y) > 0.6


def test_a_file_names_only_public_classes_and_loads_without_skops(still_model, video_model, path):
    for model in (still_model, GridSearchCV(video_model, {}), video_model):
        save_model(model, path)
        with zipfile.ZipFile(path) as archive:
            text = (archive.read("skaction.json") + archive.read("schema.json")).decode()
        assert "skaction.PoseletBank" in text or "skaction.MotionEnergyTransformer" in text
        assert not re.search(r"skaction[\w.]*\._", text)
    program = "import sys, skaction; skaction.load_model(sys.argv[1]); exit('skops' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == 0


def test_thumbnails_are_stored_only_on_request(still_model, path):
    save_model(still_model, path)
    assert not any(map(len, load_model(path)[0].member_patches_))
    with zipfile.ZipFile(path) as archive:
        assert not any("thumbnail" in name for name in archive.namelist())
    save_model(still_model, path, thumbnails=True)
    assert_array_equal(load_model(path)[0].member_patches_[3], still_model[0].member_patches_[3])


def test_labels_and_columns_from_pandas_survive(path):
    pd = pytest.importorskip("pandas")
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)), columns=["a", "b"])
    model = LatentPoseClassifier(class_weight={"x": 2}).fit(X, pd.Series(["x", "y"] * 10))
    save_model(model, path)
    assert_array_equal(load_model(path).predict(X), model.predict(X))
    assert load_model(path).feature_names_in_.tolist() == ["a", "b"]


class Noting(HistogramBayesClassifier):
    def fit(self, X, y):
        self.note_ = len(y)
        return super().fit(X, y)


def test_a_subclass_keeps_its_own_attributes(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "own", types.SimpleNamespace(Noting=Noting))
    monkeypatch.setattr(Noting, "__module__", "own")
    X = np.random.default_rng(0).normal(size=(20, 2))
    model = Noting().fit(X, np.arange(20) % 2)
    with pytest.raises(ValueError, match=r"holds own\.Noting"):
        save_model(model, path)
    save_model(model, path, trusted=[Noting])
    loaded = load_model(path, trusted=[Noting])
    assert (loaded.note_, loaded.predict(X).tolist()) == (20, model.predict(X).tolist())


def test_what_could_not_be_loaded_is_not_saved(path):
    model = LatentPoseClassifier().fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    model.coef_[0] = np.nan
    with pytest.raises(ValueError, match=r"not saved.*coef holds nan"):
        save_model(model, path)
    forest = RandomForestClassifier(1, bootstrap=False).fit([[0], [1]], [0, 1])
    forest.estimators_[0].tree_.children_left[0] = 99
    with pytest.raises(ValueError, match="names a node"):
        save_model(forest, path)
    assert not path.exists()


def spoil(array, rng):
    """Return an array with another shape, or with one value that no model has."""
    if array.dtype.kind not in "iuf" or rng.random() < 0.3:
        return array[..., :-1] if rng.random() < 0.5 else array[None]
    wrong = [np.nan, -np.inf] if array.dtype.kind == "f" else [-(2**33), 2**33, 250, -2]
    array = array.astype(type(wrong[0]))
    array.flat[rng.integers(array.size)] = rng.choice(wrong)
    return array


@pytest.mark.parametrize("name", ["segmenter", "chomat1999", "histogram", "still", "activations"])
def test_a_spoilt_array_is_refused_or_does_no_harm(name, path):
    save_model(load_model(STORED / f"format1_{name}.skops"), path)
    with zipfile.ZipFile(path) as archive, np.load(STORED / "format1.npz") as inputs:
        members = {member: archive.read(member) for member in archive.namelist()}
        X = inputs["images" if name in ("still", "activations") else "clips"][:1]
    rng, outcomes = np.random.default_rng(0), []
    for victim in [member for member in members if member.startswith("arrays/")] * 2:
        spoilt = io.BytesIO()
        np.save(spoilt, spoil(np.load(io.BytesIO(members[victim])), rng))
        with zipfile.ZipFile(path, "w") as archive:
            for member, content in (members | {victim: spoilt.getvalue()}).items():
                archive.writestr(member, content)
        try:
            model = load_model(path)
        except ValueError as error:
            outcomes.append("is damaged" in str(error))
            continue
        outcomes.append(False)
        if name == "segmenter":
            assert all(np.isfinite(interval.score) for interval in segment(model, X[0]))
        else:
            result = model.transform(X) if name == "histogram" else model.predict_proba(X)
            assert np.isfinite(result).all(), victim
    assert np.mean(outcomes) > 0.8
