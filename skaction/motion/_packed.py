"""Keep the fields of thousands of clips small, and out of memory once there are too many."""

import tempfile
import weakref
from dataclasses import dataclass

import numpy as np

# What the arrays of one call may take in memory. The rest goes to a temporary file.
MEMORY_BUDGET = 512 * 2**20


class Spool:
    """Holds arrays in memory while the budget lasts, and then in a file without a name.

    The file goes when the last array in it does.
    """

    def __init__(self) -> None:
        self._budget = MEMORY_BUDGET
        self._size = 0

    def hold(self, array: np.ndarray) -> "np.ndarray | SpilledArray":
        """Return `array`, or a stand-in that `np.asarray` reads from the file."""
        if array.nbytes <= self._budget:
            self._budget -= array.nbytes
            return array
        try:
            if self._size == 0:
                self.file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self.file.close)
            self.file.write(np.ascontiguousarray(array).data)
            self.file.flush()
        except OSError as error:
            error.add_note(
                f"The fields of this many clips are kept in {tempfile.gettempdir()}. Set TMPDIR "
                "to a folder with more room, or pass fewer clips at a time."
            )
            raise
        spilled = SpilledArray(self, self._size, array.shape, array.dtype)
        self._size += array.nbytes
        return spilled


@dataclass(frozen=True, eq=False)
class SpilledArray:
    """An array in a spool's file. It is pickled as the array itself."""

    spool: Spool
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        # A short-lived map needs no file position, so threads and forked children may all read.
        mapped = np.memmap(self.spool.file, self.dtype, "r", self.offset, self.shape)
        return np.array(mapped, dtype)

    def __reduce__(self) -> tuple:
        return np.asarray, (np.asarray(self),)
