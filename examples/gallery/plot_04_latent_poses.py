"""
Actions from latent poses
=========================

The experiment of Yang, Wang and Mori (2010), with the paper's method: poselets, the gain over
the whole image alone, and the poses behind the decisions.
"""

import matplotlib.pyplot as plt
from sklearn.base import clone
from sklearn.metrics import ConfusionMatrixDisplay

from skaction import presets
from skaction.datasets import make_stills
from skaction.display import LatentPoseDisplay, PoseletDisplay

train = make_stills(n_people=60, random_state=0)
test = make_stills(n_people=30, random_state=1)
model = presets.yang2010(random_state=0)
responses = model[0].fit_transform(train.data, train.target, joints=train.joints)
model[1].fit(responses, train.target)

# %%
# The largest poselet of each part and action: its members, and its HOG template.

PoseletDisplay.from_estimator(model)

# %%
# The baseline has the whole-image potential alone.

baseline = clone(model[1]).set_params(potentials=["global"]).fit(responses, train.target)
unseen = model[0].transform(test.data)
_, axes = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
for ax, name, classifier in zip(axes, ["whole image", "poses"], [baseline, model[1]], strict=True):
    ConfusionMatrixDisplay.from_estimator(classifier, unseen, test.target, ax=ax, colorbar=False)
    ax.set_title(f"{name}: {classifier.score(unseen, test.target):.0%}")

# %%
# The poses and the evidence that explain three unseen photos.

_, axes = plt.subplots(3, 1, figsize=(9, 10), layout="constrained")
for ax, image in zip(axes.flat, test.data, strict=False):
    LatentPoseDisplay.from_estimator(model, image, ax=ax)
plt.show()
