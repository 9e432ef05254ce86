"""Learn the features, and where to look in a photo."""

from dataclasses import replace

import numpy as np

from skaction._learn.rows import TrainingRows
from skaction.features._base import FeaturesLike, as_features
from skaction.still._canvas import Box, as_shares
from skaction.still._locator import PersonLocator
from skaction.still._reader import PersonReader, Sample, Sighting, check_same_shapes, map_batches

_N_FEATURE_IMAGES = 128  # Features that learn do so from this many pictures.
_N_LOCATOR_IMAGES = 400
_USUAL_BORDERS = 0.75  # If this share of the photos has borders, they are no accident.
_LEAST_BORDER = 0.1  # Of the picture's area.


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def fit_reader(
    features: FeaturesLike,
    samples: list[Sample],
    rows: TrainingRows,
    joints: np.ndarray,
    rng: np.random.Generator,
    *,
    context: float,
    search: bool | str,
    n_jobs: int | None,
) -> PersonReader:
    """Let the features learn from some of the pictures, and then learn where to look."""
    as_features(features).load()  # So that a missing network is not blamed on the first sample.
    reader = PersonReader(features=features, context=context, trims_borders=bool(search))
    canvases = [reader.canvas(samples[i]) for i in rows.stratified_subsample(_N_FEATURE_IMAGES)]
    kept = np.array([_area(own.without_borders()) / _area(own.crop.box) for own in canvases])
    if np.mean(kept < 1 - _LEAST_BORDER) >= _USUAL_BORDERS:
        # Before a plain backdrop, a figure's place and proportions may tell the classes apart.
        reader = replace(reader, trims_borders=False)
    pictures = [reader.scene(canvas).pixels for canvas in canvases]
    as_features(features).fit(pictures, random_state=int(rng.integers(2**31)))

    if not search or (search == "auto" and as_features(features).expensive):
        return reader
    chosen = rows.stratified_subsample(_N_LOCATOR_IMAGES)
    sightings = map_batches(reader, [samples[i] for i in chosen], n_jobs)
    check_same_shapes([sighting.views[:1] for sighting in sightings], chosen.tolist())
    boxes = [_known_box(own, joints[i]) for own, i in zip(sightings, chosen, strict=True)]
    maps = [sighting.views[0].dense for sighting in sightings]
    return replace(reader, locator=PersonLocator.learn(maps, np.array(boxes), rng))


def _known_box(sighting: Sighting, joints: np.ndarray) -> np.ndarray:
    """Return the person's box as shares of the scene: as given, around the joints, or NaN."""
    known = joints[np.isfinite(joints[:, 0])]
    if sighting.person_box is not None:
        corners = np.reshape(sighting.person_box, (2, 2))
    elif 2 * len(known) >= len(joints):
        corners = np.array([known.min(axis=0), known.max(axis=0)])
    else:
        corners = np.full((2, 2), np.nan)
    return as_shares(corners, sighting.looks[-1].box).ravel()
