"""Learning from coded recordings: `TimelineClassifier`, the clip recipe and an opponent.

python examples/benchmarks/study.py [ceiling] [backbone] [opponent] [minutes] [delay]
                                    [pairs] [points] [scale]
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import ClassVar

import av
import numpy as np
import protocols
from scipy.optimize import linear_sum_assignment
from sklearn.base import clone
from sklearn.metrics import cohen_kappa_score
from sklearn.pipeline import make_pipeline

from skaction import (
    BackboneFeatures,
    HistogramBayesClassifier,
    MotionEnergyTransformer,
    save_model,
)
from skaction.datasets import load_timelines, make_recording
from skaction.io import read_video
from skaction.timeline import (
    Interval,
    Segmenter,
    TimelineClassifier,
    make_windows,
    score_intervals,
    segment,
)
from skaction.timeline._hmm import Viterbi

Timeline = list[Interval]
# Learns from some recordings and their timelines, and codes others.
Method = Callable[[list[str], list[Timeline], list[str]], list[Timeline]]


def duration(path: str) -> float:
    with av.open(path) as file:
        return file.duration / av.time_base


def labels_along(timeline: Timeline, times: np.ndarray) -> list[str]:
    """Return the label at each time, and "" where there is none."""
    return [next((i.label for i in timeline if i.start <= t < i.stop), "") for t in times]


def count_pairs(true: Timeline, found: Timeline) -> int:
    """Pair as many events as can be: of one label, and sharing a quarter of their union."""
    can_pair = np.zeros((len(true), len(found)))
    for i, j in np.ndindex(can_pair.shape):
        starts, stops = (true[i].start, found[j].start), (true[i].stop, found[j].stop)
        shared, union = min(stops) - max(starts), max(stops) - min(starts)
        can_pair[i, j] = true[i].label == found[j].label and 4 * shared >= union
    return int(can_pair[linear_sum_assignment(can_pair, maximize=True)].sum())


def on_ceiling(name: str, method: Method) -> None:
    """Leave out each of four folds. Kappa is over five samples a second, with blank as a label."""
    data = protocols.load("ceiling")
    study = load_timelines(protocols.data_folder() / "ceiling" / "labels.csv")
    timelines = {clip.video: own for clip, own in zip(study.data, study.target, strict=True)}
    true, predicted, n_pairs, n_events, scored = [], [], 0, 0, []
    for train, test in data.protocols["grouped"]:
        known, new = (sorted({data.paths[row] for row in rows}) for rows in (train, test))
        results = method(known, [timelines[path] for path in known], new)
        for path, found in zip(new, results, strict=True):
            times = np.arange(0.1, duration(path), 0.2)
            true += labels_along(timelines[path], times)
            predicted += labels_along(found, times)
            n_pairs += count_pairs(timelines[path], found)
            n_events += len(timelines[path]) + len(found)
            for one in found:
                within = labels_along(timelines[path], np.linspace(one.start, one.stop, 22)[1:-1])
                scored.append((one.score, within.count(one.label) / len(within)))
    kappa = cohen_kappa_score(true, predicted)
    print(f"{name}: kappa {kappa:.3f}, event F1 {2 * n_pairs / n_events:.3f}", flush=True)
    if scored[0][0] is not None:
        thirds = np.array_split(np.array(sorted(scored)), 3)
        print("  score against share right:", *(third.mean(axis=0).round(2) for third in thirds))


def by_classifier(model: TimelineClassifier, share: float = 1.0) -> Method:
    """Train on the first `share` of the training recordings."""

    def method(paths: list[str], timelines: list[Timeline], new: list[str]) -> list[Timeline]:
        n = round(share * len(paths))
        return clone(model).fit(paths[:n], timelines[:n]).predict(new)

    return method


def by_clips(paths: list[str], timelines: list[Timeline], new: list[str]) -> list[Timeline]:
    coded = [interval for timeline in timelines for interval in timeline]
    X, y, _ = make_windows(coded, coded=[Interval(p, 0, duration(p), None) for p in paths])
    model = make_pipeline(MotionEnergyTransformer(), HistogramBayesClassifier(random_state=0))
    segmenter = Segmenter(model.fit(X, y)).fit(coded)
    return [segment(segmenter, path) for path in new]


@cache
def dinov2_seconds(path: str) -> np.ndarray:
    """Embed one frame a second, and join each with those two seconds before and after."""
    import opponents

    with av.open(path) as file:
        middles = (frame for i, frame in enumerate(file.decode(video=0)) if i % 25 == 12)
        frames = [frame.to_ndarray(format="rgb24", width=168, height=126) for frame in middles]
    batches = (frames[start : start + 16] for start in range(0, len(frames), 16))
    padded = np.pad(np.vstack(list(map(opponents.class_tokens, batches))), [(2, 2), (0, 0)], "edge")
    return np.hstack([padded[:-4], padded[2:-2], padded[4:]])


def dinov2_hmm(paths: list[str], timelines: list[Timeline], new: list[str]) -> list[Timeline]:
    """A logistic regression on DINOv2, and the likeliest path under the counted transitions."""
    import opponents

    X, y = list(map(dinov2_seconds, paths)), []
    for rows, timeline in zip(X, timelines, strict=True):
        y += labels_along(timeline, np.arange(len(rows)) + 0.5)
    probe = opponents.make_classifier(opponents.dinov2_probe)
    labels, states = probe.fit(np.vstack(X), y).classes_, np.unique(y, return_inverse=True)[1]
    counts = np.full((len(labels), len(labels)), 0.05)
    np.add.at(counts, (states[:-1], states[1:]), 1)
    log_transitions = np.log(counts / counts.sum(axis=1, keepdims=True))
    results = []
    for path in new:
        emissions = probe.predict_log_proba(dinov2_seconds(path))
        viterbi = Viterbi(np.zeros(len(labels)), log_transitions, len(emissions), np.inf)
        best = [state for emission in emissions for state in viterbi.push(emission)]
        found, start = [], 0
        for label, run in groupby(labels[best + viterbi.flush()]):
            stop = start + len(list(run))
            if label:
                found.append(Interval(path, start, stop, label))
            start = stop
        results.append(found)
    return results


def ceiling() -> None:
    on_ceiling("TimelineClassifier()", by_classifier(TimelineClassifier()))
    only_motion = TimelineClassifier(MotionEnergyTransformer(appearance=None))
    on_ceiling("appearance=None", by_classifier(only_motion))
    on_ceiling("make_windows, Segmenter and segment", by_clips)


class RememberingBackbone(BackboneFeatures):
    """Gives the same features, but spares the four folds from describing each picture again."""

    seen: ClassVar[dict[int, tuple]] = {}

    def describe(self, image: np.ndarray) -> tuple:
        key = hash(image.tobytes())
        if key not in self.seen:
            self.seen[key] = super().describe(image)
        return self.seen[key]


def backbone() -> None:
    model = TimelineClassifier(MotionEnergyTransformer(appearance=RememberingBackbone()))
    on_ceiling("with BackboneFeatures()", by_classifier(model))


def opponent() -> None:
    on_ceiling("dinov2_hmm", dinov2_hmm)


def minutes() -> None:
    mean = np.mean([duration(path) for path in set(protocols.load("ceiling").paths)]) / 60
    for n in (1, 3):
        on_ceiling(f"{n * mean:.1f} minutes coded", by_classifier(TimelineClassifier(), n / 6))


def delay() -> None:
    on_ceiling("look_ahead=2", by_classifier(TimelineClassifier(look_ahead=2)))


def pairs() -> None:
    """Two Weizmann people side by side each alternate between two actions, out of step.

    Six people make the training scenes and the other three the test scenes, three times over.
    """
    data, rng = protocols.load("weizmann"), np.random.default_rng(0)
    people = np.unique(data.columns["group"])
    clips = dict(zip(zip(data.columns["group"], data.y, strict=True), data.paths, strict=True))

    def half(person: str, actions: tuple[str, str]) -> tuple[np.ndarray, Timeline]:
        frames, timeline, turn = [], [], rng.integers(2)
        while len(frames) < 750:
            action, start = actions[turn % 2], len(frames) / 25
            frames.extend(read_video(clips[person, action]))
            timeline.append(Interval(None, start, min(len(frames) / 25, 30), action))
            turn += 1
        return np.array(frames[:750]), timeline

    def scenes(chosen: np.ndarray) -> tuple[list[np.ndarray], list[Timeline]]:
        videos, timelines = [], []
        for one, other in zip(chosen, np.roll(chosen, 1), strict=True):
            left, right = half(one, ("wave2", "bend")), half(other, ("jack", "wave1"))
            videos.append(np.concatenate([left[0], right[0]], axis=2))
            timelines.append(left[1] + right[1])
        return videos, timelines

    shares = []
    for test in np.split(people, 3):
        model = TimelineClassifier().fit(*scenes(np.setdiff1d(people, test)))
        videos, timelines = scenes(test)
        for true, found in zip(timelines, model.predict(videos), strict=True):
            shares.append(score_intervals(true, found, coded=(0, 30)).accuracy)
    print(f"Two people side by side: both labels right {np.mean(shares):.1%} of the time")


def points() -> None:
    """Synthetic gestures of unseen people, of which "zoom in" is coded only by its middle."""

    def recordings(seeds: range) -> tuple[list[np.ndarray], list[Timeline]]:
        made = [make_recording(60, unknown=0.2, random_state=seed) for seed in seeds]
        timelines = [list(recording.intervals) for recording in made]
        for timeline in timelines:
            for index, (_, start, stop, label, _) in enumerate(timeline):
                if label == "zoom in":
                    timeline[index] = Interval(None, (start + stop) / 2, (start + stop) / 2, label)
        return [recording.video for recording in made], timelines

    model = TimelineClassifier().fit(*recordings(range(6)))
    videos, timelines = recordings(range(10, 16))
    true, found = (
        [interval._replace(video=str(n)) for n, own in enumerate(side) for interval in own]
        for side in (timelines, model.predict(videos))
    )
    scores = score_intervals(true, found, coded=(0, 60), tolerance=0.5)
    row = next(row for row in scores.by_label if row["label"] == "zoom in")
    print(f"Synthetic: kappa {scores.kappa:.2f}; F1 of {row['n_true']} points {row['f1']:.2f}")


def scale() -> None:
    """Fit two hours, which are `ceiling` over and over; then code 2 and 20 minutes."""
    study = load_timelines(protocols.data_folder() / "ceiling" / "labels.csv")
    repeats = int(np.ceil(7200 / sum(duration(clip.video) for clip in study.data)))
    started = time.process_time()
    model = TimelineClassifier().fit(study.data * repeats, study.target * repeats)
    seconds, peak = time.process_time() - started, protocols.peak_memory()
    print(f"Fitting {repeats} times `ceiling`: {seconds:.0f} s, {peak:.2f} GB", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        save_model(model, stored := Path(folder, "model.skops"))
        make_recording(
            1200, size=(64, 48), path=(video := Path(folder, "long.mp4")), random_state=1
        )
        program = (
            "import sys, protocols, skaction;"
            "clip = skaction.Clip(sys.argv[2], stop=60 * int(sys.argv[3]));"
            "skaction.load_model(sys.argv[1]).predict([clip]);"
            "print(f'Coding {sys.argv[3]} minutes: {protocols.peak_memory():.3f} GB')"
        )
        for length in ("2", "20"):
            command = [sys.executable, "-c", program, stored, video, length]
            subprocess.run(command, cwd=Path(__file__).parent, check=True)


if __name__ == "__main__":
    everything = "ceiling backbone opponent minutes delay pairs points scale"
    for name in sys.argv[1:] or everything.split():
        globals()[name]()
