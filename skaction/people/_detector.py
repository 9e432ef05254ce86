"""Find people in one picture, with a pretrained network or any callable."""

import os
from collections.abc import Callable
from numbers import Integral, Real
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from skaction._types import ImageLike
from skaction.features._network import (
    import_torch,
    load_network,
    pixel_statistics,
    preprocessing,
    shared_network,
)
from skaction.io import read_image
from skaction.people._boxes import around, sizes, without_repeats

if TYPE_CHECKING:
    import torch

#: From an RGB picture to boxes (n, 4) in its pixels, and scores (n,).
Detector = Callable[[np.ndarray], tuple[ArrayLike, ArrayLike]]

_STRIDE = 32  # Feature pyramids need sides that are multiples of this.
_MAX_ASPECT = 3  # A panorama is scaled by its longer side.
# Networks with a class for "nothing" are surer of themselves than those that score each class.
_SOFTMAX_THRESHOLD, _SIGMOID_THRESHOLD = 0.9, 0.4


def check_detector(detector: Detector) -> Detector:
    """Refuse what cannot be called with a picture."""
    if not callable(detector) or isinstance(detector, type):
        raise TypeError(
            "A detector is a PersonDetector(), or another callable from a picture to boxes and "
            f"scores, got {detector!r}."
        )
    return detector


def detect(detector: Detector, picture: np.ndarray, min_score: float) -> np.ndarray:
    """Return the boxes that a detector finds: checked, within the picture, and best first."""
    result = detector(picture)
    if isinstance(detector, PersonDetector):
        min_score = 0.0  # It has applied its own threshold.
    try:
        boxes, scores = (np.asarray(part, dtype=float) for part in result)
    except (TypeError, ValueError) as error:
        raise ValueError(f"A detector must return boxes and scores, got {result!r}.") from error
    if boxes.size == scores.size == 0:
        return np.empty((0, 4))
    if scores.ndim != 1 or boxes.shape != (len(scores), 4):
        raise ValueError(
            "A detector must return boxes of shape (n, 4) and scores of shape (n,), got "
            f"{boxes.shape} and {scores.shape}."
        )
    if not (np.isfinite(boxes).all() and np.isfinite(scores).all()) or (sizes(boxes) < 0).any():
        raise ValueError(
            "A detector must return finite scores, and boxes as (x0, y0, x1, y1) with x0 < x1 "
            f"and y0 < y1, got {boxes.tolist()} and {scores.tolist()}."
        )
    if boxes.max() <= 1 and boxes.min() >= 0 and sizes(boxes).all():
        raise ValueError("A detector must return boxes in pixels, not in shares of the picture.")
    return _best_boxes(boxes, scores, picture, min_score)[0]


def _best_boxes(
    boxes: np.ndarray, scores: np.ndarray, picture: np.ndarray, min_score: float
) -> tuple[np.ndarray, np.ndarray]:
    height, width = picture.shape[:2]
    boxes = boxes.clip(0, [width, height, width, height])
    is_usable = (scores >= min_score) & (sizes(boxes) >= 1).all(axis=1)
    boxes, scores = boxes[is_usable], scores[is_usable]
    kept = without_repeats(boxes, scores)
    return boxes[kept], scores[kept]


def _fold_batch_norms(network: "torch.nn.Module") -> None:
    """Merge each normalisation of a ResNet into its convolution, which nearly halves the time."""
    import torch

    for layer in list(network.modules()):
        convolution = getattr(layer, "convolution", None)
        norm = getattr(layer, "normalization", None)
        if isinstance(convolution, torch.nn.Conv2d) and hasattr(norm, "running_var"):
            assert norm is not None
            convolution.weight, convolution.bias = torch.nn.utils.fuse_conv_bn_weights(
                convolution.weight,
                convolution.bias,
                norm.running_mean,
                norm.running_var,
                getattr(norm, "eps", 1e-5),
                norm.weight,
                norm.bias,
            )
            layer.normalization = torch.nn.Identity()


class _Network:
    """A detection network, ready to run."""

    def __init__(self, name: str, is_bfloat16: bool) -> None:
        import torch
        from transformers import MODEL_FOR_OBJECT_DETECTION_MAPPING

        self.network = load_network(name, MODEL_FOR_OBJECT_DETECTION_MAPPING)
        self.labels = {int(i): label for i, label in self.network.config.id2label.items()}
        settings = preprocessing(name)
        if settings.get("do_normalize", True):
            self.mean, self.spread = pixel_statistics(name)
        else:
            self.mean, self.spread = np.zeros(3, np.float32), np.full(3, 255, np.float32)
        size = settings.get("size")
        is_fixed = isinstance(size, dict) and "width" in size and "height" in size
        self.fixed_size = (int(size["width"]), int(size["height"])) if is_fixed else None  # type: ignore[index]
        self.dtype = torch.bfloat16 if is_bfloat16 else torch.float32
        _fold_batch_norms(self.network)
        self.network.to(self.dtype, memory_format=torch.channels_last)

    def run(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Return boxes in shares of the picture, each class's scores, and a fitting threshold."""
        import torch

        pixels = torch.from_numpy(((picture - self.mean) / self.spread)[None].transpose(0, 3, 1, 2))
        with torch.inference_mode():
            output = self.network(pixel_values=pixels.to(self.dtype))
        logits, places = output.logits[0].float(), output.pred_boxes[0].double().numpy()
        boxes = around(places[:, :2], places[:, 2:])
        if logits.shape[1] > len(self.labels):
            return boxes, logits.softmax(dim=1).numpy(), _SOFTMAX_THRESHOLD
        return boxes, logits.sigmoid().numpy(), _SIGMOID_THRESHOLD


class PersonDetector(BaseEstimator):
    """A pretrained network that finds people in a picture. It needs the `people` extra.

    Call it with a picture for boxes and scores. The network is loaded on first use and shared
    within the process. Only its configuration and its safetensors are read, and no code.

    Parameters
    ----------
    name : str or Path, default="facebook/detr-resnet-50"
        A model on the Hugging Face hub, or a folder, of an architecture that transformers'
        ``AutoModelForObjectDetection`` knows, such as DETR, RT-DETR or YOLOS.
    label : str, default="person"
        The network's class to look for, such as "dog".
    threshold : float, default=None
        The score that a box needs. `None` is 0.9 for a network that has a class for "nothing",
        such as DETR and YOLOS, and 0.4 for one that scores each class by itself.
    size : int, default=480
        Pixels to which the shorter side of a picture is scaled. Raise it for people who are less
        than a tenth of the picture's height; time grows with its square. A network that was made
        for one size only gets that size.
    precision : {"auto", "float32"}, default="auto"
        "auto" computes in bfloat16 on a processor that has it, which is nearly three times as
        fast and moves a box by about a pixel.

    See Also
    --------
    track_people : Follow people through a video.
    find_people : The people in photos, as samples.

    References
    ----------
    N. Carion and others, "End-to-end object detection with transformers", ECCV 2020.

    Examples
    --------
    >>> from skaction.people import PersonDetector
    >>> PersonDetector(label="dog", size=640)
    PersonDetector(label='dog', size=640)
    """

    def __init__(
        self,
        name: str | os.PathLike[str] = "facebook/detr-resnet-50",
        *,
        label: str = "person",
        threshold: float | None = None,
        size: int = 480,
        precision: str = "auto",
    ) -> None:
        self.name = name
        self.label = label
        self.threshold = threshold
        self.size = size
        self.precision = precision

    def _network(self) -> _Network:
        check_scalar(self.size, "size", Integral, min_val=_STRIDE, max_val=2160)
        if (
            self.threshold is not None
            and not 0 <= check_scalar(self.threshold, "threshold", Real) <= 1
        ):
            raise ValueError(f"threshold must be from 0 to 1, got {self.threshold}.")
        import_torch("PersonDetector", "people")
        return shared_network(_Network, self.name, self.precision)

    def _class_index(self, network: _Network) -> int:
        for index, label in network.labels.items():
            if label.casefold() == str(self.label).casefold():
                return index
        raise ValueError(
            f"{os.fspath(self.name)!r} has no class {self.label!r}. Choose with label= among "
            f"{sorted(set(network.labels.values()))}."
        )

    def _input_size(self, width: int, height: int) -> tuple[int, int]:
        scale = self.size / max(min(width, height), max(width, height) / _MAX_ASPECT)
        width, height = (_STRIDE * max(round(scale * n / _STRIDE), 1) for n in (width, height))
        return width, height

    def __call__(self, picture: ImageLike) -> tuple[np.ndarray, np.ndarray]:
        """Find the people in a picture.

        Parameters
        ----------
        picture : str, Path, ndarray or PIL image
            The picture.

        Returns
        -------
        boxes : ndarray of shape (n, 4)
            ``(x0, y0, x1, y1)`` in its pixels, one for each person.
        scores : ndarray of shape (n,)
            From 0 to 1, highest first.
        """
        network = self._network()
        index = self._class_index(network)
        pixels = read_image(picture)
        height, width = pixels.shape[:2]
        size = network.fixed_size or self._input_size(width, height)
        scaled = Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR)
        boxes, scores, usual_threshold = network.run(np.asarray(scaled))
        threshold = usual_threshold if self.threshold is None else self.threshold
        boxes = boxes * [width, height, width, height]
        return _best_boxes(boxes, scores[:, index].astype(float), pixels, threshold)
