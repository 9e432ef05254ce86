"""Which class a sample belongs to once it is mirrored."""

from collections.abc import Callable, Mapping

import numpy as np

from skaction._checks import check_option
from skaction._learn.ridge import Precomputed, class_targets, fit_ridge, variance
from skaction._learn.rows import TrainingRows

Mirror = bool | str | Mapping

_MAX_SAMPLES = 512
_ALPHA = 0.3  # With much less, the mere doubling of the rows raises the error on photos.
_TOLERANCE = 1.2  # How much mirroring may raise a class's left-out error.
# When "auto" takes two classes for each other's mirror image; see `find_mirror_pairs`.
_LARGE_DISTANCE = 0.3  # In units of the samples' variance.
_SURE = 5.0  # Standard errors.
_MIRROR_CLOSES = 0.5
_MIRROR_CLOSES_WITH_ONE_SAMPLE = 0.3
_SHARE_OF_SPREAD = 0.3


def check_mirror(mirror: Mirror, classes: np.ndarray) -> None:
    """Refuse a value that is not "auto", a bool, or a mapping that suits the classes."""
    if isinstance(mirror, Mapping):
        _swapped_classes(mirror, classes)
    elif not isinstance(mirror, bool | np.bool_):
        check_option(mirror, "mirror, unless it is a bool or a dict,", ("auto",))


def may_mirror(mirror: Mirror) -> bool:
    """Tell whether mirror images are wanted at all."""
    return isinstance(mirror, Mapping) or bool(mirror)


def choose_partners(
    mirror: Mirror,
    classes: np.ndarray,
    rows: TrainingRows,
    gram_of_both_views: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """Return the index of each class's mirror image, or -1 where it is not to be mirrored.

    `False` mirrors nothing and `True` leaves every label as it is. A mapping such as
    ``{"left": "right"}`` swaps its pairs, both ways, and leaves the other labels as they are.
    "auto" is `True` but for classes that are each other's mirror image, and those that it makes
    harder to recognise. For that, `gram_of_both_views` takes some samples' indices, and compares
    those samples followed by their mirror images.
    """
    if isinstance(mirror, Mapping):
        return _swapped_classes(mirror, classes)
    if not mirror:
        return np.full(len(classes), -1)
    partners = np.arange(len(classes))
    if isinstance(mirror, str):
        chosen = rows.balanced_subsample(_MAX_SAMPLES)
        present, actions = np.unique(rows.actions[chosen], return_inverse=True)
        gram = gram_of_both_views(chosen)
        partners[present[find_mirror_pairs(gram, actions).any(axis=1)]] = -1
        partners[suffers_from_mirroring(gram, rows.take(chosen))] = -1
    return partners


def _swapped_classes(pairs: Mapping, classes: np.ndarray) -> np.ndarray:
    """A class whose partner is absent, as in a small fold, is not mirrored."""
    partner_of: dict[object, object] = {}
    for pair in pairs.items():
        for label, partner in (pair, pair[::-1]):
            if partner_of.setdefault(label, partner) != partner:
                raise ValueError(f"mirror pairs {label!r} with more than one class: {pairs!r}.")
    index = {label: i for i, label in enumerate(classes.tolist())}
    for label, partner in partner_of.items():
        if label not in index and partner not in index:
            raise ValueError(
                f"mirror pairs {label!r} with {partner!r}, but the classes are {list(index)}."
            )
    return np.array([index.get(partner_of.get(label, label), -1) for label in index])


def suffers_from_mirroring(gram: np.ndarray, rows: TrainingRows) -> np.ndarray:
    """Tell for each class whether training on all mirror images raises its left-out error."""
    targets = class_targets(rows)
    plain = fit_ridge(Precomputed(gram), rows, _ALPHA, targets).left_out
    both = rows.with_mirror_images(np.arange(rows.n_classes))
    mirrored = fit_ridge(Precomputed(gram), both, _ALPHA, np.vstack([targets, targets])).left_out
    before, after = (np.square(s[: len(rows)] - targets).sum(axis=0) for s in (plain, mirrored))
    can_tell = np.bincount(rows.actions, rows.has_peers, rows.n_classes) > 0
    return can_tell & (after > _TOLERANCE * before)


def find_mirror_pairs(gram: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Tell for each two classes whether one is the other's mirror image, as Left is of Right.

    They are if their means clearly differ, and mirroring one of them brings it about as close
    to the other as that one's own samples are to each other. A class of one sample has no such
    yardstick, so there each of the two must be the nearest thing to the other's mirror image.

    `gram` compares the samples, followed by their mirror images.
    """
    n = len(actions)
    gram = gram / max(variance(gram), 1e-12)
    squared = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram
    plain = (squared[:n, :n] + squared[n:, n:]) / 2
    mirrored = (squared[:n, n:] + squared[n:, :n]) / 2

    sizes = np.bincount(actions)
    averages = np.eye(len(sizes))[actions] / sizes
    distance, mirror_distance = averages.T @ plain @ averages, averages.T @ mirrored @ averages
    own_spread = distance.diagonal() * sizes / np.maximum(sizes - 1, 1)
    spread = (own_spread[:, None] + own_spread) / 2
    distance, mirror_distance = distance - spread, mirror_distance - spread

    is_other_sample = ~np.eye(n, dtype=bool)
    noise = np.sqrt(np.square(plain - mirrored)[is_other_sample].sum() / max(n * (n - 1), 1))
    standard_error = noise / np.sqrt(np.outer(sizes, sizes))
    is_clear = (distance > _LARGE_DISTANCE) | (distance - mirror_distance > _SURE * standard_error)
    is_close = mirror_distance < np.minimum(_MIRROR_CLOSES * distance, _SHARE_OF_SPREAD * spread)

    is_same_class = np.eye(len(sizes), dtype=bool)
    nearest = np.minimum(np.where(is_same_class, np.inf, distance), mirror_distance).min(axis=1)
    is_nearest = mirror_distance <= np.minimum.outer(nearest, nearest) + 1e-9
    is_nearest &= mirror_distance < _MIRROR_CLOSES_WITH_ONE_SAMPLE * distance

    has_one_sample = np.logical_or.outer(sizes == 1, sizes == 1)
    return np.where(has_one_sample, is_nearest, is_clear & is_close) & ~is_same_class
