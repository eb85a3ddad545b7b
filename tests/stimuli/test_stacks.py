"""Arrays: every form, and no guess about their axes or range."""

import json
import os
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
import scipy.io
import tifffile

from stimuli import ImageError, ImageSet, arrays, open_images, reopen
from tests import forms
from tests.support import noise, pixels

GREY = pixels(5, 20, 30)


def everything(images):
    return np.array([images.picture(index)[0].values for index in range(len(images))])


@pytest.mark.parametrize("name", forms.FORMS)
def test_every_form_gives_the_same_pictures_also_when_frozen_pickled_or_reopened(tmp_path, name):
    write, options = forms.FORMS[name]
    write(tmp_path / name, GREY)
    found = open_images(tmp_path / name, **options)
    np.testing.assert_array_equal(everything(found), forms.rgb(GREY))
    for copy in (
        ImageSet.thaw(json.loads(json.dumps(found.freeze()))),
        pickle.loads(pickle.dumps(found)),
    ):
        assert (copy.names, copy.settings) == (found.names, found.settings)
        np.testing.assert_array_equal(everything(copy), forms.rgb(GREY))
    again = reopen(json.loads(json.dumps(found.origin)))
    np.testing.assert_array_equal(
        again.picture(again.names.index(found.names[3]))[0].values, forms.rgb(GREY[3])
    )


@pytest.mark.parametrize("shape", [(96, 96, 8), (227, 227, 20), (400, 300, 16), (40, 30, 3, 7)])
def test_a_stack_with_its_images_last_is_never_slivers(tmp_path, shape):
    stack, axes = pixels(*shape), "HWN" if len(shape) == 3 else "HWCN"
    np.save(tmp_path / "s.npy", stack)
    scipy.io.savemat(tmp_path / "s.mat", {"s": stack})
    expected = np.moveaxis(stack, -1, 0)
    expected = expected if len(shape) == 4 else forms.rgb(expected)
    for source in stack, tmp_path / "s.npy":
        with pytest.raises(ImageError, match=f"give --axes {axes} for {shape[-1]} "):
            open_images(source, stack="pixels")
        np.testing.assert_array_equal(everything(open_images(source, axes=axes)), expected)
    np.testing.assert_array_equal(everything(open_images(tmp_path / "s.mat")), expected)


@pytest.mark.parametrize(
    ("shape", "choices"),
    [
        ((3, 30, 30), "NHW CHW"),
        ((30, 40, 3), "HWN HWC NHW"),
        ((30, 30, 30), "NHW HWN"),
        ((40, 30, 20), "NHW HWN"),
        ((30, 30), "HW"),
    ],
)
def test_ambiguous_shapes_list_their_readings(shape, choices):
    with pytest.raises(ImageError) as refusal:
        open_images(pixels(*shape))
    assert set(re.findall(r"--axes (\w+)", str(refusal.value))) == set(choices.split())


def test_one_colour_image_is_a_set_of_one():
    image = pixels(30, 40, 3)
    np.testing.assert_array_equal(everything(open_images(image, axes="HWC")), [image])


def test_a_mat_with_its_images_first_is_not_slivers_either(tmp_path):
    scipy.io.savemat(tmp_path / "s.mat", {"s": pixels(20, 64, 64)})
    with pytest.raises(ImageError, match="give --axes NHW for 20 "):
        open_images(tmp_path / "s.mat")


@pytest.mark.parametrize("axes", ["NHH", "NHWC", "NCW", "XYZ", "CHW"])
def test_impossible_axes(axes):
    with pytest.raises(ImageError, match="--axes"):
        open_images(GREY, axes=axes)


RAMP = np.linspace(0, 1, GREY.size).reshape(GREY.shape)


@pytest.mark.parametrize(
    ("stack", "low", "high"),
    [
        (RAMP * 1.13 - 0.07, 0, 1),
        (RAMP * 0.8 - 0.4, -0.5, 0.5),
        (np.float32(RAMP * 1.0000001), 0, 1),
        (np.uint8(GREY > 99), 0, 1),
        (np.int16(GREY > 99), 0, 1),
        (np.uint16(GREY), 0, 255),
        (np.uint16(RAMP * 4095), 0, 4095),
    ],
)
def test_pixels_on_another_scale_are_refused_with_their_range_and_right_with_it(stack, low, high):
    for holds in None, "pixels":
        with pytest.raises(ImageError, match=re.escape(f"--range {low} {high}")):
            open_images(stack, stack=holds)
    expected = (np.float64(stack) - low) / (high - low) * 255
    found = everything(open_images(stack, range=(low, high)))
    np.testing.assert_allclose(found, forms.rgb(expected), atol=1e-4)


def test_a_range_that_the_values_far_exceed_is_refused():
    with pytest.raises(ImageError, match=r"expected pixels in 0\.\.1, got values from"):
        open_images(GREY, range=(0, 1)).picture(0)
    for impossible in (1, 0), (0, np.inf), 3:
        with pytest.raises(ImageError, match="LOW below HIGH"):
            open_images(GREY, range=impossible)


def test_blank_and_dark_images_among_others_are_fine_and_do_not_hide_a_mask():
    stack = np.zeros((100, 9, 9), np.uint8)
    stack[57] = 1
    with pytest.raises(ImageError, match="--range 0 1"):
        open_images(stack)
    stack[0], stack[58] = 1, 200
    assert open_images(stack).picture(57)[0].values.max() == 1


@pytest.mark.parametrize("stack", [GREY, GREY * 1.0, np.int16(GREY), RAMP, RAMP * 1.13 - 0.07])
def test_pixels_are_refused_as_input(stack):
    with pytest.raises(ImageError, match="pixels and not network input"):
        open_images(stack, stack="input")


def test_input_is_bgr_and_may_be_shapes_on_0():
    batch = noise(2, 3, 9, 8)
    picture, _ = open_images(batch, stack="input").picture(1)
    assert picture.is_input
    np.testing.assert_array_equal(picture.values, batch[1, ::-1].transpose(1, 2, 0))
    assert everything(open_images((GREY > 99) * 128.0, stack="input")).max() == 128
    with pytest.raises(ImageError, match="channels"):
        open_images(batch.transpose(0, 2, 3, 1), stack="input")
    with pytest.raises(ImageError, match=r"--stack pixels.*--stack input"):
        open_images(batch)


def test_matlabs_logicals_span_black_to_white(tmp_path):
    mask = forms.last(GREY > 99)
    scipy.io.savemat(tmp_path / "5.mat", {"mask": mask})
    forms.matlab_73(tmp_path / "7.mat", mask=mask)
    for name in "5.mat", "7.mat":
        found = everything(open_images(tmp_path / name))
        np.testing.assert_array_equal(found, forms.rgb(GREY > 99) * 255)


@pytest.mark.parametrize(
    "save", [lambda path, **named: scipy.io.savemat(path, named), forms.matlab_73]
)
def test_several_arrays_are_listed(tmp_path, save):
    save(tmp_path / "s.mat", faces=forms.last(GREY), houses=pixels(9, 9, 6), order=np.eye(5))
    with pytest.raises(ImageError, match=r"--variable: faces \(20, 30, 5\), houses \(9, 9, 6\)$"):
        open_images(tmp_path / "s.mat")
    with pytest.raises(ImageError, match="named 'cars'; it holds faces"):
        open_images(tmp_path / "s.mat", variable="cars")
    assert len(open_images(tmp_path / "s.mat", variable="houses")) == 6


@pytest.mark.parametrize("name", ["plain.npy", "five.mat", "seven.mat", "chunks.h5", "pages.tif"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_file_that_is_cut_off_is_refused(tmp_path, name, share):
    forms.FORMS[name][0](tmp_path / name, GREY)
    os.truncate(tmp_path / name, int((tmp_path / name).stat().st_size * share))
    with pytest.raises(ImageError):
        everything(open_images(tmp_path / name))


@pytest.mark.parametrize("depth", [np.uint8(1), np.uint16(257)], ids=["8 bits", "16 bits"])
@pytest.mark.parametrize("colour", ["grey", "contig", "separate"])
@pytest.mark.parametrize(
    "layout",
    [
        {"truncate": True},
        {"truncate": True, "byteorder": ">"},
        {"volumetric": True},
        {"volumetric": True, "compression": "zlib"},
        {"volumetric": True, "tile": (2, 16, 16)},
    ],
    ids=str,
)
def test_a_tiff_whose_one_page_stands_for_a_stack(tmp_path, layout, colour, depth):
    expected = forms.rgb(GREY) if colour == "grey" else pixels(5, 20, 30, 3)
    stored, kind = expected, {"photometric": "rgb", "planarconfig": colour}
    if colour == "grey":
        stored, kind = GREY, {"photometric": "minisblack"}
    elif colour == "separate":
        stored = np.moveaxis(expected, -1, 0 if "volumetric" in layout else 1)
    tifffile.imwrite(tmp_path / "s.tif", stored * depth, **kind, **layout)
    np.testing.assert_array_equal(everything(open_images(tmp_path / "s.tif")), expected)
    with pytest.raises(ImageError, match="several frames"):
        open_images(tmp_path).picture(0)


def test_several_such_stacks_in_one_tiff_and_imagejs_form_with_a_palette(tmp_path):
    with tifffile.TiffWriter(tmp_path / "two.tif") as tiff:
        for stack in GREY, ~GREY:
            tiff.write(stack, truncate=True)
    both = forms.rgb(np.concatenate([GREY, ~GREY]))
    np.testing.assert_array_equal(everything(open_images(tmp_path / "two.tif")), both)
    palette = pixels(256, 3)
    colours = {"colormap": palette.T * np.uint16(256), "metadata": {"axes": "TYX"}}
    tifffile.imwrite(tmp_path / "j.tif", GREY, imagej=True, truncate=True, **colours)
    np.testing.assert_array_equal(everything(open_images(tmp_path / "j.tif")), palette[GREY])


def test_a_set_cannot_be_changed():
    with pytest.raises(AttributeError):
        open_images(GREY).range = 0, 1


def test_an_imagej_stack_of_channels_is_not_taken_for_images(tmp_path):
    layout = {"axes": "CYX", "mode": "composite"}
    tifffile.imwrite(tmp_path / "s.tif", GREY, imagej=True, metadata=layout)
    with pytest.raises(ImageError, match="ImageJ"):
        everything(open_images(tmp_path / "s.tif"))


def test_a_file_that_is_open_elsewhere_is_read(tmp_path):
    forms.hdf5(tmp_path / "s.h5", GREY, chunks=True)
    with h5py.File(tmp_path / "s.h5"):
        np.testing.assert_array_equal(everything(open_images(tmp_path / "s.h5")), forms.rgb(GREY))


@pytest.mark.parametrize("name", ["fortran.npy", "last.npy", "middle.npy", "chunks.h5"])
def test_scattered_images_are_read_a_block_at_a_time_from_any_thread(tmp_path, monkeypatch, name):
    stack = pixels(103, 20, 30)
    write, options = forms.FORMS[name]
    write(tmp_path / name, stack)
    image_bytes = 1800 if name == "fortran.npy" else 600
    for constant in "_BLOCK_BYTES", "_LEAST_BLOCK_BYTES":
        monkeypatch.setattr(arrays, constant, 10 * image_bytes)
    monkeypatch.setattr(arrays, "_WINDOW_BYTES", 5000)
    with ThreadPoolExecutor(3) as pool:
        found = open_images(tmp_path / name, **options)
        read = list(pool.map(lambda index: found.picture(index)[0].values, range(103)))
    np.testing.assert_array_equal(read, forms.rgb(stack))
    fresh, passes, reading = ImageSet.thaw(found.freeze()), [], arrays.reading
    fresh.picture(0)
    monkeypatch.setattr(arrays, "reading", lambda path: passes.append(path) or reading(path))
    everything(fresh)
    assert len(passes) == 10  # for the blocks after the first, and not for each image
