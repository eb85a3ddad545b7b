"""Reading a ``.caffemodel``, legacy or current, into plain data."""

from __future__ import annotations

import hashlib
import math
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from .errors import WeightsError
from .graph import BUILT_IN, CAFFE_INPUT_SIZE, Graph, Origin
from .layers import LRN, Convolution, InnerProduct, Layer, MaxPool, ReLU, Softmax
from .parameters import all_finite, seal
from .schema import LEGACY_TYPES, net_message

_LARGEST_FILE = 2**31 - 1  # protobuf's own limit
_IMPOSTORS = {
    rb"\Z": "is empty",
    rb"version https://git-lfs": "is a Git LFS pointer, not the weights: run `git lfs pull`",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|\?xml)": "is an HTML page, not the weights:"
    " the download probably failed",
    rb"(\xef\xbb\xbf)?\s*(#[ -~]*\s*)*(name\s*:|input\s*:|layers?\s*\{|net\s*:)": "is a prototxt,"
    " which holds no weights: give the .caffemodel",
    rb"\x89HDF": "is an HDF5 file, which is not supported: give the binary .caffemodel",
    rb"PK\x03\x04|\x1f\x8b|\x80[\x02-\x05]": "is an archive or another framework's checkpoint,"
    " not a .caffemodel",
}
# At test time these hand their input on unchanged.
_TRANSPARENT = {"Dropout", "Split", "Flatten"}


def read_caffemodel(path: str | os.PathLike[str]) -> Graph:
    """Read the layers of a ``.caffemodel``, in the file's order.

    Args:
        path: a file in the legacy or the current format, deployed or a training snapshot.

    Returns:
        The network, named after the file and with the file's SHA-256. It no longer needs the file.

    Raises:
        WeightsError: if the file is something else, or has a layer or a setting that is not
            implemented. The message names it.
    """
    path = Path(os.path.expanduser(path))
    try:
        net, sha256 = _parse(path)
        layers = tuple(_chain(net))
    except OSError as error:
        raise WeightsError(f"cannot read the weights {path}: {error.strerror}") from error
    except WeightsError as error:
        raise WeightsError(f"{path} {error}") from None
    place = path.resolve()
    name = str(place) if path.name in BUILT_IN else path.name
    return Origin(layers, CAFFE_INPUT_SIZE, name, str(place), place, sha256).graph()


def _parse(path: Path) -> tuple[Any, str]:
    from google.protobuf.message import DecodeError

    before = path.stat()
    if before.st_size > _LARGEST_FILE:
        raise WeightsError("is larger than 2 GiB, the limit of a .caffemodel")
    content = np.memmap(path, mode="r").data if before.st_size else memoryview(b"")
    for pattern, cause in _IMPOSTORS.items():
        if re.match(pattern, bytes(content[:4096])):
            raise WeightsError(cause)
    with ThreadPoolExecutor(1) as hasher:  # it takes as long as parsing, and frees the GIL
        digest = hasher.submit(hashlib.sha256, content)
        try:
            net = net_message().FromString(content)
        except DecodeError:
            raise WeightsError("is cut off, damaged, or not a .caffemodel") from None
    after = path.stat()
    if (after.st_mtime_ns, after.st_size) != (before.st_mtime_ns, before.st_size):
        raise WeightsError("changed while it was being read")  # so the hash may be of other bytes
    return net, digest.result().hexdigest()


def _chain(net: Any) -> Iterator[Layer]:
    """The layers that compute at test time, which must each feed the next."""
    current: set[str] = set()  # the names of the latest output
    last = None
    for entry in net.layer or net.layers:
        kind = entry.type
        if isinstance(entry.name, bytes) or isinstance(kind, bytes):  # protobuf found no UTF-8
            raise WeightsError("is damaged: a layer's name or type is not text")
        if isinstance(kind, int):
            if entry.HasField("v0"):
                raise WeightsError("is in Caffe's V0 format: run upgrade_net_proto_binary on it")
            kind = LEGACY_TYPES[kind] if 0 <= kind < len(LEGACY_TYPES) else str(kind)
        follows = bool(entry.bottom) and entry.bottom[0] in current
        if kind in _TRANSPARENT:
            current.update(entry.top if follows else ())
        elif kind == "SoftmaxWithLoss":  # a training snapshot's stand-in for the softmax
            if follows and isinstance(last, InnerProduct):
                yield (last := Softmax("prob"))
        elif kind == "Softmax" and isinstance(last, Softmax):
            continue
        elif not kind.endswith(("Data", "Loss")) and kind not in ("Input", "Accuracy", "Silence"):
            try:
                layer = _layer(kind, entry)
                if last is not None and not follows:
                    raise WeightsError("a branch, as it does not read the layer before it")
            except WeightsError as error:
                raise WeightsError(f"cannot be used: layer {entry.name!r} has {error}") from None
            current = set(entry.top)
            yield (last := layer)
    if last is None:
        raise WeightsError("holds no layers: it is not a trained .caffemodel")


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
        if settings.pool:
            method = "AVE" if settings.pool == 1 else "STOCHASTIC"
            raise WeightsError(f"pool: {method}, and only MAX is implemented")
        _require(settings, global_pooling=False, round_mode=0)
        sizes = (_square(settings, *field) for field in (("kernel", 0), ("stride", 1), ("pad", 0)))
        return MaxPool(entry.name, *sizes)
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
    blobs = [_values(blob) for blob in entry.blobs]
    if settings.HasField("bias_term") and not settings.bias_term:
        blobs.append(np.zeros(outputs, np.float32))
    if len(blobs) != 2 or not blobs[0].size:
        raise WeightsError("no trained parameters")
    weights, bias = blobs
    if not outputs or bias.size != outputs or weights.size % (outputs * math.prod(kernel)):
        raise WeightsError(f"parameters that do not fit num_output: {outputs}")
    return seal(weights.reshape(outputs, -1, *kernel)), seal(bias)


def _values(blob: Any) -> np.ndarray:
    shape = blob.shape.dim or (blob.num, blob.channels, blob.height, blob.width)
    dtype = np.dtype("<f8" if blob.double_data else "<f4")
    content = b"".join(blob.double_data or blob.data)
    if len(content) != math.prod(shape) * dtype.itemsize:
        raise WeightsError(f"a blob whose values do not fill its shape {tuple(shape)}")
    with np.errstate(over="ignore"):
        values = np.frombuffer(content, dtype).astype(np.float32, copy=False)
    if not all_finite(values):
        raise WeightsError("NaN or infinite parameters: its training diverged")
    return values
