"""Ordinary JPEGs, decoded straight into an array without the GIL.

Pillow wraps the same decoder and gives the same pixels, but it parses the header in Python and
copies the image twice. It still gets every file that is unusual or damaged.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import simplejpeg

MAGIC = b"\xff\xd8\xff"
_FRAMES = 0xC0, 0xC1, 0xC2  # baseline, extended and progressive
_METADATA, _SCAN = 0xE1, 0xDA
#: Tables, the restart interval, applications' segments, and comments.
_PASSED_OVER = frozenset([0xC4, 0xDB, 0xDD, *range(0xE0, 0xF0), 0xFE])


class Jpeg(NamedTuple):
    """``has_metadata`` means EXIF or XMP, either of which may give an orientation."""

    pixels: np.ndarray
    has_metadata: bool


def decode_ordinary(content: bytes, most_pixels: int) -> Jpeg | None:
    """(H, W, 3) RGB as it is stored, if the file is sound, grey or colour, and not too large."""
    at, fits, has_metadata = 2, False, False
    try:
        while content[at] == 0xFF and (marker := content[at + 1]) != _SCAN:
            if marker in _FRAMES:
                height = content[at + 5] << 8 | content[at + 6]
                width = content[at + 7] << 8 | content[at + 8]
                bits, channels = content[at + 4], content[at + 9]
                fits = bits == 8 and channels in (1, 3) and height * width <= most_pixels
            elif marker == _METADATA:
                has_metadata = True
            elif marker not in _PASSED_OVER:
                return None
            at += 2 + (content[at + 2] << 8 | content[at + 3])
        if fits and content[at] == 0xFF:
            return Jpeg(simplejpeg.decode_jpeg(content, strict=True), has_metadata)
    except (IndexError, ValueError):  # cut off, or the decoder has a complaint however mild
        pass
    return None
