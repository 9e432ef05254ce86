"""Code a long recording with a model trained on clips."""

import zlib
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from skaction._model import unwrap
from skaction._parallel import progress, single_blas_thread
from skaction.io import Clip, DamagedVideoError, check_clips
from skaction.io._samples import naming_file, naming_sample, source_path
from skaction.io._validation import MIN_SIDE, check_clip
from skaction.motion._engine import Engine, Settings
from skaction.motion._explain import fitted_settings
from skaction.timeline._decoder import Decoder, Found, Script
from skaction.timeline._gate import fit_gate
from skaction.timeline._interval import Interval, by_video
from skaction.timeline._windows import BACKGROUND

# What is assumed before any interval is seen; it counts as one observation.
_USUAL_DURATION = 2.0
_USUAL_SHARE_TO_IDLE = 0.95
_MAX_STAGES = 8
_SHORTEST_PAUSE = 0.5  # Coded intervals that lie closer follow one another directly.


class Segmenter(BaseEstimator):
    """A video model, with what it takes to code a timeline: durations, order and a threshold.

    Pass it to `segment` or `StreamRecognizer` in place of the model, or save it with
    `save_model`. Unfitted, it expects actions of about two seconds in any order, and gives every
    movement a label.

    Parameters
    ----------
    model : estimator
        A fitted video Pipeline, also inside a search or calibration wrapper. If it has a class
        named "background", that class gives no intervals.
    min_duration : float, default=0.3
        Seconds that an action lasts at least, unless the recording cuts it short.
    false_alarms_per_hour : float, default=10.0
        How many intervals an hour of the `background` footage may give.

    Attributes
    ----------
    labels_ : list
        The actions, followed by `None` for idle time.
    durations_ : ndarray of shape (n_labels,)
        Their mean seconds.
    transitions_ : ndarray of shape (n_labels, n_labels)
        Probability of each next label (column) when one (row) ends.
    threshold_ : float
        The score that an interval needs, on a scale from background (0) to its action (1).
        It is minus infinity if there was no background footage, or it gave few enough alarms.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skaction import HistogramBayesClassifier, MotionEnergyTransformer
    >>> from skaction.datasets import make_gestures, make_recording
    >>> gestures = make_gestures(n_people=3, n_repeats=1, random_state=0)
    >>> model = make_pipeline(MotionEnergyTransformer(), HistogramBayesClassifier(random_state=0))
    >>> model = model.fit(gestures.data, gestures.target)
    >>> fidgeting = make_recording(20, unknown=1, random_state=1).video
    >>> segmenter = Segmenter(model).fit(background=[fidgeting])
    >>> segment(segmenter, fidgeting)
    []
    """

    def __init__(
        self, model: Any, *, min_duration: float = 0.3, false_alarms_per_hour: float = 10.0
    ) -> None:
        self.model = model
        self.min_duration = min_duration
        self.false_alarms_per_hour = false_alarms_per_hour

    def fit(self, intervals: Iterable[Interval] = (), *, background: Any = None) -> "Segmenter":
        """Learn from coded intervals, from background footage, or from both.

        Parameters
        ----------
        intervals : list of Interval, default=()
            Coded intervals, which give the durations and the transitions. No video is opened.
        background : list of str, Path, ndarray or Clip, default=None
            Footage of everyday movement without any of the actions, which gives the threshold.

        Returns
        -------
        Segmenter
            The fitted segmenter.
        """
        check_scalar(self.min_duration, "min_duration", Real, min_val=0, max_val=10)
        rate = self.false_alarms_per_hour
        if not 0 < check_scalar(rate, "false_alarms_per_hour", Real) < np.inf:
            raise ValueError(f"false_alarms_per_hour must be positive and finite, got {rate}.")
        settings, classifier = parts_of(self.model)
        script = _learn_script(classifier.classes_, intervals, self.min_duration, settings)
        if background is not None:
            alarms: list[Found] = []
            hours = 0.0
            for index, clip in enumerate(check_clips(background, MIN_SIDE)):
                engine = Engine(settings)
                with naming_sample(index, clip):
                    alarms += _decode(engine, classifier, script, clip)
                hours += engine.n_frames / settings.fps / 3600
            if len(alarms) > rate * hours:
                _, counts, classes = zip(*alarms, strict=True)
                script = replace(script, gate=fit_gate(classifier, counts, classes, rate * hours))
        self._script, self._checksum = script, _checksum(classifier)
        self.threshold_ = script.gate.threshold if script.gate else -np.inf
        self.labels_ = [*classifier.classes_[script.classes].tolist(), None]
        self.durations_, self.transitions_ = script.durations, script.transitions
        return self


def _checksum(classifier: Any) -> int:
    return zlib.crc32(classifier.cell_weights_.tobytes())


def parts_of(model: Any) -> tuple[Settings, Any]:
    """Return the engine's settings and the classifier of a video model."""
    transformer, classifier = unwrap(model, "video")
    return fitted_settings(transformer, classifier), copy(classifier)  # Safe from a later fit.


def prepare(model: Any) -> tuple[Settings, Any, Script]:
    """Return the settings, the classifier and the script of a Segmenter or a video model."""
    if not isinstance(model, Segmenter):
        model = Segmenter(model).fit()
    elif not hasattr(model, "threshold_"):
        model = Segmenter(**model.get_params(deep=False)).fit()
    settings, classifier = parts_of(model.model)
    if _checksum(classifier) != model._checksum:
        raise ValueError("The model was fitted again after the Segmenter. Fit the Segmenter too.")
    return settings, classifier, model._script


def _learn_script(
    classes: np.ndarray, intervals: Iterable[Interval], min_duration: float, settings: Settings
) -> Script:
    kept = np.flatnonzero([label != BACKGROUND for label in classes.tolist()])
    index, idle = {str(label): i for i, label in enumerate(classes[kept].tolist())}, len(kept)
    counts = np.full((idle + 1, idle + 1), (1 - _USUAL_SHARE_TO_IDLE) / max(idle - 1, 1))
    counts[:, idle], counts[idle] = _USUAL_SHARE_TO_IDLE, 1 / idle
    lengths: list[list[float]] = [[] for _ in counts]
    for video in by_video(intervals, "intervals").values():
        coded = [interval for interval in video if interval.label != BACKGROUND]
        if unknown := {str(interval.label) for interval in coded} - set(index):
            raise ValueError(f"The labels {sorted(unknown)} are not among {list(index)}.")
        for interval in coded:
            lengths[index[str(interval.label)]].append(interval.stop - interval.start)
        for before, after in pairwise(coded):
            path = [index[str(before.label)], index[str(after.label)]]
            if after.start - before.stop >= _SHORTEST_PAUSE:
                path.insert(1, idle)
                lengths[idle].append(after.start - before.stop)
            np.add.at(counts, (path[:-1], path[1:]), 1)
    np.fill_diagonal(counts, 0)

    durations = np.array([np.mean([*seen, _USUAL_DURATION]) for seen in lengths])
    # With more stages a duration varies less, but it cannot be shorter than their number.
    stages = np.full(idle + 1, max(round(min_duration / settings.period), 1))
    for action, seen in enumerate(lengths[:idle]):
        if len(seen) >= 3:
            fitting = np.mean(seen) ** 2 / (np.var(seen) + 1e-9)
            most = min(min(seen) / 2 / settings.period, _MAX_STAGES)
            stages[action] = max(stages[action], int(min(fitting, most)))
    stages[idle] = 1
    durations = np.maximum(durations, 2 * stages * settings.period)
    return Script(kept, durations, stages, counts / counts.sum(axis=1, keepdims=True))


def _decode(
    engine: Engine, classifier: Any, script: Script, clip: Clip, verbose: int = 0
) -> Iterator[Found]:
    """Yield a clip's intervals; before an error, all that were found."""
    settings, damage = engine.settings, None
    decoder = Decoder(classifier, script, settings.period, source_path(clip))
    reader = settings.read(clip)
    with naming_file(clip), single_blas_thread():
        try:
            for step in engine.run(progress(reader, verbose, "Frames")):
                yield from decoder.push(step, reader.start)
        except DamagedVideoError as error:
            damage = error
        if engine.n_frames:
            yield from decoder.flush(reader.start + engine.n_frames / settings.fps)
        if damage:
            raise damage


def segment(model: Any, video: Any, *, verbose: int = 0) -> list[Interval]:
    """Find the actions in a recording of any length, in constant memory.

    A hidden Markov model smooths the evidence of each frame. Each stretch is then scored as a
    whole, as `predict` scores a clip.

    Parameters
    ----------
    model : estimator or Segmenter
        A fitted video Pipeline, or a `Segmenter` around one.
    video : str, Path, ndarray or Clip
        The recording.
    verbose : int, default=0
        Whether to count the frames on a progress bar.

    Returns
    -------
    list of Interval
        In order of time, in the source's seconds. Idle time has none.

    Raises
    ------
    DamagedVideoError
        If the file is damaged. Its `seconds` say where, and its `intervals` are those before.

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
    settings, classifier, script = prepare(model)
    with naming_file(video):
        clip = check_clip(video, MIN_SIDE)
    intervals = []
    try:
        for interval, *_ in _decode(Engine(settings), classifier, script, clip, verbose):
            intervals.append(interval)
    except DamagedVideoError as error:
        error.intervals = intervals
        error.add_note(f"The {len(intervals)} intervals before it are in the error's `intervals`.")
        raise
    return intervals
