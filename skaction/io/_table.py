"""A table's header and rows, and the rules that all its readers share."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from skaction.io._cells import find_decimal_marks, parse_number, parse_seconds
from skaction.io._columns import (
    TIME_ROLES,
    Choices,
    Column,
    Match,
    Vocabulary,
    find_named,
    looks_like,
    match_header,
)
from skaction.io._sheet import Sheet

# What a row needs to be the header: one of the roles in each tuple.
Required = Sequence[tuple[str, ...]]
_TEXT_ROLES = ("path", "label", "group", "tier", "split", "comment", "modifiers", "observation")


@dataclass(eq=False)
class Table:
    """Rows below a header.

    Attributes
    ----------
    name : str
        The file, for messages.
    header : list of str
        Every column's name.
    columns : dict
        The column that plays each role.
    runners_up : dict
        The other columns whose names fit each role.
    titles : list of list of str
        The rows above the header.
    delimiter : str
        What separated the cells, in a text file.
    rows : list of Row
        The rows that hold something.
    """

    name: str
    header: Sequence[str]
    columns: Mapping[str, Column]
    runners_up: Mapping[str, Sequence[Column]] = field(default_factory=dict)
    titles: Sequence[Sequence[str]] = ()
    delimiter: str = ""
    rows: list["Row"] = field(default_factory=list, repr=False)

    def add_row(self, line: int, cells: Sequence[str]) -> "Row":
        """Append a row, and return it."""
        self.rows.append(Row(self, line, cells))
        return self.rows[-1]

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The decimal marks of the numbers in the table, once it has all its rows."""
        roles = [role for role in self.columns if role not in _TEXT_ROLES]
        cells = (row.get(role) for row in self.rows for role in roles)
        return find_decimal_marks(cells, self.delimiter)

    def position(self, header: str) -> int:
        """Return the place of a column that the user names."""
        positions = find_named(self.header, header)
        if not positions:
            raise ValueError(f"{self.name}: There is no column {header!r}, only {self.header}.")
        return positions[0]

    def check_has(self, choices: Choices) -> None:
        """Refuse a choice of a column that is not there."""
        for headers in choices.headers.values():
            for header in headers:
                self.position(header)


@dataclass(frozen=True, eq=False)
class Row:
    """One row of a table.

    Attributes
    ----------
    table : Table
        The table.
    line : int
        The row's number as a spreadsheet shows it; in a DataFrame, its position.
    cells : list of str
        Its text. Empty cells at the end may be left off.
    """

    table: Table
    line: int
    cells: Sequence[str]

    @property
    def place(self) -> str:
        """The file and the row, for messages."""
        return f"{self.table.name}, row {self.line}"

    def error(self, message: str) -> ValueError:
        """Return an error that names this row."""
        return ValueError(f"{self.place}: {message}")

    def at(self, position: int) -> str:
        """Return the cell at a position."""
        return self.cells[position] if position < len(self.cells) else ""

    def get(self, role: str) -> str:
        """Return a role's cell, or "" if it is empty or the table has no such column."""
        if role not in self.table.columns:
            return ""
        cells = [self.at(position) for position in self.table.columns[role].positions]
        return cells[0] if len(cells) == 1 else " ".join(filter(None, cells))

    def text(self, role: str) -> str:
        """Return a cell that must not be empty."""
        if not (text := self.get(role)):
            raise self.error(f"The {role} is empty.")
        return text

    def number(self, role: str) -> float:
        """Return a cell as a finite number."""
        text = self.text(role).removesuffix("px")
        with self.reading(role):
            return parse_number(text, self.table.decimal_marks)

    def seconds(self, role: str) -> float:
        """Return a cell in seconds, by the unit in its header."""
        text = self.text(role)
        with self.reading(role):
            return parse_seconds(text, self.table.columns[role].unit, self.table.decimal_marks)

    @contextmanager
    def reading(self, role: str) -> Iterator[None]:
        """Make an error about a cell's text name the row and the role."""
        try:
            yield
        except ValueError as error:
            raise self.error(f"The {role} {error}") from None


def _missing(match: Match, required: Required) -> list[str]:
    return [roles[0] for roles in required if not any(role in match.columns for role in roles)]


def find_header(
    sheet: Sheet, vocabulary: Vocabulary, required: Required, choices: Choices
) -> tuple[int, Match] | None:
    """Return the index and the meaning of the first row that has the required columns."""
    for index, cells in enumerate(sheet.top):
        if len(cells) >= len(required):
            match = match_header(cells, vocabulary, choices)
            if not _missing(match, required):
                return index, match
    return None


def read_table(
    sheets: Sequence[Sheet],
    vocabulary: Vocabulary,
    required: Required,
    choices: Choices,
    advice: str = "",
) -> Table:
    """Read the one of `sheets` that has a header with the required columns.

    Titles above the header, empty rows and repeats of the header are passed over. `advice`
    ends the error for a source that has no such header.
    """
    found = [
        (sheet, *located)
        for sheet in sheets
        if (located := find_header(sheet, vocabulary, required, choices))
    ]
    if not found:
        raise ValueError(f"{_no_header(sheets, vocabulary, required, choices)} {advice}".strip())
    sheet, index, match = found[0]
    if len(found) > 1 and sheet.title:
        titles = [candidate.title for candidate, _, _ in found]
        raise ValueError(f"{sheet.name}: The sheets {titles} all hold a table. Choose with sheet=.")
    for role, headers in match.ties.items():
        raise ValueError(
            f"{sheet.name}: More than one column holds the {role}: {headers}. Rename one, or "
            f"choose with columns={{{role!r}: {headers[0]!r}}}."
        )
    return table_below(sheet, index, match, choices)


def table_below(sheet: Sheet, index: int, match: Match, choices: Choices) -> Table:
    """Read the rows below the header that is at `index` and means `match`."""
    rows = sheet.read_rows()
    header = rows[index]
    table = Table(
        name=sheet.name,
        header=header,
        columns=match.columns,
        runners_up=match.runners_up,
        titles=rows[:index],
        delimiter=sheet.delimiter,
    )
    table.check_has(choices)
    for line, cells in enumerate(rows[index + 1 :], sheet.first_line + index + 1):
        if any(cells) and cells != header:
            row = table.add_row(line, cells)
            if sheet.delimiter and any(cells[len(header) :]):
                raise row.error(
                    "The row has more cells than the header. "
                    f"A value that contains {sheet.delimiter!r} needs quotes."
                )
    return table


def _no_header(
    sheets: Sequence[Sheet], vocabulary: Vocabulary, required: Required, choices: Choices
) -> str:
    """Say what the row that is most like a header lacks."""
    closest: Sequence[str] = []
    missing = [roles[0] for roles in required]
    for sheet in sheets:
        for cells in sheet.top:
            lacking = _missing(match_header(cells, vocabulary, choices), required)
            if len(lacking) < len(missing):
                closest, missing = cells, lacking
    wanted = [
        f"{role} ({', '.join(choices.headers[role])})" if role in choices.headers else role
        for role in missing
    ]
    seen = f" The closest is {closest}." if closest else ""
    return (
        f"{sheets[0].name}: No header row has a column for the {' and the '.join(wanted)}.{seen} "
        f"Add one, or name yours with columns={{{missing[0]!r}: ...}}."
    )


def check_unused(table: Table, choices: Choices, selected_by: Collection[str] = ()) -> None:
    """Refuse to pass over a column that looks like a person, a recording, a time or a box."""
    settled = {position for column in table.columns.values() for position in column.positions}
    for name in [*choices.ignored, *selected_by]:
        settled.update(find_named(table.header, name))
    for role, columns in table.runners_up.items():
        for column in columns:
            if role in choices.headers or _is_same_time(table, role, column):
                settled.update(column.positions)

    suspects = {}
    for position, header in enumerate(table.header):
        if position in settled or not any(row.at(position) for row in table.rows):
            continue
        subject = looks_like(header) or ("a time" if _divides_files(table, position) else None)
        if subject is None:
            continue
        role = {"a person": "group", "a recording": "path"}.get(subject, "")
        if role == "group" and role in choices.headers:
            continue
        if role in table.columns and _sorts_rows_alike(table, role, position):
            continue
        suspects[header] = subject
    if suspects:
        listed = ", ".join(f"{header!r} looks like {what}" for header, what in suspects.items())
        first, subject = next(iter(suspects.items()))
        role = {"a time": "start", "a box": "x0"}.get(subject, "group")
        example = f", as in columns={{{role!r}: {first!r}}}" if role in table.runners_up else ""
        raise ValueError(
            f"{table.name}: A column would go unused: {listed}. Say what it holds{example}, or "
            f"pass it over with columns={{'ignore': {[*choices.ignored, *suspects]}}}."
        )


def _is_same_time(table: Table, role: str, column: Column) -> bool:
    """Tell whether a column gives a time again in another unit, as start_frame beside start."""
    return role in TIME_ROLES and column.unit != table.columns[role].unit


def _divides_files(table: Table, position: int) -> bool:
    """Tell whether only numbers set apart rows that would each be the same whole file."""
    if any(role in table.columns for role in ("start", "stop", "x0", "x_center")):
        return False
    pairs = {(row.get("path"), row.at(position)) for row in table.rows}
    are_numbers = all(re.fullmatch(r"[\d.,:]*", cell) for _, cell in pairs)
    return are_numbers and len(pairs) > len({path for path, _ in pairs})


def _sorts_rows_alike(table: Table, role: str, position: int) -> bool:
    """Tell whether a column only gives other names to a role's values, as an id does."""
    pairs = {(row.get(role), row.at(position)) for row in table.rows}
    return len(pairs) == len({first for first, _ in pairs}) == len({last for _, last in pairs})


def check_spellings(role: str, names: Iterable[tuple[str, str]]) -> None:
    """Refuse two spellings of one name, given (name, place) pairs: they would be two classes."""
    first_spellings: dict[str, tuple[str, str]] = {}
    for name, place in names:
        key = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        key = re.sub(r"(?<=[^\W\d])[_-](?=[^\W\d])", " ", key)
        first, first_place = first_spellings.setdefault(" ".join(key.split()), (name, place))
        if first != name:
            raise ValueError(
                f"{place}: The {role} {name!r} is spelled {first!r} in {first_place}. Spell "
                "them alike, or further apart if they differ."
            )
