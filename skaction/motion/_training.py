"""What the classifier remembers of its training clips, so that it can learn on."""

import zlib
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix, vstack

from skaction._learn.mirror import Mirror, choose_partners
from skaction._learn.rows import TrainingRows, usable_groups
from skaction._state import State, StoredState
from skaction.motion._bags import Bag, appearances_of
from skaction.motion._counts import Histograms, in_few_bytes
from skaction.motion._field import Appearance, MotionField
from skaction.motion._looks import Looks

_LONGEST_JOIN = 0.25  # Seconds between two windows of one interval.


@dataclass(frozen=True, eq=False)
class TrainingClips:
    """One entry per clip.

    Attributes
    ----------
    views : list of sparse matrix of shape (n_clips, n_cells)
        The counts, followed by those of the mirror images if they were taken.
    actions, weights, activities : ndarray of shape (n_clips,)
        Index of the class, the sample's weight and the field's activity.
    intervals : ndarray of shape (n_clips,)
        The windows of one interval share a number.
    groups : ndarray of shape (n_clips,)
        A digest of the user's group, or -1.
    looks : Looks or None
        The appearance, if any clip has one.
    """

    views: list[csr_matrix]
    actions: np.ndarray
    weights: np.ndarray
    activities: np.ndarray
    intervals: np.ndarray
    groups: np.ndarray
    looks: Looks | None

    @classmethod
    def of_bags(
        cls,
        bags: list[Bag],
        views: list[csr_matrix],
        actions: np.ndarray,
        weights: np.ndarray,
        group_names: np.ndarray,
    ) -> "TrainingClips":
        activities = [bag.activity if isinstance(bag, MotionField) else 0.0 for bag in bags]
        groups = [zlib.crc32(name.encode()) if name else -1 for name in group_names]
        return cls(
            views=views,
            actions=actions,
            weights=weights,
            activities=np.array(activities),
            intervals=number_intervals(bags, actions),
            groups=np.array(groups),
            looks=Looks.gather(appearances_of(bags)),
        )

    @property
    def appearances(self) -> list[Appearance | None]:
        return [None] * len(self.actions) if self.looks is None else self.looks.appearances()

    def extended(self, later: "TrainingClips") -> "TrainingClips":
        """Return these clips followed by `later`, whose counts may know more cells."""
        if len(later.views) > len(self.views):
            raise ValueError("mirror was off in the earlier calls, so it must stay off.")
        views = []
        for old, new in zip(self.views, later.views, strict=False):
            widened = csr_matrix((old.data, old.indices, old.indptr), (old.shape[0], new.shape[1]))
            views.append(vstack([widened, new], format="csr"))
        return TrainingClips(
            views=views,
            actions=np.append(self.actions, later.actions),
            weights=np.append(self.weights, later.weights),
            activities=np.append(self.activities, later.activities),
            intervals=np.append(self.intervals, later.intervals + len(self.actions)),
            groups=np.append(self.groups, later.groups),
            looks=Looks.gather(self.appearances + later.appearances),
        )

    @property
    def is_empty(self) -> np.ndarray:
        """Tell for each clip whether it has no points."""
        return np.diff(self.views[0].indptr) == 0

    @property
    def is_posture(self) -> np.ndarray:
        """Tell for each clip whether it is still, as over a quarter of its class's clips are."""
        is_usual = 4 * np.bincount(self.actions, self.is_empty) > np.bincount(self.actions)
        return self.is_empty & is_usual[self.actions]

    def median_activities(self, n_classes: int) -> np.ndarray:
        """Return the median activity of each class's clips in which something moves, or 0."""
        medians = np.zeros(n_classes)
        is_active = self.activities > 0
        for action in np.unique(self.actions[is_active]):
            medians[action] = np.median(self.activities[is_active & (self.actions == action)])
        return medians

    def digests(self) -> list[int | None]:
        """Return a number that identical clips share, or `None` for one that shows nothing."""
        counts = self.views[0]
        rows = np.split(counts.indices, counts.indptr[1:-1])
        values = np.split(counts.data, counts.indptr[1:-1])
        digests: list[int | None] = []
        for cells, n, appearance in zip(rows, values, self.appearances, strict=True):
            if len(cells):
                digests.append(hash((cells.tobytes(), n.tobytes())))
            elif appearance is not None:
                digests.append(hash(np.asarray(appearance.vector).tobytes()))
            else:
                digests.append(None)
        return digests

    def rows(self, n_classes: int) -> TrainingRows:
        """Return a row for each clip. One without points has no weight, unless all are so."""
        weights = self.weights * ~self.is_empty
        groups = np.where(self.groups >= 0, self.groups, -1 - self.intervals)
        groups = usable_groups(groups, self.intervals, self.actions)
        return TrainingRows.of_samples(
            self.actions, n_classes, groups, weights if weights.any() else self.weights
        )

    def scenes(self, rows: TrainingRows) -> np.ndarray:
        """Return groups of rows that share a scene: the user's, or else those that look alike."""
        if self.looks is None or self.groups.max() >= 0:
            return rows.groups
        return self.looks.rooms(rows)

    def mirrored_rows(self, mirror: Mirror, classes: np.ndarray) -> tuple[np.ndarray, TrainingRows]:
        """Return the index of each class's mirror image, and the rows with those that are used."""
        rows = self.rows(len(classes))
        if len(self.views) == 1:
            mirror = False
        partners = choose_partners(mirror, classes, rows, self._gram_of_both_views)
        return partners, rows.with_mirror_images(partners)

    def places(self, rows: TrainingRows) -> np.ndarray:
        """Return where `rows`, mirror images included, lie in the views laid end to end."""
        is_mirrored = np.arange(len(rows)) >= len(self.actions)
        return rows.samples + len(self.actions) * is_mirrored

    def _gram_of_both_views(self, clips: np.ndarray) -> np.ndarray:
        """Compare some clips, followed by their mirror images."""
        places = np.append(clips, clips + len(self.actions))
        return Histograms(self.views, places).gram(np.arange(len(places)))

    def state(self) -> State:
        state: State = {
            "clips.actions": self.actions,
            "clips.weights": self.weights,
            "clips.activities": self.activities,
            "clips.intervals": self.intervals,
            "clips.groups": self.groups,
        }
        for name, counts in zip(("clips.plain", "clips.mirrored"), self.views, strict=False):
            state[f"{name}.counts"] = counts.data
            state[f"{name}.cells"] = counts.indices.astype(np.min_scalar_type(counts.shape[1]))
            state[f"{name}.sizes"] = np.diff(counts.indptr)
        return state if self.looks is None else state | self.looks.state()

    @classmethod
    def restore(cls, state: StoredState, n_cells: int, n_classes: int) -> "TrainingClips":
        actions = state.indices("clips.actions", (None,), n_classes)
        shape = (len(actions),)
        views = [_restore_counts(state, "clips.plain", len(actions), n_cells)]
        if "clips.mirrored.sizes" in state:
            views.append(_restore_counts(state, "clips.mirrored", len(actions), n_cells))
        return cls(
            views=views,
            actions=actions,
            weights=state.array("clips.weights", shape, float, low=0),
            activities=state.array("clips.activities", shape, float, low=0),
            intervals=state.indices("clips.intervals", shape, len(actions)),
            groups=state.array("clips.groups", shape, np.int64, low=-1),
            looks=Looks.restore(state, len(actions)),
        )


def _restore_counts(state: StoredState, name: str, n_clips: int, n_cells: int) -> csr_matrix:
    sizes = state.array(f"{name}.sizes", (n_clips,), np.int64, low=0, high=n_cells)
    shape = (int(sizes.sum()),)
    counts = state.array(f"{name}.counts", shape, np.uint32, low=1, high=2**31, may_be_empty=True)
    cells = state.array(
        f"{name}.cells", shape, np.int32, low=0, high=n_cells - 1, may_be_empty=True
    )
    pointers = np.append(0, sizes.cumsum())
    return in_few_bytes(csr_matrix((counts, cells, pointers), (n_clips, n_cells)))


def number_intervals(bags: list[Bag], actions: np.ndarray) -> np.ndarray:
    """Give one number to clips of one video and one action that touch or overlap."""
    numbers = np.arange(len(bags))
    located = [
        (bag.origin.video, action, bag.origin.start, bag.origin.stop, index)
        for index, (bag, action) in enumerate(zip(bags, actions, strict=True))
        if isinstance(bag, MotionField) and bag.origin is not None
    ]
    current, first, end = None, 0, 0.0
    for video, action, start, stop, index in sorted(located):
        if (video, action) != current or start > end + _LONGEST_JOIN:
            current, first, end = (video, action), index, stop
        numbers[index], end = first, max(end, stop)
    return numbers
