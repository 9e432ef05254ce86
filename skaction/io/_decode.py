"""The frames of a video file with a player's times, or an error where it is damaged."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import av
from av.container import InputContainer

from skaction.io._clock import TIME_SLACK, PlayerClock, has_one_clock, player_zero
from skaction.io._container import (
    coded_rate,
    demux,
    format_name,
    header_duration,
    is_picture_format,
    is_raw_stream,
    nominal_rate,
    one_picture_error,
    open_video,
    to_seconds,
)
from skaction.io._demux import Damage, Demuxer, StampedFrame

# Each frame of these is painted over those before it.
_ANIMATIONS = ("gif", "apng")
_LARGE_FRAME = 1280 * 720
_WORTH_THREADS = 640 * 480  # Handing a smaller frame to a thread costs as much as it saves.

T = TypeVar("T")


class DamagedVideoError(ValueError):
    """A video file is truncated or damaged.

    Attributes
    ----------
    seconds : float
        Time of the last good frame.
    intervals : list of Interval
        What `skaction.timeline.segment` had found before it.
    tracks : list of Track
        What `skaction.people.track_people` had found before it.
    """

    seconds: float = 0.0
    intervals: Sequence[Any] = ()
    tracks: Sequence[Any] = ()


def then_flush(batches: Iterable[list[T]], flush: Callable[[], list[T]]) -> Iterator[T]:
    """Yield what is pushed out and then what was held back, also if the video is damaged."""
    try:
        for batch in batches:
            yield from batch
    except DamagedVideoError:
        yield from flush()
        raise
    yield from flush()


def _damaged_after(seconds: float, damage: Damage) -> DamagedVideoError:
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    error = DamagedVideoError(
        f"The video is truncated or damaged after {seconds:.2f} s "
        f"({hour}:{minute:02}:{second:02}): {damage}."
    )
    error.seconds = seconds
    return error


class VideoFile:
    """The frames of one video file, as a `FrameSource`.

    Parameters
    ----------
    path : str
        The file.
    start, stop : float
        The seconds that are wanted. Damage outside them is passed over where it can be.
    raw_fps : float, default=None
        The rate of a raw stream, in place of the one that it may state.
    threads : int, default=1
        Threads of the decoder, if the frames are large enough to gain by them.
    quick : bool, default=False
        Whether large frames may be off by a grey level here and there.
    """

    def __init__(
        self,
        path: str,
        start: float,
        stop: float,
        raw_fps: float | None = None,
        threads: int = 1,
        quick: bool = False,
    ) -> None:
        self.path, self.start, self.stop = path, start, stop
        self.raw_fps, self.threads, self.quick = raw_fps, threads, quick

    def __iter__(self) -> Iterator[tuple[float, av.VideoFrame]]:
        # A seek can land too late in a file with a poor index, so go back ever further.
        margin = 0.0
        while margin < self.start:
            frames = self._frames(seek_to=self.start - margin)
            head = next(frames, None)
            if head is not None and (head[0] <= self.start + TIME_SLACK or self._from_top):
                yield head
                yield from frames
                return
            margin = max(4 * margin, 2.0)
        yield from self._frames(seek_to=None)

    def load(self, frame: av.VideoFrame) -> av.VideoFrame:
        return frame

    def count_frames(self) -> int:
        """Count the frames between `start` and `stop`, without decoding them."""
        count = 0
        with open_video(self.path) as (container, stream):
            zero = (container.start_time or 0) / av.time_base
            packets = (packet for packet in demux(container, stream) if packet.stream is stream)
            for number, packet in enumerate(packets):
                if packet.pts is None or is_raw_stream(container):
                    seconds = number / self.rate
                else:
                    seconds = to_seconds(packet.pts, stream) - zero
                if packet.size > 0 and self.start <= seconds < self.stop:
                    count += 1
        return count

    def _frames(self, seek_to: float | None) -> Iterator[tuple[float, av.VideoFrame]]:
        """Yield frames from a keyframe near `seek_to`, or none if the seek fails."""
        with open_video(self.path) as (container, stream):
            self._set_up(stream.codec_context)
            self._read_header(container, stream)
            self._from_top = True
            last_good = None
            try:
                demuxer = Demuxer(self.path, container, stream)
                stamped, clock = self._begin(demuxer)
                if seek_to is not None and self._can_seek(container):
                    self._from_top = False
                    stamped = _after_seek(demuxer, clock.zero + seek_to)
                for stamp, frame in stamped:
                    seconds = clock.time_of_next(stamp)
                    if frame.is_corrupt and self.start <= seconds < self.stop:
                        raise Damage("a frame cannot be decoded")
                    last_good = seconds
                    yield seconds, frame
            except Damage as damage:
                if last_good is None and not self._from_top:
                    return
                raise _damaged_after(last_good or 0.0, damage) from damage
            if last_good is not None:
                self._find_ends(demuxer, clock, last_good, frame)

    def _set_up(self, decoder: av.VideoCodecContext) -> None:
        n_pixels = decoder.width * decoder.height
        decoder.thread_count = self.threads if n_pixels >= _WORTH_THREADS else 1
        decoder.thread_type = "AUTO"
        if self.quick and n_pixels >= _LARGE_FRAME:
            # Only in frames that no other is built on, or the errors would pile up.
            decoder.options = {**decoder.options, "skip_loop_filter": "noref"}

    def _read_header(self, container: InputContainer, stream: av.VideoStream) -> None:
        self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self._is_raw = is_raw_stream(container)
        if self._is_raw:
            rate = self.raw_fps or coded_rate(stream)
            self.has_times, self.rate = rate is not None, rate or 1.0
            self.duration = 0.0  # FFmpeg's figure would be a guess from the bit rate.
        else:
            self.has_times, self.rate = True, nominal_rate(stream)
            self.duration = header_duration(container)
            if format_name(container) == "mpeg":  # Its stamps can be too few to show the rate.
                self.rate = coded_rate(stream) or self.rate

    def _begin(self, demuxer: Demuxer) -> tuple[Iterator[StampedFrame], PlayerClock]:
        """Decode the first frame, which sets the video's size and clock; return all frames."""
        stamped = demuxer.frames()
        is_picture = is_picture_format(demuxer.container)
        head = list(itertools.islice(stamped, 2 if is_picture else 1))
        if not head:
            raise ValueError("The file holds no frames that can be decoded.")
        if is_picture and len(head) == 1:
            raise one_picture_error(format_name(demuxer.container).split("_")[0].upper())
        first_stamp, self.first = head[0]
        stamped = itertools.chain(head, stamped)
        if self._is_raw:
            # MPEG-2 stores film with some fields to be shown twice, so its frames vary in length.
            by_duration = format_name(demuxer.container) == "mpegvideo" and not self.raw_fps
            return self._counted(stamped, demuxer.stream, by_duration), PlayerClock(0.0, self.rate)
        self._has_stamps = first_stamp is not None
        zero = 0.0
        if first_stamp is not None:
            zero = player_zero(demuxer.container, demuxer.stream, first_stamp)
        return stamped, PlayerClock(zero, self.rate)

    def _counted(
        self, stamped: Iterator[StampedFrame], stream: av.VideoStream, by_duration: bool
    ) -> Iterator[StampedFrame]:
        """Replace the stamps that FFmpeg makes up for a raw stream."""
        ticks = 0
        for number, (_, frame) in enumerate(stamped):
            yield to_seconds(ticks, stream) if by_duration else number / self.rate, frame
            ticks += frame.duration

    def _can_seek(self, container: InputContainer) -> bool:
        if self._is_raw or not self._has_stamps or format_name(container) in _ANIMATIONS:
            return False
        return has_one_clock(self.path, container)

    def _find_ends(
        self, demuxer: Demuxer, clock: PlayerClock, last_time: float, last_frame: av.VideoFrame
    ) -> None:
        """Note until when the last frame is shown, and when the sound ends."""
        container, stream = demuxer.container, demuxer.stream
        if self._is_raw:
            self.picture_end = self.end = last_time + 1 / self.rate
            return
        if format_name(container) == "mov" and stream.duration:
            # Its frames' durations are in the order of storage, but their sum is exact.
            stored_end = to_seconds((stream.start_time or 0) + stream.duration, stream)
            self.picture_end = max(stored_end - clock.zero, last_time)
        else:
            shown_for = to_seconds(last_frame.duration, stream)
            if not shown_for or format_name(container) == "flv":  # FLV stores no durations.
                shown_for = 1 / self.rate
            stored_end = demuxer.end_of(stream) or clock.zero
            self.picture_end = max(stored_end - clock.zero, last_time + shown_for)
        self.end = self.picture_end
        for sound in container.streams.audio:
            if (sound_end := demuxer.end_of(sound)) is not None:
                self.end = max(self.end, sound_end - clock.zero)


def _after_seek(demuxer: Demuxer, timestamp: float) -> Iterator[StampedFrame]:
    """Seek, and yield frames from the first one whose time is known."""
    stream = demuxer.stream
    try:
        demuxer.container.seek(int(timestamp / to_seconds(1, stream)), stream=stream)
    except (av.FFmpegError, OverflowError):
        return
    # An MPEG program stream stamps only some of its frames.
    yield from itertools.dropwhile(lambda pair: pair[0] is None, demuxer.frames(after_seek=True))
