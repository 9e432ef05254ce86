"""Trace a clip's label back to its frames and pixels."""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from skaction._parallel import single_blas_thread
from skaction.io import check_output_size
from skaction.io._samples import naming_file
from skaction.io._validation import MIN_SIDE, check_clip
from skaction.motion._classifier import HistogramBayesClassifier
from skaction.motion._engine import Engine, Settings, Step
from skaction.motion._histograms import normalise, tally
from skaction.motion._transformer import MotionEnergyTransformer, make_field


def fitted_settings(
    transformer: MotionEnergyTransformer, classifier: HistogramBayesClassifier
) -> Settings:
    """Return the settings of a transformer whose fields the classifier was fitted on."""
    check_is_fitted(classifier)
    settings = transformer._settings()
    if settings.layout.fingerprint != getattr(classifier.layout_, "fingerprint", None):
        raise ValueError("The transformer's parameters have changed since the model was fitted.")
    return settings


def step_counts(classifier: HistogramBayesClassifier, step: Step) -> csr_matrix:
    """Return the counts (1, n_cells) of a step's points."""
    return tally(classifier._cells.apply(step.measures), classifier._cells.n_cells)


def frame_probabilities(
    transformer: MotionEnergyTransformer, classifier: HistogramBayesClassifier, clip: Any
) -> Bunch:
    """Return the fields that `skaction.inspection.frame_probabilities` documents."""
    settings = fitted_settings(transformer, classifier)
    with naming_file(clip), single_blas_thread():
        reader = settings.read(check_clip(clip, MIN_SIDE))
        rows = [
            (step.seconds, step.activity, classifier._evidence(step_counts(classifier, step))[0])
            for step in Engine(settings).run(reader)
        ]
    seconds, activity, evidence = map(np.array, zip(*rows, strict=True))
    return Bunch(
        probabilities=classifier._probabilities(evidence),
        times=reader.start + seconds,
        classes=classifier.classes_,
        activity=activity,
    )


def probability_maps(
    transformer: MotionEnergyTransformer, classifier: HistogramBayesClassifier, clip: Any
) -> Bunch:
    """Return the fields that `skaction.inspection.probability_maps` documents."""
    settings, cells = fitted_settings(transformer, classifier), classifier._cells
    n_classes, weights = len(classifier.classes_), classifier.cell_weights_
    with naming_file(clip), single_blas_thread():
        clip = check_clip(clip, MIN_SIDE)
        reader, engine = settings.read(clip), Engine(settings, every_cell=True)
        # A probe, so that too large a result is refused before the clip is analysed.
        first = next(iter(reader))
        grid = tuple(n // settings.cell_size for n in first.shape)
        check_output_size((2, reader.expected_frames // settings.step, *grid, n_classes), "f4")

        field = make_field(settings, transformer.max_points, clip)
        found = cells.apply(field.measures)
        counts = tally(found, cells.n_cells)
        histogram = normalise(counts, classifier._pooling)
        # A point's part in the clip's histogram, by its cell; an unseen cell counts as seen once.
        shares = np.full(cells.n_cells, histogram.data.min() if counts.nnz else 0, np.float32)
        shares[counts.indices] = histogram.data / counts.data
        if classifier._pooling == "mean" and counts.nnz:
            shares[:] = 1 / found.size
        weights = weights * shares[:, None]

        maps: list[np.ndarray] = []
        seconds, moving = [], []
        for step in engine.run(reader):
            check_output_size((2, len(maps), *grid, n_classes), np.float32)
            evidence = np.zeros((np.prod(grid), n_classes), np.float32)
            evidence[step.cells] = weights[cells.apply(step.measures)].sum(axis=0)
            maps.append(classifier._probabilities(len(field.measures) * evidence).astype("f4"))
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
        classes=classifier.classes_,
        label=classifier.classes_[classifier._clip_probabilities(counts).argmax()],
    )
