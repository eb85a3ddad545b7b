"""From a figure, or from the pages of a long one, to a PDF and a PNG."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
from fontTools import subset
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image, PngImagePlugin

from ..results.provenance import Provenance
from . import style

#: What a font says of placing its glyphs. A PDF has each glyph's place, and never reads these.
_LAYOUT_TABLES = ["GDEF", "GPOS", "GSUB", "MATH", "kern"]


@contextlib.contextmanager
def _lean_fonts() -> Iterator[None]:
    """Drop fonts' layout tables, which take a quarter of a save. matplotlib has no such option."""
    options = subset.Options
    unread = [*options().drop_tables, *_LAYOUT_TABLES]
    subset.Options = lambda **given: options(drop_tables=[*unread], **given)
    try:
        yield
    finally:
        subset.Options = options


def lay_out(page: Figure) -> None:
    """Lay a page out once for all formats. ``savefig`` would do it for each, and draw twice."""
    page.set_dpi(style.DPI)
    FigureCanvasAgg(page)
    if engine := page.get_layout_engine():
        engine.execute(page)
        page.set_layout_engine(None)


def _pixels(page: Figure) -> np.ndarray:
    canvas = page.canvas
    assert isinstance(canvas, FigureCanvasAgg)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())


def write(
    pages: Sequence[Figure], file: IO[bytes], suffix: str, provenance: Provenance | None
) -> None:
    """Save pages that are laid out as a PDF, or one below another as a PNG."""
    metadata = style.metadata(provenance, suffix)
    if suffix == "pdf":
        with _lean_fonts(), PdfPages(file, metadata=metadata) as pdf:
            for page in pages:
                pdf.savefig(page)
        return
    notes = PngImagePlugin.PngInfo()
    for key, words in metadata.items():
        notes.add_text(key, words)
    image = Image.fromarray(np.concatenate([_pixels(page) for page in pages])).convert("RGB")
    image.save(file, "png", dpi=(style.DPI, style.DPI), pnginfo=notes, compress_level=3)
