"""The pose behind each decision, in the pixels of the source."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from skaction._parallel import single_blas_thread
from skaction.still._bank import PoseletBank
from skaction.still._classifier import LatentPoseClassifier
from skaction.still._poselets import window_centres
from skaction.still._response import PoseletResponse


def _part_scores(
    classifier: LatentPoseClassifier,
    responses: list[PoseletResponse],
    poselets: np.ndarray,
    cells: np.ndarray,
) -> np.ndarray:
    """Return each part's appearance and place potentials, for poses (n, n_classes, n_parts)."""
    layout = responses[0].layout
    (n_rows, n_columns), parents = layout.grid, np.array(layout.parents)
    actions, parts = np.arange(poselets.shape[1])[:, None], np.arange(len(parents))
    y, x = np.divmod(cells, n_columns)
    detected = np.array([r.maps[poselets[i], y[i], x[i]] for i, r in enumerate(responses)])
    slopes, biases = (classifier.appearance_[actions, i, poselets] for i in (0, 1))
    dy, dx = y - y[..., parents] + n_rows - 1, x - x[..., parents] + n_columns - 1
    places = np.where(
        parents < 0, classifier.root_[actions, y, x], classifier.pairwise_[actions, parts, dy, dx]
    )
    return slopes * detected + biases + places


def latent_poses(bank: PoseletBank, classifier: LatentPoseClassifier, X: Any) -> Bunch:
    """Return the fields that `skaction.inspection.latent_poses` documents."""
    check_is_fitted(classifier)
    responses = bank.transform(X)
    totals, poselets, cells = classifier._infer(responses)
    layout, samples, winners = bank.layout_, np.arange(len(responses)), totals.argmax(axis=1)

    scores = _part_scores(classifier, responses, poselets, cells)
    terms = np.dstack([scores, totals - scores.sum(axis=2)])
    n_classes = totals.shape[1]
    leads = (terms[samples, winners] - terms.mean(axis=1)) * n_classes / (n_classes - 1)
    poselets, cells = poselets[samples, winners], cells[samples, winners]

    corners = np.array([response.box for response in responses]).reshape(-1, 2, 1, 2)
    origin, extent = corners[:, 0], corners[:, 1] - corners[:, 0]
    shapes = np.array([bank.templates_[first].shape[:2] for first in layout.part_starts[:-1]])
    centres = window_centres(np.dstack(np.divmod(cells, layout.grid[1])), shapes, layout.grid)
    half = (shapes / layout.grid)[:, ::-1] / 2
    boxes = np.dstack([origin + extent * (centres + side * half).clip(0, 1) for side in (-1, 1)])

    joints = np.full((len(responses), len(bank.skeleton_.joints), 2), np.nan)
    if bank._estimate_joints is not None:
        with single_blas_thread():
            for i, chosen in enumerate(poselets * np.prod(layout.grid) + cells):
                joints[i] = bank._estimate_joints(responses[i].maps, chosen)

    return Bunch(
        labels=classifier.classes_[winners],
        boxes=boxes,
        poselets=poselets.astype(np.intp),
        scores=scores[samples, winners],
        scale=np.sqrt((extent[:, 0] / bank._respond.size).prod(axis=1)),
        flipped=np.zeros(len(responses), dtype=bool),
        joints=origin + extent * joints,
        contributions=leads,
        poselet_actions=layout.classes[layout.poselet_action[poselets]],
        part_names=layout.part_names,
        limbs=bank.skeleton_.limbs,
    )
