import numpy as np
import pytest

from skaction.io import Clip
from skaction.timeline import Interval, make_windows

CODED = [
    Interval("v/a.mp4", 20, 26.3, "walk"),
    Interval("v/b.mp4", 0, 1, "wave"),
    Interval("v/a.mp4", 4, 6.5, "wave"),
]


def table(X, y, groups):
    rows = zip(X, y, groups, strict=True)
    return [(x.video, round(x.start, 6), round(x.stop, 6), label, g) for x, label, g in rows]


def test_time_that_was_never_coded_gives_no_sample():
    assert table(*make_windows(CODED)) == [
        ("v/a.mp4", 4, 6.5, "wave", 0),
        ("v/a.mp4", 20, 22.1, "walk", 0),
        ("v/a.mp4", 22.1, 24.2, "walk", 0),
        ("v/a.mp4", 24.2, 26.3, "walk", 0),
        ("v/b.mp4", 0, 1, "wave", 1),
    ]


def test_background_comes_only_from_coded_time_clear_of_actions():
    coded = [("a.mp4", 1, 9, ""), ("a.mp4", 19.5, 21, ""), ("v/c.mp4", 0, 2, "")]
    rows = table(*make_windows(CODED, coded=coded))
    assert [row for row in rows if row[3] == "background"] == [
        ("v/a.mp4", 1.2, 3.8, "background", 0),
        ("v/a.mp4", 6.7, 8.8, "background", 0),
        ("v/c.mp4", 0.2, 1.8, "background", 2),
    ]


def test_one_video_is_grouped_by_interval_and_may_be_an_array():
    frames = np.zeros((300, 20, 20), np.uint8)
    intervals = [Interval(None, 0, 4, 1), Interval(None, 5, 9, 2)]
    X, y, groups = make_windows(intervals, video=Clip(frames, fps=30, box=(0, 0, 16, 16)))
    assert (y.tolist(), groups.tolist()) == ([1, 1, 2, 2], [0, 0, 1, 1])
    assert all(x.video is frames and x.fps == 30 and x.box == (0, 0, 16, 16) for x in X)
    with pytest.raises(ValueError, match="name no video"):
        make_windows(intervals)


def test_bad_input():
    with pytest.raises(ValueError, match="one video"):
        make_windows(CODED, video="a.mp4")
    with pytest.raises(TypeError, match="read_intervals"):
        make_windows("coded.csv")


def test_overlaps_points_and_slivers():
    coded = [("a", 0, 4.1, "sit"), ("a", 2, 4, "eat"), ("a", 3.9, 6, "walk"), ("a", 8, 8, "peck")]
    assert [row[1:4] for row in table(*make_windows(coded))] == [
        (0, 2, "sit"),
        (2, 3.95, "eat + sit"),
        (3.95, 6, "walk"),
        (7.5, 8.5, "peck"),
    ]


def test_each_box_has_its_own_windows():
    left, right = (0, 0, 20, 20), (20, 0, 40, 20)
    X, y, _ = make_windows([Interval("a", 0, 2, 1, box=left), Interval("a", 0, 2, 2, box=right)])
    assert ([clip.box for clip in X], y.tolist()) == ([left, right], [1, 2])
