"""The evidence for an interval's label, frame by frame and in the source's pixels."""

import math
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.base import BaseEstimator

from skaction.inspection import probability_maps
from skaction.io import Clip, Track
from skaction.io._follow import Follower, nearness
from skaction.timeline import Interval

_LONGEST_PIECE = 4.0  # Seconds that are mapped at once, so that memory does not grow.
_BLUR = 0.8  # In cells and in analysed frames, since the model looks at scattered points.
_FULL_STRENGTH = 0.95  # The quantile of the evidence that is drawn in full.


class IntervalEvidence:
    """Maps a piece of an interval at a time, as its frames are asked for in order."""

    def __init__(
        self,
        model: BaseEstimator,
        clip: Clip,
        interval: Interval,
        track: Track | None,
        frame_size: tuple[int, int],
    ) -> None:
        self._model, self._interval, self._frame_size = model, interval, frame_size
        self._clip = replace(clip, box=track or interval.box or clip.box)
        self._piece_stop = -math.inf

    def _map_piece(self, start: float) -> None:
        rest = self._interval.stop - start
        self._piece_stop = start + rest / math.ceil(rest / _LONGEST_PIECE)
        piece = replace(self._clip, start=start, stop=self._piece_stop)
        maps = probability_maps(self._model, piece)
        names = [str(label) for label in maps.classes.tolist()]
        if str(self._interval.label) not in names:
            raise ValueError(f"The label {self._interval.label!r} is not among {names}.")
        own = maps.evidence[..., names.index(str(self._interval.label))]
        lead = gaussian_filter(own - maps.evidence.mean(axis=-1), _BLUR).clip(0)
        peaks = lead[lead > 0.05 * lead.max()]
        self._strengths = (
            (lead / np.quantile(peaks, _FULL_STRENGTH)).clip(0, 1) if peaks.size else lead
        )
        left, right, bottom, top = maps.extent
        self._times, self._extent = maps.times, np.array([left, top, right, bottom])
        self._follower = None
        if isinstance(piece.box, Track):
            self._follower = Follower(piece.box, self._frame_size, start)

    def at(self, seconds: float) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return maps of values from 0 to 1, each with the box that it covers."""
        if seconds >= self._piece_stop:
            self._map_piece(seconds)
        strengths = self._strengths[np.abs(self._times - seconds).argmin()]
        if self._follower is None:
            return [(strengths, self._extent)]
        # A dissolve shows two views at once, and in each the evidence near the person is theirs.
        self._follower.move_to(seconds)
        layers = []
        for x0, y0, x1, _ in self._follower.views:
            box = np.tile([x0, y0], 2) + self._extent * (x1 - x0) / self._follower.out_size[0]
            across, down = nearness(box, strengths.shape[::-1], self._follower.person)
            layers.append((strengths * np.outer(down, across), box))
        return layers
