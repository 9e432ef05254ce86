"""The subcommands and their options."""

from argparse import ArgumentParser, ArgumentTypeError
from typing import NoReturn

import skaction
from skaction._cli.console import one_line

DEFAULT_REJECT = 0.05


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"skaction: error: {one_line(message)}. See {self.prog} --help.\n")


def _pair(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign:
        raise ArgumentTypeError(f"{text!r} has no '='")
    return name, value


def _add_data(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a folder of class folders, a table, or a coded timeline")
    add(
        "--groups",
        help="who is in each sample: a column's header, or a regular expression that finds them "
        "in the file's name, such as '^[^_]+' for ann_01.mp4",
    )
    add("--kind", choices=["image", "clip", "timeline"], help="default: by the data")
    add("--backbone", action="store_true", help="use a pretrained network (the backbone extra)")

    add = parser.add_argument_group("folders").add_argument
    add("--ignore", metavar="PATTERN", action="append", help="files to leave out, as '*.cr2'")

    add = parser.add_argument_group("tables and timelines").add_argument
    add("--videos", "--root", metavar="FOLDER", help="where the files are (default: beside DATA)")
    add(
        "--column",
        metavar="ROLE=HEADER",
        type=_pair,
        action="append",
        help="what a column holds, as label=Behaviour or ignore=Camera",
    )
    add("--sheet", help="the worksheet, if several hold a table")
    add("--encoding", default="utf-8-sig", help="of a text file (default: UTF-8)")

    add = parser.add_argument_group("timelines").add_argument
    add(
        "--coded",
        metavar=("START", "STOP"),
        type=float,
        nargs=2,
        help="the seconds of each video that were watched (default: all)",
    )
    add("--tier", help="read only this ELAN tier, or this subject")
    add(
        "--select",
        metavar="HEADER=VALUE",
        type=_pair,
        action="append",
        help="read only the rows that have this value",
    )


def _add_train(parser: ArgumentParser) -> None:
    _add_data(parser)
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="the file to write")


def _add_evaluate(parser: ArgumentParser) -> None:
    _add_data(parser)
    add = parser.add_argument
    add("--folds", metavar="N", type=int, default=5, help="at most this many (default: 5)")
    add("--report", metavar="PAGE.html", help="also write a page with mistakes and explanations")


def _add_predict(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from skaction train")
    add("paths", metavar="PATH", nargs="+", help="photos or clips, or folders of them")
    add("-o", "--output", metavar="TABLE", required=True, help=".csv, .tsv or .xlsx")
    add(
        "--reject",
        metavar="SHARE",
        type=float,
        help='the share of familiar samples that may be called "unknown"; 0 always names a class '
        f"(default: the model's own, or else {DEFAULT_REJECT})",
    )


def _add_code(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from skaction train, on clips or a timeline")
    add("paths", metavar="VIDEO", nargs="+", help="recordings, or folders of them")
    add(
        "-o",
        "--output",
        metavar="TABLE",
        required=True,
        help=".csv, .tsv or .xlsx; for one video also .eaf or .vtt",
    )
    add("--video", metavar="OUT.mp4", help="also write a labelled copy of the one video")
    add(
        "--reject",
        metavar="SHARE",
        type=float,
        help="with a model trained on clips, leave out what predict would call unknown at this "
        "share (default: the model's own)",
    )
    add("--people", action="store_true", help="code each person who moves before a fixed camera")
    add(
        "--detector",
        action="store_true",
        help="as --people, but find them with a pretrained network (the people extra)",
    )


def make_parser() -> ArgumentParser:
    """Return the parser of the whole command line."""
    parser = _Parser(
        prog="skaction",
        description="Recognise human actions in photos and video.",
        epilog="Exit status: 0 if all went well, 1 if bad files were left out, 2 after an error.",
    )
    parser.add_argument("--version", action="version", version=skaction.__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, add_arguments, summary in [
        ("train", _add_train, "Learn from labelled data, and save the model."),
        ("evaluate", _add_evaluate, "Score on samples that the model has not seen."),
        ("predict", _add_predict, "Give each photo or clip a label."),
        ("code", _add_code, "Find the actions in long recordings."),
    ]:
        command = commands.add_parser(name, help=summary, description=summary)
        add_arguments(command)
        add = command.add_argument
        add("--jobs", metavar="N", type=int, default=-1, help="cores to use (default: all)")
        add("-q", "--quiet", dest="verbose", action="store_false", help="show no progress")
        add("--traceback", action="store_true", help="show where in the code an error arose")
    return parser
