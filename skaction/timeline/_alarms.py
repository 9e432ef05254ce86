"""Keep unknown movements from being forced into a class."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from scipy.sparse import csr_matrix, vstack

from skaction._learn.ridge import fit_ridge
from skaction._learn.rows import TrainingRows
from skaction._parallel import single_blas_thread
from skaction._state import State, StoredState
from skaction.motion._counts import Histograms, normalise
from skaction.motion._model import VideoModel

_ALPHA = 0.03


@dataclass(frozen=True, eq=False)
class AlarmFilter:
    """Scores that are near 1 for an action and near 0 for background, and the least that counts."""

    weights: np.ndarray  # (n_cells, n_classes), for the first of the cells.
    intercept: np.ndarray  # (n_classes,)
    threshold: float

    def admits(self, counts: csr_matrix, action: int) -> bool:
        """Tell whether an interval with these counts may have the label `action`."""
        scores = normalise(counts[:, : len(self.weights)]) @ self.weights + self.intercept
        return bool(scores[0, action] > self.threshold)

    def state(self) -> State:
        return {f"filter.{name}": value for name, value in vars(self).items()}

    @classmethod
    def restore(cls, state: StoredState) -> "AlarmFilter":
        weights = state.array("filter.weights", (None, None), np.float32)
        intercept = state.array("filter.intercept", weights.shape[1:], float)
        return cls(weights, intercept, state.number("filter.threshold"))


def fit_alarm_filter(
    model: VideoModel, alarms: Sequence[csr_matrix], recordings: Sequence[int], allowed: float
) -> AlarmFilter:
    """Tell the training clips from false `alarms`, so that only `allowed` of those get through.

    The threshold rests on each alarm's best score, since in another room the same movement may
    get another label. It is scored with its recording left out or, if that has them all, itself.
    A few minutes of footage cannot show a rate of a few an hour, so a normal tail extends the
    scores that were seen.
    """
    clips, n_classes, n_alarms = model.training_clips, len(model.classes), len(alarms)
    known = clips.rows(n_classes).with_mirror_images(model.mirrored_classes)
    numbers = np.arange(n_alarms)
    groups = np.array(recordings) if len(set(recordings)) > 1 else numbers
    rows = TrainingRows(
        actions=np.append(known.actions, np.full(n_alarms, n_classes)),
        samples=np.append(known.samples, known.samples.max() + 1 + numbers),
        groups=np.append(known.groups, known.groups.max() + 1 + groups),
        weights=np.append(known.weights, np.ones(n_alarms)),
        n_classes=n_classes + 1,
    )
    places = np.append(clips.places(known), len(clips.views) * len(clips.actions) + numbers)
    # An outline would tell the people of the background footage from those of the clips.
    counts = [*clips.views, vstack(alarms, format="csr")]
    histograms = Histograms([own[:, : model.n_motion_cells] for own in counts], places)
    with single_blas_thread():
        targets = np.eye(n_classes + 1)[rows.actions, :n_classes]
        ridge = fit_ridge(histograms, rows, _ALPHA, targets)
    scores = ridge.left_out[len(known) + numbers].max(axis=1)
    seen = np.sort(scores)[::-1][int(allowed)]
    tail = scores.mean() + scores.std() * NormalDist().inv_cdf(1 - allowed / n_alarms)
    return AlarmFilter(
        histograms.weights(ridge.coefficients), ridge.intercept, float(max(seen, tail))
    )
