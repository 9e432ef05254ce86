"""Floors well under the benchmarks' figures, which catch a system that has stopped working."""

import csv

import numpy as np
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score

from skaction import presets


def read(folder):
    with open(folder / "labels.csv") as file:
        rows = list(csv.DictReader(file))
    columns = {key: np.array([row[key] for row in rows]) for key in rows[0]}
    return np.array([str(folder / path) for path in columns["path"]]), columns


def test_unseen_people_in_weizmann(data, video_model):
    X, columns = read(data / "weizmann")
    y, is_test = columns["label"], np.isin(columns["group"], np.unique(columns["group"])[:3])
    for model, floor in ((clone(video_model), 0.9), (presets.chomat1999(random_state=0), 0.65)):
        assert model.fit(X[~is_test], y[~is_test]).score(X[is_test], y[is_test]) >= floor


def test_lsp_without_joints(data, still_model):
    X, columns = read(data / "lsp")
    y, is_test = columns["label"], columns["split"] == "test"
    model = clone(still_model).fit(X[~is_test], y[~is_test])
    assert balanced_accuracy_score(y[is_test], model.predict(X[is_test])) >= 0.75
