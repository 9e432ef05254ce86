import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.io import savemat

from skaction.datasets import load_coco, load_lsp, load_voc, load_yolo_pose

KEYPOINTS = [0, 0, 0, 11, 12, 1] + [20, 30, 2] * 15
JOINTS = [[np.nan, np.nan], [11, 12]] + [[20, 30]] * 15


def save_images(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        Image.new("RGB", (100, 50)).save(folder / name)


def save_json(path, content):
    path.write_text(json.dumps(content))
    return path


@pytest.fixture
def coco(tmp_path):
    person = {"category_id": 1, "keypoints": KEYPOINTS}
    content = {
        "images": [{"id": 1, "file_name": "run/a.jpg"}, {"id": 2, "file_name": "sit/b.jpg"}],
        "categories": [{"id": 1, "name": "person"}, {"id": 2, "name": "dog"}],
        "annotations": [
            person | {"image_id": 1, "bbox": [1, 2, 10, 20]},
            person | {"image_id": 1, "bbox": [5, 5, 30, 40]},
            person | {"image_id": 1, "bbox": [0, 0, 99, 49], "iscrowd": 1},
            {"image_id": 2, "category_id": 2, "bbox": [0, 0, 50, 50]},
            {"image_id": 2, "category_id": 1, "bbox": [0, 0, 20, 20]},
        ],
    }
    return save_json(tmp_path / "coco.json", content)


def test_coco_keypoints(coco):
    found = load_coco(coco, labels="folder")
    assert [p.box for p in found.data] == [(1, 2, 11, 22), (5, 5, 35, 45), (0, 0, 20, 20)]
    assert found.target.tolist() == ["run", "run", "sit"]
    assert found.groups[0] == found.groups[1] != found.groups[2]
    assert_array_equal(found.joints[0], JOINTS)
    assert np.isnan(found.joints[2]).all()


def test_coco_largest_person_and_labels(coco, tmp_path):
    found = load_coco(coco, labels={"a.jpg": "golf"}, people="largest")
    assert ([p.box for p in found.data], found.target.tolist()) == ([(5, 5, 35, 45)], ["golf"])
    (tmp_path / "t.csv").write_text("path,label,group\nsit/b.jpg,rest,day 2\n")
    found = load_coco(coco, labels=tmp_path / "t.csv")
    assert (found.target.tolist(), found.groups.tolist()) == (["rest"], ["day 2"])


def test_coco_detections(coco, tmp_path):
    results = [
        {"image_id": 2, "category_id": 1, "bbox": [1, 1, 9, 9], "score": score}
        for score in (0.9, 0.3)
    ]
    path = save_json(tmp_path / "results.json", results)
    found = load_coco(coco, detections=path)
    assert ([p.image for p in found.data], found.joints) == ([str(tmp_path / "sit/b.jpg")], None)
    with pytest.raises(ValueError, match=r"results\.json: Annotation 0: No image has the id 2"):
        load_coco(path)
    save_images(tmp_path, "000000000002.jpg")
    assert len(load_coco(path, min_score=0.2).data) == 2


@pytest.mark.parametrize(("text", "cause"), [('{"images": [', "JSON"), ("{}", "'annotations'")])
def test_bad_coco(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(ValueError, match=f"a.json.*{cause}"):
        load_coco(tmp_path / "a.json")


@pytest.mark.parametrize("layout", ["{}/train", "train/{}"])
@pytest.mark.parametrize("n_columns", [2, 3])
def test_yolo_pose(tmp_path, layout, n_columns):
    save_images(tmp_path / layout.format("images"), "a.JPG", "empty.jpg")
    (labels := tmp_path / layout.format("labels")).mkdir(parents=True)
    keypoints = (np.reshape(KEYPOINTS, (17, 3)) / [100, 50, 1])[:, :n_columns].ravel()
    (labels / "a.txt").write_text(f"1 0.5 0.5 0.2 0.4 {' '.join(map(str, keypoints))}\r\n\r\n")
    (labels / "empty.txt").touch()
    assert load_yolo_pose(tmp_path).target.tolist() == ["1"]
    (tmp_path / "data.yaml").write_text("names:\n  0: yes\n  1: no\n")
    found = load_yolo_pose(tmp_path)
    assert ([p.box for p in found.data], found.target.tolist()) == ([(40, 15, 60, 35)], ["no"])
    assert_allclose(found.joints, [JOINTS])
    (labels / "a.txt").write_text("\n0 50 25 20 20")
    with pytest.raises(ValueError, match=r"a\.txt: Line 2: .*not in pixels"):
        load_yolo_pose(tmp_path)


def test_lsp_layouts_read_their_flags_in_opposite_ways(tmp_path):
    save_images(tmp_path / "images", "im0001.jpg", "im0003.jpg")
    table = np.random.default_rng(0).uniform(1, 50, (3, 14, 3))
    table[..., 2] = np.arange(14) % 2
    savemat(tmp_path / "joints.mat", {"joints": table.T})
    assert_array_equal(load_lsp(tmp_path / "joints.mat").joints, table[[0, 2], :, :2])
    savemat(tmp_path / "joints.mat", {"joints": table.transpose(1, 2, 0)})
    found = load_lsp(tmp_path / "joints.mat", labels={"im0003.jpg": "golf"})
    assert_array_equal(found.joints[0, 1::2], table[2, 1::2, :2])
    assert np.isnan(found.joints[0, ::2]).all()
    assert found.target.tolist() == ["golf"]


def test_voc_and_stanford(tmp_path):
    box = "<bndbox><xmax>30</xmax><xmin>1</xmin><ymax>40.5</ymax><ymin>2</ymin></bndbox>"
    head = "<part><bndbox><xmin>9</xmin></bndbox></part>"
    objects = {
        "a": f"<object><action>running</action>{box}</object>",
        "b": f"<object><name>cat</name>{box}</object><object>{head}{box}<actions>"
        "<jumping>0</jumping><phoning>1</phoning><walking>1</walking></actions></object>",
    }
    for folder in ("Annotations", "JPEGImages"):
        (tmp_path / folder).mkdir()
    for name, text in objects.items():
        path = tmp_path / "Annotations" / f"{name}.xml"
        path.write_text(f"<annotation><filename>{name}.jpg</filename>{text}</annotation>")
    found = load_voc(tmp_path / "Annotations")
    assert found.target.tolist() == ["running", "phoning", "walking"]
    assert {person.box for person in found.data} == {(1, 2, 30, 40.5)}
    assert found.data[0].image == str(tmp_path / "JPEGImages" / "a.jpg")
    path.write_text("<annotation>")
    with pytest.raises(ValueError, match=r"b\.xml"):
        load_voc(path)


def test_real_exports(data):
    folder = data / "ordinary_files"
    assert load_coco(folder / "coco" / "test_coco.json").joints.shape == (14, 17, 2)
    assert len(load_coco(folder / "coco" / "test_coco.json", people="largest").data) == 4
    assert load_yolo_pose(folder / "yolo_pose").joints.shape == (21, 17, 2)
    assert load_voc(folder / "stanford40").data[0].box == (73, 9, 383, 792)
    assert len(load_voc(folder / "voc").data) == 6
    lsp = load_lsp(data / "lsp" / "joints.mat", labels=data / "lsp" / "labels.csv")
    assert_allclose(lsp.joints, np.load(data / "lsp" / "joints.npy"), atol=1e-3)
