"""The job that records responses to a user's own images."""

from __future__ import annotations

import functools
import io
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from alexnet_np.kernels.errors import InputError
from alexnet_np.kernels.memory import scratch
from alexnet_np.network import Network
from alexnet_np.preprocessing import Painter, present, present_in_own_frame, resizer, to_pixels
from hmax import HMAX
from stimuli import ImageError, StimulusError
from stimuli.images import Picture
from stimuli.presentation import border_colour, central_square
from stimuli.readings import Reading
from stimuli.sources import spread
from stimuli.stacks import Numbered

from ..results import checksums, files
from ..results.errors import Damaged
from ..results.provenance import provenance_of
from ..running import protocol
from ..running.arguments import Images, Layers, chosen_images, chosen_layers
from ..running.feeding import feed, memory_when_fed
from ..running.images import ImageJob, add_checks
from ..running.placement import centre_field
from ..running.protocol import Model
from ..running.rows import Chunk, Content
from ..running.shards import Shard
from ..running.twins import readout_of
from ..studies.base import Piece, StreamingStudy
from . import labels, remarks, shown, storage
from .options import RecordingOptions
from .placing import View, as_fitted, view_settings, views

if TYPE_CHECKING:
    import xarray as xr

_BATCH_BYTES = 32 << 20
#: Layers that are not rectified, so that a long run of zeros in them is no response.
_SIGNED = "conv", "fc", "c2"
_SECTOR_FLOATS = 128


@dataclass
class _Input:
    """What is noted of a batch's stimuli, beside their responses."""

    digests: list[str] = field(default_factory=list)
    cropped: int = 0
    pictures: dict[str, np.ndarray] = field(default_factory=dict)
    borders: dict[str, list[float] | None] = field(default_factory=dict)


class Recording(ImageJob, StreamingStudy):
    """Responses to a user's images, with a row for each stimulus.

    Args:
        model: a network, HMAX, or any object that fits the protocol.
        images: a folder, or anything else that ``stimuli.open_images`` takes or gives.
        layers: by default, a network's ``main_layers``, HMAX's C2, or all of another model's.
        **options: those of ``analysis.record``, and ``csv`` for the table of a result in a folder.

    ``Recording(net, "photos").measure(out="results")`` does what the ``record`` command does.
    """

    name = "responses"
    #: Whether all layers see one picture, as they always do with whole maps.
    one_picture = False

    def __init__(self, model: Model, images: Images, layers: Layers = None, **options: Any) -> None:
        self.layers, chosen = chosen_layers(model, layers), as_fitted(model, options)
        self.maps, self.resize, self.csv = chosen.maps, chosen.resize or "crop", chosen.csv
        one_picture = self.maps or self.one_picture or bool(readout_of(model))
        self.views = views(model, self.layers, chosen, one_picture)
        settings = {"resize": self.resize}
        if isinstance(model, HMAX):
            chosen.refuse(["resize"], "to HMAX, which takes images as they are")
            settings = {"s1": model.s1, "border": model.border}
        check_maps(model, chosen)
        settings |= view_settings(model, chosen, self.views)
        opened = chosen_images(images, chosen)
        super().__init__(model, opened, layers=self.layers, maps=self.maps, **settings)
        self.mean = self.provenance.mean
        self.behind = self.views[0].presentation.blank or self.mean[::-1]
        is_sized = bool(self.views[0].presentation.size)
        self.is_cropped = is_sized if isinstance(model, HMAX) else self.resize == "crop"
        self.sampled = set(spread(len(opened), shown.COUNT))
        (first,), _ = self._responses(range(1))
        self.shapes = {name: values.shape[1:] for name, values in first.items()}
        self.provenance.about.update(shapes=self.shapes, csv=self.csv)
        if isinstance(model, Network):
            self.provenance.about["fields"] = self._fields_in_first_view(model)
        self.batch = _rows_at_once(storage.row_bytes(self.shapes))

    def _fields_in_first_view(self, net: Network) -> dict[str, list[int]]:
        """Each field's first pixel and side, about the stimulus as the contact sheet shows it."""
        fields = {}
        for view in self.views:
            for layer in filter(net.has_map, view.layers):
                pixels = centre_field(net, layer)
                fields[layer] = [pixels.start + self.views[0].centre - view.centre, len(pixels)]
        return fields

    def whole_maps(
        self, items: range, layers: Sequence[str], shapes: dict[str, tuple[int, ...]]
    ) -> tuple[dict[str, np.ndarray], _Input]:
        """The maps of any layers. All must have the ``shapes`` that were first seen."""
        responses, noted = self._responses(items, [self.views[0]._replace(layers=list(layers))])
        for name, values in responses[0].items():
            shapes.setdefault(name, values.shape[1:])
        self._check_shapes(items, responses, {name: shapes[name] for name in responses[0]})
        if len(responses) == 1:
            return responses[0], noted
        return {name: np.concatenate([r[name] for r in responses]) for name in responses[0]}, noted

    def _check_shapes(
        self,
        items: range,
        responses: list[dict[str, np.ndarray]],
        shapes: dict[str, tuple[int, ...]],
    ) -> None:
        for index, by_layer in zip(items, responses, strict=False):
            if any(by_layer[name].shape[1:] != shape for name, shape in shapes.items()):
                raise ImageError(
                    f"{self.image_name(index)}: whole maps need every image to have the size of"
                    f" {self.image_name(0)}"
                )

    def _responses(
        self, items: range, chosen: Sequence[View] = ()
    ) -> tuple[list[dict[str, np.ndarray]], _Input]:
        noted, (view, *others) = _Input(), chosen or self.views
        if not isinstance(self.model, HMAX):
            by_layer = self._responses_in_frame(items, view, noted)
            for other in others:
                by_layer |= self._responses_in_frame(items, other, _Input())
            return [by_layer], noted
        responses = []
        for reading in itertools.chain.from_iterable(self.images.readings(items, self.behind)):
            # HMAX takes each image at its own size.
            index, picture = reading.index, self._note(reading, noted)
            try:
                picture = present_in_own_frame(picture, view.presentation)
                responses.append(
                    respond(self.model, picture.luminance()[None], view.layers, self.maps)
                )
            except (InputError, StimulusError) as error:
                raise ImageError(f"{self.image_name(index)}: {error}") from None
            if index in self.sampled:
                noted.pictures[str(index)] = shown.luminance_pixels(picture)
        return responses, noted

    def _responses_in_frame(self, items: range, view: View, noted: _Input) -> dict[str, np.ndarray]:
        side, is_plain = self.model.input_size, not view.presentation.settings

        def painter(reading: Reading) -> Painter:
            index, picture = reading.index, self._note(reading, noted)
            if is_plain and index not in self.sampled:
                return resizer(picture, self.resize, side, self.mean)

            def paint(out: np.ndarray) -> None:
                present(picture, view.presentation, self.resize, out, mean=self.mean)
                if index in self.sampled:
                    noted.pictures[str(index)] = to_pixels(out, mean=self.mean)

            return paint

        batch = feed(self.images, items, side, self.behind, painter)
        if isinstance(self.model, Network):
            return (self.model.forward if self.maps else self.model.record)(batch, view.layers)
        batch.fill(slice(None), whole := scratch("stimuli", batch.shape))
        return respond(self.model, whole, view.layers, self.maps)

    def _note(self, reading: Reading, noted: _Input) -> Picture:
        if reading.fault is not None:
            raise ImageError(f"{self.image_name(reading.index)}: {reading.fault}")
        index, picture = reading.index, reading.picture
        noted.digests.append(reading.digest)
        if self.is_cropped and picture.values.shape[0] != picture.values.shape[1]:
            noted.cropped += 1
        if index in self.sampled:
            seen = central_square(picture) if self.is_cropped else picture
            noted.borders[str(index)] = border_colour(seen)
        return picture

    def begin(self, shard: Shard) -> None:
        super().begin(shard)
        if isinstance(self.images.names, Numbered):
            shard.notes["stem"] = files.printable(self.images.names.stem)
        else:
            shard.notes["names"] = [self.image_name(index) for index in shard.items]
        self._note_labels(shard)

    def repair(self, shard: Shard) -> None:
        super().repair(shard)
        self._note_labels(shard)

    @functools.cached_property
    def _labels_digest(self) -> str:
        return labels.digest(self.images)

    def _note_labels(self, shard: Shard) -> None:
        """Note afresh what no response depends on, so that a rerun has a corrected label."""
        shard.notes["labels"] = self.images.cells(shard.items)
        shard.notes["labels_digest"] = self._labels_digest
        shard.notes["csv"] = self.csv or shard.notes.get("csv", False)

    def needs_rerun(self, path: Path) -> bool:
        """Whether a finished shard has old labels, or was not told of ``csv``."""
        try:
            shard = Shard.load(path)
        except Damaged:
            return True
        return (
            shard.notes.get("labels_digest", self._labels_digest) != self._labels_digest
            or (shard.done > 0 and shard.notes["labels"] != self.images.cells(shard.items))
            or (self.csv and not shard.notes.get("csv"))
        )

    def outdated(self, result: Path) -> str:
        return labels.difference(result, self.images, storage.variable_names(self.shapes))

    def compute(self, items: range) -> Piece:
        responses, noted = self._responses(items)
        self._check_shapes(items, responses, self.shapes)
        rows = np.empty((len(items), storage.row_bytes(self.shapes) // 4), "<f4")
        for by_layer, part in zip(responses, np.split(rows, len(responses)), strict=True):
            for name, columns in storage.layers_in(part, self.shapes).items():
                columns[...] = by_layer[name]
        checks = self.checks(items, noted.digests)
        return Piece(Content.of(rows.reshape(-1).view(np.uint8).data), (checks, noted))

    def absorb(self, shard: Shard, items: range, piece: Piece) -> None:
        super().absorb(shard, items, piece)
        checks, noted = piece.notes
        add_checks(shard.notes, checks)
        shard.notes["cropped"] = shard.notes.get("cropped", 0) + noted.cropped
        shard.notes["borders"] = shard.notes.get("borders", {}) | noted.borders
        shard.arrays |= noted.pictures

    def run_in_memory(self) -> xr.Dataset:
        result = super().run_in_memory()
        remarks.log(f"Recorded {self.length:,} stimuli.", remarks.lines(provenance_of(result)))
        return result

    def memory_needed(self, net: Network, threads: int) -> int:
        if self.maps:
            return super().memory_needed(net, threads)
        return memory_when_fed(net, self.layers, threads)

    def disk_bytes(self, items: int) -> int:
        return items * storage.row_bytes(self.shapes)

    @classmethod
    def upgraded(cls, shard: Shard) -> Shard:
        if shard.done and not shard.rows.chunks:
            _vouch_for_rows(shard)
        return shard

    @classmethod
    def write(cls, file: IO[bytes], first: Shard, parts: Iterable[Shard]) -> None:
        with files.DeferredErrors(file) as deferring:
            storage.write(deferring, first, parts, deferring.check)

    @classmethod
    def join(cls, first: Shard, parts: Iterable[Shard]) -> xr.Dataset:
        import xarray as xr

        storage.write(file := io.BytesIO(), first, parts)
        file.seek(0)
        return xr.load_dataset(file, engine="h5netcdf")


def has_maps(model: Model) -> bool:
    return isinstance(model, Network | HMAX) or callable(getattr(model, "maps", None))


def check_maps(model: Model, options: RecordingOptions) -> None:
    if not has_maps(model):
        options.refuse(["maps"], f"to {type(model).__name__}, which gives only `record`")


def respond(
    model: Model, batch: np.ndarray, layers: Sequence[str], maps: bool
) -> dict[str, np.ndarray]:
    """By layer, the responses of the centre units, or the whole ``maps``."""
    if maps and isinstance(model, Network):
        return model.forward(batch[:, None] if batch.ndim == 3 else batch, layers)
    if maps and isinstance(model, HMAX):
        return model.forward(batch, layers)
    answer = protocol.maps if maps else protocol.record
    return dict(zip(layers, answer(model, batch, layers), strict=True))


def _rows_at_once(row_bytes: int) -> int:
    return max(1, min(48, _BATCH_BYTES // max(1, row_bytes)))


def _vouch_for_rows(shard: Shard) -> None:
    """Give checksums to the rows of release 0.1, except where they are missing or look zeroed."""
    shapes = shard.provenance.about["shapes"]
    row_bytes, done = storage.row_bytes(shapes), shard.items[: shard.done]
    signed = np.concatenate(
        [np.full(math.prod(shape), name.startswith(_SIGNED)) for name, shape in shapes.items()]
    )
    step = _rows_at_once(row_bytes)
    for start in range(0, len(done), step):
        items = done[start : start + step]
        offset, length = start * row_bytes, len(items) * row_bytes
        data = shard.rows.stored(offset, length)
        is_sound = len(data) == length and not _looks_zeroed(data, offset, signed)
        checksum = checksums.of_bytes(data) if is_sound else 0
        shard.rows.chunks.append(Chunk(items.start, items.stop, offset, length, checksum))


def _looks_zeroed(data: memoryview, offset: int, signed: np.ndarray) -> bool:
    """Whether a row is all zeros, or a sector of the file that holds a signed layer's values."""
    nonzero = np.frombuffer(data, "<f4").reshape(-1, len(signed)) != 0
    sectors = np.arange(-(offset // 4 % _SECTOR_FLOATS), nonzero.size, _SECTOR_FLOATS).clip(0)
    has_values = np.logical_or.reduceat(nonzero.ravel(), sectors)
    needs_values = np.logical_or.reduceat(np.tile(signed, len(nonzero)), sectors)
    return bool((needs_values & ~has_values).any() or not nonzero.any(axis=1).all())
