"""One recording, a list of them or a folder."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import cast

import numpy as np

from skaction._types import ClipLike, ClipsLike
from skaction.io import Clip, DamagedVideoError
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
    is_list = isinstance(videos, list | tuple) or len(getattr(videos, "shape", ())) == 1
    entries = list(cast(Iterable, videos)) if is_list else []
    if is_list and all(map(_is_recording, entries)):
        clips = [entry if isinstance(entry, Clip) else Clip(entry) for entry in entries]
        for path in filter(None, map(source_path, clips)):
            os.stat(path)  # A mistyped name is no damage, and should not show only after hours.
        return clips
    return None


def each_recording(
    videos: ClipLike | ClipsLike, find: Callable[[Clip], Iterable[Interval]]
) -> Iterator[Interval]:
    """Yield what `find` does. Among several recordings, one that cannot be read is a warning.

    If none can, the fault may well be the model's, and that is an error.
    """
    clips = several_recordings(videos)
    if clips is None:
        with naming_file(videos):
            yield from find(check_clip(videos, MIN_SIDE))
        return
    n_unreadable = 0
    for index, clip in enumerate(clips):
        found: list[Interval] = []
        try:
            with naming_sample(index, clip):
                for interval in find(check_clip(clip, MIN_SIDE)):
                    found.append(interval)
        except (ValueError, OSError) as error:
            if isinstance(error, DamagedVideoError):
                found += error.intervals
            elif (n_unreadable := n_unreadable + 1) == len(clips):
                raise
            warnings.warn(f"{error} The rest of this recording is left out.", stacklevel=3)
        for interval in found:
            yield interval._replace(video=source_path(clip) or str(index))
