"""Numbers beside chosen points, placed where they cover neither each other nor the data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Annotation

from . import style
from .palette import INK

_SIZE = 6.5
#: Where a label's centre may lie, in points from its own point: the nearest first, and upwards.
_OFFSETS = np.array(
    [
        (distance * np.sin(angle), distance * np.cos(angle))
        for distance in (9, 13, 18, 24, 31, 39, 48, 60)
        for angle in np.radians(sorted(range(-165, 181, 15), key=abs))
    ]
)


def _along(start: np.ndarray, end: np.ndarray, count: int) -> np.ndarray:
    """Points (..., count, 2) on straight lines, without their ends."""
    shares = np.linspace(0, 1, count + 2)[1:-1, None]
    return start[..., None, :] + shares * (end - start)[..., None, :]


def _within(points: np.ndarray, centres: np.ndarray, half: np.ndarray | float) -> np.ndarray:
    """For each centre, how many points lie in the box about it."""
    return (abs(points - centres[..., None, :]) < half).all(axis=-1).sum(axis=-1)


class _Placer(Artist):
    """Draws nothing, but moves labels just before they are drawn, when the panel has its size."""

    def __init__(self, panel: Axes, labels: Sequence[Annotation]) -> None:
        super().__init__()
        self.panel, self.labels = panel, labels
        self.set(zorder=-1, in_layout=False)

    def _data(self, scale: float) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the panel's markers and of places along its lines, in points."""
        dots, lines = [np.empty((0, 2))], [np.empty((0, 2))]
        for markers in self.panel.collections:
            dots.append(scale * markers.get_offset_transform().transform(markers.get_offsets()))
        for line in self.panel.lines:
            corners = scale * line.get_transform().transform(line.get_xydata())
            lines.append(_along(corners[:-1], corners[1:], 2 + 300 // len(corners)).reshape(-1, 2))
        return np.concatenate(dots), np.concatenate(lines)

    def draw(self, renderer: RendererBase) -> None:
        scale = 72 / self.panel.figure.dpi
        low, high = scale * self.panel.bbox.get_points()
        dots, lines = self._data(scale)
        boxes: list[tuple[np.ndarray, np.ndarray]] = []
        taken = np.empty((0, 2))  # the course of the leaders so far
        for label in self.labels:
            point = scale * self.panel.transData.transform(label.xy)
            half = np.array([36 * style.text_width(label.get_text(), _SIZE), _SIZE / 2]) + 0.7
            centres = point + _OFFSETS
            leaders = _along(point, centres, 24)
            others = dots[abs(dots - point).max(axis=1) > 2.5]
            cost = 0.4 * np.hypot(*_OFFSETS.T)
            cost += 1000 * ((centres - half < low) | (centres + half > high)).any(axis=1)
            cost += 100 * _within(dots, centres, half + 2)
            cost += 100 * _within(np.r_[lines, taken], centres, half)
            cost += 5 * _within(others, centres, half + 6)  # which it might seem to name
            cost += 25 * _within(others, leaders, 2.2).any(axis=1)
            cost += 25 * _within(taken, leaders, 1.2).any(axis=1)
            for centre, other_half in boxes:
                cost += 1000 * _within(centre[None], centres, half + other_half)
                cost += 100 * _within(centre[None], leaders, other_half).any(axis=1)
            best = cost.argmin()
            label.xyann = tuple(_OFFSETS[best])
            boxes.append((centres[best], half))
            taken = np.r_[taken, leaders[best]]


def label_points(axes: Axes, points: Sequence[tuple[object, float, float, str]]) -> None:
    """Label each (text, x, y, colour), with a line to its point. Call it once for a panel."""
    labels = []
    for text, x, y, colour in points:
        leader = {"arrowstyle": "-", "color": INK, "linewidth": 0.3, "shrinkA": 0, "shrinkB": 2}
        look: Any = {"ha": "center", "va": "center_baseline", "fontsize": _SIZE, "color": colour}
        label = axes.annotate(
            str(text), (x, y), (0, 9), textcoords="offset points", arrowprops=leader, **look
        )
        label.set(in_layout=False, bbox={"boxstyle": "square,pad=0.05", "fc": "none", "lw": 0})
        labels.append(label)
    axes.add_artist(_Placer(axes, labels))
