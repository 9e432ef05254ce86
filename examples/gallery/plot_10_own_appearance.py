"""
A pose estimator as the appearance
==================================

``appearance`` takes any callable from an RGB picture to an array (rows, columns, channels). A pose
estimator fits as a map of one cell, whose channels are the joints. Here the estimator is skaction's
own, trained on synthetic photos; MediaPipe or any other goes in the same place.

In these clips everyone holds still, so motion alone can only guess.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from skaction import (
    HistogramBayesClassifier,
    LatentPoseClassifier,
    MotionEnergyTransformer,
    PoseletBank,
)
from skaction.datasets import make_stills
from skaction.inspection import latent_poses

photos = make_stills(n_people=30, random_state=0)
pose_estimator = make_pipeline(PoseletBank(random_state=0), LatentPoseClassifier(random_state=0))
pose_estimator.fit(photos.data, photos.target, poseletbank__joints=photos.joints)


def joints_of(picture: np.ndarray) -> np.ndarray:
    """Return the joints about their centre, as a map of one cell."""
    joints = latent_poses(pose_estimator, [picture]).joints[0]
    return (joints - joints.mean(axis=0)).reshape(1, 1, -1)


train, test = make_stills(n_people=8, random_state=1), make_stills(n_people=6, random_state=2)
train_clips = [np.stack([photo] * 10) for photo in train.data]
test_clips = [np.stack([photo] * 10) for photo in test.data]

accuracies = {}
for name, appearance in (("texture", "texture"), ("joints", joints_of)):
    model = make_pipeline(
        MotionEnergyTransformer(appearance=appearance), HistogramBayesClassifier(random_state=0)
    )
    accuracies[name] = model.fit(train_clips, train.target).score(test_clips, test.target)

_, ax = plt.subplots(figsize=(5, 2), layout="constrained")
ax.bar_label(ax.barh(list(accuracies), list(accuracies.values())), fmt="{:.0%}", padding=2)
ax.axvline(1 / len(model.classes_), color="black", linestyle=":")
ax.set(xlim=(0, 1.1), xlabel="accuracy on new people; the line is chance")
plt.show()
