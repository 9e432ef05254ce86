"""Format 2: a list of records in JSON, their arrays as .npy files, and the rest in skops.

In the JSON, a value is a number, a text, null, a list, or an object with one of these keys:

==========  ============================================================================
tuple       its items
dict        its (key, value) pairs
array       the name of a member of the archive
objects     the items of a 1-D array of Python objects, such as labels from pandas
record      an index into the records
foreign     an index into the list that skops stores; records occur in it as `_STAND_IN`
==========  ============================================================================
"""

import copy
import io
import os
import zipfile
from typing import Any

import numpy as np

from skaction._state import THUMBNAILS
from skaction.persistence._graph import substitute
from skaction.persistence._records import Record, as_record, build
from skaction.persistence._trust import load_with_skops, make_safe

_STAND_IN = "skaction record"
_SECTIONS = ("parameters", "state", "extras")


class Writer:
    """Takes a model apart.

    Attributes
    ----------
    records : list of dict
        For the JSON.
    arrays : dict of str to ndarray
        By the name of the archive's member.
    foreign : list
        For skops.
    """

    def __init__(self, with_thumbnails: bool) -> None:
        self.records: list[dict[str, Any]] = []
        self.arrays: dict[str, np.ndarray] = {}
        self.foreign: list[object] = []
        self._with_thumbnails = with_thumbnails
        self._record_of: dict[int, tuple[object, int]] = {}

    def encode(self, value: Any, place: str = "model") -> Any:
        """Return `value` for the JSON. `place` goes into the names of its arrays."""
        if isinstance(value, np.generic):
            value = value.item()
        elif isinstance(value, os.PathLike):
            value = os.fspath(value)
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if type(value) is list:
            return [self.encode(item, place) for item in value]
        if type(value) is tuple:
            return {"tuple": self.encode(list(value), place)}
        if type(value) is dict:
            return {"dict": self.encode([list(pair) for pair in value.items()], place)}
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            name = f"arrays/{len(self.arrays)}-{place}.npy"
            self.arrays[name] = np.asarray(value)
            return {"array": name}
        if isinstance(value, np.ndarray) and value.ndim == 1:
            return {"objects": self.encode(value.tolist(), place)}
        if (index := self._add_record(value)) is not None:
            return {"record": index}
        with_stand_ins = substitute(copy.deepcopy(value), self._stand_in)
        self.foreign.append(with_stand_ins)
        return {"foreign": len(self.foreign) - 1}

    def _stand_in(self, value: object) -> object:
        index = self._add_record(value)
        if index is None:
            make_safe(value)
            return value
        return {_STAND_IN: index}

    def _add_record(self, value: object) -> int | None:
        if id(value) not in self._record_of:
            if (record := as_record(value)) is None:
                return None
            entry: dict[str, Any] = {"class": record.name}
            for section in _SECTIONS:
                entry[section] = {
                    name: self.encode(item, name)
                    for name, item in getattr(record, section).items()
                    if self._with_thumbnails or not name.startswith(THUMBNAILS)
                }
            self.records.append(entry)
            self._record_of[id(value)] = value, len(self.records) - 1
        return self._record_of[id(value)][1]


class Reader:
    """Puts a model together again."""

    def __init__(self, content: bytes, records: list[dict[str, Any]], trusted: set[str]) -> None:
        self._content, self._records, self._trusted = content, records, trusted
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self._built: dict[int, object] = {}
        self._foreign: list[object] | None = None  # skops is slow to import, and seldom needed.

    def decode(self, value: Any) -> Any:
        """Undo `Writer.encode`."""
        if isinstance(value, list):
            return [self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        ((kind, content),) = value.items()
        if kind == "tuple":
            return tuple(self.decode(content))
        if kind == "dict":
            return dict(self.decode(content))
        if kind == "array":
            return np.load(io.BytesIO(self._archive.read(content)), allow_pickle=False)
        if kind == "objects":
            return np.fromiter(self.decode(content), dtype=object)
        if kind == "record":
            return self._build(content)
        if kind == "foreign":
            if self._foreign is None:
                self._foreign = load_with_skops(self._content, self._trusted)
            return substitute(self._foreign[content], self._replace_stand_in)
        raise ValueError(f"it has a value of the unknown kind {kind!r}")

    def _replace_stand_in(self, value: object) -> object:
        if type(value) is dict and _STAND_IN in value:
            return self._build(value[_STAND_IN])
        make_safe(value)
        return value

    def _build(self, index: int) -> object:
        if index not in self._built:
            entry = self._records[index]
            sections = {
                section: {name: self.decode(item) for name, item in entry[section].items()}
                for section in _SECTIONS
            }
            self._built[index] = build(Record(entry["class"], **sections), self._trusted)
        return self._built[index]
