"""What the action looks like: features of a few frames a second, cropped around the motion."""

import math
from collections.abc import Sequence

import numpy as np

from skaction._kernel import kernel
from skaction.features import Features
from skaction.features._base import make_view
from skaction.motion import _points
from skaction.motion._engine import Step
from skaction.motion._field import Appearance

_PERIOD = 0.36  # Seconds from one look to the next.
_MOST_LOOKS = 4  # At a clip, however long.
_CROP_PER_SPREAD = 5.0
_SMALLEST_CROP = 0.4  # Share of the view's shorter side.
_BLANK = 2.0  # A picture whose levels spread less than this shows nothing.
_LEAST_WEIGHT = np.float32(1e-6)  # Where nothing moves, all places count alike.


def is_due(step: Step, period: float) -> bool:
    """Tell whether to look at this step, if steps are `period` seconds apart."""
    return step.number % max(round(_PERIOD / period), 1) == 0


def _span_around(centre: float, size: float, n_cells: int) -> slice:
    """Return a run of cells of about this size and centre, moved to lie within the view."""
    length = min(max(round(size), 1), n_cells)
    start = min(max(round(centre + 0.5 - length / 2), 0), n_cells - length)
    return slice(start, start + length)


def _crop(step: Step, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Return the RGB picture of a square around a step's motion, and the motion in it."""
    if not step.activity:
        return step.picture(size, step.box), step.weights
    n_rows, n_columns = step.weights.shape
    y, x, vertical, overall = _points.moments(step.weights)
    spread = max(vertical, math.sqrt(2 * overall**2 - vertical**2))
    side = max(_CROP_PER_SPREAD * spread, _SMALLEST_CROP * min(n_rows, n_columns))
    rows, columns = _span_around(y, side, n_rows), _span_around(x, side, n_columns)
    x0, y0, x1, y1 = step.box
    box = (
        x0 + (x1 - x0) * columns.start // n_columns,
        y0 + (y1 - y0) * rows.start // n_rows,
        x0 + math.ceil((x1 - x0) * columns.stop / n_columns),
        y0 + math.ceil((y1 - y0) * rows.stop / n_rows),
    )
    return step.picture(size, box), step.weights[rows, columns]


@kernel
def _pool_where_moving(dense: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """Return the root mean squares of a map's positive and of its negative values.

    Each place counts by the `motion` at its centre. Unlike a mean, these keep what only a few
    places show.
    """
    n_rows, n_columns, n_channels = dense.shape
    squares, total = np.zeros((2, n_channels), np.float32), 0.0
    for y in range(n_rows):
        for x in range(n_columns):
            row, column = (y + 0.5) / n_rows, (x + 0.5) / n_columns
            weight = (
                motion[int(row * motion.shape[0]), int(column * motion.shape[1])] + _LEAST_WEIGHT
            )
            total += weight
            for c in range(n_channels):
                value = dense[y, x, c]
                squares[0, c] += weight * max(value, np.float32(0)) ** 2
                squares[1, c] += weight * min(value, np.float32(0)) ** 2
    return np.sqrt(squares.ravel() / np.float32(total))


def _is_blank(picture: np.ndarray) -> bool:
    """Tell whether no colour varies. A room under red light has no green."""
    return all(picture[::4, ::4, colour].std() < _BLANK for colour in range(3))


def describe_steps(features: Features, steps: Sequence[Step]) -> Appearance | None:
    """Return the mean appearance of some steps, or `None` if they are all blank.

    It is the features' own vectors, followed by their map pooled where things move.
    """
    width, height = map(int, features.size)
    if features.takes_any_shape:
        width = height = min(width, height)
    crops = [_crop(step, (width, height)) for step in steps]
    crops = [crop for crop in crops if not _is_blank(crop[0])]
    if not crops:
        return None
    vectors, shapes = [], set()
    descriptions = features.describe_batch([picture for picture, _ in crops])
    for description, (_, motion) in zip(descriptions, crops, strict=True):
        view = make_view(description)
        moving = _pool_where_moving(view.dense, motion.copy())
        vectors.append(np.append(view.descriptor, moving))
        shapes.add((*view.sizes, len(moving)))
    if len(shapes) > 1:
        raise ValueError(f"The appearance changes its shape from frame to frame: {shapes}.")
    return Appearance(np.stack(vectors).mean(axis=0), shapes.pop())


class ClipLooks:
    """Keeps a few steps that are spread evenly over a clip of any length."""

    def __init__(self, period: float) -> None:
        self._period = period
        self._steps: list[Step] = []
        self._n_due, self._spacing = 0, 1

    def add(self, step: Step) -> None:
        if not is_due(step, self._period):
            return
        if self._n_due % self._spacing == 0:
            self._steps.append(step)
        self._n_due += 1
        if len(self._steps) == 2 * _MOST_LOOKS:
            self._steps, self._spacing = self._steps[::2], 2 * self._spacing

    def steps(self) -> list[Step]:
        n_looks = min(len(self._steps), _MOST_LOOKS)
        places = (np.arange(n_looks) + 0.5) * len(self._steps) / n_looks
        return [self._steps[int(place)] for place in places]


class MeanAppearance:
    """The running mean of the appearance along a stretch of a recording."""

    def __init__(self) -> None:
        self._total: Appearance | None = None
        self._count = 0

    def add(self, appearance: Appearance | None) -> None:
        if appearance is not None:
            earlier = 0 if self._total is None else np.asarray(self._total.vector)
            self._total = appearance._replace(vector=earlier + np.asarray(appearance.vector))
            self._count += 1

    def mean(self) -> Appearance | None:
        if self._total is None:
            return None
        return self._total._replace(vector=np.asarray(self._total.vector) / self._count)
