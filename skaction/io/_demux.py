"""Decode an open video file to frames with the timestamps that it stores."""

import heapq
import itertools
from collections import deque
from collections.abc import Iterator

import av
from av.container import InputContainer

from skaction.io._container import demux, format_name, to_seconds
from skaction.io._integrity import REORDERING, LossDetector, byte_after, is_truncated

StampedFrame = tuple[float | None, av.VideoFrame]


class Damage(Exception):
    """Raised where the damage is seen; the time is added where it is known."""


class Demuxer:
    """Reads on from where a container stands, up to the first sign of damage.

    Attributes
    ----------
    last_packets : dict of int to Packet
        The latest packet that had a timestamp, by the index of its stream.
    """

    def __init__(self, path: str, container: InputContainer, stream: av.VideoStream) -> None:
        self.path, self.container, self.stream = path, container, stream
        self.last_packets: dict[int, av.Packet] = {}
        self._bytes_read = 0

    def frames(self, after_seek: bool = False) -> Iterator[StampedFrame]:
        """Yield (timestamp, frame) in the order of display."""
        frames = self._decoded(after_seek)
        if format_name(self.container) == "avi":
            return _with_sorted_stamps(frames)
        return frames

    def end_of(self, stream: av.stream.Stream) -> float | None:
        """Return when the latest packet of a stream ends, on the file's own clock."""
        packet = self.last_packets.get(stream.index)
        if packet is None or packet.pts is None:
            return None
        return to_seconds(packet.pts + (packet.duration or 0), stream)

    def _decoded(self, after_seek: bool) -> Iterator[StampedFrame]:
        packets = self._video_packets()
        if after_seek and format_name(self.container) == "mpeg":
            packets = _from_next_stored_stamp(packets)
        has_keyframe = False
        try:
            # `None` makes the decoder give up the frames that it still holds.
            for packet in itertools.chain(packets, [None]):
                if packet is not None and packet.is_keyframe:
                    has_keyframe = True
                if after_seek and not has_keyframe:
                    continue
                try:
                    frames = self.stream.decode(packet)
                except av.FFmpegError:
                    # A recording may begin between keyframes, with packets that no player shows.
                    if has_keyframe:
                        raise
                    continue
                for frame in frames:
                    has_keyframe = True
                    stamp = None if frame.pts is None else to_seconds(frame.pts, self.stream)
                    yield stamp, frame
        except av.FFmpegError as error:
            raise Damage(error.strerror) from error
        ends = [self.end_of(stream) or 0.0 for stream in self.container.streams]
        if is_truncated(self.path, self.container, self.stream, max(ends), self._bytes_read):
            raise Damage("the file ends before its header says it does")

    def _video_packets(self) -> Iterator[av.Packet]:
        detector = LossDetector(self.container, self.stream)
        for packet in demux(self.container, self.stream):
            if detector.lost_frames_before(packet):
                raise Damage("frames are missing")
            if packet.pts is not None:
                self.last_packets[packet.stream_index] = packet
                self._bytes_read = max(self._bytes_read, byte_after(packet))
            if packet.stream is not self.stream:
                continue
            if packet.is_corrupt and detector.format != "mpegts":
                raise Damage("a frame is incomplete")
            # An empty packet repeats the frame before. A decoder would take it for the end.
            if packet.size > 0:
                yield packet


def _from_next_stored_stamp(packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
    """Skip what a seek in an MPEG program stream leaves with wrong timestamps.

    It can land inside a frame, whose remains take the stamp of the frame that follows. FFmpeg
    counts on from there up to the next stamp in the file, whose packet has a position.
    """
    next(packets, None)
    yield from itertools.dropwhile(lambda packet: packet.pos is None, packets)


def _with_sorted_stamps(stamped: Iterator[StampedFrame]) -> Iterator[StampedFrame]:
    """Give the frames of an AVI file their own timestamps.

    AVI has no presentation times: its frames leave the decoder in the right order, but
    with each other's timestamps. Sorting the stamps over a short window puts that right.
    """
    frames: deque[av.VideoFrame] = deque()
    stamps: list[float] = []
    damage = None
    try:
        for stamp, frame in stamped:
            if stamp is None:
                yield from zip(sorted(stamps), frames, strict=True)
                frames, stamps = deque(), []
                yield None, frame
                continue
            frames.append(frame)
            heapq.heappush(stamps, stamp)
            if len(frames) > REORDERING:
                yield heapq.heappop(stamps), frames.popleft()
    except Damage as error:
        damage = error
    yield from zip(sorted(stamps), frames, strict=True)
    if damage:
        raise damage
