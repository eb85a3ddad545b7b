"""Ordinary JPEGs, decoded straight into an array without the GIL.

Pillow wraps the same decoder and gives the same pixels, but it parses the header in Python and
copies the image twice. It still gets every file that is unusual or damaged.
"""

from __future__ import annotations

import struct
from typing import NamedTuple

import numpy as np
import simplejpeg

_MAGIC = b"\xff\xd8\xff"
_FRAMES = 0xC0, 0xC1, 0xC2  # baseline, extended and progressive
_METADATA, _SCAN = 0xE1, 0xDA
#: Tables, the restart interval, applications' segments, and comments.
_PASSED_OVER = frozenset([0xC4, 0xDB, 0xDD, *range(0xE0, 0xF0), 0xFE])


class Header(NamedTuple):
    """``has_metadata`` means EXIF or XMP, either of which may give an orientation."""

    pixels: int
    has_metadata: bool


def ordinary_header(content: bytes) -> Header | None:
    """None unless the file is a JPEG of 8 bits, in grey or colour, with only the usual segments."""
    if not content.startswith(_MAGIC):
        return None
    at, pixels, has_metadata = 2, 0, False
    try:
        while content[at] == 0xFF and (marker := content[at + 1]) != _SCAN:
            if marker in _FRAMES and not pixels:
                bits, height, width, channels = struct.unpack_from(">BHHB", content, at + 4)
                if bits != 8 or channels not in (1, 3) or not (pixels := height * width):
                    return None
            elif marker == _METADATA:
                has_metadata = True
            elif marker not in _PASSED_OVER:
                return None
            at += 2 + (content[at + 2] << 8 | content[at + 3])
    except (IndexError, struct.error):  # cut off
        return None
    return Header(pixels, has_metadata) if pixels and content[at] == 0xFF else None


def decode(content: bytes) -> np.ndarray | None:
    """(H, W, 3) RGB as it is stored; None if the decoder has a complaint, however mild."""
    try:
        return simplejpeg.decode_jpeg(content)  # strict by default
    except ValueError:
        return None
