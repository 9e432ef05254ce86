"""Cluttered backgrounds, and the noisy sensor that films a figure in front of them."""

from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image, ImageDraw

from skaction.datasets._figure import paint


def draw_scene(rng: np.random.Generator, size: tuple[int, int], horizon: float) -> np.ndarray:
    """Draw a wall, with furniture and pictures, that meets the floor at row `horizon`.

    The same generator state gives the same scene at any size.
    """
    width, height = size
    fine = 2  # Drawn large and shrunk, for smooth edges.
    w, h, floor = fine * width, fine * height, fine * horizon

    def colour(low: float, high: float, tint: float) -> tuple[int, ...]:
        return tuple(int(c) for c in rng.uniform(low, high) + rng.uniform(-tint, tint, 3))

    image = Image.new("RGB", (w, h), colour(140, 220, 10))
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, min(floor, h), w, h), fill=colour(85, 170, 18))
    line = max(h // 90, 1)
    for _ in range(rng.integers(7, 13)):
        x, across, tall = rng.uniform(-0.1, 1) * w, *(rng.uniform(0.06, 0.3, 2) * h)
        kind, y = rng.integers(4), rng.uniform(0, 1) * max(min(floor, h) - tall, 0)
        fill, edge = colour(70, 205, 35), colour(45, 130, 15)
        if kind == 0:  # A picture.
            pen.rectangle((x, y, x + across, y + tall), fill=fill, outline=edge, width=line)
        elif kind == 1:  # A clock.
            pen.ellipse((x, y, x + across / 2, y + across / 2), fill=fill, outline=edge, width=line)
        elif kind == 2:  # Shelves.
            for shelf in range(4):
                bottom = min(floor, h) + 0.02 * h - shelf * tall / 2
                pen.rectangle((x, bottom - tall / 2, x + across, bottom), fill, edge, line)
        else:  # Something long that leans on the wall, about as thick as a limb.
            foot = min(floor, h) + 0.03 * h
            pen.line((x, foot, x + 2 * across - 0.36 * h, foot - 2 * tall), fill, 3 * line)

    scene = np.asarray(image.reduce(fine), dtype=np.float32)
    for cells, contrast in ((3, 0.07), (48, 0.025)):  # Uneven light, then texture.
        field = Image.fromarray(rng.normal(1, contrast, (cells, cells)).astype(np.float32))
        scene *= np.asarray(field.resize(size, Image.Resampling.BICUBIC))[..., None]
    return scene


class Sensor:
    """Adds Gaussian noise of `noise` grey levels, and a slight flicker, to pictures of `size`."""

    def __init__(self, rng: np.random.Generator, size: tuple[int, int], noise: float) -> None:
        # Each frame takes a random stretch of one long draw, far faster than a draw of its own.
        self._length = 3 * size[0] * size[1]
        self._noise = rng.standard_normal(2 * self._length + 2**18, dtype=np.float32)
        self._noise *= noise
        self._flicker = 0.001 * noise

    def film(
        self, rng: np.random.Generator, scene: np.ndarray, figures: Iterable[np.ndarray]
    ) -> Iterator[np.ndarray]:
        """Yield a uint8 frame for each array of strokes in `figures`."""
        for strokes in figures:
            canvas = scene.copy()
            paint(canvas, np.ascontiguousarray(strokes, dtype=np.float32))
            canvas *= np.float32(rng.normal(1, self._flicker))
            start = rng.integers(len(self._noise) - self._length)
            canvas += self._noise[start : start + self._length].reshape(canvas.shape)
            yield canvas.clip(0, 255, out=canvas).astype(np.uint8)
