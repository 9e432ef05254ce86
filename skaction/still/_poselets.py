"""Find the poselets of one part, from joints where there are any and else from appearance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skaction._learn.unsupervised import k_means, principal_axes
from skaction.still._detectors import Background, score_maps, train_detectors, windows
from skaction.still._skeleton import has_part
from skaction.still._training import TrainingViews

_MAX_WINDOW_CELLS = 80
_N_APPEARANCE_AXES = 16
_MIN_SPREAD = 0.05  # Of a poselet's place, as a share of the picture.
_RELOCATION_WEIGHT = np.float32(0.3)  # Of the location prior, when a window is moved.
_PRIOR_MEMBERS = 5  # How many members the spread of the whole part counts for.


@dataclass(frozen=True, eq=False)
class Part:
    """The poselets of one part. Detectors come once without each fold, and last from all."""

    templates: np.ndarray  # (n_folds + 1, n_poselets, height, width, channels)
    biases: np.ndarray  # (n_folds + 1, n_poselets, rows, columns)
    priors: np.ndarray  # (n_poselets, rows, columns): log-probability of each place.
    actions: np.ndarray  # (n_poselets,)
    poselets: np.ndarray  # (n_views,): the poselet that a view belongs to, or -1.
    cells: np.ndarray  # (n_views, 2): the (row, column) of the part.


class PartTask(NamedTuple):
    """What `fit_part` needs to know of one part."""

    joints: Sequence[int]
    region: Sequence[float] | None  # Where it usually lies.
    seed: int


def window_centres(cells: np.ndarray, shape: ArrayLike, grid: tuple[int, ...]) -> np.ndarray:
    """Return the (x, y), as shares of the picture, of the windows at `cells` (..., 2)."""
    return ((cells + np.array(shape) % 2 / 2) / grid)[..., ::-1]


def _place_windows(
    points: np.ndarray,
    is_annotated: np.ndarray,
    region: np.ndarray,
    margin: float,
    grid: tuple[int, ...],
) -> tuple[tuple[int, int], np.ndarray]:
    """Choose the part's window, and its cell in each view: on its joints, or the usual one."""
    centres = np.tile(region.reshape(2, 2).mean(axis=0), (len(points), 1))
    extent = region[2:] - region[:2]
    if is_annotated.any():
        low, high = (f(points[is_annotated], axis=1) for f in (np.nanmin, np.nanmax))
        centres[:] = np.median((low + high) / 2, axis=0)
        centres[is_annotated] = (low + high) / 2
        extent = np.median(high - low, axis=0) + margin
    sides = extent[::-1].clip(0, 1) * grid
    sides *= min(1, np.sqrt(_MAX_WINDOW_CELLS / sides.prod()))
    height, width = np.rint(sides).clip(1, grid).astype(int).tolist()
    cells = np.rint(centres[:, ::-1] * grid - np.array([height, width]) % 2 / 2)
    return (height, width), cells.clip(0, np.array(grid) - 1).astype(int)


def _normalised_joints(points: np.ndarray) -> np.ndarray:
    """Return one row per view: the joints about their mean; an unknown one is typical."""
    offsets = points - np.nanmean(points, axis=1, keepdims=True)
    is_known = ~np.isnan(offsets)
    typical = np.nansum(offsets, axis=0) / np.maximum(is_known.sum(axis=0), 1)
    return np.where(is_known, offsets, typical).reshape(len(points), -1)


def _cluster(
    views: TrainingViews,
    points: np.ndarray,
    is_annotated: np.ndarray,
    rows: np.ndarray,
    n_poselets: int,
    min_members: int,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """Return the views of each poselet: clusters within an action, without the small ones."""
    counts = np.bincount(views.rows.actions)
    shares = np.sqrt(counts) / np.sqrt(counts).sum()
    ranked = []
    for action in np.flatnonzero(counts):
        own = np.flatnonzero(views.rows.actions == action)
        if is_annotated[own].sum() >= min(min_members, len(own)):
            own = own[is_annotated[own]]
            vectors = _normalised_joints(points[own])
        else:
            vectors = _leading_components(rows[own], rng)
        k = max(min(round(n_poselets * shares[action]), len(own) // (2 * min_members)), 1)
        labels = k_means(vectors, k, rng)[1]
        sizes = np.bincount(labels)
        for rank, label in enumerate(np.argsort(-sizes, kind="stable")):
            if rank == 0 or sizes[label] >= min_members:
                ranked.append((rank > 0, -sizes[label], own[labels == label]))
    kept = sorted(ranked, key=lambda entry: entry[:2])[:n_poselets]
    return sorted((entry[2] for entry in kept), key=lambda own: views.rows.actions[own[0]])


def _leading_components(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Project rows on their leading axes, found within the span of a few hundred of them."""
    centred = rows - rows.mean(axis=0)
    basis = centred[rng.permutation(len(rows))[:256]]
    _, axes, variances = principal_axes(basis.T, _N_APPEARANCE_AXES)
    components = centred @ (basis.T @ (axes * variances**-0.75))
    return components / (np.linalg.norm(components, axis=1, keepdims=True) + 1e-30)


def _location_priors(cells: np.ndarray, members: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
    """Return the log of a Gaussian around each poselet's members, with a peak of zero."""
    counts = members.sum(axis=1, keepdims=True)
    means = members @ cells / counts
    scatter = members @ np.square(cells) - counts * np.square(means)
    pooled = scatter.sum(axis=0) / counts.sum()
    variances = (scatter + _PRIOR_MEMBERS * pooled) / (counts + _PRIOR_MEMBERS)
    variances += np.square(_MIN_SPREAD * np.array(grid))
    y, x = (
        np.square(np.arange(grid[axis]) - means[:, [axis]]) / variances[:, [axis]]
        for axis in (0, 1)
    )
    return (-0.5 * (y[:, :, None] + x[:, None, :])).astype(np.float32)


def fit_part(
    views: TrainingViews,
    task: PartTask,
    *,
    n_poselets: int,
    min_members: int,
    margin: float,
    detector: str,
    location_weight: float,
) -> Part:
    """Cluster a part's windows and train a detector for each cluster.

    A view without the part's joints starts at the usual place, and is then moved to wherever a
    poselet of its action, trained without it, scores best.
    """
    joints, rng = task.joints, np.random.default_rng(task.seed)
    grid, everyone = views.maps.shape[1:3], np.arange(len(views.maps))
    points = views.joints[:, list(joints)]
    is_annotated = has_part(views.joints, joints)
    region = np.array(task.region or (0, 0, 1, 1))
    shape, cells = _place_windows(points, is_annotated, region, margin, grid)
    background = Background.sample(views.maps, shape, rng)
    rows = windows(views.maps, everyone, cells, shape)

    clusters = _cluster(views, points, is_annotated, rows, n_poselets, min_members, rng)
    actions = np.array([views.rows.actions[own[0]] for own in clusters])
    poselets = np.full(len(rows), -1)
    for poselet, own in enumerate(clusters):
        poselets[own] = poselet
    is_other_action = views.rows.actions != actions[:, None]

    def train() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        members = poselets == np.arange(len(actions))[:, None]
        weights, biases = train_detectors(
            detector, rows, members, is_other_action, views.folds, views.rows.weights, background
        )
        templates = weights.reshape(*biases.shape, *shape, -1)
        return templates, biases[..., None, None], _location_priors(cells, members, grid)

    templates, biases, priors = train()
    movable = np.flatnonzero(~is_annotated & ~is_other_action.all(axis=0))
    if len(movable):
        sizes, folds = np.bincount(poselets[poselets >= 0]), views.folds
        for view in movable:
            own, fold = np.flatnonzero(~is_other_action[:, view]), folds[view]
            if poselets[view] >= 0 and sizes[poselets[view]] <= min_members:
                own = poselets[[view]]
            bias = biases[fold, own] + _RELOCATION_WEIGHT * priors[own]
            scores = score_maps(views.maps[view], [templates[fold, own]], bias)
            best, *cells[view] = np.unravel_index(scores.argmax(), scores.shape)
            sizes[poselets[view]] -= poselets[view] >= 0
            poselets[view] = own[best]
            sizes[poselets[view]] += 1
        rows[movable] = windows(views.maps, movable, cells[movable], shape)
        templates, biases, priors = train()
    biases = biases + np.float32(location_weight) * priors
    return Part(templates, biases, priors, actions, poselets, cells)
