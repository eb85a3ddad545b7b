"""Sinusoidal gratings in hard discs, after Marques et al. (2020) in Brain-Score."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Iterable, Sequence

import numpy as np

from .errors import StimulusError
from .sets import (
    FRAME,
    LARGEST_FRAME,
    Draw,
    Recipe,
    StimulusSet,
    centre_in,
    crossed,
    placeable,
    runs,
)

#: The peak at full contrast. Every published network's mean colour leaves room for it.
AMPLITUDE = 100
MOST_STIMULI = 1_000_000
ORIENTATIONS, PHASES = tuple(range(0, 180, 15)), tuple(range(0, 360, 45))
#: In cycles a pixel. A finer grating would be the alias of a coarser one.
NYQUIST = 0.5


def frequencies_for(field: int) -> np.ndarray:
    """Quarter octaves, from half a cycle across the field, or just under, to 0.5 cycles a pixel.

    >>> frequencies_for(4)[::4]
    array([0.125, 0.25 , 0.5  ])
    """
    steps = math.ceil(4 * math.log2(max(field, 2)))
    return NYQUIST * 2 ** (np.arange(-steps, 1) / 4)


def diameters_for(field: int) -> np.ndarray:
    """Half octaves, from a sixteenth of the field, but a pixel at least, to its diagonal.

    >>> diameters_for(32)[::2]
    array([ 2.,  4.,  8., 16., 32.])
    """
    diameters = field * 2 ** (np.arange(-8, 2) / 2)
    return diameters[diameters >= 1]


@placeable
def grating_set(
    field: int = 51,
    *,
    frequencies: Sequence[float] | None = None,
    orientations: Sequence[float] = ORIENTATIONS,
    diameters: Sequence[float] | None = None,
    contrasts: Sequence[float] = (1,),
    phases: Sequence[float] = PHASES,
    frame: int = FRAME,
    centre: int | None = None,
) -> StimulusSet:
    """Every combination of these factors, for a receptive field of ``field`` pixels.

    Within its disc a grating is 100 x contrast x cos(2 pi x frequency x d - phase), and outside it
    is 0. d is the distance across the stripes from the centre: upward for horizontal stripes, and
    turning with them.

    Args:
        field: the side of the receptive field in pixels, up to the frame's.
        frequencies: in cycles a pixel, up to 0.5; by default ``frequencies_for(field)``.
        orientations: of the stripes, in degrees anticlockwise from horizontal as seen, 0 to 180.
        diameters: of the disc in pixels; by default ``diameters_for(field)``.
        contrasts: from 0 to 1.
        phases: in degrees from 0 to 360. At 0, a bright stripe lies on the centre.
        frame: the side of each stimulus in pixels.
        centre: the row and column of the disc's centre; by default the frame's middle.

    Returns:
        Grey stimuli. The labels, slowest first, are ``frequency_cpp``, ``orientation_deg``,
        ``diameter``, ``contrast`` and ``phase_deg``.

    >>> grating_set(7, frequencies=[0.25], orientations=[90], diameters=[5], frame=7)[0][3]
    array([   0., -100.,    0.,  100.,    0., -100.,    0.], dtype=float32)
    """
    centre = centre_in(frame, centre)
    check_field(field, frame)
    fine = frequencies_for(field) if frequencies is None else frequencies
    wide = diameters_for(field) if diameters is None else diameters
    factors = {
        "frequency_cpp": levels("frequencies", fine, 0, NYQUIST),
        "orientation_deg": levels("orientations", orientations, 0, 180),
        "diameter": levels("diameters", wide, 1, 3 * LARGEST_FRAME),
        "contrast": levels("contrasts", contrasts, 0, 1),
        "phase_deg": levels("phases", phases, 0, 360),
    }
    if (count := math.prod(map(len, factors.values()))) > MOST_STIMULI:
        raise StimulusError(f"expected at most {MOST_STIMULI:,} gratings, got {count:,}")
    labels = crossed(**factors)
    return StimulusSet(labels, Recipe(_drawing, labels, frame, centre))


def check_field(field: int, frame: int) -> None:
    """Refuse a receptive field that is not a whole number of pixels within the frame."""
    if not (isinstance(field, numbers.Integral) and 1 <= field <= frame):
        raise StimulusError(f"expected a field of 1 to {frame} whole pixels, got {field!r}")


def levels(name: str, given: Iterable[float], least: float, most: float) -> list[float]:
    """A factor's levels without repeats, if there are some and all lie within the limits."""
    values = list(given) if isinstance(given, Iterable) else [given]
    if not values or not all(isinstance(v, numbers.Real) and least <= v <= most for v in values):
        raise StimulusError(f"expected {name} from {least:g} to {most:g}, got {given!r}")
    return list(dict.fromkeys(map(float, values)))


def _turn(degrees: np.ndarray | float) -> np.ndarray:
    """The cosine and sine, with true zeros: HMAX would scale a rounding error up to a grating."""
    angle = np.radians(np.mod(degrees, 360))
    return np.round([np.cos(angle), np.sin(angle)], 12)


def _drawing(labels: dict[str, np.ndarray], frame: int, centre: int) -> Draw:
    right = np.arange(frame) - centre

    @functools.lru_cache(maxsize=16)
    def disc(diameter: float, contrast: float) -> np.ndarray:
        inside = 4 * (right**2 + right[:, None] ** 2) <= round(diameter**2, 6)
        return inside * np.float32(AMPLITUDE * contrast)

    def stripes(waves: np.ndarray) -> np.ndarray:
        """By cos(a + b) = cos a cos b - sin a sin b, with a for the row and b for the column."""
        frequency, orientation, phase = waves.T[:, :, None]
        cos, sin = _turn(orientation)
        cos_a, sin_a = _turn(360 * frequency * cos * -right - phase).astype("f")[..., None]
        cos_b, sin_b = _turn(360 * frequency * -sin * right).astype("f")[:, :, None]
        return cos_a * cos_b - sin_a * sin_b

    def draw(indices: np.ndarray) -> np.ndarray:
        frequency, orientation, diameter, contrast, phase = (v[indices] for v in labels.values())
        wanted = zip(frequency.tolist(), orientation.tolist(), phase.tolist(), strict=True)
        numbered: dict[tuple[float, ...], int] = {}
        wave = np.array([numbered.setdefault(key, len(numbered)) for key in wanted], int)
        drawn = stripes(np.reshape(list(numbered), (-1, 3)))
        images = np.empty((len(indices), frame, frame), np.float32)
        for run in runs(wave - np.arange(len(wave)), diameter, contrast):  # a disc's phases
            window = disc(float(diameter[run.start]), float(contrast[run.start]))
            np.multiply(drawn[wave[run.start] :][: run.stop - run.start], window, out=images[run])
        return images

    return draw
