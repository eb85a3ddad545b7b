import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage, stats

import stimuli
from analysis.boundary.measures import angle_between
from analysis.results.folder import Folder
from analysis.results.units import in_layer
from analysis.scan.patches import ScannedImages
from analysis.scan.search import Scan
from analysis.sharpness import measures
from analysis.sharpness.experiment import EXPERIMENT
from analysis.sharpness.power import log_power_ratio
from tests.analysis import made_up
from tests.analysis.made_up import Held
from tests.support import save_images


@pytest.mark.slow
def test_photographs_agree_on_the_clearest_units(trained_results):
    scan = Folder(trained_results).open("scan")
    conv2 = in_layer(measures.measure(scan, ScannedImages(scan)), "conv2")
    assert conv2["photo_sharpness"][118] < -1
    assert angle_between(conv2["photo_sharp_side_deg"][115], 225) <= 45


def test_sharpness_of_a_known_patch():
    stripes = np.tile([0.0, 7.0], (8, 4))
    inner_columns = np.full((1, 8, 2), (1, 7))
    assert measures.sharpness(stripes, [(0, 0, inner_columns)]).item() == pytest.approx(3)


@given(st.integers(1, 30), st.integers(-12, 18), st.integers(-12, 22))
def test_sharpness_follows_its_definition_wherever_a_patch_lies(size, top, left):
    grey = np.random.default_rng(size).uniform(0, 255, (19, 23)).astype(np.float32)
    patch = np.pad(grey.astype(float), 40, constant_values=np.nan)[40 + top :, 40 + left :]
    patch = patch[:size, :size]
    around = np.pad(patch, 1, constant_values=np.nan)
    neighbours = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    energy = np.nansum((patch - np.array(neighbours)) ** 2, axis=0) / 2
    up, right = (
        np.mgrid[:size, :size] * [[[-1]], [[1]]] + np.c_[[1, -1]][..., None] * (size - 1) / 2
    )
    halves = [np.cos(a) * right + np.sin(a) * up > 1e-6 for a in np.radians(range(0, 360, 45))]
    regions = [region & ~np.isnan(patch) for region in (True, *halves)]
    expected = [np.log2(1 + energy[r].mean() ** 0.5) if r.any() else np.nan for r in regions]
    (found,) = measures.sharpness(grey, [(top, left, measures._regions(size))])
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_half_sharp_photograph_against_a_smooth_one(small, tmp_path):
    """Two units have the same two patches, one as its top and the other as its bottom."""
    rows, columns = np.mgrid[:227, :227]
    checks = 120 + 15 * ((rows + columns) % 2)
    # Sharp in the upper half of the field that is centred on row 113, and on column 73.
    for name, image in ("half", np.where(rows < 113, checks, 127)), ("smooth", 0 * rows + 127):
        Image.fromarray(np.uint8(image)).save(tmp_path / f"{name}.png")
    images = stimuli.open_images([str(tmp_path)])
    scan = Scan(small, images, ["conv2", "fc6"], top=1).measure()
    assert scan["file_name"].values.tolist() == ["half.png", "smooth.png"]
    scan["row"][:], scan["col"][:], scan["image"][:2, :, 0] = 13, 8, [[0, 1], [1, 0]]
    found = measures.measure(scan, ScannedImages(scan))
    assert set(found["layer"].values) == {"conv2"}
    # Steps of 15 both across and down, in half of the field.
    np.testing.assert_allclose(found["photo_sharpness"][:2], [4, -4], atol=0.1)
    np.testing.assert_allclose(found["photo_sharp_side_deg"][:2], [90, 270], atol=2)
    # Half of the difference between the halves, which is at most log2(1 + 15 * sqrt(2)).
    assert found["photo_half_contrast"][0] == found["photo_half_contrast"][1]
    assert 1 < found["photo_half_contrast"][0] < 4.5 / 2
    # A checkerboard of +/-7.5 has all its power in the high band, and fills half of the field.
    expected = np.log2(1 + 7.5**2 * 25 / 51)
    np.testing.assert_allclose(found["photo_power_ratio"][:2], [-expected, expected], atol=0.15)
    made_up.assert_same_layout(made_up.sharpness({"conv2": 1}), found)


def test_red_detail_is_brighter_than_blue(small, tmp_path):
    for name, channel in ("blue", 2), ("red", 0):
        image = np.zeros((227, 227, 3), np.uint8)
        image[::2, :, channel] = 255
        Image.fromarray(image).save(tmp_path / f"{name}.png")
    scan = Scan(small, stimuli.open_images([str(tmp_path)]), ["conv2"], top=1).measure()
    scan["row"][:], scan["col"][:], scan["image"][0, :, 0] = 13, 13, [1, 0]
    assert measures.measure(scan, ScannedImages(scan))["photo_sharpness"][0] > 1


def test_it_is_a_mean_over_the_patches_and_follows_its_scan(small, tmp_path):
    images = stimuli.open_images([str(save_images(tmp_path, 4))])
    scan = Scan(small, images, ["conv2"], top=2).measure()
    found = EXPERIMENT.derive(Held(scan=scan))
    each = [measures.measure(scan.isel(rank=[rank]), ScannedImages(scan)) for rank in (0, 1)]
    expected = np.mean([one["photo_sharpness"] for one in each], axis=0)
    np.testing.assert_allclose(found["photo_sharpness"], expected, atol=1e-6)
    assert EXPERIMENT.derive(Held(scan=scan, sharpness=found)) is None
    other = Scan(small, images, ["conv1"]).measure()
    assert EXPERIMENT.derive(Held(scan=other, sharpness=found)).sizes["neuroid"] == 8


def test_the_power_ratio_follows_its_definition_wherever_a_patch_lies():
    grey = ndimage.gaussian_filter(np.random.default_rng(0).normal(128, 60, (40, 50)), 1)
    taps = stats.binom.pmf(range(9), 8, 0.5)
    low = ndimage.convolve(grey, np.outer(taps, taps))
    patches = np.array([[3, 5, 11], [-4, 30, 25], [-9, -9, 99]])
    for (top, left, side), found in zip(patches, log_power_ratio(grey, patches), strict=True):
        box = np.s_[max(top, 0) : top + side, max(left, 0) : left + side]
        expected = (low[box].var() + 1) / (np.mean((grey - low)[box] ** 2) + 1)
        assert found == pytest.approx(np.log2(expected))


@pytest.mark.parametrize(("period", "sign"), [(16, 1), (8.5, 1), (7, -1), (3, -1)])
def test_the_bands_part_at_a_period_of_about_8_pixels(period, sign):
    grating = np.tile(128 + 100 * np.sin(2 * np.pi * np.arange(200) / period), (200, 1))
    assert np.sign(log_power_ratio(grating, np.array([[20, 20, 150]]))) == sign
