"""Actions in still images, from latent poses (Yang, Wang and Mori, 2010)."""

from skaction.features import BackboneFeatures, HOGFeatures, PatchFeatures, hog
from skaction.still._activations import PoseletActivations
from skaction.still._bank import PoseletBank
from skaction.still._classifier import LatentPoseClassifier
from skaction.still._response import PoseletLayout, PoseletResponse
from skaction.still._skeleton import Skeleton

__all__ = [
    "BackboneFeatures",
    "HOGFeatures",
    "LatentPoseClassifier",
    "PatchFeatures",
    "PoseletActivations",
    "PoseletBank",
    "PoseletLayout",
    "PoseletResponse",
    "Skeleton",
    "hog",
]
