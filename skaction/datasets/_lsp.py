"""The Leeds Sports Pose data set's joints.mat."""

import os
import re
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from skaction.datasets._people import (
    Annotation,
    LabelsLike,
    as_bunch,
    as_joints,
    list_images,
    parsing,
)
from skaction.io import Person
from skaction.io._files import check_file


def load_lsp(
    path: str | os.PathLike[str],
    *,
    images: str | os.PathLike[str] | None = None,
    labels: LabelsLike = None,
) -> Bunch:
    """List the people in either release of Leeds Sports Pose.

    The original has shape (3, 14, n) and marks joints that are hidden but placed; they are
    kept. The extended release has shape (14, 3, n) and marks those that are known; the
    others become NaN.

    Parameters
    ----------
    path : str or Path
        The file ``joints.mat``.
    images : str or Path, default=None
        The folder of images, by default ``images`` beside the file. The number in an
        image's name is its place in the file; images that are absent are left out.
    labels : dict, str, Path or DataFrame, default=None
        The actions, as for `load_coco`. The file has none.

    Returns
    -------
    Bunch
        `data` (`Person`), `target` (`None` without `labels`), `groups` and `joints`.
    """
    from scipy.io.matlab import MatReadError, loadmat

    check_file(os.fspath(path))
    with parsing(path, "This is not LSP's joints.mat"):
        try:
            table = np.asarray(loadmat(os.fspath(path))["joints"], dtype=float)
        except (MatReadError, NotImplementedError) as error:
            raise ValueError(error) from error
        if table.ndim == 3 and table.shape[:2] == (3, 14):
            joints = table[:2].T
        elif table.ndim == 3 and table.shape[:2] == (14, 3):
            joints = np.array([as_joints(one, 3, 0) for one in table.transpose(2, 0, 1)])
        else:
            raise ValueError(f"Expected the shape (3, 14, n) or (14, 3, n), got {table.shape}.")
    found = []
    for image in list_images(Path(path).parent / "images" if images is None else Path(images)):
        number = re.fullmatch(r"\D*(\d+)", image.stem)
        if not number or not 1 <= int(number[1]) <= len(joints):
            raise ValueError(f"{image} is not one of the {len(joints)} images of {path}.")
        found.append(Annotation(Person(str(image)), joints=joints[int(number[1]) - 1]))
    return as_bunch(path, found, labels)
