"""The parameters of `MotionEnergyTransformer` that decide what a measure means."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from numbers import Integral, Real
from typing import Any

from sklearn.utils import check_scalar

from skaction._checks import check_option
from skaction.io import Clip, FrameConverter, FrameReader
from skaction.io._samples import Box
from skaction.io._validation import MIN_SIDE
from skaction.motion._filters import MAX_LEVELS

CONTEXTS = ("space", "time", "shape", "outline", "position", "scale", "size")
USUAL_CONTEXT = ("space", "time", "outline", "position", "size")
MEASURES = ("energy", "bounded", "ratio")
_MAX_ASPECT = 8


@dataclass(frozen=True)
class Settings:
    """Fields with equal settings are interchangeable. Make them with `checked`."""

    height: int
    fps: float
    n_levels: int
    measure: str
    cell_size: int
    step: int
    moving_only: bool
    context: tuple[str, ...]
    causal: bool
    compact: bool
    stabilise: bool
    zoom: bool
    appearance: str  # The kind of features, or nothing.

    @classmethod
    def checked(cls, parameters: Mapping[str, Any]) -> "Settings":
        """Check those of a transformer's parameters that are settings, and return them."""
        check_scalar(parameters["height"], "height", Integral, min_val=MIN_SIDE, max_val=1080)
        check_scalar(parameters["n_levels"], "n_levels", Integral, min_val=1, max_val=MAX_LEVELS)
        check_scalar(parameters["step"], "step", Integral, min_val=1)
        check_option(parameters["measure"], "measure", MEASURES)
        fps, cell_size, context = (parameters[name] for name in ("fps", "cell_size", "context"))
        if not 0 < check_scalar(fps, "fps", Real) <= 1000:
            raise ValueError(f"fps must be above 0 and at most 1000, got {fps}.")
        if cell_size not in (1, 2, 4, 8):
            raise ValueError(f"cell_size must be 1, 2, 4 or 8, got {cell_size!r}.")
        if not isinstance(context, tuple | list):
            raise ValueError(f"context must list some of {CONTEXTS}, got {context!r}.")
        for name in context:
            check_option(name, "Each of context", CONTEXTS)
        for one, other in (("shape", "outline"), ("scale", "size")):
            if one in context and other in context:
                raise ValueError(f"context takes {one!r} or {other!r}, not both.")

        values = {**parameters, "context": [name for name in CONTEXTS if name in context]}
        plain_types: dict[str, Any] = {field.name: field.type for field in fields(cls)}
        return cls(**{name: convert(values[name]) for name, convert in plain_types.items()})

    def __str__(self) -> str:
        return ", ".join(f"{name}={value!r}" for name, value in asdict(self).items())

    @property
    def n_channels(self) -> int:
        """Measures per level."""
        return 8 if self.measure == "energy" else 4

    @property
    def period(self) -> float:
        """Seconds from one analysed frame to the next."""
        return self.step / self.fps

    def frame_size(self, width: int, height: int) -> tuple[int, int]:
        """Return the working (width, height) for a source of this size, in whole cells."""
        unit = max(self.cell_size, 4)
        scale = min(self.height / height, _MAX_ASPECT * self.height / width)
        width, height = (unit * round(max(scale * n, MIN_SIDE) / unit) for n in (width, height))
        return width, height

    def read(self, clip: Clip, n_threads: int = 1) -> FrameReader:
        """Return the frames of a clip at the working size and rate."""
        return FrameReader(
            clip,
            self.frame_size,
            self.fps,
            min_side=MIN_SIDE,
            threads=n_threads,
            stretch=self.stabilise,
            quick=self.compact,
        )

    def converter(self, box: Box | None = None) -> FrameConverter:
        """Return what `read` applies to each frame, for frames that are pushed."""
        return FrameConverter(
            self.frame_size, box, min_side=MIN_SIDE, stretch=self.stabilise, quick=self.compact
        )
