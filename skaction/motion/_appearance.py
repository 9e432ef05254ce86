"""What the action looks like: features of a few frames a second, cropped around the motion."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from skaction.features import Features
from skaction.features._base import make_view
from skaction.motion import _points
from skaction.motion._engine import Step
from skaction.motion._field import Appearance

_PERIOD = 0.36  # Seconds from one look to the next.
_MOST_LOOKS = 6  # At a clip, however long.
_CROP_PER_SPREAD = 5.0
_SMALLEST_CROP = 0.4  # Share of the view's shorter side.
_BLANK = 2.0  # A picture whose grey levels spread less than this shows nothing.


def is_due(step: Step, period: float) -> bool:
    """Tell whether to look at this step, if steps are `period` seconds apart."""
    return step.number % max(round(_PERIOD / period), 1) == 0


def _crop_around_motion(weights: np.ndarray) -> np.ndarray:
    """Return a square (left, top, right, bottom) in cells, as far as the view has room for it."""
    sides = np.array(weights.shape[::-1], float)
    if not weights.any():
        return np.append([0, 0], sides)
    y, x, vertical, overall = _points.moments(weights)
    spread = max(vertical, np.sqrt(2 * overall**2 - vertical**2))
    size = np.minimum(max(_CROP_PER_SPREAD * spread, _SMALLEST_CROP * sides.min()), sides)
    corner = np.clip(np.add([x, y], 0.5) - size / 2, 0, sides - size)
    return np.append(corner, np.minimum(corner + size, sides))


def _crop(step: Step, size: tuple[int, int]) -> tuple[np.ndarray, Image.Image]:
    """Return the RGB picture around a step's motion, and the motion in it."""
    cells = _crop_around_motion(step.weights)
    corner, extent = np.array(step.box[:2]), np.subtract(step.box[2:], step.box[:2])
    whole_corner, whole_extent = (
        step.lens.box[:2],
        np.subtract(step.lens.box[2:], step.lens.box[:2]),
    )
    # The picture is halved as often as the smallest crop allows, so that few sizes are needed.
    n_halvings = max(int(np.log2(_SMALLEST_CROP * extent.min() / max(size))), 0)
    width, height = (whole_extent >> n_halvings).tolist()
    in_source = corner + cells.reshape(2, 2) / step.weights.shape[::-1] * extent
    in_picture = ((in_source - whole_corner) / whole_extent).clip(0, 1) * [width, height]
    picture = Image.fromarray(step.picture((width, height)))
    picture = picture.resize(size, Image.Resampling.BILINEAR, tuple(in_picture.ravel()))
    return np.array(picture), Image.fromarray(step.weights).crop(tuple(np.rint(cells).tolist()))


def describe_steps(features: Features, steps: Sequence[Step]) -> Appearance | None:
    """Return the mean appearance of some steps, or `None` if they are all blank.

    It is the features' own vectors, followed by their map averaged where things move.
    """
    crops = [_crop(step, (int(features.size[0]), int(features.size[1]))) for step in steps]
    crops = [crop for crop in crops if crop[0][::2, ::2, 1].std() >= _BLANK]
    if not crops:
        return None
    vectors, shapes = [], set()
    descriptions = features.describe_batch([picture for picture, _ in crops])
    for description, (_, motion) in zip(descriptions, crops, strict=True):
        view = make_view(description)
        weights = np.asarray(motion.resize(view.dense.shape[1::-1], Image.Resampling.BOX)) + 1e-6
        moving = (weights / weights.sum()).ravel() @ view.dense.reshape(weights.size, -1)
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
