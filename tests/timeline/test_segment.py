import copy

import numpy as np
import pytest
from media import write_video
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier

from skaction import Clip, load_model, save_model
from skaction.datasets import make_recording
from skaction.inspection import frame_probabilities
from skaction.io import DamagedVideoError
from skaction.motion._engine import Engine
from skaction.timeline import (
    Interval,
    Segmenter,
    StreamRecognizer,
    make_windows,
    score_intervals,
    segment,
)


@pytest.fixture(scope="module")
def recording():
    return make_recording(30, random_state=5)


@pytest.fixture(scope="module")
def cluttered():
    return make_recording(60, unknown=0.4, random_state=6)


def test_each_gesture_gives_one_interval(video_model, recording):
    found = segment(video_model, recording.video)
    score = score_intervals(recording.intervals, found)
    assert score.f1 == 1
    assert score.onset_error < 0.3
    assert all(type(i.label) is str and 0 < i.score <= 1 and i.video is None for i in found)


def test_times_are_on_the_sources_clock(video_model, recording, tmp_path):
    path, true = write_video(tmp_path / "a.mp4", recording.video), recording.intervals[2]
    (found,) = segment(video_model, Clip(path, true.start - 0.5, true.stop + 0.5))
    assert (found.video, found.label) == (str(path), true.label)
    assert_allclose([found.start, found.stop], [true.start, true.stop], atol=0.3)


@pytest.mark.parametrize("scene", ["black", "noise", "light switched on", "person at rest"])
def test_an_empty_scene_gives_no_interval(video_model, recording, scene):
    rng = np.random.default_rng(0)
    frames = recording.video[:1].repeat(100, axis=0) * float(scene != "black")
    if scene == "noise":
        frames += rng.normal(0, 10, frames.shape)
    if scene == "light switched on":
        frames[:50] *= 0.5
    if scene == "person at rest":
        frames = make_recording(6, pause=(10, 10), random_state=0).video
    assert segment(video_model, frames.clip(0, 255).astype(np.uint8)) == []


def test_more_cores_find_the_same_intervals(video_model, cluttered, tmp_path):
    path = write_video(tmp_path / "a.mp4", cluttered.video[:400])
    threaded = copy.deepcopy(video_model).set_params(motionenergytransformer__n_jobs=2)
    assert segment(threaded, path) == segment(video_model, path) != []


def test_background_footage_keeps_unknown_movements_out(video_model, cluttered, tmp_path):
    background = [make_recording(60, unknown=1, random_state=7).video]
    strict = Segmenter(video_model).fit(background=background)
    lenient = Segmenter(video_model, false_alarms_per_hour=600).fit(background=background)
    assert strict.threshold_ > lenient.threshold_ > -np.inf
    assert len(segment(lenient, background[0])) <= 10
    found = segment(strict, cluttered.video)
    before = score_intervals(cluttered.intervals, segment(video_model, cluttered.video))
    after = score_intervals(cluttered.intervals, found)
    assert after.false_alarms_per_hour <= before.false_alarms_per_hour / 3
    assert after.recall >= max(before.recall - 0.12, 0.75)  # One gesture of nine may be lost.
    save_model(strict, tmp_path / "segmenter.skops")
    assert segment(load_model(tmp_path / "segmenter.skops"), cluttered.video) == found


def test_what_the_classifier_rejects_gives_no_interval(video_model, cluttered):
    strict = copy.deepcopy(video_model).set_params(histogrambayesclassifier__reject=0.1)
    precision_gains, recalls = [], []
    for recording in (cluttered, make_recording(60, unknown=0.4, random_state=8)):
        before, after = (
            score_intervals(recording.intervals, segment(model, recording.video))
            for model in (video_model, strict)
        )
        precision_gains.append(after.precision - before.precision)
        recalls.append(after.recall)
    assert np.mean(precision_gains) > 0.1
    assert np.mean(recalls) > 0.7


def test_a_background_class_gives_no_intervals(video_model, cluttered):
    X, y, _ = make_windows(cluttered.intervals, coded=(0, 60), video=cluttered.video)
    found = segment(clone(video_model).fit(X, y), cluttered.video)
    assert "background" in y
    assert score_intervals(cluttered.intervals, found).f1 >= 0.9


def test_durations_and_transitions_are_learned(video_model):
    coded = []
    for start in range(0, 200, 10):
        coded += [("a", start, start + 5, "circle"), ("a", start + 5, start + 6, "zoom in")]
    segmenter = Segmenter(video_model).fit(coded)
    assert segmenter.labels_ == ["circle", "rub out", "zoom in", "zoom out", None]
    assert_allclose(segmenter.durations_, [5, 2, 1, 2, 4], atol=0.2)
    assert segmenter.transitions_.argmax(axis=1)[[0, 2, 4]].tolist() == [2, 4, 0]
    with pytest.raises(ValueError, match="'Circle'"):
        Segmenter(video_model).fit([Interval("a", 0, 1, "Circle")])


def test_a_segmenter_notices_that_its_model_was_fitted_again(video_model, gestures):
    model = clone(video_model).fit(gestures.data[:4], gestures.target[:4])
    segmenter = Segmenter(model).fit()
    model.fit(gestures.data[4:8], gestures.target[4:8])
    with pytest.raises(ValueError, match="Fit the Segmenter too"):
        segment(segmenter, gestures.data[0])


def test_damage_gives_its_time_and_keeps_what_was_found(video_model, recording, tmp_path):
    path = write_video(tmp_path / "a.mkv", recording.video)
    whole = segment(video_model, path)
    path.write_bytes(path.read_bytes()[: int(0.7 * path.stat().st_size)])
    with pytest.raises(DamagedVideoError, match=r"a\.mkv.*after \d+\.\d+ s") as caught:
        segment(video_model, path)
    before = [interval for interval in whole if interval.stop < caught.value.seconds - 1]
    assert len(before) >= 3
    assert caught.value.intervals[: len(before)] == before


@pytest.mark.parametrize("causal", [False, True])
def test_a_stream_equals_the_offline_result(video_model, gestures, causal):
    model = clone(video_model).set_params(motionenergytransformer__causal=causal)
    model.fit(gestures.data, gestures.target)
    live = make_recording(15, fps=30, size=(160, 120), random_state=5)
    recognizer, buffer = StreamRecognizer(model), np.empty_like(live.video[0])
    events, curves = [], {}
    for buffer[:], timestamp in zip(live.video, live.times, strict=True):
        events += recognizer.push(buffer, timestamp)
        if recognizer.time is not None:
            curves.setdefault(recognizer.time, (timestamp, recognizer.probabilities))
    arrived, probabilities = zip(*curves.values(), strict=True)
    offline = frame_probabilities(model, Clip(live.video, fps=30))
    assert_array_equal(probabilities, offline.probabilities)
    assert_allclose(arrived - offline.times, (1 if causal else 4) / 25 + 1 / 60, atol=1 / 50)
    assert events + recognizer.flush() == segment(model, Clip(live.video, fps=30))


def test_an_uneven_stream_gives_prompt_events_and_survives_bad_frames(video_model, recording):
    recognizer, clock, events = StreamRecognizer(video_model), 1.7e9, []
    for i in np.flatnonzero(np.random.default_rng(0).random(750) < 0.7):
        now = clock + recording.times[i]
        for event in recognizer.push(recording.video[i], now):
            assert now - event.stop < 1.5
            events.append(event.label)
        if i % 100 == 0:
            with pytest.raises(ValueError, match="must increase"):
                recognizer.push(recording.video[i], now)
            with pytest.raises(ValueError, match="NaN"):
                recognizer.push(recording.video[i] * np.nan, now + 1)
    events += [event.label for event in recognizer.flush()]
    assert events == [interval.label for interval in recording.intervals]
    assert recognizer.flush() == recognizer.push(recording.video[0], 0) == []


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_any_classifier_of_clips_can_segment(video_model, gestures, recording, voting):
    model = VotingClassifier([("only", video_model)], voting=voting)
    found = segment(model.fit(gestures.data, gestures.target), recording.video)
    score = score_intervals(recording.intervals, found)
    assert score.f1 == 1
    assert score.onset_error < 0.3
    with pytest.raises(TypeError, match="A stream needs"):
        StreamRecognizer(model)


def run_stream(model, frames, times):
    recognizer, events, n_refused = StreamRecognizer(model), [], 0
    for frame, timestamp in zip(frames, times, strict=True):
        try:
            events += recognizer.push(frame, timestamp)
        except ValueError:
            n_refused += 1
    return events + recognizer.flush(), n_refused


@pytest.mark.parametrize("error", [2, 3000, 1e9])
def test_one_wrong_timestamp_changes_nothing(video_model, recording, error):
    times = recording.times.copy()
    times[round(25 * recording.intervals[1].start) + 10] += error
    events, n_refused = run_stream(video_model, recording.video, times)
    assert (events, n_refused) == (segment(video_model, recording.video), 0)


@pytest.mark.parametrize("jump", [3000, 1e9, -500])
def test_a_stream_starts_afresh_after_a_pause_or_a_new_clock(
    video_model, recording, jump, monkeypatch
):
    pushed, push = [], Engine.push
    monkeypatch.setattr(Engine, "push", lambda *args: pushed.append(1) or push(*args))
    moment = recording.intervals[2].stop + 0.3
    times = recording.times + jump * (recording.times > moment)
    events, n_refused = run_stream(video_model, recording.video, times)
    assert [event.label for event in events] == [i.label for i in recording.intervals]
    assert_allclose(events[-1].start - jump, recording.intervals[-1].start, atol=0.3)
    assert n_refused == (jump < 0)
    assert len(pushed) <= len(times)


def test_a_recording_does_not_depend_on_the_one_before(video_model, gestures):
    before = 255 - np.asarray(gestures.data[0])
    alone, after = (segment(video_model, [*others, gestures.data[1]]) for others in ([], [before]))
    assert [found[1:5] for found in after if found.video == "1"] == [found[1:5] for found in alone]
