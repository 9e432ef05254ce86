"""Check a whole `X` before any work is done on it."""

import os
from collections.abc import Mapping, Set
from typing import Any

import numpy as np
from PIL import Image
from scipy.sparse import issparse

from skaction.io._files import check_file
from skaction.io._pixels import as_clip_pixels, as_pixels, white_level
from skaction.io._samples import Clip, Person, clip_box, naming_sample, source_path

# No estimator can describe a picture with a shorter side.
MIN_SIDE = 16


def as_samples(X: Any, what: str, ndim: int) -> list[Any]:
    """Return the entries of `X`, where one entry is `what` and has `ndim` axes or one more."""
    if issparse(X):
        raise TypeError(f"X must be a list of {what}s. Sparse input is not supported.")
    if hasattr(X, "columns"):
        if X.shape[1] != 1:
            raise ValueError(
                f"X must be a list of {what}s, got a table. Pass its column of paths, or "
                "read it with skaction.datasets.load_table."
            )
        X = np.asarray(X, dtype=object)[:, 0]
    shape = getattr(X, "shape", None)
    is_single = isinstance(X, str | bytes | os.PathLike | Image.Image | Person | Clip) or (
        isinstance(X, np.ndarray)
        and X.dtype.kind in "buif"
        and (X.ndim == ndim or (X.ndim == ndim + 1 and X.shape[-1] <= 4))
    )
    if is_single:
        got = f"an array of shape {shape}" if shape else repr(X)
        raise ValueError(
            f"X must be a list with one entry per sample, got a single {what}: {got}. "
            "Wrap it in a list: [sample]."
        )
    if isinstance(X, Mapping | Set) or shape == () or not np.iterable(X):
        raise ValueError(f"X must be a list of {what}s, got {type(X).__name__}.")
    if not (samples := list(X)):
        raise ValueError("X holds 0 samples, and at least 1 is required.")
    return samples


def check_image(sample: Any, min_side: int = 1) -> Person:
    """Check what can be checked of one image without decoding it."""
    if isinstance(sample, Clip):
        raise ValueError("Expected an image or a Person, got a Clip.")
    person = sample if isinstance(sample, Person) else Person(sample)
    if (path := source_path(person)) is not None:
        check_file(path)
    elif not isinstance(person.image, Image.Image):
        pixels = as_pixels(person.image)
        white_level(pixels)
        clip_box(person.box, pixels.shape[1], pixels.shape[0], min_side)
    return person


def check_clip(sample: Any, min_side: int = 1, min_frames: int = 1) -> Clip:
    """Check what can be checked of one clip without decoding it."""
    if isinstance(sample, Person):
        raise ValueError("Expected a video or a Clip, got a Person.")
    clip = sample if isinstance(sample, Clip) else Clip(sample)
    if (path := source_path(clip)) is None:
        pixels = as_clip_pixels(clip.video)
        white_level(pixels)
        clip_box(clip.fixed_box, pixels.shape[2], pixels.shape[1], min_side)
        if len(pixels) < min_frames:
            raise ValueError(
                f"The clip is too short: {len(pixels)} frames, and it needs at least {min_frames}."
            )
    elif not os.path.isdir(path):
        check_file(path)
    return clip


def check_images(X: Any, min_side: int = 1) -> list[Person]:
    """Check every image of `X` as far as possible without decoding it.

    Parameters
    ----------
    X : list, array or Series
        One entry per sample.
    min_side : int, default=1
        An array or box with a shorter side is an error.

    Returns
    -------
    list of Person
        The samples.
    """
    people = []
    for index, sample in enumerate(as_samples(X, "image", 2)):
        with naming_sample(index, sample):
            people.append(check_image(sample, min_side))
    return people


def check_clips(X: Any, min_side: int = 1, min_frames: int = 1) -> list[Clip]:
    """Check every clip of `X` as far as possible without decoding it.

    Parameters
    ----------
    X : list, array or Series
        One entry per sample.
    min_side, min_frames : int, default=1
        An array or box with a shorter side, or an array with fewer frames, is an error.

    Returns
    -------
    list of Clip
        The samples.
    """
    clips = []
    for index, sample in enumerate(as_samples(X, "clip", 3)):
        with naming_sample(index, sample):
            clips.append(check_clip(sample, min_side, min_frames))
    return clips
