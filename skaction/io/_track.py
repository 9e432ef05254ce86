"""Where one person is, from moment to moment."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from skaction.io._clock import TIME_SLACK


@dataclass(frozen=True, eq=False, init=False)
class Track:
    """One person's box through a video. Between its times, the box moves in a straight line.

    Parameters
    ----------
    times : array-like of shape (n,)
        Increasing seconds, as a player shows them.
    boxes : array-like of shape (n, 4)
        ``(x0, y0, x1, y1)`` at each time, in pixels of the upright frame.
    name : str or int, default=None
        Who it is. It becomes the `subject` of the person's intervals.

    See Also
    --------
    skaction.people.track_people : Find the tracks in a video.
    skaction.people.read_tracks : Read those of another tool.
    skaction.Clip : ``Clip(video, box=track)`` is a sample that follows the person.

    Examples
    --------
    >>> from skaction.people import Track
    >>> track = Track([1, 3], [(0, 10, 40, 110), (80, 10, 120, 110)], name="Ann")
    >>> track.box_at(2).tolist()
    [40.0, 10.0, 80.0, 110.0]
    >>> track
    <Track 'Ann': 2 boxes from 1 to 3 s>
    """

    times: np.ndarray
    boxes: np.ndarray
    name: str | int | None

    def __init__(self, times: ArrayLike, boxes: ArrayLike, name: str | int | None = None) -> None:
        # Columns are contiguous, or each interpolation would copy the whole track.
        times, boxes = np.array(times, dtype=float), np.array(boxes, dtype=float, order="F")
        _check(times, boxes)
        vars(self).update(times=times, boxes=boxes, name=name)

    @property
    def start(self) -> float:
        """The first time."""
        return float(self.times[0])

    @property
    def stop(self) -> float:
        """The last time."""
        return float(self.times[-1])

    def box_at(self, times: ArrayLike) -> np.ndarray:
        """Interpolate the box. Before the track and after it, the box stands still.

        Parameters
        ----------
        times : float or array-like of shape (n,)
            Seconds.

        Returns
        -------
        ndarray of shape (4,) or (n, 4)
            ``(x0, y0, x1, y1)`` at each time.
        """
        seconds = np.asarray(times, dtype=float)
        return np.stack([np.interp(seconds, self.times, side) for side in self.boxes.T], axis=-1)

    def __repr__(self) -> str:
        name = "" if self.name is None else f" {self.name!r}"
        return f"<Track{name}: {len(self.times)} boxes from {self.start:g} to {self.stop:g} s>"


def check_tracks(people: Iterable[Track]) -> list[Track]:
    """Return tracks that all have a name: their own, or else their place in the list."""
    if not isinstance(people, Iterable) or isinstance(people, str):
        raise TypeError(f"people must be a list of Track, as from track_people, got {people!r}.")
    tracks = []
    for index, track in enumerate(people):
        if not isinstance(track, Track):
            raise TypeError(f"people[{index}] must be a Track, got {track!r}.")
        tracks.append(Track(track.times, track.boxes, index) if track.name is None else track)
    latest: dict[str | int | None, Track] = {}
    for track in sorted(tracks, key=lambda track: track.start):
        if track.name in latest and track.start <= latest[track.name].stop:
            raise ValueError(f"{latest[track.name]} and {track} have one name at the same time.")
        latest[track.name] = track
    return tracks


class Timetable:
    """Tells which tracks are in view, at times that increase.

    Attributes
    ----------
    waiting : list of Track
        Those that have not begun, the next one last.
    """

    def __init__(self, tracks: Iterable[Track]) -> None:
        self.waiting = sorted(tracks, key=lambda track: track.start)[::-1]
        self._present: list[Track] = []

    def at(self, seconds: float) -> list[Track]:
        while self.waiting and self.waiting[-1].start <= seconds + TIME_SLACK:
            self._present.append(self.waiting.pop())
        self._present = [track for track in self._present if seconds <= track.stop + TIME_SLACK]
        return self._present.copy()


def _check(times: np.ndarray, boxes: np.ndarray) -> None:
    if times.ndim != 1 or len(times) == 0 or boxes.shape != (len(times), 4):
        raise ValueError(
            "A track needs times of shape (n,) and boxes of shape (n, 4), with n at least 1, got "
            f"{times.shape} and {boxes.shape}."
        )
    if not np.isfinite(times).all():
        raise ValueError("A track's times must be finite.")
    for index in np.flatnonzero(np.diff(times) <= 0):
        raise ValueError(
            f"A track's times must increase, but {times[index + 1]:g} follows {times[index]:g}."
        )
    is_box = np.isfinite(boxes).all(axis=1) & (boxes[:, :2] < boxes[:, 2:]).all(axis=1)
    for index in np.flatnonzero(~is_box):
        raise ValueError(
            f"A box is (x0, y0, x1, y1) with x0 < x1 and y0 < y1, got {boxes[index].tolist()} at "
            f"{times[index]:g} s."
        )
