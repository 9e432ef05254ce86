"""Where in a clip each class finds its evidence."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from sklearn.base import BaseEstimator

from skaction._types import ClipLike
from skaction.display._style import LITERAL, bare, class_indices, make_axes
from skaction.inspection import probability_maps
from skaction.io import FrameReader
from skaction.io._atomic import atomic_write
from skaction.io._encode import write_frames
from skaction.motion._model import VideoModel

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage

_N_CLASSES = 4
_FRAME_HEIGHT = 180


class ProbabilityMapDisplay:
    """Each class's probability over a clip's frames, as figure 5 of Chomat and Crowley (1999).

    Parameters
    ----------
    probabilities : ndarray of shape (T, h, w, n_classes)
        From `skaction.inspection.probability_maps`.
    frames : ndarray of shape (T, height, width)
        The grey pictures under the maps.
    times : ndarray of shape (T,)
        Their seconds.
    classes : ndarray of shape (n_classes,)
        The labels, in the order in which to show them.
    is_moving : ndarray of shape (T, h, w)
        Where the maps are drawn.
    label : object, default=None
        The predicted class, for the title.
    cues : ndarray of shape (n_classes, 2), default=None
        What motion and appearance add to each class's logit, for the rows' labels.

    Attributes
    ----------
    figure_ : matplotlib Figure
        The figure.
    axes_ : ndarray of matplotlib Axes
        A row for each class and a column for each frame.
    """

    def __init__(
        self,
        probabilities: np.ndarray,
        *,
        frames: np.ndarray,
        times: np.ndarray,
        classes: np.ndarray,
        is_moving: np.ndarray,
        label: object = None,
        cues: np.ndarray | None = None,
    ) -> None:
        self.probabilities = probabilities
        self.frames = frames
        self.times = times
        self.classes = classes
        self.is_moving = is_moving
        self.label = label
        self.cues = cues

    def _rows(self, classes: ArrayLike | None) -> list[int]:
        if classes is None:
            return list(range(min(len(self.classes), _N_CLASSES)))
        return class_indices(classes, self.classes)

    def _map(self, t: int, k: int) -> np.ndarray:
        return np.ma.masked_array(self.probabilities[t, :, :, k], ~self.is_moving[t])

    def _draw(self, ax: "Axes", t: int, k: int) -> "tuple[AxesImage, AxesImage]":
        height, width = self.frames.shape[1:]
        extent = (0, width, height, 0)
        frame = ax.imshow(self.frames[t], cmap="gray", vmin=-100, vmax=300, extent=extent)
        bare(ax)
        return frame, ax.imshow(
            self._map(t, k), "viridis", vmin=0, vmax=1, alpha=0.6, extent=extent
        )

    def _panel_size(self) -> np.ndarray:
        shape = np.array(self.frames.shape[:0:-1])
        return 2 * shape / shape.max()

    def plot(
        self, ax: "Axes | None" = None, *, classes: ArrayLike | None = None, n_frames: int = 5
    ) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            The place to draw in. `None` makes a new figure.
        classes : list, default=None
            The labels to show. `None` is the first four.
        n_frames : int, default=5
            How many frames to show, spread over the time in which something moves.

        Returns
        -------
        ProbabilityMapDisplay
            This display.
        """
        rows, motion = self._rows(classes), (self.is_moving.sum(axis=(1, 2)) + 1e-3).cumsum()
        columns = np.unique(
            motion.searchsorted((np.arange(n_frames) + 0.5) / n_frames * motion[-1])
        )
        size = self._panel_size() * [len(columns), len(rows)] + [2.4, 0.8]
        self.figure_, self.axes_ = make_axes(ax, len(rows), len(columns), tuple(size), "compressed")
        for axes, k in zip(self.axes_, rows, strict=True):
            drawn = [self._draw(panel, t, k)[1] for panel, t in zip(axes, columns, strict=True)]
            axes[0].set_ylabel(str(self.classes[k]), rotation=0, ha="right", va="center", **LITERAL)
            if self.cues is not None:
                text = "motion {:+.1f}\nappearance {:+.1f}".format(*self.cues[k])
                place = {"xycoords": axes[0].yaxis.label, "textcoords": "offset points"}
                axes[0].annotate(
                    text, (1, 0), (0, -3), ha="right", va="top", size="small", color="0.35", **place
                )
        for panel, t in zip(self.axes_[0], columns, strict=True):
            panel.set_title(f"{self.times[t]:.2f} s", fontsize="medium")
        self.figure_.colorbar(drawn[0], ax=self.axes_, label="probability", shrink=0.7, aspect=30)
        if ax is None and self.label is not None:
            self.figure_.suptitle(f"Predicted: {self.label}", **LITERAL)
        return self

    def save(self, path: str | os.PathLike[str], *, classes: ArrayLike | None = None) -> None:
        """Write the maps of every analysed frame as an animation, at the clip's own speed.

        Parameters
        ----------
        path : str or Path
            A name that ends in ``.gif`` or ``.mp4``.
        classes : list, default=None
            The labels to show. `None` is the first four.
        """
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

        if (kind := Path(path).suffix.lower()) not in (".gif", ".mp4"):
            raise ValueError(f"The name must end in .gif or .mp4, got {os.fspath(path)!r}.")
        rows = self._rows(classes)
        shape = np.array([min(len(rows), _N_CLASSES), math.ceil(len(rows) / _N_CLASSES)])
        size = np.ceil(10 * shape * (1.2 * self._panel_size() + [0, 0.4])) / 10
        figure = Figure(size, dpi=100, layout="constrained")
        canvas, panels = FigureCanvasAgg(figure), []
        for place, k in enumerate(rows, start=1):
            ax = figure.add_subplot(shape[1], shape[0], place)
            ax.set_title(str(self.classes[k]), **LITERAL)
            panels.append(self._draw(ax, 0, k))

        def render(t: int) -> Image.Image:
            for (frame, drawn), k in zip(panels, rows, strict=True):
                frame.set_data(self.frames[t])
                drawn.set_data(self._map(t, k))
            canvas.draw()
            figure.set_layout_engine("none")
            return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")

        pictures = map(render, range(len(self.times)))
        period = float(np.diff(self.times).mean()) if len(self.times) > 1 else 1.0
        if kind == ".gif":
            options = {"save_all": True, "duration": 1000 * period, "loop": 0}
            with atomic_write(path) as file:
                next(pictures).save(file, "GIF", append_images=pictures, **options)
        else:
            timed = ((t * period, np.asarray(picture)) for t, picture in enumerate(pictures))
            write_frames(timed, path, 1 / period)

    @classmethod
    def from_estimator(
        cls,
        model: BaseEstimator,
        clip: ClipLike,
        *,
        ax: "Axes | None" = None,
        classes: ArrayLike | None = None,
        n_frames: int = 5,
    ) -> Self:
        """Explain a model's decision on one clip.

        Parameters
        ----------
        model : estimator
            A fitted video Pipeline, also inside a search or calibration wrapper.
        clip : str, Path, ndarray or Clip
            The clip.
        ax : matplotlib Axes, default=None
            The place to draw in. `None` makes a new figure.
        classes : list, default=None
            The labels to show. `None` is the four with the most evidence.
        n_frames : int, default=5
            How many frames to show.

        Returns
        -------
        ProbabilityMapDisplay
            The display, plotted.
        """
        maps, parts = probability_maps(model, clip), VideoModel.inside(model)
        fps = parts.settings.fps

        def size(width: int, height: int) -> tuple[int, int]:
            scale = min(_FRAME_HEIGHT / min(width, height), 1)
            return round(scale * width), round(scale * height)

        reader = FrameReader(parts.as_clip(clip), size, fps)
        frames: list[np.ndarray] = []
        for number, frame in enumerate(reader):
            due = maps.times[len(frames) :][:1]
            if (due < reader.start + (number + 0.5) / fps).any():
                frames.append(frame)
        order = np.argsort(-maps.evidence.sum(axis=(0, 1, 2)), kind="stable")
        cues = np.column_stack(
            [cue.sum(axis=(0, 1, 2)) for cue in (maps.motion_evidence, maps.appearance_evidence)]
        )
        return cls(
            maps.probabilities[..., order],
            frames=np.stack(frames),
            times=maps.times,
            classes=maps.classes[order],
            is_moving=maps.is_moving,
            label=maps.label,
            cues=None if parts.scorer.weights.looks is None else cues[order],
        ).plot(ax, classes=classes, n_frames=n_frames)
