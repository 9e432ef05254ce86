"""Arithmetic on boxes, which are rows of (x0, y0, x1, y1)."""

import numpy as np

# Of two boxes that share this much of their union, the less certain one repeats the other.
_REPEAT = 0.5


def sizes(boxes: np.ndarray) -> np.ndarray:
    """Return each box's width and height."""
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    """Return each box's middle."""
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def areas(boxes: np.ndarray) -> np.ndarray:
    """Return each box's area."""
    return sizes(boxes).prod(axis=-1)


def around(middles: np.ndarray, extents: np.ndarray) -> np.ndarray:
    """Return the boxes that have these centres and sizes."""
    return np.concatenate([middles - extents / 2, middles + extents / 2], axis=-1)


def enclosing(boxes: np.ndarray) -> np.ndarray:
    """Return the smallest box that holds all of `boxes`."""
    return np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])


def shared_areas(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the area that each of `first` (rows) shares with each of `second` (columns)."""
    low = np.maximum(first[:, None, :2], second[:, :2])
    high = np.minimum(first[:, None, 2:], second[:, 2:])
    return np.maximum(high - low, 0).prod(axis=2)


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the intersection over union of each of `first` with each of `second`."""
    shared = shared_areas(first, second)
    return shared / (areas(first)[:, None] + areas(second) - shared)


def without_repeats(boxes: np.ndarray, scores: np.ndarray) -> list[int]:
    """Return the indices of the boxes that repeat no better one, best first."""
    repeats = overlaps(boxes, boxes) > _REPEAT
    kept: list[int] = []
    for index in np.argsort(-scores, kind="stable").tolist():
        if not repeats[index, kept].any():
            kept.append(index)
    return kept
