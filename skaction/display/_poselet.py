"""What each poselet was trained on, and the template it learned."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skaction._model import find_step
from skaction.display._style import LITERAL, bare, class_indices, make_axes
from skaction.still import PoseletBank

_PATCHES_ACROSS = 5
_GAP = 0.08  # Between two pictures, as a share of one's height.

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class PoseletDisplay:
    """Each poselet's member patches beside its template, as figure 5 of Yang, Wang and Mori.

    Parameters
    ----------
    patches : list of ndarray of shape (n_members, height, width, 3)
        Some members of each poselet.
    templates : list of 2-D ndarray
        A picture of each poselet's template, in 0..1.
    names : list of str
        A title for each poselet.
    n_columns : int, default=4
        Poselets in one row.

    Attributes
    ----------
    figure_ : matplotlib Figure
        The figure.
    axes_ : 2-D ndarray of matplotlib Axes
        One for each poselet.
    """

    def __init__(
        self,
        patches: Sequence[np.ndarray],
        templates: Sequence[np.ndarray],
        names: Sequence[str],
        *,
        n_columns: int = 4,
    ) -> None:
        self.patches = patches
        self.templates = templates
        self.names = names
        self.n_columns = n_columns

    def plot(self, ax: "Axes | None" = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            The place to draw in. `None` makes a new figure.

        Returns
        -------
        PoseletDisplay
            This display.
        """
        n_rows = math.ceil(len(self.names) / self.n_columns)
        size = 3.4 * self.n_columns, 1.05 * n_rows
        self.figure_, self.axes_ = make_axes(ax, n_rows, self.n_columns, size)
        for cell in self.axes_.flat:
            bare(cell)
        poselets = zip(self.patches, self.templates, self.names, strict=True)
        for cell, (patches, template, name) in zip(self.axes_.flat, poselets, strict=False):
            width = patches.shape[2] / patches.shape[1]
            places = [*enumerate(patches[:_PATCHES_ACROSS]), (_PATCHES_ACROSS, template)]
            for place, picture in places:
                left = place * (width + _GAP)
                cell.imshow(picture, "gray", vmin=0, vmax=1, extent=(left, left + width, 0, 1))
            cell.set(xlim=(0, left + width), ylim=(0, 1))
            cell.set_title(name, fontsize="small", loc="left", pad=3, **LITERAL)
        return self

    @classmethod
    def from_estimator(
        cls,
        model: BaseEstimator,
        *,
        classes: ArrayLike | None = None,
        n_poselets: int = 1,
        ax: "Axes | None" = None,
    ) -> Self:
        """Draw a model's poselets, with a column for each part.

        Parameters
        ----------
        model : estimator
            A fitted `PoseletBank` or still-image Pipeline, also inside a wrapper.
        classes : list of labels, default=None
            The actions to show. `None` shows all.
        n_poselets : int, default=1
            Poselets to show of each action and part, those with the most members first.
        ax : matplotlib Axes, default=None
            The place to draw in. `None` makes a new figure.

        Returns
        -------
        PoseletDisplay
            The display, plotted.
        """
        bank = find_step(model, PoseletBank)
        check_is_fitted(bank)
        layout = bank.layout_
        by_size = np.argsort(-bank.n_members_, kind="stable")
        chosen = []
        for action in class_indices(bank.classes_ if classes is None else classes, bank.classes_):
            own = by_size[layout.poselet_action[by_size] == action]
            columns = [own[layout.poselet_part[own] == p] for p in range(len(layout.part_names))]
            chosen += [c[rank] for rank in range(n_poselets) for c in columns if rank < len(c)]
        if not chosen:
            raise ValueError("The model has no poselets of these classes.")
        names = [
            f"{bank.classes_[layout.poselet_action[i]]}: "
            f"{layout.part_names[layout.poselet_part[i]]} ({bank.n_members_[i]} members)"
            for i in chosen
        ]
        return cls(
            [bank.member_patches_[i] for i in chosen],
            [bank.template_images_[i] for i in chosen],
            names,
            n_columns=len(layout.part_names),
        ).plot(ax)
