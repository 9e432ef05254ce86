"""Accuracy and cost of the still-image system, with what each part of the model adds.

    python examples/benchmarks/still.py defaults lsp stanford8 stanford8_whole
    python examples/benchmarks/still.py backbone lsp

The first argument is defaults, quick, no_joints, backbone, yang2010 or many. "quick" leaves out
the ablations, and what serves only grey photos and the skeleton.
"""

import sys
import time
from collections import defaultdict
from typing import ClassVar

import joblib
import numpy as np
import protocols
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import Bunch

from skaction import BackboneFeatures, LatentPoseClassifier, Person, PoseletBank, presets
from skaction.inspection import latent_poses
from skaction.io import read_image

POTENTIALS = LatentPoseClassifier().potentials
ABLATIONS = {
    "whole image only": {"potentials": ("global",)},
    "parts only": {"potentials": POTENTIALS[:3]},
}
PAPER_ABLATIONS = {
    **{f"no {off}": {"potentials": [p for p in POTENTIALS if p != off]} for off in POTENTIALS},
    "whole image only": {"potentials": ("global",)},
    'shrink_to="zero"': {"shrink_to": "zero", "C": 20.0},
}


class RememberingBackbone(BackboneFeatures):
    """The network is frozen, so the folds can share its output."""

    seen: ClassVar[dict] = {}

    def describe_batch(self, images: list[np.ndarray]) -> list[tuple]:
        keys = [joblib.hash(image) for image in images]
        new = {key: image for key, image in zip(keys, images, strict=True) if key not in self.seen}
        if new:
            self.seen.update(zip(new, super().describe_batch(list(new.values())), strict=True))
        return [self.seen[key] for key in keys]


def make_model(name: str) -> Pipeline:
    if name == "yang2010":
        return presets.yang2010(random_state=0)
    bank = PoseletBank(RememberingBackbone() if name == "backbone" else None, random_state=0)
    if name == "quick":
        bank.set_params(grey=False, joint_maps=False)
    return make_pipeline(bank, LatentPoseClassifier(random_state=0))


def pose_error(model: Pipeline, data: Bunch, train: np.ndarray, test: np.ndarray) -> float:
    """Return the mean joint error, over that of the mean training pose stretched to each image."""
    sizes = np.array([read_image(path).shape[1::-1] for path in data.paths])[:, None]
    other_side = [5, 4, 3, 2, 1, 0, 11, 10, 9, 8, 7, 6, 12, 13]

    def error(joints: np.ndarray) -> float:
        both = np.array([joints, joints[:, other_side]]) - data.joints[test]
        return np.nanmean(np.linalg.norm(both, axis=3), axis=2).min(axis=0).mean()

    baseline = np.nanmean(data.joints[train] / sizes[train], axis=0) * sizes[test]
    return error(latent_poses(model, [data.paths[i] for i in test]).joints) / error(baseline)


def evaluate(name: str, data_name: str) -> None:
    data = protocols.load(data_name)
    X = np.array([Person(*sample) for sample in zip(data.paths, data.boxes, strict=True)])
    ablations = {"yang2010": PAPER_ABLATIONS, "quick": {}}.get(name, ABLATIONS)
    for protocol, splits in data.protocols.items():
        predicted, seconds = defaultdict(list), 0.0
        for train, test in splits:
            model = make_model(name)
            has_joints = name != "no_joints" and data.joints is not None
            joints = data.joints[train] if has_joints else None
            seconds -= time.process_time()
            responses = model[0].fit_transform(X[train], data.y[train], joints)
            model[1].fit(responses, data.y[train])
            seconds += time.process_time()
            unseen = model[0].transform(X[test])
            predicted["all"].extend(model[1].predict(unseen))
            for key, parameters in ablations.items():
                classifier = clone(model[1]).set_params(**parameters).fit(responses, data.y[train])
                predicted[key].extend(classifier.predict(unseen))
        truth = np.concatenate([data.y[test] for _, test in splits])
        scores = [
            f"{k} {100 * balanced_accuracy_score(truth, v):.1f}" for k, v in predicted.items()
        ]
        print(f"{name}, {data_name} {protocol}: {', '.join(scores)}")
        print(f"  {seconds / len(splits):.1f} s a fit, peak {protocols.peak_memory():.2f} GB")
        if (data_name, protocol) == ("lsp", "split") and joints is not None:
            print(f"  Pose error over the mean pose's: {pose_error(model, data, train, test):.2f}")


def many(data_name: str) -> None:
    """Predict 20,000 photos in one call."""
    data = protocols.load(data_name)
    train, _ = data.protocols["split"][0]
    model = make_model("defaults").fit([data.paths[i] for i in train], data.y[train])
    began = time.perf_counter()
    model.predict(np.resize(data.paths, 20_000))
    print(f"20,000 photos: {time.perf_counter() - began:.0f} s, {protocols.peak_memory():.2f} GB")


if __name__ == "__main__":
    for data_set in sys.argv[2:]:
        many(data_set) if sys.argv[1] == "many" else evaluate(sys.argv[1], data_set)
