"""The pages of a TIFF, at their full depth and with the meaning that their tags give them."""

from __future__ import annotations

import functools
import struct
import sys
from typing import IO, Any

import numpy as np
from PIL import Image

from .errors import ImageError
from .images import both_bytes, from_pillow, refuse_too_large, upright
from .levels import Samples

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2
_PREMULTIPLIED, _ALPHA = 1, 2


class Tiff:
    """The full-size pages of an open file. For one thread at a time."""

    def __init__(self, file: IO[bytes]) -> None:
        import tifffile

        file.seek(0)
        self._file, self._tiff = file, tifffile.TiffFile(file)
        self._codecs = tifffile.TIFF.DECOMPRESSORS
        pages = self._tiff.pages
        self._numbers = [n for n in range(len(pages)) if not self._page(n).is_reduced] or [0]
        layout = self._tiff.tiff
        file.seek(pages.next_page_offset or 0)
        if len(pages) > 1 and struct.unpack(layout.offsetformat, file.read(layout.offsetsize))[0]:
            raise ImageError(f"is cut off after {len(pages)} pages")
        imagej = self._tiff.imagej_metadata or {}
        if imagej.get("images", len(pages)) != len(pages) or (
            imagej.get("channels", 1) > 1 and imagej.get("mode") in ("composite", "color")
        ):
            raise ImageError(
                "is an ImageJ stack whose pages are not whole images: save it as an image sequence"
            )

    def __len__(self) -> int:
        return len(self._numbers)

    def _page(self, number: int) -> Any:
        return self._tiff.pages.get(number, cache=False, aspage=True)

    def samples(self, index: int) -> Samples:
        number = self._numbers[index]
        page = self._page(number)
        refuse_too_large(page.imagewidth, page.imagelength)
        plain = page.photometric in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB)
        if not plain or (page.bitspersample <= 8 and page.dtype.kind in "bu"):
            self._pillow.seek(number)
            return from_pillow(self._pillow)
        if page.compression in self._codecs and page.bitspersample % 8 == 0:
            values = page.asarray(maxworkers=1)
            values = np.moveaxis(values, 0, -1) if page.axes.startswith("S") else values
            values = upright(values, page.tags.valueof("Orientation", 1))
        else:
            values = self._through_pillow(number, page)
        return _interpreted(np.atleast_3d(values), page)

    @functools.cached_property
    def _pillow(self) -> Image.Image:
        """Kept open, since it finds a page by walking those before it."""
        return Image.open(self._file, formats=["TIFF"])

    def _through_pillow(self, number: int, page: Any) -> np.ndarray:
        """LZW and packed bits, for which tifffile has no decoder of its own."""
        if page.samplesperpixel == 1:
            self._pillow.seek(number)
            return np.asarray(self._pillow)
        if page.planarconfig != 1 or _PREMULTIPLIED in page.extrasamples:
            raise ImageError("its compression cannot be read at 16 bits: save it uncompressed")
        return both_bytes(self._file, number, "LB" if sys.byteorder == "little" else "BL")


def _interpreted(values: np.ndarray, page: Any) -> Samples:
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
    beyond_pillow = page.photometric != _BLACK_IS_ZERO or white != full
    return Samples(colours, white, opaque, beyond_pillow)
