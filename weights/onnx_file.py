"""Reading an ``.onnx`` file whose operators are our layers.

The nodes are followed in order. Each tensor is a constant, a layer's output, or an obstacle: the
reason why it cannot be had. So whatever lies below an operator that we lack can still be used.
"""

from __future__ import annotations

import collections
import dataclasses
import hashlib
import itertools
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .assembly import Assembly, Contents, side_after
from .errors import WRAP_IT, WeightsError
from .layers import (
    DATA,
    LRN,
    AveragePool,
    BlurPool,
    Convolution,
    GlobalAveragePool,
    InnerProduct,
    Layer,
    MaxPool,
    ReLU,
    Softmax,
    Sum,
)
from .links import link_beside
from .naming import FORMER_NAMES, caffe_names
from .onnx_lrn import attributes, spelt_out_lrn
from .parameters import all_finite, seal
from .preprocessing import FORMS, LARGEST_SIZE, Preprocessing
from .pytorch_names import chain_names, resnet_names

# What exporters leave to compute from constants and shapes.
_ARITHMETIC = {
    "Add", "Cast", "CastLike", "Concat", "Constant", "ConstantOfShape", "Div", "Equal", "Expand",
    "Gather", "Mul", "Neg", "Reciprocal", "Reshape", "Slice", "Sqrt", "Squeeze", "Sub", "Transpose",
    "Unsqueeze", "Where",
}  # fmt: skip
_FLOATS = 1, 10, 11, 16  # TensorProto's FLOAT, FLOAT16, DOUBLE and BFLOAT16


class _Output(NamedTuple):
    """A tensor that holds a layer's output, or the image."""

    layer: str
    side: int
    flat: bool = False  # (N, features), and not (N, C, side, side)
    pad: int = 0  # cells that a Pad node has put around it
    mirrored: bool = False  # whether those mirror the map; otherwise they are zeros
    private: bool = True  # whether only one node uses these values, so that they may be rescaled


class _Obstacle(NamedTuple):
    cause: str


def read_onnx(path: Path, stated: Preprocessing | None) -> Contents:
    """The network in an ``.onnx`` file. Errors continue a sentence that starts with the file."""
    import onnx
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load(path, "protobuf", load_external_data=False)
    except DecodeError:
        raise WeightsError("is cut off, damaged, or not an ONNX file") from None
    if not (model.graph.node and model.graph.output and model.opset_import):
        raise WeightsError("is cut off, or holds no ONNX graph")
    kinds = [node.op_type for node in model.graph.node]
    if "Attention" in kinds or ("LayerNormalization" in kinds and "Softmax" in kinds[:-1]):
        raise WeightsError(
            f"holds a transformer, and only convolutional networks are implemented. {WRAP_IT}"
        )
    if not stated:
        raise WeightsError(
            f"does not say what input it expects: state its preprocessing as {FORMS}"
        )
    reader = _Reader(model, path, stated.size)
    obstacle = reader.read()
    if not reader.assembly.layers:
        raise WeightsError(f"cannot be used: {obstacle or 'it holds no layers'}")
    names = caffe_names(reader.assembly, reader.size)
    contents = reader.assembly.finish(stated, reader.size, names)
    black = "The network removes no mean, so the blank is black."
    return dataclasses.replace(
        contents,
        notes=() if any(contents.mean) else (black,),
        aliases=_aliases(model.graph, contents.layers, complete=not obstacle),
        besides=f"{dataclasses.replace(stated, size=reader.size)} {reader.external.hexdigest()}",
        obstacle=obstacle,
        link=reader.link,
    )


def _aliases(graph: Any, layers: tuple[Layer, ...], complete: bool) -> dict[str, str]:
    """PyTorch's names for the layers, if they are one of torchvision's families."""
    if any(isinstance(layer, Sum) for layer in layers):
        return resnet_names(layers, complete) | FORMER_NAMES
    plain = chain_names(layers, batch_norm=False)
    if layers[0].name != "conv1_1":
        return plain
    # Exporters fold batch normalisation away. Only the number that they leave in the name of a
    # VGG's second convolution, or of its weights, tells whether there was any.
    node = [node for node in graph.node if node.op_type == "Conv"][1]
    second = [layer.name for layer in layers if isinstance(layer, Convolution)][1]
    if match := re.search(r"features\.(\d+)", f"{node.name} {node.input[1]}"):
        if plain.get(match[0]) == second:
            return plain
        normalised = chain_names(layers, batch_norm=True)
        if normalised.get(f"features.{int(match[1]) + 1}") == second:
            return normalised
    return {}


class _Reader:
    def __init__(self, model: Any, path: Path, size: int | None) -> None:
        self.graph, self.path, self.assembly = model.graph, path, Assembly()
        self.link: Path | None = None  # the name of the file that has its external data beside it
        self.opsets = {entry.domain: entry.version for entry in model.opset_import}
        self.external = hashlib.sha256()  # of the parameters that lie in other files
        self.makers = {name: node for node in self.graph.node for name in node.output}
        used = (node.input for node in self.graph.node if node.op_type != "Shape")
        self.readers = collections.Counter(itertools.chain(*used))
        self.readers.update(output.name for output in self.graph.output)
        self.values: dict[str, Any] = {x.name: self._array(x) for x in self.graph.initializer}
        images = [x for x in self.graph.input if x.name not in self.values]
        if len(images) != 1:
            raise WeightsError(f"has {len(images)} inputs, and only one, the image, is implemented")
        self.batch, self.size = _batch_and_size(images[0], size)
        private = self.readers[images[0].name] == 1
        self.values[images[0].name] = _Output(DATA, self.size, private=private)

    def read(self) -> str | None:
        """Read the nodes. Returns why an output cannot be computed, if one cannot."""
        for node in self.graph.node:
            try:
                value = self._value(node)
            except WeightsError as error:
                value = _Obstacle(f"node {_label(node)!r} has {error}")
            except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
                value = _Obstacle(f"node {_label(node)!r} is no valid {node.op_type} ({error})")
            for name in node.output:
                self.values[name] = _Obstacle(f"a second output of {node.op_type} is used")
            for name in node.output[:1]:
                if isinstance(value, _Output) and self.readers[name] > 1:
                    value = value._replace(private=False)
                self.values[name] = value
        outputs = [self._get(output.name) for output in self.graph.output]
        if any(isinstance(x, _Output) and x.pad for x in outputs):
            return "it ends with the operator Pad, which is not implemented there"
        return next((x.cause for x in outputs if isinstance(x, _Obstacle)), None)

    def _value(self, node: Any) -> Any:
        kind, settings = node.op_type, attributes(node)
        given: list[Any] = [self._get(name) if name else None for name in node.input]
        if kind == "Div" and isinstance(given[0], _Output) and isinstance(given[1], _Obstacle):
            channels = self.assembly.channels(given[0].layer)
            if norm := spelt_out_lrn(node, channels, self.makers, self._constant):
                return self._add(norm, given[0])
        for value in given:
            if isinstance(value, _Obstacle):
                return value
        if node.domain not in ("", "ai.onnx"):
            raise WeightsError(f"the operator {node.domain}.{kind}, which is not implemented")
        if kind == "Identity" or (kind == "Dropout" and not any(given[2:])):
            return given[0]
        if kind == "Constant" and "value" in settings:
            return self._array(settings["value"])
        if kind == "Shape":
            return np.array(self._shape(given[0]))[settings.get("start") : settings.get("end")]
        if kind in _ARITHMETIC and not any(isinstance(value, _Output) for value in given):
            return self._evaluate(node)
        if kind not in _OPERATORS:
            raise WeightsError(f"the operator {kind}, which is not implemented")
        if kind in ("Add", "Mul") and isinstance(given[0], np.ndarray):
            given.reverse()
        first, *others = given
        if kind in ("Add", "Sum") and all(isinstance(value, _Output) for value in given):
            return self._sum(*given)
        if not isinstance(first, _Output) or any(isinstance(value, _Output) for value in others):
            raise WeightsError(f"the operator {kind}, which is implemented for constants only")
        if kind == "BatchNormalization" and any(node.output[1:]):
            settings["training_mode"] = 1  # as opsets before 14 say it
        if first.mirrored and kind == "Conv":
            return self._blur(settings, *given)
        if first.mirrored or (first.pad and kind not in ("Conv", "AveragePool")):
            raise WeightsError(f"the operator {kind} after Pad, which is not implemented")
        return _OPERATORS[kind](self, kind, settings, *given)

    def _get(self, name: str) -> Any:
        return self.values.get(name, _Obstacle(f"it is damaged: nothing makes the tensor {name!r}"))

    def _constant(self, name: str) -> np.ndarray | None:
        value = self.values.get(name)
        return value if isinstance(value, np.ndarray) else None

    def _array(self, tensor: Any) -> np.ndarray:
        from onnx import TensorProto, numpy_helper

        outside = tensor.data_location == TensorProto.EXTERNAL
        entries = {entry.key: entry.value for entry in tensor.external_data}
        try:
            if outside:  # in another tensor, so that the model does not hold the data as well
                content = self._external_bytes(entries)
                tensor = TensorProto(data_type=tensor.data_type, dims=tensor.dims, raw_data=content)
            values = numpy_helper.to_array(tensor)
        except (ValueError, TypeError, KeyError, OSError) as error:
            if outside:
                raise WeightsError(
                    f"keeps its parameters in {entries.get('location')!r}, which must lie whole"
                    f" beside it ({error})"
                ) from None
            raise WeightsError(f"is damaged: the tensor {tensor.name!r} ({error})") from None
        if outside:
            self.external.update(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
        return values

    def _external_bytes(self, entries: dict[str, str]) -> bytes:
        """onnx would read them too, but it refuses every link."""
        location = entries["location"]
        if Path(location).anchor or ".." in Path(os.path.normpath(location)).parts:
            raise ValueError("that is outside its folder")
        self.link = self.link or link_beside(self.path, location)
        if not (self.link and (data := self.link.parent / os.path.normpath(location)).is_file()):
            raise ValueError("there is no such file")
        start, size = int(entries.get("offset", 0)), data.stat().st_size
        length = int(entries.get("length", size - start))
        if not 0 <= start <= start + length <= size:
            raise ValueError("it is cut off")
        with open(data, "rb") as file:
            file.seek(start)
            return file.read(length)

    def _evaluate(self, node: Any) -> np.ndarray:
        from onnx.reference import ReferenceEvaluator

        feeds = {name: self.values[name] for name in node.input if name}
        with np.errstate(all="ignore"):
            results: Any = ReferenceEvaluator(node, opsets=self.opsets).run(None, feeds)
        return np.asarray(results[0])

    def _shape(self, x: Any) -> tuple[int, ...]:
        if isinstance(x, np.ndarray):
            return x.shape
        channels, side = self.assembly.channels(x.layer), x.side + 2 * x.pad
        return (self.batch, channels * side**2) if x.flat else (self.batch, channels, side, side)

    def _add(self, layer: Layer, *inputs: _Output) -> _Output:
        side = side_after(layer, inputs[0].side)
        if side < 1:
            raise WeightsError(f"a window larger than its map, at an input of {self.size}")
        layer = dataclasses.replace(layer, name=str(len(self.assembly.layers)))
        return _Output(self.assembly.add(layer, *(x.layer for x in inputs)), side, inputs[0].flat)

    def _sum(self, *terms: _Output) -> _Output:
        if len({self._shape(x) for x in terms}) > 1 or any(x.pad for x in terms):
            raise WeightsError("a sum of maps of different shapes, which is not implemented")
        return self._add(Sum(""), *terms) if len(terms) > 1 else terms[0]

    def _convolution(
        self, _: str, settings: dict, x: _Output, filters: np.ndarray, bias: Any = None
    ) -> _Output:
        kernel, stride, pad, after = _window(settings, filters.shape[2:], x.side + 2 * x.pad)
        if pad != after:
            raise WeightsError("more padding on one side than the other, which is not implemented")
        filters, bias = _parameters(filters, bias)
        groups, pad = settings.get("group", 1), pad + x.pad
        below = self.assembly.layers.get(x.layer)
        whole = (kernel, pad, groups) == (x.side, 0, 1) and x.layer != DATA
        if whole and (kernel > 3 or not self._has_map(below)):  # as timm writes VGG's fc6 and fc7
            return self._add(InnerProduct("", filters.reshape(len(filters), -1), bias), x)
        remainder = x.side % stride if _pads_by_size(settings) else None
        return self._add(
            Convolution("", filters, bias, stride, pad, groups, remainder=remainder), x
        )

    def _blur(self, settings: dict, x: _Output, filters: np.ndarray, bias: Any = None) -> _Output:
        """A convolution of mirrored maps, as anti-aliased networks have."""
        kernel, stride, *pads = _window(settings, filters.shape[2:], x.side + 2 * x.pad)
        layer, channels = BlurPool("", kernel, stride), self.assembly.channels(x.layer)
        binomial = np.tile(np.outer(layer.taps, layer.taps), (channels, 1, 1, 1))
        fits = kernel == 2 * x.pad + 1 and not (
            any(pads) or _pads_by_size(settings) or np.any(bias)
        )
        if not (fits and np.array_equal(filters, binomial)):
            raise WeightsError("a Pad that reflects, which is implemented for a binomial blur only")
        return self._add(layer, x)

    def _has_map(self, layer: Layer | None) -> bool:
        while isinstance(layer, ReLU):
            layer = self.assembly.layers[self.assembly.inputs[layer.name][0]]
        return not isinstance(layer, InnerProduct | GlobalAveragePool)

    def _product(
        self, _: str, settings: dict, x: _Output, matrix: np.ndarray, bias: Any = None
    ) -> _Output:
        if not x.flat or settings.get("transA") or matrix.ndim != 2:
            raise WeightsError("a matrix product over maps, which is not implemented")
        matrix = matrix if settings.get("transB") else matrix.T
        if bias is not None:
            bias = np.broadcast_to(bias.ravel().astype(float), len(matrix)) * settings.get(
                "beta", 1
            )
        if settings.get("alpha", 1) != 1:
            matrix = matrix.astype(float) * settings["alpha"]
        return self._add(InnerProduct("", *_parameters(matrix, bias)), x)

    def _pooling(self, kind: str, settings: dict, x: _Output) -> _Output:
        kernel, stride, pad, after = _window(settings, settings["kernel_shape"], x.side + 2 * x.pad)
        round_down = not settings.get("ceil_mode") or settings.get("auto_pad") == b"VALID"
        counted = bool(settings.get("count_include_pad"))
        if (kernel, stride, pad, after, x.pad) == (1, 1, 0, 0, 0):  # adaptive, at its own size
            return x
        if x.pad and (pad or not round_down):
            raise WeightsError("both a Pad and padding of its own, which is not implemented")
        layer: MaxPool | AveragePool = MaxPool("", kernel, stride, pad, round_down)
        if kind == "AveragePool":
            layer = AveragePool("", kernel, stride, pad + x.pad, round_down, counted or x.pad > 0)
        if _pads_by_size(settings):
            layer = dataclasses.replace(layer, remainder=x.side % stride)
        if after == pad:
            return self._add(layer, x)
        # Converters from Caffe round up by padding the far side.
        side = (x.side + pad + after - kernel) // stride + 1
        for same in layer, dataclasses.replace(layer, round_down=False):
            if round_down and not (counted or x.pad) and side_after(same, x.side) == side:
                if same.round_down or after != pad + stride - 1:  # it agrees at this size only
                    same = dataclasses.replace(same, remainder=x.side % stride)
                return self._add(same, x)
        raise WeightsError("more padding on one side than the other, which is not implemented")

    def _global_mean(self, kind: str, settings: dict, x: _Output, axes: Any = ()) -> _Output:
        axes = settings.get("axes", () if axes is None else axes)
        if x.flat or (kind == "ReduceMean" and sorted(axis % 4 for axis in axes) != [2, 3]):
            raise WeightsError(f"the operator {kind}, which is implemented over whole maps only")
        if self._has_map(self.assembly.layers.get(x.layer)):
            x = self._add(GlobalAveragePool(""), x)
        return x._replace(flat=not settings.get("keepdims", 1))

    def _flatten(self, kind: str, settings: dict, x: _Output, shape: Any = None) -> _Output:
        features = int(np.prod(self._shape(x)[1:]))
        if kind == "Flatten":
            flattens = settings.get("axis", 1) % len(self._shape(x)) == 1
        elif kind == "Squeeze":
            axes = settings.get("axes", (2, 3) if shape is None else shape)
            flattens = x.side == 1 and sorted(axis % 4 for axis in axes) == [2, 3]
        else:
            rows = (self.batch, 0, -1)
            flattens = len(shape) == 2 and shape[0] in rows and shape[1] in (features, -1)
        if not flattens:
            raise WeightsError(
                f"the operator {kind}, which is implemented only where it flattens each image's"
                f" {features} values"
            )
        return x._replace(flat=True)

    def _pad(
        self, _: str, settings: dict, x: _Output, pads: Any = None, value: Any = 0, axes: Any = None
    ) -> _Output:
        pads = list(settings.get("pads", pads))
        mode, border = settings.get("mode", b"constant"), int(pads[-1])
        known = mode == b"reflect" or (mode == b"constant" and not settings.get("value", value))
        if not known or axes is not None or pads != [0, 0, border, border] * 2 or border < 0:
            raise WeightsError(
                "the operator Pad, which is implemented for a border of zeros, or of"
                " reflections before a blur"
            )
        return x._replace(pad=border, mirrored=mode == b"reflect" and border > 0)

    def _batch_norm(self, kind: str, settings: dict, x: _Output, *parts: np.ndarray) -> _Output:
        if settings.get("training_mode"):
            raise WeightsError("batch normalisation in training mode: export after model.eval()")
        gain, offset, mean, variance = (part.astype(float) for part in parts)
        self._require_foldable(kind, x)
        self.assembly.normalise(
            x.layer, mean, variance, settings.get("epsilon", 1e-5), gain, offset
        )
        return x

    def _rescale(self, kind: str, _: dict, x: _Output, values: np.ndarray) -> _Output:
        """The image's own normalisation, a bias, or a frozen batch normalisation."""
        self._require_foldable(kind, x)
        rank, channels = len(self._shape(x)), self.assembly.channels(x.layer)
        shape = (1,) * (rank - values.ndim) + values.shape
        # One number for a whole layer is more likely the start of an activation function.
        if shape != (1, channels, 1, 1)[:rank] and not (x.layer == DATA and shape == (1,) * rank):
            raise WeightsError(f"the operator {kind}, which needs one constant for each channel")
        values = values.astype(float)
        with np.errstate(all="ignore"):
            change = {"Add": (1, values), "Sub": (1, -values), "Mul": (values, 0)}
            self.assembly.rescale(x.layer, *change.get(kind, (1 / values, 0)))
        return x

    def _require_foldable(self, kind: str, x: _Output) -> None:
        layer = self.assembly.layers.get(x.layer)
        if not (x.private and isinstance(layer, Convolution | InnerProduct | None)):
            raise WeightsError(
                f"the operator {kind}, which is implemented only on the image, or straight after a"
                " convolution or matrix product that nothing else reads"
            )

    def _relu(self, _: str, __: dict, x: _Output) -> _Output:
        return self._add(ReLU(""), x)

    def _lrn(self, _: str, settings: dict, x: _Output) -> _Output:
        constants = settings.get("alpha", 1e-4), settings.get("beta", 0.75), settings.get("bias", 1)
        return self._add(LRN("", settings["size"], *constants), x)

    def _softmax(self, _: str, settings: dict, x: _Output) -> _Output:
        if not x.flat or x.side > 1 or settings.get("axis", 1) not in (1, -1):
            raise WeightsError("the operator Softmax, which is implemented over classes only")
        return self._add(Softmax(""), x)

    def _cast(self, _: str, settings: dict, x: _Output) -> _Output:
        if settings["to"] not in _FLOATS:
            raise WeightsError("the operator Cast, which is implemented between floats only")
        return x


_OPERATORS: dict[str, Any] = {
    "Conv": _Reader._convolution,
    "Relu": _Reader._relu,
    "LRN": _Reader._lrn,
    "Softmax": _Reader._softmax,
    "BatchNormalization": _Reader._batch_norm,
    "Pad": _Reader._pad,
    "Cast": _Reader._cast,
    **dict.fromkeys(["Gemm", "MatMul"], _Reader._product),
    **dict.fromkeys(["MaxPool", "AveragePool"], _Reader._pooling),
    **dict.fromkeys(["GlobalAveragePool", "ReduceMean"], _Reader._global_mean),
    **dict.fromkeys(["Flatten", "Reshape", "Squeeze"], _Reader._flatten),
    **dict.fromkeys(["Add", "Sub", "Mul", "Div"], _Reader._rescale),
    "Sum": None,
}


def _label(node: Any) -> str:
    return node.name or ", ".join(map(str, node.output))


def _batch_and_size(image: Any, stated: int | None) -> tuple[int, int]:
    shape = [axis.dim_value for axis in image.type.tensor_type.shape.dim] or [0] * 4  # 0 if open
    if len(shape) != 4 or shape[1] not in (0, 3):
        given = " x ".join(str(length or "?") for length in shape)
        raise WeightsError(f"takes {given}, and only images as N x 3 x H x W are implemented")
    if not stated and not (shape[2] == shape[3] and 1 <= shape[2] <= LARGEST_SIZE):
        raise WeightsError(
            f"has no fixed, square input size of up to {LARGEST_SIZE}: state one in the"
            " preprocessing, as in torchvision:size=224"
        )
    return shape[0] or 1, stated or shape[2]


def _window(settings: dict, shape: Any, side: int) -> tuple[int, int, int, int]:
    """The kernel, the stride, and the padding before and after the map."""
    strides, pads = settings.get("strides", [1, 1]), settings.get("pads", [0] * 4)
    if set(settings.get("dilations", [1])) != {1}:
        raise WeightsError("dilations, which are not implemented")
    if len(shape) != 2 or any(a != b for a, b in (shape, strides, pads[:2], pads[2:])):
        raise WeightsError(
            "a kernel, stride or padding that is not square, which is not implemented"
        )
    kernel, stride = shape[0], strides[0]
    if _pads_by_size(settings):
        total = max(0, (-(-side // stride) - 1) * stride + kernel - side)
        before = total // 2 if settings["auto_pad"] == b"SAME_UPPER" else total - total // 2
        return kernel, stride, before, total - before
    return kernel, stride, pads[0], pads[2]


def _pads_by_size(settings: dict) -> bool:
    return bool(settings.get("auto_pad", b"").startswith(b"SAME"))


def _parameters(weights: np.ndarray, bias: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    with np.errstate(over="ignore"):
        weights = np.ascontiguousarray(weights, np.float32)
        bias = np.zeros(len(weights)) if bias is None else bias.astype(np.float32)
    if not (all_finite(weights) and all_finite(bias)):
        raise WeightsError("NaN or infinite parameters: its training diverged")
    return seal(weights), bias
