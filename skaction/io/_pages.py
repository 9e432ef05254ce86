"""Picture files that hold a clip: TIFF stacks and animated WebP."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
from PIL import ExifTags, Image, ImageSequence
from PIL.TiffImagePlugin import TiffImageFile

from skaction.io._container import one_picture_error
from skaction.io._deep_colour import deep_colour_pixels, has_deep_colour
from skaction.io._files import check_file
from skaction.io._image import open_image, upright_pixels
from skaction.io._limits import MAX_FRAME_PIXELS, check_pixels

_SIGNATURE = re.compile(rb"II[*+]\0|MM\0[*+]|RIFF....WEBP", re.DOTALL)
# How ImageJ and OME-TIFF state the shape of a stack.
_TIME_POINTS = re.compile(r'(?:^frames=|\bSizeT=")(\d+)', re.MULTILINE)
_CHANNELS = re.compile(r"^channels=(\d+)", re.MULTILINE)
# Browsers show a frame that has no duration for this many milliseconds.
_DEFAULT_DURATION = 100


def has_pages(path: str) -> bool:
    """Tell whether a file is of a kind whose frames Pillow reads, rather than FFmpeg."""
    check_file(path)
    with open(path, "rb") as file:
        return _SIGNATURE.match(file.read(12)) is not None


class Pages:
    """The frames of an open picture file.

    Attributes
    ----------
    edges : ndarray of shape (frames + 1,) or None
        When each frame of an animation begins, and the last one ends. A stack has no times.
    """

    def __init__(self, image: Image.Image, twin: Image.Image) -> None:
        self._image, self._twin = image, twin
        self.edges: np.ndarray | None = None
        if isinstance(image, TiffImageFile):
            self._numbers = _full_size_pages(image)
        else:
            durations = _durations(image)
            self._numbers = list(range(len(durations)))
            self.edges = np.cumsum([0, *durations]) / 1000
        if len(self._numbers) < 2:
            raise one_picture_error(str(image.format))
        self._latest: tuple[int, np.ndarray] | None = None

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: int) -> np.ndarray:
        # A page that Pillow has just decoded no longer tells its depth.
        if self._latest is None or self._latest[0] != index:
            self._latest = index, self._decode(self._numbers[index])
        return self._latest[1]

    def _decode(self, number: int) -> np.ndarray:
        self._image.seek(number)
        check_pixels(*self._image.size, MAX_FRAME_PIXELS)
        if has_deep_colour(self._image):
            self._twin.seek(number)
            return deep_colour_pixels(self._image, self._twin)
        return upright_pixels(self._image)


@contextmanager
def open_pages(path: str) -> Iterator[Pages]:
    """Yield the frames of a TIFF stack or an animated WebP file."""
    with ExitStack() as stack:
        image = stack.enter_context(open_image(path))
        twin = stack.enter_context(open_image(path))
        yield Pages(image, twin)


def _durations(animation: Image.Image) -> list[int]:
    durations = []
    for frame in ImageSequence.Iterator(animation):
        frame.load()  # Only this sets the duration.
        durations.append(frame.info.get("duration") or _DEFAULT_DURATION)
    return durations


def _full_size_pages(stack: TiffImageFile) -> list[int]:
    """List the pages of a TIFF file that are not previews. They must be one sequence."""
    description = str(stack.getexif().get(ExifTags.Base.ImageDescription, ""))
    numbers = []
    try:
        for number, page in enumerate(ImageSequence.Iterator(stack)):
            is_preview = page.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1
            if not is_preview:
                numbers.append(number)
    except (TypeError, ValueError, IndexError) as error:  # A page's tags are missing.
        raise ValueError(f"The TIFF stack is truncated or damaged: {error}.") from error
    if stack.tag_v2.next:  # Pillow stops in silence at a page that is cut off among its tags.
        raise ValueError("The TIFF stack is truncated or damaged: its last page is incomplete.")

    for stated in (_TIME_POINTS.search(description), _CHANNELS.search(description)):
        if stated is not None and 1 < int(stated[1]) < len(numbers):
            raise ValueError(
                "The TIFF stack holds several channels or planes for each moment. Save one of "
                "them as a stack of its own, or pass it as an array."
            )
    return numbers
