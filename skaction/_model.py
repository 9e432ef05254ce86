"""Find the two steps of a system inside a fitted model."""

from copy import copy
from dataclasses import replace
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

_STEPS = {
    "video": ("MotionEnergyTransformer", "HistogramBayesClassifier"),
    "still": ("PoseletBank", "LatentPoseClassifier"),
}


def _with_labels(step: Any, classes: Any) -> Any:
    """Return a step with the user's labels: calibration fits its steps on their indices."""
    if not hasattr(step, "classes_"):
        return step
    step = copy(step)
    step.classes_ = classes
    if hasattr(getattr(step, "layout_", None), "classes"):
        step.layout_ = replace(step.layout_, classes=classes.copy())
    return step


def _leaves(model: Any) -> list[Any]:
    """List the estimators that `model` applies in turn, looking through wrappers."""
    from sklearn.frozen import FrozenEstimator

    if isinstance(model, FrozenEstimator):
        return _leaves(model.estimator)
    if isinstance(model, Pipeline):
        steps = [step for _, step in model.steps if step not in (None, "passthrough")]
        return [leaf for step in steps for leaf in _leaves(step)]
    if hasattr(model, "best_estimator_"):
        return _leaves(model.best_estimator_)
    if hasattr(model, "calibrated_classifiers_"):
        if len(model.calibrated_classifiers_) > 1:
            raise ValueError(
                "This CalibratedClassifierCV averages several models, so no one of them "
                "explains its decision. Fit it with ensemble=False."
            )
        leaves = _leaves(model.calibrated_classifiers_[0].estimator)
        return [_with_labels(leaf, model.classes_) for leaf in leaves]
    return [model]


def first_step(model: Any, expected: type) -> Any:
    """Return the transformer of type `expected` that `model` is, or starts with."""
    if not isinstance(step := _leaves(model)[0], expected):
        raise TypeError(
            f"Expected a {expected.__name__} or a Pipeline that starts with one, "
            f"got {type(step).__name__}."
        )
    return step


def unwrap(model: Any, kind: str) -> tuple[Any, Any]:
    """Return the transformer and classifier of a fitted "video" or "still" model.

    `model` is a Pipeline, also inside a search, calibration or frozen wrapper.
    """
    check_is_fitted(model)
    leaves = _leaves(model)
    names = _STEPS[kind]
    if len(leaves) != 2 or not all(
        name in [cls.__name__ for cls in type(leaf).__mro__]
        for name, leaf in zip(names, leaves, strict=True)
    ):
        found = " and ".join(type(leaf).__name__ for leaf in leaves)
        raise TypeError(f"Expected a Pipeline of {names[0]} and {names[1]}, got {found}.")
    return leaves[0], leaves[1]
