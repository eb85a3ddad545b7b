"""Reading a ``.caffemodel``, legacy or current, into plain data."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .assembly import Assembly, Contents
from .caffe_input import declared_input
from .errors import WeightsError
from .graph import CAFFE_INPUT_SIZE
from .layers import (
    DATA,
    LRN,
    AveragePool,
    Convolution,
    GlobalAveragePool,
    InnerProduct,
    Layer,
    MaxPool,
    ReLU,
    Softmax,
    Sum,
)
from .parameters import seal
from .preprocessing import CAFFE, Preprocessing
from .published import FILES, TRAINED_CAFFENET
from .schema import LEGACY_TYPES, blob_values, net_message

# At test time these hand their input on unchanged.
_TRANSPARENT = {"Dropout", "Split", "Flatten"}
_MAX, _AVE, _FLOOR, _SUM = 0, 1, 1, 1  # values of caffe.proto's enums


def read_caffe(path: Path, stated: Preprocessing | None, sha256: Callable[[], str]) -> Contents:
    """The network in a ``.caffemodel``. Errors continue a sentence that starts with the file."""
    from google.protobuf.message import DecodeError

    try:
        net = net_message().FromString(np.memmap(path, mode="r").data)
    except DecodeError:
        raise WeightsError("is cut off, damaged, or not a .caffemodel") from None
    reader = _Reader()
    obstacle = reader.read(net)
    if not reader.assembly.layers:
        cause = "holds no layers: it is not a trained .caffemodel"
        raise WeightsError(f"cannot be used: {obstacle}" if obstacle else cause)
    notes: tuple[str, ...] = ()
    link = None
    if not stated and sha256() in (*TRAINED_CAFFENET, FILES["alexnet"][1]):
        preprocessing, size = CAFFE, CAFFE_INPUT_SIZE  # their mean_file is ImageNet's
    else:
        preprocessing, size, notes, link = declared_input(
            net, reader.feed, reader.assembly, path, stated
        )
    # Results from files that come to these values carry the file's own hash.
    usual = (preprocessing, size) == (CAFFE, CAFFE_INPUT_SIZE)
    besides = "" if usual else str(dataclasses.replace(preprocessing, size=size))
    contents = reader.assembly.finish(preprocessing, size)
    return dataclasses.replace(contents, notes=notes, besides=besides, obstacle=obstacle, link=link)


class _Reader:
    """Follows a net's blobs, and keeps the layers that compute at test time."""

    def __init__(self) -> None:
        self.assembly = Assembly()
        #: The data layer that gives the images, and which of its tops they are.
        self.feed: tuple[Any, int] | None = None
        self._feeds: dict[str, tuple[Any, int]] = {}  # by blob
        self._holds: dict[str, str] = {}  # for each blob, the layer whose output it is
        self._scored: set[str] = set()  # the layers that a softmax loss reads

    def read(self, net: Any) -> str | None:
        """Read the layers. Returns why a layer could not be read, if one could not."""
        for entry in net.layer or net.layers:
            kind = _kind(entry)
            try:
                self._follow(kind, entry)
            except WeightsError as error:
                return f"layer {entry.name!r} has {error}"
        last = self.assembly.layers.get(self.assembly.last)
        if isinstance(last, InnerProduct) and last.name in self._scored:
            self.assembly.add(Softmax("prob"))  # a training snapshot's loss stands for it
        return None

    def _follow(self, kind: str, entry: Any) -> None:
        bottom = entry.bottom[0] if entry.bottom else ""
        if kind.endswith("Data") or kind == "Input" or (kind == "Python" and not entry.bottom):
            self._feeds |= {top: (entry, index) for index, top in enumerate(entry.top)}
        elif kind in _TRANSPARENT:
            if bottom in self._holds:
                self._holds |= dict.fromkeys(entry.top, self._holds[bottom])
            if bottom in self._feeds:
                self._feeds |= dict.fromkeys(entry.top, self._feeds[bottom])
        elif kind == "SoftmaxWithLoss":
            self._scored.add(self._holds.get(bottom, ""))
        elif not self._only_scores(kind, entry):
            name = self._compute(kind, entry)
            self._holds |= dict.fromkeys(entry.top, name)

    def _only_scores(self, kind: str, entry: Any) -> bool:
        if kind == "Python":  # a loss or an accuracy of the user's own, if it reads the labels
            return any(x in self._feeds and x not in self._holds for x in entry.bottom[1:])
        return kind.endswith("Loss") or kind in ("Accuracy", "Silence")

    def _compute(self, kind: str, entry: Any) -> str:
        if kind in ("BatchNorm", "Scale"):
            (below,) = self._inputs(entry, 1)
            _fold(kind, entry, self.assembly, below)
            # No blob holds the layer's earlier values any more.
            self._holds = {blob: x for blob, x in self._holds.items() if x != below}
            return below
        layer = _layer(kind, entry)
        count = max(2, len(entry.bottom)) if kind == "Eltwise" else 1
        inputs = self._inputs(entry, count)
        if kind == "Softmax" and inputs[0] in self._scored:
            layer = Softmax("prob")
        return self.assembly.add(layer, *inputs)

    def _inputs(self, entry: Any, count: int) -> list[str]:
        if len(entry.bottom) != count:
            raise WeightsError(f"{len(entry.bottom)} bottoms, which is not implemented")
        if not self._holds:  # what the first layer reads is the image
            self.feed = self._feeds.get(entry.bottom[0])
            copies = [blob for blob, feed in self._feeds.items() if feed is self.feed]
            self._holds = dict.fromkeys([entry.bottom[0], *copies], DATA)
        for blob in entry.bottom:
            if blob not in self._holds:
                raise WeightsError(f"the bottom {blob!r}, which is not the output of a layer here")
        return [self._holds[blob] for blob in entry.bottom]


def _kind(entry: Any) -> str:
    kind = entry.type
    if isinstance(entry.name, bytes) or isinstance(kind, bytes):  # protobuf found no UTF-8
        raise WeightsError("is damaged: a layer's name or type is not text")
    if isinstance(kind, str):
        return kind
    if entry.HasField("v0"):
        raise WeightsError("is in Caffe's V0 format: run upgrade_net_proto_binary on it")
    return LEGACY_TYPES[kind] if 0 <= kind < len(LEGACY_TYPES) else str(kind)


def _fold(kind: str, entry: Any, assembly: Assembly, below: str) -> None:
    blobs = [blob_values(blob).astype(np.float64) for blob in entry.blobs]
    if kind == "Scale":
        _require(entry.scale, axis=1, num_axes=1)
        if len(blobs) != (2 if entry.scale.bias_term else 1):
            raise WeightsError("the type Scale and no trained parameters")
        return assembly.rescale(below, *blobs)
    if len(blobs) != 3 or blobs[2].size != 1:
        raise WeightsError("the type BatchNorm, without its mean, variance and count")
    sums, squares, (count,) = blobs
    share = 1 / count if count else 0
    epsilon = entry.batch_norm.eps if entry.batch_norm.HasField("eps") else 1e-5
    return assembly.normalise(below, sums * share, squares * share, epsilon)


def _layer(kind: str, entry: Any) -> Layer:
    if kind == "Convolution":
        settings = entry.convolution
        _require(settings, axis=1, dilation=1)
        kernel = _square(settings, "kernel", 0)
        weights, bias = _parameters(entry, settings, kernel, kernel)
        stride, pad = _square(settings, "stride", 1), _square(settings, "pad", 0)
        return Convolution(entry.name, weights, bias, stride, pad, settings.group or 1)
    if kind == "InnerProduct":
        _require(entry.inner_product, axis=1, transpose=False)
        return InnerProduct(entry.name, *_parameters(entry, entry.inner_product))
    if kind == "Pooling":
        settings = entry.pooling
        if settings.pool not in (_MAX, _AVE):
            raise WeightsError("pool: STOCHASTIC, and only MAX and AVE are implemented")
        if settings.pool == _AVE and settings.global_pooling:
            return GlobalAveragePool(entry.name)
        _require(settings, global_pooling=False)
        kernel, stride = _square(settings, "kernel", 0), _square(settings, "stride", 1)
        pooling = AveragePool if settings.pool == _AVE else MaxPool
        pad, round_down = _square(settings, "pad", 0), settings.round_mode == _FLOOR
        return pooling(entry.name, kernel, stride, pad, round_down)
    if kind == "Eltwise":
        _require(entry.eltwise, operation=_SUM, coeff=1)
        return Sum(entry.name)
    if kind == "LRN":
        if entry.lrn.norm_region:
            raise WeightsError("norm_region: WITHIN_CHANNEL, which is not implemented")
        given = {field.name: value for field, value in entry.lrn.ListFields()}
        constants = given.get("alpha", 1.0), given.get("beta", 0.75), given.get("k", 1.0)
        if not given.get("local_size", 5) or not np.isfinite(constants).all():
            raise WeightsError("a local_size of 0, or a constant that is not finite")
        return LRN(entry.name, given.get("local_size", 5), *constants)
    if kind == "ReLU":
        _require(entry.relu, negative_slope=0)
        return ReLU(entry.name)
    if kind == "Softmax":
        _require(entry.softmax, axis=1)
        return Softmax(entry.name)
    raise WeightsError(f"the type {kind}, which is not implemented")


def _require(settings: Any, **implemented: object) -> None:
    for field, given in settings.ListFields():
        for value in given if hasattr(given, "__len__") else [given]:
            if value != implemented.get(field.name, value):
                raise WeightsError(f"{field.name}: {value:g}, which is not implemented")


def _square(settings: Any, name: str, default: int) -> int:
    """A size that Caffe lets a file give once, for each axis, or as ``_h`` and ``_w``."""
    sizes = set(getattr(settings, "kernel_size" if name == "kernel" else name))
    if settings.HasField(f"{name}_h") or settings.HasField(f"{name}_w"):
        sizes = {getattr(settings, f"{name}_h"), getattr(settings, f"{name}_w")}
    if len(sizes) > 1:
        raise WeightsError(f"a {name} that differs between the axes, which is not implemented")
    size = sizes.pop() if sizes else default
    if size == 0 and name != "pad":
        raise WeightsError(f"a {name} of 0")
    return int(size)


def _parameters(entry: Any, settings: Any, *kernel: int) -> tuple[np.ndarray, np.ndarray]:
    outputs = settings.num_output
    blobs = [blob_values(blob) for blob in entry.blobs]
    if settings.HasField("bias_term") and not settings.bias_term:
        blobs.append(np.zeros(outputs, np.float32))
    if len(blobs) != 2 or not blobs[0].size:
        raise WeightsError("no trained parameters")
    weights, bias = blobs
    if not outputs or bias.size != outputs or weights.size % (outputs * math.prod(kernel)):
        raise WeightsError(f"parameters that do not fit num_output: {outputs}")
    return seal(weights.reshape(outputs, -1, *kernel)), seal(bias)
