"""From a clip to its field."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skaction.features._base import FeaturesLike, as_features
from skaction.io import Clip
from skaction.io._samples import PixelBox, source_path
from skaction.motion._appearance import ClipLooks, describe_steps
from skaction.motion._context import make_layout
from skaction.motion._engine import Engine, Step
from skaction.motion._field import Appearance, MotionField, Origin
from skaction.motion._settings import Settings


def _video_digest(clip: Clip) -> int:
    """Return a number that the clips of one video share."""
    if (path := source_path(clip)) is not None:
        content = os.fsencode(os.path.abspath(path))
    else:
        frames = clip.video[:: max(len(clip.video) // 4, 1)]
        content = b"".join(np.asarray(frame)[::4, ::4].tobytes() for frame in frames)
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest())


class _Points(NamedTuple):
    ranks: np.ndarray
    seconds: np.ndarray
    places: np.ndarray
    activities: np.ndarray
    measures: np.ndarray


class _PointSample:
    """Keeps a fair sample of a clip's points: those of lowest rank."""

    def __init__(self, max_points: int) -> None:
        self.max_points, self.max_rank = max_points, np.inf
        self._chunks: list[_Points] = []
        self._n_points = 0

    def add(self, step: Step) -> None:
        n_points = len(step.cells)
        if n_points or not self._chunks:
            times, activities = np.full(n_points, step.seconds), np.full(n_points, step.activity)
            self._chunks.append(_Points(step.ranks, times, step.places, activities, step.measures))
        self._n_points += n_points
        if self._n_points > 1.5 * self.max_points:
            self._chunks, self._n_points = [self.points()], self.max_points

    def points(self) -> _Points:
        points = _Points(*map(np.concatenate, zip(*self._chunks, strict=True)))
        if len(points.ranks) <= self.max_points:
            return points
        self.max_rank = np.partition(points.ranks, self.max_points)[self.max_points]
        kept = np.flatnonzero(points.ranks < self.max_rank)
        return _Points(*(column[kept] for column in points))


@dataclass(frozen=True, eq=False)
class Analysis:
    """All that a worker needs of a transformer."""

    settings: Settings
    max_points: int
    features: FeaturesLike | None  # Of the appearance.
    n_threads: int = 1  # That decode one clip.

    def appearance(self, steps: list[Step]) -> Appearance | None:
        """Return what some steps look like, unless appearance is off or they are blank."""
        if self.features is None:
            return None
        return describe_steps(as_features(self.features, "appearance"), steps)

    def field(self, clip: Clip) -> MotionField:
        """Analyse one clip, in memory that does not grow with its length."""
        reader, engine = self.settings.read(clip, self.n_threads), Engine(self.settings)
        builder = FieldBuilder(self, clip, engine)
        builder.add(engine.run(reader))
        return builder.field(reader.start, reader.box)


class FieldBuilder:
    """Collects the steps that an engine makes of a clip."""

    def __init__(self, analysis: Analysis, clip: Clip, engine: Engine) -> None:
        self._analysis, self._clip, self._engine = analysis, clip, engine
        self._sample = _PointSample(analysis.max_points)
        self._looks = ClipLooks(analysis.settings.period)

    def add(self, steps: Iterable[Step]) -> None:
        for step in steps:
            self._sample.add(step)
            self._looks.add(step)
            self._engine.max_rank = self._sample.max_rank

    def field(self, start: float, box: PixelBox) -> MotionField:
        """Return the field, given the time of the first frame and the pixels that it covers."""
        settings, points = self._analysis.settings, self._sample.points()
        stop = start + self._engine.n_frames / settings.fps
        return MotionField(
            measures=points.measures,
            points=np.column_stack([start + points.seconds, points.places]),
            box=box,
            activity=float(np.median(points.activities)) if len(points.ranks) else 0.0,
            layout=make_layout(settings),
            origin=Origin(_video_digest(self._clip), start, stop),
            appearance=self._analysis.appearance(self._looks.steps()),
        )
