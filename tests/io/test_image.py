import csv
import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from skaction import Person
from skaction.io import crop_person, read_image, read_video

ROWS, COLUMNS = np.indices((40, 60))
PICTURE = np.dstack([4 * COLUMNS, 6 * ROWS, 2 * (ROWS + COLUMNS)]).astype(np.uint8)
GREY = PICTURE[..., 0]
STORED = {
    2: np.fliplr(PICTURE),
    3: np.rot90(PICTURE, 2),
    4: np.flipud(PICTURE),
    5: PICTURE.swapaxes(0, 1),
    6: np.rot90(PICTURE),
    7: np.rot90(PICTURE, 2).swapaxes(0, 1),
    8: np.rot90(PICTURE, -1),
}


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", STORED)
def test_exif_orientation(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(STORED[orientation]).convert("RGB").save(path, exif=exif, lossless=True)
    assert_allclose(read_image(path), PICTURE, atol=12)
    crop = crop_person(Person(path, (10, 5, 50, 25)), (40, 20))
    assert_allclose(crop.pixels, PICTURE[5:25, 10:50], atol=12)
    assert crop.image_size == (60, 40)
    with Image.open(path) as image:
        assert_array_equal(read_image(image), read_image(path))


@pytest.mark.parametrize(("mode", "suffix"), [("CMYK", "jpg"), ("P", "gif"), ("RGBA", "png")])
def test_colour_modes(tmp_path, mode, suffix):
    Image.fromarray(PICTURE).convert(mode, palette=Image.ADAPTIVE).save(tmp_path / f"a.{suffix}")
    assert np.abs(read_image(tmp_path / f"a.{suffix}") - PICTURE.astype(int)).mean() < 4


@pytest.mark.parametrize("bits", [1, 8, 10, 12, 16])
def test_grey_depths(tmp_path, bits):
    levels = np.rint(GREY / 255 * (2**bits - 1))
    stored = levels.astype({1: bool, 8: np.uint8}.get(bits, np.uint16))
    Image.fromarray(stored).save(tmp_path / "a.png")
    expected = np.dstack(3 * [255 * levels if bits == 1 else GREY])
    assert_array_equal(read_image(tmp_path / "a.png"), expected)
    assert_array_equal(read_image(stored), expected)


def test_transparency_lies_on_white(tmp_path):
    pixels = np.array([[[10, 20, 30, 255], [10, 20, 30, 0], [0, 0, 0, 128]]], np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    for source in (pixels, pixels / 255, tmp_path / "a.png"):
        assert read_image(source).tolist() == [[[10, 20, 30], [255] * 3, [127] * 3]]


def test_file_uint8_float_and_pil_give_one_crop(tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    expected = crop_person(Person(PICTURE), (32, 48), 0.1).pixels
    for source in (tmp_path / "a.png", PICTURE / 255, Image.fromarray(PICTURE)):
        assert_array_equal(crop_person(Person(source), (32, 48), 0.1).pixels, expected)


def test_a_large_jpeg_shrinks_to_nearly_the_same_crop(tmp_path):
    Image.fromarray(PICTURE).resize((1501, 1003)).save(path := tmp_path / "a.jpg")
    box = (100, 50, 1300, 950)
    from_file, from_array = (
        crop_person(Person(s, box), (30, 30)) for s in (path, read_image(path))
    )
    assert_allclose(from_file.pixels, from_array.pixels, atol=2)


def test_margin_repeats_the_edge():
    crop = crop_person(Person(PICTURE, (-5, 0, 20, 20)), (30, 30), margin=0.25)
    assert crop.box == (-5, -5, 25, 25)
    assert_array_equal(crop.pixels, np.pad(PICTURE[:25, :25], [(5, 0), (5, 0), (0, 0)], "edge"))


@pytest.mark.parametrize("suffix", ["jpg", "png", "gif", "bmp", "webp"])
def test_truncated_file(tmp_path, suffix):
    Image.fromarray(PICTURE).save(path := tmp_path / f"cut.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(ValueError, match=rf"cut\.{suffix}.*(truncated|not an image)"):
        read_image(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    Image.fromarray(GREY).save(path := tmp_path / "huge.png")
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(ValueError, match=r"huge\.png.*limit of 150,000,000"):
        read_image(path)


def test_ordinary_files(data):
    folder = data / "ordinary_files"
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        path = folder / row["file"]
        pixels = read_video(path) if row["kind"] == "video" else read_image(path)[None]
        assert pixels.shape == (int(row["frames"]), int(row["height"]), int(row["width"]), 3), path
