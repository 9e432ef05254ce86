"""What passes from `MotionEnergyTransformer` to the next step."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from skaction.io._samples import PixelBox
from skaction.motion._packed import SpilledArray, Spool
from skaction.motion._settings import Settings


@dataclass(frozen=True, eq=False, repr=False)
class FieldLayout:
    """What the columns of a field stand for. All fields of one transformer share one.

    Attributes
    ----------
    names : tuple of str
        The columns.
    groups : tuple of int
        Where each run of related columns begins, followed by where the last one ends. Any
        columns after that, the position, belong to every group.
    mirror_columns, mirror_signs : ndarray of shape (n_features,)
        The mirrored clip has the measures ``measures[:, mirror_columns] * mirror_signs``.
    units : ndarray of shape (n_features,) or None
        In a compact field, each column is a whole multiple of its unit.
    settings : object
        The transformer's parameters that all this follows from.
    """

    names: tuple[str, ...]
    groups: tuple[int, ...]
    mirror_columns: np.ndarray
    mirror_signs: np.ndarray
    units: np.ndarray | None
    settings: Settings

    def __repr__(self) -> str:
        return f"FieldLayout({len(self.names)} columns, {self.fingerprint})"

    @property
    def fingerprint(self) -> str:
        """Differs between transformers whose measures are not interchangeable."""
        return f"a field with {self.settings}"

    def mirror(self, measures: np.ndarray) -> np.ndarray:
        """Return the measures that the same points have in the mirrored clip."""
        return measures.take(self.mirror_columns, axis=1) * self.mirror_signs.astype(measures.dtype)

    def unpack(self, measures: np.ndarray) -> np.ndarray:
        """Return measures as `float32`, whether they are that or compact."""
        if measures.dtype == np.int8:
            return measures * self.units
        return np.ascontiguousarray(measures, np.float32)


class Origin(NamedTuple):
    """Which stretch of which video a field describes."""

    video: int  # A digest of the path, or of the pixels.
    start: float
    stop: float


class Appearance(NamedTuple):
    """Vectors that sum up some pictures, joined, and their lengths."""

    vector: np.ndarray | SpilledArray
    sizes: tuple[int, ...]


class MotionField:
    """One clip as `MotionEnergyTransformer` sees it: a sample of its moving points.

    Attributes
    ----------
    box : tuple of 4 ints
        ``(x0, y0, x1, y1)``: the source pixels that were analysed.
    activity : float
        The motion energy at the liveliest place of a frame, as a median over the points.
    layout : FieldLayout
        The names of the columns, and the map that mirrors them.
    origin : tuple or None
        A digest of the video, and the seconds at which the clip starts and stops. By this the
        classifier knows the windows of one interval.
    appearance : tuple or None
        The `vector` of what the clip looks like, and the `sizes` of its parts. It is `None` if
        the transformer has no `appearance`, or the clip is blank.
    """

    def __init__(
        self,
        measures: np.ndarray,
        points: np.ndarray,
        box: PixelBox,
        activity: float,
        layout: FieldLayout,
        origin: Origin | None = None,
        appearance: Appearance | None = None,
    ) -> None:
        self._measures: np.ndarray | SpilledArray = measures
        self._points: np.ndarray | SpilledArray = points
        self.box = box
        self.activity = activity
        self.layout = layout
        self.origin = origin
        self.appearance = appearance

    def __repr__(self) -> str:
        return f"MotionField(measures of shape {self._measures.shape}, box={self.box})"

    @property
    def n_points(self) -> int:
        """The number of points. There are none if nothing moves."""
        return len(self._measures)

    @property
    def measures(self) -> np.ndarray:
        """The motion at and around each point, of shape (n_points, n_features)."""
        return self.layout.unpack(np.asarray(self._measures))

    @property
    def stored_measures(self) -> np.ndarray:
        """The `measures` as multiples of the layout's `units`, if it has any."""
        measures = np.asarray(self._measures)
        if self.layout.units is None or measures.dtype == np.int8:
            return measures
        return measures / self.layout.units

    @property
    def points(self) -> np.ndarray:
        """Each point's ``(t, y, x)`` in the source's seconds and pixels, in order of time."""
        return np.asarray(self._points)

    def move_to(self, spool: Spool) -> Self:
        """Hand the large arrays to `spool`, which may write them to a temporary file."""
        self._measures = spool.hold(np.asarray(self._measures))
        self._points = spool.hold(np.asarray(self._points))
        if self.appearance is not None:
            vector = spool.hold(np.asarray(self.appearance.vector))
            self.appearance = self.appearance._replace(vector=vector)
        return self
