"""The quick decoder of JPEGs gives what Pillow gives, unless it finds a file damaged."""

import io
import struct

import numpy as np
import pytest
import simplejpeg
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from stimuli import ImageError, jpegs
from stimuli.images import decoder
from tests.support import pixels

FORMS = st.fixed_dictionaries(
    {
        "mode": st.sampled_from(["RGB", "L"]),
        "quality": st.integers(1, 100),
        "subsampling": st.sampled_from(["4:4:4", "4:2:2", "4:2:0"]),
        "progressive": st.booleans(),
        "restart_marker_blocks": st.integers(0, 3),
        "icc_profile": st.sampled_from([None, b"not applied"]),
        "comment": st.sampled_from([None, b"\xff\xda"]),
    }
)


def jpeg(height=20, width=30, mode="RGB", file_format="JPEG", **options):
    file = io.BytesIO()
    Image.fromarray(pixels(height, width, 3)).convert(mode).save(file, file_format, **options)
    return file.getvalue()


def ours(content):
    return decoder(content)().pixels()


def pillows(content):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB"))


@given(st.integers(1, 50), st.integers(1, 50), FORMS)
def test_an_ordinary_file_has_pillows_pixels(height, width, form):
    content = jpeg(height, width, **form)
    assert jpegs.ordinary_header(content) == (height * width, False)
    np.testing.assert_array_equal(jpegs.decode(content), pillows(content), strict=True)


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "CMYK"},
        {"keep_rgb": True},
        {"file_format": "MPO", "save_all": True, "append_images": [Image.new("RGB", (9, 9))]},
        {"xmp": b'<rdf:Description tiff:Orientation="8"/>'},
    ],
)
def test_so_has_an_unusual_one(options):
    np.testing.assert_array_equal(ours(jpeg(**options)), pillows(jpeg(**options)))


@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientation_is_undone(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    np.testing.assert_array_equal(ours(jpeg(exif=exif)), pillows(jpeg(exif=exif)))


@pytest.mark.filterwarnings("ignore")
@given(FORMS, st.floats(0, 1), st.binary(max_size=3), st.booleans())
def test_a_damaged_file_is_refused_or_has_pillows_pixels(form, where, noise, is_cut):
    content = jpeg(**form)
    at = round(where * len(content))
    content = content[:at] + noise + (b"" if is_cut else content[at + len(noise) :])
    try:
        expected = pillows(content)
    except Exception:
        with pytest.raises(ImageError):
            ours(content)
    else:
        try:
            np.testing.assert_array_equal(ours(content), expected)
        except ImageError:
            with pytest.raises(ValueError):  # only with a warning from libjpeg
                simplejpeg.decode_jpeg(content)


@pytest.mark.parametrize("side", [9000, 60_000])
def test_a_huge_file_is_refused_from_its_header(side, monkeypatch):
    monkeypatch.delattr(jpegs, "simplejpeg")
    content = bytearray(jpeg())
    struct.pack_into(">HH", content, content.index(b"\xff\xc0") + 5, side, side)
    with pytest.raises(ImageError, match="limit of 64,000,000 pixels"):
        ours(bytes(content))
