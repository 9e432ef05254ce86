"""The latent SVM over poselet responses."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted, validate_data

from skaction._checks import RandomStateLike, check_labels, check_option, check_pair, check_weights
from skaction._learn.familiarity import LeftOut, check_reject
from skaction._learn.rows import TrainingRows
from skaction._parallel import single_blas_thread
from skaction._state import State, Storable, StoredState, common_state, restore_common
from skaction.still._decisions import DecisionsMixin, ResponsesLike, familiarity
from skaction.still._inference import Poses, PoseSearch
from skaction.still._potentials import (
    GLOBAL_UNIT,
    POTENTIALS,
    PoseFeatures,
    bank_scores,
    may_flip,
    search_all,
)
from skaction.still._problems import (
    choose_vote_shares,
    matrix_problem,
    pose_problem,
    with_mirror_images,
)
from skaction.still._response import (
    PoseletLayout,
    PoseletResponse,
    check_responses,
    holds_responses,
)
from skaction.still._solver import Problem, solve

_N_CALIBRATION_FOLDS = 3


class LatentPoseClassifier(DecisionsMixin, Storable):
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
    reject : float, default=0.0
        The share of left-out training samples that `predict` would answer "unknown", as it does
        whatever has a lower `score_samples`. It may be changed after `fit`.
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
    vote_shares_ : ndarray of shape (2,)
        How much the whole image's scores count in what `coef_` weighs, and the pooled parts'.
    left_out_ : object or None
        What models that had not seen each training sample made of it.
    layout_ : PoseletLayout or None
        The layout of the responses seen in `fit`.
    objective_history_ : ndarray of shape (n_rounds + 1,)
        The objective at the start and after each round. The weights with the lowest are kept.
    sharpness_ : float
        The factor from scores to logits, fitted to the scores of left-out samples.
    n_iter_ : int
        Number of rounds.
    n_features_in_ : int
        Number of columns, after fitting a plain array.

    See Also
    --------
    PoseletBank : The step before this one.
    skaction.inspection.latent_poses : The pose behind a decision.

    References
    ----------
    W. Yang, Y. Wang and G. Mori, "Recognizing human actions from still images with latent
    poses", CVPR 2010.

    Examples
    --------
    >>> from skaction import LatentPoseClassifier
    >>> X, y = [[0, 0], [0, 1], [3, 0], [3, 1]], ["sit", "sit", "run", "run"]
    >>> LatentPoseClassifier().fit(X, y).predict([[4, 0]]).tolist()
    ['run']
    """

    # These are None after fitting a plain array.
    layout_: PoseletLayout | None
    appearance_: np.ndarray | None
    pairwise_: np.ndarray | None
    root_: np.ndarray | None
    _search: PoseSearch | None

    def __init__(
        self,
        C: float = 1.0,
        *,
        potentials: tuple[str, ...] = POTENTIALS,
        bins: tuple[int, int] = (32, 15),
        shrink_to: str = "bank",
        class_weight: Mapping | str | None = "balanced",
        reject: float = 0.0,
        max_iter: int = 1000,
        tol: float = 1e-3,
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: int = 0,
    ) -> None:
        self.C = C
        self.potentials = potentials
        self.bins = bins
        self.shrink_to = shrink_to
        self.class_weight = class_weight
        self.reject = reject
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
        check_reject(self.reject)
        check_pair(self.bins, "bins", 1)
        check_option(self.shrink_to, "shrink_to", ("bank", "zero"))
        if isinstance(self.potentials, str) or not len(self.potentials):
            raise ValueError(f"potentials must list some of {POTENTIALS}: {self.potentials!r}.")
        for name in self.potentials:
            check_option(name, "Each of potentials", POTENTIALS)

    def fit(self, X: ResponsesLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the weights of the potentials.

        Parameters
        ----------
        X : list of PoseletResponse, or array-like of shape (n_samples, n_features)
            The output of `PoseletBank.fit_transform`, or a plain matrix.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Multiplies `C` for each sample. Give the bank the same weights.

        Returns
        -------
        LatentPoseClassifier
            The fitted classifier.
        """
        self._check_parameters()
        for stale in ("n_features_in_", "feature_names_in_", "_withheld_method"):
            self.__dict__.pop(stale, None)
        if holds_responses(X):
            samples = check_responses(X)
        else:
            samples, y = validate_data(self, X, y, dtype=np.float64)
        classes, actions = check_labels(y, len(samples))
        weights = check_weights(sample_weight, len(samples))
        with np.errstate(divide="ignore"):  # A class may have no weight at all.
            class_weights = compute_class_weight(
                self.class_weight, classes=classes, y=classes[actions], sample_weight=weights
            )
        weights = weights * np.nan_to_num(class_weights, posinf=0)[actions]
        rows = TrainingRows.of_samples(actions, len(classes), weights=weights)

        with single_blas_thread():
            if isinstance(samples, list):
                self._fit_responses(samples, classes, rows)
            else:
                self._fit_matrix(samples, rows)
        self.classes_ = classes
        return self

    def _fit_matrix(self, X: np.ndarray, rows: TrainingRows) -> None:
        folds = rows.folds(_N_CALIBRATION_FOLDS)
        left_out = np.zeros((len(rows), rows.n_classes))
        for fold in np.unique(folds):
            kept = np.flatnonzero(folds != fold)
            weights = self._solve(matrix_problem(X[kept], rows.take(kept), self.C))
            left_out[folds == fold] = X[folds == fold] @ weights[:, :-1].T + weights[:, -1]
        self._calibrate(left_out, rows, left_out.max(axis=1), np.zeros(len(X), dtype=bool))

        weights = self._solve(matrix_problem(X, rows, self.C))
        self.coef_, self.intercept_ = weights[:, :-1], weights[:, -1]
        self.vote_shares_ = np.array([1.0, 0.0])
        self._set_potentials(None)

    def _fit_responses(
        self, responses: list[PoseletResponse], classes: np.ndarray, rows: TrainingRows
    ) -> None:
        responses, rows = with_mirror_images(responses, classes, rows)
        features = PoseFeatures(responses[0].layout, tuple(self.potentials), self.bins, classes)
        self.vote_shares_ = choose_vote_shares(features, responses, rows)
        problem = pose_problem(
            features,
            responses,
            self.vote_shares_,
            rows,
            C=self.C,
            shrink_to=self.shrink_to,
            n_jobs=self.n_jobs,
        )
        linear, pose_weights = np.split(self._solve(problem), [problem.X.shape[1]], axis=1)
        self.coef_, self.intercept_ = GLOBAL_UNIT * linear[:, :-1], GLOBAL_UNIT * linear[:, -1]
        self._set_potentials(features.layout, features.unpack(pose_weights))
        # The bank has scored each of these responses with models that did not see it.
        scores = self._best_poses(responses, classes).scores
        is_blank = np.array([response.is_blank for response in responses])
        self._calibrate(scores, rows, familiarity(responses, scores), is_blank)

    def _solve(self, problem: Problem) -> np.ndarray:
        rng = check_random_state(self.random_state)
        solution = solve(
            problem, max_iter=self.max_iter, tol=self.tol, rng=rng, verbose=self.verbose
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

    def _set_potentials(
        self, layout: PoseletLayout | None, potentials: Sequence[np.ndarray] = ()
    ) -> None:
        self.layout_ = layout
        if layout is None:
            self.appearance_ = self.pairwise_ = self.root_ = self._search = None
        else:
            self.appearance_, self.pairwise_, self.root_ = potentials
            self._search = PoseSearch.prepare(layout.parents, layout.part_starts, *potentials)

    def _best_poses(self, X: ResponsesLike, classes: np.ndarray) -> Poses:
        if self._search is None or self.layout_ is None:
            raise ValueError("This classifier was fitted on a plain array, not on responses.")
        responses = check_responses(X, self.layout_)
        poses = search_all(self._search, responses, may_flip(self.layout_, classes), self.n_jobs)
        whole, pooled = bank_scores(responses)
        votes = self.vote_shares_[0] * whole + self.vote_shares_[1] * pooled.sum(axis=1)
        votes = np.einsum("nd,cd->nc", votes, self.coef_) + self.intercept_
        return poses._replace(scores=poses.scores + votes)

    def best_poses(self, X: Sequence[PoseletResponse]) -> Poses:
        """Find each action's best pose.

        Parameters
        ----------
        X : list of PoseletResponse
            The output of the same `PoseletBank` as in `fit`.

        Returns
        -------
        named tuple
            `scores` and the index into a response's `placements` (n_samples, n_classes), and each
            part's `poselets`, their `cells`, numbered row by row, and their `part_scores`
            (n_samples, n_classes, n_parts).
        """
        check_is_fitted(self)
        return self._best_poses(X, self.classes_)

    def _scores(self, X: ResponsesLike) -> np.ndarray:
        check_is_fitted(self)
        if self.layout_ is not None or holds_responses(X):
            return self._best_poses(X, self.classes_).scores
        matrix = validate_data(self, X, dtype=np.float64, reset=False)
        with single_blas_thread():
            return matrix @ self.coef_.T + self.intercept_

    def _familiarity(self, X: ResponsesLike, scores: np.ndarray) -> np.ndarray:
        if self.layout_ is None:
            return scores.max(axis=1)
        return familiarity(check_responses(X), scores)

    def __skaction_state__(self) -> State:
        if not hasattr(self, "classes_"):
            return {}
        state = {
            "classes": self.classes_,
            "coef": self.coef_,
            "intercept": self.intercept_,
            "sharpness": self.sharpness_,
            "objective_history": self.objective_history_,
            "vote_shares": self.vote_shares_,
            **common_state(self),
        }
        if self.left_out_ is not None:
            state.update(self.left_out_.state())
        if self.layout_ is not None:
            state.update(appearance=self.appearance_, pairwise=self.pairwise_, root=self.root_)
            state.update(self.layout_.state())
        return state

    def __skaction_restore__(self, state: StoredState) -> None:
        restore_common(self, state)
        self.classes_ = state.labels("classes")
        n = len(self.classes_)
        if "layout.classes" in state:
            layout = PoseletLayout.restore(state)
            (n_rows, n_columns), n_inputs = layout.grid, len(layout.classes)
            shapes = {
                "appearance": (n, 2, len(layout.poselet_part)),
                "pairwise": (n, len(layout.parents), 2 * n_rows - 1, 2 * n_columns - 1),
                "root": (n, n_rows, n_columns),
            }
            potentials = [state.array(name, shape, float) for name, shape in shapes.items()]
            self._set_potentials(layout, potentials)
        else:
            n_inputs = self.n_features_in_
            self._set_potentials(None)
        self.coef_ = state.array("coef", (n, n_inputs), float)
        self.intercept_ = state.array("intercept", (n,), float)
        self.vote_shares_ = state.array("vote_shares", (2,), float, low=0, high=1)
        self.left_out_ = LeftOut.restore(state, n)
        self.sharpness_ = state.number("sharpness", low=0)
        self.objective_history_ = state.array("objective_history", (None,), float)
        self.n_iter_ = len(self.objective_history_) - 1
