"""From samples to features: a look at each scene, and a closer one at its person."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from skaction._parallel import Result, in_batches, map_tasks
from skaction._state import State, StoredState
from skaction.features._base import FeaturesLike, View, as_features, make_view
from skaction.io import Crop, Person
from skaction.io._samples import naming_sample
from skaction.still._canvas import (
    MAX_ZOOM,
    Box,
    Canvas,
    box_within,
    is_blank,
    is_grey,
    log_aspect,
    widened,
)
from skaction.still._locator import PersonLocator

# A network's rounding depends on the batch, so batches do not depend on the number of workers.
BATCH_SIZE = 4
_CLOSE_UP_MARGIN = 0.1  # Added on each side of a person who was only located.


class Sample(NamedTuple):
    """A person, and their place in `X` for messages."""

    number: int
    person: Person


def map_batches(
    function: Callable[[Sequence[Sample]], list[Result]],
    samples: Sequence[Sample],
    n_jobs: int | None,
    verbose: int = 0,
    description: str = "",
    prefer: str = "threads",
) -> list[Result]:
    """Apply a function of a batch to all samples, and return one result for each."""
    run = partial(map_tasks, n_jobs=n_jobs, verbose=verbose, description=description, prefer=prefer)
    return list(chain.from_iterable(run(function, in_batches(samples, BATCH_SIZE))))


def numbered(people: Sequence[Person]) -> list[Sample]:
    """Give each person their place in `X`."""
    return [Sample(number, person) for number, person in enumerate(people)]


def check_same_shapes(views_of_samples: list[list[View]], numbers: Sequence[int]) -> None:
    """Refuse features whose shape changes from picture to picture."""
    expected = views_of_samples[0][0].dense.shape, views_of_samples[0][0].sizes
    for i, views in zip(numbers, views_of_samples, strict=True):
        for view in views:
            if (found := (view.dense.shape, view.sizes)) != expected:
                raise ValueError(
                    f"Sample {i}: the features have the shapes {found}, not {expected}."
                )


@dataclass(frozen=True, eq=False, kw_only=True)
class Sighting:
    """The looks at one sample and their features: the close-up, if any, and last the scene."""

    extent: Box  # All that the sample stands for, blank borders included.
    person_box: Box | None  # As the user gave it, or as it was singled out.
    looks: list[Crop]
    views: list[View]
    is_grey: bool
    is_blank: bool

    @property
    def descriptor(self) -> np.ndarray:
        """The whole-image vectors of all looks, joined."""
        return np.concatenate([view.descriptor for view in self.views])

    @property
    def sizes(self) -> list[int]:
        """The lengths of the vectors in `descriptor`."""
        return [size for view in self.views for size in view.sizes]


@dataclass(frozen=True, eq=False, kw_only=True)
class PersonReader:
    """Decides where to look, and has the features describe it."""

    features: FeaturesLike
    context: float
    trims_borders: bool = False
    locator: PersonLocator | None = None  # With one, there is a close-up too.
    # If the training photos had boxes, their mean `log_aspect`. A photo without one then gets one.
    box_aspect: float | None = None
    map_shape: tuple[int, ...] | None = None  # What the features must give, once that is known.

    @property
    def size(self) -> tuple[int, int]:
        width, height = as_features(self.features).size
        return int(width), int(height)

    def canvas(self, sample: Sample) -> Canvas:
        """Decode a sample."""
        zoom = MAX_ZOOM if self.trims_borders or self.locator is not None else 1
        with naming_sample(*sample):
            return Canvas.read(sample.person, self.size, self.context, zoom)

    def scene(self, canvas: Canvas) -> Crop:
        """Return the widest look."""
        if self.trims_borders and canvas.person_box is None:
            return canvas.look_at(canvas.without_borders(), self.size)
        return canvas.look_at(canvas.crop.box, self.size)

    def describe(self, samples: Sequence[Sample], pictures: list[np.ndarray]) -> list[View]:
        """Return the checked features of one picture for each sample."""
        features = as_features(self.features)
        try:
            descriptions = features.describe_batch([picture.copy() for picture in pictures])
        except (ValueError, OSError):
            for sample, picture in zip(samples, pictures, strict=True):  # Find whose fault it is.
                with naming_sample(*sample):
                    features.describe(picture.copy())
            raise
        views = []
        for sample, description in zip(samples, descriptions, strict=True):
            with naming_sample(*sample):
                view = make_view(description)
                if self.map_shape not in (None, view.dense.shape):
                    raise ValueError(
                        f"The features have the shape {view.dense.shape}, not {self.map_shape}."
                    )
            views.append(view)
        return views

    def describe_mirror_images(self, pictures: list[np.ndarray], views: list[View]) -> list[View]:
        """Return the features of the mirror images of pictures that have these views."""
        descriptions = [(view.dense, view.split(view.descriptor)) for view in views]
        mirrored = as_features(self.features).describe_mirror_images(pictures, descriptions)
        return [make_view(description) for description in mirrored]

    def _close_up(self, canvas: Canvas, scene: Crop, view: View, locator: PersonLocator) -> Crop:
        box = canvas.person_box
        if box is None:
            box = widened(box_within(locator(view.dense), scene.box), _CLOSE_UP_MARGIN, scene.box)
        return canvas.look_at(box, self.size)

    def _frame_person(self, sample: Sample, canvas: Canvas, scene: Crop) -> tuple[Canvas, Crop]:
        """Give a photo without a box the box and the scene that it would have had in training."""
        if self.locator is None or self.box_aspect is None or canvas.person_box is not None:
            return canvas, scene
        (view,) = self.describe([sample], [scene.pixels])
        shares = self.locator.single_out(view.dense, self.box_aspect - log_aspect(scene.box))
        box = box_within(shares, scene.box)
        scene = canvas.look_at(widened(box, self.context, scene.box), self.size)
        return replace(canvas, person_box=box), scene

    def __call__(self, samples: Sequence[Sample]) -> list[Sighting]:
        canvases, scenes = [], []
        for sample in samples:
            canvas = self.canvas(sample)
            canvas, scene = self._frame_person(sample, canvas, self.scene(canvas))
            canvases.append(canvas)
            scenes.append(scene)
        looks, views = [scenes], [self.describe(samples, [scene.pixels for scene in scenes])]
        if self.locator is not None:
            close_ups = [
                self._close_up(canvas, scene, view, self.locator)
                for canvas, scene, view in zip(canvases, scenes, views[0], strict=True)
            ]
            looks.insert(0, close_ups)
            views.insert(0, self.describe(samples, [close_up.pixels for close_up in close_ups]))
        return [
            Sighting(
                extent=canvas.crop.box,
                person_box=canvas.person_box,
                looks=[batch[i] for batch in looks],
                views=[batch[i] for batch in views],
                is_grey=is_grey(scenes[i].pixels),
                is_blank=is_blank(scenes[i].pixels),
            )
            for i, canvas in enumerate(canvases)
        ]

    def state(self) -> State:
        state = {
            "features": self.features,
            "context": self.context,
            "trims_borders": int(self.trims_borders),
            "box_aspect": self.box_aspect,
        }
        return state if self.locator is None else state | self.locator.state()

    @classmethod
    def restore(cls, state: StoredState, map_shape: tuple[int, ...]) -> "PersonReader":
        features = state.value("features", object)
        as_features(features)
        return cls(
            features=features,  # type: ignore[arg-type]
            context=state.number("context", low=0),
            trims_borders=bool(state.number("trims_borders")),
            locator=PersonLocator.restore(state, map_shape[2]),
            box_aspect=state.number("box_aspect") if "box_aspect" in state else None,
            map_shape=map_shape,
        )
