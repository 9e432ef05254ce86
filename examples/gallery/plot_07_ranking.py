"""
Ranking photos by action
========================

Temperature scaling turns the latent SVM's scores into probabilities, and changes no prediction.
"""

import matplotlib.pyplot as plt
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline

from skaction import LatentPoseClassifier, PoseletBank
from skaction.datasets import make_stills

train = make_stills(n_people=40, random_state=0)
album = make_stills(n_people=20, random_state=1)
model = make_pipeline(PoseletBank(random_state=0), LatentPoseClassifier(random_state=0))
model = CalibratedClassifierCV(model, method="temperature", ensemble=False, cv=3)
model.fit(train.data, train.target, poseletbank__joints=train.joints)
probabilities = model.predict_proba(album.data)

_, axes = plt.subplots(5, 8, figsize=(9, 8), layout="constrained")
for row, action, column in zip(axes, model.classes_, probabilities.T, strict=True):
    for ax, i in zip(row, (-column).argsort(), strict=False):
        ax.imshow(album.data[i])
        ax.set(title=f"{column[i]:.2f}", xticks=[], yticks=[])
    row[0].set_ylabel(action)
plt.show()
