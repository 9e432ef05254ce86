"""The parameters that make the two estimators the method of Yang, Wang and Mori (2010)."""

from typing import Any

from skaction.still._features import HOGFeatures

TRANSFORMER: dict[str, Any] = {
    "features": HOGFeatures(),
    "detector": "svm",
    "whole_image": "svm",
    "location_weight": 0.0,
    "require_joints": True,
}
CLASSIFIER: dict[str, Any] = {"shrink_to": "zero"}
