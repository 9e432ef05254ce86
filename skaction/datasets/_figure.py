"""An articulated figure: its build, its joints in space and its picture.

Lengths are in metres. A pose is a ``(6, 3)`` array, so that poses blend by interpolation:

========================  ===========================================================
``PELVIS``                its place over the ground: to the figure's left, up, forward
``SPINE``                 radians: lean forward, tilt to the left, twist
``WRISTS`` (right, left)  from the shoulder: outward, up, forward
``ANKLES`` (right, left)  from the ground under the figure: outward, up, forward
========================  ===========================================================

Knees and elbows follow by inverse kinematics. The joints are LSP's 14, in its order,
then the right toe, the left toe and the nose.
"""

from dataclasses import dataclass

import numpy as np

from skaction._kernel import kernel

PELVIS, SPINE, WRISTS, ANKLES = 0, 1, slice(2, 4), slice(4, 6)
_SIDES = np.array([[-1.0, 1.0, 1.0], [1.0, 1.0, 1.0]])  # Turns "outward" into "to the left".
_SKINS = np.array([[244.0, 208.0, 180.0], [92.0, 60.0, 42.0]])
_HAIRS = np.array([[28, 24, 22], [70, 46, 30], [120, 78, 44], [196, 160, 96], [170, 170, 170]])


@dataclass(frozen=True, eq=False)
class Body:
    """What stays the same about one person, in looks and in manner."""

    height: float  # These three are relative to an average adult.
    girth: float
    shoulders: float
    skin: np.ndarray
    hair: np.ndarray
    shirt: np.ndarray
    trousers: np.ndarray
    shoes: np.ndarray
    stripes: float  # Contrast of the shirt's pattern.
    long_sleeves: bool
    long_trousers: bool
    left_handed: bool
    tempo: float
    reach: float  # Size of movements.
    stoop: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Body":
        """Draw a person at random."""
        return cls(
            height=rng.uniform(0.9, 1.08),
            girth=rng.uniform(0.85, 1.25),
            shoulders=rng.uniform(0.9, 1.12),
            skin=_SKINS[0] + rng.random() * (_SKINS[1] - _SKINS[0]),
            hair=_HAIRS[rng.integers(len(_HAIRS))] * 1.0,
            shirt=rng.uniform(25, 235, 3),
            trousers=rng.uniform(25, 130) + rng.uniform(-20, 30, 3),
            shoes=np.full(3, rng.choice([30.0, 60.0, 225.0])),
            stripes=rng.choice([0.03, 0.06, 0.2]),
            long_sleeves=rng.random() < 0.5,
            long_trousers=rng.random() < 0.75,
            left_handed=rng.random() < 0.12,
            tempo=rng.uniform(0.82, 1.2),
            reach=rng.uniform(0.82, 1.18),
            stoop=rng.uniform(-0.02, 0.1),
        )


@dataclass(frozen=True)
class Camera:
    """A level pinhole camera, `distance` in front of the origin and `height` over it."""

    focal: float  # Pixels.
    centre: tuple[float, float]  # The pixel on its axis.
    distance: float
    height: float

    def project(self, points: np.ndarray) -> np.ndarray:
        """Turn points in space into ``(x, y, pixels per metre)``."""
        scale = self.focal / (self.distance - points[..., 2])
        x = self.centre[0] + scale * points[..., 0]
        y = self.centre[1] + scale * (self.height - points[..., 1])
        return np.stack([x, y, scale], axis=-1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def _limb(
    root: np.ndarray, offset: np.ndarray, bone: float, bend: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find the middle and end joints of two equal bones that reach for ``root + offset``."""
    along = _unit(offset)
    half = np.minimum(np.linalg.norm(offset, axis=-1, keepdims=True) / 2, 0.998 * bone)
    across = _unit(bend - along * (bend * along).sum(axis=-1, keepdims=True))
    return root + half * along + np.sqrt(bone**2 - half**2) * across, root + 2 * half * along


def place_joints(
    body: Body, poses: np.ndarray, heading: float = 0.0, position: np.ndarray | None = None
) -> np.ndarray:
    """Compute ``(n_poses, 17, 3)`` joints: to the picture's right, up, towards the camera.

    At a `heading` of 0 the figure faces the camera, and at pi / 2 the picture's right.
    """
    lean, tilt, twist = poses[:, SPINE].T
    up = _unit(np.stack([np.tan(tilt), np.ones_like(tilt), np.tan(lean + body.stoop)], axis=-1))
    forward = _unit(np.cross(np.stack([np.cos(twist), 0 * twist, -np.sin(twist)], axis=-1), up))
    left = np.cross(up, forward)
    pelvis = poses[:, PELVIS]
    neck = pelvis + 0.55 * up
    top = neck + 0.27 * _unit(up + np.array([0.0, 0.5, 0.0]))

    sides = _SIDES[:, :1]
    hips = pelvis[:, None] + sides * np.array([0.085 * body.girth**0.5, 0.0, 0.0])
    shoulders = (neck - 0.07 * up)[:, None] + sides * 0.18 * body.shoulders * left[:, None]
    knees, ankles = _limb(hips, poses[:, ANKLES] * _SIDES - hips, 0.43, _SIDES * [0.15, 0.3, 1])
    elbows, wrists = _limb(shoulders, poses[:, WRISTS] * _SIDES, 0.285, _SIDES * [0.45, -0.8, -0.6])
    toes = ankles + 0.15 * _unit(_SIDES * [0.2, -0.2, 1] - 1.5 * ankles[..., 1:2] * [0, 1, 0])
    nose = 0.55 * top + 0.45 * neck + 0.1 * forward

    right_then_left = [(ankles, knees, hips), (wrists, elbows, shoulders)]
    joints = []
    for chain in right_then_left:
        joints += [joint[:, 0] for joint in chain] + [joint[:, 1] for joint in chain[::-1]]
    points = np.stack([*joints, neck, top, toes[:, 0], toes[:, 1], nose], axis=1) * body.height
    cos, sin = np.cos(heading), np.sin(heading)
    points = points @ np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]])
    return points if position is None else points + np.reshape(position, (-1, 1, 3))


def outline(body: Body, joints: np.ndarray, camera: Camera) -> np.ndarray:
    """Dress joints in tapered strokes for `paint`: ``(n_poses, n_strokes, 10)``, far to near."""
    j = joints.transpose(1, 0, 2)
    pelvis, neck, top = (j[2] + j[3]) / 2, j[12], j[13]
    spine, head, face = neck - pelvis, top - neck, j[16] - 0.55 * top - 0.45 * neck
    # The trunk is wider than it is deep.
    frontal = np.abs(_unit(j[9] - j[8])[:, 0])
    trunk = body.girth**0.7 * (0.112 + 0.04 * frontal)
    limb = body.girth**0.6
    forearm = body.shirt if body.long_sleeves else body.skin
    shin = body.trousers if body.long_trousers else body.skin
    layer, skull = pelvis[:, 2] + 0.4 * spine[:, 2], neck + 0.62 * head

    strokes, depths = [], []

    def add(
        ends: tuple[np.ndarray, np.ndarray],
        radii: tuple[float | np.ndarray, float | np.ndarray],
        colour: np.ndarray,
        depth: np.ndarray,
        stripes: float = 0.0,
    ) -> None:
        stroke = np.empty((len(joints), 10), dtype=np.float32)
        stroke[:, 0:3], stroke[:, 3:6] = camera.project(np.stack(ends))
        stroke[:, 2] *= radii[0] * body.height
        stroke[:, 5] *= radii[1] * body.height
        stroke[:, 6:9], stroke[:, 9] = colour, stripes
        strokes.append(stroke)
        depths.append(depth)

    for ankle, knee, hip, toe in (j[[0, 1, 2, 14]], j[[5, 4, 3, 15]]):
        depth = np.minimum(hip[:, 2] + 0.01 * knee[:, 2], layer) - 0.02
        depth = np.where(knee[:, 2] > layer + 0.25, knee[:, 2], depth)
        add((ankle - [0, 0.02, 0], toe), (0.045, 0.034), body.shoes, depth - 2e-4)
        add((knee, ankle + 0.06 * (knee - ankle)), (0.06 * limb, 0.04), shin, depth - 1e-4)
        add((hip, knee), (0.088 * limb, 0.062 * limb), body.trousers, depth, 0.03)
    add((j[2], j[3]), (0.086 * limb, 0.086 * limb), body.trousers, layer)
    add((neck - 0.1 * spine, skull), (0.05, 0.046), 0.88 * body.skin, layer + 1e-4)
    add((j[8], j[9]), (0.06 * limb, 0.06 * limb), body.shirt, layer + 2e-4)
    chest = (pelvis + 0.2 * spine, pelvis + 0.7 * spine)
    add(chest, (0.9 * trunk, trunk), body.shirt, layer + 3e-4, body.stripes)
    add(
        (skull - 0.2 * face, skull - 0.2 * face + 0.04 * head),
        (0.097, 0.097),
        body.hair,
        layer + 5e-4,
    )
    cheeks = (skull + 0.16 * face - 0.06 * head, skull + 0.3 * face - 0.28 * head)
    add(cheeks, (0.08, 0.064), body.skin, layer + np.where(face[:, 2] > -0.04, 6e-4, 4e-4))
    for side in (-0.33, 0.33):
        eye = skull + 0.8 * face - 0.08 * head + side * np.cross(_unit(head), face)
        radius = np.where(eye[:, 2] > skull[:, 2] + 0.02, 0.01, 0.0)
        add((eye, eye), (radius, radius), np.full(3, 35.0), layer + 7e-4)
    for wrist, elbow, shoulder in (j[[6, 7, 8]], j[[11, 10, 9]]):
        # An arm is drawn over the trunk unless its shoulder is turned away.
        depth = layer + shoulder[:, 2] - neck[:, 2] + 0.08
        add((shoulder, elbow), (0.056 * limb, 0.045 * limb), body.shirt, depth, body.stripes)
        depth = depth + np.where(wrist[:, 2] > elbow[:, 2] - 0.1, 0.01, -0.2)
        add((elbow, wrist), (0.042 * limb, 0.031), forearm, depth)
        hand = (wrist + 0.08 * (wrist - elbow), wrist + 0.3 * (wrist - elbow))
        add(hand, (0.037, 0.04), body.skin, depth + 1e-4)

    order = np.argsort(np.stack(depths, axis=1), axis=1, kind="stable")
    return np.take_along_axis(np.stack(strokes, axis=1), order[..., None], axis=1)


@kernel
def paint(canvas: np.ndarray, strokes: np.ndarray) -> None:
    """Paint shaded, anti-aliased strokes on a float32 RGB canvas, in order.

    A stroke is ``x0, y0, radius0, x1, y1, radius1, red, green, blue, stripes``.
    """
    height, width = canvas.shape[0], canvas.shape[1]
    for s in range(strokes.shape[0]):
        x0, y0, r0 = strokes[s, 0], strokes[s, 1], strokes[s, 2]
        dx, dy, dr = strokes[s, 3] - x0, strokes[s, 4] - y0, strokes[s, 5] - r0
        if r0 <= 0:
            continue
        pad = r0 + abs(dr) + 1.0
        inverse = 1.0 / (dx * dx + dy * dy + 1e-6)
        xc, yc, wide, tall = x0 + dx / 2, y0 + dy / 2, abs(dx) / 2 + pad, abs(dy) / 2 + pad
        for y in range(max(int(yc - tall), 0), min(int(yc + tall) + 1, height)):
            for x in range(max(int(xc - wide), 0), min(int(xc + wide) + 1, width)):
                along = ((x + 0.5 - x0) * dx + (y + 0.5 - y0) * dy) * inverse
                t = min(max(along, 0.0), 1.0)
                u, v, radius = x + 0.5 - x0 - t * dx, y + 0.5 - y0 - t * dy, r0 + t * dr
                squared = u * u + v * v
                if squared >= (radius + 0.5) * (radius + 0.5):
                    continue
                cover = min(radius + 0.5 - np.sqrt(squared), 1.0)
                # Lit from the upper left; the stripes are a triangle wave along the stroke.
                shade = 0.97 - 0.16 * squared / (radius * radius + 1.0)
                shade -= 0.09 * (u + v) / (radius + 0.5)
                shade += strokes[s, 9] * (abs(3 * along - np.floor(3 * along) - 0.5) * 4 - 1)
                for c in range(3):
                    canvas[y, x, c] += cover * (shade * strokes[s, 6 + c] - canvas[y, x, c])
