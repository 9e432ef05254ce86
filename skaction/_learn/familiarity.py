"""Answer "unknown" for what resembles none of the training classes."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from sklearn.utils import check_scalar

from skaction._state import State, StoredState

UNKNOWN = "unknown"


def check_reject(reject: float) -> None:
    """Refuse a value of the parameter `reject` that is no share."""
    if not 0 <= check_scalar(reject, "reject", Real) < 1:
        raise ValueError(f"reject must be at least 0 and less than 1, got {reject}.")


@dataclass(frozen=True, eq=False)
class LeftOut:
    """What models that had not seen a training sample made of it. NaN where that is unknown.

    Attributes
    ----------
    actions : ndarray of shape (n_samples,)
        Index of each sample's own class.
    probabilities : ndarray of shape (n_samples, n_classes)
        As from `predict_proba`.
    familiarity : ndarray of shape (n_samples,)
        As from `score_samples`.
    is_empty : ndarray of shape (n_samples,)
        Whether the sample shows nothing: a clip without motion, or a blank photo.
    """

    actions: np.ndarray
    probabilities: np.ndarray
    familiarity: np.ndarray
    is_empty: np.ndarray

    def state(self) -> State:
        return {f"left_out.{name}": value for name, value in vars(self).items()}

    @classmethod
    def restore(cls, state: StoredState, n_classes: int) -> "LeftOut | None":
        """Read the entries of a model file. One of format 1 has none."""
        if "left_out.actions" not in state:
            return None
        actions = state.indices("left_out.actions", (None,), n_classes)
        shape = (len(actions), n_classes)
        return cls(
            actions=actions,
            probabilities=state.array("left_out.probabilities", shape, float, allow=np.nan),
            familiarity=state.array("left_out.familiarity", actions.shape, float, allow=np.nan),
            is_empty=state.array("left_out.is_empty", actions.shape, np.uint8).astype(bool),
        )


def rejection_threshold(left_out: LeftOut | None, reject: float) -> float:
    """Return the familiarity below which the share `reject` of left-out samples lies."""
    check_reject(reject)
    if reject == 0:
        return -np.inf
    if left_out is None or np.isnan(left_out.familiarity).all():
        raise ValueError(
            "reject needs the scores of left-out training samples, and this model has none. "
            "Fit it again, with at least two samples of a class."
        )
    return float(np.nanquantile(left_out.familiarity, reject))


def with_unknown(labels: np.ndarray, is_unknown: np.ndarray) -> np.ndarray:
    """Return `labels` with "unknown" in some places. Labels that are no text become objects."""
    if labels.dtype.kind != "U":
        labels = labels.astype(object)
    return np.where(is_unknown, UNKNOWN, labels)
