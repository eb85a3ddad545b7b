import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from analysis.report.shrinking import resized
from analysis.report.tiles import Format


@given(st.integers(1, 70), st.integers(1, 70), st.integers(1, 40))
def test_pictures_are_resized_as_by_pillows_hamming_filter(height, width, side):
    pictures = np.random.default_rng(side).integers(0, 256, (2, height, width, 3), np.uint8)
    expected = [Image.fromarray(x).resize((side, side), Image.Resampling.HAMMING) for x in pictures]
    # Pillow rounds between its two passes.
    np.testing.assert_allclose(resized(pictures, side)[..., :3], np.int16(expected), atol=1)


@pytest.mark.parametrize(("fine", "quality", "subsampling"), [(False, 80, 2), (True, 90, 0)])
def test_a_page_of_tiles_decodes_as_if_it_were_compressed_whole(fine, quality, subsampling):
    rng, form = np.random.default_rng(0), Format(48, fine)
    large, small = (rng.integers(0, 256, (3, side, side, 3), np.uint8) for side in (41, 11))
    (a, b, c), (d, e, _) = (form.tiles(x[..., [0, 1, 2, 0]]) for x in (large, small))
    page = form.page([[c, a, a], [e, form.blank(11), d], [b, c, a]])
    whole = np.full((48 + 16 + 48, 3 * 48, 3), 128, np.uint8)
    bands = {
        0: large[[2, 0, 0]],
        48: [small[1], small[0] * 0 + 128, small[0]],
        64: large[[1, 2, 0]],
    }
    for top, band in bands.items():
        for left, picture in zip((0, 48, 96), band, strict=True):
            whole[top : top + len(picture), left : left + len(picture)] = picture
    Image.fromarray(whole).save(
        file := io.BytesIO(), "JPEG", quality=quality, subsampling=subsampling
    )
    np.testing.assert_array_equal(Image.open(io.BytesIO(page)), Image.open(file))
    # Pillow forgives restart markers that are out of turn; other decoders need not.
    markers = b"".join(re.findall(rb"\xff([\xd0-\xd7])", page))
    assert len(markers) > 8 and markers == bytes(0xD0 + n % 8 for n in range(len(markers)))
