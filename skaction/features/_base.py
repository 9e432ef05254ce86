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
# Features without vectors of their own get their map pooled over these grids.
_USUAL_GRIDS = ((6, 4), (1, 1))
_N_TILES = (9, 6)  # Covered in turn, where nothing else is known of the vectors.

#: A map (rows, columns, channels), and vectors that sum up the whole picture.
Description = tuple[np.ndarray, list[np.ndarray]]


def _pool_edges(extent: int, count: int) -> np.ndarray:
    count = min(count, extent)
    return np.arange(count + 1) * extent // count


def pool(dense: np.ndarray, n_rows: int, n_columns: int) -> np.ndarray:
    """Average a map (rows, columns, channels) over a grid of at most the given shape."""
    for axis, count in enumerate((n_rows, n_columns)):
        edges = _pool_edges(dense.shape[axis], count)
        sizes = np.expand_dims(np.diff(edges), (1 - axis, 2)).astype(np.float32)
        dense = np.add.reduceat(dense, edges[:-1], axis=axis) / sizes
    return dense


def pooled_evidence(
    dense: np.ndarray, grid: tuple[int, int], weights: np.ndarray, mean: np.ndarray
) -> np.ndarray:
    """Split ``weights @ (pool(dense, *grid).ravel() - mean)`` among the cells of a map."""
    heights, widths = (np.diff(_pool_edges(dense.shape[axis], grid[axis])) for axis in (0, 1))

    def for_each_cell(pooled: np.ndarray) -> np.ndarray:
        pooled = pooled.reshape(len(heights), len(widths), -1)
        return pooled.repeat(heights, axis=0).repeat(widths, axis=1)

    votes = for_each_cell(weights) * (dense - for_each_cell(mean))
    return (votes / for_each_cell(np.outer(heights, widths))).sum(axis=2)


class Features(Storable):
    """The base of all features. A subclass needs `describe`, and may override the rest.

    Attributes
    ----------
    size : tuple of 2 ints
        (width, height) of the picture to receive.
    expensive : bool
        Whether ``mirror="auto"`` should refrain from describing each picture twice.
    takes_any_shape : bool
        Whether video may send its square crops unstretched, with the shorter side of `size`.
    n_template_channels : int
        A map with more channels is projected on this many before poselets see it.
    vector_weights : tuple of float
        How much each vector of `describe` counts before any has proved itself; by default alike.

    See Also
    --------
    PatchFeatures, HOGFeatures, BackboneFeatures : The features that come with skaction.
    """

    size: tuple[int, int] = DEFAULT_SIZE
    expensive: bool = False
    takes_any_shape: bool = False
    n_template_channels: int = 48
    vector_weights: tuple[float, ...] = ()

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

    def describe_mirror_images(
        self, images: Sequence[np.ndarray], descriptions: Sequence[Description]
    ) -> list[Description]:
        """Describe the mirror images of pictures whose own descriptions are known."""
        return self.describe_batch([image[:, ::-1].copy() for image in images])

    def place_evidence(
        self, image: np.ndarray, weights: list[np.ndarray], means: list[np.ndarray]
    ) -> list[np.ndarray]:
        """Say where in a picture the sum of ``weights[k] @ (vectors[k] - means[k])`` comes from.

        Returns 2-D maps, each of which covers the picture evenly. What they leave of that sum is
        taken to lie everywhere. By default, the evidence of a tile is what is lost when it is
        covered, and vectors that were pooled from the map are traced back to its cells.
        """
        description = self.describe(image.copy())
        view = make_view(description)
        if not description[1]:
            vectors = zip(_USUAL_GRIDS, weights, means, strict=True)
            return [pooled_evidence(view.dense, *vector) for vector in vectors]
        rows, columns = (_pool_edges(image.shape[axis], _N_TILES[axis]) for axis in (0, 1))
        losses, all_weights = np.empty(_N_TILES), np.concatenate(weights)
        for y, x in np.ndindex(_N_TILES):
            covered = image.copy()
            covered[rows[y] : rows[y + 1], columns[x] : columns[x + 1]] = image.mean(axis=(0, 1))
            change = view.descriptor - make_view(self.describe(covered)).descriptor
            losses[y, x] = all_weights @ change
        return [losses]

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

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """Cut something as long as the descriptor into a piece for each vector."""
        return np.split(values, np.cumsum(self.sizes)[:-1])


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
        vectors = [pool(dense, *grid) for grid in _USUAL_GRIDS]
    vectors = [np.asarray(vector, dtype=np.float32).ravel() for vector in vectors]
    descriptor = np.concatenate(vectors)
    if not (np.isfinite(dense).all() and np.isfinite(descriptor).all()):
        raise ValueError("The features contain NaN or infinity.")
    return View(np.ascontiguousarray(dense), descriptor, [len(vector) for vector in vectors])
