import itertools

import av
import numpy as np
import pytest
from media import write_video
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from skaction.io import FrameConverter, FrameReader
from skaction.io._orientation import Orientation
from skaction.io._planes import cut_grey
from skaction.io._shrink import shrink_to_grey


@pytest.mark.parametrize("size", [(7, 5), (23, 36), (1, 1), (30, 18)])
def test_each_pixel_is_the_mean_grey_under_it(size):
    pixels = np.random.default_rng(0).integers(256, size=(37, 23, 3), dtype=np.uint8)
    fine = (pixels @ [0.299, 0.587, 0.114]).repeat(size[1], axis=0).repeat(size[0], axis=1)
    expected = fine.reshape(size[1], 37, size[0], 23).mean(axis=(1, 3))
    assert_allclose(shrink_to_grey(pixels, *size), expected, atol=0.501)
    assert pixels.flags.writeable
    assert (shrink_to_grey(np.full_like(pixels, 255), *size) == 255).all()


def naive_resize(n_in, n_out):
    """Return the share of each pixel in each result pixel, which covers at least one."""
    reach = max(n_in / n_out, 1)
    starts = np.clip((np.arange(n_out) + 0.5) * n_in / n_out - reach / 2, 0, n_in - reach)
    return np.diff(np.clip(np.arange(n_in + 1) - starts[:, None], 0, reach)) / reach


@pytest.mark.parametrize("size", [(7, 5), (23, 36), (1, 1), (30, 18), (50, 61)])
@pytest.mark.parametrize("box", [(0, 0, 30, 40), (3, 5, 28, 22), (29, 39, 30, 40)])
def test_a_box_of_the_grey_plane_is_averaged_or_interpolated(size, box):
    planes = np.random.default_rng(0).integers(256, size=(3, 40, 30), dtype=np.uint8)
    x0, y0, x1, y1 = box
    down, across = naive_resize(y1 - y0, size[1]), naive_resize(x1 - x0, size[0])
    expected = down @ planes[0, y0:y1, x0:x1] @ across.T
    full = av.VideoFrame.from_ndarray(planes, "yuvj444p")
    assert_allclose(cut_grey(full, box, size), expected, atol=3.5)
    limited = av.VideoFrame.from_ndarray(planes, "yuv444p")
    assert_allclose(
        cut_grey(limited, box, size), ((expected - 16) * 255 / 219).clip(0, 255), atol=4
    )


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("layout", ["yuv420p", "yuvj422p", "yuv411p", "rgb24", "yuv420p10le"])
def test_a_quick_cut_is_near_ffmpegs(colour, layout):
    y, x = np.indices((120, 162))
    rgb = np.dstack([2 * y, 255 - x, x + y // 2]).astype(np.uint8)
    frame = av.VideoFrame.from_ndarray(rgb).reformat(format=layout)
    quick, exact = (
        FrameConverter(lambda *_: (20, 16), (21, 9, 162, 73), colour, quick=quick)(frame)
        for quick in (True, False)
    )
    assert_allclose(quick, exact.astype(int), atol=5)


@pytest.mark.parametrize("turns", list(itertools.product([False, True], repeat=3)))
def test_an_upright_box_is_found_among_the_stored_pixels(turns):
    orientation, stored = Orientation(*turns), np.arange(70).reshape(7, 10)
    upright = orientation.turn_pixels(stored)
    x0, y0, x1, y1 = orientation.stored_box((1, 2, 4, 7), upright.shape[::-1])
    assert_array_equal(orientation.turn_pixels(stored[y0:y1, x0:x1]), upright[2:7, 1:4])


def test_large_frames_that_are_read_quickly_are_near_the_exact_ones(tmp_path):
    small = np.random.default_rng(0).integers(256, size=(45, 100, 3), dtype=np.uint8)
    wide = np.asarray(Image.fromarray(small).resize((1600, 720), Image.Resampling.BICUBIC))
    frames = np.stack([wide[:, 7 * t : 7 * t + 1280] for t in range(12)])
    path = write_video(tmp_path / "a.mp4", frames, options={"crf": "28"})
    quick, exact = (
        np.stack(list(FrameReader(path, lambda *_: (160, 90), quick=quick))).astype(int)
        for quick in (True, False)
    )
    assert np.abs(quick - exact).mean() < 0.5
    in_threads = FrameReader(path, lambda *_: (160, 90), quick=True, threads=2)
    assert_array_equal(list(in_threads), quick)
