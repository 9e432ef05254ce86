"""The parameters that make the two estimators the method of Yang, Wang and Mori (2010)."""

from typing import Any

from skaction.still._features import HOGFeatures

TRANSFORMER: dict[str, Any] = {
    "features": HOGFeatures(orientations=18, signed=True),
    "n_poselets": 16,
    "margin": 0.3,
    "detector": "svm",
    "whole_image": "svm",
    "location_weight": 0.0,
    "require_joints": True,
}
# The classifier's defaults are the paper's but for the centre of the penalty: see `shrink_to`.
CLASSIFIER: dict[str, Any] = {}
