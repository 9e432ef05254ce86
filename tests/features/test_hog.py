import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skaction import hog


def naive_hog(image, n_bins, cell, block, signed):
    padded = np.pad(np.atleast_3d(image).astype(float), [(1, 1), (1, 1), (0, 0)], "edge")
    dx, dy = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
    rows, columns = len(image) // cell, image.shape[1] // cell
    cells, span = np.zeros((rows, columns, n_bins)), np.pi * (1 + signed)
    for y, x in np.ndindex(rows * cell, columns * cell):
        c = (dx[y, x] ** 2 + dy[y, x] ** 2).argmax()
        place = np.arctan2(dy[y, x, c], dx[y, x, c]) % span / span * n_bins - 0.5
        distance = np.abs((np.arange(n_bins) - place + n_bins / 2) % n_bins - n_bins / 2)
        near_y = np.maximum(1 - np.abs((y + 0.5) / cell - 0.5 - np.arange(rows)), 0)
        near_x = np.maximum(1 - np.abs((x + 0.5) / cell - 0.5 - np.arange(columns)), 0)
        vote = np.hypot(dx[y, x, c], dy[y, x, c]) * np.maximum(1 - distance, 0)
        cells += np.einsum("i,j,k->ijk", near_y, near_x, vote)
    out = np.empty((rows - block + 1, columns - block + 1, block**2 * n_bins))
    for y, x in itertools.product(*map(range, out.shape[:2])):
        values = cells[y : y + block, x : x + block].ravel()
        values = np.minimum(values / np.sqrt(values @ values + cell**4), 0.2)
        out[y, x] = values / np.sqrt(values @ values + 1e-4)
    return out


@pytest.mark.parametrize("shape", [(24, 24), (37, 29, 3), (25, 51)])
@pytest.mark.parametrize("setting", [(9, 8, 2, False), (12, 5, 3, True), (4, 4, 1, False)])
def test_equals_voting_pixel_by_pixel(shape, setting):
    image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    parameters = dict(
        zip(["orientations", "cell_size", "block_size", "signed"], setting, strict=True)
    )
    assert_allclose(hog(image, **parameters), naive_hog(image, *setting), atol=1e-4)


def test_floats_and_strided_pixels_agree():
    image = np.random.default_rng(0).integers(256, size=(40, 30), dtype=np.uint8)
    assert_allclose(hog(image / 255), hog(image), atol=1e-4)
    assert_allclose(hog(image.T), hog(image.T.copy()))
    assert not hog(np.full((16, 16), 0.5)).any()


def test_a_small_image_is_refused():
    with pytest.raises(ValueError, match="too small"):
        hog(np.zeros((15, 64)))
