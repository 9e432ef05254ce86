"""ELAN's own files."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from skaction.io._files import check_file
from skaction.io._sheet import cell_text
from skaction.timeline._formats._elan import (
    DETAILS,
    POINT_TYPE,
    Annotation,
    Medium,
    as_entries,
    choose_video,
    linked_medium,
)
from skaction.timeline._formats._entry import Entry, Request

if TYPE_CHECKING:
    from pympi.Elan import Eaf

_SCHEMA_LOCATION = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"


def read_eaf(name: str, request: Request) -> list[Entry]:
    """Read every tier. A "row" is an annotation's place in the file, counted from 1."""
    from pympi.Elan import Eaf, parse_eaf

    check_file(name)
    document = Eaf()
    document.adocument[_SCHEMA_LOCATION] = ""  # Optional in a file, but pympi expects it.
    try:
        parse_eaf(name, document, suppress_version_warning=True)
        media = [
            linked_medium(link["MEDIA_URL"], link.get("TIME_ORIGIN", "0"))
            for link in document.media_descriptors
        ]
        video = choose_video(media, request.recordings) or Medium("", 0.0)
        annotations = list(_annotations(document, video))
    except OSError:
        raise
    except Exception as error:  # pympi raises Exception itself.
        raise ValueError(
            f"{name}: This is not the XML that ELAN writes ({error!r}). If ELAN opens it, save "
            "it there again."
        ) from error
    if not document.header:
        raise ValueError(f"{name}: This is not the XML that ELAN writes: it has no header.")
    return as_entries(name, annotations, request)


def _annotations(document: "Eaf", video: Medium) -> Iterator[Annotation]:
    line, details = 0, _details(document)
    for tier, (aligned, referring, attributes, _) in document.tiers.items():
        kind = attributes.get("LINGUISTIC_TYPE_REF")
        if kind in DETAILS:
            continue
        texts = {key: text for key, (_, _, text, _) in aligned.items()}
        texts |= {key: text for key, (_, text, _, _) in referring.items()}
        for key, text in texts.items():
            line += 1
            start, stop = _times(document, key)
            if kind == POINT_TYPE:
                stop = start
            yield Annotation(
                line=line,
                video=video.name,
                start=start + video.offset,
                stop=stop + video.offset,
                text=cell_text(text),
                tier=tier,
                participant=attributes.get("PARTICIPANT", ""),
                annotator=attributes.get("ANNOTATOR", ""),
                details=details.get(key, {}),
            )


def _details(document: "Eaf") -> dict[str, dict[str, str]]:
    """Return, for each annotation, what the tiers that `write_intervals` hung below it say."""
    details: dict[str, dict[str, str]] = {}
    for _, referring, attributes, _ in document.tiers.values():
        if name := DETAILS.get(attributes.get("LINGUISTIC_TYPE_REF")):
            for parent, text, _, _ in referring.values():
                details.setdefault(parent, {})[name] = cell_text(text)
    return details


def _times(document: "Eaf", key: str) -> tuple[float, float]:
    """Return an annotation's seconds, or those of the one it refers to; NaN if it has none."""
    aligned, referring, _, _ = document.tiers[document.annotations[key]]
    if key in referring:
        parent, _, previous, _ = referring[key]
        # One that follows another within its parent has a place in an order, but no time.
        return (math.nan, math.nan) if previous else _times(document, parent)
    start, stop = (document.timeslots[slot] for slot in aligned[key][:2])
    if start is None or stop is None:
        return math.nan, math.nan
    return start / 1000, stop / 1000
