"""From frames to tracks, a frame at a time: the one tracker behind recordings and streams."""

import math

import numpy as np
from scipy.ndimage import gaussian_filter1d

from skaction.io import Track
from skaction.io._image import Size
from skaction.io._samples import PixelBox
from skaction.people._boxes import around, centres, sizes
from skaction.people._detector import Detector, check_detector, detect
from skaction.people._foreground import Foreground
from skaction.people._joining import Path, join_paths
from skaction.people._linking import Linker
from skaction.people._parts import gather_parts
from skaction.people._regions import as_people

#: Pictures looked at in a second, at most.
DETECTOR_RATE, MOTION_RATE = 5.0, 15.0
_MOTION_PIXELS = 384 * 288
_KNOWN_AFTER = 0.7  # Seconds for which a trail must have lasted to claim a share of a region.
# Seconds: between the boxes of a track, and over which their centres and sizes are smoothed.
_STEP, _CENTRE_SMOOTHING, _SIZE_SMOOTHING = 0.1, 0.1, 0.4


def _smoothed(path: Path, frame_size: Size) -> tuple[np.ndarray, np.ndarray]:
    """Return regular times, and boxes within the frame that do not jitter."""
    raw = Track(path.times, path.boxes)
    times = np.linspace(raw.start, raw.stop, math.ceil((raw.stop - raw.start) / _STEP) + 1)
    boxes = raw.box_at(times)
    # The path goes straight on beyond its ends, or they would be drawn inwards.
    reach = round(4 * _CENTRE_SMOOTHING / _STEP)
    longer = np.pad(centres(boxes), ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    middles = gaussian_filter1d(longer, _CENTRE_SMOOTHING / _STEP, axis=0)[reach:-reach]
    extents = gaussian_filter1d(sizes(boxes), _SIZE_SMOOTHING / _STEP, axis=0)
    boxes = around(middles.clip(0, frame_size), extents)
    return times, boxes.clip(0, np.tile(frame_size, 2))


class Tracker:
    """Follow the people in RGB frames of one size, which is best `working_size`.

    Parameters
    ----------
    detector : callable or None
        Finds the people in a picture. `None` finds what moves before a fixed camera.
    rate : float, default=None
        Pictures to look at in a second, at most.
    min_score : float, default=0.3
        The score that a detector's box needs.
    min_duration : float, default=0.5
        Seconds that a track lasts at least, or half the time watched if that is less.
    warm_up : float, default=10.0
        Seconds of frames that are held back to learn the first background from.
    """

    def __init__(
        self,
        detector: Detector | None,
        *,
        rate: float | None = None,
        min_score: float = 0.3,
        min_duration: float = 0.5,
        warm_up: float = 10.0,
    ) -> None:
        self._detector = None if detector is None else check_detector(detector)
        self._min_score, self._min_duration = min_score, min_duration
        self._gap = 1 / (rate or (MOTION_RATE if detector is None else DETECTOR_RATE))
        self._warm_up = warm_up
        self._linker = Linker()
        self._foreground: Foreground | None = None
        self._held: list[tuple[float, np.ndarray]] = []
        self._skipped: tuple[float, np.ndarray] | None = None
        self._first_time = self._taken_time = self._linked_time = -math.inf

    def working_size(self, width: int, height: int) -> Size:
        """Return the size to which frames may be shrunk. A detector gets them as they are."""
        if self._detector is not None:
            return width, height
        scale = min(math.sqrt(_MOTION_PIXELS / (width * height)), 1)
        return max(round(scale * width), 1), max(round(scale * height), 1)

    @property
    def has_begun(self) -> bool:
        """Whether the first frames are no longer held back."""
        return not self._held

    def push(self, frame: np.ndarray, seconds: float) -> None:
        """Take the next frame."""
        if seconds - self._taken_time < 0.95 * self._gap:
            self._skipped = seconds, frame
        else:
            self._take(seconds, frame)

    def finish(self) -> None:
        """End the video. Its last frame is looked at, so that tracks last to the end."""
        if self._skipped is not None:
            self._take(*self._skipped)
        if self._held:
            self._learn_background()

    def _take(self, seconds: float, frame: np.ndarray) -> None:
        if self._first_time == -math.inf:
            self._first_time = self._linked_time = seconds
        self._taken_time, self._skipped = seconds, None
        if self._detector is not None:
            # A copy, since a detector may draw on its picture.
            self._link(seconds, frame, detect(self._detector, frame.copy(), self._min_score))
        elif self._foreground is not None:
            regions = self._foreground.find(frame, seconds - self._linked_time)
            known = [trail for trail in self._linker.open if trail.duration >= _KNOWN_AFTER]
            expected = np.array([trail.expected_box(seconds) for trail in known])
            self._link(seconds, frame, as_people(regions, expected))
        else:
            self._held.append((seconds, frame))
            if seconds - self._first_time >= self._warm_up:
                self._learn_background()

    def _link(self, seconds: float, frame: np.ndarray, boxes: np.ndarray) -> None:
        self._linker.push(seconds, frame, boxes)
        self._linked_time = seconds

    def _learn_background(self) -> None:
        held, self._held = self._held, []
        self._foreground = Foreground([frame for _, frame in held])
        for seconds, frame in held:
            self._take(seconds, frame)

    def forget(self, before: float) -> None:
        """Drop the boxes before a time, so that a stream's memory does not grow."""
        self._linker.forget(before)

    def tracks(self, frame_size: Size, source_box: PixelBox) -> list[Track]:
        """Return the tracks so far, numbered in order of arrival and from left to right.

        Their boxes are in the pixels of a source, of which the frames cover `source_box`.
        """
        trails = self._linker.closed + self._linker.open
        paths = join_paths([Path(trail.rows(), trail.look_total) for trail in trails])
        watched = self._first_time, self._linked_time
        min_duration = min(self._min_duration, (watched[1] - watched[0]) / 2)
        if self._detector is None:
            paths = gather_parts(paths, watched, min_duration)
        paths = [path for path in paths if np.ptp(path.times) >= min_duration]
        paths.sort(key=lambda path: (path.times[0], path.boxes[0, 0]))

        origin = np.tile(source_box[:2], 2)
        scale = np.tile(sizes(np.array(source_box)) / frame_size, 2)
        tracks = []
        for number, path in enumerate(paths):
            times, boxes = _smoothed(path, frame_size)
            tracks.append(Track(times, origin + scale * boxes, number))
        return tracks
