"""Save and load fitted models, in a format that runs no code."""

import copy
import dataclasses
import io
import json
import os
import re
import zipfile
from collections.abc import Iterable
from importlib import import_module
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

import skaction
from skaction.io._atomic import atomic_write
from skaction.io._files import check_file

__all__ = ["FORMAT_VERSION", "load_model", "save_model"]

FORMAT_VERSION = 1

# A model file is a skops archive with this one member more.
_MANIFEST = "skaction.json"
_MAX_UNPACKED_BYTES = 4 * 2**30

# What models and their search and calibration wrappers hold, beyond the types that skops trusts.
_WRAPPER_PARTS = re.compile(
    r"sklearn\.calibration\._(CalibratedClassifier|SigmoidCalibration|TemperatureScaling)"
    r"|sklearn\.model_selection\._split\.\w+(Fold|Out|Split)"
    r"|sklearn\.metrics\._scorer\._(Passthrough|Multimetric)?Scorer"
    r"|sklearn\.metrics\._(classification|ranking)\.[a-z]\w+_(score|loss)"
    r"|sklearn\.utils\._metadata_requests\.(Method)?MetadataRequest"
    r"|numpy\.dtype|scipy\.sparse\._csr\.csr_matrix"
)


def _is_known(name: str) -> bool:
    """Tell whether a type is one of our estimators, a record of ours, or part of a wrapper."""
    if not re.fullmatch(r"skaction\.(motion|still|timeline)\.\w+\.\w+", name):
        return bool(_WRAPPER_PARTS.fullmatch(name))
    module, _, attribute = name.rpartition(".")
    try:
        found = getattr(import_module(module), attribute)
    except (ImportError, AttributeError):
        return False
    return (
        isinstance(found, type)
        and found.__module__ == module
        and (issubclass(found, BaseEstimator) or dataclasses.is_dataclass(found))
    )


def _unknown_types(names: list[str], trusted: Iterable[type | str]) -> list[str]:
    allowed = {t if isinstance(t, str) else f"{t.__module__}.{t.__name__}" for t in trusted}
    return [name for name in names if name not in allowed and not _is_known(name)]


def _forget_caches(value: Any, seen: set[int]) -> None:
    """Clear `memory` in every Pipeline: it is a path on one machine, to a folder of pickles."""
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, Pipeline):
        value.memory = None
    children: Iterable[Any] = ()
    if isinstance(value, list | tuple):
        children = value
    elif isinstance(value, dict):
        children = value.values()
    elif type(value).__module__.startswith(("sklearn.", "skaction.")):
        children = getattr(value, "__dict__", {}).values()
    for child in children:
        _forget_caches(child, seen)


def save_model(
    model: Any, path: str | os.PathLike[str], *, trusted: Iterable[type | str] = ()
) -> None:
    """Write a model to a file.

    The write is atomic: `path` holds its old content or the whole new model, never a part.
    A Pipeline's `memory` is not saved.

    Parameters
    ----------
    model : estimator
        A Pipeline or a single estimator, also inside a search or calibration wrapper.
    path : str or Path
        The file.
    trusted : list of type or str, default=()
        Types of your own that the model holds, such as custom features. `load_model` needs
        the same list.

    See Also
    --------
    load_model : Read the file.
    """
    import skops.io

    if isinstance(model, str | os.PathLike):
        raise TypeError("The model comes first: save_model(model, path).")
    model = copy.deepcopy(model)
    _forget_caches(model, set())
    content = skops.io.dumps(model, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
    if unknown := _unknown_types(skops.io.get_untrusted_types(data=content), trusted):
        raise ValueError(
            f"The model holds {', '.join(unknown)}, which load_model would refuse. "
            "Pass these names as trusted= to both save_model and load_model."
        )
    buffer = io.BytesIO(content)
    with zipfile.ZipFile(buffer, "a") as archive:
        manifest = {"format": FORMAT_VERSION, "skaction": skaction.__version__}
        archive.writestr(_MANIFEST, json.dumps(manifest))

    with atomic_write(path) as file:
        file.write(buffer.getbuffer())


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
    """
    import skops.io

    check_file(os.fspath(path))
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
                    raise ValueError("it unpacks to more than the limit of 4 GiB")
                manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] > FORMAT_VERSION:
                problem = (
                    f"has format {manifest['format']}, from a newer skaction; this version reads "
                    f"up to format {FORMAT_VERSION}. Upgrade skaction"
                )
            elif unknown := _unknown_types(
                names := skops.io.get_untrusted_types(file=path), trusted
            ):
                problem = (
                    f"holds {', '.join(unknown)}, which is not trusted. "
                    "If you know these types, pass their names as trusted="
                )
            else:
                return skops.io.load(path, trusted=names)
        except Exception as error:  # Damage surfaces as almost any kind of error.
            raise ValueError(
                f"{path} is damaged, or was not written by save_model: {error}."
            ) from error
    raise ValueError(f"{path} {problem}.")
