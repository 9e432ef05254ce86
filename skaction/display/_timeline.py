"""Probability curves and intervals along a recording."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from skaction.display._style import BLUE, GREY, LITERAL, ORANGE, make_axes
from skaction.inspection import frame_probabilities
from skaction.io._samples import source_path
from skaction.timeline import Interval, Segmenter, segment
from skaction.timeline._interval import align_videos, by_video


class TimelineDisplay:
    """A lane for each class, with its probability, its intervals and the true ones.

    Parameters
    ----------
    probabilities : ndarray of shape (T, n_classes)
        From `skaction.inspection.frame_probabilities`. NaN is not drawn.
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

    def plot(self, ax: Any = None) -> Self:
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
        labels = list(dict.fromkeys(map(str, [*self.classes, *(i.label for i in true)])))
        size = (10, 1.3 + len(labels) * (0.55 if len(labels) < 10 else 0.4))
        self.figure_, ((ax,),) = make_axes(ax, 1, 1, size)
        self.ax_ = ax
        # A lane spans 1 downwards: the curve stands on 0.6, and the two bars hang below it.
        for lane, curve in enumerate(self.probabilities.T):
            top = lane + 0.6 - 0.55 * curve
            ax.fill_between(self.times, lane + 0.6, top, color=GREY, lw=0.5, label="probability")
        bars = (self.intervals, 0.63, BLUE, "found"), (true, 0.79, ORANGE, "true")
        for intervals, offset, colour, name in bars:
            for lane, label in enumerate(labels):
                if spans := [
                    (i.start, i.stop - i.start) for i in intervals if str(i.label) == label
                ]:
                    ax.broken_barh(spans, (lane + offset, 0.14), color=colour, lw=0.3, label=name)
        ax.set_yticks(np.arange(len(labels)) + 0.5, labels, **LITERAL)
        ax.set_yticks(np.arange(len(labels) + 1), minor=True)
        ax.grid(axis="y", which="minor", color="0.88")
        ax.tick_params(which="both", left=False)
        ax.margins(x=0.01)
        ax.set(xlabel="seconds", ylim=(len(labels), 0))
        ax.spines[["left", "top", "right"]].set_visible(False)
        handles, names = ax.get_legend_handles_labels()
        legend = dict(zip(names, handles, strict=True))
        place = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
        ax.legend(legend.values(), legend, ncols=3, frameon=False, **place)
        return self

    @classmethod
    def from_estimator(
        cls,
        model: Any,
        video: Any,
        true_intervals: Iterable[Interval] | None = None,
        *,
        ax: Any = None,
    ) -> Self:
        """Code a recording, and show the result.

        Parameters
        ----------
        model : estimator or Segmenter
            A fitted video Pipeline, or a `Segmenter` around one.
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
        curves = frame_probabilities(model.model if isinstance(model, Segmenter) else model, video)
        true = None
        if videos := {} if true_intervals is None else by_video(true_intervals, "true_intervals"):
            name = source_path(video)
            if (true := align_videos(videos, [name]).get(name)) is None:
                raise ValueError(f"true_intervals are of {list(videos)}, and not of {name!r}.")
            true = [i for i in true if i.stop > curves.times[0] and i.start < curves.times[-1]]
        return cls(
            np.where(curves.activity[:, None] > 0, curves.probabilities, np.nan),
            times=curves.times,
            classes=curves.classes,
            intervals=segment(model, video),
            true_intervals=true,
        ).plot(ax)
