"""Find the person in a picture that has no box."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import softmax

from skaction._state import State, StoredState
from skaction.still._cell_network import NeighbourhoodCode
from skaction.still._projection import cell_centres

# The windows that are tried, at every place. All lengths are shares of the picture, as (x, y).
_WIDTHS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.8)
_HEIGHTS = (0.4, 0.53, 0.67, 0.8, 0.93)
_STEPS = (1 / 10, 1 / 15)
_CENTRE_SPREAD = (0.15, 0.12)  # How far from the middle a person usually is.
_PERSON_SPREAD = (0.22, 0.35)  # The blur that stands in for an unknown box.
_SHARPNESS = 18.0  # From a window's correlation with the scores to its log-probability.
_ASPECT_SPREAD = 0.3  # Of the logarithm of a person's width over their height.
_SAME_PERSON = 0.3  # The least correlation between two windows' patterns.
_PENALTY = 1e-3
_N_COMPONENTS, _N_RECTIFIERS = 48, 128


def _inside(boxes: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
    """Tell for each of `boxes` (n, 4) which cells it holds."""
    centres = cell_centres(grid)
    is_between = (centres > boxes[:, None, :2]) & (centres < boxes[:, None, 2:])
    return is_between[..., 0] & is_between[..., 1]


def _unit_contrast(rows: np.ndarray) -> np.ndarray:
    rows = rows - rows.mean(axis=-1, keepdims=True)
    return rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-6)


def _cell_rows(code: NeighbourhoodCode, mixtures: np.ndarray, dense: np.ndarray) -> np.ndarray:
    """Return each cell's code, followed by rectified random mixtures of it."""
    components = code(dense) / np.float32(np.sqrt(len(code)))
    return np.hstack([components, np.maximum(components @ mixtures, 0)])


@lru_cache(maxsize=4)
def _windows(grid: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return every window's corners, its pattern on the cells, and the log of its prior."""
    corners = []
    for width, height in itertools.product(_WIDTHS, _HEIGHTS):
        lefts, tops = (
            np.arange(0, 1.001 - width, _STEPS[0]),
            np.arange(0, 1.001 - height, _STEPS[1]),
        )
        corners += [(x, y, x + width, y + height) for x, y in itertools.product(lefts, tops)]
    boxes = np.array(corners)
    offsets = ((boxes[:, :2] + boxes[:, 2:]) / 2 - 0.5) / _CENTRE_SPREAD
    patterns = _unit_contrast(_inside(boxes, grid).astype(np.float32))
    return boxes, patterns, -0.5 * np.square(offsets).sum(axis=1)


@dataclass(frozen=True, eq=False)
class PersonLocator:
    """Scores how much each cell looks like a person, and fits a window to those scores."""

    code: NeighbourhoodCode
    mixtures: np.ndarray  # (len(code), n_rectifiers)
    weights: np.ndarray

    @classmethod
    def learn(
        cls, maps: Sequence[np.ndarray], boxes: np.ndarray, rng: np.random.Generator
    ) -> "PersonLocator":
        """Learn from maps, and the person's box in each as shares of it.

        A box may be NaN. Photographers put their subject near the middle, so what sets the middle
        of many pictures apart from their edges is still the person, wherever one stands.
        """
        grid = maps[0].shape[:2]
        targets = _inside(boxes, grid).astype(np.float32)
        offsets = (cell_centres(grid) - 0.5) / _PERSON_SPREAD
        targets[np.isnan(boxes).any(axis=1)] = np.exp(-0.5 * np.square(offsets).sum(axis=1))

        code = NeighbourhoodCode.learn(maps, side=3, n_axes=_N_COMPONENTS, rng=rng)
        mixtures = rng.standard_normal((len(code), _N_RECTIFIERS), dtype=np.float32) / 2
        n = sum(mixtures.shape)
        scatter, products = _PENALTY * targets.size * np.eye(n), np.zeros(n)
        for dense, target in zip(maps, targets, strict=True):
            cells = _cell_rows(code, mixtures, dense)
            cells -= cells.mean(axis=0)
            scatter += cells.T @ cells
            products += target @ cells
        return cls(code, mixtures, np.linalg.solve(scatter, products).astype(np.float32))

    def _log_probabilities(self, dense: np.ndarray) -> np.ndarray:
        _, patterns, log_priors = _windows(dense.shape[:2])
        scores = _cell_rows(self.code, self.mixtures, dense) @ self.weights
        return _SHARPNESS * (patterns @ _unit_contrast(scores)) + log_priors

    def __call__(self, dense: np.ndarray) -> np.ndarray:
        """Return the person's (x0, y0, x1, y1) as shares: the mean of the likely windows."""
        return softmax(self._log_probabilities(dense)) @ _windows(dense.shape[:2])[0]

    def single_out(self, dense: np.ndarray, usual_aspect: float) -> np.ndarray:
        """Return the box of one person, where the mean of all windows might span several.

        `usual_aspect` is the logarithm of a person's width over their height, both as shares.
        """
        boxes, patterns, _ = _windows(dense.shape[:2])
        widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
        oddness = (np.log(widths / heights) - usual_aspect) / _ASPECT_SPREAD
        weights = softmax(self._log_probabilities(dense) - 0.5 * np.square(oddness))
        best = weights.argmax()
        is_near = patterns @ patterns[best] > _SAME_PERSON
        is_near[best] = True  # On a tiny map, a window may have no pattern.
        weights *= is_near
        return weights @ boxes / weights.sum()

    def state(self) -> State:
        state = {"locator.mixtures": self.mixtures, "locator.weights": self.weights}
        return state | self.code.state("locator.code")

    @classmethod
    def restore(cls, state: StoredState, n_channels: int) -> "PersonLocator | None":
        if "locator.weights" not in state:
            return None
        code = NeighbourhoodCode.restore(state, "locator.code", n_channels)
        mixtures = state.array("locator.mixtures", (len(code), None), np.float32)
        weights = state.array("locator.weights", (sum(mixtures.shape),), np.float32)
        return cls(code, mixtures, weights)
