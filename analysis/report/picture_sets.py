"""The atlas's pictures, packed eight units to a JPEG, as clusters limit the number of files."""

from __future__ import annotations

import collections
import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from alexnet_np.kernels import threads
from alexnet_np.kernels.memory import round_up

from ..results.opening import Results
from ..running.jobs import progress
from .panels import Keep, PictureSet, Spot
from .shrinking import resized
from .tiles import GRID, Format, Tile

GROUP = 8
#: The most pixels in pages drawn together. A photograph's pixel takes a quarter of a byte to keep.
_MOST_PIXELS = 1_400_000_000
_WRITERS = 16  # they mostly wait for the disk, which serves them together


@dataclass
class Pages:
    """A picture set's files. Each is named for its group of units, with a bit per drawn unit."""

    picture_set: PictureSet
    source: str  # the result that it shows
    masks: dict[int, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        heights = [round_up(side, GRID) for side in self.picture_set.sides.values()]
        *tops, self.height = itertools.accumulate(heights, initial=0)
        self.tops, self.pitch = dict(zip(self.picture_set.sides, tops, strict=True)), max(heights)
        self.width = self.pitch * self.picture_set.places
        self.format = Format(self.pitch, self.picture_set.fine)

    def name(self, group: int, mask: int) -> str:
        return f"atlas/{self.picture_set.name}-{group}-{mask:02x}.jpg"

    def find(self, names: Collection[str]) -> None:
        pattern = re.compile(
            rf"atlas/{re.escape(self.picture_set.name)}-(\d+)-([0-9a-f]{{2}})\.jpg"
        )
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

    def write(self, group: int, mask: int, tiles: Mapping[Spot, Tile], results: Results) -> None:
        picture_set, bands = self.picture_set, []
        for unit, (band, side) in itertools.product(
            _members(group, mask), picture_set.sides.items()
        ):
            spots = (
                Spot(picture_set.name, unit, band, place) for place in range(picture_set.places)
            )
            bands.append([tiles.get(spot) or self.format.blank(side) for spot in spots])
        with results.folder.writing(self.name(group, mask), [self.source]) as file:
            file.write(self.format.page(bands))
        self.masks[group] = mask


#: An picture set's pages, and the group and mask of one.
_Page = tuple[Pages, int, int]


def _members(group: int, mask: int) -> list[int]:
    return [group * GROUP + bit for bit in range(GROUP) if mask >> bit & 1]


class _Round:
    """Pages that are drawn together, so that their units can share work."""

    def __init__(self, todo: Sequence[_Page]) -> None:
        self._todo, self._tiles = todo, dict[Spot, Tile]()
        self._pages = {pages.picture_set.name: pages for pages, _, _ in todo}

    def draw(self) -> Iterator[int]:
        """Draw the pages. Yields the number of spots that each step has filled."""
        units: dict[PictureSet, list[int]] = collections.defaultdict(list)
        for pages, group, mask in self._todo:
            units[pages.picture_set] += _members(group, mask)
        for together in dict.fromkeys(picture_set.together for picture_set in units):
            to_draw = {
                picture_set: units[picture_set]
                for picture_set in units
                if picture_set.together == together
            }
            yield from (together or _one_by_one)(to_draw, self._keep)

    def write(self, results: Results) -> None:
        with ThreadPoolExecutor(_WRITERS) as pool:
            list(pool.map(lambda page: page[0].write(*page[1:], self._tiles, results), self._todo))

    def _keep(self, pictures: np.ndarray, spots: Sequence[Sequence[Spot]]) -> None:
        # By side and format: the pictures that are wanted so, each with its spots.
        wanted: dict[tuple[int, Format], dict[int, list[Spot]]] = collections.defaultdict(dict)
        for number, tile_spots in enumerate(spots):
            for spot in tile_spots:
                pages = self._pages[spot.picture_set]
                shape = pages.picture_set.sides[spot.band], pages.format
                wanted[shape].setdefault(number, []).append(spot)
        small = {side: resized(pictures, side) for side in {side for side, _ in wanted}}
        for (side, form), numbered in wanted.items():
            tiles = form.tiles(small[side][list(numbered)])
            for tile, tile_spots in zip(tiles, numbered.values(), strict=True):
                self._tiles.update(dict.fromkeys(tile_spots, tile))


def _one_by_one(units: Mapping[PictureSet, Sequence[int]], keep: Keep) -> Iterator[int]:
    def draw(task: tuple[PictureSet, int]) -> int:
        picture_set, unit = task
        for band, pictures in picture_set.draw(unit).items():
            keep(pictures, [[Spot(picture_set.name, unit, band, n)] for n in range(len(pictures))])
        return _spots(picture_set)

    return threads.stream(
        draw, [(picture_set, unit) for picture_set in units for unit in units[picture_set]]
    )


def _spots(picture_set: PictureSet) -> int:
    """The number of pictures that one unit has in a set."""
    return len(picture_set.sides) * picture_set.places


def _rounds(todo: Sequence[_Page]) -> Iterator[_Round]:
    """Split the pages to draw into as few rounds as the bound on memory allows."""
    sizes = [pages.width * pages.height * mask.bit_count() for pages, _, mask in todo]
    numbers = np.cumsum(sizes) // _MOST_PIXELS
    for number in np.unique(numbers):
        yield _Round(list(itertools.compress(todo, numbers == number)))


def update(
    wanted: Mapping[PictureSet, tuple[str, Collection[int]]], results: Results
) -> list[Pages]:
    """Draw the missing pictures. ``wanted`` has each set's result, and the units to draw."""
    folder = results.folder
    on_disk = [name for name in folder.ledger.entries() if (folder.path / name).exists()]
    every, todo = [], []
    for picture_set, (source, units) in wanted.items():
        every.append(pages := Pages(picture_set, source))
        pages.find(on_disk)
        todo += [(pages, group, mask) for group, mask in pages.missing(units).items()]

    def draw_all() -> None:
        for picture_set in dict.fromkeys(pages.picture_set for pages, _, _ in todo):
            picture_set.prepare()
        total = sum(_spots(pages.picture_set) * mask.bit_count() for pages, _, mask in todo)
        with progress("atlas", total, unit="pictures") as bar:
            for together in _rounds(todo):
                for count in together.draw():
                    bar.update(count)
                together.write(results)

    if todo:
        results.attempt(draw_all)
    return every
