"""Dense features from a pretrained vision network."""

import inspect
import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from skaction._state import State, StoredState
from skaction.features._base import Description, Features, pool, pooled_evidence
from skaction.features._network import (
    import_torch,
    load_network,
    pixel_statistics,
    shared_network,
)

_MAX_EXTRA_TOKENS = 16  # Class and register tokens, which precede those of the patches.
_SAME_WEIGHTS = 1e-3  # Largest relative change of the signature that rounding explains.
_BANDS = (3, 1)


def _middle_columns(dense: np.ndarray) -> slice:
    margin = dense.shape[1] // 6
    return slice(margin, dense.shape[1] - margin)


class _Backbone:
    """A network that has shown that it gives a map of a picture.

    Attributes
    ----------
    signature : ndarray
        What it makes of a test card. It tells one set of weights from another, however they
        were stored.
    """

    def __init__(self, name: str, is_bfloat16: bool) -> None:
        torch = import_torch("BackboneFeatures", "backbone")
        from transformers import MODEL_MAPPING

        self.network = load_network(name, MODEL_MAPPING)
        self.mean, self.spread = pixel_statistics(name)
        self._dtype = torch.float32
        self._options = {}
        if "interpolate_pos_encoding" in inspect.signature(self.network.forward).parameters:
            self._options["interpolate_pos_encoding"] = True
        try:
            self.signature = self._try_test_card()
        except Exception as error:  # A network of another kind fails in its own way.
            raise ValueError(
                f"{name!r}, a {self.network.config.model_type} network, cannot serve as "
                f"features: {error} Use a vision transformer such as facebook/dinov2-small, or "
                "a convolutional network."
            ) from error
        if is_bfloat16:
            self._dtype = torch.bfloat16
            self.network.to(self._dtype)

    def _try_test_card(self) -> np.ndarray:
        y, x, channel = np.indices((96, 64, 3))
        card = ((3 * x + 80 * channel) * (y // 8 + 1) % 256).astype(np.uint8)
        maps, summaries = self.run(np.stack([card, card]))
        if not np.allclose(maps[0], maps[1], atol=1e-3 * np.abs(maps).max()):
            raise ValueError("It masks or shuffles its patches at random.")
        return np.concatenate([summaries[0], maps[0].mean(axis=(0, 1))])

    def run(self, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the maps (n, rows, columns, channels) and a summary (n, channels) of each."""
        import torch

        pixels = torch.from_numpy(((images - self.mean) / self.spread).transpose(0, 3, 1, 2))
        with torch.inference_mode():
            output = self.network(pixel_values=pixels.to(self._dtype), **self._options)
        states = output.last_hidden_state.float().numpy()
        if states.ndim == 4:  # A convolutional network.
            return states.transpose(0, 2, 3, 1), states.mean(axis=(2, 3))
        rows, columns = (side // self.network.config.patch_size for side in images.shape[1:3])
        n_extra = states.shape[1] - rows * columns
        if not 0 <= n_extra <= _MAX_EXTRA_TOKENS:
            raise ValueError("It does not give one token for each patch.")
        maps = states[:, n_extra:].reshape(len(states), rows, columns, -1)
        return maps, states[:, 0] if n_extra else states.mean(axis=1)


class BackboneFeatures(Features):
    """The features of a pretrained vision transformer or convolutional network.

    The map is that of the patch tokens, or of the last layer. The whole image is described by
    the class token and by the map averaged over three bands. This needs the `backbone` extra.

    The network is loaded on first use and shared within the process. It is no part of the
    estimator: a saved model holds its name and a signature, and refuses other weights.

    Parameters
    ----------
    name : str or Path, default="facebook/dinov2-small"
        A model on the Hugging Face hub, or a folder, with weights as safetensors.
    size : tuple of 2 ints, default=(168, 252)
        (width, height) to which each person is stretched; best a multiple of the
        network's patch. Time grows a little faster than the area. Video uses a square of the
        shorter side.
    precision : {"auto", "float32"}, default="auto"
        "auto" computes in bfloat16 on a processor that has it, which is about three times as
        fast and changes the features by a few parts in a hundred.

    Attributes
    ----------
    signature_ : ndarray
        The network's response to a test card when the features were fitted.

    See Also
    --------
    PatchFeatures : Features that need no download.

    References
    ----------
    M. Oquab and others, "DINOv2: Learning robust visual features without supervision", 2023.

    Examples
    --------
    >>> from skaction import BackboneFeatures, PoseletBank
    >>> PoseletBank(features=BackboneFeatures("facebook/dinov2-small"))
    PoseletBank(features=BackboneFeatures())
    """

    expensive = takes_any_shape = True
    vector_weights = (1.0, 0.2)

    def __init__(
        self,
        name: str | os.PathLike[str] = "facebook/dinov2-small",
        *,
        size: tuple[int, int] = (168, 252),
        precision: str = "auto",
    ) -> None:
        self.name = name
        self.size = size
        self.precision = precision

    def _backbone(self) -> _Backbone:
        import_torch("BackboneFeatures", "backbone")
        backbone = shared_network(_Backbone, self.name, self.precision)
        expected = getattr(self, "signature_", backbone.signature)
        is_same = expected.shape == backbone.signature.shape and bool(
            np.linalg.norm(backbone.signature - expected)
            <= _SAME_WEIGHTS * np.linalg.norm(expected)
        )
        if not is_same:
            raise ValueError(
                f"The weights of {os.fspath(self.name)!r} are not those that this model was "
                "fitted with. Put the original network back, or fit the model again."
            )
        return backbone

    def load(self) -> tuple[Any, np.ndarray, np.ndarray]:
        """Return the network and its input's mean and spread, downloading it if need be."""
        backbone = self._backbone()
        return backbone.network, backbone.mean, backbone.spread

    def fit(self, images: Sequence[np.ndarray], random_state: int | None = None) -> Self:
        """Note which weights the network has. Nothing is learned from the pictures."""
        self.__dict__.pop("signature_", None)
        self.signature_ = self._backbone().signature
        return self

    def describe(self, image: np.ndarray) -> Description:
        """Return the map (rows, columns, channels) and the vectors of the whole image."""
        return self.describe_batch([image])[0]

    def describe_batch(self, images: Sequence[np.ndarray]) -> list[Description]:
        """Describe several pictures of one size, in one pass through the network."""
        maps, summaries = self._backbone().run(np.stack(images))
        return [
            (dense, [summary, pool(dense[:, _middle_columns(dense)], *_BANDS)])
            for dense, summary in zip(maps, summaries, strict=True)
        ]

    def place_evidence(
        self, image: np.ndarray, weights: list[np.ndarray], means: list[np.ndarray]
    ) -> list[np.ndarray]:
        """Trace a weighted sum of the vectors back to the cells of the map.

        A class token has no place. Its evidence goes to the patches that its weights favour.
        """
        dense = self(image)
        middle = _middle_columns(dense)
        evidence = pooled_evidence(dense, (1, 1), weights[0], means[0])
        evidence[:, middle] += pooled_evidence(dense[:, middle], _BANDS, weights[1], means[1])
        return [evidence]

    def __skaction_state__(self) -> State:
        return {"signature": self.signature_} if hasattr(self, "signature_") else {}

    def __skaction_restore__(self, state: StoredState) -> None:
        self.signature_ = state.array("signature", (None,), np.float32)
