"""Learn the weights: the paper's posteriors, or calibrated ridge regression on both cues."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from skaction._kernel import kernel
from skaction._learn.calibration import Calibration, balanced_shares, calibrate
from skaction._learn.familiarity import LeftOut
from skaction._learn.ridge import MAX_BLOCK, Precomputed, Ridge, Similarity, fit_ridge, variance
from skaction._learn.rows import TrainingRows
from skaction.motion._cells import Cells
from skaction.motion._counts import Histograms
from skaction.motion._looks import Looks
from skaction.motion._scorer import Weights, moving_familiarity, still_familiarity
from skaction.motion._strangeness import Strangeness
from skaction.motion._training import TrainingClips

_TYPICAL_SHARPNESS = 10.0
# What appearance may count for, where motion counts 1. Leaving the usual one must pay.
_APPEARANCE_WEIGHTS = (0.0, 0.03, 0.1, 0.3, 1.0, 3.0)
_USUAL_WEIGHT = 0.03
_BETTER = 1.0  # In the summed log loss, for each step from one weight to the next.
# Left-out clips often share their scene with others, which flatters appearance. So each step up
# must also lower the loss by this factor.
_DOUBT = 1.04
_MAX_TRIAL_ROWS = 800
_STILL_ALPHA = 0.1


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
    clips: TrainingClips, rows: TrainingRows, cells: Cells, priors: np.ndarray, alpha: float
) -> Weights:
    """Apply Bayes' rule in each cell, whose estimate backs off to that of its parent."""
    memberships = np.zeros((2 * len(clips.actions), rows.n_classes), np.float32)
    memberships[clips.places(rows), rows.actions] = rows.weights
    by_view = zip(clips.views, np.split(memberships, 2), strict=False)
    by_class = np.sum([counts.T @ own for counts, own in by_view], axis=0, dtype=np.float32)
    posteriors = back_off(by_class, cells.parents, priors, float(alpha))
    return Weights(pooling="mean", cells=posteriors, intercept=np.zeros(rows.n_classes))


@dataclass(frozen=True, eq=False)
class _Likeness:
    """The similarity of rows by their appearance. A mirror image looks like its original."""

    looks: Looks
    clips: np.ndarray  # Of each row.

    def gram(self, rows: np.ndarray) -> np.ndarray:
        clips, clip_of_row = np.unique(self.clips[rows], return_inverse=True)
        return self.looks.among(clips, clips)[np.ix_(clip_of_row, clip_of_row)]

    def weights(self, coefficients: np.ndarray) -> np.ndarray:
        """Add up the coefficients of each clip's rows."""
        weights = np.zeros((len(self.looks.vectors), coefficients.shape[1]))
        np.add.at(weights, self.clips, coefficients)
        return weights

    def predict(self, rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        weights = self.weights(coefficients)
        return self.looks.among(self.clips[rows], np.arange(len(weights))) @ weights


@dataclass(frozen=True, eq=False)
class _BothCues:
    """The similarity of rows by their motion, plus `factor` times that by their appearance."""

    motion: Similarity
    appearance: Similarity
    factor: float

    def gram(self, rows: np.ndarray) -> np.ndarray:
        return self.motion.gram(rows) + self.factor * self.appearance.gram(rows)

    def predict(self, rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        by_appearance = self.appearance.predict(rows, coefficients)
        return self.motion.predict(rows, coefficients) + self.factor * by_appearance


def _fit_calibrated(
    similarity: Similarity, rows: TrainingRows, alpha: float
) -> tuple[Ridge, Calibration]:
    ridge, shares = fit_ridge(similarity, rows, alpha), balanced_shares(rows)
    return ridge, calibrate(ridge.left_out, rows.actions, shares, _TYPICAL_SHARPNESS, True)


def _weigh_cues(
    motion: Similarity, likeness: _Likeness, clips: TrainingClips, rows: TrainingRows, alpha: float
) -> tuple[float, float]:
    """Return the weight of appearance that does best on new rooms, and its similarity's factor."""
    chosen = rows.stratified_subsample(_MAX_TRIAL_ROWS)
    trial, of_motion, of_looks = rows.take(chosen), motion.gram(chosen), likeness.gram(chosen)
    trial = replace(trial, groups=clips.scenes(trial))
    unit = variance(of_motion) / max(variance(of_looks), 0.1)
    losses = np.empty(len(_APPEARANCE_WEIGHTS))
    for i, weight in enumerate(_APPEARANCE_WEIGHTS):
        both = Precomputed(of_motion + weight * unit * of_looks)
        losses[i] = _fit_calibrated(both, trial, alpha)[1].loss
    steps_up = np.arange(len(losses)) - _APPEARANCE_WEIGHTS.index(_USUAL_WEIGHT)
    costs = losses * _DOUBT ** steps_up.clip(min=0) + _BETTER * np.abs(steps_up)
    weight = _APPEARANCE_WEIGHTS[costs.argmin()]
    return weight, weight * unit


def fit_weights(
    clips: TrainingClips, rows: TrainingRows, cells: Cells, priors: np.ndarray, alpha: float
) -> tuple[Weights, LeftOut]:
    """Learn weights that tell the clips apart, and calibrate them on left-out clips."""
    histograms = Histograms(clips.views, clips.places(rows))
    similarity: Similarity = histograms
    if len(rows) <= MAX_BLOCK:  # The trials and the fit can then share one Gram matrix.
        similarity = Precomputed(histograms.gram(np.arange(len(rows))))
    weight = factor = 0.0
    if clips.looks is not None:
        likeness = _Likeness(clips.looks, rows.samples)
        weight, factor = _weigh_cues(similarity, likeness, clips, rows, alpha)
        similarity = _BothCues(similarity, likeness, factor)
    ridge, calibration = _fit_calibrated(similarity, rows, alpha)
    coefficients = calibration.sharpness * ridge.coefficients
    weights = Weights(
        pooling="ridge",
        cells=histograms.weights(coefficients),
        intercept=calibration.sharpness * (ridge.intercept + calibration.offsets),
        sharpness=calibration.sharpness,
    )
    n_clips = len(clips.actions)
    scores = (ridge.left_out + calibration.offsets)[:n_clips]
    logits = calibration.sharpness * scores
    strangeness = Strangeness(clips, cells.regions).left_out(rows)
    familiarity = moving_familiarity(scores, strangeness)
    shows_posture = np.zeros(n_clips, bool)
    can_tell = rows.has_peers[:n_clips] & ~clips.is_empty

    if clips.looks is not None:
        weights = replace(
            weights, looks=factor * likeness.weights(coefficients), appearance_weight=weight
        )
        still_rows = replace(
            rows.take(np.arange(n_clips)), weights=clips.weights * clips.looks.is_known
        )
        weights, still_logits = _add_still_weights(weights, clips.looks, still_rows)
        shows_posture = clips.is_posture & clips.looks.is_known
        is_still = shows_posture & still_rows.has_peers
        logits[is_still] = still_logits[is_still]
        familiarity[is_still] = _left_out_likeness(
            clips.looks, still_rows, np.flatnonzero(is_still)
        )
        can_tell |= is_still

    probabilities = softmax(logits, axis=1) * priors
    left_out = LeftOut(
        actions=clips.actions,
        probabilities=np.where(
            can_tell[:, None], probabilities / probabilities.sum(axis=1, keepdims=True), np.nan
        ),
        familiarity=np.where(can_tell, familiarity, np.nan),
        is_empty=clips.is_empty & ~shows_posture,
    )
    return weights, left_out


def _add_still_weights(
    weights: Weights, looks: Looks, rows: TrainingRows
) -> tuple[Weights, np.ndarray]:
    """Learn from appearance alone, for clips in which nothing moves. Also give left-out logits."""
    ridge, calibration = _fit_calibrated(_Likeness(looks, rows.samples), rows, _STILL_ALPHA)
    weights = replace(
        weights,
        still_looks=calibration.sharpness * ridge.coefficients,
        still_intercept=calibration.sharpness * (ridge.intercept + calibration.offsets),
    )
    return weights, calibration.sharpness * (ridge.left_out + calibration.offsets)


def _left_out_likeness(looks: Looks, rows: TrainingRows, clips: np.ndarray) -> np.ndarray:
    """Return the familiarity of some still training clips, by the clips of other groups."""
    likeness = looks.among(clips, rows.samples) * (rows.groups[clips, None] != rows.groups)
    return still_familiarity(likeness.max(axis=1), knows_stillness=True)
