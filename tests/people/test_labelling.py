import pickle
import tracemalloc

import av
import numpy as np
import pytest
from media import write_video
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from skaction import Clip, HistogramBayesClassifier, MotionEnergyTransformer, MotionHistogram
from skaction.datasets import make_crossing, make_recording, make_walking
from skaction.display import write_labelled_video
from skaction.io import _follow, _sources, read_video
from skaction.people import Track, track_people
from skaction.timeline import Interval, StreamRecognizer, TimelineClassifier, segment

BOX = (20, 20, 40, 60)


@pytest.fixture(scope="module")
def walking():
    return make_walking(4, 1, random_state=0)


@pytest.fixture(scope="module")
def model(walking):
    model = make_pipeline(MotionEnergyTransformer(), HistogramBayesClassifier(random_state=0))
    return model.fit(walking.data, walking.target)


@pytest.fixture(scope="module")
def scene():
    return make_crossing(random_state=0)


def main_labels(intervals):
    """Return the label of each subject's longest interval."""
    by_length = sorted(intervals, key=lambda interval: interval.stop - interval.start)
    return {interval.subject: interval.label for interval in by_length}


@pytest.mark.parametrize(
    ("times", "boxes", "message"),
    [
        ([], [], "n at least 1"),
        ([0, 1], [BOX], r"shape \(n, 4\)"),
        ([1, 1], [BOX, BOX], "1 follows 1"),
        ([0, np.nan], [BOX, BOX], "finite"),
        ([0, 2], [BOX, (40, 20, 20, 60)], "at 2 s"),
    ],
)
def test_a_bad_track_is_refused(times, boxes, message):
    with pytest.raises(ValueError, match=message):
        Track(times, boxes)


def test_a_clip_lasts_as_long_as_its_track(scene):
    track = pickle.loads(pickle.dumps(Track([1, 2], [BOX, BOX])))
    assert len(read_video(Clip(scene.video, box=track, fps=25))) == 26
    assert len(read_video(Clip(scene.video, stop=1.4, box=track, fps=25))) == 10
    with pytest.raises(ValueError, match="no part between 3 and inf s"):
        Clip(scene.video, start=3, box=track)
    with pytest.raises(ValueError, match="outside the picture"):
        read_video(Clip(scene.video, box=Track([0], [(900, 0, 950, 50)]), fps=25))


def test_a_shaky_track_over_a_still_scene_shows_no_motion(scene):
    still = np.stack([scene.video[0]] * 50)
    boxes = np.add((100, 40, 130, 110), np.random.default_rng(0).normal(0, 2, (50, 4)))
    frames = read_video(Clip(still, box=Track(np.arange(50) / 25, boxes), fps=25))
    assert (frames == frames[0]).all()


def test_the_person_stays_in_view_and_a_neighbour_fades():
    video = np.zeros((150, 120, 640, 3), np.uint8)
    for number, frame in enumerate(video):
        frame[40:80, 4 * number : 4 * number + 16, 0] = 255
        frame[5:15, :, 2] = 255 * (number % 2)
        frame[105:, :, 2] = 255 * (number % 2)
    track = Track([0, 5.96], [(0, 40, 16, 80), (596, 40, 612, 80)])
    frames = np.asarray(read_video(Clip(video, box=track, fps=25))).astype(int)
    assert frames.shape[1:] == (120, 160, 3)
    assert frames[..., 0].sum(axis=(1, 2)).min() > 0.75 * 255 * 16 * 40
    assert np.abs(np.diff(frames[..., 2], axis=0)).max() < 40


def test_the_exposure_matches_its_reference():
    rng = np.random.default_rng(0)
    exposure, down, across = (rng.random(shape, np.float32) for shape in ((4, 6), 4, 6))
    live = rng.integers(256, size=(4, 6), dtype=np.uint8)
    expected = exposure + np.maximum(np.outer(down, across), 0.2) * (live - exposure)
    _follow._expose(exposure, live, down, across, np.float32(0.2))
    assert_allclose(exposure, expected, rtol=1e-5)


def test_a_model_of_plain_clips_labels_each_person(model, scene):
    speck = Track([0, 1], [(3, 3, 5, 6)] * 2)
    clips = [Clip(scene.video, box=track) for track in [*track_people(scene.video), speck]]
    assert model.predict(clips)[:2].tolist() == ["right", "left"]


def test_segment_decodes_once_and_names_each_subject(model, scene, tmp_path, monkeypatch):
    path, opened = write_video(tmp_path / "a.mp4", scene.video), []
    open_file = _sources.VideoFile
    monkeypatch.setattr(_sources, "VideoFile", lambda *a: opened.append(a) or open_file(*a))
    right, left = scene.people
    people = [Track(right.times, right.boxes, "Ann"), Track(left.times[25:], left.boxes[25:])]
    found = segment(model, path, people=people)
    assert len(opened) == 1
    assert main_labels(found) == {"Ann": "right", 1: "left"}
    assert {interval.video for interval in found} == {str(path)}
    assert min(interval.start for interval in found if interval.subject == 1) >= 1
    assert segment(model, path, people=[]) == []


@pytest.mark.parametrize(("pause", "n_passes"), [(0, 1), (1, 3)])
def test_clips_of_one_video_share_a_pass_and_get_the_same_fields(
    scene, tmp_path, monkeypatch, pause, n_passes
):
    times = np.arange(100) / 30 + pause * (np.arange(100) > 70)
    path, opened = write_video(tmp_path / "a.mkv", scene.video, times=times), []
    right, left = (Track(times, person.boxes) for person in scene.people)
    clips = [Clip(path, 0.51, box=left), Clip(path, box=right), Clip(path, 1, 2, box=right)]
    transformer = MotionEnergyTransformer()
    alone = [transformer.transform([clip])[0] for clip in clips]
    open_file = _sources.VideoFile
    monkeypatch.setattr(_sources, "VideoFile", lambda *a: opened.append(a) or open_file(*a))
    for field, expected in zip(transformer.transform(clips), alone, strict=True):
        assert_array_equal(field.measures, expected.measures)
        assert_array_equal(field.points, expected.points)
    assert len(opened) == n_passes
    with pytest.raises(ValueError, match=r"Sample 3: .*outside the picture"):
        transformer.transform([*clips, Clip(path, box=Track([1, 2], [(900, 0, 950, 50)] * 2))])


def test_bad_people_are_named(model, scene):
    with pytest.raises(TypeError, match="list of Track"):
        segment(model, scene.video, people=scene.people[0])
    with pytest.raises(TypeError, match=r"people\[0\] must be a Track"):
        segment(model, scene.video, people=[BOX])
    with pytest.raises(ValueError, match="one name at the same time"):
        segment(model, scene.video, people=[scene.people[0]] * 2)
    with pytest.warns(UserWarning, match="Are their times in seconds"):
        segment(model, scene.video, people=[Track([50, 90], [BOX, BOX])])
    with pytest.raises(ValueError, match="either box or people"):
        StreamRecognizer(model, box=BOX, people=True)


def test_any_classifier_of_clips_codes_each_person(walking, scene):
    steps = MotionEnergyTransformer(), MotionHistogram(random_state=0), LogisticRegression(C=100)
    model = make_pipeline(*steps).fit(walking.data, walking.target)
    assert main_labels(segment(model, scene.video, people=scene.people)) == {0: "right", 1: "left"}


def test_a_timeline_classifier_codes_each_person(walking, scene):
    coded = [[Interval(None, 0, 1.6, label)] for label in walking.target]
    model = TimelineClassifier().fit(walking.data, coded)
    assert main_labels(segment(model, scene.video, people=scene.people)) == {0: "right", 1: "left"}


def stream(recognizer, frames):
    events = []
    for number, frame in enumerate(frames):
        events += recognizer.push(frame, number / 25)
    subjects = recognizer.subjects
    return sorted(events + recognizer.flush(), key=lambda event: event.start), subjects


def test_a_stream_with_tracks_agrees_with_segment(model, scene):
    events, subjects = stream(StreamRecognizer(model, people=scene.people), scene.video)
    assert events == segment(model, scene.video, people=scene.people)
    assert_allclose(subjects[1].box, scene.people[1].boxes[-1])


def test_a_stream_finds_its_own_people(model, scene):
    shown = {}

    def detector(picture):
        return [person.box_at(shown["time"]) for person in scene.people], [1, 1]

    def frames():
        for number, frame in enumerate(scene.video):
            shown["time"] = number / 25
            yield frame

    for people in (True, detector):
        recognizer = StreamRecognizer(model, people=people)
        events, subjects = stream(recognizer, frames())
        assert main_labels(events) == {0: "right", 1: "left"}
        assert sorted(subjects) == [0, 1]
        assert recognizer.subjects == {}


def test_a_long_stream_keeps_one_name_and_constant_memory(video_model):
    recording = make_recording(40, size=(96, 72), random_state=3)
    recognizer, events, held = StreamRecognizer(video_model, people=True), [], []
    for frame, seconds in zip(recording.video, recording.times, strict=True):
        events += recognizer.push(frame, seconds)
        if seconds == 24:
            tracemalloc.start()
        if seconds > 24:
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    events += recognizer.flush()
    assert {event.subject for event in events} == {0}
    assert abs(len(events) - len(recording.intervals)) <= 2
    assert max(held[-100:]) < 1.3 * max(held[:200])


@pytest.mark.parametrize(("suffix", "codec"), [(".mp4", "h264"), (".webm", "vp9")])
def test_the_labelled_video_keeps_size_times_and_colours(scene, tmp_path, suffix, codec):
    times = np.cumsum([0, *[0.04, 0.1] * 5])
    source, path = (
        write_video(tmp_path / "a.mkv", scene.video[:11], times=times),
        tmp_path / f"b{suffix}",
    )
    write_labelled_video(None, source, path, intervals=[Interval(None, 0.3, 9, "wave", 0.5)])
    original, copy = read_video(source), read_video(path)
    assert_allclose(copy.times, times, atol=1e-3)
    changes = np.abs(np.asarray(copy, int) - np.asarray(original))
    assert changes[:, 20:].mean() < 4
    assert_array_equal(changes[:, :12, :40].mean(axis=(1, 2, 3)) > 20, times >= 0.3)
    with av.open(path) as container:
        context = container.streams.video[0].codec_context
        assert (context.name, context.pix_fmt) == (codec, "yuv420p")
    if suffix == ".mp4":
        assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


def test_the_video_shows_boxes_and_evidence_on_the_people(model, scene, tmp_path):
    clip = Clip(scene.video[:, :159, :399], fps=30000 / 1001, stop=2)
    people = [Track(t.times * 25 / clip.fps, t.boxes) for t in scene.people]
    found = write_labelled_video(model, clip, tmp_path / "a.mp4", people=people)
    write_labelled_video(
        model, clip, tmp_path / "b.mp4", people=people, intervals=found, evidence=True
    )
    plain, tinted = (read_video(tmp_path / name) for name in ("a.mp4", "b.mp4"))
    assert (plain.shape, plain.fps) == ((60, 160, 400, 3), pytest.approx(clip.fps))
    is_tinted = np.abs(tinted[20].astype(int) - plain[20]).max(axis=2) > 40
    for person in scene.people:
        x0, y0, x1, y1 = person.boxes[20].round().astype(int)
        assert np.abs(plain[20, y0:y1, x0].astype(int) - scene.video[20, y0:y1, x0]).mean() > 20
        assert is_tinted[y0:y1, x0:x1].sum() > 20
        is_tinted[y0 - 15 : y1 + 15, max(x0 - 15, 0) : x1 + 15] = False
    assert is_tinted.sum() < 20


def test_any_label_is_drawn_as_text(scene, tmp_path):
    pytest.importorskip("matplotlib")
    labels = ["$x^$ %{pts} <b>\n'a':", "größer Ω", "x" * 500]
    intervals = [Interval(None, i / 25, (i + 1) / 25, label) for i, label in enumerate(labels)]
    write_labelled_video(None, scene.video[:4], tmp_path / "a.mp4", intervals=intervals)
    is_white = np.asarray(read_video(tmp_path / "a.mp4"))[:, 0].min(axis=2) > 225
    first, second, third, none = is_white.sum(axis=1)
    assert none == 0 < second < first < third
    with pytest.warns(UserWarning, match="lacks the characters '走'"):
        write_labelled_video(
            None, scene.video[:2], tmp_path / "a.mp4", intervals=[Interval(None, 0, 1, "走")]
        )


def test_the_writer_refuses_before_it_works(model, scene, tmp_path):
    source = write_video(tmp_path / "a.mp4", scene.video[:5])
    with pytest.raises(ValueError, match="the source itself"):
        write_labelled_video(model, source, source)
    with pytest.raises(ValueError, match=r"\.mp4 or \.webm"):
        write_labelled_video(model, source, tmp_path / "b.avi")
    with pytest.raises(FileNotFoundError, match="no folder"):
        write_labelled_video(model, source, tmp_path / "gone/b.mp4")
    with pytest.raises(ValueError, match="'fly' is not among"):
        write_labelled_video(
            model, source, tmp_path / "b.mp4", intervals=[(None, 0, 1, "fly")], evidence=True
        )
    assert list(tmp_path.iterdir()) == [source]
