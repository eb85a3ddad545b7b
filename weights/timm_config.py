"""What timm's ``config.json`` says of a state dict: its architecture, and the input that it takes.

Some architectures have the very keys of a ResNet and compute something else, so only those that
are known to compute as torchvision's do are accepted.
"""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from .errors import WeightsError
from .links import names_of
from .preprocessing import TORCHVISION, Preprocessing

_AS_TORCHVISION = re.compile(
    r"((tv|ig|ssl|swsl|gluon)_)?"  # as earlier versions of timm named them
    r"(resnet\d+(_v1b)?|wide_resnet\d+_2|resnext\d+_\d+x\d+d|vgg\d+(_bn)?|alexnet)"
)
# These show in the shapes of the parameters, or matter only in training.
_FREE_ARGUMENTS = {
    "base_width", "block_reduce_first", "cardinality", "channels", "drop_block_rate",
    "drop_path_rate", "drop_rate", "in_chans", "layers", "mlp_ratio", "num_classes", "stem_width",
    "zero_init_last",
}  # fmt: skip
# Any other argument must be switched off, or have one of these values.
_DEFAULT_ARGUMENTS: dict[str, list[object]] = {
    "act_layer": ["relu"], "down_kernel_size": [1], "global_pool": ["avg", "fast"],
    "norm_layer": ["batchnorm", "batchnorm2d"], "output_stride": [32],
}  # fmt: skip


def read_config(path: Path) -> tuple[Path, Preprocessing] | None:
    """The name of ``path`` that has timm's config beside it, if any, and the input that it states.

    Raises:
        WeightsError: if the network is not torchvision's. It continues a sentence about ``path``.
    """
    for link in names_of(path):
        file = link.with_name("config.json")
        if not (file.exists() or file.is_symlink()):
            continue
        try:
            config = json.loads(file.read_bytes())
            if not (isinstance(config, dict) and isinstance(config.get("architecture"), str)):
                continue  # another program's
            difference, preprocessing = _difference(config), _preprocessing(config)
        except (OSError, ValueError, TypeError, AttributeError) as error:
            raise WeightsError(f"has {file} beside it, which cannot be used ({error})") from None
        if difference:
            raise WeightsError(_refusal(link, difference, preprocessing))
        return link, preprocessing
    return None


def _difference(config: dict[str, Any]) -> str | None:
    """The architecture, with what makes it differ from torchvision's. None if nothing does."""
    architecture = config["architecture"].partition(".")[0]
    if not _AS_TORCHVISION.fullmatch(architecture.lower()):
        return architecture
    arguments = {"global_pool": config.get("global_pool"), **(config.get("model_args") or {})}
    for name, value in arguments.items():
        if value and name not in _FREE_ARGUMENTS and value not in _DEFAULT_ARGUMENTS.get(name, []):
            return f"{architecture} with {name}={value!r}"
    return None


def _preprocessing(config: dict[str, Any]) -> Preprocessing:
    settings = config.get("pretrained_cfg", config)  # early configs are flat
    _, height, width = settings.get("input_size") or (3, None, None)
    if height != width:
        raise ValueError(f"an input of {height} x {width}, and only a square is implemented")
    mean, sd = settings.get("mean", TORCHVISION.mean), settings.get("std", TORCHVISION.sd)
    return Preprocessing(mean, sd, size=height)


def _refusal(link: Path, difference: str, preprocessing: Preprocessing) -> str:
    size, folder = preprocessing.size or 224, f"local-dir:{link.parent}"
    target = f"{difference.split()[0]}.onnx"
    return (
        f"is timm's {difference}, which is not one of torchvision's networks. (So says"
        f" {link.with_name('config.json')}: move it if it is about another file.) Export it to ONNX"
        " where timm and onnxscript are installed, and load that with the preprocessing"
        f" {preprocessing}\n"
        "  import timm, torch\n"
        f"  model = timm.create_model({folder!r}, checkpoint_path={str(link)!r}).eval()\n"
        f"  torch.onnx.export(model, (torch.zeros(1, 3, {size}, {size}),), {target!r})"
    )
