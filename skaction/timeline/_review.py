"""What a model is least sure of."""

import heapq
import itertools
from collections import Counter
from collections.abc import Iterator
from numbers import Integral

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from skaction._checks import check_at_least
from skaction._parallel import single_blas_thread
from skaction._types import ClipLike, ClipsLike
from skaction.io import Clip
from skaction.timeline._coder import Coder, located
from skaction.timeline._coverage import BACKGROUND
from skaction.timeline._interval import Interval
from skaction.timeline._observers import Watched
from skaction.timeline._recordings import each_recording
from skaction.timeline._segment import make_coder
from skaction.timeline._windows import class_of


def uncertain_stretches(
    model: BaseEstimator,
    videos: ClipLike | ClipsLike,
    *,
    n: int = 10,
    length: float = 5.0,
    verbose: int = 0,
) -> list[Interval]:
    """Find the stretches to watch next: those that a model is least sure of, blank ones included.

    Parameters
    ----------
    model : TimelineClassifier
        A fitted one; or, as for `segment`, a classifier of clips that has a class "background".
    videos : recording, list of recordings, or folder
        As for `segment`.
    n : int, default=10
        How many stretches to return.
    length : float, default=5.0
        The recordings are divided into stretches of about this many seconds.
    verbose : int, default=0
        Whether to count the frames on a progress bar.

    Returns
    -------
    list of Interval
        The least certain first. `label` is what the model says for most of the stretch:
        "background" for blank time, and "eating + sitting" for an overlap. `score` is the mean
        probability of what it says at each moment.

    See Also
    --------
    skaction.display.TimelineDisplay : The probabilities along a recording.
    """
    check_scalar(n, "n", Integral, min_val=1)
    check_at_least(length, "length", 0.1)
    coder = make_coder(model)
    if not coder.has_probabilities:
        raise TypeError(
            "This model has never seen blank time, so it cannot tell how sure it is of that. "
            "Use a TimelineClassifier."
        )
    found = each_recording(videos, lambda clip: _stretches(coder, clip, length, verbose))
    return heapq.nsmallest(n, found, key=lambda stretch: stretch.score or 0.0)


def _stretches(coder: Coder, clip: Clip, length: float, verbose: int) -> Iterator[Interval]:
    watched, period = Watched(), coder.chains[0].period
    verdicts = coder.verdicts(clip, watched, verbose)
    with single_blas_thread():
        while run := list(itertools.islice(verdicts, max(round(length / period), 1))):
            said = Counter(tuple(np.flatnonzero(verdict.holds)) for verdict in run)
            labels = [coder.labels[index] for index in said.most_common(1)[0][0]]
            label = class_of(labels) if labels else BACKGROUND
            stop = min(run[-1].start + period, watched.stop or np.inf)
            score = np.mean([verdict.certainty for verdict in run])
            yield located(
                Interval(None, float(run[0].start), float(stop), label, float(score)), clip
            )
