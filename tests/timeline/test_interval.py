import copy
import pickle

import pandas as pd
import pytest

from skaction.timeline import Interval
from skaction.timeline._interval import check_intervals

ANN = Interval("lab.mp4", 1.0, 2.0, "wave", subject="Ann", box=(0.0, 0.0, 9.0, 9.0))


def test_an_interval_with_a_subject_is_still_five_values():
    assert tuple(ANN) == ("lab.mp4", 1.0, 2.0, "wave", None)
    assert list(pd.DataFrame([ANN]).columns) == ["video", "start", "stop", "label", "score"]
    assert Interval._make(ANN).subject is None


def test_the_subject_tells_intervals_apart():
    bob = ANN._replace(subject="Bob")
    assert bob != ANN
    assert len({ANN, bob, ANN._replace()}) == 2
    assert "subject='Bob'" in repr(bob)
    with pytest.raises(AttributeError):
        ANN.subject = "Bob"


def test_copies_keep_the_subject_and_the_box():
    assert pickle.loads(pickle.dumps(ANN)) == copy.deepcopy(ANN) == ANN
    assert check_intervals([ANN]) == check_intervals(pd.DataFrame([ANN._asdict()])) == [ANN]
