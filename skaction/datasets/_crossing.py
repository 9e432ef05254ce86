"""A seeded synthetic scene with several people in it."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils import Bunch

from skaction.datasets._figure import Body, Camera, outline, place_joints
from skaction.datasets._scene import draw_scene
from skaction.datasets._staging import (
    FPS,
    HEADINGS,
    Seed,
    Size,
    check_actions,
    start_generator,
    walk,
)
from skaction.io import Track

_N_FRAMES = 4 * FPS
# Metres: the depth over which the people's lanes are spread, and the width in which they meet.
_DEPTH, _MEETING = 3.0, 2.4


def _boxes(strokes: np.ndarray) -> np.ndarray:
    """Return the box around a figure's strokes in each frame."""
    ends = strokes[..., :6].reshape(len(strokes), -1, 3)
    places, radii = ends[..., :2], ends[..., 2:]
    return np.hstack([(places - radii).min(axis=1), (places + radii).max(axis=1)])


def make_crossing(
    actions: Sequence[str] = ("right", "left"),
    *,
    size: Size = (400, 160),
    noise: float = 3.0,
    random_state: Seed = None,
) -> Bunch:
    """Generate four seconds of synthetic people who walk past each other.

    They walk as in :func:`make_walking`, each in a lane of their own, and the nearer ones hide
    the others as they pass.

    Parameters
    ----------
    actions : sequence of {"left", "right"}, default=("right", "left")
        Where each person is heading, from the farthest to the nearest.
    size : (int, int), default=(400, 160)
        Width and height in pixels.
    noise : float, default=3.0
        Standard deviation of the sensor's noise, in grey levels.
    random_state : int, RandomState or None, default=None
        Seed of the people and the room.

    Returns
    -------
    Bunch
        ``video``, a uint8 RGB array ``(100, height, width, 3)`` at 25 frames per second;
        ``people``, each person's true :class:`~skaction.people.Track`; ``target``, their actions.

    See Also
    --------
    skaction.people.track_people : Find the tracks in such a video.

    Examples
    --------
    >>> from skaction.datasets import make_crossing
    >>> make_crossing(random_state=0).people
    [<Track 0: 100 boxes from 0 to 3.96 s>, <Track 1: 100 boxes from 0 to 3.96 s>]
    """
    check_actions(actions, ("left", "right"))
    rng, sensor = start_generator(size, noise, random_state)
    camera = Camera(1.1 * size[0], (size[0] / 2, 0.3 * size[1]), 10.0, 1.6)
    scene = draw_scene(rng, size, camera.project(np.array([0, 0, -_DEPTH]))[1])
    times = np.arange(_N_FRAMES) / FPS
    lanes = np.linspace(-_DEPTH / 2, _DEPTH / 2, len(actions))
    places = rng.permutation(np.linspace(-_MEETING / 2, _MEETING / 2, len(actions)))

    figures = []
    for action, lane, place in zip(actions, lanes, places, strict=True):
        body, heading = Body.draw(rng), HEADINGS[action]
        poses, velocity = walk(body, rng, times, heading, swing=rng.uniform(0.2, 0.5))
        path = np.array([place, 0, lane]) + np.outer(times - times.mean(), velocity)
        figures.append(outline(body, place_joints(body, poses, heading, path), camera))
    return Bunch(
        video=np.stack(list(sensor.film(rng, scene, np.concatenate(figures, axis=1)))),
        people=[Track(times, _boxes(strokes), name) for name, strokes in enumerate(figures)],
        target=np.array(actions),
    )
