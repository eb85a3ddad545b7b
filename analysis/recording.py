"""Responses to a user's own stimuli, streamed to disk."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

import hmax
from alexnet_np.kernels.memory import scratch
from alexnet_np.network import Network
from alexnet_np.preprocessing import to_input
from stimuli import ImageError, ImageSet
from stimuli.images import Picture

from . import files
from .image_jobs import ImageJob, add_checks
from .results import Folder, Provenance, Refusal
from .shards import Shard

_BATCH_BYTES = 32 << 20


def read(images: ImageSet, index: int) -> tuple[Picture, str]:
    """An image and its digest, or an error that names it."""
    try:
        return images.picture(index)
    except ImageError as error:
        raise ImageError(f"{files.printable(images.names[index])}: {error}") from None


def input_batch(
    net: Network, images: ImageSet, items: range, resize: str
) -> tuple[np.ndarray, list[str]]:
    """The network's input for some images, in scratch space, and their digests."""
    batch = scratch("stimuli", (len(items), 3, net.input_size, net.input_size))
    digests = []
    for row, index in zip(batch, items, strict=True):
        picture, digest = read(images, index)
        to_input(picture, resize, row)
        digests.append(digest)
    return batch, digests


class Recording(ImageJob):
    """A shard appends a row of float32 for each stimulus to a file beside its saved progress."""

    name = "responses"

    def __init__(
        self,
        model: Network | hmax.HMAX,
        images: ImageSet,
        layers: Sequence[str],
        maps: bool = False,
        resize: str = "antialias",
    ) -> None:
        own = (
            {"resize": resize}
            if isinstance(model, Network)
            else {"s1": model.s1, "border": model.border}
        )
        super().__init__(model, images, layers=list(layers), maps=maps, **own)
        self.model, self.layers, self.resize = model, list(layers), resize
        self.respond = model.forward if maps else model.record
        self.shapes = {name: r.shape[1:] for name, r in self._responses(range(1))[0][0].items()}
        self.provenance.about["shapes"] = self.shapes
        self.batch = max(1, min(48, _BATCH_BYTES // _row_bytes(self.shapes)))

    def _responses(self, items: range) -> tuple[list[dict[str, np.ndarray]], list[str]]:
        if isinstance(self.model, Network):
            batch, digests = input_batch(self.model, self.images, items, self.resize)
            return [self.respond(batch, self.layers)], digests
        responses, digests = [], []
        for index in items:  # HMAX takes each image at its own size
            picture, digest = read(self.images, index)
            try:
                responses.append(self.respond(picture.luminance()[None], self.layers))
            except ValueError as error:
                raise ImageError(f"{self.image_name(index)}: {error}") from None
            digests.append(digest)
        return responses, digests

    def begin(self, shard: Shard) -> None:
        super().begin(shard)
        shard.notes["names"] = [self.image_name(index) for index in shard.items]
        shard.notes["labels"] = self.images.labels(shard.items)

    def compute(self, items: range) -> tuple[np.ndarray, dict[str, int]]:
        responses, digests = self._responses(items)
        for index, found in zip(items, responses, strict=False):
            if any(found[name].shape[1:] != shape for name, shape in self.shapes.items()):
                raise ImageError(
                    f"{self.image_name(index)}: whole maps need every image to have the size of"
                    f" {self.image_name(0)}"
                )
        rows = [np.hstack([r.reshape(len(r), -1) for r in found.values()]) for found in responses]
        return np.concatenate(rows, dtype="<f4"), self.checks(items, digests)

    def absorb(self, shard: Shard, items: range, piece: Any) -> None:
        rows, checks = piece
        shard.path.parent.mkdir(parents=True, exist_ok=True)
        shard.path.with_suffix(".rows").touch()
        with shard.path.with_suffix(".rows").open("r+b") as file:
            file.seek(shard.done * _row_bytes(self.shapes))
            file.write(rows.data)
        add_checks(shard.notes, checks)

    def save(self, shard: Shard) -> None:
        if shard.done:  # the rows reach the disk before the count that vouches for them
            with shard.path.with_suffix(".rows").open("r+b") as file:
                os.fsync(file.fileno())
        shard.save()

    def join(self, folder: Folder, first: Shard, parts: Iterable[Shard]) -> None:
        join(folder, first, parts)


def _row_bytes(shapes: dict[str, Sequence[int]] | dict[str, tuple[int, ...]]) -> int:
    return 4 * sum(map(math.prod, shapes.values()))


def join(folder: Folder, first: Shard, parts: Iterable[Shard]) -> None:
    import h5netcdf

    about = dict(first.provenance.about)
    shapes = about["shapes"]
    row_bytes, names, labels = _row_bytes(shapes), [], []
    edges = np.cumsum([math.prod(shape) for shape in shapes.values()])[:-1]
    with (
        files.replacing(folder.file("responses")) as raw,
        files.Forbearing(raw) as file,
        h5netcdf.File(file, "w") as result,
    ):
        result.dimensions["stimulus"] = first.length
        variables = [_variable(result, name, shape) for name, shape in shapes.items()]
        for part in parts:
            path, step = part.path.with_suffix(".rows"), max(1, _BATCH_BYTES // row_bytes)
            if part.done and not (path.exists() and path.stat().st_size >= part.done * row_bytes):
                raise Refusal(f"{path} is cut off: delete {part.path.name}, and rerun that shard")
            for start in range(0, part.done, step):
                items = part.items[start : start + step]
                count = len(items) * row_bytes // 4
                rows = np.fromfile(path, "<f4", count, offset=start * row_bytes)
                layers = np.split(rows.reshape(len(items), -1), edges, axis=1)
                for variable, values in zip(variables, layers, strict=True):
                    variable[items.start : items.stop] = values.reshape(
                        len(items), *variable.shape[1:]
                    )
                file.check()
            add_checks(about, part.notes)
            names += part.notes["names"]
            labels += [part.notes["labels"]] * bool(part.done)
        _coordinate(result, "stimulus", names)
        columns = [
            _coordinate(result, column, [cell for part in labels for cell in part[column]])
            for column in labels[0]
            if all(column in part for part in labels)
        ]
        for variable in variables if columns else ():
            variable.attrs["coordinates"] = " ".join(columns)
        result.attrs.update(Provenance(first.provenance.settings, about).attributes())


def _variable(result: Any, layer: str, shape: Sequence[int]) -> Any:
    name = layer.replace("/", "_")
    axes = [f"{name}_{axis}" for axis in ("unit", "row", "col")[: len(shape)]]
    for axis, length in zip(axes, shape, strict=True):
        result.dimensions[axis] = length
        result.create_variable(axis, (axis,), data=np.arange(length, dtype=np.int32))
    return result.create_variable(name, ("stimulus", *axes), "<f4")


def _coordinate(result: Any, column: str, cells: list[str]) -> str:
    """A label for each stimulus, as numbers where they all are."""
    import h5py

    name = re.sub(r"\W", "_", column)
    while name in result.variables:
        name += "_label"
    for dtype in np.int64, np.float64:
        try:
            numbers = np.array(cells).astype(dtype)
        except (ValueError, OverflowError):
            continue
        if name != "stimulus":
            result.create_variable(name, ("stimulus",), data=numbers)
            return name
    result.create_variable(name, ("stimulus",), h5py.string_dtype(), data=np.array(cells, object))
    return name
