"""An interval's score and box as text, for tools that have no place for them."""

from skaction.io._cells import parse_number
from skaction.io._samples import Box
from skaction.timeline._interval import Interval


def spell_details(interval: Interval) -> dict[str, str]:
    """Return those of an interval's score, box and notes that it has."""
    details = dict(interval.notes)
    if interval.score is not None:
        details["score"] = repr(float(interval.score))
    if interval.box is not None:
        details["box"] = " ".join(map(repr, interval.box))
    return details


def parse_details(score: str, box: str) -> tuple[float | None, Box | None]:
    """Undo `spell_details` for a score and a box, either of which may be empty."""
    number = parse_number(score, {"."}) if score else None
    corners = [parse_number(corner, {"."}) for corner in box.split()]
    if not corners:
        return number, None
    if len(corners) != 4:
        raise ValueError(f"must be four numbers, got {box!r}.")
    x0, y0, x1, y1 = corners
    return number, (x0, y0, x1, y1)
