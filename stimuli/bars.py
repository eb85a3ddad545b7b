"""Bars for mapping a receptive field, after Tony Fu's RF-Mapping."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .errors import StimulusError
from .gratings import AMPLITUDE, MOST_STIMULI, check_field, levels
from .sets import FRAME, Draw, Recipe, StimulusSet, centre_in, crossed, placeable

#: The default sweep: lengths as shares of the field, and widths as shares of the length.
LENGTHS, WIDTHS, ORIENTATIONS = (48 / 64, 24 / 64, 12 / 64, 6 / 64), (1 / 2, 1 / 5, 1 / 10), 8


@placeable
def bar_set(
    field: int = 51,
    *,
    lengths: Sequence[float] = LENGTHS,
    widths: Sequence[float] = WIDTHS,
    orientations: int = ORIENTATIONS,
    frame: int = FRAME,
    centre: int | None = None,
) -> StimulusSet:
    """Bright bars on a dark ground and the reverse, all over a field of ``field`` pixels.

    Each length's centres lie on a square grid whose step is half that length. A bar is 100 on a
    ground of -100, or the reverse, and a pixel on its edge takes the share that the bar covers.

    Args:
        field: the side of the receptive field in pixels, up to the frame's.
        lengths: as shares of ``field``, from 0.01 to 1.
        widths: as shares of the length, from 0.01 to 1.
        orientations: how many, evenly spaced from 0.
        frame: the side of each stimulus in pixels.
        centre: the row and column of the field's centre; by default the frame's middle.

    Returns:
        Grey stimuli. The labels, slowest first, are ``polarity`` (1 for a bright bar, then -1),
        ``length``, ``y`` and ``x`` (up and right from the centre), ``width`` and
        ``orientation_deg`` (of the long axis, anticlockwise from horizontal as seen). Distances
        are in pixels.

    >>> bars = bar_set(51)
    >>> len(bars), bars[0].shape
    (33984, (227, 227))
    """
    centre = centre_in(frame, centre)
    check_field(field, frame)
    if not (isinstance(orientations, numbers.Integral) and 1 <= orientations <= 180):
        raise StimulusError(f"expected 1 to 180 orientations, got {orientations!r}")
    widths = levels("widths", widths, 0.01, 1)
    grids = [(length, _grid(length)) for length in levels("lengths", lengths, 0.01, 1)]
    count = 2 * len(widths) * orientations * sum(len(grid) ** 2 for _, grid in grids)
    if count > MOST_STIMULI:
        raise StimulusError(
            f"expected at most {MOST_STIMULI:,} bars, got {count:,}: ask for longer or fewer ones"
        )
    parts = [
        crossed(
            polarity=[polarity],
            length=[field * length],
            y=field * grid,
            x=field * grid,
            width=field * length * np.array(widths),
            orientation_deg=180 * np.arange(orientations) / orientations,
        )
        for polarity in (1, -1)
        for length, grid in grids
    ]
    labels = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return StimulusSet(labels, Recipe(_drawing, labels, frame, centre))


def _grid(length: float) -> np.ndarray:
    """The centres along one axis, out to the step that is nearest the field's edge."""
    steps = round(1 / length)
    return np.arange(-steps, steps + 1) * length / 2


def _drawing(labels: dict[str, np.ndarray], frame: int, centre: int) -> Draw:
    def draw(indices: np.ndarray) -> np.ndarray:
        bars = {name: values[indices] for name, values in labels.items()}
        level = AMPLITUDE * bars["polarity"][:, None, None].astype(np.float32)
        images = np.empty((len(indices), frame, frame), np.float32)
        images[...] = -level
        # Only a square around each bar is worked out, and the same size serves them all.
        diagonal = np.hypot(bars["length"], bars["width"]).max(initial=0)
        side = min(frame, math.ceil(diagonal) + 3)
        places = centre - bars["y"], centre + bars["x"]
        top, left = (
            np.rint(at - (side - 1) / 2).astype(int).clip(0, frame - side) for at in places
        )
        up = places[0][:, None] - (top[:, None] + np.arange(side))
        right = (left[:, None] + np.arange(side)) - places[1][:, None]
        squares = sliding_window_view(images, (side, side), (1, 2), writeable=True)
        squares[np.arange(len(indices)), top, left] = level * (2 * _cover(bars, up, right) - 1)
        return images

    return draw


def _cover(bars: dict[str, np.ndarray], up: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The share of each pixel (N, rows, columns) that its bar covers.

    ``up`` (N, rows) and ``right`` (N, columns) are the pixels' places from the bar's centre.
    """
    angle = np.radians(bars["orientation_deg"])[:, None]
    # With a pixel this wide across the bar, even a hairline keeps its area at every angle.
    pixel = np.maximum(abs(np.cos(angle)), abs(np.sin(angle)))
    cos, sin = np.cos(angle) / pixel, np.sin(angle) / pixel

    def overlap(by_row: np.ndarray, by_column: np.ndarray, extent: np.ndarray) -> np.ndarray:
        distance = abs(by_row.astype("f")[:, :, None] + by_column.astype("f")[:, None, :])
        size = (extent[:, None] / pixel).astype("f")[:, :, None]
        return np.minimum(np.maximum((size + 1) / 2 - distance, 0), np.minimum(size, 1))

    along = overlap(up * sin, right * cos, bars["length"])
    across = overlap(up * cos, -right * sin, bars["width"])
    return along * across
