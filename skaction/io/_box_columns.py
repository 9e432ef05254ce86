"""The box that a table's row is about."""

from skaction.io._samples import Box
from skaction.io._table import Row, Table

BOX_ROLES = ("x0", "y0", "x1", "y1", "x_center", "y_center", "width", "height")
_CORNERS = ("x0", "y0", "x1", "y1")
_CORNER_AND_SIZE = ("x0", "y0", "width", "height")
_CENTER_AND_SIZE = ("x_center", "y_center", "width", "height")
_PIXELS = ("", "px", "pixel", "pixels")


def find_box_roles(table: Table) -> tuple[str, ...]:
    """Return the four roles that make up the table's boxes, or none."""
    for roles in (_CORNERS, _CORNER_AND_SIZE, _CENTER_AND_SIZE):
        if all(role in table.columns for role in roles):
            for role in roles:
                if (column := table.columns[role]).unit not in _PIXELS:
                    raise ValueError(f"{table.name}: {column.header!r} must be in pixels.")
            return roles
    # A width and a height alone are the picture's.
    places = [*_CORNERS, "x_center", "y_center"]
    if found := [table.columns[role].header for role in places if role in table.columns]:
        raise ValueError(
            f"{table.name}: A box needs the columns {_CORNERS}, {_CORNER_AND_SIZE} or "
            f"{_CENTER_AND_SIZE}, found only {found}. Name other headers with columns=, or pass "
            f"these over with columns={{'ignore': {found}}}."
        )
    return ()


def read_box(row: Row, roles: tuple[str, ...]) -> Box | None:
    """Return a row's box, or `None` if it leaves those cells empty."""
    if not any(row.get(role) for role in roles):
        return None
    numbers = [row.number(role) for role in roles]
    if 0 < max(numbers) <= 1:
        raise row.error("The box must be in pixels, not in shares of the picture's size.")
    if roles == _CORNERS:
        x0, y0, x1, y1 = numbers
        return x0, y0, x1, y1
    x, y, width, height = numbers
    if roles == _CENTER_AND_SIZE:
        x, y = x - width / 2, y - height / 2
    return x, y, x + width, y + height
