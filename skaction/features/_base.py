"""What the estimators ask of features, and the adapter that makes any callable fit."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import clone

from skaction._checks import check_pair
from skaction._state import Storable
from skaction.io._validation import MIN_SIDE

# (width, height) of the picture that features see, unless they have a `size` of their own.
DEFAULT_SIZE = (80, 120)
# Pose inference is quadratic in the cells of a map, and a response linear.
MAX_GRID = 20

#: A map (rows, columns, channels), and vectors that sum up the whole picture.
Description = tuple[np.ndarray, list[np.ndarray]]


def pool(dense: np.ndarray, n_rows: int, n_columns: int) -> np.ndarray:
    """Average a map (rows, columns, channels) over a grid of at most the given shape."""
    for axis, count in enumerate((n_rows, n_columns)):
        extent = dense.shape[axis]
        edges = np.arange(min(count, extent) + 1) * extent // min(count, extent)
        sizes = np.expand_dims(np.diff(edges), (1 - axis, 2)).astype(np.float32)
        dense = np.add.reduceat(dense, edges[:-1], axis=axis) / sizes
    return dense


class Features(Storable):
    """The base of all features. A subclass needs `describe`, and may override the rest.

    Attributes
    ----------
    size : tuple of 2 ints
        (width, height) of the picture to receive.
    expensive : bool
        Whether ``mirror="auto"`` should refrain from describing each picture twice.

    See Also
    --------
    PatchFeatures, HOGFeatures, BackboneFeatures : The features that come with skaction.
    """

    size: tuple[int, int] = DEFAULT_SIZE
    expensive: bool = False

    def load(self) -> object:
        """Get ready before the first picture."""
        return None

    def fit(self, images: Sequence[np.ndarray], random_state: int | None = None) -> Self:
        """Learn from some training pictures."""
        return self

    def describe(self, image: np.ndarray) -> Description:
        """Return the map of a `uint8` RGB picture, and any vectors that sum it up."""
        raise NotImplementedError

    def describe_batch(self, images: Sequence[np.ndarray]) -> list[Description]:
        """Describe several pictures of one size."""
        return [self.describe(image) for image in images]

    def orientation_weights(self, template: np.ndarray) -> np.ndarray | None:
        """Sum a template's weights for each orientation, if the channels have orientations."""
        return None

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """Return the map (rows, columns, channels) of an RGB picture."""
        return self.describe(image)[0]


#: `Features`, a callable from a picture to a map, or an object with some members of `Features`.
FeaturesLike = Features | Callable[[np.ndarray], np.ndarray]


class _Adapter(Features):
    """A user's callable or object, with the defaults for the members that it lacks."""

    def __init__(self, wrapped: Any) -> None:
        self.wrapped = wrapped
        self.size = getattr(wrapped, "size", DEFAULT_SIZE)
        self.expensive = getattr(wrapped, "expensive", False)

    def load(self) -> object:
        return getattr(self.wrapped, "load", super().load)()

    def fit(self, images: Sequence[np.ndarray], random_state: int | None = None) -> Self:
        getattr(self.wrapped, "fit", super().fit)(images, random_state=random_state)
        return self

    def describe(self, image: np.ndarray) -> Description:
        if hasattr(self.wrapped, "describe"):
            return self.wrapped.describe(image)
        return self.wrapped(image), []


def as_features(features: object, name: str = "features") -> Features:
    """Check the parameter called `name`, and return it with all the members of `Features`."""
    if isinstance(features, type) or not (callable(features) or hasattr(features, "describe")):
        raise ValueError(
            f"{name} must map a picture to an array, as PatchFeatures(), HOGFeatures() and "
            f"BackboneFeatures(name) do. Got {features!r}."
        )
    if not isinstance(features, Features):
        features = _Adapter(features)
    check_pair(features.size, f"The size of {name}", MIN_SIDE)
    return features


def unfitted_copy(features: FeaturesLike) -> FeaturesLike:
    """Return a copy to fit, so that the user's own object stays as it is."""
    return clone(features, safe=False)


class View(NamedTuple):
    """The checked features of one picture."""

    dense: np.ndarray  # (rows, columns, channels)
    descriptor: np.ndarray  # The whole-image vectors, joined.
    sizes: list[int]  # Their lengths.


def make_view(description: Description) -> View:
    """Check a description, bound its map's size, and supply vectors if it has none."""
    dense, vectors = description
    dense = np.asarray(dense, dtype=np.float32)
    if dense.ndim != 3 or not dense.size:
        raise ValueError(
            f"features must give a map of shape (rows, columns, channels), got {dense.shape}."
        )
    if (side := max(dense.shape[:2])) > MAX_GRID:
        n_rows, n_columns = (max(n * MAX_GRID // side, 1) for n in dense.shape[:2])
        dense = pool(dense, n_rows, n_columns)
    if not vectors:
        vectors = [pool(dense, 6, 4), pool(dense, 1, 1)]
    vectors = [np.asarray(vector, dtype=np.float32).ravel() for vector in vectors]
    descriptor = np.concatenate(vectors)
    if not (np.isfinite(dense).all() and np.isfinite(descriptor).all()):
        raise ValueError("The features contain NaN or infinity.")
    return View(np.ascontiguousarray(dense), descriptor, [len(vector) for vector in vectors])
