"""Open one local video file, and read what its header says."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, BinaryIO

import av
from av.container import InputContainer
from av.format import ContainerFormat, Flags
from av.stream import Disposition
from PIL import Image

from skaction.io._files import check_file
from skaction.io._limits import MAX_FRAME_PIXELS, check_pixels

# Left to itself FFmpeg follows playlists, runs scripts and renders text as video.
_PLAYLISTS = {"concat", "dash", "hls", "imf", "sdp", "vobsub", "webm_dash_manifest"}
_SCRIPTS = {"avisynth", "lavfi", "sbg", "vapoursynth"}
_TEXT = {"adf", "bin", "idf", "svg_pipe", "tty", "xbin"}

# Before version 19, PyAV refuses a file whose metadata is not UTF-8 unless told otherwise.
_LENIENT: dict[str, Any] = {}
if int(av.__version__.split(".")[0]) < 19:
    _LENIENT["metadata_errors"] = "ignore"

# An encoder that is given no rate writes the tick of its clock, 1 ms or less, in its place.
_TICK_RATE = 1000


@cache
def _single_file_formats() -> str:
    """List the formats that FFmpeg reads from the one file that it is handed."""
    names = []
    for name in av.formats_available - _PLAYLISTS - _SCRIPTS - _TEXT:
        demuxer = ContainerFormat(name).input
        # Devices, network sources and numbered pictures carry the flag `no_file`.
        if demuxer is not None and not demuxer.no_file:
            names.append(name)
    return ",".join(names)


def one_picture_error(kind: str) -> ValueError:
    """Return the error for a still picture that was given as a clip."""
    return ValueError(
        f"This is one {kind} picture, not a video. Give it as an image, or give the folder "
        "that holds a clip's frames."
    )


def _refusal(file: BinaryIO) -> ValueError:
    """Say why FFmpeg did not open a file."""
    try:
        with Image.open(file) as picture:
            return one_picture_error(str(picture.format))
    except (OSError, ValueError, Image.DecompressionBombError):
        return ValueError(
            "This is not a video file in a format that FFmpeg knows, or its header is truncated "
            "or damaged. Playlists and scripts are not followed."
        )


def _main_stream(container: InputContainer) -> av.VideoStream:
    """Return the stream that a player shows, rather than a cover or a preview."""
    previews = Disposition.attached_pic | Disposition.timed_thumbnails
    streams = [stream for stream in container.streams.video if not stream.disposition & previews]
    if not streams and container.streams.audio:
        raise ValueError("The file has no video stream, only audio.")
    if not streams:
        raise ValueError("The file has no video stream, or is truncated.")

    def preference(stream: av.VideoStream) -> tuple[bool, bool]:
        return stream.frames != 1, bool(stream.disposition & Disposition.default)

    return max(streams, key=preference)


@contextmanager
def open_video(path: str) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """Yield the container and video stream of a file."""
    check_file(path)
    options = {"protocol_whitelist": "none", "format_whitelist": _single_file_formats()}
    with open(path, "rb") as file:
        try:
            container = av.open(file, "r", container_options=options, **_LENIENT)
        except (av.FFmpegError, OSError) as error:
            raise _refusal(file) from error
        with container:
            stream = _main_stream(container)
            decoder = stream.codec_context
            if decoder is None:
                raise ValueError("FFmpeg has no decoder for this file's video stream.")
            check_pixels(decoder.width, decoder.height, MAX_FRAME_PIXELS)
            decoder.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
            yield container, stream


def demux(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """Yield the packets of all streams that hold something or mark a time."""
    try:
        for packet in container.demux():
            is_closing = packet.size == 0 and packet.pts is None and packet.pos is None
            if not is_closing:
                yield packet
            elif packet.stream is stream:
                # PyAV goes on to close each stream, and fails at one that appeared midway.
                return
    except av.InvalidDataError:
        # Motion JPEG as a web camera serves it has no end but a boundary without a picture.
        if format_name(container) != "mpjpeg":
            raise


def format_name(container: InputContainer) -> str:
    """Return FFmpeg's name for the family of the file's format, such as "mov" for MP4."""
    return container.format.name.split(",")[0]


def is_picture_format(container: InputContainer) -> bool:
    """Tell whether the file is a picture file, or several of them laid end to end."""
    return format_name(container).endswith(("_pipe", "_mpf"))


def is_raw_stream(container: InputContainer) -> bool:
    """Tell whether the file is bare frames, whose timestamps FFmpeg makes up."""
    if format_name(container) == "m4v":  # MPEG-4 has a time inside each frame.
        return False
    if is_picture_format(container) or format_name(container) in ("fits", "ser"):
        return True
    return bool(container.format.flags & Flags.no_timestamps.value)


def clock_may_restart(container: InputContainer) -> bool:
    """Tell whether files of this format can be joined end to end, each with its own clock."""
    return bool(container.format.flags & Flags.ts_discont.value)


def coded_rate(stream: av.VideoStream) -> float | None:
    """Return the rate that the encoder wrote among the frames, if it wrote one."""
    rate = stream.codec_context.framerate
    if rate and float(rate) < _TICK_RATE:
        return float(rate)
    return None


def nominal_rate(stream: av.VideoStream) -> float:
    """Return the usual number of frames a second in a stream that has timestamps.

    Either of FFmpeg's two figures can be the rate of the clock, which is the higher one.
    """
    rates = [float(rate) for rate in (stream.average_rate, stream.guessed_rate) if rate]
    return min(rates, default=25.0)


def to_seconds(ticks: int, stream: av.stream.Stream) -> float:
    """Convert a timestamp or a duration on the clock of `stream`."""
    tick = stream.time_base
    if not tick:
        return 0.0
    return float(ticks) * tick.numerator / tick.denominator


def header_duration(container: InputContainer) -> float:
    """Return the seconds that the header claims for the longest stream, or 0."""
    duration = container.duration or 0
    if format_name(container) in ("matroska", "nut"):  # These record when the file ends.
        duration -= max(container.start_time or 0, 0)
    return max(duration, 0) / av.time_base
