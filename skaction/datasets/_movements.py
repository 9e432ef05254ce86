"""What the figure does: gaits, gestures, everyday movements and still poses."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skaction.datasets._figure import ANKLES, PELVIS, SPINE, WRISTS, Body

GESTURES = ("rub out", "circle", "zoom in", "zoom out", "clockwise", "anticlockwise")
EVERYDAY = ("scratch", "drink", "stretch", "lean", "reach", "fold arms", "turn")
STILLS = ("running", "walking", "golf", "sitting", "dancing")

_RIGHT, _LEFT = WRISTS.start, WRISTS.start + 1
STANDING = np.array(
    [
        [0.0, 0.92, 0.0],
        [0.0, 0.0, 0.0],
        [0.05, -0.55, 0.06],
        [0.05, -0.55, 0.06],
        [0.11, 0.07, 0.0],
        [0.11, 0.07, 0.0],
    ]
)


def _ease(share: np.ndarray) -> np.ndarray:
    share = np.clip(share, 0, 1)
    return share * share * (3 - 2 * share)


def _standing(n_poses: int) -> np.ndarray:
    return np.tile(STANDING, (n_poses, 1, 1))


def _mirror(poses: np.ndarray) -> np.ndarray:
    poses = poses[:, [0, 1, 3, 2, 5, 4]]
    poses[:, PELVIS, 0] *= -1
    poses[:, SPINE, 1:] *= -1
    return poses


def gait(phase: np.ndarray, step: float, swing: float, running: bool = False) -> np.ndarray:
    """Walk or run on the spot, with steps `step` metres long; `phase` is 2 pi per two steps."""
    poses = _standing(len(phase))
    legs = phase[:, None] + [0, np.pi]
    lift = np.maximum(np.cos(legs + 0.7), 0) ** 2
    ankles, wrists = poses[:, ANKLES], poses[:, WRISTS]
    ankles[..., 0] = 0.08
    ankles[..., 1] += 0.1 + 0.45 * lift if running else 0.14 * lift
    ankles[..., 2] = step / 2 * np.sin(legs) - (0.12 if running else 0.03)
    angle, length = (0.35, 0.36) if running else (0.08, 0.55)
    angle = angle - swing * np.sin(legs)
    wrists[..., 1], wrists[..., 2] = -length * np.cos(angle), length * np.sin(angle)
    poses[:, PELVIS, 0] = 0.02 * np.cos(phase)
    poses[:, PELVIS, 1] -= 0.1 * step**2 * np.sin(phase) ** 2
    poses[:, SPINE, 0] = 0.2 if running else 0.03
    poses[:, SPINE, 2] = -0.12 * np.sin(phase)
    return poses


@dataclass(frozen=True)
class Movement:
    """Leaving the resting pose, a stroke, and the return."""

    stroke: Callable[[np.ndarray], np.ndarray]  # From the share of the stroke done to poses.
    rise: float  # Seconds.
    hold: float
    fall: float
    mirrored: bool

    @property
    def duration(self) -> float:
        return self.rise + self.hold + self.fall

    def offsets(self, seconds: np.ndarray) -> np.ndarray:
        """Give the departure from the resting pose, `seconds` after the start."""
        poses = self.stroke(np.clip((seconds - self.rise) / self.hold, 0, 1))
        weight = _ease(seconds / self.rise) * _ease((self.duration - seconds) / self.fall)
        return weight[:, None, None] * ((_mirror(poses) if self.mirrored else poses) - STANDING)


def gesture(name: str, body: Body, rng: np.random.Generator) -> Movement:
    """Draw one performance of a gesture; circles turn as the camera sees them."""
    size = body.reach * rng.uniform(0.88, 1.12)
    centre = np.array([0.08, -0.06, 0.33]) + rng.normal(0, [0.035, 0.035, 0.02])
    slant, start = rng.normal(0, 0.15), rng.uniform(0, 2 * np.pi)
    turns = rng.uniform(2.6, 3.8) if name == "rub out" else rng.uniform(1.3, 1.9)
    sense = {"clockwise": 1, "anticlockwise": -1}.get(name, rng.choice([-1, 1]))
    # "Outward" is the picture's left for a right hand, so a rising angle turns clockwise.
    sense *= -1 if body.left_handed else 1

    def stroke(share: np.ndarray) -> np.ndarray:
        poses = _standing(len(share))
        angle = 2 * np.pi * turns * share
        if name.startswith("zoom"):
            apart = _ease(share if name == "zoom in" else 1 - share)[:, None]
            hand = centre + np.array([-0.19, -0.16, 0]) + apart * size * np.array([0.4, 0.3, -0.05])
            poses[:, WRISTS] = hand[:, None]
            poses[:, _LEFT, 1] += 0.2 * slant * apart[:, 0]
        elif name == "rub out":
            poses[:, _RIGHT] = centre + 0.12 * size * np.outer(np.sin(angle), [1, slant, 0])
        else:
            x, y = np.cos(start + sense * angle), np.sin(start + sense * angle)
            ring = np.stack([x + slant * y, y, 0 * x], axis=-1)
            poses[:, _RIGHT] = centre + 0.16 * size * ring
        poses[:, SPINE, 1] = 0.04 * (poses[:, _LEFT, 0] - poses[:, _RIGHT, 0])
        return poses

    seconds = np.array([0.36, 0.95 if name.startswith("zoom") else 1.3, 0.4])
    rise, hold, fall = seconds * rng.uniform(0.88, 1.12, 3) / body.tempo
    return Movement(stroke, rise, hold, fall, body.left_handed)


def everyday(name: str, body: Body, rng: np.random.Generator) -> Movement:
    """Draw a movement that is not a gesture."""
    pose, wobble = STANDING.copy(), np.zeros_like(STANDING)
    if name == "scratch":
        pose[_RIGHT], wobble[_RIGHT] = (-0.02, 0.2, 0.1), (0.008, 0.015, 0)
    elif name == "drink":
        pose[_RIGHT], pose[SPINE, 0] = (-0.13, 0.06, 0.2), -0.08
    elif name == "stretch":
        pose[WRISTS], pose[SPINE, 0] = (0.12, 0.5, 0.1), -0.1
    elif name == "lean":
        pose[SPINE], pose[PELVIS, 0] = (0.1, 0.22, 0.1), 0.06
    elif name == "reach":
        pose[_RIGHT], pose[SPINE] = (0.48, -0.2, 0.2), (0.1, -0.15, 0)
    elif name == "fold arms":
        pose[WRISTS] = (-0.24, -0.24, 0.2), (-0.24, -0.2, 0.23)
    else:
        pose[SPINE, 2], pose[PELVIS, 0] = 0.8, -0.08
    pose[WRISTS] += rng.normal(0, 0.025, (2, 3))

    def stroke(share: np.ndarray) -> np.ndarray:
        return pose + wobble * np.sin(25 * share)[:, None, None]

    rise, hold, fall = rng.uniform([0.5, 0.3, 0.5], [0.9, 1.2, 0.9]) / body.tempo
    return Movement(stroke, rise, hold, fall, rng.random() < 0.5)


def resting(rng: np.random.Generator) -> Callable[[np.ndarray], np.ndarray]:
    """Draw a way to stand, breathing and swaying a little: a function from seconds to poses."""
    pose = STANDING.copy()
    pose[WRISTS] += rng.uniform([-0.06, 0, 0], [0.03, 0.08, 0.14]) + rng.normal(0, 0.01, (2, 3))
    sway = np.zeros_like(pose)
    sway[PELVIS], sway[SPINE], sway[WRISTS] = (0.004, 0.001, 0.004), 0.006, 0.004
    rates, phases = rng.uniform(0.5, 2.0, pose.shape), rng.uniform(0, 2 * np.pi, pose.shape)
    return lambda seconds: pose + sway * np.sin(rates * seconds[:, None, None] + phases)


def still(name: str, body: Body, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Draw one moment of an action: a ``(1, 6, 3)`` pose and a heading."""
    poses = _standing(1)
    pose = poses[0]
    heading = rng.uniform(0.6, 1.9)
    if name in ("running", "walking"):
        phase = rng.choice([0.5, 1.5], 1) * np.pi + rng.normal(0, 0.6)
        step, swing = (1.0, 0.85) if name == "running" else (0.66, 0.38)
        poses = gait(phase, step * body.reach, swing * body.reach, name == "running")
    elif name == "golf":
        swing = (
            rng.normal(0, 0.35)
            if rng.random() < 0.6
            else rng.choice([-1, 1]) * rng.uniform(1.4, 2.4)
        )
        grip = 0.5 * np.array([np.sin(swing), -np.cos(swing), 0]) + [0, 0, 0.2]
        pose[WRISTS] = (grip + np.array([0.16, 0, 0])) * [-1, 1, 1], grip - [0.16, 0, 0]
        pose[PELVIS], pose[SPINE] = (0, 0.87, -0.1), (0.5 - 0.12 * abs(swing), 0, 0.35 * swing)
        pose[ANKLES, 0] = rng.uniform(0.16, 0.27)
        heading = rng.uniform(0, 1.5)
    elif name == "sitting":
        seat = rng.uniform(0.42, 0.58) if rng.random() < 0.7 else 0.14
        pose[PELVIS], pose[SPINE, 0] = (0, seat, -0.22), rng.uniform(-0.2, 0.35)
        pose[ANKLES, 2] = rng.uniform(0.05, 0.35, 2) + (0.2 if seat < 0.2 else 0)
        pose[WRISTS] = rng.uniform([-0.12, -0.42, 0.2], [0.05, -0.2, 0.36], (2, 3))
        heading = rng.uniform(0.2, 1.6)
    else:
        raised = rng.uniform(0.6, 2.9, 2)
        arms = np.stack([np.sin(raised), -np.cos(raised), rng.uniform(-0.1, 0.5, 2)], axis=-1)
        pose[WRISTS] = rng.uniform(0.35, 0.56, (2, 1)) * arms
        pose[ANKLES.start] = rng.uniform([0.1, 0.07, -0.3], [0.6, 0.5, 0.35])
        pose[PELVIS, 1], pose[SPINE] = rng.uniform(0.8, 0.92), rng.normal(0, [0.12, 0.18, 0.3])
        heading = rng.uniform(0, 1.1)
    poses[:, SPINE] += rng.normal(0, 0.04, 3)
    poses[:, WRISTS] += rng.normal(0, 0.02 if name == "golf" else 0.04, (2, 3))
    return _mirror(poses) if rng.random() < 0.5 else poses, heading * rng.choice([-1, 1])
