"""Human action recognition as scikit-learn estimators."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each name is imported on first use, so that a program pays for one system only.
_HOMES = {
    "Clip": "io",
    "HistogramBayesClassifier": "motion",
    "LatentPoseClassifier": "still",
    "MotionEnergyTransformer": "motion",
    "MotionField": "motion",
    "MotionHistogram": "motion",
    "Person": "io",
    "PoseletActivations": "still",
    "PoseletBank": "still",
    "PoseletResponse": "still",
    "Skeleton": "still",
    "hog": "still",
    "load_model": "persistence",
    "motion_energy": "motion",
    "save_model": "persistence",
}
_MODULES = ["datasets", "display", "inspection", "io", "motion", "presets", "still", "timeline"]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_MODULES, "__version__"])
