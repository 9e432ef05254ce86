"""The objects that a file describes by a public name, parameters and named arrays."""

import dataclasses
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from sklearn.pipeline import Pipeline

from skaction._state import State, Storable, StoredState
from skaction.persistence._trust import UntrustedTypeError, full_name

_PIPELINE = "sklearn.pipeline.Pipeline"
_SKELETON = "skaction.Skeleton"
_DISTRIBUTIONS = "scipy.stats."
_ESTIMATORS = (
    "skaction.BackboneFeatures",
    "skaction.HOGFeatures",
    "skaction.HistogramBayesClassifier",
    "skaction.LatentPoseClassifier",
    "skaction.MotionEnergyTransformer",
    "skaction.MotionHistogram",
    "skaction.PatchFeatures",
    "skaction.PoseletActivations",
    "skaction.PoseletBank",
    "skaction.features.TextureFeatures",
    "skaction.timeline.Segmenter",
    "skaction.timeline.TimelineClassifier",
)
_PUBLIC_NAMES = {name.rpartition(".")[2]: name for name in (*_ESTIMATORS, _SKELETON)}
# What scikit-learn or `_cache` leave on an estimator is no part of the model.
_NOT_STORED = ("_cache_guard", "_metadata_request")


@dataclass(frozen=True)
class Record:
    """One object of a model file."""

    name: str
    parameters: dict[str, Any]
    state: State = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)  # A user's subclass's own attributes.


def public_name(kind: type) -> str | None:
    """Return the name under which a file knows one of skaction's own classes."""
    return _PUBLIC_NAMES.get(kind.__name__) if kind.__module__.startswith("skaction.") else None


def _distribution_name(value: object) -> str | None:
    """Return the name of a distribution such as ``scipy.stats.uniform(0, 1)``."""
    if not type(value).__module__.startswith("scipy.stats") or not hasattr(value, "dist"):
        return None
    from scipy import stats

    name = value.dist.name
    is_standard = type(getattr(stats, name, None)) is type(value.dist)
    return _DISTRIBUTIONS + name if is_standard else None


def as_record(value: Any) -> Record | None:
    """Describe `value`, or return `None` if it is for skops to store."""
    name = public_name(type(value))
    if type(value) is Pipeline:
        # `memory` is a path on one machine, to a folder of pickles.
        return Record(_PIPELINE, value.get_params(deep=False) | {"memory": None})
    if name == _SKELETON:
        return Record(name, dataclasses.asdict(value))
    if distribution := _distribution_name(value):
        # Pickled, a distribution holds source code that SciPy runs on loading.
        return Record(distribution, {"args": value.args, "kwds": value.kwds})
    if not isinstance(value, Storable):
        return None
    parameters, state = value.get_params(deep=False), value.__skaction_state__()
    if name is not None:
        return Record(name, parameters, state)
    known = vars(make_estimator(type(value), Record("", parameters, state)))
    extras = {k: v for k, v in vars(value).items() if k not in known and k not in _NOT_STORED}
    return Record(full_name(type(value)), parameters, state, extras)


def make_estimator(kind: type[Storable], record: Record) -> Storable:
    """Return an estimator of this class with a record's parameters and checked state."""
    estimator = kind(**record.parameters)
    if record.state:
        estimator.__skaction_restore__(StoredState(record.state))
    estimator.__dict__.update(record.extras)
    return estimator


def _find(name: str) -> Any:
    module, _, attribute = name.rpartition(".")
    return getattr(import_module(module), attribute)


def build(record: Record, trusted: set[str]) -> Any:
    """Undo `as_record`."""
    if record.name == _PIPELINE:
        return Pipeline(**record.parameters | {"memory": None})
    if record.name == _SKELETON:
        return _find(_SKELETON)(**record.parameters)
    if record.name.startswith(_DISTRIBUTIONS):
        from scipy import stats

        family = getattr(stats, record.name.removeprefix(_DISTRIBUTIONS))
        if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
            raise ValueError(f"{record.name} is no distribution")
        return family(*record.parameters["args"], **record.parameters["kwds"])
    if record.name in _ESTIMATORS:
        if record.extras:
            raise ValueError(f"{record.name} has attributes that were not checked")
    elif record.name not in trusted:
        raise UntrustedTypeError([record.name])
    return make_estimator(_find(record.name), record)
