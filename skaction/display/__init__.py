"""Pictures of what a model learned and why it decided. They need the ``plot`` extra."""

from skaction.display._filter_bank import FilterBankDisplay
from skaction.display._labelled_video import write_labelled_video
from skaction.display._latent_pose import LatentPoseDisplay
from skaction.display._poselet import PoseletDisplay
from skaction.display._probability_map import ProbabilityMapDisplay
from skaction.display._timeline import TimelineDisplay

__all__ = [
    "FilterBankDisplay",
    "LatentPoseDisplay",
    "PoseletDisplay",
    "ProbabilityMapDisplay",
    "TimelineDisplay",
    "write_labelled_video",
]
