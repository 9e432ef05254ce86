"""
The motion energy filters
=========================

Chomat and Crowley (1999) tile the frequency plane with triads of Gabor filters. Each triad
prefers one direction of motion over its opposite, whatever the contrast.
"""

import matplotlib.pyplot as plt
import numpy as np

from skaction import MotionEnergyTransformer, motion_energy
from skaction.display import FilterBankDisplay

FilterBankDisplay.from_estimator(MotionEnergyTransformer())

# %%
# The response of the finest horizontal channel to a grating, against the grating's speed.

t, _, x = np.indices((9, 16, 32))
speeds = np.linspace(-2, 2, 81)
_, ax = plt.subplots(figsize=(6, 3), layout="constrained")
for contrast, style in ((0.1, "--"), (0.5, "-")):
    gratings = (0.5 + contrast * np.sin(np.pi / 2 * (x - speed * t)) for speed in speeds)
    measures = [motion_energy(grating)[4, 8, 16, 0] for grating in gratings]
    ax.plot(speeds, measures, style, label=f"amplitude {contrast}")
ax.set(xlabel="pixels per frame, to the right", ylabel="(R - L) / (R + L + S)")
ax.legend()
plt.show()
