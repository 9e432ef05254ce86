"""
Coding a long recording
=======================

Someone has coded the first two minutes of a recording in a spreadsheet. The model learns from
those, codes the rest, and is scored against what really happened.
"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline

from skaction import Clip, HistogramBayesClassifier, MotionEnergyTransformer
from skaction.datasets import make_recording
from skaction.display import TimelineDisplay
from skaction.timeline import (
    Segmenter,
    make_windows,
    read_intervals,
    score_intervals,
    segment,
    write_intervals,
)

# A synthetic recording and table stand in for yours. Some of its movements are no gesture.
scratch = tempfile.TemporaryDirectory()
folder = Path(scratch.name)
recording = make_recording(240, unknown=0.2, path=folder / "lab.mp4", random_state=0)
write_intervals([i for i in recording.intervals if i.start < 120], folder / "coded.csv")

# %%
# Time that the coder watched and left blank becomes the class "background".

coded = read_intervals(folder / "coded.csv")
end = coded[-1].stop
X, y, groups = make_windows(coded, coded=(0, end))
model = make_pipeline(MotionEnergyTransformer(), HistogramBayesClassifier(random_state=0))
segmenter = Segmenter(model.fit(X, y)).fit(coded)

# %%
# Code the rest, as a table and as subtitles to play over the video.

rest = Clip(folder / "lab.mp4", start=end)
found = segment(segmenter, rest)
write_intervals(found, folder / "found.csv")
write_intervals(found, folder / "lab.vtt")

score = score_intervals(recording.intervals, found, coded=(end, 240))
print(f"kappa {score.kappa:.2f}, event F1 {score.f1:.2f}, onsets {score.onset_error:.2f} s off")
TimelineDisplay.from_estimator(segmenter, rest, recording.intervals)
scratch.cleanup()
plt.show()
