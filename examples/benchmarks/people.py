"""Several people: tracking, an action for each, and boxes for uncropped photos.

    python examples/benchmarks/people.py SECTION...

The sections are the functions in `SECTIONS`. "opponents" needs the package `trackers`.
"""

import csv
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import protocols
from scipy.optimize import linear_sum_assignment
from sklearn.pipeline import make_pipeline

from skaction import (
    Clip,
    HistogramBayesClassifier,
    LatentPoseClassifier,
    MotionEnergyTransformer,
    PoseletBank,
)
from skaction.datasets import make_crossing, make_walking
from skaction.io import FrameReader, read_video
from skaction.people import PersonDetector, Track, find_people, track_people
from skaction.timeline import segment

STREETS = ("TUD-Campus.mp4", "TUD-Stadtmitte.mp4", "PETS09-S2L1.mp4")
SCENE_FRAMES = 40


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the intersection over union of every pair of boxes."""
    low = np.maximum(first[:, None, :2], second[:, :2])
    high = np.minimum(first[:, None, 2:], second[:, 2:])
    shared = np.maximum(high - low, 0).prod(axis=2)
    own, other = ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (first, second))
    return shared / (own[:, None] + other - shared)


def true_boxes(video: str) -> dict[float, np.ndarray]:
    """Return for each time the rows (person, is scored, x0, y0, x1, y1) of a street video."""
    rows = defaultdict(list)
    with open(protocols.data_folder() / "pedestrians/tracks.csv", newline="") as file:
        for row in csv.DictReader(file):
            if row["path"] == video:
                numbers = [int(row[key]) for key in ("track", "scored", "x0", "y0", "x1", "y1")]
                rows[int(row["frame"]) / float(row["fps"])].append(numbers)
    return {seconds: np.array(people) for seconds, people in rows.items()}


def idf1(truth: dict[float, np.ndarray], tracks: list[Track]) -> float:
    """Return the identity F1 in percent (Ristani and others, 2016), at an overlap of a half.

    Each person is paired with one track for the whole video. A box that fits only someone who is
    not scored is left out.
    """
    n_people = 1 + int(max(people[:, 0].max() for people in truth.values()))
    together, n_boxes = np.zeros((n_people, len(tracks))), 0
    for seconds, people in truth.items():
        present = [i for i, t in enumerate(tracks) if t.start - 1e-3 <= seconds <= t.stop + 1e-3]
        boxes = np.reshape([tracks[i].box_at(seconds) for i in present], (-1, 4))
        fits, is_scored = overlaps(people[:, 2:], boxes) >= 0.5, people[:, 1] == 1
        is_left_out = fits[~is_scored].any(axis=0) & ~fits[is_scored].any(axis=0)
        n_boxes += is_scored.sum() + len(present) - is_left_out.sum()
        together[np.ix_(people[is_scored, 0].astype(int), present)] += fits[is_scored]
    return 200 * together[linear_sum_assignment(together, maximize=True)].sum() / n_boxes


def score_streets(name: str, track: Callable[[str], list[Track]]) -> None:
    scores, seconds = [], 0.0
    for video in STREETS:
        start = time.process_time()
        tracks = track(str(protocols.data_folder() / "pedestrians" / video))
        seconds += time.process_time() - start
        scores.append(f"{idf1(true_boxes(video), tracks):.1f}")
    print(f"{name}: IDF1 {', '.join(scores)}; {seconds:.1f} s", flush=True)


def motion() -> None:
    track_people(make_walking(1, 1, random_state=0).data[0])  # Compiles the kernels.
    score_streets("no detector", track_people)


def detector() -> None:
    score_streets("PersonDetector()", lambda path: track_people(path, PersonDetector()))


def bytetrack(path: str, detect: Callable, rate: float | None = None) -> list[Track]:
    """Link the boxes of every frame, or of `rate` frames a second, with ByteTrack."""
    import supervision
    from trackers import ByteTrackTracker

    reader, tracker = FrameReader(path, colour=True), None
    points = defaultdict(list)
    for number, frame in enumerate(reader):
        step = 1 if rate is None else int(np.ceil(0.95 * reader.rate / rate))
        tracker = tracker or ByteTrackTracker(frame_rate=reader.rate / step)
        if number % step == 0:
            boxes, scores = detect(frame)
            found = supervision.Detections(boxes, confidence=scores)
            found = tracker.update(found.with_nms(0.5, class_agnostic=True))
            for name, box in zip(found.tracker_id, found.xyxy, strict=True):
                if name >= 0:
                    points[name].append((reader.time, box))
    return [Track(*zip(*track, strict=True)) for track in points.values()]


def mog2_bytetrack(path: str) -> list[Track]:
    """OpenCV's background subtraction, its regions of more than 300 pixels, and ByteTrack."""
    import cv2

    subtractor = cv2.createBackgroundSubtractorMOG2(200, 25, True)

    def detect(frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mask = (subtractor.apply(frame) > 200).astype(np.uint8)
        mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3)))
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((15, 5)))
        regions = cv2.connectedComponentsWithStats(mask)[2][1:].astype(float)
        corners, extents, _ = np.hsplit(regions[regions[:, 4] > 300], [2, 4])
        return np.hstack([corners, corners + extents]), np.ones(len(corners))

    return bytetrack(path, detect)


def plain_detr() -> Callable:
    """DETR as transformers runs it: in bfloat16, at 480 pixels high, with scores above 0.9."""
    import torch
    from PIL import Image
    from transformers import MODEL_FOR_OBJECT_DETECTION_MAPPING

    from skaction.features._network import load_network, pixel_statistics

    name = "facebook/detr-resnet-50"
    network = load_network(name, MODEL_FOR_OBJECT_DETECTION_MAPPING).bfloat16()
    mean, spread = pixel_statistics(name)

    def detect(frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        height, width = frame.shape[:2]
        scaled = Image.fromarray(frame).resize((2 * round(240 * width / height), 480))
        pixels = ((np.asarray(scaled) - mean) / spread).transpose(2, 0, 1)[None]
        with torch.inference_mode():
            output = network(pixel_values=torch.from_numpy(pixels).bfloat16())
        scores = output.logits[0].float().softmax(-1)[:, 1].numpy()
        places = output.pred_boxes[0].float().numpy()[scores > 0.9] * ([width, height] * 2)
        middles, extents = np.hsplit(places, 2)
        return np.hstack([middles - extents / 2, middles + extents / 2]), scores[scores > 0.9]

    return detect


def opponents() -> None:
    score_streets("MOG2 and ByteTrack", mog2_bytetrack)
    score_streets("DETR on every frame, ByteTrack", lambda path: bytetrack(path, plain_detr()))
    score_streets("our boxes, ByteTrack", lambda path: bytetrack(path, PersonDetector(), rate=5))


def video_model(X: list, y: np.ndarray):
    model = make_pipeline(MotionEnergyTransformer(), HistogramBayesClassifier(random_state=0))
    return model.fit(X, y)


def tiled(clips: list[np.ndarray]) -> np.ndarray:
    """Lay four clips out two by two. One that is too short holds its last frame."""
    tiles = [clip[np.arange(SCENE_FRAMES).clip(max=len(clip) - 1)] for clip in clips]
    rows = [np.concatenate(tiles[:2], axis=2), np.concatenate(tiles[2:], axis=2)]
    return np.concatenate(rows, axis=1)


def weizmann_scenes() -> Iterator[tuple]:
    """Yield a model of five people, a scene of the other four, and its labels.

    Three sets of four people cover all nine. Each clip of a set is in one of its ten scenes.
    """
    data, rng = protocols.load("weizmann"), np.random.default_rng(0)
    groups = data.columns["group"]
    people = np.unique(groups)
    for unseen in (people[[0, 1, 2, 3]], people[[3, 4, 5, 6]], people[[6, 7, 8, 0]]):
        train = np.flatnonzero(~np.isin(groups, unseen))
        model = video_model([data.paths[i] for i in train], data.y[train])
        orders = [rng.permutation(np.flatnonzero(groups == person)) for person in unseen]
        for four in zip(*orders, strict=True):
            clips = [np.asarray(read_video(data.paths[i])) for i in four]
            yield model, tiled(clips), data.y[list(four)]


def tracks_by_tile(scene: np.ndarray, tracks: list[Track]) -> list[list[Track]]:
    """Give each track to the tile in which its centre lies on average."""
    tiles: list[list[Track]] = [[], [], [], []]
    for track in tracks:
        x0, y0, x1, y1 = track.boxes.mean(axis=0)
        tiles[2 * int(y0 + y1 > scene.shape[1]) + int(x0 + x1 > scene.shape[2])].append(track)
    return tiles


def longest_label(intervals: list, track: Track) -> object:
    own = [interval for interval in intervals if interval.subject == track.name]
    return max(own, key=lambda interval: interval.stop - interval.start).label if own else None


def side_by_side() -> None:
    results = defaultdict(list)
    for model, scene, labels in weizmann_scenes():
        tracks = track_people(scene)
        intervals = segment(model, scene, people=tracks)
        height, width = scene.shape[1] // 2, scene.shape[2] // 2
        for tile, (found, label) in enumerate(
            zip(tracks_by_tile(scene, tracks), labels, strict=True)
        ):
            x, y = width * (tile % 2), height * (tile // 2)
            alone = Clip(scene, box=(x, y, x + width, y + height))
            is_once = len(found) == 1
            results["found once"].append(is_once)
            results["and right by predict"].append(
                is_once and model.predict([Clip(scene, box=found[0])])[0] == label
            )
            results["and right by segment"].append(
                is_once and longest_label(intervals, found[0]) == label
            )
            results["right given the tile"].append(model.predict([alone])[0] == label)
    for name, outcomes in results.items():
        print(f"{name}: {100 * np.mean(outcomes):.1f}% of {len(outcomes)}")


def crossing() -> None:
    """Synthetic people pass each other, before a model of other people walking alone."""
    walking = make_walking(random_state=0)
    model = video_model(walking.data, walking.target)
    for actions in (("right", "left"), ("right", "left", "right", "left")):
        scores, is_right = [], []
        for seed in range(100, 120):
            scene = make_crossing(actions, random_state=seed)
            tracks = track_people(scene.video)
            intervals = segment(model, scene.video, people=tracks)
            truth = {
                seconds: np.array([[i, 1, *t.box_at(seconds)] for i, t in enumerate(scene.people)])
                for seconds in scene.people[0].times
            }
            scores.append(idf1(truth, tracks))
            for person, label in zip(scene.people, scene.target, strict=True):
                found = [track for track in tracks if share_followed(person, track) > 0.7]
                is_right.append(len(found) == 1 and longest_label(intervals, found[0]) == label)
        print(
            f"{len(actions)} people: IDF1 {np.mean(scores):.1f}; followed throughout and labelled "
            f"right {100 * np.mean(is_right):.1f}% of {len(is_right)}"
        )


def share_followed(person: Track, track: Track) -> float:
    """Return the share of a person's time in which a track's box overlaps theirs by 0.3."""
    fits = overlaps(person.boxes, track.box_at(person.times)).diagonal() >= 0.3
    return np.mean(fits & (person.times >= track.start) & (person.times <= track.stop))


def photos(detector: Callable | None = None) -> None:
    """Train and test on uncropped photos: whole, in the largest box found, and in the true box."""
    data = protocols.load("stanford8_whole")
    with open(protocols.data_folder() / "stanford8_whole/boxes.csv", newline="") as file:
        true = np.array([row[1:] for row in list(csv.reader(file))[1:]], dtype=float)
    found = find_people(data.paths, detector)
    largest = [
        people[0] if people else path for people, path in zip(found, data.paths, strict=True)
    ]
    hits = [
        overlaps(box[None], np.reshape([person.box for person in people], (-1, 4)))[0] >= 0.5
        for box, people in zip(true, found, strict=True)
    ]
    print(
        f"labelled person found in {100 * np.mean([hit.any() for hit in hits]):.1f}%, "
        f"as the largest in {100 * np.mean([hit[:1].any() for hit in hits]):.1f}%; "
        f"nobody in {sum(not people for people in found)} of {len(found)} photos"
    )
    boxed = [  # Through find_people, which widens a few that are too small.
        find_people([path], lambda _, box=box: ([box], [1.0]))[0][0]
        for path, box in zip(data.paths, true, strict=True)
    ]
    for name, X in (("whole photo", data.paths), ("find_people", largest), ("true box", boxed)):

        def fit_predict(train: np.ndarray, test: np.ndarray, X: list = X) -> np.ndarray:
            model = make_pipeline(PoseletBank(random_state=0), LatentPoseClassifier(random_state=0))
            return model.fit([X[i] for i in train], data.y[train]).predict([X[i] for i in test])

        print(
            f"{name}: {protocols.score(data.y, data.protocols['split'], fit_predict):.1f}",
            flush=True,
        )


SECTIONS = (motion, detector, opponents, side_by_side, crossing, photos)

if __name__ == "__main__":
    by_name = {section.__name__: section for section in SECTIONS}
    for wanted in sys.argv[1:] or by_name:
        by_name[wanted]()
