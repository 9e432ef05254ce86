"""Small media files for the tests."""

from fractions import Fraction

import av
import numpy as np


def counting_frames(n, height=48, width=64, texture=0):
    """Frames whose brightness gives their number, with a bright corner at the top left."""
    rng = np.random.default_rng(0)
    frames = np.empty((n, height, width, 3), np.uint8)
    frames[:] = (20 + 4 * (np.arange(n) % 50))[:, None, None, None]
    frames[:, :8, :8] = 255
    frames[:, -8:] += rng.integers(0, texture + 1, frames[:, -8:].shape, dtype=np.uint8)
    return frames


def frame_numbers(frames):
    """Undo `counting_frames`."""
    height = frames.shape[1]
    middle = frames[:, height // 3 : height // 2].reshape(len(frames), -1)
    return np.rint((middle.mean(axis=1) - 19) / 4).astype(int).tolist()


def bar_frames(n, height=48, width=80):
    """Frames that show their own number, as ten bars along the top."""
    bits = np.arange(n)[:, None] >> np.arange(10) & 1
    frames = np.full((n, height, width, 3), 90, np.uint8)
    frames[:, : height // 3] = 255 * bits.repeat(width // 10, axis=1)[:, None, :, None]
    return frames


def bar_numbers(frames):
    """Undo `bar_frames`."""
    height, width = frames.shape[1:3]
    middles = ((np.arange(10) + 0.5) * width / 10).astype(int)
    bits = np.asarray(frames)[:, height // 6, middles, 0] > 128
    return (bits @ 2 ** np.arange(10)).tolist()


def write_video(
    path,
    frames,
    *,
    fps=25,
    times=None,
    codec="libx264",
    pix_fmt="yuv420p",
    options=None,
    container_options=None,
    prepare=None,
    audio_seconds=0,
    format=None,
):
    """Encode frames at a regular rate or at `times`; `prepare` may alter the stream first."""
    fps = Fraction(fps)
    base = 1 / fps if times is None else Fraction(1, 1000)
    with av.open(str(path), "w", format, container_options=container_options or {}) as container:
        quality = {"crf": "10"} if codec.startswith("lib") else {}
        stream = container.add_stream(codec, rate=fps, options=quality | (options or {}))
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt, encoder.time_base, encoder.thread_count = pix_fmt, base, 1
        if codec != "libx264":
            encoder.bit_rate = 4_000_000
        if prepare:
            prepare(stream)
        if audio_seconds:
            _write_silence(container, audio_seconds)
        for index, pixels in enumerate(frames):
            frame = _as_frame(pixels)
            frame.pts = index if times is None else round(1000 * times[index])
            frame.time_base = base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def _as_frame(pixels):
    layout = "rgb24"
    if pixels.dtype == np.uint16:
        layout = "gray16le" if pixels.ndim == 2 else "rgb48le"
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format=layout)


def _write_silence(container, seconds):
    stream = container.add_stream("aac", rate=8000, layout="mono")
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), "f4"), "fltp", "mono")
    frame.sample_rate, frame.pts = 8000, 0
    container.mux(stream.encode(frame))
    container.mux(stream.encode())


def write_audio(path):
    with av.open(str(path), "w") as container:
        _write_silence(container, 1)
    return path
