"""The default model for each kind of data, and the kind of a stored one."""

from argparse import Namespace

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline, make_pipeline

from skaction._cli.study import Study
from skaction._learn.familiarity import check_reject
from skaction._model import find_step
from skaction.features import BackboneFeatures
from skaction.motion import HistogramBayesClassifier, MotionEnergyTransformer
from skaction.still import LatentPoseClassifier, PoseletBank
from skaction.timeline import Segmenter, TimelineClassifier

CANNOT_REJECT = (
    'This model cannot answer "unknown". One that skaction train has made of photos or clips can.'
)


def make_model(kind: str, args: Namespace) -> BaseEstimator:
    """Return an unfitted model, seeded so that a command always gives the same result."""
    if kind == "image":
        bank = PoseletBank(random_state=0, verbose=args.verbose)
        if args.backbone:
            bank.set_params(features=BackboneFeatures())
        model = make_pipeline(bank, LatentPoseClassifier(random_state=0))
    else:
        transformer = MotionEnergyTransformer()
        if args.backbone:
            transformer.set_params(appearance=BackboneFeatures())
        if kind == "timeline":
            model = TimelineClassifier(transformer, random_state=0, verbose=args.verbose)
        else:
            transformer.set_params(verbose=args.verbose)
            model = make_pipeline(transformer, HistogramBayesClassifier(random_state=0))
    set_everywhere(model, "n_jobs", args.jobs)
    return model


def set_everywhere(model: BaseEstimator, parameter: str, value: object) -> None:
    """Set a parameter in every step that has it."""
    names = [name for name in model.get_params() if name.split("__")[-1] == parameter]
    model.set_params(**dict.fromkeys(names, value))


def rejecting_step(model: BaseEstimator) -> BaseEstimator | None:
    """Return the step whose `reject` decides what is unknown, if the model has one that works."""
    if isinstance(model, Segmenter):
        model = model.model
    model = getattr(model, "best_estimator_", model)
    classifier = model[-1] if isinstance(model, Pipeline) else model
    left_out = getattr(classifier, "left_out_", None)
    if left_out is None or np.isnan(left_out.familiarity).all():
        return None
    return classifier


def set_reject(model: BaseEstimator, reject: float) -> None:
    """Apply the option ``--reject``."""
    check_reject(reject)
    if (classifier := rejecting_step(model)) is not None:
        classifier.set_params(reject=reject)
    elif reject > 0:
        raise ValueError(CANNOT_REJECT)


def fit(model: BaseEstimator, study: Study) -> BaseEstimator:
    """Fit a model from `make_model`, and tell it the groups."""
    if study.kind == "timeline":
        return model.fit(study.data, study.target, groups=study.groups)
    check_classes(study)
    step = "poseletbank" if study.kind == "image" else "histogrambayesclassifier"
    return model.fit(study.data, study.target, **{f"{step}__groups": study.groups})


def check_classes(study: Study) -> None:
    """Refuse samples among which there is nothing to tell apart."""
    if len(study.labels) < 2:
        raise ValueError(f"At least two classes are needed, and there is only {study.target[0]!r}.")


def kind_of(model: BaseEstimator) -> str:
    """Return what a stored model takes: "image", "clip" or "timeline"."""
    if isinstance(model, Segmenter):
        return "clip"
    steps = {"timeline": TimelineClassifier, "clip": MotionEnergyTransformer, "image": PoseletBank}
    for kind, step in steps.items():
        try:
            find_step(model, step)
        except TypeError:
            continue
        return kind
    raise ValueError(f"This {type(model).__name__} has no step that reads photos or video.")
