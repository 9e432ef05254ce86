"""The latent multi-class SVM of equation 10, by the concave-convex procedure.

Fixing the pose of each sample's true action makes the objective convex, and an upper
bound of itself. That problem is solved in the dual by coordinate ascent over a few cached
poses per sample and rival action, which the search keeps up to date. Whenever the true
objective has fallen, the true actions' poses are inferred again.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import uintp

from skaction._kernel import kernel
from skaction._parallel import progress

_N_CACHED_POSES = 4
_PASSES_PER_ROUND = 10
_STEPS_PER_VISIT = 3


@kernel
def _add_pose(
    features: tuple, weights: np.ndarray, i: int, action: int, slot: int, amount: float
) -> None:
    """Add `amount` times the features of a cached pose to its action's weights."""
    X, indices, values = features
    for j in range(X.shape[1]):
        weights[action, j] += amount * X[i, j]
    for j in range(indices.shape[3]):
        at = uintp(X.shape[1] + indices[i, action, slot, j])
        weights[action, at] += amount * values[i, action, slot, j]


@kernel
def _add_duals(features: tuple, y: np.ndarray, duals: np.ndarray, weights: np.ndarray) -> None:
    """Add the sum of ``dual * (features of the true pose - features of the rival)``."""
    for i in range(len(y)):
        total = 0.0
        for action in range(duals.shape[1]):
            for slot in range(duals.shape[2]):
                if action != y[i] and duals[i, action, slot] > 0:
                    total += duals[i, action, slot]
                    _add_pose(features, weights, i, action, slot, -duals[i, action, slot])
        _add_pose(features, weights, i, y[i], np.intp(0), total)


@kernel
def _ascend(
    features: tuple, y: np.ndarray, order: np.ndarray, duals: np.ndarray, weights: np.ndarray
) -> None:
    """Visit samples in `order`, moving dual mass from the slackest pose to the most violated.

    A sample's duals sum to its cost. What no rival holds rests with the true action.
    """
    X, indices, values = features
    n_features, (n_actions, n_slots, n_entries) = X.shape[1], indices.shape[1:]
    for i in order:
        for _ in range(_STEPS_PER_VISIT):
            high, low, to, to_slot, source, source_slot = -np.inf, np.inf, 0, 0, 0, 0
            for action in range(n_actions):
                dense = 0.0 if action == y[i] else 1.0
                for j in range(n_features):
                    dense += weights[action, j] * X[i, j]
                for slot in range(1 if action == y[i] else n_slots):
                    score = dense
                    for j in range(n_entries):
                        at = uintp(n_features + indices[i, action, slot, j])
                        score += weights[action, at] * values[i, action, slot, j]
                    if score > high:
                        high, to, to_slot = score, action, slot
                    if score < low and duals[i, action, slot] > 0:
                        low, source, source_slot = score, action, slot
            if high - low < 1e-9:
                break

            distance = 1e-12  # Squared, between the features of the two poses.
            for j in range(n_features if to != source else 0):
                distance += 2 * X[i, j] * X[i, j]
            for j in range(n_entries):
                a, b = values[i, to, to_slot, j], values[i, source, source_slot, j]
                is_shared = indices[i, to, to_slot, j] == indices[i, source, source_slot, j]
                distance += (a - b) * (a - b) if is_shared and to == source else a * a + b * b
            step = min((high - low) / distance, duals[i, source, source_slot])
            duals[i, source, source_slot] -= step
            duals[i, to, to_slot] += step
            _add_pose(features, weights, i, source, source_slot, step)
            _add_pose(features, weights, i, to, to_slot, -step)


@dataclass(frozen=True, eq=False)
class Solution:
    """The best weights found, the objective after each round, and whether it has settled."""

    weights: np.ndarray
    objectives: np.ndarray
    has_converged: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """To minimise ``|weights - centre|^2 / 2 + sum_i costs[i] * hinge_i``.

    Attributes
    ----------
    X : ndarray of shape (n_samples, n_features)
        The features that no pose changes. They meet the first columns of the weights.
    y, costs : ndarray of shape (n_samples,)
        Each sample's action, as an index, and the cost of its slack.
    centre, start : ndarray of shape (n_actions, n_weights)
        The weights that the penalty pulls towards, and those that choose the first poses.
    infer : callable or None
        Maps the remaining columns of the weights to the indices and values, each of shape
        (n_samples, n_actions, n_entries), of the features of the best poses. An index may
        appear at one entry only. `None` gives the SVM of Crammer and Singer.
    """

    X: np.ndarray
    y: np.ndarray
    costs: np.ndarray
    centre: np.ndarray
    start: np.ndarray
    infer: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]] | None = None


def solve(
    problem: Problem, *, max_iter: int, tol: float, rng: np.random.RandomState, verbose: int = 0
) -> Solution:
    """Descend until the duality gap is at most `tol` times the objective.

    The gap is taken with the true actions' poses fixed at their best.
    """
    X, y, costs, centre, infer = problem.X, problem.y, problem.costs, problem.centre, problem.infer
    (n_samples, n_features), n_actions = X.shape, len(centre)
    samples, actions = np.arange(n_samples), np.arange(n_actions)
    is_rival = y[:, None] != actions

    def evaluate(weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        indices = np.empty((n_samples, n_actions, 0), np.int32)
        indices, values = infer(weights[:, n_features:]) if infer else (indices, indices)
        scores = X @ weights[:, :n_features].T
        scores += (weights[actions[:, None], n_features + indices] * values).sum(axis=2)
        hinges = (scores + is_rival).max(axis=1) - scores[samples, y]
        return np.square(weights - centre).sum() / 2 + costs @ hinges, indices, values

    best = problem.start
    lowest, *poses = evaluate(best)
    n_slots = _N_CACHED_POSES if infer else 1
    indices, values = (np.repeat(array[:, :, None], n_slots, axis=2) for array in poses)
    values = values.astype(np.float32, copy=False)
    features = np.require(X, float, ["C", "W"]), indices, values
    duals = np.zeros(indices.shape[:3])
    duals[samples, y, 0] = costs
    objectives = [lowest]

    for _ in progress(range(max_iter), verbose, "Latent SVM"):
        weights = centre.copy()
        _add_duals(features, y, duals, weights)
        for _ in range(_PASSES_PER_ROUND):
            _ascend(features, y, rng.permutation(n_samples), duals, weights)
        shift = weights - centre
        bound = duals[is_rival].sum() - (shift * (centre + shift / 2)).sum()
        objective, new_indices, new_values = evaluate(weights)
        if objective < lowest:
            best, lowest = weights, objective
            indices[samples, y, 0] = new_indices[samples, y]
            values[samples, y, 0] = new_values[samples, y]
        objectives.append(objective)
        # An objective below the bound means that inferring the true poses again still pays.
        if abs(lowest - bound) <= tol * lowest:
            return Solution(best, np.array(objectives), has_converged=True)

        is_cached = (indices == new_indices[:, :, None]) & (values == new_values[:, :, None])
        i, action = np.nonzero(is_rival & ~is_cached.all(axis=3).any(axis=2))
        slot = duals[i, action].argmin(axis=1)
        indices[i, action, slot] = new_indices[i, action]
        values[i, action, slot] = new_values[i, action]
    return Solution(best, np.array(objectives), has_converged=False)
