"""From counts to class scores: the paper's mean of posteriors, or calibrated ridge regression."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils.extmath import softmax

from skaction._kernel import kernel
from skaction._learn.calibration import balanced_shares, calibrate
from skaction._learn.ridge import fit_ridge
from skaction._learn.rows import TrainingRows
from skaction._state import State, StoredState
from skaction.motion._counts import Histograms, normalise
from skaction.motion._training import TrainingClips

POOLINGS = ("ridge", "mean")
_TYPICAL_SHARPNESS = 10.0
_SMALLEST = 1e-300  # Stands for a probability of zero, whose logarithm is no number.


@dataclass(frozen=True, eq=False)
class CellScorer:
    """A weight for each cell and class.

    A clip's *evidence* is the sum of its cells' weights. With "ridge" pooling that is the logit
    less the log prior, and with "mean" the probability.
    """

    pooling: str
    weights: np.ndarray  # (n_cells, n_classes)
    intercept: np.ndarray  # (n_classes,)
    # (n_cells,): its product with a training clip's histogram is 1 on average.
    typical: np.ndarray
    priors: np.ndarray  # (n_classes,)
    when_empty: np.ndarray  # (n_classes,): the probabilities of a clip without points.

    def evidence(self, counts: csr_matrix) -> np.ndarray:
        """Return the evidence (n_clips, n_classes) of whole clips."""
        has_points = np.diff(counts.indptr) > 0
        sums = normalise(counts, self.pooling) @ self.weights
        return sums + np.outer(has_points, self.intercept)

    def frame_evidence(self, counts: csr_matrix) -> np.ndarray:
        """Return the evidence of a few frames, which fill few cells and so get less intercept."""
        histograms = normalise(counts, self.pooling)
        return histograms @ self.weights + np.outer(histograms @ self.typical, self.intercept)

    def logits(self, evidence: np.ndarray) -> np.ndarray:
        """Return scores whose softmax is the probabilities; those of no evidence are the priors."""
        if self.pooling == "ridge":
            return evidence + _log(self.priors)
        return _log(np.where(evidence.any(axis=1, keepdims=True), evidence, self.priors))

    def probabilities(self, evidence: np.ndarray) -> np.ndarray:
        return softmax(self.logits(evidence))

    def clip_logits(self, counts: csr_matrix) -> np.ndarray:
        """Return the logits of whole clips."""
        logits = self.logits(self.evidence(counts))
        logits[np.diff(counts.indptr) == 0] = _log(self.when_empty)
        return logits

    def state(self) -> State:
        return {
            "pooling": self.pooling,
            "cell_weights": self.weights,
            "intercept": self.intercept,
            "priors": self.priors,
        }

    @classmethod
    def restore(cls, state: StoredState, clips: TrainingClips, n_classes: int) -> "CellScorer":
        pooling = state.value("pooling", str)
        if pooling not in POOLINGS:
            raise ValueError(f"pooling is {pooling!r}")
        shape, low = (clips.views[0].shape[1], n_classes), 0 if pooling == "mean" else -np.inf
        return _make_scorer(
            clips,
            pooling,
            weights=state.array("cell_weights", shape, np.float32, low=low),
            intercept=state.array("intercept", (n_classes,), float),
            priors=state.array("priors", (n_classes,), float, low=0, high=1),
        )


def _log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, _SMALLEST, dtype=float))


def _make_scorer(
    clips: TrainingClips,
    pooling: str,
    weights: np.ndarray,
    intercept: np.ndarray,
    priors: np.ndarray,
) -> CellScorer:
    """Add what follows from the training clips."""
    moving = np.flatnonzero(~clips.is_empty)
    total = Histograms(clips.views, moving).weights(np.ones((len(moving), 1)))[:, 0]
    typical = total * np.float32(len(moving) / max(np.square(total).sum(), 1))

    when_empty = priors
    if empty_weight := (clips.weights * clips.is_empty).sum():
        n_clips = np.bincount(clips.actions, clips.weights, len(priors))
        n_empty = np.bincount(clips.actions, clips.weights * clips.is_empty, len(priors))
        when_empty = priors * (n_empty + empty_weight / n_clips.sum()) / (n_clips + 1)
    return CellScorer(pooling, weights, intercept, typical, priors, when_empty)


@kernel
def back_off(
    counts: np.ndarray, parents: np.ndarray, prior: np.ndarray, smoothing: float
) -> np.ndarray:
    """Return each cell's class posteriors, from the points (n_cells, n_classes) that ended in it.

    A cell's likelihoods are its share of each class's points, pulled towards those of its parent
    with the weight of `smoothing` points.
    """
    totals = counts.sum(axis=0)
    shares = counts * (totals.mean() / np.maximum(totals, 1)).astype(np.float32)
    for cell in range(len(parents) - 1, -1, -1):
        if parents[cell] >= 0:
            shares[parents[cell]] += shares[cell]
    even = np.full(len(prior), 1 / len(prior), np.float32)
    for cell, row in enumerate(shares):
        row += np.float32(smoothing) * (even if parents[cell] < 0 else shares[parents[cell]])
        row /= row.sum()
    for row in shares:
        for c in range(len(prior)):
            row[c] *= prior[c]
        row /= row.sum()
    return shares


def fit_posteriors(
    clips: TrainingClips, rows: TrainingRows, parents: np.ndarray, priors: np.ndarray, alpha: float
) -> CellScorer:
    """Apply Bayes' rule in each cell, whose estimate backs off to that of its parent."""
    memberships = np.zeros((2 * len(clips.actions), rows.n_classes), np.float32)
    memberships[clips.places(rows), rows.actions] = rows.weights
    by_view = zip(clips.views, np.split(memberships, 2), strict=False)
    by_class = np.sum([counts.T @ own for counts, own in by_view], axis=0, dtype=np.float32)
    posteriors = back_off(by_class, parents, priors, float(alpha))
    return _make_scorer(clips, "mean", posteriors, np.zeros(rows.n_classes), priors)


def fit_weights(
    clips: TrainingClips, rows: TrainingRows, priors: np.ndarray, alpha: float
) -> CellScorer:
    """Learn weights that tell the clips apart, and calibrate them on left-out clips."""
    histograms = Histograms(clips.views, clips.places(rows))
    ridge = fit_ridge(histograms, rows, alpha)
    calibration = calibrate(
        ridge.left_out, rows.actions, balanced_shares(rows), _TYPICAL_SHARPNESS, with_offsets=True
    )
    weights = histograms.weights(calibration.sharpness * ridge.coefficients)
    intercept = calibration.sharpness * (ridge.intercept + calibration.offsets)
    return _make_scorer(clips, "ridge", weights, intercept, priors)
