"""From each action's score to probabilities, labels and "unknown"."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.extmath import softmax
from sklearn.utils.metaestimators import available_if

from skaction._learn.calibration import calibrate
from skaction._learn.familiarity import LeftOut, rejection_threshold, with_unknown
from skaction._learn.rows import TrainingRows
from skaction._state import offers
from skaction.still._potentials import TYPICAL_SHARPNESS
from skaction.still._response import PoseletResponse

ResponsesLike = Sequence[PoseletResponse] | ArrayLike

_STRANGENESS_COST = 1.0
_RARE_STRANGENESS, _RARE_STRANGENESS_COST = 0.4, 6.0  # Hardly one photo in a hundred has more.
_BLANK_COST = 10.0


def familiarity(responses: list[PoseletResponse], scores: np.ndarray) -> np.ndarray:
    """Return how much each picture resembles a training class, given the actions' scores."""
    strangeness = np.array([response.strangeness for response in responses])
    is_blank = np.array([response.is_blank for response in responses])
    costs = _STRANGENESS_COST * strangeness + _BLANK_COST * is_blank
    costs += _RARE_STRANGENESS_COST * np.maximum(strangeness - _RARE_STRANGENESS, 0)
    return scores.max(axis=1) - costs


class DecisionsMixin(ClassifierMixin, ABC):
    """The predicting methods of a classifier that can score each action."""

    reject: float
    classes_: np.ndarray
    left_out_: LeftOut | None

    @abstractmethod
    def _scores(self, X: ResponsesLike) -> np.ndarray:
        """Return the scores (n_samples, n_classes)."""

    @abstractmethod
    def _familiarity(self, X: ResponsesLike, scores: np.ndarray) -> np.ndarray:
        """Return how much each sample, which has these scores, resembles any class."""

    def _calibrate(
        self, scores: np.ndarray, rows: TrainingRows, familiar: np.ndarray, is_blank: np.ndarray
    ) -> None:
        """Fit the sharpness to left-out scores, and keep what they say of each sample."""
        shares = rows.shares * rows.has_peers
        self.sharpness_ = calibrate(scores, rows.actions, shares, TYPICAL_SHARPNESS).sharpness
        n = rows.samples.max() + 1  # Mirror images follow.
        is_known = rows.has_peers[:n]
        self.left_out_ = LeftOut(
            actions=rows.actions[:n],
            probabilities=np.where(
                is_known[:, None], softmax(scores[:n] * self.sharpness_), np.nan
            ),
            familiarity=np.where(is_known, familiar[:n], np.nan),
            is_empty=is_blank[:n],
        )

    @available_if(offers("predict_proba"))
    def predict_proba(self, X: ResponsesLike) -> np.ndarray:
        """Compute the probability of each class: the softmax of the scores times `sharpness_`.

        Parameters
        ----------
        X : list of PoseletResponse, or array-like of shape (n_samples, n_features)
            The same kind of input as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        return softmax(self._scores(X) * self.sharpness_)

    def decision_function(self, X: ResponsesLike) -> np.ndarray:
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
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def score_samples(self, X: ResponsesLike) -> np.ndarray:
        """Score how much each sample resembles any of the training classes.

        Parameters
        ----------
        X : list of PoseletResponse, or array-like of shape (n_samples, n_features)
            The same kind of input as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The best action's score, less a penalty for a picture unlike those of training.
        """
        return self._familiarity(X, self._scores(X))

    def predict(self, X: ResponsesLike) -> np.ndarray:
        """Return the action with the highest score.

        Parameters
        ----------
        X : list of PoseletResponse, or array-like of shape (n_samples, n_features)
            The same kind of input as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels; with `reject`, "unknown" for what resembles no class.
        """
        scores = self._scores(X)
        labels = self.classes_[scores.argmax(axis=1)]
        if self.reject == 0:
            return labels
        threshold = rejection_threshold(self.left_out_, self.reject)
        return with_unknown(labels, self._familiarity(X, scores) < threshold)
