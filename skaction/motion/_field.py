"""What passes from `MotionEnergyTransformer` to the next step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data


@dataclass(frozen=True, eq=False, repr=False)
class FieldLayout:
    """What the columns of a field stand for. All fields of one transformer share one.

    Attributes
    ----------
    names : tuple of str
        The columns.
    groups : tuple of int
        Where each run of related columns begins, followed by where the last one ends. Any
        columns after that, the position, belong to every group.
    mirror_columns, mirror_signs : ndarray of shape (n_features,)
        The mirrored clip has the measures ``measures[:, mirror_columns] * mirror_signs``.
    fingerprint : str
        Differs between transformers whose measures are not interchangeable.
    """

    names: tuple[str, ...]
    groups: tuple[int, ...]
    mirror_columns: np.ndarray
    mirror_signs: np.ndarray
    fingerprint: str

    def __repr__(self) -> str:
        return f"FieldLayout({len(self.names)} columns, {self.fingerprint})"

    def mirror(self, measures: np.ndarray) -> np.ndarray:
        """Return the measures that the same points have in the mirrored clip."""
        return measures.take(self.mirror_columns, axis=1) * self.mirror_signs


@dataclass(frozen=True, eq=False, repr=False)
class MotionField:
    """One clip as `MotionEnergyTransformer` sees it: a sample of its moving points.

    Attributes
    ----------
    measures : ndarray of shape (n_points, n_features)
        The motion at and around each point. There are no points if nothing moves.
    points : ndarray of shape (n_points, 3)
        Each point's ``(t, y, x)`` in the source's seconds and pixels, in order of time.
    box : tuple of 4 ints
        ``(x0, y0, x1, y1)``: the source pixels that were analysed.
    activity : float
        The motion energy at the liveliest place of a frame, as a median over the points.
    layout : FieldLayout
        The names of the columns, and the map that mirrors them.
    """

    measures: np.ndarray
    points: np.ndarray
    box: tuple[int, int, int, int]
    activity: float
    layout: FieldLayout

    def __repr__(self) -> str:
        return f"MotionField(measures of shape {self.measures.shape}, box={self.box})"


def _holds_bags(X: Any) -> bool:
    """Tell fields and bags of vectors from a plain matrix."""
    if isinstance(X, MotionField):
        raise ValueError("X must be a list of fields, got a single one. Wrap it: [field].")
    if issparse(X) or not (isinstance(X, Sequence) or getattr(X, "ndim", 2) in (1, 3)):
        return False
    first: Any = next(iter(X), None)
    return isinstance(first, MotionField) or np.ndim(first) == 2


def check_bags(estimator: Any, X: Any, reset: bool) -> list[np.ndarray]:
    """Return each sample as a `float32` array (n_points, n_features).

    With `reset`, the estimator's `layout_` and `n_features_in_` are set, and otherwise checked.
    """
    is_plain = not _holds_bags(X)
    samples = [None] if is_plain else list(X)
    if reset:
        estimator.layout_ = getattr(samples[0], "layout", None)
    expected = getattr(estimator.layout_, "fingerprint", "a plain array")
    for i, sample in enumerate(samples):
        found = sample.layout.fingerprint if isinstance(sample, MotionField) else "a plain array"
        if found != expected:
            raise ValueError(
                f"Sample {i} is {found}, but {expected} was expected. Use a "
                "MotionEnergyTransformer with the same parameters for fitting and predicting."
            )
    if is_plain:
        X = validate_data(estimator, X, dtype=np.float32, order="C", reset=reset)
        return list(X[:, None])

    bags: list[np.ndarray] = []
    for i, sample in enumerate(samples):
        try:
            bag = check_array(
                getattr(sample, "measures", sample),
                dtype=np.float32,
                order="C",
                ensure_min_samples=0,
            )
        except ValueError as error:
            raise ValueError(f"Sample {i}: {error}") from error
        if reset and not bags:
            vars(estimator).pop("feature_names_in_", None)
            estimator.n_features_in_ = bag.shape[1]
        if bag.shape[1] != estimator.n_features_in_:
            raise ValueError(
                f"Sample {i} has {bag.shape[1]} features, but {type(estimator).__name__} is "
                f"expecting {estimator.n_features_in_} features as input."
            )
        bags.append(bag)
    return bags
