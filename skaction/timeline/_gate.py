"""Keep unknown movements from being forced into a class."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, vstack

from skaction._parallel import single_blas_thread
from skaction.motion._histograms import normalise, rank_clips, regress, with_mirror_images


@dataclass(frozen=True, eq=False)
class Gate:
    """Scores that are near 1 for an action and near 0 for background, and the least that counts."""

    weights: np.ndarray  # (n_cells, n_classes)
    threshold: float

    def admits(self, counts: csr_matrix, action: int) -> bool:
        """Tell whether an interval with these counts may have the label `action`."""
        return bool((normalise(counts) @ self.weights)[0, action] > self.threshold)


def fit_gate(
    classifier: Any, alarms: Sequence[csr_matrix], mistaken_for: Sequence[int], allowed: float
) -> Gate:
    """Tell the training clips from false `alarms`, so that only `allowed` of those get through.

    The threshold rests on each alarm's score with that alarm left out. A few minutes of footage
    cannot show a rate of a few an hour, so a normal tail extends the scores that were seen.
    """
    counts, actions, clips = with_mirror_images(
        classifier._counts, classifier._actions, classifier.mirrored_classes_
    )
    n_alarms, n_classes = len(alarms), len(classifier.classes_)
    targets = np.vstack([np.eye(n_classes)[actions], np.zeros((n_alarms, n_classes))])
    ranks = np.r_[rank_clips(actions, clips), len(clips) + np.arange(n_alarms)]
    with single_blas_thread():
        histograms = normalise(vstack([counts, *alarms], format="csr"))
        weights, left_out = regress(histograms, targets, ranks)
    scores = left_out[len(clips) + np.arange(n_alarms), mistaken_for]
    seen = np.sort(scores)[::-1][int(allowed)]
    tail = scores.mean() + scores.std() * NormalDist().inv_cdf(1 - allowed / n_alarms)
    return Gate(weights, float(max(seen, tail)))
