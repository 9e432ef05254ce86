"""The command `skaction`: a thin layer over the estimators, loaders and displays."""

import os
import warnings
from collections.abc import Sequence
from importlib import import_module

from skaction._cli.arguments import make_parser
from skaction._cli.console import Console

SUCCESS = 0
SOME_FILES_FAILED = 1
FAILURE = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    args = make_parser().parse_args(argv)
    console = Console()
    os.environ.setdefault("TQDM_DELAY", "2")  # Seconds of work before a progress bar appears.
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: console.warn(message)
        try:
            # Importing only now keeps --help and a mistyped option instant.
            import_module(f"skaction._cli.{args.command}").run(args, console)
        except KeyboardInterrupt:
            return INTERRUPTED
        except Exception as error:
            if args.traceback:
                raise
            console.error(error)
            return FAILURE
    return SOME_FILES_FAILED if console.n_bad_files else SUCCESS
