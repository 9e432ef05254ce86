"""The latent SVM over poselet responses."""

import warnings
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted, validate_data

from skaction._checks import check_labels, check_option, check_pair
from skaction._parallel import single_blas_thread
from skaction.still import _potentials
from skaction.still._potentials import POTENTIALS, PoseFeatures, same_class, search_all
from skaction.still._response import PoseletResponse, check_responses, holds_responses
from skaction.still._solver import solve


class LatentPoseClassifier(ClassifierMixin, BaseEstimator):
    r"""Classify images by their best pose, as Yang, Wang and Mori (2010).

    A pose :math:`L` gives each part a poselet and a place. Action :math:`Y` scores

    .. math::
        H(I, Y) = \max_L \sum_j \alpha_j^T \phi(I, l_j, Y)
        + \sum_{(j, k)} \beta_{jk}^T \psi(l_j, l_k, Y)
        + \eta^T \omega(l_0, Y) + \gamma^T \varphi(I, Y),

    the *appearance*, *pairwise*, *root* and *global* potentials. The maximum is exact, and
    the weights are those of a latent multi-class SVM. A plain 2-D array has no parts, and
    the model is then the linear SVM of Crammer and Singer.

    Parameters
    ----------
    C : float, default=1.0
        Cost of a sample's hinge loss, as in `sklearn.svm.LinearSVC`. An image and its
        mirror image share one cost.
    potentials : tuple of str, default=("appearance", "pairwise", "root", "global")
        The potentials in use.
    bins : tuple of 2 ints, default=(32, 15)
        Vertical and horizontal bins of a part's displacement from its parent; never finer
        than the cells of the score maps.
    shrink_to : {"bank", "zero"}, default="bank"
        What the penalty pulls the weights towards: the model that takes the bank's scores
        at face value, or zero as in the paper. With a plain array it is always zero.
    class_weight : dict, "balanced" or None, default="balanced"
        Multiplies `C` for each class.
    max_iter : int, default=1000
        Most rounds of pose inference and descent.
    tol : float, default=1e-3
        Training stops when the duality gap is at most this share of the objective.
    n_jobs : int, default=None
        Number of workers for pose inference. `None` means 1 and -1 all cores.
    random_state : int, RandomState or None, default=None
        Seeds the order in which the solver visits samples.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    coef_ : ndarray of shape (n_classes, n_features)
        Weights of the whole-image scores, or of the columns of a plain array.
    intercept_ : ndarray of shape (n_classes,)
        Constant terms; penalised like the weights, as in liblinear.
    appearance_ : ndarray of shape (n_classes, 2, n_poselets)
        The weight and the bias of each poselet's score. Like the next two, it is `None`
        after fitting a plain array.
    pairwise_ : ndarray of shape (n_classes, n_parts, 2 * rows - 1, 2 * columns - 1)
        Score of each displacement of a part from its parent; none is at the centre.
    root_ : ndarray of shape (n_classes, rows, columns)
        Score of each place of the root part.
    layout_ : PoseletLayout or None
        The layout of the responses seen in `fit`.
    objective_history_ : ndarray of shape (n_rounds + 1,)
        The objective of the best weights so far, at the start and after each round.
    n_iter_ : int
        Number of rounds.
    n_features_in_ : int
        Number of columns, after fitting a plain array.

    Examples
    --------
    >>> from skaction import LatentPoseClassifier
    >>> X, y = [[0, 0], [0, 1], [3, 0], [3, 1]], ["sit", "sit", "run", "run"]
    >>> LatentPoseClassifier().fit(X, y).predict([[4, 0]]).tolist()
    ['run']
    """

    # These are None after fitting a plain array.
    layout_: Any
    appearance_: Any
    pairwise_: Any
    root_: Any
    _search: Any

    def __init__(
        self,
        C: float = 1.0,
        *,
        potentials: tuple[str, ...] = POTENTIALS,
        bins: tuple[int, int] = (32, 15),
        shrink_to: str = "bank",
        class_weight: Any = "balanced",
        max_iter: int = 1000,
        tol: float = 1e-3,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.C = C
        self.potentials = potentials
        self.bins = bins
        self.shrink_to = shrink_to
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self) -> None:
        for name in ("C", "tol"):
            if not 0 < check_scalar(getattr(self, name), name, Real) < np.inf:
                raise ValueError(f"{name} must be positive and finite, got {getattr(self, name)}.")
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_pair(self.bins, "bins", 1)
        check_option(self.shrink_to, "shrink_to", ("bank", "zero"))
        if isinstance(self.potentials, str) or not len(self.potentials):
            raise ValueError(f"potentials must list some of {POTENTIALS}: {self.potentials!r}.")
        for name in self.potentials:
            check_option(name, "Each of potentials", POTENTIALS)

    def fit(self, X: Any, y: Any) -> "LatentPoseClassifier":
        """Learn the weights of the potentials.

        Parameters
        ----------
        X : list of PoseletResponse, or array-like of shape (n_samples, n_features)
            The output of `PoseletBank.fit_transform`, or a plain matrix.
        y : array-like of shape (n_samples,)
            The labels.

        Returns
        -------
        LatentPoseClassifier
            The fitted classifier.
        """
        self._check_parameters()
        if holds_responses(X):
            X = check_responses(X)
            for stale in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(stale, None)
        else:
            X, y = validate_data(self, X, y, dtype=np.float64)
        classes, actions = check_labels(y, len(X))
        weights = compute_class_weight(self.class_weight, classes=classes, y=classes[actions])
        costs = self.C * weights[actions]

        with single_blas_thread():
            fit = self._fit_responses if isinstance(X, list) else self._fit_matrix
            fit(X, classes, actions, costs)
        self.classes_ = classes
        return self

    def _fit_matrix(
        self, X: np.ndarray, classes: np.ndarray, actions: np.ndarray, costs: np.ndarray
    ) -> None:
        zeros = np.zeros((len(classes), X.shape[1] + 1))
        weights = self._solve(np.c_[X, np.ones(len(X))], actions, costs, zeros, zeros, None)
        self.coef_, self.intercept_ = weights[:, :-1], weights[:, -1]
        self.layout_ = self.appearance_ = self.pairwise_ = self.root_ = self._search = None

    def _fit_responses(
        self, X: list[PoseletResponse], classes: np.ndarray, actions: np.ndarray, costs: np.ndarray
    ) -> None:
        layout = X[0].layout
        X, actions, costs = _with_mirror_images(X, classes, actions, costs)
        features = PoseFeatures(layout, tuple(self.potentials), self.bins)
        unit, has_global = _potentials.GLOBAL_UNIT, "global" in self.potentials
        scores = np.array([response.action_scores for response in X], dtype=float)
        dense = unit * np.c_[has_global * scores, np.ones(len(X))]
        own_score = has_global * _potentials.START_GLOBAL * same_class(classes, layout.classes)
        infer = partial(features.of_best_poses, X, n_jobs=self.n_jobs)
        of_parts = features.start(classes)
        if has_global:
            part_scores = search_all(features.search(of_parts), X, self.n_jobs)[0]
            of_parts *= _potentials.trust(scores @ own_score.T, part_scores, actions, costs)
        start = np.c_[own_score / unit, np.zeros(len(classes)), of_parts]
        centre = start if self.shrink_to == "bank" else np.zeros_like(start)

        weights = self._solve(dense, actions, costs, centre, start, infer)
        linear, pose_weights = np.split(weights, [dense.shape[1]], axis=1)
        self.coef_, self.intercept_ = unit * linear[:, :-1], unit * linear[:, -1]
        self.appearance_, self.pairwise_, self.root_ = features.unpack(pose_weights)
        self.layout_, self._search = layout, features.search(pose_weights)

    def _solve(self, *problem: Any) -> np.ndarray:
        rng = check_random_state(self.random_state)
        solution = solve(
            *problem, max_iter=self.max_iter, tol=self.tol, rng=rng, verbose=self.verbose
        )
        self.objective_history_, self.n_iter_ = solution.objectives, len(solution.objectives) - 1
        if not solution.has_converged:
            warnings.warn(
                f"The latent SVM stopped after max_iter={self.max_iter} rounds, before it "
                "converged. Raise max_iter or tol, lower C, or scale the columns of a plain array.",
                ConvergenceWarning,
                stacklevel=4,
            )
        return solution.weights

    def _infer(self, X: Any) -> tuple[np.ndarray, Any, Any]:
        """Return the scores (n_samples, n_classes), and each action's best poselets and cells."""
        check_is_fitted(self)
        if self._search is None:
            if holds_responses(X):
                raise ValueError("This classifier was fitted on a plain array, not on responses.")
            X = validate_data(self, X, dtype=np.float64, reset=False)
            return X @ self.coef_.T + self.intercept_, None, None
        responses = check_responses(X, self.layout_)
        scores, poselets, cells = search_all(self._search, responses, self.n_jobs)
        whole = np.array([response.action_scores for response in responses], dtype=float)
        return scores + np.einsum("nd,cd->nc", whole, self.coef_) + self.intercept_, poselets, cells

    def decision_function(self, X: Any) -> np.ndarray:
        """Score each action at its best pose.

        Parameters
        ----------
        X : list of PoseletResponse, or array-like of shape (n_samples, n_features)
            The same kind of input as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            With two classes, the score of ``classes_[1]`` less that of ``classes_[0]``.
        """
        scores = self._infer(X)[0]
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """Return the action with the highest score.

        Parameters
        ----------
        X : list of PoseletResponse, or array-like of shape (n_samples, n_features)
            The same kind of input as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        best = self._infer(X)[0].argmax(axis=1)
        return self.classes_[best]


def _with_mirror_images(
    responses: list[PoseletResponse], classes: np.ndarray, actions: np.ndarray, costs: np.ndarray
) -> tuple[list[PoseletResponse], np.ndarray, np.ndarray]:
    """Append the mirror images that the responses carry, under their mirrored labels."""
    layout = responses[0].layout
    is_same = same_class(classes, layout.classes)
    is_partner = layout.mirrored_classes[:, None] == np.arange(len(layout.classes))
    becomes = is_same @ is_partner @ is_same.T
    has_mirror = becomes.any(axis=1)[actions] & [r.mirror is not None for r in responses]
    mirrors = [r.mirror for r, has in zip(responses, has_mirror, strict=True) if has and r.mirror]
    costs = costs / (1 + has_mirror)
    return (
        responses + mirrors,
        np.r_[actions, becomes.argmax(axis=1)[actions[has_mirror]]],
        np.r_[costs, costs[has_mirror]],
    )
