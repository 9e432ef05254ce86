"""Write and read the archive around a model."""

import io
import json
import os
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

import skaction
from skaction.io._atomic import atomic_write
from skaction.io._files import check_file
from skaction.persistence import _format2
from skaction.persistence._trust import UntrustedTypeError, full_name

FORMAT_VERSION = 2

_MANIFEST = "skaction.json"
_MAX_UNPACKED_BYTES = 4 * 2**30


class _NewerFormatError(Exception):
    """The file was written by a later skaction."""


def _pack(model: BaseEstimator, thumbnails: bool) -> bytes:
    import skops.io

    writer = _format2.Writer(thumbnails)
    manifest = {"format": FORMAT_VERSION, "skaction": skaction.__version__}
    manifest.update(model=writer.encode(model), records=writer.records)
    buffer = io.BytesIO(
        skops.io.dumps(writer.foreign, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
    )
    # Weights hardly compress, and inflating them would be most of the time that loading takes.
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest, indent=1), zipfile.ZIP_DEFLATED)
        for name, array in writer.arrays.items():
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def _unpack(content: bytes, trusted: Iterable[type | str]) -> Any:
    names = {full_name(kind) for kind in trusted}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise ValueError("it unpacks to more than the limit of 4 GiB")
        manifest = json.loads(archive.read(_MANIFEST))
    if manifest["format"] > FORMAT_VERSION:
        raise _NewerFormatError(manifest["format"])
    if manifest["format"] == 1:
        from skaction.persistence import _format1

        return _format1.read(content, names)
    return _format2.Reader(content, manifest["records"], names).decode(manifest["model"])


def save_model(
    model: BaseEstimator,
    path: str | os.PathLike[str],
    *,
    trusted: Iterable[type | str] = (),
    thumbnails: bool = False,
) -> None:
    """Write a model to a file.

    The write is atomic: `path` holds its old content or the whole new model, never a part.
    A model that `load_model` would refuse is an error. A Pipeline's `memory` is not saved.

    Parameters
    ----------
    model : estimator
        A Pipeline or a single estimator, also inside a search or calibration wrapper.
    path : str or Path
        The file.
    trusted : list of type or str, default=()
        Types of your own that the model holds, such as custom features. `load_model` needs
        the same list.
    thumbnails : bool, default=False
        Whether to keep the small patches of training photos that `PoseletDisplay` shows.

    See Also
    --------
    load_model : Read the file.
    """
    if isinstance(model, str | os.PathLike):
        raise TypeError("The model comes first: save_model(model, path).")
    content = _pack(model, thumbnails)
    try:
        _unpack(content, trusted)
    except UntrustedTypeError as error:
        raise ValueError(
            f"The model holds {error}, which load_model would refuse. "
            "Pass these names as trusted= to both save_model and load_model."
        ) from None
    except Exception as error:
        raise ValueError(f"The model was not saved, as it could not be loaded: {error}.") from error
    with atomic_write(path) as file:
        file.write(content)


def load_model(path: str | os.PathLike[str], *, trusted: Iterable[type | str] = ()) -> Any:
    """Read a model that `save_model` wrote. No code from the file runs.

    Parameters
    ----------
    path : str or Path
        The file.
    trusted : list of type or str, default=()
        Types to accept beyond those of skaction and scikit-learn.

    Returns
    -------
    estimator
        The model.

    Raises
    ------
    ValueError
        If the file is damaged, is of a newer format, or holds a type that is not trusted.

    See Also
    --------
    save_model : Write the file.
    """
    check_file(os.fspath(path))
    if not zipfile.is_zipfile(path):
        raise ValueError(f"{path} is damaged, or was not written by save_model.")
    content = Path(path).read_bytes()
    try:
        return _unpack(content, trusted)
    except _NewerFormatError as error:
        raise ValueError(
            f"{path} has format {error}, from a newer skaction; this version reads up to format "
            f"{FORMAT_VERSION}. Upgrade skaction."
        ) from None
    except UntrustedTypeError as error:
        raise ValueError(
            f"{path} holds {error}, which is not trusted. "
            "If you know these types, pass their names as trusted=."
        ) from None
    except Exception as error:  # Damage surfaces as almost any kind of error.
        raise ValueError(
            f"{path} is damaged, or was not written by save_model: {error}."
        ) from error
