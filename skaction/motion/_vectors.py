"""Fields as rows of a plain matrix."""

from typing import Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skaction._checks import RandomStateLike
from skaction._parallel import single_blas_thread
from skaction._state import State, Storable, StoredState
from skaction.io import check_output_size
from skaction.motion._bags import BagsLike, check_bags, points_of
from skaction.motion._cells import cells_state, learn_cells, restore_cells
from skaction.motion._counts import count_all, normalise


class MotionHistogram(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Storable):
    """Turn fields into histograms, so that any estimator can follow `MotionEnergyTransformer`.

    With the same parameters, seed and training clips, the cells are those of
    `HistogramBayesClassifier`. A row holds the counts to the power 0.4, scaled to unit length,
    or zeros where nothing moved.

    Parameters
    ----------
    cells : {"trees", "grid"}, default="trees"
        The leaves of randomised trees, or the cells of a regular grid that `fit` saw.
    n_trees : int, default=10
        Trees for each group of a field's columns.
    depth : int, default=9
        Depth of a tree.
    bins : int, default=4
        Bins of the grid along each column.
    n_jobs : int, default=None
        Number of workers. `None` means 1 and -1 all cores.
    random_state : int, RandomState or None, default=None
        Seeds the cells.

    Attributes
    ----------
    cells_ : object
        The cells; their number is ``cells_.n_cells``.
    layout_ : FieldLayout or None
        The layout of the fields seen in `fit`.
    n_features_in_ : int
        Number of columns.

    See Also
    --------
    HistogramBayesClassifier : The classifier that works on the same histograms.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skaction import MotionEnergyTransformer, MotionHistogram
    >>> from skaction.datasets import make_walking
    >>> clips = make_walking(n_people=1, n_repeats=1, random_state=0).data
    >>> make_pipeline(MotionEnergyTransformer(), MotionHistogram()).fit_transform(clips).shape
    (4, 40960)
    """

    def __init__(
        self,
        *,
        cells: str = "trees",
        n_trees: int = 10,
        depth: int = 9,
        bins: int = 4,
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
    ) -> None:
        self.cells = cells
        self.n_trees = n_trees
        self.depth = depth
        self.bins = bins
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def fit(self, X: BagsLike, y: object = None) -> Self:
        """Learn the cells.

        Parameters
        ----------
        X : list of MotionField, list of 2-D arrays, or array-like of shape (n_samples, n_features)
            One bag of points per sample.
        y : None
            Ignored.

        Returns
        -------
        MotionHistogram
            The fitted transformer.
        """
        bags = check_bags(self, X, reset=True)
        with single_blas_thread():
            self.cells_ = learn_cells(self, bags).grow(map(points_of, bags))
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cells_")

    @property
    def _n_features_out(self) -> int:
        return self.cells_.n_cells

    def transform(self, X: BagsLike) -> np.ndarray:
        """Compute the histograms.

        Parameters
        ----------
        X : list of MotionField, list of 2-D arrays, or array-like of shape (n_samples, n_features)
            The same kind of input as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_cells)
            `float32`.
        """
        check_is_fitted(self)
        bags = check_bags(self, X, reset=False)
        check_output_size((len(bags), self.cells_.n_cells), np.float32)
        return normalise(count_all(self.cells_, bags, n_jobs=self.n_jobs)).toarray()

    def __skaction_state__(self) -> State:
        return cells_state(self) if self.__sklearn_is_fitted__() else {}

    def __skaction_restore__(self, state: StoredState) -> None:
        restore_cells(self, state)
