"""An array of frames that knows when each is shown."""

from typing import Any

import numpy as np


class TimedFrames(np.ndarray):
    """The frames from `read_video`: an array that keeps the video's time.

    Estimators play it by `times`, so it gives what its file gives. The times survive slicing,
    arithmetic, `astype` and pickling. `np.asarray`, `np.stack` and `np.concatenate` drop them:
    wrap such a result as ``Clip(result, fps=frames.fps)``.

    Attributes
    ----------
    times : ndarray of shape (frames,) or None
        The second at which each frame is shown. `None` in a result that is no longer a clip.
    fps : float or None
        The mean number of frames a second.
    """

    times: np.ndarray | None
    fps: float | None

    def __array_finalize__(self, source: object) -> None:
        self.times, self.fps = None, None
        if not isinstance(source, TimedFrames) or source.times is None or self.ndim < 3:
            return
        assert source.fps is not None
        if len(self) == len(source):
            self.times, self.fps = source.times, source.fps
        else:
            self.times, self.fps = np.arange(len(self)) / source.fps, source.fps

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Keep the times only in a result that still has one picture for each frame."""
        if result.ndim >= 3 and len(result) == len(self):
            return super().__array_wrap__(result, context, return_scalar)
        plain = result.view(np.ndarray)
        return plain[()] if plain.ndim == 0 else plain

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        if not isinstance(part, TimedFrames) or self.times is None or self.fps is None:
            return part
        along_time = key[0] if isinstance(key, tuple) and key else key
        if along_time is Ellipsis and part.ndim >= 3:
            return part
        picks_frames = isinstance(along_time, slice) or np.ndim(along_time) == 1
        if not picks_frames or part.ndim < 3:
            return part.view(np.ndarray)
        times = self.times[along_time]
        if len(times) != len(part) or len(times) == 0 or np.array_equal(times, self.times):
            return part
        times = np.abs(times - times[0])  # A part starts at 0, also if it plays backwards.
        if np.any(np.diff(times) <= 0):  # Frames that are shuffled or repeated keep the rate.
            times = np.arange(len(part)) / self.fps
        return with_times(part, times, self.fps)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.view(np.ndarray), self.times, self.fps)


def _restore(pixels: np.ndarray, times: np.ndarray | None, fps: float | None) -> TimedFrames:
    frames = pixels.view(TimedFrames)
    frames.times, frames.fps = times, fps
    return frames


def with_times(pixels: np.ndarray, times: np.ndarray, usual_fps: float) -> TimedFrames:
    """Attach times to frames. `usual_fps` is their rate if they agree with it, or are too few."""
    length = float(times[-1] - times[0])
    n_steps = len(times) - 1
    if abs(length - n_steps / usual_fps) < 1e-3:  # Many files round their times to milliseconds.
        return _restore(pixels, times, usual_fps)
    return _restore(pixels, times, n_steps / length)
