import numpy as np
import pytest
from media import counting_frames, write_video
from numpy.testing import assert_allclose

from skaction.datasets import load_tracks
from skaction.io import read_video
from skaction.people import Track, read_tracks, write_tracks

HEADER = "frame,track,x0,y0,x1,y1"


@pytest.fixture
def table(tmp_path):
    def write(*lines):
        (tmp_path / "tracks.txt").write_text("\n".join(lines))
        return tmp_path / "tracks.txt"

    return write


@pytest.mark.parametrize("separator", [",", ", ", " ", "\t"])
def test_motchallenge_counts_frames_and_pixels_from_one(table, separator):
    lines = ["11,7,21.125,31,10,20,1,-1,-1,-1", "", "1,7,11,31,10,20,0.8,-1,-1,-1", "1,2,1,1,5,5"]
    first, second = read_tracks(table(*(line.replace(",", separator) for line in lines)), fps=10)
    assert (first.name, second.name) == (7, 2)
    assert_allclose(first.times, [0, 1])
    assert_allclose(first.boxes, [(10, 30, 20, 50), (20.125, 30, 30.125, 50)])


def test_motchallenge_text_that_a_spreadsheet_saved(table):
    (track,) = read_tracks(table("1;3;11,5;21;10;20;0,0", ";;;;;;"), fps=25)
    assert track.boxes.tolist() == [[10.5, 20, 20.5, 40]]


def test_ground_truth_that_is_not_to_be_considered_is_left_out_aloud(table):
    with pytest.warns(UserWarning, match="1 boxes are left out"):
        (track,) = read_tracks(table("1,1,5,5,9,9,1,1,1.0", "1,2,5,5,9,9,0,7,1.0"), fps=25)
    assert track.name == 1


def test_frames_get_the_videos_own_times(table, tmp_path):
    video = write_video(tmp_path / "a.mkv", counting_frames(3), times=[0, 0.1, 0.5])
    (track,) = read_tracks(table(HEADER, "1,a,0,0,9,9", "2,a,0,0,9,9"), video)
    assert_allclose(track.times, [0.1, 0.5])


@pytest.mark.parametrize(
    "lines",
    [
        ["Time (ms);Track ID;Left;Top;Width;Height", "1500;4;10,5;20;30;40"],
        ["My study", "", "t,person,cx,cy,w,h,confidence", "0:01.5,4,25.5,40,30,40,0.9"],
        [",frame_idx,tracker_id,x1,y1,x2,y2,fps,class_name", "0,3,4.0,10.5,20,40.5,60,2,person"],
        ["frame,time,id,xmin,ymin,xmax,ymax", "45,1.5,4,10.5,20,40.5,60"],
    ],
)
def test_tables_as_other_tools_write_them(table, lines):
    (track,) = read_tracks(table(*lines))
    assert (track.name, track.start, track.boxes.tolist()) == (4, 1.5, [[10.5, 20, 40.5, 60]])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["1,-1,5,5,9,9,1"], "row 1: The track is -1"),
        (['"1","1","n/a","5","9","9"'], "row 1: The x0 must be a number"),
        (["0,1,5,5,9,9,1"], "row 1: .*first_frame="),
        (["1,1,5,5,9,9,1", "2,1,5"], "row 2: MOTChallenge text has"),
        ([HEADER, "1,a,0,0,9,9", "1,a,0,0,8,8"], "row 3: .* already, in row 2"),
        ([HEADER, "1,a,9,0,3,9"], "row 2: A box needs a positive width"),
        ([HEADER, "1,a,0.1,0.1,0.5,0.5"], "row 2: The box must be in pixels"),
        ([HEADER, "1,,0,0,9,9"], "row 2: The track is empty"),
        ([HEADER, "1,Ann,0,0,9,9", "2,ann,0,0,9,9"], "spelled 'Ann'"),
        (["frame,x0,y0,x1,y1", "1,0,0,9,9"], "column for the track"),
        ([f"path,{HEADER}", "a.mp4,1,a,0,0,9,9", "b.mp4,1,a,0,0,9,9"], "Choose one with video="),
    ],
)
def test_a_bad_file_is_refused_by_its_row(table, lines, message):
    with pytest.raises(ValueError, match=message):
        read_tracks(table(*lines), fps=25)


def test_frame_numbers_need_a_rate(table):
    with pytest.raises(ValueError, match="need video=, fps="):
        read_tracks(table(HEADER, "1,a,0,0,9,9"))


def test_a_track_is_cut_where_its_person_is_long_gone_but_not_between_keyframes(table):
    rows = [f"{frame},gone,0,0,9,9" for frame in (0, 1, 2, 500, 501)]
    rows += [f"{frame},keyed,0,0,9,9" for frame in (0, 250, 600)]
    tracks = read_tracks(table(HEADER, *rows), fps=25)
    assert [(track.name, track.start) for track in tracks] == [
        ("gone", 0),
        ("gone", 20),
        ("keyed", 0),
    ]


def test_tracks_survive_a_round_trip_as_text(tmp_path):
    boxes = np.array([(1, 2, 30, 40.25), (5, 6, 30, 40)])
    write_tracks([Track([0, 1.125], boxes, "=Zoë"), Track([2, 3], boxes)], tmp_path / "a.csv")
    assert "\n'=Zoë," in (tmp_path / "a.csv").read_text("utf-8")
    first, second = read_tracks(tmp_path / "a.csv")
    assert (first.name, second.name, first.stop) == ("=Zoë", 1, 1.125)
    assert_allclose(first.boxes, boxes)
    write_tracks([], tmp_path / "a.csv")
    assert read_tracks(tmp_path / "a.csv") == []


def test_each_run_of_a_label_is_a_sample(table, tmp_path):
    video = write_video(tmp_path / "a.mp4", counting_frames(30))
    labels = ["walk"] * 10 + [""] * 5 + ["wave"] * 15
    rows = [f"a.mp4,{frame},1,5,5,25,40,{label}" for frame, label in enumerate(labels)]
    rows += ["a.mp4,0,2,30,5,50,40,run", "a.mp4,19,2,35,5,55,40,run"]
    samples = load_tracks(table(f"video,{HEADER},action", *rows))
    assert samples.target.tolist() == ["walk", "wave", "run"]
    assert [len(read_video(clip)) for clip in samples.data] == [10, 15, 20]
    assert samples.groups[0] == samples.groups[1] != samples.groups[2]
    assert len(read_tracks(tmp_path / "tracks.txt", video)) == 2
    with pytest.raises(ValueError, match="has no labels"):
        load_tracks(table(HEADER, "1,a,0,0,9,9"), video)
