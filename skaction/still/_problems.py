"""Pose the latent SVM's problem, for responses and for a plain matrix."""

from functools import partial

import numpy as np

from skaction._learn.rows import TrainingRows
from skaction.still._potentials import (
    GLOBAL_UNIT,
    START_GLOBAL,
    PoseFeatures,
    same_class,
    search_all,
    trust,
)
from skaction.still._response import PoseletResponse
from skaction.still._solver import Problem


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


def pose_problem(
    features: PoseFeatures,
    responses: list[PoseletResponse],
    classes: np.ndarray,
    rows: TrainingRows,
    *,
    C: float,
    shrink_to: str,
    n_jobs: int | None,
) -> Problem:
    """Return the latent SVM, which starts from the model that takes the bank at its word.

    A class's weights are those of the whole-image scores, its constant, and those of the pose.
    """
    scores = np.array([response.action_scores for response in responses], dtype=float)
    whole_weights = START_GLOBAL * same_class(classes, features.layout.classes)
    pose_weights = features.start(classes)
    if "global" in features.potentials:
        part_scores = search_all(features.search(pose_weights), responses, n_jobs).scores
        pose_weights *= trust(scores @ whole_weights.T, part_scores, rows.actions, rows.shares)
    else:
        scores[:], whole_weights[:] = 0, 0
    start = np.column_stack([whole_weights / GLOBAL_UNIT, np.zeros(len(classes)), pose_weights])
    return Problem(
        X=GLOBAL_UNIT * np.column_stack([scores, np.ones(len(scores))]),
        y=rows.actions,
        costs=C * rows.shares,
        centre=start if shrink_to == "bank" else np.zeros_like(start),
        start=start,
        infer=partial(features.of_best_poses, responses, n_jobs=n_jobs),
    )
