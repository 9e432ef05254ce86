"""Exchange objects wherever they occur inside scikit-learn's wrappers."""

from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np


def substitute(root: Any, exchange: Callable[[Any], Any]) -> Any:
    """Replace, in place, each object under `root` with what `exchange` returns for it.

    Where that is the object itself, its contents are visited in turn. An object that occurs
    twice is exchanged once.
    """
    seen: dict[int, tuple[Any, Any]] = {}  # The original is kept, so that its id stays its own.

    def visit(value: Any) -> Any:
        if id(value) not in seen:
            seen[id(value)] = value, value
            result = exchange(value)
            seen[id(value)] = value, visit_contents(value) if result is value else result
        return seen[id(value)][1]

    def visit_contents(value: Any) -> Any:
        if type(value) is tuple:
            return tuple(visit(item) for item in value)
        if isinstance(value, list):
            value[:] = [visit(item) for item in value]
        elif isinstance(value, dict):
            for key in value:
                value[key] = visit(value[key])
        elif isinstance(value, np.ndarray):
            if value.dtype == object:
                items = np.asarray(value)
                for index in np.ndindex(items.shape):
                    items[index] = visit(items[index])
        elif hasattr(value, "__dict__") and not isinstance(value, type | FunctionType | ModuleType):
            visit_contents(vars(value))
        return value

    return visit(root)
