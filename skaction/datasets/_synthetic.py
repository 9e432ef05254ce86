"""Seeded generators of synthetic clips and photos."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import Bunch, check_scalar

from skaction.datasets import _movements
from skaction.datasets._figure import Body, Camera, outline, place_joints
from skaction.datasets._scene import Sensor, draw_scene
from skaction.datasets._staging import (
    FPS,
    HEADINGS,
    Seed,
    Size,
    check_actions,
    draw_stance,
    place_webcam,
    start_generator,
    walk,
)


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
        camera, scene = place_webcam(body, rng, size)

        def perform(action: str, rng: np.random.Generator) -> np.ndarray:
            movement = _movements.gesture(action, body, rng)
            seconds = np.arange(round(movement.duration * FPS) + 1) / FPS
            poses = _movements.resting(rng)(seconds) + movement.offsets(seconds)
            joints = place_joints(body, poses, *draw_stance(rng))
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
