"""Trace a clip's label back to its frames and pixels."""

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils import Bunch

from skaction._parallel import single_blas_thread
from skaction.io import Clip, check_output_size
from skaction.motion._counts import normalise, tally
from skaction.motion._engine import Engine
from skaction.motion._model import VideoModel
from skaction.motion._transformer import make_field


def frame_probabilities(model: VideoModel, clip: Clip) -> Bunch:
    """Return the fields that `skaction.inspection.frame_probabilities` documents."""
    reader = model.settings.read(clip)
    seconds, activity, probabilities = [], [], []
    with single_blas_thread():
        for step in Engine(model.settings).run(reader):
            seconds.append(step.seconds)
            activity.append(step.activity)
            probabilities.append(model.frame_probabilities(model.count(step)))
    return Bunch(
        probabilities=np.array(probabilities),
        times=reader.start + np.array(seconds),
        classes=model.classes,
        activity=np.array(activity),
    )


def _point_weights(model: VideoModel, counts: csr_matrix) -> np.ndarray:
    """Return what a point adds to this clip's evidence by lying in each cell."""
    scorer = model.scorer
    if counts.nnz == 0:
        return np.zeros_like(scorer.weights)
    seen_shares = normalise(counts, scorer.pooling).data / counts.data
    # A cell that the clip's own points missed counts as the largest share that one of them has.
    shares = np.full(model.cells.n_cells, seen_shares.max(), np.float32)
    shares[counts.indices] = seen_shares
    return scorer.weights * shares[:, None] + (scorer.intercept / counts.sum()).astype(np.float32)


def probability_maps(model: VideoModel, clip: Clip) -> Bunch:
    """Return the fields that `skaction.inspection.probability_maps` documents."""
    settings, cells, n_classes = model.settings, model.cells, len(model.classes)
    reader = settings.read(clip)
    # A probe, so that too large a result is refused before the clip is analysed.
    grid = tuple(side // settings.cell_size for side in next(iter(reader)).shape)
    check_output_size((2, reader.expected_frames // settings.step, *grid, n_classes), np.float32)

    maps: list[np.ndarray] = []
    seconds, moving = [], []
    with single_blas_thread():
        field = make_field(settings, model.max_points, clip)
        found = cells.apply(field.measures)
        counts = tally(found, cells.n_cells)
        weights = _point_weights(model, counts)
        for step in Engine(settings, every_cell=True).run(reader):
            check_output_size((2, len(maps), *grid, n_classes), np.float32)
            evidence = np.zeros((np.prod(grid), n_classes), np.float32)
            evidence[step.cells] = weights[model.cells_of(step)].sum(axis=0)
            maps.append(model.scorer.probabilities(field.n_points * evidence).astype(np.float32))
            seconds.append(step.seconds)
            moving.append(np.bincount(step.cells, minlength=len(evidence)).reshape(grid) > 0)

    times, (x0, y0, x1, y1) = reader.start + np.array(seconds), field.box
    probabilities = np.stack(maps).reshape(len(maps), *grid, n_classes)
    places = ((field.points[:, 1:] - [y0, x0]) * grid / [y1 - y0, x1 - x0]).astype(int)
    evidence = np.zeros_like(probabilities)
    at = (times.searchsorted(field.points[:, 0]), *places.T)
    np.add.at(evidence, at, sum(weights[tree] for tree in found))
    return Bunch(
        probabilities=probabilities,
        evidence=evidence,
        is_moving=np.stack(moving),
        times=times,
        extent=(x0, x1, y1, y0),
        classes=model.classes,
        label=model.classes[model.scorer.clip_logits(counts).argmax()],
    )
