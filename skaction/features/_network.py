"""Load a pretrained network by a name that may come from a stranger's model file."""

import json
import os
import re
import sys
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from skaction._cache import file_stamp
from skaction._checks import check_option

Network = TypeVar("Network")

_WEIGHTS = "model.safetensors"
_SHARD_INDEX = "model.safetensors.index.json"
_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}

# timm's plain ResNets, which transformers can build by itself: kind of block, and blocks a stage.
_RESNETS = {
    "resnet18": ("basic", [2, 2, 2, 2]),
    "resnet34": ("basic", [3, 4, 6, 3]),
    "resnet50": ("bottleneck", [3, 4, 6, 3]),
    "resnet101": ("bottleneck", [3, 4, 23, 3]),
    "resnet152": ("bottleneck", [3, 8, 36, 3]),
}
_TIMM_WEIGHT = re.compile(
    r"(?P<owner>.*backbone.*\.model\.)(layer(?P<stage>\d)\.(?P<block>\d+)\.)?"
    r"(?P<kind>conv|bn|downsample\.)(?P<number>\d)\.(?P<tensor>\w+)"
)
_loading = threading.Lock()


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


def shared_network(
    load: Callable[[str, bool], Network], name: str | os.PathLike[str], precision: str
) -> Network:
    """Return ``load(name, is_bfloat16)``, which runs again only if a folder's files change."""
    check_option(precision, "precision", ("auto", "float32"))
    name = os.path.abspath(name) if os.path.isdir(name) else os.fspath(name)
    is_bfloat16 = precision == "auto" and has_fast_bfloat16()
    with _loading:
        return _load_once(load, name, is_bfloat16, tuple(file_stamp(name)))


@lru_cache(maxsize=4)
def _load_once(load: Callable[[str, bool], Any], name: str, is_bfloat16: bool, stamp: tuple) -> Any:
    return load(name, is_bfloat16)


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


def _native_weight_name(key: str) -> str:
    """Return what transformers' ResNet calls a weight of timm's. Other names stay."""
    parts = _TIMM_WEIGHT.fullmatch(key)
    if parts is None:
        return key
    number = int(parts["number"])
    if parts["kind"] == "downsample.":
        layer, is_convolution = "shortcut", number == 0
    else:
        layer, is_convolution = f"layer.{number - 1}", parts["kind"] == "conv"
    if parts["stage"] is None:
        place = "embedder.embedder"
    else:
        place = f"encoder.stages.{int(parts['stage']) - 1}.layers.{parts['block']}.{layer}"
    module = "convolution" if is_convolution else "normalization"
    return f"{parts['owner']}{place}.{module}.{parts['tensor']}"


def _replace_timm_resnet(name: str, config: Any) -> bool:
    """Give a detector transformers' own ResNet in place of timm's, and tell whether it had one.

    That spares users timm and torchvision. Any other backbone of timm's is built by timm, which
    must then fetch nothing: it would follow a name to the hub, and to pickles.
    """
    from transformers import AutoConfig

    backbone = getattr(config, "backbone_config", None)
    if backbone is None or backbone.model_type != "timm_backbone":
        return False
    if not re.fullmatch(r"[\w.]+", backbone.backbone):
        raise ValueError(f"{name!r} takes its backbone from elsewhere: {backbone.backbone!r}.")
    backbone.use_pretrained_backbone = False
    is_dilated = getattr(backbone, "output_stride", None) not in (None, 32)
    if backbone.backbone not in _RESNETS or is_dilated:
        return False
    layer_type, depths = _RESNETS[backbone.backbone]
    width = 64 if layer_type == "basic" else 256
    config.backbone_config = AutoConfig.for_model(
        "resnet",
        layer_type=layer_type,
        depths=depths,
        hidden_sizes=[width, 2 * width, 4 * width, 8 * width],
        out_indices=list(backbone.out_indices),
    )
    return True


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
    weights = _read_weights(name)
    if _replace_timm_resnet(name, config):
        weights = {
            _native_weight_name(key): tensor
            for key, tensor in weights.items()
            if not key.endswith("num_batches_tracked")  # A detector's batch norms are frozen.
        }
    config._attn_implementation = config._experts_implementation = None
    network, report = architectures[type(config)].from_pretrained(
        None,
        config=config,
        state_dict=weights,
        dtype=torch.float32,
        output_loading_info=True,
    )
    if missing := [key for key in report["missing_keys"] if "pooler" not in key]:
        raise ValueError(f"{name!r} lacks {len(missing)} of its weights, such as {missing[0]}.")
    return network.eval()


def preprocessing(name: str) -> dict[str, Any]:
    """Return what a network's makers say of its input, which may be nothing."""
    path = _find_file(name, "preprocessor_config.json")
    return json.loads(Path(path).read_bytes()) if path else {}


def pixel_statistics(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the spread of the grey levels that a network expects."""
    settings = _IMAGENET | preprocessing(name)
    mean, spread = (255 * np.array(settings[key], dtype=np.float32) for key in _IMAGENET)
    return mean, spread
