"""Joints from a map: for each joint, the probability that it lies in each cell."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from skaction._state import State, StoredState
from skaction.still._projection import NeighbourhoodCode, cell_centres

_MAX_VALUES = 140_000_000  # In the cells and codes of the maps that are learned from.
_MAX_MAPS = 2000
# The side and the number of components of the neighbourhoods that each stage sees.
_STAGES = ((5, 128), (7, 96))
_TARGET_SPREAD = 0.6  # In cells, as is the next.
_PRIOR_SPREAD = 1.0
_WHITENING_FLOOR = 0.02  # Of the mean variance.
_PENALTY = 30.0
_N_STEPS = 18
_SHARPNESS = 2.0  # Of the probabilities whose mean is the estimate, so that the main peak counts.
_CORRECTION_PENALTY = 0.3


def _cell_rows(code: NeighbourhoodCode, dense: np.ndarray) -> np.ndarray:
    return np.hstack([dense.reshape(-1, dense.shape[2]), code(dense)])


def _blobs(joints: np.ndarray, grid: tuple[int, ...], spread: float) -> np.ndarray:
    """Return a Gaussian (n_maps, n_joints, n_cells) on each joint; zeros for an unknown one."""
    offsets = (cell_centres(grid) - joints.clip(0, 1)[:, :, None]) * grid[::-1] / spread
    # The cap keeps tiny floats, which are slow, out of the products.
    blobs = np.nan_to_num(np.exp(-0.5 * np.square(offsets).sum(axis=3).clip(max=40)))
    return (blobs / (blobs.sum(axis=2, keepdims=True) + 1e-30)).astype(np.float32)


def _fit_softmax(
    rows: np.ndarray, targets: np.ndarray, log_priors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights (n_joints, n_features) that make the targets most likely, and logits.

    `rows` has the cells of all maps, and is overwritten. The search runs in whitened coordinates,
    where a few steps suffice.
    """
    n_maps, n_joints, n_cells = targets.shape
    rows -= rows.mean(axis=0, dtype=np.float64).astype(np.float32)
    scale = 1 / (np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(rows)) + np.float32(1e-6))
    rows *= scale
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    whitening = (axes / np.sqrt(np.abs(variances) + _WHITENING_FLOOR)).T.astype(np.float32)
    targets = np.ascontiguousarray(targets.swapaxes(0, 1))
    is_known = targets.sum(axis=2, keepdims=True)

    def weights_and_logits(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = flat.reshape(n_joints, -1).astype(np.float32) @ whitening
        return weights, (weights @ rows.T).reshape(n_joints, n_maps, n_cells) + log_priors[:, None]

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        log_probabilities = log_softmax(weights_and_logits(flat)[1], axis=2)
        errors = (is_known * np.exp(log_probabilities) - targets).reshape(n_joints, -1)
        loss = _PENALTY * flat @ flat - np.sum(targets * log_probabilities, dtype=float)
        gradient = 2 * _PENALTY * flat + (errors @ rows @ whitening.T).ravel()
        return loss / n_maps, gradient / n_maps

    start = np.zeros(n_joints * rows.shape[1])
    options = {"maxiter": _N_STEPS}
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    weights, logits = weights_and_logits(best.x)
    return weights * scale, logits.swapaxes(0, 1)


@dataclass(frozen=True, eq=False)
class _Stage:
    """Scores each cell of a map as the place of each joint."""

    code: NeighbourhoodCode
    weights: np.ndarray  # (n_joints, n_channels + len(code))
    log_priors: np.ndarray  # (n_joints, n_cells)

    @classmethod
    def learn(
        cls, maps: list[np.ndarray], joints: np.ndarray, code: NeighbourhoodCode
    ) -> tuple["_Stage", np.ndarray]:
        """Return a stage, and its logits (n_maps, n_joints, n_cells) for these maps."""
        grid = maps[0].shape[:2]
        rows = np.empty((len(maps), math.prod(grid), maps[0].shape[2] + len(code)), np.float32)
        for own, dense in zip(rows, maps, strict=True):
            own[:] = _cell_rows(code, dense)
        log_priors = np.log(_blobs(joints, grid, _PRIOR_SPREAD).mean(axis=0) + 1e-4) / 2
        targets = _blobs(joints, grid, _TARGET_SPREAD)
        weights, logits = _fit_softmax(rows.reshape(-1, rows.shape[2]), targets, log_priors)
        return cls(code, weights, log_priors), logits

    def __call__(self, dense: np.ndarray) -> np.ndarray:
        return self.weights @ _cell_rows(self.code, dense).T + self.log_priors


def _as_map(logits: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
    """Return what the next stage sees: the root of each joint's probability in each cell."""
    return np.sqrt(softmax(logits, axis=1) + np.float32(1e-12)).T.reshape(*grid, -1)


def _mean_places(logits: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
    return softmax(_SHARPNESS * logits, axis=-1) @ cell_centres(grid)


@dataclass(frozen=True, eq=False)
class JointLocator:
    """Finds each joint by its looks, and then again by where the others seem to be."""

    stages: list[_Stage]
    corrections: np.ndarray  # (n_joints, 2, 2 n_joints)
    bias: np.ndarray  # (n_joints, 2); NaN for a joint that was never seen.

    @classmethod
    def learn(
        cls, maps: Sequence[np.ndarray], joints: np.ndarray, rng: np.random.Generator
    ) -> "JointLocator | None":
        """Learn from maps and their joints, as shares or NaN. Without any, return `None`."""
        annotated = np.flatnonzero(np.isfinite(joints).any(axis=(1, 2)))
        if not len(annotated):
            return None
        n_values = maps[0].size + maps[0][..., 0].size * 2 * _STAGES[0][1]
        annotated = rng.permutation(annotated)[: min(_MAX_MAPS, _MAX_VALUES // n_values + 1)]
        inputs, joints, grid = (
            [maps[i] for i in annotated.tolist()],
            joints[annotated],
            maps[0].shape[:2],
        )
        stages = []
        for side, n_axes in _STAGES:
            code = NeighbourhoodCode.learn(inputs, side, n_axes, rng)
            stage, logits = _Stage.learn(inputs, joints, code)
            stages.append(stage)
            inputs = [_as_map(own, grid) for own in logits]
        found = _mean_places(logits, grid)
        corrections, bias = regress_joints(
            found.reshape(len(found), -1), joints - found, _CORRECTION_PENALTY
        )
        return cls(stages, corrections, bias)

    def __call__(self, dense: np.ndarray) -> np.ndarray:
        """Return each joint's (x, y) as shares of the picture."""
        grid, (first, *others) = dense.shape[:2], self.stages
        logits = first(dense)
        for stage in others:
            logits = stage(_as_map(logits, grid))
        found = _mean_places(logits, grid)
        return found + self.corrections @ found.ravel() + self.bias

    def state(self) -> State:
        state = {"joint_maps.corrections": self.corrections, "joint_maps.bias": self.bias}
        for i, stage in enumerate(self.stages):
            state |= stage.code.state(f"joint_maps.{i}.code")
            state[f"joint_maps.{i}.weights"] = stage.weights
            state[f"joint_maps.{i}.log_priors"] = stage.log_priors
        return state

    @classmethod
    def restore(
        cls, state: StoredState, map_shape: tuple[int, ...], n: int
    ) -> "JointLocator | None":
        """Read the locator of `n` joints, if there is one."""
        if "joint_maps.bias" not in state:
            return None
        n_rows, n_columns, n_channels = map_shape
        stages = []
        for i in range(len(_STAGES)):
            name = f"joint_maps.{i}"
            code = NeighbourhoodCode.restore(state, f"{name}.code", n_channels)
            weights = state.array(f"{name}.weights", (n, n_channels + len(code)), np.float32)
            log_priors = state.array(f"{name}.log_priors", (n, n_rows * n_columns), np.float32)
            stages.append(_Stage(code, weights, log_priors))
            n_channels = n
        return cls(
            stages=stages,
            corrections=state.array("joint_maps.corrections", (n, 2, 2 * n), float),
            bias=state.array("joint_maps.bias", (n, 2), float, allow=np.nan),
        )


def regress_joints(
    inputs: np.ndarray, targets: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Fit ridge regressions to `targets` (n, n_joints, 2), each where its joint is known.

    Returns the weights (n_joints, 2, n_inputs) and the bias, which is NaN for an unseen joint.
    """
    is_known = np.isfinite(targets[..., 0])
    weights = np.zeros((*targets.shape[1:], inputs.shape[1]))
    bias = np.full(targets.shape[1:], np.nan)
    for joint in np.flatnonzero(is_known.any(axis=0)):
        X, y = inputs[is_known[:, joint]], targets[is_known[:, joint], joint]
        centre = X.mean(axis=0)
        X = X - centre
        weights[joint] = np.linalg.solve(X.T @ X + penalty * np.eye(len(centre)), X.T @ y).T
        bias[joint] = y.mean(axis=0) - weights[joint] @ centre
    return weights, bias
