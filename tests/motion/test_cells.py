from collections import Counter

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from skaction.motion._cells import Forest, Grid, _grow_tree
from skaction.motion._counts import Histograms, normalise, tally
from skaction.motion._weighing import back_off


def test_a_tree_splits_its_widest_candidate_at_the_mean():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((41, 7), dtype=np.float32)
    candidates = rng.integers(7, size=(32, 4), dtype=np.uint8)
    axes, thresholds = np.zeros(32, np.uint8), np.full(32, np.inf, np.float32)
    _grow_tree(rows, candidates, axes, thresholds)

    def check(node, own):
        if node >= 32 or len(own) < 4:
            assert node >= 32 or thresholds[node] == np.inf
            return
        assert axes[node] == candidates[node, own[:, candidates[node]].var(axis=0).argmax()]
        assert_allclose(thresholds[node], own[:, axes[node]].mean(), atol=1e-5)
        is_above = own[:, axes[node]] > thresholds[node]
        check(2 * node, own[~is_above])
        check(2 * node + 1, own[is_above])

    check(1, rows)


def test_points_reach_the_leaves_that_a_plain_descent_finds():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((131, 12), dtype=np.float32)
    forest = Forest.learn(points, (0, 4, 10), n_trees=3, depth=4, rng=rng)
    for number, cells in enumerate(forest.apply(points)):
        group, tree = divmod(number, 3)
        for row, cell in zip(forest._project(points, group), cells, strict=True):
            node = 1
            while node < 16:
                is_above = (
                    row[forest.axes[group, tree, node]] > forest.thresholds[group, tree, node]
                )
                node = 2 * node + is_above
            assert cell == 16 * number + node - 16


def test_packed_points_reach_the_cells_of_their_values():
    rng = np.random.default_rng(0)
    packed, units = (
        rng.integers(-127, 128, (99, 12), np.int8),
        np.float32([1 / 64] * 10 + [1 / 16] * 2),
    )
    points = packed * units
    for cells in Forest.learn(points, (0, 4, 10), 3, 4, rng), Grid.learn(points, 3).grow([points]):
        assert_array_equal(cells.apply(packed, units), cells.apply(points))


def test_the_sparse_grid_equals_counting_prefixes():
    rng = np.random.default_rng(0)
    seen, new = rng.standard_normal((2, 150, 5), dtype=np.float32)
    actions, prior = rng.integers(3, size=150), np.array([0.2, 0.3, 0.5])
    grid = Grid.learn(seen, 3).grow([seen[:70]]).grow([seen[70:]])
    counts = np.zeros((grid.n_cells, 3), np.float32)
    np.add.at(counts, (grid.apply(seen)[0], actions), 1)
    posteriors = back_off(counts, grid.parents, prior, 2.0)[grid.apply(new)[0]]

    prefixes = Counter(
        (tuple(bins[:n]), action)
        for bins, action in zip(grid._bins(seen), actions, strict=True)
        for n in range(6)
    )
    for bins, posterior in zip(grid._bins(new), posteriors, strict=True):
        likelihood = np.full(3, 1 / 3)
        for n in range(6):
            found = np.array([prefixes[tuple(bins[:n]), action] for action in range(3)])
            likelihood = found * 50 / np.bincount(actions) + 2 * likelihood
            likelihood /= likelihood.sum()
        assert_allclose(posterior, likelihood * prior / (likelihood @ prior), rtol=1e-4)


def test_tally_and_normalise_equal_their_dense_forms():
    cells = np.random.default_rng(0).integers(20, size=(3, 17), dtype=np.int32)
    counts = tally(cells, 20, [0, 5, 0, 12, 0])
    parts = np.split(cells, [0, 5, 5, 17], axis=1)
    dense = np.array([np.bincount(part.ravel(), minlength=20) for part in parts])
    assert_array_equal(counts.toarray(), dense)
    lengths = np.linalg.norm(dense**0.4, axis=1, keepdims=True)
    assert_allclose(normalise(counts).toarray(), dense**0.4 / np.maximum(lengths, 1), rtol=1e-5)
    assert_allclose(normalise(counts, "mean").toarray().sum(axis=1), [0, 1, 0, 1, 0], rtol=1e-5)


def test_histograms_are_rows_of_several_matrices():
    rng = np.random.default_rng(0)
    counts = tally(rng.integers(20, size=(3, 1800), dtype=np.int32), 20, [3] * 600)
    chosen, rows = np.r_[0:300, 305:600:2], np.arange(5, 440)
    dense, coefficients = normalise(counts).toarray()[chosen], rng.normal(size=(len(chosen), 2))
    histograms = Histograms([counts[:300], counts[300:]], chosen)
    assert_allclose(histograms.gram(rows), dense[rows] @ dense[rows].T, atol=1e-5)
    expected = dense[rows] @ dense.T @ coefficients
    assert_allclose(histograms.predict(rows, coefficients), expected, atol=1e-3)
