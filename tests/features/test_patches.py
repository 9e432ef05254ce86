import numpy as np
import pytest
from numpy.testing import assert_allclose

from skaction import PatchFeatures


def noise(n_images, height=48, width=32):
    return np.random.default_rng(0).integers(256, size=(n_images, height, width, 3), dtype=np.uint8)


@pytest.mark.parametrize("symmetric", [True, False])
def test_mirror_images_are_described_as_if_they_were_looked_at(symmetric):
    images = noise(8)
    features = PatchFeatures(n_components=12, symmetric=symmetric).fit(images, random_state=0)
    ((dense, vectors),) = features.describe_mirror_images(
        images[:1], [features.describe(images[0])]
    )
    expected_dense, expected_vectors = features.describe(images[0, :, ::-1])
    for found, expected in zip([dense, *vectors], [expected_dense, *expected_vectors], strict=True):
        assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("shape", [(16, 16), (50, 37)])
def test_one_picture_of_any_size_and_odd_counts_will_do(symmetric, shape):
    images = noise(1, *shape)
    features = PatchFeatures(n_filters=9, n_components=17, symmetric=symmetric).fit(images, 0)
    vectors = [vector.ravel() for vector in features.describe(images[0])[1]]
    evidence = features.place_evidence(images[0], vectors, [0 * vector for vector in vectors])
    total = sum(vector @ vector for vector in vectors)
    assert sum(own.sum() for own in evidence) == pytest.approx(total, rel=0.01)
