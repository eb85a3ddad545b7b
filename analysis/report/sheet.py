"""One unit's sheet: the atlas's panels, drawn with matplotlib. Lengths are in inches."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from . import style
from .palette import FAINT, INK
from .panels import Album, Curve, Icons, Maps, Panel, Pictures, Row, Strip, Texts

_WIDTH, _MARGIN, _LABELS = 10.0, 0.15, 0.8
_TILE, _TEXT, _HEADING = 0.89, 0.15, 0.36
_CURVE_WIDTH, _CURVE_HEIGHT = 4.6, 2.2
_LOOKS = {"solid": {}, "dashed": {"linestyle": "--"}, "dots": {"linestyle": "none", "marker": "o"}}

Drawn = Mapping[Album, Mapping[str, np.ndarray]]


def _own(text: str | Sequence[str], unit: int) -> str:
    return text if isinstance(text, str) else str(text[unit])


def _is_slanted(curve: Curve) -> bool:
    return len("".join(map(str, curve.ticks))) > 40


def draw_curve(axes: Axes, curve: Curve, unit: int) -> None:
    """One unit's lines and bars, without a title or a legend."""
    points = range(len(curve.ticks))
    axes.axhline(0, color=FAINT, linewidth=0.7, zorder=0)
    if curve.span:
        label, *ends = curve.span
        low, high = (np.asarray(end)[unit] for end in ends)
        axes.vlines(points, low, high, color=INK, linewidth=4, label=label)
    for line in curve.lines:
        look = {"color": line.colour, "linewidth": 1.2, "markersize": 3, **_LOOKS[line.look]}
        axes.plot(points, np.asarray(line.values)[unit], label=line.label, **look)  # type: ignore[arg-type]
    axes.set_xticks(points, map(str, curve.ticks))
    if _is_slanted(curve):
        axes.set_xticks(points, map(str, curve.ticks), rotation=35, ha="right", fontsize=7)
    axes.set(xlabel=curve.x_label, ylabel=curve.y_label)


def _height(row: Row) -> float:
    return _TEXT if isinstance(row, Texts) else _TILE


def _tiles(row: Maps | Icons | Pictures, unit: int, drawn: Drawn) -> Sequence[np.ndarray]:
    if isinstance(row, Maps):
        return list(row.scaled()[unit])
    if isinstance(row, Icons):
        return [row.draw(key) for key in np.asarray(row.keys)[unit].tolist()]
    return list(drawn[row.album][row.band])


def _draw_row(axes: Axes, row: Row, top: float, unit: int, drawn: Drawn) -> None:
    side = _TILE - 0.04
    if isinstance(row, Texts):
        for place, text in enumerate(map(str, np.asarray(row.values)[unit])):
            shown = text if len(text) <= 17 else "\N{HORIZONTAL ELLIPSIS}" + text[-14:]
            axes.text(place * _TILE + side / 2, top, shown, ha="center", va="top", fontsize=6)
        return
    scale = ("RdBu_r", -1, 1) if isinstance(row, Maps) else ("gray", 0, 255)
    for place, tile in enumerate(_tiles(row, unit, drawn)):
        left = place * _TILE
        extent = left, left + side, top + side, top
        smoothing = "antialiased" if len(tile) > 170 else "nearest"  # only where it must shrink
        axes.imshow(
            tile, scale[0], vmin=scale[1], vmax=scale[2], extent=extent, interpolation=smoothing
        )
        if isinstance(row, Pictures) and row.boxes is not None:
            y0, x0, y1, x1 = side * np.asarray(row.boxes)[unit, place].clip(0, 1)
            corner = left + x0, top + y0
            axes.add_patch(Rectangle(corner, x1 - x0, y1 - y0, fill=False, color="red", lw=0.8))


def _draw_strip(axes: Axes, strip: Strip, unit: int, drawn: Drawn) -> None:
    top = 0.0
    for row in strip.rows:
        _draw_row(axes, row, top, unit, drawn)
        label, middle = textwrap.fill(row.label, 14), top + _height(row) / 2 - 0.02
        axes.text(-0.06, middle, label, ha="right", va="center", fontsize=6.5)
        top += _height(row)
    axes.set(xlim=(0, strip.places * _TILE), ylim=(top, 0), aspect="auto")
    axes.set_axis_off()


def _size(part: Curve | Strip) -> tuple[float, float]:
    if isinstance(part, Curve):
        return _CURVE_WIDTH, _CURVE_HEIGHT + 0.5 * _is_slanted(part)
    return _LABELS + part.places * _TILE, sum(map(_height, part.rows))


@style.styled()
def sheet(heading: str, panels: Sequence[Panel], unit: int) -> Figure:
    """One unit, with every panel that the atlas has for it, at full resolution.

    Args:
        heading: the figure's title.
        panels: those of the unit's layer, as the experiments' ``panels`` give them.
        unit: its number.
    """
    albums = {album for panel in panels for album in panel.albums()}
    drawn = {album: album.draw(unit) for album in albums}
    figure = Figure(figsize=(_WIDTH, 1))
    texts, placed, y = [(0.1, heading, {"fontsize": 12, "fontweight": "bold"})], [], 0.35
    for panel in panels:
        texts.append((y + 0.12, panel.heading, {"fontsize": 9, "fontweight": "bold"}))
        x, y, line_height = _MARGIN, y + _HEADING, 0.0
        for part in panel.parts:
            width, height = _size(part)
            if x > _MARGIN and x + width > _WIDTH:
                x, y, line_height = _MARGIN, y + line_height, 0.0
            placed.append((part, x, y, width, height))
            x, line_height = x + width, max(line_height, height)
        y += line_height
        if note := textwrap.fill(_own(panel.note, unit), 170):
            texts.append((y + 0.03, note, {"fontsize": 7}))
            y += _TEXT * (note.count("\n") + 1)
    total = y + 0.3
    figure.set_figheight(total)
    for top, text, look in texts:
        figure.text(_MARGIN / _WIDTH, 1 - top / total, text, va="top", **look)  # type: ignore[arg-type]

    def axes_at(left: float, top: float, width: float, height: float) -> Axes:
        shares = left / _WIDTH, 1 - (top + height) / total, width / _WIDTH, height / total
        return figure.add_axes(shares)

    for part, left, top, width, height in placed:
        if isinstance(part, Strip):
            _draw_strip(axes_at(left + _LABELS, top, width - _LABELS, height), part, unit, drawn)
        else:
            axes = axes_at(left + _LABELS, top + 0.25, 2.6, _CURVE_HEIGHT - 0.7)
            draw_curve(axes, part, unit)
            axes.set_title(_own(part.title, unit))
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=6.5, handlelength=1.5)
    return figure
