"""Equation 3 of Yang, Wang and Mori: which weight multiplies which feature of a pose."""

from dataclasses import dataclass

import numpy as np

from skaction._learn.calibration import calibrate
from skaction._parallel import in_batches, map_tasks
from skaction.still._inference import Poses, PoseSearch
from skaction.still._response import PoseletLayout, PoseletResponse

POTENTIALS = ("appearance", "pairwise", "root", "global")

_CHUNK = 256

# The unit of each kind of feature. It sets the price of that kind's weights, so that C=1
# suits all of them: there are many bins, and each sees few examples.
GLOBAL_UNIT = 0.05
_SCORE_UNIT = 0.02
_BIAS_UNIT = 0.05
_BIN_UNIT = 0.01

# The model that a bank suggests: the action's whole-image score plus each part's best
# poselet, with another action's poselets at a disadvantage.
START_GLOBAL = 0.5
_START_SCORE = 0.1
_START_OTHER_ACTION = -0.1
TYPICAL_SHARPNESS = 3.0  # The factor from that model's scores to logits.
_TRUSTS = (1.0, 0.5, 0.25)


def trust(whole: np.ndarray, parts: np.ndarray, actions: np.ndarray, shares: np.ndarray) -> float:
    """Return the factor on the parts' scores with which training starts.

    Beside a pretrained network the parts have little to add, and on plain backgrounds much. The
    factor is half of the one with the least log loss, which overrates them on new pictures.
    """

    def log_loss(factor: float) -> float:
        return calibrate(whole + 2 * factor * parts, actions, shares, TYPICAL_SHARPNESS).loss

    return min(_TRUSTS, key=log_loss)


def _bin_of(n_offsets: int, n_bins: int) -> np.ndarray:
    return np.arange(n_offsets) * min(n_bins, n_offsets) // n_offsets


def same_class(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Compare every label of `a` with every label of `b`, whatever their types."""
    return a.astype(object)[:, None] == b.astype(object)


@dataclass(frozen=True, eq=False)
class PoseFeatures:
    """The sparse features of a pose, and the search for the pose that a set of weights prefers.

    An action's weights are, in order: a weight for each poselet's score, a bias for each
    poselet, the displacement bins of each part, and the cells of the root.
    """

    layout: PoseletLayout
    potentials: tuple[str, ...]
    bins: tuple[int, int]

    @property
    def displacement_bins(self) -> np.ndarray:
        """The bin of each displacement, of shape (2 rows - 1, 2 columns - 1)."""
        y, x = (_bin_of(2 * n - 1, k) for n, k in zip(self.layout.grid, self.bins, strict=True))
        return y[:, None] * (x[-1] + 1) + x

    @property
    def edges(self) -> np.ndarray:
        """Where the biases, the bins and the root's cells begin, and where they end."""
        n_poselets, n_bins = len(self.layout.poselet_part), self.displacement_bins[-1, -1] + 1
        sizes = n_poselets, n_poselets, len(self.layout.parents) * n_bins, np.prod(self.layout.grid)
        return np.array(sizes).cumsum()

    def unpack(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the appearance, pairwise and root potentials, as `PoseSearch` takes them."""
        slopes, biases, pairwise, roots = np.split(weights, self.edges[:-1], axis=1)
        pairwise = pairwise.reshape(len(weights), len(self.layout.parents), -1)
        return (
            np.stack([_SCORE_UNIT * slopes, _BIAS_UNIT * biases], axis=1),
            _BIN_UNIT * pairwise[:, :, self.displacement_bins],
            _BIN_UNIT * roots.reshape(len(weights), *self.layout.grid),
        )

    def start(self, classes: np.ndarray) -> np.ndarray:
        """Return the weights (n_classes, n_weights) that trust the bank as it is."""
        weights = np.zeros((len(classes), self.edges[-1]))
        if "appearance" in self.potentials:
            slopes, biases, _ = np.split(weights, self.edges[:2], axis=1)
            slopes[:] = _START_SCORE / _SCORE_UNIT
            is_own = same_class(classes, self.layout.classes)[:, self.layout.poselet_action]
            biases[~is_own] = _START_OTHER_ACTION / _BIAS_UNIT
        return weights

    def search(self, weights: np.ndarray) -> PoseSearch:
        """Prepare the search under `weights` (n_actions, n_weights)."""
        return PoseSearch.prepare(
            self.layout.parents, self.layout.part_starts, *self.unpack(weights)
        )

    def of_poses(
        self, responses: list[PoseletResponse], poselets: np.ndarray, cells: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices and values (n, n_actions, 3 n_parts) of the poses' features.

        Each part has its poselet's score, that poselet's indicator, and the indicator of its
        displacement from its parent or, for the root, of its cell.
        """
        (n_rows, n_columns), parents = self.layout.grid, np.array(self.layout.parents)
        edges, bins, is_root = self.edges, self.displacement_bins, parents < 0
        y, x = np.divmod(cells, n_columns)
        places = bins[y - y[..., parents] + n_rows - 1, x - x[..., parents] + n_columns - 1]
        places += edges[1] + np.arange(len(parents)) * (bins[-1, -1] + 1)
        kinds = poselets, edges[0] + poselets, np.where(is_root, edges[2] + cells, places)

        values = np.zeros((*cells.shape[:2], 3, len(parents)), np.float32)
        if "appearance" in self.potentials:
            flat = poselets * (n_rows * n_columns) + cells
            values[:, :, 0] = [r.maps.take(at) for r, at in zip(responses, flat, strict=True)]
            values[:, :, 0] *= _SCORE_UNIT
            values[:, :, 1] = _BIAS_UNIT
        is_on = np.where(is_root, "root" in self.potentials, "pairwise" in self.potentials)
        values[:, :, 2] = _BIN_UNIT * is_on
        indices = np.concatenate(kinds, axis=2, dtype=np.int32)
        return indices, values.reshape(indices.shape)

    def of_best_poses(
        self, responses: list[PoseletResponse], weights: np.ndarray, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `of_poses` for the best pose of each image and action."""
        poses = search_all(self.search(weights), responses, n_jobs)
        return self.of_poses(responses, poses.poselets, poses.cells)


def search_all(search: PoseSearch, responses: list[PoseletResponse], n_jobs: int | None) -> Poses:
    """Run `search` on every response."""
    chunks = in_batches([response.maps for response in responses], _CHUNK)
    results = map_tasks(search, chunks, n_jobs=n_jobs)
    return Poses(*(np.concatenate(arrays) for arrays in zip(*results, strict=True)))
