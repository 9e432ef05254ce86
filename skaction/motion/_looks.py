"""Compare what clips look like with what the training clips looked like."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from skaction._learn.rows import TrainingRows, usable_groups
from skaction._learn.unsupervised import k_means
from skaction._state import State, StoredState
from skaction.motion._field import Appearance

_N_ROOMS = 8
_CLIPS_PER_ROOM = 6
_ONE_ACTION = 0.6  # A cluster with more of one action than this shows the action, not a room.


@dataclass(frozen=True, eq=False)
class Looks:
    """The appearance of the training clips.

    Two clips are alike by ``exp(-d^2 / 2)``, where ``d^2`` is 2 on average. So a new kind of
    scene resembles none of the training clips, and gives no evidence. The last part of a vector,
    which describes what moves, has as large a share in `d` as the other parts together.
    """

    vectors: np.ndarray  # (n_clips, n_features)
    is_known: np.ndarray  # (n_clips,): false for a blank clip.
    sizes: tuple[int, ...]

    @classmethod
    def gather(cls, appearances: Sequence[Appearance | None]) -> "Looks | None":
        """Return the looks of some clips, unless none has any."""
        sizes = next((own.sizes for own in appearances if own is not None), None)
        if sizes is None:
            return None
        vectors = np.zeros((len(appearances), sum(sizes)), np.float32)
        for index, own in enumerate(appearances):
            if own is not None:
                _check_sizes(own, sizes, index)
                vectors[index] = own.vector
        return cls(vectors, np.array([own is not None for own in appearances]), sizes)

    def appearances(self) -> list[Appearance | None]:
        """Undo `gather`."""
        pairs = zip(self.vectors, self.is_known, strict=True)
        return [Appearance(vector, self.sizes) if is_known else None for vector, is_known in pairs]

    @cached_property
    def _standard(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The mean, the scale, the standardised vectors and half their squared lengths."""
        known = self.vectors[self.is_known]
        mean, totals = known.mean(axis=0), np.add.reduceat(known.var(axis=0), self._starts)
        # The floor keeps the noise of a part that hardly varies from being blown up.
        floors = 1e-4 * np.add.reduceat(np.square(mean), self._starts) + 1e-12
        shares = np.ones(len(self.sizes))
        shares[-1] = max(len(shares) - 1, 1)
        scale = np.sqrt(shares / shares.sum() / (totals + floors))
        scale = np.repeat(scale, self.sizes).astype(np.float32)
        standard = (self.vectors - mean) * scale
        return mean, scale, standard, np.square(standard).sum(axis=1) / 2

    @property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *self.sizes[:-1]])

    def _compare(self, standard: np.ndarray, clips: np.ndarray | slice) -> np.ndarray:
        _, _, own, halves = self._standard
        products = standard @ own[clips].T
        exponents = products - halves[clips] - np.square(standard).sum(axis=1, keepdims=True) / 2
        return np.exp(np.minimum(exponents, 0)) * self.is_known[clips]

    def among(self, clips: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return how alike some training clips and some others are."""
        return self._compare(self._standard[2][clips], others) * self.is_known[clips, None]

    def similarities(self, appearances: Sequence[Appearance | None]) -> np.ndarray:
        """Return how alike new clips and the training clips are. A blank clip is like none."""
        mean, scale, _, _ = self._standard
        out = np.zeros((len(appearances), len(self.vectors)), np.float32)
        for index, own in enumerate(appearances):
            if index and own is appearances[index - 1]:  # Frames in a row share a look.
                out[index] = out[index - 1]
            elif own is not None:
                _check_sizes(own, self.sizes)
                standard = (np.asarray(own.vector) - mean) * scale
                out[index] = self._compare(standard[None], slice(None))
        return out

    def rooms(self, rows: TrainingRows) -> np.ndarray:
        """Return groups of rows that seem to share a room, a person or a take.

        A cue is worth what it tells about others. A room is a cluster with several actions, and
        a take is a chain of clips of one action, each of which is most like the next.
        """
        clips, clip_of_row = np.unique(rows.samples, return_inverse=True)
        groups = self._takes(rows)
        n_rooms = min(_N_ROOMS, len(clips) // _CLIPS_PER_ROOM)
        if n_rooms < 2:
            return groups
        rng = np.random.default_rng(0)
        clusters = k_means(self._standard[2][clips], n_rooms, rng)[1][clip_of_row]
        _, first_rows, take_of_row = np.unique(groups, return_index=True, return_inverse=True)
        clusters = clusters[first_rows][take_of_row]  # A take is not split between two rooms.
        for cluster in np.unique(clusters):
            is_member = clusters == cluster
            if np.bincount(rows.actions[is_member]).max() <= _ONE_ACTION * is_member.sum():
                groups[is_member] = groups.max() + 1
        return groups

    def _takes(self, rows: TrainingRows) -> np.ndarray:
        likeness = self.among(rows.samples, rows.samples)
        is_same_group = rows.groups[:, None] == rows.groups
        nearest = np.where(is_same_group, -1, likeness).argmax(axis=1)
        is_joined = is_same_group.copy()
        is_joined[np.arange(len(rows)), nearest] |= rows.actions == rows.actions[nearest]
        takes = connected_components(csr_matrix(is_joined), directed=False)[1]
        return usable_groups(takes, rows.groups, rows.actions)

    def state(self) -> State:
        return {f"looks.{name}": getattr(self, name) for name in ("vectors", "is_known", "sizes")}

    @classmethod
    def restore(cls, state: StoredState, n_clips: int) -> "Looks | None":
        if "looks.vectors" not in state:
            return None
        sizes = state.array("looks.sizes", (None,), np.intp, low=1, high=2**31).tolist()
        is_known = state.array("looks.is_known", (n_clips,), np.uint8, low=0, high=1).astype(bool)
        if not is_known.any():
            raise ValueError("looks.is_known is empty")
        vectors = state.array("looks.vectors", (n_clips, sum(sizes)), np.float32)
        return cls(vectors, is_known, tuple(sizes))


def _check_sizes(appearance: Appearance, sizes: tuple[int, ...], index: int | None = None) -> None:
    if appearance.sizes != sizes:
        sample = "A clip" if index is None else f"Sample {index}"
        raise ValueError(
            f"{sample} has an appearance of the sizes {appearance.sizes}, not {sizes}."
        )
