"""The fitted parts of a `TimelineClassifier`, and how they watch a recording.

A few analysed frames make a row. Each cue's filter scores the labels from the rows around it, a
second filter turns those scores into the odds of each state, and the decoder smooths the odds.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import cast

import numpy as np
from scipy.special import expit, logit, softmax

from skaction._state import State, StoredState
from skaction.features._base import FeaturesLike
from skaction.motion._cells import Forest
from skaction.motion._context import make_layout
from skaction.motion._engine import Step
from skaction.motion._filters import RADIUS
from skaction.motion._settings import Settings
from skaction.timeline._coder import Coder, Reading, as_interval
from skaction.timeline._context import ContextFilter, RunningFilter
from skaction.timeline._cues import N_LOOKS, Eye, Sight, make_row
from skaction.timeline._decoder import Bout, Chain, Evidence
from skaction.timeline._ethogram import Ethogram
from skaction.timeline._expectations import Expectations
from skaction.timeline._interval import Interval


def log_odds(probabilities: np.ndarray | float) -> np.ndarray:
    """Return the log odds, kept finite."""
    return logit(np.clip(probabilities, 1e-3, 1 - 1e-3))


@dataclass(frozen=True, eq=False)
class Smoothing:
    """How the logits of one chain are decoded, and its bouts scored."""

    expected: Expectations
    weight: float  # What one row's evidence counts for; neighbouring rows say much the same.
    offsets: np.ndarray  # (n_states,): added to the logits.
    # A bout's score has the log odds `slope` times those of its mean probability, plus `shift`.
    slope: float = 1.0
    shift: float = 0.0

    def log_likelihoods(self, logits: np.ndarray) -> np.ndarray:
        return self.weight * (logits + self.offsets)

    def state(self, prefix: str) -> State:
        own = {
            prefix + name: getattr(self, name) for name in ("weight", "offsets", "slope", "shift")
        }
        return own | self.expected.state(prefix)

    @classmethod
    def restore(cls, state: StoredState, prefix: str, n_states: int) -> "Smoothing":
        return cls(
            expected=Expectations.restore(state, n_states, prefix),
            weight=state.number(f"{prefix}weight", low=0),
            offsets=state.array(f"{prefix}offsets", (n_states,), float),
            slope=state.number(f"{prefix}slope", low=0),
            shift=state.number(f"{prefix}shift"),
        )


@dataclass(eq=False)
class LearnedCoder(Coder):
    """All that a `TimelineClassifier` learns."""

    settings: Settings
    features: FeaturesLike | None
    ethogram: Ethogram
    cells: Forest
    steps_per_row: int
    cue_filters: list[ContextFilter]  # Each gives a score for every label, and for blank time.
    state_filter: ContextFilter  # From all those scores to the logits of all chains.
    smoothings: list[Smoothing]
    lag: int
    n_threads: int = 1

    def __post_init__(self) -> None:
        self.labels, self.classes = self.ethogram.labels, np.array(self.ethogram.labels)
        self.period = self.steps_per_row * self.settings.period
        self.chains = [
            Chain(members, smoothing.expected, self.period, self.lag)
            for members, smoothing in zip(self.ethogram.chains, self.smoothings, strict=True)
        ]
        self.priors = np.zeros(len(self.labels))

    @property
    def delay(self) -> float:
        """The most seconds from the end of a bout until a stream reports it."""
        n_rows = 1.5 + self.cue_filters[0].n_ahead + self.state_filter.n_ahead + self.lag
        return n_rows * self.period + (1 if self.settings.causal else RADIUS) / self.settings.fps

    def watch(self) -> "_Watcher":
        return _Watcher(self)

    def judge(self, bout: Bout) -> Interval:
        is_point = self.ethogram.is_point[bout.label]
        chain = self.ethogram.is_point[: bout.label + 1].sum() if is_point else 0
        smoothing = self.smoothings[chain]
        score = expit(smoothing.slope * log_odds(bout.probability) + smoothing.shift)
        return as_interval(bout, self.labels[bout.label], score, is_point)

    def state(self) -> State:
        state = {
            "settings": asdict(self.settings),
            "steps_per_row": self.steps_per_row,
            "lag": self.lag,
        }
        state["features"] = self.features
        state |= self.ethogram.state() | self.cells.state() | self.state_filter.state("states")
        for index, cue_filter in enumerate(self.cue_filters):
            state |= cue_filter.state(f"cue{index}")
        for index, smoothing in enumerate(self.smoothings):
            state |= smoothing.state(f"chain{index}.")
        return state

    @classmethod
    def restore(cls, state: StoredState) -> "LearnedCoder":
        settings = Settings.checked(state.value("settings", dict))
        layout, ethogram = make_layout(settings), Ethogram.restore(state)
        cells = Forest.restore(state, layout.groups, len(layout.names))
        features = (
            cast(FeaturesLike, state.value("features", object)) if "features" in state else None
        )
        n_scores, sizes = len(ethogram.labels) + 1, [len(members) for members in ethogram.chains]
        cue_filters = [
            ContextFilter.restore(state, f"cue{cue}", None if cue else cells.n_cells, n_scores)
            for cue in range(1 if features is None else 1 + N_LOOKS)
        ]
        if len({cue_filter.n_ahead for cue_filter in cue_filters}) > 1:
            raise ValueError("The cues look ahead by different numbers of rows")
        return cls(
            settings=settings,
            features=features,
            ethogram=ethogram,
            cells=cells,
            steps_per_row=int(state.array("steps_per_row", (), np.intp, low=1, high=10_000)),
            cue_filters=cue_filters,
            state_filter=ContextFilter.restore(
                state, "states", len(cue_filters) * n_scores, sum(sizes)
            ),
            smoothings=[Smoothing.restore(state, f"chain{i}.", n) for i, n in enumerate(sizes)],
            lag=int(state.array("lag", (), np.intp, low=0, high=10_000)),
        )


class _Watcher:
    def __init__(self, coder: LearnedCoder) -> None:
        self._coder, self._eye = coder, Eye(coder.settings, coder.features)
        self._cue_filters = [RunningFilter(cue_filter) for cue_filter in coder.cue_filters]
        self._state_filter = RunningFilter(coder.state_filter)
        self._sights: list[Sight] = []
        # Of each row that is under way: its start, and its first frame's seconds and movement.
        self._rows: deque[tuple[float, float, bool]] = deque()
        self.latest: Reading | None = None

    def push(self, start: float, step: Step) -> list[Evidence]:
        if not self._sights:
            self._rows.append((start, step.seconds, step.activity > 0))
        self._sights.append(self._eye.see(step))
        return self._end_row() if len(self._sights) == self._coder.steps_per_row else []

    def flush(self) -> list[Evidence]:
        evidence = self._end_row() if self._sights else []
        evidence += self._take_scores([running.flush() for running in self._cue_filters])
        return evidence + [self._take_logits(logits) for logits in self._state_filter.flush()]

    def _end_row(self) -> list[Evidence]:
        row = make_row(self._sights, self._coder.cells, self._coder.settings)
        self._sights = []
        pairs = zip(self._cue_filters, row, strict=True)
        return self._take_scores([running.push(vector) for running, vector in pairs])

    def _take_scores(self, by_cue: Sequence[list[np.ndarray]]) -> list[Evidence]:
        evidence: list[Evidence] = []
        for scores in zip(*by_cue, strict=True):
            evidence += map(self._take_logits, self._state_filter.push(np.concatenate(scores)))
        return evidence

    def _take_logits(self, logits: np.ndarray) -> Evidence:
        start, seconds, is_moving = self._rows.popleft()
        probabilities, log_likelihoods = np.zeros(len(self._coder.labels)), []
        for chain, smoothing in zip(self._coder.chains, self._coder.smoothings, strict=True):
            own, logits = np.split(logits, [len(chain.members)])
            probabilities += softmax(own) @ chain.members
            log_likelihoods.append(smoothing.log_likelihoods(own))
        self.latest = Reading(seconds, probabilities, is_moving)
        return Evidence(start, log_likelihoods)
