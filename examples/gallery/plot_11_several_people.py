"""
Several people in one video
===========================

A model that has only seen people walking alone labels four who pass each other. Nobody tells it
where they are.
"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline

from skaction import HistogramBayesClassifier, MotionEnergyTransformer
from skaction.datasets import make_crossing, make_walking
from skaction.display import write_labelled_video
from skaction.io import read_video
from skaction.people import track_people
from skaction.timeline import segment

walking = make_walking(random_state=0)
model = make_pipeline(MotionEnergyTransformer(), HistogramBayesClassifier(random_state=0))
model.fit(walking.data, walking.target)

# %%
# The camera is fixed, so no detector is needed. Each interval names its person.

video = make_crossing(["right", "left", "right", "left"], size=(640, 256), random_state=5).video
people = track_people(video)
found = segment(model, video, people=people)
for interval in found:
    print(f"{interval.subject}: {interval.label}, {interval.start:.1f} to {interval.stop:.1f} s")

# %%
# Write a video to show, with the evidence for each label in red, and look at four of its frames.

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "labelled.mp4")
    write_labelled_video(model, video, path, people=people, intervals=found, evidence=True)
    frames = read_video(path)

figure, axes = plt.subplots(2, 2, figsize=(11, 5), layout="constrained")
for ax, number in zip(axes.flat, (10, 35, 60, 85), strict=True):
    ax.imshow(frames[number])
    ax.set_title(f"{frames.times[number]:.1f} s")
    ax.set_axis_off()
plt.show()
