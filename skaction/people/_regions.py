"""From regions of the foreground to people: one may be in pieces, and several may be one region."""

import numpy as np

from skaction.people._boxes import areas, enclosing, shared_areas, sizes

_PIECE = 0.6  # A region with this share of its area in a person's expected box is part of them.
_WITHIN = 0.5  # A person with this share of their expected box in a region is part of it.


def _join_pieces(regions: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Put together a person whom a post, or clothes like the background, cut into pieces."""
    inside = shared_areas(regions, expected) / areas(regions)[:, None]
    owners = np.where(inside.max(axis=1) > _PIECE, inside.argmax(axis=1), -1)
    boxes = list(regions[owners < 0])
    for owner in np.unique(owners[owners >= 0]):
        boxes.append(enclosing(regions[owners == owner]))
    return np.array(boxes)


def _share_out(region: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Shift people's expected boxes so that they lie in the region and reach its every side."""
    extents = np.minimum(sizes(people), sizes(region))
    corners = people[:, :2].clip(region[:2], region[2:] - extents)
    for axis in (0, 1):
        first = people[:, axis].argmin()
        last = people[:, axis + 2].argmax()
        if first != last:
            corners[first, axis] = region[axis]
            corners[last, axis] = region[axis + 2] - extents[last, axis]
    return np.hstack([corners, corners + extents])


def as_people(regions: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return a box for each person, given those of the regions and of the people known so far."""
    if len(regions) == 0 or len(expected) == 0:
        return regions
    regions = _join_pieces(regions, expected)
    inside = shared_areas(regions, expected) / areas(expected)
    homes = np.where(inside.max(axis=0) > _WITHIN, inside.argmax(axis=0), -1)
    boxes = []
    for index, region in enumerate(regions):
        people = expected[homes == index]
        if len(people) > 1:
            boxes += list(_share_out(region, people))
        else:
            boxes.append(region)
    return np.array(boxes)
