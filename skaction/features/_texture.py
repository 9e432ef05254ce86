"""Fixed features of colour and texture, cheap enough for several frames of every clip."""

import numpy as np
from numpy import float32

from skaction._kernel import kernel
from skaction.features._base import Description, Features
from skaction.features._pooling import MomentPooling

_N_BANDS = 3
# The cosine transform of four pixels.
_COSINES = np.cos(np.outer(np.arange(4), np.arange(4) + 0.5) * np.pi / 4) / np.sqrt(2)
_COSINES = np.vstack([np.full(4, 0.5), _COSINES[1:]]).astype(float32)
# (colour, vertical frequency, horizontal frequency) of each filter. Colour has fewer.
_FILTERS = np.array(
    [(0, v, h) for v in range(4) for h in range(4) if v or h]
    + [(colour, v, h) for colour in (1, 2) for v, h in ((0, 1), (1, 0), (1, 1))]
)
_CONTRAST_FLOOR = float32(16 * 14.0**2)
_USUAL_RESPONSE = float32(0.17)


@kernel
def _local_statistics(image: np.ndarray, cosines: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Return for each cell of 4 x 4 pixels its filters' responses, its colour and a constant.

    A response is the root of its share of the patch's contrast, averaged over four patches.
    """
    n_rows, n_columns = (len(image) - 2) // 4, (image.shape[1] - 2) // 4
    width, n_patches, n_filters = 4 * n_columns + 2, 2 * n_columns, len(filters)
    colours = np.empty((3, 4 * n_rows + 2, width), float32)
    for y in range(colours.shape[1]):
        for x in range(width):
            r, g, b = float32(image[y, x, 0]), float32(image[y, x, 1]), float32(image[y, x, 2])
            colours[0, y, x] = (r + g + b) / float32(3)
            colours[1, y, x], colours[2, y, x] = r - g, float32(0.5) * (r + g) - b
    out = np.zeros((n_rows, n_columns, n_filters + 4), float32)
    down, responses = np.empty((3, 4, width), float32), np.empty((n_filters, n_patches), float32)
    contrast = np.empty(n_patches, float32)
    for row in range(2 * n_rows):
        for c in range(3):
            for v in range(4):
                k, plane = cosines[v], colours[c, 2 * row :]
                for x in range(width):
                    upper = k[0] * plane[0, x] + k[1] * plane[1, x]
                    down[c, v, x] = upper + k[2] * plane[2, x] + k[3] * plane[3, x]
        contrast[:] = _CONTRAST_FLOOR
        for f in range(n_filters):
            line, k = down[filters[f, 0], filters[f, 1]], cosines[filters[f, 2]]
            for p in range(n_patches):
                left = k[0] * line[2 * p] + k[1] * line[2 * p + 1]
                responses[f, p] = abs(left + k[2] * line[2 * p + 2] + k[3] * line[2 * p + 3])
                contrast[p] += responses[f, p] * responses[f, p]
        contrast[:] = float32(1) / np.sqrt(contrast)
        cells = out[row // 2]
        for f in range(n_filters):
            for p in range(n_patches):
                responses[f, p] = np.sqrt(responses[f, p] * contrast[p]) - _USUAL_RESPONSE
            for x in range(n_columns):
                cells[x, f] += float32(0.25) * (responses[f, 2 * x] + responses[f, 2 * x + 1])
        for c in range(3):
            for x in range(n_columns):
                cells[x, n_filters + c] += (down[c, 0, 4 * x + 1] + down[c, 0, 4 * x + 4]) / 8
    for cell in out.reshape(-1, n_filters + 4):
        cell[n_filters] = (cell[n_filters] - 110) / 250
        for c in range(n_filters + 1, n_filters + 3):
            cell[c] = np.sign(cell[c]) * np.sqrt(abs(cell[c])) / 21
        cell[n_filters + 3] = 0.1
    return out


class TextureFeatures(Features):
    """The default appearance of video: statistics of colour and texture. They learn nothing.

    Each cell of 4 x 4 pixels has the strengths of 21 cosine filters and its colour. The picture is
    summed up by their second moments in three bands, which a mirror does not change.

    Parameters
    ----------
    size : tuple of 2 ints, default=(66, 66)
        (width, height) to which each picture is stretched.

    See Also
    --------
    PatchFeatures : Learned features, which see more and take ten times as long.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction.features import TextureFeatures
    >>> TextureFeatures()(np.zeros((66, 66, 3), dtype=np.uint8)).shape
    (16, 16, 25)
    """

    def __init__(self, size: tuple[int, int] = (66, 66)) -> None:
        self.size = size

    def describe(self, image: np.ndarray) -> Description:
        """Return the map (rows, columns, channels) and the vectors of the whole image."""
        image = np.require(image, requirements=["C", "W"])
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or min(image.shape[:2]) < 16:
            raise ValueError(
                "TextureFeatures takes uint8 RGB pictures of at least 16 pixels a side, got "
                f"{image.dtype} of shape {image.shape}."
            )
        dense = _local_statistics(image, _COSINES, _FILTERS)
        return dense, [MomentPooling(_N_BANDS)(dense)]
