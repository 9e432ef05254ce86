"""Action scores from the features that lie around each part's joints."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skaction._learn.ridge import class_targets
from skaction._learn.rows import TrainingRows
from skaction._state import State, StoredState
from skaction.still._projection import cell_centres
from skaction.still._whole_image import WholeImageModel

_POOLING_SPREAD = np.array([0.2, 0.14])  # Around a joint, as (x, y) shares of the picture.
_PLACE_SPREAD = 0.12  # Of a part around its joints, as a share of the picture.
_LEAST_AGREEMENT = 0.85  # With the labels, as a share of the whole image's.

PartJoints = Sequence[Sequence[int]]


def pooling_weights(joints: np.ndarray, parts: PartJoints, grid: Sequence[int]) -> np.ndarray:
    """Return each cell's weight (n_parts, n_cells) in each part. `joints` are shares, or NaN."""
    offsets = (cell_centres(grid) - joints.clip(0, 1)[:, None]) / _POOLING_SPREAD
    blobs = np.nan_to_num(np.exp(-0.5 * np.square(offsets).sum(axis=2))) + 1e-12
    weights = np.array([blobs[list(part)].sum(axis=0) for part in parts], np.float32)
    return weights / weights.sum(axis=1, keepdims=True)


def pool_parts(dense: np.ndarray, joints: np.ndarray, parts: PartJoints) -> np.ndarray:
    """Return the mean features (n_parts, n_channels) around each part's joints."""
    return pooling_weights(joints, parts, dense.shape[:2]) @ dense.reshape(-1, dense.shape[2])


def place_priors(joints: np.ndarray, parts: PartJoints, grid: Sequence[int]) -> np.ndarray:
    """Return the log of a Gaussian (n_parts, rows, columns) on the middle of each part's joints."""
    priors = np.zeros((len(parts), *grid), np.float32)
    for prior, part in zip(priors, parts, strict=True):
        points = joints[list(part)]
        points = points[np.isfinite(points[:, 0])]
        if len(points):
            middle = ((points.min(axis=0) + points.max(axis=0)) / 2).clip(0, 1)
            offsets = (cell_centres(grid) - middle) / _PLACE_SPREAD
            prior.flat = -0.5 * np.square(offsets).sum(axis=1)
    return priors


def rivals_whole_image(pooled: np.ndarray, whole: np.ndarray, rows: TrainingRows) -> bool:
    """Tell from left-out scores, of equal spread, if parts know nearly what the picture does."""
    targets = class_targets(rows) * rows.weights[:, None]
    return bool((pooled * targets).sum() > _LEAST_AGREEMENT * abs((whole * targets).sum()))


@dataclass(frozen=True, eq=False)
class PooledParts:
    """A model of the parts' pooled features, whose scores are split among the parts."""

    model: WholeImageModel
    parts: PartJoints

    def scores(self, dense: np.ndarray, joints: np.ndarray) -> np.ndarray:
        """Return each part's share (n_parts, n_classes) of the scores."""
        descriptor = pool_parts(dense, joints, self.parts).ravel()
        weights, constants = self.model.linear_form(descriptor)
        terms = weights * (descriptor - self.model.mean)
        terms = terms.reshape(len(terms), len(self.parts), -1).sum(axis=2)
        return terms.T + constants / len(self.parts)

    def evidence(
        self, dense: np.ndarray, joints: np.ndarray, contrast: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Split the product of `contrast` with the scores into a map and a constant."""
        weights, constants = self.model.linear_form(pool_parts(dense, joints, self.parts).ravel())
        weights = (contrast @ weights).reshape(len(self.parts), -1)
        usual = (weights * self.model.mean.reshape(weights.shape)).sum(axis=1, keepdims=True)
        votes = weights @ dense.reshape(-1, dense.shape[2]).T - usual
        evidence = (pooling_weights(joints, self.parts, dense.shape[:2]) * votes).sum(axis=0)
        return evidence.reshape(dense.shape[:2]), float(contrast @ constants)

    def state(self) -> State:
        return self.model.state("pooled_parts")

    @classmethod
    def restore(cls, state: StoredState, parts: PartJoints, n_classes: int) -> "PooledParts | None":
        if "pooled_parts.mean" not in state:
            return None
        return cls(WholeImageModel.restore(state, "pooled_parts", n_classes), parts)
