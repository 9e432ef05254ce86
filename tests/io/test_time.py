"""A clip's seconds are the seconds that a player shows."""

import copy
import pickle
from fractions import Fraction

import numpy as np
import pytest
from media import bar_frames, bar_numbers, write_video
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from skaction import Clip
from skaction.io import FrameReader, Resampler, TimedFrames, _limits, find_unreadable, read_video

RAW_STREAMS = {
    "pi.h264": {},
    "camera.h265": {"codec": "libx265", "options": {"x265-params": "log-level=0"}},
    "dvd.m2v": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "old.m1v": {"codec": "mpeg1video"},
}


@pytest.mark.parametrize("name", RAW_STREAMS)
def test_a_raw_stream_plays_at_the_rate_it_states_or_is_given(tmp_path, name):
    path = write_video(tmp_path / name, bar_frames(90), fps=30, **RAW_STREAMS[name])
    assert read_video(path).fps == 30
    assert bar_numbers(read_video(Clip(path, 2, 2.1))) == [60, 61, 62]
    assert bar_numbers(read_video(Clip(path, 2, 2.3, fps=10))) == [20, 21, 22]


@pytest.mark.parametrize("format", ["mjpeg", "mpjpeg"])
def test_a_raw_stream_that_states_no_rate_needs_one_for_times(tmp_path, format):
    path = tmp_path / "cctv.mjpg"
    write_video(path, bar_frames(20), codec="mjpeg", pix_fmt="yuvj420p", format=format)
    assert bar_numbers(read_video(path, n_jobs=2)) == list(range(20))
    with pytest.raises(ValueError, match=r"cctv\.mjpg.*frame rate.*fps=30"):
        read_video(Clip(path, 1))
    assert "frame rate" in find_unreadable([path])[0]
    assert bar_numbers(read_video(Clip(path, 1, 1.5, fps=6))) == [6, 7, 8]


def test_dv_plays_at_its_rate(tmp_path):
    path = write_video(tmp_path / "tape.dv", bar_frames(6, 576, 720), codec="dvvideo")
    frames = read_video(path)
    assert (bar_numbers(frames), frames.fps) == (list(range(6)), 25)
    assert bar_numbers(read_video(Clip(path, 0.12))) == [3, 4, 5]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "flv"])
def test_a_late_first_picture_keeps_the_clock_of_the_sound(tmp_path, suffix):
    times = 1 + np.arange(75) / 25
    path = write_video(tmp_path / f"cut.{suffix}", bar_frames(75), times=times, audio_seconds=4)
    # MPEG-TS and FLV also play the 0.128 s that the sound's encoder puts in front.
    lead = 1.128 if suffix in ("ts", "flv") else 1.0
    assert read_video(path).times[0] == pytest.approx(lead, abs=0.002)
    assert bar_numbers(read_video(Clip(path, lead + 2, lead + 2.1))) == [50, 51, 52]
    assert bar_numbers(read_video(Clip(path, 0.2, 0.6), fps=25)) == 10 * [0]
    across_the_start = read_video(Clip(path, lead - 0.4, lead + 0.1), fps=25)
    assert bar_numbers(across_the_start) == [*11 * [0], 1, 2]


@pytest.mark.parametrize("format", ["mpeg", "vob", "mpegts"])
@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_window_of_an_mpeg_stream_has_all_its_frames(tmp_path, format, codec):
    path = tmp_path / "camera.mp4"
    options = {"g": "30", "bf": "0"}
    write_video(path, bar_frames(300), fps=30, codec=codec, format=format, options=options)
    for start in range(1, 9):
        numbers = bar_numbers(read_video(Clip(path, start, start + 1)))
        assert numbers == list(range(30 * start, 30 * start + 30))


def test_a_window_of_joined_recordings_follows_the_running_clock(tmp_path):
    frames = bar_frames(300)
    parts = [write_video(tmp_path / "a.ts", frames[:50], options={"g": "10"})]
    parts.append(write_video(tmp_path / "b.ts", frames[50:], options={"g": "10"}))
    path = tmp_path / "joined.ts"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    for start in (1, 3, 11):
        assert bar_numbers(read_video(Clip(path, start, start + 0.04))) == [25 * start]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "flv"])
def test_a_frame_is_held_through_a_pause(tmp_path, suffix):
    stored = np.r_[0:25, 200:250]
    path = write_video(tmp_path / f"screen.{suffix}", bar_frames(250)[stored], times=stored / 25)

    def shown(start, stop):
        return bar_numbers(read_video(Clip(path, start, stop), fps=25))

    assert bar_numbers(read_video(Clip(path, 3, 5))) == [24]
    assert shown(3, 5) == 50 * [24]
    assert shown(0.8, 2) == [20, 21, 22, 23, *26 * [24]]
    assert shown(6, 9)[:45] == 45 * [24]
    assert shown(6, 9)[50:] == list(range(200, 225))


def test_the_last_picture_stays_while_the_sound_goes_on(tmp_path):
    path = write_video(tmp_path / "talk.mp4", bar_frames(25), audio_seconds=5)
    assert len(read_video(path, fps=25)) == 25
    assert bar_numbers(read_video(Clip(path, 3, 4), fps=25)) == 25 * [24]
    with pytest.raises(ValueError, match=r"no frame between 6 and 7 s: it ends at 5"):
        read_video(Clip(path, 6, 7))


@pytest.mark.parametrize("fps", [Fraction(1), Fraction(1, 3)])
@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("mp4", "libx264"), ("mkv", "libx264"), ("flv", "flv"), ("avi", "mpeg4"), ("nut", "ffv1")],
)
def test_a_time_lapse_shows_each_frame_for_its_time(tmp_path, suffix, codec, fps):
    path = write_video(tmp_path / f"slow.{suffix}", bar_frames(6), fps=fps, codec=codec)
    assert bar_numbers(read_video(path)) == list(range(6))
    assert len(read_video(path, fps=10)) == 60 / fps
    for number in (2, 5):
        clip = Clip(path, (number + 0.2) / fps, (number + 0.6) / fps)
        assert bar_numbers(read_video(clip, fps=10)) == int(4 / fps) * [number]


def test_pauses_do_not_count_towards_the_size_of_the_result(tmp_path, monkeypatch):
    stored = np.r_[0:5, 1000:1005]
    path = write_video(tmp_path / "screen.mkv", bar_frames(10), times=stored / 25)
    monkeypatch.setattr(_limits, "MAX_OUTPUT_BYTES", 20 * bar_frames(1).nbytes)
    assert bar_numbers(read_video(path)) == list(range(10))


def test_an_animated_webp_keeps_its_durations(tmp_path):
    first, *rest = map(Image.fromarray, bar_frames(4))
    durations = [100, 900, 100, 100]
    first.save(tmp_path / "a.webp", save_all=True, append_images=rest, duration=durations)
    assert_allclose(read_video(tmp_path / "a.webp").times, [0, 0.1, 1, 1.1])
    assert bar_numbers(read_video(Clip(tmp_path / "a.webp", 0.5, 1.05))) == [1, 2]


def test_across_a_gap_a_frame_is_held_and_converted_once():
    converted = []
    resampler = Resampler(25, lambda level: converted.append(level) or np.full(1, level, np.uint8))
    frames = np.concatenate([*resampler.push(0, 0.0), *resampler.push(200, 300.0)])
    assert converted == [0, 200]
    assert len(frames) == resampler.count == 7501
    assert frames[-6:].tolist() == [0, 40, 80, 120, 160, 200]


@pytest.fixture
def sixty(tmp_path):
    return write_video(tmp_path / "sixty.mp4", bar_frames(120), fps=60)


def at_25_fps(video):
    return np.array(list(FrameReader(video, fps=25, colour=True)))


def test_frames_in_memory_play_as_their_file_does(sixty, tmp_path):
    stored = np.r_[0:10, 40:50]
    uneven = write_video(tmp_path / "uneven.mkv", bar_frames(20), times=stored / 30)
    for path in (sixty, uneven):
        assert_array_equal(at_25_fps(read_video(path)), at_25_fps(path))
    assert len(at_25_fps(Clip(read_video(sixty), fps=25))) == 120


@pytest.mark.parametrize(
    ("change", "fps", "n_at_25"),
    [
        (lambda frames: frames[::2], 30, 50),
        (lambda frames: frames[60:], 60, 25),
        (lambda frames: frames[::-1], 60, 50),
        (lambda frames: frames[np.arange(120) % 3 == 0], 20, 49),
        (lambda frames: frames[:, 8:, ::-1], 60, 50),
        (lambda frames: frames[..., 0], 60, 50),
        (lambda frames: frames.mean(axis=-1) / 255, 60, 50),
        (lambda frames: np.clip(frames.astype("f4") / 200, 0, 1), 60, 50),
        (lambda frames: pickle.loads(pickle.dumps(frames)), 60, 50),
        (copy.deepcopy, 60, 50),
    ],
)
def test_the_rate_survives_what_is_done_to_frames(sixty, change, fps, n_at_25):
    changed = change(read_video(sixty))
    assert changed.fps == pytest.approx(fps)
    assert len(at_25_fps(changed)) == n_at_25


def test_what_is_no_clip_has_no_times(sixty):
    frames = read_video(sixty)
    for result in (frames[0], frames[3, 1:], frames.mean(axis=0), read_video(np.asarray(frames))):
        assert type(result) is np.ndarray
    assert type(frames.max()) is np.uint8
    assert isinstance(frames[:3], TimedFrames)
