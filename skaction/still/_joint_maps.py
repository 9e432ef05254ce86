"""Joints from a map: for each joint, the probability that it lies in each cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import softmax

from skaction._state import State, StoredState
from skaction.still._cell_network import CellNetwork, NeighbourhoodCode
from skaction.still._projection import cell_centres

_MAX_MAPS = 2000
_N_LOOKS = 128  # Components of a cell's looks. The later stages see the first half.
_N_BELIEFS = 64  # Components of where the joints around a cell seem to be.
_BELIEF_SIDE = 7
_N_LATER_STAGES = 2
_TARGET_SPREAD = 0.6  # In cells, as is the next.
_PRIOR_SPREAD = 1.0
_SHARPNESS = 1.5  # Of the probabilities whose mean is the estimate, so that the main peak counts.
_CORRECTION_PENALTY = 0.3

_learn_first = partial(CellNetwork.learn, n_hidden=96, n_epochs=4, rate=0.04)
_learn_later = partial(CellNetwork.learn, n_hidden=64, n_epochs=2, rate=0.02)


def _blobs(joints: np.ndarray, grid: tuple[int, ...], spread: float) -> np.ndarray:
    """Return a Gaussian (n_maps, n_joints, n_cells) on each joint; zeros for an unknown one."""
    offsets = (cell_centres(grid) - joints.clip(0, 1)[:, :, None]) * grid[::-1] / spread
    # The cap keeps tiny floats, which are slow, out of the products.
    blobs = np.nan_to_num(np.exp(-0.5 * np.square(offsets).sum(axis=3).clip(max=40)))
    return (blobs / (blobs.sum(axis=2, keepdims=True) + 1e-30)).astype(np.float32)


def _as_map(logits: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
    """Return what the next stage sees: the root of each joint's probability in each cell."""
    return np.sqrt(softmax(logits, axis=1) + np.float32(1e-12)).T.reshape(*grid, -1)


def _mean_places(logits: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
    return softmax(_SHARPNESS * logits, axis=-1) @ cell_centres(grid)


def _later_inputs(code: NeighbourhoodCode, beliefs: np.ndarray, looks: np.ndarray) -> np.ndarray:
    return np.hstack([code(beliefs), looks[:, : _N_LOOKS // 2]])


@dataclass(frozen=True, eq=False)
class JointLocator:
    """Finds each joint by its looks, and then again by where the others seem to be."""

    codes: list[NeighbourhoodCode]  # Of the map, and then of each stage's beliefs but the last's.
    networks: list[CellNetwork]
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
        annotated = rng.permutation(annotated)[:_MAX_MAPS]
        maps, joints, grid = (
            [maps[i] for i in annotated.tolist()],
            joints[annotated],
            maps[0].shape[:2],
        )
        targets = _blobs(joints, grid, _TARGET_SPREAD)
        log_priors = np.log(_blobs(joints, grid, _PRIOR_SPREAD).mean(axis=0) + 1e-4) / 2

        # A cell of a network's map has many channels, and knows its surroundings already.
        side = 3 if maps[0].shape[2] < _N_LOOKS else 1
        codes = [NeighbourhoodCode.learn(maps, side, _N_LOOKS, rng)]
        looks = np.stack([codes[0](dense) for dense in maps])
        networks = [_learn_first(looks, targets, log_priors, rng)]
        logits = [networks[0](own) for own in looks]
        for _ in range(_N_LATER_STAGES):
            beliefs = [_as_map(own, grid) for own in logits]
            codes.append(NeighbourhoodCode.learn(beliefs, _BELIEF_SIDE, _N_BELIEFS, rng))
            pairs = zip(beliefs, looks, strict=True)
            inputs = np.stack([_later_inputs(codes[-1], *pair) for pair in pairs])
            networks.append(_learn_later(inputs, targets, log_priors, rng))
            logits = [networks[-1](own) for own in inputs]

        found = _mean_places(np.array(logits), grid)
        corrections, bias = regress_joints(
            found.reshape(len(found), -1), joints - found, _CORRECTION_PENALTY
        )
        return cls(codes, networks, corrections, bias)

    def __call__(self, dense: np.ndarray) -> np.ndarray:
        """Return each joint's (x, y) as shares of the picture."""
        grid, looks = dense.shape[:2], self.codes[0](dense)
        logits = self.networks[0](looks)
        for code, network in zip(self.codes[1:], self.networks[1:], strict=True):
            logits = network(_later_inputs(code, _as_map(logits, grid), looks))
        found = _mean_places(logits, grid)
        return found + self.corrections @ found.ravel() + self.bias

    def state(self) -> State:
        state = {"joint_maps.corrections": self.corrections, "joint_maps.bias": self.bias}
        for i, (code, network) in enumerate(zip(self.codes, self.networks, strict=True)):
            state |= code.state(f"joint_maps.{i}.code") | network.state(f"joint_maps.{i}")
        return state

    @classmethod
    def restore(
        cls, state: StoredState, map_shape: tuple[int, ...], n: int
    ) -> "JointLocator | None":
        """Read the locator of `n` joints, if there is one."""
        if "joint_maps.bias" not in state:
            return None
        n_rows, n_columns, n_channels = map_shape
        codes = [NeighbourhoodCode.restore(state, "joint_maps.0.code", n_channels)]
        n_inputs = [len(codes[0])]
        for i in range(1, _N_LATER_STAGES + 1):
            codes.append(NeighbourhoodCode.restore(state, f"joint_maps.{i}.code", n))
            n_inputs.append(len(codes[i]) + min(len(codes[0]), _N_LOOKS // 2))
        return cls(
            codes=codes,
            networks=[
                CellNetwork.restore(state, f"joint_maps.{i}", count, n, n_rows * n_columns)
                for i, count in enumerate(n_inputs)
            ],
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
