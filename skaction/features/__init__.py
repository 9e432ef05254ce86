"""From a picture to a dense map of features, for photos and video alike."""

from skaction.features._backbone import BackboneFeatures
from skaction.features._base import Features
from skaction.features._hog import hog
from skaction.features._hog_features import HOGFeatures
from skaction.features._patches import PatchFeatures
from skaction.features._texture import TextureFeatures

__all__ = ["BackboneFeatures", "Features", "HOGFeatures", "PatchFeatures", "TextureFeatures", "hog"]
