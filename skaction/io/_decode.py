"""The frames of a video file with their true times, or an error where it is damaged."""

import heapq
import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import av

from skaction.io._container import is_truncated, open_video

# Times are rounded to milliseconds in many files.
TIME_SLACK = 1e-3
_REORDERING = 16  # Frames by which a codec may store one out of its turn.
_PACKET_HEADER = 32  # Bytes, at most.


class DamagedVideoError(ValueError):
    """A video file is truncated or damaged.

    Attributes
    ----------
    seconds : float
        Time of the last good frame.
    intervals : list of Interval
        What `skaction.timeline.segment` had found before it.
    """

    seconds: float = 0.0
    intervals: Sequence[Any] = ()


class _Damage(Exception):
    """Raised where the damage is seen; the time is added where it is known."""


def _rate(stream: Any) -> float:
    return float(stream.average_rate or stream.guessed_rate or 25)


def _end_of(packet: Any) -> int:
    """Return the place in the file after a packet and its side data, such as an alpha plane."""
    return (packet.pos or 0) + packet.size + sum(d.data_size for d in packet.iter_sidedata())


class _LossDetector:
    """Notices frames that a demuxer dropped in silence while it looked for its footing.

    A gap in time alone is a variable frame rate, and stray bytes alone are padding. Frames
    are lost where the two come together.
    """

    def __init__(self, container: Any, stream: Any) -> None:
        self.format = container.format.name.split(",")[0]
        self.stream = stream
        self.interval = float(1 / _rate(stream) / stream.time_base)
        self.next_byte, self.latest, self.since_flag = math.inf, math.inf, math.inf

    def lost_frames_before(self, packet: Any) -> bool:
        if packet.stream is not self.stream:
            self.next_byte += packet.size + _PACKET_HEADER
            return False
        stamp = packet.pts if self.format == "matroska" else packet.dts
        if stamp is None or packet.pos is None:
            return False
        stray_bytes = packet.pos > self.next_byte + 4 * _PACKET_HEADER
        gap = (stamp - self.latest) / self.interval
        self.next_byte = _end_of(packet)
        self.latest = stamp if self.latest == math.inf else max(self.latest, stamp)
        self.since_flag = 0 if packet.is_corrupt else self.since_flag + 1
        match self.format:
            case "avi" if stray_bytes and len(index := self.stream.index_entries):
                # AVI counts its frames instead of stamping them, so only its index shows a gap.
                due = index[max(index.search_timestamp(stamp, any_frame=True), 0)]
                return due.size > 0 and due.pos + 2 * _PACKET_HEADER < packet.pos
            case "matroska" if self.stream.codec_context.has_b_frames and not packet.is_keyframe:
                return stray_bytes and gap > _REORDERING + 1  # These stamps run ahead.
            case "matroska" | "flv":
                return stray_bytes and gap > 1.9
            case "mpegts":  # The flag is also raised where two files were joined.
                return gap > 1.9 and self.since_flag < 4
        return False


def _packets(path: str, container: Any, stream: Any) -> Iterator[Any]:
    """Yield the video's packets, up to the first sign of damage."""
    detector = _LossDetector(container, stream)
    seconds_read, bytes_read = 0.0, 0
    tick = cache(lambda index: float(container.streams[index].time_base))
    for packet in container.demux():
        if detector.lost_frames_before(packet):
            raise _Damage("frames are missing")
        if packet.pts is not None:
            seconds_read = max(seconds_read, packet.pts * tick(packet.stream_index))
            bytes_read = max(bytes_read, _end_of(packet))
        if packet.stream is stream:
            if packet.is_corrupt and detector.format != "mpegts":
                raise _Damage("a frame is incomplete")
            yield packet
    if is_truncated(path, container, stream, seconds_read, bytes_read):
        raise _Damage("the file ends before its header says it does")


def _stamped_frames(path: str, container: Any, stream: Any) -> Iterator[tuple[Any, Any]]:
    """Yield (timestamp, frame) in the order of display.

    AVI has no presentation times: its frames leave the decoder in the right order, but
    with each other's timestamps. Sorting the stamps over a short window puts that right.
    """
    is_avi = container.format.name == "avi"
    frames: deque[Any] = deque()
    stamps: list[float] = []
    failure = None
    try:
        for packet in _packets(path, container, stream):
            for frame in packet.decode():
                if not is_avi or frame.pts is None:
                    yield frame.time, frame
                    continue
                frames.append(frame)
                heapq.heappush(stamps, frame.time)
                if len(frames) > _REORDERING:
                    yield heapq.heappop(stamps), frames.popleft()
    except (_Damage, av.FFmpegError) as error:
        failure = error
    yield from zip(sorted(stamps), frames, strict=True)
    if failure:
        raise _Damage(getattr(failure, "strerror", failure)) from failure


class VideoFile:
    """The frames of one file between two times, counted from its first frame.

    Iterating yields (seconds, frame). Once the first has come, `first` is the file's very
    first frame, whose size is the video's, `pixel_aspect` the shape of its pixels, and
    `duration` and `rate` what the header claims.
    """

    def __init__(self, path: str, start: float, stop: float, threads: int = 1) -> None:
        self.path, self.start, self.stop, self.threads = path, start, stop, threads

    def __iter__(self) -> Iterator[tuple[float, Any]]:
        # A seek can land too late in a file with a poor index; reading from the top cannot.
        for seek_to in (self.start, self.start - 10, 0.0):
            frames = self._frames(seek_to)
            head = next(frames, None)
            if seek_to <= 0 or (head and head[0] <= self.start + TIME_SLACK):
                break
        for seconds, frame in itertools.chain([head] if head else [], frames):
            if seconds >= self.stop - TIME_SLACK:
                return
            if seconds >= self.start - TIME_SLACK:
                yield seconds, frame

    def _frames(self, seek_to: float) -> Iterator[tuple[float, Any]]:
        with open_video(self.path) as (container, stream):
            stream.codec_context.thread_count = self.threads
            stream.codec_context.thread_type = "AUTO"
            self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
            self.rate = _rate(stream)
            self.duration = (container.duration or 0) / av.time_base
            previous = None
            try:
                stamped = _stamped_frames(self.path, container, stream)
                if (head := next(stamped, None)) is None:
                    raise ValueError("The file holds no frames.")
                origin, self.first = head
                if seek_to > 0 and origin is not None and container.format.name != "gif":
                    try:
                        container.seek(int((origin + seek_to) / stream.time_base), stream=stream)
                    except (av.FFmpegError, OverflowError):
                        return
                    stamped = _stamped_frames(self.path, container, stream)
                else:
                    stamped = itertools.chain([head], stamped)
                for stamp, frame in stamped:
                    following = 0.0 if previous is None else previous + 1 / self.rate
                    seconds = following if stamp is None else stamp - (origin or 0)
                    if previous is not None and seconds <= previous:
                        if seconds < previous - 1:  # The clock was reset, as in joined files.
                            origin = stamp - following
                            seconds = following
                        else:
                            seconds = previous + 2 * TIME_SLACK
                    if frame.is_corrupt and self.start <= seconds < self.stop:
                        raise _Damage("a frame cannot be decoded")
                    previous = seconds
                    yield seconds, frame
            except _Damage as damage:
                if previous is None and seek_to > 0:
                    return
                last = previous or 0.0
                clock = f"{last // 3600:.0f}:{last % 3600 // 60:02.0f}:{last % 60 // 1:02.0f}"
                error = DamagedVideoError(
                    f"The video is truncated or damaged after {last:.2f} s ({clock}): {damage}."
                )
                error.seconds = last
                raise error from damage
