import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skaction import LatentPoseClassifier, PoseletBank, load_model, save_model
from skaction.inspection import suspect_samples

NOISE = np.random.default_rng(0).integers(256, size=(128, 96, 3), dtype=np.uint8)
BLANK = np.full_like(NOISE, 128)


def test_blank_and_noise_are_least_familiar_and_rejected(still_model, stills, new_stills):
    scores = still_model.score_samples([BLANK, NOISE, *new_stills.data])
    assert scores[:2].max() < scores[2:].min()
    wary = clone(still_model).fit(stills.data, stills.target, poseletbank__groups=stills.groups)
    wary.set_params(latentposeclassifier__reject=0.1)
    is_unknown = wary.predict([BLANK, NOISE, *new_stills.data]) == "unknown"
    assert is_unknown[:2].all()
    assert is_unknown[2:].mean() < 0.3
    with pytest.raises(ValueError, match="reject must be"):
        LatentPoseClassifier(reject=1).fit([[0], [1]], [0, 1])


def test_suspect_photos_are_listed_also_by_a_stored_model(stills, tmp_path):
    X, y = list(stills.data), stills.target.copy()
    X[3], X[7], X[11] = BLANK, NOISE, NOISE[:16, :12].repeat(8, axis=0).repeat(8, axis=1)
    wrong = np.flatnonzero(y == "sitting")[-4:]
    y[wrong] = "running", "walking", "golf", "dancing"
    model = make_pipeline(PoseletBank(grey=False, random_state=0), LatentPoseClassifier())
    save_model(model.fit(X, y), tmp_path / "model.skops")
    suspects = suspect_samples(load_model(tmp_path / "model.skops"))
    assert_array_equal(suspects.indices, suspect_samples(model).indices)
    reasons = dict(zip(suspects.indices, suspects.reasons, strict=True))
    assert [reasons[3], reasons[7], reasons[11]] == ["empty", "empty", "unusual"]
    is_planted = np.isin(suspects.indices, wrong)
    assert is_planted.sum() >= 2
    assert set(suspects.reasons[is_planted]) == {"mislabelled"}
    assert set(suspects.suggestions[is_planted]) == {"sitting"}
    assert len(reasons) < 12


def test_suspects_need_left_out_scores():
    X, y = np.repeat([[-1.0], [1.0]], 10, axis=0), np.repeat([1, 2], 10)
    search = GridSearchCV(LatentPoseClassifier(), {"C": [1]}, cv=2).fit(X, y)
    assert not len(suspect_samples(search).indices)
    assert not len(suspect_samples(LatentPoseClassifier().fit([[0], [1]], [0, 1])).indices)
    with pytest.raises(ValueError, match="LogisticRegression has no scores"):
        suspect_samples(LogisticRegression().fit(X, y))
