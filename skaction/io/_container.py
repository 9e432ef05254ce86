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


@contextmanager
def open_video(path: str) -> Iterator[tuple[Any, Any]]:
    """Yield the container and video stream of a file."""
    check_file(path)
    with open(path, "rb") as file:
        try:
            container = av.open(file, "r", container_options=_OPTIONS, metadata_errors="ignore")
        except (av.FFmpegError, OSError) as error:
            raise ValueError(
                "This is not a video file, or it is truncated or damaged. "
                "Playlists and scripts are not followed."
            ) from error
        with container:
            cover = av.stream.Disposition.attached_pic
            streams = [s for s in container.streams.video if not s.disposition & cover]
            if not streams:
                only = ", only audio" if container.streams.audio else ""
                raise ValueError(f"The file has no video stream{only}.")
            if streams[0].codec_context is None:
                raise ValueError("FFmpeg has no decoder for this file's video stream.")
            check_pixels(streams[0].width, streams[0].height, MAX_FRAME_PIXELS)
            streams[0].codec_context.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
            yield container, streams[0]


def _riff_end(file: BinaryIO) -> int:
    end = 0
    while (header := file.read(8))[:4] == b"RIFF" and header[4:] != b"\xff" * 4:
        end = file.seek(end + 8 + int.from_bytes(header[4:], "little"))
    return end


def _matroska_end(file: BinaryIO) -> int:
    end = 0
    for _ in ("header", "segment"):
        element = file.read(12).ljust(12, b"\xff")
        n_bytes = 9 - element[4].bit_length()
        unknown = (1 << 7 * n_bytes) - 1
        if (size := int.from_bytes(element[4 : 4 + n_bytes]) & unknown) == unknown:
            break
        end += 4 + n_bytes + size
        file.seek(min(end, 1024))
    return end


def is_truncated(path: str, container: Any, stream: Any, seconds_read: float) -> bool:
    """Tell whether a file that was read to its end was cut short.

    Frame counts and durations in headers are often wrong, so where a format records how
    many bytes it has, those decide.
    """
    name, size = container.format.name.split(",")[0], os.path.getsize(path)
    with open(path, "rb") as file:
        match name:
            case "avi":
                return _riff_end(file) > size
            case "matroska":
                return _matroska_end(file) > size
            case "mov":
                last = stream.index_entries[-1:]
                return any(entry.pos + entry.size > size for entry in last)
            case "gif":
                file.seek(max(size - 4096, 0))
                return not file.read().rstrip(b"\0\r\n").endswith(b"\0;")
    return seconds_read < 0.95 * (container.duration or 0) / av.time_base - 0.5
