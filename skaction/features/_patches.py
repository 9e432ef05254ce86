"""The default features: learned colour patches, gradients and colours. Nothing to download."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Self

import numpy as np
from numpy import float32, uintp
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from skaction._kernel import kernel
from skaction._learn.unsupervised import k_means, principal_axes
from skaction._state import State, StoredState
from skaction.features._base import DEFAULT_SIZE, Description, Features, pooled_evidence
from skaction.features._hog import cell_histograms
from skaction.features._pooling import (
    as_words,
    band_evidence,
    second_moments,
    word_evidence,
    word_residuals,
)

_CELL = 4  # Side in pixels of a local descriptor's cell; the dense map's is twice that.
_PATCH = 4  # Side of a colour patch. Patches are two pixels apart, four to a cell.
_N_BINS = 12  # Signed orientations.
_N_ORIENTATIONS = 3 * _N_BINS // 2  # The signed and unsigned ones of the dense map.
_N_BANDS = 3
_N_COLOUR = 8  # Mean and contrast of three opponent colours, height, distance from the middle.
_N_MAP_TEXTURES = 18  # Leading texture components that the dense map keeps.
_MAX_TRAINING_ROWS = 30_000

# Floors under the contrast normalisations, in grey levels, and the filters' dead zone.
_PATCH_FLOOR = float32(14.0**2)
_GRADIENT_FLOOR = float32(5.0)
_THRESHOLD = float32(0.25)
_TEXTURE_WEIGHT = float32(0.02)  # In the dense map, against the orientations.
_ZERO = float32(0)


@kernel
def _patch_rows(pixels: np.ndarray) -> np.ndarray:
    """Return one row per colour patch, centred and divided by its contrast.

    The result is stored column by column, so that every loop runs along many patches.
    """
    height, width = pixels.shape[0], pixels.shape[1] // 3
    n_rows, n_columns, run = height // 2, width // 2, 3 * _PATCH
    # Each colour of the even and of the odd columns, with the edge repeated once all round.
    planes = np.empty((height + 2, 6, n_columns + 1), float32)
    for y in range(height + 2):
        source = uintp(min(max(y - 1, 0), height - 1))
        for j in range(6):
            planes[y, j, 0] = pixels[source, j % 3]
            for x in range(1, n_columns):
                planes[y, j, uintp(x)] = pixels[source, uintp(6 * x + j - 3)]
            last = min(2 * n_columns + j // 3 - 1, width - 1)
            planes[y, j, n_columns] = pixels[source, 3 * last + j % 3]
    out = np.empty((_PATCH * run, n_rows * n_columns), float32)
    means, scales = np.zeros(out.shape[1], float32), np.zeros(out.shape[1], float32)
    for k in range(len(out)):
        down, plane, across = uintp(k // run), uintp(k % 6), uintp(k % run // 6)
        for y in range(n_rows):
            row, start = uintp(2 * y) + down, uintp(y * n_columns)
            for x in range(n_columns):
                out[k, start + uintp(x)] = planes[row, plane, across + uintp(x)]
        for p in range(len(means)):
            means[p] += out[k, p]
            scales[p] += out[k, p] * out[k, p]
    for p in range(len(means)):
        means[p] /= float32(len(out))
        variance = scales[p] / float32(len(out)) - means[p] * means[p]
        scales[p] = float32(1) / np.sqrt(variance + _PATCH_FLOOR)
    for k in range(len(out)):
        for p in range(len(means)):
            out[k, p] = (out[k, p] - means[p]) * scales[p]
    return out.T


@kernel
def _rectify_and_pool(responses: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Return the roots of each filter's positive and negative part, summed over a cell."""
    n_rows, n_columns, n_filters = len(responses) // 2, responses.shape[1] // 2, len(bias)
    out = np.empty((n_rows * n_columns, 2 * n_filters), float32)
    for y in range(n_rows):
        for x in range(n_columns):
            cell = uintp(y * n_columns + x)
            for k in range(n_filters):
                high, low = bias[k] + _THRESHOLD, bias[k] - _THRESHOLD
                positive = negative = _ZERO
                for i in range(4):
                    value = responses[uintp(2 * y + i // 2), uintp(2 * x + i % 2), k]
                    positive += value - high if value > high else _ZERO
                    negative += low - value if value < low else _ZERO
                out[cell, k] = np.sqrt(positive)
                out[cell, uintp(n_filters) + uintp(k)] = np.sqrt(negative)
    return out


@kernel
def _gradient_rows(cells: np.ndarray) -> np.ndarray:
    """Return the roots of the normalised histograms of each cell and its eight neighbours."""
    n_rows, n_columns, run = cells.shape[0] - 2, cells.shape[1] - 2, 3 * _N_BINS
    rows = cells.reshape(len(cells), -1)
    out = np.empty((n_rows * n_columns, 3 * run), float32)
    for y in range(n_rows):
        for x in range(n_columns):
            for i in range(3):
                for j in range(run):
                    value = rows[uintp(y + i), uintp(x * _N_BINS + j)]
                    out[uintp(y * n_columns + x), uintp(i * run + j)] = value
    for i in range(len(out)):
        total = _GRADIENT_FLOOR * float32(9 * _CELL**2)
        for j in range(out.shape[1]):
            total += out[i, j]
        for j in range(out.shape[1]):
            out[i, j] = np.sqrt(abs(out[i, j]) / total)
    return out


@kernel
def _colour_rows(pixels: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return each cell's colour statistics and place, times `scale`, followed by a 1."""
    n_rows, n_columns = len(pixels) // _CELL, pixels.shape[1] // (3 * _CELL)
    out = np.ones((n_rows * n_columns, _N_COLOUR + 1), float32)
    for cell in range(len(out)):
        y, x = cell // n_columns, cell % n_columns
        s0 = s1 = s2 = q0 = q1 = q2 = np.int64(0)
        for i in range(_CELL):
            for j in range(_CELL):
                row, at = uintp(_CELL * y + i), 3 * (_CELL * x + j)
                r, g = np.int64(pixels[row, uintp(at)]), np.int64(pixels[row, uintp(at + 1)])
                b = np.int64(pixels[row, uintp(at + 2)])
                grey, red, yellow = r + g + b, r - g, r + g - 2 * b
                s0, s1, s2 = s0 + grey, s1 + red, s2 + yellow
                q0, q1, q2 = q0 + grey * grey, q1 + red * red, q2 + yellow * yellow
        for c, (total, squares) in enumerate(((s0, q0), (s1, q1), (s2, q2))):
            out[cell, c] = total * scale[c]
            contrast = np.sqrt(float32(_CELL**2 * squares - total * total))
            out[cell, 3 + c] = np.sqrt(contrast) * scale[3 + c]
        out[cell, 6] = (y + 0.5) / n_rows * scale[6]
        out[cell, 7] = abs((x + 0.5) / n_columns - 0.5) * scale[7]
    return out


@kernel
def _dense_map(local: np.ndarray, gradients: np.ndarray, n_textures: int) -> np.ndarray:
    """Sum 2 x 2 cells into signed and unsigned orientations, followed by textures."""
    n_rows, n_columns, half = local.shape[0] // 2, local.shape[1] // 2, _N_BINS // 2
    out = np.zeros((n_rows, n_columns, 3 * half + n_textures), float32)
    for y in range(2 * n_rows):
        for x in range(2 * n_columns):
            cell, row, column = uintp(y * local.shape[1] + x), uintp(y // 2), uintp(x // 2)
            for k in range(half):
                a, b = gradients[cell, 4 * _N_BINS + k], gradients[cell, 4 * _N_BINS + half + k]
                out[row, column, k] += a
                out[row, column, half + k] += b
                out[row, column, 2 * half + k] += np.sqrt(a * a + b * b)
            for k in range(n_textures):
                out[row, column, uintp(3 * half + k)] += _TEXTURE_WEIGHT * local[y, x, k]
    return out


def _learn_filters(patches: np.ndarray, n_filters: int, rng: np.random.Generator) -> tuple:
    """Whiten patches and find the directions along which they gather (Coates and Ng, 2012)."""
    mean, axes, variances = principal_axes(patches, patches.shape[1])
    whitening = axes / np.sqrt(variances + 0.05 * variances.mean())
    white = (patches - mean) @ whitening
    directions = rng.standard_normal((white.shape[1], n_filters), dtype=float32)
    for _ in range(10):
        codes = white @ directions
        codes *= np.abs(codes).argmax(axis=1)[:, None] == np.arange(n_filters)
        directions += white.T @ codes
        directions /= np.linalg.norm(directions, axis=0)
    filters = whitening @ directions / max((white @ directions).std(), float32(1e-3))
    return filters, mean @ filters


def _learn_projection(rows: np.ndarray, n_components: int) -> tuple[np.ndarray, np.ndarray]:
    """Return leading principal axes, half whitened, and the offset that centres them."""
    mean, axes, variances = principal_axes(rows, n_components)
    axes = axes * variances**-0.25 / np.sqrt(np.sqrt(variances).mean())
    return np.ascontiguousarray(axes), mean @ axes


class PatchFeatures(Features):
    """The default features, learned from the training pictures without labels.

    Every cell of 4 x 4 pixels has three local descriptors: its *texture*, the rectified
    responses of a dictionary of colour patches; its *shape*, the gradient histograms of
    3 x 3 cells; and its *colour*. Poselets see shape and texture on cells of 8 x 8 pixels.
    The whole image is summed up by the second moments of texture and of shape, overall
    and in three bands, by a vocabulary of colours, and by its map of orientations.

    Parameters
    ----------
    size : tuple of 2 ints, default=(80, 120)
        (width, height) to which each person is stretched; at least 16 each.
    n_filters : int, default=64
        Size of the dictionary of patches.
    n_components : int, default=48
        Principal components kept of texture and of shape: at most 108, and at most twice
        `n_filters`.
    n_colours : int, default=256
        Size of the vocabulary of colours.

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
    ) -> None:
        self.size = size
        self.n_filters = n_filters
        self.n_components = n_components
        self.n_colours = n_colours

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
        most = min(9 * _N_BINS, 2 * self.n_filters)
        check_scalar(self.n_components, "n_components", Integral, min_val=1, max_val=most)
        rng = np.random.default_rng(random_state)
        images = [_check_pixels(image) for image in images]
        images += [np.ascontiguousarray(image[:, ::-1]) for image in images]

        def sample(rows_of: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
            n = _MAX_TRAINING_ROWS // len(images) + 1
            blocks = map(rows_of, images)
            return np.concatenate([rows[rng.permutation(len(rows))[:n]] for rows in blocks])

        patches = sample(lambda image: _patch_rows(_flat(image)))
        self.filters_, self._filter_bias = _learn_filters(patches, self.n_filters, rng)
        self._projections = [
            _learn_projection(sample(rows_of), self.n_components)
            for rows_of in (self._textures, _shapes)
        ]
        colours = sample(lambda image: _colour_rows(_flat(image), np.ones(_N_COLOUR)))[:, :-1]
        weights = np.array([1, 1, 1, 1, 1, 1, 0.7, 0.35])
        self._colour_scale = weights / np.maximum(
            colours.std(axis=0), [16] * 3 + [1] * 3 + [0.1] * 2
        )
        colours = colours[: len(colours) : 1 + len(colours) // (40 * self.n_colours)]
        scaled = (colours * self._colour_scale).astype(float32)
        self.colours_ = as_words(k_means(scaled, self.n_colours, rng, max_iter=8)[0])
        return self

    def _textures(self, image: np.ndarray) -> np.ndarray:
        responses = _patch_rows(_flat(image)) @ self.filters_
        grid = responses.reshape(len(image) // 2, image.shape[1] // 2, -1)
        return _rectify_and_pool(grid, self._filter_bias)

    def _local_descriptors(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the maps of texture and shape, each cell's colour, and the dense map."""
        if not hasattr(self, "colours_"):
            check_is_fitted(self)
        image = _check_pixels(image)
        rows = self._textures(image), _shapes(image)
        local: np.ndarray = np.empty((2, len(rows[0]), self._projections[0][0].shape[1]), float32)
        for out, raw, (axes, offset) in zip(local, rows, self._projections, strict=True):
            np.matmul(raw, axes, out=out)
            out -= offset
        local = local.reshape(2, len(image) // _CELL, image.shape[1] // _CELL, -1)
        dense = _dense_map(local[0], rows[1], min(_N_MAP_TEXTURES, local.shape[3]))
        return local, _colour_rows(_flat(image), self._colour_scale), dense

    def describe(self, image: np.ndarray) -> Description:
        """Return the map (rows, columns, channels) and the vectors of the whole image."""
        local, colours, dense = self._local_descriptors(image)
        texture, shape = second_moments(local, _N_BANDS)
        colour = word_residuals(colours, self.colours_)
        orientations = dense[..., :_N_ORIENTATIONS]
        return dense, [texture[0], texture[1:], shape[0], shape[1:], colour, orientations]

    def place_evidence(
        self, image: np.ndarray, weights: list[np.ndarray], means: list[np.ndarray]
    ) -> list[np.ndarray]:
        """Trace a weighted sum of the vectors back to the cells that they were pooled from."""
        (texture, shape), colours, dense = self._local_descriptors(image)
        pooled_maps = (texture, texture, shape, shape)
        maps = [band_evidence(own, weights[k], means[k]) for k, own in enumerate(pooled_maps)]
        colour = word_evidence(colours, self.colours_, weights[4], means[4])
        edges = pooled_evidence(dense[..., :_N_ORIENTATIONS], dense.shape[:2], weights[5], means[5])
        return [*maps, colour.reshape(texture.shape[:2]), edges]

    def orientation_weights(self, template: np.ndarray) -> np.ndarray:
        """Sum a template's weights (rows, columns, channels) for each orientation."""
        return template[..., :_N_ORIENTATIONS].reshape(*template.shape[:2], 3, -1).sum(axis=2)

    def __skaction_state__(self) -> State:
        if not hasattr(self, "colours_"):
            return {}
        (texture_axes, texture_offset), (shape_axes, shape_offset) = self._projections
        return {
            "filters": self.filters_,
            "filter_bias": self._filter_bias,
            "texture_axes": texture_axes,
            "texture_offset": texture_offset,
            "shape_axes": shape_axes,
            "shape_offset": shape_offset,
            "colour_scale": self._colour_scale,
            "colours": self.colours_,
        }

    def __skaction_restore__(self, state: StoredState) -> None:
        self.filters_ = state.array("filters", (3 * _PATCH**2, None), float32)
        n_filters = self.filters_.shape[1]
        self._filter_bias = state.array("filter_bias", (n_filters,), float32)
        n_components = len(state.array("texture_offset", (None,), float32))
        self._projections = [
            (
                state.array(f"{name}_axes", (n_inputs, n_components), float32),
                state.array(f"{name}_offset", (n_components,), float32),
            )
            for name, n_inputs in (("texture", 2 * n_filters), ("shape", 9 * _N_BINS))
        ]
        self._colour_scale = state.array("colour_scale", (_N_COLOUR,), float)
        self.colours_ = state.array("colours", (None, _N_COLOUR + 1), float32)


def _check_pixels(image: np.ndarray) -> np.ndarray:
    image = np.require(image, requirements=["C", "W"])
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or min(image.shape[:2]) < 4 * _CELL:
        raise ValueError(
            f"PatchFeatures takes uint8 RGB pictures of at least {4 * _CELL} pixels a side, got "
            f"{image.dtype} of shape {image.shape}."
        )
    return image


def _flat(image: np.ndarray) -> np.ndarray:
    return image.reshape(len(image), -1)


def _shapes(image: np.ndarray) -> np.ndarray:
    return _gradient_rows(cell_histograms(image, _CELL, _N_BINS, signed=True))
