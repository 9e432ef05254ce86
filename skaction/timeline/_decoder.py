"""From evidence to bouts: the one decoder of every model, for recordings and streams alike."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from skaction.motion._appearance import MeanAppearance
from skaction.motion._field import Appearance
from skaction.motion._moments import Moment
from skaction.timeline._expectations import Expectations
from skaction.timeline._hmm import Smoother, Viterbi, build_chain

_LONGEST_DISPUTE = 10.0  # Seconds after which the likeliest path is settled, whatever may follow.
_BEAM = 40.0


@dataclass(frozen=True, eq=False)
class Chain:
    """States that exclude one another.

    Attributes
    ----------
    members : ndarray of shape (n_states, n_labels)
        Which labels hold in each state. The last state is blank.
    expected : Expectations
        Their durations and their order.
    period : float
        Seconds from one step to the next.
    lag : int or None
        For evidence that is calibrated: each step gets its most probable state, given this many
        later steps. `None` follows the likeliest path instead, and waits only while it is in doubt.
    """

    members: np.ndarray
    expected: Expectations
    period: float
    lag: int | None


class Summary:
    """What a classifier of clips needs to judge a stretch as a whole, added up step by step."""

    def __init__(self, moments: Iterable[Moment] = ()) -> None:
        self._counts = np.zeros(0, np.float32)
        self._appearance = MeanAppearance()
        for moment in moments:
            self.add(moment)

    def add(self, moment: Moment) -> None:
        if len(self._counts) == 0:
            self._counts = np.zeros(moment.summary.shape[1], np.float32)
        self._counts[moment.summary.indices] += moment.summary.data
        self._appearance.add(moment.appearance)

    @property
    def counts(self) -> csr_matrix:
        filled = np.flatnonzero(self._counts > 0).astype(np.int32)
        return csr_matrix((self._counts[filled], filled, [0, len(filled)]), (1, len(self._counts)))

    @property
    def appearance(self) -> Appearance | None:
        return self._appearance.mean()


class Evidence(NamedTuple):
    """What a model makes of one step."""

    start: float  # In the source's seconds.
    log_likelihoods: Sequence[np.ndarray]  # For each chain, of its states.
    moment: Moment | None = None  # From a classifier of clips, to be summed over a bout.


class Verdict(NamedTuple):
    """A step whose states are settled."""

    start: float
    holds: np.ndarray  # (n_labels,): whether each label does.
    probabilities: np.ndarray  # (n_labels,)
    certainty: float  # The probability of exactly these labels.
    moment: Moment | None


@dataclass
class Bout:
    """A run of steps in which a label holds."""

    label: int
    start: float
    stop: float = np.inf
    n_steps: int = 0
    total_probability: float = 0.0
    summary: Summary = field(default_factory=Summary)

    @property
    def probability(self) -> float:
        """The label's mean probability."""
        return self.total_probability / self.n_steps

    def add(self, verdict: Verdict) -> None:
        self.n_steps += 1
        self.total_probability += verdict.probabilities[self.label]
        if verdict.moment is not None:
            self.summary.add(verdict.moment)


class _ChainDecoder:
    """Gives the probabilities of one chain's states, as they are settled."""

    def __init__(self, chain: Chain) -> None:
        expected = chain.expected
        self._states, log_transitions = build_chain(
            expected.durations / chain.period, expected.stages, expected.transitions
        )
        self._state_of_stage = np.eye(len(chain.members))[self._states]
        # A recording may begin at any stage of an action.
        is_blank = self._states == self._states[-1]
        start = np.where(is_blank, 1, 1 / len(self._states))
        self._hmm: Viterbi | Smoother
        if chain.lag is None:
            longest = max(round(_LONGEST_DISPUTE / chain.period), 1)
            self._hmm = Viterbi(np.log(start), log_transitions, longest, _BEAM)
        else:
            self._hmm = Smoother(start, np.exp(log_transitions), chain.lag)

    def push(self, log_likelihoods: np.ndarray) -> list[np.ndarray]:
        return self._by_state(self._hmm.push(log_likelihoods[self._states]))

    def flush(self) -> list[np.ndarray]:
        return self._by_state(self._hmm.flush())

    def _by_state(self, settled: Sequence) -> list[np.ndarray]:
        if isinstance(self._hmm, Viterbi):
            return [self._state_of_stage[stage] for stage in settled]
        return [probabilities @ self._state_of_stage for probabilities in settled]


class Decoder:
    """Smooths evidence with hidden Markov models, and gives out each step once it is settled."""

    def __init__(self, chains: Sequence[Chain]) -> None:
        self._chains = chains
        self._decoders = [_ChainDecoder(chain) for chain in chains]
        self._settled: list[deque[np.ndarray]] = [deque() for _ in chains]
        self._pending: deque[Evidence] = deque()
        self._previous: tuple[float, np.ndarray] | None = None

    def push(self, evidence: Evidence) -> list[Verdict]:
        """Take the next step, and return those that it settles."""
        self._pending.append(evidence)
        for index, decoder in enumerate(self._decoders):
            self._settled[index].extend(decoder.push(evidence.log_likelihoods[index]))
        return self._verdicts()

    def flush(self) -> list[Verdict]:
        """Return the remaining steps."""
        for settled, decoder in zip(self._settled, self._decoders, strict=True):
            settled.extend(decoder.flush())
        return self._verdicts()

    def _verdicts(self) -> list[Verdict]:
        verdicts = []
        while all(self._settled):
            evidence = self._pending.popleft()
            start = self._edge(evidence.start, self._settled[0][0])
            holds = np.zeros(self._chains[0].members.shape[1], dtype=bool)
            probabilities, certainty = np.zeros(len(holds)), 1.0
            for chain, settled in zip(self._chains, self._settled, strict=True):
                of_states = settled.popleft()
                holds |= chain.members[of_states.argmax()]
                probabilities += of_states @ chain.members
                certainty *= of_states.max()
            verdicts.append(Verdict(start, holds, probabilities, certainty, evidence.moment))
        return verdicts

    def _edge(self, start: float, probabilities: np.ndarray) -> float:
        """Return a step's start; or if the first chain's state changes, where the two are even."""
        earlier_start, earlier = self._previous or (start, probabilities)
        self._previous = start, probabilities
        old, new = earlier.argmax(), probabilities.argmax()
        lead_before, lead_after = (
            earlier[old] - earlier[new],
            probabilities[new] - probabilities[old],
        )
        if lead_before == lead_after:
            return start
        return start + (start - earlier_start) * (lead_before / (lead_before + lead_after) - 0.5)


class BoutFinder:
    """Joins settled steps into bouts."""

    def __init__(self) -> None:
        self._open: dict[int, Bout] = {}

    def push(self, verdict: Verdict) -> list[Bout]:
        """Take the next step, and return the bouts that it ends."""
        ended = self._end([k for k in self._open if not verdict.holds[k]], verdict.start)
        for label in np.flatnonzero(verdict.holds).tolist():
            self._open.setdefault(label, Bout(label, verdict.start)).add(verdict)
        return ended

    def flush(self, end: float) -> list[Bout]:
        """Return the bouts that last until the video's `end`."""
        return self._end(list(self._open), end)

    def _end(self, labels: list[int], stop: float) -> list[Bout]:
        ended = [self._open.pop(label) for label in labels]
        for bout in ended:
            bout.stop = stop
        return ended
