"""The one way in which this package compiles a function."""

from collections.abc import Callable
from typing import Any

import numba

# Enough for sums to vectorise and fuse. "nnan" and "ninf" stay off, so that NaN and
# infinity keep their meaning inside a kernel.
_FASTMATH = {"arcp", "contract", "nsz", "reassoc"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use as serial code that releases the GIL.

    Threads come from joblib, because numba's own do not survive a fork or a second
    calling thread. The machine code is cached on disk wherever numba can write.
    """
    options: dict[str, Any] = {"nogil": True, "fastmath": _FASTMATH, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No folder is writable: compile once per process instead.
        return numba.njit(**options)(function)
