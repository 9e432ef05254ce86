"""Put the pictures of a folder in the order of one clip, by their names."""

import itertools
import re
import statistics
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from skaction.io._files import IMAGE_SUFFIX, list_folder

_NUMBER = re.compile(r"([0-9]+)(?:\.([0-9]+))?")
_PART_OF_A_NUMBER = re.compile(r"(?<![0-9])([0-9]+\.)?[0-9]*$")
_TEXT = re.compile(r"[^0-9]*")

_MINUTE, _SECOND = r"(?P<minute>[0-5]\d)", r"(?P<second>[0-5]\d)"
_DATE = r"(?P<date>(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d)"
_WITHIN_SECOND = r"(?:(?P<separator>[-_.,s])(?P<within>\d+))?(?!\d)"
_CLOCKS = [
    re.compile(rf"(?<!\d){clock}{_WITHIN_SECOND}")
    for clock in (
        rf"{_DATE}\D{{0,4}}(?P<hour>[0-2]\d)\D?{_MINUTE}\D?{_SECOND}",  # 20240131_235959
        rf"(?P<hour>\d\d?)[-_.:h]{_MINUTE}[-_.:m]{_SECOND}(?![-_.:]\d\d[-_.:])",  # 23-59-59
        rf"(?P<minute>\d+)[:m]{_SECOND}",  # 59m59s
        r"(?P<second>1\d{9})",  # Unix time
    )
]

# Where a frame stands in its sequence. Frames in the same place belong to different ones.
Place = tuple[int | Decimal | str, ...]


def list_frames(folder: str) -> list[Path]:
    """List the pictures in a folder of frames, which must be one sequence."""
    frames = [path for path in list_folder(folder) if IMAGE_SUFFIX.fullmatch(path.suffix)]
    if not frames:
        raise ValueError(f"{folder}: The folder holds no frames.")
    names = [frame.stem.casefold() for frame in frames]
    places = _places_by_clock(names) or _places_by_first_difference(names)
    if len(set(places)) < len(places):
        one, other = _of_different_sequences(frames, places)
        raise ValueError(
            f"{folder}: The folder holds more than one sequence of frames, such as {one.name} "
            f"and {other.name}. Move each sequence into a folder of its own or, if they are one "
            "clip, number the frames in one run."
        )
    return [frame for _, frame in sorted(zip(places, frames, strict=True))]


def _of_different_sequences(frames: list[Path], places: list[Place]) -> tuple[Path, Path]:
    """Pick two frames that show the user what is mixed."""
    starts_anew = [index for index, place in enumerate(places) if place != places[0]]
    second_shares_place = places[1] == places[0]
    is_interleaved = len(set(places)) >= places.count(places[0])
    if not starts_anew or (second_shares_place and is_interleaved):
        return frames[0], frames[1]
    return frames[0], frames[starts_anew[0]]


def _shared_start(names: list[str]) -> str:
    first, last = min(names), max(names)
    length = 0
    while length < len(first) and first[length] == last[length]:
        length += 1
    return first[:length]


def _places_by_first_difference(names: list[str]) -> list[Place]:
    """Place frames by the first number, or else the first word, in which their names differ."""
    shared = _PART_OF_A_NUMBER.sub("", _shared_start(names), count=1)
    rests = [name[len(shared) :] for name in names]
    numbers = [number for rest in rests if (number := _NUMBER.match(rest))]
    if len(numbers) < len(rests):
        return [(_TEXT.findall(rest)[0],) for rest in rests]
    wholes = [int(number[1]) for number in numbers]
    after_point = [number[2] or "0" for number in numbers]
    if _are_decimals(after_point):
        return [(Decimal(number[0]),) for number in numbers]
    if len(set(wholes)) == 1:  # As in take2.0001, take2.0002.
        return [(int(digits),) for digits in after_point]
    return [(whole,) for whole in wholes]


def _are_decimals(after_point: Sequence[str]) -> bool:
    """Tell the digits after a decimal point from a frame's number that follows a dot."""
    spellings = set(after_point)
    widths = {len(digits) for digits in spellings}
    if len(widths) > 1:
        # A decimal of free length is written 0.1, never 0.10.
        ends_in_zero = any(digits.endswith("0") for digits in spellings - {"0"})
        return not ends_in_zero
    values = sorted(map(int, spellings))
    counts_up = values[-1] - values[0] == len(values) - 1
    carries_over = values[-1] == 10 ** widths.pop() - 1
    return carries_over or not counts_up


def _places_by_clock(names: list[str]) -> list[Place] | None:
    """Place frames by a time of day in their names, if that is what tells them apart."""
    for clock in _CLOCKS:
        matches = [match for name in names if (match := clock.search(name))]
        if len(matches) == len(names):
            break
    else:
        return None
    seconds = [_seconds(match) for match in matches]
    lead_ins = {match.string[: match.start()] for match in matches}
    if len(lead_ins) > 1 or len(set(seconds)) == 1:
        return None

    within = [match["within"] or "0" for match in matches]
    if all(match["separator"] in (".", ",", None) for match in matches) and _are_decimals(within):
        fractions = [Decimal(f"0.{digits}") for digits in within]
        return list(zip(seconds, fractions, strict=True))
    steps = [later - earlier for earlier, later in itertools.pairwise(sorted(set(seconds)))]
    if statistics.median_low(steps) > 1:
        # The clock names a recording, and what follows it counts that recording's frames.
        return [(second,) for second in seconds]
    return list(zip(seconds, map(int, within), strict=True))


def _seconds(clock: re.Match[str]) -> int:
    """Count seconds in a way that keeps their order; months are not of their true length."""
    fields = clock.groupdict()
    day = int(re.sub(r"\D", "", fields.get("date", "0")))
    hour, minute = int(fields.get("hour", 0)), int(fields.get("minute", 0))
    return ((24 * day + hour) * 60 + minute) * 60 + int(fields["second"])
