"""
Come, Go, Left and Right
========================

The first experiment of Chomat and Crowley (1999), with the paper's method: each pixel gets a
probability for each way of walking, and a frame gets their mean.
"""

import matplotlib.pyplot as plt

from skaction import presets
from skaction.datasets import make_walking
from skaction.display import ProbabilityMapDisplay
from skaction.inspection import frame_probabilities

train = make_walking(n_people=6, random_state=0)
test = make_walking(n_people=3, n_repeats=1, random_state=1)
model = presets.chomat1999(random_state=0).fit(train.data, train.target)
print(f"Unseen synthetic people: {model.score(test.data, test.target):.0%} right")

# %%
# The maps for someone who walks to the left. ``save("left.gif")`` would animate them.

ProbabilityMapDisplay.from_estimator(model, test.data[2], n_frames=4)

# %%
# The mean probabilities through each of one person's clips.

_, axes = plt.subplots(1, 4, figsize=(10, 2.8), sharey=True, layout="constrained")
for ax, clip, action in zip(axes, test.data, test.target, strict=False):
    curves = frame_probabilities(model, clip)
    ax.set_prop_cycle(color=["#0072B2", "#E69F00", "#009E73", "#CC79A7"], ls=["-", "--", "-.", ":"])
    ax.plot(curves.times, curves.probabilities, label=curves.classes)
    ax.set(title=f"truly {action}", xlabel="seconds")
axes[0].set_ylabel("probability")
axes[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()
