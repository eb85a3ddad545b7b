"""JPEGs: decoding ordinary ones without the GIL, and telling damaged ones from unusual ones.

Pillow wraps the same decoder and gives the same pixels, but it parses the header in Python and
copies the image twice. It gets only the unusual files, which are first checked here, because Pillow
hides the decoder's warnings.
"""

from __future__ import annotations

import re
import struct
from typing import NamedTuple

import numpy as np
import simplejpeg

from .decoding import damaged

_MAGIC = b"\xff\xd8\xff"
_FRAMES = 0xC0, 0xC1, 0xC2  # baseline, extended and progressive
_METADATA, _SCAN = 0xE1, 0xDA
#: Tables, the restart interval, applications' segments, and comments.
_PASSED_OVER = frozenset([0xC4, 0xDB, 0xDD, *range(0xE0, 0xF0), 0xFE])
_SEQUENTIAL_FRAMES, _END = (0xC0, 0xC1, 0xC9), 0xD9
#: The start of a segment that has a length, or the end of the image.
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
_RESTART = re.compile(rb"(\xff[\xd0-\xd7])")
#: libjpeg's warnings about the compressed pixels. Its errors stop Pillow too.
_DAMAGE = re.compile("Corrupt JPEG data|Premature end|Inconsistent progression")
_UNUSED = re.compile(r"(\d+) extraneous bytes")
_MOST_STRAY_BYTES, _ZEROED = 64, bytes(16)


class Header(NamedTuple):
    """``has_metadata`` means EXIF or XMP, either of which may give an orientation."""

    pixels: int
    has_metadata: bool


def ordinary_header(content: bytes) -> Header | None:
    """The header of an 8-bit JPEG, grey or colour, with only the usual segments; or else None."""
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


def refuse_damaged(content: bytes) -> None:
    """Raise an ImageError if libjpeg finds fault with the compressed pixels.

    libjpeg tells only its first warning. So it is given the file without the parts that cause
    harmless ones.
    """
    parts = _essential_parts(content)
    warning = _warning(parts)
    if _UNUSED.search(warning):
        # Bytes are left over if a camera pads its data, but also if damage made the decoder
        # finish early. Padding is zeros that the decoder does not need, or a few stray bytes.
        parts = [(segment, _without_padding(data)) for segment, data in parts]
        warning = _warning(parts)
        unused = _UNUSED.search(warning)
        are_few = unused and int(unused[1]) <= _MOST_STRAY_BYTES
        if are_few and not any(_ZEROED in data for _, data in parts):
            return
    if _DAMAGE.search(warning):
        raise damaged(warning)


def _essential_parts(content: bytes) -> list[tuple[bytes, bytes]]:
    """The first image's tables, frame and scans: each segment, and any compressed data after it."""
    parts, is_sequential, in_header = [], False, True
    match = _MARKER.search(content)
    while match and (marker := match[0][1]) != _END:
        start = match.start()
        end = start + 2 + int.from_bytes(content[start + 2 : start + 4])
        segment, match = content[start:end], _MARKER.search(content, end)
        is_sequential |= marker in _SEQUENTIAL_FRAMES
        in_header &= marker != _SCAN
        if marker == _SCAN and is_sequential:
            segment = segment[:-3] + bytes([0, 63, 0])  # not used then, and some phones write 0
        elif marker >= 0xE0:  # an application's segment, or a comment
            segment = b""
        # Bytes between later segments are kept: they may be a scan that has lost its header.
        data = b"" if in_header else content[end : match.start() if match else None]
        parts.append((segment, data))
    return parts


def _without_padding(data: bytes) -> bytes:
    """Cut the zeros before each marker down to one, which may be the last byte of the data."""
    return b"".join(piece[: len(piece.rstrip(b"\0")) + 1] for piece in _RESTART.split(data))


def _warning(parts: list[tuple[bytes, bytes]]) -> str:
    """The decoder's first complaint about a file of these parts; empty if it has none."""
    content = b"".join([b"\xff\xd8", *(segment + data for segment, data in parts), b"\xff\xd9"])
    try:  # as small as possible, for which all the data are still read
        simplejpeg.decode_jpeg(content, "gray", min_height=1, min_width=1)
    except ValueError as error:
        return str(error)
    return ""
