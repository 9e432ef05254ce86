"""The stages by which a bank learns: describe, score the whole image, find the parts."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import joblib
import numpy as np

from skaction._learn.mirror import Mirror
from skaction._learn.projection import Projection
from skaction._learn.rows import TrainingRows
from skaction._parallel import map_tasks
from skaction.features._base import FeaturesLike, as_features
from skaction.io import Person
from skaction.still._detectors import N_FOLDS
from skaction.still._fit_reader import fit_reader
from skaction.still._joint_maps import JointLocator
from skaction.still._joints import JointEstimator, fit_joint_estimator
from skaction.still._pictures import member_patches
from skaction.still._pooled_parts import PooledParts, pool_parts, rivals_whole_image
from skaction.still._poselets import Part, PartTask, fit_part
from skaction.still._projection import learn_mirroring, learn_projection, project
from skaction.still._reader import PersonReader, Sample, numbered
from skaction.still._response import PoseletLayout, PoseletResponse
from skaction.still._scorer import PersonScorer
from skaction.still._skeleton import Skeleton, part_names
from skaction.still._training import (
    DescribedPeople,
    TrainingViews,
    describe_in_grey,
    describe_people,
    joints_of_rows,
)
from skaction.still._whole_image import LeftOutScores, WholeImageModel, fit_whole_image

_N_MIRRORING_IMAGES = 128
_CLOSE_UP_WEIGHT = 0.6  # Beside the scene, which never cuts off the person or what they hold.
_MAX_GREY_SHARE = 0.5  # With more grey training photos, one model serves both kinds.
_LEAST_POOLED_SHARE = 0.01  # Fewer numbers than this share of the whole image's cannot rival them.


class FittedBank(NamedTuple):
    """What a bank keeps, and the responses to its training images."""

    scorer: PersonScorer
    joint_estimator: JointEstimator | None
    n_members: np.ndarray
    member_patches: list[np.ndarray]
    responses: list[PoseletResponse]


class _Pooling(NamedTuple):
    """The model of the pooled parts, and for each row its estimated joints and left-out scores."""

    parts: PooledParts
    joints: list[np.ndarray]
    scores: np.ndarray


@dataclass(frozen=True, kw_only=True)
class BankFitter:
    """The checked parameters of a `PoseletBank`, which documents them."""

    features: FeaturesLike
    skeleton: Skeleton
    n_poselets: int
    min_members: int
    margin: float
    detector: str
    location_weight: float
    whole_image: str
    alpha: float
    context: float
    search: bool | str
    grey: bool | str
    joint_maps: bool
    mirror: Mirror
    n_jobs: int | None
    verbose: int
    rng: np.random.Generator

    def fit(
        self, people: list[Person], classes: np.ndarray, rows: TrainingRows, joints: np.ndarray
    ) -> FittedBank:
        """Run the stages in turn."""
        samples, rng = numbered(people), self.rng
        reader = fit_reader(
            self.features,
            samples,
            rows,
            joints,
            rng,
            context=self.context,
            search=self.search,
            n_jobs=self.n_jobs,
        )
        described, descriptors = describe_people(
            reader,
            samples,
            classes,
            rows,
            mirror=self.mirror,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )
        closest = [maps[0] for maps in described.maps]
        projection = learn_projection(closest, as_features(self.features).n_template_channels, rng)
        views = TrainingViews(
            rows=described.rows,
            folds=described.rows.folds(N_FOLDS, seed=int(rng.integers(2**31))),
            maps=np.stack([project(dense, projection) for dense in closest]),
            joints=joints_of_rows(described, joints, self.skeleton, look=0),
        )
        whole_image, left_out = self._fit_whole_image(descriptors, described, views)
        del descriptors  # The largest array by far.
        grey_image = self._fit_grey_image(reader, samples, described, views, left_out)

        parts = self._fit_parts(views)
        joint_locator, scenes = None, [maps[-1] for maps in described.maps]
        if self.joint_maps:  # A close-up may cut off a limb.
            in_scenes = joints_of_rows(described, joints, self.skeleton, look=-1)
            joint_locator = JointLocator.learn(scenes, in_scenes, rng)
        pooling, n_pooled = None, len(parts) * scenes[0].shape[2]
        if joint_locator is not None and n_pooled > _LEAST_POOLED_SHARE * sum(described.sizes):
            pooling = self._fit_pooling(joint_locator, scenes, views, left_out)
        templates, biases = _detectors(parts, fold=N_FOLDS)
        layout = PoseletLayout(
            classes=classes,
            mirrored_classes=described.partners,
            part_names=part_names(self.skeleton, joints),
            parents=self.skeleton.parents,
            grid=(biases.shape[1], biases.shape[2]),
            poselet_part=np.repeat(np.arange(len(parts)), [len(own) for own in templates]),
            poselet_action=np.concatenate([part.actions for part in parts]),
            fingerprint=joblib.hash(
                [templates, biases, whole_image.weights, self.skeleton.parents]
            ),
        )
        scorer = PersonScorer(
            reader=replace(reader, box_aspect=described.box_aspect, map_shape=closest[0].shape),
            skeleton=self.skeleton,
            layout=layout,
            projection=projection,
            mirroring=self._fit_mirroring(views, len(people)),
            templates=templates,
            biases=biases,
            whole_image=whole_image,
            grey_image=grey_image,
            joint_locator=joint_locator,
            pooled_parts=None if pooling is None else pooling.parts,
        )

        responses = self._cross_fit(scorer, parts, described, views.folds, left_out, pooling)
        maps = [response.maps for response in responses]
        patches = []
        for part, start in zip(parts, layout.part_starts, strict=False):
            patches += member_patches(part, described, [own[start:] for own in maps])
        joint_estimator = None
        if joint_locator is None:
            joint_estimator = fit_joint_estimator(parts, views.joints, maps, self.location_weight)
        return FittedBank(
            scorer=scorer,
            joint_estimator=joint_estimator,
            n_members=np.concatenate([np.bincount(p.poselets[p.poselets >= 0]) for p in parts]),
            member_patches=patches,
            responses=_attach_mirror_images(responses, views.rows, len(people)),
        )

    def _fit_whole_image(
        self, descriptors: np.ndarray, described: DescribedPeople, views: TrainingViews
    ) -> tuple[WholeImageModel, LeftOutScores]:
        sizes = described.sizes
        weights = np.resize(as_features(self.features).vector_weights or 1.0, len(sizes))
        if len(described.maps[0]) > 1:
            weights[: len(sizes) // 2] *= _CLOSE_UP_WEIGHT
        return fit_whole_image(
            self.whole_image, descriptors, sizes, views.rows, views.folds, self.alpha, weights
        )

    def _fit_grey_image(
        self,
        reader: PersonReader,
        samples: list[Sample],
        described: DescribedPeople,
        views: TrainingViews,
        left_out: LeftOutScores,
    ) -> WholeImageModel | None:
        """Return the model for grey photos, whose scores replace theirs in `left_out`."""
        is_grey = described.is_grey
        if not self.grey or is_grey.mean() > _MAX_GREY_SHARE:
            return None
        if self.grey == "auto" and as_features(self.features).expensive:
            return None
        descriptors = describe_in_grey(reader, samples, described, self.n_jobs)
        model, grey_left_out = self._fit_whole_image(descriptors, described, views)
        for values, grey_values in zip(left_out, grey_left_out, strict=True):
            values[is_grey] = grey_values[is_grey]
        return model

    def _fit_parts(self, views: TrainingViews) -> list[Part]:
        regions = self.skeleton.regions or {}
        tasks = [
            PartTask(joints, regions.get(name), seed=int(self.rng.integers(2**31)))
            for name, joints in self.skeleton.parts.items()
        ]
        fit = partial(
            fit_part,
            views,
            n_poselets=self.n_poselets,
            min_members=self.min_members,
            margin=self.margin,
            detector=self.detector,
            location_weight=self.location_weight,
        )
        return map_tasks(
            fit, tasks, n_jobs=self.n_jobs, verbose=self.verbose, description="Poselets"
        )

    def _fit_pooling(
        self,
        locator: JointLocator,
        maps: list[np.ndarray],
        views: TrainingViews,
        whole: LeftOutScores,
    ) -> _Pooling | None:
        """Model the features around the estimated joints, if they rival the whole image's."""
        parts = list(self.skeleton.parts.values())
        joints = map_tasks(locator, maps, n_jobs=self.n_jobs)
        pairs = zip(maps, joints, strict=True)
        descriptors = np.stack([pool_parts(dense, own, parts).ravel() for dense, own in pairs])
        sizes = [maps[0].shape[2]] * len(parts)
        model, (scores, _) = fit_whole_image(
            "auto", descriptors, sizes, views.rows, views.folds, self.alpha
        )
        if not rivals_whole_image(scores, whole.scores, views.rows):
            return None
        return _Pooling(PooledParts(model, parts), joints, scores)

    def _fit_mirroring(self, views: TrainingViews, n_images: int) -> Projection | None:
        """Learn how a map changes in a mirror, which saves describing a new photo twice."""
        mirrored = np.arange(n_images, len(views.rows))
        if not self.search or not len(mirrored):
            return None
        chosen = self.rng.permutation(mirrored)[:_N_MIRRORING_IMAGES]
        return learn_mirroring(views.maps[views.rows.samples[chosen]], views.maps[chosen])

    def _cross_fit(
        self,
        scorer: PersonScorer,
        parts: list[Part],
        described: DescribedPeople,
        folds: np.ndarray,
        left_out: LeftOutScores,
        pooling: _Pooling | None,
    ) -> list[PoseletResponse]:
        """Return each row's response from the models that have not seen it."""
        scorers = []
        for fold in range(N_FOLDS):
            templates, biases = _detectors(parts, fold)
            scorers.append(replace(scorer, templates=templates, biases=biases))

        def respond(row: int) -> PoseletResponse:
            joints = part_scores = None
            if pooling is not None:  # Left-out scores are not split by part. Only their sum counts.
                joints = pooling.joints[row]
                part_scores = np.tile(pooling.scores[row] / len(parts), (len(parts), 1))
            maps = [project(dense, scorer.projection) for dense in described.maps[row]]
            first, *others = scorers[folds[row]].search(maps, described.boxes[row], joints)
            return PoseletResponse(
                maps=first.maps,
                action_scores=left_out.scores[row],
                box=first.box,
                layout=scorer.layout,
                other_placements=tuple(others),
                part_scores=part_scores,
                strangeness=float(left_out.strangeness[row]),
                is_blank=bool(described.is_blank[row]),
            )

        return map_tasks(respond, range(len(folds)), n_jobs=self.n_jobs)


def _detectors(parts: list[Part], fold: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the templates and biases that were trained without a fold."""
    templates = [part.templates[fold].copy() for part in parts]
    return templates, np.concatenate([part.biases[fold] for part in parts])


def _attach_mirror_images(
    responses: list[PoseletResponse], rows: TrainingRows, n_images: int
) -> list[PoseletResponse]:
    """Return one response per image, which carries that of its mirror image."""
    images = responses[:n_images]
    for mirror, image in zip(responses[n_images:], rows.samples[n_images:], strict=True):
        images[image] = replace(images[image], mirror=mirror)
    return images
