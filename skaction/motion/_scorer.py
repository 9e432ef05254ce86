"""From what was seen in a clip to class scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils.extmath import softmax

from skaction._state import State, StoredState
from skaction.motion._bags import Bag, appearances_of
from skaction.motion._cells import Cells
from skaction.motion._counts import Histograms, count, normalise
from skaction.motion._field import Appearance
from skaction.motion._looks import Looks
from skaction.motion._strangeness import Strangeness
from skaction.motion._training import TrainingClips

POOLINGS = ("ridge", "mean")
_SMALLEST = 1e-300  # Stands for a probability of zero, whose logarithm is no number.


class Seen(NamedTuple):
    """Some clips, as a scorer takes them."""

    counts: csr_matrix  # (n_clips, n_cells)
    appearances: Sequence[Appearance | None]

    @property
    def is_moving(self) -> np.ndarray:
        return np.diff(self.counts.indptr) > 0


class Evidence(NamedTuple):
    """What each cue says of some clips, as arrays (n_clips, n_classes).

    With "ridge" pooling their sum is the logit less the log prior, and with "mean" the probability.
    """

    motion: np.ndarray
    appearance: np.ndarray
    likeness: np.ndarray  # (n_clips,): in appearance, to the nearest training clip.


@dataclass(frozen=True, eq=False, kw_only=True)
class Weights:
    """What was learned."""

    pooling: str
    cells: np.ndarray  # (n_cells, n_classes)
    intercept: np.ndarray  # (n_classes,)
    sharpness: float = 1.0  # The factor that all these have, over scores from about 0 to 1.
    # For the likeness to each training clip, (n_clips, n_classes). With `cells` they judge a clip
    # that moves. The "still" ones judge by appearance alone a clip that does not.
    looks: np.ndarray | None = None
    still_looks: np.ndarray | None = None
    still_intercept: np.ndarray | None = None
    appearance_weight: float = 0.0

    def state(self) -> State:
        return {f"weights.{name}": value for name, value in vars(self).items()}

    @classmethod
    def restore(cls, state: StoredState, clips: TrainingClips, n_classes: int) -> "Weights":
        pooling = state.value("weights.pooling", str)
        if pooling not in POOLINGS:
            raise ValueError(f"weights.pooling is {pooling!r}")
        shape, low = (clips.views[0].shape[1], n_classes), 0 if pooling == "mean" else -np.inf
        weights = cls(
            pooling=pooling,
            cells=state.array("weights.cells", shape, np.float32, low=low),
            intercept=state.array("weights.intercept", (n_classes,), float),
            sharpness=state.number("weights.sharpness", low=1e-9),
        )
        if "weights.looks" not in state or clips.looks is None:
            return weights
        shape = (len(clips.actions), n_classes)
        return replace(
            weights,
            looks=state.array("weights.looks", shape, float),
            still_looks=state.array("weights.still_looks", shape, float),
            still_intercept=state.array("weights.still_intercept", (n_classes,), float),
            appearance_weight=state.number("weights.appearance_weight", low=0),
        )


class Scorer:
    """Applies the weights, with what follows from the training clips.

    Attributes
    ----------
    weights : Weights
    priors : ndarray of shape (n_classes,)
    """

    def __init__(
        self, weights: Weights, cells: Cells, clips: TrainingClips, priors: np.ndarray
    ) -> None:
        self.weights, self.priors = weights, priors
        self._cells, self._clips = cells, clips
        self._looks: Looks | None = None if weights.looks is None else clips.looks
        self._knows_stillness = bool(clips.is_posture.any())

        # Its product with a training clip's histogram is 1 on average.
        moving = np.flatnonzero(~clips.is_empty)
        total = Histograms(clips.views, moving).weights(np.ones((len(moving), 1)))[:, 0]
        self._typical = total * np.float32(len(moving) / max(np.square(total).sum(), 1))

        # The probabilities of a clip without points, before its appearance is seen.
        self._when_still = priors
        if empty_weight := (clips.weights * clips.is_empty).sum():
            n_clips = np.bincount(clips.actions, clips.weights, len(priors))
            n_empty = np.bincount(clips.actions, clips.weights * clips.is_empty, len(priors))
            self._when_still = priors * (n_empty + empty_weight / n_clips.sum()) / (n_clips + 1)

    def apply(
        self, method: Callable[["Scorer", Seen], np.ndarray], bags: Sequence[Bag]
    ) -> np.ndarray:
        """Count the points of some bags, and return what one of the methods below makes of them."""
        return method(self, Seen(count(self._cells, bags), appearances_of(bags)))

    def _appearance_evidence(self, seen: Seen) -> tuple[np.ndarray, np.ndarray]:
        """Return the evidence, and each clip's likeness to the nearest training clip."""
        weights, n_clips = self.weights, seen.counts.shape[0]
        if self._looks is None:
            return np.zeros((n_clips, len(self.priors))), np.zeros(n_clips)
        likeness = self._looks.similarities(seen.appearances)
        is_blank = np.array([appearance is None for appearance in seen.appearances])
        rows = likeness[:, None]  # Multiplied one by one, so that a batch rounds as a stream does.
        of_moving, of_still = (rows @ weights.looks)[:, 0], (rows @ weights.still_looks)[:, 0]
        of_still = (of_still + weights.still_intercept) * ~is_blank[:, None]
        return np.where(seen.is_moving[:, None], of_moving, of_still), likeness.max(axis=1)

    def evidence(self, seen: Seen) -> Evidence:
        """Return the evidence of whole clips."""
        motion = normalise(seen.counts, self.weights.pooling) @ self.weights.cells
        motion = motion + np.outer(seen.is_moving, self.weights.intercept)
        return Evidence(motion, *self._appearance_evidence(seen))

    def logits(self, evidence: np.ndarray) -> np.ndarray:
        """Return scores whose softmax is the probabilities; those of no evidence are the priors."""
        if self.weights.pooling == "ridge":
            return evidence + _log(self.priors)
        return _log(np.where(evidence.any(axis=1, keepdims=True), evidence, self.priors))

    def probabilities(self, evidence: np.ndarray) -> np.ndarray:
        return softmax(self.logits(evidence))

    def clip_logits(self, seen: Seen) -> np.ndarray:
        """Return the logits of whole clips."""
        return self._clip_logits(seen, self.evidence(seen))

    def _clip_logits(self, seen: Seen, evidence: Evidence) -> np.ndarray:
        of_moving = self.logits(evidence.motion + evidence.appearance)
        of_still = evidence.appearance + _log(self._when_still)
        return np.where(seen.is_moving[:, None], of_moving, of_still)

    def frame_probabilities(self, seen: Seen) -> np.ndarray:
        """Return the probabilities that single frames suggest; the priors if nothing moves.

        A frame fills few cells, so the terms that do not come from cells are scaled down to match.
        """
        histograms = normalise(seen.counts, self.weights.pooling)
        rest = self.weights.intercept + self._appearance_evidence(seen)[0]
        share = histograms @ self._typical
        return self.probabilities(histograms @ self.weights.cells + share[:, None] * rest)

    @cached_property
    def _strangeness(self) -> Strangeness:
        return Strangeness(self._clips, self._cells.regions)

    def familiarity(self, seen: Seen) -> np.ndarray:
        """Return how much whole clips resemble one of the classes."""
        return self.logits_and_familiarity(seen)[:, -1]

    def logits_and_familiarity(self, seen: Seen) -> np.ndarray:
        """Return the logits of whole clips, followed by a column of their familiarity."""
        evidence = self.evidence(seen)
        scores = (evidence.motion + evidence.appearance) / self.weights.sharpness
        of_moving = moving_familiarity(scores, self._strangeness.of(*seen))
        of_still = still_familiarity(evidence.likeness, self._knows_stillness)
        familiarity = np.where(seen.is_moving, of_moving, of_still)
        return np.column_stack([self._clip_logits(seen, evidence), familiarity])


def moving_familiarity(scores: np.ndarray, strangeness: np.ndarray) -> np.ndarray:
    """Return the familiarity of clips with motion, from their classes' scores. It is positive."""
    return np.exp(scores.max(axis=1) - strangeness)


def still_familiarity(likeness: np.ndarray, knows_stillness: bool) -> np.ndarray:
    """Return the familiarity of clips without motion, from their likeness to a training clip."""
    return likeness if knows_stillness else likeness - 2


def _log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, _SMALLEST, dtype=float))
