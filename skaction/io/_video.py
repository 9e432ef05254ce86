"""Clips, from files, folders of frames and memory."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from skaction.io._decode import DamagedVideoError
from skaction.io._frames import FrameConverter, deep_pixels
from skaction.io._image import Size
from skaction.io._limits import check_output_size, fits_in_output
from skaction.io._pixels import white_level
from skaction.io._resample import Instant, Resampler, SourceFrame
from skaction.io._samples import Clip, naming_file
from skaction.io._sources import open_source
from skaction.io._timed import with_times
from skaction.io._window import FrameSource, Window

#: Frames a second of a video without times, where no estimator sets the rate.
USUAL_FPS = 25.0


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
    default_fps : float, default=None
        The rate of frames that have no times, if `fps` is `None`.
    stretch : bool, default=False
        Whether footage of more than 8 bits is scaled by its content instead of its depth.
    quick : bool, default=False
        As for `FrameConverter`. Large frames are also decoded with less care for block edges.

    Attributes
    ----------
    box : tuple of 4 ints
        The source pixels that a frame covers. Like the other attributes, it is set once
        the first frame has come.
    converter : FrameConverter
        What makes a frame of the source's.
    start : float
        Time of the first frame in the source.
    time : float
        Time in the source of the frame that came last.
    rate : float or None
        The usual number of frames a second, or `None` if the clip has no times.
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
        default_fps: float | None = None,
        stretch: bool = False,
        quick: bool = False,
    ) -> None:
        self.clip = clip if isinstance(clip, Clip) else Clip(clip)
        self.size, self.fps, self.colour, self.quick = size, fps, colour, quick
        self.min_side, self.threads, self.stretch = min_side, threads, stretch
        self.default_fps = fps or default_fps

    def __iter__(self) -> Iterator[np.ndarray]:
        for instant in self.instants():
            yield instant.pixels(self.converter)

    def instants(self) -> Iterator[Instant]:
        """Yield the frames unconverted, so that several converters may look at each."""
        clip = self.clip
        with (
            naming_file(clip),
            open_source(clip, self.default_fps, self.threads, self.quick) as source,
        ):
            window = Window(source, clip.start, clip.stop, fill_lead=self.fps is not None)
            frames = iter(window)
            head = next(frames, None)
            self._check_times(source)
            if head is None:
                raise ValueError(
                    f"The video has no frame between {window.start:g} and {window.stop:g} s: "
                    f"it ends at {source.end:g} s."
                )
            self.converter = convert = self._make_converter(source, window)
            self.start, self.box = head[0], convert.box
            self.rate = (self.fps or source.rate) if source.has_times else None
            self.expected_frames = self._expected_frames(source, window, convert.out_size)

            frames = itertools.chain([head], frames)
            if self.fps is None:
                for seconds, frame in frames:
                    self.time = seconds
                    source_frame = SourceFrame(frame)
                    yield Instant(source_frame, source_frame)
            else:
                resampled = _resampled(frames, window, Resampler(self.fps))
                for number, instant in enumerate(resampled):
                    self.time = self.start + number / self.fps
                    yield instant

    def _check_times(self, source: FrameSource) -> None:
        needs_times = self.fps or self.clip.start or self.clip.stop
        if needs_times and not source.has_times:
            raise ValueError(
                "This video does not state its frame rate, so it needs fps to be read by time. "
                "Give the rate at which it was recorded, as in Clip(video, fps=30)."
            )

    def _make_converter(self, source: FrameSource, window: Window) -> FrameConverter:
        convert = FrameConverter(
            self.size, self.clip.fixed_box, self.colour, self.min_side, self.stretch, self.quick
        )
        convert.fix_geometry(source.first, source.pixel_aspect)
        if not self.stretch and deep_pixels(source.first) is not None:
            convert.white = _white_level_of_clip(window)
        return convert

    def _expected_frames(self, source: FrameSource, window: Window, size: Size) -> int:
        length = max(min(window.stop, source.duration) - self.start, 0)
        expected = round(length * (self.fps or source.rate))
        if self.fps is None and not fits_in_output((expected, *size, 3), np.uint8):
            # A recording with long pauses stores far fewer frames than its rate suggests.
            return source.count_frames()
        return expected


def _white_level_of_clip(window: Window) -> int:
    """Go through a clip of more than 8 bits beforehand, so that all its frames scale alike."""
    white = 1
    with suppress(DamagedVideoError):  # It is raised again, after the good frames.
        for _, frame in window:
            if (pixels := deep_pixels(frame)) is not None:
                white = max(white, white_level(pixels))
    return white


def _resampled(
    frames: Iterator[tuple[float, object]], window: Window, resampler: Resampler
) -> Iterator[Instant]:
    for seconds, frame in frames:
        yield from resampler.push_source(SourceFrame(frame), seconds)
    if window.held_until is not None:
        yield from resampler.hold(window.held_until)


def read_video(
    source: Any, *, height: int | None = None, fps: float | None = None, n_jobs: int | None = None
) -> np.ndarray:
    """Read a whole clip into memory.

    Rotation, mirroring and non-square pixels are applied. A video whose size changes midway
    keeps the size of its first frame.

    Parameters
    ----------
    source : str, Path, ndarray or Clip
        A local video file or TIFF stack, a folder of frames, or pixels.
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
        Upright `uint8` RGB. If the source's rate is known this is a `TimedFrames`, which
        estimators play at that rate.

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
    times = []
    with naming_file(source):
        for frame in reader:
            times.append(reader.time)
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
    if reader.rate is None:
        return video
    zero = reader.start if reader.clip.start else 0.0
    return with_times(video, np.array(times) - zero, reader.rate)
