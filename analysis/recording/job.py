"""The sweep of a user's own images."""

from __future__ import annotations

import functools
import io
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from alexnet_np.kernels.errors import InputError
from alexnet_np.kernels.memory import scratch
from alexnet_np.network import Network
from alexnet_np.preprocessing import Painter, present, present_in_own_frame, resizer, to_pixels
from hmax import HMAX
from stimuli import ImageError, ImageSet, StimulusError
from stimuli.images import Picture
from stimuli.presentation import border_colour, central_square
from stimuli.readings import Reading
from stimuli.sources import spread
from stimuli.stacks import Numbered

from ..results import checksums, files
from ..results.errors import Damaged
from ..running import protocol
from ..running.centring import centre_field
from ..running.feeding import feed, memory_when_fed
from ..running.images import ImageJob, add_checks
from ..running.protocol import Model
from ..running.rows import Chunk, Content
from ..running.shards import Shard
from ..running.sweep import Piece, Sweep
from . import labels, shown, storage
from .options import RecordingOptions
from .placing import presentation_for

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


class Recording(ImageJob, Sweep):
    """Responses to a user's images, with a row for each stimulus.

    Args:
        model: a network, HMAX, or any object that fits the protocol.
        images: as ``stimuli.open_images`` gives them.
        layers: those to record.
        options: how to present the images, and whether to keep whole maps.
        csv: whether the result is to have its table.
    """

    name = "responses"

    def __init__(
        self,
        model: Model,
        images: ImageSet,
        layers: Sequence[str],
        options: RecordingOptions,
        csv: bool = False,
    ) -> None:
        self.model, self.layers = model, protocol.check_layers(model, layers)
        self.maps, self.resize, self.csv = options.maps, options.resize or "crop", csv
        self.presentation = presentation_for(model, self.layers, options)
        own = {"resize": self.resize}
        if isinstance(model, HMAX):
            options.refuse(["resize"], "to HMAX, which takes images as they are")
            own = {"s1": model.s1, "border": model.border}
        elif not isinstance(model, Network):
            options.refuse(["maps"], f"to {type(model).__name__}, which gives only `record`")
        super().__init__(
            model, images, layers=self.layers, maps=self.maps, **own, **self.presentation.settings
        )
        self.mean = self.provenance.mean
        self.behind = self.presentation.blank or self.mean[::-1]
        self.sampled = set(spread(len(images), shown.COUNT))
        (first,), _ = self._responses(range(1))
        self.shapes = {name: values.shape[1:] for name, values in first.items()}
        self.provenance.about.update(shapes=self.shapes, csv=csv)
        if isinstance(model, Network):
            fields = {
                name: centre_field(model, name) for name in self.layers if model.has_map(name)
            }
            self.provenance.about["fields"] = {n: [f.start, len(f)] for n, f in fields.items()}
        self.batch = _rows_at_once(storage.row_bytes(self.shapes))

    def _respond(self, batch: np.ndarray) -> dict[str, np.ndarray]:
        if self.maps and isinstance(self.model, HMAX):
            return self.model.forward(batch, self.layers)
        return dict(zip(self.layers, protocol.record(self.model, batch, self.layers), strict=True))

    def _responses(self, items: range) -> tuple[list[dict[str, np.ndarray]], _Input]:
        noted = _Input()
        if not isinstance(self.model, HMAX):
            return [self._responses_in_frame(items, noted)], noted
        responses = []
        for reading in itertools.chain.from_iterable(self.images.readings(items, self.behind)):
            # HMAX takes each image at its own size.
            index, picture = reading.index, self._note(reading, bool(self.presentation.size), noted)
            try:
                picture = present_in_own_frame(picture, self.presentation)
                responses.append(self._respond(picture.luminance()[None]))
            except (InputError, StimulusError) as error:
                raise ImageError(f"{self.image_name(index)}: {error}") from None
            if index in self.sampled:
                noted.pictures[str(index)] = shown.luminance_pixels(picture)
        return responses, noted

    def _responses_in_frame(self, items: range, noted: _Input) -> dict[str, np.ndarray]:
        side, is_plain = self.model.input_size, not self.presentation.settings

        def painter(reading: Reading) -> Painter:
            index, picture = reading.index, self._note(reading, self.resize == "crop", noted)
            if is_plain and index not in self.sampled:
                return resizer(picture, self.resize, side, self.mean)

            def paint(out: np.ndarray) -> None:
                present(picture, self.presentation, self.resize, out, mean=self.mean)
                if index in self.sampled:
                    noted.pictures[str(index)] = to_pixels(out, mean=self.mean)

            return paint

        batch = feed(self.images, items, side, self.behind, painter)
        if isinstance(self.model, Network):
            return (self.model.forward if self.maps else self.model.record)(batch, self.layers)
        batch.fill(slice(None), whole := scratch("stimuli", batch.shape))
        return self._respond(whole)

    def _note(self, reading: Reading, cropping: bool, noted: _Input) -> Picture:
        if reading.fault is not None:
            raise ImageError(f"{self.image_name(reading.index)}: {reading.fault}")
        index, picture = reading.index, reading.picture
        noted.digests.append(reading.digest)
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
        self._note_labels(shard)

    def mend(self, shard: Shard) -> None:
        super().mend(shard)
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
        for index, found in zip(items, responses, strict=False):
            if any(found[name].shape[1:] != shape for name, shape in self.shapes.items()):
                raise ImageError(
                    f"{self.image_name(index)}: whole maps need every image to have the size of"
                    f" {self.image_name(0)}"
                )
        rows = np.empty((len(items), storage.row_bytes(self.shapes) // 4), "<f4")
        for found, part in zip(responses, np.split(rows, len(responses)), strict=True):
            for name, columns in storage.layers_in(part, self.shapes).items():
                columns[...] = found[name]
        checks = self.checks(items, noted.digests)
        return Piece(Content.of(rows.reshape(-1).view(np.uint8).data), (checks, noted))

    def absorb(self, shard: Shard, items: range, piece: Piece) -> None:
        super().absorb(shard, items, piece)
        checks, noted = piece.notes
        add_checks(shard.notes, checks)
        shard.notes["cropped"] = shard.notes.get("cropped", 0) + noted.cropped
        shard.notes["borders"] = shard.notes.get("borders", {}) | noted.borders
        shard.arrays |= noted.pictures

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
        with files.Forbearing(file) as forbearing:
            storage.write(forbearing, first, parts, forbearing.check)

    @classmethod
    def join(cls, first: Shard, parts: Iterable[Shard]) -> xr.Dataset:
        import xarray as xr

        storage.write(file := io.BytesIO(), first, parts)
        file.seek(0)
        return xr.load_dataset(file, engine="h5netcdf")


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
