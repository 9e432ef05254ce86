"""Assemble the training set of a bank: each image, and the mirror images that are safe to add."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from skaction._checks import check_pair
from skaction._linear import principal_axes
from skaction._mirror import mirrored_classes
from skaction._ridge import is_in_balanced_sample
from skaction.io import Crop, Person
from skaction.io._samples import naming_sample
from skaction.io._validation import MIN_SIDE
from skaction.still._detectors import N_FOLDS
from skaction.still._features import DEFAULT_SIZE
from skaction.still._patches import PatchFeatures
from skaction.still._skeleton import Skeleton, face_camera, swap_sides
from skaction.still._views import View, crop_with_context
from skaction.still._whole_image import survives_mirroring

_N_FEATURE_IMAGES = 128  # Features that learn do so from this many pictures.
_MAX_CHANNELS = 48  # A map with more is projected on its principal axes.
_MAX_MIRROR_IMAGES = 1024
_MAX_PROJECTION_VIEWS = 256


@dataclass(frozen=True, eq=False)
class TrainingViews:
    """One row per view: first every image as it is, then the mirror images."""

    maps: np.ndarray  # (n_views, rows, columns, channels)
    images: np.ndarray  # Index of the sample.
    ranks: np.ndarray  # Place of the sample in a random order that keeps actions together.
    actions: np.ndarray
    joints: np.ndarray  # (n_views, n_joints, 2): (x, y) as shares of the picture, or NaN.

    @property
    def folds(self) -> np.ndarray:
        """Stratified folds, in which an image and its mirror image stay together."""
        return self.ranks % N_FOLDS


def fit_features(
    features: Any, people: list[Person], context: float, ranks: np.ndarray, rng: np.random.Generator
) -> tuple[Any, tuple[int, int]]:
    """Return a copy of `features` that is ready for use, and the size of picture it takes."""
    features = PatchFeatures() if features is None else clone(features, safe=False)
    size = check_pair(getattr(features, "size", DEFAULT_SIZE), "The features' size", MIN_SIDE)
    if hasattr(features, "load"):
        features.load()  # So that a missing network is not blamed on the first sample.
    if hasattr(features, "fit"):
        pictures = []
        for index in np.flatnonzero(ranks % -(-len(people) // _N_FEATURE_IMAGES) == 0).tolist():
            with naming_sample(index, people[index]):
                pictures.append(crop_with_context(people[index], size, context).pixels)
        features.fit(pictures, random_state=int(rng.integers(2**31)))
    return features, size


def check_same_shapes(views: list[list[View]]) -> None:
    """Refuse features whose shape changes from picture to picture."""
    expected = views[0][0].dense.shape, views[0][0].sizes
    for i, view in ((i, view) for i, sample in enumerate(views) for view in sample):
        if (found := (view.dense.shape, view.sizes)) != expected:
            raise ValueError(f"Sample {i}: the features have the shapes {found}, not {expected}.")


def choose_mirror(
    mirror: bool | str | Mapping,
    classes: np.ndarray,
    actions: np.ndarray,
    views: list[list[View]],
    ranks: np.ndarray,
) -> np.ndarray:
    """Return the index of each class's mirror image, or -1 where it is not to be mirrored."""
    if not isinstance(mirror, str):
        return mirrored_classes(mirror, classes)
    if len(views[0]) == 1:
        return mirrored_classes(False, classes)
    chosen = np.flatnonzero(is_in_balanced_sample(actions, ranks, len(classes), _MAX_MIRROR_IMAGES))
    plain, mirrored = (np.stack([views[i][side].descriptor for i in chosen]) for side in (0, 1))
    survives = survives_mirroring(plain, mirrored, views[0][0].sizes, actions[chosen])
    return np.where(survives, np.arange(len(classes)), -1)


def learn_projection(views: list[View], rng: np.random.Generator) -> tuple | None:
    """Return the axes and offset that shorten a map's channels, if it has too many."""
    n_channels = views[0].dense.shape[2]
    if n_channels <= _MAX_CHANNELS:
        return None
    chosen = rng.permutation(len(views))[:_MAX_PROJECTION_VIEWS]
    cells = np.concatenate([views[i].dense.reshape(-1, n_channels) for i in chosen])
    mean, axes, _ = principal_axes(cells, _MAX_CHANNELS)
    return np.ascontiguousarray(axes), mean @ axes


def project(dense: np.ndarray, projection: tuple | None) -> np.ndarray:
    """Apply the result of `learn_projection` to a map."""
    if projection is None:
        return dense
    axes, offset = projection
    return (dense.reshape(-1, len(axes)) @ axes - offset).reshape(*dense.shape[:2], -1)


def joints_of_views(
    joints: np.ndarray, crops: list[Crop], mirrored: np.ndarray, skeleton: Skeleton
) -> np.ndarray:
    """Express joints as shares of each picture, and append those of the `mirrored` samples."""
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
    shares = face_camera(np.where(is_near[..., None], shares, np.nan), skeleton)
    return np.concatenate([shares, swap_sides(shares[mirrored], skeleton) * [-1, 1] + [1, 0]])
