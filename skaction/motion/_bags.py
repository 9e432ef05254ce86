"""The three kinds of input after the transformer, as one: fields, bags of points and rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from skaction.motion._field import Appearance, MotionField

#: A clip's points: a field, or a `float32` array (n_points, n_features).
Bag = MotionField | np.ndarray
#: Fields, arrays of points, or a plain matrix, of which each row is a bag of one point.
BagsLike = Sequence[MotionField] | Sequence[ArrayLike] | ArrayLike


def points_of(bag: Bag) -> np.ndarray:
    """Return a bag's points. Those of a field are unpacked each time, so do not keep them."""
    return bag.measures if isinstance(bag, MotionField) else bag


def size_of(bag: Bag) -> int:
    """Return the number of a bag's points."""
    return bag.n_points if isinstance(bag, MotionField) else len(bag)


def appearances_of(bags: Sequence[Bag]) -> list[Appearance | None]:
    """Return what each bag looks like, if that is known."""
    return [bag.appearance if isinstance(bag, MotionField) else None for bag in bags]


def holds_bags(X: Any) -> bool:
    """Tell fields and bags of points from a plain matrix."""
    if isinstance(X, MotionField):
        raise ValueError("X must be a list of fields, got a single one. Wrap it: [field].")
    if issparse(X) or not (isinstance(X, Sequence) or getattr(X, "ndim", 2) in (1, 3)):
        return False
    first: Any = next(iter(X), None)
    return isinstance(first, MotionField) or np.ndim(first) == 2


def _check_layouts(estimator: Any, samples: list[Any]) -> None:
    expected = getattr(estimator.layout_, "settings", None)
    for i, sample in enumerate(samples):
        found = sample.layout.settings if isinstance(sample, MotionField) else None
        if found != expected:
            got, wanted = (f"a field with {s}" if s else "a plain array" for s in (found, expected))
            raise ValueError(
                f"Sample {i} is {got}, but {wanted} was expected. Use a "
                "MotionEnergyTransformer with the same parameters for fitting and predicting."
            )


def check_bags(estimator: Any, X: Any, reset: bool) -> list[Bag]:
    """Return the samples of `X` as bags.

    With `reset`, the estimator's `layout_` and `n_features_in_` are set, and otherwise checked.
    """
    is_plain = not holds_bags(X)
    samples = [None] if is_plain else list(X)
    if reset:
        estimator.layout_ = getattr(samples[0], "layout", None)
    _check_layouts(estimator, samples)
    if is_plain:
        X = validate_data(estimator, X, dtype=np.float32, order="C", reset=reset)
        return list(X[:, None])

    if reset:
        vars(estimator).pop("feature_names_in_", None)
    if estimator.layout_ is not None:
        estimator.n_features_in_ = len(estimator.layout_.names)
        return list(X)

    bags: list[Bag] = []
    for i, sample in enumerate(samples):
        try:
            bag = check_array(sample, dtype=np.float32, order="C", ensure_min_samples=0)
        except ValueError as error:
            raise ValueError(f"Sample {i}: {error}") from error
        if reset and i == 0:
            estimator.n_features_in_ = bag.shape[1]
        if bag.shape[1] != estimator.n_features_in_:
            raise ValueError(
                f"Sample {i} has {bag.shape[1]} features, but {type(estimator).__name__} is "
                f"expecting {estimator.n_features_in_} features as input."
            )
        bags.append(bag)
    return bags
