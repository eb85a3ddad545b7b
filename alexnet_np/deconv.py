"""Deconv (Zeiler & Fergus, ECCV 2014), computed on the receptive field only.

Start from the unit's signed response. Going down: transposed weights without bias; each ReLU clips
the backward signal at 0; LRN is the identity; pooling sends each value to its forward winner, and
overlapping windows add.
"""

from __future__ import annotations

import collections
import functools
import math
from collections.abc import Sequence

import numpy as np

import weights

from . import geometry
from .engine import Engine, fold, overflow_error
from .kernels import threads
from .kernels.convolution import Convolution
from .kernels.dense import Dense
from .kernels.memory import round_up, scratch
from .kernels.pooling import unpool
from .kernels.vector import LANES
from .plan import Plan

_GROUP_PIXELS = 16 * 227 * 227


def deconv(
    engine: Engine,
    layers: Sequence[weights.Layer],
    field: geometry.ReceptiveField,
    images: np.ndarray,
    units: np.ndarray,
    positions: np.ndarray,
) -> np.ndarray:
    """(N, 3, field, field) for units of the last layer. Alike windows go through as one batch."""

    @functools.cache
    def axis(length: int, index: int) -> tuple[tuple[range, ...], object]:
        found = geometry.windows(layers, length, {layers[-1].name: range(index, index + 1)})
        # Windows differ only where the image's edge clips them.
        offsets = [
            geometry.offset(layer, *found[i : i + 2])
            for i, layer in enumerate(layers)
            if isinstance(layer, weights.Convolution | weights.MaxPool)
        ]
        return found, (*map(len, found), *offsets)

    alike: dict[object, list[tuple[int, Plan]]] = collections.defaultdict(list)
    for number, position in enumerate(positions.tolist()):
        (rows, down), (columns, across) = map(axis, images.shape[2:], position)
        alike[down, across].append((number, Plan(layers, rows, columns)))
    patches = np.zeros((len(images), 3, field.size, field.size), np.float32)

    def run(group: list[tuple[int, Plan]]) -> None:
        plan, numbers = group[0][1], [number for number, _ in group]
        crops = scratch("crops", (len(group), images.shape[1], *plan.image.size))
        for crop, (number, own) in zip(crops, group, strict=True):
            (top, left), (height, width) = own.image.corner, own.image.size
            with np.errstate(over="ignore"):  # the engine refuses the infinity
                crop[...] = images[number, :, top : top + height, left : left + width]
        pictures = _down(engine, plan, *_up(engine, plan, crops, units[numbers]))
        _, (rows, columns) = field.overlap(positions[numbers[0]], images.shape[2:])
        inside = patches[:, :, rows.start :, columns.start :]
        inside[numbers, :, : pictures.shape[2], : pictures.shape[3]] = pictures

    size = min(256, _GROUP_PIXELS // field.size**2 + 1)
    groups = [same[i : i + size] for same in alike.values() for i in range(0, len(same), size)]
    threads.each(run, sorted(groups, key=len, reverse=True))
    return patches


def _up(
    engine: Engine, plan: Plan, crops: np.ndarray, units: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The forward pass: the starting signal, and what each pooling layer chose from."""
    layers = plan.layers
    kept = {}
    for i, layer in enumerate(layers):
        if i + 1 == len(layers) or isinstance(layers[i + 1], weights.MaxPool):
            channels = round_up(engine.units[layer.name], LANES)
            kept[layer.name] = scratch(f"pooled {i}", (len(crops), *plan.writes[i].size, channels))

    def keep(name: str, part: slice, maps: np.ndarray, floor: float) -> None:
        if name in kept:
            np.maximum(maps[..., : kept[name].shape[-1]], np.float32(floor), out=kept[name][part])

    engine.run(crops, plan, keep, cropped=True)
    responses, chosen = kept[layers[-1].name], (np.arange(len(crops)), 0, 0, units)
    signal = np.zeros_like(responses)
    signal[chosen] = responses[chosen]
    return signal, kept


def _down(
    engine: Engine, plan: Plan, signal: np.ndarray, kept: dict[str, np.ndarray]
) -> np.ndarray:
    floor, count = -math.inf, len(signal)
    for index, layer in reversed(list(enumerate(plan.layers))):
        size, below = plan.reads[index].size, plan.layers[index - 1].name
        if isinstance(layer, weights.ReLU):
            floor = 0.0
            continue
        if isinstance(layer, weights.MaxPool):
            out = scratch(f"down {index}", kept[below].shape)
            out[...] = 0
            top, left = plan.offsets(index)
            finite = unpool(
                signal, np.float32(floor), kept[below], top, left, layer.kernel, layer.stride, out
            )
        elif isinstance(layer, weights.InnerProduct):
            channels = engine.units[below]
            pack = functools.partial(_transposed_dense, layer, signal.shape[-1])
            dense = engine.packed(layer, f"transposed {signal.shape[-1]}", pack)
            flat = np.empty((count, 1, 1, dense.channels), np.float32)
            finite = dense(signal, floor, flat)
            maps = flat[..., : layer.weights.shape[1]].reshape(count, channels, *size)
            out = np.zeros((count, *size, round_up(channels, LANES)), np.float32)
            out[..., :channels] = maps.transpose(0, 2, 3, 1)
        elif isinstance(layer, weights.Convolution):
            back = engine.packed(layer, "transposed", functools.partial(_transposed, layer))
            top, left = plan.offsets(index)
            if index == 0:  # cells of the folded image, which start where the filters do
                rows, columns = plan.writes[0].size
                top, left, size = 0, 0, (rows + back.taps - 1, columns + back.taps - 1)
            out = scratch(f"down {index}", (count, *size, back.channels))
            finite = back(signal, floor, 1 - back.taps - top, 1 - back.taps - left, out)
        else:
            continue
        if not finite:
            raise overflow_error(f"deconv through {layer.name}")
        signal, floor = out, -math.inf
    return _depth_to_space(signal, plan)


def _transposed(layer: weights.Convolution) -> Convolution:
    filters = fold(layer.weights, layer.stride)
    grouped = filters.reshape(layer.groups, -1, *filters.shape[1:])
    turned = np.concatenate(grouped.swapaxes(1, 2)[..., ::-1, ::-1])
    return Convolution(turned, np.zeros(len(turned)), layer.groups)


def _transposed_dense(layer: weights.InnerProduct, pixel: int) -> Dense:
    return Dense(layer.weights.T[..., None], np.zeros(layer.weights.shape[1]), pixel)


def _depth_to_space(cells: np.ndarray, plan: Plan) -> np.ndarray:
    first = plan.layers[0]
    assert isinstance(first, weights.Convolution)
    count, rows, columns, _ = cells.shape
    stride = first.stride
    # Viewing a row of each square as one item makes the copy several times faster.
    runs = cells[..., : 3 * stride**2].view(f"V{4 * stride}")
    squares = runs.reshape(count, rows, columns, 3, stride).transpose(0, 3, 1, 4, 2)
    image = np.ascontiguousarray(squares).reshape(count, 3, rows * stride, columns).view(np.float32)
    (top, left), (height, width) = plan.offsets(0), plan.image.size
    return image[:, :, -top : height - top, -left : width - left]
