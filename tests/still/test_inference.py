import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skaction.still._inference import PoseSearch


@pytest.mark.parametrize("parents", [(-1,), (-1, 0, 0), (1, 2, -1), (-1, 0, 1, 0)])
@pytest.mark.parametrize("grid", [(3, 2), (1, 5)])
@pytest.mark.parametrize("stiffness", [0, 0.1, 3])
def test_dynamic_programming_equals_brute_force(parents, grid, stiffness):
    rng, (rows, columns), n_parts = np.random.default_rng(0), grid, len(parents)
    starts = np.cumsum([0, 5, 1, 2, 1][: n_parts + 1])
    maps = rng.standard_normal((starts[-1], *grid), dtype=np.float32)
    appearance, roots = rng.standard_normal((2, 2, starts[-1])), rng.standard_normal((2, *grid))
    pairwise = stiffness * rng.standard_normal((2, n_parts, 2 * rows - 1, 2 * columns - 1))

    def score(action, pose):
        total = 0.0
        for part, (poselet, cell) in enumerate(pose):
            y, x = divmod(cell, columns)
            total += appearance[action, :, poselet] @ [maps[poselet, y, x], 1]
            if parents[part] < 0:
                total += roots[action, y, x]
            else:
                py, px = divmod(pose[parents[part]][1], columns)
                total += pairwise[action, part, y - py + rows - 1, x - px + columns - 1]
        return total

    search = PoseSearch.prepare(parents, starts, appearance, pairwise, roots)
    scores, _, poselets, cells, _ = (result[0] for result in search([maps]))
    choices = [
        list(itertools.product(range(first, last), range(rows * columns)))
        for first, last in itertools.pairwise(starts)
    ]
    for action in range(2):
        best = max(score(action, pose) for pose in itertools.product(*choices))
        found = score(action, list(zip(poselets[action], cells[action], strict=True)))
        assert_allclose([scores[action], found], best, atol=1e-4)
