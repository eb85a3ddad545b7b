"""Convolution with stride 1, by Winograd tiles.

For a block of tiles: transform the inputs to points, multiply each point's inputs by that point's
filters, one panel of output channels at a time, and transform the products back.
"""

from __future__ import annotations

import functools
import itertools
import math

import numpy as np

from . import product, threads, tiling
from .calls import Work
from .changes import EVERY
from .jit import helper, kernel
from .memory import WORK, aligned, round_up, scratch
from .product import multiply
from .tiling import COLUMN, HEIGHT, ROW, WIDTH
from .vector import LANES, LINE, Pointer, any_unequal, pointer, prefetch_cells, splat
from .winograd import (
    MOST_POINTS,
    FromMaps,
    Padding,
    Shape,
    View,
    evaluation,
    from_points,
    to_points,
)

_CHEAP_FILTERS = 1 << 20  # bytes
_CACHED_FLOATS = 700_000  # larger maps are far from the core, so their cells are fetched ahead
_SLICE = 64  # channels transformed at a time, so that a half-transformed tile stays in L1
_HALFWAY = MOST_POINTS * MOST_POINTS * _SLICE
#: What one thread does: the bounds of its blocks of tiles, and its first and stop panel.
_Share = tuple[np.ndarray, int, int]


class Convolution:
    """Filters (outputs, inputs / groups, r, r), packed for tiles of up to this size."""

    def __init__(self, weights: np.ndarray, bias: np.ndarray, groups: int, tile: int) -> None:
        self.filters = aligned(self.packed_shape(weights.shape, groups, tile))
        panels, points, _, depth, width = self.filters.shape
        if depth != weights.shape[1]:
            weights, groups = ungroup(weights, groups), 1
        self.taps, self.groups, self.channels = weights.shape[-1], groups, panels * width
        self.bias = aligned((self.channels,))
        self.bias[: len(bias)] = bias
        self.tile = tile
        powers = np.array(evaluation(points, self.taps), np.float64)
        with np.errstate(over="ignore"):  # it shows in the responses
            units = np.array(weights, np.float32, order="C")
        threads.each(  # most of the time goes in page faults, which threads share too
            lambda part: _evaluate_filters(units[part.start * width :], powers, self.filters[part]),
            threads.split(panels, threads.available()),
        )

    @staticmethod
    def packed_shape(shape: tuple[int, ...], groups: int, tile: int) -> tuple[int, ...]:
        """(panels, points, points, inputs of a unit, units of a panel), for such filters."""
        outputs, depth, taps, _ = shape
        widths = [v * LANES for v in product.PANEL_VECTORS if outputs // groups % (v * LANES) == 0]
        if depth % LANES or not widths:
            depth *= groups
        width, points = widths[0] if widths else product.WIDTH, tile + taps - 1
        return -(-outputs // width), points, points, depth, width

    def work(
        self, x: np.ndarray, floor: float, top: int, left: int, out: np.ndarray,
        marks: np.ndarray = EVERY,
    ) -> Work:  # fmt: skip
        """The convolution of a batch of maps. It fails if a response has overflowed.

        Args:
            x: the maps below. Beyond them lie zeros.
            floor: the value to which ``x`` is raised as it is read.
            top, left: where in ``x`` the first cell of ``out`` starts to read.
            out: the maps to fill, with ``self.channels`` channels.
            marks: the cells of ``out`` that must be computed, in whole tiles.
        """
        count = threads.available()
        tiles, shares, size = _share_out(out.shape, self.filters.shape, self.tile, count)
        maps = x, marks, float(floor), top, left
        common = *maps, self.taps, self.groups, self.filters, self.bias, tiles
        rooms = scratch(WORK, (len(shares), size), sharers=len(shares))
        return Work(_convolve, [(*common, *share, rooms[i], out) for i, share in enumerate(shares)])


@functools.lru_cache(maxsize=8192)  # deconv near the edges meets thousands of small shapes
def _share_out(
    shape: tuple[int, ...], packed: tuple[int, ...], tile: int, count: int
) -> tuple[np.ndarray, list[_Share], int]:
    """For maps and filters of these shapes: the tiles, each thread's share, and its work's room."""
    panels, points, _, depth, width = packed
    # Each thread takes its own tiles where it can afford to read all the filters.
    fewest = count if 4 * math.prod(packed) < _CHEAP_FILTERS else 1
    tiles, bounds = tiling.blocks(shape[0], shape[1], shape[2], tile, fewest)
    most = -(-len(tiles) // (len(bounds) - 1))
    size = 2 * _HALFWAY + points**2 * (most * (round_up(depth, LANES) + width) + 64)
    by_blocks = threads.split(len(bounds) - 1, count)
    by_panels = threads.split(panels, count // len(by_blocks))
    shares = [
        (bounds[blocks.start : blocks.stop + 1], chosen.start, chosen.stop)
        for blocks, chosen in itertools.product(by_blocks, by_panels)
    ]
    return tiles, shares, round_up(size, LINE)


def ungroup(weights: np.ndarray, groups: int) -> np.ndarray:
    """The same filters as one group, for groups that do not end on a vector's edge."""
    outputs, depth = weights.shape[:2]
    whole = np.zeros((outputs, groups, *weights.shape[1:]), np.float32)
    whole[np.arange(outputs), np.arange(outputs) // (outputs // groups)] = weights
    return whole.reshape(outputs, groups * depth, *weights.shape[2:])


@kernel
def _evaluate_filters(weights: np.ndarray, powers: np.ndarray, filters: np.ndarray) -> None:
    """Fill ``filters`` with ``powers @ filter @ powers.T`` for each filter, in float64."""
    panels, points, _, depth, width = filters.shape
    outputs, _, taps, _ = weights.shape
    taken = np.zeros((taps, taps, width))
    halfway = np.empty((taps, width))
    total = np.empty(width)
    for panel in range(panels):
        for k in range(depth):
            for lane in range(width):
                unit = panel * width + lane
                for i in range(taps):
                    for j in range(taps):
                        taken[j, i, lane] = weights[unit, k, i, j] if unit < outputs else 0
            for a in range(points):
                for j in range(taps):
                    _weigh(pointer(powers) + a * taps, taps, pointer(taken) + j * taps * width,
                           width, pointer(halfway) + j * width)  # fmt: skip
                for b in range(points):
                    _weigh(
                        pointer(powers) + b * taps, taps, pointer(halfway), width, pointer(total)
                    )
                    for lane in range(width):
                        filters[panel, a, b, k, lane] = total[lane]


@helper
def _weigh(factors: Pointer, count: int, rows: Pointer, width: int, total: Pointer) -> None:
    """``total`` = the sum of ``count`` rows of ``width`` values, each times its factor."""
    for lane in range(width):
        total[lane] = 0
    for i in range(count):
        factor = factors[i]
        for lane in range(width):
            total[lane] += factor * rows[i * width + lane]


@kernel
def _convolve(
    x: np.ndarray, marks: np.ndarray, floor: float, top: int, left: int, taps: int, groups: int,
    filters: np.ndarray, bias: np.ndarray, tiles: np.ndarray, bounds: np.ndarray, first_panel: int,
    stop_panel: int, work: np.ndarray, out: np.ndarray,
) -> bool:  # fmt: skip
    """One thread's share of a convolution. Returns False if a response has overflowed.

    Args:
        x, marks, floor, top, left, out: as in ``Convolution.work``.
        taps: the side of a filter.
        groups: the panels, and the channels of ``x``, are split into this many.
        filters: (panels, points, points, input channels of a group, units of a panel).
        bias: a value for each channel of ``out``.
        tiles: the whole table of ``tiling.blocks``.
        bounds: the bounds in that table of this share's blocks.
        first_panel, stop_panel: the range of this share's panels.
        work: room for a line of zeros, a half-transformed tile, and a block's points and products.
    """
    panels, points, _, depth, width = filters.shape
    _, height, breadth, pixel = x.shape
    _, _, out_breadth, out_pixel = out.shape
    stride = -(-depth // LANES) * LANES
    zeros, halfway = pointer(work), pointer(work) + _HALFWAY
    for i in range(_SLICE):
        zeros[i] = 0
    overflow, least = splat(0), np.float32(floor)
    if len(marks):
        most = 1
        for block in range(len(bounds) - 1):
            most = max(most, bounds[block + 1] - bounds[block])
        tiles, bounds = tiling.changed(tiles[bounds[0] : bounds[-1]], marks, most)
    for block in range(len(bounds) - 1):
        first, count = bounds[block], bounds[block + 1] - bounds[block]
        members = tiles[first : first + count]
        # An odd number of cache lines apart, so that the points do not share cache sets.
        in_plane, out_plane = (
            (-(-count * stride // 16) | 1) * 16,
            (-(-count * width // 16) | 1) * 16,
        )
        inputs = halfway + _HALFWAY
        products = inputs + points * points * in_plane
        for panel in range(first_panel, stop_panel):
            if panel == first_panel or panel % (panels // groups) == 0:
                group = pointer(x) + panel // (panels // groups) * depth
                for t in range(count):
                    tile, following = first + t, min(first + t + 1, len(tiles) - 1)
                    row, column = tiles[tile, ROW] + top, tiles[tile, COLUMN] + left
                    down, across = tiles[tile, HEIGHT] + taps - 1, tiles[tile, WIDTH] + taps - 1
                    start, stop = max(0, -column), min(across, breadth - column)
                    here = tiling.offset(x, tiles, tile)
                    corner = group + here + (top * breadth + left + start) * pixel
                    ahead = tiling.offset(x, tiles, following) - here
                    for c in range(0, stride, _SLICE):
                        channels = min(_SLICE, stride - c)
                        to_points(  # down the columns that lie inside the map
                            Shape(inputs=down, outputs=down, lines=stop - start, channels=channels),
                            View(corner + c, along=breadth * pixel, across=pixel),
                            View(halfway + start * _SLICE, along=across * _SLICE, across=_SLICE),
                            Padding(first=-row, stop=height - row, zeros=zeros),
                            FromMaps(least, ahead), None,
                        )  # fmt: skip
                        to_points(  # along the rows
                            Shape(inputs=across, outputs=across, lines=down, channels=channels),
                            View(halfway, along=_SLICE, across=across * _SLICE),
                            View(inputs + t * stride + c, along=in_plane, across=points * in_plane),
                            Padding(first=start, stop=stop, zeros=zeros), None, None,
                        )  # fmt: skip
            for point in range(points * points):
                a, b = divmod(point, points)
                skipped, rows = tiling.span(members, a - taps + 1, b - taps + 1)
                if rows:
                    weights = pointer(filters) + (panel * points * points + point) * depth * width
                    multiply(
                        inputs + point * in_plane + skipped * stride, rows, stride, depth, weights,
                        width, products + point * out_plane + skipped * width,
                        weights + depth * width,
                    )  # fmt: skip
            for t in range(count):
                tall, wide = tiles[first + t, HEIGHT], tiles[first + t, WIDTH]
                down, across = tall + taps - 1, wide + taps - 1
                corner = pointer(out) + tiling.offset(out, tiles, first + t)
                if out.size > _CACHED_FLOATS and t + 1 < count:
                    prefetch_cells(
                        pointer(out) + tiling.offset(out, tiles, first + t + 1) + panel * width,
                        (tiles[first + t + 1, HEIGHT], tiles[first + t + 1, WIDTH], width),
                        (out_breadth * out_pixel, out_pixel),
                    )
                from_points(  # along the rows
                    Shape(inputs=across, outputs=wide, lines=down, channels=width),
                    View(products + t * width, along=out_plane, across=points * out_plane),
                    View(halfway, along=_SLICE, across=wide * _SLICE), None, None, None,
                )  # fmt: skip
                overflow = overflow + from_points(  # down the columns
                    Shape(inputs=down, outputs=tall, lines=wide, channels=width),
                    View(halfway, along=wide * _SLICE, across=_SLICE),
                    View(corner + panel * width, along=out_breadth * out_pixel, across=out_pixel),
                    None, None, pointer(bias) + panel * width,
                )  # fmt: skip
    return not any_unequal(overflow, splat(0))
