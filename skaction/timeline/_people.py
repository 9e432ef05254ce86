"""Code each person of a recording or a stream by themselves, with one recognizer for each."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch

from skaction._parallel import progress
from skaction.io import Clip, FrameConverter, FrameReader, Track
from skaction.io._decode import then_flush
from skaction.io._follow import Follower
from skaction.io._samples import Box, naming_file, source_path
from skaction.io._track import Timetable, check_tracks
from skaction.io._validation import MIN_SIDE
from skaction.io._video import USUAL_FPS
from skaction.people._detector import Detector, check_detector
from skaction.people._live import LiveTracker, Scene
from skaction.timeline._clock import StreamClock
from skaction.timeline._coder import collect
from skaction.timeline._interval import Interval, Subject

if TYPE_CHECKING:
    from skaction.timeline._stream import StreamRecognizer

PeopleLike: TypeAlias = Literal[True] | Detector | Iterable[Track]
MakeRecognizer: TypeAlias = Callable[[], "StreamRecognizer"]


@dataclass
class _Watch:
    """One person's camera and recognizer."""

    follower: Follower
    recognizer: "StreamRecognizer"


class _Watches:
    """A watch for each person in view. It is closed when they leave."""

    def __init__(self, make_recognizer: MakeRecognizer) -> None:
        self._make_recognizer = make_recognizer
        self.by_subject: dict[Subject, _Watch] = {}

    def push(self, scene: Scene) -> list[Interval]:
        tracks = {track.name: track for track in scene.tracks if track.name is not None}
        events = self.close([name for name in self.by_subject if name not in tracks])
        for name, track in tracks.items():
            if name not in self.by_subject:
                height, width = scene.frame.shape[:2]
                follower = Follower(track, (width, height), scene.seconds)
                self.by_subject[name] = _Watch(follower, self._make_recognizer())
            watch = self.by_subject[name]
            watch.follower.track = track
            found = watch.recognizer.push(watch.follower(scene.frame, scene.seconds), scene.seconds)
            events += [event._replace(subject=name) for event in found]
        return events

    def close(self, names: Iterable[Subject] | None = None) -> list[Interval]:
        """End the watches of some people, or of all, and return their open events."""
        events = []
        for name in list(self.by_subject if names is None else names):
            found = self.by_subject.pop(name).recognizer.flush()
            events += [event._replace(subject=name) for event in found]
        return events


class _KnownTracks:
    """Stands in for a `LiveTracker` where the tracks are given."""

    next_name = 0

    def __init__(self, tracks: list[Track]) -> None:
        self._timetable = Timetable(tracks)

    def push(self, frame: np.ndarray, seconds: float) -> list[Scene]:
        return [Scene(frame, seconds, self._timetable.at(seconds))]

    def finish(self) -> list[Scene]:
        return []


class PeopleStream:
    """What a `StreamRecognizer` with `people` hands its frames to."""

    def __init__(self, make_recognizer: MakeRecognizer, people: PeopleLike) -> None:
        self._detector = check_detector(people) if callable(people) else None
        self._tracks = None if people is True or callable(people) else check_tracks(people)
        self._watches = _Watches(make_recognizer)
        self._reset()

    def _reset(self) -> None:
        self._convert = FrameConverter(colour=True, stretch=True, min_side=MIN_SIDE)
        self._clock = StreamClock()
        self._finder = self._new_finder(first_name=0)

    def _new_finder(self, first_name: int) -> LiveTracker | _KnownTracks:
        if self._tracks is None:
            return LiveTracker(self._detector, first_name)
        return _KnownTracks(self._tracks)

    def push(self, frame: ArrayLike, timestamp: float) -> list[Interval]:
        events = []
        for arrival in self._clock.settle(self._convert(frame), float(timestamp)):
            if arrival.starts_afresh:
                events += self._finish()
                self._finder = self._new_finder(self._finder.next_name)
            for scene in self._finder.push(arrival.frame, arrival.timestamp):
                events += self._watches.push(scene)
        return events

    def _finish(self) -> list[Interval]:
        events = [event for scene in self._finder.finish() for event in self._watches.push(scene)]
        return events + self._watches.close()

    def flush(self) -> list[Interval]:
        events = self._finish()
        self._reset()
        return events

    def subjects(self) -> dict[Subject, Bunch]:
        """Return the state of each person in view."""
        return {
            name: Bunch(
                box=tuple(watch.follower.track.box_at(watch.follower.time).tolist()),
                probabilities=watch.recognizer.probabilities,
                time=watch.recognizer.time,
                is_moving=watch.recognizer.is_moving,
            )
            for name, watch in self._watches.by_subject.items()
        }


def open_people_stream(
    make_recognizer: MakeRecognizer, people: PeopleLike | None, box: Box | None
) -> PeopleStream | None:
    """Return the stream for a recognizer's `people`, if it has any."""
    if people is None:
        return None
    if box is not None:
        raise ValueError("Give either box or people, which are looked for in the whole frame.")
    return PeopleStream(make_recognizer, people)


def _in_one_pass(
    make_recognizer: MakeRecognizer, clip: Clip, tracks: list[Track], verbose: int
) -> Iterator[Interval]:
    """Yield everybody's intervals; before an error, all that were found."""
    reader = FrameReader(replace(clip, box=None), colour=True, stretch=True, default_fps=USUAL_FPS)
    timetable, watches = Timetable(tracks), _Watches(make_recognizer)
    frames = progress(reader, verbose, "Frames")
    scenes = (Scene(frame, reader.time, timetable.at(reader.time)) for frame in frames)
    yield from then_flush(map(watches.push, scenes), watches.close)
    if timetable.waiting and clip.stop is None:
        warnings.warn(
            f"{len(timetable.waiting)} of the tracks begin after the video's last frame at "
            f"{reader.time:g} s, such as {timetable.waiting[-1]}. Are their times in seconds?",
            stacklevel=6,
        )


def _one_by_one(
    model: BaseEstimator, clip: Clip, tracks: list[Track], verbose: int
) -> Iterator[Interval]:
    """Serve a classifier that reads its clips by itself, and so cannot share their frames."""
    from skaction.timeline import segment

    for track in progress(tracks, verbose, "People"):
        if track.stop >= (clip.start or 0.0) and track.start < (clip.stop or np.inf):
            for interval in segment(model, replace(clip, box=track)):
                yield interval._replace(subject=track.name)


def segment_people(
    model: BaseEstimator, clip: Clip, people: Iterable[Track], verbose: int
) -> list[Interval]:
    """Return what `segment` does, given `people`."""
    # `segment` and `StreamRecognizer` dispatch to this module, which in turn is built on them.
    from skaction.timeline import StreamRecognizer

    tracks = check_tracks(people)
    try:
        StreamRecognizer(model)
    except TypeError:
        found = _one_by_one(model, clip, tracks, verbose)
    else:
        found = _in_one_pass(partial(StreamRecognizer, model), clip, tracks, verbose)
    with naming_file(clip):
        return collect(interval._replace(video=source_path(clip)) for interval in found)
