import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from media import write_video

from skaction import load_model
from skaction._cli import report
from skaction._cli.arguments import make_parser
from skaction._cli.console import Console
from skaction._cli.folds import make_folds
from skaction._cli.study import load_study
from skaction.timeline import TimelineClassifier, read_intervals, score_intervals

PERSON = "^[^_]+"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.sources = set(), [], []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def read(*arguments):
    return load_study(make_parser().parse_args(["evaluate", *map(str, arguments)]), Console())


def write_table(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return path


@pytest.mark.parametrize("folder", ["clips", "photos"])
def test_a_bad_file_is_left_out_of_training(run, folder, request):
    shutil.copytree(request.getfixturevalue(folder), "data")
    some = next(Path("data").glob("*/*"))
    some.with_stem("p0_empty").touch()
    result = run("train", "data", "--groups", PERSON, "-o", "model.skops")
    assert result.status == 1
    assert ["p0_empty" in line for line in result.errors] == [True]
    model = load_model("model.skops")
    assert model.predict([some]).tolist() == [some.parent.name]
    assert (model[0].verbose, model[0].n_jobs) == (0, None)


def test_evaluate_says_so_when_it_has_no_groups(run, clips):
    result = run("evaluate", clips, "--folds", 2)
    assert (result.status, result.errors) == (0, [])
    assert "No groups were given" in result.out
    assert "Balanced accuracy: " in result.out


@pytest.mark.parametrize(
    ("header", "options"),
    [("person", []), ("camera", ["--groups", "Camera"]), ("note", ["--groups", PERSON])],
)
def test_a_tables_groups_are_kept_apart(clips, tmp_path, header, options):
    rows = [(path, path.parent.name, path.name[:2]) for path in clips.glob("*/*")]
    study = read(write_table(tmp_path / "t.csv", f"path,label,{header}", rows), *options)
    assert (study.kind, study.has_groups) == ("clip", True)
    folds, _ = make_folds(study, 5)
    people = np.array([row[2] for row in rows])
    assert sorted(people[test].tolist() for _, test in folds) == [[p, p] for p in np.unique(people)]


def test_a_split_is_used_unless_a_group_is_on_both_sides(photos, tmp_path):
    paths = sorted(photos.glob("*/*"))
    rows = [(p, p.parent.name, "test" if p.name < "p2" else "train") for p in paths]
    table = write_table(tmp_path / "t.csv", "path,label,split", rows)
    [(_, test)], _ = make_folds(read(table, "--groups", PERSON), 5)
    assert {rows[index][2] for index in test} == {"test"}

    rows[0] = (*rows[0][:2], "train")
    write_table(table, "path,label,split", rows)
    folds, method = make_folds(read(table, "--groups", PERSON), 5)
    assert len(folds) == 5
    assert "'p0' is on both sides" in method[1]


def test_a_table_is_a_timeline_if_a_video_has_several_stretches(study, tmp_path):
    assert read(study / "coded.csv").kind == "timeline"
    assert read(study / "coded.csv", "--kind", "clip").kind == "clip"
    rows = [("ann_1.mp4", 1, 3, "a"), ("bob_1.mp4", 1, 3, "b")]
    trimmed = write_table(tmp_path / "t.csv", "video,start,stop,label", rows)
    assert read(trimmed, "--videos", study).kind == "clip"
    assert read(trimmed, "--videos", study, "--kind", "timeline").kind == "timeline"


@pytest.mark.parametrize("folder", ["clips", "photos"])
def test_the_report_stands_alone_and_keeps_text_as_text(run, folder, request):
    pytest.importorskip("matplotlib")
    label = "<b>$x^$ & \"co'"
    shutil.copytree(request.getfixturevalue(folder), "data")
    renamed = next(Path("data").iterdir()).rename(Path("data", label))
    for path in list(renamed.iterdir()):
        path.rename(path.with_stem(f"{path.stem}<script>"))
    result = run("evaluate", "data", "--groups", PERSON, "--folds", 2, "--report", "r.html")
    assert (result.status, result.errors) == (0, [])
    assert "No groups" not in result.out
    page = Page("r.html")
    assert not page.tags & {"b", "script", "link"}
    assert {label, "Confusion matrix", "Suspect samples"} <= set(page.texts)
    assert page.sources
    assert all(source.startswith("data:image/png") for source in page.sources)


def test_the_report_names_an_empty_clip_and_does_without_matplotlib(
    run, clips, gestures, monkeypatch
):
    monkeypatch.setattr(report, "find_spec", lambda name: None)
    shutil.copytree(clips, "data")
    write_video("data/circle/p0_frozen.mp4", gestures.data[0][[0] * 30])
    result = run("evaluate", "data", "--folds", 2, "--report", "r.html")
    assert result.status == 0
    assert "plot extra" in result.errors[0]
    assert {str(Path("data/circle/p0_frozen.mp4")), "shows nothing"} <= set(Page("r.html").texts)


def test_a_timeline_is_learned_and_coded(run, study):
    assert run("train", study / "coded.csv", "-o", "model.skops").status == 0
    assert isinstance(load_model("model.skops"), TimelineClassifier)
    assert run("code", "model.skops", study, "-o", "found.csv").status == 0
    true, found = read_intervals(study / "coded.csv"), read_intervals("found.csv")
    assert score_intervals(true, found).kappa > 0.6
    assert "Use skaction code" in run("predict", "model.skops", study, "-o", "t.csv").errors[0]


def test_a_timeline_is_scored_by_kappa(run, study):
    pytest.importorskip("matplotlib")
    result = run("evaluate", study / "coded.csv", "--groups", PERSON, "--report", "r.html")
    assert (result.status, result.errors) == (0, [])
    assert "2 coded recordings with 2 labels, in 2 groups" in result.out
    assert "['circle'] had to be tested with no example" in result.out
    assert "Kappa: " in result.out
    assert len(Page("r.html").sources) == 2


def test_a_single_recording_is_cut_into_stretches(run, study):
    result = run("evaluate", study / "coded.csv", "--select", "video=ann_1.mp4", "--folds", 2)
    assert (result.status, result.errors) == (0, [])
    assert "2 stretches" in result.out
    assert "no groups" in result.out


def test_a_faulty_table_of_samples_gets_advice_on_options_and_none_on_timelines(run):
    write_table(
        Path("t.csv"), "path,label,person,actor", [("a.mp4", "a", 1, 1), ("b.mp4", "b", 1, 2)]
    )
    (line,) = run("train", "t.csv", "-o", "m").errors
    assert "--column ignore='actor'" in line
    assert "timeline" not in line


def test_people_who_share_a_recording_are_not_passed_off_as_groups(study, tmp_path):
    rows = [("ann_1.mp4", 1, 3, "a", "x"), ("ann_1.mp4", 5, 7, "a", "y")]
    table = write_table(tmp_path / "t.csv", "video,start,stop,label,subject", rows)
    with pytest.raises(ValueError, match="one value for each video"):
        read(table, "--videos", study, "--groups", "subject")
