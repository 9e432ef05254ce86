"""Train both systems on synthetic data, and ask each one why it decided."""

from sklearn.pipeline import make_pipeline

from skaction import (
    HistogramBayesClassifier,
    LatentPoseClassifier,
    MotionEnergyTransformer,
    PoseletBank,
)
from skaction.datasets import make_gestures, make_stills
from skaction.inspection import frame_probabilities, latent_poses

print("The first run compiles the kernels; later runs reuse them.")

# Another seed draws other people, so both scores are on people the model has not seen.
train = make_gestures(n_people=5, n_repeats=1, random_state=0)
test = make_gestures(n_people=3, n_repeats=1, random_state=1)
video = make_pipeline(MotionEnergyTransformer(), HistogramBayesClassifier(random_state=0))
video.fit(train.data, train.target)
print(f"Synthetic gestures: {video.score(test.data, test.target):.0%} right")

curves = frame_probabilities(video, test.data[0])
frame, action = divmod(curves.probabilities.argmax(), len(curves.classes))
print(f"  The first clip looks most like '{curves.classes[action]}' at {curves.times[frame]:.2f} s")

train = make_stills(n_people=20, random_state=0)
test = make_stills(n_people=10, random_state=1)
still = make_pipeline(PoseletBank(random_state=0), LatentPoseClassifier(random_state=0))
still.fit(train.data, train.target, poseletbank__joints=train.joints)  # Joints are optional.
print(f"Synthetic photos: {still.score(test.data, test.target):.0%} right")

pose = latent_poses(still, test.data[:1])
part = pose.part_names[pose.contributions[0, :-1].argmax()]
print(f"  The first photo shows '{pose.labels[0]}'; the part that says so most: {part}")
