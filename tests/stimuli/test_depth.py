"""Files with more than 8 bits."""

import io

import numpy as np
import png
import pytest
import tifffile
from PIL import Image

from stimuli import ImageError, open_images, read_image
from stimuli.levels import MEAN_RGB
from tests import forms
from tests.support import pixels

DEEP = np.random.default_rng(0).integers(65536, size=(12, 17, 4), dtype=np.uint16)


@pytest.mark.parametrize(
    ("name", "same"),
    [("grating-16-white-is-zero.tif", "grating-16.tif"), ("faint-16-rgb.png", "faint-16-grey.png")],
)
def test_files_that_pillow_misreads(shared, name, same):
    expected = np.asarray(Image.open(shared / "inputs" / same)) / 257
    assert np.ptp(expected) > 0.7
    np.testing.assert_allclose(read_image(shared / "inputs" / name), forms.rgb(expected), atol=1e-4)
    assert open_images(shared / "inputs" / name).settings == {"bits": 16}
    assert open_images(shared / "inputs" / same).settings == {}


@pytest.mark.parametrize("interlace", [False, True])
@pytest.mark.parametrize("channels", [2, 3, 4])
def test_a_png_keeps_its_low_bytes_and_its_alpha(tmp_path, channels, interlace):
    values = DEEP[..., :channels]
    kind = {"greyscale": channels == 2, "alpha": channels != 3}
    with open(tmp_path / "a.png", "wb") as file:
        writer = png.Writer(17, 12, bitdepth=16, interlace=interlace, **kind)
        writer.write(file, values.reshape(12, -1).tolist())
    alpha = 1 if channels == 3 else values[..., -1:] / 65535
    expected = values[..., : 1 if channels == 2 else 3] / 257 * alpha
    expected = expected + (1 - alpha) * np.array(MEAN_RGB)
    np.testing.assert_allclose(read_image(tmp_path / "a.png"), expected, atol=1e-4)


@pytest.mark.parametrize(
    "layout", [{}, {"byteorder": ">"}, {"compression": "zlib"}, {"planarconfig": "separate"}]
)
def test_a_colour_tiff_keeps_its_low_bytes(tmp_path, layout):
    values = DEEP[..., :3]
    stored = np.moveaxis(values, -1, 0) if "planarconfig" in layout else values
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", **layout)
    np.testing.assert_allclose(read_image(tmp_path / "a.tif"), values / 257, atol=1e-4)


@pytest.mark.parametrize("order", "<>")
def test_so_does_one_in_lzw(tmp_path, order):
    """Pillow compresses the bytes, as if they were a grey image."""
    values, grey = DEEP[..., :3].astype(f"{order}u2"), io.BytesIO()
    Image.fromarray(values.view(np.uint8).reshape(12, -1)).save(
        grey, "TIFF", compression="tiff_lzw"
    )
    tags = Image.open(grey).tag_v2
    strip = grey.getvalue()[tags[273][0] :][: tags[279][0]]
    tifffile.imwrite(tmp_path / "a.tif", values, photometric="rgb", byteorder=order)
    end = (tmp_path / "a.tif").stat().st_size
    with open(tmp_path / "a.tif", "ab") as file:
        file.write(strip)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        for tag, value in (259, 5), (273, end), (279, len(strip)):
            tiff.pages[0].tags[tag].overwrite(value)
    np.testing.assert_allclose(read_image(tmp_path / "a.tif"), values / 257, atol=1e-4)


@pytest.mark.parametrize(("stated", "white"), [(4095, 4095), (4094, 65535), (1023, 65535)])
def test_max_sample_value_is_white_where_it_is_a_depth(tmp_path, stated, white):
    values = DEEP[..., 0] % 4095
    tifffile.imwrite(tmp_path / "a.tif", values, extratags=[(281, "H", 1, stated)])
    np.testing.assert_allclose(read_image(tmp_path / "a.tif")[..., 0], values / white * 255, 1e-6)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_deep_files_are_turned_as_pillow_turns_shallow_ones(tmp_path, orientation):
    values, tag = pixels(12, 17, 3), [(274, "H", 1, orientation)]
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(values).save(tmp_path / "8.png", exif=exif)
    tifffile.imwrite(tmp_path / "16.tif", np.uint16(values) * 257, extratags=tag)
    np.testing.assert_array_equal(read_image(tmp_path / "16.tif"), read_image(tmp_path / "8.png"))


def test_a_set_that_holds_12_bits_in_16_is_refused_but_one_dark_file_is_not(tmp_path):
    dark = np.moveaxis(DEEP >> 4, -1, 0)
    forms.files(tmp_path / "set", dark)
    with pytest.raises(ImageError, match=r"nearly black.*--range 0 4095"):
        open_images(tmp_path / "set")
    found = open_images(tmp_path / "set", range=(0, 4095)).picture(1)[0].values
    np.testing.assert_allclose(found[..., 0], dark[1] / 4095 * 255, atol=1e-4)
    assert open_images(tmp_path / "set", range=(0, 65535)).settings == {}
    forms.files(tmp_path / "deep", [dark[0], DEEP[..., 0]])
    forms.files(tmp_path / "mixed", [dark[0], pixels(9, 9)])
    assert len(open_images(tmp_path / "deep")) == len(open_images(tmp_path / "mixed")) == 2


def test_files_of_0_and_1_are_refused(tmp_path):
    forms.files(tmp_path / "masks", pixels(2, 9, 9) % 2)
    with pytest.raises(ImageError, match="--range 0 1,"):
        open_images(tmp_path / "masks")
    assert open_images(tmp_path / "masks", range=(0, 1)).picture(0)[0].values.max() == 255
