import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets."""
    if not os.environ.get("SKACTION_DATA"):
        pytest.skip("SKACTION_DATA is not set to the folder of real data sets")
    return Path(os.environ["SKACTION_DATA"])
