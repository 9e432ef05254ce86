"""Recognise actions in frames as they arrive."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch

from skaction._parallel import single_blas_thread
from skaction.io import Resampler
from skaction.io._resample import SourceFrame
from skaction.motion._engine import Engine, Step
from skaction.timeline._clock import StreamClock
from skaction.timeline._decoder import BoutFinder, Decoder, Evidence, Verdict
from skaction.timeline._interval import Interval, Subject
from skaction.timeline._observers import moment_start
from skaction.timeline._people import PeopleLike, open_people_stream
from skaction.timeline._segment import make_coder


class StreamRecognizer:
    """Turn a live stream into one event per action, in constant memory.

    The same frames give the same probabilities as `frame_probabilities`, and the same intervals
    as `segment`. An event comes once the action is over and no later frame can change it. For
    earlier probabilities, fit the model with ``MotionEnergyTransformer(causal=True)``. A
    `TimelineClassifier` reports an event within its `delay_`, which `look_ahead` sets.

    Parameters
    ----------
    model : TimelineClassifier, Segmenter or estimator
        A fitted one. A classifier of clips must be the video Pipeline.
    box : tuple of 4 floats, default=None
        ``(x0, y0, x1, y1)``: the part of each frame to watch.
    people : True, detector or list of Track, default=None
        Watch each person by themselves, and name them in an event's `subject`. `True` follows
        what moves before a fixed camera, and a detector whom it finds, as in `track_people`; both
        add about a second to the delay. Tracks are on the stream's clock.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
        The labels.
    probabilities : ndarray of shape (n_classes,)
        From the latest analysed frame; the priors where nothing moves. A `TimelineClassifier`
        gives the probability that each label holds, and these need not sum to 1.
    time : float or None
        The timestamp that `probabilities` describe.
    is_moving : bool
        Whether there was enough motion for an action at that time.
    subjects : dict
        With `people`, a Bunch for each person in view, which takes the place of the three above:
        their `box`, `probabilities`, `time` and `is_moving`.

    See Also
    --------
    segment : The same for a recording.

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

    def __init__(
        self,
        model: BaseEstimator,
        *,
        box: tuple[float, float, float, float] | None = None,
        people: PeopleLike | None = None,
    ) -> None:
        self._coder = make_coder(model)
        self._watcher = self._coder.watch()  # It refuses a model that cannot stream.
        self._box, self._settings, self.classes = box, self._coder.settings, self._coder.classes
        self._people = open_people_stream(partial(StreamRecognizer, model), people, box)
        self._reset()

    @property
    def subjects(self) -> dict[Subject, Bunch]:
        return self._people.subjects() if self._people else {}

    def _reset(self) -> None:
        self._convert = self._settings.converter(self._box)
        self._clock = StreamClock()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._resampler, self._engine = Resampler(self._settings.fps), Engine(self._settings)
        self._watcher, self._decoder = self._coder.watch(), Decoder(self._coder.chains)
        self._finder, self._is_first = BoutFinder(), True
        self.probabilities = self._coder.priors.copy()
        self.time: float | None = None
        self.is_moving = False

    def push(self, frame: ArrayLike, timestamp: float) -> list[Interval]:
        """Take the next frame. One that is refused leaves the recognizer as it was.

        Parameters
        ----------
        frame : ndarray of shape (height, width[, channels])
            Grey or RGB; `uint8`, or floats in 0..1. It is copied, so its buffer may be reused.
        timestamp : float
            Seconds on any clock, increasing at any rate. A frame more than a second ahead waits
            for the next, which shows whether its timestamp was wrong or the stream has paused.
            One that is behind is refused; if the next goes on from it, the clock was set back.
            After a pause or a new clock, open events end and the stream starts afresh.

        Returns
        -------
        list of Interval
            The events that this frame completes, on the same clock. Mostly there are none.
        """
        if self._people:
            return self._people.push(frame, timestamp)
        events = []
        source = SourceFrame(frame.copy() if isinstance(frame, np.ndarray) else frame)
        source.pixels(self._convert)  # A bad frame is refused before anything changes.
        for arrival in self._clock.settle(source, float(timestamp)):
            if arrival.starts_afresh:
                events += self._finish()
                self._start_afresh()
            for instant in self._resampler.push_source(arrival.frame, arrival.timestamp):
                events += self._decode(self._engine.push(instant, self._convert))
        return events

    def _decode(self, steps: list[Step]) -> list[Interval]:
        events: list[Interval] = []
        origin = self._resampler.start or 0.0
        for step in steps:
            start = moment_start(step, self._settings, origin, self._is_first)
            self._is_first = False
            with single_blas_thread():
                events += self._events(self._verdicts(self._watcher.push(start, step)))
        if (latest := self._watcher.latest) is not None:
            self.time, self.probabilities = origin + latest.seconds, latest.probabilities
            self.is_moving = latest.is_moving
        return events

    def _verdicts(self, evidence: list[Evidence]) -> list[Verdict]:
        return [verdict for own in evidence for verdict in self._decoder.push(own)]

    def _events(self, verdicts: list[Verdict], end: float | None = None) -> list[Interval]:
        bouts = [bout for verdict in verdicts for bout in self._finder.push(verdict)]
        if end is not None:
            bouts += self._finder.flush(end)
        box = None if self._box is None else tuple(map(float, self._box))
        return [event._replace(box=box) for event in self._coder.intervals(bouts)]

    def _finish(self) -> list[Interval]:
        events = self._decode(self._engine.flush())
        end = (self._resampler.start or 0.0) + self._engine.n_frames / self._settings.fps
        with single_blas_thread():
            verdicts = self._verdicts(self._watcher.flush()) + self._decoder.flush()
            return events + self._events(verdicts, end)

    def flush(self) -> list[Interval]:
        """End the stream, and get ready for another.

        Returns
        -------
        list of Interval
            The events that were still open.
        """
        if self._people:
            return self._people.flush()
        events = self._finish()
        self._reset()
        return events
