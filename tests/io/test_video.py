import os
import pickle
import re
from fractions import Fraction

import numpy as np
import pytest
from media import counting_frames, frame_numbers, write_audio, write_video
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from skaction import Clip
from skaction.io import DamagedVideoError, FrameReader, Resampler, _limits, read_video

FORMATS = {
    "h264.mp4": {"container_options": {"movflags": "faststart"}},
    "h264.mkv": {},
    "h264.avi": {},
    "h264.flv": {},
    "h264.ts": {},
    "ten-bit.mov": {"pix_fmt": "yuv420p10le", "container_options": {"movflags": "faststart"}},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "vp8.webm": {"codec": "libvpx"},
    "live.webm": {"codec": "libvpx", "container_options": {"live": "1"}},
    "sound.mkv": {"audio_seconds": 9},
}


def write(tmp_path, name, n=40, texture=0):
    settings = FORMATS[name] | {"options": {"g": "12"} | FORMATS[name].get("options", {})}
    return write_video(tmp_path / name, counting_frames(n, texture=texture), **settings)


@pytest.mark.parametrize("name", FORMATS)
def test_every_frame_comes_once_and_in_order(tmp_path, name):
    path = write(tmp_path, name)
    video = read_video(path)
    assert (video.shape, video.dtype) == ((40, 48, 64, 3), np.uint8)
    assert frame_numbers(video) == list(range(40))
    assert_array_equal(read_video(path, fps=25), video)
    assert_array_equal(read_video(path, n_jobs=2), video)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(("first", "last"), [(0, 3), (12, 20), (23, 37), (39, 40)])
def test_a_clip_is_a_slice_of_the_video(tmp_path, name, first, last):
    path = write(tmp_path, name)
    assert_array_equal(read_video(Clip(path, first / 25, last / 25)), read_video(path)[first:last])


def test_a_clip_seeks_past_what_it_does_not_need(tmp_path):
    path = write(tmp_path, "h264.mp4", 200, texture=30)
    content = bytearray(path.read_bytes())
    content[len(content) // 3 : len(content) // 2] = bytes(len(content) // 2 - len(content) // 3)
    path.write_bytes(content)
    assert frame_numbers(read_video(Clip(path, start=7.6))) == list(range(40, 50))


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotation_comes_before_the_box(tmp_path, degrees):
    frames = counting_frames(3)
    path = write_video(
        tmp_path / "phone.mp4", frames, prepare=lambda s: s.set_display_rotation(degrees)
    )
    upright = np.rot90(frames, degrees // 90, axes=(1, 2))
    assert np.abs(read_video(path) - upright.astype(int)).mean() < 2
    assert_array_equal(read_video(Clip(path, box=(4, 2, 40, 30))), read_video(path)[:, 2:30, 4:40])


def test_non_square_pixels_are_widened(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    path = write_video(tmp_path / "dv.mp4", counting_frames(3), prepare=widen)
    assert read_video(path).shape == (3, 48, 96, 3)


def test_variable_frame_rate_follows_the_timestamps(tmp_path):
    kept = np.array([0, 1, 2, 4, 8, 9, 12, 13, 16])
    path = write_video(tmp_path / "vfr.mkv", counting_frames(17)[kept], times=kept / 25)
    assert frame_numbers(read_video(path)) == kept.tolist()
    assert frame_numbers(read_video(path, fps=25)) == list(range(17))


def test_ntsc_rate_does_not_drift(tmp_path):
    path = write_video(tmp_path / "ntsc.mp4", counting_frames(1100), fps=Fraction(30000, 1001))
    assert len(read_video(path, fps=30)) == 1101
    assert frame_numbers(read_video(Clip(path, start=36)))[0] == 1079 % 50


def test_a_wrong_frame_count_does_not_matter(tmp_path):
    path = write(tmp_path, "mpeg4.avi")
    content = bytearray(path.read_bytes())
    for claimed in (0, 7, 400):
        for offset in (content.index(b"avih") + 24, content.index(b"strh") + 40):
            content[offset : offset + 4] = claimed.to_bytes(4, "little")
        path.write_bytes(content)
        assert len(read_video(path)) == 40


def test_size_and_clock_may_change_midway(tmp_path):
    small = write_video(tmp_path / "a.ts", counting_frames(40))
    large = write_video(tmp_path / "b.ts", counting_frames(40, 96, 128))
    (tmp_path / "joined.ts").write_bytes(small.read_bytes() + large.read_bytes())
    video = read_video(tmp_path / "joined.ts", fps=25)
    assert video.shape[1:] == (48, 64, 3)
    assert frame_numbers(video) == 2 * list(range(40))


def test_undecodable_metadata_is_ignored(tmp_path):
    path = write_video(
        tmp_path / "a.mkv", counting_frames(5), prepare=lambda s: s.metadata.update(title="XXXX")
    )
    path.write_bytes(path.read_bytes().replace(b"XXXX", b"\xff\xfe\xe9\xe9"))
    assert len(read_video(path)) == 5


def test_gif(tmp_path):
    first, *rest = map(Image.fromarray, counting_frames(10))
    first.save(path := tmp_path / "a.GIF", save_all=True, append_images=rest, duration=100)
    assert frame_numbers(read_video(Clip(path, start=0.5))) == [5, 6, 7, 8, 9]
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(DamagedVideoError):
        read_video(path)


def test_folder_of_frames_in_natural_order(tmp_path):
    frames = counting_frames(12)
    for index, frame in enumerate(frames):
        Image.fromarray(frame).save(tmp_path / f"frame{index}.{'PNG' if index % 2 else 'png'}")
    for litter in ("._frame1.png", ".DS_Store", "Thumbs.db"):
        (tmp_path / litter).write_text("litter")
    assert_array_equal(read_video(tmp_path), frames)
    assert_array_equal(read_video(Clip(tmp_path, 0.5, 1, fps=10)), frames[5:10])
    with pytest.raises(ValueError, match="needs fps"):
        read_video(Clip(tmp_path, 0.5))


def test_arrays_of_any_type_agree():
    frames = counting_frames(5, texture=30)
    for same in (frames / 255, (frames / 255).astype("f4"), frames.astype(int), list(frames)):
        assert_array_equal(read_video(same), frames)
    assert_array_equal(read_video(frames.astype(np.uint16) * 257), frames)
    assert_array_equal(read_video(frames[..., 0])[..., 2], frames[..., 0])


def test_file_and_array_shrink_alike(tmp_path):
    path = write_video(tmp_path / "a.mp4", counting_frames(5, 96, 128, texture=30))
    from_file, from_array = (
        np.array(list(FrameReader(source, lambda w, h: (w // 4, h // 4))))
        for source in (path, read_video(path))
    )
    assert from_file.shape == (5, 24, 32)
    assert_allclose(from_file, from_array, atol=3)


def test_resampler_interpolates_like_numpy():
    rng = np.random.default_rng(0)
    times = 1.7e9 + np.cumsum(rng.uniform(0.01, 0.1, 50))
    values = rng.integers(0, 60, 50, dtype=np.uint8)
    resampler = Resampler(25)
    got = [f[0] for v, t in zip(values, times, strict=True) for f in resampler.push(v[None], t)]
    assert len(got) == int((times[-1] - times[0]) * 25 + 0.1) + 1
    assert_allclose(got, np.interp(times[0] + np.arange(len(got)) / 25, times, values), atol=6)
    with pytest.raises(ValueError, match="must increase"):
        resampler.push(values[:1], times[-1])


@pytest.mark.parametrize("name", sorted(set(FORMATS) - {"h264.ts"}))
@pytest.mark.parametrize("kept", [0.4, 0.7, 0.9])
def test_truncation_is_an_error(tmp_path, name, kept):
    path = write(tmp_path, name, 100, texture=30)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"{re.escape(str(path))}.*truncated"):
        read_video(path)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("filler", ["zeros", "noise"])
def test_damage_gives_its_time_after_the_good_frames(tmp_path, name, filler):
    path = write(tmp_path, name, 200, texture=30)
    content = bytearray(path.read_bytes())
    at, size = int(0.7 * len(content)), len(content) // 20
    content[at : at + size] = (
        bytes(size) if filler == "zeros" else np.random.default_rng(0).bytes(size)
    )
    path.write_bytes(content)
    frames = []
    with pytest.raises(DamagedVideoError, match=r"after [56]\.\d\d s \(0:00:0[56]\)") as caught:
        frames.extend(FrameReader(path))
    assert len(frames) == pytest.approx(25 * caught.value.seconds, abs=2)
    assert pickle.loads(pickle.dumps(caught.value)).seconds == caught.value.seconds


def test_what_is_not_a_video_is_refused_by_name(tmp_path):
    write_video(tmp_path / "real.ts", counting_frames(5))
    texts = {
        "empty.mp4": "",
        "notes.txt": "Some notes.\n" * 500,
        "list.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.ts\n#EXT-X-ENDLIST\n",
        "script.mp4": "ffconcat version 1.0\nfile real.ts\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    write_audio(tmp_path / "sound.m4a")
    (tmp_path / "folder").mkdir()
    causes = dict.fromkeys(texts, "not a video") | {
        "empty.mp4": "empty",
        "sound.m4a": "only audio",
        "folder": "no frames",
        "lost.mp4": "No such file",
    }
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe.mp4")
        causes["pipe.mp4"] = "not a file"
    for name, cause in causes.items():
        with pytest.raises(ValueError, match=f"{name}.*{cause}"):
            read_video(tmp_path / name)
    for scheme in ("concat:", "file://"):
        with pytest.raises(FileNotFoundError):
            read_video(f"{scheme}{tmp_path / 'real.ts'}")


def test_a_clip_outside_the_video_is_an_error(tmp_path):
    path = write(tmp_path, "h264.mp4")
    with pytest.raises(ValueError, match="no frame between 60"):
        read_video(Clip(path, start=60))
    with pytest.raises(ValueError, match="outside the picture"):
        read_video(Clip(path, box=(100, 0, 200, 50)))


def test_too_large_a_result_is_refused_from_the_header(tmp_path, monkeypatch):
    monkeypatch.setattr(_limits, "MAX_OUTPUT_BYTES", 100_000)
    path = write(tmp_path, "h264.mp4")
    with pytest.raises(ValueError, match=r"h264.mp4.*\(40, 48, 64, 3\).*limit"):
        read_video(path)
    assert read_video(path, height=12).shape == (40, 12, 16, 3)
