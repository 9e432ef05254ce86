"""The kernels of the default features and the detectors, against plain NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from scipy.linalg import sqrtm
from scipy.ndimage import correlate
from scipy.special import log_softmax
from sklearn.svm import LinearSVC

from skaction._learn.svm import linear_svms
from skaction.features import _patch_kernels as kernels
from skaction.features._pooling import MomentPooling, as_words, matrix_roots, word_residuals
from skaction.still._cell_network import CellNetwork
from skaction.still._detectors import score_maps, windows


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_patch_rows(rng):
    image = rng.integers(256, size=(19, 23, 3), dtype=np.uint8)
    padded = np.pad(image, [(1, 1), (1, 1), (0, 0)], "edge").astype(float)
    rows = sliding_window_view(padded, (4, 4, 3))[::2, ::2].reshape(-1, 48)
    expected = (rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + 14**2)
    assert_allclose(kernels.patch_rows(image.reshape(19, -1)), expected, atol=1e-4)


def test_rectify_and_pool(rng):
    responses, bias = rng.standard_normal((7, 11, 5), dtype="f4"), rng.random(5, dtype="f4")
    both = np.maximum(np.dstack([responses - bias, bias - responses]) - 0.25, 0)
    expected = np.sqrt(both[:6, :10].reshape(3, 2, 5, 2, 10).sum(axis=(1, 3))).reshape(15, 10)
    assert_allclose(kernels.rectify_and_pool(responses, bias), expected, atol=1e-4)


def test_gradient_rows(rng):
    cells = 100 * rng.random((5, 9, 12), dtype="f4")
    rows = sliding_window_view(cells, (3, 3, 12)).reshape(-1, 108)
    expected = np.sqrt(rows / (rows.sum(axis=1, keepdims=True) + 5 * 9 * 16))
    assert_allclose(kernels.gradient_rows(cells), expected, rtol=1e-4)


def test_colour_rows(rng):
    image = rng.integers(256, size=(13, 22, 3), dtype=np.uint8)
    opponents = image[:12, :20] @ np.array([[1, 1, 1], [1, -1, 0], [1, 1, -2]]).T
    cells = opponents.reshape(3, 4, 5, 4, 3)
    y, x = np.indices((3, 5)) + 0.5
    columns = [
        cells.sum(axis=(1, 3)),
        np.sqrt(16 * cells.std(axis=(1, 3))),
        y / 3,
        abs(x / 5 - 0.5),
    ]
    expected = np.dstack([*columns, np.ones((3, 5))]).reshape(15, 9)
    assert_allclose(kernels.colour_rows(image.reshape(13, -1), np.ones(8)), expected, atol=1e-3)


def test_dense_map(rng):
    local, gradients = rng.random((5, 7, 4), dtype="f4"), rng.random((35, 108), dtype="f4")
    own = gradients.reshape(5, 7, 9, 12)[:, :, 4]
    cells = np.dstack([own, np.hypot(own[..., :6], own[..., 6:]), 0.02 * local[..., :3]])
    expected = cells[:4, :6].reshape(2, 2, 3, 2, 21).sum(axis=(1, 3))
    assert_allclose(kernels.dense_map(local, gradients, np.arange(3)), expected, rtol=1e-5)


def test_means_and_strengths(rng):
    local = rng.standard_normal((5, 7, 3), dtype="f4")
    blocks = local[:4, :6].reshape(2, 2, 3, 2, 3)
    expected = blocks.mean(axis=(1, 3)), np.sqrt(np.square(blocks).mean(axis=(1, 3)))
    assert_allclose(kernels.means_and_strengths(local), expected, atol=1e-5)


def test_contrasts(rng):
    around = rng.random((3, 2, 9, 4), dtype="f4")
    distances = np.linalg.norm(around - around[:, :, [4]], axis=3)
    expected = distances / (distances.mean(axis=2, keepdims=True) + 0.3)
    assert_allclose(kernels.contrasts(around.reshape(3, 2, 36), 4), expected, atol=1e-5)


def test_moment_pooling_and_its_evidence(rng):
    local = rng.standard_normal((10, 8, 6), dtype="f4")
    pooling = MomentPooling(2, has_sides=True, n_blocks=2, n_root_steps=12)
    expected = []
    for region in (local[:5, 2:6], local[5:, 2:6], local[:, [0, 1, 6, 7]]):
        for rows in np.split(region.reshape(-1, 6), 2, axis=1):
            expected.extend(sqrtm(rows.T @ rows)[np.triu_indices(3)])
    assert_allclose(pooling(local), expected, atol=1e-3)
    weights, mean = rng.standard_normal((2, len(expected)))
    total = pooling.evidence(local, weights, mean).sum()
    assert total == pytest.approx(weights @ (expected - mean), abs=1e-2)


def test_word_residuals(rng):
    points, centres = rng.random((33, 3), dtype="f4"), rng.random((5, 3), dtype="f4")
    expected = np.zeros((5, 4))
    for point in points:
        word = np.linalg.norm(centres - point, axis=1).argmin()
        expected[word] += [*(point - centres[word]), 0.5]
    expected = np.sign(expected) * np.sqrt(abs(expected) / abs(expected).sum())
    found = word_residuals(np.c_[points, np.ones(33, "f4")], as_words(centres))
    assert_allclose(found, expected.ravel(), atol=1e-4)


def test_matrix_roots(rng):
    rows = rng.standard_normal((40, 5), dtype="f4")
    assert_allclose(matrix_roots((rows.T @ rows)[None], 12)[0], sqrtm(rows.T @ rows), atol=1e-3)


@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (4, 5), (7, 9)])
def test_score_maps_and_windows_are_a_correlation(rng, shape):
    dense, biases = rng.random((7, 9, 3), dtype="f4"), rng.random((2, 7, 9), dtype="f4")
    templates = rng.standard_normal((2, *shape, 3), dtype="f4")
    expected = np.array([correlate(dense, t, mode="constant")[..., 1] for t in templates])
    assert_allclose(score_maps(dense, [templates], biases), expected + biases, atol=1e-4)
    rows = windows(dense[None], np.zeros(63, int), np.argwhere(np.ones((7, 9))), shape)
    assert_allclose(templates.reshape(2, -1) @ rows.T, expected.reshape(2, -1), atol=1e-4)


def test_linear_svms_agree_with_liblinear(rng):
    X = rng.standard_normal((80, 6), dtype="f4")
    X -= X.mean(axis=0)
    signs = np.sign(X[:, :2] + 0.3 + rng.standard_normal((80, 2)))
    weights, biases = linear_svms(X, signs, np.full((80, 2), 0.5))
    for k in range(2):
        reference = LinearSVC(C=0.5, tol=1e-8).fit(X, signs[:, k])
        assert_allclose(
            [*weights[k], biases[k]], [*reference.coef_[0], *reference.intercept_], atol=0.02
        )


def test_a_cell_networks_gradients_equal_finite_differences(rng):
    weights = [rng.standard_normal(shape) for shape in ((4, 5), (6, 5), (2, 5))]
    network = CellNetwork(*weights, log_priors=rng.standard_normal((2, 6)))
    inputs, targets = rng.standard_normal((3, 6, 4)), rng.dirichlet(np.ones(6), size=(3, 2))
    targets[0, 1] = 0  # Unknown.

    def loss():
        return -np.sum(targets * log_softmax(network(inputs), axis=2))

    for own, gradient in zip(weights, network.gradients(inputs, targets), strict=True):
        step, before = 1e-7 * rng.standard_normal(own.shape), loss()
        own += step
        assert loss() - before == pytest.approx(np.vdot(gradient, step), rel=1e-3)
