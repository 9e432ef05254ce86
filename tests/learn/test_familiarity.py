import numpy as np
import pytest

from skaction._learn.familiarity import LeftOut, rejection_threshold, with_unknown


def test_the_threshold_rejects_the_wanted_share():
    familiarity = np.append(np.arange(101.0), np.nan)
    left_out = LeftOut(np.zeros(102, int), np.ones((102, 2)), familiarity, np.zeros(102, bool))
    assert rejection_threshold(left_out, 0.05) == 5
    assert rejection_threshold(None, 0) == -np.inf
    with pytest.raises(ValueError, match="Fit it again"):
        rejection_threshold(None, 0.05)


def test_unknown_fits_beside_any_label():
    is_unknown = np.array([False, True])
    assert with_unknown(np.array(["a", "b"]), is_unknown).tolist() == ["a", "unknown"]
    assert with_unknown(np.array([1, 2]), is_unknown).tolist() == [1, "unknown"]
