"""
A grid search
=============

With ``memory=``, the bank is fitted once per fold and setting, however many values of the
classifier are tried. A fixed ``random_state`` makes the cached fits repeatable.
"""

import tempfile

import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skaction import LatentPoseClassifier, PoseletBank
from skaction.datasets import make_stills

stills = make_stills(n_people=30, random_state=0)
grid = {"latentposeclassifier__C": [0.1, 1, 10, 100]}
with tempfile.TemporaryDirectory() as cache:
    model = make_pipeline(PoseletBank(random_state=0), LatentPoseClassifier(), memory=cache)
    search = GridSearchCV(model, grid, cv=3)
    search.fit(stills.data, stills.target, poseletbank__joints=stills.joints)

results = search.cv_results_
_, ax = plt.subplots(figsize=(5, 3), layout="constrained")
ax.errorbar(*grid.values(), results["mean_test_score"], results["std_test_score"], marker="o")
ax.set(xscale="log", xlabel="C", ylabel="accuracy on synthetic photos")
plt.show()
