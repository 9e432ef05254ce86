"""A small network that tells, for each of some targets, in which cell of a map it lies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from skaction._learn.projection import Projection
from skaction._learn.unsupervised import half_whitened_axes
from skaction._state import State, StoredState
from skaction.features._base import MAX_GRID
from skaction.features._pooling import neighbourhoods
from skaction.still._projection import learn_projection, project

_MAX_CODE_CHANNELS = 48
_MAX_CODE_MAPS = 64

_BATCH_SIZE = 16  # Maps.
_MIN_STEPS = 100
_DECAY = 0.02  # Of the weights, beside a step of about 1.
# Adam's shares of the newest gradient in its running mean, and in that of its square.
_MEAN_RATE, _SQUARE_RATE = 0.1, 0.01


@dataclass(frozen=True, eq=False)
class NeighbourhoodCode:
    """Describes each cell by the leading components of its surroundings."""

    channels: Projection | None
    side: int
    components: Projection

    @classmethod
    def learn(
        cls, maps: Sequence[np.ndarray], side: int, n_axes: int, rng: np.random.Generator
    ) -> "NeighbourhoodCode":
        channels = learn_projection(maps, _MAX_CODE_CHANNELS, rng) if side > 1 else None
        chosen = rng.permutation(len(maps))[:_MAX_CODE_MAPS]
        rows = np.concatenate([neighbourhoods(project(maps[i], channels), side) for i in chosen])
        mean, axes = half_whitened_axes(rows.reshape(-1, rows.shape[2]), n_axes)
        axes = np.ascontiguousarray(axes)
        return cls(channels, side, Projection(axes, mean @ axes))

    def __len__(self) -> int:
        return len(self.components.offset)

    def __call__(self, dense: np.ndarray) -> np.ndarray:
        """Return one row for each cell."""
        around = neighbourhoods(project(dense, self.channels), self.side)
        return project(around, self.components).reshape(-1, len(self))

    def state(self, name: str) -> State:
        state = {f"{name}.side": self.side} | self.components.state(f"{name}.components")
        if self.channels is not None:
            state |= self.channels.state(f"{name}.channels")
        return state

    @classmethod
    def restore(cls, state: StoredState, name: str, n_channels: int) -> "NeighbourhoodCode":
        side = int(state.array(f"{name}.side", (), np.intp, low=1, high=MAX_GRID))
        channels = Projection.restore(state, f"{name}.channels", n_channels)
        depth = n_channels if channels is None else len(channels.offset)
        components = Projection.restore(state, f"{name}.components", side * side * depth)
        if components is None or side % 2 == 0:
            raise ValueError(f"{name} is no code of neighbourhoods")
        return cls(channels, side, components)


@dataclass(frozen=True, eq=False)
class CellNetwork:
    """One layer of rectifiers, which scores every cell alike but for the biases of its place."""

    hidden_weights: np.ndarray  # (n_inputs, n_hidden)
    hidden_biases: np.ndarray  # (n_cells, n_hidden)
    output_weights: np.ndarray  # (n_targets, n_hidden)
    log_priors: np.ndarray  # (n_targets, n_cells)

    @classmethod
    def learn(
        cls,
        inputs: np.ndarray,
        targets: np.ndarray,
        log_priors: np.ndarray,
        rng: np.random.Generator,
        *,
        n_hidden: int,
        n_epochs: int,
        rate: float,
    ) -> "CellNetwork":
        """Make `targets` likely under the softmax over the cells, by Adam (Kingma and Ba, 2015).

        `inputs` is (n_maps, n_cells, n_inputs). `targets` (n_maps, n_targets, n_cells) sums to 1
        over the cells, or to 0 where nothing is known.
        """
        n_maps, n_cells, n_inputs = inputs.shape
        start = rng.standard_normal((n_inputs, n_hidden), dtype=np.float32)
        network = cls(
            hidden_weights=start / np.float32(2 * math.sqrt(n_inputs)),
            hidden_biases=np.zeros((n_cells, n_hidden), np.float32),
            output_weights=np.zeros((len(log_priors), n_hidden), np.float32),
            log_priors=log_priors,
        )
        weights = network.hidden_weights, network.hidden_biases, network.output_weights
        means, squares = ([np.zeros_like(own) for own in weights] for _ in range(2))
        n_steps = max(n_epochs * n_maps // _BATCH_SIZE, _MIN_STEPS)
        order = np.resize(rng.permutation(n_maps), (n_steps, min(_BATCH_SIZE, n_maps)))
        for step, batch in enumerate(order):
            warm_up = math.sqrt(1 - (1 - _SQUARE_RATE) ** (step + 1))
            size = rate * warm_up * (1 - step / n_steps)
            gradients = network.gradients(inputs[batch], targets[batch])
            for own, gradient, mean, square in zip(weights, gradients, means, squares, strict=True):
                mean += _MEAN_RATE * (gradient - mean)
                square += _SQUARE_RATE * (gradient * gradient - square)
                own -= size * (mean / (np.sqrt(square) + 1e-8) + _DECAY * own)
        return network

    def _hidden(self, inputs: np.ndarray) -> np.ndarray:
        hidden = inputs @ self.hidden_weights
        hidden += self.hidden_biases
        return np.maximum(hidden, 0, out=hidden)

    def _logits(self, hidden: np.ndarray) -> np.ndarray:
        return self.output_weights @ hidden.swapaxes(-1, -2) + self.log_priors

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """Return the logits (..., n_targets, n_cells) of `inputs` (..., n_cells, n_inputs)."""
        return self._logits(self._hidden(inputs))

    def gradients(self, inputs: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
        """Return the gradient of the summed cross entropy by each of the first three fields."""
        hidden = self._hidden(inputs)
        errors = softmax(self._logits(hidden), axis=2) * targets.sum(axis=2, keepdims=True)
        errors -= targets
        hidden_errors = errors.swapaxes(1, 2) @ self.output_weights
        hidden_errors *= hidden > 0
        return [
            (inputs.swapaxes(1, 2) @ hidden_errors).sum(axis=0),
            hidden_errors.sum(axis=0),
            (errors @ hidden).sum(axis=0),
        ]

    def state(self, name: str) -> State:
        return {f"{name}.{field}": value for field, value in vars(self).items()}

    @classmethod
    def restore(
        cls, state: StoredState, name: str, n_inputs: int, n_targets: int, n_cells: int
    ) -> "CellNetwork":
        hidden_weights = state.array(f"{name}.hidden_weights", (n_inputs, None), np.float32)
        n_hidden = hidden_weights.shape[1]
        return cls(
            hidden_weights=hidden_weights,
            hidden_biases=state.array(f"{name}.hidden_biases", (n_cells, n_hidden), np.float32),
            output_weights=state.array(f"{name}.output_weights", (n_targets, n_hidden), np.float32),
            log_priors=state.array(f"{name}.log_priors", (n_targets, n_cells), np.float32),
        )
