import pytest

from skaction.io._frame_names import list_frames

ONE_SEQUENCE = [
    "frame1 frame2 frame10",
    "a b c",
    "0.0 0.25 0.5 0.75 1.0",
    "t0 t0.04 t0.08 t0.12 t0.2 t1 t10.5",
    "0.8 0.9 1.0 1.1",
    "clip2_1.25s clip2_1.5s clip2_1.75s",
    "take2.1 take2.2 take2.9 take2.10 take2.11",
    "v1.2.0009 v1.2.0010 v1.2.0011",
    "1305031102.9 1305031102.95 1305031103.0 1305031103.05",
    "1305031102_900 1305031103_0 1305031103_50 1305031103_100",
    "20240131_235959_01 20240131_235959_02 20240201_000000_01 20240201_000001_01",
    "cam_2024-01-31_12-00-59.5 cam_2024-01-31_12-01-00.25 cam_2024-01-31_12-01-00.5",
    "20240131_120000 20240131_121000 20240131_122000",
    "12-00-59-500 12-01-00-000 12-01-00-500",
    "0m58s 0m59s 1m00s",
    "001_walk 002_run 003_walk",
    "1_0.033 2_0.067 3_0.1",
    "vid_20240131_120000_9 vid_20240131_120000_10",
    "only",
]
SEVERAL_SEQUENCES = [
    "cam1_1 cam1_2 cam2_1 cam2_2",
    "depth_1 depth_2 rgb_1 rgb_2",
    "1_left 1_right 2_left 2_right",
    "000001_0 000001_1 000002_0 000002_1",
    "shot1.0001 shot1.0002 shot2.0001 shot2.0002",
    "1 1_mask 2 2_mask",
    "cover frame1 frame2",
    "1 2 3 thumbnail",
    "frame01 frame1 frame2",
    "vid_20240131_120000_1 vid_20240131_120000_2 vid_20240131_130000_1 vid_20240131_130000_2",
    "12-00-00_left 12-00-00_right 12-00-01_left 12-00-01_right",
]


def fill(folder, names):
    for name in names.split():
        (folder / f"{name}.jpg").touch()
    return str(folder)


@pytest.mark.parametrize("names", ONE_SEQUENCE)
def test_frames_come_in_the_order_of_time(tmp_path, names):
    assert [path.stem for path in list_frames(fill(tmp_path, names))] == names.split()


@pytest.mark.parametrize("names", SEVERAL_SEQUENCES)
def test_several_sequences_do_not_play_as_one(tmp_path, names):
    with pytest.raises(ValueError, match=r"more than one sequence.*folder of its own"):
        list_frames(fill(tmp_path, names))


def test_two_copies_of_each_frame_are_two_sequences(tmp_path):
    for name in ("1.jpg", "1.png", "2.jpg", "2.png"):
        (tmp_path / name).touch()
    with pytest.raises(ValueError, match=r"1\.jpg and 1\.png"):
        list_frames(str(tmp_path))
