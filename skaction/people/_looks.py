"""What a person looks like, in a few numbers: enough to tell them from a passer-by."""

import numpy as np

from skaction._kernel import kernel

_N_BANDS, _N_BINS = 3, 12
_ROWS, _COLUMNS = 30, 8  # Points at which a box is sampled.
_MIDDLE = 0.5  # The share of its width that they cover, since the rest is mostly background.
_CHROMA_RANGE = 60.0  # Grey levels to each side. Clothes are seldom more vivid.

LOOK_SIZE = _N_BANDS * 3 * _N_BINS


@kernel
def _histograms(picture: np.ndarray, box: np.ndarray, counts: np.ndarray) -> None:
    """Add to `counts` (bands, 3, bins) the brightness and two colour differences in a box."""
    height, width = picture.shape[:2]
    values = np.empty(3)
    for row in range(_ROWS):
        y = min(int(box[1] + (row + 0.5) / _ROWS * (box[3] - box[1])), height - 1)
        for column in range(_COLUMNS):
            share = 0.5 + _MIDDLE * ((column + 0.5) / _COLUMNS - 0.5)
            x = min(int(box[0] + share * (box[2] - box[0])), width - 1)
            red, green, blue = picture[y, x].astype(np.float64)
            grey = (red + green + blue) / 3
            values[0] = np.sqrt(grey / 255)
            values[1] = 0.5 + (red - grey) / (2 * _CHROMA_RANGE)
            values[2] = 0.5 + (blue - grey) / (2 * _CHROMA_RANGE)
            for channel in range(3):
                place = min(max(values[channel], 0.0), 1.0) * (_N_BINS - 1)
                lower = min(int(place), _N_BINS - 2)
                counts[row * _N_BANDS // _ROWS, channel, lower] += lower + 1 - place
                counts[row * _N_BANDS // _ROWS, channel, lower + 1] += place - lower


def describe_looks(picture: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Return colour histograms (n, LOOK_SIZE) of the top, middle and bottom of each box."""
    counts = np.zeros((len(boxes), _N_BANDS, 3, _N_BINS))
    inside = boxes.clip(0, None).astype(float)
    for box, box_counts in zip(inside, counts, strict=True):
        _histograms(picture, box, box_counts)
    return counts.reshape(len(boxes), LOOK_SIZE) / (3 * _ROWS * _COLUMNS)


def look_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the Hellinger distance, from 0 to 1, of each of `first` to each of `second`."""
    return np.sqrt(np.maximum(1 - np.sqrt(first) @ np.sqrt(second).T, 0))
