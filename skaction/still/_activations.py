"""Responses as a plain matrix."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skaction._state import State, Storable, StoredState
from skaction.still._response import PoseletLayout, PoseletResponse, check_responses


class PoseletActivations(TransformerMixin, Storable):
    """Turn responses into a plain matrix, so that any estimator can follow `PoseletBank`.

    A row holds each poselet's best score anywhere in the image, followed by the whole-image
    score of each action.

    Attributes
    ----------
    layout_ : PoseletLayout
        The layout of the responses seen in `fit`.

    See Also
    --------
    LatentPoseClassifier : The paper's use of the responses.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> from skaction import PoseletActivations, PoseletBank
    >>> from skaction.datasets import make_stills
    >>> stills = make_stills(n_people=4, random_state=0)
    >>> model = make_pipeline(PoseletBank(), PoseletActivations(), LogisticRegression(C=0.01))
    >>> model.fit(stills.data, stills.target).predict_proba(stills.data).shape
    (20, 5)
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.one_d_array = False, True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def fit(self, X: Sequence[PoseletResponse], y: object = None) -> Self:
        """Note the layout of the responses.

        Parameters
        ----------
        X : list of PoseletResponse
            The output of a `PoseletBank`.
        y : None
            Ignored.

        Returns
        -------
        PoseletActivations
            The fitted transformer.
        """
        self.layout_ = check_responses(X)[0].layout
        return self

    def transform(self, X: Sequence[PoseletResponse]) -> np.ndarray:
        """Return one row per response.

        Parameters
        ----------
        X : list of PoseletResponse
            The output of the same `PoseletBank` as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_poselets + n_classes)
            The activations.
        """
        check_is_fitted(self)
        responses = check_responses(X, self.layout_)
        rows = [np.concatenate([r.maps.max(axis=(1, 2)), r.action_scores]) for r in responses]
        return np.array(rows, dtype=float)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Name each column by its poselet's part, action and index, or by its action.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of shape (n_poselets + n_classes,)
            The names.
        """
        check_is_fitted(self)
        return self.layout_.score_names

    def __skaction_state__(self) -> State:
        return self.layout_.state() if hasattr(self, "layout_") else {}

    def __skaction_restore__(self, state: StoredState) -> None:
        self.layout_ = PoseletLayout.restore(state)
