"""Recognise actions as they happen, from a video file or a camera.

    python examples/stream.py                                # a synthetic stream and model
    python examples/stream.py --model gestures.skops --file session.mp4
    python examples/stream.py --model gestures.skops --camera 0      # needs OpenCV

The model is a TimelineClassifier, a video Pipeline or a Segmenter, saved with `save_model`.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from sklearn.pipeline import make_pipeline

from skaction import HistogramBayesClassifier, MotionEnergyTransformer, load_model
from skaction.datasets import make_gestures, make_recording
from skaction.io import FrameReader
from skaction.timeline import Interval, StreamRecognizer, TimelineClassifier

Frames = Iterator[tuple[np.ndarray, float]]


def from_camera(number: int) -> Frames:
    """Yield RGB frames and their seconds, at whatever rate the camera manages."""
    import cv2

    camera = cv2.VideoCapture(number)
    if not camera.isOpened():
        raise SystemExit(f"Camera {number} cannot be opened.")
    started = time.perf_counter()
    try:
        while (frame := camera.read()[1]) is not None:
            yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), time.perf_counter() - started
    finally:
        camera.release()


def from_file(path: str, fps: float = 25) -> Frames:
    """Yield a file's frames one at a time, as a camera would."""
    for number, frame in enumerate(FrameReader(path, fps=fps, colour=True)):
        yield frame, number / fps


def show(events: list[Interval]) -> None:
    for event in events:
        print(f"{event.start:7.2f} to {event.stop:7.2f} s  {event.label}  ({event.score:.2f})")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", help="by default, one trained on synthetic gestures")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--file", help="a video file")
    source.add_argument("--camera", type=int, help="a camera's number; stop with Ctrl-C")
    arguments = parser.parse_args()

    if arguments.model:
        model = load_model(arguments.model)
    else:
        print("Training on synthetic gestures.")
        gestures = make_gestures(random_state=0)
        model = make_pipeline(MotionEnergyTransformer(), HistogramBayesClassifier(random_state=0))
        model.fit(gestures.data, gestures.target)

    if arguments.file:
        frames = from_file(arguments.file)
    elif arguments.camera is not None:
        frames = from_camera(arguments.camera)
    else:
        recording = make_recording(30, fps=30, lazy=True, random_state=1)
        print("The synthetic stream shows:", ", ".join(i.label for i in recording.intervals))
        frames = zip(recording.video, recording.times, strict=True)

    if isinstance(model, TimelineClassifier):
        print(f"Each event comes up to {model.delay_:.1f} s after its end; see look_ahead.")
    recognizer = StreamRecognizer(model)
    with suppress(KeyboardInterrupt):
        for frame, timestamp in frames:
            show(recognizer.push(frame, timestamp))
    show(recognizer.flush())


if __name__ == "__main__":
    main()
