"""Timelines of long recordings, and recognition from a live stream."""

from skaction.timeline._classifier import TimelineClassifier
from skaction.timeline._interval import Interval
from skaction.timeline._metrics import score_intervals
from skaction.timeline._reading import read_intervals
from skaction.timeline._review import uncertain_stretches
from skaction.timeline._segment import segment
from skaction.timeline._segmenter import Segmenter
from skaction.timeline._stream import StreamRecognizer
from skaction.timeline._summary import summarize_intervals
from skaction.timeline._windows import make_windows
from skaction.timeline._writing import write_intervals

__all__ = [
    "Interval",
    "Segmenter",
    "StreamRecognizer",
    "TimelineClassifier",
    "make_windows",
    "read_intervals",
    "score_intervals",
    "segment",
    "summarize_intervals",
    "uncertain_stretches",
    "write_intervals",
]
