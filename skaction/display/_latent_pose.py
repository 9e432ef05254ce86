"""The evidence and the pose by which a model explains one photo."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from sklearn.base import BaseEstimator

from skaction._types import ImageLike
from skaction.display._style import BLUE, COLOURS, GREY, LITERAL, ORANGE, bare, make_axes
from skaction.inspection import evidence_maps, latent_poses
from skaction.io import Person, read_image

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PART_COLOURS = [colour for colour in COLOURS[2:] if colour != BLUE]  # Unlike the evidence's.
_BOLD_SHARE = 0.15  # A part with this much of the lead has the boldest box.


class LatentPoseDisplay:
    """Where a photo speaks for its label, the parts and skeleton, and each part's share.

    Parameters
    ----------
    image : ndarray of shape (height, width, 3)
        The whole photo.
    label : object
        The predicted class.
    boxes : ndarray of shape (n_parts, 4)
        Each part's ``(x0, y0, x1, y1)``.
    contributions : ndarray of shape (n_parts + 1,)
        What each part, and last the whole image, adds to the predicted class's lead over the mean
        of the others. A part that adds little has a thin box.
    part_names : sequence of str
        The parts' names.
    joints : ndarray of shape (n_joints, 2)
        Estimated joints, NaN where there are none.
    limbs : sequence of pairs of int
        The joints to connect.
    evidence : 2-D ndarray, default=None
        The map from `evidence_maps`. Without one, its panel is left out.
    extent : tuple of 4 floats, default=None
        What the map covers, as `imshow` takes it. `None` is the whole photo.
    runner_up : object, default=None
        The class against which the evidence is weighed.
    probabilities : pair of floats, default=None
        Those of the label and the runner-up.

    Attributes
    ----------
    figure_ : matplotlib Figure
        The figure.
    axes_ : ndarray of 2 matplotlib Axes
        The pose and the bars.
    evidence_ax_ : matplotlib Axes or None
        The evidence.

    See Also
    --------
    skaction.inspection.evidence_maps, skaction.inspection.latent_poses : The numbers.
    """

    def __init__(
        self,
        image: np.ndarray,
        *,
        label: object,
        boxes: np.ndarray,
        contributions: np.ndarray,
        part_names: Sequence[str],
        joints: np.ndarray,
        limbs: Sequence[tuple[int, int]],
        evidence: np.ndarray | None = None,
        extent: Sequence[float] | None = None,
        runner_up: object = None,
        probabilities: Sequence[float] | None = None,
    ) -> None:
        self.image = image
        self.label = label
        self.boxes = boxes
        self.contributions = contributions
        self.part_names = part_names
        self.joints = joints
        self.limbs = limbs
        self.evidence = evidence
        self.extent = extent
        self.runner_up = runner_up
        self.probabilities = probabilities

    def plot(self, ax: "Axes | None" = None) -> Self:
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
        if self.evidence is None:
            self.figure_, (axes,) = make_axes(ax, 1, 2, (6.5, 4), width_ratios=[3, 2])
            self.evidence_ax_ = None
        else:
            self.figure_, (axes,) = make_axes(ax, 1, 3, (9.5, 4), width_ratios=[3, 3, 2])
            self.evidence_ax_ = axes[1]
            self._draw_evidence(self.evidence_ax_, self.evidence)
        self.axes_ = axes[[0, -1]]
        colours = np.resize(_PART_COLOURS, len(self.boxes)).tolist()
        shares = self.contributions / (np.abs(self.contributions).sum() or 1)
        self._draw_pose(self.axes_[0], colours, shares)
        self._draw_shares(self.axes_[1], colours, shares)
        return self

    def _draw_evidence(self, ax: "Axes", evidence: np.ndarray) -> None:
        from matplotlib.colors import to_rgba

        height, width = self.image.shape[:2]
        whole = (0, width, height, 0)
        ax.imshow(self.image.mean(axis=2), "gray", vmin=-60, vmax=290, extent=whole)
        tint = np.where(evidence[..., None] > 0, to_rgba(ORANGE), to_rgba(BLUE))
        strong = np.quantile(np.abs(evidence), 0.98) or 1
        tint[..., 3] = 0.7 * np.minimum(np.abs(evidence) / strong, 1)
        left, right, bottom, top = whole if self.extent is None else self.extent
        ax.imshow(tint, extent=(left, right, bottom, top), interpolation="bilinear")
        ax.set(xlim=whole[:2], ylim=whole[2:])
        key = f"orange: for {self.label}\nblue: for {self.runner_up}"
        ax.set_title(key, fontsize="medium", **LITERAL)
        if self.probabilities is not None:
            ax.set_xlabel(f"runner-up {self.probabilities[1]:.0%}")
        bare(ax)

    def _draw_pose(self, photo: "Axes", colours: list[str], shares: np.ndarray) -> None:
        from matplotlib.patheffects import withStroke

        height, width = self.image.shape[:2]

        def outlined(thickness: float) -> dict:
            outline = withStroke(linewidth=thickness + 1.2, foreground="black")
            return {"linewidth": thickness, "path_effects": [outline]}

        photo.imshow(self.image, extent=(0, width, height, 0))
        thicknesses = 0.8 + 2 * np.minimum(np.abs(shares[:-1]) / _BOLD_SHARE, 1)
        for (x0, y0, x1, y1), colour, own in zip(self.boxes, colours, thicknesses, strict=True):
            photo.plot([x0, x1, x1, x0, x0], [y0, y0, y1, y1, y0], color=colour, **outlined(own))
        for limb in self.limbs:
            photo.plot(*self.joints[list(limb)].T, "o-", color="white", ms=3, **outlined(2))
        photo.set_title(str(self.label), **LITERAL)
        if self.probabilities is not None:
            photo.set_xlabel(f"probability {self.probabilities[0]:.0%}")
        bare(photo)

    def _draw_shares(self, bars: "Axes", colours: list[str], shares: np.ndarray) -> None:
        places = np.arange(len(self.contributions))
        drawn = bars.barh(places, self.contributions, color=[*colours, GREY], height=0.6)
        bars.bar_label(drawn, [f"{round(100 * share):d}%" for share in shares], padding=2)
        bars.set_yticks(places, [*self.part_names, "whole image"], **LITERAL)
        bars.axvline(0, color="black", lw=0.8)
        bars.use_sticky_edges = False
        bars.margins(x=0.45)
        bars.set(
            xlabel="share of the lead\nover the average class",
            xticks=[],
            frame_on=False,
            box_aspect=1.2,
        )
        bars.tick_params(left=False)
        bars.invert_yaxis()

    @classmethod
    def from_estimator(
        cls, model: BaseEstimator, image: ImageLike, *, ax: "Axes | None" = None
    ) -> Self:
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
        pose, maps = latent_poses(model, [image]), evidence_maps(model, [image])
        return cls(
            read_image(image.image if isinstance(image, Person) else image),
            label=pose.labels[0],
            boxes=pose.boxes[0],
            contributions=pose.contributions[0],
            part_names=pose.part_names,
            joints=pose.joints[0],
            limbs=pose.limbs,
            evidence=maps.evidence[0],
            extent=maps.extent[0],
            runner_up=maps.runners_up[0],
            probabilities=maps.probabilities[0],
        ).plot(ax)
