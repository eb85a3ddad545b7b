"""A damaged file is refused, and never read as other pixels or as fewer images."""

import io
import os
import struct
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image

from stimuli import ImageError, open_images, read_image
from tests import forms
from tests.support import pixels

STACK = pixels(20, 64, 64)
NOISE = Image.fromarray(pixels(96, 128, 3))
#: Zeros make libjpeg finish early in noise, and run out of data in a smooth picture.
PICTURES = {"noise": NOISE, "smooth": NOISE.resize((12, 9)).resize((400, 300))}
JPEGS = {
    "baseline": {},
    "grey": {"mode": "L"},
    "progressive": {"progressive": True},
    "restarts": {"restart_marker_rows": 1},
    "CMYK": {"mode": "CMYK"},
    "MPO": {"format": "MPO", "save_all": True, "append_images": [Image.new("RGB", (9, 9))]},
}


def encoded(picture, mode="RGB", format="JPEG", **options):
    picture.convert(mode).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def zeroed(content, start=None, length=512):
    start = len(content) // 2 if start is None else start
    return content[:start] + bytes(length) + content[start + length :]


def inserted(content, place, extra):
    return content[:place] + extra + content[place:]


def replaced(content, place, new):
    return content[:place] + new + content[place + len(new) :]


def read(tmp_path, content):
    (tmp_path / "image").write_bytes(content)
    return read_image(tmp_path / "image")


#: Changes to a JPEG with restart markers, none of which touches its pixels.
HARMLESS = {
    "bytes in the header": lambda c: inserted(c, c.index(b"\xff\xdb"), b"\0junk"),
    "JFIF 3": lambda c: replaced(c, c.index(b"JFIF") + 5, b"\3"),
    "trailing bytes": lambda c: c + b"\0\xff\xd8junk",
    "zeros before the end": lambda c: inserted(c, len(c) - 2, bytes(700)),
    "stray bytes before the end": lambda c: inserted(c, len(c) - 2, b"junk" * 5),
    "zeros before a restart": lambda c: inserted(c, c.index(b"\xff\xd1"), bytes(99)),
    "stray bytes before a restart": lambda c: inserted(c, c.index(b"\xff\xd1"), b"junk" * 5),
    "a phone's scan header": lambda c: replaced(c, c.index(b"\xff\xda") + 11, bytes(3)),
    "a rare segment": lambda c: inserted(c, 2, b"\xff\xcc\0\4\0\x10"),
}


@pytest.mark.parametrize("form", JPEGS)
@pytest.mark.parametrize("picture", PICTURES)
def test_a_jpeg_with_a_zeroed_block(tmp_path, picture, form):
    content = encoded(PICTURES[picture], **JPEGS[form])
    read(tmp_path, content)
    with pytest.raises(ImageError, match="damaged"):
        read(tmp_path, zeroed(content))


@pytest.mark.parametrize("picture", PICTURES)
def test_zeros_in_place_of_a_jpegs_last_data_are_no_padding(tmp_path, picture):
    content = encoded(PICTURES[picture])
    with pytest.raises(ImageError, match="damaged"):
        read(tmp_path, zeroed(content, len(content) - 2 - 512))


def test_a_progressive_jpeg_that_lost_the_header_of_its_last_scan(tmp_path):
    content = encoded(NOISE, progressive=True)
    with pytest.raises(ImageError, match="damaged"):
        read(tmp_path, zeroed(content, content.rindex(b"\xff\xda")))


@pytest.mark.parametrize("change", HARMLESS)
@pytest.mark.parametrize("picture", PICTURES)
def test_a_harmless_warning_changes_nothing_and_hides_no_damage(tmp_path, picture, change):
    clean = encoded(PICTURES[picture], restart_marker_rows=1)
    content = HARMLESS[change](clean)
    np.testing.assert_array_equal(read(tmp_path, content), Image.open(io.BytesIO(clean)))
    with pytest.raises(ImageError, match="damaged"):
        read(tmp_path, zeroed(content))


def test_a_jpeg_within_a_tiff_with_a_zeroed_block(tmp_path):
    content = encoded(NOISE, format="TIFF", compression="jpeg", strip_size=20_000)
    np.testing.assert_array_equal(read(tmp_path, content), Image.open(io.BytesIO(content)))
    with pytest.raises(ImageError, match="damaged"):
        read(tmp_path, zeroed(content, 1500))


@pytest.mark.parametrize(
    "form",
    [
        {"format": "PNG"},
        {"format": "TIFF", "compression": "tiff_adobe_deflate", "strip_size": 20_000},
    ],
    ids=["PNG", "Deflate"],
)
def test_a_zeroed_block_that_only_a_checksum_shows(tmp_path, form):
    """Zeros sometimes decode to enough rows, and Pillow then stops before the checksum."""
    content = encoded(PICTURES["smooth"], **form)
    np.testing.assert_array_equal(read(tmp_path, content), PICTURES["smooth"])
    for start in range(18_000, min(28_000, len(content) - 600), 100):
        with pytest.raises(ImageError, match="damaged"):
            read(tmp_path, zeroed(content, start))


def test_scan_lists_damaged_files_and_the_other_commands_stop(cli, small_file):
    forms.files(Path("in"), pixels(2, 40, 40))
    Path("in/zeroed.jpg").write_bytes(zeroed(encoded(NOISE)))
    tifffile.imwrite("in/cut.tif", STACK)
    os.truncate("in/cut.tif", STACK.size * 9 // 10)
    cli("scan", "in", "--weights", small_file, "--no-figures")
    listed = Path("results/scan-skipped.csv").read_text()
    assert "zeroed.jpg" in listed and "cut.tif" in listed
    for command in "record", "classify":
        for file in "zeroed.jpg", "cut.tif":
            said = cli(command, f"in/{file}", "--weights", small_file, status=1)
            assert file in said and "damaged" in said


@pytest.mark.parametrize(
    "layout",
    [{}, {"truncate": True}, {"imagej": True}, {"imagej": True, "truncate": True},
     {"volumetric": True}, {"compression": "zlib"}, {"bigtiff": True}],
    ids=str,
)  # fmt: skip
def test_a_tiff_stack_that_lost_its_last_tenth(tmp_path, layout):
    path = tmp_path / "stack.tif"
    tifffile.imwrite(path, STACK, **layout)
    os.truncate(path, path.stat().st_size * 9 // 10)
    with pytest.raises(ImageError, match=r"stack\.tif: truncated or damaged"):
        open_images(path)
    with pytest.raises(ImageError, match="damaged"):
        open_images(tmp_path).picture(0)


def test_a_tiff_stack_with_a_zeroed_page_header(tmp_path):
    path = tmp_path / "stack.tif"
    forms.pages(path, STACK)
    with tifffile.TiffFile(path) as tiff:
        start = tiff.pages[7].offset
    path.write_bytes(zeroed(path.read_bytes(), start))
    with pytest.raises(ImageError, match="damaged"):
        open_images(path)


def test_a_tiff_whose_writer_was_killed_before_it_listed_the_pages(tmp_path):
    path = tmp_path / "stack.tif"
    tifffile.imwrite(path, STACK)
    with tifffile.TiffFile(path) as tiff:
        link = tiff.pages[0].offset + 2 + 12 * len(tiff.pages[0].tags)
    path.write_bytes(replaced(path.read_bytes(), link, struct.pack("I", 0))[: STACK.size // 2])
    with pytest.raises(ImageError, match="of its 20 images"):
        open_images(path)


def test_a_tar_with_a_zeroed_header(tmp_path):
    path = tmp_path / "set.tar"
    forms.packed(path, STACK)
    with tarfile.open(path) as tar:
        start = tar.getmembers()[7].offset
    path.write_bytes(zeroed(path.read_bytes(), start, 2048))
    with pytest.raises(ImageError, match="damaged"):
        open_images(path)


def test_a_tar_that_is_cut_off_after_it_was_listed(tmp_path):
    path = tmp_path / "set.tar"
    forms.packed(path, STACK[:1])
    images = open_images(path)
    with tarfile.open(path) as tar:
        last = tar.getmembers()[-1]
    os.truncate(path, last.offset_data + last.size - 1)
    with pytest.raises(ImageError, match="bytes are there"):
        images.picture(0)
    assert images.digest(0) == ""


@pytest.mark.parametrize("chunks", [None, (1, 64, 64)])
def test_an_hdf5_array_that_was_not_all_written(tmp_path, chunks):
    with h5py.File(tmp_path / "s.h5", "w") as file:
        dataset = file.create_dataset("images", STACK.shape, "u1", chunks=chunks)
        if chunks:
            dataset[:15] = STACK[:15]
    with pytest.raises(ImageError, match="some of images was never written"):
        open_images(tmp_path / "s.h5")


def test_a_virtual_hdf5_array_that_lost_its_source(tmp_path):
    forms.hdf5(tmp_path / "part.h5", STACK)
    layout = h5py.VirtualLayout(STACK.shape, "u1")
    layout[:] = h5py.VirtualSource("part.h5", "group/imgBrick", STACK.shape)
    with h5py.File(tmp_path / "s.h5", "w") as file:
        file.create_virtual_dataset("images", layout)
    np.testing.assert_array_equal(open_images(tmp_path / "s.h5").samples(7).values, STACK[7])
    (tmp_path / "part.h5").unlink()
    with pytest.raises(ImageError, match=r"part\.h5, which is missing"):
        open_images(tmp_path / "s.h5")
