"""Find the file that a table or an annotation names, wherever the name was written."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from skaction.io._files import IMAGE_SUFFIX, VIDEO_SUFFIX, list_folder

# A name's stem and then its folders, innermost first, in lower case.
_Parts = tuple[str, ...]


def walk_files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the files at any depth in natural order, following links but not their loops."""
    above = (*above, folder.resolve())
    for entry in list_folder(folder):
        if not entry.is_dir():
            yield entry
        elif entry.resolve() not in above:
            yield from walk_files(entry, above)


def _split(name: str) -> tuple[_Parts, str]:
    """Return a name's parts, and its extension if that is one of a known kind."""
    path = PureWindowsPath(unicodedata.normalize("NFC", name).casefold())
    suffix = path.suffix
    if not (VIDEO_SUFFIX.fullmatch(suffix) or IMAGE_SUFFIX.fullmatch(suffix) or suffix == ".eaf"):
        suffix = ""
    folders = [part for part in reversed(path.parts[:-1]) if part != ".."]
    return (path.name.removesuffix(suffix), *folders), suffix


class FileNames:
    """Finds the paths that a name may stand for.

    A name fits a path when one ends with the other, whatever the slashes, the letter case
    and the extension. Paths that fit in more of these respects shut out the rest.
    """

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_absolute_path: dict[str, str] = {}
        self._by_ending: dict[_Parts, list[str]] = {}
        self._by_all_parts: dict[_Parts, list[str]] = {}
        self._claims: dict[str, str] = {}
        for path in dict.fromkeys(paths):
            parts, _ = _split(path)
            self._by_absolute_path[os.path.abspath(path)] = path
            self._by_all_parts.setdefault(parts, []).append(path)
            for length in range(1, len(parts) + 1):
                self._by_ending.setdefault(parts[:length], []).append(path)

    def find(self, name: str, moved: bool = False) -> list[str]:
        """Return the paths that fit best; with `moved`, also those in other folders."""
        if same_file := self._by_absolute_path.get(os.path.abspath(name)):
            return [same_file]
        parts, suffix = _split(name)
        for length in range(len(parts), 0, -1):
            index = self._by_ending if moved or length == len(parts) else self._by_all_parts
            if paths := index.get(parts[:length]):
                return [path for path in paths if _split(path)[1] == suffix] or paths
        return []

    def find_moved(self, name: str) -> str | None:
        """Return the one path that a name from another machine stands for, if there is any."""
        found = self.find(name, moved=True)
        if len(found) > 1:
            raise ValueError(
                f"{name!r} could be {found[0]} or {found[1]}. Give more of its path, or a "
                "folder that holds only one of them."
            )
        if found:
            self._claim(found[0], name)
        return found[0] if found else None

    def _claim(self, path: str, name: str) -> None:
        """Note that `name` stands for `path`, which a name in another folder then cannot."""
        rival = self._claims.setdefault(path, name)
        pairs = zip(_split(name)[0], _split(rival)[0], strict=False)
        if any(ours != theirs for ours, theirs in pairs):
            raise ValueError(
                f"{rival!r} and {name!r} would both be {path}. Add the file that is missing, or "
                "write the two names alike."
            )


def as_path(root: Path, name: str) -> Path:
    """Return the path that a name spells below `root`, whichever system wrote it."""
    path = root / name.replace("\\", "/")
    # macOS stores accents as separate characters, and people type them joined.
    decomposed = root / unicodedata.normalize("NFD", name.replace("\\", "/"))
    return decomposed if not os.path.exists(path) and os.path.exists(decomposed) else path


class FileFinder:
    """Turns names into paths below a folder, which is searched once a name leads nowhere."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = Path(root)
        self._paths: dict[str, str] = {}

    @cached_property
    def _files(self) -> list[Path]:
        return list(walk_files(self.root)) if self.root.is_dir() else []

    @cached_property
    def _folders(self) -> set[Path]:
        return {file.parent for file in self._files} - {self.root}

    @cached_property
    def _folder_names(self) -> set[str]:
        return {_split(folder.name)[0][0] for folder in self._folders}

    @cached_property
    def _images(self) -> FileNames:
        return FileNames(str(f) for f in self._files if IMAGE_SUFFIX.fullmatch(f.suffix))

    @cached_property
    def _videos(self) -> FileNames:
        return FileNames(str(f) for f in self._files if VIDEO_SUFFIX.fullmatch(f.suffix))

    @cached_property
    def _anything(self) -> FileNames:
        return FileNames(str(path) for path in [*self._files, *sorted(self._folders)])

    def locate(self, name: str) -> str:
        """Return a name's file, or the path that it spells if there is no such file."""
        if name not in self._paths:
            path = as_path(self.root, name)
            found = None if os.path.exists(path) else self._search(name)
            self._paths[name] = found or str(path)
        return self._paths[name]

    def _search(self, name: str) -> str | None:
        for spelling in dict.fromkeys([name, unquote(name)]):  # Web tools write URLs.
            parts, suffix = _split(spelling)
            if IMAGE_SUFFIX.fullmatch(suffix):
                index = self._images
            elif suffix:
                index = self._videos
            else:
                index = self._anything
            candidates = index.find(spelling, moved=True)
            if not candidates:
                continue
            # If walk/ is here and lacks 1.mp4, then run/1.mp4 is not that file.
            folder_is_here = len(parts) > 1 and parts[1] in self._folder_names
            if folder_is_here and _split(candidates[0])[0][1:2] != parts[1:2]:
                return None
            return index.find_moved(spelling)
        return None
