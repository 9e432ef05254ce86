"""
Your own folder of photos
=========================

Photos in one folder per class need no joints. A folder of videos works the same way, with
``MotionEnergyTransformer`` and ``HistogramBayesClassifier`` as the two steps.
"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from skaction import LatentPoseClassifier, PoseletBank, load_model, save_model
from skaction.datasets import load_folder, make_stills
from skaction.display import LatentPoseDisplay

# Synthetic photos stand in for yours: golf/person3_17.jpg and so on.
scratch = tempfile.TemporaryDirectory()
folder, stills = Path(scratch.name), make_stills(n_people=30, random_state=0)
for i, (image, action) in enumerate(zip(stills.data, stills.target, strict=True)):
    (folder / action).mkdir(exist_ok=True)
    Image.fromarray(image).save(folder / action / f"person{stills.groups[i]}_{i}.jpg")

# %%
# Keep each person on one side of a split.

photos = load_folder(folder, groups="^[^_]+")
model = make_pipeline(PoseletBank(random_state=0), LatentPoseClassifier(random_state=0))
scores = cross_val_score(model, photos.data, photos.target, groups=photos.groups, cv=GroupKFold(3))
print(f"Unseen people: {scores.mean():.0%} right")

# %%
# Fit on everything, save, and explain a photo.

save_model(model.fit(photos.data, photos.target), folder / "model.skops")
LatentPoseDisplay.from_estimator(load_model(folder / "model.skops"), photos.data[0])
scratch.cleanup()
plt.show()
