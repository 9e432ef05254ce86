"""Migrate format 1, which was a skops archive of the live objects of skaction 0.1.0.

Those classes are gone or have changed, so they are loaded as bags of attributes. Each estimator
then becomes a record of format 2, with parameters that make it behave as it did.
"""

import ast
import io
import json
import zipfile
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from skaction._state import THUMBNAILS, State, Storable
from skaction.persistence._graph import substitute
from skaction.persistence._records import Record, build, make_estimator, public_name
from skaction.persistence._trust import load_with_skops, make_safe

_KIND = "format 1 class"
_SCHEMA = "schema.json"

#: For each parameter that format 1 lacks, the value with which an estimator does what it did.
_OLD_SETTINGS = {"compact": False, "stabilise": False, "zoom": False}
_OLD_PARAMETERS: dict[str, dict[str, Any]] = {
    "MotionEnergyTransformer": _OLD_SETTINGS | {"appearance": None},
    "BackboneFeatures": {"precision": "float32"},
    "LatentPoseClassifier": {"reject": 0.0},
    "PatchFeatures": {"symmetric": False},
    "PoseletBank": {"search": False, "grey": False, "joint_maps": False},
}
# Format 1 has no calibration of still images. This is what they usually get.
_USUAL_SHARPNESS = 3.0
_NO_DISTANCE_IS_STRANGE = 1e30
# The wrappers that choose a scoring method when they predict, and what they must not find.
_CHOOSING_WRAPPERS = (
    "_CalibratedClassifier",
    "FixedThresholdClassifier",
    "TunedThresholdClassifierCV",
)
_NEW_METHODS = {
    "HistogramBayesClassifier": "decision_function",
    "LatentPoseClassifier": "predict_proba",
}


def _as_bag_of_attributes(node: dict[str, Any]) -> dict[str, Any]:
    """Make a node of skops's schema that names one of our classes name `SimpleNamespace`."""
    if node.get("__loader__") != "ObjectNode" or not node["__module__"].startswith("skaction."):
        return node
    text = {"__class__": "str", "__module__": "builtins"}
    attributes = node["content"]
    kind = {**text, "__loader__": "JsonNode", "content": json.dumps(node["__class__"])}
    attributes["content"][_KIND] = kind | {"is_json": True}
    attributes["key_types"]["content"].append({**text, "__loader__": "TypeNode"})
    # skops takes nodes with one id for one object, and these two are no longer what they were.
    attributes.pop("__id__", None)
    attributes["key_types"].pop("__id__", None)
    return node | {"__class__": "SimpleNamespace", "__module__": "types"}


def read(content: bytes, trusted: set[str]) -> Any:
    """Return the model in a file of format 1."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            member = old.read(name)
            if name == _SCHEMA:
                member = json.dumps(json.loads(member, object_hook=_as_bag_of_attributes)).encode()
            new.writestr(name, member)
    model = load_with_skops(buffer.getvalue(), trusted | {"types.SimpleNamespace"})
    wrappers, migrated = [], {}

    def migrate(value: Any) -> Any:
        if type(value).__name__ in _CHOOSING_WRAPPERS:
            wrappers.append(value)
        if _kind_of(value) not in _STATES:
            make_safe(value)
            return value
        if id(value) not in migrated:
            substitute(vars(value), migrate)
            migrated[id(value)] = value, _migrate_estimator(value, trusted)
        return migrated[id(value)][1]

    model = substitute(model, migrate)
    for wrapper in wrappers:
        substitute(wrapper, _withhold_new_method)
    return model


def _kind_of(value: object) -> str | None:
    """Return the name of the class that a bag of attributes was, or that a subclass extends."""
    if isinstance(value, SimpleNamespace):
        return getattr(value, _KIND, None)
    if isinstance(value, Storable):
        return next((kind.__name__ for kind in type(value).__mro__ if public_name(kind)), None)
    return None


def _migrate_estimator(old: Any, trusted: set[str]) -> Any:
    kind = str(_kind_of(old))
    attributes = {name: value for name, value in vars(old).items() if name != _KIND}
    parameters = {
        name: value
        for name, value in attributes.items()
        if not name.startswith("_") and not name.endswith("_")
    }
    if kind == "HistogramBayesClassifier" and parameters.get("mirror") == {}:
        parameters["mirror"] = False
    state = _STATES[kind](old)
    if isinstance(old, SimpleNamespace):
        name = "skaction.timeline.Segmenter" if kind == "Segmenter" else f"skaction.{kind}"
        return build(Record(name, parameters | _OLD_PARAMETERS.get(kind, {}), state), trusted)
    own = {name: parameters[name] for name in old._get_param_names() if name in parameters}
    estimator = make_estimator(type(old), Record(kind, own, state))
    estimator.__dict__.update(_OLD_PARAMETERS.get(kind, {}))
    for name, value in attributes.items():
        if not name.startswith("_"):
            estimator.__dict__.setdefault(name, value)
    return estimator


def _withhold_new_method(value: Any) -> Any:
    if (kind := _kind_of(value)) in _NEW_METHODS:
        vars(value)["_withheld_method"] = _NEW_METHODS[kind]
    return value


def _input(old: Any) -> State:
    return {
        "n_features_in": getattr(old, "n_features_in_", None),
        "feature_names_in": getattr(old, "feature_names_in_", None),
    }


def _prefixed(prefix: str, bag: SimpleNamespace) -> State:
    return {f"{prefix}.{name}": value for name, value in vars(bag).items() if name != _KIND}


def _cells(old: Any) -> State:
    if not hasattr(old, "_cells"):
        return {}
    state = _input(old) | _prefixed("cells", old._cells)
    for group, projection in enumerate(state.pop("cells.projections", [])):
        state[f"cells.projection{group}"] = projection
    if old.layout_ is not None:
        # The settings were kept only as the text "a field with height=96, fps=25.0, ...".
        text = old.layout_.fingerprint.removeprefix("a field with ")
        call: Any = ast.parse(f"settings({text})", mode="eval").body
        settings = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        state["settings"] = settings | _OLD_SETTINGS | {"appearance": ""}
    return state


def _video_classifier(old: Any) -> State:
    if not hasattr(old, "classes_"):
        return {}
    n_clips = len(old._actions)
    state = _cells(old) | {
        "classes": old.classes_,
        "mirrored_classes": old.mirrored_classes_,
        "weights.pooling": old._pooling,
        "weights.cells": old.cell_weights_,
        "weights.intercept": np.zeros(len(old.classes_)),
        "weights.sharpness": 10.0 if old._pooling == "ridge" else 1.0,
        "priors": old.class_prior_,
        "clips.actions": old._actions,
        "clips.weights": np.ones(n_clips),
        "clips.activities": old._activities,
        "clips.intervals": np.arange(n_clips),
        "clips.groups": np.full(n_clips, -1),
    }
    for name, counts in zip(("clips.plain", "clips.mirrored"), old._counts, strict=False):
        state[f"{name}.counts"] = counts.data.astype(np.int64)
        state[f"{name}.cells"] = counts.indices
        state[f"{name}.sizes"] = np.diff(counts.indptr)
    return state


def _segmenter(old: Any) -> State:
    if not hasattr(old, "threshold_"):
        return {}
    script = old._script
    state = {
        "labels": old.labels_[:-1],
        "checksum": old._checksum,
        "knows_stillness": False,
        "classes": script.classes,
        "members": np.eye(len(old.labels_), len(old.labels_) - 1, dtype=bool),
        "is_point": np.zeros(len(old.labels_) - 1, dtype=bool),
        "durations": script.durations,
        "stages": script.stages,
        "transitions": script.transitions,
    }
    if script.gate is not None:
        state["filter.weights"] = script.gate.weights
        state["filter.intercept"] = np.zeros(script.gate.weights.shape[1])
        state["filter.threshold"] = script.gate.threshold
    return state


def _patch_features(old: Any) -> State:
    if not hasattr(old, "colours_"):
        return {}
    state = {
        "filters": old.filters_,
        "filter_bias": old._filter_bias,
        "colour_scale": old._colour_scale,
        "colours": old.colours_,
    }
    for name, (axes, offset) in zip(("texture", "shape"), old._projections, strict=True):
        state[f"{name}_axes"], state[f"{name}_offset"] = axes, offset
    return state


def _layout(old: Any) -> State:
    layout = getattr(old, "layout_", None)
    return {} if layout is None else _prefixed("layout", layout)


def _bank(old: Any) -> State:
    if not hasattr(old, "classes_"):
        return {}
    responder, joints = old._respond, old._estimate_joints
    state = _layout(old) | _prefixed("whole_image", responder.whole_image)
    state.update(
        features=old.features_,
        context=responder.context,
        trims_borders=0,
        biases=responder.biases,
        skeleton=old.skeleton_,
        supervision=old.supervision_,
        n_members=old.n_members_,
    )
    state["whole_image.usual_distance"] = _NO_DISTANCE_IS_STRANGE
    if old.supervision_ == "appearance":
        numbers = range(1, len(old.layout_.parents) + 1)
        state["layout.part_names"] = tuple(f"part {number}" for number in numbers)
    if responder.projection is not None:
        state["projection.axes"], state["projection.offset"] = responder.projection
    for part, templates in enumerate(responder.templates):
        state[f"templates.{part}"] = templates
    for poselet, patches in enumerate(old.member_patches_):
        state[f"{THUMBNAILS}{poselet}"] = patches
    if joints is not None:
        state |= _prefixed("joints", joints.voter)
        state |= {"joints.weights": joints.weights, "joints.bias": joints.bias}
    return state


def _still_classifier(old: Any) -> State:
    if not hasattr(old, "classes_"):
        return {}
    state = _input(old) | _layout(old)
    for name in ("classes", "coef", "intercept", "appearance", "pairwise", "root"):
        state[name] = getattr(old, f"{name}_")
    state["vote_shares"] = np.array([1.0, 0.0])
    return state | {"objective_history": old.objective_history_, "sharpness": _USUAL_SHARPNESS}


def _nothing(old: Any) -> State:
    return {}


_STATES: dict[str, Callable[[Any], State]] = {
    "BackboneFeatures": _nothing,
    "HOGFeatures": _nothing,
    "HistogramBayesClassifier": _video_classifier,
    "LatentPoseClassifier": _still_classifier,
    "MotionEnergyTransformer": _nothing,
    "MotionHistogram": _cells,
    "PatchFeatures": _patch_features,
    "PoseletActivations": _layout,
    "PoseletBank": _bank,
    "Segmenter": _segmenter,
    "Skeleton": _nothing,
}
