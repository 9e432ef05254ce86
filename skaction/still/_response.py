"""What passes from `PoseletBank` to the next step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from skaction._state import State, StoredState
from skaction.features._base import MAX_GRID
from skaction.still._skeleton import root_first


@dataclass(frozen=True, eq=False, repr=False)
class PoseletLayout:
    """What the scores in a response stand for. All responses of one bank share one.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
        The actions that the bank was fitted on.
    mirrored_classes : ndarray of shape (n_classes,)
        Index of each action's mirror image, or -1 where it is not mirrored.
    part_names : tuple of str
        The parts. One that no joints have taught is "part 1", "part 2" and so on.
    parents : tuple of int
        Each part's parent in the tree; -1 for the root.
    grid : tuple of 2 ints
        (rows, columns) of a score map.
    poselet_part, poselet_action : ndarray of shape (n_poselets,)
        Index of each poselet's part, in ascending order, and of its action.
    fingerprint : str
        Differs between banks whose scores are not interchangeable.
    """

    classes: np.ndarray
    mirrored_classes: np.ndarray
    part_names: tuple[str, ...]
    parents: tuple[int, ...]
    grid: tuple[int, int]
    poselet_part: np.ndarray
    poselet_action: np.ndarray
    fingerprint: str

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __repr__(self) -> str:
        return f"PoseletLayout({len(self.poselet_part)} poselets of {self.part_names})"

    @property
    def part_starts(self) -> np.ndarray:
        """Index of each part's first poselet, followed by the number of poselets."""
        return np.searchsorted(self.poselet_part, np.arange(len(self.parents) + 1))

    @property
    def score_names(self) -> np.ndarray:
        """Each poselet's part, action and index, followed by each action's whole-image score."""
        poselets = enumerate(zip(self.poselet_part, self.poselet_action, strict=True))
        names = [f"{self.part_names[p]}: {self.classes[a]} #{i}" for i, (p, a) in poselets]
        return np.array(names + [f"whole image: {label}" for label in self.classes], dtype=object)

    def state(self) -> State:
        """Return the entries of a model file."""
        return {f"layout.{name}": value for name, value in vars(self).items()}

    @classmethod
    def restore(cls, state: StoredState) -> "PoseletLayout":
        """Check and read the entries of a model file."""
        classes, names = state.labels("layout.classes"), state.value("layout.part_names", tuple)
        parents = state.indices("layout.parents", (len(names),), len(names), low=-1).tolist()
        if len(root_first(parents)) != len(parents):
            raise ValueError("layout.parents is no tree")
        poselet_part = state.indices("layout.poselet_part", (None,), len(names))
        if (np.diff(poselet_part) < 0).any() or len(set(poselet_part)) != len(names):
            raise ValueError("layout.poselet_part does not list the parts in order")
        n_rows, n_columns = state.array("layout.grid", (2,), np.intp, low=1, high=MAX_GRID).tolist()
        return cls(
            classes=classes,
            mirrored_classes=state.indices(
                "layout.mirrored_classes", classes.shape, len(classes), low=-1
            ),
            part_names=names,
            parents=tuple(parents),
            grid=(n_rows, n_columns),
            poselet_part=poselet_part,
            poselet_action=state.indices("layout.poselet_action", poselet_part.shape, len(classes)),
            fingerprint=state.value("layout.fingerprint", str),
        )


class Placement(NamedTuple):
    """The poselets' scores under one guess at the person's place, size and facing."""

    maps: np.ndarray
    box: tuple[float, float, float, float]  # The source pixels that the maps cover.
    flipped: bool  # Whether they are those of the mirror image of that box.


@dataclass(frozen=True, eq=False, repr=False)
class PoseletResponse:
    """One image as `PoseletBank` sees it.

    Attributes
    ----------
    maps : ndarray of shape (n_poselets, rows, columns)
        Each poselet's score at each place, in standard deviations above the background.
    action_scores : ndarray of shape (n_classes,)
        The whole-image score of each action.
    box : tuple of 4 floats
        ``(x0, y0, x1, y1)``: the source pixels that the maps cover.
    layout : PoseletLayout
        The parts, their tree, and each poselet's part and action.
    mirror : PoseletResponse or None
        The response to the mirrored image. Only `fit_transform` gives one, and only a
        classifier's `fit` reads it.
    other_placements : tuple of (maps, box, flipped)
        The poselets' scores at other scales, and in the mirror image.
    part_scores : ndarray of shape (n_parts, n_classes) or None
        Each action's score from the features around each part's estimated joints.
    strangeness : float
        0 for a picture as near the mean as most training pictures, and more the further it lies.
    is_blank : bool
        Whether the picture is one colour all over, or noise.
    """

    maps: np.ndarray
    action_scores: np.ndarray
    box: tuple[float, float, float, float]
    layout: PoseletLayout
    mirror: "PoseletResponse | None" = None
    other_placements: tuple[Placement, ...] = ()
    part_scores: np.ndarray | None = None
    strangeness: float = 0.0
    is_blank: bool = False

    @property
    def placements(self) -> tuple[Placement, ...]:
        """Every guess at the person's place, beginning with `maps` and `box`."""
        return Placement(self.maps, self.box, flipped=False), *self.other_placements

    def __repr__(self) -> str:
        return f"PoseletResponse(maps of shape {self.maps.shape}, box={self.box})"


def holds_responses(X: Any) -> bool:
    """Tell responses from a plain matrix."""
    if isinstance(X, PoseletResponse):
        raise ValueError("X must be a list of responses, got a single one. Wrap it: [response].")
    is_sequence = isinstance(X, Sequence) or getattr(X, "ndim", None) == 1
    return is_sequence and isinstance(next(iter(X), None), PoseletResponse)


def check_responses(X: Any, layout: PoseletLayout | None = None) -> list[PoseletResponse]:
    """Return `X` as a list of responses that all have `layout`, or else one layout."""
    if not holds_responses(X):
        raise ValueError(
            f"Expected the responses of a PoseletBank, got {type(X).__name__} without any. "
            "Put a PoseletBank before this step."
        )
    responses = list(X)
    layout = layout or responses[0].layout
    shape = (len(layout.poselet_part), *layout.grid), layout.classes.shape
    for i, response in enumerate(responses):
        if not isinstance(response, PoseletResponse):
            raise ValueError(f"Sample {i}: expected a response, got {type(response).__name__}.")
        if response.layout.fingerprint != layout.fingerprint:
            raise ValueError(
                f"Sample {i} comes from a different PoseletBank, so its scores stand for other "
                "poselets. Use one fitted bank for fitting and predicting."
            )
        for view in filter(None, (response, response.mirror)):
            if any((own.maps.shape, view.action_scores.shape) != shape for own in view.placements):
                raise ValueError(f"Sample {i}: the scores do not have the shape of their layout.")
    return responses
