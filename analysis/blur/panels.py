"""The blur study in the atlas."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

import stimuli
from stimuli import BLURS
from stimuli.pasupathy import LEVEL, rotated_shapes
from stimuli.sets import FRAME, centre_in
from stimuli.textures import field_window

from ..report.palette import RED
from ..report.panels import Column, Curve, Icons, Line, Panel, Strip, Texts
from .criteria import Selectivity, dynamic_range
from .study import SHAPES

if TYPE_CHECKING:
    import xarray as xr

_ICON = 56
_BLUR_CHOICES = {str(blur): [blur] for blur in BLURS} | {"intermediate": list(BLURS[1:-1])}


def columns(layer: xr.Dataset) -> Iterator[Column]:
    measures = {n: layer[n].values for n in Selectivity._fields}
    measures |= {"shape_maximum": layer["maximum"].max("blur").values, **dynamic_range(layer)}
    for name, by_size in measures.items():
        choices = _BLUR_CHOICES if name in ("b_max", "b_range") else None
        for size, values in zip(layer["size"].values.tolist(), by_size, strict=True):
            yield Column(name, values, ("shape size", size), choices)


def tuning(at: xr.Dataset) -> Curve:
    """For one layer and size: the range of the responses over the shapes, and their mean."""
    met = np.select([at["strict"].values, at["lax"].values], [", meets strict", ", meets lax"], "")
    verdicts = zip(at["b_max"].values.tolist(), met.tolist(), strict=True)
    return Curve(
        title=[f"size {int(at['size'])}: best blur {b_max}{words}" for b_max, words in verdicts],
        ticks=BLURS,
        x_label="Blur, b (pixels)",
        lines=[Line("mean", at["mean"].values.T, RED)],
        span=("range over shapes", at["minimum"].values.T, at["maximum"].values.T),
        condition=("shape size", int(at["size"])),
    )


@functools.lru_cache(maxsize=4)
def _shapes(size: int) -> stimuli.StimulusSet:
    return stimuli.shape_set(size, frame=max(FRAME, round(1.1 * size)))


@functools.lru_cache(maxsize=2 * len(BLURS) * SHAPES)
def _icon(size: int, index: int) -> np.ndarray:
    image = _shapes(size)[index]
    window = field_window(round(1.3 * size + 4 * BLURS[index // SHAPES]), centre_in(len(image)))
    levels = image[window] * (255 / LEVEL) + 0.5
    picture = Image.fromarray(levels.astype(np.uint8))
    return np.asarray(picture.resize((_ICON, _ICON), Image.Resampling.BILINEAR))


def _best_and_worst(at: xr.Dataset) -> Strip:
    units = np.arange(at.sizes["neuroid"])
    blurs = at["maximum"].values.argmax(axis=0), at["minimum"].values.argmin(axis=0)
    ends = zip(blurs, ("best_shape", "worst_shape"), strict=True)
    stimulus = np.transpose([blur * SHAPES + at[name].values[blur, units] for blur, name in ends])
    names = [f"shape {shape} at {degrees}\N{DEGREE SIGN}" for shape, degrees, _ in rotated_shapes()]
    at_blur = [[f"{word}: b = {blur}" for blur in BLURS] for word in ("best", "worst")]
    return Strip(
        [
            Icons("stimulus", stimulus, functools.partial(_icon, int(at["size"]))),
            Texts("blur (pixels)", np.array(at_blur)[[0, 1], stimulus // SHAPES]),
            Texts("shape and rotation", np.array(names)[stimulus % SHAPES]),
        ],
        condition=("shape size", int(at["size"])),
    )


def panel(layer: xr.Dataset) -> Panel:
    parts: list[Curve | Strip] = []
    for size in layer["size"].values:
        parts += [tuning(layer.sel(size=size)), _best_and_worst(layer.sel(size=size))]
    note = (
        "A bar spans the responses to the 362 shapes at one blur. Beside each plot are the stimuli"
        " that give the highest and the lowest response. Sizes are in pixels."
    )
    return Panel("Blurred shapes, with the best and the worst", parts, note)
