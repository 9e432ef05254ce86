"""See why a fitted model decided: evidence and poses for photos, maps and curves for clips."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from skaction._learn.suspects import find_suspects
from skaction._model import find_classifier, find_steps
from skaction._types import ClipLike, ImagesLike
from skaction.io._samples import naming_file
from skaction.motion import _explain as motion
from skaction.motion._model import VideoModel
from skaction.still import LatentPoseClassifier, PoseletBank
from skaction.still import _explain as still

__all__ = [
    "evidence_maps",
    "frame_probabilities",
    "latent_poses",
    "probability_maps",
    "suspect_samples",
]


def _explainer(model: BaseEstimator, X: ImagesLike) -> still.Explainer:
    steps = find_steps(model, PoseletBank, LatentPoseClassifier)
    winners = np.searchsorted(steps.classes, model.predict(X)) if steps.has_own_say else None
    return still.Explainer(steps, steps.prepare(X), winners)


def evidence_maps(model: BaseEstimator, X: ImagesLike) -> Bunch:
    """Map where in each photo the label gains its lead over the runner-up.

    Parameters
    ----------
    model : estimator
        A fitted still-image Pipeline, also inside a search or calibration wrapper.
    X : list of str, Path, ndarray or Person
        The images.

    Returns
    -------
    Bunch
        labels, runners_up : ndarray of shape (n,)
            The best class, even where `reject` makes the answer "unknown", and the next.
        evidence : ndarray of shape (n, 48, 48)
            Positive where the picture speaks for the label, and negative for the runner-up.
        extent : ndarray of shape (n, 4)
            What each map covers: the whole photo, or a `Person`'s box with its context. It is
            ``(left, right, bottom, top)`` in the source's pixels, as `imshow` takes it.
        constants : ndarray of shape (n,)
            The lead that the label has whatever the picture shows. With the sum of the map, it
            is the difference between the two classes' scores.
        probabilities : ndarray of shape (n, 2)
            The classifier's, of the label and of the runner-up.

    See Also
    --------
    latent_poses : The parts and joints.
    skaction.display.LatentPoseDisplay : Draws both.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skaction import LatentPoseClassifier, PoseletBank
    >>> from skaction.datasets import make_stills
    >>> stills = make_stills(n_people=4, random_state=0)
    >>> model = make_pipeline(PoseletBank(), LatentPoseClassifier()).fit(stills.data, stills.target)
    >>> evidence_maps(model, stills.data[:3]).evidence.shape
    (3, 48, 48)
    """
    return _explainer(model, X).evidence_maps()


def latent_poses(model: BaseEstimator, X: ImagesLike) -> Bunch:
    """Find the pose by which the model explains each image.

    Parameters
    ----------
    model : estimator
        A fitted still-image Pipeline, also inside a search or calibration wrapper.
    X : list of str, Path, ndarray or Person
        The images.

    Returns
    -------
    Bunch
        Places are in the pixels of each source image.

        labels : ndarray of shape (n,)
            The predictions.
        boxes : ndarray of shape (n, n_parts, 4)
            Each part's ``(x0, y0, x1, y1)``.
        poselets, poselet_actions, scores : ndarray of shape (n, n_parts)
            The poselet that each part chose, the action it was learned from, and the part's
            term in the predicted action's score.
        contributions : ndarray of shape (n, n_parts + 1)
            What each part, and last the whole image, adds to the predicted action's lead over
            the mean of the others.
        joints : ndarray of shape (n, n_joints, 2)
            ``(x, y)``; NaN if the bank was fitted without joints.
        person_boxes : ndarray of shape (n, 4)
            The look in which the pose was found: the close-up of the person, or the scene.
        scale : ndarray of shape (n,)
            Source pixels per working pixel in that look.
        flipped : ndarray of shape (n,)
            Whether the poselets matched its mirror image best. Boxes and joints are those of the
            photo as it is, so an arm then has a poselet of the other arm.
        part_names, limbs : tuple
            The parts, numbered where no joints taught them, and the pairs of joints to connect.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skaction import LatentPoseClassifier, PoseletBank
    >>> from skaction.datasets import make_stills
    >>> stills = make_stills(n_people=4, random_state=0)
    >>> model = make_pipeline(PoseletBank(), LatentPoseClassifier())
    >>> model = model.fit(stills.data, stills.target, poseletbank__joints=stills.joints)
    >>> latent_poses(model, stills.data[:3]).joints.shape
    (3, 14, 2)
    """
    return _explainer(model, X).latent_poses()


def suspect_samples(model: BaseEstimator) -> Bunch:
    """List the training samples that a model doubts, for photos and clips alike.

    Nothing is read or fitted again: `fit` has scored each sample with models that had not seen it.

    Parameters
    ----------
    model : estimator
        A fitted classifier of either system, or a Pipeline or search that holds one.

    Returns
    -------
    Bunch
        Arrays with one entry for each suspect, in the order of the reasons and then the most
        doubtful first. `pandas.DataFrame` takes it.

        indices : ndarray of int
            Places in the `X` of `fit`.
        reasons : ndarray of str
            "empty" for a blank photo or a clip without motion; "unusual" for one that resembles
            no class; "mislabelled" where another class is far more probable than its own.
        labels, suggestions : ndarray
            The label that the sample was given, and the most probable one.
        probabilities : ndarray of float
            The probability of the label that it was given.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction import LatentPoseClassifier
    >>> X = np.repeat([[-1.0], [1.0]], 30, axis=0)
    >>> y = np.repeat(["sit", "run"], 30)
    >>> y[7] = "run"
    >>> suspects = suspect_samples(LatentPoseClassifier(random_state=0).fit(X, y))
    >>> suspects.indices.tolist(), suspects.suggestions.tolist()
    ([7], ['sit'])
    """
    check_is_fitted(model)
    classifier = find_classifier(model)
    if getattr(classifier, "left_out_", None) is None:
        raise ValueError(
            f"This {type(classifier).__name__} has no scores of left-out training samples. It "
            "takes a HistogramBayesClassifier or LatentPoseClassifier fitted by this version."
        )
    return find_suspects(classifier.left_out_, model.classes_)


def probability_maps(model: BaseEstimator, clip: ClipLike) -> Bunch:
    """Map where and when each class finds its evidence in a clip.

    Parameters
    ----------
    model : estimator
        A fitted video Pipeline, also inside a search or calibration wrapper.
    clip : str, Path, ndarray or Clip
        The clip. A result of more than 8 GiB is refused.

    Returns
    -------
    Bunch
        There is one map for each analysed frame, with one pixel for each cell.

        probabilities : ndarray of shape (T, h, w, n_classes)
            The clip's probabilities if all its points were like this one, which for the paper's
            model is Bayes' rule at that pixel. They are the priors where nothing moves.
        evidence : ndarray of shape (T, h, w, n_classes)
            The share of each point that `predict` used. Its sum over a clip is exactly the
            logit, less the log prior, or with ``pooling="mean"`` the probability.
        motion_evidence, appearance_evidence : ndarray of shape (T, h, w, n_classes)
            The two cues, whose sum is `evidence`. Appearance is judged as a whole, and lies evenly
            on what moves.
        is_moving : ndarray of shape (T, h, w)
            The cells that count as moving.
        times : ndarray of shape (T,)
            Seconds in the source.
        extent : tuple of 4 ints
            ``(left, right, bottom, top)`` in the source's pixels, as `imshow` takes it.
        classes, label
            The labels, and the one that `model` predicts.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skaction import HistogramBayesClassifier, MotionEnergyTransformer
    >>> from skaction.datasets import make_walking
    >>> walking = make_walking(n_people=2, n_repeats=1, random_state=0)
    >>> model = make_pipeline(MotionEnergyTransformer(), HistogramBayesClassifier(random_state=0))
    >>> maps = probability_maps(model.fit(walking.data, walking.target), walking.data[2])
    >>> str(maps.classes[maps.evidence.sum(axis=(0, 1, 2)).argmax()])
    'left'
    """
    parts = VideoModel.inside(model)
    with naming_file(clip):
        maps = motion.probability_maps(parts, parts.as_clip(clip))
    if parts.steps.has_own_say:
        maps.label = model.predict([clip])[0]
    return maps


def frame_probabilities(model: BaseEstimator, clip: ClipLike) -> Bunch:
    """Compute each class's probability through a clip, from one analysed frame at a time.

    Parameters
    ----------
    model : estimator
        A fitted video Pipeline, also inside a search or calibration wrapper.
    clip : str, Path, ndarray or Clip
        The clip or recording, of any length.

    Returns
    -------
    Bunch
        probabilities : ndarray of shape (T, n_classes)
            The priors where nothing moves.
        times : ndarray of shape (T,)
            Seconds in the source.
        activity : ndarray of shape (T,)
            The motion energy at each frame's liveliest place, or 0 if nothing moves.
        classes : ndarray of shape (n_classes,)
            The labels.
    """
    parts = VideoModel.inside(model)
    with naming_file(clip):
        return motion.frame_probabilities(parts, parts.as_clip(clip))
