"""Code long recordings with any model."""

from collections.abc import Iterable

from sklearn.base import BaseEstimator

from skaction._types import ClipLike, ClipsLike
from skaction.io import Track
from skaction.io._samples import naming_file
from skaction.io._validation import MIN_SIDE, check_clip
from skaction.timeline._classifier import TimelineClassifier
from skaction.timeline._coder import Coder
from skaction.timeline._interval import Interval
from skaction.timeline._observers import Watched
from skaction.timeline._people import segment_people
from skaction.timeline._recordings import each_recording, several_recordings
from skaction.timeline._segmenter import Segmenter


def make_coder(model: BaseEstimator) -> Coder:
    """Return what codes for a `TimelineClassifier`, a `Segmenter` or a classifier of clips."""
    if isinstance(getattr(model, "best_estimator_", None), TimelineClassifier):
        model = model.best_estimator_
    if isinstance(model, TimelineClassifier):
        return model.coder()
    if not isinstance(model, Segmenter):
        model = Segmenter(model).fit()
    elif not hasattr(model, "actions_"):
        model = Segmenter(**model.get_params(deep=False)).fit()
    return model.coder()


def segment(
    model: BaseEstimator,
    video: ClipLike | ClipsLike,
    *,
    people: Iterable[Track] | None = None,
    verbose: int = 0,
) -> list[Interval]:
    """Find the actions in recordings of any length, in constant memory.

    Parameters
    ----------
    model : TimelineClassifier, Segmenter or estimator
        A fitted one. Of classifiers of clips, the video Pipeline, also inside a search or
        calibration wrapper, judges each frame in one pass. Any other is asked about two seconds
        around every half second.
    video : str, Path, ndarray or Clip; or a list of them, or a folder of video files
        The recordings. Among several, one that is damaged or cannot be read gives a warning and
        its intervals up to there, and an array is named by its place in the list.
    people : list of Track, default=None
        Code each of these people by themselves, in one pass through a single video. An
        interval's `subject` is its track's name, or else the track's place in the list.
    verbose : int, default=0
        Whether to count the frames on a progress bar.

    Returns
    -------
    list of Interval
        Recording by recording and by their start, in the source's seconds. Idle time has none.

    Raises
    ------
    DamagedVideoError
        If a single file is damaged. Its `seconds` say where, and its `intervals` are those before.

    See Also
    --------
    StreamRecognizer : The same for frames as they arrive.
    summarize_intervals, write_intervals : What to do with the result.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skaction import HistogramBayesClassifier, MotionEnergyTransformer
    >>> from skaction.datasets import make_gestures, make_recording
    >>> gestures = make_gestures(n_people=3, n_repeats=1, random_state=0)
    >>> model = make_pipeline(MotionEnergyTransformer(), HistogramBayesClassifier(random_state=0))
    >>> recording = make_recording(8, actions=["zoom in"], random_state=1)
    >>> segment(model.fit(gestures.data, gestures.target), recording.video)[0].label
    'zoom in'
    """
    coder = make_coder(model)
    if people is None:
        return list(each_recording(video, lambda clip: coder.code(clip, Watched(), verbose)))
    if several_recordings(video) is not None:
        raise ValueError("people are the tracks of one video. Segment each video by itself.")
    with naming_file(video):
        clip = check_clip(video, MIN_SIDE)
    return segment_people(model, clip, people, verbose)
