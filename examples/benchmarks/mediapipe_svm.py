"""The opponent that most users would build: MediaPipe's landmarks and a classifier.

    python mediapipe_svm.py body weizmann stanford8
    python mediapipe_svm.py hand hand_signs

It needs an environment of its own, because MediaPipe wants NumPy 1:
``pip install mediapipe==0.10.21 av scikit-learn``. The better classifier is the figure to beat.
"""

import sys
import time
from functools import partial

import av
import numpy as np
import protocols
from mediapipe.python.solutions import hands, pose
from PIL import Image
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

CLASSIFIERS = {
    "trees": ExtraTreesClassifier(300, random_state=0, class_weight="balanced"),
    "svm": make_pipeline(StandardScaler(), SVC(C=10, class_weight="balanced")),
}


class Landmarks:
    """MediaPipe's network for a body or a hand."""

    def __init__(self, part: str, is_video: bool) -> None:
        self.is_hand, self.is_video = part == "hand", is_video
        options = {
            "static_image_mode": not is_video,
            "min_detection_confidence": 0.2,
            "min_tracking_confidence": 0.2,
        }
        if self.is_hand:
            self.network = hands.Hands(max_num_hands=1, **options)
            self.other_side, self.root = list(range(21)), [hands.HandLandmark.WRIST]
        else:
            self.network, joints = pose.Pose(**options), pose.PoseLandmark
            swapped = (
                joint.name.replace("LEFT", "?").replace("RIGHT", "LEFT").replace("?", "RIGHT")
                for joint in joints
            )
            self.other_side = [joints[name] for name in swapped]
            self.root = [joints.LEFT_HIP, joints.RIGHT_HIP]

    def pictures(self, path: str) -> list[np.ndarray]:
        """Return a photo, or a few dozen frames of a clip."""
        if not self.is_video:
            return [np.asarray(Image.open(path).convert("RGB"))]
        height, n_wanted = (320, 16) if self.is_hand else (240, 24)
        with av.open(path) as container:
            stream = container.streams.video[0]
            width = 2 * round(stream.width * height / stream.height / 2)
            frames = list(container.decode(stream))
        frames = frames[:: max(len(frames) // n_wanted, 2)]
        return [frame.to_ndarray(format="rgb24", width=width, height=height) for frame in frames]

    def __call__(self, path: str) -> np.ndarray:
        """Return the landmarks (pictures, joints, 2) in pixels, or zeros if too few are found."""
        if self.is_video:
            self.network.reset()
        found = []
        for picture in self.pictures(path):
            result = self.network.process(np.ascontiguousarray(picture))
            people = result.multi_hand_landmarks if self.is_hand else [result.pose_landmarks]
            if people and people[0]:
                shares = np.array([(point.x, point.y) for point in people[0].landmark])
                found.append(shares * picture.shape[1::-1])
        if len(found) < (2 if self.is_video else 1):
            return np.zeros((2, len(self.other_side), 2))
        return np.array(found)

    def features(self, points: np.ndarray) -> np.ndarray:
        """Return the joints about their root, and for a clip the statistics of their paths."""
        root = points[:, self.root].mean(axis=1)
        relative = points - root[:, None]
        unit = np.linalg.norm(relative, axis=2).mean() + 1e-6
        joints, root = relative.reshape(len(points), -1) / unit, root / unit
        if not self.is_video:
            return joints[0]
        n_ends = max(len(joints) // 3, 1)
        statistics = [
            joints.mean(axis=0),
            joints.std(axis=0),
            np.abs(np.diff(joints, axis=0)).mean(axis=0),
            np.ptp(joints, axis=0),
            joints[-n_ends:].mean(axis=0) - joints[:n_ends].mean(axis=0),
            np.abs(np.diff(root, axis=0)).mean(axis=0),
            root.std(axis=0),
        ]
        return np.concatenate(statistics)


def fit_predict(
    classifier: BaseEstimator, X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """Train on both views of `X` (samples, 2, features), and predict from the first."""
    return clone(classifier).fit(np.vstack(X[train]), y[train].repeat(2)).predict(X[test, 0])


def evaluate(part: str, name: str) -> None:
    data = protocols.load(name)
    landmarks = Landmarks(part, is_video=not data.paths[0].endswith((".jpg", ".png")))
    rows, began = [], time.process_time()
    for path in data.paths:
        points = landmarks(path)
        mirrored = points[:, landmarks.other_side] * [-1, 1]
        rows.append([landmarks.features(points), landmarks.features(mirrored)])
    print(f"{name}: {1e3 * (time.process_time() - began) / len(rows):.0f} ms of CPU a sample")
    for protocol, splits in data.protocols.items():
        for kind, classifier in CLASSIFIERS.items():
            predict = partial(fit_predict, classifier, np.array(rows), data.y)
            print(f"  {protocol}, {kind}: {protocols.score(data.y, splits, predict):.1f}")


if __name__ == "__main__":
    for data_set in sys.argv[2:]:
        evaluate(sys.argv[1], data_set)
