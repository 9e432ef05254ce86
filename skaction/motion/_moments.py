"""What a video model makes of each analysed frame."""

from collections.abc import Iterable, Iterator
from itertools import starmap
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from skaction.io._decode import then_flush
from skaction.motion._appearance import MeanAppearance, is_due
from skaction.motion._counts import tally
from skaction.motion._engine import Step
from skaction.motion._field import Appearance
from skaction.motion._model import VideoModel
from skaction.motion._scorer import Seen

_BATCH_SIZE = 24  # Frames of a recording that are judged together, to spare calls.


class Moment(NamedTuple):
    """One analysed frame."""

    start: float  # In the source's seconds.
    probabilities: np.ndarray
    activity: float
    summary: csr_matrix  # (1, n): its sum over an interval is what that is judged by.
    appearance: Appearance | None = None


class _Glimpse(NamedTuple):
    """What is kept of a step until it is judged. The step itself holds whole pictures."""

    start: float
    activity: float
    measures: np.ndarray
    appearance: Appearance | None


class FrameJudge:
    """Judges the frames of one recording or stream, in order."""

    def __init__(self, model: VideoModel, batch_size: int = 1) -> None:
        self._model, self._batch_size = model, batch_size
        self._appearance: Appearance | None = None
        self._waiting: list[_Glimpse] = []

    def push(self, start: float, step: Step) -> list[Moment]:
        """Take the frame that speaks for the video from `start` on, and return a full batch."""
        self._look(step)
        self._waiting.append(_Glimpse(start, step.activity, step.measures, self._appearance))
        return self.flush() if len(self._waiting) == self._batch_size else []

    def flush(self) -> list[Moment]:
        """Judge the frames that are waiting."""
        if not self._waiting:
            return []
        starts, activities, measures, appearances = zip(*self._waiting, strict=True)
        self._waiting = []
        cells = self._model.cells_of(np.concatenate(measures))
        counts = tally(cells, self._model.cells.n_cells, [len(own) for own in measures])
        probabilities = self._model.scorer.frame_probabilities(Seen(counts, appearances))
        rows = zip(starts, probabilities, activities, counts, appearances, strict=True)
        return list(starmap(Moment, rows))

    def _look(self, step: Step) -> None:
        """Blend the appearance so far with a new look, if one is due."""
        model = self._model
        if model.scorer.weights.looks is not None and is_due(step, model.settings.period):
            mean = MeanAppearance()
            mean.add(self._appearance)
            mean.add(model.analysis.appearance([step]))
            self._appearance = mean.mean()


def judge_recording(model: VideoModel, steps: Iterable[tuple[float, Step]]) -> Iterator[Moment]:
    """Yield a moment for each (start, step); before an error about damage, all that there are."""
    judge = FrameJudge(model, _BATCH_SIZE)
    return then_flush(starmap(judge.push, steps), judge.flush)
