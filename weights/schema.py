"""The few fields of Caffe's ``caffe.proto`` that a trained network needs, as protobuf messages."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from .errors import WeightsError
from .parameters import all_finite

# Enums are read as integers. Packed floats have the wire format of bytes, and reading them as
# bytes hands NumPy a whole blob at once. A trailing * marks a repeated field.
_MESSAGES = {
    "Net": {
        "name": (1, "bytes"), "layers": (2, "LegacyLayer*"), "input_dim": (4, "int32*"),
        "input_shape": (8, "Shape*"), "layer": (100, "Layer*"),
    },
    "Layer": {
        "name": (1, "string"), "type": (2, "string"), "bottom": (3, "string*"),
        "top": (4, "string*"), "blobs": (7, "Blob*"), "convolution": (106, "Convolution"),
        "inner_product": (117, "InnerProduct"), "lrn": (118, "LRN"), "pooling": (121, "Pooling"),
        "relu": (123, "ReLU"), "softmax": (125, "Softmax"), "eltwise": (110, "Eltwise"),
        "batch_norm": (139, "BatchNorm"), "scale": (142, "Scale"), "input": (143, "Input"),
        "transform": (100, "Transform"), "data": (107, "Data"), "image_data": (115, "ImageData"),
        "window_data": (129, "Data"), "memory_data": (119, "MemoryData"),
    },
    "LegacyLayer": {
        "v0": (1, "bytes"), "bottom": (2, "string*"), "top": (3, "string*"), "name": (4, "string"),
        "type": (5, "int32"), "blobs": (6, "Blob*"), "convolution": (10, "Convolution"),
        "inner_product": (17, "InnerProduct"), "lrn": (18, "LRN"), "pooling": (19, "Pooling"),
        "relu": (30, "ReLU"), "softmax": (39, "Softmax"), "eltwise": (24, "Eltwise"),
        "transform": (36, "Transform"), "data": (11, "Data"), "image_data": (15, "ImageData"),
        "window_data": (20, "Data"), "memory_data": (22, "MemoryData"),
    },
    "Blob": {
        "num": (1, "int32"), "channels": (2, "int32"), "height": (3, "int32"),
        "width": (4, "int32"), "data": (5, "bytes*"), "shape": (7, "Shape"),
        "double_data": (8, "bytes*"),
    },
    "Shape": {"dim": (1, "int64*")},
    "Convolution": {
        "num_output": (1, "uint32"), "pad": (3, "uint32*"), "kernel_size": (4, "uint32*"),
        "group": (5, "uint32"), "stride": (6, "uint32*"), "pad_h": (9, "uint32"),
        "pad_w": (10, "uint32"), "kernel_h": (11, "uint32"), "kernel_w": (12, "uint32"),
        "stride_h": (13, "uint32"), "stride_w": (14, "uint32"), "axis": (16, "int32"),
        "dilation": (18, "uint32*"), "bias_term": (2, "bool"),
    },
    "InnerProduct": {
        "num_output": (1, "uint32"), "bias_term": (2, "bool"), "axis": (5, "int32"),
        "transpose": (6, "bool"),
    },
    "LRN": {
        "local_size": (1, "uint32"), "alpha": (2, "float"), "beta": (3, "float"),
        "norm_region": (4, "int32"), "k": (5, "float"),
    },
    "Pooling": {
        "pool": (1, "int32"), "kernel_size": (2, "uint32*"), "stride": (3, "uint32*"),
        "pad": (4, "uint32*"), "kernel_h": (5, "uint32"), "kernel_w": (6, "uint32"),
        "stride_h": (7, "uint32"), "stride_w": (8, "uint32"), "pad_h": (9, "uint32"),
        "pad_w": (10, "uint32"), "global_pooling": (12, "bool"), "round_mode": (13, "int32"),
    },
    "ReLU": {"negative_slope": (1, "float")},
    "Softmax": {"axis": (2, "int32")},
    "Eltwise": {"operation": (1, "int32"), "coeff": (2, "float*")},
    "BatchNorm": {"eps": (3, "float")},
    "Scale": {"axis": (1, "int32"), "num_axes": (2, "int32"), "bias_term": (4, "bool")},
    "Input": {"shape": (1, "Shape*")},
    "Transform": {
        "scale": (1, "float"), "crop_size": (3, "uint32"), "mean_file": (4, "bytes"),
        "mean_value": (5, "float*"),
    },
    # Before transform_param, each kind of data layer had these three itself.
    "Data": {"scale": (2, "float"), "mean_file": (3, "bytes"), "crop_size": (5, "uint32")},
    "ImageData": {
        "scale": (2, "float"), "mean_file": (3, "bytes"), "crop_size": (5, "uint32"),
        "height": (9, "uint32"), "width": (10, "uint32"),
    },
    "MemoryData": {"height": (3, "uint32"), "width": (4, "uint32")},
}  # fmt: skip

#: The legacy format's layer types, in the order of its enum, under their current names.
LEGACY_TYPES = (
    "None", "Accuracy", "BNLL", "Concat", "Convolution", "Data", "Dropout", "EuclideanLoss",
    "Flatten", "HDF5Data", "HDF5Output", "Im2col", "ImageData", "InfogainLoss", "InnerProduct",
    "LRN", "MultinomialLogisticLoss", "Pooling", "ReLU", "Sigmoid", "Softmax", "SoftmaxWithLoss",
    "Split", "TanH", "WindowData", "Eltwise", "Power", "SigmoidCrossEntropyLoss", "HingeLoss",
    "MemoryData", "ArgMax", "Threshold", "DummyData", "Slice", "MVN", "AbsVal", "Silence",
    "ContrastiveLoss", "Exp", "Deconvolution",
)  # fmt: skip


def net_message() -> Any:
    """The message class of a whole ``.caffemodel``."""
    return _classes()["Net"]


def blob_message() -> Any:
    """The message class of a ``.binaryproto``, which holds a mean image."""
    return _classes()["Blob"]


@functools.cache
def _classes() -> dict[str, Any]:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    Field: Any = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="caffemodel.proto")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, (number, declared) in fields.items():
            kind = declared.rstrip("*")
            label = Field.LABEL_OPTIONAL if kind == declared else Field.LABEL_REPEATED
            field = message.field.add(name=name, number=number, label=label)
            if kind in _MESSAGES:
                field.type, field.type_name = Field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(Field, f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())


def blob_values(blob: Any) -> np.ndarray:
    """A blob's values, flat and as float32. An error reads on from "... has"."""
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
