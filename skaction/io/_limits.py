"""Sizes past which input is refused, before anything is allocated."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

MAX_IMAGE_PIXELS = 150_000_000
MAX_FRAME_PIXELS = 8192 * 8192
MAX_OUTPUT_BYTES = 8 * 2**30
MAX_FRAME_GAP = 3600.0  # Seconds between two frames.


def check_pixels(width: int, height: int, limit: int) -> None:
    """Refuse a picture of more than `limit` pixels."""
    if width * height > limit:
        raise ValueError(f"{width} x {height} pixels is past the limit of {limit:,} pixels.")


def _n_bytes(shape: Sequence[int], dtype: DTypeLike) -> int:
    return math.prod(int(n) for n in shape) * np.dtype(dtype).itemsize


def fits_in_output(shape: Sequence[int], dtype: DTypeLike) -> bool:
    """Tell whether `check_output_size` would let an array pass."""
    return _n_bytes(shape, dtype) <= MAX_OUTPUT_BYTES


def check_output_size(shape: Sequence[int], dtype: DTypeLike) -> None:
    """Refuse a dense result of more than 8 GiB.

    Parameters
    ----------
    shape : sequence of int
        Shape of the array that is about to be made.
    dtype : dtype
        Its type.
    """
    if not fits_in_output(shape, dtype):
        n_bytes = _n_bytes(shape, dtype)
        raise ValueError(
            f"A result of shape {tuple(int(n) for n in shape)} would take "
            f"{n_bytes / 2**30:.1f} GiB, past the limit of {MAX_OUTPUT_BYTES / 2**30:g} GiB. "
            "Ask for a smaller size, or for part of the video with Clip(video, start, stop)."
        )
