"""What other cameras would have made of grey frames (T, H, W) at 25 a second."""

from functools import partial

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from skaction import Clip


def moved(frames: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Shift each frame by its (x, y), and fill the edge with a reflection."""
    height, width = frames.shape[1:]
    result = np.empty_like(frames)
    for i, offset in enumerate(offsets):
        matrix = np.column_stack([np.eye(2), offset]).astype(np.float32)
        result[i] = cv2.warpAffine(
            frames[i], matrix, (width, height), borderMode=cv2.BORDER_REFLECT
        )
    return result


def shaken(frames: np.ndarray, spread: float = 2.0) -> np.ndarray:
    noise = np.random.default_rng(0).normal(size=(len(frames), 2))
    offsets = gaussian_filter1d(noise, 3, axis=0)
    return moved(frames, offsets * spread / offsets.std())


def panning(frames: np.ndarray) -> np.ndarray:
    return moved(frames, np.outer(np.arange(len(frames)) - len(frames) / 2, [0.5, 0]))


def with_clock(frames: np.ndarray) -> np.ndarray:
    result = frames.copy()
    result[:, :12, :70] = 0
    for i, frame in enumerate(result):
        cv2.putText(frame, f"12:00:{i / 25:05.2f}", (2, 9), 0, 0.3, 255, 1, cv2.LINE_AA)
    return result


def flickering(frames: np.ndarray) -> np.ndarray:
    gains = 1 + 0.1 * np.sin(2 * np.pi * np.arange(len(frames)) / 5)
    return np.minimum(frames * gains[:, None, None], 255).astype(np.uint8)


def padded(frames: np.ndarray, rows: tuple[int, int], columns: tuple[int, int]) -> np.ndarray:
    return np.pad(frames, [(0, 0), rows, columns], mode="edge")


def with_hot_pixel(frames: np.ndarray) -> np.ndarray:
    result = 16 * frames.astype(np.uint16)
    result[:, 5, 5] = 2**16 - 1
    return result


CAMERAS = {
    "shaken": shaken,
    "slow pan": panning,
    "clock": with_clock,
    "flickering": flickering,
    "portrait": partial(padded, rows=(88, 88), columns=(0, 0)),
    "far away": partial(padded, rows=(300, 132), columns=(200, 388)),
    "5 fps": lambda frames: Clip(frames[::5], fps=5),
    "thermal": lambda frames: 29_300 + 4 * frames.astype(np.uint16),
    "hot pixel": with_hot_pixel,
}
