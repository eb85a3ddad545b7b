"""Blur-contrast boundaries: noise that is sharp on one side of a line and blurred on the other."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .errors import StimulusError
from .sets import FRAME, Draw, Recipe, StimulusSet, centre_in, placeable, runs

CONTRAST = 50.0  # the SD of every texture
#: The default sweep.
DIRECTIONS, BLUR_SHARES, OFFSET_SHARES, TEXTURES = 16, (0.04, 0.08), (-0.125, 0.0, 0.125), 96
SMALLEST_FIELD = 9
_EDGE_RATIO = 3  # of the SDs on the two sides of a contrast edge
_CANVAS = 256
_UNIFORM = "sharp", "blurred"


class Condition(NamedTuple):
    """``direction`` points to the sharp, bright or high-contrast side: degrees anticlockwise from
    the right, as seen. ``blur`` (an SD) and ``offset`` (of the line, toward that side) are pixels.
    """

    kind: str
    direction: float = 0.0
    blur: float = 0.0
    offset: float = 0.0


def conditions(
    field: int, directions: int, blurs: Sequence[float], offsets: Sequence[float]
) -> list[Condition]:
    """The boundaries and their controls. Blurs and offsets are given as fractions of ``field``."""
    if directions < 4 or directions % 2:
        raise StimulusError(f"expected an even number of directions, at least 4, got {directions}")
    if not blurs or not all(0 < blur <= 0.25 for blur in blurs):
        raise StimulusError(
            f"expected blurs above 0 and up to 0.25 of the field, got {list(blurs)}"
        )
    if not offsets or not all(abs(offset) <= 0.3 for offset in offsets):
        raise StimulusError(f"expected offsets within 0.3 of the field, got {list(offsets)}")
    angles, sds = [360 * k / directions for k in range(directions)], [b * field for b in blurs]
    # A seam has like sides, so half of the directions reach every boundary's line.
    places = sorted({*offsets, *(0 - offset for offset in offsets)})
    return [
        *(Condition("boundary", a, sd, o * field) for sd in sds for o in offsets for a in angles),
        Condition("sharp"),
        *(Condition("blurred", blur=sd) for sd in sds),
        *(Condition("contrast edge", a) for a in angles),
        *(Condition("luminance edge", a, sd) for sd in (0.0, max(sds)) for a in angles),
        *(Condition("seam", a, 0.0, o * field) for o in places for a in angles[: directions // 2]),
    ]


@placeable
def boundary_set(
    field: int = 51,
    *,
    directions: int = DIRECTIONS,
    blurs: Sequence[float] = BLUR_SHARES,
    offsets: Sequence[float] = OFFSET_SHARES,
    textures: int = TEXTURES,
    seed: int = 0,
    frame: int = FRAME,
    centre: int | None = None,
    grain: int | None = None,
    crop: range | None = None,
) -> StimulusSet:
    """Every condition on every texture, for a receptive field of ``field`` pixels.

    Labels are ``texture`` (slowest), ``kind``, ``direction``, ``blur`` and ``offset``. Textures
    have an amplitude spectrum of f ** -0.5, and each odd one is the negative of the one before.
    Within the field, each side of the line has mean 0 and SD 50. The kinds are "boundary", "sharp",
    "blurred", "contrast edge", "luminance edge", and "seam", where two sharp textures meet.

    Args:
        field: the side of the receptive field in pixels, from 9 to the frame's.
        directions: how many directions the sharp side takes; an even number, at least 4.
        blurs: the SDs of the blurred side, as fractions of ``field``.
        offsets: how far the line lies from the centre, as fractions of ``field``.
        textures: how many samples of noise each condition is shown on.
        seed: of the noise.
        frame: the side of each stimulus in pixels.
        centre: the row and column of the field's centre; by default the frame's middle.
        grain: another frame, whose noise is interpolated to this one. With the other lengths in
            proportion, the stimuli are then that frame's, for a finer screen.
        crop: the only rows and columns of the frame to draw; by default all.

    Returns:
        Grey stimuli.
    """
    if textures < 1 or seed < 0:
        raise StimulusError(f"expected textures from 1 and a seed from 0, got {textures}, {seed}")
    centre = centre_in(frame, centre)
    centre_in(frame if grain is None else grain)  # which checks it
    if not SMALLEST_FIELD <= field <= frame:
        raise StimulusError(f"expected a field of {SMALLEST_FIELD} to {frame} pixels, got {field}")
    design = conditions(field, directions, blurs, offsets)
    if min(centre, frame - 1 - centre) < max(map(abs, offsets)) * field + 1:
        raise StimulusError(f"around pixel {centre}, a boundary would lie outside the frame")
    crop = range(frame) if crop is None else crop
    if not (isinstance(crop, range) and 0 <= crop.start < crop.stop <= frame and crop.step == 1):
        raise StimulusError(f"expected a crop that is a range of the {frame} pixels, got {crop}")
    labels = {"texture": np.arange(textures).repeat(len(design))}
    for name, column in zip(Condition._fields, zip(*design, strict=True), strict=True):
        labels[name] = np.tile(column, textures)
    return StimulusSet(labels, Recipe(_drawing, field, design, seed, frame, centre, grain, crop))


def field_window(field: int, centre: int) -> tuple[slice, slice]:
    """The rows and columns of a field, as far as they lie in the frame."""
    along = slice(max(0, centre - field // 2), centre - field // 2 + field)
    return along, along


class _Noise(NamedTuple):
    """Which of a texture's noises: its blur, and 1 for the second of a seam."""

    blur: float = 0.0
    stream: int = 0


def _drawing(
    field: int, design: list[Condition], seed: int, frame: int, centre: int, grain: int | None,
    crop: range,
) -> Draw:  # fmt: skip
    """Conditions that have the same noises are drawn together, in a few calls that free the GIL."""
    window, part = field_window(field, centre), (slice(crop.start, crop.stop),) * 2
    is_edge = np.array([c.kind == "luminance edge" for c in design])
    # The near side, to which ``direction`` points, always has the first sharp noise.
    far_noises = [_Noise(c.blur, int(c.kind == "seam")) for c in design]
    noises = list(dict.fromkeys(far_noises))
    noise_of = np.array(list(map(noises.index, far_noises)))
    # A uniform field has its line at infinity, so that all of it lies on the far side.
    lines = [(c.direction, math.inf if c.kind in _UNIFORM else c.offset) for c in design]
    numbered = {line: number for number, line in enumerate(dict.fromkeys(lines))}
    line_of = np.array([numbered[line] for line in lines])
    ratios = np.array([_EDGE_RATIO if c.kind == "contrast edge" else 1 for c in design])
    weak = CONTRAST * np.sqrt(2 / (1 + ratios**2))  # the two sides together keep the contrast

    @functools.cache
    def sides() -> tuple[np.ndarray, _Sides, _Sides]:
        """For each line: which pixels are drawn as near, and the field's near and far ones."""
        near = np.array([_distance(angle, frame, centre) > offset for angle, offset in numbered])
        return near[:, *part].copy(), _Sides.of(near[:, *window]), _Sides.of(~near[:, *window])

    @functools.cache
    def edge(direction: float, sd: float) -> np.ndarray:
        from scipy.special import erf

        distance = _distance(direction, frame, centre)[part]
        step = erf(distance / (sd * math.sqrt(2))) if sd else np.sign(distance)
        return np.asarray(CONTRAST * step, np.float32)

    @functools.lru_cache(maxsize=8)
    def sample(number: int, which: _Noise) -> np.ndarray:
        if grain is None:
            return _noise(seed, number, which.blur, frame, which.stream)
        from scipy.fft import dctn, idctn

        coarse = _noise(seed, number, which.blur * grain / frame, grain, which.stream)
        return idctn(dctn(coarse), s=(frame, frame))  # the same waves; their level is set below

    @functools.lru_cache(maxsize=8)
    def levels(number: int) -> np.ndarray:
        """(far and near, 2, conditions, 1, 1): what to take from each noise, and then its gain."""
        _, near, far = sides()
        on_far = [far.mean_and_sd(sample(number, which)[window]) for which in noises]
        on_near = near.mean_and_sd(sample(number, _Noise())[window])
        factors = np.array([np.array(on_far)[noise_of, :, line_of].T, on_near[:, line_of]])
        factors[:, 1] = [weak, ratios * weak] / factors[:, 1]
        return factors.astype(np.float32)[..., None, None]

    def paint(out: np.ndarray, texture: int, chosen: np.ndarray) -> None:
        number, far_noise = texture // 2, noises[noise_of[chosen[0]]]
        (far_mean, far_gain), (near_mean, near_gain) = levels(number)[:, :, chosen]
        if texture % 2:
            far_gain, near_gain = -far_gain, -near_gain
        np.subtract(sample(number, far_noise)[part], far_mean, out=out)
        out *= far_gain
        near = sides()[0][line_of[chosen]]
        np.subtract(sample(number, _Noise())[part], near_mean, out=out, where=near)
        np.multiply(out, near_gain, out=out, where=near)

    def draw(indices: np.ndarray) -> np.ndarray:
        images = np.empty((len(indices), len(crop), len(crop)), np.float32)
        textures, chosen = np.divmod(indices, len(design))
        for run in runs(textures, noise_of[chosen], is_edge[chosen]):
            if not is_edge[chosen[run.start]]:
                paint(images[run], int(textures[run.start]), chosen[run])
                continue
            for image, number in zip(images[run], chosen[run], strict=True):
                image[...] = edge(design[number].direction, design[number].blur)
        return images

    return draw


class _Sides(NamedTuple):
    """One side of each of some lines. In each row it is a stretch of the flattened pixels."""

    start: np.ndarray  # (lines, rows)
    stop: np.ndarray

    @classmethod
    def of(cls, masks: np.ndarray) -> _Sides:
        _, height, width = masks.shape
        start = masks.argmax(axis=2) + width * np.arange(height)
        return cls(start, start + masks.sum(axis=2))

    def mean_and_sd(self, values: np.ndarray) -> np.ndarray:
        """(2, lines), from running sums. They are NaN for a side with no pixel."""
        flat, running, totals = values.astype(float).ravel(), np.zeros(values.size + 1), []
        for power in flat, flat * flat:
            power.cumsum(out=running[1:])
            totals.append((running.take(self.stop) - running.take(self.start)).sum(axis=1))
        with np.errstate(invalid="ignore"):
            mean, square = totals / (self.stop - self.start).sum(axis=1)
            return np.array([mean, np.sqrt(square - mean**2)])


def _distance(direction: float, frame: int, centre: int) -> np.ndarray:
    """How far each pixel lies from the centre toward ``direction``."""
    x, angle = np.arange(frame) - centre, math.radians(direction)
    return np.round(x * math.cos(angle) - x[:, None] * math.sin(angle), 9)


@functools.lru_cache(maxsize=64)
def _noise(seed: int, number: int, blur: float, frame: int, stream: int = 0) -> np.ndarray:
    side = -(-frame // _CANVAS) * _CANVAS
    spectrum = _white_spectrum(seed, number, stream, side) * _amplitude(blur, side)
    return np.fft.irfft2(spectrum)[:frame, :frame].astype(np.float32)


@functools.lru_cache(maxsize=8)
def _white_spectrum(seed: int, number: int, stream: int, side: int) -> np.ndarray:
    return np.fft.rfft2(np.random.default_rng([seed, number, stream]).standard_normal((side, side)))


@functools.lru_cache(maxsize=8)
def _amplitude(blur: float, side: int) -> np.ndarray:
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side))
    frequency[0, 0] = np.inf
    return frequency**-0.5 * np.exp(-2 * (np.pi * blur) ** 2 * np.minimum(frequency, 1) ** 2)
