import importlib.util
import json
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skaction import Person
from skaction.people import PersonDetector, find_people, track_people
from skaction.people._boxes import overlaps

needs_torch = pytest.mark.skipif(
    not importlib.util.find_spec("transformers"), reason="needs the people extra"
)
PICTURE = np.random.default_rng(0).integers(256, size=(90, 130, 3), dtype=np.uint8)
RESNET = {"embedding_size": 8, "hidden_sizes": [8] * 4, "depths": [1] * 4}
TRANSFORMER = {
    "d_model": 32,
    "num_queries": 6,
    **{f"{half}_layers": 2 for half in ("encoder", "decoder")},
    **{f"{half}_ffn_dim": 16 for half in ("encoder", "decoder")},
}


def save_detector(folder, kind):
    import torch
    from transformers import AutoConfig, AutoModelForObjectDetection

    if kind == "yolos":
        settings = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
        settings |= {"intermediate_size": 16, "image_size": [64, 64], "num_detection_tokens": 6}
    elif kind == "rt_detr":
        backbone = AutoConfig.for_model("rt_detr_resnet", out_indices=[2, 3, 4], **RESNET)
        settings = {**TRANSFORMER, "encoder_hidden_dim": 32, "decoder_in_channels": [32] * 3}
        settings |= {"backbone_config": backbone, "encoder_in_channels": [8] * 3}
    else:
        backbone = AutoConfig.for_model("resnet", out_indices=[2, 3, 4], **RESNET)
        settings = {**TRANSFORMER, "backbone_config": backbone}
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, id2label={0: "dog", 1: "Person"}, **settings)
    network = AutoModelForObjectDetection.from_config(config).eval()
    for name, buffer in network.named_buffers():
        if "running" in name:
            buffer.uniform_(0.5, 1.0)
    network.save_pretrained(folder)
    return network


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"skaction\[people\]"):
        find_people([PICTURE])


@needs_torch
@pytest.mark.parametrize(
    "kind", ["detr", "conditional_detr", "deformable_detr", "rt_detr", "yolos"]
)
def test_each_architecture_gives_its_networks_best_score(kind, tmp_path):
    import torch

    network, picture = save_detector(tmp_path, kind), PICTURE[:64, :128]
    (tmp_path / "preprocessor_config.json").write_text(
        json.dumps({"do_normalize": False, "size": {"height": 64, "width": 128}})
    )
    with torch.inference_mode():
        logits = network(torch.from_numpy(picture / np.float32(255)).permute(2, 0, 1)[None]).logits
    expected = logits.softmax(-1) if kind in ("detr", "yolos") else logits.sigmoid()
    boxes, scores = PersonDetector(tmp_path, threshold=0, precision="float32")(picture)
    assert scores[0] == pytest.approx(float(expected[0, :, 1].max()), rel=1e-3)
    assert (boxes >= 0).all()
    assert (boxes <= [128, 64, 128, 64]).all()

    (tmp_path / "preprocessor_config.json").unlink()
    assert track_people(np.stack([PICTURE] * 20), PersonDetector(tmp_path, threshold=0, size=64))


@needs_torch
def test_a_configuration_leads_to_no_other_network_and_no_pickle(tmp_path):
    save_detector(tmp_path, "detr")
    with pytest.raises(ValueError, match=r"no class 'cat'.*'dog'"):
        PersonDetector(tmp_path, label="cat")(PICTURE)
    (tmp_path / "model.safetensors").rename(tmp_path / "adapter_model.bin")
    with pytest.raises(ValueError, match=r"has no model\.safetensors"):
        PersonDetector(tmp_path)(PICTURE)

    (tmp_path / "adapter_model.bin").rename(tmp_path / "model.safetensors")
    elsewhere = {"model_type": "timm_backbone", "backbone": f"local-dir:{tmp_path}"}
    edit_config(tmp_path, backbone_config=elsewhere)
    with pytest.raises(ValueError, match="takes its backbone from elsewhere"):
        PersonDetector(tmp_path)(PICTURE)

    (tmp_path / "config.json").write_text('{"model_type": "vit"}')
    with pytest.raises(ValueError, match="a vit network, which cannot serve"):
        PersonDetector(tmp_path)(PICTURE)


@needs_torch
def test_the_real_network_finds_figures_without_timm(monkeypatch):
    from skaction.datasets import make_crossing

    monkeypatch.setitem(sys.modules, "timm", None)
    scene = make_crossing(size=(640, 256), random_state=0)
    people, nobody = find_people([scene.video[20], PICTURE], PersonDetector(size=256))
    true = np.array([person.box_at(0.8) for person in scene.people])
    assert len(people) == 2
    assert overlaps(true, np.array([person.box for person in people])).max(axis=1).min() > 0.7
    assert nobody == []


def test_a_figure_too_small_to_judge_does_not_stop_a_batch(still_model):
    def detector(picture):
        boxes = [(126.3, 0.2, 129, 7.4), (-5, 10, 60, 200), (500, 0, 600, 50)]
        return (boxes, [0.9, 0.6, 0.9]) if picture.any() else ([], [])

    crowd, nobody, thumbnail = find_people([PICTURE, 0 * PICTURE, PICTURE[:8]], detector)
    assert [person.box for person in crowd] == [(0, 10, 60, 90), (114, 0, 130, 16)]
    assert nobody == thumbnail == []
    assert len(still_model.predict(crowd)) == 2


def test_boxes_are_in_the_whole_photos_pixels_and_errors_name_the_photo(tmp_path):
    def detector(picture):
        return [(5, 5, 30, 50)], [1.0]

    ((person,),) = find_people([Person(PICTURE, box=(40, 20, 130, 90))], detector)
    assert_allclose(person.box, (45, 25, 70, 70))
    (tmp_path / "bad.jpg").write_text("no picture")
    with pytest.raises(ValueError, match=r"Sample 1.*bad\.jpg"):
        find_people([PICTURE, tmp_path / "bad.jpg"], detector)
