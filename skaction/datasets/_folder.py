"""One folder per class."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
from sklearn.utils import Bunch

from skaction.io._files import IMAGE_SUFFIX, VIDEO_SUFFIX, list_folder


def _media(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the pictures and videos at any depth, following links but not their loops."""
    above = (*above, folder.resolve())
    for entry in list_folder(folder):
        if not entry.is_dir():
            if IMAGE_SUFFIX.fullmatch(entry.suffix) or VIDEO_SUFFIX.fullmatch(entry.suffix):
                yield entry
        elif entry.resolve() not in above:
            yield from _media(entry, above)


def _guess_kind(root: Path, files: list[Path]) -> str:
    videos = [file for file in files if not IMAGE_SUFFIX.fullmatch(file.suffix)]
    photos = [file for file in files if not VIDEO_SUFFIX.fullmatch(file.suffix)]
    loose_photos = [photo for photo in photos if photo.parent.parent == root]
    if videos and loose_photos:
        raise ValueError(
            f"{root} holds both videos ({videos[0].name}) and photos ({loose_photos[0].name}). "
            "Choose with kind='clip' or kind='image'."
        )
    return "image" if loose_photos else "clip"


def load_folder(
    path: str | os.PathLike[str],
    *,
    kind: Literal["image", "clip"] | None = None,
    groups: str | None = None,
) -> Bunch:
    """List photos or clips that are sorted into one folder per class.

    Extensions may have any letter case. Hidden files and files of other types are ignored.
    Nothing is decoded.

    Parameters
    ----------
    path : str or Path
        The folder that holds the class folders.
    kind : {"image", "clip"}, default=None
        What a sample is. A clip is a video file, or a folder of frames inside a class
        folder. `None` means "image" if photos lie directly in a class folder and "clip"
        otherwise.
    groups : str, default=None
        A regular expression that finds the person or recording in a sample's path below its
        class folder: ``"^[^_]+"`` finds "daria" in ``walk/daria_walk.avi``. If it has a pair
        of brackets, they mark the group. `None` makes each sample its own group.

    Returns
    -------
    Bunch
        `data` (paths), `target` (folder names), `groups` and `kind`.
    """
    if kind not in (None, "image", "clip"):
        raise ValueError(f"kind must be 'image', 'clip' or None, got {kind!r}.")
    root = Path(path)
    files = [file for folder in list_folder(root) if folder.is_dir() for file in _media(folder)]
    chosen = kind or _guess_kind(root, files)
    if chosen == "image":
        samples = [file for file in files if IMAGE_SUFFIX.fullmatch(file.suffix)]
    else:
        videos = {file for file in files if VIDEO_SUFFIX.fullmatch(file.suffix)}
        # Pictures beside a video are its thumbnails, not the frames of a clip.
        not_frames = {root, *list_folder(root), *(video.parent for video in videos)}
        clips = (file if file in videos else file.parent for file in files)
        samples = [clip for clip in dict.fromkeys(clips) if clip not in not_frames]
    if not samples:
        raise ValueError(
            f"{root} has no class folders with photos or videos in them, such as "
            f"{root / 'walking' / 'one.mp4'}."
        )

    names = [unicodedata.normalize("NFC", s.relative_to(root).as_posix()) for s in samples]
    group_names = names
    if groups is not None:
        matches = [re.search(groups, name.partition("/")[2]) for name in names]
        if None in matches:
            raise ValueError(f"groups={groups!r} finds nothing in {samples[matches.index(None)]}.")
        group_names = [match[min(match.re.groups, 1)] for match in matches if match]
    return Bunch(
        data=list(map(str, samples)),
        target=np.array([name.partition("/")[0] for name in names]),
        groups=np.array(group_names),
        kind=chosen,
    )
