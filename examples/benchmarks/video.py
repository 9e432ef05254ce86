"""Accuracy of the video system.

    python examples/benchmarks/video.py defaults robustness

The experiments are defaults, backbone, chomat1999, robustness, cameras, unknown, foreign,
few_clips, small_classes, study, ablation and cost.
"""

import sys
import time
from collections.abc import Callable
from functools import cache

import cameras as other_cameras
import numpy as np
import protocols
from PIL import Image
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import Bunch

from skaction import (
    BackboneFeatures,
    Clip,
    HistogramBayesClassifier,
    MotionEnergyTransformer,
    presets,
)
from skaction.datasets import make_gestures, make_walking
from skaction.io import FrameReader, read_video
from skaction.timeline import segment

REAL = ["weizmann", "direction", "ut_interaction", "arm_gestures", "hand_signs", "jhmdb"]


def make_model(seed: int = 0, **parameters: object) -> Pipeline:
    model = make_pipeline(MotionEnergyTransformer(), HistogramBayesClassifier(random_state=seed))
    for step in model:
        step.set_params(**{k: v for k, v in parameters.items() if k in step.get_params()})
    return model


def by_group(X: list, y: np.ndarray, groups: np.ndarray) -> Bunch:
    return Bunch(X=X, y=y, splits=list(LeaveOneGroupOut().split(y, groups=groups)))


@cache
def load(name: str) -> Bunch:
    """Return the clips `X`, the labels `y` and the `splits` of a real or synthetic data set."""
    if name in ("walking", "gestures", "circles"):
        options = {"actions": ["clockwise", "anticlockwise"]} if name == "circles" else {}
        clips = (make_walking if name == "walking" else make_gestures)(**options, random_state=0)
        return by_group(clips.data, clips.target, clips.groups)
    data = protocols.load("weizmann" if name == "direction" else name)
    if name == "direction":
        kept = np.flatnonzero(data.columns["direction"] != "")
        X = [data.paths[i] for i in kept]
        return by_group(X, data.columns["direction"][kept], data.columns["group"][kept])
    return Bunch(
        X=data.paths, y=data.y, splits=data.protocols.get("split") or data.protocols["grouped"]
    )


def held_out(classifier: HistogramBayesClassifier, fields: list, data: Bunch) -> Bunch:
    """Score all splits' test predictions together. The transformer learns nothing."""
    truth, probabilities = [], []
    for train, test in data.splits:
        fitted = clone(classifier).fit([fields[i] for i in train], data.y[train])
        probabilities.extend(fitted.predict_proba([fields[i] for i in test]))
        truth.extend(data.y[test])
    predicted, confidence = fitted.classes_[np.argmax(probabilities, 1)], np.max(probabilities, 1)
    gaps = np.bincount((10 * confidence).astype(int).clip(0, 9), confidence - (predicted == truth))
    return Bunch(
        accuracy=100 * balanced_accuracy_score(truth, predicted),
        loss=log_loss(truth, probabilities),
        calibration=np.abs(gaps).sum() / len(truth),
    )


def report(make: Callable[[int], Pipeline], names: list[str], n_seeds: int) -> None:
    for name in names:
        fields = make(0)[0].transform(load(name).X)
        runs = [held_out(make(seed)[1], fields, load(name)) for seed in range(n_seeds)]
        accuracy, loss, calibration = np.array([list(run.values()) for run in runs]).T
        print(
            f"{name}: {accuracy.mean():.1f} ({accuracy.min():.1f} to {accuracy.max():.1f}), "
            f"log loss {loss.mean():.2f}, calibration error {calibration.mean():.3f}, "
            f"peak {protocols.peak_memory():.2f} GB"
        )
        del fields


def defaults() -> None:
    report(make_model, [*REAL, "walking", "gestures", "circles"], n_seeds=3)


def backbone() -> None:
    names = ["weizmann", "ut_interaction", "hand_signs", "jhmdb"]
    report(lambda seed: make_model(seed, appearance=BackboneFeatures()), names, n_seeds=1)


def chomat1999() -> None:
    report(lambda seed: presets.chomat1999(random_state=seed), ["weizmann", "direction"], 3)
    model = presets.chomat1999(random_state=0)
    for make in (make_walking, make_gestures):
        scores = []
        for clips in (make(random_state=seed) for seed in (0, 6, 7, 8, 9)):
            data = by_group(clips.data, clips.target, clips.groups)
            scores.append(held_out(model[1], model[0].transform(data.X), data).accuracy)
        print(f"{make.__name__}, five casts: {np.mean(scores):.1f}, each {np.round(scores, 1)}")
    print("With every pixel, moving or not:")
    report(lambda _: model.set_params(motionenergytransformer__moving_only=False), ["weizmann"], 1)


def resized(frames: np.ndarray, factor: float) -> np.ndarray:
    size = round(factor * frames.shape[2]), round(factor * frames.shape[1])
    return np.array([Image.fromarray(frame).resize(size, Image.BICUBIC) for frame in frames])


def smaller(frames: np.ndarray) -> np.ndarray:
    """Shrink the picture by 30%, and fill the frame with its edges."""
    small = resized(frames, 0.7)
    spare = np.subtract(frames.shape, small.shape)
    return np.pad(small, np.column_stack([spare // 2, spare - spare // 2]), "edge")


def score_altered(changes: dict[str, Callable], colour: bool) -> list[Pipeline]:
    """Train on clean Weizmann clips, and test on altered clips of an unseen person."""
    data, transformer = load("weizmann"), make_model()[0]
    fields = np.array(transformer.transform(data.X))
    classifiers = [make_model()[1].fit(fields[train], data.y[train]) for train, _ in data.splits]
    clips = [np.stack(list(FrameReader(path, colour=colour))) for path in data.X]
    for name, change in changes.items():
        predicted = np.empty_like(data.y)
        for classifier, (_, test) in zip(classifiers, data.splits, strict=True):
            predicted[test] = classifier.predict(
                transformer.transform([change(clips[i]) for i in test])
            )
        print(f"{name}: {100 * balanced_accuracy_score(data.y, predicted):.1f}")
    return [make_pipeline(transformer, classifier) for classifier in classifiers]


def cameras() -> None:
    """Score other cameras, and count the intervals that they give of a scene that stands still."""
    model = score_altered(other_cameras.CAMERAS, colour=False)[0]
    paths = load("weizmann").X[::18] + load("jhmdb").X[::90]
    scenes = [next(iter(FrameReader(path)))[None].repeat(150, axis=0) for path in paths]
    for name in ("shaken", "slow pan", "clock", "flickering"):
        found = [segment(model, other_cameras.CAMERAS[name](scene)) for scene in scenes]
        print(f"{name}: {sum(map(len, found))} intervals in {len(scenes)} still scenes")


def unknown() -> None:
    """Train on every other class, and rank the test clips of all classes by `score_samples`."""
    noise = np.random.default_rng(0).integers(256, size=(40, 120, 160, 3), dtype=np.uint8)
    nothing = make_model()[0].transform([noise, 0 * noise])
    for name in ("weizmann", "jhmdb"):
        data = load(name)
        fields, areas, n_lower = np.array(make_model()[0].transform(data.X)), [], 0
        for first in (0, 1):
            is_known, scores, truth = np.isin(data.y, np.unique(data.y)[first::2]), [], []
            for train, test in data.splits:
                train = train[is_known[train]]
                classifier = make_model()[1].fit(fields[train], data.y[train])
                own = classifier.score_samples(fields[test])
                n_lower += (own < classifier.score_samples(nothing).max()).sum()
                scores.extend(own)
                truth.extend(is_known[test])
            areas.append(100 * roc_auc_score(truth, scores))
        print(f"{name}: AUROC {np.round(areas, 1)}; {n_lower} clips rank below noise or a blank")


def foreign() -> None:
    """Let a model with ``reject=0.05`` judge an unseen person, and the clips of the other sets."""
    fields = {}
    for name in ("hand_signs", "ut_interaction", "weizmann", "jhmdb", "arm_gestures"):
        clips = load(name).X[::6] if name == "jhmdb" else load(name).X
        fields[name] = np.array(make_model()[0].transform(clips))
    for name in ("hand_signs", "ut_interaction", "weizmann"):
        data, scores, is_own = load(name), [], []
        is_rejected: dict[str, list] = {source: [] for source in fields}
        for train, test in data.splits:
            classifier = make_model(reject=0.05)[1].fit(fields[name][train], data.y[train])
            for source, clips in (fields | {name: fields[name][test]}).items():
                is_rejected[source].extend(classifier.predict(clips) == "unknown")
                scores.extend(classifier.score_samples(clips))
                is_own.extend([source == name] * len(clips))
        shares = ", ".join(f"{source} {np.mean(own):.0%}" for source, own in is_rejected.items())
        print(f"{name}: AUROC {100 * roc_auc_score(is_own, scores):.1f}; unknown: {shares}")


def robustness() -> None:
    rng = np.random.default_rng(0)
    changes = {
        "40% brightness": lambda v: np.rint(0.4 * v).astype(np.uint8),
        "noise of sigma 5": lambda v: np.rint(rng.normal(v, 5)).clip(0, 255).astype(np.uint8),
        "a sixth behind bars": lambda v: v * (np.arange(v.shape[2]) % 24 >= 4)[:, None],
        "three times the resolution": lambda v: resized(v, 3),
        "50 fps": lambda v: Clip(read_video(Clip(v, fps=25), fps=50), fps=50),
        "person 30% smaller": smaller,
    }
    score_altered(changes, colour=True)


def few_clips() -> None:
    """Train on the Weizmann clips of 1, 2, 4 or 8 people, and test on the others, 18 times."""
    import opponents

    data = load("weizmann")
    fields = np.array(make_model()[0].transform(data.X))
    methods = {
        "skaction": (make_model()[1], fields),
        "skaction, mirror=True": (make_model(mirror=True)[1], fields),
    }
    for opponent in (opponents.flow_svm, opponents.dinov2_frames):
        features = np.array([opponent(path, None)[0] for path in data.X])
        methods[opponent.__name__] = opponents.make_classifier(opponent), features
    people = np.array([test for _, test in data.splits])
    orders = [np.roll(people[::step], shift, axis=0) for step in (1, -1) for shift in range(9)]
    for name, (classifier, X) in methods.items():
        scores = [
            cross_val_score(
                classifier, X, data.y, cv=[(o[:n].ravel(), o[n:].ravel()) for o in orders]
            )
            for n in (1, 2, 4, 8)
        ]
        print(f"{name}: {np.round(100 * np.mean(scores, axis=1), 1)}")


def small_classes() -> None:
    """Weizmann with three clips of a class: one against the rest, and left against right."""
    data, rng = load("weizmann"), np.random.default_rng(0)
    fields = np.array(make_model()[0].transform(data.X))
    is_right: dict[bool, list] = {True: [], False: []}
    for action in np.unique(data.y):
        y = data.y == action
        for train, test in data.splits:
            train = np.append(rng.permutation(train[y[train]])[:3], train[~y[train]])
            predicted = make_model()[1].fit(fields[train], y[train]).predict(fields[test])
            for truth, label in zip(y[test], predicted, strict=True):
                is_right[truth].append(label == truth)
    print(f"Recall: rare {np.mean(is_right[True]):.1%}, common {np.mean(is_right[False]):.1%}")

    directions = protocols.load("weizmann").columns["direction"]
    y, splits = np.char.add(data.y, directions), []
    for train, test in data.splits * 3:
        pool = rng.permutation(train[directions[train] != ""])
        train = np.concatenate([pool[y[pool] == label][:3] for label in np.unique(y[pool])])
        splits.append((train, test[directions[test] != ""]))
    for mirror in ("auto", False):
        accuracy = cross_val_score(make_model(mirror=mirror)[1], fields, y, cv=splits).mean()
        print(f"Five actions times left and right, {mirror=}: {100 * accuracy:.1f}")


def study() -> None:
    """Fit 3,000 windows of two seconds, and predict 10,000, each in one call."""
    videos = sorted((protocols.data_folder() / "ceiling" / "videos").glob("*.mp4"))
    starts = np.random.default_rng(0).uniform(0, 60, 10_000)
    X = [Clip(videos[i % len(videos)], start, start + 2) for i, start in enumerate(starts)]
    began = time.perf_counter()
    model = make_model(moving_only=False).fit(X[:3000], np.arange(3000) % 5)  # Full fields.
    print(f"Fit: {time.perf_counter() - began:.0f} s, peak {protocols.peak_memory():.2f} GB")
    began = time.perf_counter()
    model.predict(X)
    print(f"Predict: {time.perf_counter() - began:.0f} s, peak {protocols.peak_memory():.2f} GB")


def ablation() -> None:
    """Switch off one mechanism at a time, and print the accuracy and the log loss."""
    context = MotionEnergyTransformer().context
    variants: dict[str, dict] = {"defaults": {}}
    variants |= {f"no {off}": {"context": [c for c in context if c != off]} for off in context}
    others = {
        "measure": "bounded",
        "moving_only": False,
        "n_levels": 1,
        "n_trees": 1,
        "pooling": "mean",
        "mirror": False,
        "appearance": None,
        "stabilise": False,
        "zoom": False,
        "causal": True,
    }
    variants |= {f"{key}={value!r}": {key: value} for key, value in others.items()}
    for variant, parameters in variants.items():
        row = []
        for data in map(load, ["weizmann", "ut_interaction", "hand_signs"]):
            model = make_model(**parameters)
            run = held_out(model[1], model[0].transform(data.X), data)
            row.append(f"{run.accuracy:.1f} ({run.loss:.2f})")
        print(f"{variant}: {', '.join(row)}")


def cost() -> None:
    """Time nine-fold cross-validation of Weizmann from files, and fit J-HMDB."""
    jhmdb, data = load("jhmdb"), load("weizmann")
    train = jhmdb.splits[0][0]
    began = time.perf_counter()
    make_model().fit([jhmdb.X[i] for i in train], jhmdb.y[train])
    print(f"J-HMDB fit: {time.perf_counter() - began:.1f} s, {protocols.peak_memory():.2f} GB")

    import opponents

    began = time.perf_counter()
    cross_val_score(make_model(), data.X, data.y, cv=data.splits)
    seconds = time.perf_counter() - began
    opponents.dinov2_frames(data.X[0], None)
    theirs = opponents.evaluate(opponents.dinov2_frames, protocols.load("weizmann"))[1]
    print(f"Weizmann, nine folds: {seconds:.1f} s; dinov2_frames' features: {theirs:.1f} s")


if __name__ == "__main__":
    for experiment in sys.argv[1:]:
        globals()[experiment]()
