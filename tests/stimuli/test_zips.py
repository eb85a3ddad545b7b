"""A zip is read as the folder that it holds."""

import io
import os
import struct
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from stimuli import ImageError, open_images
from tests import forms
from tests.support import pixels, save_images


@pytest.mark.parametrize("inside", ["", "photos/", "photos\\"])
def test_a_zip_gives_its_images_and_its_table(tmp_path, inside):
    names = ["10.png", "2.png", "größe.png"]
    folder = save_images(tmp_path / "photos", names)
    with zipfile.ZipFile(tmp_path / "set.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.mkdir("empty.png")
        for name in names:
            archive.write(folder / name, inside + name)
            archive.writestr(f"__MACOSX/{inside}._{name}", "resource fork")
    prefix = inside.replace("\\", "/")
    assert open_images(tmp_path / "set.zip").names == [prefix + names[n] for n in (1, 0, 2)]
    with zipfile.ZipFile(tmp_path / "set.zip", "a") as archive:
        archive.writestr(f"{inside}stimuli.csv", "file,x\n10.png,1\n2.png,2\ngröße.png,3")
    images = open_images(tmp_path / "set.zip")
    assert images.labels["x"].tolist() == [1, 2, 3]
    with ThreadPoolExecutor(3) as pool:
        for number, (picture, _) in enumerate(pool.map(images.picture, [0, 1, 2] * 20)):
            np.testing.assert_array_equal(picture.values, Image.open(folder / names[number % 3]))


@pytest.mark.parametrize("name", ["images_190923.zip", "images_210325.zip"])
def test_a_labs_zip(shared, name):
    images = open_images(shared / "recordings" / name)
    with zipfile.ZipFile(shared / "recordings" / name) as archive:
        names = sorted(n for n in archive.namelist() if n.endswith(".jpg") and "MACOSX" not in n)
        last = Image.open(io.BytesIO(archive.read(names[-1]))).convert("RGB")
    assert images.names == names
    np.testing.assert_array_equal(images.picture(len(names) - 1)[0].values, last)


def test_a_zip_that_is_cut_off_is_refused(tmp_path):
    forms.zipped(tmp_path / "set.zip", pixels(5, 20, 30))
    os.truncate(tmp_path / "set.zip", 2000)
    with pytest.raises(ImageError, match=r"set\.zip is cut off"):
        open_images(tmp_path / "set.zip")


@pytest.mark.parametrize(
    ("offset", "value", "words"),
    [(8, 1, "password"), (16, 0, "damaged.*CRC"), (24, 1 << 31, "limit of 1 GiB")],
)
def test_a_bad_file_in_a_zip_is_the_fault_of_one_image(tmp_path, offset, value, words):
    stack = pixels(2, 20, 30)
    forms.zipped(tmp_path / "set.zip", stack)
    content = bytearray((tmp_path / "set.zip").read_bytes())
    struct.pack_into("<I", content, content.rindex(b"PK\1\2") + offset, value)  # the last entry
    (tmp_path / "set.zip").write_bytes(content)
    images = open_images(tmp_path / "set.zip")
    np.testing.assert_array_equal(images.picture(0)[0].values, forms.rgb(stack[0]))
    with pytest.raises(ImageError, match=words):
        images.picture(1)
