"""A copy of a video that shows who does what."""

import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from PIL import Image
from sklearn.base import BaseEstimator

from skaction._parallel import progress
from skaction._types import ClipLike
from skaction.display._captions import Pen, one_line
from skaction.display._evidence import IntervalEvidence
from skaction.display._style import COLOURS
from skaction.io import Clip, FrameReader, Track
from skaction.io._encode import check_video_path, write_frames
from skaction.io._samples import naming_file, source_path
from skaction.io._track import Timetable, check_tracks
from skaction.io._validation import check_clip
from skaction.io._video import USUAL_FPS
from skaction.timeline import Interval, Segmenter, segment
from skaction.timeline._interval import TOLERANCE, check_intervals

_SCENE_COLOUR = "#FFFFFF"
_POINT_EVENT = 0.5  # Seconds for which an event without duration is shown.


def _caption(subject: object, intervals: list[Interval]) -> str:
    labels = []
    for interval in intervals:
        probability = "" if interval.score is None else f" {interval.score:.0%}"
        labels.append(one_line(interval.label) + probability)
    parts = ["" if subject is None else one_line(subject), ", ".join(labels)]
    return ": ".join(filter(None, parts))


class _Annotator:
    """Draws the people and the intervals of each frame, at times that increase."""

    def __init__(
        self,
        clip: Clip,
        tracks: list[Track],
        intervals: list[Interval],
        pen: Pen,
        evidence_model: BaseEstimator | None,
    ) -> None:
        self._clip, self._pen, self._evidence_model = clip, pen, evidence_model
        self._timetable = Timetable(tracks)
        names = dict.fromkeys(str(track.name) for track in tracks)
        # The last of the colours is too dark for black text.
        self._colours = dict(zip(names, itertools.cycle(COLOURS[:-1])))
        self._waiting = sorted(intervals, key=lambda interval: interval.start)[::-1]
        self._open: list[Interval] = []
        self._evidence: dict[Interval, IntervalEvidence] = {}

    def _advance(self, seconds: float) -> None:
        now = seconds + TOLERANCE
        while self._waiting and self._waiting[-1].start <= now:
            interval = self._waiting.pop()
            if interval.stop == interval.start:
                interval = interval._replace(stop=interval.start + _POINT_EVENT)
            self._open.append(interval)
        self._open = [interval for interval in self._open if now < interval.stop]
        self._evidence = {key: maps for key, maps in self._evidence.items() if key in self._open}

    def _draw_evidence(
        self, picture: Image.Image, seconds: float, tracks: dict[str, Track]
    ) -> None:
        for interval in self._open:
            track = tracks.get(str(interval.subject))
            if track is None and str(interval.subject) in self._colours:
                continue
            if interval not in self._evidence:
                self._evidence[interval] = IntervalEvidence(
                    self._evidence_model, self._clip, interval, track, picture.size
                )
            for strengths, box in self._evidence[interval].at(seconds):
                self._pen.evidence(picture, strengths, box)

    def draw(self, frame: np.ndarray, seconds: float) -> np.ndarray:
        self._advance(seconds)
        picture = Image.fromarray(frame)
        tracks = {str(track.name): track for track in self._timetable.at(seconds)}
        if self._evidence_model is not None:
            self._draw_evidence(picture, seconds, tracks)

        captions = []
        for name, track in tracks.items():
            box = track.box_at(seconds)
            own = [interval for interval in self._open if str(interval.subject) == name]
            self._pen.box(picture, box, self._colours[name])
            captions.append((_caption(name, own), box[0], box[1], self._colours[name]))
        for interval in self._open:
            if str(interval.subject) not in self._colours:
                x, y = 0.0, 0.0
                if watched := interval.box or self._clip.fixed_box:
                    self._pen.box(picture, watched, _SCENE_COLOUR)
                    x, y = watched[:2]
                captions.append((_caption(interval.subject, [interval]), x, y, _SCENE_COLOUR))
        self._pen.captions(picture, captions)
        return np.asarray(picture)


def write_labelled_video(
    model: BaseEstimator | None,
    video: ClipLike,
    path: str | os.PathLike[str],
    *,
    people: Iterable[Track] | None = None,
    intervals: Iterable[Interval] | None = None,
    evidence: bool = False,
    font: str | os.PathLike[str] | None = None,
    verbose: int = 0,
) -> list[Interval]:
    """Write a copy of a video with each person's box, label and probability, or the scene's.

    The copy has the source's size and the time of each of its frames, and no sound. It plays in a
    browser, for which an odd side of an ``.mp4`` gains one pixel.

    Parameters
    ----------
    model : estimator, Segmenter or None
        As for :func:`~skaction.timeline.segment`. It may be `None`, to show only `people` or
        `intervals`.
    video : str, Path, ndarray or Clip
        The source.
    path : str or Path
        The copy: ``.mp4`` for H.264, or ``.webm`` for VP9.
    people : list of Track, default=None
        The people to show. Without them, the scene's label stands in the corner.
    intervals : list of Interval, default=None
        This video's labels, if you have them already. A `subject` names one of `people`.
    evidence : bool, default=False
        Whether to tint the places that speak for each label, as
        :func:`~skaction.inspection.probability_maps` finds them.
    font : str or Path, default=None
        A TrueType or OpenType file. Without one, labels beyond ASCII need the `plot` extra, whose
        font has Latin, Greek and Cyrillic letters.
    verbose : int, default=0
        Whether to count the frames on a progress bar.

    Returns
    -------
    list of Interval
        The labels that are shown.

    See Also
    --------
    skaction.people.track_people : Find the people.
    skaction.timeline.write_intervals : The labels as subtitles or as a table.
    """
    with naming_file(video):
        clip = check_clip(video)
    check_video_path(path, source_path(clip))
    if evidence and model is None:
        raise ValueError("evidence=True needs a model.")
    if people is None and isinstance(clip.box, Track):
        people = [clip.box]
    tracks = [] if people is None else check_tracks(people)
    if intervals is not None:
        intervals = check_intervals(intervals)
    elif model is not None:
        intervals = segment(model, clip, people=None if people is None else tracks, verbose=verbose)
    else:
        intervals = []
    if len({interval.video for interval in intervals}) > 1:
        raise ValueError("These intervals are of several videos. Pass only those of this one.")

    reader = FrameReader(replace(clip, box=None), colour=True, stretch=True, default_fps=USUAL_FPS)
    frames = iter(progress(reader, verbose, "Writing"))
    first = next(frames)
    texts = [track.name for track in tracks]
    texts += [text for interval in intervals for text in (interval.label, interval.subject)]
    pen = Pen((first.shape[1], first.shape[0]), texts, font)
    classifier = model.model if isinstance(model, Segmenter) else model
    annotator = _Annotator(clip, tracks, intervals, pen, classifier if evidence else None)
    zero = reader.start if clip.start else 0.0

    def labelled() -> Iterator[tuple[float, np.ndarray]]:
        for frame in itertools.chain([first], frames):
            yield reader.time - zero, annotator.draw(frame, reader.time)

    write_frames(labelled(), path, reader.rate or USUAL_FPS)
    return intervals
