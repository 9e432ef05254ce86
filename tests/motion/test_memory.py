import pickle
import tracemalloc

import numpy as np
from numpy.testing import assert_array_equal
from sklearn.base import clone

from skaction.motion import _packed


def peak_of(function, *arguments):
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_past_its_budget_a_call_needs_little_memory_for_each_clip(
    video_model, gestures, monkeypatch
):
    monkeypatch.setattr(_packed, "MEMORY_BUDGET", 2**20)
    few, many = list(gestures.data), list(gestures.data) * 6
    video_model.predict(few)
    more = peak_of(video_model.predict, many) - peak_of(video_model.predict, few)
    assert more / 100 < 10_000

    fit, y = clone(video_model).set_params(histogrambayesclassifier__n_trees=2).fit, gestures.target
    more = peak_of(fit, many, np.tile(y, 6)) - peak_of(fit, few, y)
    assert more / 100 < 200_000  # A field takes 700,000.


def test_fields_in_the_temporary_file_are_the_same(video_model, gestures, monkeypatch):
    held = video_model[0].transform(gestures.data[:4])
    monkeypatch.setattr(_packed, "MEMORY_BUDGET", 0)
    spilled = video_model[0].transform(gestures.data[:4])
    for fields in (spilled, pickle.loads(pickle.dumps(spilled))):
        for field, expected in zip(fields, held, strict=True):
            assert_array_equal(field.measures, expected.measures)
            assert_array_equal(field.points, expected.points)
