"""Analyse the clips of several people in one video while decoding it once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from skaction.io import Clip, FrameReader, Resampler, Track
from skaction.io._clock import TIME_SLACK
from skaction.io._follow import Follower
from skaction.io._resample import LONGEST_BLEND, SourceFrame
from skaction.io._samples import source_path
from skaction.motion._analysis import Analysis, FieldBuilder
from skaction.motion._engine import MIN_FRAMES, Engine
from skaction.motion._field import MotionField

_LEAD = 2 * LONGEST_BLEND  # Seconds that are read before and after, to see any pause there.


def _span(clip: Clip) -> tuple[float, float]:
    assert clip.start is not None  # A track sets both.
    assert clip.stop is not None
    return clip.start, clip.stop


def _simultaneous(clips: Sequence[Clip]) -> Iterator[list[Clip]]:
    """Yield the clips along tracks in sets that are of one file and overlap in time."""
    by_video = defaultdict(list)
    for clip in dict.fromkeys(clips):
        if isinstance(clip.box, Track) and source_path(clip) is not None:
            by_video[source_path(clip), clip.fps].append(clip)
    for own in by_video.values():
        group: list[Clip] = []
        end = np.inf
        for clip in sorted(own, key=_span):
            start, stop = _span(clip)
            if start > end:
                yield group
                group = []
            end = max(end, stop) if group else stop
            group.append(clip)
        yield group


class _PersonAnalysis:
    """What a `FrameReader` and `Analysis.field` do to one clip, for frames that are pushed."""

    def __init__(self, analysis: Analysis, clip: Clip, frame: np.ndarray, start: float) -> None:
        assert isinstance(clip.box, Track)
        settings = analysis.settings
        self._follower = Follower(clip.box, (frame.shape[1], frame.shape[0]), start)
        self._converter = settings.converter()
        self._resampler, self._engine = Resampler(settings.fps), Engine(settings)
        self._builder, self._start = FieldBuilder(analysis, clip, self._engine), start

    def push(self, frame: np.ndarray, seconds: float) -> None:
        view = self._follower(frame, seconds)
        if self._converter.frame_size is None:
            self._converter.fix_geometry(view)
        for instant in self._resampler.push_source(SourceFrame(view), seconds):
            self._builder.add(self._engine.push(instant, self._converter))

    def finish(self) -> MotionField | None:
        if self._engine.n_frames < MIN_FRAMES:
            return None
        self._builder.add(self._engine.flush())
        return self._builder.field(self._start, self._converter.box)


def _one_pass(analysis: Analysis, clips: list[Clip]) -> Iterator[tuple[Clip, MotionField | None]]:
    """Yield the fields of clips in order of start, but for those that meet a pause in the video."""
    starts, stops = zip(*map(_span, clips), strict=True)
    whole = replace(clips[0], start=max(starts[0] - _LEAD, 0), stop=max(stops) + _LEAD, box=None)
    reader = FrameReader(whole, colour=True, stretch=True, default_fps=analysis.settings.fps)
    waiting, previous = clips[::-1], -np.inf
    running: dict[Clip, _PersonAnalysis] = {}
    for frame in reader:
        now = reader.time + TIME_SLACK
        follows_pause = reader.time - previous > LONGEST_BLEND + TIME_SLACK
        if follows_pause:
            running.clear()
        while waiting and _span(waiting[-1])[0] <= now:
            clip = waiting.pop()
            if not follows_pause or _span(clip)[0] >= reader.time - TIME_SLACK:
                running[clip] = _PersonAnalysis(analysis, clip, frame, reader.time)
        for clip in list(running):
            if now >= _span(clip)[1]:
                yield clip, running.pop(clip).finish()
            else:
                running[clip].push(frame, reader.time)
        previous = reader.time
    for clip, person in running.items():
        if _span(clip)[1] - previous <= LONGEST_BLEND:
            yield clip, person.finish()


class SharedPasses:
    """Gives the same fields as an `Analysis`, and decodes once for people who are in view together.

    A clip that meets a pause or an error is left to the analysis, which knows what to do or say.
    """

    def __init__(self, analysis: Analysis, clips: Sequence[Clip]) -> None:
        self._analysis = analysis
        groups = [group for group in _simultaneous(clips) if len(group) > 1]
        self._groups = {clip: group for group in groups for clip in group}
        self._ready: dict[Clip, MotionField | None] = {}

    def field(self, clip: Clip) -> MotionField:
        if group := self._groups.get(clip):
            for member in group:
                del self._groups[member]
            with suppress(ValueError, OSError):
                self._ready.update(_one_pass(self._analysis, group))
        field = self._ready.pop(clip, None)
        return self._analysis.field(clip) if field is None else field
