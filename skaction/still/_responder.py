"""The fitted path from one person to their scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skaction.io import Person
from skaction.still._detectors import score_maps
from skaction.still._training import project
from skaction.still._views import crop_with_context, make_view
from skaction.still._whole_image import WholeImageModel


@dataclass(frozen=True, eq=False)
class Responder:
    """All that a worker needs to turn one person into a response."""

    features: Any
    size: tuple[int, int]
    context: float
    shape: tuple[int, ...]
    projection: tuple | None
    templates: list[np.ndarray]
    biases: np.ndarray
    whole_image: WholeImageModel

    def __call__(self, person: Person) -> tuple[np.ndarray, np.ndarray, Any]:
        crop = crop_with_context(person, self.size, self.context)
        view = make_view(self.features, crop.pixels)
        if view.dense.shape != self.shape:
            raise ValueError(f"The features have the shape {view.dense.shape}, not {self.shape}.")
        maps = score_maps(project(view.dense, self.projection), self.templates, self.biases)
        return maps, self.whole_image.scores(view.descriptor), crop.box
