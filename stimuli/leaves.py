"""Naturalistic images without photographs: coloured dead leaves, seen with a depth of field.

Leaves that hide each other, with radii by a power law, have the edges and the scale invariance of
natural scenes. A scene here has three such surfaces at different depths, and one is in focus.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from .errors import StimulusError
from .sets import FRAME, Draw, Recipe, StimulusSet, centre_in, crossed

SCENES = 128
#: Each scene is seen from this many places along each axis, which lie ``_STEP`` pixels apart.
_PLACES, _STEP = 4, 32
_SURFACES = 3
#: Luminance, red against blue, and green against both: blue, green and red of each.
_AXES = np.array([[1, 1, 1], [-1, 0, 1], [-0.5, 1, -0.5]])
#: SDs along those axes: of surfaces about mid-grey, and of leaves about their surface.
_BETWEEN, _WITHIN = np.array([45, 26, 10]), np.array([62, 15, 7])
_SMALLEST, _LARGEST = (2.0, 12.0), 120.0  # radii in pixels; the smallest varies by surface
_ELONGATION = 0.9  # the SD, over surfaces, of the log of their leaves' width over their radius
_IN_FOCUS, _DEFOCUS = 0.35, 0.8  # SDs of blur: the least, and the mean for each step in depth
_GREY = 128


def dead_leaves(
    scenes: int = SCENES, *, seed: int = 0, frame: int | None = None, colour: bool = True
) -> StimulusSet:
    """Seeded naturalistic images: 16 overlapping views of each scene.

    Args:
        scenes: how many. Labels are ``scene`` (slowest) and ``view``.
        seed: of the scenes.
        frame: the side of each stimulus in pixels; by default 227, or the recorded model's.
        colour: if not, each stimulus is the mean of its three channels.

    Returns:
        Stimuli from -128 to 127.

    >>> dead_leaves(2, frame=64)[:].shape
    (32, 3, 64, 64)
    """
    if scenes < 1 or seed < 0:
        raise StimulusError(f"expected scenes from 1 and a seed from 0, got {scenes}, {seed}")
    side = FRAME if frame is None else frame
    centre_in(side)  # which checks it
    labels = crossed(scene=range(scenes), view=range(_PLACES**2))
    redraw = None if frame else functools.partial(_in_frame, scenes, seed, colour)
    return StimulusSet(labels, Recipe(_drawing, seed, side, colour), redraw)


def _in_frame(scenes: int, seed: int, colour: bool, frame: int, centre: int) -> StimulusSet:
    """The leaves fill the frame, so they have no centre."""
    return dead_leaves(scenes, seed=seed, frame=frame, colour=colour)


def _drawing(seed: int, frame: int, colour: bool) -> Draw:
    def draw(indices: np.ndarray) -> np.ndarray:
        images = np.empty((len(indices), 3, frame, frame), np.float32)
        for image, index in zip(images, indices.tolist(), strict=True):
            number, view = divmod(index, _PLACES**2)
            top, left = (_STEP * place for place in divmod(view, _PLACES))
            scene = _scene(seed, number, frame + _STEP * (_PLACES - 1))
            np.subtract(scene[:, top : top + frame, left : left + frame], np.float32(_GREY), image)
        return images if colour else images.mean(axis=1)

    return draw


@functools.lru_cache(maxsize=SCENES)
def _scene(seed: int, number: int, side: int) -> np.ndarray:
    """uint8 (3, side, side), painted from the farthest surface to the nearest."""
    rng = np.random.default_rng([seed, number])
    focus, defocus = rng.integers(_SURFACES), rng.exponential(_DEFOCUS)
    scene = Image.new("RGB", (side, side))
    for depth in range(_SURFACES):
        lens = ImageFilter.GaussianBlur(_IN_FOCUS + defocus * abs(depth - int(focus)))
        outline = _outline(rng, side).filter(lens) if depth else None
        scene.paste(_surface(rng, side).filter(lens), mask=outline)
    return np.ascontiguousarray(np.asarray(scene).transpose(2, 0, 1))


def _surface(rng: np.random.Generator, side: int) -> Image.Image:
    """Leaves whose radii have a density of r ** -3, enough to cover it twice."""
    smallest = math.exp(rng.uniform(*np.log(_SMALLEST)))
    count = round(2 * side**2 / (2 * math.pi * smallest**2 * math.log(_LARGEST / smallest)))
    radii = rng.uniform(_LARGEST**-2, smallest**-2, count) ** -0.5
    ground = _GREY + rng.normal(0, _BETWEEN) @ _AXES
    colours = ground + rng.rayleigh(0.5**0.5) * rng.normal(0, _WITHIN, (count, 3)) @ _AXES
    # As 0xBBGGRR, which Pillow takes more quickly than a tuple. It holds the GIL while it draws.
    ground, colours = (
        (np.clip(x, 0, 255).astype(int) @ [1, 1 << 8, 1 << 16]).tolist() for x in (ground, colours)
    )
    surface = Image.new("RGB", (side, side), ground)
    pen = ImageDraw.Draw(surface)
    stretch = math.exp(rng.normal(0, _ELONGATION))
    for box, fill in zip(_boxes(rng, radii, side, stretch), colours, strict=True):
        pen.ellipse(box, fill)
    return surface


def _outline(rng: np.random.Generator, side: int) -> Image.Image:
    """Where a nearer surface hides what lies behind it: a few large discs."""
    mask = Image.new("L", (side, side))
    pen = ImageDraw.Draw(mask)
    for box in _boxes(rng, rng.uniform(20, 90, 1 + side**2 // 25_000), side):
        pen.ellipse(box, 255)
    return mask


def _boxes(
    rng: np.random.Generator, radii: np.ndarray, side: int, stretch: float = 1
) -> Iterator[tuple[float, ...]]:
    """Left, top, right and bottom of ellipses at random places."""
    centres, reach = rng.uniform(0, side, (len(radii), 2)), np.outer(radii, [stretch, 1 / stretch])
    return zip(*np.hstack([centres - reach, centres + reach]).T.tolist(), strict=True)
