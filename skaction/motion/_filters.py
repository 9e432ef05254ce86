"""Taps of the separable Gabor filters, and the names of their channels."""

import numpy as np
from sklearn.utils import Bunch

#: Taps on each side of a filter's centre. The kernels are unrolled for this length.
RADIUS = 4
N_TAPS = 2 * RADIUS + 1
MAX_LEVELS = 5
#: Cycles per pixel and per frame, and the Gaussian envelope's width in the same units.
FREQUENCY = 0.25
SIGMA = 1.5
#: Direction of each channel's wave in degrees, from the x axis towards y (downwards).
ORIENTATIONS = (0, 45, 90, 135)
#: The two directions of motion that each orientation opposes, the positive one first.
DIRECTIONS = (
    ("right", "left"),
    ("down_right", "up_left"),
    ("down", "up"),
    ("down_left", "up_right"),
)

_OFFSETS = np.arange(-RADIUS, RADIUS + 1)


def _normalised(envelope: np.ndarray) -> np.ndarray:
    return envelope / envelope.sum()


def _gabor(envelope: np.ndarray, frequency: float) -> np.ndarray:
    return envelope * np.exp(2j * np.pi * frequency * _OFFSETS)


_GAUSS = _normalised(np.exp(-0.5 * (_OFFSETS / SIGMA) ** 2))


def spatial_taps() -> np.ndarray:
    """Return the centre and right half of each 1-D spatial filter, as rows.

    The rows are the Gaussian, the even and odd Gabor along an axis, the even and odd
    factor of a diagonal Gabor, and the multiple of the Gaussian that cancels the
    diagonal filters' response to a constant.
    """
    axis, diagonal = _gabor(_GAUSS, FREQUENCY), _gabor(_GAUSS, FREQUENCY / np.sqrt(2))
    axis -= _GAUSS * axis.sum()
    leak = _GAUSS * diagonal.real.sum() ** 2
    rows = _GAUSS, axis.real, axis.imag, diagonal.real, diagonal.imag, leak
    return np.array(rows, np.float32)[:, RADIUS:].copy()


def temporal_taps(causal: bool = False) -> np.ndarray:
    """Return the low-pass, even and odd temporal filters as rows, oldest frame first.

    The causal envelope is a gamma function of the frame's age. It peaks one frame ago,
    so it can be read out at the newest frame.
    """
    age = RADIUS - _OFFSETS + 1.0
    envelope = _normalised(age**3 * np.exp(-age / 0.75)) if causal else _GAUSS
    wave = _gabor(envelope, FREQUENCY)
    wave -= envelope * wave.sum()
    return np.array([envelope, wave.real, wave.imag], np.float32)


def channel_names(n_levels: int) -> list[str]:
    """Name each opponent channel by its pyramid level and its two directions."""
    return [f"level{level}_{a}_vs_{b}" for level in range(n_levels) for a, b in DIRECTIONS]


def frequency_responses(n_levels: int = 3, size: int = 257, causal: bool = False) -> Bunch:
    """Compute the power that each filter passes at each frequency.

    Parameters
    ----------
    n_levels : int, default=3
        Levels of the spatial pyramid.
    size : int, default=257
        Frequencies sampled along each axis, from -0.5 to 0.5.
    causal : bool, default=False
        Whether to describe the causal temporal filters.

    Returns
    -------
    Bunch
        ``frequencies`` (size,), in cycles per pixel or per frame; ``spatial``
        (n_levels, 4, size, size), indexed by vertical and then horizontal frequency,
        pyramid smoothing included; ``temporal`` (3, size), for the rightward, leftward
        and static unit where the spatial frequency is positive; and the channels'
        ``names``. Each response peaks at 1.
    """
    frequencies = np.linspace(-0.5, 0.5, size)

    def spectrum(taps: np.ndarray, spacing: int = 1) -> np.ndarray:
        return np.exp(-2j * np.pi * spacing * np.outer(frequencies, _OFFSETS)) @ taps

    spatial = np.empty((n_levels, len(ORIENTATIONS), size, size))
    smoothing = np.ones(size)
    for level in range(n_levels):
        gauss = spectrum(_GAUSS, 2**level) * smoothing
        for k, angle in enumerate(np.radians(ORIENTATIONS)):
            along_y, along_x = (_gabor(_GAUSS, FREQUENCY * f(angle)) for f in (np.sin, np.cos))
            wave = np.outer(*(spectrum(a, 2**level) * smoothing for a in (along_y, along_x)))
            power = abs(wave - along_y.sum() * along_x.sum() * np.outer(gauss, gauss)) ** 2
            spatial[level, k] = power + power[::-1, ::-1]
        smoothing = smoothing * np.cos(np.pi * 2**level * frequencies) ** 3
    static, even, odd = temporal_taps(causal)
    temporal = abs(np.array([spectrum(t) for t in (even - 1j * odd, even + 1j * odd, static)])) ** 2
    return Bunch(
        frequencies=frequencies,
        spatial=spatial / spatial.max(axis=(2, 3), keepdims=True),
        temporal=temporal / temporal.max(axis=1, keepdims=True),
        names=channel_names(n_levels),
    )
