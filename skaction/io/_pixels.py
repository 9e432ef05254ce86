"""Arrays of any type and number of channels to `uint8` grey or RGB."""

from typing import Any

import numpy as np

# Interpolation overshoots a little; anything further out is on another scale.
_FLOAT_SLACK = 0.25
_OUTLIERS = 0.002  # Share of the pixels at each end of a deep frame's range that may be clipped.
_HEADROOM = 0.1


def as_pixels(source: Any, *, clip: bool = False) -> np.ndarray:
    """Check an image, or a clip, and return it with an axis of 1 to 4 channels last."""
    expected = "(frames, height, width[, channels])" if clip else "(height, width[, channels])"
    what = "a clip" if clip else "an image"
    try:
        pixels = np.asarray(source)
    except ValueError:
        raise ValueError(f"Expected {what} of shape {expected}, got unequal sizes.") from None
    if pixels.dtype.kind not in "buif":
        raise ValueError(
            f"Expected a path or {what} of shape {expected}, got {type(source).__name__} "
            f"of type {pixels.dtype}."
        )
    shape = pixels.shape
    if pixels.ndim == 2 + clip:
        pixels = pixels[..., None]
    if pixels.ndim != 3 + clip or pixels.shape[-1] > 4 or pixels.size == 0:
        raise ValueError(
            f"Expected {what} of shape {expected} with at most 4 channels, got shape {shape}."
        )
    return pixels


def as_clip_pixels(video: Any) -> np.ndarray:
    """Check the shape of a clip in memory, and return it as (frames, height, width, channels)."""
    pixels = as_pixels(video, clip=True)
    if np.ndim(video) == 3 and pixels.shape[2] in (3, 4):
        raise ValueError(
            "Expected a clip of shape (frames, height, width[, channels]), "
            f"got one image of shape {pixels.shape[:3]}."
        )
    return pixels


def white_level(pixels: np.ndarray) -> int:
    """Check the values of `pixels`, and return the one that stands for white.

    Cameras put 10, 12 or 14 bits into 16, so wide integers get the smallest of those
    depths that holds them.
    """
    if pixels.dtype == np.uint8:
        return 255
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite(low + high):
        raise ValueError("The pixels contain NaN or infinity.")
    if pixels.dtype.kind in "bf":
        if low < -_FLOAT_SLACK or high > 1 + _FLOAT_SLACK:
            raise ValueError(
                f"Float pixels must lie in 0..1, got {low:g}..{high:g}. "
                "Divide values in 0..255 by 255, or convert them to uint8."
            )
        return 1
    if low < 0 or high >= 2**16:
        raise ValueError(f"Integer pixels must lie in 0..65535, got {low:g}..{high:g}.")
    return next(2**bits - 1 for bits in (8, 10, 12, 14, 16) if high < 2**bits)


def to_uint8(pixels: np.ndarray, white: float) -> np.ndarray:
    """Return `uint8` with 1 or 3 channels; what is transparent lies on white."""
    if pixels.dtype != np.uint8:
        scaled = pixels.astype(np.float32) * np.float32(255 / white) + np.float32(0.5)
        pixels = scaled.clip(0, 255, out=scaled).astype(np.uint8)
    if pixels.shape[-1] in (2, 4):
        ink = (255 - pixels[..., :-1]) * pixels[..., -1:].astype(np.uint16)
        pixels = (255 - (ink + 127) // 255).astype(np.uint8)
    return pixels


class ContentRange:
    """Scales deep footage to `uint8` by the values that it holds, a frame at a time.

    A thermal camera uses a sliver of its 16 bits, far from zero. The range leaves out stray
    pixels, and only ever widens, so that a dark frame does not flash.
    """

    def __init__(self) -> None:
        self.black, self.white = np.inf, -np.inf

    def _widen(self, pixels: np.ndarray) -> None:
        spacing = max(round(np.sqrt(pixels.size / 20_000)), 1)
        low, high = np.quantile(pixels[::spacing, ::spacing], [_OUTLIERS, 1 - _OUTLIERS])
        if self.black <= low and high <= self.white:
            return
        if high <= 255 and self.white <= 255:  # These are 8 bits in a wider type.
            self.black, self.white = 0, 255
            return
        room = max(_HEADROOM * (high - low), (255 - (high - low)) / 2)
        self.black, self.white = min(self.black, max(low - room, 0)), max(self.white, high + room)

    def to_uint8(self, pixels: np.ndarray) -> np.ndarray:
        """Return `uint8` with 1 or 3 channels. Transparency is ignored."""
        white_level(pixels)
        pixels = pixels[..., : 3 if pixels.shape[-1] >= 3 else 1]
        self._widen(pixels)
        return to_uint8(pixels.astype(np.float32) - np.float32(self.black), self.white - self.black)
