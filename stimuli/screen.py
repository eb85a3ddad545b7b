"""How a set's values become a screen's pixels: its blank, its contrast scale and its gamma."""

from __future__ import annotations

import math
import numbers
from typing import NamedTuple, TypeVar

import numpy as np

from .errors import StimulusError
from .sets import StimulusSet

_MID_GREY = 128
_ROUNDING = 1e-3  # of a blur, which may pass its shape's own level by so much
#: The limits of a display's gamma.
GAMMAS = 1, 4
Level = TypeVar("Level", float, np.ndarray)


class Mapping(NamedTuple):
    """The value 0 is the grey ``grey_at_zero`` of 0..255, and ``value_at_white`` is 255.

    Luminance is linear in the value, on a display whose luminance is grey ** ``display_gamma``.
    """

    grey_at_zero: int
    value_at_white: int
    display_gamma: float = 1.0

    def __repr__(self) -> str:  # it is part of the digests in stored results
        return f"Mapping({', '.join(f'{name}={value}' for name, value in self.columns.items())})"

    @property
    def columns(self) -> dict[str, float]:
        """What the table says of it. A gamma of 1 goes without saying."""
        return {n: v for n, v in self._asdict().items() if (n, v) != ("display_gamma", 1)}

    @property
    def gain(self) -> float:
        """The luminance that a unit of value adds, where white is 255."""
        return (255 - _luminance(self.grey_at_zero, self.display_gamma)) / self.value_at_white

    def to_pixels(self, values: np.ndarray) -> np.ndarray:
        luminance = values * self.gain + _luminance(self.grey_at_zero, self.display_gamma)
        return _luminance(luminance.clip(0, 255), 1 / self.display_gamma)

    def to_values(self, pixels: np.ndarray) -> np.ndarray:
        shown, blank = (
            _luminance(np.array(x, np.float32, ndmin=1), self.display_gamma)
            for x in (pixels, self.grey_at_zero)
        )
        return (shown - blank) / np.float32(self.gain)


def _luminance(grey: Level, gamma: float) -> Level:
    """The luminance of a grey in 0..255, on the same scale."""
    return grey if gamma == 1 else 255 * (grey / 255) ** gamma


def mapping_for(
    *sets: StimulusSet,
    blank: int | None = None,
    value_at_white: int | None = None,
    gamma: float = 1,
) -> Mapping:
    """The mapping under which none of these sets clips, and so one contrast scale for them all.

    Args:
        *sets: one or more.
        blank: the grey of the value 0, from 0 to 254. By default it is 128 or, with a gamma, the
            grey that has half of white's luminance.
        value_at_white: the contrast scale, which is then only checked. By default it is the least
            that clips nothing and has a gain of at most 1.
        gamma: that of the display, from 1 to 4. With 1, grey levels are linear in the values.

    Returns:
        A mapping, whose ``value_at_white`` can be given to ``export`` for each of the sets.

    >>> levels = np.float32([-200, 50])
    >>> mapping_for(StimulusSet({"n": levels}, lambda i: levels[i, None, None]))
    Mapping(grey_at_zero=128, value_at_white=200)
    """
    if not (isinstance(gamma, numbers.Real) and GAMMAS[0] <= gamma <= GAMMAS[1]):
        raise StimulusError(f"expected a gamma from {GAMMAS[0]} to {GAMMAS[1]}, got {gamma!r}")
    gamma = float(gamma)
    blank = round(_luminance(_MID_GREY, 1 / gamma)) if blank is None else blank
    if not (isinstance(blank, numbers.Integral) and 0 <= blank < 255):
        raise StimulusError(f"expected a blank that is a whole grey from 0 to 254, got {blank!r}")
    if not (value_at_white is None or isinstance(value_at_white, numbers.Integral)):
        raise StimulusError(f"expected a whole value at white, got {value_at_white!r}")
    low, high = _extent(sets)
    # Black is left out, so that mid-grey has as much room below as above.
    below, above = _luminance(int(blank), gamma) - 1, 255 - _luminance(int(blank), gamma)
    if low < -_ROUNDING and below <= 0:
        raise StimulusError(
            f"these stimuli go {-low:.4g} below their blank, and grey {blank} leaves no room for"
            " that: choose a lighter --blank"
        )
    least = max(1, math.ceil(max(high, -low * above / below if below > 0 else 0) - _ROUNDING))
    if value_at_white is None:
        value_at_white = max(least, math.ceil(above))
    elif value_at_white < least:
        raise StimulusError(
            f"these stimuli would clip with {value_at_white} at white: give every set that shares"
            f" the scale --value-at-white {least} or more"
        )
    return Mapping(int(blank), int(value_at_white), gamma)


def _extent(sets: tuple[StimulusSet, ...]) -> tuple[float, float]:
    if not sets or not all(map(len, sets)):
        raise StimulusError("expected at least one stimulus, but the set is empty")
    ends = np.array([(x.min(), x.max()) for stimuli in sets for x in stimuli.batches()], float)
    if not np.isfinite(ends).all():
        raise StimulusError("expected finite stimuli, but the set holds NaN or infinity")
    return ends.min(), ends.max()
