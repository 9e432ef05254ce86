"""The fitted path from one person to their scores."""

from dataclasses import dataclass

import numpy as np

from skaction._state import State, StoredState
from skaction.features._base import FeaturesLike, as_features
from skaction.io import Person
from skaction.still._detectors import score_maps
from skaction.still._response import PoseletLayout, PoseletResponse
from skaction.still._views import Projection, project, read_views
from skaction.still._whole_image import WholeImageModel


@dataclass(frozen=True, eq=False, kw_only=True)
class PersonScorer:
    """All that a worker needs to turn one person into a response."""

    features: FeaturesLike
    context: float
    n_channels: int  # Of the features' map.
    projection: Projection | None
    templates: list[np.ndarray]  # For each part, (n_poselets, height, width, channels).
    biases: np.ndarray  # (n_poselets, rows, columns)
    whole_image: WholeImageModel
    layout: PoseletLayout

    def __call__(self, person: Person) -> PoseletResponse:
        features = as_features(self.features)
        crop, (view,) = read_views(features, self.context, with_mirror=False, person=person)
        expected = (*self.layout.grid, self.n_channels)
        if view.dense.shape != expected:
            raise ValueError(f"The features have the shape {view.dense.shape}, not {expected}.")
        return PoseletResponse(
            maps=score_maps(project(view.dense, self.projection), self.templates, self.biases),
            action_scores=self.whole_image.scores(view.descriptor),
            box=crop.box,
            layout=self.layout,
        )

    def state(self) -> State:
        state = {"features": self.features, "context": self.context, "biases": self.biases}
        if self.projection is not None:
            state["projection.axes"] = self.projection.axes
            state["projection.offset"] = self.projection.offset
        for part, templates in enumerate(self.templates):
            state[f"templates.{part}"] = templates
        return state | self.whole_image.state() | self.layout.state()

    @classmethod
    def restore(cls, state: StoredState) -> "PersonScorer":
        layout = PoseletLayout.restore(state)
        depth = state.array("templates.0", (None,) * 4, np.float32).shape[3]
        templates = [
            state.array(f"templates.{part}", (n_poselets, None, None, depth), np.float32)
            for part, n_poselets in enumerate(np.diff(layout.part_starts))
        ]
        if any(np.greater(own.shape[1:3], layout.grid).any() for own in templates):
            raise ValueError("a template is larger than the map")
        projection = None
        if "projection.axes" in state:
            projection = Projection(
                axes=state.array("projection.axes", (None, depth), np.float32),
                offset=state.array("projection.offset", (depth,), np.float32),
            )
        features = state.value("features", object)
        as_features(features)
        return cls(
            features=features,  # type: ignore[arg-type]
            context=state.number("context", low=0),
            n_channels=depth if projection is None else len(projection.axes),
            projection=projection,
            templates=templates,
            biases=state.array("biases", (len(layout.poselet_part), *layout.grid), np.float32),
            whole_image=WholeImageModel.restore(state, len(layout.classes)),
            layout=layout,
        )
