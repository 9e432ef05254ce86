"""
Poselets on a pretrained network
================================

This needs the ``backbone`` extra, and downloads DINOv2-small on first use. The pictures are
kept small here for speed; the default size is more accurate.
"""

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline

from skaction import LatentPoseClassifier, PoseletBank
from skaction.datasets import make_stills
from skaction.display import LatentPoseDisplay
from skaction.still import BackboneFeatures

train = make_stills(n_people=20, random_state=0)
test = make_stills(n_people=10, random_state=1)
features = BackboneFeatures("facebook/dinov2-small", size=(112, 168))
model = make_pipeline(PoseletBank(features, random_state=0), LatentPoseClassifier(random_state=0))
model.fit(train.data, train.target, poseletbank__joints=train.joints)
print(f"Unseen synthetic people: {model.score(test.data, test.target):.0%} right")

LatentPoseDisplay.from_estimator(model, test.data[0])
plt.show()
