"""Probability curves and intervals along a recording."""

from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING, Self

import numpy as np
from sklearn.base import BaseEstimator

from skaction._parallel import single_blas_thread
from skaction._types import ClipLike
from skaction.display._style import BLUE, GREY, LITERAL, ORANGE, make_axes
from skaction.inspection import frame_probabilities
from skaction.io._samples import naming_file, source_path
from skaction.io._validation import MIN_SIDE, check_clip
from skaction.timeline import Interval, Segmenter, segment
from skaction.timeline._coder import Coder, bouts_of, collect, located
from skaction.timeline._coverage import in_order, is_point
from skaction.timeline._interval import align_videos, by_video
from skaction.timeline._observers import Watched
from skaction.timeline._segment import make_coder

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BAR = 0.14  # Its share of a lane's height.
_GAP = 0.3  # Seconds. A shorter gap between two bouts could not be seen.


class TimelineDisplay:
    """A lane for each class, with its probability, its intervals and the true ones.

    Behaviours that overlap lie in different lanes. A point event is a diamond, and a dark line
    parts two bouts that touch.

    Parameters
    ----------
    probabilities : ndarray of shape (T, n_classes)
        That each class holds, as from `skaction.inspection.frame_probabilities`. NaN is not drawn.
    times : ndarray of shape (T,)
        Their seconds.
    classes : ndarray of shape (n_classes,)
        The labels.
    intervals : list of Interval
        What the model found.
    true_intervals : list of Interval, default=None
        What a coder found in the same video.

    Attributes
    ----------
    figure_ : matplotlib Figure
        The figure.
    ax_ : matplotlib Axes
        The lanes.
    """

    def __init__(
        self,
        probabilities: np.ndarray,
        *,
        times: np.ndarray,
        classes: np.ndarray,
        intervals: list[Interval],
        true_intervals: list[Interval] | None = None,
    ) -> None:
        self.probabilities = probabilities
        self.times = times
        self.classes = classes
        self.intervals = intervals
        self.true_intervals = true_intervals

    def plot(self, ax: "Axes | None" = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            The place to draw in. `None` makes a new figure.

        Returns
        -------
        TimelineDisplay
            This display.
        """
        true = self.true_intervals or []
        labels = list(
            dict.fromkeys(map(str, [*self.classes, *(i.label for i in [*self.intervals, *true])]))
        )
        size = (10, 1.3 + len(labels) * (0.55 if len(labels) < 10 else 0.4))
        self.figure_, axes = make_axes(ax, 1, 1, size)
        self.ax_ = axes[0, 0]
        self._draw_lanes(self.ax_, labels, true)
        return self

    def _draw_lanes(self, ax: "Axes", labels: list[str], true: list[Interval]) -> None:
        # A lane spans 1 downwards: the curve stands on 0.6, and the two bars hang below it.
        for lane, curve in enumerate(self.probabilities.T):
            top = lane + 0.6 - 0.55 * curve
            ax.fill_between(self.times, lane + 0.6, top, color=GREY, lw=0.5, label="probability")
        bars = (self.intervals, 0.63, BLUE, "found"), (true, 0.79, ORANGE, "true")
        for intervals, offset, colour, name in bars:
            for lane, label in enumerate(labels):
                own = [interval for interval in intervals if str(interval.label) == label]
                _draw_bouts(ax, own, lane + offset, colour, name)
        ax.set_yticks(np.arange(len(labels)) + 0.5, labels, **LITERAL)
        ax.set_yticks(np.arange(len(labels) + 1), minor=True)
        ax.grid(axis="y", which="minor", color="0.88")
        ax.tick_params(which="both", left=False)
        ax.margins(x=0.01)
        ax.set(xlabel="seconds", ylim=(len(labels), 0))
        ax.spines[["left", "top", "right"]].set_visible(False)
        handles, names = ax.get_legend_handles_labels()
        legend = {name: handles[names.index(name)] for name in names}
        place = {"bbox_to_anchor": (1, 1), "borderaxespad": 0}
        ax.legend(legend.values(), legend, loc="lower right", ncols=3, frameon=False, **place)

    @classmethod
    def from_estimator(
        cls,
        model: BaseEstimator,
        video: ClipLike,
        true_intervals: Iterable[Interval] | None = None,
        *,
        ax: "Axes | None" = None,
    ) -> Self:
        """Code a recording, and show the result.

        Parameters
        ----------
        model : TimelineClassifier, Segmenter or estimator
            A fitted one. A classifier of clips must be the video Pipeline.
        video : str, Path, ndarray or Clip
            The recording.
        true_intervals : list of Interval, default=None
            Coded intervals. If they are of several videos, this one's are shown.
        ax : matplotlib Axes, default=None
            The place to draw in. `None` makes a new figure.

        Returns
        -------
        TimelineDisplay
            The display, plotted.
        """
        name, true = source_path(video), None
        videos = {} if true_intervals is None else by_video(true_intervals, "true_intervals")
        if videos:
            true = align_videos(videos, [name]).get(name)
            if true is None:
                raise ValueError(f"true_intervals are of {list(videos)}, and not of {name!r}.")
        coder = make_coder(model)
        if coder.has_probabilities:
            times, probabilities, intervals = _trace(coder, video)
            classes = np.array(coder.labels)
        else:
            curves = frame_probabilities(
                model.model if isinstance(model, Segmenter) else model, video
            )
            times, classes, intervals = curves.times, curves.classes, segment(model, video)
            probabilities = np.where(curves.activity[:, None] > 0, curves.probabilities, np.nan)
        if true is not None:
            true = [i for i in true if i.stop >= times[0] and i.start <= times[-1]]
        return cls(
            probabilities, times=times, classes=classes, intervals=intervals, true_intervals=true
        ).plot(ax)


def _trace(coder: Coder, video: ClipLike) -> tuple[np.ndarray, np.ndarray, list[Interval]]:
    """Return the times, the smoothed probabilities and the intervals, from one pass."""
    watched = Watched()
    with naming_file(video), single_blas_thread():
        clip = check_clip(video, MIN_SIDE)
        verdicts = list(coder.verdicts(clip, watched))
        found = coder.intervals(bouts_of(verdicts, watched))
        intervals = collect(located(interval, clip) for interval in found)
    edges = np.array([*(verdict.start for verdict in verdicts), watched.stop])
    probabilities = np.array([verdict.probabilities for verdict in verdicts])
    return (edges[:-1] + edges[1:]) / 2, probabilities, intervals


def _draw_bouts(ax: "Axes", intervals: list[Interval], top: float, colour: str, name: str) -> None:
    """Draw states as bars, with a dark line where one follows another, and points as diamonds."""
    states = in_order(interval for interval in intervals if not is_point(interval))
    if states:
        spans = [(state.start, state.stop - state.start) for state in states]
        ax.broken_barh(spans, (top, _BAR), color=colour, lw=0.3, label=name)
    edges = [
        later.start for earlier, later in pairwise(states) if later.start - earlier.stop < _GAP
    ]
    if edges:
        ax.vlines(edges, top, top + _BAR, color="black", lw=1)
    if points := [interval.start for interval in intervals if is_point(interval)]:
        ax.plot(points, [top + _BAR / 2] * len(points), "D", color=colour, ms=4, label=name)
