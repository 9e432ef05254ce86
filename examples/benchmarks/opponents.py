"""What a user would build instead of skaction.

    python examples/benchmarks/opponents.py weizmann flow_svm dinov2_frames
    python examples/benchmarks/opponents.py lsp hog_svm colour_hog_svm dinov2_probe

An opponent maps (path, box) to features of shape (views, n_features). The first view is
the sample; any other is an augmentation, seen in training only.
"""

import itertools
import sys
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import av
import cv2
import numpy as np
import protocols
import skimage.feature
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils import Bunch

Opponent = Callable[[str, Any], np.ndarray]


def _read_person(path: str, box: Any, width: int, height: int) -> np.ndarray:
    with Image.open(path) as file:
        person = file.convert("RGB").crop(box)
    return np.asarray(person.resize((width, height), Image.Resampling.BICUBIC))


def _read_frames(path: str, layout: str, height: int) -> np.ndarray:
    with av.open(path) as file:
        video = file.streams.video[0]
        size = {"height": height, "width": 2 * round(video.width * height / video.height / 2)}
        return np.array([frame.to_ndarray(format=layout, **size) for frame in file.decode(video)])


def _both_ways(describe: Callable[[np.ndarray], np.ndarray], path: str, box: Any) -> np.ndarray:
    person = _read_person(path, box, 64, 128)
    return np.array([describe(person), describe(person[:, ::-1].copy())])


def _gradients(person: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(person, cv2.COLOR_RGB2GRAY)
    return skimage.feature.hog(grey, orientations=9, pixels_per_cell=(8, 8), cells_per_block=(2, 2))


def _gradients_and_colours(person: np.ndarray) -> np.ndarray:
    red, green, blue = np.moveaxis(person.astype(int) >> 6, -1, 0)
    row, column = np.indices(red.shape) // 32
    bins = np.ravel_multi_index((row, column, red, green, blue), (4, 2, 4, 4, 4))
    shares = np.bincount(bins.ravel(), minlength=512) / 32**2
    return np.concatenate([_gradients(person), 3 * np.sqrt(shares)])


def hog_svm(path: str, box: Any) -> np.ndarray:
    """scikit-image's HOG of the person at 64 x 128, and of the mirror image."""
    return _both_ways(_gradients, path, box)


def colour_hog_svm(path: str, box: Any) -> np.ndarray:
    """As `hog_svm`, with a histogram of 64 colours in each of 4 x 2 regions."""
    return _both_ways(_gradients_and_colours, path, box)


@cache
def _network() -> Any:
    import transformers

    return transformers.AutoModel.from_pretrained("facebook/dinov2-small").eval()


def class_tokens(images: list[np.ndarray]) -> np.ndarray:
    """Return DINOv2-small's class token of each RGB picture."""
    import torch

    mean, deviation = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    batch = ((np.array(images) / 255 - mean) / deviation).astype(np.float32)
    with torch.inference_mode():
        return _network()(torch.from_numpy(batch).permute(0, 3, 1, 2)).pooler_output.numpy()


def dinov2_probe(path: str, box: Any) -> np.ndarray:
    """DINOv2-small's class token of the person at 112 x 168."""
    return class_tokens([_read_person(path, box, 112, 168)])


def dinov2_frames(path: str, box: Any) -> np.ndarray:
    """Mean and deviation of DINOv2-small's class token over six frames, 140 pixels high."""
    frames = _read_frames(path, "rgb24", 140)
    tokens = class_tokens([frames[int(i)] for i in np.linspace(0, len(frames) - 1, 6)])
    return np.concatenate([tokens.mean(axis=0), tokens.std(axis=0)])[None]


def flow_svm(path: str, box: Any) -> np.ndarray:
    """DIS optical flow, counted by height, speed and heading, and pooled with its mirror."""
    estimator = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    histogram = np.zeros((3, 3, 8))
    for pair in itertools.pairwise(_read_frames(path, "gray", 144)):
        flow = estimator.calc(*pair, None)
        speeds, angles = cv2.cartToPolar(flow[..., 0], flow[..., 1])
        moving = np.nonzero(speeds > 0.4)
        if len(rows := moving[0]) >= 10:
            height = np.digitize((rows - rows.mean()) / (rows.std() + 1), [-0.5, 0.5])
            speed = np.digitize(speeds[moving], [1, 2.2])
            heading = np.rint(angles[moving] * (4 / np.pi)).astype(int) % 8
            histogram.flat += np.bincount((3 * height + speed) * 8 + heading, minlength=72)
    histogram = histogram + histogram[..., (4 - np.arange(8)) % 8]
    return np.sqrt(histogram / (histogram.sum() + 1e-9)).reshape(1, -1)


def make_classifier(opponent: Opponent) -> Any:
    """Return the unfitted classifier that follows an opponent's features."""
    if opponent in (dinov2_probe, dinov2_frames):
        probe = LogisticRegression(C=0.05, max_iter=500, class_weight="balanced")
        return make_pipeline(StandardScaler(), probe)
    return LinearSVC(C=10 if opponent is flow_svm else 0.003, class_weight="balanced")


def evaluate(opponent: Opponent, data: Bunch) -> tuple[dict[str, float], float]:
    """Return an opponent's score under each protocol, and the seconds its features took."""
    began = time.perf_counter()
    features = np.array(list(map(opponent, data.paths, data.boxes)))
    seconds = time.perf_counter() - began
    _, n_views, n_features = features.shape

    def fit_predict(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        X, y = features[train].reshape(-1, n_features), data.y[train].repeat(n_views)
        return make_classifier(opponent).fit(X, y).predict(features[test, 0])

    scores = {k: protocols.score(data.y, v, fit_predict) for k, v in data.protocols.items()}
    return scores, seconds


def opencv_motion_energy(frames: np.ndarray) -> np.ndarray:
    """Twelve dense motion energy channels, from OpenCV's SIMD filters and BLAS.

    It does the work of `skaction.motion_energy`, with separable nine-tap Gabor filters at
    four orientations on three pyramid levels, though not with the very same taps.
    """
    n_frames, height, width = frames.shape
    offsets = np.arange(9) - 4
    smooth = np.exp(-(offsets**2) / (2 * 1.5**2)).astype("f4")
    smooth /= smooth.sum()
    phase = np.pi / 2 * offsets
    even, odd, slant_even, slant_odd = (
        (smooth * wave(phase / stretch)).astype("f4")
        for stretch in (1, np.sqrt(2))
        for wave in (np.cos, np.sin)
    )
    even -= even.sum() * smooth
    in_time = np.array([smooth, even, odd])

    def in_space(image: np.ndarray, real: np.ndarray, imaginary: np.ndarray) -> None:
        def apply(along_x: np.ndarray, along_y: np.ndarray) -> np.ndarray:
            return cv2.sepFilter2D(image, -1, along_x, along_y)

        real[0], imaginary[0] = apply(even, smooth), apply(odd, smooth)
        real[2], imaginary[2] = apply(smooth, even), apply(smooth, odd)
        ee, oo = apply(slant_even, slant_even), apply(slant_odd, slant_odd)
        oe, eo = apply(slant_odd, slant_even), apply(slant_even, slant_odd)
        real[1], imaginary[1] = ee - oo, oe + eo
        real[3], imaginary[3] = ee + oo, eo - oe

    result = np.empty((n_frames, height, width, 12), "f4")
    history: list[np.ndarray] = []
    for step in range(n_frames + 8):
        pyramid = [frames[min(max(step - 4, 0), n_frames - 1)].astype("f4")]
        for _ in range(2):
            pyramid.append(cv2.pyrDown(pyramid[-1]))
        history = history or [np.zeros((9, 2, 4, *image.shape), "f4") for image in pyramid]
        channels = []
        for image, ring in zip(pyramid, history, strict=True):
            in_space(image, *ring[step % 9])
            if step < 8:
                continue
            mixed = np.roll(in_time, step + 1, axis=1) @ ring.reshape(9, -1)
            static, cosine, sine = mixed.reshape(3, *ring.shape[1:])
            total = (static * static + 2 * (cosine * cosine + sine * sine)).sum(axis=0) + 4
            for plane in 4 * (cosine[1] * sine[0] - cosine[0] * sine[1]) / total:
                is_finest = image is pyramid[0]
                channels.append(plane if is_finest else cv2.resize(plane, (width, height)))
        if channels:
            cv2.merge(channels, result[step - 8])
    return result


if __name__ == "__main__":
    data_name, *opponent_names = sys.argv[1:]
    for opponent_name in opponent_names:
        by_protocol, feature_time = evaluate(globals()[opponent_name], protocols.load(data_name))
        shown = ", ".join(f"{name} {value:.1f}" for name, value in by_protocol.items())
        print(f"{data_name} {opponent_name}: {shown}; features in {feature_time:.1f} s")
