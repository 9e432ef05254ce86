"""Which class a sample belongs to once it is mirrored."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skaction._checks import check_option


def check_mirror(mirror: Any) -> None:
    """Refuse a value that is not "auto", a bool or a mapping."""
    if not isinstance(mirror, bool | np.bool_ | Mapping):
        check_option(mirror, "mirror, unless it is a bool or a dict,", ("auto",))


def mirrored_classes(mirror: bool | Mapping[Any, Any], classes: np.ndarray) -> np.ndarray:
    """Return the index of each class's mirror image, or -1 where mirroring is off.

    `False` mirrors nothing and `True` leaves every label as it is. A mapping such as
    ``{"left": "right"}`` swaps its pairs, both ways, and leaves the other labels as they
    are. A class whose partner is absent, as in a small fold, is not mirrored.
    """
    if not isinstance(mirror, Mapping):
        return np.arange(len(classes)) if mirror else np.full(len(classes), -1)
    partners: dict[Any, Any] = {}
    for pair in mirror.items():
        for label, partner in (pair, pair[::-1]):
            if partners.setdefault(label, partner) != partner:
                raise ValueError(f"mirror pairs {label!r} with more than one class: {mirror!r}.")
    index = {label: i for i, label in enumerate(classes.tolist())}
    for label, partner in partners.items():
        if label not in index and partner not in index:
            raise ValueError(
                f"mirror pairs {label!r} with {partner!r}, but the classes are {list(index)}."
            )
    return np.array([index.get(partners.get(label, label), -1) for label in index])
