"""Download the Weizmann action clips."""

import os
from importlib.resources import files
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from skaction._parallel import progress

_URL = (
    "https://raw.githubusercontent.com/hueihan/Action_Recognition/"
    "f8e99997cc6b7c0f45f6d45cf239f753bd36f7a3/data/WIS/video/"
)


def _registry() -> dict[str, str]:
    """Map each clip's path to its SHA-256."""
    lines = (files(__package__) / "weizmann.sha256").read_text().splitlines()
    return {name: f"sha256:{digest}" for digest, name in map(str.split, lines)}


def fetch_weizmann(
    *, data_home: str | os.PathLike[str] | None = None, base_url: str = _URL, verbose: int = 0
) -> Bunch:
    """Download the Weizmann clips once, and list them: 10 actions by 9 people, 12 MB.

    The data set is by Blank, Gorelick, Shechtman, Irani and Basri (2005), in Hueihan
    Jhuang's MPEG-4 copies. Each file is checked against its SHA-256 before it is kept.

    Parameters
    ----------
    data_home : str or Path, default=None
        Where to keep the clips, by default the user's cache folder.
    base_url : str, default=a pinned commit on GitHub
        The address of the class folders, for a mirror.
    verbose : int, default=0
        Whether to show a progress bar.

    Returns
    -------
    Bunch
        `data` (paths), `target` and `groups` (the person).
    """
    import pooch

    registry = _registry()
    folder = Path(data_home or pooch.os_cache("skaction")) / "weizmann"
    store = pooch.create(folder, base_url, registry=registry)
    return Bunch(
        data=[store.fetch(name) for name in progress(list(registry), verbose, "Downloading")],
        target=np.array([Path(name).parent.name for name in registry]),
        groups=np.array([Path(name).name.partition("_")[0] for name in registry]),
    )
