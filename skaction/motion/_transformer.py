"""The transformer from clips to motion fields."""

import hashlib
import os
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import Tags, check_scalar

from skaction._cache import SampleTransformerMixin
from skaction._state import Storable
from skaction._types import ClipsLike
from skaction.io import Clip, check_clips
from skaction.io._batch import map_samples
from skaction.io._samples import source_path
from skaction.io._validation import MIN_SIDE, as_samples
from skaction.motion._context import make_layout
from skaction.motion._engine import Engine, Step
from skaction.motion._field import MotionField, Origin
from skaction.motion._packed import Spool
from skaction.motion._settings import CONTEXTS, Settings

_MANY_FILES = 48  # Fewer do not repay the seconds that worker processes take to start.


def _video_digest(clip: Clip) -> int:
    """Return a number that the clips of one video share."""
    if (path := source_path(clip)) is not None:
        content = os.fsencode(os.path.abspath(path))
    else:
        frames = clip.video[:: max(len(clip.video) // 4, 1)]
        content = b"".join(np.asarray(frame)[::4, ::4].tobytes() for frame in frames)
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest())


def _is_file(clip: Clip) -> bool:
    return os.path.isfile(source_path(clip) or "")


def _thin(steps: list[Step], max_points: int) -> tuple[list[Step], float]:
    """Keep the points of lowest rank, and return the rank at which the others begin."""
    ranks = np.concatenate([step.ranks for step in steps])
    if len(ranks) <= max_points:
        return steps, np.inf
    limit = np.partition(ranks, max_points)[max_points]
    counts = [step.ranks.searchsorted(limit) for step in steps]
    return [
        step._replace(cells=step.cells[:n], measures=step.measures[:n], ranks=step.ranks[:n])
        for step, n in zip(steps, counts, strict=True)
        if n
    ], limit


def make_field(settings: Settings, max_points: int, clip: Clip) -> MotionField:
    """Analyse one clip, in memory that does not grow with its length."""
    reader, engine = settings.read(clip), Engine(settings)
    steps: list[Step] = []
    n_points = 0
    for step in engine.run(reader):
        if len(step.cells) or not steps:
            steps.append(step)
        n_points += len(step.cells)
        if n_points > 1.5 * max_points:
            (steps, engine.max_rank), n_points = _thin(steps, max_points), max_points
    seconds, activities, cells, measures, _ = zip(*_thin(steps, max_points)[0], strict=True)
    counts = list(map(len, cells))
    places = np.column_stack(np.divmod(np.concatenate(cells), engine.grid[1])) + 0.5
    x0, y0, x1, y1 = reader.box
    places = [y0, x0] + places * [y1 - y0, x1 - x0] / engine.grid
    return MotionField(
        measures=np.concatenate(measures),
        points=np.column_stack([reader.start + np.repeat(seconds, counts), places]),
        box=reader.box,
        activity=float(np.median(np.repeat(activities, counts))) if len(places) else 0.0,
        layout=engine.layout,
        origin=Origin(
            _video_digest(clip), reader.start, reader.start + engine.n_frames / settings.fps
        ),
    )


class MotionEnergyTransformer(SampleTransformerMixin, Storable):
    """Describe the moving points of clips by motion energy, as Chomat and Crowley (1999).

    Each clip is brought to one size and frame rate and filtered by triads of quadrature Gabor
    filters, in four orientations on each level of a spatial pyramid. A triad has the energies
    R and L of two opposite motions and the static energy S. The transformer learns nothing.

    Parameters
    ----------
    height : int, default=96
        Working height in pixels; the width follows the picture's shape. Raise it if people fill
        less than a third of the picture's height.
    fps : float, default=25
        Working frame rate. Lower it for slow actions.
    n_levels : int, default=3
        Levels of the pyramid. Level `l` is tuned to ``2**l`` working pixels per frame.
    measure : {"energy", "bounded", "ratio"}, default="energy"
        "energy" is the difference and the sum of the roots of R and L, as shares of all motion
        energy at that place. "bounded" is ``(R - L) / (R + L + S)``, and "ratio" the paper's
        ``(R - L) / S``.
    context : tuple of str, default=("space", "time", "shape", "position", "scale")
        What describes a point beside its own measures: its neighbours in space, its recent past,
        the static energies around it, and its position within the motion. "scale" fits the
        neighbourhood to the size of the motion and blends adjacent levels.
    cell_size : {1, 2, 4, 8}, default=4
        Energies are averaged over squares of this many working pixels a side.
    step : int, default=3
        One frame in this many is analysed; the filters still see them all.
    moving_only : bool, default=True
        Whether points are drawn where there is motion, or evenly from the whole picture.
    max_points : int, default=1500
        Most points in a field, however long the clip.
    causal : bool, default=False
        Whether the temporal filters look one frame ahead instead of four, for live streams.
    compact : bool, default=True
        Whether each measure is rounded to fit one byte instead of four. "ratio" never is.
    n_jobs : int, default=None
        Number of workers. `None` means 1 and -1 all cores.
    verbose : int, default=0
        Whether to show a progress bar.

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
        height: int = 96,
        fps: float = 25,
        n_levels: int = 3,
        measure: str = "energy",
        context: tuple[str, ...] = CONTEXTS,
        cell_size: int = 4,
        step: int = 3,
        moving_only: bool = True,
        max_points: int = 1500,
        causal: bool = False,
        compact: bool = True,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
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
        self.compact = compact
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        tags.input_tags.one_d_array = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _settings(self) -> Settings:
        """Check the parameters, and return those that the engine needs."""
        check_scalar(self.max_points, "max_points", Integral, min_val=1)
        return Settings.checked(vars(self))

    def fit(self, X: ClipsLike, y: object = None) -> Self:
        """Check the parameters and the clips.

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
        check_clips(X, MIN_SIDE)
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
        analyse = partial(make_field, self._settings(), self.max_points)
        clips = check_clips(X, MIN_SIDE)
        options = {"n_jobs": self.n_jobs, "verbose": self.verbose, "description": "Clips"}
        if (
            effective_n_jobs(self.n_jobs) > 1
            and len(clips) >= _MANY_FILES
            and all(map(_is_file, clips))
        ):
            # Decoding small frames is mostly Python, which threads cannot share. A worker
            # process may have started in another folder.
            clips = [replace(clip, video=os.path.join(os.getcwd(), clip.video)) for clip in clips]
            options["prefer"] = "processes"
        keep = partial(MotionField.move_to, spool=Spool())
        return map_samples(analyse, clips, on_arrival=keep, **options)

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
