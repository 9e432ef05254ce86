"""What `segment` and streams ask of a model, and the way from a recording to its intervals."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from skaction._parallel import single_blas_thread
from skaction.io import Clip, DamagedVideoError
from skaction.io._decode import then_flush
from skaction.io._samples import source_path
from skaction.motion._engine import Step
from skaction.motion._settings import Settings
from skaction.timeline._decoder import Bout, BoutFinder, Chain, Decoder, Evidence, Verdict
from skaction.timeline._interval import Interval
from skaction.timeline._observers import Watched, timed_steps


class Reading(NamedTuple):
    """What a stream shows while it runs."""

    seconds: float  # Since the first frame.
    probabilities: np.ndarray
    is_moving: bool


class Watcher(Protocol):
    """Turns one recording's analysed frames into evidence, perhaps with a delay."""

    latest: Reading | None

    def push(self, start: float, step: Step) -> list[Evidence]:
        """Take the frame that speaks for the video from `start` on."""

    def flush(self) -> list[Evidence]:
        """Return what was held back."""


class Coder(ABC):
    """A fitted model that codes timelines.

    Attributes
    ----------
    settings : Settings
        How frames are analysed.
    labels : list
        Those of the chains' columns.
    chains : list of Chain
        What the decoder expects.
    classes, priors : ndarray
        What a `Reading` has probabilities of, and those before the first.
    n_threads : int
        How many decode a recording.
    """

    settings: Settings
    labels: list
    chains: Sequence[Chain]
    classes: np.ndarray
    priors: np.ndarray
    n_threads: int = 1

    @abstractmethod
    def watch(self) -> Watcher:
        """Begin a recording or a stream."""

    @abstractmethod
    def judge(self, bout: Bout) -> Interval | None:
        """Return a bout as a scored interval of no video, or `None` if it is to be dropped."""

    @property
    def has_probabilities(self) -> bool:
        """Whether a `Verdict` has probabilities other than 0 and 1."""
        return self.chains[0].lag is not None

    def evidence(self, clip: Clip, watched: Watched, verbose: int) -> Iterator[Evidence]:
        """Yield a recording's evidence; before an error about damage, all that there is."""
        watcher = self.watch()
        steps = timed_steps(self.settings, clip, watched, verbose, self.n_threads)
        return then_flush(itertools.starmap(watcher.push, steps), watcher.flush)

    def verdicts(self, clip: Clip, watched: Watched, verbose: int = 0) -> Iterator[Verdict]:
        """As `evidence`, decoded."""
        decoder = Decoder(self.chains)
        return then_flush(map(decoder.push, self.evidence(clip, watched, verbose)), decoder.flush)

    def intervals(self, bouts: Iterable[Bout]) -> Iterator[Interval]:
        """Judge some bouts."""
        return (interval for bout in bouts if (interval := self.judge(bout)) is not None)

    def code(self, clip: Clip, watched: Watched, verbose: int = 0) -> list[Interval]:
        """Return a recording's intervals. An error about damage holds those before it."""
        bouts = bouts_of(self.verdicts(clip, watched, verbose), watched)
        with single_blas_thread():
            return collect(located(interval, clip) for interval in self.intervals(bouts))


def bouts_of(verdicts: Iterable[Verdict], watched: Watched) -> Iterator[Bout]:
    """Join a recording's verdicts."""
    finder = BoutFinder()
    return then_flush(map(finder.push, verdicts), lambda: finder.flush(watched.stop))


def collect(found: Iterable[Interval]) -> list[Interval]:
    """Return intervals by their start. An error about damage is given those before it."""
    intervals: list[Interval] = []
    try:
        for interval in found:
            intervals.append(interval)
    except DamagedVideoError as error:
        error.intervals = intervals
        error.add_note(f"The {len(intervals)} intervals before it are in the error's `intervals`.")
        raise
    finally:
        intervals.sort(key=lambda interval: interval.start)
    return intervals


def located(interval: Interval, clip: Clip) -> Interval:
    """Give an interval the video and the box in which it was found."""
    return interval._replace(video=source_path(clip), box=clip.fixed_box)


def as_interval(bout: Bout, label: object, score: float, is_point: bool) -> Interval:
    """Return a bout as an interval, or as the point in its middle."""
    start, stop = float(bout.start), float(bout.stop)
    if is_point:
        start = stop = (start + stop) / 2
    return Interval(None, start, stop, label, float(score))
