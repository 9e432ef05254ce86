"""Local files and folders."""

import os
import re
import stat
from pathlib import Path

IMAGE_SUFFIX = re.compile(
    r"\.(jpe?g|jpe|jfif|jp2|png|bmp|gif|tiff?|webp|avif|hei[cf]|p[bgp]m)", re.I
)
VIDEO_SUFFIX = re.compile(
    r"\.(mp4|m4v|mov|3gp|avi|mkv|webm|gif|wmv|asf|flv|ogv|mpe?g|m?ts|m2ts|mxf|dv|y4m|h264)", re.I
)


class MissingFileError(FileNotFoundError, ValueError):
    """A sample's file does not exist: caught as a missing file and as bad input alike."""


def check_file(path: str) -> None:
    """Refuse anything but one local file that holds something."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        hint = " Only local files are read: download it first." if "://" in path else ""
        raise MissingFileError(f"{path}: No such file.{hint}") from None
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a device or a pipe"
        raise ValueError(f"{path}: This is {kind}, not a file.")
    if status.st_size == 0:
        raise ValueError(f"{path}: The file is empty.")


def _natural_key(path: Path) -> tuple[list[str | int], str]:
    pieces = re.split(r"([0-9]+)", path.stem.casefold())
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], path.name


def list_folder(folder: str | os.PathLike[str]) -> list[Path]:
    """List a folder in natural order (frame2 before frame10), without the system's litter."""
    litter = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")
    entries = (entry for entry in Path(folder).iterdir() if not entry.name.startswith(litter))
    return sorted(entries, key=_natural_key)


def list_frames(folder: str) -> list[Path]:
    """List the pictures in a folder of frames."""
    frames = [path for path in list_folder(folder) if IMAGE_SUFFIX.fullmatch(path.suffix)]
    if not frames:
        raise ValueError(f"{folder}: The folder holds no frames.")
    return frames
