"""The classifier of bags of points."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, vstack
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_scalar
from sklearn.utils.extmath import softmax
from sklearn.utils.validation import check_is_fitted

from skaction._checks import check_labels, check_option
from skaction._mirror import check_mirror, mirrored_classes
from skaction._parallel import single_blas_thread
from skaction.motion import _histograms
from skaction.motion._cells import Forest, Grid, learn_cells
from skaction.motion._field import check_bags
from skaction.motion._histograms import count, normalise


class HistogramBayesClassifier(ClassifierMixin, BaseEstimator):
    r"""Classify clips by a histogram of their points, as Chomat and Crowley (1999).

    Every point falls in a cell :math:`w`, and every cell has a weight for each action. With
    ``pooling="mean"`` that weight is the paper's posterior

    .. math::
        p(a \mid w) = \frac{p(w \mid a)\, p(a)}{\sum_b p(w \mid b)\, p(b)},

    and a clip's probability is its mean over the points. With ``pooling="ridge"`` the weights
    :math:`\theta` are trained to tell the clips apart, and a clip with the counts :math:`n` has

    .. math::
        \log p(a \mid n) = \log p(a) + \sum_w \theta_{aw} \frac{n_w^{0.4}}{\lVert n^{0.4} \rVert}
        + \text{const}.

    A row of a plain 2-D array is a bag of one point. An empty bag, where nothing moved, gets
    the priors, weighed by each class's share of empty bags in training if there were any.

    Parameters
    ----------
    cells : {"trees", "grid"}, default="trees"
        The leaves of randomised trees, or the paper's regular grid, stored sparsely. The grid
        suits a dozen columns, not hundreds.
    n_trees : int, default=12
        Trees for each group of a field's columns.
    depth : int, default=9
        Depth of a tree.
    bins : int, default=4
        Bins of the grid along each column.
    pooling : {"ridge", "mean"}, default="ridge"
        How points add up to a clip. Only "ridge" gives calibrated probabilities.
    alpha : float, default=0.03
        For "ridge", the penalty as a share of the histograms' variance. For "mean", the weight
        of a cell's parent in its estimate, in points.
    priors : array-like of shape (n_classes,), default=None
        Probability of each class before a clip is seen. `None` makes them equal.
    mirror : "auto", bool or dict, default="auto"
        Whether to train on the mirror images of fields too. `True` keeps their labels, and a
        dict such as ``{"left": "right"}`` swaps its pairs. "auto" mirrors only the actions that
        this does not confuse with another.
    n_jobs : int, default=None
        Number of workers. `None` means 1 and -1 all cores.
    random_state : int, RandomState or None, default=None
        Seeds the cells.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    class_count_, class_prior_ : ndarray of shape (n_classes,)
        The number of clips seen, and the prior in use.
    mirrored_classes_ : ndarray of shape (n_classes,)
        Index of each class's mirror image, or -1 where it was not mirrored.
    cell_weights_ : ndarray of shape (n_cells, n_classes)
        Each cell's weights, or its posteriors.
    activity_ : ndarray of shape (n_classes,)
        The median `activity` of each class's fields that had points, or 0.
    layout_ : FieldLayout or None
        The layout of the fields seen in `fit`.
    n_features_in_ : int
        Number of columns.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction import HistogramBayesClassifier
    >>> rng = np.random.default_rng(0)
    >>> bags = [rng.normal(mean, size=(50, 3)) for mean in (0, 0, 2, 2, 2)]
    >>> classifier = HistogramBayesClassifier(random_state=0)
    >>> classifier.fit(bags[:4], ["slow", "slow", "fast", "fast"]).predict(bags[4:]).tolist()
    ['fast']
    """

    # The cells, and what `partial_fit` adds to: each clip's counts, plain and mirrored.
    _cells: Forest | Grid
    _counts: list[csr_matrix]
    _actions: np.ndarray
    _activities: np.ndarray

    def __init__(
        self,
        *,
        cells: str = "trees",
        n_trees: int = 12,
        depth: int = 9,
        bins: int = 4,
        pooling: str = "ridge",
        alpha: float = 0.03,
        priors: Any = None,
        mirror: bool | str | Mapping = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.cells = cells
        self.n_trees = n_trees
        self.depth = depth
        self.bins = bins
        self.pooling = pooling
        self.alpha = alpha
        self.priors = priors
        self.mirror = mirror
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self, classes: np.ndarray) -> np.ndarray:
        """Check the parameters, and return the priors."""
        check_option(self.pooling, "pooling", ("ridge", "mean"))
        if not 1e-4 <= check_scalar(self.alpha, "alpha", Real) < np.inf:
            raise ValueError(f"alpha must be at least 0.0001, got {self.alpha}.")
        check_mirror(self.mirror)
        if isinstance(self.mirror, Mapping):
            mirrored_classes(self.mirror, classes)
        if self.priors is None:
            return np.full(len(classes), 1 / len(classes))
        priors = np.asarray(self.priors, dtype=float)
        if priors.shape != classes.shape or priors.min() < 0 or not np.isclose(priors.sum(), 1):
            raise ValueError(
                f"priors must be {len(classes)} probabilities that sum to 1, got {self.priors!r}."
            )
        return priors

    def fit(self, X: Any, y: Any) -> "HistogramBayesClassifier":
        """Learn the cells and their weights.

        Parameters
        ----------
        X : list of MotionField, list of 2-D arrays, or array-like of shape (n_samples, n_features)
            One bag of points per sample.
        y : array-like of shape (n_samples,)
            The labels.

        Returns
        -------
        HistogramBayesClassifier
            The fitted classifier.
        """
        self.__dict__.pop("classes_", None)
        return self._update(X, y, None)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> "HistogramBayesClassifier":
        """Count more clips, and weigh the cells again. The first call fixes the cells.

        Parameters
        ----------
        X, y
            As in `fit`.
        classes : array-like of shape (n_classes,), default=None
            Every label that will come. The first call needs it.

        Returns
        -------
        HistogramBayesClassifier
            The fitted classifier.
        """
        known = getattr(self, "classes_", None)
        if classes is None and known is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if classes is not None and known is not None and set(classes) != set(known):
            raise ValueError(f"classes={classes!r} differs from the earlier {known.tolist()}.")
        return self._update(X, y, classes if known is None else known)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def _update(self, X: Any, y: Any, classes: Any) -> "HistogramBayesClassifier":
        is_first = not hasattr(self, "classes_")
        bags = check_bags(self, X, reset=is_first)
        classes, actions = check_labels(y, len(bags), classes)
        priors = self._check_parameters(classes)
        activities = np.array([field.activity for field in X] if self.layout_ else [0] * len(bags))
        mirrors = [None, self.layout_][: 2 if self.layout_ and self.mirror else 1]
        with single_blas_thread():
            cells = learn_cells(self, bags) if is_first else self._cells
            cells = cells.grow(m.mirror(bag) if m else bag for m in mirrors for bag in bags)
            views = [
                count(cells, bags, m, n_jobs=self.n_jobs, verbose=self.verbose) for m in mirrors
            ]
            if not is_first:
                if len(views) > len(self._counts):
                    raise ValueError("mirror was off in the earlier calls, so it must stay off.")
                views = [_append(*pair) for pair in zip(self._counts, views, strict=False)]
                actions = np.r_[self._actions, actions]
                activities = np.r_[self._activities, activities]
            self._weigh(cells.parents, views, actions, classes, priors)
        self._cells, self._counts, self._actions = cells, views, actions
        self._activities, self._pooling = activities, self.pooling
        moving = (activities[(actions == k) & (activities > 0)] for k in range(len(classes)))
        self.activity_ = np.array([np.median(own) if len(own) else 0.0 for own in moving])
        self.class_count_ = np.bincount(actions, minlength=len(classes))
        self.class_prior_, self.classes_ = priors, classes
        return self

    def _weigh(
        self,
        parents: np.ndarray,
        views: list[csr_matrix],
        actions: np.ndarray,
        classes: np.ndarray,
        priors: np.ndarray,
    ) -> None:
        if len(views) > 1 and isinstance(self.mirror, str):
            survives = _histograms.survives_mirroring(views, actions, len(classes))
            partners = np.where(survives, np.arange(len(classes)), -1)
        else:
            partners = mirrored_classes(len(views) > 1 and self.mirror, classes)  # type: ignore[arg-type]
        counts, actions, clips = _histograms.with_mirror_images(views, actions, partners)
        if self.pooling == "mean":
            by_class = counts.T @ np.eye(len(classes), dtype=np.float32)[actions]
            weights = _histograms.back_off(by_class, parents, priors, float(self.alpha))
        else:
            weights = _histograms.fit_weights(counts, actions, clips, len(classes), self.alpha)
        self.cell_weights_, self.mirrored_classes_ = weights, partners

    def _evidence(self, counts: csr_matrix) -> np.ndarray:
        """Return the summed weights (n_bags, n_classes) of each bag's cells."""
        return (normalise(counts, self._pooling) @ self.cell_weights_).astype(float)

    def _probabilities(self, evidence: np.ndarray) -> np.ndarray:
        if self._pooling == "mean":
            scores = np.where(evidence.any(axis=1, keepdims=True), evidence, self.class_prior_)
            return scores / scores.sum(axis=1, keepdims=True)
        with np.errstate(divide="ignore"):
            return softmax(evidence + np.log(self.class_prior_))

    def _clip_probabilities(self, counts: csr_matrix) -> np.ndarray:
        """As `_probabilities`, but a clip without points goes by the empty clips of training."""
        probabilities = self._probabilities(self._evidence(counts))
        if (was_empty := np.diff(self._counts[0].indptr) == 0).any():
            n_empty = np.bincount(self._actions, was_empty, len(self.classes_))
            scores = self.class_prior_ * (n_empty + was_empty.mean()) / (self.class_count_ + 1)
            probabilities[np.diff(counts.indptr) == 0] = scores / scores.sum()
        return probabilities

    def predict_proba(self, X: Any) -> np.ndarray:
        """Compute the probability of each class.

        Parameters
        ----------
        X : list of MotionField, list of 2-D arrays, or array-like of shape (n_samples, n_features)
            The same kind of input as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        check_is_fitted(self)
        bags = check_bags(self, X, reset=False)
        counts = count(self._cells, bags, n_jobs=self.n_jobs, verbose=self.verbose)
        return self._clip_probabilities(counts)

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class.

        Parameters
        ----------
        X : list of MotionField, list of 2-D arrays, or array-like of shape (n_samples, n_features)
            The same kind of input as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


def _append(earlier: csr_matrix, later: csr_matrix) -> csr_matrix:
    """Stack counts, of which the later may know more cells."""
    shape = earlier.shape[0], later.shape[1]
    widened = csr_matrix((earlier.data, earlier.indices, earlier.indptr), shape)
    return vstack([widened, later], format="csr")
