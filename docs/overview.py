"""Draw the README's picture from synthetic data: python docs/overview.py"""

from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline

import skaction
from skaction.datasets import make_gestures, make_stills
from skaction.display import LatentPoseDisplay, ProbabilityMapDisplay

stills, clips = make_stills(n_people=100, random_state=0), make_gestures(random_state=0)
still = make_pipeline(skaction.PoseletBank(random_state=0), skaction.LatentPoseClassifier())
still.fit(stills.data, stills.target, poseletbank__joints=stills.joints)
video = make_pipeline(
    skaction.MotionEnergyTransformer(), skaction.HistogramBayesClassifier(random_state=0)
).fit(clips.data, clips.target)

figure = plt.figure(figsize=(14, 3.3), layout="constrained")
left, right = (part.subplots() for part in figure.subfigures(1, 2, width_ratios=[1, 1]))
LatentPoseDisplay.from_estimator(
    still, make_stills(1, size=(192, 256), random_state=1).data[0], ax=left
)
clip = make_gestures(1, 1, actions=["zoom in"], size=(256, 192), random_state=2).data[0]
ProbabilityMapDisplay.from_estimator(
    video, clip, ax=right, classes=["zoom in", "circle"], n_frames=3
)
figure.savefig(Path(__file__).parent / "_static" / "overview.png", dpi=90)
