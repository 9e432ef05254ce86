"""Pixels are those that a viewer shows, and an intact file opens."""

import struct

import av
import numpy as np
import pytest
from media import bar_frames, bar_numbers, counting_frames, write_video
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from skaction import Clip, Person
from skaction.io import FrameReader, crop_person, read_image, read_video

ROWS, COLUMNS = np.indices((48, 64))
PICTURE = np.dstack([4 * COLUMNS, 5 * ROWS, 2 * (ROWS + COLUMNS)]).astype(np.uint8)


def at_depth(pixels, bits):
    return np.rint(pixels / 255 * (2**bits - 1)).astype(np.uint16)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirror", ["hflip", "vflip"])
def test_a_display_matrix_may_mirror(tmp_path, degrees, mirror):
    def prepare(stream):
        stream.set_display_rotation(degrees, **{mirror: True})

    path = write_video(tmp_path / "selfie.mp4", [PICTURE] * 3, prepare=prepare)
    shown = np.flip(np.rot90(PICTURE, degrees // 90), axis=1 if mirror == "hflip" else 0)
    assert np.abs(read_video(path) - shown.astype(int)).mean() < 3
    assert_array_equal(read_video(Clip(path, box=(4, 2, 40, 30))), read_video(path)[:, 2:30, 4:40])


@pytest.mark.parametrize(
    ("tag", "code"),
    [("colorspace", code) for code in (3, 8, 10, 11, 12, 13, 14)]
    + [("color_trc", code) for code in (0, 3, 9, 10, 16, 18)]
    + [("color_primaries", code) for code in (0, 3, 10, 22)],
)
def test_any_colour_tag_is_read(tmp_path, tag, code):
    frames = counting_frames(3)
    path = write_video(
        tmp_path / "phone.mp4", frames, prepare=lambda s: setattr(s.codec_context, tag, code)
    )
    assert np.abs(read_video(path) - frames.astype(int)).mean() < 2
    assert np.abs(np.array(list(FrameReader(path))) - frames[..., 0].astype(int)).mean() < 2


def encode_picture(path, pixels, codec, layout, **options):
    encoder = av.CodecContext.create(codec, "w")
    encoder.height, encoder.width = pixels.shape[:2]
    encoder.pix_fmt, encoder.options = layout, options
    frame = av.VideoFrame.from_ndarray(pixels, format="rgb48le")
    path.write_bytes(b"".join(map(bytes, encoder.encode(frame) + encoder.encode())))
    return path


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize(
    ("codec", "layout", "options"),
    [
        ("png", "rgb48be", {"pred": "paeth"}),
        ("png", "rgba64be", {}),
        ("tiff", "rgb48le", {"compression_algo": "raw"}),
        ("tiff", "rgb48le", {"compression_algo": "lzw"}),
        ("ppm", "rgb48be", {}),
    ],
)
def test_deep_colour_is_scaled_by_the_bits_in_use(tmp_path, bits, codec, layout, options):
    path = encode_picture(
        tmp_path / f"1.{codec}", at_depth(PICTURE, bits), codec, layout, **options
    )
    assert_array_equal(read_image(path), PICTURE)
    assert_array_equal(crop_person(Person(path), (64, 48)).pixels, PICTURE)
    assert_array_equal(read_video(tmp_path), [PICTURE])
    with Image.open(path) as image:
        assert_array_equal(read_image(image), PICTURE)


def test_a_picture_that_only_ffmpeg_decodes(tmp_path):
    path = encode_picture(tmp_path / "scan.dpx", at_depth(PICTURE, 16), "dpx", "rgb48le")
    assert_allclose(read_image(path), PICTURE, atol=1)


def save_stack(path, frames, **settings):
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=rest, **settings)
    return path


@pytest.mark.parametrize("kind", ["stack", "folder", "grey video", "colour video"])
def test_a_deep_clip_has_one_depth_although_it_starts_dark(tmp_path, kind):
    levels = np.array([5, 40, 120, 250], np.uint8)
    frames = at_depth(levels[:, None, None] * np.ones((4, 48, 64)), 12)
    if kind == "stack":
        path = save_stack(tmp_path / "a.tif", frames)
    elif kind == "folder":
        path = tmp_path
        for number, frame in enumerate(frames):
            Image.fromarray(frame).save(path / f"{number}.png")
    elif kind == "grey video":
        path = write_video(tmp_path / "a.mkv", frames, codec="ffv1", pix_fmt="gray16le")
    else:
        colour = np.stack(3 * [frames], axis=-1)
        path = write_video(tmp_path / "a.mkv", colour, codec="ffv1", pix_fmt="gbrp16le")
    assert read_video(path)[:, 0, 0, 0].tolist() == levels.tolist()


def exif_block(*entries):
    """Pack (tag, type, count, four bytes of value)."""
    packed = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<H", len(entries)) + packed + bytes(4)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize(
    "entries",
    [
        [(0x0112, 3, 1, b"\6"), (0x011A, 2, 3, b"72")],
        [(0x0112, 3, 1, b"\6"), (0x0128, 2, 4, b"dpi")],
        [(0x0112, 4, 1, b"\6")],
        [(0x0112, 1, 1, b"\6")],
        [(0x0112, 2, 2, b"6")],
    ],
    ids=["resolution as text", "unit as text", "long", "byte", "text"],
)
def test_orientation_survives_a_mistyped_tag(tmp_path, suffix, entries):
    path = tmp_path / f"photo.{suffix}"
    Image.fromarray(np.rot90(PICTURE)).save(path, exif=exif_block(*entries), lossless=True)
    assert_allclose(read_image(path), PICTURE, atol=12)
    assert crop_person(Person(path), (16, 16)).image_size == (64, 48)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_unreadable_exif_is_passed_over(tmp_path, suffix):
    path = tmp_path / f"photo.{suffix}"
    Image.fromarray(PICTURE).save(path, exif=b"Exif\0\0not a tag at all", lossless=True)
    assert_allclose(read_image(path), PICTURE, atol=12)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_that_shrinks_while_decoding_does_not_shift(tmp_path, orientation):
    rows, columns = np.indices((1201, 1601))
    waves = 128 + 60 * np.sin(rows / 20) + 60 * np.sin(columns / 20)
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(waves.astype(np.uint8)).save(path := tmp_path / "a.jpg", exif=exif, quality=95)
    box = (200, 200, 1100, 1100)
    from_file = crop_person(Person(path, box), (36, 36))
    from_array = crop_person(Person(read_image(path), box), (36, 36))
    assert_allclose(from_file.pixels, from_array.pixels, atol=3)


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_tiff_stack_is_a_clip(tmp_path, compression):
    frames = at_depth(bar_frames(20)[..., 0], 16)
    path = save_stack(tmp_path / "stack.tif", frames, compression=compression)
    assert bar_numbers(read_video(path)) == list(range(20))
    assert bar_numbers(read_video(Clip(path, 1, 1.3, fps=10))) == [10, 11, 12]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kept", [0.33, 0.5, 0.99])
def test_a_truncated_stack_is_an_error(tmp_path, kept):
    path = save_stack(tmp_path / "stack.tif", bar_frames(20))
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=r"stack\.tif.*truncated"):
        read_video(path)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_stack_never_comes_out_short(tmp_path):
    path = save_stack(tmp_path / "stack.tif", bar_frames(4, 6, 10), compression="tiff_lzw")
    content = path.read_bytes()
    for size in range(len(content) // 2, len(content) - 40, 4):
        path.write_bytes(content[:size])
        with pytest.raises(ValueError, match="truncated"):
            read_video(path)


@pytest.mark.parametrize(
    "description", ["ImageJ=1.54\nimages=6\nchannels=2\nframes=3", '<Pixels SizeZ="2" SizeT="3">']
)
def test_a_stack_of_several_channels_is_not_one_clip(tmp_path, description):
    path = save_stack(tmp_path / "stack.tif", bar_frames(6), description=description)
    with pytest.raises(ValueError, match="several channels or planes"):
        read_video(path)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "bmp"])
def test_one_picture_is_not_called_a_damaged_video(tmp_path, suffix):
    Image.fromarray(PICTURE).save(tmp_path / f"photo.{suffix}")
    with pytest.raises(ValueError, match=r"one \w+ picture, not a video"):
        read_video(tmp_path / f"photo.{suffix}")


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.rm", {"codec": "rv10", "options": {"g": "1"}}),
        ("a.swf", {"codec": "flv"}),
        ("a.wtv", {"codec": "mpeg2video"}),
        ("a.wmv", {"codec": "wmv2"}),
        ("a.mxf", {"codec": "mpeg2video"}),
        ("a.264", {"format": "h264"}),
        ("a.dav", {"format": "mpeg"}),
    ],
)
def test_rarer_formats_open(tmp_path, name, settings):
    path = write_video(tmp_path / name, bar_frames(30), **settings)
    assert bar_numbers(read_video(path)) == list(range(30))


@pytest.mark.parametrize(
    ("name", "shape", "settings"),
    [
        ("a.y4m", (48, 64), {"codec": "rawvideo"}),
        ("a.dv", (576, 720), {"codec": "dvvideo"}),
        ("a.ogv", (48, 64), {"codec": "libvpx", "format": "ogg"}),
        ("a.mjpeg", (48, 64), {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
    ],
)
def test_a_cut_inside_the_last_frame_is_an_error(tmp_path, name, shape, settings):
    path = write_video(tmp_path / name, counting_frames(12, *shape, texture=30), **settings)
    assert len(read_video(path)) == 12
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match="truncated"):
        read_video(path)


@pytest.mark.parametrize(("suffix", "codec"), [("wmv", "wmv2"), ("mxf", "mpeg2video")])
def test_truncation_of_rarer_formats_is_an_error(tmp_path, suffix, codec):
    path = write_video(tmp_path / f"a.{suffix}", counting_frames(100, texture=30), codec=codec)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match="truncated"):
        read_video(path)


@pytest.mark.parametrize("suffix", ["mkv", "flv", "avi", "gif"])
def test_bytes_behind_the_last_frame_are_no_damage(tmp_path, suffix):
    path = tmp_path / f"signed.{suffix}"
    if suffix == "gif":
        save_stack(path, bar_frames(6), duration=1000)
    else:
        write_video(path, bar_frames(6), fps=1)
    path.write_bytes(path.read_bytes() + bytes(5000))
    assert bar_numbers(read_video(path)) == list(range(6))


def test_a_recording_may_begin_between_keyframes(tmp_path):
    whole = write_video(tmp_path / "a.ts", bar_frames(100), options={"g": "25", "bf": "0"})
    content = whole.read_bytes()
    (tmp_path / "cut.ts").write_bytes(content[len(content) // 188 // 8 * 188 :])
    assert bar_numbers(read_video(tmp_path / "cut.ts")) == list(range(25, 100))
