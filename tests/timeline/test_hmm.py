import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skaction.timeline._hmm import Smoother, Viterbi, build_chain


def decode(start, transitions, emissions, max_lag=10**6, beam=np.inf):
    viterbi = Viterbi(start, transitions, max_lag, beam)
    pieces = [viterbi.push(emission) for emission in emissions]
    return [state for piece in pieces for state in piece] + viterbi.flush(), pieces


def log_likelihood(path, start, transitions, emissions):
    path = np.array(path)
    moves = transitions[path[:-1], path[1:]].sum()
    return start[path[0]] + moves + emissions[np.arange(len(path)), path].sum()


@pytest.mark.parametrize("seed", range(10))
def test_the_path_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    _, transitions = build_chain(np.array([3.0, 4]), np.array([1, 2]), rng.dirichlet([1, 1], 2))
    model = rng.normal(size=3), transitions, rng.normal(size=(7, 3))
    paths = itertools.product(range(3), repeat=7)
    assert decode(*model)[0] == list(max(paths, key=lambda path: log_likelihood(path, *model)))


def test_delay_is_bounded_and_the_path_stays_possible():
    rng = np.random.default_rng(0)
    _, transitions = build_chain(np.full(3, 50.0), np.array([1, 3, 4]), np.full((3, 3), 1 / 3))
    model = np.zeros(8), transitions, rng.normal(0, 0.5, (2000, 8))
    path, pieces = decode(*model, max_lag=5, beam=6)
    assert len(path) == 2000
    assert (np.arange(1, 2001) - np.cumsum([len(piece) for piece in pieces])).max() == 5
    assert np.isfinite(log_likelihood(path, *model))


def test_the_chain_has_the_asked_durations_and_order():
    durations, stages = np.array([20.0, 7, 12]), np.array([1, 3, 5])
    order = np.array([[0, 0.3, 0.7], [0.9, 0.1, 0], [0.5, 0.25, 0.25]])
    actions, transitions = build_chain(durations, stages, order)
    matrix = np.exp(transitions)
    assert_allclose(matrix.sum(axis=1), 1)
    firsts = np.searchsorted(actions, range(3))
    for action in range(3):
        own = np.flatnonzero(actions == action)
        within = np.triu(matrix[np.ix_(own, own)])
        steps = np.linalg.solve(np.eye(len(own)) - within, np.ones(len(own)))
        assert steps[0] == pytest.approx(durations[action])
        if action:
            exits = matrix[own[-1], firsts]
            assert_allclose(exits / exits.sum(), order[action])


@pytest.mark.parametrize("lag", [0, 2, 9])
def test_smoothing_sums_over_all_paths_up_to_the_lag(lag):
    rng = np.random.default_rng(0)
    start, transitions = rng.dirichlet([1, 1, 1]), rng.dirichlet([1, 1, 1], 3)
    emissions, smoother = rng.normal(size=(5, 3)), Smoother(start, transitions, lag)
    found = [own for emission in emissions for own in smoother.push(emission)] + smoother.flush()
    assert len(found) == 5
    for step, probabilities in enumerate(found):
        seen, sums = emissions[: step + lag + 1], np.zeros(3)
        for path in itertools.product(range(3), repeat=len(seen)):
            sums[path[step]] += np.exp(
                log_likelihood(path, np.log(start), np.log(transitions), seen)
            )
        assert_allclose(probabilities, sums / sums.sum())
