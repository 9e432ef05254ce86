"""Assemble the training set of a bank: each image, and the mirror images that are safe to add."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from skaction._checks import check_labels_agree
from skaction._learn.mirror import Mirror, choose_partners, may_mirror
from skaction._learn.rows import TrainingRows
from skaction.features._base import Features, View
from skaction.io import Crop, Person
from skaction.io._batch import map_samples
from skaction.io._samples import naming_sample
from skaction.still._detectors import N_FOLDS
from skaction.still._response import PoseletLayout, PoseletResponse
from skaction.still._skeleton import Skeleton, face_camera, swap_sides
from skaction.still._views import Projection, crop_with_context, project, read_views
from skaction.still._whole_image import standardise

_N_FEATURE_IMAGES = 128  # Features that learn do so from this many pictures.


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingViews:
    """One row per view: first every image as it is, then the mirror images."""

    rows: TrainingRows
    folds: np.ndarray  # A group of images and their mirror images stay together.
    maps: np.ndarray  # (n_views, rows, columns, channels), projected.
    joints: np.ndarray  # (n_views, n_joints, 2): (x, y) as shares of the picture, or NaN.


@dataclass(eq=False, kw_only=True)
class DescribedPeople:
    """The training images, and the features of those views of them that are used."""

    crops: list[Crop]  # One per image.
    views: list[View]  # One per row.
    rows: TrainingRows
    partners: np.ndarray  # Index of each class's mirror image, or -1.

    def take_descriptors(self) -> np.ndarray:
        """Return the whole-image descriptors as one matrix, and let go of the views."""
        descriptors = np.stack([view.descriptor for view in self.views])
        self.views = []
        return descriptors

    def picture(self, row: int) -> np.ndarray:
        """Return the pixels of a view."""
        pixels = self.crops[self.rows.samples[row]].pixels
        return pixels if row < len(self.crops) else pixels[:, ::-1]


def fit_features(
    features: Features,
    people: list[Person],
    rows: TrainingRows,
    context: float,
    rng: np.random.Generator,
) -> None:
    """Let the features learn from a sample of the pictures."""
    features.load()  # So that a missing network is not blamed on the first sample.
    pictures = []
    for index in rows.stratified_subsample(_N_FEATURE_IMAGES).tolist():
        with naming_sample(index, people[index]):
            pictures.append(crop_with_context(people[index], features.size, context).pixels)
    features.fit(pictures, random_state=int(rng.integers(2**31)))


def describe_people(
    features: Features,
    people: list[Person],
    classes: np.ndarray,
    rows: TrainingRows,
    *,
    context: float,
    mirror: Mirror,
    **parallel: Any,
) -> DescribedPeople:
    """Read and describe every image, and the mirror images of the classes that allow it."""
    if isinstance(mirror, str) and features.expensive:
        mirror = False
    read = partial(read_views, features, context, may_mirror(mirror))
    results = map_samples(read, people, description="Features", **parallel)
    crops = [crop for crop, _ in results]
    sides = [views for _, views in results]
    _check_same_shapes(sides)
    check_labels_agree([hash(crop.pixels.tobytes()) for crop in crops], rows.actions)

    def gram_of_both_views(images: np.ndarray) -> np.ndarray:
        descriptors = np.stack([sides[i][side].descriptor for side in (0, 1) for i in images])
        standardise(descriptors, sides[0][0].sizes)
        return descriptors @ descriptors.T

    partners = choose_partners(mirror, classes, rows, gram_of_both_views)
    rows = rows.with_mirror_images(partners)
    views = [own[0] for own in sides] + [sides[i][1] for i in rows.samples[len(people) :]]
    return DescribedPeople(crops=crops, views=views, rows=rows, partners=partners)


def _check_same_shapes(sides: list[list[View]]) -> None:
    """Refuse features whose shape changes from picture to picture."""
    expected = sides[0][0].dense.shape, sides[0][0].sizes
    for i, views in enumerate(sides):
        for view in views:
            if (found := (view.dense.shape, view.sizes)) != expected:
                raise ValueError(
                    f"Sample {i}: the features have the shapes {found}, not {expected}."
                )


def training_views(
    described: DescribedPeople,
    projection: Projection | None,
    joints: np.ndarray,
    skeleton: Skeleton,
    rng: np.random.Generator,
) -> TrainingViews:
    """Gather what the poselets are learned from."""
    shares = _joints_as_shares(joints, described.crops, skeleton)
    mirrored = swap_sides(shares[described.rows.samples[len(joints) :]], skeleton)
    mirrored[..., 0] = 1 - mirrored[..., 0]
    return TrainingViews(
        rows=described.rows,
        folds=described.rows.folds(N_FOLDS, seed=int(rng.integers(2**31))),
        maps=np.stack([project(view.dense, projection) for view in described.views]),
        joints=np.concatenate([shares, mirrored]),
    )


def _joints_as_shares(joints: np.ndarray, crops: list[Crop], skeleton: Skeleton) -> np.ndarray:
    corners = np.array([crop.box for crop in crops]).reshape(-1, 2, 1, 2)
    shares = (joints - corners[:, 0]) / (corners[:, 1] - corners[:, 0])
    # Annotators and pose networks guess at limbs outside the picture, but not this far.
    is_near = (np.abs(shares - 0.5) <= 1.5).all(axis=2)
    is_lost = np.isfinite(shares).all(axis=2).any(axis=1) & ~is_near.any(axis=1)
    if is_lost.any():
        i = is_lost.argmax()
        raise ValueError(
            f"Sample {i}: every joint lies far outside the person's box {crops[i].box}. "
            "Joints are (x, y) in pixels of the upright source image."
        )
    return face_camera(np.where(is_near[..., None], shares, np.nan), skeleton)


def training_responses(
    described: DescribedPeople,
    maps: list[np.ndarray],
    action_scores: np.ndarray,
    layout: PoseletLayout,
) -> list[PoseletResponse]:
    """Return one response per image, which carries that of its mirror image."""
    responses: list[PoseletResponse] = []
    for row, image in enumerate(described.rows.samples):
        response = PoseletResponse(
            maps[row], action_scores[row], described.crops[image].box, layout
        )
        if row < len(described.crops):
            responses.append(response)
        else:
            responses[image] = replace(responses[image], mirror=response)
    return responses
