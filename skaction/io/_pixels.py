"""Arrays of any type and number of channels to `uint8` grey or RGB."""

from typing import Any

import numpy as np

# Interpolation overshoots a little; anything further out is on another scale.
_FLOAT_SLACK = 0.25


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


def to_uint8(pixels: np.ndarray, white: int) -> np.ndarray:
    """Return `uint8` with 1 or 3 channels; what is transparent lies on white."""
    if pixels.dtype != np.uint8:
        scaled = pixels.astype(np.float32) * np.float32(255 / white) + np.float32(0.5)
        pixels = scaled.clip(0, 255, out=scaled).astype(np.uint8)
    if pixels.shape[-1] in (2, 4):
        ink = (255 - pixels[..., :-1]) * pixels[..., -1:].astype(np.uint16)
        pixels = (255 - (ink + 127) // 255).astype(np.uint8)
    return pixels
