"""How a picture is put before a model: its background, size, place and aperture."""

from __future__ import annotations

import collections
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import ImageColor

from .errors import StimulusError
from .images import Picture
from .levels import MEAN_RGB, Rgb

APERTURES = "hard", "soft"
_PLATEAU = 0.75  # of a soft aperture's radius; a raised cosine takes the rest
_EXPORTED_BLANK = 128.0, 128.0, 128.0


@dataclass(frozen=True, init=False)
class Presentation:
    """The same treatment for every picture of a set. The default changes nothing.

    Args:
        blank: the pictures' background, which becomes 0: a grey level in 0..255, (red, green,
            blue), or text such as "128", "128,120,110", "#808080" or "black".
        size: the side in pixels of the square that a picture is resized to. By default it fills
            the frame. The rest of the frame is 0.
        offset: whole pixels to the right and upward, from the frame's centre.
        aperture: "hard" or "soft", for a round window as wide as the picture. A soft one fades as
            a raised cosine over the outer quarter of its radius.

    >>> Presentation(blank=128, size=51, aperture="soft").settings
    {'blank': [128.0, 128.0, 128.0], 'size': 51, 'aperture': 'soft'}
    """

    blank: Rgb | None
    size: int | None
    offset: tuple[int, int]
    aperture: str | None

    def __init__(
        self,
        blank: float | str | Sequence[float] | None = None,
        size: float | None = None,
        offset: Sequence[int] = (0, 0),
        aperture: str | None = None,
    ) -> None:
        if size is not None and not (1 <= size <= 4096 and size == int(size)):
            raise StimulusError(
                f"expected a size of 1 to 4096 whole pixels, got {size:g}: for a share of a"
                " receptive field, add --relative-to LAYER"
            )
        if len(offset) != 2 or not all(abs(step) <= 4096 and step == int(step) for step in offset):
            raise StimulusError(f"expected an offset of whole pixels right and up, got {offset}")
        if aperture not in (None, *APERTURES):
            raise StimulusError(f"expected the aperture to be hard or soft, got {aperture!r}")
        object.__setattr__(self, "blank", None if blank is None else _blank(blank))
        object.__setattr__(self, "size", None if size is None else int(size))
        object.__setattr__(self, "offset", (int(offset[0]), int(offset[1])))
        object.__setattr__(self, "aperture", aperture)

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that are not at their defaults, as JSON."""
        settings = {
            "blank": list(self.blank) if self.blank else None,
            "size": self.size,
            "offset": list(self.offset) if any(self.offset) else None,
            "aperture": self.aperture,
        }
        return {name: value for name, value in settings.items() if value is not None}

    @property
    def places(self) -> bool:
        """Whether the picture is moved, sized or windowed."""
        return bool(self.size or any(self.offset) or self.aperture)

    def less_blank(self, picture: Picture) -> Picture:
        """``picture`` with its background at exactly 0. This comes before any resizing."""
        if self.blank is None:
            return picture
        if not picture.is_input:
            return Picture(picture.values - np.array(self.blank, np.float32), is_input=True)
        if self.blank != _EXPORTED_BLANK:
            raise StimulusError("--blank is for pixels, and these stimuli have their blank at 0")
        return picture

    def corner(self, shape: Sequence[int], frame: Sequence[int]) -> tuple[int, int]:
        """The row and column in ``frame`` of the first pixel of a picture of ``shape``."""
        right, up = self.offset
        top, left = (frame[0] - shape[0]) // 2 - up, (frame[1] - shape[1]) // 2 + right
        room = min(frame[0] - 2 * abs(up), frame[1] - 2 * abs(right))
        if room < 1:
            raise StimulusError(f"the offset {right} {up} lies outside the frame of {min(frame)}")
        if self.size and self.size > room:
            raise StimulusError(
                f"a size of {self.size} does not fit the frame of {frame[1]} x {frame[0]}: the"
                f" largest that fits{' at this offset' if any(self.offset) else ''} is {room}"
            )
        return top, left

    def place(self, values: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Put ``values`` (..., h, w), already resized, into the frame ``out`` (..., H, W)."""
        shape, frame = values.shape[-2:], out.shape[-2:]
        if self.aperture:
            values = values * _window(*shape, self.aperture)
        source, target = [], []
        for start, length, room in zip(self.corner(shape, frame), shape, frame, strict=True):
            low, high = max(0, start), min(room, start + length)
            source.append(slice(low - start, high - start))
            target.append(slice(low, high))
        out[...] = 0
        out[..., target[0], target[1]] = values[..., source[0], source[1]]
        return out


def as_colour(given: float | str | Sequence[float]) -> Rgb | None:
    """A colour from one or three levels in 0..255 (numbers or text), or a CSS colour; or None."""
    try:
        if not isinstance(given, str):
            levels = np.array(given, float).ravel()
        elif given[:1].isdigit():
            levels = np.array([float(part) for part in given.split(",")])
        else:
            levels = np.array(ImageColor.getrgb(given), float)
        red, green, blue = np.broadcast_to(levels, 3).tolist()
    except (TypeError, ValueError):
        return None
    return (red, green, blue) if all(0 <= level <= 255 for level in (red, green, blue)) else None


def _blank(given: float | str | Sequence[float]) -> Rgb:
    colour = as_colour(MEAN_RGB if isinstance(given, str) and given == "mean" else given)
    if colour is None:
        raise StimulusError(
            f"expected a blank such as 128, 128,120,110, '#808080' or black, got {given!r}"
        )
    if 0 < max(colour) < 1:
        raise StimulusError(f"expected a blank in 0..255 whatever the --range, got {given!r}")
    return colour


@functools.lru_cache(maxsize=4)
def _window(height: int, width: int, aperture: str) -> np.ndarray:
    rows, columns = (np.arange(length) - (length - 1) / 2 for length in (height, width))
    radius = np.hypot(rows[:, None], columns) / (min(height, width) / 2)
    if aperture == "hard":
        return (radius <= 1).astype(np.float32)
    ramp = np.clip((radius - _PLATEAU) / (1 - _PLATEAU), 0, 1)
    return ((1 + np.cos(np.pi * ramp)) / 2).astype(np.float32)


def central_corner(shape: Sequence[int]) -> tuple[int, int]:
    """Where the largest square about the centre of (height, width) starts, rounded down."""
    return (shape[0] - min(shape)) // 2, (shape[1] - min(shape)) // 2


def central_square(picture: Picture) -> Picture:
    """The largest square about a picture's centre, rounded to the top left."""
    shape = picture.values.shape[:2]
    (top, left), side = central_corner(shape), min(shape)
    return picture._replace(values=picture.values[top : top + side, left : left + side])


def border_colour(picture: Picture) -> list[float] | None:
    """The colour of at least three quarters of a picture's edge, if its values are pixels."""
    values = picture.values
    edge = np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])
    colour = np.median(edge, axis=0)
    if picture.is_input or (abs(edge - colour).max(axis=1) <= 1).mean() < 0.75:
        return None
    return [round(level, 2) for level in colour.tolist()]


def shared_border(borders: Sequence[Sequence[float] | None]) -> Rgb | None:
    """The ``border_colour`` that at least three quarters of some pictures have."""
    counts = collections.Counter(tuple(border) for border in borders if border)
    for (red, green, blue), count in counts.most_common(1):
        if count >= 0.75 * len(borders):
            return red, green, blue
    return None
