import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import correlate, correlate1d, map_coordinates

from skaction import motion_energy
from skaction.motion._filters import temporal_taps
from skaction.motion._points import pool
from skaction.motion._triads import ALL, MOVING, Pyramid

OFFSETS = np.arange(-4, 5)
GAUSS = np.exp(-0.5 * (OFFSETS / 1.5) ** 2)
GAUSS /= GAUSS.sum()


def naive_triads(volume):
    """R, L and S (3, 4, T, H, W), from whole three-dimensional complex Gabor filters."""
    y, x = np.meshgrid(OFFSETS, OFFSETS, indexing="ij")
    envelope = np.outer(GAUSS, GAUSS)
    beat = GAUSS * np.exp(0.5j * np.pi * OFFSETS)
    beat -= GAUSS * beat.sum()
    out = np.empty((3, 4, *volume.shape))
    for k, angle in enumerate(np.radians([0, 45, 90, 135])):
        wave = envelope * np.exp(0.5j * np.pi * (x * np.cos(angle) + y * np.sin(angle)))
        wave -= envelope * wave.sum()
        for unit, in_time in enumerate([beat.conj(), beat, GAUSS]):
            taps = in_time[:, None, None] * wave
            parts = (correlate(volume, part, mode="nearest") for part in (taps.real, taps.imag))
            out[unit, k] = sum(part**2 for part in parts)
    return out


def naive_halve(volume):
    for axis in (1, 2):
        smooth = correlate1d(volume, np.array([1, 3, 3, 1]) / 8, axis, mode="nearest", origin=-1)
        volume = smooth.take(range(0, volume.shape[axis], 2), axis)
    return volume


def naive_stretch(values, axis, factor, length):
    places = list(np.indices([length if i == axis else n for i, n in enumerate(values.shape)]))
    places[axis] = (places[axis] + 0.5) / factor - 0.5
    return map_coordinates(values, places, order=1, mode="nearest")


def naive_motion_energy(frames, measure):
    volume, channels = frames.astype(float), []
    for level in range(3):
        right, left, static = naive_triads(volume)
        values = (right - left) / ((measure == "bounded") * (right + left) + static + 1)
        for _ in range(level):
            values = naive_stretch(values, 3, 2, 2 * values.shape[3])
        values = naive_stretch(values, 2, 2**level, frames.shape[1])
        channels.extend(values[..., : frames.shape[2]])
        volume = naive_halve(volume)
    return np.stack(channels, axis=-1)


def grating(angle, amplitude, level=0, size=64):
    t, y, x = np.indices((9, size, size))
    along = (x * np.cos(angle) + y * np.sin(angle)) / 2**level
    return 0.5 + amplitude * np.sin(np.pi / 2 * (along - t))


@pytest.mark.parametrize("shape", [(5, 17, 23), (11, 9, 31), (1, 16, 5), (3, 1, 1), (2, 111, 205)])
@pytest.mark.parametrize("measure", ["bounded", "ratio"])
def test_equals_three_dimensional_filters(shape, measure):
    frames = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    result = motion_energy(frames, measure=measure)
    assert result.dtype == np.float32
    assert_allclose(result, naive_motion_energy(frames, measure), atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize("output", [MOVING, ALL])
@pytest.mark.parametrize(
    ("cell_size", "n_sparse"), [(1, 0), (2, 0), (4, 0), (8, 0), (2, 1), (4, 2), (8, 3)]
)
def test_pooled_energies_equal_block_means(output, cell_size, n_sparse):
    volume = np.random.default_rng(0).integers(256, size=(9, 24, 40), dtype=np.uint8)
    pyramid = Pyramid(24, 40, 3, n_sparse=n_sparse)
    pyramid.load(volume, np.arange(9))
    volume, grid = volume.astype(float), (24 // cell_size, 40 // cell_size)
    for k, level in enumerate(pyramid.levels):
        energies, row_step = level.new_output(output), 2 if k < n_sparse else 1
        pooled = np.empty((4 * output, *grid), np.float32)
        level.filter(output, energies)
        pool(energies, k, cell_size, row_step, pooled)
        expected = naive_triads(volume)[:output, :, 4, ::row_step]
        expected = np.kron(expected, np.ones((row_step * 2**k, 2**k)))
        expected = expected.reshape(-1, grid[0], cell_size, grid[1], cell_size).mean(axis=(2, 4))
        assert_allclose(pooled, expected, rtol=1e-3, atol=1e-3)
        volume = naive_halve(volume)


@pytest.mark.parametrize("amplitude", [0.04, 0.15, 0.5])
@pytest.mark.parametrize("level", range(3))
@pytest.mark.parametrize("heading", range(8))
def test_a_drifting_grating_gives_its_channel_and_sign(heading, level, amplitude):
    measures = motion_energy(grating(heading * np.pi / 4, amplitude, level))[4, 32, 32]
    assert np.abs(measures).argmax() == 4 * level + heading % 4
    assert measures[4 * level + heading % 4] * (1 if heading < 4 else -1) > 0.8


def test_a_still_scene_gives_exactly_nothing():
    picture = np.random.default_rng(0).integers(256, size=(1, 20, 30, 3), dtype=np.uint8)
    assert not motion_energy(picture.repeat(6, axis=0)).any()


@pytest.mark.parametrize("causal", [False, True])
def test_temporal_filters_pass_no_constant(causal):
    assert_allclose(temporal_taps(causal).sum(axis=1), [1, 0, 0], atol=1e-6)


def test_types_layouts_and_threads_agree():
    frames = np.random.default_rng(0).integers(256, size=(7, 20, 30), dtype=np.uint8)
    expected = motion_energy(frames)
    assert_array_equal(motion_energy(frames, n_jobs=2), expected)
    assert_array_equal(motion_energy(np.asfortranarray(frames)), expected)
    assert_allclose(motion_energy(frames / 255), expected, atol=1e-4)
    assert_allclose(motion_energy(np.stack([frames] * 3, axis=-1)), expected, atol=1e-4)


def test_refusals():
    with pytest.raises(ValueError, match="NaN"):
        motion_energy(np.full((9, 16, 16), np.nan))
    with pytest.raises(ValueError, match="shape"):
        motion_energy(np.zeros((16, 16)))
    with pytest.raises(ValueError, match="past the limit"):
        motion_energy(np.broadcast_to(np.uint8(0), (1000, 1080, 1920)))
