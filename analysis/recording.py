"""Responses to a user's own stimuli, streamed to disk."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import hmax
from alexnet_np.kernels.errors import InputError
from alexnet_np.kernels.memory import scratch
from alexnet_np.network import Network
from alexnet_np.preprocessing import present, present_in_own_frame, to_input, to_pixels
from stimuli import ImageError, ImageSet, Presentation
from stimuli.images import Picture
from stimuli.levels import Rgb
from stimuli.presentation import border_colour, central_square, shared_border
from stimuli.sources import spread
from stimuli.stacks import Numbered

from . import files, response_labels, response_table, shown
from .image_jobs import ImageJob, add_checks
from .results import Folder, Provenance, Refusal
from .shards import Shard, spans

SHEET = "responses-stimuli"
_NAMES_AT_ONCE = 4096
_BATCH_BYTES = 32 << 20


def read(images: ImageSet, index: int, behind: Rgb | None = None) -> tuple[Picture, str]:
    """An image and its digest, or an error that names it."""
    try:
        return images.picture(index, behind)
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


def centre_field(net: Network, layer: str) -> range:
    """The pixels, along either axis, that a layer's centre unit sees."""
    return net.receptive_field(layer).pixels(net.map_size(layer)[0] // 2)


def presentation_for(
    net: Network,
    layers: Sequence[str],
    *,
    blank: float | str | Sequence[float] | None = None,
    size: float | None = None,
    relative_to: str | None = None,
    offset: Sequence[int] = (0, 0),
    aperture: str | None = None,
) -> Presentation:
    """A Presentation in pixels, for the centre units of some layers.

    With ``relative_to``, ``size`` is a share of that layer's receptive field. A sized stimulus is
    centred on that field, or else on the recorded layers' fields if they have one centre.
    """
    if relative_to:
        if size is None or not 0 < size < 100:
            raise InputError("--relative-to needs --size as a share of the field, such as 0.8")
        size = max(1, round(size * len(centre_field(net, relative_to))))
    fields = [centre_field(net, layer) for layer in ([relative_to] if relative_to else layers)]
    centres = {pixels[(len(pixels) - 1) // 2] for pixels in fields}
    shift = centres.pop() - (net.input_size - 1) // 2 if size and len(centres) == 1 else 0
    return Presentation(blank, size, (offset[0] + shift, offset[1] - shift), aperture)


@dataclass
class _Input:
    """What is noted of a batch's stimuli, beside their responses."""

    digests: list[str] = field(default_factory=list)
    cropped: int = 0
    pictures: dict[str, np.ndarray] = field(default_factory=dict)
    borders: dict[str, list[float] | None] = field(default_factory=dict)


class Recording(ImageJob):
    """A shard appends a row of float32 for each stimulus to a file beside its saved progress."""

    name = "responses"

    def __init__(
        self,
        model: Network | hmax.Model,
        images: ImageSet,
        layers: Sequence[str],
        maps: bool = False,
        resize: str = "crop",
        presentation: Presentation | None = None,
        csv: bool = False,
    ) -> None:
        self.presentation, self.csv = presentation or Presentation(), csv
        own = (
            {"resize": resize}
            if isinstance(model, Network)
            else {"s1": model.s1, "border": model.border}
        )
        own |= self.presentation.settings
        super().__init__(model, images, layers=list(layers), maps=maps, **own)
        self.model, self.layers, self.resize = model, list(layers), resize
        self.respond = model.forward if maps else model.record
        self.sampled = set(spread(len(images), shown.COUNT))
        self.shapes = {name: r.shape[1:] for name, r in self._responses(range(1))[0][0].items()}
        self.provenance.about["shapes"] = self.shapes
        if isinstance(model, Network):
            fields = {name: centre_field(model, name) for name in filter(model.has_map, layers)}
            self.provenance.about["fields"] = {n: [f.start, len(f)] for n, f in fields.items()}
        self.batch = max(1, min(48, _BATCH_BYTES // _row_bytes(self.shapes)))

    def _responses(self, items: range) -> tuple[list[dict[str, np.ndarray]], _Input]:
        noted = _Input()
        if isinstance(self.model, Network):
            side = self.model.input_size
            batch = scratch("stimuli", (len(items), 3, side, side))
            for row, index in zip(batch, items, strict=True):
                picture = self._read(index, self.resize == "crop", noted)
                present(picture, self.presentation, self.resize, row)
                if index in self.sampled:
                    noted.pictures[str(index)] = to_pixels(row)
            return [self.respond(batch, self.layers)], noted
        responses = []
        for index in items:  # HMAX takes each image at its own size
            picture = self._read(index, bool(self.presentation.size), noted)
            try:
                picture = present_in_own_frame(picture, self.presentation)
                responses.append(self.respond(picture.luminance()[None], self.layers))
            except ValueError as error:
                raise ImageError(f"{self.image_name(index)}: {error}") from None
            if index in self.sampled:
                noted.pictures[str(index)] = shown.luminance_pixels(picture)
        return responses, noted

    def _read(self, index: int, cropping: bool, noted: _Input) -> Picture:
        picture, digest = read(self.images, index, self.presentation.blank)
        noted.digests.append(digest)
        if cropping and picture.values.shape[0] != picture.values.shape[1]:
            noted.cropped += 1
        if index in self.sampled:
            seen = central_square(picture) if cropping else picture
            noted.borders[str(index)] = border_colour(seen)
        return picture

    def begin(self, shard: Shard) -> None:
        super().begin(shard)
        if isinstance(self.images.names, Numbered):
            shard.notes["stem"] = files.printable(self.images.names.stem)
        else:
            shard.notes["names"] = [self.image_name(index) for index in shard.items]

    @functools.cached_property
    def _labels_digest(self) -> str:
        return response_labels.digest(self.images)

    def _describe(self, shard: Shard) -> None:
        """Note afresh what no response depends on, so that a rerun has a corrected label."""
        shard.notes["labels"] = self.images.cells(shard.items)
        shard.notes["labels_digest"] = self._labels_digest
        shard.notes["csv"] = self.csv or shard.notes.get("csv", False)

    def needs_rerun(self, shard: Shard) -> bool:
        """Whether a finished shard has old labels, or was not told of ``csv``."""
        return (
            shard.notes.get("labels_digest", self._labels_digest) != self._labels_digest
            or (shard.done > 0 and shard.notes["labels"] != self.images.cells(shard.items))
            or (self.csv and not shard.notes.get("csv"))
        )

    def outdated(self, result: Path) -> str:
        return response_labels.difference(result, self.images, _variable_names(self.shapes))

    def compute(self, items: range) -> tuple[np.ndarray, dict[str, int], _Input]:
        responses, noted = self._responses(items)
        for index, found in zip(items, responses, strict=False):
            if any(found[name].shape[1:] != shape for name, shape in self.shapes.items()):
                raise ImageError(
                    f"{self.image_name(index)}: whole maps need every image to have the size of"
                    f" {self.image_name(0)}"
                )
        rows = [np.hstack([r.reshape(len(r), -1) for r in found.values()]) for found in responses]
        return np.concatenate(rows, dtype="<f4"), self.checks(items, noted.digests), noted

    def absorb(self, shard: Shard, items: range, piece: Any) -> None:
        rows, checks, noted = piece
        shard.path.parent.mkdir(parents=True, exist_ok=True)
        shard.path.with_suffix(".rows").touch()
        with shard.path.with_suffix(".rows").open("r+b") as file:
            file.seek(shard.done * _row_bytes(self.shapes))
            file.write(rows.data)
        add_checks(shard.notes, checks)
        shard.notes["cropped"] = shard.notes.get("cropped", 0) + noted.cropped
        shard.notes["borders"] = shard.notes.get("borders", {}) | noted.borders
        shard.arrays |= noted.pictures

    def save(self, shard: Shard) -> None:
        self._describe(shard)
        if shard.done:  # the rows reach the disk before the count that vouches for them
            with shard.path.with_suffix(".rows").open("r+b") as file:
                os.fsync(file.fileno())
        shard.save()

    def join(self, folder: Folder, first: Shard, parts: Iterable[Shard]) -> None:
        self._describe(first)  # a job joins only its one whole shard
        join(folder, first, parts)


def _row_bytes(shapes: dict[str, Sequence[int]] | dict[str, tuple[int, ...]]) -> int:
    return 4 * sum(map(math.prod, shapes.values()))


def join(folder: Folder, first: Shard, parts: Iterable[Shard]) -> None:
    import h5netcdf
    import h5py

    about = dict(first.provenance.about)
    shapes = about["shapes"]
    row_bytes, labels, borders = _row_bytes(shapes), [], []
    versions: dict[str, list[int]] = {}  # of the labels, with the shards that have each
    edges = np.cumsum([math.prod(shape) for shape in shapes.values()])[:-1]
    with (
        files.replacing(folder.file("responses")) as raw,
        files.Forbearing(raw) as file,
        h5netcdf.File(file, "w") as result,
    ):
        result.dimensions["stimulus"] = first.length
        variables = [_variable(result, name, shape) for name, shape in shapes.items()]
        names = result.create_variable("stimulus", ("stimulus",), h5py.string_dtype())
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
            _write_names(names, part)
            shown.store(result, part.arrays)
            about["cropped"] = about.get("cropped", 0) + part.notes.get("cropped", 0)
            about["csv"] = about.get("csv", False) or part.notes.get("csv", False)
            borders += part.notes.get("borders", {}).values()
            if part.done:
                labels.append(part.notes["labels"])
            if part.done and "labels_digest" in part.notes:
                versions.setdefault(part.notes["labels_digest"], []).append(part.index)
        if len(versions) > 1:
            raise Refusal(
                f"the labels changed between shards {' and '.join(map(spans, versions.values()))}:"
                " run those with the old labels again, which computes nothing, and then merge"
            )
        about["border"] = shared_border(borders)
        columns = response_labels.coordinates(
            response_labels.joined(labels), _variable_names(shapes)
        )
        for name, values in columns.items():
            dtype = h5py.string_dtype() if values.dtype == object else values.dtype
            result.create_variable(name, ("stimulus",), dtype, data=values)
        if columns:
            for variable in variables:
                variable.attrs["coordinates"] = " ".join(columns)
        result.attrs.update(Provenance(first.provenance.settings, about).attributes())
        file.check()
        response_table.set_aside(folder)  # nothing may go on showing an earlier recording
        for suffix in "png", "pdf":
            (folder.path / "figures" / f"{SHEET}.{suffix}").unlink(missing_ok=True)


def _write_names(variable: Any, part: Shard) -> None:
    if "names" in part.notes:
        names, first = part.notes["names"], part.items.start
    else:
        names, first = Numbered(part.notes["stem"], part.length), 0
    for start in part.items[::_NAMES_AT_ONCE]:
        stop = min(part.items.stop, start + _NAMES_AT_ONCE)
        variable[start:stop] = np.array(names[start - first : stop - first], object)


def _variable_names(layers: Iterable[str]) -> set[str]:
    ends = "", "_unit", "_row", "_col"
    own = {layer.replace("/", "_") + end for layer in layers for end in ends}
    return {"stimulus", shown.GROUP, *own}


def _variable(result: Any, layer: str, shape: Sequence[int]) -> Any:
    name = layer.replace("/", "_")
    axes = [f"{name}_{axis}" for axis in ("unit", "row", "col")[: len(shape)]]
    for axis, length in zip(axes, shape, strict=True):
        result.dimensions[axis] = length
        result.create_variable(axis, (axis,), data=np.arange(length, dtype=np.int32))
    return result.create_variable(name, ("stimulus", *axes), "<f4")
