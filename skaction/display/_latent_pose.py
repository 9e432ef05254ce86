"""The pose by which a model explains one photo."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from skaction.display._style import COLOURS, GREY, LITERAL, bare, make_axes
from skaction.inspection import latent_poses
from skaction.io import Person, read_image


class LatentPoseDisplay:
    """Part boxes and the estimated skeleton over a photo, beside each part's share of the score.

    Parameters
    ----------
    image : ndarray of shape (height, width, 3)
        The whole photo.
    label : object
        The predicted class.
    boxes : ndarray of shape (n_parts, 4)
        Each part's ``(x0, y0, x1, y1)``.
    contributions : ndarray of shape (n_parts + 1,)
        What each part, and last the whole image, adds to the predicted class's lead.
    part_names : sequence of str
        The parts' names.
    joints : ndarray of shape (n_joints, 2)
        Estimated joints, NaN where there are none.
    limbs : sequence of pairs of int
        The joints to connect.

    Attributes
    ----------
    figure_ : matplotlib Figure
        The figure.
    axes_ : ndarray of 2 matplotlib Axes
        The photo and the bars.
    """

    def __init__(
        self,
        image: np.ndarray,
        *,
        label: Any,
        boxes: np.ndarray,
        contributions: np.ndarray,
        part_names: Sequence[str],
        joints: np.ndarray,
        limbs: Sequence[tuple[int, int]],
    ) -> None:
        self.image = image
        self.label = label
        self.boxes = boxes
        self.contributions = contributions
        self.part_names = part_names
        self.joints = joints
        self.limbs = limbs

    def plot(self, ax: Any = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            The place to draw in. `None` makes a new figure.

        Returns
        -------
        LatentPoseDisplay
            This display.
        """
        self.figure_, (self.axes_,) = make_axes(ax, 1, 2, (6.5, 4), width_ratios=[3, 2])
        from matplotlib.patheffects import withStroke

        photo, bars = self.axes_
        height, width = self.image.shape[:2]
        outlined = {"path_effects": [withStroke(linewidth=3.5, foreground="black")]}
        colours = [COLOURS[part % len(COLOURS)] for part in range(len(self.boxes))]
        photo.imshow(self.image, extent=(0, width, height, 0))
        for (x0, y0, x1, y1), colour in zip(self.boxes, colours, strict=True):
            photo.plot([x0, x1, x1, x0, x0], [y0, y0, y1, y1, y0], color=colour, lw=2, **outlined)
        for limb in self.limbs:
            photo.plot(*self.joints[list(limb)].T, "o-", color="white", lw=2, ms=3, **outlined)
        photo.set_title(str(self.label), **LITERAL)
        bare(photo)

        places = np.arange(len(self.contributions))
        drawn = bars.barh(places, self.contributions, color=[*colours, GREY], height=0.6)
        shares = self.contributions / (np.abs(self.contributions).sum() or 1)
        bars.bar_label(drawn, [f"{round(100 * share):d}%" for share in shares], padding=2)
        bars.set_yticks(places, [*self.part_names, "whole image"], **LITERAL)
        bars.axvline(0, color="black", lw=0.8)
        bars.use_sticky_edges = False
        bars.margins(x=0.45)
        bars.set(xlabel="share of the lead", xticks=[], frame_on=False, box_aspect=1.2)
        bars.tick_params(left=False)
        bars.invert_yaxis()
        return self

    @classmethod
    def from_estimator(cls, model: Any, image: Any, *, ax: Any = None) -> Self:
        """Explain a model's decision on one photo.

        Parameters
        ----------
        model : estimator
            A fitted still-image Pipeline, also inside a search or calibration wrapper.
        image : str, Path, ndarray, PIL image or Person
            The photo.
        ax : matplotlib Axes, default=None
            The place to draw in. `None` makes a new figure.

        Returns
        -------
        LatentPoseDisplay
            The display, plotted.
        """
        pose = latent_poses(model, [image])
        return cls(
            read_image(image.image if isinstance(image, Person) else image),
            label=pose.labels[0],
            boxes=pose.boxes[0],
            contributions=pose.contributions[0],
            part_names=pose.part_names,
            joints=pose.joints[0],
            limbs=pose.limbs,
        ).plot(ax)
