"""The benchmark data sets, and the protocols by which every method is scored.

`SKACTION_DATA` names a folder with one folder per data set; docs/benchmarks.md describes it.
"""

import csv
import os
import resource
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.utils import Bunch

Splits = list[tuple[np.ndarray, np.ndarray]]


def data_folder() -> Path:
    """Return the folder of data sets."""
    if not os.environ.get("SKACTION_DATA"):
        sys.exit("Set SKACTION_DATA to the folder of data sets: see docs/benchmarks.md.")
    return Path(os.environ["SKACTION_DATA"])


def load(name: str) -> Bunch:
    """Read one data set: `paths`, `y`, `boxes`, `joints`, all `columns`, and `protocols`.

    The protocol "split" trains on the rows marked train and tests on those marked test.
    "grouped" leaves out one fold at a time or, where there are no folds, one group.
    """
    folder = data_folder() / name
    header, *rows = csv.reader((folder / "labels.csv").read_text().splitlines())
    columns = dict(zip(header, np.array(rows).T, strict=True))
    protocols: dict[str, Splits] = {}
    if "split" in columns:
        is_test = columns["split"] == "test"
        protocols["split"] = [(np.flatnonzero(~is_test), np.flatnonzero(is_test))]
    for key in ("group", "fold"):
        if key in columns:
            protocols["grouped"] = list(LeaveOneGroupOut().split(rows, groups=columns[key]))
    boxes: list = [None] * len(rows)
    if "x0" in columns:
        corners = np.column_stack([columns[key] for key in ("x0", "y0", "x1", "y1")])
        boxes = list(map(tuple, corners.astype(int).tolist()))
    joints = folder / "joints.npy"
    return Bunch(
        paths=[str(folder / path) for path in columns["path"]],
        y=columns["label"],
        boxes=boxes,
        joints=np.load(joints) if joints.exists() else None,
        columns=columns,
        protocols=protocols,
    )


def score(
    y: np.ndarray, splits: Splits, fit_predict: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> float:
    """Return the balanced accuracy in percent of all splits' test predictions together."""
    truth, predicted = [], []
    for train, test in splits:
        truth.extend(y[test])
        predicted.extend(fit_predict(train, test))
    return 100 * balanced_accuracy_score(truth, predicted)


def peak_memory() -> float:
    """Return the most memory that this process has held, in GB."""
    if sys.platform == "linux":  # There, getrusage includes the peak of the parent process.
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9
