"""What a journal's editor would send back, found by measuring a drawn figure."""

import re

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import Collection, LineCollection, PathCollection
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox

#: Nature's three columns and its page, in mm.
WIDTHS, TALLEST = (89, 136, 183), 247
_DPI = 144
_POINT = _DPI / 72


def _drawn_texts(figure):
    """Each text that a draw puts on the page, with its outline. Hidden ticks are never drawn."""
    figure.set_dpi(_DPI)
    renderer, texts, draw = FigureCanvasAgg(figure).get_renderer(), {}, Text.draw

    def noting(text, renderer):
        if text.get_visible() and text.get_text().strip():
            texts[text] = None
        draw(text, renderer)

    Text.draw = noting
    try:
        figure.draw_without_rendering()
    finally:
        Text.draw = draw
    return {text: _outline(text, renderer) for text in texts}


def _outline(text, renderer):
    box, angle = Text.get_window_extent(text, renderer), text.get_rotation()
    if angle % 90:
        text.set_rotation(0)
        level = Text.get_window_extent(text, renderer)
        text.set_rotation(angle)
        turn = Affine2D().translate(*-level.get_points().mean(axis=0)).rotate_deg(angle)
        return _path(level).transformed(turn.translate(*box.get_points().mean(axis=0)))
    return _path(box)


def _path(box):
    """Less the blank that a line of text has above and below."""
    corners = box.corners() + _POINT * np.array([[0, 1], [0, -1], [0, 1], [0, -1]]) * 0.6
    return Path(corners[[0, 1, 3, 2, 0]])


def _markers(axes):
    """Each group's centres and radius in pixels, and whether the axes clip it."""
    for found in axes.collections:
        if isinstance(found, PathCollection) and len(found.get_offsets()):
            centres = np.ma.filled(found.get_offsets().astype(float), np.nan)
            yield centres, np.sqrt(found.get_sizes().max()) / 2, found.get_clip_on()
    for line in axes.lines:
        if line.get_marker() not in ("None", "", None):
            yield line.get_xydata(), line.get_markersize() / 2, line.get_clip_on()


def _strokes(axes):
    for line in axes.lines:
        if line.get_linestyle() != "None":
            yield line.get_path().transformed(line.get_transform())
    for found in axes.collections:
        if isinstance(found, LineCollection):
            yield from (path.transformed(found.get_transform()) for path in found.get_paths())
    for patch in axes.patches:
        if not patch.get_fill():
            yield patch.get_path().transformed(patch.get_transform())


def _in_panel(axes, texts):
    own = {text: texts[text] for text in axes.texts if text in texts}
    for centres, radius, is_clipped in _markers(axes):
        places = axes.transData.transform(centres[np.isfinite(centres).all(axis=1)])
        room = axes.bbox.padded(0.1 - (radius * _POINT if is_clipped else 0))
        if axes.axison and room.count_contains(places) < len(places):
            yield f"points are cut by an axis of {axes.get_title() or axes.get_ylabel()!r}"
        for text, outline in own.items():
            if outline.get_extents().padded(0.5 * radius * _POINT).count_contains(places):
                yield f"{text.get_text()!r} covers a point"
    for stroke in _strokes(axes) if own else ():
        for text, outline in own.items():
            if stroke.intersects_path(outline, filled=False):
                yield f"{text.get_text()!r} is struck through"


def _looks(artist):
    """The (kind of mark, colour) that an artist puts on the page."""
    if isinstance(artist, Line2D):
        known = np.isfinite(artist.get_xydata()).all(axis=1).sum() if artist.axes else 2
        if artist.get_linestyle() != "None" and known > 1:
            yield "line", to_hex(artist.get_color())
        if artist.get_marker() not in ("None", "", None) and known:
            yield "point", to_hex(artist.get_color())
    elif isinstance(artist, PathCollection):
        for colour in np.unique([*artist.get_facecolor(), *artist.get_edgecolor()], axis=0):
            if len(artist.get_offsets()):
                yield "point", to_hex(colour)
    elif isinstance(artist, LineCollection):
        yield from (("line", to_hex(c)) for c in artist.get_color() if artist.get_paths())
    elif isinstance(artist, Collection):
        yield from (("area", to_hex(colour)) for colour in artist.get_facecolor())
    elif isinstance(artist, Patch) and not artist.get_fill():
        yield "line", to_hex(artist.get_edgecolor())
    elif not artist.axes or min(abs(artist.get_window_extent().size)) > 0:
        yield "area", to_hex(artist.get_facecolor())


def _in_legends(figure, panels):
    marks = [mark for axes in panels for mark in (*axes.lines, *axes.collections, *axes.patches)]
    legends = [*figure.legends, *(axes.get_legend() for axes in panels if axes.get_legend())]
    drawn = {look for mark in marks for look in _looks(mark)} if legends else set()
    for legend in legends:
        box = legend.get_window_extent().padded(-_POINT)
        if any(axes.axison and box.overlaps(axes.bbox) for axes in panels):
            yield "a legend lies among the data"
        for handle, text in zip(legend.legend_handles, legend.texts, strict=True):
            is_key_to_many = text.get_text().startswith("range of its")  # one for every colour
            if not is_key_to_many and not set(_looks(handle)) <= drawn:
                yield f"the legend's {text.get_text()!r} is not drawn"


def faults(figure):
    """Every fault of a figure, in words."""
    width, height = 25.4 * figure.get_size_inches()
    found = []
    if round(width) not in WIDTHS or height > TALLEST:
        found.append(f"{width:.0f} x {height:.0f} mm is not a journal's size")
    texts = _drawn_texts(figure)
    boxes = {
        text: Bbox([outline.vertices.min(0), outline.vertices.max(0)])
        for text, outline in texts.items()
    }
    for text, box in boxes.items():
        if figure.bbox.count_contains(box.corners()) < 4:
            found.append(f"{text.get_text()!r} runs off the figure")
        if text.get_fontsize() < 6:
            found.append(f"{text.get_text()!r} is under 6 pt")
        if re.search(r"b_max|\brho\b|\bnan\b", text.get_text()):
            found.append(f"{text.get_text()!r} is code, not notation")
    low, high = np.reshape([box.get_points() for box in boxes.values()], (-1, 2, 2)).swapaxes(0, 1)
    reaches = (low[:, None] < high).all(axis=-1)
    for first, second in np.array([*texts])[np.argwhere(np.triu(reaches & reaches.T, 1))]:
        if texts[first].intersects_path(texts[second]):
            found.append(f"{first.get_text()!r} collides with {second.get_text()!r}")
    panels = [axes for whole in figure.axes for axes in (whole, *whole.child_axes)]
    for axes in panels:
        found += _in_panel(axes, texts)
    found += _in_legends(figure, panels)
    images = [image for axes in panels for image in axes.images if image.get_array().ndim == 2]
    has_bar = any(hasattr(axes, "_colorbar") for axes in panels)
    if not has_bar and any(image.get_cmap().name != "gray" for image in images):
        found.append("a map has no colour bar")
    return found
