"""A seeded generator of long synthetic recordings."""

import os
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from numbers import Real
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch, check_scalar

from skaction.datasets import _movements
from skaction.datasets._figure import Body, outline, place_joints
from skaction.datasets._staging import (
    Seed,
    Size,
    check_actions,
    draw_stance,
    place_webcam,
    start_generator,
)
from skaction.io._atomic import atomic_write
from skaction.timeline import Interval

_MAX_ARRAY_BYTES = 2**32


def make_recording(
    duration: float = 60.0,
    *,
    actions: Sequence[str] = ("rub out", "circle", "zoom in", "zoom out"),
    unknown: float = 0.0,
    pause: tuple[float, float] = (1.0, 4.0),
    size: Size = (128, 96),
    fps: float = 25,
    noise: float = 3.0,
    path: str | os.PathLike[str] | None = None,
    lazy: bool = False,
    random_state: Seed = None,
) -> Bunch:
    """Generate a long synthetic recording of one person who gestures now and then.

    The gestures are those of :func:`make_gestures`, in random order. Between them the person
    stands and sways a little.

    Parameters
    ----------
    duration : float, default=60.0
        Length in seconds.
    actions : sequence of str, default=("rub out", "circle", "zoom in", "zoom out")
        The gestures to draw from.
    unknown : float, default=0.0
        Share of the movements that are no gesture, such as drinking, stretching or scratching
        the head. At 1 the recording is all background activity.
    pause : (float, float), default=(1.0, 4.0)
        Shortest and longest rest between movements, in seconds.
    size : (int, int), default=(128, 96)
        Width and height in pixels.
    fps : float, default=25
        Frames per second.
    noise : float, default=3.0
        Standard deviation of the sensor's noise, in grey levels.
    path : path-like, optional
        Write the frames to this video file (H.264), one at a time.
    lazy : bool, default=False
        Without `path`, give an iterator that draws each frame when asked, and not an array.
    random_state : int, RandomState or None, default=None
        Seed of the person, the room and the movements, which do not depend on `size` or `fps`.

    Returns
    -------
    Bunch
        ``video``, a uint8 RGB array ``(n_frames, height, width, 3)``, an iterator of such frames
        or the path; ``times``, each frame's second; ``intervals``, the gestures as a list of
        :class:`~skaction.timeline.Interval`; ``unknown``, the other movements likewise.

    Examples
    --------
    >>> from skaction.datasets import make_recording
    >>> recording = make_recording(10, actions=["circle"], random_state=0)
    >>> recording.video.shape, recording.intervals[0].label
    ((250, 96, 128, 3), 'circle')
    """
    check_actions(actions, _movements.GESTURES)
    check_scalar(fps, "fps", Real, min_val=1)
    check_scalar(duration, "duration", Real, min_val=1 / fps)
    check_scalar(unknown, "unknown", Real, min_val=0, max_val=1)
    if not 0 <= pause[0] <= pause[1]:
        raise ValueError(f"pause must be (shortest, longest) in seconds, got {pause!r}.")
    times = np.arange(round(duration * fps)) / fps
    rng, sensor = start_generator(size, noise, random_state)
    n_bytes = 3 * len(times) * size[0] * size[1]
    if path is None and not lazy and n_bytes > _MAX_ARRAY_BYTES:
        raise ValueError(
            f"These frames would take {n_bytes / 2**30:.1f} GiB, and the limit is "
            f"{_MAX_ARRAY_BYTES // 2**30} GiB. Pass path= or lazy=True."
        )
    body = Body.draw(rng)
    camera, scene = place_webcam(body, rng, size)
    rest, stance = _movements.resting(rng), draw_stance(rng)
    exposure = rng.spawn(1)[0]

    name = None if path is None else os.fspath(path)
    script: list[tuple[float, _movements.Movement]] = []
    recording = Bunch(times=times, intervals=[], unknown=[])
    start = rng.uniform(*pause)
    while True:
        known = rng.random() >= unknown
        label = str(rng.choice(actions if known else _movements.EVERYDAY))
        movement = (_movements.gesture if known else _movements.everyday)(label, body, rng)
        stop = float(start + movement.duration)
        if stop > duration:
            break
        script.append((start, movement))
        recording["intervals" if known else "unknown"].append(Interval(name, start, stop, label))
        start = stop + rng.uniform(*pause)

    def figures() -> Iterator[np.ndarray]:
        for first in range(0, len(times), 256):
            seconds = times[first : first + 256]
            poses = rest(seconds)
            for start, movement in script:
                if start < seconds[-1] and start + movement.duration > seconds[0]:
                    poses += movement.offsets(seconds - start)
            yield from outline(body, place_joints(body, poses, *stance), camera)

    frames = sensor.film(exposure, scene, figures())
    if path is not None:
        _write_video(path, frames, size, fps)
        recording.video = Path(path)
    elif lazy:
        recording.video = frames
    else:
        recording.video = np.fromiter(frames, np.dtype((np.uint8, scene.shape)), len(times))
    return recording


def _write_video(
    path: str | os.PathLike[str], frames: Iterable[np.ndarray], size: Size, fps: float
) -> None:
    import av

    if size[0] % 2 or size[1] % 2:
        raise ValueError(f"A video file needs an even width and height, got {size!r}.")
    with atomic_write(path) as file, av.open(file, "w") as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"crf": "20", "preset": "veryfast"})
        stream.codec_context.width, stream.codec_context.height = size
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
