"""The default features: learned colour patches, gradients and colours. Nothing to download."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Self

import numpy as np
from numpy import float32
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from skaction._learn.unsupervised import k_means
from skaction._state import State, StoredState
from skaction.features._base import DEFAULT_SIZE, Description, Features, pooled_evidence
from skaction.features._hog import cell_histograms
from skaction.features._patch_kernels import (
    CELL,
    N_BINS,
    N_COLOUR,
    PATCH,
    colour_rows,
    contrasts,
    dense_map,
    gradient_rows,
    means_and_strengths,
    patch_rows,
    rectify_and_pool,
)
from skaction.features._patch_learning import Components, learn_filters
from skaction.features._pooling import (
    MomentPooling,
    as_words,
    neighbourhoods,
    word_evidence,
    word_residuals,
)

_N_ORIENTATIONS = 3 * N_BINS // 2  # The signed and unsigned ones of the dense map.
_MIRRORED_ORIENTATIONS = np.r_[5:-1:-1, 11:5:-1, 17:11:-1]
_MAX_TRAINING_ROWS = 20_000

# How many leading components go on: of those that a mirror keeps, and of those that it negates.
_MAP_TEXTURES = (12, 6)
_SECOND_LAYER_INPUTS = {"texture": (10, 6), "shape": (16, 16)}
_CONTRAST_TEXTURES = (8, 0)
_CONTRAST_SIDE = 5
_MAX_COMPONENTS = {"contrast": 20}

_THREE_BANDS = MomentPooling(3, has_sides=True, n_blocks=2, n_root_steps=2)
_FIVE_BANDS = MomentPooling(5, has_sides=True, n_blocks=2, n_root_steps=2)
_SYMMETRIC_POOLINGS = [
    ("texture", _THREE_BANDS),
    ("shape", _FIVE_BANDS),
    ("layout", _THREE_BANDS),
    ("strength", _THREE_BANDS),
    ("contrast", _THREE_BANDS),
]
_PLAIN_POOLINGS = [(name, MomentPooling(n)) for name in ("texture", "shape") for n in (1, 3)]

_Maps = dict[str, np.ndarray]


def _sample(maps: Sequence[np.ndarray], seed: int) -> np.ndarray:
    """Return some cells of each map as rows. One seed chooses the same cells."""
    rng, n = np.random.default_rng(seed), _MAX_TRAINING_ROWS // len(maps) + 1
    blocks = (own.reshape(-1, own.shape[-1]) for own in maps)
    return np.concatenate([rows[rng.permutation(len(rows))[:n]] for rows in blocks])


class PatchFeatures(Features):
    """The default features, learned from the training pictures without labels.

    Every cell of 4 x 4 pixels has three local descriptors: its *texture*, the rectified
    responses of a dictionary of colour patches; its *shape*, the gradient histograms of
    3 x 3 cells; and its *colour*. Poselets see shape and texture on cells of 8 x 8 pixels.
    A second layer describes each of those by the *layout* of shape and texture around it, by the
    layout of their *strength*, and by its *contrast* with its neighbours. The whole image is
    summed up by the second moments of these five in bands and at the sides, by a vocabulary of
    colours, and by its map of orientations.

    Parameters
    ----------
    size : tuple of 2 ints, default=(80, 120)
        (width, height) to which each person is stretched; at least 16 each.
    n_filters : int, default=64
        Size of the dictionary of patches.
    n_components : int, default=48
        Principal components kept of each descriptor: at most 108, and at most twice `n_filters`.
    n_colours : int, default=256
        Size of the vocabulary of colours.
    symmetric : bool, default=True
        Whether the moments are those of the picture and its mirror image together, so that only
        the map of orientations and the poselets tell left from right. That is cheaper, and pays
        for the second layer, which `False` lacks. Odd numbers of filters and components are
        rounded up.

    Attributes
    ----------
    filters_ : ndarray of shape (48, n_filters)
        The dictionary; a column is a patch of 4 x 4 RGB pixels.
    colours_ : ndarray of shape (n_colours, 9)
        The vocabulary of colours.

    See Also
    --------
    HOGFeatures : Gradients alone.
    BackboneFeatures : A pretrained network.

    References
    ----------
    A. Coates and A. Y. Ng, "Learning feature representations with k-means", 2012.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction import PatchFeatures
    >>> images = np.random.default_rng(0).integers(256, size=(2, 120, 80, 3), dtype=np.uint8)
    >>> PatchFeatures().fit(images, random_state=0)(images[0]).shape
    (15, 10, 36)
    """

    n_template_channels = 26

    def __init__(
        self,
        size: tuple[int, int] = DEFAULT_SIZE,
        *,
        n_filters: int = 64,
        n_components: int = 48,
        n_colours: int = 256,
        symmetric: bool = True,
    ) -> None:
        self.size = size
        self.n_filters = n_filters
        self.n_components = n_components
        self.n_colours = n_colours
        self.symmetric = symmetric

    def fit(self, images: Sequence[np.ndarray], random_state: int | None = None) -> Self:
        """Learn the dictionary, the principal components and the colours.

        Parameters
        ----------
        images : sequence of ndarray of shape (height, width, 3)
            `uint8` RGB pictures.
        random_state : int, default=None
            Seed.

        Returns
        -------
        PatchFeatures
            The fitted features.
        """
        check_scalar(self.n_filters, "n_filters", Integral, min_val=1)
        check_scalar(self.n_colours, "n_colours", Integral, min_val=1)
        most = min(9 * N_BINS, 2 * self.n_filters)
        check_scalar(self.n_components, "n_components", Integral, min_val=1, max_val=most)
        check_scalar(self.symmetric, "symmetric", (bool, np.bool_))
        rng = np.random.default_rng(random_state)
        images = [_check_pixels(image) for image in images]
        mirrored = [np.ascontiguousarray(image[:, ::-1]) for image in images]
        self._fit_filters(images + mirrored, rng)
        self._fit_colours(images, rng)

        self._components: dict[str, Components] = {}
        both = images + mirrored
        first = [self._first_layer(image) for image in both]
        self._fit_components(first[: len(images)], first[len(images) :], rng)
        if self.symmetric:
            second = [
                self._second_layer(self._project(maps), self._colours(image))
                for maps, image in zip(first, both, strict=True)
            ]
            self._fit_components(second[: len(images)], second[len(images) :], rng)
        return self

    def _fit_filters(self, images: list[np.ndarray], rng: np.random.Generator) -> None:
        patches = _sample([patch_rows(_flat(image)) for image in images], int(rng.integers(2**31)))
        if not self.symmetric:
            self.filters_, self._filter_bias = learn_filters(patches, self.n_filters, rng)
            return
        filters, bias = learn_filters(patches, math.ceil(self.n_filters / 2), rng)
        mirrored = filters.reshape(PATCH, PATCH, 3, -1)[:, ::-1].reshape(filters.shape)
        self.filters_, self._filter_bias = np.hstack([filters, mirrored]), np.tile(bias, 2)

    def _fit_components(
        self, plain: list[_Maps], mirrored: list[_Maps], rng: np.random.Generator
    ) -> None:
        """Learn the components of one layer, from its maps of pictures and their mirror images."""
        for name in plain[0]:
            seed = int(rng.integers(2**31))
            rows = _sample([maps[name] for maps in plain], seed)
            twins = _sample([maps[name][:, ::-1] for maps in mirrored], seed)
            if self.symmetric:
                n = min(self.n_components, _MAX_COMPONENTS.get(name, self.n_components))
                self._components[name] = Components.learn_symmetric(rows, twins, n)
            else:
                both = np.vstack([rows, twins])
                self._components[name] = Components.learn(both, self.n_components)

    def _fit_colours(self, images: list[np.ndarray], rng: np.random.Generator) -> None:
        maps = [colour_rows(_flat(image), np.ones(N_COLOUR)) for image in images]
        colours = _sample(maps, int(rng.integers(2**31)))[:, :-1]
        weights = np.array([1, 1, 1, 1, 1, 1, 0.7, 0.35])
        least_spreads = [16] * 3 + [1] * 3 + [0.1] * 2
        self._colour_scale = weights / np.maximum(colours.std(axis=0), least_spreads)
        colours = colours[:: 1 + len(colours) // (40 * self.n_colours)]
        scaled = (colours * self._colour_scale).astype(float32)
        self.colours_ = as_words(k_means(scaled, self.n_colours, rng, max_iter=8)[0])

    def _first_layer(self, image: np.ndarray) -> _Maps:
        responses = patch_rows(_flat(image)) @ self.filters_
        responses = responses.reshape(len(image) // 2, image.shape[1] // 2, -1)
        texture = rectify_and_pool(responses, self._filter_bias)
        shape = gradient_rows(cell_histograms(image, CELL, N_BINS, signed=True))
        grid = len(image) // CELL, image.shape[1] // CELL
        return {"texture": texture.reshape(*grid, -1), "shape": shape.reshape(*grid, -1)}

    def _colours(self, image: np.ndarray) -> np.ndarray:
        return colour_rows(_flat(image), self._colour_scale)

    def _second_layer(self, first: _Maps, colours: np.ndarray) -> _Maps:
        halves = [
            means_and_strengths(first[name]).take(self._components[name].leading(*counts), axis=3)
            for name, counts in _SECOND_LAYER_INPUTS.items()
        ]
        means, strengths = np.concatenate(halves, axis=3)
        mean_colours = means_and_strengths(colours.reshape(*first["texture"].shape[:2], -1))[0]
        n_textures = len(self._components["texture"].leading(*_CONTRAST_TEXTURES))
        looks = np.dstack([means[..., :n_textures] / 2, mean_colours[..., :3]])
        return {
            "layout": neighbourhoods(means, 3),
            "strength": neighbourhoods(strengths, 3),
            "contrast": contrasts(neighbourhoods(looks, _CONTRAST_SIDE), looks.shape[2]),
        }

    def _project(self, layer: _Maps) -> _Maps:
        return {name: self._components[name](local) for name, local in layer.items()}

    def _maps(self, image: np.ndarray) -> _Maps:
        """Return the components of each descriptor, each cell's colour, and the dense map."""
        if not hasattr(self, "colours_"):
            check_is_fitted(self)
        image = _check_pixels(image)
        first = self._first_layer(image)
        maps = self._project(first) | {"colour": self._colours(image)}
        if self._is_symmetric:
            maps |= self._project(self._second_layer(maps, maps["colour"]))
        gradients = first["shape"].reshape(-1, 9 * N_BINS)
        maps["dense"] = dense_map(maps["texture"], gradients, self._map_textures())
        return maps

    @property
    def _is_symmetric(self) -> bool:
        """What `symmetric` was in `fit`."""
        return "layout" in self._components

    @property
    def _poolings(self) -> list[tuple[str, MomentPooling]]:
        return _SYMMETRIC_POOLINGS if self._is_symmetric else _PLAIN_POOLINGS

    @property
    def vector_weights(self) -> tuple[float, ...]:  # type: ignore[override]
        """Colour counts half: it tells places apart, more than actions."""
        return *(1.0 for _ in self._poolings), 0.5, 1.0

    def _map_textures(self) -> np.ndarray:
        """Return the indices of the components of texture that the dense map keeps."""
        texture = self._components["texture"]
        if self._is_symmetric:
            return texture.leading(*_MAP_TEXTURES)
        return np.arange(min(sum(_MAP_TEXTURES), len(texture.offset)))

    def describe(self, image: np.ndarray) -> Description:
        """Return the map (rows, columns, channels) and the vectors of the whole image."""
        maps = self._maps(image)
        moments = [pooling(maps[name]) for name, pooling in self._poolings]
        colour = word_residuals(maps["colour"], self.colours_)
        return maps["dense"], [*moments, colour, maps["dense"][..., :_N_ORIENTATIONS]]

    def describe_mirror_images(
        self, images: Sequence[np.ndarray], descriptions: Sequence[Description]
    ) -> list[Description]:
        """Describe the mirror images. With `symmetric`, the pictures need no second look."""
        if not self._is_symmetric:
            return super().describe_mirror_images(images, descriptions)
        is_kept = self._map_textures() < len(self._components["texture"].offset) // 2
        signs, mirrored = np.where(is_kept, float32(1), float32(-1)), []
        for image, (dense, (*unchanged, orientations)) in zip(images, descriptions, strict=True):
            dense = dense[:, ::-1]
            textures = signs * dense[..., _N_ORIENTATIONS:]
            dense = np.dstack([dense[..., _MIRRORED_ORIENTATIONS], textures])
            orientations = orientations.reshape(len(image) // (2 * CELL), -1, _N_ORIENTATIONS)
            mirrored.append((dense, [*unchanged, orientations[:, ::-1, _MIRRORED_ORIENTATIONS]]))
        return mirrored

    def place_evidence(
        self, image: np.ndarray, weights: list[np.ndarray], means: list[np.ndarray]
    ) -> list[np.ndarray]:
        """Trace a weighted sum of the vectors back to the cells that they were pooled from."""
        maps = self._maps(image)
        moments = [
            pooling.evidence(maps[name], weights[k], means[k])
            for k, (name, pooling) in enumerate(self._poolings)
        ]
        colour = word_evidence(maps["colour"], self.colours_, weights[-2], means[-2])
        orientations = maps["dense"][..., :_N_ORIENTATIONS]
        edges = pooled_evidence(orientations, orientations.shape[:2], weights[-1], means[-1])
        return [*moments, colour.reshape(maps["texture"].shape[:2]), edges]

    def orientation_weights(self, template: np.ndarray) -> np.ndarray:
        """Sum a template's weights (rows, columns, channels) for each orientation."""
        return template[..., :_N_ORIENTATIONS].reshape(*template.shape[:2], 3, -1).sum(axis=2)

    def __skaction_state__(self) -> State:
        if not hasattr(self, "colours_"):
            return {}
        state = {
            "filters": self.filters_,
            "filter_bias": self._filter_bias,
            "colour_scale": self._colour_scale,
            "colours": self.colours_,
        }
        for name, components in self._components.items():
            state[f"{name}_axes"], state[f"{name}_offset"] = components.axes, components.offset
        return state

    def __skaction_restore__(self, state: StoredState) -> None:
        self.filters_ = state.array("filters", (3 * PATCH**2, None), float32)
        n_filters = self.filters_.shape[1]
        self._filter_bias = state.array("filter_bias", (n_filters,), float32)
        n_components = len(state.array("texture_offset", (None,), float32))

        def read(name: str, n_inputs: int) -> Components:
            n = min(n_components, _MAX_COMPONENTS.get(name, n_components))
            axes = state.array(f"{name}_axes", (n_inputs, n), float32)
            return Components(axes, state.array(f"{name}_offset", (n,), float32))

        texture = read("texture", 2 * n_filters)
        self._components = {"texture": texture, "shape": read("shape", 9 * N_BINS)}
        if "layout_axes" in state:
            if n_components % 2:
                raise ValueError("symmetric components come in pairs")
            depth = sum(len(texture.leading(*counts)) for counts in _SECOND_LAYER_INPUTS.values())
            self._components |= {name: read(name, 9 * depth) for name in ("layout", "strength")}
            self._components["contrast"] = read("contrast", _CONTRAST_SIDE**2)
        self._colour_scale = state.array("colour_scale", (N_COLOUR,), float)
        self.colours_ = state.array("colours", (None, N_COLOUR + 1), float32)


def _check_pixels(image: np.ndarray) -> np.ndarray:
    image = np.require(image, requirements=["C", "W"])
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or min(image.shape[:2]) < 4 * CELL:
        raise ValueError(
            f"PatchFeatures takes uint8 RGB pictures of at least {4 * CELL} pixels a side, got "
            f"{image.dtype} of shape {image.shape}."
        )
    return image


def _flat(image: np.ndarray) -> np.ndarray:
    return image.reshape(len(image), -1)
