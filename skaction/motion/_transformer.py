"""The transformer from clips to motion fields."""

import math
from functools import partial
from numbers import Integral
from typing import Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import Tags, check_scalar

from skaction._cache import SampleTransformerMixin
from skaction._checks import check_option
from skaction._parallel import threads_for_each
from skaction._state import State, Storable, StoredState
from skaction._types import ClipsLike
from skaction.features import TextureFeatures
from skaction.features._base import FeaturesLike, as_features, unfitted_copy
from skaction.io import Clip, FrameReader, check_clips
from skaction.io._batch import choose_workers, map_samples
from skaction.io._samples import naming_sample
from skaction.io._validation import MIN_SIDE, as_samples
from skaction.io._video import USUAL_FPS
from skaction.motion._analysis import Analysis
from skaction.motion._context import make_layout
from skaction.motion._field import MotionField
from skaction.motion._one_pass import SharedPasses
from skaction.motion._packed import Spool
from skaction.motion._settings import USUAL_CONTEXT, Settings

_N_FEATURE_CLIPS = 32  # Features that learn do so from a frame of this many clips.
_MANY_FILES = 48  # Fewer do not repay the seconds that worker processes take to start.


def _fit_features(features: FeaturesLike, clips: list[Clip]) -> None:
    """Let features learn from the first frames of some clips."""
    features = as_features(features)
    pictures = []
    for index in range(0, len(clips), math.ceil(len(clips) / _N_FEATURE_CLIPS)):
        with naming_sample(index, clips[index]):
            reader = FrameReader(
                clips[index], lambda *_: features.size, USUAL_FPS, colour=True, stretch=True
            )
            pictures.append(next(iter(reader)))
    features.fit(pictures, random_state=0)


class MotionEnergyTransformer(SampleTransformerMixin, Storable):
    """Describe the moving points of clips by motion energy, as Chomat and Crowley (1999).

    Each clip is brought to one size and frame rate and filtered by triads of quadrature Gabor
    filters, in four orientations on each level of a spatial pyramid. A triad has the energies
    R and L of two opposite motions and the static energy S. A few frames a second
    also give the clip's appearance. The transformer learns nothing, unless `appearance` does.

    Parameters
    ----------
    appearance : "texture", object or None, default="texture"
        Maps an RGB picture of the action to an array (rows, columns, channels): a
        `BackboneFeatures`, `PatchFeatures` or `HOGFeatures`, or any callable. "texture" is
        `skaction.features.TextureFeatures`, and `None` describes the motion alone.
    height : int, default=96
        Working height in pixels; the width follows the picture's shape.
    fps : float, default=25
        Working frame rate. Lower it for slow actions.
    n_levels : int, default=3
        Levels of the pyramid. Level `l` is tuned to ``2**l`` working pixels per frame.
    measure : {"energy", "bounded", "ratio"}, default="energy"
        "energy" is the difference and the sum of the roots of R and L, as shares of all motion
        energy at that place. "bounded" is ``(R - L) / (R + L + S)``, and "ratio" the paper's
        ``(R - L) / S``.
    context : tuple of str, default=("space", "time", "outline", "position", "size")
        What describes a point beside its own measures: its neighbours in space, its recent past,
        the fine static energies around it, and its position within the motion. "size" fits the
        neighbourhood to the size of the motion. "shape" is a coarser form of "outline", and
        "scale" a stronger form of "size".
    cell_size : {1, 2, 4, 8}, default=4
        Energies are averaged over squares of this many working pixels a side.
    step : int, default=3
        One frame in this many is analysed; the filters still see them all.
    moving_only : bool, default=True
        Whether points are drawn where there is motion, or evenly from the whole picture.
    max_points : int, default=1000
        Most points in a field, however long the clip.
    causal : bool, default=False
        Whether the temporal filters look one frame ahead instead of four, for live streams.
    stabilise : bool, default=True
        Whether to undo what the camera adds: its own shifts, flicker, a clock in the picture, a
        low frame rate, and the narrow range of thermal footage.
    zoom : bool, default=True
        Whether to analyse a close-up when the action is under a fifth of the picture's height.
    compact : bool, default=True
        Whether to give up the last digits for time and memory: frames are shrunk straight from
        the decoder's planes, every other row is filtered, and each measure but "ratio" is
        rounded to one byte.
    n_jobs : int, default=None
        Number of workers. `None` means 1 and -1 all cores.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    appearance_ : object or None
        The fitted copy of `appearance`.

    See Also
    --------
    HistogramBayesClassifier : The next step of a video model.
    MotionHistogram : Fields as a plain matrix, for any other estimator.
    motion_energy : The measures at every pixel.

    References
    ----------
    O. Chomat and J. L. Crowley, "Probabilistic recognition of activity using local appearance",
    CVPR 1999.

    Examples
    --------
    >>> from skaction import MotionEnergyTransformer
    >>> from skaction.datasets import make_walking
    >>> clips = make_walking(n_people=1, n_repeats=1, random_state=0).data
    >>> transformer = MotionEnergyTransformer(measure="ratio", context=(), max_points=100)
    >>> transformer.transform(clips)[0].measures.shape
    (100, 12)
    >>> transformer.get_feature_names_out()[0]
    'level0_right_vs_left'
    """

    def __init__(
        self,
        *,
        appearance: str | FeaturesLike | None = "texture",
        height: int = 96,
        fps: float = 25,
        n_levels: int = 3,
        measure: str = "energy",
        context: tuple[str, ...] = USUAL_CONTEXT,
        cell_size: int = 4,
        step: int = 3,
        moving_only: bool = True,
        max_points: int = 1000,
        causal: bool = False,
        stabilise: bool = True,
        zoom: bool = True,
        compact: bool = True,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.appearance = appearance
        self.height = height
        self.fps = fps
        self.n_levels = n_levels
        self.measure = measure
        self.context = context
        self.cell_size = cell_size
        self.step = step
        self.moving_only = moving_only
        self.max_points = max_points
        self.causal = causal
        self.stabilise = stabilise
        self.zoom = zoom
        self.compact = compact
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        tags.input_tags.one_d_array = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _unfitted_features(self) -> FeaturesLike | None:
        if isinstance(self.appearance, str):
            check_option(
                self.appearance, "appearance, unless it is features or None,", ("texture",)
            )
            return TextureFeatures()
        return self.appearance

    def _settings(self) -> Settings:
        check_scalar(self.max_points, "max_points", Integral, min_val=1)
        name = ""
        if (features := self._unfitted_features()) is not None:
            width, height = as_features(features, "appearance").size
            name = f"{type(features).__name__} of {width} x {height}"
        return Settings.checked(vars(self) | {"appearance": name})

    def analysis(self, n_clips: int = 1) -> Analysis:
        """Check the parameters, and return them as the engine takes them.

        Parameters
        ----------
        n_clips : int, default=1
            How many clips share the workers. Those that are left over help to decode.

        Returns
        -------
        object
            Its method `field` analyses one `Clip`.
        """
        settings, features = self._settings(), self._unfitted_features()
        if features is not None:
            fitted = getattr(self, "appearance_", None)
            features = fitted if type(fitted) is type(features) else features
            as_features(features).load()  # So that a missing network is not blamed on a sample.
        return Analysis(settings, self.max_points, features, threads_for_each(self.n_jobs, n_clips))

    def fit(self, X: ClipsLike, y: object = None) -> Self:
        """Check the parameters and the clips, and fit a copy of `appearance`.

        Parameters
        ----------
        X : list of str, Path, ndarray or Clip
            One clip per sample.
        y : None
            Ignored.

        Returns
        -------
        MotionEnergyTransformer
            This transformer.
        """
        self._settings()
        clips, features = check_clips(X, MIN_SIDE), self._unfitted_features()
        if features is not None and not isinstance(self.appearance, str):
            features = unfitted_copy(features)
            _fit_features(features, clips)
        self.appearance_ = features
        return self

    def fit_transform(self, X: ClipsLike, y: object = None) -> list[MotionField]:
        """Compute each clip's field.

        Parameters
        ----------
        X, y
            As in `fit`.

        Returns
        -------
        list of MotionField
            One per sample.
        """
        fields = self.fit(X, y).transform(X)
        return self._watch_files(fields, as_samples(X, "clip", 3) if np.iterable(X) else [])

    def transform(self, X: ClipsLike) -> list[MotionField]:
        """Compute each clip's field.

        Parameters
        ----------
        X : list of str, Path, ndarray or Clip
            One clip per sample.

        Returns
        -------
        list of MotionField
            One per sample. Past 512 MB, the fields' arrays lie in a temporary file.
        """
        clips = check_clips(X, MIN_SIDE)
        analysis = self.analysis(len(clips))
        analyse = analysis.field
        if effective_n_jobs(self.n_jobs) == 1:
            analyse = SharedPasses(analysis, clips).field
        keep = partial(MotionField.move_to, spool=Spool())
        clips, workers = choose_workers(clips, self.n_jobs, _MANY_FILES)
        return map_samples(
            analyse,
            clips,
            n_jobs=self.n_jobs,
            prefer=workers,
            verbose=self.verbose,
            description="Clips",
            on_arrival=keep,
        )

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Name the columns of a field's `measures`.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str
            The level and the two directions, then the group and the offset of a neighbour.
        """
        return np.array(make_layout(self._settings()).names, dtype=object)

    def __skaction_state__(self) -> State:
        return {"appearance": self.appearance_} if getattr(self, "appearance_", None) else {}

    def __skaction_restore__(self, state: StoredState) -> None:
        self.appearance_ = state.value("appearance", object)  # type: ignore[assignment]
        as_features(self.appearance_, "appearance")
