"""The estimator that learns from coded recordings."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from skaction._checks import RandomStateLike, check_at_least, check_groups, make_generator
from skaction._parallel import single_blas_thread, threads_for_each
from skaction._state import State, Storable, StoredState
from skaction._types import ClipsLike
from skaction.io import Clip, check_clips
from skaction.io._batch import map_samples
from skaction.io._samples import naming_sample, source_path
from skaction.io._spans import slack
from skaction.io._validation import MIN_SIDE
from skaction.motion import MotionEnergyTransformer
from skaction.motion._packed import Spool
from skaction.timeline._coder import Coder
from skaction.timeline._coverage import BACKGROUND, cut_to, tidy
from skaction.timeline._interval import Interval, check_intervals
from skaction.timeline._learned_coder import LearnedCoder
from skaction.timeline._learning import Footage, automatic_resolution, learn
from skaction.timeline._metrics import Tally
from skaction.timeline._observers import Watched

TimelinesLike = Iterable[Iterable[Interval]]


class TimelineClassifier(Storable):
    """Learn to code uncut recordings from some that were coded.

    A sample is a recording, and its target the list of its intervals. Blank time is learned like
    any behaviour. Labels that overlap in training may overlap in the result, and no others do.
    A label whose intervals all stop when they start is a point event.

    Three cues describe each moment: its motion, what stands out from the recording's usual
    picture, and the whole picture. Ridge regression scores the labels from each cue, over ten
    rows before and after. A logistic regression combines those scores over twice that time, and
    a hidden Markov model with the durations and the order of the training bouts smooths the
    result. Each stage learns from results of the one before on recordings that it had not seen.

    Parameters
    ----------
    transformer : MotionEnergyTransformer, default=None
        How motion is measured. Its `appearance`, such as ``BackboneFeatures()``, describes the
        whole picture; with ``appearance=None`` motion is the only cue.
    resolution : "auto" or float, default="auto"
        Seconds that get one decision, a *row*. "auto" takes about 0.5, down to 0.25 for point
        events and brief behaviours, and up to 1 for many hours of footage.
    look_ahead : float, default=20.0
        The most seconds of what follows that a decision may use. In a stream that is a delay.
    alpha : float, default=1.0
        The ridge penalty, as a share of a cue's variance.
    n_jobs : int, default=None
        Number of recordings to analyse at a time. `None` means 1 and -1 all cores.
    random_state : int, RandomState or None, default=0
        Seeds the cells in which points are counted.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The labels, without blank time.
    combinations_ : list of tuple
        The sets of lasting behaviours that can be predicted. The last is empty, for blank time.
    point_labels_ : list
        The labels of point events.
    durations_ : ndarray of shape (n_combinations,)
        The mean seconds of each combination.
    resolution_ : float
        Seconds of a row.
    delay_ : float
        The most seconds from the end of an interval until a stream reports it.
    coder_ : object
        All that was learned, as `segment` and streams take it.

    See Also
    --------
    skaction.datasets.load_timelines : A coded table as `X`, `y` and `groups`.
    segment, StreamRecognizer : Apply it to a folder of recordings, or to a live stream.
    uncertain_stretches : What to check by eye.

    Examples
    --------
    >>> from skaction.datasets import make_recording
    >>> from skaction.timeline import TimelineClassifier
    >>> *coded, new = [make_recording(30, random_state=seed) for seed in range(4)]
    >>> model = TimelineClassifier().fit([r.video for r in coded], [r.intervals for r in coded])
    >>> model.score([new.video], [new.intervals]) > 0.6
    True
    """

    __metadata_request__fit: ClassVar[dict] = {"groups": True}

    def __init__(
        self,
        transformer: MotionEnergyTransformer | None = None,
        *,
        resolution: float | str = "auto",
        look_ahead: float = 20.0,
        alpha: float = 1.0,
        n_jobs: int | None = None,
        random_state: RandomStateLike = 0,
        verbose: int = 0,
    ) -> None:
        self.transformer = transformer
        self.resolution = resolution
        self.look_ahead = look_ahead
        self.alpha = alpha
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        # It is no classifier to scikit-learn, whose splitters would try to stratify by `y`.
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.one_d_array = tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def _check_parameters(self) -> MotionEnergyTransformer:
        """Check the parameters, and return the transformer."""
        check_at_least(self.alpha, "alpha", 1e-3)
        check_at_least(self.look_ahead, "look_ahead", 0)
        if self.resolution != "auto":
            if isinstance(self.resolution, str):
                raise ValueError(f"resolution must be 'auto' or seconds, got {self.resolution!r}.")
            check_at_least(self.resolution, "resolution", 0.01)
            check_scalar(self.resolution, "resolution", Real, max_val=60)
        if self.transformer is None:
            return MotionEnergyTransformer()
        if not isinstance(self.transformer, MotionEnergyTransformer):
            raise ValueError(
                f"transformer must be a MotionEnergyTransformer, got {self.transformer!r}. Pass "
                "features as MotionEnergyTransformer(appearance=...)."
            )
        return self.transformer

    def fit(self, X: ClipsLike, y: TimelinesLike, groups: ArrayLike | None = None) -> Self:
        """Learn from coded recordings. Each is analysed once.

        Parameters
        ----------
        X : list of str, Path, ndarray or Clip
            The recordings. All of each was watched; a `Clip`'s `start` and `stop` say otherwise.
        y : list of list of Interval
            For each recording its intervals, in the source's seconds. They are cut to what was
            watched. Subjects play no part, and the label "background" is blank time.
        groups : array-like of shape (n_recordings,), default=None
            Recordings of one group, such as one person, are left out together. By default
            those of one file are.

        Returns
        -------
        TimelineClassifier
            The fitted classifier.
        """
        transformer = self._check_parameters()
        clips = check_clips(X, MIN_SIDE)
        timelines = _check_timelines(y, clips)
        group_names = _name_groups(groups, clips)
        rng = make_generator(self.random_state)
        analysis = clone(transformer).fit(clips).analysis()
        settings, features = analysis.settings, analysis.features

        footages = map_samples(
            partial(Footage.analyse, settings, features),
            clips,
            on_arrival=partial(Footage.move_to, spool=Spool()),
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            description="Recordings",
        )
        for index, (clip, footage) in enumerate(zip(clips, footages, strict=True)):
            with naming_sample(index, clip):
                timelines[index] = _as_watched(timelines[index], clip, footage.watched)
        if not any(timelines):
            raise ValueError("No interval lies in the time that was watched.")
        if isinstance(resolution := self.resolution, str):
            seconds = sum(footage.watched.stop - footage.watched.start for footage in footages)
            resolution = automatic_resolution(timelines, seconds)
        with single_blas_thread():
            coder = learn(
                footages,
                timelines,
                group_names,
                settings=settings,
                features=features,
                resolution=resolution,
                look_ahead=self.look_ahead,
                alpha=self.alpha,
                rng=rng,
            )
        self._set_fitted(coder)
        return self

    def _set_fitted(self, coder: LearnedCoder) -> None:
        self.coder_, self.classes_ = coder, coder.classes
        self.combinations_ = [
            tuple(coder.classes[own].tolist()) for own in coder.ethogram.combinations
        ]
        self.point_labels_ = coder.classes[coder.ethogram.is_point].tolist()
        self.durations_ = coder.chains[0].expected.durations
        self.resolution_, self.delay_ = coder.period, coder.delay

    def coder(self, n_recordings: int = 1) -> Coder:
        """Return the fitted classifier as `segment` takes it. The recordings share `n_jobs`."""
        check_is_fitted(self)
        return replace(self.coder_, n_threads=threads_for_each(self.n_jobs, n_recordings))

    def _code(self, clips: list[Clip]) -> list[tuple[list[Interval], Watched]]:
        options = {"n_jobs": self.n_jobs, "verbose": self.verbose, "description": "Recordings"}
        return map_samples(partial(_code_and_watch, self.coder(len(clips))), clips, **options)

    def predict(self, X: ClipsLike) -> list[list[Interval]]:
        """Code recordings, in memory that does not grow with their length.

        Parameters
        ----------
        X : list of str, Path, ndarray or Clip
            The recordings.

        Returns
        -------
        list of list of Interval
            For each recording its intervals, by their start. An interval's `score` is the
            probability that its label holds at a moment within it.
        """
        return [intervals for intervals, _ in self._code(check_clips(X, MIN_SIDE))]

    def score(self, X: ClipsLike, y: TimelinesLike) -> float:
        """Return Cohen's kappa over all the watched time, as `score_intervals` does.

        Parameters
        ----------
        X, y
            As in `fit`.

        Returns
        -------
        float
            Kappa. Where that is undefined, as with point events alone, the F1 of events; and 1
            if there is rightly no event.
        """
        clips = check_clips(X, MIN_SIDE)
        timelines, tally = _check_timelines(y, clips), Tally()
        for index, (found, watched) in enumerate(self._code(clips)):
            with naming_sample(index, clips[index]):
                true = _as_watched(timelines[index], clips[index], watched)
            tally.add(true, found, (watched.start, watched.stop))
        scores = tally.scores()
        return next(value for value in (scores.kappa, scores.f1, 1.0) if not math.isnan(value))

    def __skaction_state__(self) -> State:
        return self.coder_.state() if hasattr(self, "coder_") else {}

    def __skaction_restore__(self, state: StoredState) -> None:
        self._set_fitted(LearnedCoder.restore(state))


def _code_and_watch(coder: Coder, clip: Clip) -> tuple[list[Interval], Watched]:
    watched = Watched()
    return coder.code(clip, watched), watched


def _check_timelines(y: TimelinesLike | None, clips: Sequence[Clip]) -> list[list[Interval]]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    entries = list(y)
    if any(isinstance(entry, Interval | str) or not np.iterable(entry) for entry in entries):
        raise ValueError(
            "y must hold a list of Interval for each recording, as load_timelines gives it."
        )
    if len(entries) != len(clips):
        raise ValueError(f"X has {len(clips)} recordings, but y has {len(entries)} timelines.")
    timelines = [check_intervals(entry, f"y[{index}]") for index, entry in enumerate(entries)]
    paths = set(map(source_path, clips)) - {None}
    for index, (clip, timeline) in enumerate(zip(clips, timelines, strict=True)):
        for other in {interval.video for interval in timeline} & paths - {source_path(clip)}:
            raise ValueError(f"y[{index}] has intervals of {other!r}, but X[{index}] is {clip}.")
    return timelines


def _name_groups(groups: ArrayLike | None, clips: Sequence[Clip]) -> np.ndarray:
    if groups is not None:
        return check_groups(groups, len(clips))
    return np.array([source_path(clip) or str(id(clip.video)) for clip in clips])


def _as_watched(timeline: Sequence[Interval], clip: Clip, watched: Watched) -> list[Interval]:
    """Return the tidy part of a timeline that was watched, unless it is of a longer video."""
    for interval in timeline:
        if min(interval.stop, clip.stop or math.inf) > watched.stop + slack(watched.stop):
            raise ValueError(
                f"{interval} lies past the recording's end at {watched.stop:g} s. Times are in "
                "seconds, and an array's rate is set by Clip(frames, fps=...)."
            )
    behaviours = [interval for interval in timeline if interval.label != BACKGROUND]
    first = min(watched.start, clip.start or 0.0)
    return tidy(cut_to(behaviours, (first, watched.stop)))
