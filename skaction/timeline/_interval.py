"""A labelled stretch of a video."""

from typing import Any, NamedTuple


class Interval(NamedTuple):
    """One action, from `start` up to `stop`.

    A list of intervals is a table: ``pandas.DataFrame(intervals)`` has these five columns.

    Attributes
    ----------
    video : str or None
        The video's path or name; None for an array or a live stream.
    start, stop : float
        Seconds, on the video's own clock.
    label : object
        The action: one of a model's classes, or text from a table.
    score : float or None
        A model's confidence in the label, from 0 to 1; None for a coded interval.
    """

    video: str | None
    start: float
    stop: float
    label: Any
    score: float | None = None
