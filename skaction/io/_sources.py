"""Open whatever a clip names: a video file, a stack of pictures, a folder or an array."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from skaction.io._clock import TIME_SLACK
from skaction.io._decode import VideoFile
from skaction.io._follow import FollowedSource
from skaction.io._frame_names import list_frames
from skaction.io._image import decode_image
from skaction.io._pages import has_pages, open_pages
from skaction.io._pixels import as_clip_pixels
from skaction.io._samples import Clip, source_path
from skaction.io._timed import TimedFrames
from skaction.io._track import Track
from skaction.io._window import FrameSource


class NumberedFrames:
    """A `FrameSource` whose frames can be had by number.

    Parameters
    ----------
    clip : Clip
        Its `fps`, if it has one, overrules `edges`.
    load : callable
        Returns the frame of a number.
    n_frames : int
        How many there are.
    default_fps : float or None
        The rate if neither `clip` nor `edges` gives one.
    edges : ndarray of shape (n_frames + 1,), default=None
        When each frame begins, and the last one ends.
    """

    pixel_aspect = 1.0

    def __init__(
        self,
        clip: Clip,
        load: Callable[[int], np.ndarray],
        n_frames: int,
        default_fps: float | None,
        edges: np.ndarray | None = None,
    ) -> None:
        self._load = load
        if edges is None or clip.fps:
            fps = clip.fps or default_fps
            self.has_times, self.rate = fps is not None, fps or 1.0
            edges = np.arange(n_frames + 1) / self.rate
        else:
            self.has_times, self.rate = True, n_frames / float(edges[-1] - edges[0])
        self._times = edges[:-1]
        self.duration = self.picture_end = self.end = float(edges[-1])
        limits = np.array([clip.start or 0.0, clip.stop or math.inf])
        self._begin, self._stop = np.searchsorted(self._times, limits - TIME_SLACK).tolist()
        self.first = load(0)

    def __iter__(self) -> Iterator[tuple[float, int]]:
        for number in range(max(self._begin - 1, 0), len(self._times)):
            yield float(self._times[number]), number

    def load(self, number: int) -> np.ndarray:
        return self.first if number == 0 else self._load(number)

    def count_frames(self) -> int:
        return self._stop - self._begin


@contextmanager
def open_source(
    clip: Clip, default_fps: float | None, threads: int, quick: bool = False
) -> Iterator[FrameSource]:
    """Yield the frames behind a clip. Pictures that have no times come at `default_fps`."""
    if isinstance(clip.box, Track):  # A person may be a small part of the frame.
        with _open_whole(clip, default_fps, threads, quick=False) as source:
            yield FollowedSource(source, clip.box)
    else:
        with _open_whole(clip, default_fps, threads, quick) as source:
            yield source


@contextmanager
def _open_whole(
    clip: Clip, default_fps: float | None, threads: int, quick: bool
) -> Iterator[FrameSource]:
    path = source_path(clip)
    if path is None:
        pixels = as_clip_pixels(clip.video)
        edges = _own_edges(clip.video)
        yield NumberedFrames(clip, pixels.__getitem__, len(pixels), default_fps, edges)
    elif os.path.isdir(path):
        files = list_frames(path)
        yield NumberedFrames(clip, lambda n: decode_image(files[n]), len(files), default_fps)
    elif has_pages(path):
        with open_pages(path) as pages:
            yield NumberedFrames(clip, pages.__getitem__, len(pages), default_fps, pages.edges)
    else:
        yield VideoFile(path, clip.start or 0.0, clip.stop or math.inf, clip.fps, threads, quick)


def _own_edges(video: object) -> np.ndarray | None:
    if not isinstance(video, TimedFrames) or video.times is None or video.fps is None:
        return None
    return np.append(video.times, video.times[-1] + 1 / video.fps)
