"""Time every entry point beside its opponent, in one run, on one thread unless it says so.

    python examples/benchmarks/speed.py [section ...]

The sections are kernels, poses, files, phone, backbone, entry_points, workers, startup and growth.
"""

import pickle
import subprocess
import sys
import tempfile
import timeit
import tracemalloc
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import av
import cv2
import numpy as np
import opponents
import protocols
import skimage.feature
import torch
from PIL import Image
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from threadpoolctl import threadpool_limits

import skaction
from skaction import inspection, io, timeline
from skaction.datasets import make_gestures, make_recording, make_stills
from skaction.still._detectors import score_maps
from skaction.still._inference import PoseSearch

SECTIONS = [
    "kernels",
    "poses",
    "files",
    "phone",
    "backbone",
    "entry_points",
    "workers",
    "startup",
    "growth",
]
SIZES = [(160, 120), (640, 480), (1920, 1080)]
RNG = np.random.default_rng(0)


def race(*functions: Callable[[], object], repeat: int = 3) -> list[float]:
    """Return each function's best seconds, taking turns so that all meet the same noise."""
    rounds = [[timeit.timeit(f, number=1) for f in functions] for _ in range(repeat)]
    return np.min(rounds, axis=0).tolist()


def video_model() -> Pipeline:
    return make_pipeline(skaction.MotionEnergyTransformer(), skaction.HistogramBayesClassifier())


def still_model() -> Pipeline:
    return make_pipeline(skaction.PoseletBank(), skaction.LatentPoseClassifier())


@cache
def fitted(name: str) -> tuple[Pipeline, list, list]:
    """Return a model of a real data set, and up to 400 samples as paths and boxes."""
    data = protocols.load(name)
    chosen = RNG.permutation(len(data.y))[: 90 if data.joints is None else 400]
    paths, boxes = [data.paths[i] for i in chosen], [data.boxes[i] for i in chosen]
    if data.joints is None:
        return video_model().fit(paths, data.y[chosen]), paths, boxes
    people = list(map(skaction.Person, paths, boxes))
    model = still_model().fit(people, data.y[chosen], poseletbank__joints=data.joints[chosen])
    return model, paths, boxes


def kernels() -> None:
    for (width, height), n_frames in zip(SIZES, (100, 30, 20), strict=True):
        frames = RNG.integers(256, size=(n_frames, height, width), dtype=np.uint8)
        ours, theirs, writing = race(
            partial(skaction.motion_energy, frames),
            partial(opponents.opencv_motion_energy, frames),
            partial(np.ones, (*frames.shape, 12), np.float32),
        )
        print(
            f"motion_energy {width} x {height}: {1e9 * ours / frames.size:.1f} ns a pixel, "
            f"{1e9 * writing / frames.size:.1f} of it writing; {theirs / ours:.1f} times OpenCV"
        )
    for width, height in [(64, 128), *SIZES[1:]]:
        image = RNG.integers(256, size=(height, width), dtype=np.uint8)
        descriptor = cv2.HOGDescriptor((width, height), (16, 16), (8, 8), (8, 8), 9)
        for pixels in (image, np.dstack([image, image[::-1], image[:, ::-1]])):
            ours, theirs = race(
                partial(skaction.hog, pixels), partial(descriptor.compute, pixels), repeat=50
            )
            options = {"cells_per_block": (2, 2), "channel_axis": 2 if pixels.ndim == 3 else None}
            (slow,) = race(partial(skimage.feature.hog, pixels, **options))
            print(
                f"hog {pixels.shape}: {1e9 * ours / image.size:.1f} ns a pixel; "
                f"{theirs / ours:.1f} times OpenCV, {slow / ours:.0f} times scikit-image"
            )


def poses() -> None:
    model, paths, _ = fitted("lsp")
    responses, classifier = model[0].transform(paths[:100]), model[1]
    (rows, columns), starts = classifier.layout_.grid, classifier.layout_.part_starts
    y, x = np.divmod(np.arange(rows * columns), columns)
    moves = classifier.pairwise_[:, :, y - y[:, None] + rows - 1, x - x[:, None] + columns - 1]
    moves = np.ascontiguousarray(moves, np.float32)
    slopes, biases = classifier.appearance_.astype(np.float32).transpose(1, 0, 2)[..., None]

    def in_numpy(maps: np.ndarray) -> np.ndarray:
        """The best score of the star, for all actions at once, without even tracing the pose."""
        weighted = slopes * maps.reshape(len(maps), -1) + biases
        best = np.stack([own.max(axis=1) for own in np.split(weighted, starts[1:-1], axis=1)], 1)
        messages = (moves[:, 1:] + best[:, 1:, None]).max(axis=3).sum(axis=1)
        return (best[:, 0] + messages + classifier.root_.reshape(len(best), -1)).max(axis=1)

    potentials = classifier.appearance_, classifier.pairwise_, classifier.root_
    search = PoseSearch.prepare(classifier.layout_.parents, starts, *potentials)
    maps = [response.maps for response in responses]
    np.testing.assert_allclose(in_numpy(maps[0]), search(maps[:1]).scores[0], atol=1e-4)
    ours, theirs = race(partial(search, maps), lambda: list(map(in_numpy, maps)))
    each = 1e6 * ours / len(maps) / len(classifier.classes_)
    print(f"Pose inference: {each:.1f} us an image and class; {theirs / ours:.0f} times NumPy")

    scorer, square = model[0].scorer_, RNG.random((1024, 1024), dtype=np.float32)
    dense = RNG.random((rows, columns, scorer.templates[0].shape[3]), dtype=np.float32)
    scoring = partial(score_maps, dense, scorer.templates, scorer.biases)
    ours, product = race(scoring, lambda: square @ square, repeat=50)
    rate = 2 * rows * columns * sum(part.size for part in scorer.templates) / ours
    peak = 2 * 1024**3 / product
    print(
        f"Poselet scoring: {rate / 1e9:.0f} GFLOPS, {rate / peak:.0%} of SGEMM's {peak / 1e9:.0f}"
    )


def decode_only(paths: list[str]) -> None:
    for path in paths:
        with av.open(path) as file:
            file.streams.video[0].codec_context.thread_count = 1
            sum(1 for _ in file.decode(video=0))


def apply_to_each(opponent: Callable, paths: list[str], boxes: list) -> list[np.ndarray]:
    return list(map(opponent, paths, boxes))


def files() -> None:
    for name in (
        "weizmann",
        "ut_interaction",
        "arm_gestures",
        "hand_signs",
        "jhmdb",
        "lsp",
        "stanford8",
    ):
        model, paths, boxes = fitted(name)
        is_video = name not in ("lsp", "stanford8")
        paths, boxes = paths[: 27 if is_video else 100], boxes[: 27 if is_video else 100]
        opponent = opponents.flow_svm if is_video else opponents.dinov2_probe
        ours, theirs, reading = race(
            partial(model.predict, paths if is_video else list(map(skaction.Person, paths, boxes))),
            partial(apply_to_each, opponent, paths, boxes),
            partial(decode_only if is_video else lambda X: list(map(io.read_image, X)), paths),
        )
        print(
            f"{name}, files to labels: {1e3 * ours / len(paths):.1f} ms each, {reading / ours:.0%} "
            f"of it decoding; {theirs / ours:.1f} times {opponent.__name__}"
        )


def write_phone_clip(folder: str, seconds: float) -> str:
    """Write a synthetic gesture at 1920 x 1080, and return its path."""
    path = f"{folder}/phone.mp4"
    make_recording(
        seconds, size=SIZES[2], fps=30, pause=(0, 0), unknown=0, path=path, random_state=3
    )
    return path


def phone() -> None:
    model = fitted("weizmann")[0]
    with tempfile.TemporaryDirectory() as folder:
        X = [write_phone_clip(folder, 2.0)]
        ours, reading, theirs = race(
            partial(model.predict, X),
            partial(decode_only, X),
            partial(opponents.flow_svm, X[0], None),
            repeat=7,
        )
    print(
        f"Two seconds of 1080p, file to label: {1e3 * ours:.0f} ms, {reading / ours:.0%} of it "
        f"decoding; {theirs / ours:.1f} times flow_svm"
    )


def backbone() -> None:
    for name in ("weizmann", "hand_signs", "jhmdb"):
        data = protocols.load(name)
        chosen = RNG.permutation(len(data.y))[:10]
        paths, ratios = [data.paths[i] for i in chosen], []
        for precision in ("auto", "float32"):
            model = video_model()
            model[0].set_params(appearance=skaction.BackboneFeatures(precision=precision))
            ours, theirs = race(
                partial(model.fit(paths, data.y[chosen]).predict, paths),
                partial(apply_to_each, opponents.dinov2_frames, paths, [None] * len(paths)),
                repeat=2,
            )
            ratios.append(f"{theirs / ours:.1f} with {precision=}")
        print(f"{name} with the backbone, times dinov2_frames: {', '.join(ratios)}")


def entry_points() -> None:
    """Print milliseconds for one photo or a two-second clip, in each form and size."""
    gestures, stills = make_gestures(3, 1, random_state=0), make_stills(8, random_state=0)
    video = video_model().fit(gestures.data, gestures.target)
    still = still_model().fit(stills.data, stills.target, poseletbank__joints=stills.joints)
    calls = {
        "read_video": io.read_video,
        "video transform": lambda clip: video[0].transform([clip]),
        "video predict": lambda clip: video.predict([clip]),
        "frame_probabilities": partial(inspection.frame_probabilities, video),
        "probability_maps": partial(inspection.probability_maps, video),
        "segment": partial(timeline.segment, video),
        "read_image": io.read_image,
        "still transform": lambda image: still[0].transform([image]),
        "still predict": lambda image: still.predict([image]),
        "latent_poses": lambda image: inspection.latent_poses(still, [image]),
    }
    table: dict[str, list[str]] = {name: [] for name in calls}
    with tempfile.TemporaryDirectory() as folder:
        clip, photo = Path(folder, "clip.mp4"), Path(folder, "photo.jpg")
        for size in SIZES:
            make_recording(2.0, size=size, pause=(0, 0), unknown=0, path=clip, random_state=3)
            frames = io.read_video(clip)
            Image.fromarray(frames[0]).save(photo)
            for number, (name, call) in enumerate(calls.items()):
                forms = (clip, frames) if number < 6 else (photo, frames[0])
                seconds = race(*(partial(call, form) for form in forms), repeat=5)
                table[name].append(" / ".join(f"{1e3 * s:.1f}" for s in seconds))

            def push(frames: np.ndarray = frames) -> None:
                recognizer = timeline.StreamRecognizer(video)
                for i in range(300):
                    recognizer.push(frames[i % len(frames)], i / 30)

            print(f"push, {size} at 30 fps: {10 / race(push)[0]:.0f} times real time")
    print(f"ms from a file / an array, at {SIZES}")
    for name, row in table.items():
        print(f"| {name} | {' | '.join(row)} |")


def on_two_workers(model: Pipeline) -> Pipeline:
    twin = pickle.loads(pickle.dumps(model))
    return twin.set_params(**{f"{step}__n_jobs": 2 for step in model.named_steps})


def workers() -> None:
    for name in ("weizmann", "hand_signs", "jhmdb", "lsp"):
        model, paths, _ = fitted(name)
        y, both = model.predict(paths), on_two_workers(model)
        one, two = race(*(partial(m.predict, paths * 3) for m in (model, both)))
        fit_one, fit_two = race(*(partial(clone(m).fit, paths, y) for m in (model, both)), repeat=2)
        print(f"{name}, n_jobs=2: predict {one / two:.2f} times, fit {fit_one / fit_two:.2f} times")
    models = fitted("weizmann")[0], on_two_workers(fitted("weizmann")[0])
    with tempfile.TemporaryDirectory() as folder:
        recordings = {
            "ceiling": protocols.load("ceiling").paths[0],
            "1080p": write_phone_clip(folder, 10.0),
        }
        for name, path in recordings.items():
            one, two = race(*(partial(timeline.segment, model, path) for model in models))
            print(f"{name}, n_jobs=2: segment {one / two:.2f} times")


def startup() -> None:
    def run(program: str, *arguments: object) -> Callable[[], object]:
        return partial(subprocess.run, [sys.executable, "-c", program, *arguments], check=True)

    with tempfile.TemporaryDirectory() as folder:
        for name in ("weizmann", "lsp"):
            model, paths, _ = fitted(name)
            Path(folder, "model.pickle").write_bytes(pickle.dumps(model))
            skaction.save_model(model, Path(folder, "model.skops"))
            predict = "import sys, pickle, skaction; {}.predict([sys.argv[2]])".format
            baseline, pickled, stored = race(
                run("import sklearn, numba"),
                run(
                    predict("pickle.load(open(sys.argv[1], 'rb'))"),
                    f"{folder}/model.pickle",
                    paths[0],
                ),
                run(predict("skaction.load_model(sys.argv[1])"), f"{folder}/model.skops", paths[0]),
                repeat=5,
            )
            print(
                f"{name}, import and first prediction: {pickled / baseline:.2f} times the "
                f"{baseline:.2f} s of sklearn and numba; {stored / baseline:.2f} with load_model"
            )


def growth() -> None:
    """Print seconds and allocated MB at a usual size, and at ten times that."""
    clips, stills = make_gestures(5, 2, random_state=0).data, make_stills(40, random_state=0).data
    video = video_model().fit(clips, np.arange(40) % 4)
    still = still_model().fit(stills, np.arange(200) % 5)

    def fit(make: Callable[[], Pipeline], X: list, n_classes: int) -> Callable[[], object]:
        return partial(make().fit, X, np.arange(len(X)) % n_classes)

    jobs = {
        "video fit, 80 clips": lambda k: fit(video_model, clips * 2 * k, 4),
        "video fit, 4 classes": lambda k: fit(video_model, clips * 2, 4 * k),
        "video predict, 200 clips": lambda k: partial(video.predict, clips * 5 * k),
        "video predict, 1,000 frames": lambda k: partial(
            video.predict, [np.vstack(clips[:19] * k)]
        ),
        "segment, 1,000 frames": lambda k: partial(
            timeline.segment, video, np.vstack(clips[:19] * k)
        ),
        "still fit, 400 photos": lambda k: fit(still_model, stills * 2 * k, 5),
        "still fit, 5 classes": lambda k: fit(still_model, stills * 2, 5 * k),
        "still predict, 400 photos": lambda k: partial(still.predict, stills * 2 * k),
    }
    for name, job in jobs.items():
        row = []
        for run in map(job, (1, 10)):
            (seconds,) = race(run, repeat=1)
            tracemalloc.start()
            run()
            row.append(f"{seconds:.2f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
            tracemalloc.stop()
        print(f"| {name} | {' | '.join(row)} |")


if __name__ == "__main__":
    threadpool_limits(1)
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    for section in sys.argv[1:] or SECTIONS:
        globals()[section]()
