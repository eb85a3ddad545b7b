"""Reading a ``.safetensors`` state dict of torchvision's AlexNet, VGG or ResNet families.

A state dict holds parameters and no layers, so the keys say which family's layers to build.
"""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from .assembly import Assembly, Contents
from .errors import WRAP_IT, WeightsError
from .layers import Convolution, GlobalAveragePool, InnerProduct, MaxPool, ReLU, Softmax, Sum
from .naming import FORMER_NAMES, block_names, head_name
from .preprocessing import TORCHVISION, Preprocessing
from .pytorch_names import chain_names, resnet_names
from .state_keys import StateKeys
from .timm_config import read_config

_INPUT_SIZE = 224
_EPSILON = 1e-5  # BatchNorm2d's default, which a state dict does not hold
_TRANSFORMER = r"attn|attention|cls_token|class_token|pos_embed|patch_embed|position_embed"
#: The convolutions of each stage in VGG-11, 13, 16 and 19.
_VGG_DEPTHS = (1, 1, 2, 2, 2), (2, 2, 2, 2, 2), (2, 2, 3, 3, 3), (2, 2, 4, 4, 4)
_FAMILIES = "torchvision's AlexNet, VGG or ResNet"
_OTHERWISE = f"Export any other network to ONNX. {WRAP_IT}"


def read_state_dict(path: Path, stated: Preprocessing | None, published: bool) -> Contents:
    """The network in a ``.safetensors`` file. Errors continue a sentence that starts with it.

    A ``published`` file is known by its hash to be torchvision's, so nothing is assumed about it.
    """
    import ml_dtypes  # noqa: F401  (it gives NumPy bfloat16)
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "np", backend="pread") as file:
            keys = StateKeys(file)
            builder, normaliser = _Builder(keys), keys.take_normaliser()
            builder.require_convolutional()
            link, configured = (None if published else read_config(path)) or (None, None)
            assembly = builder.build()
    except SafetensorError as error:
        raise WeightsError(f"is cut off, damaged, or not a .safetensors file ({error})") from None
    preprocessing = stated or normaliser or configured or TORCHVISION
    size = preprocessing.size or (configured and configured.size) or _INPUT_SIZE
    usual = dataclasses.replace(preprocessing, size=None) == TORCHVISION and size == _INPUT_SIZE
    besides = "" if usual else str(dataclasses.replace(preprocessing, size=size))
    contents = assembly.finish(preprocessing, size)
    if builder.family == "ResNet":
        aliases = resnet_names(contents.layers) | FORMER_NAMES
    else:
        aliases = chain_names(contents.layers, batch_norm="batch" in builder.family)
    assumed = (
        f"The architecture is assumed to be torchvision's {builder.family}, as the keys fit it and"
        " no config.json of timm's lies beside the file. If it pools, strides or rectifies"
        " otherwise, export it to ONNX."
    )
    notes = tuple(keys.notes) if published or configured else (assumed, *keys.notes)
    return dataclasses.replace(contents, notes=notes, aliases=aliases, besides=besides, link=link)


class _Builder:
    """Takes each key once, in the family's order, and stops where the state dict does."""

    def __init__(self, keys: StateKeys) -> None:
        self.keys, self.assembly, self.family = keys, Assembly(), ""

    def require_convolutional(self) -> None:
        if not self.keys.unread:
            raise WeightsError("holds no parameters")
        if sign := next(
            (key for key in self.keys.unread.values() if re.search(_TRANSFORMER, key)), None
        ):
            raise WeightsError(
                f"holds a transformer (it has the key {sign!r}), and only convolutional networks"
                f" are implemented. {WRAP_IT}"
            )

    def build(self) -> Assembly:
        chain = any(re.fullmatch(r"features\.\d+\.(weight|bias)", key) for key in self.keys.unread)
        if chain and self.shape("features.0.weight")[-1:] == (11,):
            self.alexnet()
        elif chain:
            self.vgg()
        elif self.keys.has("layer1.") or (self.keys.has("conv1.") and self.keys.has("bn1.")):
            self.resnet()
        else:
            raise WeightsError(
                f"is not a state dict of {_FAMILIES}: it has keys such as"
                f" {min(self.keys.unread.values())!r}. {_OTHERWISE}"
            )
        self.refuse(list(self.keys.unread))
        return self.assembly

    def refuse(self, keys: list[str]) -> None:
        if keys:
            raise WeightsError(
                f"has the unexpected key {self.keys.unread[min(keys)]!r}, which torchvision's"
                f" {self.family} lacks. {_OTHERWISE}"
            )

    def alexnet(self) -> None:
        self.family = "AlexNet"
        self.keys.settle_head("classifier.1", "classifier.4", "classifier.6")
        stages = (0, 11, 4, 2), (3, 5, 1, 2), (6, 3, 1, 1), (8, 3, 1, 1), (10, 3, 1, 1)
        for n, (index, kernel, stride, pad) in enumerate(stages, 1):
            if not self.keys.has(*(f"features.{s[0]}." for s in stages), "classifier."):
                return
            self.convolution(f"conv{n}", f"features.{index}", kernel, stride, pad)
            self.assembly.add(ReLU(f"relu{n}"))
            if n in (1, 2, 5):
                self.assembly.add(MaxPool(f"pool{n}", 3, 2, round_down=True))
        self.classifier(1, 4, 6)

    def vgg(self) -> None:
        self.keys.settle_head("classifier.0", "classifier.3", "classifier.6")
        normalised = any(
            key.startswith("features.1.") or "running_" in key for key in self.keys.unread
        )
        self.family = "VGG with batch normalisation" if normalised else "VGG"
        self.refuse([key for key in self.keys.unread if key.count(".") > 2])  # as in SqueezeNet
        given = {
            int(match[1])
            for key in self.keys.unread
            if (match := re.fullmatch(r"features\.(\d+)\.weight", key))
            and len(self.shape(key)) == 4
        }
        end = float("inf") if self.keys.has("classifier.") else max(given, default=0)

        def misfit(plan: dict[int, tuple[int, int, bool]]) -> int:
            return len(given ^ {index for index in plan if index <= end})

        plans = [_vgg_plan(depths, normalised) for depths in _VGG_DEPTHS]
        best = min(plans, key=misfit)
        for index, (stage, n, pooled) in best.items():
            if index > end and not self.keys.has(f"features.{index}."):
                return
            norm = f"features.{index + 1}" if normalised else None
            self.convolution(f"conv{stage}_{n}", f"features.{index}", 3, 1, 1, norm)
            self.assembly.add(ReLU(f"relu{stage}_{n}"))
            if index == end:  # a shorter network may be the start of several
                pooled = all(x[index][2] for x in plans if index in x and misfit(x) == misfit(best))
            if pooled:
                self.assembly.add(MaxPool(f"pool{stage}", 2, 2, round_down=True))
        self.classifier(0, 3, 6)

    def classifier(self, *indices: int) -> None:
        for n, index in enumerate(indices, 6):
            if not self.keys.has(*(f"classifier.{i}." for i in indices)):
                return
            self.inner_product(f"fc{n}", f"classifier.{index}")
            self.assembly.add(ReLU(f"relu{n}") if n < 8 else Softmax("prob"))

    def resnet(self) -> None:
        self.family = "ResNet"
        self.keys.settle_head("fc")
        depths = [0, 0, 0, 0]
        for key in self.keys.unread:
            if match := re.match(r"layer([1-4])\.(\d{1,3})\.", key):
                depths[int(match[1]) - 1] = max(depths[int(match[1]) - 1], int(match[2]) + 1)
        bottleneck = any(
            ".conv3." in key or (key.endswith(".conv1.weight") and self.shape(key)[-1:] == (1,))
            for key in self.keys.unread
        )
        self.convolution("conv1", "conv1", 7, 2, 3, "bn1", biased=False)
        self.assembly.add(ReLU("conv1_relu"))
        self.assembly.add(MaxPool("pool1", 3, 2, 1, round_down=True))
        for stage, names in enumerate(block_names([max(1, depth) for depth in depths]), 1):
            if not any(depths[stage - 1 :]) and not self.keys.has("fc."):
                return
            for n, name in enumerate(names):
                stride = 2 if stage > 1 and n == 0 else 1
                self.block(name, f"layer{stage}.{n}", stride, bottleneck)
        self.assembly.add(GlobalAveragePool("pool5"))
        if self.keys.has("fc."):
            (units, *_) = self.shape("fc.weight") or (0,)
            self.inner_product(head_name(units), "fc")
            self.assembly.add(Softmax("prob"))

    def block(self, name: str, module: str, stride: int, bottleneck: bool) -> None:
        shortcut = below = self.assembly.last
        steps = [(1, 1), (3, stride), (1, 1)] if bottleneck else [(3, stride), (3, 1)]
        (width, *_) = self.shape(f"{module}.conv{len(steps)}.weight") or (0,)
        if stride > 1 or width != self.assembly.channels(below):
            down = f"{module}.downsample"
            shortcut = self.convolution(
                f"{name}_branch1", f"{down}.0", 1, stride, 0, f"{down}.1", biased=False
            )
        for n, (kernel, step) in enumerate(steps, 1):
            below = self.convolution(
                f"{name}_branch2{'abc'[n - 1]}", f"{module}.conv{n}", kernel, step, kernel // 2,
                f"{module}.bn{n}", biased=False, below=below, grouped=kernel == 3 and bottleneck,
            )  # fmt: skip
            if n < len(steps):
                below = self.assembly.add(ReLU(f"{below}_relu"))
        self.assembly.add(Sum(name), shortcut, below)
        self.assembly.add(ReLU(f"{name}_relu"))

    def convolution(
        self,
        name: str,
        module: str,
        kernel: int,
        stride: int,
        pad: int,
        norm: str | None = None,
        *,
        biased: bool = True,
        below: str | None = None,
        grouped: bool = False,
    ) -> str:
        below = below or self.assembly.last
        filters, channels = self.take(f"{module}.weight"), self.assembly.channels(below)
        read = filters.shape[1] if filters.ndim == 4 else 0
        groups = max(1, channels // read) if grouped and read else 1  # ResNeXt
        if filters.shape[1:] != (channels / groups, kernel, kernel):
            raise WeightsError(
                f"has {module + '.weight'!r} of shape {filters.shape}, where torchvision's"
                f" {self.family} has (units, {channels}, {kernel}, {kernel}). {_OTHERWISE}"
            )
        bias = self.take(f"{module}.bias") if biased else np.zeros(len(filters))
        with _about(module):
            self.assembly.add(Convolution(name, filters, bias, stride, pad, groups), below)
        if norm:
            kinds = "running_mean", "running_var", "weight", "bias"
            mean, variance, gain, offset = (self.take(f"{norm}.{kind}") for kind in kinds)
            with _about(norm):
                self.assembly.normalise(name, mean, variance, _EPSILON, gain, offset)
        return name

    def inner_product(self, name: str, module: str) -> None:
        matrix, bias = self.take(f"{module}.weight"), self.take(f"{module}.bias")
        if matrix.ndim == 4 and matrix.size:  # timm keeps VGG's as convolutions
            matrix = matrix.reshape(len(matrix), -1)
        with _about(module):
            self.assembly.add(InnerProduct(name, matrix, bias))

    def shape(self, key: str) -> tuple[int, ...]:
        return self.keys.shape(self.required(key))

    def take(self, key: str) -> np.ndarray:
        return self.keys.take(self.required(key))

    def required(self, key: str) -> str:
        if key not in self.keys.unread:
            raise WeightsError(
                f"lacks the key {key!r}, which torchvision's {self.family or 'AlexNet or VGG'} has"
            )
        return key


def _vgg_plan(depths: tuple[int, ...], normalised: bool) -> dict[int, tuple[int, int, bool]]:
    """For each convolution's index in ``features``: stage, number, and whether pooling follows."""
    plan, index = {}, 0
    for stage, depth in enumerate(depths, 1):
        for n in range(1, depth + 1):
            plan[index] = stage, n, n == depth
            index += 3 if normalised else 2
        index += 1
    return plan


@contextmanager
def _about(module: str) -> Iterator[None]:
    try:
        yield
    except WeightsError as error:
        raise WeightsError(f"cannot be used, because of {module!r}: {error}") from None
