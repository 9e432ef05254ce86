import numpy as np
import pytest
from numpy.testing import assert_allclose

from skaction.timeline._context import (
    ContextFilter,
    RowsInContext,
    RunningFilter,
    make_windows_of_rows,
)


def window_means(rows, windows):
    means = np.zeros((len(rows), len(windows), rows.shape[1]))
    for t, w in np.ndindex(means.shape[:2]):
        around = np.clip(range(t + windows[w][0], t + windows[w][1] + 1), 0, len(rows) - 1)
        means[t, w] = rows[around].mean(axis=0)
    return means


@pytest.mark.parametrize("n_ahead", [0, 3, 99])
@pytest.mark.parametrize("length", [1, 4, 30])
def test_training_and_streams_see_the_same_windows(n_ahead, length):
    rng, windows = np.random.default_rng(0), make_windows_of_rows((1, 4, 10), n_ahead)
    assert windows.max() == min(n_ahead, 10)
    recordings = [rng.normal(size=(n, 3)).astype("f4") for n in (length, 7)]
    means = np.concatenate([window_means(rows, windows) for rows in recordings])
    gram = np.einsum("iwf,jwf->ij", means, means)
    similarity, everyone = (
        RowsInContext(np.vstack(recordings), windows, [length, 7]),
        range(len(gram)),
    )
    coefficients = rng.normal(size=(len(gram), 2))
    assert_allclose(similarity.gram(np.array(everyone)), gram, atol=1e-4)
    assert_allclose(
        similarity.predict(np.array(everyone), coefficients), gram @ coefficients, atol=1e-3
    )

    running = RunningFilter(ContextFilter(windows, similarity.weights(coefficients), np.ones(2)))
    outputs = [output for row in recordings[0] for output in running.push(row)] + running.flush()
    assert_allclose(outputs, (gram @ coefficients)[:length] + 1, atol=1e-3)
