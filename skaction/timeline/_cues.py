"""What `TimelineClassifier` sees of a frame, and the rows that it makes of a few frames."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skaction.features import HOGFeatures
from skaction.features._base import Description, FeaturesLike, as_features, pool
from skaction.motion._cells import Forest
from skaction.motion._context import make_layout
from skaction.motion._counts import normalise, tally
from skaction.motion._engine import Step
from skaction.motion._settings import Settings

N_LOOKS = 2  # The cues of appearance.
POINTS_PER_STEP = 32  # The first few of a frame's points are well spread, and more add nothing.
_GRID = (3, 4)  # To which a map of the picture is pooled.
_LOOK, _EXPENSIVE_LOOK = 0.5, 1.0  # Seconds from one look at the picture to the next.
_PLAIN = HOGFeatures(size=(64, 48))
_N_BACKDROPS = 16
_CONTRAST = 100.0  # Grey levels for a difference as large as the picture's mean.


class Sight(NamedTuple):
    """One analysed frame."""

    measures: np.ndarray  # Of its points, as a field stores them.
    looks: list[np.ndarray]  # A vector for each cue of appearance. Frames in a row share them.


class Backdrop:
    """The median of a recording so far, from a few pictures that are spread evenly over it."""

    def __init__(self) -> None:
        self._kept: list[np.ndarray] = []
        self._n_seen, self._stride = 0, 1

    def difference(self, picture: np.ndarray) -> np.ndarray:
        """Take the next RGB picture, and return in grey how it differs from the median."""
        grey = picture.mean(axis=2, dtype=np.float32)
        grey /= max(grey.mean(), 1)
        if self._n_seen % self._stride == 0:
            self._kept.append(grey)
            self._median = np.median(self._kept, axis=0)
            if len(self._kept) == _N_BACKDROPS:
                self._kept, self._stride = self._kept[::2], 2 * self._stride
        self._n_seen += 1
        difference = (128 + _CONTRAST * (grey - self._median)).clip(0, 255).astype(np.uint8)
        return np.dstack([difference] * 3)


def _as_vector(description: Description) -> np.ndarray:
    """Join a coarse map and the short summaries of a picture, each at unit length."""
    dense, summaries = description
    coarse = pool(np.asarray(dense, np.float32), *_GRID)
    parts = [coarse, *(part for part in summaries if np.size(part) < coarse.size)]
    vector = np.concatenate([np.ravel(part) / max(np.linalg.norm(part), 1e-6) for part in parts])
    if not np.isfinite(vector).all():
        raise ValueError("The features contain NaN or infinity.")
    return (vector / np.sqrt(len(parts))).astype(np.float32)


class Eye:
    """Sees one recording: its points, what stands out from its backdrop, and its whole picture."""

    def __init__(self, settings: Settings, appearance: FeaturesLike | None) -> None:
        features = None if appearance is None else as_features(appearance, "appearance")
        self._features, self._backdrop = features, Backdrop()
        self._looks: list[np.ndarray] = []
        seconds = _EXPENSIVE_LOOK if features is not None and features.expensive else _LOOK
        self._steps_per_look, self._n_steps = max(round(seconds / settings.period), 1), 0

    def see(self, step: Step) -> Sight:
        if self._features is not None and self._n_steps % self._steps_per_look == 0:
            foreground = self._backdrop.difference(step.picture(_PLAIN.size))
            self._looks = [
                _as_vector(_PLAIN.describe(foreground)),
                _as_vector(self._features.describe(step.picture(self._features.size))),
            ]
        self._n_steps += 1
        return Sight(step.measures[:POINTS_PER_STEP].copy(), self._looks)


def make_row(sights: Sequence[Sight], cells: Forest, settings: Settings) -> list[np.ndarray]:
    """Return a vector for each cue: the histogram of some frames' points, then their looks."""
    points = np.concatenate([sight.measures for sight in sights])
    found = cells.apply(points, make_layout(settings).units)
    histogram = normalise(tally(found, cells.n_cells)).toarray()[0]
    return [histogram, *sights[-1].looks]
