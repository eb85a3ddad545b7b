"""Many units' pictures at once, image by image, so that each image is read only once."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from alexnet_np.kernels import threads
from alexnet_np.preprocessing import to_pixels

from ..report.panels import Keep, PictureSet, Spot
from ..results.opening import Results
from ..results.provenance import provenance_of
from ..results.units import layers_of
from .patches import Illustrator, Seen, field_of
from .search import KINDS

#: Of the inputs that are held at once. The more there are, the more patches can share a batch.
_HELD_BYTES = 320 << 20
_IMAGES, _PATCHES = 8, 16  # in a task


class _Winner(NamedTuple):
    layer: str
    picture_set: PictureSet
    unit: int
    kind: str
    rank: int
    file: int
    position: tuple[int, int]

    def spots(self, row: str) -> list[Spot]:
        """Where its picture goes in "images", "patches" or "deconvs", if its set has those."""
        band = f"{self.kind} {row}"
        return (
            [Spot(self.picture_set.name, self.unit, band, self.rank)]
            if band in self.picture_set.sides
            else []
        )


class Batches:
    """Draws the pictures of a scan's layers together."""

    def __init__(self, illustrator: Illustrator) -> None:
        self._illustrator, scan = illustrator, illustrator.scan
        key, layers = provenance_of(scan).key, layers_of(scan)
        self._names = {layer: f"{key}-{number}" for number, layer in enumerate(layers)}
        self._fields = {layer: field_of(scan, layer) for layer in layers}

    @classmethod
    def of(cls, results: Results) -> Batches:
        return cls(results.shared(Illustrator.of))

    def picture_set_name(self, layer: str) -> str:
        return self._names[layer]

    def draw(self, units: Mapping[PictureSet, Sequence[int]], keep: Keep) -> Iterator[int]:
        """Draw several picture sets at once. This serves as their ``PictureSet.together``."""
        by_file = collections.defaultdict(list)
        for picture_set, numbers in units.items():
            for winner in self._winners(picture_set, numbers):
                by_file[winner.file].append(winner)
        files, side = sorted(by_file), self._illustrator.images.side
        most = min(len(files), max(1, _HELD_BYTES // (4 * 3 * side**2)))
        room = np.empty((most, 3, side, side), np.float32)
        for first in range(0, len(files), most):
            winners = {file: by_file[file] for file in files[first : first + most]}
            yield self._draw_held(winners, room, keep)

    def _winners(self, picture_set: PictureSet, units: Sequence[int]) -> Iterator[_Winner]:
        layer = next(layer for layer, name in self._names.items() if name == picture_set.name)
        at = self._illustrator.layer(layer).isel(
            neuroid=list(units), rank=slice(picture_set.places)
        )
        columns = (at[name].values.ravel().tolist() for name in ("image", "row", "col"))
        places = (
            (u, kind, rank) for u in units for kind in KINDS for rank in range(picture_set.places)
        )
        for (unit, kind, rank), file, row, column in zip(places, *columns, strict=True):
            yield _Winner(layer, picture_set, unit, kind, rank, file, (row, column))

    def _draw_held(self, winners: Mapping[int, list[_Winner]], room: np.ndarray, keep: Keep) -> int:
        """Read some files into ``room``, and draw all that they win. Returns the spots filled."""
        images, files = self._illustrator.images, list(winners)
        seen, filled = dict[int, Seen](), []

        def keep_row(pictures: np.ndarray, spots: list[list[Spot]]) -> None:
            keep(pictures, spots)
            filled.append(sum(map(len, spots)))

        def draw_images(part: slice) -> None:
            for file, x in zip(files[part], room[part], strict=True):
                images.read(file, x)
            pixels = to_pixels(room[part], mean=images.mean)
            seen.update(zip(files[part], zip(room[part], pixels, strict=True), strict=True))
            spots = [[s for w in winners[file] for s in w.spots("images")] for file in files[part]]
            keep_row(pixels, spots)

        def draw_fields(batch: list[_Winner]) -> None:
            units, positions = [w.unit for w in batch], np.array([w.position for w in batch])
            held = [seen[winner.file] for winner in batch]
            drawn = self._illustrator.fields(batch[0].layer, units, positions, held)
            for row, pictures in zip(("patches", "deconvs"), drawn, strict=True):
                keep_row(pictures, [winner.spots(row) for winner in batch])

        threads.each(draw_images, threads.chunks(len(files), _IMAGES))
        threads.each(draw_fields, self._alike([w for group in winners.values() for w in group]))
        return sum(filled)

    def _alike(self, winners: Sequence[_Winner]) -> list[list[_Winner]]:
        """Batches of fields that the image's edge clips alike, as deconv takes those together."""
        side, alike = self._illustrator.images.side, collections.defaultdict(list)
        for winner in winners:
            if (field := self._fields[winner.layer]).stride:
                down, across = map(field.pixels, winner.position)
                beyond = -down.start, down.stop - side, -across.start, across.stop - side
                alike[winner.layer, *(max(0, pixels) for pixels in beyond)].append(winner)
        batches = [
            same[part]
            for same in alike.values()
            for part in threads.split(len(same), -(-len(same) // _PATCHES))
        ]
        # A layer at a time, for the cache; the slowest first, so that the threads end together.
        return sorted(batches, key=lambda batch: (-self._fields[batch[0].layer].size, -len(batch)))
