"""List the samples that would stop a fit."""

import os
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from skaction._parallel import map_tasks
from skaction.io._files import VIDEO_SUFFIX
from skaction.io._image import crop_person
from skaction.io._samples import Clip, Person, naming_file, source_path
from skaction.io._validation import MIN_SIDE, as_samples, check_clip, check_image
from skaction.io._video import FrameReader

_THUMBNAIL = (8, 8)
_FPS = 25  # Estimators read at a regular rate, so a clip whose times are unknown stops them.


def looks_like_clip(sample: Any) -> bool:
    """Tell a clip from a photo by its type, shape or extension."""
    if isinstance(sample, Person | Clip):
        return isinstance(sample, Clip)
    if (path := source_path(sample)) is not None:
        return os.path.isdir(path) or bool(VIDEO_SUFFIX.fullmatch(Path(path).suffix))
    if isinstance(sample, np.ndarray):
        return sample.ndim > 3 or (sample.ndim == 3 and sample.shape[-1] > 4)
    return isinstance(sample, list)


def _problem(kind: str | None, sample: Any) -> str | None:
    try:
        with naming_file(sample):
            if kind == "clip" or (kind is None and looks_like_clip(sample)):
                clip = check_clip(sample, MIN_SIDE)
                for _ in FrameReader(clip, lambda *_: _THUMBNAIL, _FPS, min_side=MIN_SIDE):
                    pass
            else:
                crop_person(check_image(sample, MIN_SIDE), _THUMBNAIL, min_side=MIN_SIDE)
    except (ValueError, OSError) as error:
        return str(error)
    return None


def find_unreadable(
    X: Any,
    *,
    kind: Literal["image", "clip"] | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> dict[int, str]:
    """Decode every sample of `X` to its end, and list those that cannot be used.

    Parameters
    ----------
    X : list, array or Series
        Images or clips, as for `fit`.
    kind : {"image", "clip"}, default=None
        What the samples should be. `None` goes by each one's type, shape or extension.
    n_jobs : int, default=None
        Number of workers. `None` means 1 and -1 all cores.
    verbose : int, default=0
        Whether to show a progress bar.

    Returns
    -------
    dict of int to str
        The position in `X` of each bad sample, and a message with its file and the cause.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction.io import find_unreadable
    >>> find_unreadable([np.zeros((64, 64)), "lost.jpg"])
    {1: 'lost.jpg: No such file.'}
    """
    if kind not in (None, "image", "clip"):
        raise ValueError(f"kind must be 'image', 'clip' or None, got {kind!r}.")
    samples = as_samples(X, kind or "sample", 3 if kind == "clip" else 2)
    problems = map_tasks(
        partial(_problem, kind), samples, n_jobs=n_jobs, verbose=verbose, description="Reading"
    )
    return {index: problem for index, problem in enumerate(problems) if problem}
