"""The one way in which this package writes a file."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` once the block ends without error.

    Until then `path` keeps its old content, so a full disk or an interrupt loses nothing.
    A link is followed, and a file that is replaced keeps its permissions.
    """
    target = Path(path).resolve()
    # The suffix stays, because a writer may take the format from it.
    draft = target.with_name(f".{secrets.token_hex(8)}.part{target.suffix}")
    try:
        with open(draft, "xb") as file:
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, os.fspath(draft)):
            raise  # It is about another file, which the block was reading.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)
