"""What the camera adds is taken out again. The kernels stand beside plain references."""

import numpy as np
import pytest
from media import write_video
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageDraw
from scipy import ndimage

from skaction import Clip, MotionEnergyTransformer
from skaction.io._pixels import ContentRange
from skaction.motion import _between, _clutter, _describer, _points, _registration, _viewfinder
from skaction.timeline import StreamRecognizer, segment


@pytest.fixture(scope="module")
def wall():
    texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(96, 128)), 1.5)
    return (120 + 25 * texture / texture.std()).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def clips(new_gestures):
    return [clip[..., 1] for clip in new_gestures.data[:4]]


def shaken(frames):
    times = np.arange(len(frames))
    offsets = (
        2 * np.column_stack([np.sin(times / 3), np.cos(times / 4)]) + [0, 0.2] * times[:, None]
    )
    return np.stack(
        [ndimage.shift(f, o, order=1, mode="reflect") for f, o in zip(frames, offsets, strict=True)]
    )


def with_clock(frames):
    pictures = [Image.fromarray(frame) for frame in frames]
    for i, picture in enumerate(pictures):
        ImageDraw.Draw(picture).text((4, 2), f"12:00:{i / 25:05.2f}", fill=255)
    return np.stack(pictures)


def flickering(frames):
    gains = 1 + 0.15 * np.sin(np.arange(len(frames)))
    return (frames * gains[:, None, None]).clip(0, 255).astype(np.uint8)


def far_away(frames):
    doubled = frames.repeat(2, axis=1).repeat(2, axis=2)
    return np.pad(doubled, [(0, 0), (450, 130), (200, 560)], constant_values=128)


def thermal(frames):
    deep = 29_000 + 4 * frames.astype(np.uint16)
    deep[:, 3, 3] = 2**16 - 1
    return deep


@pytest.mark.parametrize("camera", [shaken, with_clock, flickering, far_away, thermal])
def test_another_camera_costs_little(video_model, new_gestures, camera):
    clips = [camera(clip[..., 1]) for clip in new_gestures.data]
    assert video_model.score(clips, new_gestures.target) > 0.9


@pytest.mark.parametrize("camera", [shaken, with_clock, flickering])
def test_an_empty_scene_gives_no_interval(video_model, wall, camera):
    frames = camera(np.stack([wall] * 60))
    assert segment(video_model, frames) == []


def test_a_close_up_is_the_same_from_a_file_and_a_stream(video_model, clips, tmp_path):
    frames = far_away(clips[0])
    path = write_video(tmp_path / "far.mp4", np.repeat(frames[..., None], 3, axis=3))
    near, far, filed = MotionEnergyTransformer().transform([clips[0], frames, path])
    expected = 2 * np.median(near.points[:, 1:], axis=0) + [450, 200]
    for field in (far, filed):
        assert field.n_points > near.n_points / 2
        assert_allclose(np.median(field.points[:, 1:], axis=0), expected, atol=15)
    recognizer = StreamRecognizer(video_model)
    events = [event for i, frame in enumerate(frames) for event in recognizer.push(frame, i / 25)]
    assert events + recognizer.flush() == segment(video_model, frames) != []


def test_motion_keeps_its_direction_at_five_frames_a_second(wall):
    frames, thing = np.stack([wall] * 6), 255 - wall[:16, :16] // 2
    for i, frame in enumerate(frames):
        frame[40:56, 10 + 8 * i : 26 + 8 * i] = thing
    between = _between.Interpolator().between(frames[0], frames[1], 0.5)
    assert np.abs(between[42:54, 16:28].astype(int) - thing[2:14, 2:14]).mean() < 3
    field = MotionEnergyTransformer(context=()).transform([Clip(frames, fps=5)])[0]
    rightward, either_way = field.measures[:, [8, 12]].mean(axis=0)
    assert rightward > 0.5 * either_way


def test_blocks_find_their_cheapest_move(wall):
    source, target = (
        wall[:16, :20].astype(int),
        np.roll(wall[:16, :20], (2, -3), (0, 1)).astype(int),
    )
    moves = _between.match_blocks(source.astype(np.uint8), target.astype(np.uint8))
    padded = np.pad(target, [(12, 12), (24, 24)], mode="edge")
    patch = source[1:11, 5:15]
    costs = {
        (dy, dx): np.abs(padded[13 + dy : 23 + dy, 29 + dx : 39 + dx] - patch).sum()
        + 12 * (abs(dy) + abs(dx))
        for dy in range(-12, 13)
        for dx in range(-24, 24)
    }
    assert tuple(moves[1, 2]) == (2, -3, costs[0, 0] - min(costs.values()))


@pytest.mark.parametrize(("dy", "dx", "gain"), [(0, 0, 1), (0.3, -0.6, 1), (-1.5, 2.5, 1.1)])
def test_the_camera_is_found_behind_a_vivid_person(wall, dy, dx, gain):
    after = gain * ndimage.shift(wall.astype(np.float32), (dy, dx), mode="reflect")
    before = wall.astype(np.float32)
    before[30:60, 50:66], after[30:60, 53:69] = 255, 255
    found = _registration.camera_change(*map(_registration.shrink_by_two, (before, after)))
    assert_allclose(found, (dy, dx, gain), atol=0.08)


def test_a_hand_before_a_plain_wall_is_not_the_camera(wall):
    before, after = np.full((2, 96, 128), 200, np.float32)
    before[30:80, 40:80], after[30:80, 42:82] = wall[:50, :40], wall[:50, :40]
    found = _registration.camera_change(*map(_registration.shrink_by_two, (before, after)))
    assert found == (0, 0, 1)


def test_shrinking_shifting_and_aligning_follow_their_formulas(wall):
    taps = np.outer([1, 3, 3, 1], [1, 3, 3, 1]) / 64
    smooth = ndimage.correlate(wall.astype(float), taps)
    assert_allclose(_registration.shrink_by_two(wall), smooth[2:-1:2, 2:-1:2], atol=1e-3)

    y, x = np.indices((12, 14), dtype=np.float32)
    out = np.full(y.shape, np.nan, np.float32)
    _registration.shifted(y * y + 3 * x, 1.25, -2.5, 2.0, out)  # Cubic weights keep a quadratic.
    assert_allclose(out[1:8, 4:-1], 2 * ((y + 1.25) ** 2 + 3 * (x - 2.5))[1:8, 4:-1], rtol=1e-5)
    assert np.isnan(out[:, :3]).all()

    frames = np.stack([np.roll(wall // 2, 2 * i, axis=1) for i in range(9)])
    aligned = np.empty(frames.shape, np.float32)
    changes = np.tile([0.0, 2.0, 1.0], (9, 1))
    _registration.align_window(frames, changes, np.arange(9), 4, aligned)
    assert_allclose(aligned, frames[[4] * 9], atol=1e-3)
    assert _registration.camera_activity(changes, np.arange(9)) == (2, 0)


def test_the_maps_of_the_clutter_filter_equal_scipys(wall):
    mask = np.random.default_rng(0).random((24, 32)) < 0.35
    regions, n_regions = _clutter.label_regions(mask)
    expected, n_expected = ndimage.label(mask, np.ones((3, 3)))
    assert_array_equal(regions, expected)
    assert n_regions == n_expected

    grey = np.pad(wall.astype(float), [(0, 1), (0, 0)], mode="edge")
    steps = np.diff(grey[:-1], axis=1) ** 2 + np.diff(grey, axis=0)[:, :-1] ** 2
    cells = np.pad(steps, [(0, 0), (0, 1)]).reshape(24, 4, 32, 4).mean(axis=(1, 3))
    residue = _clutter.camera_residue(wall, (24, 32), shift=1.0, gain=0.0)
    assert_allclose(residue, 0.03 * ndimage.maximum_filter(cells, 3).ravel(), rtol=1e-4)


def test_cells_are_drawn_and_located_by_their_weights():
    weights = np.zeros((24, 32), np.float32)
    weights[4:12, 10:20], weights[12:20, 10:20] = 1, 3
    cells, ranks = _describer.draw_cells(weights, 5, np.inf)
    assert (np.diff(ranks) > 0).all()
    assert abs(np.mean(weights.take(cells) == 3) - 0.75) < 0.03
    assert_array_equal(_describer.draw_cells(weights, 5, 0.5)[0], cells[ranks < 0.5])
    places = _points.places(cells, weights.shape, (100, 0, 164, 48))
    assert_allclose(places, 2 * np.column_stack(np.divmod(cells, 32)) + [1, 101])
    left, top, right, bottom = _viewfinder._bounds(weights, (0, 0, 32, 24))
    assert_allclose([left, right], [10.2, 19.8])
    assert_allclose(
        _viewfinder._bounds(weights.T.copy(), (0, 0, 24, 32)), [top, left, bottom, right]
    )


def test_a_deep_range_ignores_stray_pixels_and_only_widens(wall):
    levels = ContentRange()
    first = levels.to_uint8(thermal(wall[None])[0, ..., None])
    assert np.ptp(first[10:]) > 200
    assert levels.to_uint8(np.full((96, 128, 1), 29_480, np.uint16)).mean() == pytest.approx(
        first.mean(), abs=3
    )
