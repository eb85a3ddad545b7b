"""Files as users really have them."""

import os
import struct
import tarfile
import zlib

import numpy as np
import pytest
from PIL import Image

from alexnet_np import preprocess
from stimuli import ImageError, open_images, read_image
from tests.support import pixels, save_images

BLACK_AND_WHITE = Image.fromarray(np.uint8(pixels(20, 30) > 128) * 255)


@pytest.mark.parametrize(
    ("mode", "name", "file_format"),
    [
        ("L", "a.png", "PNG"),
        ("P", "a.png", "PNG"),
        ("1", "a.png", "PNG"),
        ("LA", "a.png", "PNG"),
        ("CMYK", "a.tif", "TIFF"),
        ("RGB", "a.JPEG", "PNG"),
        ("RGB", "a.TIFF", "TIFF"),
        ("RGB", "a.bmp", "BMP"),
        ("RGB", "a.webp", "WEBP"),
        ("L", "a.pgm", "PPM"),
        ("P", "a.gif", "GIF"),
    ],
)
def test_every_form_gives_the_clean_files_input(tmp_path, mode, name, file_format):
    BLACK_AND_WHITE.convert(mode).save(tmp_path / name, file_format, lossless=True)
    assert open_images(tmp_path).names == [name]
    np.testing.assert_array_equal(
        preprocess(tmp_path / name), preprocess(BLACK_AND_WHITE.convert("RGB"))
    )


def test_a_cmyk_jpeg_keeps_its_colour(tmp_path):
    Image.new("RGB", (16, 16), (200, 40, 90)).convert("CMYK").save(tmp_path / "a.jpg", quality=100)
    np.testing.assert_allclose(read_image(tmp_path / "a.jpg")[8, 8], (200, 40, 90), atol=2)


@pytest.mark.parametrize(
    ("name", "dtype"), [("a.png", "<u2"), ("a.tif", "<u2"), ("a.tif", ">u2"), ("a.pgm", "<u2")]
)
def test_sixteen_bit_grey(tmp_path, name, dtype):
    Image.fromarray(np.full((9, 9), 32896, dtype)).save(tmp_path / name)
    assert (read_image(tmp_path / name) == 128).all()


@pytest.mark.parametrize("mode", ["RGBA", "P", "RGB"])
def test_transparent_pixels_give_input_zero(tmp_path, mode):
    image = Image.new("RGBA", (9, 9), (255, 0, 0, 0))
    options = {"RGBA": {}, "P": {"transparency": 0}, "RGB": {"transparency": (255, 0, 0)}}[mode]
    (image if mode == "RGBA" else Image.new(mode, (9, 9), (255, 0, 0))).save(
        tmp_path / "a.png", **options
    )
    assert abs(preprocess(tmp_path / "a.png")).max() < 1e-4


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp"])
def test_exif_orientation_6_is_upright(tmp_path, name):
    upright, exif = pixels(20, 30, 3), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / name, exif=exif, lossless=True)
    np.testing.assert_array_equal(read_image(tmp_path / name), upright)


@pytest.mark.parametrize("side", [9000, 12_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    content = bytearray((save_images(tmp_path, 1) / "0.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "0.png").write_bytes(content)
    with pytest.raises(ImageError, match="limit of 64,000,000 pixels"):
        read_image(tmp_path / "0.png")


def test_images_without_one_meaning_are_refused(tmp_path):
    Image.fromarray(np.zeros((9, 9), np.float32)).save(tmp_path / "float.tif")
    BLACK_AND_WHITE.save(tmp_path / "pages.tif", save_all=True, append_images=[BLACK_AND_WHITE])
    for name, words in ("float.tif", "no fixed white"), ("pages.tif", "several frames"):
        with pytest.raises(ImageError, match=words):
            read_image(tmp_path / name)


NAMES = ["1.png", "2.png", "10.png", "a/x.jpg", "b/x.jpg"]


def test_a_folder_has_natural_order_and_its_clutter_is_passed_over(tmp_path):
    folder = save_images(
        tmp_path / "in",
        [*NAMES[::-1], "._x.jpg", ".hidden/y.png", "__MACOSX/z.png", "../outside.png"],
    )
    for name in ".DS_Store", "Thumbs.db", "labels.csv", "stimuli.csv":
        (folder / name).write_text("name,label\n1.png,cat\n")
    for link, target in ("a/loop", ".."), ("up", ".."), ("0 alias", "b"), ("self", "self"):
        (folder / link).symlink_to(target)
    assert open_images(folder).names == NAMES


def test_a_tar_is_read_like_its_folder(tmp_path):
    folder = save_images(tmp_path / "in", NAMES)
    os.link(folder / "1.png", folder / "b" / "y.png")
    with tarfile.open(tmp_path / "in.tar", "w") as tar:
        tar.add(folder, ".")
    loose, packed = open_images(folder), open_images(tmp_path / "in.tar")
    assert packed.names == loose.names
    assert [packed.picture(i)[1] for i in range(6)] == [loose.picture(i)[1] for i in range(6)]
    for length in 9000, 8192:
        (tmp_path / "cut.tar").write_bytes((tmp_path / "in.tar").read_bytes()[:length])
        with pytest.raises(ImageError, match="cut off"):
            open_images(tmp_path / "cut.tar")


@pytest.mark.parametrize(
    "text",
    [
        "{}\n{}\n{}",
        "\ufeff{}\r\n\r\n{}\r\n{}\r\n\r\n",
        "{}\r{}\r{}",
        '# mine\n"{}"\n  ./{} \n{}\t\n',
    ],
)
def test_a_list_file_keeps_its_order(tmp_path, text):
    names = ["z, y.png", "é <b>.png", "=1+1.png"]
    (save_images(tmp_path, names) / "list.txt").write_bytes(text.format(*names).encode())
    assert open_images(tmp_path / "list.txt").names == names


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("0.png".encode("utf-16"), "UTF-8"),
        (b"0.png 17\n0.png\n", "a path and one label on each line, got '0.png'"),
        (b"0.png\n0.png 17\n", "a path and one label on each line, got '0.png'"),
        (b"0.png,cat\n", "no headings"),
        (b"1.png\n", "lists no file that exists"),
        (b"\n", "lists no file"),
    ],
)
def test_an_ambiguous_list_is_explained(tmp_path, content, words):
    (save_images(tmp_path, 1) / "list.txt").write_bytes(content)
    with pytest.raises(ImageError, match=words):
        open_images(tmp_path / "list.txt")


def test_given_files_and_folders_are_passed_over(tmp_path):
    folder = save_images(tmp_path / "in", [*NAMES, "a/y.png", "c/z.png"])
    asked = []

    def skip(here):
        asked.append(here.relative_to(folder).as_posix())
        return {"y.png", "c"}

    found = open_images(folder, exclude=[folder / "2.png", folder / "b"], skip=skip)
    assert (found.names, sorted(asked)) == (["1.png", "10.png", "a/x.jpg"], [".", "a"])


@pytest.mark.parametrize("other", ["more.txt", "b.tga", "c", "empty", "s.npy"])
def test_no_named_input_is_dropped(tmp_path, other):
    save_images(tmp_path, ["photos/1.png", "a.png", "b.tga", "c"])
    (tmp_path / "more.txt").write_text("a.png\n")
    (tmp_path / "empty").mkdir()
    np.save(tmp_path / "s.npy", pixels(2, 9, 9))
    for first in "photos", "a.png":
        with pytest.raises(ImageError, match=f"/{other}"):
            open_images([tmp_path / first, tmp_path / other])
