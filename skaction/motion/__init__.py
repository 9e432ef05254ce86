"""Actions in video, from histograms of motion energy (Chomat and Crowley, 1999)."""

from skaction.motion._classifier import HistogramBayesClassifier
from skaction.motion._dense import motion_energy
from skaction.motion._field import FieldLayout, MotionField
from skaction.motion._transformer import MotionEnergyTransformer
from skaction.motion._vectors import MotionHistogram

__all__ = [
    "FieldLayout",
    "HistogramBayesClassifier",
    "MotionEnergyTransformer",
    "MotionField",
    "MotionHistogram",
    "motion_energy",
]
