"""Choose a chain's smoothing, and calibrate its scores, by decoding rows that were left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skaction._learn.calibration import calibrate
from skaction.timeline._decoder import Bout, BoutFinder, Chain, Decoder, Evidence
from skaction.timeline._expectations import Expectations, Run
from skaction.timeline._learned_coder import Smoothing, log_odds
from skaction.timeline._metrics import pair_points

# Of candidates that do equally well, the first is taken.
_WEIGHTS = (0.6, 0.3, 1.2)
_POINT_OFFSETS = (1.0, 2.0, 0.0, 3.0, 4.0)
_POINT_TOLERANCE = 0.5  # Seconds, beyond a row.
_UNSEEN_TRANSITIONS = 0.3  # For each state, spread over all that may follow it.
# The odds hold each state's frequency, and so do the durations. Taking this much of it out of
# the odds keeps rare states alive, without handing them every doubtful row.
_PRIOR_POWER = 0.5
_FEWEST_ROWS = 20  # A rarer state is not favoured any further.


@dataclass(frozen=True, eq=False)
class LeftOut:
    """One chain's true states and left-out logits, a list entry for each recording."""

    members: np.ndarray
    states: Sequence[np.ndarray]
    logits: Sequence[np.ndarray]
    period: float
    lag: int

    def decode(self, smoothing: Smoothing) -> list[list[Bout]]:
        """Return each recording's bouts, with rows for seconds."""
        chain = Chain(self.members, smoothing.expected, self.period, self.lag)
        found = []
        for logits in self.logits:
            decoder, finder, verdicts = Decoder([chain]), BoutFinder(), []
            for row, own in enumerate(smoothing.log_likelihoods(logits)):
                verdicts += decoder.push(Evidence(row, [own]))
            bouts = [
                bout for verdict in verdicts + decoder.flush() for bout in finder.push(verdict)
            ]
            found.append(bouts + finder.flush(len(logits)))
        return found


def _runs(states: np.ndarray) -> list[tuple[int, int, int]]:
    """Return each run's state, first row and number of rows."""
    firsts = np.flatnonzero(np.diff(states, prepend=-1))
    return list(zip(states[firsts], firsts, np.diff(firsts, append=len(states)), strict=True))


def _shares_right(left_out: LeftOut, found: list[list[Bout]]) -> list[float]:
    """Return the share of each bout in which its label truly holds."""
    return [
        left_out.members[states[round(bout.start) :][: bout.n_steps], bout.label].mean()
        for states, bouts in zip(left_out.states, found, strict=True)
        for bout in bouts
    ]


def _points_right(left_out: LeftOut, found: list[list[Bout]]) -> list[float]:
    """Return 1 for each bout that pairs with a true point, and 0 for the others."""
    right = []
    for states, bouts in zip(left_out.states, found, strict=True):
        true = [first + n / 2 for state, first, n in _runs(states) if state == 0]
        middles = [(bout.start + bout.stop) / 2 for bout in bouts]
        tolerance = 1 + _POINT_TOLERANCE / left_out.period
        paired = {index for _, index in pair_points(true, middles, tolerance)}
        right += [float(index in paired) for index in range(len(bouts))]
    return right


def _f1(left_out: LeftOut, found: list[list[Bout]], right: list[float], is_point: bool) -> float:
    """Return the F1 over points, or over the rows of all labels."""
    if is_point:
        sizes = np.ones(len(right))
        n_true = sum(state == 0 for states in left_out.states for state, _, _ in _runs(states))
    else:
        sizes = np.array([bout.n_steps for bouts in found for bout in bouts])
        n_true = sum(left_out.members[states].sum() for states in left_out.states)
    return 2 * np.dot(sizes, right) / max(n_true + sizes.sum(), 1)


def fit_smoothing(left_out: LeftOut, is_point: bool) -> Smoothing:
    """Try a few weights of the evidence or, for point events, a few thresholds."""
    n_states = len(left_out.members)
    sequences: list[list[Run]] = [
        [(state, n * left_out.period) for state, _, n in _runs(states)]
        for states in left_out.states
    ]
    unseen = np.full((n_states, n_states), _UNSEEN_TRANSITIONS / n_states)
    expected = Expectations.learn(sequences, unseen, left_out.period)
    counts = np.bincount(np.concatenate(left_out.states), minlength=n_states)
    offsets = -_PRIOR_POWER * np.log(np.maximum(counts, _FEWEST_ROWS))
    if is_point:
        candidates = [
            Smoothing(expected, 1.0, offsets + np.array([up, 0])) for up in _POINT_OFFSETS
        ]
    else:
        candidates = [Smoothing(expected, weight, offsets) for weight in _WEIGHTS]

    trials = []
    for candidate in candidates:
        found = left_out.decode(candidate)
        right = (_points_right if is_point else _shares_right)(left_out, found)
        trials.append((_f1(left_out, found, right, is_point), candidate, found, right))
    _, best, found, right = max(trials, key=lambda trial: trial[0])
    return _calibrated(best, [bout.probability for bouts in found for bout in bouts], right)


def _calibrated(smoothing: Smoothing, probabilities: list[float], right: list[float]) -> Smoothing:
    """Fit the bouts' scores to how right they were. Each counts as partly right, partly wrong."""
    if not right:
        return smoothing
    odds = np.tile(log_odds(np.array(probabilities)), 2)
    calibration = calibrate(
        scores=np.column_stack([np.zeros_like(odds), odds]),
        actions=np.repeat([1, 0], len(right)),
        shares=np.append(right, 1 - np.array(right)),
        typical_sharpness=1.0,
        with_offsets=True,
    )
    wrong, true = calibration.sharpness * calibration.offsets
    return replace(smoothing, slope=calibration.sharpness, shift=float(true - wrong))
