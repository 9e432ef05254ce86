"""Draw boxes, labels and evidence on a video's frames."""

import os
import warnings
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from skaction.display._style import pyplot

_TEXT_SHARE, _LEAST_TEXT = 1 / 32, 10  # Of the frame's shorter side, and pixels.
_EVIDENCE_COLOUR, _EVIDENCE_OPACITY = (255, 40, 0), 0.6


def one_line(text: object) -> str:
    """Return a label or a name without line breaks."""
    return " ".join(str(text).split())


def _font_beyond_ascii(characters: set[str]) -> str:
    """Return the file of matplotlib's font, since Pillow's own has only ASCII."""
    pyplot()
    from matplotlib import font_manager

    path = font_manager.findfont("DejaVu Sans")
    known = font_manager.get_font(path).get_charmap()
    if missing := sorted(character for character in characters if ord(character) not in known):
        warnings.warn(
            f"The font lacks the characters {''.join(missing)!r}. Pass a file that has them as "
            "font=.",
            stacklevel=4,
        )
    return os.fspath(path)


class Pen:
    """Draws on frames of one size. Text is drawn as typed; nothing in it is markup.

    Parameters
    ----------
    frame_size : tuple of 2 ints
        (width, height).
    texts : list
        All the labels and names that will be drawn.
    font : str, Path or None
        A TrueType or OpenType file.
    """

    def __init__(
        self,
        frame_size: tuple[int, int],
        texts: Iterable[object],
        font: str | os.PathLike[str] | None,
    ) -> None:
        size = max(round(_TEXT_SHARE * min(frame_size)), _LEAST_TEXT)
        characters = {character for text in texts for character in one_line(text)}
        if font is None and not "".join(characters).isascii():
            font = _font_beyond_ascii(characters)
        if font is None:
            self._font = ImageFont.load_default(size)
        else:
            with open(font, "rb") as file:
                self._font = ImageFont.truetype(file, size)
        self._frame_size, self._line = frame_size, max(size // 8, 2)
        self._row = round(1.3 * size)

    def box(self, picture: Image.Image, box: Iterable[float], colour: str) -> None:
        ImageDraw.Draw(picture).rectangle([round(side) for side in box], None, colour, self._line)

    def captions(self, picture: Image.Image, captions: list[tuple[str, float, float, str]]) -> None:
        """Write each (text, x, y, colour) above its point, in the frame and clear of the rest."""
        draw, (width, height) = ImageDraw.Draw(picture), self._frame_size
        padding = 2 * self._line
        taken: list[tuple[int, int, int]] = []
        for text, x, y, colour in captions:
            length = round(self._font.getlength(text)) + 2 * padding
            left = max(min(round(x), width - length), 0)
            top = max(min(round(y), height) - self._row, 0)
            for other_top, other_left, other_right in sorted(taken):
                is_beside = left >= other_right or left + length <= other_left
                if not is_beside and abs(top - other_top) < self._row:
                    top = other_top + self._row
            taken.append((top, left, left + length))
            draw.rectangle((left, top, left + length - 1, top + self._row - 1), colour)
            draw.text((left + padding, top + self._row / 2), text, "black", self._font, "lm")

    def evidence(self, picture: Image.Image, strengths: np.ndarray, box: np.ndarray) -> None:
        """Tint a box by a map of values from 0 to 1."""
        x0, y0, x1, y1 = (round(side) for side in box)
        opacity = Image.fromarray((255 * _EVIDENCE_OPACITY * strengths).astype(np.uint8))
        opacity = opacity.resize((max(x1 - x0, 1), max(y1 - y0, 1)), Image.Resampling.BILINEAR)
        picture.paste(_EVIDENCE_COLOUR, (x0, y0), opacity)
