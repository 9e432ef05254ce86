"""One recording, a list of them or a folder."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from skaction._types import ClipLike, ClipsLike
from skaction.io import Clip, DamagedVideoError, check_clips
from skaction.io._samples import naming_file, naming_sample, source_path
from skaction.io._validation import MIN_SIDE, check_clip
from skaction.timeline._formats._entry import Recordings
from skaction.timeline._interval import Interval


def _is_recording(entry: object) -> bool:
    """Tell an entry of a list of recordings from a frame of one."""
    if isinstance(entry, np.ndarray):
        return entry.ndim == 4 or (entry.ndim == 3 and entry.shape[-1] > 4)
    return isinstance(entry, str | os.PathLike | Clip)


def several_recordings(videos: ClipLike | ClipsLike) -> list[Clip] | None:
    """Return the recordings of a list or a folder, or `None` if `videos` is a single one."""
    if isinstance(videos, str | os.PathLike):
        # A folder without a video file is one recording, of a picture for each frame.
        paths = Recordings(videos, "").paths if Path(videos).is_dir() else []
        return [Clip(path) for path in paths] or None
    is_list = isinstance(videos, list | tuple) or np.shape(getattr(videos, "shape", ())) == (1,)
    if is_list and all(map(_is_recording, videos)):  # type: ignore[arg-type]
        return check_clips(videos, MIN_SIDE)
    return None


def each_recording(
    videos: ClipLike | ClipsLike, find: Callable[[Clip], Iterable[Interval]]
) -> Iterator[Interval]:
    """Yield what `find` does. Among several recordings, one that cannot be read is a warning."""
    clips = several_recordings(videos)
    if clips is None:
        with naming_file(videos):
            yield from find(check_clip(videos, MIN_SIDE))
        return
    for index, clip in enumerate(clips):
        found: list[Interval] = []
        try:
            with naming_sample(index, clip):
                for interval in find(clip):
                    found.append(interval)
        except (ValueError, OSError) as error:
            if isinstance(error, DamagedVideoError):
                found += error.intervals
            warnings.warn(f"{error} The rest of this recording is left out.", stacklevel=3)
        for interval in found:
            yield interval._replace(video=source_path(clip) or str(index))
