"""Clips, from files, folders of frames and memory."""

import itertools
import math
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from skaction.io._decode import TIME_SLACK, VideoFile
from skaction.io._files import list_frames
from skaction.io._frames import FrameConverter, Resampler
from skaction.io._image import Size, decode_image
from skaction.io._limits import check_output_size
from skaction.io._pixels import as_pixels, white_level
from skaction.io._samples import Clip, naming_file, source_path


class FrameReader:
    """Iterate over a clip's frames: upright, cropped, resized, `uint8`, in constant memory.

    Parameters
    ----------
    clip : Clip, str, Path or ndarray
        The clip.
    size : callable, default=None
        Maps the box's (width, height) to that of a frame. `None` keeps it.
    fps : float, default=None
        The regular rate of the frames. `None` gives every frame as it is stored.
    colour : bool, default=False
        Whether frames are RGB (height, width, 3) or grey (height, width).
    min_side : int, default=1
        A frame or box with a shorter side is an error.
    threads : int, default=1
        Threads of the decoder.

    Attributes
    ----------
    box : tuple of 4 ints
        The source pixels that a frame covers. Like the other attributes, it is set once
        the first frame has come.
    start : float
        Time of the first frame in the source.
    expected_frames : int
        How many frames the header promises, or 0. Headers can be wrong.
    """

    def __init__(
        self,
        clip: Any,
        size: Callable[[int, int], Size] | None = None,
        fps: float | None = None,
        colour: bool = False,
        min_side: int = 1,
        threads: int = 1,
    ) -> None:
        self.clip = clip if isinstance(clip, Clip) else Clip(clip)
        self.size, self.fps, self.colour = size, fps, colour
        self.min_side, self.threads = min_side, threads

    def __iter__(self) -> Iterator[np.ndarray]:
        clip = self.clip
        convert = FrameConverter(self.size, clip.box, self.colour, self.min_side)
        resampler = Resampler(self.fps, convert) if self.fps else None
        path = source_path(clip)
        is_file = path is not None and not os.path.isdir(path)
        start, stop = clip.start or 0.0, clip.stop or math.inf
        with naming_file(clip):
            frames = (self._from_file if is_file else self._from_sequence)(start, stop, convert)
            if (head := next(frames, None)) is None:
                raise ValueError(f"The video has no frame between {start:g} and {stop:g} s.")
            self.start, self.box = head[0], convert.box
            for seconds, frame in itertools.chain([head], frames):
                yield from resampler.push(frame, seconds) if resampler else [convert(frame)]

    def _from_file(
        self, start: float, stop: float, convert: FrameConverter
    ) -> Iterator[tuple[float, Any]]:
        file = VideoFile(os.fspath(self.clip.video), start, stop, self.threads)
        for seconds, frame in file:
            if convert.frame_size is None:
                convert.fix_geometry(file.first, file.pixel_aspect)
                length = max(min(stop, file.duration) - start, 0)
                self.expected_frames = round(length * (self.fps or file.rate))
            yield seconds, frame

    def _from_sequence(
        self, start: float, stop: float, convert: FrameConverter
    ) -> Iterator[tuple[float, Any]]:
        rate = self.clip.fps or self.fps
        if rate is None and (start > 0 or stop < math.inf):
            raise ValueError("start and stop are seconds, so an array or a folder needs fps.")
        rate = rate or 1.0
        path = source_path(self.clip)
        frames = as_clip_pixels(self.clip.video) if path is None else list_frames(path)
        first, last = (
            math.ceil(min((seconds - TIME_SLACK) * rate, len(frames))) for seconds in (start, stop)
        )
        first = max(first, 0)
        if first >= last:
            return
        if isinstance(frames, np.ndarray):
            convert.white = white_level(frames[first:last])
        load = np.asarray if path is None else decode_image
        convert.fix_geometry(load(frames[0]))
        self.expected_frames = round((last - first) * (self.fps or rate) / rate)
        for index in range(first, last):
            yield index / rate, load(frames[index])


def as_clip_pixels(video: Any) -> np.ndarray:
    """Check the shape of a clip in memory, and return it as (frames, height, width, channels)."""
    pixels = as_pixels(video, clip=True)
    if np.ndim(video) == 3 and pixels.shape[2] in (3, 4):
        raise ValueError(
            "Expected a clip of shape (frames, height, width[, channels]), "
            f"got one image of shape {pixels.shape[:3]}."
        )
    return pixels


def read_video(
    source: Any, *, height: int | None = None, fps: float | None = None, n_jobs: int | None = None
) -> np.ndarray:
    """Read a whole clip into memory.

    Rotation metadata and non-square pixels are applied. A video whose size changes midway
    keeps the size of its first frame.

    Parameters
    ----------
    source : str, Path, ndarray or Clip
        A local video file, a folder of frames, or pixels.
    height : int, default=None
        Scale frames to this height while decoding. `None` keeps their size.
    fps : float, default=None
        Interpolate to this regular rate, by the timestamps. `None` gives every frame as it
        is stored.
    n_jobs : int, default=None
        Threads of the decoder. `None` means 1 and -1 all cores.

    Returns
    -------
    ndarray of shape (frames, height, width, 3)
        Upright `uint8` RGB.

    Raises
    ------
    ValueError
        If the file is not a whole video, or the result would be larger than 8 GiB.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction import Clip
    >>> from skaction.io import read_video
    >>> video = np.zeros((50, 120, 160), dtype=np.uint8)
    >>> read_video(Clip(video, start=1, fps=25), height=60).shape
    (25, 60, 80, 3)
    """
    for name, value in (("height", height), ("fps", fps)):
        if value is not None and not 0 < value < math.inf:
            raise ValueError(f"{name} must be a positive number, got {value!r}.")

    def scaled(box_width: int, box_height: int) -> Size:
        new_height = height or box_height
        return max(round(box_width * new_height / box_height), 1), new_height

    reader = FrameReader(source, scaled, fps, colour=True, threads=effective_n_jobs(n_jobs))
    video, count = np.empty((0, 0, 0, 3), np.uint8), 0
    with naming_file(source):
        for frame in reader:
            if count == len(video):
                shape = (max(reader.expected_frames, count + 1 + count // 8), *frame.shape)
                check_output_size(shape, np.uint8)
                if count:
                    video.resize(shape, refcheck=False)
                else:
                    video = np.empty(shape, np.uint8)
            video[count] = frame
            count += 1
    video.resize((count, *video.shape[1:]), refcheck=False)
    return video
