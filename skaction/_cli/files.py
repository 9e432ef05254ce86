"""The files that a command reads, and those that it may write."""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from skaction._cli.console import Console, count
from skaction.io._file_names import walk_files
from skaction.io._files import IMAGE_SUFFIX
from skaction.io._kinds import file_kinds


def list_samples(paths: Sequence[str], kind: str, console: Console) -> list[str]:
    """Return `paths`, with each folder replaced by the photos or the clips in it."""
    samples = []
    for path in paths:
        if os.path.isdir(path):
            samples += _samples_in(Path(path), kind, console)
        else:
            samples.append(path)
    return samples


def _samples_in(folder: Path, kind: str, console: Console) -> list[str]:
    files = {file: file_kinds(file) for file in walk_files(folder)}
    images = [file for file, kinds in files.items() if "image" in kinds]
    videos = [file for file, kinds in files.items() if "clip" in kinds]
    if kind == "image":
        samples = used = images
    elif videos:
        samples = used = videos
    else:
        samples, used = list(dict.fromkeys(image.parent for image in images)), images
        if samples:
            console.warn(f"{folder} holds no video, so pictures are read as the frames of a clip.")
    if not samples:
        raise ValueError(f"{folder} holds no {'photo' if kind == 'image' else 'video'}.")
    warn_of_skipped(sorted(set(files) - set(used)), kind, console)
    return [str(sample) for sample in samples]


def warn_of_skipped(files: Sequence[str | Path], kind: str, console: Console) -> None:
    """Say which files in a folder are no samples."""
    if files:
        names = ", ".join(map(str, files[:3])) + (", ..." if len(files) > 3 else "")
        wanted = "photo" if kind == "image" else "video"
        console.warn(f"Passed over {count(len(files), 'file')} with no {wanted}: {names}")


def check_output(path: str, inputs: Iterable[str], suffixes: Collection[str] = ()) -> None:
    """Refuse, before any work, a file that cannot be written or that is one of the inputs.

    An input that is a folder stands for the frames in it.
    """
    target = Path(path).resolve()
    if target.is_dir():
        raise ValueError(f"{path} is a folder. Name the file to write.")
    if not target.parent.is_dir():
        raise ValueError(f"{path}: There is no folder {Path(path).parent}.")
    if not os.access(target.parent, os.W_OK):
        raise ValueError(f"{path}: You may not write in {target.parent}.")
    if target.exists():
        for source in filter(os.path.exists, inputs):
            is_frame = IMAGE_SUFFIX.fullmatch(target.suffix) and target.parent.samefile(source)
            if is_frame or target.samefile(source):
                raise ValueError(f"{path} is an input, and would be lost. Choose another name.")
    if suffixes and Path(path).suffix.lower() not in suffixes:
        raise ValueError(f"{path}: The extension must be one of {', '.join(suffixes)}.")
