"""One folder per class."""

import os
import re
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

import numpy as np
from sklearn.utils import Bunch

from skaction.io._columns import as_list
from skaction.io._file_names import walk_files
from skaction.io._kinds import RAW_SUFFIX, file_kinds
from skaction.io._table import check_spellings

SPLIT_NAME = re.compile(
    r"((seg|data|images?|videos?)[_ -])?(train(ing)?|val(id(ation)?)?|test(ing)?|dev|eval|holdout)"
    r"([_ -]?(set|data|split|images|videos|\d+))?",
    re.IGNORECASE,
)


def load_folder(
    path: str | os.PathLike[str],
    *,
    kind: Literal["image", "clip"] | None = None,
    groups: str | None = None,
    ignore: str | Sequence[str] = (),
) -> Bunch:
    """List photos or clips that are sorted into one folder per class.

    Folders such as ``train``, ``valid`` and ``test``, above the class folders or directly
    below them, are splits. Hidden files are ignored. Only TIFF and WebP files, and those with
    an unknown extension, are opened to see whether they are photos or videos.

    Parameters
    ----------
    path : str or Path
        The folder that holds the class folders, or the splits.
    kind : {"image", "clip"}, default=None
        What a sample is. A clip is a video file, or a folder of frames inside a class
        folder. `None` means "image" if photos lie directly in a class folder and "clip"
        otherwise.
    groups : str, default=None
        A regular expression that finds the person or recording in a sample's path below its
        class folder: ``"^[^_]+"`` finds "daria" in ``walk/daria_walk.avi``. If it has a pair
        of brackets, they mark the group. `None` makes each sample its own group.
    ignore : str or list of str, default=()
        Files and folders to leave out, as patterns for their paths below `path`, such as
        ``["unsorted", "*.cr2"]``.

    Returns
    -------
    Bunch
        `data` (paths), `target` (folder names), `groups`, `kind`, `split` (folder names, or
        `None`) and `skipped`, the files that are no sample and no part of one.

    Raises
    ------
    ValueError
        If a sample is in no class folder, or a class would be lost.
    """
    if kind not in (None, "image", "clip"):
        raise ValueError(f"kind must be 'image', 'clip' or None, got {kind!r}.")
    root = Path(path)
    patterns = as_list(ignore)
    files = [file.relative_to(root) for file in walk_files(root)]
    files = [file for file in files if not _is_ignored(file, patterns)]
    kinds = {file: file_kinds(root / file) for file in files}
    media = [file for file in files if kinds[file]]

    split_level = _split_level(root, media)
    depth = 1 if split_level is None else 2  # The number of folders that sort the samples.
    class_level = 1 if split_level == 0 else 0
    sorted_media = [file for file in media if len(file.parts) > depth]
    chosen = kind or _guess_kind(root, sorted_media, kinds, depth)
    sample_of = _samples(sorted_media, kinds, chosen, depth)
    samples = list(dict.fromkeys(sample_of.values()))
    if not samples:
        raise ValueError(
            f"{root} has no class folders with photos or videos in them, such as "
            f"{root / 'walking' / 'one.mp4'}."
        )
    skipped = [file for file in files if file not in sample_of]
    _check_skipped(root, skipped, samples, kinds, chosen, depth)

    names = [Path(unicodedata.normalize("NFC", str(sample))) for sample in samples]
    target = [name.parts[class_level] for name in names]
    check_spellings("class", zip(target, (str(root / name) for name in names), strict=True))
    return Bunch(
        data=[str(root / sample) for sample in samples],
        target=np.array(target),
        groups=np.array([_group(root, name, class_level, groups) for name in names]),
        kind=chosen,
        split=None if split_level is None else np.array([n.parts[split_level] for n in names]),
        skipped=[str(root / file) for file in skipped],
    )


def _is_ignored(file: Path, patterns: Sequence[str]) -> bool:
    paths = [file, *file.parents[:-1]]
    return any(fnmatchcase(path.as_posix(), pattern) for pattern in patterns for path in paths)


def _split_level(root: Path, media: Sequence[Path]) -> int | None:
    """Return 0 if the top folders are splits, 1 if those below them are, and else `None`."""
    tops = {file.parts[0] for file in media if len(file.parts) > 1}
    splits = {name for name in tops if SPLIT_NAME.fullmatch(name)}
    nested = [file for file in media if len(file.parts) > 2]
    if splits and splits == tops:
        # One class may be called "train", but "train" and "test" are not two classes.
        return 0 if nested or len(splits) > 1 else None
    if len(splits & {file.parts[0] for file in nested}) > 1:
        raise ValueError(
            f"{root} holds the splits {sorted(splits)} beside other folders. Pass one split, or "
            f"ignore={sorted(tops - splits)}."
        )
    below_classes = {file.parts[1] for file in nested}
    if len(below_classes) > 1 and all(SPLIT_NAME.fullmatch(name) for name in below_classes):
        return 1
    return None


def _guess_kind(root: Path, media: list[Path], kinds: dict[Path, list[str]], depth: int) -> str:
    videos = [file for file in media if kinds[file] == ["clip"]]
    photos = [file for file in media if kinds[file] == ["image"] and len(file.parts) == depth + 1]
    if videos and photos:
        raise ValueError(
            f"{root} holds both videos ({videos[0].name}) and photos ({photos[0].name}). "
            "Choose with kind='clip' or kind='image'."
        )
    return "image" if photos else "clip"


def _samples(
    media: list[Path], kinds: dict[Path, list[str]], kind: str, depth: int
) -> dict[Path, Path]:
    """Map each file that is used to its sample: the file itself, or its folder of frames."""
    # Pictures beside a video are its thumbnails, not the frames of a clip.
    with_videos = {file.parent for file in media if "clip" in kinds[file]}
    sample_of = {}
    for file in media:
        if kind in kinds[file]:
            sample_of[file] = file
        elif kind == "clip" and len(file.parts) > depth + 1 and file.parent not in with_videos:
            sample_of[file] = file.parent
    return sample_of


def _check_skipped(
    root: Path,
    skipped: list[Path],
    samples: list[Path],
    kinds: dict[Path, list[str]],
    kind: str,
    depth: int,
) -> None:
    """Refuse to skip a file that was probably meant as a sample."""
    classes = {sample.parts[:depth] for sample in samples}
    stems = {sample.with_suffix("") for sample in samples}
    for file in skipped:
        in_class_folder = len(file.parts) > depth
        if kind in kinds[file]:
            problem = "is in no class folder. Move it into one"
            pattern = file.as_posix()
        elif kinds[file] and in_class_folder and file.parts[:depth] not in classes:
            problem = f"is in a class folder that has no {kind}. Add some"
            pattern = "/".join(file.parts[:depth])
        elif RAW_SUFFIX.fullmatch(file.suffix) and file.with_suffix("") not in stems:
            problem = "is in a format that cannot be read. Convert it to JPEG or MP4"
            pattern = f"*{file.suffix}"
        else:
            continue
        raise ValueError(f"{root / file} {problem}, or pass ignore=[{pattern!r}].")


def _group(root: Path, name: Path, class_level: int, pattern: str | None) -> str:
    if pattern is None:
        return name.as_posix()
    below_class = name.parts[class_level + 1 :]
    if len(below_class) > 1 and SPLIT_NAME.fullmatch(below_class[0]):
        below_class = below_class[1:]
    match = re.search(pattern, "/".join(below_class))
    if match is None:
        raise ValueError(f"groups={pattern!r} finds nothing in {root / name}.")
    return match[1] if match.re.groups else match[0]
