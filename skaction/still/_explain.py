"""The pose and the evidence behind each decision, in the pixels of the source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import softmax
from sklearn.utils import Bunch

from skaction._model import Steps
from skaction._types import ImagesLike
from skaction.features._base import as_features
from skaction.io import check_images
from skaction.io._validation import MIN_SIDE
from skaction.still._bank import PoseletBank
from skaction.still._canvas import as_pixels
from skaction.still._classifier import LatentPoseClassifier
from skaction.still._evidence import EvidenceMap
from skaction.still._inference import Poses
from skaction.still._poselets import window_centres
from skaction.still._reader import Sample, Sighting, map_batches, numbered
from skaction.still._response import Placement, PoseletResponse
from skaction.still._skeleton import mirror_parts


@dataclass(frozen=True, eq=False)
class _Decision:
    """All that is known of one image. `poses` has no axis of images."""

    sighting: Sighting
    response: PoseletResponse
    poses: Poses
    winner: int

    def placement(self, action: int) -> Placement:
        return self.response.placements[self.poses.placements[action]]


class Explainer:
    """Computes the fields that `skaction.inspection` documents for photos.

    `winners` are the indices of the classes to explain; by default those that score highest.
    """

    def __init__(
        self,
        steps: Steps[PoseletBank, LatentPoseClassifier],
        X: ImagesLike,
        winners: np.ndarray | None,
    ) -> None:
        self.bank, self.classifier, self.classes = (
            steps.transformer,
            steps.classifier,
            steps.classes,
        )
        self.people, self.winners = check_images(X, MIN_SIDE), winners

    def latent_poses(self) -> Bunch:
        poses = self._collect(self._pose)
        poses.poselet_actions = self.classes[self.bank.layout_.poselet_action[poses.poselets]]
        poses.labels = self.classes[poses.labels]
        poses.update(part_names=self.bank.layout_.part_names, limbs=self.bank.skeleton_.limbs)
        return poses

    def evidence_maps(self) -> Bunch:
        maps = self._collect(self._evidence)
        maps.labels, maps.runners_up = self.classes[maps.labels], self.classes[maps.runners_up]
        return maps

    def _collect(self, explain: Callable[[_Decision], dict]) -> Bunch:
        """Explain each image, and return an array for each field."""
        as_features(self.bank.features_).load()
        run = partial(self._explain_batch, explain)
        rows = map_batches(run, numbered(self.people), self.bank.n_jobs)
        return Bunch(**{name: np.array([row[name] for row in rows]) for name in rows[0]})

    def _explain_batch(
        self, explain: Callable[[_Decision], dict], samples: Sequence[Sample]
    ) -> list[dict]:
        sightings = self.bank.scorer_.reader(samples)
        responses = [self.bank.scorer_.respond(sighting) for sighting in sightings]
        all_poses, rows = self.classifier.best_poses(responses), []
        for i, sample in enumerate(samples):
            poses = Poses(*(field[i] for field in all_poses))
            winner = poses.scores.argmax() if self.winners is None else self.winners[sample.number]
            rows.append(explain(_Decision(sightings[i], responses[i], poses, int(winner))))
        return rows

    def _part_boxes(self, decision: _Decision, action: int) -> np.ndarray:
        """Return the window (n_parts, 4) of each part in an action's best pose."""
        grid, placement = self.bank.layout_.grid, decision.placement(action)
        shapes = np.array([templates.shape[1:3] for templates in self.bank.scorer_.templates])
        cells = np.column_stack(np.divmod(decision.poses.cells[action], grid[1]))
        centres, half = window_centres(cells, shapes, grid), (shapes / grid)[:, ::-1] / 2
        if placement.flipped:
            centres[:, 0] = 1 - centres[:, 0]
        corners = np.stack([centres - half, centres + half], axis=1).clip(0, 1)
        return as_pixels(corners, placement.box).reshape(-1, 4)

    def _parts_in_photo(self, decision: _Decision, action: int) -> np.ndarray:
        """Return the part of an action's pose that plays each part: in a mirror, the other arm."""
        if decision.placement(action).flipped:
            return mirror_parts(self.bank.skeleton_)
        return np.arange(len(self.bank.layout_.parents))

    def _joints(self, decision: _Decision) -> np.ndarray:
        """Return the joints from their own maps or, without those, from the poselets' votes."""
        scorer, poses, winner = self.bank.scorer_, decision.poses, decision.winner
        if scorer.joint_locator is not None:
            shares = scorer.joint_locator(decision.sighting.views[-1].dense)
            return as_pixels(shares, decision.sighting.looks[-1].box)
        if self.bank.joint_estimator_ is None:
            return np.full((len(scorer.skeleton.joints), 2), np.nan)
        chosen = None
        if poses.placements[winner] == 0:
            chosen = poses.poselets[winner] * np.prod(scorer.layout.grid) + poses.cells[winner]
        shares = self.bank.joint_estimator_(decision.response.maps, chosen)
        return as_pixels(shares, decision.response.box)

    def _pose(self, decision: _Decision) -> dict:
        poses, winner = decision.poses, decision.winner
        part_scores = poses.part_scores.astype(float)
        for action, own in enumerate(part_scores):
            own[:] = own[self._parts_in_photo(decision, action)]
        if (pooled := decision.response.part_scores) is not None:
            part_scores += self.classifier.vote_shares_[1] * self.classifier.coef_ @ pooled.T
        terms = np.column_stack([part_scores, poses.scores - part_scores.sum(axis=1)])
        placement, parts = decision.placement(winner), self._parts_in_photo(decision, winner)
        sides = np.subtract(placement.box[2:], placement.box[:2])
        return {
            "labels": winner,
            "boxes": self._part_boxes(decision, winner)[parts],
            "poselets": poses.poselets[winner, parts].astype(np.intp),
            "scores": part_scores[winner],
            "person_boxes": placement.box,
            "scale": np.sqrt((sides / self.bank.scorer_.reader.size).prod()),
            "flipped": placement.flipped,
            "joints": self._joints(decision),
            "contributions": terms[winner] - np.delete(terms, winner, axis=0).mean(axis=0),
        }

    def _evidence(self, decision: _Decision) -> dict:
        classifier, scorer = self.classifier, self.bank.scorer_
        sighting, scores, winner = decision.sighting, decision.poses.scores, decision.winner
        runner_up = int(np.where(np.arange(len(scores)) == winner, -np.inf, scores).argmax())

        evidence = EvidenceMap(sighting.extent)
        contrast = classifier.coef_[winner] - classifier.coef_[runner_up]
        evidence.add_whole_image(scorer, sighting, classifier.vote_shares_[0] * contrast)
        evidence.add_pooled_parts(scorer, sighting, classifier.vote_shares_[1] * contrast)
        # What a part scores for every action alike is evidence for none.
        part_scores = decision.poses.part_scores - decision.poses.part_scores.mean(axis=0)
        for action, sign in ((winner, 1), (runner_up, -1)):
            boxes = self._part_boxes(decision, action)
            for score, box in zip(part_scores[action], boxes, strict=True):
                evidence.add_evenly(sign * score, tuple(box))

        left, top, right, bottom = sighting.extent
        intercept = classifier.intercept_[winner] - classifier.intercept_[runner_up]
        return {
            "labels": winner,
            "runners_up": runner_up,
            "evidence": evidence.values,
            "extent": (left, right, bottom, top),
            "constants": evidence.constant + intercept,
            "probabilities": softmax(classifier.sharpness_ * scores)[[winner, runner_up]],
        }
