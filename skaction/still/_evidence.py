"""Put the terms of a score on the picture."""

import numpy as np
from scipy.ndimage import gaussian_filter

from skaction.features._base import as_features
from skaction.still._canvas import Box, as_shares
from skaction.still._reader import Sighting
from skaction.still._scorer import PersonScorer

_SIDE = 48  # Of a map of evidence, in cells.
# A descriptor sees the cells around its own too. This spreads it over them, as a share of a look.
_BLUR = 0.03


def _overlaps(n_cells: int, start: float, stop: float) -> np.ndarray:
    """Return the share (_SIDE, n_cells) of each of some cells that falls in each of the map's."""
    width = max(stop - start, 1e-9) / n_cells
    starts = np.minimum(start + width * np.arange(n_cells), 1 - width)
    covered = ((np.linspace(0, 1, _SIDE + 1)[:, None] - starts) / width).clip(0, 1)
    return np.diff(covered, axis=0)


class EvidenceMap:
    """Collects evidence from boxes within an extent, without losing any."""

    def __init__(self, extent: Box) -> None:
        self.extent = extent
        self.values = np.zeros((_SIDE, _SIDE))
        self.constant = 0.0  # What does not depend on the picture.

    def add(self, evidence: np.ndarray, box: Box) -> None:
        """Add a 2-D map that evenly covers a box of source pixels."""
        (x0, y0), (x1, y1) = as_shares(np.reshape(box, (2, 2)), self.extent).clip(0, 1)
        n_rows, n_columns = evidence.shape
        evidence = gaussian_filter(evidence.astype(float), (_BLUR * n_rows, _BLUR * n_columns))
        self.values += _overlaps(n_rows, y0, y1) @ evidence @ _overlaps(n_columns, x0, x1).T

    def add_evenly(self, amount: float, box: Box) -> None:
        """Spread an amount over a box."""
        self.add(np.full((1, 1), amount), box)

    def add_whole_image(
        self, scorer: PersonScorer, sighting: Sighting, contrast: np.ndarray
    ) -> None:
        """Add the product of `contrast` with the whole image's scores."""
        model, descriptor = scorer.model_of(sighting), sighting.descriptor
        weights, constants = model.linear_form(descriptor)
        self.constant += contrast @ constants
        features, n_looks = as_features(scorer.reader.features), len(sighting.looks)
        weights_of_looks = np.split(contrast @ weights, n_looks)
        means_of_looks = np.split(model.mean, n_looks)
        for look, view, own_weights, mean in zip(
            sighting.looks, sighting.views, weights_of_looks, means_of_looks, strict=True
        ):
            maps = features.place_evidence(look.pixels, view.split(own_weights), view.split(mean))
            for evidence in maps:
                self.add(evidence, look.box)
            placed = sum(evidence.sum(dtype=float) for evidence in maps)
            self.add_evenly(own_weights @ (view.descriptor - mean) - placed, look.box)

    def add_pooled_parts(
        self, scorer: PersonScorer, sighting: Sighting, contrast: np.ndarray
    ) -> None:
        """Add the product of `contrast` with the pooled parts' scores, if there are any."""
        if scorer.pooled_parts is None or scorer.joint_locator is None:
            return
        dense = sighting.views[-1].dense
        joints = scorer.joint_locator(dense)
        evidence, constant = scorer.pooled_parts.evidence(dense, joints, contrast)
        self.add(evidence, sighting.looks[-1].box)
        self.constant += constant
