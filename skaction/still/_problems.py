"""Pose the latent SVM's problem, for responses and for a plain matrix."""

from functools import partial

import numpy as np

from skaction._learn.calibration import calibrate
from skaction._learn.rows import TrainingRows
from skaction.still._potentials import (
    GLOBAL_UNIT,
    START_GLOBAL,
    TYPICAL_SHARPNESS,
    PoseFeatures,
    bank_scores,
    same_class,
)
from skaction.still._response import PoseletResponse
from skaction.still._solver import Problem

_TRUSTS = (1.0, 0.5, 0.25, 0.1)
# Training scores overrate the parts more where they have several placements.
_SEARCH_DISCOUNT = 0.5
_POOLED_SHARES = (1.0, 0.75, 0.5, 0.25, 0.0)


def with_mirror_images(
    responses: list[PoseletResponse], classes: np.ndarray, rows: TrainingRows
) -> tuple[list[PoseletResponse], TrainingRows]:
    """Append the mirror images that the responses carry, under their mirrored labels."""
    layout = responses[0].layout
    own_index = {label: i for i, label in enumerate(classes.tolist())}
    partners = np.full(len(classes), -1)
    bank_labels = layout.classes.tolist()
    for label, partner in zip(bank_labels, layout.mirrored_classes, strict=True):
        if label in own_index and partner >= 0:
            partners[own_index[label]] = own_index.get(bank_labels[partner], -1)
    has_mirror = np.array([response.mirror is not None for response in responses])
    rows = rows.with_mirror_images(partners, has_mirror)
    mirrors = [responses[i].mirror for i in rows.samples[len(responses) :]]
    return responses + list(filter(None, mirrors)), rows


def matrix_problem(X: np.ndarray, rows: TrainingRows, C: float) -> Problem:
    """Return the linear SVM of Crammer and Singer. The last weight of a class is its constant."""
    zeros = np.zeros((rows.n_classes, X.shape[1] + 1))
    X = np.column_stack([X, np.ones(len(X))])
    return Problem(X=X, y=rows.actions, costs=C * rows.shares, centre=zeros, start=zeros)


def _pooled_share(
    whole: np.ndarray, pooled: np.ndarray, actions: np.ndarray, shares: np.ndarray
) -> float:
    """Return the pooled parts' share of the vote: as in `trust`, half of what seems best."""

    def log_loss(share: float) -> float:
        scores = START_GLOBAL * ((1 - share) * whole + share * pooled)
        return calibrate(scores, actions, shares, TYPICAL_SHARPNESS).loss

    return min(_POOLED_SHARES, key=log_loss) / 2


def choose_vote_shares(
    features: PoseFeatures, responses: list[PoseletResponse], rows: TrainingRows
) -> np.ndarray:
    """Return how much the scores of the whole image and those of the pooled parts count."""
    has_whole = "global" in features.potentials
    has_pooled = "appearance" in features.potentials and responses[0].part_scores is not None
    if not (has_whole and has_pooled):
        return np.array([has_whole, has_pooled], dtype=float)
    whole, pooled = bank_scores(responses)
    to_own = same_class(features.layout.classes, features.classes)
    share = _pooled_share(whole @ to_own, pooled.sum(axis=1) @ to_own, rows.actions, rows.shares)
    return np.array([1 - share, share])


def trust(whole: np.ndarray, parts: np.ndarray, actions: np.ndarray, shares: np.ndarray) -> float:
    """Return the factor on the parts' scores with which training starts.

    Beside a pretrained network the parts have little to add, and on plain backgrounds much. The
    factor is half of the one with the least log loss, which overrates them on new pictures.
    """

    def log_loss(factor: float) -> float:
        return calibrate(whole + 2 * factor * parts, actions, shares, TYPICAL_SHARPNESS).loss

    return min(_TRUSTS, key=log_loss)


def pose_problem(
    features: PoseFeatures,
    responses: list[PoseletResponse],
    vote_shares: np.ndarray,
    rows: TrainingRows,
    *,
    C: float,
    shrink_to: str,
    n_jobs: int | None,
) -> Problem:
    """Return the latent SVM, which starts from the model that takes the bank at its word.

    A class's weights are those of the whole-image scores, its constant, and those of the pose.
    """
    classes, (whole, pooled) = features.classes, bank_scores(responses)
    scores = vote_shares[0] * whole + vote_shares[1] * pooled.sum(axis=1)
    whole_weights = START_GLOBAL * same_class(classes, features.layout.classes)
    pose_weights = features.start()
    if vote_shares.any():
        part_scores = features.best_poses(responses, pose_weights, n_jobs).scores
        pose_weights *= trust(scores @ whole_weights.T, part_scores, rows.actions, rows.shares)
        if responses[0].other_placements:
            pose_weights *= _SEARCH_DISCOUNT
    else:
        whole_weights[:] = 0
    start = np.column_stack([whole_weights / GLOBAL_UNIT, np.zeros(len(classes)), pose_weights])
    return Problem(
        X=GLOBAL_UNIT * np.column_stack([scores, np.ones(len(scores))]),
        y=rows.actions,
        costs=C * rows.shares,
        centre=start if shrink_to == "bank" else np.zeros_like(start),
        start=start,
        infer=partial(features.of_best_poses, responses, n_jobs=n_jobs),
    )
