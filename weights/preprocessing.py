"""What a network's makers did to pixels before its first layer."""

from __future__ import annotations

import dataclasses
import numbers
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .errors import WeightsError
from .graph import CAFFE_MEAN

Levels = float | Sequence[float] | Sequence[str]
LARGEST_SIZE = 4096
FORMS = (
    "torchvision, caffe, or your own, such as rgb:0-1:mean=0.5,0.5,0.5:sd=0.25,0.25,0.25 or"
    " bgr:0-255:mean=104,117,123"
)
_WORD = re.compile(
    r"(?:(?P<preset>torchvision|caffe)"
    r"|(?P<order>rgb|bgr):0-(?P<white>1|255):mean=(?P<mean>[^:]+)(?::sd=(?P<sd>[^:]+))?)"
    r"(?::size=(?P<size>[0-9]{1,9}))?"
)


@dataclass(frozen=True, init=False)
class Preprocessing:
    """A network takes (pixel - mean) / sd. ``str`` gives the one word that says the same.

    Args:
        mean: one number, or three in the channels' order, from 0 to ``white``.
        sd: the same, above 0. Left out, it is 1, or what a Caffe snapshot's ``scale`` says.
        order: "rgb" or "bgr".
        white: the top of the pixels' range, 1 or 255.
        size: the side of the input, in pixels. Left out, it is what the file says.

    >>> print(Preprocessing(mean=0.5, sd=0.25))
    rgb:0-1:mean=0.5,0.5,0.5:sd=0.25,0.25,0.25
    >>> print(Preprocessing((104, 117, 123), order="bgr", white=255, size=224))
    bgr:0-255:mean=104,117,123:size=224
    """

    mean: tuple[float, ...]
    sd: tuple[float, ...] | None
    order: str
    white: int
    size: int | None

    def __init__(
        self,
        mean: Levels,
        sd: Levels | None = None,
        *,
        order: str = "rgb",
        white: int = 1,
        size: int | None = None,
    ) -> None:
        if order not in ("rgb", "bgr") or white not in (1, 255):
            raise WeightsError(
                f"expected the order rgb or bgr and a white of 1 or 255, got {order!r}, {white!r}"
            )
        means, sds = _three(mean, "mean"), None if sd is None else _three(sd, "SD")
        if not all(0 <= level <= white for level in means) or (white == 255 and 0 < max(means) < 1):
            raise WeightsError(
                f"the mean {_text(means)} is not one of pixels in 0..{white}: state the range that"
                f" it belongs to, as in {order}:0-{255 if white == 1 else 1}:mean={_text(means)}"
            )
        if sds and min(sds) <= 0:
            raise WeightsError(f"expected an SD above 0, got {_text(sds)}")
        if size is not None and not (
            isinstance(size, numbers.Integral) and 1 <= size <= LARGEST_SIZE
        ):
            raise WeightsError(f"expected an input size from 1 to {LARGEST_SIZE}, got {size!r}")
        object.__setattr__(self, "mean", means)
        object.__setattr__(self, "sd", sds)
        object.__setattr__(self, "order", order)
        object.__setattr__(self, "white", int(white))
        object.__setattr__(self, "size", None if size is None else int(size))

    def __str__(self) -> str:
        word = f"{self.order}:0-{self.white}:mean={_text(self.mean)}"
        if self.sd:
            word += f":sd={_text(self.sd)}"
        for name, preset in _PRESETS.items():
            if preset == dataclasses.replace(self, size=None):
                word = name
        return f"{word}:size={self.size}" if self.size else word


def _three(given: Levels, what: str) -> tuple[float, ...]:
    try:
        values = np.broadcast_to(np.asarray(given, float).ravel(), 3)
    except (TypeError, ValueError):
        values = np.full(3, np.nan)
    if not np.isfinite(values).all():
        raise WeightsError(f"expected the {what} to be one number or three, got {given!r}")
    return tuple(values.tolist())


def _text(levels: Sequence[float]) -> str:
    return ",".join(np.format_float_positional(level, trim="-") for level in levels)


TORCHVISION = Preprocessing((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
CAFFE = Preprocessing(CAFFE_MEAN, order="bgr", white=255)
_PRESETS = {"torchvision": TORCHVISION, "caffe": CAFFE}

PreprocessingLike = str | Preprocessing | tuple[Levels, Levels]


def as_preprocessing(given: PreprocessingLike) -> Preprocessing:
    """From its word, or from (mean, sd) as torchvision's ``Normalize`` takes them."""
    if isinstance(given, Preprocessing):
        return given
    if isinstance(given, tuple | list) and len(given) == 2:
        return Preprocessing(*given)
    word = _WORD.fullmatch(given.lower().replace(" ", "")) if isinstance(given, str) else None
    if not word:
        raise WeightsError(f"expected the preprocessing to be {FORMS}; got {given!r}")
    size = int(word["size"]) if word["size"] else None
    if word["preset"]:
        return dataclasses.replace(_PRESETS[word["preset"]], size=size)
    mean, sd = word["mean"].split(","), word["sd"].split(",") if word["sd"] else None
    return Preprocessing(mean, sd, order=word["order"], white=int(word["white"]), size=size)
