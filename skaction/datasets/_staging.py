"""What the generators of synthetic data share: their checks, randomness, camera and gait."""

from collections.abc import Sequence
from numbers import Integral, Real

import numpy as np
from sklearn.utils import check_random_state, check_scalar

from skaction.datasets import _movements
from skaction.datasets._figure import Body, Camera
from skaction.datasets._scene import Sensor, draw_scene

FPS = 25
HEADINGS = {"come": 0.0, "go": np.pi, "left": -np.pi / 2, "right": np.pi / 2}

Seed = int | np.random.RandomState | None
Size = tuple[int, int]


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


def place_webcam(body: Body, rng: np.random.Generator, size: Size) -> tuple[Camera, np.ndarray]:
    """Set up a camera that sees a person from the hips up, and the room behind."""
    focal = rng.uniform(1.4, 1.75) * size[1]
    x, y = size * rng.uniform([0.42, 0.46], [0.58, 0.54])
    return Camera(focal, (x, y), 2.2, 1.35 * body.height), draw_scene(rng, size, size[1])


def draw_stance(rng: np.random.Generator) -> tuple[float, np.ndarray]:
    """Draw the heading and position of somebody who faces the camera."""
    return rng.normal(0, 0.12), rng.uniform(-0.08, 0.08, 3) * [1, 0, 1]
