"""What all displays share: colours, plain text and axes."""

from typing import Any

import numpy as np

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#E69F00", "#56B4E9", "#009E73", "#CC79A7", "#F0E442", "#D55E00", "#0072B2")
BLUE, ORANGE, GREY = "#0072B2", "#E69F00", "#777777"

#: Text properties under which a user's label is drawn as typed, dollar signs included.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def pyplot() -> Any:
    """Import pyplot, which is optional."""
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError(
            "skaction's displays need matplotlib, from the 'plot' extra: pip install matplotlib"
        ) from error
    return plt


def make_axes(
    ax: Any,
    n_rows: int,
    n_columns: int,
    size: tuple[float, float],
    layout: str = "constrained",
    **grid: Any,
) -> tuple[Any, np.ndarray]:
    """Return a figure and a 2-D grid of axes: in a new figure of `size`, or in place of `ax`."""
    if ax is None:
        figure = pyplot().figure(figsize=size, layout=layout)
        return figure, figure.subplots(n_rows, n_columns, squeeze=False, gridspec_kw=grid)
    if n_rows == n_columns == 1:
        return ax.figure, np.array([[ax]])
    ax.set_axis_off()
    cells = ax.get_subplotspec().subgridspec(n_rows, n_columns, **grid)
    return ax.figure, cells.subplots(squeeze=False)


def class_indices(wanted: Any, classes: np.ndarray) -> list[int]:
    """Return the places of the labels `wanted` among `classes`."""
    known = classes.tolist()
    wanted = [wanted] if np.isscalar(wanted) else list(wanted)
    if not wanted or any(label not in known for label in wanted):
        raise ValueError(f"classes must name some of {known}, got {wanted}.")
    return [known.index(label) for label in wanted]


def bare(ax: Any) -> None:
    """Take the ticks and the frame off a picture's axes, and keep its labels."""
    ax.set(xticks=[], yticks=[], frame_on=False)
