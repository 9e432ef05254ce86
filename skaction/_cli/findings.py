"""What an evaluation found, for the terminal and the report alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Display(Protocol):
    """Any of `skaction.display`, plotted."""

    figure_: "Figure"


@dataclass(frozen=True)
class Table:
    """Cells of text below a header."""

    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Explanation:
    """A figure that is drawn only if a report needs it."""

    caption: str
    draw: Callable[[], Display]


@dataclass(frozen=True)
class Findings:
    """The result of ``skaction evaluate``.

    Attributes
    ----------
    score : str
        The headline, such as "Balanced accuracy: 93.1%".
    method : list of str
        Sentences on what was scored and how.
    confusion : ndarray of shape (n_labels, n_labels)
        For each true label (row) and predicted one, an amount of `unit`.
    find_suspects : callable
        Lists what to check by eye, which may take another fit.
    """

    score: str
    method: list[str]
    by_label: Table
    labels: list[str]
    confusion: np.ndarray
    unit: str
    find_suspects: Callable[[], Table]
    explanations: list[Explanation]


def figure(value: float) -> str:
    """Return a score with two decimals, or a dash for one that is undefined."""
    return "-" if np.isnan(value) else f"{value:.2f}"
