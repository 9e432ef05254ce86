"""How `TimelineClassifier` learns. Each stage sees only left-out results of the one before."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from skaction._learn.ridge import fit_ridge
from skaction._learn.rows import TrainingRows, usable_groups
from skaction.features._base import FeaturesLike
from skaction.io import Clip
from skaction.motion._cells import Forest
from skaction.motion._context import make_layout
from skaction.motion._packed import SpilledArray, Spool
from skaction.motion._settings import Settings
from skaction.timeline._context import (
    ContextFilter,
    RowsInContext,
    averaging_matrices,
    make_windows_of_rows,
)
from skaction.timeline._coverage import is_point
from skaction.timeline._cues import Eye, Sight, make_row
from skaction.timeline._ethogram import Ethogram
from skaction.timeline._interval import Interval
from skaction.timeline._learned_coder import LearnedCoder
from skaction.timeline._observers import Watched, timed_steps
from skaction.timeline._smoothing import LeftOut, fit_smoothing
from skaction.timeline._stacking import fit_stacker

_N_TREES, _DEPTH, _N_SAMPLE_STEPS = 8, 7, 1000
# In rows: where the windows of each stage end, and how long the decoder waits at most.
_CUE_EDGES, _STATE_EDGES, _LONGEST_LAG = (1, 4, 10), (0, 4, 10, 20), 10
_APPEARANCE_PENALTY = 5.0  # Times `alpha`, since a still scene repeats the same picture.
_MAX_BLOCK = 4096
_FEWEST_GROUPS, _N_STRETCHES, _N_FOLDS = 3, 8, 4
# By default a short bout has this many rows, of this many seconds at least and at most.
_ROWS_PER_BOUT, _FINEST, _COARSEST = 8, 0.24, 0.48
_MANY_ROWS, _COARSEST_OF_MANY = 16_000, 0.96
_STEPS_PER_CHUNK = 256


@dataclass
class Footage:
    """All that is seen of one recording. Its points may wait in a temporary file."""

    watched: Watched = field(default_factory=Watched)
    starts: list[float] = field(default_factory=list)
    n_points: list[int] = field(default_factory=list)
    looks: list[list[np.ndarray]] = field(default_factory=list)
    chunks: list[np.ndarray | SpilledArray] = field(default_factory=list)

    @classmethod
    def analyse(cls, settings: Settings, features: FeaturesLike | None, clip: Clip) -> "Footage":
        footage, eye, measures = cls(), Eye(settings, features), []
        for start, step in timed_steps(settings, clip, footage.watched, verbose=0):
            sight = eye.see(step)
            footage.starts.append(start)
            footage.n_points.append(len(sight.measures))
            footage.looks.append(sight.looks)
            measures.append(sight.measures)
            if len(measures) == _STEPS_PER_CHUNK:
                footage.chunks.append(np.concatenate(measures))
                measures = []
        if measures:
            footage.chunks.append(np.concatenate(measures))
        return footage

    def move_to(self, spool: Spool) -> "Footage":
        self.chunks = [spool.hold(np.asarray(chunk)) for chunk in self.chunks]
        return self

    def sights(self) -> Iterator[Sight]:
        for number, chunk in enumerate(self.chunks):
            steps = slice(number * _STEPS_PER_CHUNK, (number + 1) * _STEPS_PER_CHUNK)
            measures = np.split(np.asarray(chunk), np.cumsum(self.n_points[steps])[:-1])
            yield from map(Sight, measures, self.looks[steps])

    def row_middles(self, steps_per_row: int) -> np.ndarray:
        edges = np.append(self.starts[::steps_per_row], self.watched.stop)
        return (edges[:-1] + edges[1:]) / 2


def automatic_resolution(timelines: Sequence[Sequence[Interval]], seconds: float) -> float:
    """Return the seconds of a row: less for brief behaviours, and more for hours of footage."""
    intervals = [interval for timeline in timelines for interval in timeline]
    if any(map(is_point, intervals)):
        fitting = _FINEST
    else:
        short = np.quantile([interval.stop - interval.start for interval in intervals], 0.25)
        fitting = np.clip(short / _ROWS_PER_BOUT, _FINEST, _COARSEST)
    return float(max(fitting, min(seconds / _MANY_ROWS, _COARSEST_OF_MANY)))


def _learn_cells(
    footages: Sequence[Footage], settings: Settings, rng: np.random.Generator
) -> Forest:
    n_moving = sum(np.count_nonzero(footage.n_points) for footage in footages)
    if n_moving < 4:
        raise ValueError(
            "Nothing moves in any of the recordings, so there is nothing to learn from. Check "
            "their times and boxes with skaction.io.read_video."
        )
    drawn = [
        sight.measures.copy()
        for footage in footages
        for sight in footage.sights()
        if len(sight.measures) and rng.random() < _N_SAMPLE_STEPS / n_moving
    ]
    layout = make_layout(settings)
    return Forest.learn(layout.unpack(np.concatenate(drawn)), layout.groups, _N_TREES, _DEPTH, rng)


def _cue_matrices(
    footages: Sequence[Footage], cells: Forest, settings: Settings, steps_per_row: int, n_rows: int
) -> list[np.ndarray]:
    """Return a matrix for each cue, with the rows of all recordings."""
    sizes = [cells.n_cells, *map(len, footages[0].looks[0])]
    matrices = [np.empty((n_rows, size), np.float32) for size in sizes]
    runs = (run for footage in footages for run in _in_runs(footage.sights(), steps_per_row))
    for index, sights in enumerate(runs):
        for matrix, vector in zip(matrices, make_row(sights, cells, settings), strict=True):
            matrix[index] = vector
    return matrices


def _in_runs(sights: Iterator[Sight], length: int) -> Iterator[list[Sight]]:
    while run := list(itertools.islice(sights, length)):
        yield run


def _rows_to_leave_out(states: np.ndarray, lengths: list[int], groups: np.ndarray) -> TrainingRows:
    """Group rows by the user's groups, or if those are few by stretches of time.

    A state that only one group has is left out bout by bout, or nothing would show it.
    """
    of_rows = np.repeat(groups, lengths)
    if len(set(groups.tolist())) < _FEWEST_GROUPS:
        of_rows = np.arange(len(states)) * _N_STRETCHES // len(states)
    bouts = np.cumsum(np.diff(states, prepend=-1) != 0)
    return TrainingRows.of_samples(states, states.max() + 1, usable_groups(of_rows, bouts, states))


def _fit_cue(
    matrix: np.ndarray,
    windows: np.ndarray,
    lengths: list[int],
    rows: TrainingRows,
    targets: np.ndarray,
    alpha: float,
) -> tuple[ContextFilter, np.ndarray]:
    """Return a cue's filter, and its left-out scores."""
    mean = matrix.mean(axis=0)
    matrix -= mean  # Or single precision could not hold the little that varies in a still scene.
    similarity = RowsInContext(matrix, windows, lengths)
    ridge = fit_ridge(similarity, rows, alpha, targets, _MAX_BLOCK)
    weights = similarity.weights(ridge.coefficients)
    intercept = ridge.intercept - (mean @ weights).sum(axis=0)
    return ContextFilter(windows, weights, intercept), ridge.left_out


def learn(
    footages: Sequence[Footage],
    timelines: Sequence[Sequence[Interval]],
    groups: np.ndarray,
    *,
    settings: Settings,
    features: FeaturesLike | None,
    resolution: float,
    look_ahead: float,
    alpha: float,
    rng: np.random.Generator,
) -> LearnedCoder:
    """Learn from recordings, each with its tidy timeline and its group."""
    ethogram = Ethogram.learn(timelines)
    steps_per_row = max(round(resolution / settings.period), 1)
    period = steps_per_row * settings.period
    n_ahead = math.floor(look_ahead / period + 1e-6)
    cue_windows = make_windows_of_rows(_CUE_EDGES, n_ahead // 4)
    state_windows = make_windows_of_rows(_STATE_EDGES, n_ahead // 2)
    lag = int(min(n_ahead - cue_windows.max() - state_windows.max(), _LONGEST_LAG))

    presences = [
        ethogram.presence(timeline, footage.row_middles(steps_per_row), period)
        for footage, timeline in zip(footages, timelines, strict=True)
    ]
    lengths, present = list(map(len, presences)), np.concatenate(presences)
    if len(present) < _N_STRETCHES:
        raise ValueError(f"{len(present) * period:.1f} s of footage are too few to learn from.")
    states = ethogram.states(present)
    rows = _rows_to_leave_out(states[0], lengths, groups)
    targets = np.column_stack([present, states[0] == len(ethogram.combinations) - 1]).astype(float)

    cells = _learn_cells(footages, settings, rng)
    matrices = _cue_matrices(footages, cells, settings, steps_per_row, len(present))
    cue_filters, scores = [], []
    for penalty in [alpha] + [_APPEARANCE_PENALTY * alpha] * (len(matrices) - 1):
        cue_filter, left_out = _fit_cue(
            matrices.pop(0), cue_windows, lengths, rows, targets, penalty
        )
        cue_filters.append(cue_filter)
        scores.append(left_out)

    joined = np.hstack(scores).astype(np.float32)
    means = np.stack(
        [average @ joined for average in averaging_matrices(state_windows, lengths)], 1
    )
    means = means.reshape(*means.shape[:2], len(scores), -1)
    stackers, smoothings, cuts = [], [], np.cumsum(lengths)[:-1]
    for index, (members, own) in enumerate(zip(ethogram.chains, states, strict=True)):
        own_scores = np.column_stack([members, ~members.any(axis=1) & (index == 0)]).T
        stacker, logits = fit_stacker(means, own, own_scores.astype("f4"), rows.folds(_N_FOLDS))
        trial = LeftOut(members, np.split(own, cuts), np.split(logits, cuts), period, lag)
        stackers.append(stacker)
        smoothings.append(fit_smoothing(trial, is_point=index > 0))

    weights = np.concatenate([stacker.weights for stacker in stackers], axis=-1)
    state_filter = ContextFilter(
        windows=state_windows,
        weights=weights.reshape(len(state_windows), joined.shape[1], -1),
        intercept=np.concatenate([stacker.intercept for stacker in stackers]),
    )
    return LearnedCoder(
        settings,
        features,
        ethogram,
        cells,
        steps_per_row,
        cue_filters,
        state_filter,
        smoothings,
        lag,
    )
