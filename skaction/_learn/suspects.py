"""Training samples that left-out models doubt."""

import numpy as np
from sklearn.utils import Bunch

from skaction._learn.familiarity import LeftOut

_MISLABELLED_ODDS = 8.0  # Of the most probable class against the sample's own.
_MISLABELLED_PROBABILITY = 0.5  # Least probability of that class.
_FENCE = 2.0  # Interquartile ranges below the lower quartile of familiarity.


def _is_unusual(familiarity: np.ndarray) -> np.ndarray:
    if np.isnan(familiarity).all():
        return np.zeros(len(familiarity), dtype=bool)
    lower, upper = np.nanquantile(familiarity, [0.25, 0.75])
    spread = max(upper - lower, np.nanstd(familiarity) / 2, 1e-6)
    return familiarity < lower - _FENCE * spread


def find_suspects(left_out: LeftOut, classes: np.ndarray) -> Bunch:
    """Return the fields that `skaction.inspection.suspect_samples` documents."""
    probabilities, actions = left_out.probabilities, left_out.actions
    own, best = probabilities[np.arange(len(actions)), actions], probabilities.max(axis=1)
    reasons = {  # In order of precedence.
        "empty": left_out.is_empty,
        "unusual": _is_unusual(left_out.familiarity),
        "mislabelled": (best > _MISLABELLED_ODDS * own) & (best > _MISLABELLED_PROBABILITY),
    }
    applies = np.array(list(reasons.values()))
    first_reason = applies.argmax(axis=0)
    order = np.lexsort((own, first_reason))
    indices = order[applies[:, order].any(axis=0)]
    suggestions = np.where(np.isnan(best), actions, probabilities.argmax(axis=1))
    return Bunch(
        indices=indices,
        reasons=np.array(list(reasons))[first_reason[indices]],
        labels=classes[actions[indices]],
        suggestions=classes[suggestions[indices]],
        probabilities=own[indices],
    )
