"""What a fitted estimator hands to a model file, and the checks on what comes back."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import BaseEstimator

Value = TypeVar("Value")

#: Named arrays, numbers, texts, lists and dicts of those, and public estimators.
State = dict[str, Any]
#: The names of pictures cut from training photos begin so. They are stored only on request.
THUMBNAILS = "thumbnails."


class StoredState:
    """A `State` from a file. Kernels index without bounds, so all of it is read with checks."""

    def __init__(self, state: Mapping[str, Any]) -> None:
        self._state = state

    def __contains__(self, name: str) -> bool:
        return self._state.get(name) is not None

    def value(self, name: str, kind: type[Value]) -> Value:
        """Return an entry that must be of this type."""
        value = self._state.get(name)
        if name not in self or not isinstance(value, kind):
            raise ValueError(f"{name} is missing, or is no {kind.__name__}")
        return value

    def number(self, name: str, low: float = -np.inf) -> float:
        """Return a finite number of at least `low`."""
        return float(self.array(name, (), float, low=low))

    def array(
        self,
        name: str,
        shape: tuple[int | None, ...],
        dtype: DTypeLike,
        *,
        low: float = -np.inf,
        high: float = np.inf,
        may_be_empty: bool = False,
        allow: float | None = None,
    ) -> np.ndarray:
        """Return a C-ordered array of finite values from `low` to `high`.

        `None` in `shape` is any length. `allow` is NaN or an infinity that may occur too.
        """
        if name not in self:
            raise ValueError(f"{name} is missing")
        array = np.asarray(self._state[name])
        kinds = "iub" if np.issubdtype(dtype, np.integer) else "iuf"
        if array.dtype.kind not in kinds:
            raise ValueError(f"{name} has the type {array.dtype}")
        fits = array.ndim == len(shape) and all(
            wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        )
        if not fits or not (array.size or may_be_empty):
            raise ValueError(f"{name} has the shape {array.shape}, expected {shape}")
        with np.errstate(over="ignore"):
            converted = np.array(array, dtype, order="C")
        is_valid = np.isfinite(converted) & (array >= low) & (array <= high)
        if allow is not None:
            is_valid |= np.isnan(array) if np.isnan(allow) else array == allow
        if not is_valid.all():
            raise ValueError(f"{name} holds {array[~is_valid].flat[0]}, which is out of range")
        return converted

    def indices(self, name: str, shape: tuple[int | None, ...], n: int, low: int = 0) -> np.ndarray:
        """Return an array of indices into `n` things."""
        return self.array(name, shape, np.intp, low=low, high=n - 1)

    def labels(self, name: str) -> np.ndarray:
        """Return two or more distinct labels."""
        labels = self.value(name, np.ndarray)
        if labels.ndim != 1 or not 2 <= len(set(labels.tolist())) == len(labels):
            raise ValueError(f"{name} is no list of distinct labels")
        return labels


class Storable(BaseEstimator):
    """An estimator that a model file holds as its parameters and its `State`.

    This base stores the parameters alone, which is all for an estimator that learns nothing.
    """

    def __skaction_state__(self) -> State:
        """Return what was learned, without anything that can be derived. Unfitted, nothing."""
        return {}

    def __skaction_restore__(self, state: StoredState) -> None:
        """Check a state that is not empty, and become the estimator that gave it."""


def offers(method: str) -> Callable[[BaseEstimator], bool]:
    """Return the check for `available_if` on a scoring method that a wrapper may not know.

    Wrappers such as `CalibratedClassifierCV` take the first scoring method that they find. One
    that was fitted before this method existed must go on using the other.
    """
    return lambda classifier: getattr(classifier, "_withheld_method", None) != method


def common_state(estimator: BaseEstimator) -> State:
    """Return what scikit-learn noted of the columns in `fit`, and any method that is withheld."""
    return {
        "withheld_method": getattr(estimator, "_withheld_method", None),
        "n_features_in": getattr(estimator, "n_features_in_", None),
        "feature_names_in": getattr(estimator, "feature_names_in_", None),
    }


def restore_common(estimator: BaseEstimator, state: StoredState) -> None:
    """Undo `common_state`."""
    if "n_features_in" in state:
        estimator.n_features_in_ = int(state.array("n_features_in", (), np.intp, low=1))
    if "feature_names_in" in state:
        estimator.feature_names_in_ = state.value("feature_names_in", np.ndarray)
    if "withheld_method" in state:
        vars(estimator)["_withheld_method"] = state.value("withheld_method", str)
