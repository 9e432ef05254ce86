import numpy as np
import pytest
from sklearn.metrics import accuracy_score, cohen_kappa_score, f1_score, recall_score

from skaction.timeline import Interval, score_intervals, summarize_intervals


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


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_labels_match_a_count_second_by_second(seed):
    rng = np.random.default_rng(seed)
    dense = rng.random((2, 3, 40)).repeat(3, axis=2) < 0.4
    sides = [[], []]
    for side, label in np.ndindex(2, 3):
        edges = np.flatnonzero(np.diff(dense[side, label], prepend=False, append=False))
        sides[side] += [Interval("v", a, b, label) for a, b in edges.reshape(-1, 2)]
    scores = score_intervals(*sides, coded=(0, 120))
    assert scores.kappa == pytest.approx(cohen_kappa_score(*([1, 2, 4] @ dense)))
    assert "0 + 2" in scores.labels
    for row, (true, found) in zip(scores.by_label, dense.swapaxes(0, 1), strict=True):
        assert row["kappa"] == pytest.approx(cohen_kappa_score(true, found))
        assert row["time_f1"] == pytest.approx(f1_score(true, found))
        assert row["time_recall"] == pytest.approx(recall_score(true, found))


def test_a_sliver_is_no_combination():
    true = [("v", 0, 5.13, "sit"), ("v", 5, 9, "walk")]
    assert score_intervals(true, true).labels == ["sit", "walk", None]


def test_points_pair_within_the_tolerance():
    true, found = ([("v", t, t, "peck") for t in times] for times in ([1, 2, 9], [1.9, 2.8, 5]))
    assert score_intervals(true, found).f1 == pytest.approx(2 / 3)
    scores = score_intervals(true, found, tolerance=0.2)
    assert (scores.recall, scores.onset_error) == pytest.approx((1 / 3, 0.1))


def test_subjects_count_if_both_sides_name_them():
    true = [Interval("v", 0, 2, "x", subject="Ann"), Interval("v", 2, 4, "x", subject="Bob")]
    swapped = [true[0]._replace(subject="Bob"), true[1]._replace(subject="Ann")]
    assert score_intervals(true, swapped).f1 == 0
    assert score_intervals(true, [tuple(interval) for interval in swapped]).f1 == 1
    with pytest.raises(ValueError, match="no name in common"):
        score_intervals(true, [true[0]._replace(subject=0)])


def test_the_summary_has_a_row_for_each_recording_and_behaviour():
    intervals = [("a", 5, 12, "sit"), ("a", 12.5, 14, "sit"), ("a", 13, 13, "peck")]
    coded = [("a", 10, 20, ""), ("b", 0, 20, "")]
    rows = [list(row.values()) for row in summarize_intervals(intervals, coded=coded)]
    np.testing.assert_equal(
        rows,
        [
            ["a", None, "peck", 1, 0, 0, 3],
            ["a", None, "sit", 2, 3.5, 1.75, 0],
            ["b", None, "peck", 0, 0, np.nan, np.nan],
            ["b", None, "sit", 0, 0, np.nan, np.nan],
        ],
    )
    (row,) = summarize_intervals(intervals, labels=["sit"], max_gap=1)
    assert (row["bouts"], row["total_duration"], row["latency"]) == (1, 9, 5)
