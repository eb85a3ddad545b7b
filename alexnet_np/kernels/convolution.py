"""Convolution with stride 1, by Winograd tiles.

For a block of tiles: transform the inputs to points, multiply each point's inputs by that point's
filters, one panel of output channels at a time, and transform the products back.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from . import threads, tiling
from .jit import helper, kernel
from .memory import aligned, round_up, scratch
from .product import PANEL_VECTORS, WIDTH, multiply
from .vector import LANES, Pointer, pointer
from .winograd import LARGEST_TILE, MOST_POINTS, evaluation, from_points, to_points

_CHEAP_FILTERS = 1 << 20  # bytes
_SLICE = 64  # channels transformed at a time, so that a half-transformed tile stays in L1
_HALFWAY = MOST_POINTS * MOST_POINTS * _SLICE


class Convolution:
    """Filters (outputs, inputs / groups, r, r), with r in LARGEST_TILE, packed for the kernel."""

    def __init__(self, weights: np.ndarray, bias: np.ndarray, groups: int) -> None:
        outputs, depth, self.taps, _ = weights.shape
        widths = [v * LANES for v in PANEL_VECTORS if outputs // groups % (v * LANES) == 0]
        if groups > 1 and (depth % LANES or not widths):
            weights, depth, groups = _ungroup(weights, groups), depth * groups, 1
        width = widths[0] if widths else WIDTH
        self.groups, self.channels = groups, round_up(outputs, width)
        self.bias = aligned((self.channels,))
        self.bias[:outputs] = bias
        points = LARGEST_TILE[self.taps] + self.taps - 1
        self.filters = aligned((self.channels // width, points, points, depth, width))
        powers = np.array(evaluation(points, self.taps), np.float64)
        _evaluate_filters(np.array(weights, np.float32, order="C"), powers, self.filters)

    def tiles(self, height: int, width: int) -> int:
        """The number of tiles in a map of this size."""
        largest = LARGEST_TILE[self.taps]
        return math.ceil(height / largest) * math.ceil(width / largest)

    def __call__(
        self, x: np.ndarray, floor: float, top: int, left: int, out: np.ndarray,
        before: np.ndarray | None = None,
    ) -> None:  # fmt: skip
        """Fill ``out``, whose first cell reads ``x`` from (top, left). Beyond ``x`` lie zeros.

        If ``out`` holds the answer for the input ``before``, only the tiles that differ are redone.
        """
        count = threads.available()
        # Each thread takes its own tiles where it can afford to read all the filters.
        fewest = count if self.filters.nbytes < _CHEAP_FILTERS else 1
        tiles, bounds = tiling.blocks(*out.shape[:3], self.taps, fewest)
        panels, points, _, depth, width = self.filters.shape
        most = -(-len(tiles) // (len(bounds) - 1))
        size = 2 * _HALFWAY + points**2 * (most * (round_up(depth, LANES) + width) + 64)
        if before is not None:
            tiles, bounds = tiles.copy(), bounds.copy()
            tiling.keep_changed(x, before, (top, left, self.taps), tiles, bounds)

        def run(part: tuple[slice, slice]) -> None:
            blocks, chosen = part
            _convolve(
                x, np.float32(floor), (top, left, self.taps, self.groups), self.filters, self.bias,
                tiles, bounds[blocks.start : blocks.stop + 1], (chosen.start, chosen.stop),
                scratch("winograd", (size,)), out,
            )  # fmt: skip

        by_blocks = threads.split(len(bounds) - 1, count)
        by_panels = threads.split(panels, count // len(by_blocks))
        threads.each(run, list(itertools.product(by_blocks, by_panels)))


def _ungroup(weights: np.ndarray, groups: int) -> np.ndarray:
    """The same filters as one group, for groups that do not end on a vector's edge."""
    outputs, depth = weights.shape[:2]
    whole = np.zeros((outputs, groups, *weights.shape[1:]), np.float32)
    whole[np.arange(outputs), np.arange(outputs) // (outputs // groups)] = weights
    return whole.reshape(outputs, groups * depth, *weights.shape[2:])


@kernel
def _evaluate_filters(weights: np.ndarray, powers: np.ndarray, filters: np.ndarray) -> None:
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
    for lane in range(width):
        total[lane] = 0
    for i in range(count):
        factor = factors[i]
        for lane in range(width):
            total[lane] += factor * rows[i * width + lane]


@kernel
def _convolve(
    x: np.ndarray, floor: float, geometry: tuple[int, int, int, int], filters: np.ndarray,
    bias: np.ndarray, tiles: np.ndarray, bounds: np.ndarray, chosen: tuple[int, int],
    work: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    top, left, taps, groups = geometry
    panels, points, _, depth, width = filters.shape
    _, height, breadth, pixel = x.shape
    _, _, out_breadth, out_pixel = out.shape
    stride = -(-depth // LANES) * LANES
    zeros, halfway = pointer(work), pointer(work) + _HALFWAY
    for i in range(_SLICE):
        zeros[i] = 0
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
        for panel in range(*chosen):
            if panel == chosen[0] or panel % (panels // groups) == 0:
                group = pointer(x) + panel // (panels // groups) * depth
                for t in range(count):
                    tile, following = first + t, min(first + t + 1, len(tiles) - 1)
                    row, column = tiles[tile, 1] + top, tiles[tile, 2] + left
                    down, across = tiles[tile, 3] + taps - 1, tiles[tile, 4] + taps - 1
                    start, stop = max(0, -column), min(across, breadth - column)
                    here = tiling.offset(x, tiles, tile)
                    corner = group + here + (top * breadth + left + start) * pixel
                    ahead = tiling.offset(x, tiles, following) - here
                    for c in range(0, stride, _SLICE):
                        channels = min(_SLICE, stride - c)
                        to_points(
                            (down, down, stop - start, channels),
                            (corner + c, breadth * pixel, pixel),
                            (halfway + start * _SLICE, across * _SLICE, _SLICE),
                            (-row, height - row, zeros), (floor, ahead), None,
                        )  # fmt: skip
                        to_points(
                            (across, across, down, channels),
                            (halfway, _SLICE, across * _SLICE),
                            (inputs + t * stride + c, in_plane, points * in_plane),
                            (start, stop, zeros), None, None,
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
                tall, wide = tiles[first + t, 3], tiles[first + t, 4]
                down, across = tall + taps - 1, wide + taps - 1
                corner = pointer(out) + tiling.offset(out, tiles, first + t)
                from_points(
                    (across, wide, down, width),
                    (products + t * width, out_plane, points * out_plane),
                    (halfway, _SLICE, wide * _SLICE), None, None, None,
                )  # fmt: skip
                from_points(
                    (down, tall, wide, width),
                    (halfway, wide * _SLICE, _SLICE),
                    (corner + panel * width, out_breadth * out_pixel, out_pixel),
                    None, None, pointer(bias) + panel * width,
                )  # fmt: skip
