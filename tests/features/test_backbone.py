import importlib.util
import json
import multiprocessing
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from skaction import LatentPoseClassifier, PoseletBank, load_model, save_model
from skaction.inspection import latent_poses
from skaction.still import BackboneFeatures

needs_torch = pytest.mark.skipif(
    not importlib.util.find_spec("transformers"), reason="needs the backbone extra"
)
TINY = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 16,
}
PICTURE = np.random.default_rng(0).integers(256, size=(96, 64, 3), dtype=np.uint8)


def test_a_missing_extra_is_named(monkeypatch, stills):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"skaction\[backbone\]"):
        PoseletBank(BackboneFeatures("never-loaded")).fit(stills.data, stills.target)


@needs_torch
def test_the_real_network_sees_each_image_once(stills, new_stills, tmp_path):
    features = BackboneFeatures("facebook/dinov2-small", size=(84, 126), precision="float32")
    network, calls = features.load()[0], []
    model = make_pipeline(PoseletBank(features, random_state=0), LatentPoseClassifier())
    with network.register_forward_hook(lambda *io: calls.append(len(io[-1].last_hidden_state))):
        model.fit(stills.data, stills.target, poseletbank__joints=stills.joints)
    assert calls == [4] * 20
    assert model.score(new_stills.data, new_stills.target) > 0.6
    assert latent_poses(model, new_stills.data[:1]).joints.shape == (1, 14, 2)

    save_model(model, tmp_path / "model.skops")
    assert (tmp_path / "model.skops").stat().st_size < 5e6
    network.save_pretrained(tmp_path / "network")
    loaded, X = load_model(tmp_path / "model.skops"), new_stills.data[:3]
    loaded[0].features_.name = tmp_path / "network"
    assert_allclose(loaded.decision_function(X), model.decision_function(X), atol=1e-4)


def save_network(folder, kind="vit", seed=0, **settings):
    import torch
    from transformers import AutoConfig, AutoModel

    torch.manual_seed(seed)
    AutoModel.from_config(AutoConfig.for_model(kind, **settings or TINY)).save_pretrained(folder)
    return folder


@needs_torch
def test_swapped_weights_are_noticed(stills, tmp_path):
    features = BackboneFeatures(save_network(tmp_path / "network"), size=(32, 48))
    model = make_pipeline(PoseletBank(features), LatentPoseClassifier())
    save_model(model.fit(stills.data[:20], stills.target[:20]), tmp_path / "model.skops")
    save_network(tmp_path / "network", seed=1)
    with pytest.raises(ValueError, match="not those that this model was fitted with"):
        load_model(tmp_path / "model.skops").predict(stills.data[:1])


@needs_torch
def test_a_convolutional_network_serves_and_others_are_refused_by_name(tmp_path):
    stages = {"hidden_sizes": [4, 4, 8, 8], "depths": [1] * 4}
    assert BackboneFeatures(save_network(tmp_path / "a", "convnext", **stages))(PICTURE).shape == (
        3,
        2,
        8,
    )
    unfit = {
        "swin": {"embed_dim": 8, "depths": [1, 1], "num_heads": [1, 1]},
        "vit_mae": TINY,
        "bert": TINY,
    }
    for kind, settings in unfit.items():
        with pytest.raises(ValueError, match=f"a {kind} network, cannot serve"):
            BackboneFeatures(save_network(tmp_path / kind, kind, **settings)).load()


@needs_torch
def test_a_configuration_leads_to_no_kernel_and_no_pickle(tmp_path, monkeypatch):
    import torch
    from transformers import modeling_utils

    def refuse(*args, **kwargs):
        raise AssertionError("foreign code was reached")

    expected = BackboneFeatures(save_network(tmp_path / "plain"))(PICTURE)
    folder = save_network(tmp_path / "odd")
    config = json.loads((folder / "config.json").read_text())
    config.update(_attn_implementation="some/kernel", transformers_weights="adapter_model.bin")
    (folder / "config.json").write_text(json.dumps(config))
    torch.save({}, folder / "adapter_model.bin")
    monkeypatch.setattr(torch, "load", refuse)
    monkeypatch.setattr(modeling_utils, "lazy_import_flash_attention", refuse)
    assert_allclose(BackboneFeatures(folder)(PICTURE), expected)

    (folder / "model.safetensors").unlink()
    with pytest.raises(ValueError, match=r"has no model\.safetensors"):
        BackboneFeatures(folder).load()


@needs_torch
@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_may_use_the_network():
    features = BackboneFeatures()
    expected = features(PICTURE)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_allclose(pool.apply_async(features, (PICTURE,)).get(120), expected, atol=0.5)
