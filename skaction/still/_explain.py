"""The pose behind each decision, in the pixels of the source."""

import numpy as np
from sklearn.utils import Bunch

from skaction._model import Steps
from skaction._parallel import single_blas_thread
from skaction._types import ImagesLike
from skaction.features._base import as_features
from skaction.still._bank import PoseletBank
from skaction.still._classifier import LatentPoseClassifier
from skaction.still._poselets import window_centres


def latent_poses(
    steps: Steps[PoseletBank, LatentPoseClassifier], X: ImagesLike, winners: np.ndarray | None
) -> Bunch:
    """Return the fields that `skaction.inspection.latent_poses` documents.

    `winners` are the indices of the classes to explain; by default those that score highest.
    """
    bank, layout = steps.transformer, steps.transformer.layout_
    responses = bank.transform(X)
    poses = steps.classifier.best_poses(responses)
    if winners is None:
        winners = poses.scores.argmax(axis=1)
    samples = np.arange(len(responses))

    terms = np.dstack([poses.part_scores, poses.scores - poses.part_scores.sum(axis=2)])
    n_classes = len(steps.classes)
    leads = (terms[samples, winners] - terms.mean(axis=1)) * n_classes / (n_classes - 1)
    poselets, cells = poses.poselets[samples, winners], poses.cells[samples, winners]

    corners = np.array([response.box for response in responses]).reshape(-1, 2, 1, 2)
    origin, extent = corners[:, 0], corners[:, 1] - corners[:, 0]
    shapes = np.array([bank.templates_[first].shape[:2] for first in layout.part_starts[:-1]])
    centres = window_centres(np.dstack(np.divmod(cells, layout.grid[1])), shapes, layout.grid)
    half = (shapes / layout.grid)[:, ::-1] / 2
    boxes = np.dstack([origin + extent * (centres + side * half).clip(0, 1) for side in (-1, 1)])

    joints = np.full((len(responses), len(bank.skeleton_.joints), 2), np.nan)
    if bank.joint_estimator_ is not None:
        with single_blas_thread():
            for i, chosen in enumerate(poselets * np.prod(layout.grid) + cells):
                joints[i] = bank.joint_estimator_(responses[i].maps, chosen)

    return Bunch(
        labels=steps.classes[winners],
        boxes=boxes,
        poselets=poselets.astype(np.intp),
        scores=poses.part_scores[samples, winners].astype(float),
        scale=np.sqrt((extent[:, 0] / as_features(bank.features_).size).prod(axis=1)),
        flipped=np.zeros(len(responses), dtype=bool),
        joints=origin + extent * joints,
        contributions=leads,
        poselet_actions=steps.classes[layout.poselet_action[poselets]],
        part_names=layout.part_names,
        limbs=bank.skeleton_.limbs,
    )
