import numpy as np
import pytest
from sklearn.metrics import accuracy_score, cohen_kappa_score

from skaction.timeline import Interval, score_intervals


def random_timeline(rng):
    edges = np.unique(rng.integers(0, 200, 30))
    spans = zip(edges[:-1], edges[1:], rng.integers(0, 3, len(edges)), strict=False)
    return [Interval("v", a, b, label) for a, b, label in spans if label]


@pytest.mark.parametrize("seed", range(10))
def test_scores_match_a_count_second_by_second(seed):
    rng = np.random.default_rng(seed)
    true, predicted = random_timeline(rng), random_timeline(rng)
    dense = np.zeros((2, 250), int)
    for row, intervals in zip(dense, (true, predicted), strict=True):
        for interval in intervals:
            row[interval.start : interval.stop] = interval.label
    scores = score_intervals(true, predicted, coded=(0, 250), min_overlap=0.501)
    assert scores.accuracy == pytest.approx(accuracy_score(*dense))
    assert scores.kappa == pytest.approx(cohen_kappa_score(*dense))

    def overlap(a, b):
        a, b = set(range(a.start, a.stop)), set(range(b.start, b.stop))
        return len(a & b) / len(a | b)

    pairs = [(a, b) for a in true for b in predicted if a.label == b.label and overlap(a, b) > 0.5]
    assert scores.precision == len(pairs) / len(predicted)
    assert scores.recall == len(pairs) / len(true)
    assert scores.false_alarms_per_hour == pytest.approx((len(predicted) - len(pairs)) * 3600 / 250)
    if pairs:
        assert scores.onset_error == np.mean([abs(a.start - b.start) for a, b in pairs])


def test_an_event_is_paired_once():
    halves = [Interval(None, 0, 4, "x"), Interval(None, 4, 10, "x")]
    scores = score_intervals([Interval(None, 0, 10, "x")], halves, min_overlap=0.1)
    assert (scores.precision, scores.recall, scores.onset_error) == (0.5, 1, 4)


def test_time_that_was_never_coded_is_not_scored():
    true = [Interval("a", 1, 2, "x"), Interval("a", 2, 3, "background")]
    predicted = [Interval("a", 1, 2, "x"), Interval("a", 50, 60, "x")]
    assert score_intervals(true, predicted).precision == 0.5
    scores = score_intervals(true, predicted, coded=(0, 10))
    assert (scores.f1, scores.kappa, scores.labels) == (1, 1, ["x", None])
    assert scores.confusion.tolist() == [[1, 0], [0, 9]]


@pytest.mark.parametrize("name", [None, "a.mp4", "/data/day1/a.mp4", "A"])
def test_names_and_labels_need_not_be_spelled_alike(name):
    assert score_intervals([("day1/a.mp4", 1, 2, "7")], [(name, 1, 2, np.int64(7))]).f1 == 1


@pytest.mark.parametrize("name", ["b.mp4", "day2/a.mp4"])
def test_a_video_that_was_never_coded_is_refused(name):
    true, predicted = [("day1/a.mp4", 1, 2, "x")], [(name, 1, 2, "x")]
    with pytest.raises(ValueError, match="Nothing says"):
        score_intervals(true, predicted)
    coded = [("day1/a.mp4", 0, 1800, ""), (name, 0, 1800, "")]
    assert score_intervals(true, predicted, coded=coded).false_alarms_per_hour == 1


def test_empty_timelines():
    assert score_intervals([], [(None, 1, 2, "x")], coded=(0, 60)).false_alarms_per_hour == 60
    assert score_intervals([(None, 1, 2, "x")], []).f1 == 0
    nothing = score_intervals([], [], coded=(0, 60))
    assert (nothing.accuracy, nothing.false_alarms_per_hour) == (1, 0)
    assert np.isnan([nothing.f1, nothing.kappa, nothing.onset_error]).all()
