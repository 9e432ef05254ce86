"""
From a coded spreadsheet to a table of results
==============================================

Someone has coded the first two and a half minutes of a recording in a spreadsheet. The model
learns from those, codes the rest, and is scored against what really happened.
"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

from skaction import Clip
from skaction.datasets import load_timelines, make_recording
from skaction.display import TimelineDisplay
from skaction.timeline import (
    TimelineClassifier,
    score_intervals,
    segment,
    summarize_intervals,
    uncertain_stretches,
    write_intervals,
)

# A synthetic recording and table stand in for yours. Some of its movements are no gesture.
scratch = tempfile.TemporaryDirectory()
folder = Path(scratch.name)
recording = make_recording(240, unknown=0.2, path=folder / "lab.mp4", random_state=0)
write_intervals([i for i in recording.intervals if i.start < 150], folder / "coded.csv")

# %%
# ``coded`` is the time that was watched. What the coder left blank in it is learned as blank.

study = load_timelines(folder / "coded.csv", coded=(0, 150))
model = TimelineClassifier().fit(study.data, study.target)

# %%
# Code the rest, count the bouts, and write a file to correct in ELAN.

rest = Clip(folder / "lab.mp4", start=150)
found = segment(model, rest)
for row in summarize_intervals(found, coded=(150, 240)):
    print(
        "{label}: {bouts} bouts, {total_duration:.1f} s, first after {latency:.1f} s".format(**row)
    )
write_intervals(found, folder / "lab.eaf")

# %%
# How well does it agree with a coder, and what should one check first?

score = score_intervals(recording.intervals, found, coded=(150, 240))
print(f"kappa {score.kappa:.2f}, event F1 {score.f1:.2f}, onsets {score.onset_error:.2f} s off")
for _, start, stop, label, certainty in uncertain_stretches(model, rest, n=3):
    print(f"Watch {start:.0f} to {stop:.0f} s: mostly {label}, {certainty:.0%} sure")
TimelineDisplay.from_estimator(model, rest, recording.intervals)
scratch.cleanup()
plt.show()
