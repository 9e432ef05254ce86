"""What one entry of `X` can be, and how an error names it."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from skaction.io._track import Track

Box = tuple[float, float, float, float]
#: The same in whole pixels.
PixelBox = tuple[int, int, int, int]

# Seconds by which a clip outlasts its track, so that it has the frame of the last box.
_LAST_FRAME = 0.005


def _as_box(box: Any) -> Box | None:
    if box is None:
        return None
    try:
        x0, y0, x1, y1 = map(float, box)
    except (TypeError, ValueError):
        raise ValueError(f"A box is four numbers (x0, y0, x1, y1), got {box!r}.") from None
    if not (math.isfinite(x0 + y0 + x1 + y1) and x0 < x1 and y0 < y1):
        raise ValueError(f"A box is (x0, y0, x1, y1) with x0 < x1 and y0 < y1, got {box!r}.")
    return x0, y0, x1, y1


def clip_box(box: Box | None, width: int, height: int, min_side: int = 1) -> Box:
    """Return the part of `box` inside a picture, or the whole picture without a box."""
    x0, y0, x1, y1 = box or (0, 0, width, height)
    x0, y0, x1, y1 = max(x0, 0), max(y0, 0), min(x1, width), min(y1, height)
    if box and (x0 >= x1 or y0 >= y1):
        raise ValueError(f"The box {box} lies outside the picture of {width} x {height} pixels.")
    if min(x1 - x0, y1 - y0) < min_side:
        raise ValueError(
            f"The {'box' if box else 'picture'} is too small: {x1 - x0:g} x {y1 - y0:g} pixels, "
            f"and each side needs at least {min_side}."
        )
    return x0, y0, x1, y1


def _show(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return repr(os.fspath(source))
    return f"<{type(source).__name__} {getattr(source, 'shape', getattr(source, 'size', ''))}>"


@dataclass(frozen=True, eq=False)
class Person:
    """One person in an image.

    Parameters
    ----------
    image : str, Path, ndarray or PIL image
        A local file, or pixels of shape (height, width[, channels]): RGB, as `uint8` or
        as floats in 0..1.
    box : tuple of 4 floats, default=None
        ``(x0, y0, x1, y1)`` in pixels of the upright image. It is clipped to the image.
        `None` is the whole image.

    Examples
    --------
    >>> from skaction import Person
    >>> Person("match.jpg", box=(40, 10, 120, 200))
    Person('match.jpg', box=(40.0, 10.0, 120.0, 200.0))
    """

    image: Any
    box: Box | None = None

    def __post_init__(self) -> None:
        with naming_file(self.image):
            object.__setattr__(self, "box", _as_box(self.box))

    def __repr__(self) -> str:
        return f"Person({_show(self.image)}, box={self.box})"


@dataclass(frozen=True, eq=False)
class Clip:
    """Part of a video.

    Parameters
    ----------
    video : str, Path or ndarray
        A local video file or TIFF stack, a folder of frames, or pixels of shape (frames,
        height, width[, channels]): RGB, as `uint8` or as floats in 0..1.
    start, stop : float, default=None
        Seconds, as a player shows them. A frame at `stop` is left out.
    box : tuple of 4 floats or Track, default=None
        ``(x0, y0, x1, y1)`` in pixels of the upright frame. It is clipped to the frame. A `Track`
        is followed for the time that it lasts, to which `start` and `stop` are narrowed.
    fps : float, default=None
        Frame rate of an array, a folder or a TIFF stack, by default the rate at which the
        estimator works; and of a raw stream such as ``.h264``, by default the rate that it
        states. Any other video file has its own timestamps.

    Examples
    --------
    >>> from skaction import Clip
    >>> Clip("lab.mp4", start=12, stop=14.5)
    Clip('lab.mp4', start=12.0, stop=14.5)
    """

    video: Any
    start: float | None = None
    stop: float | None = None
    box: Box | Track | None = None
    fps: float | None = None

    def __post_init__(self) -> None:
        with naming_file(self.video):
            if not isinstance(self.box, Track):
                object.__setattr__(self, "box", _as_box(self.box))
            for name in ("start", "stop", "fps"):
                if (value := getattr(self, name)) is not None:
                    object.__setattr__(self, name, float(value))
                    if not 0 <= float(value) < math.inf or (value == 0 and name == "fps"):
                        raise ValueError(f"{name} must be a positive number, got {value!r}.")
            if self.stop is not None and self.stop <= (self.start or 0):
                raise ValueError(f"stop={self.stop:g} is not after start={self.start or 0:g}.")
            if isinstance(self.box, Track):
                self._narrow_to(self.box)

    @property
    def fixed_box(self) -> Box | None:
        """The box, unless it is a `Track`: along one, frames are cropped as they are opened."""
        return None if isinstance(self.box, Track) else self.box

    def _narrow_to(self, track: Track) -> None:
        start = max(self.start or 0.0, track.start)
        stop = min(self.stop or math.inf, track.stop + _LAST_FRAME)
        if stop <= start:
            raise ValueError(
                f"{track} has no part between {self.start or 0:g} and {self.stop or math.inf:g} s."
            )
        vars(self).update(start=start, stop=stop)

    def __repr__(self) -> str:
        given = [f"{k}={v}" for k, v in vars(self).items() if k != "video" and v is not None]
        return f"Clip({', '.join([_show(self.video), *given])})"


def source_path(sample: Any) -> str | None:
    """Return the file or folder behind a sample, or `None` for pixels in memory."""
    if isinstance(sample, Person | Clip):
        sample = sample.image if isinstance(sample, Person) else sample.video
    return os.fspath(sample) if isinstance(sample, str | os.PathLike) else None


def _prefix(error: Exception, name: str) -> None:
    """Put `name` in front of the message, and keep the error's type and attributes."""
    if isinstance(error, OSError) and error.strerror:
        error.strerror = f"{name}: {error.strerror}"
    else:
        error.args = (f"{name}: {error}",)


@contextmanager
def naming_file(sample: Any) -> Iterator[None]:
    """Make an error about bad input name the sample's file."""
    try:
        yield
    except (ValueError, OSError) as error:
        if (path := source_path(sample)) and path not in str(error):
            _prefix(error, path)
        raise


@contextmanager
def naming_sample(index: int, sample: Any) -> Iterator[None]:
    """Make an error about bad input name the sample's place in `X`, and its file."""
    try:
        with naming_file(sample):
            yield
    except (ValueError, OSError) as error:
        _prefix(error, f"Sample {index}")
        raise
