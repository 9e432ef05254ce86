"""Checks of parameters and labels that both systems share."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_random_state, check_scalar, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

RandomStateLike = int | np.random.RandomState | None

# Training is refused if more than this share of the samples has a twin with another label.
_MOST_CONTRADICTED = 0.8


def check_option(value: object, name: str, options: tuple[str, ...]) -> None:
    """Refuse a value that is not one of `options`."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {options}, got {value!r}.")


def check_pair(value: Any, name: str, low: int, high: int = 1024) -> tuple[int, int]:
    """Return two integers from `low` to `high`."""
    is_pair = np.shape(value) == (2,) and all(isinstance(n, Integral) for n in value)
    if not is_pair or not low <= min(value) <= max(value) <= high:
        raise ValueError(f"{name} must be two integers from {low} to {high}, got {value!r}.")
    return int(value[0]), int(value[1])


def check_at_least(value: float, name: str, low: float) -> None:
    """Refuse anything but a finite number of at least `low`."""
    if not low <= check_scalar(value, name, Real) < np.inf:
        raise ValueError(f"{name} must be at least {low}, got {value}.")


def make_generator(random_state: RandomStateLike) -> np.random.Generator:
    """Return a generator seeded from whatever scikit-learn takes as a `random_state`."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def check_labels(
    y: ArrayLike | None, n_samples: int, known: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the classes, those of `y` unless they are `known`, and each label's index."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    labels = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
    if len(labels) != n_samples:
        raise ValueError(f"X has {n_samples} samples, but y has {len(labels)} labels.")
    check_classification_targets(labels)
    classes, actions = np.unique(labels, return_inverse=True)
    if known is not None:
        known = np.unique(known)
        if unknown := set(classes.tolist()) - set(known.tolist()):
            raise ValueError(f"y has the labels {sorted(unknown)}, not among {known.tolist()}.")
        classes, actions = known, known.searchsorted(classes)[actions]
    if len(classes) < 2:
        raise ValueError(f"At least 2 classes are needed, got 1 class: {classes.tolist()}.")
    return classes, actions


def check_weights(sample_weight: ArrayLike | None, n_samples: int) -> np.ndarray:
    """Return one finite weight per sample: none negative, and not all zero."""
    if sample_weight is None:
        return np.ones(n_samples)
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_samples, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, expected ({n_samples},).")
    if weights.min() < 0:
        raise ValueError(f"Sample {weights.argmin()} has a negative sample_weight.")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights


def check_groups(groups: ArrayLike | None, n_samples: int) -> np.ndarray:
    """Return each sample's group as text, or empty texts if there are no groups."""
    if groups is None:
        return np.full(n_samples, "")
    names = check_array(groups, ensure_2d=False, dtype=None, input_name="groups")
    if names.shape != (n_samples,):
        raise ValueError(f"groups has the shape {names.shape}, expected ({n_samples},).")
    return names.astype(str)


def check_labels_agree(contents: Sequence[Hashable | None], actions: np.ndarray) -> None:
    """Refuse a training set in which identical samples carry different labels throughout.

    `contents` has a digest of each sample, or `None` for one that is not to be compared.
    """
    twins: dict[Hashable, list[int]] = defaultdict(list)
    for index, content in enumerate(contents):
        if content is not None:
            twins[content].append(index)
    contradicted = [same for same in twins.values() if len(set(actions[same])) > 1]
    n_contradicted = sum(map(len, contradicted))
    if n_contradicted > _MOST_CONTRADICTED * sum(map(len, twins.values())):
        first = contradicted[0][0]
        other = next(i for i in contradicted[0] if actions[i] != actions[first])
        raise ValueError(
            f"{n_contradicted} of {len(actions)} samples are identical to one with another "
            f"label, as are samples {first} and {other}, so nothing can be learned. If each is "
            "meant to be a part of its file, give it a start and a stop, or a box."
        )


def check_priors(priors: ArrayLike | None, n_classes: int) -> np.ndarray:
    """Return a probability for each class. `None` makes them equal."""
    if priors is None:
        return np.full(n_classes, 1 / n_classes)
    shares = np.asarray(priors, dtype=float)
    if shares.shape != (n_classes,) or shares.min() < 0 or not np.isclose(shares.sum(), 1):
        raise ValueError(f"priors must be {n_classes} probabilities that sum to 1, got {priors!r}.")
    return shares
