"""What all figures share: their look, the line that says which weights they show, and saving."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator
from typing import IO, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .palette import RED

#: A journal's two-column width, in inches.
PAGE = 7.2
_STYLE: Any = {
    "font.size": 8, "axes.titlesize": 8.5, "axes.spines.top": False, "axes.spines.right": False,
    "axes.linewidth": 0.7, "legend.frameon": False, "legend.fontsize": 7.5,
    "pdf.fonttype": 42,  # text stays editable
    "text.parse_math": False,  # a $ in a file's name is a $
    "image.interpolation": "nearest",  # smoothing would add blur
}  # fmt: skip


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """The look of every figure. As a decorator, it gives a figure that look wherever it is made."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def new(height: float, width: float = PAGE) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def panels(
    count: int, columns: int, height: float = 1.8, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """``count`` axes in rows of up to ``columns``, on a figure no wider than they need."""
    used, rows = min(count, columns), -(-count // columns)
    figure = new(rows * height + 0.3, max(3.6, PAGE * used / columns))
    axes = list(figure.subplots(rows, used, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def title(axes: Axes, letter: str, text: str = "") -> None:
    axes.set_title(letter + "\n" * text.count("\n"), loc="left", fontweight="bold", fontsize=9.5)
    axes.set_title(text)


def layer_title(layer: str) -> str:
    """As the paper writes them: Conv2, FC8."""
    return layer.upper() if layer.startswith("fc") else layer.capitalize()


def picture(axes: Axes, pixels: np.ndarray, **options: Any) -> None:
    axes.imshow(pixels, cmap=options.pop("cmap", "gray"), **options)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)


def mosaic(tiles: np.ndarray, gap: int, fill: float) -> np.ndarray:
    """(rows, columns, H, W[, 3]) as one picture, with ``gap`` pixels between the tiles."""
    padding = [(0, 0), (0, 0), (0, gap), (0, gap)] + [(0, 0)] * (tiles.ndim - 4)
    spaced = np.pad(tiles, padding, constant_values=fill)
    return np.concatenate(np.concatenate(spaced, axis=1), axis=1)[:-gap, :-gap]


def stamp(figure: Figure, source: str) -> None:
    """Say in the corner which model a figure shows."""
    colour = RED if "UNTRAINED" in source else "#666666"
    figure.supxlabel(source, x=0.995, ha="right", fontsize=6.5, color=colour)


def write(figure: Figure, file: IO[bytes], suffix: str) -> None:
    metadata = {"CreationDate": None} if suffix == "pdf" else {}
    figure.savefig(file, format=suffix, dpi=200, metadata=metadata)
    figure.set_layout_engine("none")  # laid out once, for every format
