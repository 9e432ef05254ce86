"""Count points in cells, and turn the counts into class weights."""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, vstack

from skaction._kernel import kernel
from skaction._parallel import map_tasks
from skaction._ridge import (
    class_targets,
    is_in_balanced_sample,
    log_losses,
    ridge,
    stratified_ranks,
)
from skaction.motion._cells import Forest, Grid
from skaction.motion._field import FieldLayout

_POWER = np.float32(0.4)  # Of a count, so that what fills the picture does not drown the rest.
_BATCH_POINTS = 2048
# Ridge regression is cubic in its rows. Beyond this many, models of one block each are averaged.
_MAX_BLOCK = 2048
_MAX_MIRROR_CLIPS = 512
_MIRROR_TOLERANCE = 1.2  # How much mirroring may raise a class's leave-one-out error.
_USUAL_ALPHA = 0.03
_TYPICAL_SHARPNESS = 10.0


@kernel
def _tally(cells: np.ndarray, stops: np.ndarray, n_cells: int) -> tuple:
    """Count `cells` (n_trees, n_points) for each bag, whose points end at `stops`, as CSR."""
    counts = np.zeros(n_cells, np.float32)
    data, indices = np.empty(cells.size, np.float32), np.empty(cells.size + 1, np.int32)
    pointers, n, start = np.zeros(len(stops) + 1, np.int32), 0, 0
    for bag, stop in enumerate(stops):
        for tree in cells:
            for cell in tree[start:stop].view(np.uint32):
                indices[n] = cell
                n += counts[cell] == 0
                counts[cell] += 1
        for i in range(pointers[bag], n):
            data[i], counts[indices[i]] = counts[indices[i]], 0
        pointers[bag + 1], start = n, stop
    return data[:n].copy(), indices[:n].copy(), pointers


def tally(cells: np.ndarray, n_cells: int, sizes: Any = None) -> csr_matrix:
    """Return the counts (n_bags, n_cells) of points' cells; without `sizes`, of one bag."""
    stops = np.cumsum([cells.shape[1]] if sizes is None else sizes)
    return csr_matrix(_tally(cells, stops, n_cells), shape=(len(stops), n_cells))


def _count_batch(cells: Forest | Grid, mirror: FieldLayout | None, bags: list) -> csr_matrix:
    points = bags[0] if len(bags) == 1 else np.vstack(bags)
    found = cells.apply(mirror.mirror(points) if mirror else points)
    return tally(found, cells.n_cells, list(map(len, bags)))


def count(
    cells: Forest | Grid, bags: list[np.ndarray], mirror: FieldLayout | None = None, **parallel: Any
) -> csr_matrix:
    """Return how many of each bag's points, or of their `mirror` images, lie in each cell."""
    size = max(_BATCH_POINTS // max(max(map(len, bags)), 1), 1)
    batches = [bags[i : i + size] for i in range(0, len(bags), size)]
    parts = map_tasks(
        partial(_count_batch, cells, mirror), batches, description="Cells", **parallel
    )
    return vstack(parts, format="csr") if len(parts) > 1 else parts[0]


def with_mirror_images(views: list[csr_matrix], actions: np.ndarray, partners: np.ndarray) -> tuple:
    """Return the counts, actions and clip numbers of the clips and of those that are mirrored."""
    mirrored = np.flatnonzero(partners[actions] >= 0)
    return (
        vstack([views[0], views[-1][mirrored]], format="csr"),
        np.r_[actions, partners[actions[mirrored]]],
        np.r_[np.arange(len(actions)), mirrored],
    )


def normalise(counts: csr_matrix, pooling: str = "ridge") -> csr_matrix:
    """Scale each row to a sum of 1 for "mean", or flatten it and scale it to unit length."""
    is_mean, sizes = pooling == "mean", np.diff(counts.indptr)
    values = counts.data if is_mean else counts.data**_POWER
    totals = np.add.reduceat(values if is_mean else values * values, counts.indptr[:-1][sizes > 0])
    values = values / np.repeat(totals if is_mean else np.sqrt(totals), sizes[sizes > 0])
    return csr_matrix((values.astype(np.float32), counts.indices, counts.indptr), counts.shape)


@kernel
def back_off(counts: np.ndarray, parents: np.ndarray, prior: np.ndarray, smoothing: float) -> Any:
    """Return each cell's class posteriors, from the points (n_cells, n_classes) that ended in it.

    A cell's likelihoods are its share of each class's points, pulled towards those of its parent
    with the weight of `smoothing` points.
    """
    totals = counts.sum(axis=0)
    shares = counts * (totals.mean() / np.maximum(totals, 1)).astype(np.float32)
    for cell in range(len(parents) - 1, -1, -1):
        if parents[cell] >= 0:
            shares[parents[cell]] += shares[cell]
    even = np.full(len(prior), 1 / len(prior), np.float32)
    for cell, row in enumerate(shares):
        row += np.float32(smoothing) * (even if parents[cell] < 0 else shares[parents[cell]])
        row /= row.sum()
    for row in shares:
        for c in range(len(prior)):
            row[c] *= prior[c]
        row /= row.sum()
    return shares


def _gram(histograms: csr_matrix) -> np.ndarray:
    if histograms.nnz < 0.02 * np.prod(histograms.shape, dtype=float):
        return (histograms @ histograms.T).toarray()
    dense = histograms.toarray()
    return dense @ dense.T


def _penalty(gram: np.ndarray, alpha: float) -> float:
    """Return `alpha` times the variance of the histograms."""
    return alpha * max(float(gram.diagonal().mean() - gram.mean()), 0.01)


def survives_mirroring(views: list[csr_matrix], actions: np.ndarray, n_classes: int) -> np.ndarray:
    """Tell for each action whether its mirror images may keep its label.

    They may unless that raises the action's leave-one-out error. An action with one clip has no
    such error, and survives unless its mirror image and another clip are each other's nearest.
    """
    sizes = np.bincount(actions, minlength=n_classes)
    order = np.argsort(actions, kind="stable")
    is_chosen = is_in_balanced_sample(actions, order.argsort(), n_classes, _MAX_MIRROR_CLIPS)
    chosen = order[is_chosen[order]]
    actions, n = actions[chosen], len(chosen)
    gram = _gram(normalise(vstack([view[chosen] for view in views], format="csr")))
    targets, penalty = class_targets(actions, n_classes), _penalty(gram, _USUAL_ALPHA)
    errors = []
    for n_views in (1, 2):
        rows = np.tile(np.arange(n), n_views)
        left_out = ridge(gram[: len(rows), : len(rows)], targets[rows], rows, penalty)[1]
        errors.append(np.square(left_out[:n] - targets).sum(axis=0))
    survives = errors[1] <= _MIRROR_TOLERANCE * errors[0]

    nearest = (gram[:n] - np.eye(n, 2 * n)).argmax(axis=1)
    twin = nearest % n
    has_twin = (nearest >= n) & (twin != np.arange(n)) & (twin[twin] == np.arange(n))
    is_alone = sizes[actions] == 1
    survives[actions[is_alone]] = ~has_twin[is_alone]
    return survives


def regress(
    histograms: csr_matrix, targets: np.ndarray, ranks: np.ndarray, alpha: float = _USUAL_ALPHA
) -> tuple[np.ndarray, np.ndarray]:
    """Return ridge weights (n_cells, n_targets), and each row's scores with its clip left out.

    `ranks` numbers each row's clip, in an order that keeps actions together. There is no
    intercept, so the evidence of a few frames is on the same footing as that of a clip.
    """
    n_blocks = -(-len(ranks) // _MAX_BLOCK)
    weights = np.zeros((histograms.shape[1], targets.shape[1]), np.float32)
    correction = np.empty_like(targets)
    for block in range(n_blocks):
        own = np.flatnonzero(ranks % n_blocks == block)
        rows = histograms[own] if n_blocks > 1 else histograms
        gram = _gram(rows)
        coefficients, left_out = ridge(gram, targets[own], ranks[own], _penalty(gram, alpha))
        correction[own] = (left_out - gram @ coefficients) / n_blocks
        weights += rows.T @ coefficients / n_blocks
    return weights, histograms @ weights + correction


def rank_clips(actions: np.ndarray, clips: np.ndarray) -> np.ndarray:
    """Return the `ranks` that `regress` takes, for the rows of `with_mirror_images`."""
    return stratified_ranks(actions[: clips.max() + 1], np.random.default_rng(0))[clips]


def fit_weights(
    counts: csr_matrix, actions: np.ndarray, clips: np.ndarray, n_classes: int, alpha: float
) -> np.ndarray:
    """Return weights (n_cells, n_classes) whose sums over a histogram are calibrated logits."""
    targets, n_clips = class_targets(actions, n_classes), clips.max() + 1
    weights, left_out = regress(normalise(counts), targets, rank_clips(actions, clips), alpha)
    has_peers = np.bincount(actions[:n_clips], minlength=n_classes)[actions] > 1
    return weights * np.float32(_sharpness(left_out[has_peers], actions[has_peers], n_clips))


def _sharpness(scores: np.ndarray, actions: np.ndarray, n_clips: int) -> float:
    """Return the factor on left-out scores that minimises their log loss, all actions alike.

    A weak pull towards a typical value settles it where there are few clips, or no errors.
    """
    shares = 1 / np.bincount(actions)[actions]
    shares *= n_clips / max(shares.sum(), 1)
    steps = np.linspace(-3, 2, 101)
    factors, losses = _TYPICAL_SHARPNESS * np.exp(steps), 2 * steps**2
    for i, factor in enumerate(factors):
        losses[i] += shares @ log_losses(factor * scores, actions)
    return factors[losses.argmin()]
