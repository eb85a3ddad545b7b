"""The images of a TIFF, at their full depth and with the meaning that their tags give them."""

from __future__ import annotations

import bisect
import json
import math
import struct
import sys
import zlib
from typing import IO, Any

import numpy as np
from PIL import Image

from . import jpegs
from .decoding import (
    MOST_BYTES,
    both_bytes,
    damaged,
    from_pillow,
    refuse_too_large,
    refuse_too_many_bytes,
    upright,
)
from .errors import ImageError
from .levels import Samples

MAGIC = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE = 0, 1, 2, 3
_PLAIN = _WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB
_PREMULTIPLIED, _ALPHA = 1, 2
_JPEG, _DEFLATE = 7, (8, 32946)  # compressions


class Tiff:
    """The full-size images of an open file. For one thread at a time, in one process.

    Most pages hold one image. A volume holds several, and so does a page that stands for a whole
    stack, as tifffile writes with ``truncate=True`` and ImageJ does above 4 GB.
    """

    def __init__(self, file: IO[bytes]) -> None:
        import tifffile

        file.seek(0)
        self._file, self._tiff = file, tifffile.TiffFile(file)
        self._codecs = tifffile.TIFF.DECOMPRESSORS
        self._pillow: Image.Image | None = None
        self._volumes: dict[int, np.ndarray] = {}
        pages, layout = self._tiff.pages, self._tiff.tiff
        # tifffile only logs a broken chain of pages, and gives the pages before the break.
        file.seek(pages.next_page_offset or 0)
        if struct.unpack(layout.offsetformat, file.read(layout.offsetsize))[0] or not len(pages):
            raise damaged(f"it is cut off after {len(pages)} of its pages")
        #: The number of each full-size page, and the index of its first image. The total is last.
        self._numbers: list[int] = []
        self._starts = [0]
        for number in range(len(pages)):
            page = self._page(number)
            if not page.dataoffsets:
                raise damaged(f"page {number + 1} has no pixels")
            if not page.is_reduced or len(pages) == 1:
                self._numbers.append(number)
                self._starts.append(self._starts[-1] + self._count(page))
        if not self._numbers:  # all are marked as previews
            self._numbers, self._starts = [0], [0, 1]
        imagej = self._tiff.imagej_metadata or {}
        if imagej.get("images", len(self)) not in (len(self), len(pages)) or (
            imagej.get("channels", 1) > 1 and imagej.get("mode") in ("composite", "color")
        ):
            raise ImageError(
                "is an ImageJ stack whose pages are not whole images: save it as an image sequence"
            )

    def __len__(self) -> int:
        return self._starts[-1]

    def _page(self, number: int) -> Any:
        return self._tiff.pages.get(number, cache=False, aspage=True)

    def _count(self, page: Any) -> int:
        """The number of images that a page stands for."""
        size = self._tiff.filehandle.size
        if page.imagedepth > 1 and page.dataoffsets[-1] + page.databytecounts[-1] > size:
            raise damaged(f"it is cut off within its {page.imagedepth} images")
        if not page.is_final:
            return page.imagedepth
        is_alone = len(self._tiff.pages) == 1
        room = (size - page.dataoffsets[0]) // page.nbytes
        stated = 1
        if is_alone and page.is_imagej:
            stated = (self._tiff.imagej_metadata or {}).get("images", 1)
        elif description := _tifffile_description(page):
            # A writer that is killed leaves one page too, as it writes the others last.
            is_stack = description.get("truncated") or (is_alone and room > 1)
            stated = math.prod(description["shape"]) // page.size if is_stack else 1
        if stated > max(1, room):
            raise damaged(f"it is cut off after {room} of its {stated} images")
        return max(1, stated) * page.imagedepth

    def samples(self, index: int) -> Samples:
        """The values of the image at ``index``."""
        index = range(len(self))[index]
        place = bisect.bisect(self._starts, index) - 1
        number, (start, stop) = self._numbers[place], self._starts[place : place + 2]
        page = self._page(number)
        refuse_too_large(page.imagewidth, page.imagelength)
        if not all(page.dataoffsets) or not (page.is_contiguous or all(page.databytecounts)):
            raise damaged("some of its pixels were never written")  # tifffile would give zeros
        is_shallow = page.bitspersample <= 8 and page.dtype.kind in "bu"
        if stop - start > 1:
            values = self._plane(number, page, index - start)
        elif is_shallow or page.photometric not in _PLAIN:
            self._check_compressed(page)
            return from_pillow(self._pillow_page(number))
        elif page.compression in self._codecs and page.bitspersample % 8 == 0:
            values = page.asarray(maxworkers=1)
            values = np.moveaxis(values, 0, -1) if page.axes.startswith("S") else values
        else:
            return _interpreted(np.atleast_3d(self._through_pillow(number, page)), page)
        values = upright(values, page.tags.valueof("Orientation", 1))
        return _interpreted(np.atleast_3d(values), page)

    def _plane(self, number: int, page: Any, index: int) -> np.ndarray:
        """(H, W, C): one of the several images that a page stands for."""
        separate, depth, *shape = page.shaped  # `separate` counts channels that are stored apart
        if not page.is_final:
            if number not in self._volumes:  # it cannot be decoded in pieces, so the last is kept
                refuse_too_many_bytes(page.nbytes)
                volume = page.asarray(squeeze=False, maxworkers=1)
                self._volumes = {number: volume.view("u1") if volume.dtype == bool else volume}
            return np.dstack(list(self._volumes[number][:, index]))
        repeat, level = divmod(index, depth)
        dtype = page.dtype.newbyteorder(self._tiff.byteorder)
        length, channels = math.prod(shape) * dtype.itemsize, []
        for channel in range(separate):
            planes_before = (repeat * separate + channel) * depth + level
            self._file.seek(page.dataoffsets[0] + planes_before * length)
            channels.append(np.ndarray(shape, dtype, self._file.read(length)))
        return np.dstack(channels).astype(page.dtype, copy=False)

    def _check_compressed(self, page: Any) -> None:
        """Look for damage that Pillow lets through: JPEG's warnings, and Deflate's checksums."""
        if page.compression not in (_JPEG, *_DEFLATE):
            return
        for offset, length in zip(page.dataoffsets, page.databytecounts, strict=True):
            self._file.seek(offset)
            data = self._file.read(min(length, MOST_BYTES))
            if page.compression == _JPEG:  # the strips share tables, which end with a marker
                jpegs.refuse_damaged((page.jpegtables or b"")[:-2] + data)
                continue
            stream = zlib.decompressobj()
            stream.decompress(data, MOST_BYTES)
            if not stream.eof:
                raise damaged("its compressed pixels do not end where they should")

    def _pillow_page(self, number: int) -> Image.Image:
        if self._pillow is None:  # kept open, since it finds a page by walking from the first
            self._pillow = Image.open(self._file, formats=["TIFF"])
        self._pillow.seek(number)
        return self._pillow

    def _through_pillow(self, number: int, page: Any) -> np.ndarray:
        """LZW and packed bits, for which tifffile has no decoder."""
        if page.samplesperpixel == 1:
            return np.asarray(self._pillow_page(number))
        if page.planarconfig != 1 or _PREMULTIPLIED in page.extrasamples:
            raise ImageError("its compression cannot be read at 16 bits: save it uncompressed")
        return both_bytes(self._file, number, "LB" if sys.byteorder == "little" else "BL")


def _tifffile_description(page: Any) -> dict[str, Any]:
    """What tifffile noted about the array that starts at a page; empty for any other page."""
    try:
        description = json.loads(page.shaped_description or "{}")
    except ValueError:  # another program's text
        return {}
    return description if isinstance(description.get("shape"), list) else {}


def _interpreted(values: np.ndarray, page: Any) -> Samples:
    """The stored values (H, W, C) of an image, with the meaning that its page's tags give them."""
    if page.photometric == _PALETTE:
        return Samples((page.colormap.T[values[..., 0]] >> 8).astype(np.uint8), 255, 255)
    if page.photometric not in _PLAIN:
        raise ImageError("is a stack in neither grey nor RGB: save a page for each image")
    count = 3 if page.photometric == _RGB else 1
    colours, extra = values[..., :count], values[..., count : count + 1]
    kind = page.extrasamples[0] if page.extrasamples else None
    if count == 1 and values.shape[2] > 1 and kind not in (_ALPHA, _PREMULTIPLIED):
        raise ImageError(f"has {values.shape[2]} channels that are neither RGB nor alpha")
    if page.dtype.kind != "u" or page.bitspersample > 16:
        if page.photometric == _WHITE_IS_ZERO:
            raise ImageError("says that 0 is white, but its type has no value for black")
        return Samples(values if kind == _ALPHA else colours, None)
    full = white = 2**page.bitspersample - 1
    stated = int(np.max(page.tags.valueof("MaxSampleValue", full)))
    # Some writers put the brightest pixel there. Only a whole number of bits is a depth.
    if stated >= 255 and stated & (stated + 1) == 0 and colours.max() <= stated < full:
        white = stated
    if page.photometric == _WHITE_IS_ZERO:
        colours = white - colours
    opaque = white if extra.size and extra.max() <= white else full
    if kind == _PREMULTIPLIED:
        colours = np.minimum(colours * (opaque / np.maximum(extra, 1)), white).astype(np.float32)
    if kind in (_ALPHA, _PREMULTIPLIED):
        colours = np.dstack([colours, extra])
    beyond_pillow = full > 255 and (page.photometric != _BLACK_IS_ZERO or white != full)
    return Samples(colours, white, opaque, beyond_pillow)
