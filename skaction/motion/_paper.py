"""The parameters that make the two estimators the method of Chomat and Crowley (1999)."""

from typing import Any

TRANSFORMER: dict[str, Any] = {
    "measure": "ratio",
    "context": (),
    "cell_size": 1,
    "step": 1,
    "max_points": 40_000,
}
CLASSIFIER: dict[str, Any] = {
    "cells": "grid",
    "bins": 6,
    "pooling": "mean",
    "alpha": 1.0,
    "mirror": False,
}
