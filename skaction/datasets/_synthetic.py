"""Seeded generators of synthetic clips, photos and long recordings."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import Bunch, check_random_state, check_scalar

from skaction.datasets import _movements
from skaction.datasets._figure import Body, Camera, outline, place_joints
from skaction.datasets._scene import Sensor, draw_scene
from skaction.io._atomic import atomic_write
from skaction.timeline import Interval

FPS = 25
HEADINGS = {"come": 0.0, "go": np.pi, "left": -np.pi / 2, "right": np.pi / 2}
_MAX_ARRAY_BYTES = 2**32

Seed = int | np.random.RandomState | None
Size = tuple[int, int]


def make_walking(
    n_people: int = 6,
    n_repeats: int = 2,
    *,
    actions: Sequence[str] = ("come", "go", "left", "right"),
    size: Size = (128, 96),
    noise: float = 3.0,
    random_state: Seed = None,
) -> Bunch:
    """Generate synthetic clips of people who walk in four directions.

    This is the first experiment of Chomat and Crowley (1999). People differ in build, clothes,
    speed and gait, and each is filmed in another room.

    Parameters
    ----------
    n_people : int, default=6
        Number of people.
    n_repeats : int, default=2
        Clips per person and action.
    actions : sequence of str, default=("come", "go", "left", "right")
        The classes: towards the camera, away from it, and to the picture's left and right.
    size : (int, int), default=(128, 96)
        Width and height in pixels.
    noise : float, default=3.0
        Standard deviation of the sensor's noise, in grey levels.
    random_state : int, RandomState or None, default=None
        Seed of the people, their rooms and their performances.

    Returns
    -------
    Bunch
        ``data``, a list of uint8 RGB clips ``(n_frames, height, width, 3)`` at 25 frames per
        second; ``target``, their actions; ``groups``, their people's numbers.

    Examples
    --------
    >>> from skaction.datasets import make_walking
    >>> walking = make_walking(n_people=2, n_repeats=1, random_state=0)
    >>> walking.target[:4].tolist(), walking.data[0].shape
    (['come', 'go', 'left', 'right'], (40, 96, 128, 3))
    """

    def person(body: Body, rng: np.random.Generator, sensor: Sensor) -> Callable[..., Any]:
        focal = rng.uniform(1.6, 1.85) * size[1]
        camera = Camera(focal, (size[0] / 2, 0.4 * size[1]), 4.8, rng.uniform(1.1, 1.35))
        scene = draw_scene(rng, size, camera.project(np.array([0, 0, -3.0]))[1])
        swing = rng.uniform(0.2, 0.5)

        def perform(action: str, rng: np.random.Generator) -> np.ndarray:
            seconds = (np.arange(40) - 20) / FPS
            heading = HEADINGS[action] + rng.normal(0, 0.08)
            poses, velocity = walk(body, rng, seconds, heading, swing)
            path = rng.uniform(-0.4, 0.4, 3) * [1, 0, 1] + np.outer(seconds, velocity)
            strokes = outline(body, place_joints(body, poses, heading, path), camera)
            return np.stack(list(sensor.film(rng, scene, strokes)))

        return perform

    check_actions(actions, tuple(HEADINGS))
    return _collect(person, n_people, n_repeats, actions, size, noise, random_state)


def make_gestures(
    n_people: int = 6,
    n_repeats: int = 2,
    *,
    actions: Sequence[str] = ("rub out", "circle", "zoom in", "zoom out"),
    size: Size = (128, 96),
    noise: float = 3.0,
    random_state: Seed = None,
) -> Bunch:
    """Generate synthetic clips of people who gesture at a camera.

    The gestures are those of the second experiment of Chomat and Crowley (1999). Each clip
    runs from rest to rest, in about two seconds. People differ in build, clothes, speed, reach
    and handedness, and each is filmed in another room.

    Parameters
    ----------
    n_people : int, default=6
        Number of people.
    n_repeats : int, default=2
        Clips per person and action.
    actions : sequence of str, default=("rub out", "circle", "zoom in", "zoom out")
        The classes. A "circle" turns either way; "clockwise" and "anticlockwise" are circles
        that turn one way, as the camera sees them. The hands part to zoom in, and meet to
        zoom out.
    size : (int, int), default=(128, 96)
        Width and height in pixels.
    noise : float, default=3.0
        Standard deviation of the sensor's noise, in grey levels.
    random_state : int, RandomState or None, default=None
        Seed of the people, their rooms and their performances.

    Returns
    -------
    Bunch
        ``data``, a list of uint8 RGB clips ``(n_frames, height, width, 3)`` at 25 frames per
        second; ``target``, their actions; ``groups``, their people's numbers.

    Examples
    --------
    >>> from skaction.datasets import make_gestures
    >>> circles = make_gestures(2, 1, actions=["clockwise", "anticlockwise"], random_state=0)
    >>> circles.groups.tolist()
    [0, 0, 1, 1]
    """

    def person(body: Body, rng: np.random.Generator, sensor: Sensor) -> Callable[..., Any]:
        camera, scene = _webcam(body, rng, size)

        def perform(action: str, rng: np.random.Generator) -> np.ndarray:
            movement = _movements.gesture(action, body, rng)
            seconds = np.arange(round(movement.duration * FPS) + 1) / FPS
            poses = _movements.resting(rng)(seconds) + movement.offsets(seconds)
            joints = place_joints(body, poses, *_stance(rng))
            return np.stack(list(sensor.film(rng, scene, outline(body, joints, camera))))

        return perform

    check_actions(actions, _movements.GESTURES)
    return _collect(person, n_people, n_repeats, actions, size, noise, random_state)


def make_stills(
    n_people: int = 30,
    n_repeats: int = 1,
    *,
    actions: Sequence[str] = _movements.STILLS,
    size: Size = (96, 128),
    noise: float = 3.0,
    random_state: Seed = None,
) -> Bunch:
    """Generate synthetic photos of five actions, with the joints of each person.

    The actions are those of Yang, Wang and Mori (2010). Only the pose tells them apart: there
    is no club and no chair, and each photo has another background and point of view.

    Parameters
    ----------
    n_people : int, default=30
        Number of people.
    n_repeats : int, default=1
        Photos per person and action.
    actions : sequence of str, default=("running", "walking", "golf", "sitting", "dancing")
        The classes.
    size : (int, int), default=(96, 128)
        Width and height in pixels.
    noise : float, default=3.0
        Standard deviation of the sensor's noise, in grey levels.
    random_state : int, RandomState or None, default=None
        Seed of the people, their poses and the backgrounds.

    Returns
    -------
    Bunch
        ``data``, a list of uint8 RGB images ``(height, width, 3)``; ``target``, their actions;
        ``groups``, their people's numbers; ``joints``, ``(n_samples, 14, 2)`` pixels ``(x, y)``
        in LSP's order.

    Examples
    --------
    >>> from skaction.datasets import make_stills
    >>> stills = make_stills(n_people=4, random_state=0)
    >>> stills.data[0].shape, stills.joints.shape
    ((128, 96, 3), (20, 14, 2))
    """

    def person(body: Body, rng: np.random.Generator, sensor: Sensor) -> Callable[..., Any]:
        def perform(action: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            joints = place_joints(body, *_movements.still(action, body, rng))
            # Frame the figure loosely, as a person detector would.
            height = rng.uniform(0.8, 1.7)
            flat = Camera(1.0, (0.0, 0.0), 5.0, height).project(joints[0])[:, :2]
            low, high = flat.min(axis=0), flat.max(axis=0)
            focal = (
                rng.uniform(0.74, 0.88)
                * (size / np.maximum(high - low, 0.3 * np.array([0.1, 1]))).min()
            )
            x, y = size * rng.uniform(0.46, 0.54, 2) - focal * (low + high) / 2
            camera = Camera(focal, (x, y), 5.0, height)
            scene = draw_scene(rng, size, camera.project(np.array([0, 0, -2.5]))[1])
            image = next(sensor.film(rng, scene, outline(body, joints, camera)))
            return image, camera.project(joints[0, :14])[:, :2]

        return perform

    check_actions(actions, _movements.STILLS)
    stills = _collect(person, n_people, n_repeats, actions, size, noise, random_state)
    stills.joints = np.stack([joints for _, joints in stills.data])
    stills.data = [image for image, _ in stills.data]
    return stills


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
    camera, scene = _webcam(body, rng, size)
    rest, stance = _movements.resting(rng), _stance(rng)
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


def check_actions(actions: Sequence[str], known: Sequence[str]) -> None:
    if isinstance(actions, str) or len(actions) == 0 or not set(actions) <= set(known):
        raise ValueError(f"actions must be a list of names among {known}, got {actions!r}.")


def walk(
    body: Body, rng: np.random.Generator, seconds: np.ndarray, heading: float, swing: float
) -> tuple[np.ndarray, np.ndarray]:
    """Draw one walk: the poses at some times, and the velocity in metres a second."""
    step = 0.66 * body.reach**0.5 * rng.uniform(0.94, 1.06)
    cadence = 1.85 * body.tempo * rng.uniform(0.94, 1.06)
    poses = _movements.gait(np.pi * (cadence * seconds + 2 * rng.random()), step, swing)
    return poses, step * cadence * body.height * np.array([np.sin(heading), 0, np.cos(heading)])


def start_generator(
    size: Size, noise: float, random_state: Seed
) -> tuple[np.random.Generator, Sensor]:
    """Check the parameters that all generators share, and set up their randomness."""
    if np.shape(size) != (2,):
        raise ValueError(f"size must be (width, height), got {size!r}.")
    for side in size:
        check_scalar(side, "size", Integral, min_val=16, max_val=4096)
    check_scalar(noise, "noise", Real, min_val=0)
    seed = check_random_state(random_state).randint(2**31 - 1)
    rng, sensor_rng = np.random.default_rng(seed).spawn(2)
    return rng, Sensor(sensor_rng, size, noise)


def _collect(
    person: Callable[..., Callable[..., Any]],
    n_people: int,
    n_repeats: int,
    actions: Sequence[str],
    size: Size,
    noise: float,
    random_state: Seed,
) -> Bunch:
    """Have each person perform each action; `person` sets one up and returns the performer."""
    check_scalar(n_people, "n_people", Integral, min_val=1)
    check_scalar(n_repeats, "n_repeats", Integral, min_val=1)
    root, sensor = start_generator(size, noise, random_state)
    target = list(actions) * n_repeats
    data: list[Any] = []
    for rng in root.spawn(n_people):
        perform = person(Body.draw(rng), rng, sensor)
        data += map(perform, target, rng.spawn(len(target)))
    groups = np.repeat(np.arange(n_people), len(target))
    return Bunch(data=data, target=np.array(target * n_people), groups=groups)


def _webcam(body: Body, rng: np.random.Generator, size: Size) -> tuple[Camera, np.ndarray]:
    """Set up a camera that sees a person from the hips up, and the room behind."""
    focal = rng.uniform(1.4, 1.75) * size[1]
    x, y = size * rng.uniform([0.42, 0.46], [0.58, 0.54])
    return Camera(focal, (x, y), 2.2, 1.35 * body.height), draw_scene(rng, size, size[1])


def _stance(rng: np.random.Generator) -> tuple[float, np.ndarray]:
    """Draw the heading and position of somebody who faces the camera."""
    return rng.normal(0, 0.12), rng.uniform(-0.08, 0.08, 3) * [1, 0, 1]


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
