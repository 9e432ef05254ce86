"""
Ranking photos by action
========================

The classifier's probabilities are calibrated on left-out photos, so they can rank an album.
"""

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline

from skaction import LatentPoseClassifier, PoseletBank
from skaction.datasets import make_stills

train = make_stills(n_people=40, random_state=0)
album = make_stills(n_people=20, random_state=1)
model = make_pipeline(PoseletBank(random_state=0), LatentPoseClassifier(random_state=0))
model.fit(train.data, train.target, poseletbank__joints=train.joints)
probabilities = model.predict_proba(album.data)

_, axes = plt.subplots(5, 8, figsize=(9, 8), layout="constrained")
for row, action, column in zip(axes, model.classes_, probabilities.T, strict=True):
    for ax, i in zip(row, (-column).argsort(), strict=False):
        ax.imshow(album.data[i])
        ax.set(title=f"{column[i]:.2f}", xticks=[], yticks=[])
    row[0].set_ylabel(action)
plt.show()
