"""Which stored values are black and white, and noticing when a set leaves that in doubt."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .errors import ImageError

#: The mean of ImageNet's training images, which stands behind transparent pixels.
MEAN_RGB = 122.67891, 116.66877, 104.00699
#: The stored values of black and of white.
Range = tuple[float, float]
Rgb = tuple[float, float, float]
_OVERSHOOT = 64  # grey levels beyond a declared range; filtering leaves less than this
_BRIGHTEST_INPUT = 255.5 - min(MEAN_RGB)


class Samples(NamedTuple):
    """An image as it is stored: (H, W) or (H, W, C), for grey or RGB, perhaps with alpha.

    Attributes:
        values: the numbers.
        white: the value of white, or None if the format does not say.
        opaque: the value of full alpha, or None if alpha has the range of the colours.
        beyond_pillow: whether Pillow alone would read other pixels.
    """

    values: np.ndarray
    white: float | None
    opaque: float | None = None
    beyond_pillow: bool = False

    @classmethod
    def of_array(cls, array: np.ndarray) -> Samples:
        """uint16 and bool span their types. All else is in 0..255."""
        return cls(array, {"b1": 1, "u2": 65535}.get(array.dtype.str[1:], 255))

    def split(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The colours (H, W, 1 or 3), and the alpha (H, W, 1) if there is one."""
        values = self.values[..., None] if self.values.ndim == 2 else self.values
        if values.ndim != 3 or values.shape[2] > 4 or not values.size or not is_real(values.dtype):
            raise ImageError(
                f"expected pixels (H, W) or (H, W, 3), got {values.dtype} {self.values.shape}"
            )
        if values.shape[2] in (1, 3):
            return values, None
        return values[..., :-1], values[..., -1:]

    def extent(self) -> Range:
        """The least and the greatest finite value of the colours."""
        colours = self.split()[0]
        if colours.dtype.kind == "f":
            colours = colours[np.isfinite(colours)]
        return (float(colours.min()), float(colours.max())) if colours.size else (0.0, 0.0)

    def pixels(self, declared: Range | None = None, behind: Rgb = MEAN_RGB) -> np.ndarray:
        """(H, W, 3) RGB with black at 0 and white at 255, on a background of ``behind``."""
        values = self.values
        is_rgb = values.dtype == np.uint8 and values.shape[2:] == (3,) and values.size
        if is_rgb and self.white == 255 and not declared:  # as most are
            return values
        colours, alpha = self.split()
        if declared and self.opaque == 255 and declared[1] > 255:
            declared = None  # an 8-bit file among the deeper ones that the range is for
        if declared is None and self.white is None:
            raise ImageError(
                "its signed or floating-point values have no fixed white: give --range LOW HIGH,"
                " the values of black and white"
            )
        scale = declared or (0, self.white or 0)
        colours = _scaled(colours, scale)
        if colours.dtype != np.uint8:
            _check(colours, scale, _OVERSHOOT if declared else 0.5)
        if colours.shape[2] == 1:
            colours = np.concatenate([colours] * 3, axis=2)
        if alpha is None:
            return colours
        alpha = _scaled(alpha, (0, self.opaque) if self.opaque else scale)
        if not np.isfinite(alpha).all():
            raise ImageError("expected finite pixels, but the alpha holds NaN or infinity")
        if alpha.min() >= 255:
            return colours
        share = np.clip(alpha, 0, 255) / np.float32(255)
        blended = colours * share
        blended += (1 - share) * np.array(behind, np.float32)
        return blended


def is_real(dtype: np.dtype) -> bool:
    return dtype.kind in "buif"


def _scaled(values: np.ndarray, scale: Range) -> np.ndarray:
    low, high = scale
    with np.errstate(over="ignore", invalid="ignore"):
        if (low, high) == (0, 255):
            return values if values.dtype == np.uint8 else values.astype(np.float32)
        scaled = values.astype(np.result_type(values.dtype, np.float32))
        scaled -= low
        scaled *= 255
        scaled /= high - low
        return scaled.astype(np.float32, copy=False)


def _check(pixels: np.ndarray, scale: Range, slack: float) -> None:
    least, most = float(pixels.min()), float(pixels.max())
    if not (math.isfinite(least) and math.isfinite(most)):
        raise ImageError("expected finite pixels, but it holds NaN or infinity")
    if least < -slack or most > 255 + slack:
        low, high = scale
        least, most = (low + level * (high - low) / 255 for level in (least, most))
        raise ImageError(
            f"expected pixels in {low:g}..{high:g}, got values from {least:g} to {most:g}: give"
            " --range LOW HIGH, the values of black and white"
        )


def checked_range(given: object) -> Range:
    """A user's (LOW, HIGH) as two floats."""
    try:
        low, high = map(float, given)  # type: ignore[call-overload]
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise ImageError(f"expected --range LOW HIGH with LOW below HIGH, got {given}")
    return low, high


def is_dark(extent: Range, white: float) -> bool:
    """Whether values fill so little of their type that a smaller white is likelier."""
    return extent[1] < white / (16 if white <= 255 else 4)


def likely_range(extent: Range) -> str:
    """The option that a user with these values most probably wants."""
    low, high = extent
    if low < -high / 4:
        reach = max(-low, high)
        reach = next((r for r in (0.5, 1, 128) if r / 2 < reach <= r * 1.1), reach)
        return f"--range {-reach:g} {reach:g}"
    white = next((w for w in (1, 255, 1023, 4095, 16383, 65535) if high <= w * 1.25), high)
    if white == 255 and high < 16:
        white = high
    return f"--range 0 {white:g}"


def refuse_doubtful_pixels(extent: Range, white: float | None, what: str) -> None:
    """Refuse a set that would be nearly black, or does not fit its type."""
    low, high = extent
    if white is None:
        fault, otherwise = "have no fixed white", ""
    elif low < -0.5 or high > white + 0.5:
        fault, otherwise = f"do not fit 0..{white:g}", ""
    elif is_dark(extent, white) and (low, high) != (0, 0):
        fault = f"would be nearly black in 0..{white:g}"
        otherwise = f", or --range 0 {white:g} if they are meant to be so dark"
    else:
        return
    raise ImageError(
        f"{what} has values from {low:g} to {high:g}, which {fault}: give the values of black and"
        f" white, such as {likely_range(extent)}{otherwise}"
    )


def refuse_pixels_as_input(extent: Range, dtype: np.dtype, what: str) -> None:
    """Network input is signed, with 0 as the mean colour, and white at most 151."""
    low, high = extent
    unit_range = 0 < high <= 1.5 and low >= -high / 4
    if dtype.kind in "bu" or unit_range or (low >= -0.5 and high > _BRIGHTEST_INPUT):
        option = likely_range(extent) if unit_range else "--stack pixels"
        raise ImageError(
            f"{what} holds {dtype} from {low:g} to {high:g}, which are pixels and not network input"
            f" (signed, with 0 as the mean colour): give {option} in place of --stack input, and"
            " --blank 0 if 0 is their background"
        )
