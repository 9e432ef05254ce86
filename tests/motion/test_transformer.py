import numpy as np
import pytest
from media import write_video
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import convolve

from skaction import Clip, MotionEnergyTransformer
from skaction.motion import _points
from skaction.motion._context import make_layout
from skaction.motion._engine import Engine
from skaction.motion._triads import BOUNDED, MOVING, RATIO


def moving_square(n_frames=20, speed=1, scale=1):
    frames = np.full((n_frames, 96, 128), 60, np.uint8)
    for t, frame in enumerate(frames):
        left = 20 + round(speed * t) % 80
        frame[40:56, left : left + 16] = 200
    return frames.repeat(scale, axis=1).repeat(scale, axis=2)


def field_of(clip, **parameters):
    return MotionEnergyTransformer(**parameters).transform([clip])[0]


@pytest.mark.parametrize("measure", [MOVING, BOUNDED, RATIO])
def test_normalise_follows_its_formula(measure):
    energies = np.random.default_rng(0).exponential(20, (3, 12, 35)).astype(np.float32)
    out = np.empty((3, 35, 8 if measure == MOVING else 4), np.float32)
    _points.normalise(energies, measure, out)
    right, left, static = np.split(energies.transpose(0, 2, 1), 3, axis=2)
    if measure == MOVING:
        total = (right + left).sum(axis=2, keepdims=True)
        total = total + 0.1 * total.max(axis=1, keepdims=True) + 1
        right, left = np.sqrt(right / total), np.sqrt(left / total)
        expected = np.dstack([right - left, right + left])
    else:
        expected = (right - left) / ((measure == BOUNDED) * (right + left) + static + 1)
    assert_allclose(out, expected, rtol=1e-4, atol=1e-6)
    right, left = energies[:2, :4], energies[:2, 4:8]
    totals = np.sum([right + left, 2 * np.minimum(right, left)], axis=(1, 2))
    assert_allclose(_points.total_motion(energies), totals, rtol=1e-5)


def test_static_energies_are_normalised_by_their_sum():
    energies, out = np.random.default_rng(0).random((4, 35), "f4"), np.zeros((35, 8), "f4")
    _points.normalise_static(100 * energies, 4, out)
    total = 100 * energies.sum(axis=0)
    assert_allclose(out[:, 4:].T, np.sqrt(100 * energies / (total + 0.1 * total.mean() + 4)), 1e-5)


def test_gather_and_moments_equal_plain_indexing():
    rng = np.random.default_rng(0)
    history = rng.random((2, 4, 5, 7, 4), dtype=np.float32)
    probes = np.column_stack(
        [rng.integers(2, size=9), np.arange(9) % 4, rng.integers(-6, 6, (9, 2))]
    )
    cells, shifts, out = np.arange(35), rng.random(35, dtype=np.float32), np.empty((35, 36), "f4")
    _points.gather(history, probes, cells, shifts, out)
    for cell, shift, row in zip(cells, shifts, out, strict=True):
        for (slot, level, dy, dx), found in zip(probes, row.reshape(9, 4), strict=True):
            levels = history[slot, :, np.clip(cell // 7 + dy, 0, 4), np.clip(cell % 7 + dx, 0, 6)]
            expected = (1 - shift) * levels[level] + shift * levels[level + (level < 2)]
            assert_allclose(found, expected, atol=1e-6)

    weights, places = history[0, 0, :, :, 0].copy(), np.indices((5, 7)).reshape(2, -1)
    variances = np.cov(places, aweights=weights.ravel(), bias=True).diagonal() + 0.5
    centre = np.average(places, axis=1, weights=weights.ravel())
    expected = [*centre, np.sqrt(variances[0]), np.sqrt(variances.mean())]
    assert_allclose(_points.moments(weights), expected, rtol=1e-5)


def test_points_lie_on_the_motion_in_source_units():
    field = field_of(
        Clip(moving_square(40, 0.5, scale=3), start=0.2, box=(0, 60, 300, 288), fps=50)
    )
    t, y, x = field.points.T
    assert field.box == (0, 60, 300, 288)
    assert 0.2 < t.min() < t.max() < 0.8
    assert np.abs(y - 3 * 48).max() < 3 * 18
    assert np.abs(x - 3 * (28 + 25 * t)).max() < 3 * 18


def test_the_papers_columns_are_named_and_signed():
    transformer = MotionEnergyTransformer(measure="ratio", context=())
    names = transformer.get_feature_names_out().tolist()
    means = transformer.transform([moving_square()])[0].measures.mean(axis=0)
    assert len(names) == len(means) == 12
    assert means[names.index("level0_right_vs_left")] > 1
    assert abs(means[names.index("level0_down_vs_up")]) < 0.1
    names = MotionEnergyTransformer().get_feature_names_out()
    assert len(set(names)) == len(names) == field_of(moving_square()).measures.shape[1]


@pytest.mark.parametrize("static", ["shape", "outline"])
@pytest.mark.parametrize("measure", ["energy", "ratio"])
def test_the_mirror_map_gives_the_measures_of_the_mirrored_clip(gestures, measure, static):
    transformer = MotionEnergyTransformer(
        measure=measure,
        context=("space", "time", static, "position"),
        compact=False,
        stabilise=False,
    )
    settings, frames = transformer._settings(), gestures.data[1][:24, :, :, 1]
    step, twin = (
        list(Engine(settings, True).run(settings.read(f)))[-1] for f in (frames, frames[:, :, ::-1])
    )
    y, x = np.divmod(twin.cells, 32)
    order = np.argsort(32 * y + 31 - x)
    assert len(order) > 20
    assert_allclose(make_layout(settings).mirror(step.measures), twin.measures[order], atol=1e-3)


def test_a_long_clip_is_sampled_evenly_within_the_cap():
    clip = moving_square(600)
    field, whole = field_of(clip, max_points=300), field_of(clip, max_points=10**6)
    assert len(field.measures) == 300 < len(whole.measures) / 10
    assert np.histogram(field.points[:, 0], 4)[0].min() > 60
    assert {row.tobytes() for row in field.measures} <= {row.tobytes() for row in whole.measures}


@pytest.mark.parametrize("noise", [0, 5, 15])
def test_an_empty_scene_has_no_points(noise):
    rng = np.random.default_rng(0)
    frames = rng.integers(60, 200, (96, 128)) + noise * rng.standard_normal((30, 96, 128))
    field = field_of(frames.clip(0, 255).astype(np.uint8))
    assert field.measures.shape == (0, len(field.layout.names))
    assert field.points.shape == (0, 3)


def test_without_stabilising_a_picture_that_moves_as_a_whole_has_points():
    t, _, x = np.indices((12, 96, 128))
    assert len(field_of(0.5 + 0.1 * np.sin(np.pi / 2 * (x - t)), stabilise=False).measures) > 100


@pytest.mark.parametrize("causal", [False, True])
def test_a_clip_shorter_than_the_filters_has_one_frame_of_points(causal):
    assert set(field_of(moving_square(5), causal=causal).points[:, 0]) == {2 / 25}


def test_files_floats_rates_and_workers_agree(video_model, new_gestures, tmp_path):
    clip = new_gestures.data[0]
    larger = clip.repeat(2, axis=0).repeat(3, axis=1).repeat(3, axis=2)
    X = [clip, clip / 255, write_video(tmp_path / "a.mp4", larger, fps=50), Clip(larger, fps=50)]
    probabilities = video_model.predict_proba(X)
    assert_allclose(probabilities, probabilities[[0] * 4], atol=0.05)
    for a, b in zip(*(MotionEnergyTransformer(n_jobs=n).transform(X) for n in (1, 2)), strict=True):
        assert_array_equal(a.measures, b.measures)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.zeros((32, 32)), "shape"),
        (np.full((9, 32, 32), np.nan), "NaN"),
        (np.zeros((9, 8, 8)), "too small"),
        (np.zeros((2, 32, 32)), "too short"),
        (np.full((9, 32, 32), 200.0), r"0\.\.1"),
    ],
)
def test_bad_clips_are_named(bad, message):
    with pytest.raises(ValueError, match=f"Sample 1.*{message}"):
        MotionEnergyTransformer().transform([moving_square(), bad])


@pytest.mark.parametrize(
    "parameters",
    [
        {"height": 4},
        {"fps": 0},
        {"measure": "x"},
        {"context": "space"},
        {"context": ("shape", "outline")},
        {"cell_size": 3},
    ],
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        MotionEnergyTransformer(**parameters).fit([moving_square()])


def test_a_compact_field_is_close_to_the_full_one():
    compact, full = (
        field_of(moving_square(), compact=compact, moving_only=False) for compact in (True, False)
    )
    assert compact.stored_measures.dtype == np.int8
    assert_array_equal(compact.points, full.points)
    assert np.abs(compact.measures - full.measures).mean() < 0.02


def test_with_cells_of_one_pixel_a_compact_field_is_the_full_one_rounded():
    compact, full = (
        field_of(moving_square(), compact=compact, cell_size=1) for compact in (True, False)
    )
    units = compact.layout.units
    assert_array_equal(compact.measures, np.rint(full.measures / units).clip(-127, 127) * units)


def test_neighbours_are_summed_as_by_a_convolution():
    values = np.random.default_rng(0).random((5, 7), dtype=np.float32)
    expected = convolve(values, np.ones((3, 3)), mode="constant")
    assert_allclose(_points.sum_neighbours(values), expected, rtol=1e-5)
