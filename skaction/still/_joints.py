"""Joints from poselets: each votes for the pose of its members."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from skaction._state import State, StoredState
from skaction.still._joint_maps import regress_joints
from skaction.still._poselets import Part
from skaction.still._response import PoseletLayout

_SHARPNESS = 2.0  # A poselet's vote grows as exp(_SHARPNESS * score).
_CHOSEN_SHARE = 0.25  # Of a part's vote, reserved for the poselet and place that were chosen.
_LOCATION_WEIGHT = 0.5
_PENALTY = 0.1
_MAX_VIEWS = 4000


@dataclass(frozen=True, eq=False)
class PoseVoter:
    """Casts each part's vote for all the joints, in shares of the picture."""

    part_starts: np.ndarray
    offsets: np.ndarray  # (n_poselets, n_joints, 2): the members' mean joints, from the cell.
    priors: np.ndarray  # (n_poselets, rows, columns): what the scores lack of a location prior.

    def __call__(self, maps: np.ndarray, chosen: np.ndarray | None = None) -> np.ndarray:
        """Return the votes as one row. `chosen` is each part's flat index into `maps`."""
        n_poselets, *grid = maps.shape
        places = (np.indices(grid).reshape(2, -1).T / grid)[:, ::-1]
        scores = (maps + self.priors).reshape(n_poselets, -1)
        votes = []
        for part, (first, last) in enumerate(pairwise(self.part_starts)):
            own = scores[first:last]
            weights = np.exp(np.maximum(_SHARPNESS * (own - own.max()), -30))
            weights *= (1 - _CHOSEN_SHARE) / weights.sum()
            best = own.argmax() if chosen is None else chosen[part] - first * len(places)
            weights.flat[best] += _CHOSEN_SHARE
            offsets = np.einsum("z,zjc->jc", weights.sum(axis=1), self.offsets[first:last])
            votes.append(offsets + weights.sum(axis=0) @ places)
        return np.ravel(votes)


@dataclass(frozen=True, eq=False)
class JointEstimator:
    """A linear map from the parts' votes to the joints, which shrinks doubt to the mean pose."""

    voter: PoseVoter
    weights: np.ndarray  # (n_joints, 2, n_votes)
    bias: np.ndarray  # (n_joints, 2); NaN for a joint that was never seen.

    def __call__(self, maps: np.ndarray, chosen: np.ndarray | None) -> np.ndarray:
        return self.weights @ self.voter(maps, chosen) + self.bias

    def state(self) -> State:
        return {
            "joints.offsets": self.voter.offsets,
            "joints.priors": self.voter.priors,
            "joints.weights": self.weights,
            "joints.bias": self.bias,
        }

    @classmethod
    def restore(cls, state: StoredState, layout: PoseletLayout, n_joints: int) -> "JointEstimator":
        n_poselets, n_votes = len(layout.poselet_part), len(layout.parents) * n_joints * 2
        voter = PoseVoter(
            part_starts=layout.part_starts,
            offsets=state.array("joints.offsets", (n_poselets, n_joints, 2), np.float32),
            priors=state.array("joints.priors", (n_poselets, *layout.grid), np.float32),
        )
        weights = state.array("joints.weights", (n_joints, 2, n_votes), float)
        return cls(voter, weights, state.array("joints.bias", (n_joints, 2), float, allow=np.nan))


def fit_joint_estimator(
    parts: list[Part], joints: np.ndarray, maps: list[np.ndarray], location_weight: float
) -> JointEstimator | None:
    """Learn from the views' `joints` and cross-fitted score `maps`; `None` without joints."""
    is_known = np.isfinite(joints[..., 0])
    annotated = np.flatnonzero(is_known.any(axis=1))
    if not len(annotated):
        return None
    mean_pose = np.nansum(joints, axis=0) / np.maximum(is_known.sum(axis=0), 1)[:, None]
    filled = np.where(is_known[..., None], joints, mean_pose)
    offsets = []
    for part in parts:
        relative = filled - (part.cells / part.priors.shape[1:])[:, None, ::-1]
        for poselet in range(len(part.actions)):
            members = part.poselets == poselet
            trusted = members & is_known.any(axis=1)
            offsets.append(relative[trusted if trusted.any() else members].mean(axis=0))
    priors = np.concatenate([part.priors for part in parts])
    voter = PoseVoter(
        np.cumsum([0, *(len(part.actions) for part in parts)]),
        np.array(offsets, np.float32),
        priors * np.float32(_LOCATION_WEIGHT - location_weight),
    )

    annotated = annotated[:: math.ceil(len(annotated) / _MAX_VIEWS)]
    votes = np.array([voter(maps[view]) for view in annotated])
    return JointEstimator(voter, *regress_joints(votes, joints[annotated], _PENALTY))
