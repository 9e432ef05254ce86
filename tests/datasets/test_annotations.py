import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from scipy.io import savemat

from skaction.datasets import load_coco, load_lsp, load_voc, load_yolo_pose
from skaction.io import read_image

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


def save_coco(folder, names, annotations, **image):
    content = {
        "images": [{"id": 0, "file_name": "a.jpg"} | image],
        "categories": [{"id": index, "name": name} for index, name in enumerate(names)],
        "annotations": [
            {"image_id": 0, "category_id": 0, "bbox": [10, 5, 20, 30]} | one for one in annotations
        ],
    }
    return save_json(folder / "coco.json", content)


def save_yolo(folder, *rows, settings=None):
    save_images(folder / "images", "a.jpg")
    (folder / "labels").mkdir()
    (folder / "labels" / "a.txt").write_text("\n".join(rows))
    if settings:
        (folder / "data.yaml").write_text(settings)
    return folder


def save_voc(folder, *objects, head="<filename>a.jpg</filename>"):
    box = "<bndbox><xmin>10</xmin><ymin>5</ymin><xmax>30</xmax><ymax>35</ymax></bndbox>"
    body = "".join(f"<object>{text}{box}</object>" for text in objects)
    (folder / "a.xml").write_text(f"<annotation>{head}{body}</annotation>")
    return folder


@pytest.fixture(params=["coco", "yolo", "voc"])
def load_classes(request, tmp_path):
    """Return the labels of a file that declares `names`, and has a box for each of `used`."""

    def load(names, used, **options):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        if request.param == "coco":
            path = save_coco(folder, names, [{"category_id": index} for index in used])
            return load_coco(path, **options).target.tolist()
        if request.param == "yolo":
            save_yolo(folder, *(f"{i} .5 .5 .2 .2" for i in used), settings=f"names: {names}")
            return load_yolo_pose(folder, **options).target.tolist()
        save_voc(folder, *(f"<name>{names[index]}</name>" for index in used))
        return load_voc(folder, **options).target.tolist()

    return load


def test_a_class_beside_person_is_never_lost_in_silence(load_classes):
    assert load_classes(["Person", "ball"], [0, 1]) == ["Person"]
    assert load_classes(["person", "sit", "wave"], [1, 2]) == ["sit", "wave"]
    with pytest.raises(ValueError, match=r"classes=\['person', 'fall'\]"):
        load_classes(["person", "fall"], [0, 1])
    assert load_classes(["person", "fall"], [0, 1], classes=["person", "fall"]) == [
        "person",
        "fall",
    ]


def test_actions_as_attributes(tmp_path):
    path = save_coco(tmp_path, ["person"], [{"attributes": {"action": n}} for n in (0, 1)])
    assert load_coco(path).target.tolist() == ["0", "1"]
    attribute = "<attribute><name>action</name><value>wave</value></attribute>"
    save_voc(tmp_path, f"<name>person</name><attributes>{attribute}</attributes>")
    assert load_voc(tmp_path).target.tolist() == ["wave"]


def test_joints_filed_apart_join_their_box(tmp_path):
    skeleton = {"category_id": 2, "keypoints": [62, 10, 2, 65, 20, 1]}
    boxes = [{}, {"category_id": 1, "bbox": [60, 5, 20, 30]}]
    found = load_coco(save_coco(tmp_path, ["sit", "wave", "default"], [*boxes, skeleton]))
    assert found.target.tolist() == ["sit", "wave"]
    assert_array_equal(found.joints, [np.full((2, 2), np.nan), [[62, 10], [65, 20]]])
    with pytest.raises(ValueError, match="no one box"):
        load_coco(save_coco(tmp_path, ["sit", "wave", "default"], [{}, skeleton]))


def test_results_of_other_detectors(tmp_path):
    save_images(tmp_path, "01.jpg", "1.jpg")
    results = [
        {"image_id": name, "category_id": 0, "box": [1, 2, 3, 4]} for name in ("01", "1.jpg")
    ]
    found = load_coco(save_json(tmp_path / "r.json", results))
    assert [p.image for p in found.data] == [str(tmp_path / n) for n in ("01.jpg", "1.jpg")]
    assert (found.data[0].box, found.target.tolist()) == ((1, 2, 4, 6), ["person"] * 2)
    results[1]["category_id"] = 1
    with pytest.raises(ValueError, match="classes="):
        load_coco(save_json(tmp_path / "r.json", results))
    assert len(load_coco(tmp_path / "r.json", classes=["0"]).data) == 1
    results[0] |= {"category_id": 2, "keypoints": [2, 3, 1]}
    with pytest.raises(ValueError, match=r"classes=\['2'\]"):
        load_coco(save_json(tmp_path / "r.json", results))


@pytest.mark.parametrize("orientation", range(2, 9))
def test_boxes_and_joints_in_stored_pixels(tmp_path, orientation):
    picture, exif = Image.new("RGB", (100, 50)), Image.Exif()
    picture.paste("white", (10, 5, 30, 35))
    picture.putpixel((12, 8), (255, 255, 0))
    exif[0x0112] = orientation
    picture.save(tmp_path / "a.png", exif=exif)
    image = {"file_name": "C:\\upload\\a.png", "width": 100, "height": 50}
    path = save_coco(tmp_path, ["person"], [{"keypoints": [12.5, 8.5, 2]}], **image)
    pixels = None
    if orientation < 5:
        with pytest.raises(ValueError, match="pixels='stored'"):
            load_coco(path)
        pixels = "stored"
    found = load_coco(path, pixels=pixels)
    assert read_image(found.data[0])[..., 0].min() == 255
    with Image.open(tmp_path / "a.png") as stored:
        joint = tuple(found.joints[0, 0].astype(int).tolist())
        assert ImageOps.exif_transpose(stored).getpixel(joint) == (255, 255, 0)
    size = "<size><width>100</width><height>50</height></size>"
    save_voc(tmp_path, "<name>sit</name>", head=f"<filename>old.png</filename>{size}")
    assert load_voc(tmp_path, pixels=pixels).data[0].box == found.data[0].box


def test_a_picture_that_was_resized_after_it_was_annotated(tmp_path):
    save_images(tmp_path, "a.jpg")
    path = save_coco(tmp_path, ["person"], [{}], width=200, height=100)
    with pytest.raises(ValueError, match="annotated at 200 x 100"):
        load_coco(path)
    assert load_coco(path, pixels="upright").data[0].box == (10, 5, 30, 35)


def test_labels_from_another_machine(coco):
    found = load_coco(coco, labels={"C:\\photos\\sit\\b.jpg": "rest", "A.JPG": "golf"})
    assert found.target.tolist() == ["golf", "golf", "rest"]


def test_yolo_joints_by_the_stated_shape(tmp_path):
    save_yolo(tmp_path, "0 .5 .5 .3 .8 .5 .2 -1 -1 .1 .4", settings="nc: 1\nkpt_shape: [3, 2]")
    (tmp_path / "classes.txt").write_text("wave\n")
    found = load_yolo_pose(tmp_path)
    assert_allclose(found.joints, [[[50, 10], [np.nan, np.nan], [10, 20]]])
    assert found.target.tolist() == ["wave"]


@pytest.mark.parametrize("settings", [None, "kpt_shape: [17, 3]"])
@pytest.mark.parametrize("n_corners", [4, 5])
def test_yolo_polygons_are_not_joints(tmp_path, settings, n_corners):
    with pytest.raises(ValueError, match=r"Line 1: .*Polygons"):
        load_yolo_pose(save_yolo(tmp_path, "0" + " .6 .7" * n_corners, settings=settings))


def test_yolo_text_beside_its_image(tmp_path):
    save_images(tmp_path, "a.jpg")
    (tmp_path / "a.txt").write_text("0 .5 .5 .2 .4")
    (tmp_path / "README.txt").write_text("Notes")
    assert [person.box for person in load_yolo_pose(tmp_path).data] == [(40, 15, 60, 35)]
