"""Numbers and times, as people write them in a table's cells.

An error's message here goes on from the name of the column: "The start ...".
"""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple


class HoursAndMinutes(str):
    """A cell such as 1:30 that a spreadsheet stored as hours, whatever the typist meant."""


class TimeUnit(NamedTuple):
    """How to read the cells below a header. `None` is a form that does not fit the header."""

    example: str
    seconds_per_number: float | None  # For "90".
    seconds_per_last_of_two: float | None  # For "1:30": 1 if that is m:ss, and 60 if h:mm.
    has_three_parts: bool = True  # For "0:01:30".


def _spellings(names: str, unit: TimeUnit) -> dict[str, TimeUnit]:
    return dict.fromkeys(names.split(), unit)


_SECONDS = TimeUnit("seconds or h:mm:ss", 1.0, 1.0)
# By their spelling in lower case, without punctuation.
TIME_UNITS = {
    "": _SECONDS,
    **_spellings("s sec secs second seconds ssmsec ssms", _SECONDS),
    **_spellings("ms msec msecs millis millisecond milliseconds", TimeUnit("ms", 1e-3, 1.0)),
    **_spellings("us μs usec microseconds", TimeUnit("microseconds", 1e-6, 1.0)),
    **_spellings("min mins minute minutes", TimeUnit("minutes or m:ss", 60.0, 1.0)),
    **_spellings("h hr hrs hour hours", TimeUnit("hours or h:mm", 3600.0, 60.0)),
    **_spellings("mss mmss mmssms minsec", TimeUnit("m:ss", None, 1.0, False)),
    **_spellings("hmm hhmm hmin", TimeUnit("h:mm", None, 60.0)),
    **_spellings("hms hmmss hhmmss hhmmssms hhmmsssss", TimeUnit("h:mm:ss", None, None)),
}
FRAMES = "frames"

# 1,234 and 1.234 are a thousand in one country and a little over one in another.
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_DECIMAL = re.compile(r"[+-]?[\d.,]*\d([.,])\d+")
_CLOCK = re.compile(r"(?:(?P<first>\d+):)?(?P<middle>\d+):(?P<last>[0-5]?\d(?:[.,]\d+)?)")
# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe leads.
_FORMULA = re.compile(r"['\s]*[=+\-@]")


def escape_formula(text: str) -> str:
    """Return a cell that a spreadsheet shows as text."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    """Undo `escape_formula`."""
    return text.removeprefix("'") if _FORMULA.match(text) else text


def find_decimal_marks(cells: Iterable[str], delimiter: str) -> set[str]:
    """Return the decimal marks of the numbers that can be read in only one way."""
    marks, ambiguous_marks = set(), set()
    for cell in cells:
        if number := _AMBIGUOUS.fullmatch(cell):
            ambiguous_marks.add(number[1])
        elif number := _DECIMAL.fullmatch(cell):
            marks.add(number[1])
    if marks:
        return marks
    # Spreadsheets separate cells by semicolons where the comma is the decimal mark.
    return {","} if delimiter == ";" and "," in ambiguous_marks else {"."}


def parse_number(cell: str, decimal_marks: set[str], expected: str = "a number") -> float:
    """Return a finite number, written with a decimal point or comma."""
    text = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-").strip()
    text = re.sub(r"(?<=\d) (?=\d{3}\b)", "", text)
    decimal = "," if text.rfind(",") > text.rfind(".") else "."
    if _AMBIGUOUS.fullmatch(text) and decimal_marks != {decimal}:
        raise ValueError(
            f"{cell!r} may have a decimal mark or a thousands separator. Write numbers without "
            "thousands separators, and one decimal mark."
        )
    thousands = "," if decimal == "." else "."
    if re.fullmatch(rf"[+-]?\d{{1,3}}(\{thousands}\d{{3}})+\{decimal}\d+", text):
        text = text.replace(thousands, "")
    try:
        value = float(text.replace(decimal, "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"must be {expected}, got {cell!r}.")
    return value


def parse_seconds(cell: str, header_unit: str, decimal_marks: set[str]) -> float:
    """Return a time in seconds, from a number or a clock's reading, given its header's unit."""
    if isinstance(cell, HoursAndMinutes) and not header_unit:
        raise ValueError(
            f"{cell!r} is stored as hours and minutes, but may have been typed as minutes and "
            "seconds. Add '(hh:mm)' or '(mm:ss)' to the header."
        )
    text = unicodedata.normalize("NFKC", cell)
    unit_name = header_unit
    with_unit = re.fullmatch(r"(.*\d) ?([a-z]+)", text)
    if with_unit and with_unit[2] in TIME_UNITS:
        text, unit_name = with_unit.groups()
    if unit_name not in TIME_UNITS:
        raise ValueError(f"is in {unit_name!r}. Give seconds or h:mm:ss.")
    unit = TIME_UNITS[unit_name]

    if clock := _CLOCK.fullmatch(text):
        seconds = _clock_seconds(clock, unit)
    else:
        number = parse_number(text, decimal_marks, unit.example)
        if unit.seconds_per_number is not None:
            seconds = number * unit.seconds_per_number
        else:
            seconds = 0.0 if number == 0 else None
    if seconds is None:
        raise ValueError(f"must be {unit.example}, got {cell!r}. Correct the cell or the header.")
    return seconds


def _clock_seconds(clock: re.Match[str], unit: TimeUnit) -> float | None:
    middle, last = int(clock["middle"]), float(clock["last"].replace(",", "."))
    if clock["first"] is not None:
        if middle >= 60 or not unit.has_three_parts:
            return None
        return 3600 * int(clock["first"]) + 60 * middle + last
    if unit.seconds_per_last_of_two is not None:
        return (60 * middle + last) * unit.seconds_per_last_of_two
    has_fraction = not clock["last"].isdigit()  # Only seconds are written with one.
    return 60 * middle + last if has_fraction else None
