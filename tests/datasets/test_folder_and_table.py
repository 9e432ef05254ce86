import unicodedata

import pandas as pd
import pytest
from media import counting_frames, write_video
from PIL import Image

from skaction.datasets import load_folder, load_table


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("x")


def test_folder_of_photos(tmp_path):
    touch(tmp_path, "run/10.JPG", "run/2.jpeg", "run/more/3.Png", "sit/1.gif", "README.txt")
    touch(tmp_path, "run/._2.jpeg", "run/.DS_Store", "sit/Thumbs.db", ".cache/1.jpg")
    (tmp_path / "run" / "loop").symlink_to(tmp_path / "run")
    found = load_folder(tmp_path)
    names = ["run/2.jpeg", "run/10.JPG", "run/more/3.Png", "sit/1.gif"]
    assert found.data == [str(tmp_path / name) for name in names]
    assert found.target.tolist() == ["run", "run", "run", "sit"]
    assert (found.kind, len(set(found.groups))) == ("image", 4)


def test_folder_of_clips_with_groups(tmp_path):
    touch(tmp_path, "run/a_1.MOV", "run/b_1/f1.png", "run/b_1/f2.png", "sit/a_2.mp4")
    found = load_folder(tmp_path, groups="^([a-z]+)_")
    assert found.data == [str(tmp_path / n) for n in ("run/a_1.MOV", "run/b_1", "sit/a_2.mp4")]
    assert found.groups.tolist() == ["a", "b", "a"]
    with pytest.raises(ValueError, match=r"finds nothing in .*b_1"):
        load_folder(tmp_path, groups="^a")


def test_unclear_folders(tmp_path):
    touch(tmp_path, "run/a.mp4", "run/a.jpg")
    with pytest.raises(ValueError, match="both videos"):
        load_folder(tmp_path)
    assert load_folder(tmp_path, kind="clip").data == [str(tmp_path / "run/a.mp4")]
    with pytest.raises(ValueError, match="no class folders"):
        load_folder(tmp_path / "run")


@pytest.mark.parametrize(
    "text",
    [
        "path,label,group,start,stop\nv/a.mp4,001,p1,1.5,62\nv/b.mp4,NA,p2,,\n",
        "\ufeffPath;Label;Group;Start;Stop\r\nv\\a.mp4;001;p1;1,5;62\r\nv\\b.mp4;NA;p2;;\r\n;;;;\r\n",
        "Study 4\n\nFile name\tAction\tSubject\tOnset\tEnd\n"
        "v/a.mp4\t001\tp1\t0:00:01.5\t1:02\n\nv/b.mp4\tNA \tp2\n",
        'sep=,\npath, label, group, Start (ms), stop_ms\n"v/a.mp4", 001, p1, 1500, 62000\n'
        "v/b.mp4,NA,p2,,",
    ],
)
def test_table_as_spreadsheets_save_it(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    table = load_table(tmp_path / "t.csv")
    clip, whole = table.data
    assert (clip.video, clip.start, clip.stop) == (str(tmp_path / "v/a.mp4"), 1.5, 62)
    assert whole == str(tmp_path / "v/b.mp4")
    assert (table.target.tolist(), table.groups.tolist()) == (["001", "NA"], ["p1", "p2"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,what\na.mp4,run", "column for the label"),
        ("path,label,label\na.mp4,run,sit", "More than one column"),
        ("path,label\n", "empty"),
        ("path,label\na.mp4,run\nb.mp4,", "row 3: The label is empty"),
        ("path,label\na.mp4,run\nb.mp4,Run", "row 3: .*spelled 'run'"),
        ("path,label\na.mp4,run, fast", "row 2: .*more cells"),
        ('path,label\na.mp4,"run\nb.mp4,sit\n', "quote"),
        ("path,label,start,stop\na.mp4,run,5,2", "row 2: .*not after"),
        ('path,label,start\na.mp4,run,"1,234"', "row 2: .*thousands"),
        ("path,label,start\na.mp4,run,soon", "row 2: .*h:mm:ss"),
        ("path,label,start (frames)\na.mp4,run,50", "row 2: .*need a column 'fps'"),
        ("path,label,x0,y0\na.jpg,run,1,1", "box needs"),
    ],
)
def test_a_bad_table_names_the_cause(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(ValueError, match=f"t.csv.*{message}"):
        load_table(tmp_path / "t.csv")


def test_encodings_and_accents(tmp_path):
    touch(tmp_path, on_disk := unicodedata.normalize("NFD", "é.mp4"))
    (tmp_path / "t.csv").write_text("path,label\né.mp4,café\n", encoding="cp1252")
    with pytest.raises(ValueError, match="encoding="):
        load_table(tmp_path / "t.csv")
    table = load_table(tmp_path / "t.csv", encoding="cp1252")
    assert (tmp_path / on_disk).samefile(table.data[0])
    assert table.target.tolist() == ["café"]


def test_dataframe_with_boxes(tmp_path):
    corners = {"x0": 0, "y0": 1, "x1": 8, "y1": 9}
    frame = pd.DataFrame(
        {"file": ["a.jpg", "a.jpg", "b.jpg"], "y": [3, 1, 3]}
        | {name: [value, value + 1, None] for name, value in corners.items()},
        index=[5, 5, 0],
    )
    table = load_table(frame, root=tmp_path, columns={"label": "y"})
    assert [person.box for person in table.data[:2]] == [(0, 1, 8, 9), (1, 2, 9, 10)]
    assert table.data[2] == str(tmp_path / "b.jpg")
    assert table.target.tolist() == [3, 1, 3]
    assert table.groups[0] == table.groups[1] != table.groups[2]


@pytest.mark.parametrize("layout", ["{split}/{label}", "{label}/{split}"])
@pytest.mark.parametrize(("name", "kind"), [("p1_a.jpg", "image"), ("p1_a.mp4", "clip")])
def test_splits_are_not_classes(tmp_path, layout, name, kind):
    pairs = [(split, label) for split in ("Test", "train", "valid") for label in ("run", "sit")]
    touch(tmp_path, *(f"{layout.format(split=s, label=c)}/{name}" for s, c in pairs))
    found = load_folder(tmp_path, groups="^[^_]+")
    assert sorted(zip(found.split, found.target, strict=True)) == pairs
    assert (found.kind, set(found.groups)) == (kind, {"p1"})


def test_a_class_may_be_called_train(tmp_path):
    touch(tmp_path, "train/a.jpg", "rest/a.jpg")
    found = load_folder(tmp_path)
    assert (found.target.tolist(), found.split) == (["rest", "train"], None)


@pytest.mark.parametrize(
    ("name", "message", "ignore"),
    [
        ("test/1.jpg", "in no class folder", "test"),
        ("train/sit/1.CR2", "cannot be read", "*.CR2"),
        ("train/sit/1.mp4", "has no image", "train/sit"),
        ("test/Run/1.jpg", "spelled", "test"),
    ],
)
def test_no_sample_is_lost_in_silence(tmp_path, name, message, ignore):
    touch(tmp_path, "train/run/1.jpg", "train/run/1.cr2", name)
    with pytest.raises(ValueError, match=message):
        load_folder(tmp_path, kind="image")
    found = load_folder(tmp_path, ignore=ignore)
    assert found.data == [str(tmp_path / "train/run/1.jpg")]
    assert found.skipped == [str(tmp_path / "train/run/1.cr2")]


def test_a_video_is_found_whatever_its_extension(tmp_path):
    touch(tmp_path, "run/notes.docx")
    for name in ("a.bin", "b"):
        write_video(tmp_path / "a.mp4", counting_frames(3)).rename(tmp_path / "run" / name)
    found = load_folder(tmp_path)
    assert found.data == [str(tmp_path / "run" / name) for name in ("a.bin", "b")]
    assert found.skipped == [str(tmp_path / "run/notes.docx")]


@pytest.mark.parametrize("suffix", [".tif", ".webp"])
@pytest.mark.parametrize(("n_pages", "kind"), [(1, "image"), (4, "clip")])
def test_stacks_and_animations_are_clips(tmp_path, suffix, n_pages, kind):
    first, *others = (Image.new("RGB", (20, 20), (50 * i, 0, 0)) for i in range(n_pages))
    for label in ("a", "b"):
        (tmp_path / label).mkdir()
        first.save(tmp_path / label / f"one{suffix}", save_all=True, append_images=others)
    (tmp_path / "a" / f"empty{suffix}").touch()
    data = load_folder(tmp_path, ignore="a/empty*")
    assert (data.kind, len(data.data)) == (kind, 2)
    assert len(load_folder(tmp_path, kind="image").data) == 3
