"""Tell whether all of a video file is there."""

import math
import os
import struct
from typing import BinaryIO
from uuid import UUID

import av
from av.container import InputContainer

from skaction.io._container import format_name, header_duration, nominal_rate, to_seconds

REORDERING = 16  # Frames by which a codec may store one out of its turn.
_PACKET_HEADER = 32  # Bytes, at most.
_HEADER_BYTES = 65536  # How far into a file its own size is looked for.
_TAIL_BYTES = 2**20  # How far from its end its last frame is looked for.

_MATROSKA_SEGMENT = bytes.fromhex("18538067")
_MATROSKA_MEDIA = (bytes.fromhex("1f43b675"), b"\xa0", b"\xa3")  # A cluster, or a block of one.
_ASF_FILE_PROPERTIES = UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le
_FLV_FILE_SIZE = b"\x00\x08filesize\x00"
_OGG_SIGNATURE, _OGG_HEADER = b"OggS\x00", 22  # Bytes of a page's header that follow it.
_DV_FRAME_BYTES = (120_000, 144_000)  # NTSC and PAL. Better kinds of DV have multiples.
_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"


def byte_after(packet: av.Packet) -> int:
    """Return the place in the file after a packet and its side data, such as an alpha plane."""
    side_bytes = sum(data.data_size for data in packet.iter_sidedata())
    return (packet.pos or 0) + packet.size + side_bytes


class LossDetector:
    """Notices frames that a demuxer dropped in silence while it looked for its footing.

    A gap in time alone is a variable frame rate, and stray bytes alone are padding. Frames
    are lost where the two come together.
    """

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self.format = format_name(container)
        self.stream = stream
        self.ticks_per_frame = 1 / nominal_rate(stream) / to_seconds(1, stream)
        self.next_byte = math.inf
        self.latest_stamp: int | None = None
        self.packets_since_flag = math.inf

    def lost_frames_before(self, packet: av.Packet) -> bool:
        if packet.stream is not self.stream:
            self.next_byte += packet.size + _PACKET_HEADER
            return False
        stamp = packet.pts if self.format == "matroska" else packet.dts
        if stamp is None or packet.pos is None:
            return False
        if self.latest_stamp is None:
            self.latest_stamp = stamp
        stray_bytes = packet.pos > self.next_byte + 4 * _PACKET_HEADER
        gap = (stamp - self.latest_stamp) / self.ticks_per_frame
        self.next_byte = byte_after(packet)
        self.latest_stamp = max(self.latest_stamp, stamp)
        self.packets_since_flag = 0 if packet.is_corrupt else self.packets_since_flag + 1
        match self.format:
            case "avi" if stray_bytes and len(index := self.stream.index_entries):
                # AVI counts its frames instead of stamping them, so only its index shows a gap.
                due = index[max(index.search_timestamp(stamp, any_frame=True), 0)]
                return due.size > 0 and due.pos + 2 * _PACKET_HEADER < packet.pos
            case "matroska" if self.stream.codec_context.has_b_frames and not packet.is_keyframe:
                return stray_bytes and gap > REORDERING + 1  # These stamps run ahead.
            case "matroska" | "flv":
                return stray_bytes and gap > 1.9
            case "mpegts":  # The flag is also raised where two files were joined.
                return gap > 1.9 and self.packets_since_flag < 4
        return False


def _avi_size(file: BinaryIO) -> int:
    end = 0
    while True:
        header = file.read(8)
        if header[:4] != b"RIFF" or header[4:] == b"\xff" * 4:
            return end
        end = file.seek(end + 8 + int.from_bytes(header[4:], "little"))


def _asf_size(file: BinaryIO) -> int:
    _, _, properties = file.read(_HEADER_BYTES).partition(_ASF_FILE_PROPERTIES)
    if len(properties) < 76:
        return 0
    size, flags = struct.unpack_from("<24xQ40xI", properties)
    is_broadcast = flags & 1  # Its size was not known when the header was written.
    return 0 if is_broadcast else size


def _flv_size(file: BinaryIO) -> float:
    _, _, value = file.read(_HEADER_BYTES).partition(_FLV_FILE_SIZE)
    return struct.unpack_from(">d", value)[0] if len(value) >= 8 else 0


def _gif_has_trailer(file: BinaryIO) -> bool:
    """Walk the blocks of a GIF file up to its closing byte, behind which anything may follow."""

    def skip_palette(flags: bytes) -> None:
        if flags and flags[0] & 0x80:
            file.seek(3 * 2 ** (1 + (flags[0] & 7)), os.SEEK_CUR)

    skip_palette(file.read(13)[10:])
    while (kind := file.read(1)) not in (b";", b""):
        if kind == b",":  # A picture.
            skip_palette(file.read(9)[8:])
        elif kind != b"!":  # Neither that nor an extension: padding.
            continue
        file.read(1)  # The picture's code size, or the extension's label.
        while length := int.from_bytes(file.read(1)):
            file.seek(length, os.SEEK_CUR)
    return kind == b";"


def _after_last(marker: bytes, file: BinaryIO, size: int) -> bytes:
    """Return the end of a file, from behind the last `marker` on."""
    file.seek(max(size - _TAIL_BYTES, 0))
    return file.read().rpartition(marker)[2]


def _is_whole_ogg_page(page: bytes) -> bool:
    """Tell whether a page, from behind its signature on, is as long as its header says."""
    if len(page) < _OGG_HEADER:
        return False
    n_segments = page[_OGG_HEADER - 1]
    lengths = page[_OGG_HEADER : _OGG_HEADER + n_segments]
    return len(page) >= _OGG_HEADER + n_segments + sum(lengths)


def _matroska_extent(file: BinaryIO, size: int) -> tuple[int, int]:
    """Return the size that a Matroska file should have, and the byte at which its frames end.

    Elements of unknown size, as browsers record them, are stepped into.
    """
    position = frames_end = 0
    segment_end = None
    while position < min(size, segment_end or size):
        file.seek(position)
        header = file.read(16).ljust(20, b"\x80")
        id_bytes = 9 - header[0].bit_length()
        size_bytes = 9 - header[id_bytes].bit_length()
        if id_bytes > 4 or size_bytes > 8:  # Not an element: frames may lie anywhere behind it.
            return segment_end or position, segment_end or size
        unknown = (1 << 7 * size_bytes) - 1
        length = int.from_bytes(header[id_bytes : id_bytes + size_bytes]) & unknown
        position += id_bytes + size_bytes
        if length == unknown:
            continue
        if header.startswith(_MATROSKA_SEGMENT):
            segment_end = position + length
            continue
        position += length
        if header.startswith(_MATROSKA_MEDIA):
            frames_end = position
    if segment_end is not None and position > segment_end:
        return segment_end, segment_end
    return segment_end or position, frames_end


def is_truncated(
    path: str,
    container: InputContainer,
    stream: av.VideoStream,
    seconds_read: float,
    bytes_read: int,
) -> bool:
    """Tell whether a file whose last packet has come was cut short.

    Frame counts and durations in headers are often estimates, so where a format records how
    many bytes it has, those decide. A format that records no length is whole if its last frame
    is.
    """
    size = os.path.getsize(path)
    duration = header_duration(container)
    seconds_short = (container.start_time or 0) / av.time_base + duration - seconds_read
    with open(path, "rb") as file:
        match format_name(container):
            case "avi":
                return _avi_size(file) > size
            case "asf":
                return _asf_size(file) > size
            case "flv":
                return _flv_size(file) > size
            case "matroska":
                full_size, frames_end = _matroska_extent(file, size)
                may_go_on = seconds_short > 0.2 or not duration
                frames_left = frames_end - bytes_read > 1024 + size / 500
                return full_size > size or (may_go_on and frames_left)
            case "mov":
                return any(entry.pos + entry.size > size for entry in stream.index_entries[-1:])
            case "gif":
                return not _gif_has_trailer(file)
            case "mpjpeg":
                return size - bytes_read > 1024
            case "yuv4mpegpipe":
                return size > bytes_read
            case "dv":
                return all(size % frame_bytes for frame_bytes in _DV_FRAME_BYTES)
            case "ogg":
                return not _is_whole_ogg_page(_after_last(_OGG_SIGNATURE, file, size))
            case "mjpeg" | "jpeg_pipe":
                return _JPEG_END not in _after_last(_JPEG_SCAN, file, size)
            case "mxf" | "ivf" | "rm":
                return seconds_short > 0.5 + 0.01 * seconds_read + 1 / nominal_rate(stream)
    return False
