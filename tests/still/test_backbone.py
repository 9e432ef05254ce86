import importlib.util
import sys

import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from skaction import LatentPoseClassifier, PoseletBank, load_model, save_model
from skaction.inspection import latent_poses
from skaction.still import BackboneFeatures


def test_a_missing_extra_is_named(monkeypatch, stills):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"skaction\[backbone\]"):
        PoseletBank(BackboneFeatures("never-loaded")).fit(stills.data, stills.target)


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs the backbone extra")
def test_the_real_network_sees_each_image_once(stills, new_stills, tmp_path):
    pytest.importorskip("transformers")
    features = BackboneFeatures("facebook/dinov2-small", size=(84, 126))
    network, calls = features.load()[0], []
    model = make_pipeline(PoseletBank(features, random_state=0), LatentPoseClassifier())
    with network.register_forward_hook(lambda *_: calls.append(1)):
        model.fit(stills.data, stills.target, poseletbank__joints=stills.joints)
    assert len(calls) == len(stills.data)
    assert model.score(new_stills.data, new_stills.target) > 0.6
    assert latent_poses(model, new_stills.data[:1]).joints.shape == (1, 14, 2)

    save_model(model, tmp_path / "model.skops")
    assert (tmp_path / "model.skops").stat().st_size < 5e6
    network.save_pretrained(tmp_path / "network")
    loaded, X = load_model(tmp_path / "model.skops"), new_stills.data[:3]
    loaded[0].features_.name = tmp_path / "network"
    assert_allclose(loaded.decision_function(X), model.decision_function(X), atol=1e-4)
