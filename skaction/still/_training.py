"""Assemble the training set of a bank: each image, and the mirror images that are safe to add."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from skaction._checks import check_labels_agree
from skaction._learn.mirror import Mirror, choose_partners, may_mirror
from skaction._learn.rows import TrainingRows
from skaction.features._base import FeaturesLike, View, as_features
from skaction.still._canvas import Box, as_grey, as_shares, log_aspect
from skaction.still._locator import PersonLocator
from skaction.still._reader import PersonReader, Sample, Sighting, map_batches
from skaction.still._skeleton import Skeleton, face_camera, mirror_joints
from skaction.still._whole_image import standardise

_N_FEATURE_IMAGES = 128  # Features that learn do so from this many pictures.
_N_LOCATOR_IMAGES = 400
_USUAL_BORDERS = 0.75  # If this share of the photos has borders, they are no accident.
_BOXED = 0.75  # If this share of the photos has a box, new ones without a box get one.
_LEAST_BORDER = 0.1  # Of the picture's area.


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


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def fit_reader(
    features: FeaturesLike,
    samples: list[Sample],
    rows: TrainingRows,
    joints: np.ndarray,
    rng: np.random.Generator,
    *,
    context: float,
    search: bool | str,
    n_jobs: int | None,
) -> PersonReader:
    """Let the features learn from some of the pictures, and then learn where to look."""
    as_features(features).load()  # So that a missing network is not blamed on the first sample.
    reader = PersonReader(features=features, context=context, trims_borders=bool(search))
    canvases = [reader.canvas(samples[i]) for i in rows.stratified_subsample(_N_FEATURE_IMAGES)]
    kept = np.array([_area(own.without_borders()) / _area(own.crop.box) for own in canvases])
    if np.mean(kept < 1 - _LEAST_BORDER) >= _USUAL_BORDERS:
        # Before a plain backdrop, a figure's place and proportions may tell the classes apart.
        reader = replace(reader, trims_borders=False)
    pictures = [reader.scene(canvas).pixels for canvas in canvases]
    as_features(features).fit(pictures, random_state=int(rng.integers(2**31)))

    if not search or (search == "auto" and as_features(features).expensive):
        return reader
    chosen = rows.stratified_subsample(_N_LOCATOR_IMAGES)
    sightings = map_batches(reader, [samples[i] for i in chosen], n_jobs)
    _check_same_shapes([sighting.views[:1] for sighting in sightings], chosen.tolist())
    boxes = [_known_box(own, joints[i]) for own, i in zip(sightings, chosen, strict=True)]
    maps = [sighting.views[0].dense for sighting in sightings]
    return replace(reader, locator=PersonLocator.learn(maps, np.array(boxes), rng))


def _known_box(sighting: Sighting, joints: np.ndarray) -> np.ndarray:
    """Return the person's box as shares of the scene: as given, around the joints, or NaN."""
    known = joints[np.isfinite(joints[:, 0])]
    if sighting.person_box is not None:
        corners = np.reshape(sighting.person_box, (2, 2))
    elif 2 * len(known) >= len(joints):
        corners = np.array([known.min(axis=0), known.max(axis=0)])
    else:
        corners = np.full((2, 2), np.nan)
    return as_shares(corners, sighting.looks[-1].box).ravel()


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
    _check_same_shapes(
        [[v for side in own for v in side.views] for own in sides], range(len(sides))
    )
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
    descriptors = np.empty((len(rows), sum(described.sizes)), np.float32)
    mirror_rows = dict(
        zip(rows.samples[n_images:].tolist(), range(n_images, len(rows)), strict=True)
    )

    def describe(batch: Sequence[Sample]) -> list[tuple[int, np.ndarray]]:
        numbers = [sample.number for sample in batch]
        plain, mirrored = [], []
        for pictures in zip(*(described.pictures[i] for i in numbers), strict=True):
            greys = [as_grey(picture) for picture in pictures]
            views = reader.describe(batch, greys)
            plain.append([view.descriptor for view in views])
            if mirror_rows:
                views = reader.describe_mirror_images(greys, views)
                mirrored.append([view.descriptor for view in views])
        found = list(zip(numbers, np.hstack(plain), strict=True))
        if mirror_rows:
            pairs = zip(numbers, np.hstack(mirrored), strict=True)
            found += [(mirror_rows[i], values) for i, values in pairs if i in mirror_rows]
        return found

    for row, descriptor in map_batches(describe, samples, n_jobs):
        descriptors[row] = descriptor
    return descriptors


def _mirror_box(box: Box, extent: Box) -> Box:
    twice_the_middle = extent[0] + extent[2]
    return twice_the_middle - box[2], box[1], twice_the_middle - box[0], box[3]


def _check_same_shapes(views_of_samples: list[list[View]], numbers: Sequence[int]) -> None:
    """Refuse features whose shape changes from picture to picture."""
    expected = views_of_samples[0][0].dense.shape, views_of_samples[0][0].sizes
    for i, views in zip(numbers, views_of_samples, strict=True):
        for view in views:
            if (found := (view.dense.shape, view.sizes)) != expected:
                raise ValueError(
                    f"Sample {i}: the features have the shapes {found}, not {expected}."
                )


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
