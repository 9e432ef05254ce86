import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from media import write_video
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from skaction import Clip, HistogramBayesClassifier, MotionEnergyTransformer, load_model, save_model
from skaction.display import TimelineDisplay
from skaction.motion._engine import Engine
from skaction.timeline import (
    Interval,
    Segmenter,
    StreamRecognizer,
    TimelineClassifier,
    make_windows,
    score_intervals,
    segment,
    uncertain_stretches,
)
from skaction.timeline._coverage import tidy
from skaction.timeline._ethogram import Ethogram

SMALL = MotionEnergyTransformer(height=48)


def make_scene(seed, seconds=24, with_points=True):
    """A block on the left slides, rests or is away; one on the right shakes; a third twitches."""
    rng, times = np.random.default_rng(seed), np.arange(25 * seconds) / 25
    video = np.tile(np.linspace(60, 100, 64), (len(times), 48, 1))
    timeline = []

    def draw(label, start, stop, place):
        timeline.append(Interval(None, start, min(stop, seconds), label))
        for i in np.flatnonzero((times >= start) & (times < stop)):
            y, x = np.rint(place(times[i] - start)).astype(int)
            video[i, y : y + 12, x : x + 8] = 230

    start = 0.0
    while start < seconds - 1:
        for label in [*rng.permutation(["slide", "rest"]).tolist(), ""]:
            stop = start + rng.uniform(2, 3.5)
            if label == "slide" and start < seconds - 1:
                draw(label, start, stop, lambda t: (30, 10 + 7 * np.sin(6 * t)))
            elif label == "rest" and start < seconds - 1:
                draw(label, start, stop, lambda t: (30, 10))
            start = stop
    for start in np.arange(0, seconds - 6, 7) + rng.uniform(0, 3):
        draw("shake", start, start + 3, lambda t: (28 + 6 * np.sin(8 * t), 48))
    for time in np.arange(1, seconds - 3, 4) + rng.uniform(0, 2) if with_points else ():
        draw("twitch", time - 0.2, time + 0.2, lambda t: (2 + 20 * t, 20 + 40 * t))
        timeline[-1] = Interval(None, time, time, "twitch")
    return (video + rng.normal(0, 1, video.shape)).astype(np.uint8), timeline


@pytest.fixture(scope="module")
def study():
    return tuple(map(list, zip(*map(make_scene, range(4)), strict=True)))


@pytest.fixture(scope="module")
def model(study):
    return TimelineClassifier(SMALL, look_ahead=2).fit(*study)


@pytest.fixture(scope="module")
def new():
    return make_scene(9)


def test_postures_overlaps_and_points_are_learned(model, new):
    (found,) = model.predict([new[0]])
    scores = score_intervals(new[1], found, coded=(0, 24), tolerance=0.4)
    assert scores.kappa > 0.8
    assert all(row["f1"] > 0.8 for row in scores.by_label)
    assert model.score([new[0]], [new[1]]) == pytest.approx(scores.kappa, abs=0.01)
    assert model.point_labels_ == ["twitch"]
    assert ("rest", "shake") in model.combinations_
    assert not any({"rest", "slide"} <= set(labels) for labels in model.combinations_)
    assert all((i.start == i.stop) == (i.label == "twitch") and 0.5 < i.score < 1 for i in found)


def test_a_stream_gives_the_same_within_the_stated_delay(model, new):
    recognizer, events = StreamRecognizer(model), []
    for number, frame in enumerate(new[0]):
        for event in recognizer.push(frame, number / 25):
            assert event.start == event.stop or number / 25 - event.stop <= model.delay_
            events.append(event)
    assert 2 <= model.delay_ < 2.6
    assert recognizer.probabilities.shape == model.classes_.shape
    assert sorted(events + recognizer.flush()) == sorted(segment(model, new[0]))


def test_the_display_shows_what_is_predicted(model, new):
    display = TimelineDisplay.from_estimator(model, new[0], new[1], ax=Figure().subplots())
    assert display.intervals == segment(model, new[0])
    assert display.probabilities.shape == (len(display.times), 4)


def test_it_is_stored_and_pickled(model, new, tmp_path):
    save_model(model, tmp_path / "model.skops")
    X = [Clip(new[0], stop=8)]
    assert load_model(tmp_path / "model.skops").predict(X) == model.predict(X)
    assert pickle.loads(pickle.dumps(model)).predict(X) == model.predict(X)


def test_cross_validation_and_search_run_over_recordings(study):
    X, y = [Clip(video, stop=12) for video in study[0]], study[1]
    model = TimelineClassifier(MotionEnergyTransformer(height=32, appearance=None), look_ahead=2)
    assert cross_val_score(model, X, y, cv=2).min() > 0.1
    search = GridSearchCV(model, {"transformer__n_levels": [2]}, cv=2).fit(X, y)
    assert segment(search, X[0]) == search.predict(X[:1])[0]


def test_one_recording_is_analysed_once_and_only_where_it_was_watched(study, monkeypatch):
    pushed, push = [], Engine.push
    monkeypatch.setattr(Engine, "push", lambda *args: pushed.append(1) or push(*args))
    timeline = [*study[1][0], Interval(None, 0, 1, "unwatched"), Interval(None, 5, 9, "background")]
    model = TimelineClassifier(SMALL).fit([Clip(study[0][0], 2, 22)], [timeline])
    assert model.classes_.tolist() == ["rest", "shake", "slide", "twitch"]
    assert len(pushed) == 500


def test_a_study_of_points_alone(study, new, tmp_path):
    *y, true = (
        [i._replace(label=np.int64(7)) for i in timeline if i.label == "twitch"]
        for timeline in (*study[1][:2], new[1])
    )
    save_model(TimelineClassifier(SMALL).fit(study[0][:2], y), tmp_path / "model.skops")
    assert load_model(tmp_path / "model.skops").score([new[0]], [true]) > 0.8


def test_slivers_and_loose_edges_are_no_combination():
    rows = [(0, 20.13, "sit"), (20, 40.6, "walk"), (40, 60, "sit"), (45, 50, "eat")]
    ethogram = Ethogram.learn([tidy(Interval(None, *row) for row in rows)])
    assert ethogram.labels == ["eat", "sit", "walk"]
    assert ethogram.combinations.tolist() == [[1, 1, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]]


def test_a_damaged_recording_costs_only_its_own_rest(model, new, tmp_path):
    rgb = np.stack([new[0]] * 3, axis=-1)
    cut, whole = (write_video(tmp_path / name, rgb) for name in ("a.mkv", "c.mkv"))
    cut.write_bytes(cut.read_bytes()[: int(0.7 * cut.stat().st_size)])
    (tmp_path / "b.mp4").write_bytes(b"no video")
    with pytest.warns(UserWarning, match=r"(a\.mkv|b\.mp4).*left out") as caught:
        found = segment(model, tmp_path)
    assert len(caught) == 2
    assert [i for i in found if i.video == str(whole)] == segment(model, [whole])
    assert 5 < sum(i.video == str(cut) for i in found) < len(found) / 2
    with pytest.raises(FileNotFoundError):
        segment(model, [whole, tmp_path / "mistyped.mkv"])
    with pytest.raises(ValueError, match=r"b\.mp4"):
        segment(model, [tmp_path / "b.mp4"])
    assert {i.video for i in segment(model, [new[0][:150]] * 2)} == {"0", "1"}


def test_the_least_certain_stretches_include_blank_time(model, new):
    stretches = uncertain_stretches(model, new[0], n=99, length=1)
    assert [s.score for s in stretches] == sorted(s.score for s in stretches)
    assert {"background", "rest"} <= {s.label for s in stretches}
    assert sum(s.stop - s.start for s in stretches) == pytest.approx(24, abs=0.3)
    assert uncertain_stretches(model, new[0], n=2, length=1) == stretches[:2]


def test_the_clip_recipe_finds_postures_and_overlaps(tmp_path):
    (video, coded), (new, true) = make_scene(0, 80, False), make_scene(9, 24, False)
    X, y, _ = make_windows(coded, coded=(0, 80), video=video, length=1)
    model = make_pipeline(SMALL, HistogramBayesClassifier(random_state=0)).fit(X, y)
    save_model(Segmenter(model).fit(coded), tmp_path / "model.skops")
    found = segment(load_model(tmp_path / "model.skops"), new)
    assert {interval.label for interval in found} == {"rest", "shake", "slide"}
    assert score_intervals(true, found, coded=(0, 24)).kappa > 0.6


def test_bad_input(study, tmp_path):
    X, wave = [study[0][0][:100]], Interval(None, 1, 2, "wave")
    a, b = tmp_path / "a.mp4", tmp_path / "b.mp4"
    a.write_text("never decoded")
    b.write_text("never decoded")
    for recordings, y, message in [
        (X, ["wave"], "a list of Interval for each"),
        (X, [wave], "a list of Interval for each"),
        (X, [[wave], [wave]], "1 recordings, but y has 2"),
        (X, [[]], "No interval"),
        (X, [[wave._replace(stop=50)]], "Sample 0: .* past the recording's end"),
        ([0 * X[0]], [[wave]], "Nothing moves"),
        ([a, b], [[wave._replace(video=b)], []], r"y\[0\] has intervals of .*b\.mp4"),
    ]:
        with pytest.raises(ValueError, match=message):
            TimelineClassifier(SMALL).fit(recordings, y)
    for parameters in ({"look_ahead": -1}, {"resolution": "fine"}, {"transformer": "hog"}):
        with pytest.raises(ValueError, match=next(iter(parameters))):
            TimelineClassifier(**parameters).fit(X, [[wave]])
    with pytest.raises(NotFittedError):
        segment(TimelineClassifier(), X[0])
