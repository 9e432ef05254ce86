"""The rows that a model is trained on, and which of them are left out together."""

import math
from dataclasses import dataclass

import numpy as np

_MIN_ROWS_PER_CLASS = 8  # In a balanced sample.


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """What is known of each row: first come the samples, then any mirror images.

    Attributes
    ----------
    actions : ndarray of shape (n_rows,)
        Index of the class.
    samples : ndarray of shape (n_rows,)
        Index of the sample in `X`. A mirror image has that of its original.
    groups : ndarray of shape (n_rows,)
        Rows with one number are near twins, and are left out together.
    weights : ndarray of shape (n_rows,)
        The sample's weight.
    n_classes : int
        Some classes may have no row.
    """

    actions: np.ndarray
    samples: np.ndarray
    groups: np.ndarray
    weights: np.ndarray
    n_classes: int

    @classmethod
    def of_samples(
        cls,
        actions: np.ndarray,
        n_classes: int,
        groups: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> "TrainingRows":
        """Return one row per sample. By default each is its own group, with a weight of 1."""
        samples = np.arange(len(actions))
        if groups is None:
            groups = samples
        if weights is None:
            weights = np.ones(len(actions))
        return cls(actions, samples, groups, weights, n_classes)

    def __len__(self) -> int:
        return len(self.actions)

    def take(self, rows: np.ndarray) -> "TrainingRows":
        """Return the rows with these indices."""
        return TrainingRows(
            actions=self.actions[rows],
            samples=self.samples[rows],
            groups=self.groups[rows],
            weights=self.weights[rows],
            n_classes=self.n_classes,
        )

    def with_mirror_images(
        self, partners: np.ndarray, is_available: np.ndarray | bool = True
    ) -> "TrainingRows":
        """Append a row for each sample whose class has a partner, under that partner's label."""
        mirrored = np.flatnonzero((partners[self.actions] >= 0) & is_available)
        rows = self.take(np.concatenate([np.arange(len(self)), mirrored]))
        rows.actions[len(self) :] = partners[self.actions[mirrored]]
        return rows

    @property
    def class_totals(self) -> np.ndarray:
        """The summed weight of each class."""
        return np.bincount(self.actions, self.weights, self.n_classes)

    @property
    def shares(self) -> np.ndarray:
        """Each row's weight, where a sample and its mirror image share one."""
        return self.weights / np.bincount(self.samples)[self.samples]

    @property
    def has_peers(self) -> np.ndarray:
        """Tell for each row whether its class is still there when its group is left out."""
        pairs = np.unique(np.column_stack([self.actions, self.groups])[self.weights > 0], axis=0)
        n_groups = np.bincount(pairs[:, 0], minlength=self.n_classes)
        return n_groups[self.actions] > 1

    def folds(self, n_folds: int, seed: int = 0) -> np.ndarray:
        """Deal whole groups to folds, so that each fold has its share of every class."""
        _, first_rows, group_of_row = np.unique(self.groups, return_index=True, return_inverse=True)
        shuffled = np.random.default_rng(seed).random(len(first_rows))
        order = np.lexsort((shuffled, self.actions[first_rows]))
        return np.argsort(order)[group_of_row] % n_folds

    def blocks(self, max_rows: int) -> list[np.ndarray]:
        """Split the rows into stratified blocks of about `max_rows` at most, ignoring groups."""
        n_blocks = math.ceil(len(self) / max_rows)
        by_sample = TrainingRows.of_samples(self.actions, self.n_classes, groups=self.samples)
        block_of_row = by_sample.folds(n_blocks)
        return [np.flatnonzero(block_of_row == block) for block in range(n_blocks)]

    def stratified_subsample(self, max_rows: int) -> np.ndarray:
        """Return the indices of about `max_rows` rows at most, with the classes' proportions."""
        return self.blocks(max_rows)[0]

    def balanced_subsample(self, max_rows: int) -> np.ndarray:
        """Return the indices of an equal share of `max_rows` for each class, or of all it has."""
        quota = max(max_rows // self.n_classes, _MIN_ROWS_PER_CLASS)
        shuffled = np.random.default_rng(0).permutation(np.flatnonzero(self.weights > 0))
        chosen = [shuffled[self.actions[shuffled] == k][:quota] for k in range(self.n_classes)]
        return np.sort(np.concatenate(chosen))


def usable_groups(groups: np.ndarray, finer: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Number the groups, falling back on the `finer` ones for a class that lies in one group.

    Leaving that group out would leave nothing to learn the class from.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    has_peers = TrainingRows.of_samples(actions, actions.max() + 1, groups).has_peers
    return np.where(has_peers, groups, groups.max() + 1 + finer)
