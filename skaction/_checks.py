"""Checks of parameters and labels that both systems share."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets


def check_option(value: Any, name: str, options: tuple[str, ...]) -> None:
    """Refuse a value that is not one of `options`."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {options}, got {value!r}.")


def check_pair(value: Any, name: str, low: int, high: int = 1024) -> tuple[int, int]:
    """Return two integers from `low` to `high`."""
    is_pair = np.shape(value) == (2,) and all(isinstance(n, Integral) for n in value)
    if not is_pair or not low <= min(value) <= max(value) <= high:
        raise ValueError(f"{name} must be two integers from {low} to {high}, got {value!r}.")
    return int(value[0]), int(value[1])


def make_generator(random_state: Any) -> np.random.Generator:
    """Return a generator seeded from whatever scikit-learn takes as a `random_state`."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def check_labels(y: Any, n_samples: int, known: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the classes, those of `y` unless they are `known`, and each label's index."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
    if len(y) != n_samples:
        raise ValueError(f"X has {n_samples} samples, but y has {len(y)} labels.")
    check_classification_targets(y)
    classes, actions = np.unique(y, return_inverse=True)
    if known is not None:
        known = np.unique(known)
        if unknown := set(classes.tolist()) - set(known.tolist()):
            raise ValueError(f"y has the labels {sorted(unknown)}, not among {known.tolist()}.")
        classes, actions = known, known.searchsorted(classes)[actions]
    if len(classes) < 2:
        raise ValueError(f"At least 2 classes are needed, got 1 class: {classes.tolist()}.")
    return classes, actions
