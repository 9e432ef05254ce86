from . import (
    datasets,
    display,
    features,
    inspection,
    io,
    motion,
    people,
    persistence,
    presets,
    still,
    timeline,
)
from ._parallel import DaskBackend
from .features import BackboneFeatures, HOGFeatures, PatchFeatures, hog
from .io import Clip, Person
from .motion import (
    HistogramBayesClassifier,
    MotionEnergyTransformer,
    MotionField,
    MotionHistogram,
    motion_energy,
)
from .persistence import load_model, save_model
from .still import LatentPoseClassifier, PoseletActivations, PoseletBank, PoseletResponse, Skeleton

__version__: str

__all__ = [
    "BackboneFeatures",
    "Clip",
    "DaskBackend",
    "HOGFeatures",
    "HistogramBayesClassifier",
    "LatentPoseClassifier",
    "MotionEnergyTransformer",
    "MotionField",
    "MotionHistogram",
    "PatchFeatures",
    "Person",
    "PoseletActivations",
    "PoseletBank",
    "PoseletResponse",
    "Skeleton",
    "datasets",
    "display",
    "features",
    "hog",
    "inspection",
    "io",
    "load_model",
    "motion",
    "motion_energy",
    "people",
    "persistence",
    "presets",
    "save_model",
    "still",
    "timeline",
]
