"""Trace a clip's label back to its frames and pixels."""

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils import Bunch

from skaction._parallel import single_blas_thread
from skaction.io import Clip, check_output_size
from skaction.motion._counts import normalise, tally
from skaction.motion._engine import Engine, Step
from skaction.motion._model import VideoModel
from skaction.motion._moments import judge_recording
from skaction.motion._scorer import Seen

_N_MAPS = 4  # The probabilities, and the evidence of both cues and of each.


def frame_probabilities(model: VideoModel, clip: Clip) -> Bunch:
    """Return the fields that `skaction.inspection.frame_probabilities` documents."""
    reader = model.settings.read(clip)
    steps = ((step.seconds, step) for step in Engine(model.settings).run(reader))
    seconds, activity, probabilities = [], [], []
    with single_blas_thread():
        for moment in judge_recording(model, steps):
            seconds.append(moment.start)
            activity.append(moment.activity)
            probabilities.append(moment.probabilities)
    return Bunch(
        probabilities=np.array(probabilities),
        times=reader.start + np.array(seconds),
        classes=model.classes,
        activity=np.array(activity),
    )


def _point_weights(model: VideoModel, counts: csr_matrix) -> np.ndarray:
    """Return what a point adds to this clip's evidence by lying in each cell."""
    learned = model.scorer.weights
    if counts.nnz == 0:
        return np.zeros_like(learned.cells)
    seen_shares = normalise(counts, learned.pooling).data / counts.data
    # A cell that the clip's own points missed counts as the largest share that one of them has.
    shares = np.full(model.cells.n_cells, seen_shares.max(), np.float32)
    shares[counts.indices] = seen_shares
    return learned.cells * shares[:, None] + (learned.intercept / counts.sum()).astype(np.float32)


def _cells_at(places: np.ndarray, box: tuple[int, ...], grid: tuple[int, ...]) -> np.ndarray:
    """Return the flat index of the cell of the whole picture that each (y, x) lies in."""
    x0, y0, x1, y1 = box
    rows, columns = ((places - [y0, x0]) * grid / [y1 - y0, x1 - x0]).astype(int).T
    return rows * grid[1] + columns


def _mean_point_evidence(
    model: VideoModel, step: Step, weights: np.ndarray, cells: np.ndarray, n_cells: int
) -> tuple[np.ndarray, np.ndarray]:
    """Average a step's points over the `cells` that they lie in; in a close-up they share one."""
    sums = np.zeros((n_cells, len(model.classes)), np.float32)
    np.add.at(sums, cells, weights[model.cells_of(step.measures)].sum(axis=0))
    n_points = np.bincount(cells, minlength=n_cells)
    return sums / np.maximum(n_points, 1)[:, None], n_points > 0


def probability_maps(model: VideoModel, clip: Clip) -> Bunch:
    """Return the fields that `skaction.inspection.probability_maps` documents."""
    settings, n_classes = model.settings, len(model.classes)
    reader = settings.read(clip)
    # A probe, so that too large a result is refused before the clip is analysed.
    grid = tuple(side // settings.cell_size for side in next(iter(reader)).shape)
    n_steps, n_cells = reader.expected_frames // settings.step, grid[0] * grid[1]
    check_output_size((_N_MAPS, n_steps, *grid, n_classes), np.float32)

    maps: list[np.ndarray] = []
    seconds, moving = [], []
    with single_blas_thread():
        field = model.analysis.field(clip)
        found = model.cells.apply(field.measures)
        seen = Seen(tally(found, model.cells.n_cells), [field.appearance])
        weights, by_appearance = (
            _point_weights(model, seen.counts),
            model.scorer.evidence(seen).appearance,
        )
        for step in Engine(settings, every_cell=True).run(reader):
            check_output_size((_N_MAPS, len(maps), *grid, n_classes), np.float32)
            cells = _cells_at(step.places, field.box, grid)
            evidence, is_moving = _mean_point_evidence(model, step, weights, cells, n_cells)
            evidence = field.n_points * evidence + is_moving[:, None] * by_appearance
            maps.append(model.scorer.probabilities(evidence).astype(np.float32))
            seconds.append(step.seconds)
            moving.append(is_moving)
        label = model.classes[model.scorer.clip_logits(seen).argmax()]

    times, is_moving = reader.start + np.array(seconds), np.stack(moving)
    motion = np.zeros((len(times), n_cells, n_classes), np.float32)
    at = times.searchsorted(field.points[:, 0]), _cells_at(field.points[:, 1:], field.box, grid)
    np.add.at(motion, at, sum(weights[tree] for tree in found))
    # Appearance is judged as a whole, from crops around whatever moves.
    looked_at = is_moving if is_moving.any() else np.ones_like(is_moving)
    appearance = (looked_at[..., None] * by_appearance / looked_at.sum()).astype(np.float32)
    shape, (x0, y0, x1, y1) = (len(times), *grid, n_classes), field.box
    return Bunch(
        probabilities=np.stack(maps).reshape(shape),
        evidence=(motion + appearance).reshape(shape),
        motion_evidence=motion.reshape(shape),
        appearance_evidence=appearance.reshape(shape),
        is_moving=is_moving.reshape(shape[:3]),
        times=times,
        extent=(x0, x1, y1, y0),
        classes=model.classes,
        label=label,
    )
