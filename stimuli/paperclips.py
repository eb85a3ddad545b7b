"""Paperclips: bent wires in three dimensions (Logothetis, Pauls & Poggio, Curr Biol 5:552, 1995).

The displays are those of Riesenhuber & Poggio's simulations: a field is 5 degrees wide, and a clip
is 2.
"""

from __future__ import annotations

import itertools
import math
import numbers
from typing import Any

import numpy as np

from .errors import StimulusError
from .sets import FRAME, Draw, Recipe, StimulusSet, centre_in, placeable

TARGETS, DISTRACTORS = 21, 60
LEVEL = 128.0
#: HMAX's field in pixels, at which a clip is 64 across and its wire 3 thick.
FIELD = 160
SMALLEST_FIELD = 40
#: For each kind of display that changes one thing about a clip: its label, and that label's values.
SWEEPS = {
    "rotation": ("rotation_deg", np.arange(-88, 89, 4)),
    "size": ("octaves", np.arange(-8, 7) / 2),
    "horizontal": ("x_deg", np.arange(-7, 8) / 2),
    "vertical": ("y_deg", np.arange(-7, 8) / 2),
    "scrambling": ("tiles", np.array([1, 4, 16, 64, 256])),
}
#: Displays beyond these limits come last, so that the others have the same places as in format 2.
_NEAR = {"rotation_deg": (-40, 40), "octaves": (-2, 1)}
#: The labels of a clip as a unit learns it.
PLAIN = {
    "rotation_deg": 0, "octaves": 0.0, "x_deg": 0.0, "y_deg": 0.0, "tiles": 1, "second_clip": -1,
}  # fmt: skip
_SEGMENTS, _BENDS = 5, (30, 150)
_FIELD_DEG, _CLIP_DEG, _WIRE_DEG, _CORNER_DEG = 5, 2, 3 / 32, 1.25
#: In octaves: a larger clip reaches beyond the field.
LARGEST_WHOLE = math.log2(_FIELD_DEG / _CLIP_DEG)


def wire(seed: int, clip: int) -> np.ndarray:
    """A clip's six corners: (x, y, z), with y up and z towards the viewer.

    Five equal segments run in random directions, and bend by 30 to 150 degrees. The box around the
    corners is centred on 0, and the larger of its width and height is 1.
    """
    random = np.random.default_rng([seed, clip])
    least, most = np.cos(np.radians(_BENDS[::-1]))
    segments: list[np.ndarray] = []
    while len(segments) < _SEGMENTS:
        direction = random.normal(size=3)
        direction /= np.linalg.norm(direction)
        if not segments or least <= direction @ segments[-1] <= most:
            segments.append(direction)
    corners = np.cumsum([np.zeros(3), *segments], axis=0)
    corners -= (corners.min(axis=0) + corners.max(axis=0)) / 2
    return corners / np.ptp(corners[:, :2], axis=0).max()


@placeable
def paperclip_set(
    field: int = FIELD,
    *,
    seed: int = 0,
    frame: int = FRAME,
    centre: int | None = None,
    grain: int | None = None,
) -> StimulusSet:
    """21 target clips under every change, and 60 distractors.

    A display's ``kind`` is "target" or "distractor" for a plain view; "rotation" about the
    vertical, "size", "horizontal", "vertical" or "scrambling" for one change; or "clutter" for
    ``clip`` at the upper left with ``second_clip`` at the lower right. The other labels are
    ``rotation_deg``, ``octaves``, ``x_deg`` (right), ``y_deg`` (up) and ``tiles``.

    Args:
        field: the pixels that stand for 5 degrees, from 40 to the frame's side.
        seed: of the clips and of their scrambling.
        frame: the side of each stimulus in pixels. It cuts off what lies beyond it.
        centre: the field's middle row and column, rounded down; by default the frame's.
        grain: another field, whose whole pixels the scrambled tiles are rounded to. The stimuli
            are then that field's, for a finer screen.

    Returns:
        Grey stimuli, 128 on 0, anti-aliased. The wire is equally thick at every size of clip.

    >>> len(paperclip_set(160, frame=160))
    2181
    """
    centre = centre_in(frame, centre)
    if not (isinstance(field, numbers.Integral) and SMALLEST_FIELD <= field <= frame):
        raise StimulusError(
            f"expected a field of {SMALLEST_FIELD} whole pixels up to the frame, {frame}, got"
            f" {field}"
        )
    if grain is not None and not (isinstance(grain, numbers.Integral) and grain >= SMALLEST_FIELD):
        raise StimulusError(f"expected a grain of {SMALLEST_FIELD} or more pixels, got {grain}")
    if not (isinstance(seed, numbers.Integral) and seed >= 0):
        raise StimulusError(f"expected a whole seed of 0 or more, got {seed}")
    if min(centre, frame - 1 - centre) < (least := math.ceil(field / 5) + 9):
        raise StimulusError(f"expected a centre {least} or more pixels from the edge, got {centre}")
    return StimulusSet(
        displays(), Recipe(_drawing, int(field), int(seed), frame, centre, grain or field)
    )


def displays() -> dict[str, np.ndarray]:
    """The labels of ``paperclip_set``, which are the same for every field and seed."""
    rows: list[dict[str, Any]] = []

    def add(kind: str, clip: int, **changes: object) -> None:
        rows.append({"kind": kind, "clip": clip, **PLAIN, **changes})

    for clip in range(TARGETS + DISTRACTORS):
        add("target" if clip < TARGETS else "distractor", clip)
    for kind, (label, values) in SWEEPS.items():
        for clip, value in itertools.product(range(TARGETS), values[values != PLAIN[label]]):
            add(kind, clip, **{label: value})
    for clip, second in itertools.combinations(range(TARGETS), 2):
        add("clutter", clip, x_deg=-_CORNER_DEG, y_deg=_CORNER_DEG, second_clip=second)
    rows.sort(key=lambda row: any(not low <= row[n] <= high for n, (low, high) in _NEAR.items()))
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _drawing(field: int, seed: int, frame: int, centre: int, grain: int) -> Draw:
    labels, degree = displays(), field / _FIELD_DEG
    wires = np.array([wire(seed, clip) for clip in range(TARGETS + DISTRACTORS)])
    middle = centre + (field % 2 == 0) / 2

    def corners(indices: np.ndarray, clips: np.ndarray, side: int) -> np.ndarray:
        """(clips, 6, 2): rows and columns, at the labelled place or on its other ``side``."""
        angle, octaves, right, up = (
            labels[name][indices, None] for name in ("rotation_deg", "octaves", "x_deg", "y_deg")
        )
        x, y, z = np.moveaxis(wires[clips], -1, 0) * (_CLIP_DEG * 2**octaves - _WIRE_DEG)
        turned = x * np.cos(np.radians(angle)) + z * np.sin(np.radians(angle))
        return middle + degree * np.stack([-(y + side * up), turned + side * right], axis=-1)

    def draw(indices: np.ndarray) -> np.ndarray:
        images = np.full((len(indices), frame, frame), 0, np.float32)
        for side, clips in (1, labels["clip"][indices]), (-1, labels["second_clip"][indices]):
            if (shown := np.flatnonzero(clips >= 0)).size:
                points = corners(indices[shown], clips[shown], side)
                _draw_wires(images, shown, points, _WIRE_DEG * degree)
        for place in np.flatnonzero(labels["tiles"][indices] > 1):
            clip, tiles = (int(labels[name][indices[place]]) for name in ("clip", "tiles"))
            order = _shuffled(np.random.default_rng([seed, clip, tiles]), tiles)
            side = math.ceil(_CLIP_DEG * grain / _FIELD_DEG / math.isqrt(tiles))
            _scramble(images[place], middle, round(side * field / grain), order)
        return images

    return draw


def _draw_wires(images: np.ndarray, which: np.ndarray, corners: np.ndarray, width: float) -> None:
    """Light each pixel by how far it lies within a wire, trying a band along each segment."""
    frame, reach = images.shape[-1], (width + 1) / 2
    starts, stops = corners[:, :-1].reshape(-1, 2), corners[:, 1:].reshape(-1, 2)
    # u runs along a segment's longer axis, and v across it.
    is_flat = abs(stops - starts).argmax(axis=1) == 1
    (u0, v0), (u1, v1) = (
        np.where(is_flat[:, None], ends[:, ::-1], ends).astype(np.float32).T[..., None, None]
        for ends in (starts, stops)
    )
    du, dv = u1 - u0, v1 - v0
    along = np.arange(math.ceil(abs(du).max() + 2 * reach), dtype=np.float32)
    across = np.arange(math.ceil(2 * math.sqrt(2) * reach), dtype=np.float32)[:, None]
    u = np.ceil(np.minimum(u0, u1) - reach) + along
    v = np.ceil(v0 + (u - u0) * dv / np.where(du == 0, 1, du) - math.sqrt(2) * reach) + across
    nearest = (((u - u0) * du + (v - v0) * dv) / np.maximum(du**2 + dv**2, 1e-12)).clip(0, 1)
    cover = reach - np.sqrt((u - u0 - nearest * du) ** 2 + (v - v0 - nearest * dv) ** 2)
    is_lit = (cover > 0) & (u >= 0) & (u < frame) & (v >= 0) & (v < frame)
    u_step, v_step = np.where(is_flat, [[1], [frame]], [[frame], [1]])[..., None, None]
    first = which.repeat(_SEGMENTS)[:, None, None] * frame**2
    pixels = first + u.astype(int) * u_step + v.astype(int) * v_step
    np.maximum.at(images.reshape(-1), pixels[is_lit], LEVEL * np.minimum(cover[is_lit], 1))


def _shuffled(random: np.random.Generator, tiles: int) -> np.ndarray:
    """An order in which no tile keeps its place."""
    while ((order := random.permutation(tiles)) == np.arange(tiles)).any():
        pass
    return order


def _scramble(image: np.ndarray, middle: float, side: int, order: np.ndarray) -> None:
    """Reorder the tiles of the square that holds a clip. Each has this ``side``."""
    count = math.isqrt(len(order))
    first = math.ceil(middle - count * side / 2)
    square = image[first : first + count * side, first : first + count * side]
    tiles = square.reshape(count, side, count, side).swapaxes(1, 2)
    tiles[...] = tiles.reshape(-1, side, side)[order].reshape(tiles.shape)
