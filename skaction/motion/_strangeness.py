"""How far a clip lies from all the training clips, whatever its class.

A class's score only weighs the differences between the classes, so footage of another kind
altogether can score as high as a real member.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.preprocessing import normalize

from skaction._learn.rows import TrainingRows
from skaction.motion._field import Appearance
from skaction.motion._training import TrainingClips

_MOTION_WEIGHT, _APPEARANCE_WEIGHT = 3.0, 0.75  # Against a class's score, which counts 1.
_MOST_REFERENCES = 2048  # Training clips that a clip is compared with.


class Strangeness:
    """Adds up the distances to the nearest training clip in motion and to that in appearance.

    Motion is compared by the shares of a few large regions of cells, which a new person changes
    far less than those of the cells. Appearance counts as no farther than two training clips
    usually are apart, so that it weighs little with a model that has seen only one room.
    """

    def __init__(self, clips: TrainingClips, region_of_cell: np.ndarray) -> None:
        n_cells = len(region_of_cell)
        self._regions = csr_matrix((np.ones(n_cells), (np.arange(n_cells), region_of_cell)))
        self._clips = clips
        moving = np.flatnonzero(~clips.is_empty & (clips.weights > 0))
        self._references = moving[:: max(math.ceil(len(moving) / _MOST_REFERENCES), 1)]
        self._motions = [self._by_region(view[self._references]) for view in clips.views]
        if clips.looks is not None and len(moving):
            self._looks = _directions(clips.looks.vectors[self._references], clips.looks.sizes)
            self._usual_distance = math.sqrt(2 * self._looks.var(axis=0).sum())

    def of(self, counts: csr_matrix, appearances: Sequence[Appearance | None]) -> np.ndarray:
        """Return the strangeness of new clips."""
        if len(self._references) == 0:
            return np.zeros(counts.shape[0])
        is_excluded = np.zeros((counts.shape[0], len(self._references)), bool)
        return self._to_nearest(counts, appearances, is_excluded)

    def left_out(self, rows: TrainingRows) -> np.ndarray:
        """Return each training clip's strangeness among the clips of other scenes, or NaN."""
        clips, references = self._clips, self._references
        strangeness = np.full(len(clips.actions), np.nan)
        if len(references):
            scenes, appearances = clips.scenes(rows.take(references)), clips.appearances
            strangeness[references] = self._to_nearest(
                clips.views[0][references],
                [appearances[index] for index in references],
                is_excluded=scenes[:, None] == scenes,
            )
        return strangeness

    def _by_region(self, counts: csr_matrix) -> np.ndarray:
        """Return the roots of the regions' shares, whose distance is Hellinger's."""
        totals = (counts @ self._regions).toarray()
        return np.sqrt(totals / np.maximum(totals.sum(axis=1, keepdims=True), 1))

    def _to_nearest(
        self, counts: csr_matrix, appearances: Sequence[Appearance | None], is_excluded: np.ndarray
    ) -> np.ndarray:
        own = self._by_region(counts)
        by_motion = np.min([_distances(own, view) for view in self._motions], axis=0)
        nearest = by_motion.min(axis=1, where=~is_excluded, initial=math.sqrt(2))
        nearest_look = self._to_nearest_look(appearances, is_excluded)
        return _MOTION_WEIGHT * nearest + _APPEARANCE_WEIGHT * nearest_look

    def _to_nearest_look(
        self, appearances: Sequence[Appearance | None], is_excluded: np.ndarray
    ) -> np.ndarray:
        looks = self._clips.looks
        if looks is None:
            return np.zeros(len(appearances))
        vectors = np.zeros((len(appearances), sum(looks.sizes)), np.float32)
        for vector, appearance in zip(vectors, appearances, strict=True):
            if appearance is not None:
                vector[:] = appearance.vector
        distances = _distances(_directions(vectors, looks.sizes), self._looks)
        return distances.min(axis=1, where=~is_excluded, initial=self._usual_distance)


def _distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the distances between rows of length 1. A row of zeros is far from all."""
    return np.sqrt(np.maximum(2 - 2 * rows @ others.T, 0))


def _directions(vectors: np.ndarray, sizes: tuple[int, ...]) -> np.ndarray:
    """Scale rows to a length of 1, of which each part has the same share."""
    parts = np.split(vectors, np.cumsum(sizes)[:-1], axis=1)
    return np.hstack([normalize(part) for part in parts]) / math.sqrt(len(parts))
