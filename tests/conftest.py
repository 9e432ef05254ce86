import os
from pathlib import Path

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

from skaction import (
    HistogramBayesClassifier,
    LatentPoseClassifier,
    MotionEnergyTransformer,
    PoseletBank,
)
from skaction.datasets import make_gestures, make_stills


@pytest.fixture(autouse=True)
def _seed_unseeded_estimators():
    """With `random_state=None`, as in the README, scikit-learn draws from NumPy's global state."""
    np.random.seed(0)  # noqa: NPY002


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets."""
    if not os.environ.get("SKACTION_DATA"):
        pytest.skip("SKACTION_DATA is not set to the folder of real data sets")
    return Path(os.environ["SKACTION_DATA"])


@pytest.fixture(scope="session")
def gestures():
    return make_gestures(n_people=5, n_repeats=1, random_state=0)


@pytest.fixture(scope="session")
def new_gestures():
    return make_gestures(n_people=3, n_repeats=1, random_state=1)


@pytest.fixture(scope="session")
def video_model(gestures):
    model = make_pipeline(MotionEnergyTransformer(), HistogramBayesClassifier(random_state=0))
    return model.fit(gestures.data, gestures.target)


@pytest.fixture(scope="session")
def stills():
    return make_stills(n_people=16, random_state=0)


@pytest.fixture(scope="session")
def new_stills():
    return make_stills(n_people=8, random_state=1)


@pytest.fixture(scope="session")
def still_model(stills):
    model = make_pipeline(PoseletBank(random_state=0), LatentPoseClassifier(random_state=0))
    return model.fit(stills.data, stills.target, poseletbank__joints=stills.joints)
