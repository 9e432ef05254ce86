"""Tell what kind of sample a file in a folder can be."""

import re
from pathlib import Path

from skaction.io._files import IMAGE_SUFFIX, VIDEO_SUFFIX
from skaction.io._image import open_image
from skaction.io._pages import open_pages
from skaction.io._unreadable import find_unreadable
from skaction.io._video import FrameReader

# Files that are not worth opening, to see whether they hold pictures.
_COMPANION_SUFFIX = re.compile(
    r"\.(txt|md|csv|tsv|json|xml|ya?ml|ini|db|log|pdf|xlsx|eaf|srt|vtt|npy|npz|pkl|mat|h5|py|zip"
    r"|wav|mp3|xmp|aae|thm)",
    re.IGNORECASE,
)
RAW_SUFFIX = re.compile(r"\.(cr2|cr3|nef|arw|dng|orf|raf|rw2|jxl|braw|r3d|seq)", re.IGNORECASE)
_PAGED_SUFFIX = re.compile(r"\.(tiff?|webp)", re.IGNORECASE)


def _has_several_pages(file: Path) -> bool:
    try:
        with open_image(file) as image:
            if not getattr(image, "is_animated", False):
                return False
        with open_pages(str(file)):  # This refuses a photo whose other pages are previews.
            return True
    except (ValueError, OSError):  # Any damage is reported to whoever reads the picture.
        return False


def file_kinds(file: Path) -> list[str]:
    """Return what a file can be: "image", "clip", both (an animation or a stack) or neither."""
    if _PAGED_SUFFIX.fullmatch(file.suffix) and _has_several_pages(file):
        return ["image", "clip"]
    suffixes = {"image": IMAGE_SUFFIX, "clip": VIDEO_SUFFIX}
    if kinds := [kind for kind, known in suffixes.items() if known.fullmatch(file.suffix)]:
        return kinds
    if _COMPANION_SUFFIX.fullmatch(file.suffix) or RAW_SUFFIX.fullmatch(file.suffix):
        return []
    if not find_unreadable([str(file)], kind="image"):
        return ["image"]
    try:
        next(iter(FrameReader(file)))
    except (ValueError, OSError):
        return []
    return ["clip"]
