"""Labelled data, from whichever loader suits DATA."""

import os
import re
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, TypeAlias, TypeVar

import numpy as np
from sklearn.utils import Bunch

from skaction._cli.console import Console, count
from skaction._cli.files import warn_of_skipped
from skaction.datasets import load_folder, load_table, load_timelines
from skaction.io import Clip, Person, find_unreadable
from skaction.io._files import IMAGE_SUFFIX, VIDEO_SUFFIX
from skaction.io._samples import source_path
from skaction.io._sheet import read_sheets
from skaction.io._unreadable import looks_like_clip

Sample: TypeAlias = str | Clip | Person
Result = TypeVar("Result")

_NOUNS = {"image": "photo", "clip": "clip", "timeline": "coded recording"}


@dataclass(frozen=True)
class Study:
    """Samples with their targets: labels, or for the kind "timeline" lists of intervals.

    Attributes
    ----------
    has_groups : bool
        Whether the user said who is in each sample. If not, a group is a file.
    inputs : list of str
        Every file that belongs to the data, used or not.
    """

    kind: str
    data: list[Sample]
    target: list
    groups: np.ndarray
    has_groups: bool
    split: np.ndarray | None
    inputs: list[str]

    def take(self, indices: Sequence[int] | np.ndarray) -> Self:
        """Return a study of some of the samples."""
        return replace(
            self,
            data=[self.data[index] for index in indices],
            target=[self.target[index] for index in indices],
            groups=self.groups[indices],
            split=None if self.split is None else self.split[indices],
        )

    @property
    def labels(self) -> set[str]:
        """The classes, or the behaviours that were coded."""
        if self.kind == "timeline":
            return {str(interval.label) for timeline in self.target for interval in timeline}
        return set(self.target)

    def describe(self) -> str:
        """Say what was read, such as "12 clips with 4 labels, in 3 groups"."""
        samples = count(len(self.data), _NOUNS[self.kind])
        text = f"{samples} with {count(len(self.labels), 'label')}"
        if self.has_groups:
            text += f", in {count(len(set(self.groups)), 'group')}"
        return text


def path_of(sample: Sample) -> str:
    """Return a sample's file or folder."""
    return str(source_path(sample))


def name_of(sample: Sample) -> str:
    """Return a sample's file, with the part of it that is meant."""
    name = path_of(sample)
    if isinstance(sample, Clip) and (sample.start or sample.stop):
        stop = "the end" if sample.stop is None else f"{sample.stop:.1f} s"
        name += f", {sample.start or 0:.1f} s to {stop}"
    if isinstance(sample, Clip | Person) and sample.box:
        name += f", box {sample.box}"
    return name


def load_study(args: Namespace, console: Console) -> Study:
    """Read DATA."""
    suffix = Path(args.data).suffix
    if not os.path.exists(args.data):
        raise ValueError(f"{args.data}: No such file or folder.")
    if os.path.isdir(args.data):
        return _from_folder(args, console)
    if IMAGE_SUFFIX.fullmatch(suffix) or VIDEO_SUFFIX.fullmatch(suffix):
        raise ValueError(f"{args.data} has no labels. Give a folder of class folders, or a table.")
    return _from_file(args)


def on_readable(
    work: Callable[[Study], Result], study: Study, args: Namespace, console: Console
) -> Result:
    """Return ``work(study)``, without the samples that cannot be read.

    Those are looked for only once the work has failed, so that sound files are decoded once.
    """
    try:
        return work(study)
    except (ValueError, OSError):
        problems = find_unreadable(
            study.data,
            kind="image" if study.kind == "image" else "clip",
            n_jobs=args.jobs,
            verbose=args.verbose,
        )
        if not problems:
            raise
    if len(problems) == len(study.data):
        raise ValueError(f"No sample can be read. The first: {problems[0]}")
    for problem in problems.values():
        console.bad_file(problem)
    return work(study.take([index for index in range(len(study.data)) if index not in problems]))


def _refuse_options(args: Namespace, names: Sequence[str], what: str) -> None:
    for name in names:
        if getattr(args, name):
            raise ValueError(f"--{name} does not apply to {what}.")


def _check_pattern(pattern: str | None) -> None:
    try:
        re.compile(pattern or "")
    except re.error as error:
        raise ValueError(f"--groups {pattern!r} is no regular expression: {error}.") from None


def _from_folder(args: Namespace, console: Console) -> Study:
    _refuse_options(args, ["videos", "column", "sheet", "coded", "tier", "select"], "a folder")
    if args.kind == "timeline":
        raise ValueError(f"{args.data} is a folder. A timeline is a table or an ELAN file.")
    _check_pattern(args.groups)
    found = load_folder(args.data, kind=args.kind, groups=args.groups, ignore=args.ignore or ())
    warn_of_skipped(found.skipped, found.kind, console)
    return Study(
        kind=found.kind,
        data=found.data,
        target=found.target.tolist(),
        groups=found.groups,
        has_groups=args.groups is not None,
        split=found.split,
        inputs=[*found.data, *found.skipped],
    )


def _from_file(args: Namespace) -> Study:
    _refuse_options(args, ["ignore"], "a table")
    columns = _as_dict(args.column)
    is_column = args.groups is not None and _is_header(args.groups, args)
    if is_column:
        columns["group"] = [args.groups]

    found = _load_table_or_timelines(args, columns)
    paths = [path_of(sample) for sample in found.data]
    if args.groups is not None and not is_column:
        _check_pattern(args.groups)
        found.groups = np.array([_group_in_name(args.groups, path) for path in paths])
    has_groups = args.groups is not None or found.groups.tolist() != paths
    if found.kind == "timeline" and is_column and found.groups.tolist() == paths:
        raise ValueError(
            f"{args.data}: To keep groups apart, the column {args.groups!r} needs one "
            "value for each video, and not the same for all."
        )
    return Study(
        kind=found.kind,
        data=found.data,
        target=found.target,
        groups=found.groups,
        has_groups=has_groups,
        split=found.get("split"),
        inputs=[args.data, *paths],
    )


def _as_dict(pairs: list[tuple[str, str]] | None) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for name, value in pairs or []:
        values.setdefault(name, []).append(value)
    return values


def _is_elan(path: str) -> bool:
    return Path(path).suffix.lower() == ".eaf"


def _is_header(name: str, args: Namespace) -> bool:
    if _is_elan(args.data):
        return False
    sheets = read_sheets(args.data, args.encoding, args.sheet)
    cells = [cell for sheet in sheets for row in sheet.top for cell in row]
    return name.casefold() in (cell.strip().casefold() for cell in cells)


def _group_in_name(pattern: str, path: str) -> str:
    match = re.search(pattern, Path(path).name)
    if match is None:
        raise ValueError(f"--groups {pattern!r} is no column, and finds nothing in {path}.")
    return match[1] if match.re.groups else match[0]


def _load_table_or_timelines(args: Namespace, columns: dict[str, list[str]]) -> Bunch:
    """Read a table as samples, or as a timeline if that fails or a video has several rows."""
    if args.kind in ("image", "clip"):
        _refuse_options(args, ["coded", "tier", "select"], "a table of samples")
        return _load_samples(args, columns)
    if args.kind == "timeline" or args.coded or args.tier or args.select or _is_elan(args.data):
        return _load_timelines(args, columns)
    try:
        samples = _load_samples(args, columns)
    except ValueError as as_samples:
        try:
            return _load_timelines(args, columns)
        except ValueError as as_timeline:
            if str(as_samples) == str(as_timeline) or "No header row" in str(as_timeline):
                raise as_samples from None
            raise ValueError(
                f"As a table of samples: {as_samples} As a coded timeline: {as_timeline}"
            ) from None
    stretches = {(c.video, c.start, c.stop) for c in samples.data if isinstance(c, Clip)}
    if len(stretches) > len({video for video, _, _ in stretches}):
        return _load_timelines(args, columns)
    return samples


def _load_samples(args: Namespace, columns: dict[str, list[str]]) -> Bunch:
    found = load_table(
        args.data, root=args.videos, columns=columns, sheet=args.sheet, encoding=args.encoding
    )
    found.target = found.target.tolist()
    if args.kind is not None:
        found.kind = args.kind
    elif 2 * sum(map(looks_like_clip, found.data)) > len(found.data):
        found.kind = "clip"
    else:
        found.kind = "image"
    return found


def _load_timelines(args: Namespace, columns: dict[str, list[str]]) -> Bunch:
    found = load_timelines(
        args.data,
        videos=args.videos,
        coded=args.coded and tuple(args.coded),
        tier=args.tier,
        select=_as_dict(args.select),
        columns=columns,
        sheet=args.sheet,
        encoding=args.encoding,
    )
    found.kind = "timeline"
    return found
