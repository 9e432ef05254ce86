"""Write ELAN's own files.

Annotations on one tier cannot overlap, and none can be a point. So each subject gets as many
tiers as its behaviours need, and points, a millisecond long, get tiers of a type of their own.
Scores, boxes and notes hang below their annotations on dependent tiers.
"""

import datetime
import itertools
import mimetypes
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from skaction.timeline._coverage import extent, in_order, is_point, pieces, tidy
from skaction.timeline._formats._details import spell_details
from skaction.timeline._formats._elan import DETAILS, POINT_TYPE
from skaction.timeline._interval import Interval

_STATE_TYPE = "behaviour"
_ASSOCIATION = "Symbolic_Association"
_SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}


@dataclass
class _Tier:
    name: str
    subject: str
    kind: str
    intervals: list[Interval] = field(default_factory=list)


def _milliseconds(interval: Interval) -> tuple[int, int]:
    start = round(1000 * interval.start)
    return start, max(round(1000 * interval.stop), start + 1)


def _lanes(intervals: Sequence[Interval]) -> dict[object, int]:
    """Number the labels so that those which overlap differ, and the others share a number."""
    together = {piece.labels for piece in pieces(tidy(intervals), extent(intervals))}
    lanes: dict[object, int] = {}
    for label in dict.fromkeys(interval.label for interval in intervals):
        taken = {lanes.get(other) for labels in together if label in labels for other in labels}
        lanes[label] = next(lane for lane in itertools.count() if lane not in taken)
    return lanes


def _deal_to_tiers(intervals: Sequence[Interval]) -> list[_Tier]:
    """Put each interval on the tier that it came from or that suits it, or else on a spare one."""
    by_subject: dict[str, list[Interval]] = {}
    for interval in in_order(intervals):
        subject = "" if interval.subject is None else str(interval.subject)
        by_subject.setdefault(subject, []).append(interval)
    tiers: list[_Tier] = []
    for subject, own in by_subject.items():
        lanes = _lanes(own)
        alike: dict[tuple[str, str, int], list[_Tier]] = {}
        for interval in own:
            kind = POINT_TYPE if is_point(interval) else _STATE_TYPE
            name, lane = interval.notes.get("tier"), 0
            if not name:
                name = f"{subject} {'points' if is_point(interval) else 'behaviour'}".strip()
                lane = lanes[interval.label]
            candidates = alike.setdefault((name, kind, lane), [])
            start, _ = _milliseconds(interval)
            free = [tier for tier in candidates if _milliseconds(tier.intervals[-1])[1] <= start]
            if not free:
                free.append(_Tier(_unused(name, {tier.name for tier in tiers}), subject, kind))
                candidates.extend(free)
                tiers.extend(free)
            free[0].intervals.append(interval)
    return tiers


def _unused(name: str, taken: set[str]) -> str:
    numbered = (f"{name} {number}" for number in itertools.count(2))
    return next(option for option in itertools.chain([name], numbered) if option not in taken)


def _link_video(header: Element, video: str, path: Path) -> None:
    link = SubElement(header, "MEDIA_DESCRIPTOR", MEDIA_URL=f"file:{quote(video)}")
    link.set("MIME_TYPE", mimetypes.guess_type(video)[0] or "video/*")
    if os.path.exists(video):
        absolute, folder = Path(video).absolute(), path.absolute().parent
        link.set("MEDIA_URL", absolute.as_uri())
        if absolute.drive == folder.drive:  # ELAN tries this when both files have moved.
            link.set(
                "RELATIVE_MEDIA_URL", f"./{Path(os.path.relpath(absolute, folder)).as_posix()}"
            )


def _annotate(tier: Element, tag: str, text: str, numbers: Iterator[int], **links: str) -> str:
    """Add an annotation, and return its id."""
    key = f"a{next(numbers)}"
    annotation = SubElement(SubElement(tier, "ANNOTATION"), tag, {"ANNOTATION_ID": key, **links})
    SubElement(annotation, "ANNOTATION_VALUE").text = text
    return key


def _add_tier(
    root: Element, tier: _Tier, slots: Element, numbers: Iterator[int], taken: set[str]
) -> None:
    """Add a tier, its time slots, and the tiers that depend on it."""
    element = SubElement(root, "TIER", TIER_ID=tier.name, LINGUISTIC_TYPE_REF=tier.kind)
    if tier.subject:
        element.set("PARTICIPANT", tier.subject)
    dependents: dict[str, Element] = {}
    for interval in tier.intervals:
        ends = {}
        for end, time in enumerate(_milliseconds(interval), 1):
            ends[f"TIME_SLOT_REF{end}"] = slot = f"ts{len(slots) + 1}"
            SubElement(slots, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(time))
        key = _annotate(element, "ALIGNABLE_ANNOTATION", str(interval.label), numbers, **ends)
        details = spell_details(interval)
        for kind, detail in DETAILS.items():
            if detail not in details:
                continue
            if kind not in dependents:
                taken.add(name := _unused(f"{tier.name} {detail}", taken))
                dependents[kind] = SubElement(
                    root, "TIER", TIER_ID=name, LINGUISTIC_TYPE_REF=kind, PARENT_REF=tier.name
                )
            _annotate(
                dependents[kind], "REF_ANNOTATION", details[detail], numbers, ANNOTATION_REF=key
            )


def as_eaf(intervals: Sequence[Interval], path: Path) -> bytes:
    """Return the intervals of one video as the file that is to lie at `path`."""
    now = datetime.datetime.now().astimezone().isoformat(timespec="seconds")
    root = Element("ANNOTATION_DOCUMENT", _SCHEMA, AUTHOR="", DATE=now, FORMAT="3.0", VERSION="3.0")
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if intervals and intervals[0].video is not None:
        _link_video(header, intervals[0].video, path)
    slots = SubElement(root, "TIME_ORDER")
    tiers, numbers = _deal_to_tiers(intervals), itertools.count(1)
    taken = {tier.name for tier in tiers}
    for tier in tiers:
        _add_tier(root, tier, slots, numbers, taken)
    slots[:] = sorted(slots, key=lambda slot: int(slot.attrib["TIME_VALUE"]))
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(next(numbers) - 1)
    for kind in (_STATE_TYPE, POINT_TYPE):
        SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=kind, TIME_ALIGNABLE="true")
    for kind in DETAILS:
        dependent = {"TIME_ALIGNABLE": "false", "CONSTRAINTS": _ASSOCIATION}
        SubElement(root, "LINGUISTIC_TYPE", dependent, LINGUISTIC_TYPE_ID=kind)
    SubElement(root, "CONSTRAINT", STEREOTYPE=_ASSOCIATION, DESCRIPTION="One for each annotation")
    indent(root)
    return tostring(root, encoding="UTF-8", xml_declaration=True)
