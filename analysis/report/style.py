"""What all figures share: a journal's sizes, their look, titles, legends and provenance stamp."""

from __future__ import annotations

import contextlib
import os
import re
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure, SubFigure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.text import Annotation, Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import offset_copy

import alexnet_np

from ..results.provenance import Provenance, provenance_of
from .palette import RED

if TYPE_CHECKING:
    import xarray as xr

#: A journal's single, one-and-a-half and double column (89, 136 and 183 mm), in inches.
COLUMN, COLUMN_AND_HALF, PAGE = WIDTHS = 3.5, 5.35, 7.2
#: The height of a journal's page, less a few lines of caption (230 mm).
TALLEST = 9.05
DPI = 300
#: In points: the smallest text, and that of ticks and legends.
SMALLEST, SMALL = 6, 7
_STYLE: Any = {
    "font.size": 8, "axes.titlesize": 8, "figure.titlesize": 8.5, "legend.title_fontsize": 8,
    "xtick.labelsize": SMALL, "ytick.labelsize": SMALL, "legend.fontsize": SMALL,
    "axes.spines.top": False, "axes.spines.right": False, "axes.linewidth": 0.7,
    "xtick.major.size": 2.5, "ytick.major.size": 2.5, "xtick.major.pad": 2, "ytick.major.pad": 2,
    "xtick.major.width": 0.7, "ytick.major.width": 0.7, "axes.labelpad": 3, "axes.titlepad": 4,
    "axes.titley": 1.0,  # or every pass of the layout measures the axes to place it
    # A factor or an offset above the axis would run into the title.
    "axes.formatter.useoffset": False, "axes.formatter.limits": (-12, 12),
    "legend.fancybox": False, "legend.edgecolor": "#cccccc", "legend.framealpha": 1,
    "legend.handlelength": 1.6, "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.5, "legend.borderaxespad": 0.3,
    "savefig.dpi": DPI, "pdf.fonttype": 42, "svg.fonttype": "none",  # text stays editable
    "text.parse_math": False,  # a $ in a file's name is a $
    "mathtext.default": "regular",
    "image.interpolation": "nearest",  # smoothing would add blur
    "image.composite_image": False,  # each picture stays an object of its own in a PDF
}  # fmt: skip
#: The least height of a row of panels, and the most panels in one.
_LOWEST_ROW, _MOST_COLUMNS = 1.35, 5
_LONGEST_LAYER = 18


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """The look of every figure. As a decorator, it gives a figure that look wherever it is made."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


class StyledFigure(Figure):
    """Keeps its look, resolution, editable text and provenance when a user saves it."""

    provenance: Provenance | None = None

    def draw(self, renderer: RendererBase) -> None:
        with styled():
            super().draw(renderer)

    def savefig(self, fname: Any, **options: Any) -> None:
        name = os.fspath(fname) if isinstance(fname, str | os.PathLike) else ""
        suffix = options.get("format") or os.path.splitext(name)[1][1:] or "png"
        if stamp := metadata(self.provenance, suffix.lower()):
            options["metadata"] = stamp | (options.get("metadata") or {})
        with styled():
            super().savefig(fname, **options)


def metadata(provenance: Provenance | None, suffix: str) -> dict[str, Any]:
    """What a file says of itself, stamped or not. It has no date, so a redrawn one is the same."""
    maker, words = f"alexnet-np {alexnet_np.__version__}", provenance.label if provenance else ""
    if provenance and provenance.sha256:
        words += f"; weights' SHA-256 {provenance.sha256}"
    by_format: dict[str, dict[str, Any]] = {
        "png": {"Software": maker, "Description": words},
        "pdf": {"Creator": maker, "Subject": words, "CreationDate": None},
        "svg": {"Creator": maker, "Description": words},
    }
    return by_format.get(suffix, {})


def stamped(figure: Figure, result: xr.Dataset | Provenance, stamp: bool = True) -> Figure:
    """Say in the corner which model a figure shows. Made-up weights are named even if unasked."""
    provenance = result if isinstance(result, Provenance) else provenance_of(result)
    if isinstance(figure, StyledFigure):
        figure.provenance = provenance
    words = provenance.label if stamp or provenance.is_made_up else ""
    width = figure.get_figwidth()
    figure.supxlabel(
        wrapped(words, width - 0.1, SMALLEST),
        x=1 - 0.04 / width,
        ha="right",
        fontsize=SMALLEST,
        color=RED if provenance.is_made_up else "#666666",
    )
    return figure


def column_for(width: float) -> float:
    """The narrowest of a journal's widths that has about this much room."""
    return next((column for column in WIDTHS if column >= 0.95 * width), PAGE)


def new(height: float, width: float = PAGE) -> Figure:
    """A figure of at least about this width, in inches."""
    return StyledFigure(figsize=(column_for(width), height), layout="constrained")


def panels(
    count: int, columns: int, height: float = 1.8, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """``count`` axes in rows of ``columns``, on a figure no wider than they need.

    Where the rows would not fit a page they get lower, and then longer.
    """
    room = TALLEST - 0.6
    lowest = min(height, max(_LOWEST_ROW, 0.75 * height))
    while -(-count // columns) * lowest > room and columns < _MOST_COLUMNS:
        columns, lowest = columns + 1, min(height, _LOWEST_ROW)
    used, rows = min(count, columns), -(-count // columns)
    figure = new(rows * max(lowest, min(height, room / rows)) + 0.3, PAGE * used / columns)
    axes = list(figure.subplots(rows, used, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def even_columns(count: int) -> int:
    """Three or four panels to a row, whichever fills the same number of rows better."""
    return 3 if count in (5, 6, 9) else 4


def columns_of(axes: Axes) -> int:
    """The number of columns in the grid that a panel is in."""
    grid = axes.get_gridspec()
    return grid.ncols if grid else 1


def label_edges(axes: Sequence[Axes], x: str, y: str) -> None:
    """Label the axes of ``panels`` once for each column and each row."""
    columns = columns_of(axes[0])
    for panel in axes[-columns:]:
        typeset(panel.set_xlabel(x))
    for panel in axes[::columns]:
        typeset(panel.set_ylabel(y))


def letters(count: int) -> list[str]:
    """The letters of ``count`` panels: A to Z, then AA. A lone panel has none."""
    first = ["", *map(chr, range(ord("A"), ord("Z") + 1))]
    return [a + b for a in first for b in first[1:]][:count] if count > 1 else [""]


def title(axes: Axes, letter: str, text: str = "") -> Text:
    """Give a panel its letter and, after that, its title. Returns the title."""
    axes.set_title(letter + "\n" * text.count("\n"), loc="left", fontweight="bold", fontsize=9)
    words = axes.set_title(text, x=0, ha="left")
    indent = 4 + 7 * len(letter) if letter else 0
    figure: Any = axes.figure
    words.set_transform(offset_copy(words.get_transform(), figure.figure, indent, 0, "points"))
    return words


def heading(part: SubFigure, letter: str, text: str) -> None:
    """Give a group of panels its letter and, after that, its heading."""
    whole: Any = part.figure
    first = part.suptitle(letter, x=0, ha="left", fontweight="bold", fontsize=9)
    first.set_transform(offset_copy(first.get_transform(), whole, 4, 0, "points"))
    after = part.add_artist(Annotation(text, (1, 0), (4, 0), first, "offset points", va="bottom"))
    after.set_in_layout(False)


def typeset(text: Text) -> Text:
    """Give b_max its subscript. All else stays text, a dollar sign too."""
    words, count = re.subn(r"\bb_max\b", r"$b_{max}$", text.get_text().replace("$", r"\$"))
    if count:
        text.set(text=words, parse_math=True)
    return text


def signed(value: float, form: str) -> str:
    """A number with a true minus sign, as on the axes."""
    return format(value, form).replace("-", "\N{MINUS SIGN}")


def correlation(rho: float) -> str:
    """Spearman's correlation as text for a title."""
    return f"ρ = {signed(rho, '.2f')}" if np.isfinite(rho) else "no ρ"


def text_width(text: str, size: float = SMALL) -> float:
    """The width of a text's longest line, in inches."""
    font, measure = FontProperties(size=size), text_to_path.get_text_width_height_descent
    return max(measure(line, font, False)[0] for line in text.split("\n")) / 72


def wrapped(text: str, width: float, size: float = SMALL) -> str:
    """The text, broken into lines of at most ``width`` inches."""
    lines, letters_in_line = text, len(text)
    while (widest := text_width(lines, size)) > width and letters_in_line > 1:
        letters_in_line = max(1, min(letters_in_line - 1, int(letters_in_line * width / widest)))
        lines = textwrap.fill(text, letters_in_line)
    return lines


def shortened(text: str, longest: int) -> str:
    """The text, less its middle if it is too long, since names tend to differ at their ends."""
    head = (longest - 1) // 2
    return text if len(text) <= longest else f"{text[:head]}…{text[head + 1 - longest :]}"


def layer_title(layer: str) -> str:
    """A layer's name as the paper writes it: Conv2, FC8."""
    name = layer.upper() if layer.startswith("fc") else layer[:1].upper() + layer[1:]
    return shortened(name, _LONGEST_LAYER)


def legend(figure: Figure, handles: Iterable[Any] | None = None, heading: str = "") -> None:
    """One legend above the panels, where it cannot pass for data.

    By default it has each label of the figure's axes, once. Label only what is drawn.
    """
    if handles is None:
        handles = (each for axes in figure.axes for each in axes.get_legend_handles_labels()[0])
    entries = {str(handle.get_label()): handle for handle in handles}
    if not entries:
        return
    room = figure.get_figwidth() - 0.12
    names = [wrapped(name, room - 0.4) for name in entries]
    widths = np.array([text_width(name) + 0.36 for name in names])
    for rows in range(1, len(names) + 1):
        columns = -(-len(names) // rows)
        if sum(map(max, np.array_split(widths, columns))) <= room:
            break
    heading = wrapped(heading, room - 0.1, 8)
    place: Any = {"loc": "outside upper center", "ncols": columns}
    figure.legend(entries.values(), names, title=heading, **place).get_frame().set_linewidth(0.5)
    height = figure.get_figheight()
    figure.set_figheight(max(height, min(TALLEST, height + 0.15 * (rows + bool(heading)))))


def dot(colour: Any, label: str) -> Line2D:
    """A legend's entry for the points of one colour in a scatter of several."""
    return Line2D([], [], linestyle="", marker="o", ms=3, mew=0, color=colour, label=label)


def picture(axes: Axes, pixels: np.ndarray, **options: Any) -> None:
    axes.imshow(pixels, cmap=options.pop("cmap", "gray"), **options)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)


def mosaic(tiles: np.ndarray, gap: int, fill: float) -> np.ndarray:
    """Join tiles (rows, columns, H, W[, 3]) into one picture, with ``gap`` pixels between them."""
    padding = [(0, 0), (0, 0), (0, gap), (0, gap)] + [(0, 0)] * (tiles.ndim - 4)
    spaced = np.pad(tiles, padding, constant_values=fill)
    return np.concatenate(np.concatenate(spaced, axis=1), axis=1)[:-gap, :-gap]
