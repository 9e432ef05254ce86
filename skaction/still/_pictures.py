"""Small pictures of each poselet: a few of its members, and its template."""

import numpy as np
from PIL import Image

from skaction.features import Features
from skaction.still._poselets import Part, window_centres
from skaction.still._training import DescribedPeople

_N_MEMBERS = 5
_THUMBNAIL_SIDE = 40
_GLYPH_SIDE = 9


def member_patches(
    part: Part, described: DescribedPeople, maps: list[np.ndarray]
) -> list[np.ndarray]:
    """Return for each poselet thumbnails (k, height, width, 3) of its best members.

    `maps` has each view's scores of this part's poselets. Of an image and its mirror image,
    only the better is shown.
    """
    places = zip(maps, part.poselets, part.cells, strict=True)
    merit = np.array([scores[poselet, y, x] for scores, poselet, (y, x) in places])
    shape, grid = part.templates.shape[2:4], part.biases.shape[2:]
    half = np.divide(shape, grid)[::-1] / 2
    patches = []
    for poselet in range(len(part.actions)):
        members = np.flatnonzero(part.poselets == poselet)
        thumbnails = []
        members = members[np.argsort(-merit[members], kind="stable")]
        firsts = np.sort(np.unique(described.rows.samples[members], return_index=True)[1])
        for view in members[firsts[:_N_MEMBERS]]:
            picture = Image.fromarray(described.pictures[view][0])
            sides = np.maximum(np.rint(2 * half * picture.size), 1)
            corner = (window_centres(part.cells[view], shape, grid) - half) * picture.size
            corner = np.rint(corner).clip(0, picture.size - sides)
            patch = picture.crop((*corner, *(corner + sides)))
            patch.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
            thumbnails.append(np.asarray(patch))
        patches.append(np.stack(thumbnails))
    return patches


def draw_edges(weights: np.ndarray) -> np.ndarray:
    """Draw unsigned orientation weights (rows, columns, n_bins) as the edges they reward."""
    angles = (np.arange(weights.shape[2]) + 0.5) * np.pi / weights.shape[2]
    y, x = np.indices((_GLYPH_SIDE, _GLYPH_SIDE))[..., None] - _GLYPH_SIDE // 2
    strokes = np.maximum(1 - np.abs(x * np.cos(angles) + y * np.sin(angles)), 0)
    strokes *= np.hypot(x, y) <= _GLYPH_SIDE / 2
    cells = (np.square(np.maximum(weights, 0))[:, None, :, None] * strokes[:, None]).max(axis=-1)
    return np.sqrt(cells).reshape(len(weights) * _GLYPH_SIDE, -1)


def template_image(template: np.ndarray, features: Features) -> np.ndarray:
    """Return a picture in 0..1 of a template: its edges, or else the weight of each cell."""
    if (edges := features.orientation_weights(template)) is not None:
        picture = draw_edges(edges)
    else:
        picture = np.linalg.norm(template, axis=2)
    return (picture / max(picture.max(), 1e-30)).astype(np.float16)
