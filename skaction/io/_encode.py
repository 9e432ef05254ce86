"""Write frames as a video that browsers play."""

import itertools
import os
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from skaction.io._atomic import atomic_write


class _Format(NamedTuple):
    codec: str
    codec_options: dict[str, str]
    container_options: dict[str, str]
    needs_even_sides: bool


_FORMATS = {
    ".mp4": _Format("libx264", {"crf": "20", "preset": "fast"}, {"movflags": "+faststart"}, True),
    ".webm": _Format("libvpx-vp9", {"crf": "28", "b": "0", "cpu-used": "5"}, {}, False),
}
_TICK = Fraction(1, 120_000)  # The usual rates have frames of whole ticks.
_BT709 = 1  # Its code in ITU-T H.273. Browsers guess differently at colours that have none.


def check_video_path(path: str | os.PathLike[str], source: str | None) -> None:
    """Refuse a file that cannot be written, before the work that it is to hold."""
    target = Path(path)
    if target.suffix.lower() not in _FORMATS:
        raise ValueError(f"{path}: The extension must be {' or '.join(_FORMATS)}.")
    if not target.resolve().parent.is_dir():
        raise FileNotFoundError(f"{path}: There is no folder {target.parent}.")
    if source is not None and target.exists() and target.samefile(source):
        raise ValueError(f"{path} is the source itself. Choose another name.")


def write_frames(
    frames: Iterator[tuple[float, np.ndarray]], path: str | os.PathLike[str], rate: float
) -> None:
    """Encode (seconds, RGB pixels) of one size. `rate` is the usual number of frames a second."""
    suffix = Path(path).suffix.lower()
    form, first = _FORMATS[suffix], next(frames)
    height, width = first[1].shape[:2]
    extra_rows, extra_columns = (height % 2, width % 2) if form.needs_even_sides else (0, 0)
    # FFmpeg gets the draft's name, because it opens the file again to put the index in front.
    with (
        atomic_write(path) as file,
        av.open(file.name, "w", suffix[1:], container_options=form.container_options) as container,
    ):
        stream = container.add_stream(
            form.codec, Fraction(rate).limit_denominator(1001), form.codec_options
        )
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.width, encoder.height = width + extra_columns, height + extra_rows
        encoder.pix_fmt, encoder.time_base = "yuv420p", _TICK
        encoder.colorspace = encoder.color_primaries = encoder.color_trc = _BT709
        for seconds, pixels in itertools.chain([first], frames):
            pixels = np.pad(pixels, ((0, extra_rows), (0, extra_columns), (0, 0)), mode="edge")
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame = frame.reformat(
                format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG"
            )
            frame.pts, frame.time_base = round(seconds / _TICK), _TICK
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
