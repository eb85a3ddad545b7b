"""A JPEG that is put together from tiles, each compressed on its own and only once.

So pictures can be drawn in any order, and wait for their pages in a tenth of the memory. JPEG
codes squares of 8 or 16 pixels, row by row, and after a restart marker it starts afresh. With a
marker after each row of a tile, a page's data are its tiles' rows in another order, and it decodes
to the same pixels as if it had been compressed whole.
"""

from __future__ import annotations

import functools
import itertools
import re
import struct
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from alexnet_np.kernels.memory import round_up

from .palette import GREY

#: The sides of tiles are multiples of this, so that no square lies in two.
GRID = 16
#: The code of each row of squares.
Tile = list[bytes]

_RESTARTS = [bytes([0xFF, 0xD0 + turn]) for turn in range(8)]
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_FRAME, _SCAN, _END = b"\xff\xc0", b"\xff\xda", b"\xff\xd9"


class Format(NamedTuple):
    """What the tiles of a page share: their width, and whether each pixel keeps its colour."""

    width: int
    fine: bool

    def tiles(self, pictures: np.ndarray) -> list[Tile]:
        """uint8 RGBX (N, H, W, 4), each in the top left corner of a grey tile."""
        count, height, width, _ = pictures.shape
        padded = np.full((count, round_up(height, GRID), self.width, 4), GREY, np.uint8)
        padded[:, :height, :width] = pictures
        _, rows = _compress(padded.reshape(-1, self.width, 4), self.fine)
        each = len(rows) // count
        return [rows[first : first + each] for first in range(0, len(rows), each)]

    def blank(self, height: int) -> Tile:
        return self.tiles(np.empty((1, height, 0, 4), np.uint8))[0]

    def page(self, bands: Sequence[Sequence[Tile]]) -> bytes:
        """The file of these bands, one below another. Each has as many tiles, of one height."""
        header, squares = _sample(self)
        rows = [row for band in bands for across in zip(*band, strict=True) for row in across]
        size = len(rows) // len(bands[0]) * GRID // len(squares), len(bands[0]) * self.width
        at = header.index(_FRAME) + 5  # past the marker, its length and the bits of a sample
        body = list(itertools.chain.from_iterable(zip(rows, itertools.cycle(_RESTARTS))))
        return b"".join(
            [header[:at], struct.pack(">HH", *size), header[at + 4 :], *body[:-1], _END]
        )


@functools.cache
def _sample(form: Format) -> tuple[bytes, list[bytes]]:
    return _compress(np.zeros((GRID, form.width, 4), np.uint8), form.fine)


def _compress(pixels: np.ndarray, fine: bool) -> tuple[bytes, list[bytes]]:
    """The header, and the code of each row of squares."""
    quality, subsampling = (90, 0) if fine else (80, 2)
    with tempfile.TemporaryFile() as file:  # Pillow lets go of the GIL only for a real file
        Image.frombuffer("RGBX", pixels.shape[1::-1], pixels).save(
            file, "JPEG", quality=quality, subsampling=subsampling, restart_marker_rows=1
        )
        file.seek(0)
        content = file.read()
    scan = content.index(_SCAN) + len(_SCAN)
    start = scan + int.from_bytes(content[scan : scan + 2])
    return content[:start], _RESTART.split(content[start : -len(_END)])
