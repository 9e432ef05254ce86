"""Fields as rows of a plain matrix."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skaction._parallel import single_blas_thread
from skaction.io import check_output_size
from skaction.motion._cells import learn_cells
from skaction.motion._field import check_bags
from skaction.motion._histograms import count, normalise


class MotionHistogram(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turn fields into histograms, so that any estimator can follow `MotionEnergyTransformer`.

    With the same parameters, seed and training clips, the cells are those of
    `HistogramBayesClassifier`. A row holds the counts to the power 0.4, scaled to unit length,
    or zeros where nothing moved.

    Parameters
    ----------
    cells : {"trees", "grid"}, default="trees"
        The leaves of randomised trees, or the cells of a regular grid that `fit` saw.
    n_trees : int, default=12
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
    layout_ : FieldLayout or None
        The layout of the fields seen in `fit`.
    n_features_in_ : int
        Number of columns.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skaction import MotionEnergyTransformer, MotionHistogram
    >>> from skaction.datasets import make_walking
    >>> clips = make_walking(n_people=1, n_repeats=1, random_state=0).data
    >>> make_pipeline(MotionEnergyTransformer(), MotionHistogram()).fit_transform(clips).shape
    (4, 36864)
    """

    def __init__(
        self,
        *,
        cells: str = "trees",
        n_trees: int = 12,
        depth: int = 9,
        bins: int = 4,
        n_jobs: int | None = None,
        random_state: Any = None,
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

    def fit(self, X: Any, y: Any = None) -> "MotionHistogram":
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
            self._cells = learn_cells(self, bags).grow(bags)
        self._n_features_out = self._cells.n_cells
        return self

    def transform(self, X: Any) -> np.ndarray:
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
        check_output_size((len(bags), self._cells.n_cells), np.float32)
        return normalise(count(self._cells, bags, n_jobs=self.n_jobs)).toarray()
