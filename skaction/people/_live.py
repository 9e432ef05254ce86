"""Follow people through a stream, with a short delay."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from skaction.io import FrameConverter, Track
from skaction.io._track import Timetable
from skaction.people._boxes import areas, shared_areas
from skaction.people._detector import Detector
from skaction.people._tracker import Tracker

# Seconds.
_DELAY = 1.0  # A frame waits this long, until it is known who is in it.
_PERIOD = 0.5  # Between two revisions of the tracks.
_WARM_UP = 2.0
_HISTORY = 12.0
_SAME_PERSON = 0.3  # The share of the smaller box that two revisions of a track have in common.


@dataclass(frozen=True, eq=False)
class Scene:
    """A frame, and the tracks of the people in it."""

    frame: np.ndarray
    seconds: float
    tracks: list[Track]


def _agreement(first: Track, second: Track) -> float:
    """Return how much two tracks' boxes overlap in the last second that both cover."""
    start, stop = max(first.start, second.start), min(first.stop, second.stop)
    if stop < start:
        return 0.0
    times = np.linspace(max(start, stop - 1), stop, 5)
    own, other = first.box_at(times), second.box_at(times)
    shares = shared_areas(own, other).diagonal() / np.minimum(areas(own), areas(other))
    return float(shares.mean())


class LiveTracker:
    """Revise the tracks of the last seconds now and then, and keep each person's name.

    Parameters
    ----------
    detector : callable or None
        As for `track_people`.
    first_name : int
        The number of the first person to come.

    Attributes
    ----------
    next_name : int
        The number of the next.
    """

    def __init__(self, detector: Detector | None, first_name: int) -> None:
        self.next_name = first_name
        self._tracker = Tracker(detector, warm_up=_WARM_UP)
        self._warm_up = _WARM_UP if detector is None else _DELAY
        self._shrink = FrameConverter(self._tracker.working_size, colour=True)
        self._waiting: deque[tuple[np.ndarray, float]] = deque()
        self._tracks: list[Track] = []
        self._next_revision = math.inf

    def push(self, frame: np.ndarray, seconds: float) -> list[Scene]:
        """Take an RGB frame, and return the earlier ones whose people are now known."""
        self._tracker.push(self._shrink(frame), seconds)
        self._waiting.append((frame, seconds))
        if self._next_revision == math.inf:
            self._next_revision = seconds + self._warm_up
        if seconds < self._next_revision or not self._tracker.has_begun:
            return []
        self._next_revision = seconds + _PERIOD
        self._tracker.forget(before=seconds - _HISTORY)
        return self._release(until=seconds - _DELAY)

    def finish(self) -> list[Scene]:
        """Return the frames that are still waiting."""
        if not self._waiting:
            return []
        self._tracker.finish()
        return self._release(until=math.inf)

    def _release(self, until: float) -> list[Scene]:
        self._tracks = self._named(self._tracker.tracks(self._shrink.out_size, self._shrink.box))
        timetable, scenes = Timetable(self._tracks), []
        while self._waiting and self._waiting[0][1] <= until:
            frame, seconds = self._waiting.popleft()
            scenes.append(Scene(frame, seconds, timetable.at(seconds)))
        return scenes

    def _named(self, revised: list[Track]) -> list[Track]:
        """Give revised tracks the names that they had, and newcomers new ones."""
        agreements = np.zeros((len(revised), len(self._tracks)))
        for row, column in np.ndindex(agreements.shape):
            agreements[row, column] = _agreement(revised[row], self._tracks[column])
        names = {
            row: self._tracks[column].name
            for row, column in zip(*linear_sum_assignment(agreements, maximize=True), strict=True)
            if agreements[row, column] > _SAME_PERSON
        }
        for row in range(len(revised)):
            if row not in names:
                names[row] = self.next_name
                self.next_name += 1
        return [Track(track.times, track.boxes, names[row]) for row, track in enumerate(revised)]
