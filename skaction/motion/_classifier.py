"""The classifier of bags of points."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.extmath import softmax
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skaction._checks import (
    RandomStateLike,
    check_at_least,
    check_groups,
    check_labels,
    check_labels_agree,
    check_option,
    check_priors,
    check_weights,
)
from skaction._learn.familiarity import LeftOut, check_reject, rejection_threshold, with_unknown
from skaction._learn.mirror import Mirror, check_mirror, may_mirror
from skaction._parallel import single_blas_thread
from skaction._state import State, Storable, StoredState, offers
from skaction.motion._bags import BagsLike, appearances_of, check_bags, holds_bags
from skaction.motion._cells import Cells, cells_state, learn_cells, restore_cells
from skaction.motion._counts import count_views, map_bags
from skaction.motion._field import FieldLayout
from skaction.motion._scorer import POOLINGS, Scorer, Seen, Weights
from skaction.motion._training import TrainingClips
from skaction.motion._weighing import fit_posteriors, fit_weights


class HistogramBayesClassifier(ClassifierMixin, Storable):
    r"""Classify clips by a histogram of their points, as Chomat and Crowley (1999).

    Every point falls in a cell :math:`w`, and every cell has a weight for each action. With
    ``pooling="mean"`` that weight is the paper's posterior

    .. math::
        p(a \mid w) = \frac{p(w \mid a)\, p(a)}{\sum_b p(w \mid b)\, p(b)},

    and a clip's probability is its mean over the points. With ``pooling="ridge"`` the weights
    :math:`\theta` are trained to tell the clips apart, and a clip with the counts :math:`n` has

    .. math::
        \log p(a \mid n) = \log p(a) + b_a
        + \sum_w \theta_{aw} \frac{n_w^{0.4}}{\lVert n^{0.4} \rVert} + A_a + \text{const},

    where :math:`A` comes from the clip's likeness to each training clip in appearance.

    A row of a plain 2-D array is a bag of one point. An empty bag, where nothing moved, gets
    the priors, weighed by each class's share of empty bags in training if there were any, and
    by its appearance.

    Parameters
    ----------
    cells : {"trees", "grid"}, default="trees"
        The leaves of randomised trees, or the paper's regular grid, stored sparsely. The grid
        suits a dozen columns, not hundreds.
    n_trees : int, default=10
        Trees for each group of a field's columns.
    depth : int, default=9
        Depth of a tree.
    bins : int, default=4
        Bins of the grid along each column.
    pooling : {"ridge", "mean"}, default="ridge"
        How points add up to a clip. Only "ridge" gives calibrated probabilities.
    alpha : float, default=0.1
        For "ridge", the penalty as a share of the histograms' variance. For "mean", the weight
        of a cell's parent in its estimate, in points.
    priors : array-like of shape (n_classes,), default=None
        Probability of each class before a clip is seen. `None` makes them equal.
    mirror : "auto", bool or dict, default="auto"
        Whether to train on the mirror images of fields too. `True` keeps their labels, and a
        dict such as ``{"left": "right"}`` swaps its pairs. "auto" mirrors every action but
        those that look like each other's mirror image.
    reject : float, default=0.0
        `predict` answers "unknown" for a clip whose `score_samples` is as low as that of this
        share of the left-out training clips. It may be changed after `fit`.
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
    intercept_ : ndarray of shape (n_classes,)
        The constants :math:`b`.
    appearance_weight_ : float
        What appearance counts for where motion counts 1, as chosen by left-out error.
    left_out_ : object or None
        What models that had not seen a training clip made of it. "mean" pooling has none.
    activity_ : ndarray of shape (n_classes,)
        The median `activity` of each class's fields that had points, or 0.
    cells_, scorer_, training_clips_ : object
        The cells, the map from their counts to scores, and the training clips' counts.
    layout_ : FieldLayout or None
        The layout of the fields seen in `fit`.
    n_features_in_ : int
        Number of columns.

    See Also
    --------
    MotionEnergyTransformer : The step before this one.
    skaction.inspection.probability_maps : Where in a clip the evidence lies.
    skaction.timeline.segment : Apply a model to an uncut recording.

    References
    ----------
    O. Chomat and J. L. Crowley, "Probabilistic recognition of activity using local appearance",
    CVPR 1999.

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

    __metadata_request__fit: ClassVar[dict] = {"groups": True}
    __metadata_request__partial_fit: ClassVar[dict] = {"groups": True}

    layout_: FieldLayout | None
    cells_: Cells
    training_clips_: TrainingClips

    def __init__(
        self,
        *,
        cells: str = "trees",
        n_trees: int = 10,
        depth: int = 9,
        bins: int = 4,
        pooling: str = "ridge",
        alpha: float = 0.1,
        priors: ArrayLike | None = None,
        mirror: Mirror = "auto",
        reject: float = 0.0,
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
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
        self.reject = reject
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self, classes: np.ndarray) -> np.ndarray:
        """Check the parameters, and return the priors."""
        check_option(self.pooling, "pooling", POOLINGS)
        check_at_least(self.alpha, "alpha", 1e-4)
        check_reject(self.reject)
        if self.reject and self.pooling == "mean":
            raise ValueError('reject needs left-out scores, which only pooling="ridge" has.')
        check_mirror(self.mirror, classes)
        return check_priors(self.priors, len(classes))

    def fit(
        self,
        X: BagsLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn the cells and their weights.

        Parameters
        ----------
        X : list of MotionField, list of 2-D arrays, or array-like of shape (n_samples, n_features)
            One bag of points per sample.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each clip counts.
        groups : array-like of shape (n_samples,), default=None
            The person or recording of each clip. The probabilities are then calibrated with
            each group left out, which makes them honest about a stranger. The windows of one
            interval are always left out together.

        Returns
        -------
        HistogramBayesClassifier
            The fitted classifier.
        """
        for stale in ("classes_", "_withheld_method"):
            self.__dict__.pop(stale, None)
        return self._update(X, y, None, sample_weight, groups)

    def partial_fit(
        self,
        X: BagsLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Count more clips, and weigh the cells again. The first call fixes the cells.

        Parameters
        ----------
        X, y, sample_weight, groups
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
        if classes is not None and known is not None and set(np.ravel(classes)) != set(known):
            raise ValueError(f"classes={classes!r} differs from the earlier {known.tolist()}.")
        return self._update(X, y, classes if known is None else known, sample_weight, groups)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def _update(
        self,
        X: BagsLike,
        y: ArrayLike,
        known_classes: ArrayLike | None,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
    ) -> Self:
        """Add clips to those seen so far, if any. An error leaves a fitted model as it was."""
        is_first = not self.__sklearn_is_fitted__()
        bags = check_bags(self, X, reset=is_first)
        classes, actions = check_labels(y, len(bags), known_classes)
        weights = check_weights(sample_weight, len(bags))
        group_names = check_groups(groups, len(bags))
        priors = self._check_parameters(classes)

        with single_blas_thread():
            if is_first or self.training_clips_.is_empty.all():
                counted = [bag for bag, weight in zip(bags, weights, strict=True) if weight > 0]
                can_look = self.pooling == "ridge" and any(appearances_of(counted))
                # A first call of `partial_fit` must not fix cells that tell nothing.
                may_be_still = not is_first or (can_look and known_classes is None)
                cells = learn_cells(self, counted, may_be_still)
            else:
                cells = self.cells_
            mirror = self.layout_ if may_mirror(self.mirror) else None
            cells, views = count_views(
                cells, bags, mirror, n_jobs=self.n_jobs, verbose=self.verbose
            )
            clips = TrainingClips.of_bags(bags, views, actions, weights, group_names)
            if not is_first:
                clips = self.training_clips_.extended(clips)
            elif holds_bags(X):
                check_labels_agree(clips.digests(), actions)
            partners, rows = clips.mirrored_rows(self.mirror, classes)
            if self.pooling == "mean":
                learned, left_out = fit_posteriors(clips, rows, cells, priors, self.alpha), None
            else:
                learned, left_out = fit_weights(clips, rows, cells, priors, self.alpha)
        self.cells_, self.left_out_ = cells, left_out
        self._set_fitted(classes, partners, clips, Scorer(learned, cells, clips, priors))
        return self

    def _set_fitted(
        self, classes: np.ndarray, partners: np.ndarray, clips: TrainingClips, scorer: Scorer
    ) -> None:
        self.classes_, self.mirrored_classes_ = classes, partners
        self.training_clips_, self.scorer_ = clips, scorer
        self.class_count_ = np.bincount(clips.actions, minlength=len(classes))
        self.activity_ = clips.median_activities(len(classes))
        self.class_prior_ = scorer.priors
        self.cell_weights_, self.intercept_ = scorer.weights.cells, scorer.weights.intercept
        self.appearance_weight_ = scorer.weights.appearance_weight

    def _score(self, X: BagsLike, method: Callable[[Scorer, Seen], np.ndarray]) -> np.ndarray:
        check_is_fitted(self)
        bags = check_bags(self, X, reset=False)
        score = partial(self.scorer_.apply, method)
        return np.concatenate(map_bags(score, bags, n_jobs=self.n_jobs, verbose=self.verbose))

    def score_samples(self, X: BagsLike) -> np.ndarray:
        """Tell how much each clip resembles one of the classes.

        Parameters
        ----------
        X : list of MotionField, list of 2-D arrays, or array-like of shape (n_samples, n_features)
            The same kind of input as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            Up to about 1 for a typical clip of a class, less for another action or other
            footage, and negative where nothing moves, unless a class is usually still.
        """
        return self._score(X, Scorer.familiarity)

    @available_if(offers("decision_function"))
    def decision_function(self, X: BagsLike) -> np.ndarray:
        """Compute the logits, whose softmax is `predict_proba`.

        Parameters
        ----------
        X : list of MotionField, list of 2-D arrays, or array-like of shape (n_samples, n_features)
            The same kind of input as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            With two classes, the logit of ``classes_[1]`` less that of ``classes_[0]``.
        """
        logits = self._score(X, Scorer.clip_logits)
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def predict_proba(self, X: BagsLike) -> np.ndarray:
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
        return softmax(self._score(X, Scorer.clip_logits))

    def predict(self, X: BagsLike) -> np.ndarray:
        """Return the most probable class, or "unknown" if `reject` says so.

        Parameters
        ----------
        X : list of MotionField, list of 2-D arrays, or array-like of shape (n_samples, n_features)
            The same kind of input as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        if self.reject == 0:
            logits = self._score(X, Scorer.clip_logits)
            return self.classes_[logits.argmax(axis=1)]
        scores = self._score(X, Scorer.logits_and_familiarity)
        labels, familiarity = self.classes_[scores[:, :-1].argmax(axis=1)], scores[:, -1]
        return with_unknown(labels, familiarity < rejection_threshold(self.left_out_, self.reject))

    def __skaction_state__(self) -> State:
        if not self.__sklearn_is_fitted__():
            return {}
        return {
            "classes": self.classes_,
            "mirrored_classes": self.mirrored_classes_,
            "priors": self.class_prior_,
            **cells_state(self),
            **self.training_clips_.state(),
            **self.scorer_.weights.state(),
            **(self.left_out_.state() if self.left_out_ else {}),
        }

    def __skaction_restore__(self, state: StoredState) -> None:
        restore_cells(self, state)
        classes = state.labels("classes")
        partners = state.indices("mirrored_classes", classes.shape, len(classes), low=-1)
        clips = TrainingClips.restore(state, self.cells_.n_cells, len(classes))
        priors = state.array("priors", classes.shape, float, low=0, high=1)
        scorer = Scorer(Weights.restore(state, clips, len(classes)), self.cells_, clips, priors)
        self.left_out_ = LeftOut.restore(state, len(classes))
        self._set_fitted(classes, partners, clips, scorer)
