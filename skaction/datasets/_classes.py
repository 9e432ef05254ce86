"""Which classes of an annotation file are people."""

from collections.abc import Collection, Sequence

from skaction.io._columns import as_list, plain

_PERSON_NAMES = ("person", "persons", "people", "human", "pedestrian")
# The other classes of COCO and Pascal VOC, and a few that are often drawn beside people.
_THINGS = """
    bicycle car motorcycle airplane bus train truck boat trafficlight firehydrant stopsign
    parkingmeter bench bird cat dog horse sheep cow elephant bear zebra giraffe backpack umbrella
    handbag tie suitcase frisbee skis snowboard sportsball kite baseballbat baseballglove
    skateboard surfboard tennisracket bottle wineglass cup fork knife spoon bowl banana apple
    sandwich orange broccoli carrot hotdog pizza donut cake chair couch pottedplant bed
    diningtable toilet tv laptop mouse remote keyboard cellphone microwave oven toaster sink
    refrigerator book clock vase scissors teddybear hairdrier toothbrush aeroplane motorbike sofa
    tvmonitor ball racket table vehicle bike bag helmet face head hand object
"""
_THING_NAMES = frozenset(_THINGS.split())


def is_person(name: str) -> bool:
    """Tell whether a class is people as such."""
    return plain(name) in _PERSON_NAMES


def choose_classes(
    declared: Collection[str], used: Collection[str], classes: str | Sequence[str] | None
) -> set[str]:
    """Return the classes to keep, of those that a file declares and those that it uses.

    Beside "person", a class may be an action, as "fall" is, or a thing, as "ball" is. Only
    well-known things are left out without the user's word.
    """
    if classes is not None:
        known = sorted({*declared, *used})
        if unknown := [name for name in as_list(classes) if name not in known]:
            raise ValueError(f"classes has {unknown}, but the classes are {known}.")
        return set(as_list(classes))
    if not any(is_person(name) for name in [*declared, *used]):
        return set(used)
    kept = {name for name in used if plain(name) not in _THING_NAMES}
    persons = sorted(name for name in kept if is_person(name))
    others = sorted(kept.difference(persons))
    if persons and others:
        raise ValueError(
            f"Beside {persons[0]!r} there are the classes {others}, which may be actions or "
            f"things. Name those that are people: classes={persons + others} or classes={persons}."
        )
    return kept
