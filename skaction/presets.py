"""The two papers' methods, as parameters of the same estimators."""

from typing import Any

from sklearn.pipeline import Pipeline, make_pipeline

from skaction import motion, still
from skaction.motion import _paper as chomat
from skaction.still import _paper as yang

__all__ = ["chomat1999", "yang2010"]


def _pipeline(*steps: Any, memory: Any, **shared: Any) -> Pipeline:
    for step in steps:
        step.set_params(**{k: v for k, v in shared.items() if k in step.get_params()})
    return make_pipeline(*steps, memory=memory)


def chomat1999(
    *, memory: Any = None, n_jobs: int | None = None, random_state: Any = None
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
    """
    return _pipeline(
        motion.MotionEnergyTransformer(**chomat.TRANSFORMER),
        motion.HistogramBayesClassifier(**chomat.CLASSIFIER),
        memory=memory,
        n_jobs=n_jobs,
        random_state=random_state,
    )


def yang2010(
    *, memory: Any = None, n_jobs: int | None = None, random_state: Any = None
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
    """
    return _pipeline(
        still.PoseletBank(**yang.TRANSFORMER),
        still.LatentPoseClassifier(**yang.CLASSIFIER),
        memory=memory,
        n_jobs=n_jobs,
        random_state=random_state,
    )
