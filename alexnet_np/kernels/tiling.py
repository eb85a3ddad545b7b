"""Covering a batch of maps with Winograd tiles, and choosing those that need computing."""

from __future__ import annotations

import math

import numpy as np

from . import threads
from .jit import helper
from .winograd import LARGEST_TILE

#: Tiles that share one pass over the filters. More would push their inputs out of the cache.
BLOCK = 75
#: The fields of a tile: its image, its first cell and size in the output map, and its order.
IMAGE, ROW, COLUMN, HEIGHT, WIDTH, KIND = range(6)


def points_along(length: int, taps: int, tile: int) -> int:
    """The products, along one axis, of a map that is covered by tiles of up to this size."""
    return length + (taps - 1) * math.ceil(length / tile)


def best_tile(taps: int, side: int) -> int:
    """For maps of this side. A tile over 5 rounds worse and has larger filters, so it must pay."""
    largest = LARGEST_TILE[taps]
    modest = min(largest, 5)
    products, fewer = (points_along(side, taps, tile) ** 2 for tile in (modest, largest))
    return largest if fewer < products * 15 / 16 else modest


def blocks(
    images: int, height: int, width: int, largest: int, fewest: int
) -> tuple[np.ndarray, np.ndarray]:
    """A row of fields for each tile, and the bounds of their blocks, at least ``fewest`` of them.

    A shorter or narrower tile lacks the last point on that axis. Within a block the order is
    tall-narrow, tall-wide, short-wide, short-narrow, so each point's tiles lie side by side.
    """
    rows, columns = (threads.split(n, math.ceil(n / largest)) for n in (height, width))
    one = [(0, r.start, c.start, r.stop - r.start, c.stop - c.start) for r in rows for c in columns]
    tiles = np.tile(one, (images, 1))
    tiles[:, IMAGE] = np.arange(images).repeat(len(one))
    tall, wide = (tiles[:, HEIGHT:] == tiles[:, HEIGHT:].max(axis=0)).T
    tiles = np.column_stack([tiles, np.where(tall, wide, 3 - wide)])
    parts = threads.split(len(tiles), max(fewest, math.ceil(len(tiles) / BLOCK)))
    for members in parts:
        tiles[members] = tiles[members][np.argsort(tiles[members, KIND], kind="stable")]
    return tiles, np.array([0, *(members.stop for members in parts)])


@helper
def changed(tiles: np.ndarray, marks: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The tiles that ``marks`` cover, in new blocks of at most ``most``, and their bounds."""
    chosen, count = np.empty(len(tiles), np.int64), 0
    for t in range(len(tiles)):
        image, row, chosen[count] = tiles[t, IMAGE], tiles[t, ROW], t
        count += marks[image, row, 0] <= tiles[t, COLUMN] < marks[image, row, 1]
    parts = -(-count // most)
    kept, bounds, place = np.empty(tiles.shape, np.int64), np.empty(parts + 1, np.int64), 0
    bounds[0] = 0
    for part in range(parts):
        bounds[part + 1] = count * (part + 1) // parts
        for kind in range(4):
            for member in range(bounds[part], bounds[part + 1]):
                if tiles[chosen[member], KIND] == kind:
                    for field in range(KIND + 1):
                        kept[place, field] = tiles[chosen[member], field]
                    place += 1
    return kept[:count], bounds


@helper
def offset(maps: np.ndarray, tiles: np.ndarray, tile: int) -> int:
    """Where a tile's first cell lies in ``maps``, in floats."""
    _, height, breadth, pixel = maps.shape
    return (
        (tiles[tile, IMAGE] * height + tiles[tile, ROW]) * breadth + tiles[tile, COLUMN]
    ) * pixel


@helper
def span(tiles: np.ndarray, height: int, width: int) -> tuple[int, int]:
    """The first of the tiles that are larger than this both ways, and their number."""
    first, stop = 0, len(tiles)
    while first < stop and (tiles[first, HEIGHT] <= height or tiles[first, WIDTH] <= width):
        first += 1
    while first < stop and (tiles[stop - 1, HEIGHT] <= height or tiles[stop - 1, WIDTH] <= width):
        stop -= 1
    return first, stop - first
