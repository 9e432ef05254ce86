import av
import numpy as np
import pytest
from numpy.testing import assert_allclose

from skaction.io import FrameConverter
from skaction.io._shrink import shrink_to_grey


@pytest.mark.parametrize("size", [(7, 5), (23, 36), (1, 1), (30, 18)])
def test_each_pixel_is_the_mean_grey_under_it(size):
    pixels = np.random.default_rng(0).integers(256, size=(37, 23, 3), dtype=np.uint8)
    fine = (pixels @ [0.299, 0.587, 0.114]).repeat(size[1], axis=0).repeat(size[0], axis=1)
    expected = fine.reshape(size[1], 37, size[0], 23).mean(axis=(1, 3))
    assert_allclose(shrink_to_grey(pixels, *size), expected, atol=0.501)
    assert pixels.flags.writeable
    assert (shrink_to_grey(np.full_like(pixels, 255), *size) == 255).all()


def test_a_close_up_from_the_grey_plane_equals_ffmpegs_crop():
    rgb = np.random.default_rng(0).integers(256, size=(30, 40, 1), dtype=np.uint8).repeat(3, axis=2)
    frame = av.VideoFrame.from_ndarray(rgb.repeat(4, axis=0).repeat(4, axis=1)).reformat(
        format="yuv420p"
    )
    whole, box = FrameConverter(), (20, 8, 100, 72)
    whole.fix_geometry(frame)
    expected = FrameConverter(lambda *_: (20, 16), box)(frame).astype(int)
    assert np.abs(whole.close_up(box, (20, 16))(frame) - expected).max() <= 2
