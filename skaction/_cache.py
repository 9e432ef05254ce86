"""Keep ``Pipeline(memory=...)`` from serving features of a file that has changed.

joblib keys its cache on the paths in `X`, not on what the files hold, but it computes a result
again when the stored one fails to load. A Pipeline stores the output of `fit_transform` and
then the transformer in one pickle. So the output carries the size and date of its files, and
the transformer refuses to load behind an output whose files have changed. Either of the two
loads by itself, whatever became of the files.
"""

import os
from collections.abc import Iterable
from typing import Any, Self

from sklearn.base import TransformerMixin

from skaction.io._samples import source_path

Stamp = list[tuple[int, int]]


def file_stamp(path: str) -> Stamp:
    """Return the size and date of a file, or of each file in a folder; nothing if it is gone."""
    try:
        if os.path.isdir(path):
            stats = [os.stat(os.path.join(path, name)) for name in sorted(os.listdir(path))]
        else:
            stats = [os.stat(path)]
    except OSError:
        return []
    return [(stat.st_size, stat.st_mtime_ns) for stat in stats]


class _Link(dict[str, Stamp]):
    """Shared by an output and its transformer. While a pickle loads, it passes the stamps on."""


class _Output(list):
    """A list of results, with the stamps of the files that they were computed from."""

    link: _Link
    stamps: dict[str, Stamp]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.link.update(self.stamps)


class _Guard:
    """The transformer's end of the link."""

    def __init__(self, link: _Link) -> None:
        self.link = link

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        while self.link:
            path, stamp = self.link.popitem()
            if file_stamp(path) not in ([], stamp):
                raise ValueError(f"{path} has changed, so its features are computed again.")


class SampleTransformerMixin(TransformerMixin, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A first step of a Pipeline: it reads files, and gives a list with one object per sample."""

    def _watch_files(self, results: list[Any], samples: Iterable[Any]) -> list[Any]:
        """Return `results` as a list that a Pipeline's cache drops when a sample's file changes."""
        paths = {path for path in map(source_path, samples) if path is not None}
        if not paths:
            return results
        output = _Output(results)
        output.link, output.stamps = _Link(), {path: file_stamp(path) for path in paths}
        self._cache_guard = _Guard(output.link)
        return output

    def set_output(self, *, transform: str | None = None) -> Self:
        """Change nothing, so that a Pipeline's `set_output` reaches the later steps.

        Parameters
        ----------
        transform : str, default=None
            Ignored: the output is no matrix, and stays a list.

        Returns
        -------
        estimator
            This transformer.
        """
        return self
