import itertools
from xml.etree import ElementTree

import pandas as pd
import pytest
from media import counting_frames, write_video
from openpyxl import load_workbook
from pympi import Eaf

from skaction.datasets import load_timelines
from skaction.timeline import Interval, read_intervals, write_intervals

BOX = (0.0, 1.125, 20.5, 30.0)
NOTES = {"tier": "hands", "category": "arm", "modifiers": "left|fast", "observation": "o1"}
ETHOGRAM = [
    Interval("my a.mp4", 0.0, 9.0, "sit", 1 / 3, subject="Ann", box=BOX),
    Interval("my a.mp4", 1.125, 3.0, "=1+1", subject="Ann", notes=NOTES),
    Interval("my a.mp4", 2.0, 2.0, "'=<b>&é", 0.5, subject="Ann"),
    Interval("my a.mp4", 2.5, 4.0, "sit", subject="-Bob"),
    Interval("my a.mp4", 8.87, 12.0, "001", subject="Ann"),
    Interval("my a.mp4", 13.0, 14.0, "sit"),
]
FORMATS = [("a.csv", None), ("a.xlsx", None), ("a.eaf", None), ("a.xlsx", "boris")]


@pytest.mark.parametrize(("name", "format"), FORMATS)
def test_a_round_trip_loses_nothing(tmp_path, name, format):
    for intervals in (ETHOGRAM, [Interval(None, 1, 2, "x")], []):
        write_intervals(intervals, tmp_path / name, format=format)
        found = sorted(read_intervals(tmp_path / name), key=lambda interval: interval.start)
        assert found == intervals
        assert len(found) < 2 or found[1].notes == NOTES


def test_elan_gets_tiers_without_overlaps_and_a_link_to_the_video(tmp_path):
    (video := tmp_path / "my a.mp4").touch()
    write_intervals([i._replace(video=video) for i in ETHOGRAM], tmp_path / "a.eaf")
    document = Eaf(str(tmp_path / "a.eaf"))
    assert document.media_descriptors[0]["MEDIA_URL"] == video.as_uri()
    for name, (aligned, *_) in document.tiers.items():
        if aligned:
            edges = [t for note in document.get_annotation_data_for_tier(name) for t in note[:2]]
            assert all(a < b for a, b in itertools.pairwise(edges))
    order = [
        tag
        for tag, _ in itertools.groupby(
            e.tag for e in ElementTree.parse(tmp_path / "a.eaf").getroot()
        )
    ]
    assert order == ["HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "CONSTRAINT"]

    document.add_annotation("behaviour", 20_000, 21_000, "added")
    document.to_file(tmp_path / "corrected.eaf")
    assert Interval(str(video), 20, 21, "added") in read_intervals(tmp_path / "corrected.eaf")


def test_boris_gets_its_five_columns_and_returns_the_comments(tmp_path):
    touching = [ETHOGRAM[0], ETHOGRAM[0]._replace(start=9, stop=10), ETHOGRAM[1]]
    write_intervals(touching, tmp_path / "a.xlsx", format="boris")
    assert all(c.data_type != "f" for row in load_workbook(tmp_path / "a.xlsx").active for c in row)
    events = pd.read_excel(tmp_path / "a.xlsx")
    assert list(events.columns) == ["time", "subject", "code", "modifier", "comment"]
    assert events["time"].tolist() == [0, 1.125, 3, 8.999, 9, 10]
    export = {"Media file name": "my a.mp4", "Subject": "Ann", "Behavior": "sit"}
    export |= {"Behavior type": "STATE", "Start (s)": 0, "Stop (s)": 9}
    export["Comment start"] = events["comment"][0]
    assert read_intervals(pd.DataFrame([export])) == ETHOGRAM[:1]


@pytest.fixture
def video(tmp_path):
    return str(write_video(tmp_path / "a.mp4", counting_frames(30), fps=5))


@pytest.mark.parametrize(
    ("header", "first"),
    [(",", "{frame},"), ("Frame,", "{frame},"), ("time (s),", "{seconds},"), ("", "")],
)
def test_a_row_for_each_frame(tmp_path, video, header, first):
    flags = ["0,0"] * 5 + ["1,0"] * 5 + ["1,1"] * 5 + ["-1,-1"] * 5 + ["0,1"] * 10
    rows = [first.format(frame=i, seconds=i / 5) + row for i, row in enumerate(flags)]
    (table := tmp_path / "a_labels.csv").write_text("\n".join([f"{header}wave,sit", *rows]))
    (tmp_path / "b.mp4").touch()
    found = [
        (round(i.start, 6), round(i.stop, 6), i.label)
        for i in read_intervals(table, videos=tmp_path)
    ]
    assert found == [(1, 3, "wave"), (2, 3, "sit"), (4, 6, "sit")]
    study = load_timelines(table)
    assert [(clip.video, clip.start, round(clip.stop)) for clip in study.data] == [
        (video, None, 3),
        (video, 4, 6),
    ]
    assert list(map(len, study.target)) == [2, 1]


def test_a_column_that_is_no_behaviour_is_named():
    table = pd.DataFrame({"time": [0, 1, 2], "speed": [0.5, 2, 3], "wave": [False, True, True]})
    with pytest.raises(ValueError, match="'speed' must be 0, 1"):
        read_intervals(table)
    assert read_intervals(table, columns={"label": ["wave"]}) == [Interval(None, 1, 3, "wave")]


def test_load_timelines(tmp_path):
    a, b, c = (tmp_path / f"{name}.mp4" for name in "abc")
    for path in (a, b, c):
        path.touch()
    intervals = [
        Interval("a", 1, 5, "sit", subject="Ann"),
        Interval("b", 1, 2, "sit", subject="Bob", box=BOX),
    ]
    write_intervals(intervals, table := tmp_path / "coded.csv")
    study = load_timelines(table, videos=tmp_path)
    assert [(x.video, x.stop, x.box) for x in study.data] == [
        (str(a), None, None),
        (str(b), None, BOX),
    ]
    assert study.groups.tolist() == ["Ann", "Bob"]

    study = load_timelines(table, coded=[(name, 2, 4, "") for name in "abc"])
    assert study.target == [[intervals[0]._replace(video=str(a), start=2, stop=4)], [], []]
    assert study.groups.tolist() == [str(a), str(b), str(c)]
    with pytest.raises(ValueError, match=r"Nothing says that the video .*b\.mp4"):
        load_timelines(table, coded=[("a", 0, 9, "")])
