"""Load a pretrained network by a name that may come from a stranger's model file."""

import json
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

_WEIGHTS = "model.safetensors"
_SHARD_INDEX = "model.safetensors.index.json"
_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}


def _one_torch_thread() -> None:
    """torch's threads do not survive a fork, and a child that waits for them hangs."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_one_torch_thread)


def import_torch(user: str, extra: str) -> ModuleType:
    """Return torch, or say which extra `user` needs."""
    try:
        import torch
        import transformers  # noqa: F401
    except ImportError as error:
        raise ImportError(
            f"{user} needs torch and transformers: pip install 'skaction[{extra}]'."
        ) from error
    return torch


def has_fast_bfloat16() -> bool:
    """Tell whether the processor computes in bfloat16 itself."""
    import torch

    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def _find_file(name: str, filename: str) -> str | None:
    """Return the path of one of a network's files, downloading it if need be."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    if os.path.isdir(name):
        path = os.path.join(name, filename)
        return path if os.path.isfile(path) else None
    try:
        return hf_hub_download(name, filename)
    except EntryNotFoundError:
        return None


def _read_weights(name: str) -> dict[str, Any]:
    from safetensors.torch import load_file

    if path := _find_file(name, _WEIGHTS):
        return load_file(path)
    if not (index := _find_file(name, _SHARD_INDEX)):
        raise ValueError(f"{name!r} has no {_WEIGHTS}. Weights in other formats can run code.")
    weights = {}
    for shard in set(json.loads(Path(index).read_bytes())["weight_map"].values()):
        if not (path := _find_file(name, shard)):
            raise ValueError(f"{name!r} lacks the file {shard}.")
        weights.update(load_file(path))
    return weights


def load_network(name: str, architectures: Any) -> Any:
    """Return the network of a hub name or a folder, in float32.

    `architectures` is one of transformers' mappings from a configuration to a model class.

    Given a name, transformers follows the configuration to pickles, adapters and kernels on the
    hub. So it gets only a configuration without those, and weights that were read here.
    """
    import torch
    from transformers import AutoConfig

    config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    if type(config) not in architectures:
        raise ValueError(f"{name!r} is a {config.model_type} network, which cannot serve here.")
    if getattr(config, "quantization_config", None):
        raise ValueError(f"{name!r} is quantised, which needs code from outside transformers.")
    config._attn_implementation = config._experts_implementation = None
    network, report = architectures[type(config)].from_pretrained(
        None,
        config=config,
        state_dict=_read_weights(name),
        dtype=torch.float32,
        output_loading_info=True,
    )
    if missing := [key for key in report["missing_keys"] if "pooler" not in key]:
        raise ValueError(f"{name!r} lacks {len(missing)} of its weights, such as {missing[0]}.")
    return network.eval()


def pixel_statistics(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the spread of the grey levels that a network expects."""
    settings: dict[str, Any] = dict(_IMAGENET)
    if path := _find_file(name, "preprocessor_config.json"):
        settings |= json.loads(Path(path).read_bytes())
    mean, spread = (255 * np.array(settings[key], dtype=np.float32) for key in _IMAGENET)
    return mean, spread
