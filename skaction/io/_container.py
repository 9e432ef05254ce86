"""Open one local video file, and tell whether all of it is there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import av

from skaction.io._files import check_file
from skaction.io._limits import MAX_FRAME_PIXELS, check_pixels

# Left to itself FFmpeg follows playlists and concat scripts, and renders text as video.
# Audio formats are listed so that their error can say what they are.
_OPTIONS = {
    "protocol_whitelist": "none",
    "format_whitelist": "mov,matroska,avi,gif,apng,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,dv,nut,"
    "ivf,yuv4mpegpipe,h264,hevc,m4v,mp3,wav,flac,aac",
}
# Before version 19, PyAV refuses a file whose metadata is not UTF-8 unless told otherwise.
_LENIENT: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
)
_MATROSKA_SEGMENT = bytes.fromhex("18538067")


@contextmanager
def open_video(path: str) -> Iterator[tuple[Any, Any]]:
    """Yield the container and video stream of a file."""
    check_file(path)
    with open(path, "rb") as file:
        try:
            container = av.open(file, "r", container_options=_OPTIONS, **_LENIENT)
        except (av.FFmpegError, OSError) as error:
            raise ValueError(
                "This is not a video file, or it is truncated or damaged. "
                "Playlists and scripts are not followed."
            ) from error
        with container:
            cover = av.stream.Disposition.attached_pic
            streams = [s for s in container.streams.video if not s.disposition & cover]
            if not streams:
                only = ", only audio" if container.streams.audio else ", or is truncated"
                raise ValueError(f"The file has no video stream{only}.")
            if (decoder := streams[0].codec_context) is None:
                raise ValueError("FFmpeg has no decoder for this file's video stream.")
            check_pixels(decoder.width, decoder.height, MAX_FRAME_PIXELS)
            decoder.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
            yield container, streams[0]


def _riff_end(file: BinaryIO) -> int:
    end = 0
    while (header := file.read(8))[:4] == b"RIFF" and header[4:] != b"\xff" * 4:
        end = file.seek(end + 8 + int.from_bytes(header[4:], "little"))
    return end


def _matroska_end(file: BinaryIO, size: int) -> int:
    """Walk the elements, stepping into those of unknown size, as browsers record them."""
    end = 0
    while end < size:
        file.seek(end)
        header = file.read(16).ljust(20, b"\x80")
        id_bytes = 9 - header[0].bit_length()
        size_bytes = 9 - header[id_bytes].bit_length()
        if id_bytes > 4 or size_bytes > 8:
            break
        unknown = (1 << 7 * size_bytes) - 1
        length = int.from_bytes(header[id_bytes : id_bytes + size_bytes]) & unknown
        end += id_bytes + size_bytes + (0 if length == unknown else length)
        if header.startswith(_MATROSKA_SEGMENT) and length != unknown:
            break
    return end


def is_truncated(
    path: str, container: Any, stream: Any, seconds_read: float, bytes_read: int
) -> bool:
    """Tell whether a file whose last packet has come was cut short.

    Frame counts and durations in headers are often wrong, so where a format records how
    many bytes it has, those decide.
    """
    size = os.path.getsize(path)
    seconds_short = (container.duration or 0) / av.time_base - seconds_read
    with open(path, "rb") as file:
        match container.format.name.split(",")[0]:
            case "avi":
                return _riff_end(file) > size
            case "matroska":
                may_go_on = seconds_short > 0.2 or not container.duration
                gave_up = may_go_on and size - bytes_read > 1024 + size / 500
                return gave_up or _matroska_end(file, size) > size
            case "mov":
                return any(entry.pos + entry.size > size for entry in stream.index_entries[-1:])
            case "gif":
                file.seek(max(size - 4096, 0))
                return not file.read().rstrip(b"\0\r\n").endswith(b"\0;")
    return seconds_short > 0.5 + 0.01 * seconds_read
