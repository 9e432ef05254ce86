"""Both systems inside scikit-learn's tools."""

import pickle

import numpy as np
import pytest
import sklearn
from media import write_video
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_html_repr

import skaction
from skaction import (
    MotionEnergyTransformer,
    MotionHistogram,
    PoseletActivations,
    PoseletBank,
    load_model,
    save_model,
)
from skaction.inspection import frame_probabilities, latent_poses


def test_video_cross_validates_by_person(video_model, gestures):
    X, y, groups = gestures.data, gestures.target, gestures.groups
    assert cross_val_score(video_model, X, y, groups=groups, cv=LeaveOneGroupOut()).mean() >= 0.9


def test_a_cached_search_fits_the_bank_once_a_fold(still_model, stills, tmp_path, monkeypatch):
    fits, original = [], PoseletBank._fit
    monkeypatch.setattr(PoseletBank, "_fit", lambda *args: fits.append(1) or original(*args))
    model = clone(still_model).set_params(memory=str(tmp_path))
    search = GridSearchCV(model, {"latentposeclassifier__C": [0.1, 1, 10]}, cv=2)
    search.fit(stills.data, stills.target, poseletbank__joints=stills.joints)
    assert len(fits) == 3
    assert_array_equal(latent_poses(search, stills.data).labels, search.predict(stills.data))


def test_joints_are_routed_without_set_up(still_model, stills):
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(still_model, {"latentposeclassifier__C": [1]}, cv=2)
        search.fit(stills.data, stills.target, joints=stills.joints)
    assert search.best_estimator_[0].supervision_ == "joints"
    assert_array_equal(*(m.decision_function(stills.data) for m in (search, still_model)))


def test_the_cache_notices_a_file_overwritten_in_place(
    video_model, gestures, tmp_path, monkeypatch
):
    X = [write_video(tmp_path / f"{i}.mp4", gestures.data[i]) for i in range(4)]
    reads, original = [], MotionEnergyTransformer._settings
    monkeypatch.setattr(
        MotionEnergyTransformer, "_settings", lambda t: reads.append(1) or original(t)
    )
    model, y = clone(video_model).set_params(memory=str(tmp_path / "cache")), list("abab")
    model.fit(X, y)
    n_reads = len(reads)
    model.fit(X, y)
    assert len(reads) == n_reads
    write_video(X[0], gestures.data[5])
    assert_array_equal(*(m.fit(X, y).predict_proba(X) for m in (model, clone(video_model))))


def test_calibration_works_with_joints_inspection_and_saving(still_model, stills, tmp_path):
    calibrated = CalibratedClassifierCV(still_model, method="temperature", ensemble=False, cv=2)
    calibrated.fit(stills.data, stills.target, poseletbank__joints=stills.joints)
    save_model(calibrated, tmp_path / "model.skops")
    loaded, X = load_model(tmp_path / "model.skops"), stills.data[:10]
    assert_allclose(loaded.predict_proba(X).sum(axis=1), 1)
    assert_array_equal(loaded.predict_proba(X), calibrated.predict_proba(X))
    pose = latent_poses(loaded, X)
    assert_array_equal(pose.labels, loaded.predict(X))
    assert set(pose.poselet_actions.ravel()) <= set(stills.target)
    assert np.isfinite(pose.joints).all()


def test_pickling_freezing_and_html(video_model, gestures, still_model, stills):
    for model, X in ((video_model, gestures.data[:4]), (still_model, stills.data[:9])):
        assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
        assert type(model[-1]).__name__ in estimator_html_repr(model)
    frozen, clip = FrozenEstimator(video_model), gestures.data[0]
    assert_array_equal(*(frame_probabilities(m, clip).probabilities for m in (frozen, video_model)))


def test_features_that_a_user_pickled_outlive_their_files(gestures, tmp_path):
    path, transformer = write_video(tmp_path / "a.mp4", gestures.data[0]), MotionEnergyTransformer()
    fields = transformer.fit_transform([path])
    pickled_fields, pickled_transformer = pickle.dumps(fields), pickle.dumps(transformer)
    write_video(path, gestures.data[1])
    assert_array_equal(pickle.loads(pickled_fields)[0].measures, fields[0].measures)
    assert b"a.mp4" not in pickled_transformer
    assert pickle.loads(pickled_transformer).height == 96


def test_both_matrix_pipelines_give_named_columns(gestures, stills):
    pytest.importorskip("pandas")
    video = make_pipeline(MotionEnergyTransformer(), MotionHistogram(n_trees=1, depth=2))
    still = make_pipeline(PoseletBank(), PoseletActivations())
    for model, data in ((video, gestures), (still, stills)):
        X, y = data.data[:10], data.target[:10]
        for table in (model.set_output(transform="pandas").fit_transform(X, y), model.transform(X)):
            assert list(table.columns) == list(model.get_feature_names_out())
            assert len(table) == 10


def test_every_public_name_resolves():
    assert {"PoseletBank", "BackboneFeatures", "timeline"} <= set(skaction.__all__)
    for name in skaction.__all__:
        assert getattr(skaction, name).__name__.rpartition(".")[2] == name
