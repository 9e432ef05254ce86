"""The fitted path from people to their scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skaction._learn.projection import Projection
from skaction._state import State, StoredState
from skaction.features import PatchFeatures
from skaction.features._base import as_features
from skaction.io import Person
from skaction.io._batch import choose_workers
from skaction.still._canvas import Box, as_pixels, as_shares
from skaction.still._detectors import score_maps
from skaction.still._joint_maps import JointLocator
from skaction.still._pooled_parts import PooledParts, place_priors
from skaction.still._projection import project
from skaction.still._reader import PersonReader, Sample, Sighting, map_batches, numbered
from skaction.still._response import Placement, PoseletLayout, PoseletResponse
from skaction.still._skeleton import Skeleton, mirror_joints
from skaction.still._whole_image import WholeImageModel

_MANY_FILES = 1000  # Fewer do not repay the seconds that worker processes take to start.


@dataclass(frozen=True, eq=False, kw_only=True)
class PersonScorer:
    """All that a worker needs to turn people into responses."""

    reader: PersonReader
    skeleton: Skeleton
    layout: PoseletLayout
    projection: Projection | None  # From the features' channels to the templates'.
    mirroring: Projection | None  # With one, the first look is searched in a mirror too.
    templates: list[np.ndarray]  # For each part, (n_poselets, height, width, channels).
    biases: np.ndarray  # (n_poselets, rows, columns)
    whole_image: WholeImageModel
    grey_image: WholeImageModel | None  # Takes its place for a photo without colour.
    joint_locator: JointLocator | None
    pooled_parts: PooledParts | None  # With these, the poselets follow the joints too.

    def __call__(self, samples: Sequence[Sample]) -> list[PoseletResponse]:
        return [self.respond(sighting) for sighting in self.reader(samples)]

    def respond_to_all(
        self, people: list[Person], n_jobs: int | None, verbose: int
    ) -> list[PoseletResponse]:
        """Score any number of people, in batches."""
        features, workers = self.reader.features, "threads"
        as_features(features).load()
        if type(features) is PatchFeatures:  # A network would be loaded in each process.
            people, workers = choose_workers(people, n_jobs, _MANY_FILES)
        return map_batches(self, numbered(people), n_jobs, verbose, "Responses", workers)

    def model_of(self, sighting: Sighting) -> WholeImageModel:
        """Return the model that judges this whole image."""
        if sighting.is_grey and self.grey_image is not None:
            return self.grey_image
        return self.whole_image

    def respond(self, sighting: Sighting) -> PoseletResponse:
        """Score the features of one sample."""
        dense, joints, part_scores = sighting.views[-1].dense, None, None
        if self.pooled_parts is not None and self.joint_locator is not None:
            joints = self.joint_locator(dense)
            part_scores = self.pooled_parts.scores(dense, joints)
        first, *others = self.search(
            [project(view.dense, self.projection) for view in sighting.views],
            [look.box for look in sighting.looks],
            joints,
        )
        action_scores, strangeness = self.model_of(sighting).judge(sighting.descriptor)
        return PoseletResponse(
            maps=first.maps,
            action_scores=action_scores,
            box=first.box,
            layout=self.layout,
            other_placements=tuple(others),
            part_scores=part_scores,
            strangeness=strangeness,
            is_blank=sighting.is_blank,
        )

    def search(
        self, maps: Sequence[np.ndarray], boxes: Sequence[Box], joints: np.ndarray | None
    ) -> list[Placement]:
        """Slide the poselets over the projected map of each look, and the first's mirror image.

        `joints`, as shares of the last look, draw each part towards its own.
        """
        guesses = [(dense, box, False) for dense, box in zip(maps, boxes, strict=True)]
        if self.mirroring is not None:
            guesses.append((project(maps[0][:, ::-1], self.mirroring), boxes[0], True))
        placements = []
        for dense, box, flipped in guesses:
            scores = score_maps(dense, self.templates, self.biases)
            if joints is not None:
                scores += self._priors(as_shares(as_pixels(joints, boxes[-1]), box), flipped)
            placements.append(Placement(scores, box, flipped))
        return placements

    def _priors(self, joints: np.ndarray, flipped: bool) -> np.ndarray:
        if flipped:
            joints = mirror_joints(joints, self.skeleton)
        priors = place_priors(joints, list(self.skeleton.parts.values()), self.layout.grid)
        return priors[self.layout.poselet_part]

    def state(self) -> State:
        state = self.reader.state() | self.layout.state() | self.whole_image.state("whole_image")
        state.update(skeleton=self.skeleton, biases=self.biases)
        for part, templates in enumerate(self.templates):
            state[f"templates.{part}"] = templates
        for name in ("projection", "mirroring", "grey_image"):
            if (member := getattr(self, name)) is not None:
                state |= member.state(name)
        for member in (self.joint_locator, self.pooled_parts):
            if member is not None:
                state |= member.state()
        return state

    @classmethod
    def restore(cls, state: StoredState) -> "PersonScorer":
        layout, skeleton = PoseletLayout.restore(state), state.value("skeleton", Skeleton)
        depth = state.array("templates.0", (None,) * 4, np.float32).shape[3]
        templates = [
            state.array(f"templates.{part}", (n_poselets, None, None, depth), np.float32)
            for part, n_poselets in enumerate(np.diff(layout.part_starts))
        ]
        if any(np.greater(own.shape[1:3], layout.grid).any() for own in templates):
            raise ValueError("a template is larger than the map")
        projection = Projection.restore(state, "projection", None)
        mirroring = Projection.restore(state, "mirroring", depth)
        if any(len(own.offset) != depth for own in (projection, mirroring) if own is not None):
            raise ValueError("a projection does not give the templates' channels")
        map_shape = (*layout.grid, depth if projection is None else len(projection.axes))
        n_classes, grey_image = len(layout.classes), None
        if "grey_image.mean" in state:
            grey_image = WholeImageModel.restore(state, "grey_image", n_classes)
        return cls(
            reader=PersonReader.restore(state, map_shape),
            skeleton=skeleton,
            layout=layout,
            projection=projection,
            mirroring=mirroring,
            templates=templates,
            biases=state.array("biases", (len(layout.poselet_part), *layout.grid), np.float32),
            whole_image=WholeImageModel.restore(state, "whole_image", n_classes),
            grey_image=grey_image,
            joint_locator=JointLocator.restore(state, map_shape, len(skeleton.joints)),
            pooled_parts=PooledParts.restore(state, list(skeleton.parts.values()), n_classes),
        )
