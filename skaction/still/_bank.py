"""The transformer from images to poselet responses."""

from numbers import Integral
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from skaction._cache import SampleTransformerMixin
from skaction._checks import (
    RandomStateLike,
    check_at_least,
    check_groups,
    check_labels,
    check_option,
    check_weights,
    make_generator,
)
from skaction._learn.mirror import Mirror, check_mirror
from skaction._learn.rows import TrainingRows, usable_groups
from skaction._parallel import single_blas_thread
from skaction._state import THUMBNAILS, State, Storable, StoredState
from skaction._types import ImagesLike
from skaction.features import PatchFeatures
from skaction.features._base import FeaturesLike, as_features, unfitted_copy
from skaction.io import Person, check_images
from skaction.io._validation import MIN_SIDE
from skaction.still._fitting import BankFitter
from skaction.still._joints import JointEstimator
from skaction.still._pictures import template_image
from skaction.still._response import PoseletResponse
from skaction.still._scorer import PersonScorer
from skaction.still._skeleton import Skeleton, check_joints, check_supervision
from skaction.still._whole_image import METHODS


class PoseletBank(SampleTransformerMixin, Storable):
    """Learn poselets, and score them and the whole image, as Yang, Wang and Mori (2010).

    Each person is found, stretched to one size and turned into a dense map of features. For
    each part of the body, the training images of an action are clustered by that part's joints,
    or by its appearance where there are none. Each cluster is a *poselet*, with a linear
    detector. A response holds every detector's score at every place, and a score for each
    action from the whole image.

    ``fit_transform(X, y)`` differs from ``fit(X, y).transform(X)``: it scores each image
    with models that have not seen it, so that the next step learns from realistic scores.

    Parameters
    ----------
    features : object, default=None
        Maps an RGB picture to an array (rows, columns, channels): a `PatchFeatures`,
        `HOGFeatures` or `BackboneFeatures`, or any callable. `None` is ``PatchFeatures()``.
    skeleton : Skeleton, default=None
        The joints, parts and tree. `None` is the paper's star of four parts, on the 14
        joints of LSP or the 17 of COCO.
    n_poselets : int, default=None
        Most poselets per part, shared among the actions. `None` is two for each action, but from
        16 to 32.
    min_members : int, default=6
        A cluster of fewer pictures is dropped, unless it is the largest of its action.
    margin : float, default=0.15
        Share of the picture by which a part's window exceeds the usual extent of its joints.
    detector : {"lda", "svm"}, default="lda"
        Linear discriminants with one background covariance, or the paper's linear SVMs
        with negatives from other actions.
    location_weight : float, default=0.5
        Weight in a poselet's score of the log-probability of its place. The paper has none.
    whole_image : {"auto", "linear", "rbf", "svm"}, default="auto"
        Model of the whole image: ridge regression, the same with an RBF kernel, or the
        paper's linear SVM. "auto" is "rbf" for up to 2,048 features and 4,096 pictures,
        and else "linear".
    alpha : float, default=0.2
        Penalty of the whole-image model, whose features have a total variance of 1.
    context : float, default=0.25
        Share of a `Person`'s box to add on each side, as far as the image reaches.
    search : "auto" or bool, default="auto"
        Whether to look for the person. Blank borders are then ignored, a close-up of the person
        is described beside the scene, and poselets are searched in both and in the close-up's
        mirror image. "auto" is `True`, but without the close-up for `BackboneFeatures`.
    grey : "auto" or bool, default="auto"
        Whether to train a second model of the whole image, without colour, for grey photos.
        "auto" is `True`, but not with `BackboneFeatures`.
    joint_maps : bool, default=True
        Whether joints also teach a map of where each joint lies. Where the features around
        those estimates tell the actions apart, they become the parts' scores.
    mirror : "auto", bool or dict, default="auto"
        Whether to train on mirror images too. `True` keeps their labels, and a dict such as
        ``{"left": "right"}`` swaps its pairs. "auto" mirrors every action but those
        that look like each other's mirror image, and none with `BackboneFeatures`.
    require_joints : bool, default=False
        Whether `fit` refuses to go on without joints.
    n_jobs : int, default=None
        Number of workers. `None` means 1 and -1 all cores.
    random_state : int, RandomState or None, default=None
        Seeds the features, the clusters, the negatives and the folds.
    verbose : int, default=0
        Whether to show progress bars.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    supervision_ : {"joints", "partial", "appearance"}
        Whether the parts of all, some or none of the images were placed by joints.
    features_ : object
        The fitted copy of `features`.
    skeleton_ : Skeleton
        The skeleton in use.
    layout_ : PoseletLayout
        Each poselet's part and action, and which actions were mirrored.
    templates_ : list of ndarray of shape (height, width, channels)
        Each poselet's detector.
    template_images_ : list of 2-D ndarray
        A picture of each template, in 0..1.
    member_patches_ : list of ndarray of shape (n_patches, height, width, 3)
        Thumbnails of up to five members of each poselet, at most 40 pixels a side. A stored
        model has none, unless it was saved with ``thumbnails=True``.
    n_members_ : ndarray of shape (n_poselets,)
        Number of pictures, mirror images included, in each poselet.
    scorer_, joint_estimator_ : object
        The fitted maps from a person to a response and, with joints but no `joint_maps`, from
        that to joints.

    See Also
    --------
    LatentPoseClassifier : The next step of a still-image model.
    PoseletActivations : Responses as a plain matrix, for any other estimator.
    PatchFeatures, HOGFeatures, BackboneFeatures : The choices for `features`.

    References
    ----------
    W. Yang, Y. Wang and G. Mori, "Recognizing human actions from still images with latent
    poses", CVPR 2010.

    Examples
    --------
    >>> from skaction import PoseletBank
    >>> from skaction.datasets import make_stills
    >>> stills = make_stills(n_people=4, random_state=0)
    >>> bank = PoseletBank(random_state=0).fit(stills.data, stills.target, joints=stills.joints)
    >>> bank.supervision_
    'joints'
    >>> bank.transform(stills.data[:1])[0].maps.shape
    (20, 15, 10)
    """

    __metadata_request__fit: ClassVar[dict] = {
        "joints": True,
        "sample_weight": True,
        "groups": True,
    }

    def __init__(
        self,
        features: FeaturesLike | None = None,
        *,
        skeleton: Skeleton | None = None,
        n_poselets: int | None = None,
        min_members: int = 6,
        margin: float = 0.15,
        detector: str = "lda",
        location_weight: float = 0.5,
        whole_image: str = "auto",
        alpha: float = 0.2,
        context: float = 0.25,
        search: bool | str = "auto",
        grey: bool | str = "auto",
        joint_maps: bool = True,
        mirror: Mirror = "auto",
        require_joints: bool = False,
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: int = 0,
    ) -> None:
        self.features = features
        self.skeleton = skeleton
        self.n_poselets = n_poselets
        self.min_members = min_members
        self.margin = margin
        self.detector = detector
        self.location_weight = location_weight
        self.whole_image = whole_image
        self.alpha = alpha
        self.context = context
        self.search = search
        self.grey = grey
        self.joint_maps = joint_maps
        self.mirror = mirror
        self.require_joints = require_joints
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.one_d_array = tags.input_tags.string = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _check_parameters(self) -> None:
        if self.features is not None:
            as_features(self.features)
        if not isinstance(self.skeleton, Skeleton | None):
            raise ValueError(f"skeleton must be a Skeleton or None, got {self.skeleton!r}.")
        check_option(self.detector, "detector", ("lda", "svm"))
        check_option(self.whole_image, "whole_image", METHODS)
        for name in ("search", "grey"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                check_option(getattr(self, name), f"{name}, unless it is a bool,", ("auto",))
        check_scalar(self.joint_maps, "joint_maps", (bool, np.bool_))
        if self.n_poselets is not None:
            check_scalar(self.n_poselets, "n_poselets", Integral, min_val=1)
        check_scalar(self.min_members, "min_members", Integral, min_val=1)
        for name, low in (("margin", 0), ("location_weight", 0), ("context", 0), ("alpha", 1e-4)):
            check_at_least(getattr(self, name), name, low)

    def fit(
        self,
        X: ImagesLike,
        y: ArrayLike,
        joints: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn the features, the poselets and the whole-image model.

        Parameters
        ----------
        X : list of str, Path, ndarray or Person
            One image of one person per sample.
        y : array-like of shape (n_samples,)
            The labels.
        joints : array-like of shape (n_samples, n_joints, 2), default=None
            (x, y) in pixels of the source image, NaN where unknown. Except with 14 joints,
            a third column of 0 also means unknown.
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each image counts in the detectors and the whole-image model.
        groups : array-like of shape (n_samples,), default=None
            The person or photographer of each image. `fit_transform` then scores an image with
            models that have not seen its group, which makes the next step honest about a
            stranger.

        Returns
        -------
        PoseletBank
            The fitted bank.
        """
        self.fit_transform(X, y, joints, sample_weight, groups)
        return self

    def fit_transform(
        self,
        X: ImagesLike,
        y: ArrayLike | None = None,
        joints: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> list[PoseletResponse]:
        """Fit, and return each image's response from models trained without it.

        Parameters
        ----------
        X, y, joints, sample_weight, groups
            As in `fit`.

        Returns
        -------
        list of PoseletResponse
            One per sample, with the response to its mirror image where that was used.
        """
        self._check_parameters()
        people = check_images(X, MIN_SIDE)
        classes, actions = check_labels(y, len(people))
        joints, skeleton = check_joints(joints, len(people), self.skeleton)
        supervision = check_supervision(joints, skeleton)
        if self.require_joints and supervision == "appearance":
            raise ValueError(
                "This PoseletBank needs joints: fit(X, y, joints=joints), or in a Pipeline "
                "fit(X, y, poseletbank__joints=joints). PoseletBank() works without them."
            )
        check_mirror(self.mirror, classes)
        groups = usable_groups(check_groups(groups, len(people)), np.arange(len(people)), actions)
        weights = check_weights(sample_weight, len(people))
        rows = TrainingRows.of_samples(actions, len(classes), groups, weights)
        with single_blas_thread():
            responses = self._fit(people, classes, rows, joints, skeleton)
        self.supervision_ = supervision
        return self._watch_files(responses, people)

    def _fit(
        self,
        people: list[Person],
        classes: np.ndarray,
        rows: TrainingRows,
        joints: np.ndarray,
        skeleton: Skeleton,
    ) -> list[PoseletResponse]:
        fitter = BankFitter(
            features=PatchFeatures() if self.features is None else unfitted_copy(self.features),
            skeleton=skeleton,
            n_poselets=self.n_poselets or int(np.clip(2 * len(classes), 16, 32)),
            min_members=self.min_members,
            margin=self.margin,
            detector=self.detector,
            location_weight=self.location_weight,
            whole_image=self.whole_image,
            alpha=self.alpha,
            context=self.context,
            search=self.search,
            grey=self.grey,
            joint_maps=self.joint_maps,
            mirror=self.mirror,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            rng=make_generator(self.random_state),
        )
        fitted = fitter.fit(people, classes, rows, joints)
        self._set_scorer(fitted.scorer)
        self.joint_estimator_ = fitted.joint_estimator
        self.n_members_, self.member_patches_ = fitted.n_members, fitted.member_patches
        return fitted.responses

    def _set_scorer(self, scorer: PersonScorer) -> None:
        """Keep the scorer, and the attributes that follow from it."""
        self.scorer_, self.layout_, self.skeleton_ = scorer, scorer.layout, scorer.skeleton
        self.features_ = scorer.reader.features
        self.classes_ = scorer.layout.classes.copy()
        self.templates_ = [template for part in scorer.templates for template in part]
        self.template_images_ = []
        for template in self.templates_:
            if scorer.projection is not None:
                template = template @ scorer.projection.axes.T
            self.template_images_.append(template_image(template, as_features(self.features_)))

    def transform(self, X: ImagesLike) -> list[PoseletResponse]:
        """Score every poselet and the whole image.

        Parameters
        ----------
        X : list of str, Path, ndarray or Person
            One image of one person per sample.

        Returns
        -------
        list of PoseletResponse
            One per sample.
        """
        check_is_fitted(self)
        return self.scorer_.respond_to_all(check_images(X, MIN_SIDE), self.n_jobs, self.verbose)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Name the scores of a response: each poselet's map, then the whole image's.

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
        if not hasattr(self, "scorer_"):
            return {}
        state = self.scorer_.state()
        state.update(supervision=self.supervision_, n_members=self.n_members_)
        if self.joint_estimator_ is not None:
            state.update(self.joint_estimator_.state())
        for poselet, patches in enumerate(self.member_patches_):
            state[f"{THUMBNAILS}{poselet}"] = patches
        return state

    def __skaction_restore__(self, state: StoredState) -> None:
        self._set_scorer(PersonScorer.restore(state))
        self.supervision_ = state.value("supervision", str)
        self.n_members_ = state.array("n_members", (len(self.templates_),), np.intp, low=0)
        self.joint_estimator_ = None
        if "joints.weights" in state:
            n_joints = len(self.skeleton_.joints)
            self.joint_estimator_ = JointEstimator.restore(state, self.layout_, n_joints)
        self.member_patches_ = []
        for poselet, template in enumerate(self.templates_):
            patches = np.empty((0, *template.shape[:2], 3), np.uint8)
            if (name := f"{THUMBNAILS}{poselet}") in state:
                patches = state.array(name, (None, None, None, 3), np.uint8, may_be_empty=True)
            self.member_patches_.append(patches)
