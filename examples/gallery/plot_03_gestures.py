"""
Rub out, Circle, Zoom in and Zoom out
=====================================

The second experiment of Chomat and Crowley (1999), with the paper's method and with the
defaults. Each person is left out in turn.
"""

import matplotlib.pyplot as plt
from sklearn.metrics import ConfusionMatrixDisplay
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline

from skaction import HistogramBayesClassifier, MotionEnergyTransformer, presets
from skaction.datasets import make_gestures
from skaction.display import ProbabilityMapDisplay

clips = make_gestures(n_people=6, random_state=0)
models = {
    "the paper's method": presets.chomat1999(random_state=0),
    "defaults": make_pipeline(MotionEnergyTransformer(), HistogramBayesClassifier(random_state=0)),
}
_, axes = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
for ax, (name, model) in zip(axes, models.items(), strict=True):
    fields = model[0].transform(clips.data)  # This step learns nothing, so the folds can share it.
    predicted = cross_val_predict(
        model[1], fields, clips.target, groups=clips.groups, cv=LeaveOneGroupOut()
    )
    ConfusionMatrixDisplay.from_predictions(clips.target, predicted, ax=ax, colorbar=False)
    ax.set_title(name)

# %%
# Where the default model finds its evidence, for a new person.

model = models["defaults"].fit(clips.data, clips.target)
ProbabilityMapDisplay.from_estimator(model, make_gestures(1, 1, random_state=1).data[2])
plt.show()
