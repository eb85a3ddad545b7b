"""The atlas's pictures, packed eight units to a JPEG, as clusters limit the number of files."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from PIL import Image

from alexnet_np.kernels import threads
from alexnet_np.kernels.memory import round_up

from ..results.opening import Results
from ..running.jobs import progress
from .palette import GREY
from .panels import Album

GROUP = 8
_GRID = 16  # JPEG's own, so that tiles do not bleed


@dataclass
class Pages:
    """An album's files. Each is named for its group of units, with a bit for each that is drawn."""

    album: Album
    source: str  # the result that it shows
    masks: dict[int, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        heights = [round_up(side, _GRID) for side in self.album.sides.values()]
        *tops, self.height = itertools.accumulate(heights, initial=0)
        self.tops, self.pitch = dict(zip(self.album.sides, tops, strict=True)), max(heights)
        self.width = self.pitch * self.album.places

    def name(self, group: int, mask: int) -> str:
        return f"atlas/{self.album.name}-{group}-{mask:02x}.jpg"

    def find(self, names: Collection[str]) -> None:
        pattern = re.compile(rf"atlas/{re.escape(self.album.name)}-(\d+)-([0-9a-f]{{2}})\.jpg")
        for match in filter(None, map(pattern.fullmatch, sorted(names))):
            self.masks[int(match[1])] = int(match[2], 16)

    def missing(self, units: Collection[int]) -> dict[int, int]:
        """The groups to draw so that these units are pictured too, each with its new mask."""
        masks = dict(self.masks)
        for unit in units:
            group, bit = divmod(unit, GROUP)
            masks[group] = masks.get(group, 0) | 1 << bit
        return {group: mask for group, mask in masks.items() if mask != self.masks.get(group)}

    def places(self) -> dict[int, tuple[str, int]]:
        """Each pictured unit's file, and its place in that."""
        return {
            unit: (self.name(group, mask), slot)
            for group, mask in sorted(self.masks.items())
            for slot, unit in enumerate(_members(group, mask))
        }

    def draw(self, group: int, mask: int, results: Results) -> int:
        units, album = _members(group, mask), self.album
        page = Image.new("RGB", (self.width, self.height * len(units)), (GREY,) * 3)
        for slot, unit in enumerate(units):
            for band, pictures in album.draw(unit).items():
                size = album.sides[band], album.sides[band]
                for place, pixels in enumerate(pictures):
                    tile = Image.fromarray(pixels).resize(size, Image.Resampling.HAMMING)
                    page.paste(tile, (place * self.pitch, slot * self.height + self.tops[band]))
        quality, subsampling = (90, 0) if album.fine else (80, 2)
        with results.folder.writing(self.name(group, mask), [self.source]) as file:
            page.save(file, "JPEG", quality=quality, subsampling=subsampling)
        self.masks[group] = mask
        return len(units)


def _members(group: int, mask: int) -> list[int]:
    return [group * GROUP + bit for bit in range(GROUP) if mask >> bit & 1]


def update(wanted: Mapping[Album, tuple[str, Collection[int]]], results: Results) -> list[Pages]:
    """Draw the units that are wanted of each album, beside its result's name, and are missing."""
    folder = results.folder
    on_disk = [name for name in folder.ledger.entries() if (folder.path / name).exists()]
    every, todo = [], []
    for album, (source, units) in wanted.items():
        every.append(pages := Pages(album, source))
        pages.find(on_disk)
        todo += [(pages, group, mask) for group, mask in pages.missing(units).items()]

    def draw_all() -> None:
        for album in dict.fromkeys(pages.album for pages, _, _ in todo):
            album.prepare()
        with progress("atlas", sum(mask.bit_count() for _, _, mask in todo), unit="units") as bar:
            for count in threads.stream(lambda task: task[0].draw(*task[1:], results), todo):
                bar.update(count)

    if todo:
        results.attempt(draw_all)
    return every
