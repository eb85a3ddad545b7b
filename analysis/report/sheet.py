"""One unit's sheet: the atlas's panels, drawn with matplotlib. Lengths are in inches."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from . import style
from .palette import FAINT, INK
from .panels import Curve, Icons, Maps, Panel, Pictures, PictureSet, Row, Strip, Texts

_MARGIN, _TOP, _FOOT, _HEADING = 0.08, 0.25, 0.25, 0.3
_ROOM = style.PAGE - 2 * _MARGIN
#: In a strip: its rows' labels, the widest tile, the gap between tiles, and its colour bar.
_LABELS, _TILE, _GAP, _BAR = 0.72, 0.8, 0.03, 0.36
#: A line of the smallest text, and of small text.
_LINE, _NOTE = 0.105, 0.125
#: In a curve: the y axis, the plot, and the x axis.
_Y_AXIS, _PLOT_WIDTH, _PLOT_HEIGHT, _X_AXIS = 0.55, 1.65, 1.05, 0.42
_SHADES = "RdBu_r"
_LOOKS = {"solid": {}, "dashed": {"linestyle": "--"}, "dots": {"linestyle": "none", "marker": "o"}}

Drawn = Mapping[PictureSet, Mapping[str, np.ndarray]]


def _text_for(text: str | Sequence[str], unit: int) -> str:
    return text if isinstance(text, str) else str(text[unit])


def _is_slanted(curve: Curve) -> bool:
    """Whether two tick labels would touch if they were level."""
    labelled = [(x, str(tick)) for x, tick in enumerate(curve.ticks) if str(tick)]
    pitch = 0.9 * _PLOT_WIDTH / max(1, len(curve.ticks) - 1)
    return any(
        style.text_width(left + right, style.SMALLEST) / 2 + 0.03 > (far - near) * pitch
        for (near, left), (far, right) in itertools.pairwise(labelled)
    )


def _labels(curve: Curve, unit: int) -> list[str]:
    """The labels of the lines and bars that this unit has."""
    series = [(line.label, line.values) for line in curve.lines]
    if curve.span:
        series.append(curve.span[:2])
    return [name for name, values in series if np.isfinite(np.asarray(values)[unit]).any()]


def draw_curve(axes: Axes, curve: Curve, unit: int) -> None:
    """One unit's lines and bars, without a title or a legend."""
    points, present = range(len(curve.ticks)), _labels(curve, unit)
    axes.axhline(0, color=FAINT, linewidth=0.7, zorder=0)
    if curve.span and curve.span[0] in present:
        label, *ends = curve.span
        low, high = (np.asarray(end)[unit] for end in ends)
        axes.vlines(points, low, high, color=INK, linewidth=3.5, label=label)
    for line in curve.lines:
        if line.label in present:
            look: Any = {"color": line.colour, "lw": 1.2, "markersize": 3, **_LOOKS[line.look]}
            axes.plot(points, np.asarray(line.values)[unit], label=line.label, **look)
    slant: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(points, map(str, curve.ticks), **(slant if _is_slanted(curve) else {}))
    axes.set(xlabel=curve.x_label, ylabel=curve.response_label)


class _CurveBlock:
    """A curve under its title, with its legend at the right or, if of one line, above."""

    def __init__(self, curve: Curve, unit: int) -> None:
        self.curve, self.unit, self.labels = curve, unit, _labels(curve, unit)
        is_slanted = _is_slanted(curve)
        labelled = sum(bool(str(tick)) for tick in curve.ticks)
        self.plot_width = min(4.5, max(_PLOT_WIDTH, 0.19 * labelled * is_slanted))
        self.has_side = len(self.labels) > 1
        self.width = _Y_AXIS + self.plot_width + 0.14
        if self.has_side:
            self.width += 0.3 + max(style.text_width(x, style.SMALLEST) for x in self.labels)
        self.title = style.wrapped(_text_for(curve.title, unit), self.width - _Y_AXIS, style.SMALL)
        self.x_label = style.wrapped(curve.x_label, self.plot_width + 0.2, style.SMALL)
        self.above = _NOTE * (self.title.count("\n") + 1) + 0.08 + _NOTE * (len(self.labels) == 1)
        longest = max(style.text_width(str(tick), style.SMALLEST) for tick in curve.ticks)
        below = _X_AXIS + _NOTE * self.x_label.count("\n") + 0.65 * longest * is_slanted
        self.height = self.above + _PLOT_HEIGHT + below

    def draw(self, page: Figure, left: float, top: float, drawn: Drawn) -> None:
        axes = _axes_at(page, left + _Y_AXIS, top + self.above, self.plot_width, _PLOT_HEIGHT)
        draw_curve(axes, self.curve, self.unit)
        axes.tick_params(labelsize=style.SMALLEST)
        axes.set_xlabel(self.x_label, size=style.SMALL)
        y_label = style.wrapped(self.curve.response_label, _PLOT_HEIGHT + 0.3, style.SMALL)
        axes.set_ylabel(y_label, size=style.SMALL)
        pad = 4 + 72 * _NOTE * (len(self.labels) == 1)
        style.typeset(axes.set_title(self.title, x=0, ha="left", size=style.SMALL, pad=pad))
        if self.labels:
            corner, anchor = ("upper left", (1, 1)) if self.has_side else ("lower left", (0, 1))
            look: Any = {"fontsize": style.SMALLEST, "frameon": False, "borderpad": 0.1}
            axes.legend(**look | {"loc": corner, "bbox_to_anchor": anchor})


def _tiles(row: Maps | Icons | Pictures, unit: int, drawn: Drawn) -> Sequence[np.ndarray]:
    if isinstance(row, Maps):
        return list(row.scaled()[unit])
    if isinstance(row, Icons):
        return [row.draw(key) for key in np.asarray(row.keys)[unit].tolist()]
    return list(drawn[row.picture_set][row.band])


class _StripBlock:
    """Rows of tiles and captions, with a colour bar under them if some are maps."""

    def __init__(self, strip: Strip, unit: int) -> None:
        self.strip, self.unit = strip, unit
        self.pitch = min(_TILE, (_ROOM - _LABELS) / strip.places)
        self.width = _LABELS + strip.places * self.pitch
        self.maps = [row for row in strip.rows if isinstance(row, Maps)]
        self.labels = [
            style.wrapped(row.label, _LABELS - 0.08, style.SMALLEST) for row in strip.rows
        ]
        self.heights = list(map(self._height, strip.rows, self.labels))
        self.height = sum(self.heights) + (_BAR if self.maps else 0) + 0.05

    def _captions(self, row: Texts) -> list[str]:
        texts = (
            style.shortened(str(x), int(30 * self.pitch)) for x in np.asarray(row.values)[self.unit]
        )
        return [style.wrapped(text, self.pitch - 2 * _GAP, style.SMALLEST) for text in texts]

    def _height(self, row: Row, label: str) -> float:
        if not isinstance(row, Texts):
            return self.pitch
        return _GAP + _LINE * max(text.count("\n") + 1 for text in [label, *self._captions(row)])

    def _draw_row(self, axes: Axes, row: Row, top: float, drawn: Drawn) -> None:
        side = self.pitch - _GAP
        if isinstance(row, Texts):
            for place, text in enumerate(self._captions(row)):
                middle = place * self.pitch + side / 2
                axes.text(middle, top, text, ha="center", va="top", size=style.SMALLEST)
            return
        shades, low, high = (_SHADES, -1, 1) if isinstance(row, Maps) else ("gray", 0, 255)
        for place, tile in enumerate(_tiles(row, self.unit, drawn)):
            left = place * self.pitch
            extent = left, left + side, top + side, top
            # Smoothed only where it must shrink.
            smoothing = "antialiased" if len(tile) > side * style.DPI else "nearest"
            axes.imshow(tile, shades, vmin=low, vmax=high, extent=extent, interpolation=smoothing)
            if isinstance(row, Pictures) and row.boxes is not None:
                y0, x0, y1, x1 = side * np.asarray(row.boxes)[self.unit, place].clip(0, 1)
                corner = left + x0, top + y0
                axes.add_patch(Rectangle(corner, x1 - x0, y1 - y0, fill=False, color="red", lw=0.8))

    def draw(self, page: Figure, left: float, top: float, drawn: Drawn) -> None:
        width, height, y = self.width - _LABELS, sum(self.heights), 0.0
        axes = _axes_at(page, left + _LABELS, top, width, height)
        for row, label, row_height in zip(self.strip.rows, self.labels, self.heights, strict=True):
            self._draw_row(axes, row, y, drawn)
            level, place = ("top", y) if isinstance(row, Texts) else ("center", y + row_height / 2)
            axes.text(-0.06, place, label, ha="right", va=level, size=style.SMALLEST)
            y += row_height
        axes.set(xlim=(0, width), ylim=(height, 0), aspect="auto")
        axes.set_axis_off()
        if self.maps:
            box = 0, height + 0.02, min(1.4, width - _GAP), 0.06
            home = axes.inset_axes(box, transform=axes.transData)
            colours = ScalarMappable(Normalize(-1, 1), _SHADES)
            bar = page.colorbar(colours, home, orientation="horizontal", ticks=[-1, 0, 1])
            peaks = {float(row.deepest()[self.unit]) for row in self.maps}
            peak = f", {peaks.pop():.3g}" if len(peaks) == 1 and peaks != {1} else ""
            bar.set_label(f"Share of the peak{peak}", size=style.SMALLEST, labelpad=1)
            home.tick_params(labelsize=style.SMALLEST)


def _axes_at(page: Figure, left: float, top: float, width: float, height: float) -> Axes:
    across, down = page.get_size_inches()
    return page.add_axes((left / across, 1 - (top + height) / down, width / across, height / down))


class _Section(NamedTuple):
    """A panel, laid out: each block with its left and top, and the whole's height."""

    panel: Panel
    blocks: list[tuple[_CurveBlock | _StripBlock, float, float]]
    note: str
    note_top: float
    height: float


def _section(panel: Panel, unit: int) -> _Section:
    blocks, x, y, bottom = [], 0.0, _HEADING, _HEADING
    for part in panel.parts:
        block = _CurveBlock(part, unit) if isinstance(part, Curve) else _StripBlock(part, unit)
        if x and x + block.width > _ROOM:
            x, y = 0, bottom
        blocks.append((block, _MARGIN + x, y))
        x, bottom = x + block.width, max(bottom, y + block.height)
    note = style.wrapped(_text_for(panel.note, unit), _ROOM)
    return _Section(panel, blocks, note, bottom, bottom + _NOTE * len(note.splitlines()))


def _page(heading: str, sections: Sequence[_Section], unit: int) -> Figure:
    picture_sets = {
        picture_set for section in sections for picture_set in section.panel.picture_sets()
    }
    drawn = {picture_set: picture_set.draw(unit) for picture_set in picture_sets}
    height = _TOP + sum(section.height for section in sections) + _FOOT
    page = style.StyledFigure(figsize=(style.PAGE, height))

    def write(top: float, text: str, **look: Any) -> None:
        style.typeset(page.text(_MARGIN / style.PAGE, 1 - top / height, text, va="top", **look))

    write(0.08, style.shortened(heading, 75), size=10, weight="bold")
    y = _TOP
    for section in sections:
        write(y + 0.1, section.panel.heading, size=8, weight="bold")
        for block, left, top in section.blocks:
            block.draw(page, left, y + top, drawn)
        if section.note:
            write(y + section.note_top, section.note, size=style.SMALL)
        y += section.height
    return page


def _by_page(sections: Sequence[_Section]) -> Iterator[list[_Section]]:
    page: list[_Section] = []
    for section in sections:
        if page and sum(s.height for s in (*page, section)) > style.TALLEST - _TOP - _FOOT:
            yield page
            page = []
        page.append(section)
    yield page


@style.styled()
def sheet(heading: str, panels: Sequence[Panel], unit: int) -> Figure:
    """One unit, with every panel that the atlas has for it, at full resolution.

    Args:
        heading: the figure's title.
        panels: those of the unit's layer, as the experiments' ``panels`` give them.
        unit: its number.
    """
    return _page(heading, [_section(panel, unit) for panel in panels], unit)


@style.styled()
def pages(heading: str, panels: Sequence[Panel], unit: int) -> list[Figure]:
    """A unit's ``sheet``, cut between panels into figures that each fit a page."""
    groups = _by_page([_section(panel, unit) for panel in panels])
    return [
        _page(f"{heading}, continued" if number else heading, sections, unit)
        for number, sections in enumerate(groups)
    ]
