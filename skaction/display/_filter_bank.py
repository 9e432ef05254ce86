"""The motion filters in the frequency plane."""

from typing import Any, Self

import numpy as np

from skaction._model import find_step
from skaction.display._style import BLUE, COLOURS, GREY, ORANGE, make_axes
from skaction.motion import MotionEnergyTransformer
from skaction.motion._filters import ORIENTATIONS, frequency_responses


class FilterBankDisplay:
    """The band that each motion filter passes, as figures 2 and 3 of Chomat and Crowley.

    Parameters
    ----------
    frequencies : ndarray of shape (n,)
        Cycles per pixel, and per frame.
    spatial : ndarray of shape (n_levels, 4, n, n)
        Power of each spatial filter over vertical and horizontal frequency, peaking at 1.
    temporal : ndarray of shape (3, n)
        Power of the rightward, leftward and static unit over temporal frequency.

    Attributes
    ----------
    figure_ : matplotlib Figure
        The figure.
    axes_ : ndarray of 2 matplotlib Axes
        The spatial and the temporal plot.
    """

    def __init__(self, frequencies: np.ndarray, spatial: np.ndarray, temporal: np.ndarray) -> None:
        self.frequencies = frequencies
        self.spatial = spatial
        self.temporal = temporal

    def plot(self, ax: Any = None) -> Self:
        """Draw the half-power band of each spatial filter, and the temporal triad.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            The place to draw in. `None` makes a new figure.

        Returns
        -------
        FilterBankDisplay
            This display.
        """
        self.figure_, (self.axes_,) = make_axes(ax, 1, 2, (9, 4.2))
        space, time = self.axes_
        for k, angle in enumerate(ORIENTATIONS):
            for power in self.spatial[:, k]:
                band = self.frequencies, self.frequencies, power
                space.contourf(*band, levels=[0.5, 1.01], colors=COLOURS[k], alpha=0.3)
                space.contour(*band, levels=[0.5], colors=COLOURS[k])
            direction = 0.41 * np.exp(1j * np.radians(angle))
            space.text(direction.real, direction.imag, f"{angle}°", ha="center", va="center")
        space.set(
            title=f"Half-power bands at {len(self.spatial)} scales",
            xlabel="horizontal frequency (cycles per pixel)",
            ylabel="vertical frequency (cycles per pixel)",
            aspect="equal",
            ylim=(0.5, -0.5),
        )
        units = ("rightward", BLUE, "-"), ("leftward", ORANGE, "--"), ("static", GREY, ":")
        for power, (name, colour, style) in zip(self.temporal, units, strict=True):
            time.plot(self.frequencies, power, style, color=colour, label=name)
        time.set(
            title="The triad in each band",
            xlabel="temporal frequency (cycles per frame)",
            ylabel="relative power",
            ylim=(0, 1.18),
        )
        time.legend(loc="upper center", ncols=3, frameon=False)
        return self

    @classmethod
    def from_estimator(cls, model: Any, *, ax: Any = None) -> Self:
        """Draw the filters of a video model, fitted or not.

        Parameters
        ----------
        model : estimator
            A `MotionEnergyTransformer`, or a video Pipeline.
        ax : matplotlib Axes, default=None
            The place to draw in. `None` makes a new figure.

        Returns
        -------
        FilterBankDisplay
            The display, plotted.
        """
        transformer = find_step(model, MotionEnergyTransformer)
        filters = frequency_responses(transformer.n_levels, causal=transformer.causal)
        return cls(filters.frequencies, filters.spatial, filters.temporal).plot(ax)
