"""Names for what users may pass."""

import os
from collections.abc import Iterable

import numpy as np
from PIL import Image

from skaction.io import Clip, Person

ClipLike = Clip | str | os.PathLike[str] | np.ndarray
ImageLike = Person | str | os.PathLike[str] | np.ndarray | Image.Image
ClipsLike = Iterable[ClipLike]
ImagesLike = Iterable[ImageLike]
