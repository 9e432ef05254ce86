"""Accuracy, delay and memory of `segment` and `StreamRecognizer`.

python examples/benchmarks/timeline.py [joined] [kth] [stream] [memory]

`study.py` has the benchmarks of `TimelineClassifier`.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import protocols
from sklearn.metrics import f1_score
from sklearn.pipeline import Pipeline, make_pipeline

from skaction import HistogramBayesClassifier, MotionEnergyTransformer, save_model
from skaction.datasets import make_gestures, make_recording
from skaction.io import read_video
from skaction.timeline import Interval, Segmenter, StreamRecognizer, score_intervals, segment


def fit(X: list, y: np.ndarray, causal: bool = False) -> Pipeline:
    steps = MotionEnergyTransformer(causal=causal), HistogramBayesClassifier(random_state=0)
    return make_pipeline(*steps).fit(X, y)


def frame_labels(intervals: list[Interval], n_frames: int) -> np.ndarray:
    """Return the label of each frame at 25 a second, and "" for idle ones."""
    labels, times = np.full(n_frames, "", dtype=object), (np.arange(n_frames) + 0.5) / 25
    for interval in intervals:
        labels[(times >= interval.start) & (times < interval.stop)] = interval.label
    return labels


def joined() -> None:
    """Shuffle and join each unseen Weizmann person's clips, and label the frames."""
    data = protocols.load("weizmann")
    clips = [read_video(path) for path in data.paths]
    for causal in (False, True):
        rng, is_right = np.random.default_rng(0), []
        for train, test in data.protocols["grouped"]:
            model = fit([data.paths[i] for i in train], data.y[train], causal)
            order = rng.permutation(test)
            truth = data.y[order].repeat([len(clips[i]) for i in order])
            found = segment(model, np.concatenate([clips[i] for i in order]))
            is_right.extend(frame_labels(found, len(truth)) == truth)
        print(f"Joined Weizmann clips, {causal=}: {np.mean(is_right):.1%} of frames right")


def kth() -> None:
    """Tell active from empty frames in uncut KTH clips, with a model trained on Weizmann."""
    data, folder = protocols.load("weizmann"), protocols.data_folder() / "kth_long"
    model, table = fit(data.paths, data.y), (folder / "00sequences.txt").read_text()
    truth, found = [], []
    for path in sorted(folder.glob("*.avi")):
        if not re.search("walking|jogging|running", name := path.stem.removesuffix("_uncomp")):
            continue
        is_active = np.zeros(len(read_video(path)), dtype=bool)
        line = next(line for line in table.splitlines() if line.startswith(name))
        for first, last in re.findall(r"(\d+)-(\d+)", line):
            is_active[int(first) - 1 : int(last)] = True
        truth.extend(is_active)
        found.extend(frame_labels(segment(model, path), len(is_active)) != "")
    print(f"KTH, active against empty frames: F1 {f1_score(truth, found):.3f}")


def stream(seeds: range = range(10, 20)) -> None:
    """Push ten unseen people's synthetic streams, with one frame in five dropped at random."""
    gestures = make_gestures(n_people=8, random_state=0)
    background = [make_recording(60, unknown=1, random_state=seed).video for seed in (1, 2, 3)]
    for causal in (False, True):
        model = fit(gestures.data, gestures.target, causal)
        models = {"no threshold": model, "threshold": Segmenter(model).fit(background=background)}
        truth, found, delays, lags = [], {name: [] for name in models}, [], []
        for seed in seeds:
            live = make_recording(90, unknown=0.3, fps=30, random_state=seed)
            truth += [interval._replace(video=str(seed)) for interval in live.intervals]
            kept = np.flatnonzero(np.random.default_rng(seed).random(len(live.times)) < 0.8)
            for name, segmenter in models.items():
                recognizer, events = StreamRecognizer(segmenter), []
                for i in kept:
                    before = recognizer.time
                    events += (new := recognizer.push(live.video[i], live.times[i]))
                    delays += [live.times[i] - event.stop for event in new]
                    if recognizer.time != before:
                        lags.append(live.times[i] - recognizer.time)
                found[name] += [e._replace(video=str(seed)) for e in events + recognizer.flush()]
        for name, events in found.items():
            score = score_intervals(truth, events, coded=(0, 90))
            print(
                f"Synthetic streams, {causal=}, {name}: event F1 {score.f1:.3f} of {len(truth)}, "
                f"{score.false_alarms_per_hour:.0f} false alarms an hour, "
                f"onset error {score.onset_error:.2f} s"
            )
        print(
            f"  Median delay: probabilities {np.median(lags):.2f} s, "
            f"events {np.median(delays):.2f} s"
        )


def memory() -> None:
    """Compare the peak memory of `segment` on 2 and 20 minutes, each in a new process."""
    gestures = make_gestures(random_state=0)
    program = (
        "import sys, protocols, skaction;"
        "skaction.timeline.segment(skaction.load_model(sys.argv[1]), sys.argv[2]);"
        "print(protocols.peak_memory())"
    )
    with tempfile.TemporaryDirectory() as folder:
        model, video, peaks = Path(folder, "model.skops"), Path(folder, "long.mp4"), []
        save_model(fit(gestures.data, gestures.target), model)
        for minutes in (0.2, 2, 20):  # The first run compiles.
            make_recording(60 * minutes, path=video, random_state=1)
            command = [sys.executable, "-c", program, model, video]
            peaks.append(float(subprocess.check_output(command, cwd=Path(__file__).parent)))
    print(f"Peak memory: {peaks[1]:.3f} GB for 2 minutes, {peaks[2]:.3f} GB for 20")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["joined", "kth", "stream", "memory"]:
        globals()[name]()
