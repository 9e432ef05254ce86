"""Tables as spreadsheets save them, and DataFrames."""

import csv
import io
import math
import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skaction.io._files import check_file
from skaction.io._samples import naming_file

_DELIMITERS = ",;\t"
_MAX_TITLE_ROWS = 50
_END = "end"  # A last line, which only a quote that is left open can swallow.
_SECONDS_PER = {
    **dict.fromkeys(["", "s", "sec", "secs", "second", "seconds", "ssmsec"], 1.0),
    **dict.fromkeys(["hmmss", "hhmmss", "hhmmssms", "mmss", "mss"], 1.0),
    **dict.fromkeys(["ms", "msec", "millisecond", "milliseconds"], 1e-3),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], 60.0),
}
# 1,234 and 1.234 are a thousand in one country and a little over one in another.
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_DECIMAL = re.compile(r"[+-]?[\d.,]*\d([.,])\d+")


def read_text(path: str | os.PathLike[str], encoding: str = "utf-8-sig") -> str:
    """Return the text of a local file."""
    check_file(os.fspath(path))
    try:
        return Path(path).read_text(encoding)
    except UnicodeError as error:
        raise ValueError(
            f"{path}: This is not {encoding.removesuffix('-sig')} text. Save it as UTF-8 (in a "
            "spreadsheet, 'CSV UTF-8'); a table can also be read with encoding=."
        ) from error


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def _clean(cell: Any) -> str:
    """Return a cell as text, with the differences that nobody can see taken out."""
    if hasattr(cell, "total_seconds"):
        return f"{cell.total_seconds():.6f}"
    return unicodedata.normalize("NFC", str(cell)).replace("\xa0", " ").strip()


@dataclass(frozen=True)
class Table:
    """What the rows of one table share.

    Attributes
    ----------
    name : str
        The file, for messages.
    places : dict
        The position of each column that was found.
    units : dict
        The unit in each column's header, such as "ms" in "Start (ms)".
    decimal_marks : set of str
        The marks that the table's unambiguous numbers use.
    """

    name: str
    places: dict[str, int]
    units: dict[str, str]
    decimal_marks: set[str]


@dataclass(frozen=True)
class Row:
    """One row of a table.

    Attributes
    ----------
    table : Table
        The table.
    line : int
        The row's number as a spreadsheet shows it; in a DataFrame, its position.
    cells : dict
        The text of each column that was found, "" where it is empty.
    """

    table: Table
    line: int
    cells: dict[str, str]

    def error(self, message: str) -> ValueError:
        """Return an error that names this row."""
        return ValueError(f"{self.table.name}, row {self.line}: {message}")

    def text(self, column: str) -> str:
        """Return a cell that must not be empty."""
        if not self.cells.get(column):
            raise self.error(f"The {column} is empty.")
        return self.cells[column]

    def number(self, column: str) -> float:
        """Return a cell as a finite number, with a decimal point or comma."""
        return self._number(column, self.text(column).removesuffix("px"))

    def seconds(self, column: str) -> float:
        """Return a cell in seconds, from a number, m:ss or h:mm:ss."""
        text = unicodedata.normalize("NFKC", self.text(column))
        if clock := re.fullmatch(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)", text):
            hours, minutes, seconds = (float(n.replace(",", ".")) for n in clock.groups("0"))
            if not clock[1] or minutes < 60:
                return 3600 * hours + 60 * minutes + seconds
        unit = self.table.units.get(column, "")
        if (parts := re.fullmatch(r"(.*\d) ?([a-z]+)", text)) and parts[2] in _SECONDS_PER:
            text, unit = parts.groups()
        if unit not in _SECONDS_PER:
            raise self.error(f"The {column} is in {unit!r}. Give seconds or h:mm:ss.")
        return self._number(column, text, "seconds or h:mm:ss") * _SECONDS_PER[unit]

    def _number(self, column: str, text: str, expected: str = "a number") -> float:
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip()
        text = re.sub(r"(?<=\d) (?=\d{3}\b)", "", text)
        decimal = "," if text.rfind(",") > text.rfind(".") else "."
        if _AMBIGUOUS.fullmatch(text) and self.table.decimal_marks != {decimal}:
            raise self.error(
                f"The {column} {self.cells[column]!r} may have a decimal mark or a thousands "
                "separator. Write numbers without thousands separators, and one decimal mark."
            )
        thousands = "," if decimal == "." else "."
        if re.fullmatch(rf"[+-]?\d{{1,3}}(\{thousands}\d{{3}})+\{decimal}\d+", text):
            text = text.replace(thousands, "")
        try:
            value = float(text.replace(decimal, "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"The {column} must be {expected}, got {self.cells[column]!r}.")
        return value


def _find_columns(
    header: Sequence[str], columns: Mapping[str, Sequence[str]]
) -> dict[str, list[tuple[int, str]]]:
    """Return the (position, unit) of the headers that carry each column's best name."""
    found: dict[str, list[tuple[int, str]]] = {}
    for position, cell in enumerate(header):
        cell = unicodedata.normalize("NFKC", cell)
        found.setdefault(_plain(cell), []).append((position, ""))
        if parts := re.fullmatch(r"(.+?)(?:[(\[](.*)[)\]]|[ _](\w+?))", cell):
            unit = _plain(parts[2] or parts[3] or "")
            if parts[2] is not None or unit in _SECONDS_PER:
                found.setdefault(_plain(parts[1]), []).append((position, unit))
    matches = {
        column: [found[_plain(name)] for name in names if _plain(name) in found]
        for column, names in columns.items()
    }
    return {column: places[0] for column, places in matches.items() if places}


def split_rows(text: str, delimiter: str) -> list[list[str]]:
    """Split text into rows of cleaned cells, or none if it is not a table with `delimiter`."""
    try:
        lines = io.StringIO(f"{text}\n{_END}")
        *rows, last = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    except csv.Error:
        return []
    if last != [_END]:
        raise ValueError(f"Row {len(rows) + 1} opens a quote that is never closed.")
    return [[_clean(cell) for cell in row] for row in rows]


def _readings(source: Any, encoding: str) -> Iterator[tuple[list[list[str]], str]]:
    """Yield each way to read `source` as rows of text, with its delimiter."""
    if hasattr(source, "columns"):
        cells = source.astype(object).where(source.notna(), "").to_numpy()
        yield [[_clean(cell) for cell in row] for row in (source.columns, *cells)], ","
        return
    if Path(source).suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise ValueError(f"{source}: Save the sheet as CSV, or pass pandas.read_excel(path).")
    text = read_text(source, encoding)
    if "\0" in text:
        raise ValueError(f"{source}: The text holds NUL bytes. For UTF-16, pass encoding=.")
    for delimiter in _DELIMITERS:
        with naming_file(source):
            rows = split_rows(text, delimiter)
        yield rows, delimiter


def make_rows(
    name: str,
    numbered: Sequence[tuple[int, Sequence[str]]],
    places: Mapping[str, tuple[int, str]],
    delimiter: str,
) -> list[Row]:
    """Make Rows of numbered lists of cells, given each column's (position, unit)."""
    positions = {column: position for column, (position, _) in places.items()}
    table = Table(name, positions, {column: unit for column, (_, unit) in places.items()}, set())
    rows = [
        Row(table, line, {k: cells[i] if i < len(cells) else "" for k, i in positions.items()})
        for line, cells in numbered
        if any(cells)
    ]
    for cell in (cell for row in rows for cell in row.cells.values()):
        if (number := _DECIMAL.fullmatch(cell)) and not _AMBIGUOUS.fullmatch(cell):
            table.decimal_marks.add(number[1])
    if not table.decimal_marks:
        table.decimal_marks.update(".")
        commas = any("," in c and _AMBIGUOUS.fullmatch(c) for r in rows for c in r.cells.values())
        if delimiter == ";" and commas:
            table.decimal_marks.symmetric_difference_update(".,")
    return rows


def read_table(
    source: Any,
    columns: Mapping[str, Sequence[str]],
    required: Collection[str],
    encoding: str = "utf-8-sig",
) -> list[Row]:
    """Read the wanted columns of a CSV or tab-separated file, or of a DataFrame.

    The header is the first row that has the `required` columns, with commas, semicolons or
    tabs between them; titles above it and empty rows below it are passed over. `columns`
    gives the names that each column may go by, best first. Case, spaces and a unit in
    brackets do not count.
    """
    is_frame = hasattr(source, "columns")
    name = "DataFrame" if is_frame else os.fspath(source)
    closest: Collection[str] = ()
    for rows, delimiter in _readings(source, encoding):
        for above, header in enumerate(rows[: 1 if is_frame else _MAX_TITLE_ROWS]):
            found = _find_columns(header, columns)
            if not all(column in found for column in required):
                closest = max(closest, found, key=len)
                continue
            if twice := [column for column, places in found.items() if len(places) > 1]:
                raise ValueError(f"{name}: More than one column holds the {twice[0]}.")
            numbered = list(enumerate(rows[above + 1 :], 0 if is_frame else above + 2))
            for line, cells in numbered:
                if any(cells[len(header) :]):
                    raise ValueError(
                        f"{name}, row {line}: The row has more cells than the header. "
                        f"A value that contains {delimiter!r} needs quotes."
                    )
            places = {column: places[0] for column, places in found.items()}
            return make_rows(name, numbered, places, delimiter)
    missing = [
        f"{column} (named {' or '.join(map(repr, columns[column]))})"
        for column in required
        if column not in closest
    ]
    raise ValueError(f"{name}: No header row has a column for the {' and the '.join(missing)}.")
