"""Text files, workbooks and DataFrames as rows of text."""

import csv
import datetime
import io
import itertools
import os
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias
from xml.etree.ElementTree import ParseError

from skaction.io._cells import HoursAndMinutes
from skaction.io._files import check_file

if TYPE_CHECKING:
    from openpyxl.cell.read_only import ReadOnlyCell
    from pandas import DataFrame

TableLike: TypeAlias = "str | os.PathLike[str] | DataFrame"

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_OTHER_WORKBOOK_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers")
_DELIMITERS = ",;\t"
_MAX_TITLE_ROWS = 50
_END = "end"  # A last line, which only a quote that is left open can swallow.


@dataclass(frozen=True)
class Sheet:
    """One way to see a source as rows: a worksheet, or text split at one delimiter.

    Attributes
    ----------
    name : str
        The file, for messages.
    top : list of list of str
        The first rows, among which the header is.
    read_rows : callable
        Returns all rows.
    first_line : int
        The number of the first row. A DataFrame's header is row -1.
    delimiter : str
        What separates the cells of a text file.
    title : str
        A worksheet's name.
    """

    name: str
    top: list[list[str]]
    read_rows: Callable[[], list[list[str]]]
    first_line: int = 1
    delimiter: str = ""
    title: str = ""


def is_text_file(source: TableLike) -> bool:
    """Tell a text file from a workbook or a DataFrame."""
    if not isinstance(source, str | os.PathLike):
        return False
    return Path(source).suffix.lower() not in _WORKBOOK_SUFFIXES + _OTHER_WORKBOOK_SUFFIXES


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


def cell_text(cell: object) -> str:
    """Return a cell as text, with the differences that nobody can see taken out."""
    if isinstance(cell, datetime.timedelta):
        return f"{cell.total_seconds():.6f} s"
    text = unicodedata.normalize("NFC", str(cell))
    text = text.replace("\N{ZERO WIDTH SPACE}", "").replace("\N{BYTE ORDER MARK}", "")
    return text.replace("\N{NO-BREAK SPACE}", " ").strip()


def read_sheets(source: TableLike, encoding: str, sheet: str | None) -> list[Sheet]:
    """Return each way to see `source` as rows."""
    if not isinstance(source, str | os.PathLike):
        return [_frame_sheet(source)]
    name = os.fspath(source)
    suffix = Path(name).suffix.lower()
    if suffix in _WORKBOOK_SUFFIXES:
        return _worksheets(name, sheet)
    if suffix in _OTHER_WORKBOOK_SUFFIXES:
        raise ValueError(f"{name}: Save the sheet as .xlsx or CSV, or pass it as a DataFrame.")
    return text_sheets(name, read_text(name, encoding))


def with_index_as_columns(frame: "DataFrame") -> "DataFrame":
    """Return a DataFrame in which the named levels of the index are columns too."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def _frame_sheet(frame: "DataFrame") -> Sheet:
    if not hasattr(frame, "columns"):
        raise TypeError(f"A table is a path or a DataFrame, got {type(frame).__name__}.")
    frame = with_index_as_columns(frame)
    cells = frame.astype(object).where(frame.notna(), "").to_numpy()
    rows = [[cell_text(cell) for cell in row] for row in (frame.columns, *cells)]
    return Sheet("DataFrame", rows[:1], rows.copy, first_line=-1)


def text_sheets(name: str, text: str) -> list[Sheet]:
    """Return text as split at commas, at semicolons and at tabs."""
    if "\0" in text:
        raise ValueError(f"{name}: The text holds NUL bytes. For UTF-16, pass encoding=.")
    sheets = []
    for delimiter in _DELIMITERS:
        try:
            top = list(itertools.islice(_split(text, delimiter), _MAX_TITLE_ROWS))
        except csv.Error:
            top = []
        read_rows = partial(_split_strictly, name, text, delimiter)
        sheets.append(Sheet(name, top, read_rows, delimiter=delimiter))
    return sheets


def _split(text: str, delimiter: str) -> Iterator[list[str]]:
    for row in csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True):
        yield [cell_text(cell) for cell in row]


def _split_strictly(name: str, text: str, delimiter: str) -> list[list[str]]:
    try:
        *rows, last = _split(f"{text}\n{_END}", delimiter)
    except csv.Error as error:
        raise ValueError(f"{name}: A quote may be left open: {error}.") from error
    if last != [_END]:
        raise ValueError(f"{name}: Row {len(rows) + 1} opens a quote that is never closed.")
    return rows


def _worksheets(name: str, wanted: str | None) -> list[Sheet]:
    check_file(name)
    try:
        with warnings.catch_warnings():
            # They are about styles and extensions that would be lost in saving the workbook.
            warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
            contents = _workbook_rows(name)
    except (zipfile.BadZipFile, KeyError, ParseError) as error:
        raise ValueError(
            f"{name}: This is not an Excel workbook, or it is damaged or has a password."
        ) from error
    if wanted is not None and wanted not in contents:
        raise ValueError(f"{name}: There is no sheet {wanted!r}, only {list(contents)}.")
    return [
        Sheet(name, rows[:_MAX_TITLE_ROWS], rows.copy, title=title)
        for title, rows in contents.items()
        if wanted in (None, title)
    ]


def _workbook_rows(name: str) -> dict[str, list[list[str]]]:
    from openpyxl import load_workbook

    with (
        closing(load_workbook(name, read_only=True, data_only=True)) as results,
        closing(load_workbook(name, read_only=True)) as formulas,
    ):
        contents = {}
        for calculated, typed in zip(results.worksheets, formulas.worksheets, strict=True):
            calculated.reset_dimensions()  # Some programs state too few rows.
            typed.reset_dimensions()
            row_pairs = zip(calculated.iter_rows(), typed.iter_rows(values_only=True), strict=True)
            contents[typed.title] = [list(map(_worksheet_text, *pair)) for pair in row_pairs]
        return contents


def _worksheet_text(cell: "ReadOnlyCell", typed: object) -> str:
    value, number_format = cell.value, cell.number_format
    if value is None:
        # A formula that a script wrote has no result yet, and must not pass for an empty cell.
        is_uncalculated = typed is not None and cell.data_type == "n"
        return cell_text(typed) if is_uncalculated else ""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta) and "s" not in (number_format or "").lower():
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        if seconds == 0:
            return HoursAndMinutes(f"{minutes // 60}:{minutes % 60:02d}")
    return cell_text(value)
