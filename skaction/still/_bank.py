"""The transformer from images to poselet responses."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar

import joblib
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from skaction._cache import track_files
from skaction._checks import check_labels, check_option, make_generator
from skaction._mirror import check_mirror
from skaction._parallel import map_samples, map_tasks, single_blas_thread
from skaction._ridge import stratified_ranks
from skaction.io import Crop, Person, check_images
from skaction.io._validation import MIN_SIDE
from skaction.still._detectors import score_maps
from skaction.still._joints import fit_joint_estimator
from skaction.still._pictures import member_patches, template_image
from skaction.still._poselets import Part, fit_part, has_part
from skaction.still._responder import Responder
from skaction.still._response import PoseletLayout, PoseletResponse
from skaction.still._skeleton import Skeleton, check_joints
from skaction.still._training import (
    TrainingViews,
    check_same_shapes,
    choose_mirror,
    fit_features,
    joints_of_views,
    learn_projection,
    project,
)
from skaction.still._views import read_views
from skaction.still._whole_image import fit_whole_image


class PoseletBank(TransformerMixin, BaseEstimator):
    """Learn poselets, and score them and the whole image, as Yang, Wang and Mori (2010).

    Each person is stretched to one size and turned into a dense map of features. For each
    part of the body, the training images of an action are clustered by that part's joints,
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
    n_poselets : int, default=32
        Most poselets per part, shared among the actions.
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
    alpha : float, default=0.5
        Penalty of the whole-image model, whose features have a total variance of 1.
    context : float, default=0.25
        Share of a `Person`'s box to add on each side, as far as the image reaches.
    mirror : "auto", bool or dict, default="auto"
        Whether to train on mirror images too. `True` keeps their labels, and a dict such as
        ``{"left": "right"}`` swaps its pairs. "auto" mirrors only the actions whose mirror
        images still look like them, and none with `BackboneFeatures`.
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
        Thumbnails of up to five members of each poselet, at most 40 pixels a side.
    n_members_ : ndarray of shape (n_poselets,)
        Number of pictures, mirror images included, in each poselet.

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

    __metadata_request__fit: ClassVar[dict] = {"joints": True}

    def __init__(
        self,
        features: Any = None,
        *,
        skeleton: Skeleton | None = None,
        n_poselets: int = 32,
        min_members: int = 6,
        margin: float = 0.15,
        detector: str = "lda",
        location_weight: float = 0.5,
        whole_image: str = "auto",
        alpha: float = 0.5,
        context: float = 0.25,
        mirror: bool | str | Mapping = "auto",
        require_joints: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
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
        features = self.features
        is_usable = features is None or callable(features) or hasattr(features, "describe")
        if not is_usable or isinstance(features, type):
            raise ValueError(
                "features must map a picture to an array, as PatchFeatures(), HOGFeatures() "
                f"and BackboneFeatures(name) do. Got {features!r}."
            )
        if not isinstance(self.skeleton, Skeleton | None):
            raise ValueError(f"skeleton must be a Skeleton or None, got {self.skeleton!r}.")
        check_mirror(self.mirror)
        check_option(self.detector, "detector", ("lda", "svm"))
        check_option(self.whole_image, "whole_image", ("auto", "linear", "rbf", "svm"))
        check_scalar(self.n_poselets, "n_poselets", Integral, min_val=1)
        check_scalar(self.min_members, "min_members", Integral, min_val=1)
        for name, low in (("margin", 0), ("location_weight", 0), ("context", 0), ("alpha", 1e-4)):
            if not low <= check_scalar(getattr(self, name), name, Real) < np.inf:
                raise ValueError(f"{name} must be at least {low}, got {getattr(self, name)}.")

    def _check_supervision(self, joints: np.ndarray, skeleton: Skeleton) -> str:
        is_placed = np.array([has_part(joints, part) for part in skeleton.parts.values()])
        if self.require_joints and not is_placed.any():
            raise ValueError(
                "This PoseletBank needs joints: fit(X, y, joints=joints), or in a Pipeline "
                "fit(X, y, poseletbank__joints=joints). PoseletBank() works without them."
            )
        for name, placed in zip(skeleton.parts, is_placed, strict=True):
            if not placed.any() and name not in (skeleton.regions or {}):
                raise ValueError(f"The part {name!r} has no joints, nor a region in the skeleton.")
        return "joints" if is_placed.all() else "partial" if is_placed.any() else "appearance"

    def fit(self, X: Any, y: Any, joints: Any = None) -> "PoseletBank":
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

        Returns
        -------
        PoseletBank
            The fitted bank.
        """
        self.fit_transform(X, y, joints)
        return self

    def fit_transform(self, X: Any, y: Any = None, joints: Any = None) -> list[PoseletResponse]:
        """Fit, and return each image's response from models trained without it.

        Parameters
        ----------
        X, y, joints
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
        supervision = self._check_supervision(joints, skeleton)
        if isinstance(self.mirror, Mapping):
            choose_mirror(self.mirror, classes, actions, [], actions)  # Fails before the long work.
        rng = make_generator(self.random_state)
        with single_blas_thread():
            responses = self._fit(people, classes, actions, joints, skeleton, rng)
        self.classes_, self.skeleton_, self.supervision_ = classes, skeleton, supervision
        return track_files(responses, people)

    def _fit(
        self,
        people: list[Person],
        classes: np.ndarray,
        actions: np.ndarray,
        joints: np.ndarray,
        skeleton: Skeleton,
        rng: np.random.Generator,
    ) -> list[PoseletResponse]:
        ranks = stratified_ranks(actions, rng)
        features, size = fit_features(self.features, people, self.context, ranks, rng)
        is_cheap = not getattr(features, "expensive", False)
        is_wanted = isinstance(self.mirror, Mapping) or bool(self.mirror)
        may_mirror = is_cheap if isinstance(self.mirror, str) else is_wanted
        read = partial(read_views, features, size, self.context, may_mirror)
        crops, described = map(
            list, zip(*self._map(map_samples, read, people, "Features"), strict=True)
        )
        check_same_shapes(described)

        partners = choose_mirror(self.mirror, classes, actions, described, ranks)
        mirrored = np.flatnonzero(partners[actions] >= 0)
        images = np.r_[np.arange(len(people)), mirrored]
        used = [sample[0] for sample in described] + [described[i][1] for i in mirrored]
        shape, sizes, projection = used[0].dense.shape, used[0].sizes, learn_projection(used, rng)
        views = TrainingViews(
            maps=np.stack([project(view.dense, projection) for view in used]),
            images=images,
            ranks=ranks[images],
            actions=np.r_[actions, partners[actions[mirrored]]],
            joints=joints_of_views(joints, crops, mirrored, skeleton),
        )
        descriptors = np.stack([view.descriptor for view in used])
        del described, used
        whole_image, action_scores = fit_whole_image(
            self.whole_image, descriptors, sizes, views.actions, views.ranks, self.alpha
        )
        del descriptors

        parts = self._fit_parts(views, skeleton, rng)
        biases = np.concatenate([part.biases for part in parts], axis=1)
        templates = [[part.templates[fold] for part in parts] for fold in range(len(biases))]
        maps = [
            score_maps(dense, templates[fold], biases[fold])
            for dense, fold in zip(views.maps, views.folds, strict=True)
        ]
        final = [t.copy() for t in templates[-1]], biases[-1].copy(), whole_image
        self._respond = Responder(features, size, self.context, shape, projection, *final)
        self.features_ = features
        self.layout_ = PoseletLayout(
            classes=classes.copy(),
            mirrored_classes=partners,
            part_names=tuple(skeleton.parts),
            parents=skeleton.parents,
            grid=(shape[0], shape[1]),
            poselet_part=np.repeat(np.arange(len(parts)), [len(part.actions) for part in parts]),
            poselet_action=np.concatenate([part.actions for part in parts]),
            fingerprint=joblib.hash([*final[:2], whole_image.weights, skeleton.parents]),
        )
        self._describe_poselets(parts, views, maps, crops)
        self._estimate_joints = fit_joint_estimator(parts, views.joints, maps, self.location_weight)

        responses = [
            PoseletResponse(own, scores, crops[image].box, self.layout_)
            for own, scores, image in zip(maps, action_scores, images, strict=True)
        ]
        for image, mirror in zip(mirrored, responses[len(people) :], strict=True):
            responses[image] = replace(responses[image], mirror=mirror)
        return responses[: len(people)]

    def _map(self, mapper: Any, function: Any, items: Any, description: str) -> list[Any]:
        return mapper(
            function, items, n_jobs=self.n_jobs, verbose=self.verbose, description=description
        )

    def _fit_parts(
        self, views: TrainingViews, skeleton: Skeleton, rng: np.random.Generator
    ) -> list[Part]:
        tasks = [
            (joints, (skeleton.regions or {}).get(name), int(rng.integers(2**31)))
            for name, joints in skeleton.parts.items()
        ]
        fit = partial(
            fit_part,
            views,
            n_poselets=self.n_poselets,
            min_members=self.min_members,
            margin=self.margin,
            detector=self.detector,
            location_weight=self.location_weight,
        )
        return self._map(map_tasks, fit, tasks, "Poselets")

    def _describe_poselets(
        self, parts: list[Part], views: TrainingViews, maps: list[np.ndarray], crops: list[Crop]
    ) -> None:
        def picture_of(view: int) -> np.ndarray:
            return crops[views.images[view]].pixels[:, :: 1 if view < len(crops) else -1]

        self.templates_ = [template for part in self._respond.templates for template in part]
        projection = self._respond.projection
        self.template_images_ = [
            template_image(t if projection is None else t @ projection[0].T, self.features_)
            for t in self.templates_
        ]
        self.n_members_ = np.concatenate([np.bincount(p.poselets + 1)[1:] for p in parts])
        self.member_patches_ = []
        for part, start in zip(parts, self.layout_.part_starts, strict=False):
            places = zip(maps, start + part.poselets, part.cells, strict=True)
            merit = np.array([scores[poselet, y, x] for scores, poselet, (y, x) in places])
            self.member_patches_ += member_patches(part, views.images, picture_of, merit)

    def transform(self, X: Any) -> list[PoseletResponse]:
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
        people = check_images(X, MIN_SIDE)
        if hasattr(self.features_, "load"):
            self.features_.load()
        results = self._map(map_samples, self._respond, people, "Responses")
        responses = (
            PoseletResponse(maps, scores, box, self.layout_) for maps, scores, box in results
        )
        return track_files(responses, people)
