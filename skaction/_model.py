"""Find the two steps of a system inside a fitted model."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

Transformer = TypeVar("Transformer", bound=BaseEstimator)
Classifier = TypeVar("Classifier", bound=BaseEstimator)


@dataclass(frozen=True)
class Steps(Generic[Transformer, Classifier]):
    """A system inside a model.

    Attributes
    ----------
    leading : list of estimator
        The user's own steps before the transformer.
    classes : ndarray
        The model's labels. A wrapper may have fitted the classifier on their indices.
    has_own_say : bool
        Whether a wrapper may predict another label than the classifier does.
    """

    leading: list[BaseEstimator]
    transformer: Transformer
    classifier: Classifier
    classes: np.ndarray
    has_own_say: bool

    def prepare(self, X: Iterable[Any]) -> Iterable[Any]:
        """Return the samples as they reach the transformer."""
        for step in self.leading:
            X = step.transform(X)
        return X


def _flatten(model: BaseEstimator) -> tuple[list[BaseEstimator], bool]:
    """List the estimators that `model` applies in turn, and tell if a wrapper has its own say."""
    from sklearn.frozen import FrozenEstimator

    if isinstance(model, FrozenEstimator):
        return _flatten(model.estimator)
    if isinstance(model, Pipeline):
        flattened = [_flatten(step) for _, step in model.steps if step not in (None, "passthrough")]
        leaves = [leaf for own_leaves, _ in flattened for leaf in own_leaves]
        return leaves, any(has_own_say for _, has_own_say in flattened)
    if hasattr(model, "best_estimator_"):  # A search.
        return _flatten(model.best_estimator_)
    if hasattr(model, "calibrated_classifiers_"):
        if len(model.calibrated_classifiers_) > 1:
            raise TypeError(
                "This CalibratedClassifierCV averages several models, so no one of them "
                "explains its decision. Fit it with ensemble=False."
            )
        return _flatten(model.calibrated_classifiers_[0].estimator)[0], True
    if hasattr(model, "response_method"):  # A classifier with a threshold of its own.
        return _flatten(getattr(model, "estimator_", model.estimator))[0], True
    return [model], False


def find_step(model: BaseEstimator, kind: type[Transformer]) -> Transformer:
    """Return the step of this kind that `model` is or holds."""
    leaves, _ = _flatten(model)
    for leaf in leaves:
        if isinstance(leaf, kind):
            return leaf
    raise TypeError(f"Expected a {kind.__name__} or a Pipeline with one, got {_names(leaves)}.")


def find_classifier(model: BaseEstimator) -> BaseEstimator:
    """Return the last step of `model`, inside any wrappers."""
    return _flatten(model)[0][-1]


def find_steps(
    model: BaseEstimator, transformer: type[Transformer], classifier: type[Classifier]
) -> Steps[Transformer, Classifier]:
    """Return the steps of a fitted Pipeline that ends in these two, also inside wrappers."""
    check_is_fitted(model)
    leaves, has_own_say = _flatten(model)
    if (
        len(leaves) >= 2
        and isinstance(leaves[-2], transformer)
        and isinstance(leaves[-1], classifier)
    ):
        return Steps(leaves[:-2], leaves[-2], leaves[-1], model.classes_, has_own_say)
    raise TypeError(
        f"Expected a Pipeline of {transformer.__name__} and {classifier.__name__}, "
        f"got {_names(leaves)}."
    )


def _names(estimators: list[BaseEstimator]) -> str:
    return " and ".join(type(estimator).__name__ for estimator in estimators)
