"""Equation 3 of Yang, Wang and Mori: which weight multiplies which feature of a pose."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from skaction._parallel import in_batches, map_tasks
from skaction.still._inference import Poses, PoseSearch
from skaction.still._response import PoseletLayout, PoseletResponse

POTENTIALS = ("appearance", "pairwise", "root", "global")

_CHUNK = 64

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


def bank_scores(responses: list[PoseletResponse]) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores of the whole image (n, n_classes) and of the pooled parts (n, n_parts,
    n_classes). Where the bank pools none, those are zero."""
    whole = np.array([response.action_scores for response in responses], dtype=float)
    pooled = np.zeros((len(whole), len(responses[0].layout.parents), whole.shape[1]))
    for own, response in zip(pooled, responses, strict=True):
        if response.part_scores is not None:
            own[:] = response.part_scores
    return whole, pooled


def may_flip(layout: PoseletLayout, classes: np.ndarray) -> np.ndarray:
    """Tell for each class whether its mirror image is the same action."""
    is_own_mirror_image = layout.mirrored_classes == np.arange(len(layout.classes))
    return same_class(classes, layout.classes) @ is_own_mirror_image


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
    classes: np.ndarray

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

    def start(self) -> np.ndarray:
        """Return the weights (n_classes, n_weights) that trust the bank as it is."""
        weights = np.zeros((len(self.classes), self.edges[-1]))
        if "appearance" in self.potentials:
            slopes, biases, _ = np.split(weights, self.edges[:2], axis=1)
            slopes[:] = _START_SCORE / _SCORE_UNIT
            is_own = same_class(self.classes, self.layout.classes)[:, self.layout.poselet_action]
            biases[~is_own] = _START_OTHER_ACTION / _BIAS_UNIT
        return weights

    def best_poses(
        self, responses: list[PoseletResponse], weights: np.ndarray, n_jobs: int | None
    ) -> Poses:
        """Search the responses under `weights` (n_actions, n_weights)."""
        layout = self.layout
        search = PoseSearch.prepare(layout.parents, layout.part_starts, *self.unpack(weights))
        return search_all(search, responses, may_flip(layout, self.classes), n_jobs)

    def of_poses(
        self, responses: list[PoseletResponse], poses: Poses
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices and values (n, n_actions, 3 n_parts) of the poses' features.

        Each part has its poselet's score, that poselet's indicator, and the indicator of its
        displacement from its parent or, for the root, of its cell.
        """
        poselets, cells = poses.poselets, poses.cells
        (n_rows, n_columns), parents = self.layout.grid, np.array(self.layout.parents)
        edges, bins, is_root = self.edges, self.displacement_bins, parents < 0
        y, x = np.divmod(cells, n_columns)
        places = bins[y - y[..., parents] + n_rows - 1, x - x[..., parents] + n_columns - 1]
        places += edges[1] + np.arange(len(parents)) * (bins[-1, -1] + 1)
        kinds = poselets, edges[0] + poselets, np.where(is_root, edges[2] + cells, places)

        values = np.zeros((*cells.shape[:2], 3, len(parents)), np.float32)
        if "appearance" in self.potentials:
            flat = poselets * (n_rows * n_columns) + cells
            actions = np.arange(len(self.classes))
            for i, response in enumerate(responses):
                scores = np.array([own.maps.take(flat[i]) for own in response.placements])
                values[i, :, 0] = scores[poses.placements[i], actions]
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
        return self.of_poses(responses, self.best_poses(responses, weights, n_jobs))


def _search_placements(
    search: PoseSearch, can_flip: np.ndarray, responses: Sequence[PoseletResponse]
) -> Poses:
    """Search every placement of each response, and keep each action's best."""
    placements = [placement for response in responses for placement in response.placements]
    poses = search([placement.maps for placement in placements])
    is_flipped = np.array([placement.flipped for placement in placements])
    scores = np.where(is_flipped[:, None] & ~can_flip, -np.inf, poses.scores)
    ends = np.cumsum([1 + len(response.other_placements) for response in responses])
    best = np.array([own.argmax(axis=0) for own in np.split(scores, ends[:-1])])
    rows, actions = np.append(0, ends[:-1])[:, None] + best, np.arange(len(can_flip))
    return Poses(*(field[rows, actions] for field in poses))._replace(placements=best)


def search_all(
    search: PoseSearch, responses: list[PoseletResponse], can_flip: np.ndarray, n_jobs: int | None
) -> Poses:
    """Run `search` on every response. Only an action that `can_flip` sees mirror images."""
    run = partial(_search_placements, search, can_flip)
    results = map_tasks(run, in_batches(responses, _CHUNK), n_jobs=n_jobs)
    return Poses(*(np.concatenate(arrays) for arrays in zip(*results, strict=True)))
