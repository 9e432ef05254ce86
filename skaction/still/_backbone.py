"""Dense features from a pretrained vision transformer."""

import os
import threading
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from skaction.still._features import Description, pool

_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}
_loading = threading.Lock()


@lru_cache(maxsize=2)
def _load(name: str) -> tuple[Any, np.ndarray, np.ndarray]:
    """Return the network, and the mean and spread of the grey levels it expects."""
    try:
        import torch
        from transformers import AutoModel, ImageProcessingMixin
    except ImportError as error:
        raise ImportError(
            "BackboneFeatures needs torch and transformers: pip install 'skaction[backbone]'."
        ) from error

    # The name may come from a saved model, so neither remote code nor a pickle is loaded.
    network = AutoModel.from_pretrained(
        name, trust_remote_code=False, use_safetensors=True, dtype=torch.float32
    ).eval()
    if not isinstance(getattr(network.config, "patch_size", None), int):
        raise ValueError(f"{name!r} is not a vision transformer with square patches.")
    settings = _IMAGENET
    if not os.path.isdir(name) or os.path.exists(os.path.join(name, "preprocessor_config.json")):
        settings = settings | ImageProcessingMixin.get_image_processor_dict(name)[0]
    mean, spread = (255 * np.array(settings[key], dtype=np.float32) for key in _IMAGENET)
    return network, mean, spread


class BackboneFeatures(BaseEstimator):
    """A pretrained vision transformer's patch tokens, for ``PoseletBank(features=...)``.

    Poselets sit on the patch tokens. The whole image is described by the class token and
    by the patch tokens averaged over three bands. This needs the `backbone` extra.

    The network is loaded on first use and shared within the process. It is no part of
    the estimator: a saved model holds only the name and the size.

    Parameters
    ----------
    name : str or Path, default="facebook/dinov2-small"
        A model on the Hugging Face hub, or a folder, with weights as safetensors.
    size : tuple of 2 ints, default=(168, 252)
        (width, height) to which each person is stretched; best a multiple of the
        network's patch. Time grows a little faster than the area.

    Examples
    --------
    >>> from skaction import PoseletBank
    >>> from skaction.still import BackboneFeatures
    >>> PoseletBank(features=BackboneFeatures("facebook/dinov2-small"))
    PoseletBank(features=BackboneFeatures())
    """

    # With mirror="auto", each picture goes through the network once.
    expensive = True

    def __init__(
        self, name: Any = "facebook/dinov2-small", *, size: tuple[int, int] = (168, 252)
    ) -> None:
        self.name = name
        self.size = size

    def load(self) -> tuple[Any, np.ndarray, np.ndarray]:
        """Return the network and its input's mean and spread, downloading it if need be."""
        with _loading:
            return _load(os.fspath(self.name))

    def describe(self, image: np.ndarray) -> Description:
        """Return the map (rows, columns, channels) and the vectors of the whole image."""
        network, mean, spread = self.load()
        import torch

        pixels = torch.from_numpy(((image - mean) / spread).transpose(2, 0, 1)[None])
        with torch.inference_mode():
            output = network(pixel_values=pixels, interpolate_pos_encoding=True)
        tokens = output.last_hidden_state[0].numpy()
        rows, columns = (side // network.config.patch_size for side in image.shape[:2])
        dense = tokens[-rows * columns :].reshape(rows, columns, -1)
        middle = dense[:, columns // 6 : columns - columns // 6]
        return dense, [tokens[0], pool(middle, 3, 1)]

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """Return the map (rows, columns, channels) of an RGB picture."""
        return self.describe(image)[0]
