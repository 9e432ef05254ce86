"""Recognise actions in frames as they arrive."""

from typing import Any

import numpy as np

from skaction._parallel import single_blas_thread
from skaction.io import FrameConverter, Resampler
from skaction.io._validation import MIN_SIDE
from skaction.motion._engine import Engine
from skaction.timeline._decoder import Decoder
from skaction.timeline._interval import Interval
from skaction.timeline._segment import prepare


class StreamRecognizer:
    """Turn a live stream into one event per action, in constant memory.

    The same frames give the same probabilities as `frame_probabilities`, and the same intervals
    as `segment`. An event comes once the action is over and no later frame can change it. For
    earlier probabilities, fit the model with ``MotionEnergyTransformer(causal=True)``.

    Parameters
    ----------
    model : estimator or Segmenter
        A fitted video Pipeline, or a `Segmenter` around one.
    box : tuple of 4 floats, default=None
        ``(x0, y0, x1, y1)``: the part of each frame to watch.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
        The labels.
    probabilities : ndarray of shape (n_classes,)
        From the latest analysed frame; the priors where nothing moves.
    time : float or None
        The timestamp that `probabilities` describe.
    is_moving : bool
        Whether there was enough motion for an action at that time.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skaction import HistogramBayesClassifier, MotionEnergyTransformer
    >>> from skaction.datasets import make_gestures, make_recording
    >>> gestures = make_gestures(n_people=3, n_repeats=1, random_state=0)
    >>> model = make_pipeline(MotionEnergyTransformer(), HistogramBayesClassifier(random_state=0))
    >>> recognizer = StreamRecognizer(model.fit(gestures.data, gestures.target))
    >>> live = make_recording(8, actions=["zoom in"], fps=30, random_state=1)
    >>> for frame, timestamp in zip(live.video, live.times):
    ...     for event in recognizer.push(frame, timestamp):
    ...         print(event.label)
    zoom in
    """

    def __init__(self, model: Any, *, box: tuple[float, float, float, float] | None = None) -> None:
        self._settings, self._classifier, self._script = prepare(model)
        self._box, self.classes = box, self._classifier.classes_
        self._reset()

    def _reset(self) -> None:
        settings = self._settings
        self._convert = FrameConverter(settings.frame_size, self._box, min_side=MIN_SIDE)
        self._resampler, self._engine = Resampler(settings.fps), Engine(settings)
        self._decoder = Decoder(self._classifier, self._script, settings.period, None)
        self.time: float | None = None

    @property
    def probabilities(self) -> np.ndarray:
        return self._decoder.probabilities

    @property
    def is_moving(self) -> bool:
        return self._decoder.is_moving

    def push(self, frame: Any, timestamp: float) -> list[Interval]:
        """Take the next frame. One that is refused leaves the recognizer as it was.

        Parameters
        ----------
        frame : ndarray of shape (height, width[, channels])
            Grey or RGB; `uint8`, or floats in 0..1. It is copied, so its buffer may be reused.
        timestamp : float
            Seconds on any clock, increasing at any rate.

        Returns
        -------
        list of Interval
            The events that this frame completes, on the same clock. Mostly there are none.
        """
        frames = self._resampler.push(self._convert(frame), float(timestamp))
        return self._decode([step for frame in frames for step in self._engine.push(frame)])

    def _decode(self, steps: list) -> list[Interval]:
        events: list[Interval] = []
        origin = self._resampler.start or 0.0
        for step in steps:
            with single_blas_thread():
                events += [found[0] for found in self._decoder.push(step, origin)]
            self.time = origin + step.seconds
        return events

    def flush(self) -> list[Interval]:
        """End the stream, and get ready for another.

        Returns
        -------
        list of Interval
            The events that were still open.
        """
        events = self._decode(self._engine.flush())
        end = (self._resampler.start or 0.0) + self._engine.n_frames / self._settings.fps
        events += [found[0] for found in self._decoder.flush(end)]
        self._reset()
        return events
