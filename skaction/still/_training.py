"""Assemble the training set of a bank: each image, and the mirror images that are safe to add."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from skaction._checks import check_labels_agree
from skaction._learn.mirror import Mirror, choose_partners, may_mirror
from skaction._learn.rows import TrainingRows
from skaction.features._base import as_features
from skaction.still._canvas import Box, as_grey, as_shares, log_aspect
from skaction.still._reader import PersonReader, Sample, Sighting, check_same_shapes, map_batches
from skaction.still._skeleton import Skeleton, face_camera, mirror_joints
from skaction.still._whole_image import standardise

_BOXED = 0.75  # If this share of the photos has a box, new ones without a box get one.


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingViews:
    """One row per view: first every image as it is, then the mirror images."""

    rows: TrainingRows
    folds: np.ndarray  # A group of images and their mirror images stay together.
    maps: np.ndarray  # (n_views, rows, columns, channels): the closest look, projected.
    joints: np.ndarray  # (n_views, n_joints, 2): (x, y) as shares of the picture, or NaN.


@dataclass(frozen=True, eq=False, kw_only=True)
class DescribedPeople:
    """The looks at the training images, and at those of their mirror images that are used."""

    rows: TrainingRows
    partners: np.ndarray  # Index of each class's mirror image, or -1.
    pictures: list[list[np.ndarray]]  # For each row, the pixels of each look.
    maps: list[list[np.ndarray]]  # For each row, the map of each look.
    boxes: list[list[Box]]  # For each row, each look's place; mirrored for a mirror image.
    sizes: list[int]  # Of the vectors in a descriptor.
    box_aspect: float | None  # The mean `log_aspect` of the boxes, if nearly all images have one.
    is_grey: np.ndarray  # (n_rows,)
    is_blank: np.ndarray  # (n_rows,)


def _read_sides(
    reader: PersonReader, with_mirror: bool, samples: Sequence[Sample]
) -> list[list[Sighting]]:
    """Return each sample's sighting, followed by that of its mirror image."""
    sightings = reader(samples)
    if not with_mirror:
        return [[sighting] for sighting in sightings]
    mirrored = [
        reader.describe_mirror_images(
            [own.looks[look].pixels for own in sightings], [own.views[look] for own in sightings]
        )
        for look in range(len(sightings[0].looks))
    ]
    return [
        [own, replace(own, views=[batch[i] for batch in mirrored])]
        for i, own in enumerate(sightings)
    ]


def describe_people(
    reader: PersonReader,
    samples: list[Sample],
    classes: np.ndarray,
    rows: TrainingRows,
    *,
    mirror: Mirror,
    n_jobs: int | None,
    verbose: int,
) -> tuple[DescribedPeople, np.ndarray]:
    """Describe every image, and the mirror images of the classes that allow it.

    Also returns the whole-image descriptors, one row for each.
    """
    if isinstance(mirror, str) and as_features(reader.features).expensive:
        mirror = False
    read = partial(_read_sides, reader, may_mirror(mirror))
    sides = map_batches(read, samples, n_jobs, verbose, "Features")
    check_same_shapes([[v for side in own for v in side.views] for own in sides], range(len(sides)))
    check_labels_agree([hash(own[0].looks[-1].pixels.tobytes()) for own in sides], rows.actions)
    sizes = sides[0][0].sizes

    def gram_of_both_views(images: np.ndarray) -> np.ndarray:
        descriptors = np.stack([sides[i][side].descriptor for side in (0, 1) for i in images])
        standardise(descriptors, sizes)
        return descriptors @ descriptors.T

    partners = choose_partners(mirror, classes, rows, gram_of_both_views)
    rows = rows.with_mirror_images(partners)
    plain, mirrored = [own[0] for own in sides], [sides[i][1] for i in rows.samples[len(sides) :]]
    sightings = plain + mirrored
    aspects = [log_aspect(own.person_box) for own in plain if own.person_box is not None]
    described = DescribedPeople(
        rows=rows,
        partners=partners,
        pictures=[[look.pixels for look in own.looks] for own in plain]
        + [[look.pixels[:, ::-1] for look in own.looks] for own in mirrored],
        maps=[[view.dense for view in own.views] for own in sightings],
        boxes=[[look.box for look in own.looks] for own in plain]
        + [[_mirror_box(look.box, own.extent) for look in own.looks] for own in mirrored],
        sizes=sizes,
        box_aspect=float(np.mean(aspects)) if len(aspects) >= _BOXED * len(plain) else None,
        is_grey=np.array([own.is_grey for own in sightings]),
        is_blank=np.array([own.is_blank for own in sightings]),
    )
    descriptors = np.empty((len(rows), sum(sizes)), np.float32)
    for row, sighting in zip(descriptors, sightings, strict=True):
        row[:] = sighting.descriptor
    return described, descriptors


def describe_in_grey(
    reader: PersonReader, samples: list[Sample], described: DescribedPeople, n_jobs: int | None
) -> np.ndarray:
    """Return the descriptor that each row would have without its colour."""
    rows, n_images = described.rows, len(samples)
    has_mirror_images = len(rows) > n_images

    def describe(batch: Sequence[Sample]) -> list[np.ndarray]:
        """Return for each sample its descriptor, above that of any mirror image."""
        looks = []
        for pictures in zip(*(described.pictures[own.number] for own in batch), strict=True):
            greys = [as_grey(picture) for picture in pictures]
            sides = [reader.describe(batch, greys)]
            if has_mirror_images:
                sides.append(reader.describe_mirror_images(greys, sides[0]))
            looks.append([[view.descriptor for view in side] for side in sides])
        return list(np.concatenate(looks, axis=2).swapaxes(0, 1))

    both = map_batches(describe, samples, n_jobs)
    return np.stack([own[0] for own in both] + [both[i][1] for i in rows.samples[n_images:]])


def _mirror_box(box: Box, extent: Box) -> Box:
    twice_the_middle = extent[0] + extent[2]
    return twice_the_middle - box[2], box[1], twice_the_middle - box[0], box[3]


def joints_of_rows(
    described: DescribedPeople, joints: np.ndarray, skeleton: Skeleton, look: int
) -> np.ndarray:
    """Return each row's joints as shares of one of its looks."""
    # Annotators and pose networks guess at limbs outside the picture, but not far outside.
    shares = np.full(joints.shape, np.nan)
    for i, (own, boxes) in enumerate(zip(joints, described.boxes, strict=False)):
        is_near = (np.abs(as_shares(own, boxes[-1]) - 0.5) <= 1.5).all(axis=1)
        if np.isfinite(own).any() and not is_near.any():
            raise ValueError(
                f"Sample {i}: every joint lies far outside the person's box {boxes[-1]}. "
                "Joints are (x, y) in pixels of the upright source image."
            )
        shares[i, is_near] = as_shares(own[is_near], boxes[look])
    shares = face_camera(shares, skeleton)
    mirrored = mirror_joints(shares[described.rows.samples[len(joints) :]], skeleton)
    return np.concatenate([shares, mirrored])
