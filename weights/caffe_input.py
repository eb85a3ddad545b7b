"""What a Caffe snapshot declares about its input: the size, the mean and the scale."""

from __future__ import annotations

import dataclasses
import os
from pathlib import Path
from typing import Any

import numpy as np

from .assembly import Assembly
from .errors import WeightsError
from .graph import CAFFE_INPUT_SIZE, CAFFE_MEAN
from .layers import InnerProduct
from .links import names_of
from .preprocessing import LARGEST_SIZE, Preprocessing
from .schema import blob_message, blob_values

_USUAL_SIZES = CAFFE_INPUT_SIZE, 224
_GIVE_MEAN = "To give your own, state the preprocessing, as in bgr:0-255:mean=104,117,123."
_GIVE_SIZE = "state it in the preprocessing, as in caffe:size=256"


def declared_input(
    net: Any,
    feed: tuple[Any, int] | None,
    assembly: Assembly,
    path: Path,
    stated: Preprocessing | None,
) -> tuple[Preprocessing, int, tuple[str, ...], Path | None]:
    """The preprocessing, the input size, notes on what stands in, and ``Contents.link``.

    ``feed`` is the data layer and which of its tops holds the images. ``stated`` comes first.
    """
    declared = _declarations(net, feed)
    notes = []
    size = stated.size if stated and stated.size else _declared_size(declared)
    if not size:
        size = _size_that_fits(assembly)
        notes.append(f"The file declares no input size, so {size} stands in; or {_GIVE_SIZE}.")
    scale = declared.get("scale", 1)
    if not 0 < scale < np.inf:
        raise WeightsError(f"declares the scale {scale:g}, and only one above 0 is implemented")
    sd = None if scale == 1 else 1 / scale
    if stated:
        if stated.sd is None and stated.white == 255:
            stated = dataclasses.replace(stated, sd=sd)
        return dataclasses.replace(stated, size=None), size, tuple(notes), None
    mean, note, link = _mean(declared, path)
    try:
        preprocessing = Preprocessing(mean, sd, order="bgr", white=255)
    except WeightsError:
        raise WeightsError(f"declares the mean {mean}, which is no colour. {_GIVE_MEAN}") from None
    return preprocessing, size, (*notes, note) if note else tuple(notes), link


def _declarations(net: Any, feed: tuple[Any, int] | None) -> dict[str, Any]:
    declared: dict[str, Any] = {}
    shape = net.input_shape[0].dim if net.input_shape else net.input_dim[:4]
    if feed:
        entry, top = feed
        for part in "data", "image_data", "window_data", "memory_data", "transform":
            declared |= {field.name: value for field, value in getattr(entry, part).ListFields()}
        # Python, HDF5 and Input layers get their pixels ready-made, by code that we cannot see.
        declared["transforms"] = entry.HasField("transform") or "crop_size" in declared
        if hasattr(entry, "input") and entry.input.shape:
            shape = entry.input.shape[min(top, len(entry.input.shape) - 1)].dim
    if len(shape) == 4:
        declared |= {"height": shape[2], "width": shape[3]}
    return declared


def _declared_size(declared: dict[str, Any]) -> int:
    crop = declared.get("crop_size")
    height, width = (crop or declared.get(side, 0) for side in ("height", "width"))
    if height != width or not 0 <= height <= LARGEST_SIZE:
        raise WeightsError(
            f"declares an input of {height} x {width}, and only a square of up to {LARGEST_SIZE} is"
            f" implemented: choose a size and {_GIVE_SIZE}"
        )
    return int(height)


def _size_that_fits(assembly: Assembly) -> int:
    """The first usual size that gives each fully connected layer its number of inputs."""
    for size in _USUAL_SIZES:
        sides = assembly.sides(size)
        if all(
            layer.weights.shape[1] == assembly.channels(below) * sides[below] ** 2
            for name, layer in assembly.layers.items()
            for below in assembly.inputs[name]
            if isinstance(layer, InnerProduct)
        ):
            return size
    raise WeightsError(
        "declares no input size, and its fully connected layers fit neither 227 nor 224: this is"
        f" another network. If you know its size, {_GIVE_SIZE}"
    )


def _mean(
    declared: dict[str, Any], path: Path
) -> tuple[tuple[float, ...], str | None, Path | None]:
    """The mean colour, a note on it, and the name of ``path`` that has the mean_file beside it."""
    if "mean_value" in declared:
        return tuple(declared["mean_value"]), None, None
    stand_in = "so ImageNet's mean colour (BGR 104.0, 116.7, 122.7) stands in"
    if "mean_file" in declared:
        name = Path(os.fsdecode(declared["mean_file"]))
        for link in names_of(path):
            for place in link.parent / name, link.parent / name.name:
                if os.path.isfile(place):
                    note = f"The mean colour is that of the image {place}."
                    return _mean_colour(place), note, link
        lack = f"The mean_file {str(name)!r} is not beside the snapshot"
        return CAFFE_MEAN, f"{lack}, {stand_in}. {_GIVE_MEAN}", None
    if declared.get("transforms"):
        return (0, 0, 0), f"The snapshot removes no mean, so the blank is black. {_GIVE_MEAN}", None
    return CAFFE_MEAN, f"The file declares no mean, {stand_in}. {_GIVE_MEAN}", None


def _mean_colour(place: Path) -> tuple[float, ...]:
    from google.protobuf.message import DecodeError

    try:
        blob = blob_message().FromString(place.read_bytes())
        values = blob_values(blob)
    except (DecodeError, WeightsError):
        values = np.empty(0)
    if not values.size or (blob.shape.dim[-3:] or [blob.channels])[0] != 3:
        raise WeightsError(f"has the mean_file {place}, which is damaged or not a colour image")
    mean = values.reshape(3, -1).mean(axis=1, dtype=np.float64)
    # ImageNet's own file gives CAFFE_MEAN, but for the digits that it leaves out.
    return CAFFE_MEAN if abs(mean - CAFFE_MEAN).max() < 1e-3 else tuple(mean.round(5).tolist())
