import csv
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from media import write_video

from skaction import BackboneFeatures, load_model
from skaction.datasets import make_crossing, make_walking
from skaction.io import read_video
from skaction.timeline import read_intervals, score_intervals

MODELS = Path(__file__).parent.parent / "models"


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_predict_agrees_with_the_model_and_a_bad_file_costs_its_row(
    run, clips, video_file, video_model
):
    shutil.copytree(clips / "circle", "new")
    Path("new/p1_broken.mp4").write_text("no video")
    Path("new/notes.txt").touch()
    result = run("predict", video_file, "new", "lost.mp4", "-o", "t.csv", "--reject", 0)
    assert result.status == 1
    for line, name in zip(result.errors, ["notes.txt", "p1_broken.mp4", "lost.mp4"], strict=True):
        assert name in line
    rows = rows_of("t.csv")
    assert list(rows[0]) == ["path", "label", "probability"]
    assert [row["label"] for row in rows] == ["circle", "", "circle", "circle", ""]
    good = [row for row in rows if row["label"]]
    expected = video_model.predict_proba([row["path"] for row in good]).max(axis=1)
    np.testing.assert_allclose([float(row["probability"]) for row in good], expected, atol=1e-4)


def test_predict_answers_unknown_and_escapes_formulas(run, clips, video_file):
    write_video("=walk.mp4", make_walking(1, 1, actions=["left"], random_state=0).data[0])
    result = run("predict", video_file, "=walk.mp4", clips / "circle/p0_take.mp4", "-o", "t.csv")
    assert (result.status, result.errors) == (0, [])
    walk, circle = rows_of("t.csv")
    assert (walk["path"], walk["label"], circle["label"]) == ("'=walk.mp4", "unknown", "circle")


@pytest.mark.parametrize(
    ("name", "folder"),
    [
        ("video", "clips"),
        ("calibrated_video", "clips"),
        ("segmenter", "clips"),
        ("search", "clips"),
        ("still", "photos"),
    ],
)
def test_predict_takes_a_model_of_format_1(run, name, folder, request):
    model, path = (
        MODELS / f"format1_{name}.skops",
        next(request.getfixturevalue(folder).glob("*/*")),
    )
    result = run("predict", model, path, "-o", "t.csv")
    assert result.status == 0
    assert 'cannot answer "unknown"' in result.errors[0]
    assert 0 < float(rows_of("t.csv")[0]["probability"]) <= 1
    assert run("predict", model, path, "-o", "t.csv", "--reject", 0.1).status == 2


def test_code_goes_on_after_a_bad_file(run, study, video_file):
    Path("empty.mp4").touch()
    result = run("code", video_file, "empty.mp4", study / "ann_1.mp4", "-o", "t.csv")
    assert result.status == 1
    assert ["empty.mp4" in line for line in result.errors] == [True]
    true = read_intervals(study / "coded.csv", select={"video": "ann_1.mp4"})
    assert score_intervals(true, read_intervals("t.csv")).f1 > 0.6


def test_code_leaves_out_unknown_movements_if_asked(run, video_file):
    write_video("walk.mp4", make_walking(1, 1, actions=["right"], random_state=0).data[0])
    assert run("code", video_file, "walk.mp4", "-o", "all.csv").status == 0
    assert run("code", video_file, "walk.mp4", "-o", "known.csv", "--reject", 0.1).status == 0
    assert len(rows_of("all.csv")[0]["score"]) <= len("0.1234")
    assert rows_of("known.csv") == []


def test_code_keeps_what_comes_before_damage(run, study, video_file):
    write_video("cut.mkv", read_video(study / "ann_1.mp4")[:300])
    content = Path("cut.mkv").read_bytes()
    Path("cut.mkv").write_bytes(content[: len(content) * 3 // 4])
    result = run("code", video_file, "cut.mkv", "-o", "t.csv", "--video", "out.mp4")
    assert result.status == 1
    assert ["damaged" in line for line in result.errors] == [True]
    assert read_intervals("t.csv")
    assert 100 < len(read_video("out.mp4")) < 300


def test_code_labels_each_person(run, video_file):
    write_video("scene.mp4", make_crossing(random_state=0).video)
    result = run("code", video_file, "scene.mp4", "-o", "t.csv", "--people", "--video", "out.mp4")
    assert (result.status, result.errors) == (0, [])
    assert len({interval.subject for interval in read_intervals("t.csv")}) > 1
    assert read_video("out.mp4").shape[0] == read_video("scene.mp4").shape[0]


def test_code_can_find_people_with_the_detector(run, video_file, monkeypatch):
    def detect(picture):
        height, width, _ = picture.shape
        return np.array([[0, 0, width / 2, height]]), np.ones(1)

    monkeypatch.setattr("skaction._cli.code.PersonDetector", lambda: detect)
    write_video("scene.mp4", make_crossing(random_state=0).video)
    result = run("code", video_file, "scene.mp4", "-o", "t.csv", "--detector")
    assert (result.status, result.errors) == (0, [])
    assert len({interval.subject for interval in read_intervals("t.csv")}) == 1


def test_a_model_with_the_backbone_is_trained_and_applied(run, clips):
    pytest.importorskip("transformers", reason="needs the backbone extra")
    assert run("train", clips, "--backbone", "-o", "m.skops").status == 0
    assert isinstance(load_model("m.skops")[0].appearance_, BackboneFeatures)
    assert run("predict", "m.skops", clips / "circle", "-o", "t.csv", "--reject", 0).status == 0
    assert {row["label"] for row in rows_of("t.csv")} == {"circle"}


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file name that is no Unicode")
@pytest.mark.parametrize(("command", "column"), [("predict", "path"), ("code", "video")])
def test_a_name_in_a_legacy_encoding_is_spelled_out(run, clips, video_file, command, column):
    name = shutil.copy(clips / "circle/p0_take.mp4", os.fsdecode(b"caf\xe9.mp4"))
    assert run(command, video_file, name, "-o", "t.csv").status == 0
    assert rows_of("t.csv")[0][column] == r"caf\udce9.mp4"
