"""Local files and folders."""

import os
import re
import stat
from pathlib import Path


def _any_suffix_of(names: str) -> re.Pattern[str]:
    return re.compile(rf"\.({'|'.join(names.split())})", re.IGNORECASE)


# These tell which files of a folder are samples. A file that is named outright is read by its
# content, whatever its extension.
IMAGE_SUFFIX = _any_suffix_of(
    """
    jpg jpeg jpe jfif jif mpo jp2 j2k jpf jpx png apng bmp dib gif tif tiff webp avif heic heif hif
    pbm pgm ppm pnm tga pcx qoi sgi ras
    """
)
VIDEO_SUFFIX = _any_suffix_of(
    """
    mp4 m4v mov qt 3gp 3gpp 3g2 3gp2 f4v mj2 ismv lrv insv mkv webm avi divx xvid amv gif
    wmv asf wtv dvr-ms flv ogv ogm rm rmvb nut nsv nuv mxf gxf dv dif y4m ivf
    mpg mpeg mpe mpv m1v m2v m2p mpg4 mpeg4 vob vro mod tod ts mts m2t m2ts trp
    h261 h263 h264 264 avc h265 265 hevc h266 266 vvc av1 obu vc1 mjpg mjpeg
    dav ifv cine ser
    """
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
