"""Timelines of long recordings, and recognition from a live stream."""

from skaction.timeline._interval import Interval

__all__ = ["Interval"]
