"""The two papers' methods, as parameters of the same estimators."""

from joblib import Memory
from sklearn.pipeline import Pipeline, make_pipeline

from skaction._checks import RandomStateLike
from skaction.features import HOGFeatures
from skaction.motion import HistogramBayesClassifier, MotionEnergyTransformer
from skaction.still import LatentPoseClassifier, PoseletBank

__all__ = ["chomat1999", "yang2010"]


def chomat1999(
    *,
    memory: str | Memory | None = None,
    n_jobs: int | None = None,
    random_state: RandomStateLike = None,
) -> Pipeline:
    """Return the video Pipeline with the method of Chomat and Crowley (1999).

    Twelve motion energy measures at each moving pixel, one joint histogram per class, Bayes'
    rule per pixel and the mean of the posteriors.

    Parameters
    ----------
    memory : str or joblib.Memory, default=None
        Where the Pipeline caches its first step.
    n_jobs : int, default=None
        Number of workers. `None` means 1 and -1 all cores.
    random_state : int, RandomState or None, default=None
        Seed of both steps.

    Returns
    -------
    Pipeline
        An unfitted `MotionEnergyTransformer` and `HistogramBayesClassifier`.

    References
    ----------
    O. Chomat and J. L. Crowley, "Probabilistic recognition of activity using local appearance",
    CVPR 1999.
    """
    transformer = MotionEnergyTransformer(
        appearance=None,
        stabilise=False,
        zoom=False,
        measure="ratio",
        context=(),
        cell_size=1,
        step=1,
        max_points=40_000,
        compact=False,
        n_jobs=n_jobs,
    )
    classifier = HistogramBayesClassifier(
        cells="grid",
        bins=6,
        pooling="mean",
        alpha=1.0,
        mirror=False,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    return make_pipeline(transformer, classifier, memory=memory)


def yang2010(
    *,
    memory: str | Memory | None = None,
    n_jobs: int | None = None,
    random_state: RandomStateLike = None,
) -> Pipeline:
    """Return the still-image Pipeline with the method of Yang, Wang and Mori (2010).

    Poselets clustered from joints, a linear SVM on HOG for each, and a latent SVM over a
    star of four parts, whose penalty is centred on the detectors' own vote and not on zero
    (see `shrink_to`). It needs joints: ``fit(X, y, poseletbank__joints=joints)``.

    Parameters
    ----------
    memory : str or joblib.Memory, default=None
        Where the Pipeline caches its first step.
    n_jobs : int, default=None
        Number of workers. `None` means 1 and -1 all cores.
    random_state : int, RandomState or None, default=None
        Seed of both steps.

    Returns
    -------
    Pipeline
        An unfitted `PoseletBank` and `LatentPoseClassifier`.

    References
    ----------
    W. Yang, Y. Wang and G. Mori, "Recognizing human actions from still images with latent
    poses", CVPR 2010.
    """
    bank = PoseletBank(
        HOGFeatures(orientations=18, signed=True),
        n_poselets=16,
        margin=0.3,
        detector="svm",
        whole_image="svm",
        alpha=0.5,
        location_weight=0.0,
        search=False,
        grey=False,
        joint_maps=False,
        require_joints=True,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    classifier = LatentPoseClassifier(n_jobs=n_jobs, random_state=random_state)
    return make_pipeline(bank, classifier, memory=memory)
