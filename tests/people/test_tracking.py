import tracemalloc

import numpy as np
import pytest
from media import write_video
from numpy.testing import assert_allclose
from scipy import ndimage

from skaction import Clip
from skaction.datasets import make_crossing, make_gestures, make_recording
from skaction.io import DamagedVideoError, read_video
from skaction.people import Track, _foreground, _looks, track_people
from skaction.people._boxes import overlaps

WIDTH, HEIGHT = 240, 120
RED, BLUE = (200, 40, 40), (30, 40, 190)


def film(*figures, seconds, size=(16, 44), light=lambda t: 1.0):
    """Film blocks before a textured wall. A figure is a colour, and its corner at a time."""
    rng = np.random.default_rng(0)
    wall = ndimage.gaussian_filter(rng.normal(140, 60, (HEIGHT, WIDTH, 3)), (3, 3, 0))
    noise = rng.normal(0, 2, (7, *wall.shape))
    frames = []
    for number in range(round(25 * seconds)):
        frame = wall.copy()
        for colour, place in figures:
            x, y = (round(side) for side in place(number / 25))
            frame[max(y, 0) : max(y + size[1], 0), max(x, 0) : max(x + size[0], 0)] = colour
        frames.append((frame * light(number / 25) + noise[number % 7]).clip(0, 255).astype("u1"))
    return np.stack(frames)


def find_colours(picture):
    """A detector of the red and the blue block."""
    boxes = []
    for colour in (RED, BLUE):
        rows, columns = np.nonzero(np.abs(picture.astype(int) - colour).max(axis=2) < 30)
        if len(rows) > 300:
            boxes.append((columns.min(), rows.min(), columns.max() + 1, rows.max() + 1))
    return boxes, [0.9] * len(boxes)


def fit(first, second, times):
    return overlaps(first.box_at(times), second.box_at(times)).diagonal()


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_people_who_cross_keep_their_tracks(seed):
    scene = make_crossing(random_state=seed)
    found = track_people(scene.video)
    assert [track.name for track in found] == [0, 1]
    for true, track in zip(scene.people, found, strict=True):
        assert np.mean(fit(true, track, true.times) > 0.5) > 0.8


@pytest.mark.parametrize("seconds", [6, 30])
def test_a_person_who_stops_is_kept(seconds):
    video = film((RED, lambda t: (10 + 50 * min(t, 2), 40)), seconds=seconds)
    (track,) = track_people(video)
    assert (track.start, track.stop) == pytest.approx((0, seconds), abs=0.2)
    assert_allclose(track.box_at([1, seconds]), [(60, 40, 76, 84), (110, 40, 126, 84)], atol=3)


def test_a_person_who_stood_there_from_the_start_leaves_no_ghost():
    video = film((RED, lambda t: (30 + 40 * max(t - 11, 0), 40)), seconds=15)
    (track,) = track_people(video)
    assert_allclose(track.box_at(14), (150, 40, 166, 84), atol=3)


def test_a_person_who_only_gestures_is_one_track():
    clips = make_gestures(2, 1, random_state=0).data
    assert [len(track_people(clip)) for clip in clips] == [1] * len(clips)
    recording = make_recording(30, random_state=0)
    (track,) = track_people(recording.video)
    assert track.start < recording.intervals[0].start + 0.3
    assert track.stop > recording.intervals[-1].stop - 0.3


def test_a_small_animal_that_darts_about_is_one_track():
    def place(t):
        return np.interp(t, [0, 1, 2, 3, 4, 6], [20, 90, 90, 30, 100, 200]), 50 + 30 * np.sin(2 * t)

    (track,) = track_people(film((BLUE, place), seconds=6, size=(14, 9)))
    times = np.arange(0, 6, 0.25)
    assert_allclose(track.box_at(times)[:, :2], np.transpose(place(times)), atol=7)


def test_a_thermal_camera_with_a_narrow_range_is_tracked():
    video = film((RED, lambda t: (10 + 50 * t, 40)), seconds=2)[..., 1]
    (track,) = track_people(29300 + 4 * video.astype(np.uint16))
    assert_allclose(track.box_at(1), (60, 40, 76, 84), atol=3)


def test_a_change_of_light_is_nobody():
    assert track_people(film(seconds=4, light=lambda t: 1.0 if t < 2.5 else 0.7)) == []
    assert track_people(film(seconds=0.04)) == []


def test_a_detector_sees_few_frames_and_a_hidden_person_keeps_their_track():
    calls = []

    def detector(picture):
        calls.append(picture.shape)
        picture[:, 100:150] = 0  # A pillar.
        boxes, scores = find_colours(picture)
        return [*boxes, *boxes, (0, 0, 20, 20)], [*scores, *scores, 0.1]

    video = film(
        (RED, lambda t: (10 + 40 * t, 40)), (BLUE, lambda t: (215 - 40 * t, 44)), seconds=5
    )
    red, blue = track_people(video, detector)
    assert calls == [(HEIGHT, WIDTH, 3)] * 26
    assert (red.start, red.stop) == (0, 4.96)
    assert_allclose(red.box_at([1, 2.7, 4.5])[:, 0], [50, 118, 190], atol=3)
    assert_allclose(blue.box_at([1, 2.7, 4.5])[:, 0], [175, 107, 35], atol=3)


def test_times_and_boxes_are_the_sources():
    video = film((RED, lambda t: (60 + 30 * t, 40)), seconds=5).repeat(4, axis=1).repeat(4, axis=2)
    (track,) = track_people(Clip(video[::2], start=1, box=(200, 80, 960, 480), fps=12.5))
    assert track.start == pytest.approx(1, abs=0.1)
    assert_allclose(track.box_at(3), (600, 160, 664, 336), atol=6)


def test_memory_grows_only_with_the_tracks():
    video = film((RED, lambda t: (110 + 90 * np.sin(t * np.pi / 6), 40)), seconds=12)[::3]
    peaks = []
    for repeats in (1, 2, 4):
        clip = Clip(np.concatenate([video] * repeats), fps=25 / 3)
        tracemalloc.start()
        assert len(track_people(clip)) == 1
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 3 * video[0].nbytes


def test_a_damaged_video_gives_the_tracks_before_the_damage(tmp_path):
    video = film((RED, lambda t: (10 + 50 * t, 40)), seconds=4)
    path = write_video(tmp_path / "a.mp4", video, container_options={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(DamagedVideoError, match=r"a\.mp4") as caught:
        track_people(path)
    assert len(caught.value.tracks) == 1


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "must return boxes and scores"),
        (([(0, 0, 9, 9)], [0.5, 0.5]), r"shape \(n, 4\)"),
        (([(30, 30, 9, 9)], [0.5]), "x0 < x1"),
        (([(0, 0, 9, np.nan)], [0.5]), "finite"),
        (([(0.1, 0.1, 0.4, 0.9)], [0.5]), "in pixels"),
    ],
)
def test_a_detectors_mistakes_are_named(result, message):
    with pytest.raises(ValueError, match=message):
        track_people(film(seconds=0.2), lambda picture: result)


def test_bad_arguments_are_refused():
    video = film(seconds=0.2)
    with pytest.raises(TypeError, match="A detector is"):
        track_people(video, "facebook/detr-resnet-50")
    with pytest.raises(ValueError, match="rate"):
        track_people(video, rate=0)
    with pytest.raises(ValueError, match="not along a Track"):
        track_people(Clip(video, box=Track([0], [(0, 0, 30, 30)])))


def test_a_real_street(data):
    tracks = track_people(Clip(data / "pedestrians/PETS09-S2L1.mp4", stop=12))
    assert sum(track.start == 0 for track in tracks) == 3
    assert read_video(Clip(data / "pedestrians/PETS09-S2L1.mp4", box=tracks[0])).fps == 7


def test_the_foregrounds_kernels_match_their_references():
    rng = np.random.default_rng(0)
    frame = rng.integers(256, size=(12, 14, 3), dtype=np.uint8)
    background = rng.uniform(0, 255, frame.shape).astype(np.float32)
    mask, gain, rate = rng.random((12, 14)) < 0.5, np.float32(1.1), np.float32(0.2)

    changes = np.empty(12 * 14, np.float32)
    _foreground._differences(frame.ravel(), background.ravel(), gain, changes)
    assert_allclose(changes, np.abs(gain * frame - background).max(axis=2).ravel(), atol=1e-3)

    expected = ndimage.correlate(mask.astype(int), np.ones((5, 3), int), mode="nearest")
    assert_allclose(_foreground._count_near(mask, 5, 3), expected)

    expected = np.where(mask[..., None], background, 0.8 * background + 0.2 * gain * frame)
    _foreground._learn(frame.ravel(), background.ravel(), gain, rate, mask.ravel())
    assert_allclose(background, expected, atol=1e-3)

    pixels = frame.astype(float)  # The region is rows 4 to 7 and columns 3 to 8.
    steps = [pixels[4:8, 4] - pixels[4:8, 1], pixels[4:8, 7] - pixels[4:8, 10]]
    steps += [pixels[5, 3:9] - pixels[2, 3:9], pixels[6, 3:9] - pixels[9, 3:9]]
    contrast = _foreground._outline_contrast(frame, np.ones((4, 6), bool), 4, 3)
    assert contrast == sum(np.abs(step).sum() for step in steps)


def test_looks_match_their_reference():
    picture = np.random.default_rng(0).integers(256, size=(40, 30, 3), dtype=np.uint8)
    bands = picture[5:35, 8:16].reshape(3, -1, 3).astype(float)
    grey = bands.mean(axis=2)
    values = [np.sqrt(grey / 255), *(0.5 + (bands[..., c] - grey) / 120 for c in (0, 2))]
    places = 11 * np.stack(values, axis=1).clip(0, 1)
    counts = np.maximum(1 - np.abs(places[..., None] - np.arange(12)), 0).sum(axis=2)
    look = _looks.describe_looks(picture, np.array([(4.0, 5, 20, 35)]))
    assert_allclose(look[0], counts.ravel() / counts.sum(), atol=1e-9)
