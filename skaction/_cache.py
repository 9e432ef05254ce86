"""Keep ``Pipeline(memory=...)`` from serving features of a file that has changed.

joblib keys its cache on the paths in `X`, not on what the files hold. It does compute a
result again when the stored one fails to load, so a transformer's output remembers the
size and date of its files and refuses to come out of that cache once they differ.
"""

import os
import traceback
from collections.abc import Iterable
from typing import Any

from skaction.io._samples import source_path


def _stamp(path: str) -> list[tuple[int, int]]:
    try:
        entries = sorted(os.listdir(path)) if os.path.isdir(path) else []
        stats = [os.stat(os.path.join(path, entry)) for entry in entries] or [os.stat(path)]
    except OSError:
        return []
    return [(stat.st_size, stat.st_mtime_ns) for stat in stats]


class _FromFiles(list):
    """A list of results, with the stamps of the files they were computed from."""

    stamps: dict[str, list[tuple[int, int]]]

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        # Features that a user pickled are theirs to keep, whatever became of the files.
        callers = {frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None)}
        if "joblib.memory" in callers:
            for path, stamp in self.stamps.items():
                if _stamp(path) != stamp:
                    raise ValueError(f"{path} has changed, so its features are computed again.")


def track_files(results: Iterable[Any], samples: Iterable[Any]) -> list[Any]:
    """Return `results` as a list that a joblib cache drops when a sample's file changes."""
    tracked = _FromFiles(results)
    tracked.stamps = {path: _stamp(path) for path in set(map(source_path, samples)) if path}
    return tracked
