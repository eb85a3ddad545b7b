import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from PIL import Image

from alexnet_np import preprocess
from alexnet_np.kernels.errors import InputError
from alexnet_np.preprocessing import to_pixels
from alexnet_np.resizing import RESIZE_RULES
from stimuli import Presentation, StimulusError
from tests import naive
from tests.support import pixels

MEAN = np.array([104.00699, 116.66877, 122.67891])[:, None, None]


def grey(image, **options):
    return (preprocess(image, **options) + MEAN)[1]


def test_pure_red(tmp_path):
    Image.new("RGB", (30, 20), "red").save(tmp_path / "red.png")
    x = preprocess(tmp_path / "red.png")
    assert (x.shape, x.dtype) == ((3, 227, 227), np.float32)
    np.testing.assert_allclose(x[:, 100, 100], [-104.01, -116.67, 132.32], atol=0.005)


def test_a_ramp_is_sampled_not_blurred():
    assert grey(np.arange(100).reshape(10, 10), size=5)[0, 0] == pytest.approx(5.5, abs=1e-4)


@given(st.integers(1, 90), st.integers(1, 90), st.integers(1, 30))
def test_each_rule_matches_its_reference(height, width, size):
    image = pixels(height, width)
    plain = naive.bilinear(image, size)
    np.testing.assert_allclose(grey(image, size=size, resize="bilinear"), plain, atol=1e-3)
    if max(height, width) <= 4 * size:
        np.testing.assert_allclose(grey(image, size=size), plain, atol=1e-3)
    pillow = Image.fromarray(image.astype(np.float32)).resize((size, size), Image.BILINEAR)
    np.testing.assert_allclose(grey(image, size=size, resize="antialias"), pillow, atol=1e-3)


def test_caffes_rule_crops_256_at_14():
    image = pixels(300, 400)
    np.testing.assert_allclose(
        grey(image, resize="caffe"), naive.bilinear(image, 256)[14:241, 14:241], atol=1e-3
    )


def test_a_long_side_is_box_reduced_first():
    image = pixels(30, 120)
    boxed = image.reshape(30, 40, 3).mean(axis=2)
    np.testing.assert_allclose(grey(image, size=10), naive.bilinear(boxed, 10), atol=1e-3)


@given(st.integers(41, 500))
def test_box_reduction_keeps_a_ramp_straight(length):
    ramp = np.linspace(2, 255, length)[None].repeat(2, axis=0)
    np.testing.assert_allclose(
        grey(ramp, size=10), naive.bilinear(ramp, 10), atol=0.3 * 253 / length
    )


def test_a_stimulus_of_the_right_size_is_untouched():
    image = pixels(227, 227, 3)
    expected = image.transpose(2, 0, 1)[::-1] - MEAN.astype(np.float32)
    np.testing.assert_array_equal(preprocess(image, resize="antialias"), expected)


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (np.full((9, 9), 0.5), "0..1"),
        (np.linspace(-0.07, 1.06, 81).reshape(9, 9), "0..1"),
        (np.eye(9, dtype=np.uint8), "0..1"),
        (np.uint16(pixels(9, 9)), "nearly black"),
        (np.full((9, 9), -20.0), "0..255"),
        (np.zeros((3, 9, 9)), r"\(H, W, 3\)"),
    ],
)
def test_arrays_that_are_not_pixels_are_refused(image, words):
    with pytest.raises(ValueError, match=words):
        preprocess(image)


@pytest.mark.parametrize("box", [(210, 0, 750, 540), (0, 210, 540, 750)])
def test_crop_is_pillows_resize_of_the_central_square(box):
    image = pixels(box[1] + box[3], box[0] + box[2])
    expected = Image.fromarray(np.float32(image)).crop(box).resize((227, 227), Image.BILINEAR)
    np.testing.assert_allclose(grey(image, resize="crop"), expected, atol=1e-3)


@pytest.mark.parametrize("blank", ["200,100,50", "#c86432", (200, 100, 50)])
def test_the_blank_becomes_exactly_0_and_shows_through_transparent_pixels(blank):
    image = np.full((301, 333, 4), (200, 100, 50, 255), np.uint8)
    image[:99] = 9, 9, 9, 0
    assert not preprocess(image, resize="crop", presentation=Presentation(blank)).any()


def test_size_and_offset_place_the_stimulus_on_0():
    image, expected = pixels(31, 31), np.zeros((3, 227, 227))
    expected[:, 98 - 20 : 129 - 20, 98 + 10 : 129 + 10] = image - 128.0
    placed = preprocess(image, presentation=Presentation(128, size=31, offset=(10, 20)))
    np.testing.assert_array_equal(placed, expected)
    whole = pixels(227, 227)
    shifted = preprocess(whole, presentation=Presentation(0, offset=(-5, 0)))[0]
    np.testing.assert_array_equal(shifted, np.pad(whole[:, 5:], [(0, 0), (0, 5)]))
    with pytest.raises(StimulusError, match="largest that fits at this offset is 187"):
        preprocess(image, presentation=Presentation(size=188, offset=(10, 20)))


def test_apertures_are_round():
    hard, soft = (
        preprocess(np.full((9, 9), 100), presentation=Presentation(0, 81, aperture=edge))[0]
        for edge in ("hard", "soft")
    )
    radius = np.hypot(*np.ogrid[-113:114, -113:114]) / 40.5
    np.testing.assert_allclose(hard, 100 * (radius <= 1), atol=1e-3)
    fade = np.cos(np.pi / 2 * np.clip(4 * radius - 3, 0, 1)) ** 2
    np.testing.assert_allclose(soft, 100 * fade, atol=1e-3)


@pytest.mark.parametrize(
    "options",
    [{"blank": b} for b in (300, 0.5, "1,2", "puce", np.nan)]
    + [{"size": 0.8}, {"size": np.nan}, {"offset": (0.5, 0)}, {"aperture": "gaussian"}],
)
def test_impossible_presentations_are_refused(options):
    with pytest.raises(StimulusError, match="expected"):
        Presentation(**options)


@given(st.integers(1, 120), st.integers(1, 120), st.sampled_from([7, 21, 28, 224]))
def test_torchvisions_rule_resizes_the_shorter_side_and_takes_the_centre(height, width, size):
    assume(size < 224 or max(height, width) < 4 * min(height, width))
    image, shorter = pixels(height, width), size * 8 // 7
    rows, columns = (int(shorter * side / min(height, width)) for side in (height, width))
    whole = Image.fromarray(image.astype(np.float32)).resize((columns, rows), Image.BILINEAR)
    top, left = round((rows - size) / 2), round((columns - size) / 2)
    expected = np.asarray(whole)[top : top + size, left : left + size]
    np.testing.assert_allclose(grey(image, size=size, resize="torchvision"), expected, atol=1e-2)


def test_another_mean_is_removed_and_shows_through_transparent_pixels():
    image, mean = Image.new("RGBA", (8, 8), (200, 100, 50, 255)), (10, 20, 30)
    image.paste((255, 255, 255, 0), (0, 0, 8, 4))
    for presentation in None, Presentation(size=8):
        x = preprocess(image, size=8, mean=mean, presentation=presentation)
        np.testing.assert_allclose(x[:, :4], 0, atol=1e-4)
        np.testing.assert_allclose(x[:, -1, 0], [40, 80, 170], atol=1e-4)
    assert to_pixels(x, mean=mean)[[0, -1], 0].tolist() == [[30, 20, 10], [200, 100, 50]]


@pytest.mark.parametrize("mean", [128, (1, 2), "grey", (1, 2, np.nan), None])
def test_a_mean_that_is_no_colour_is_refused(mean):
    with pytest.raises(InputError, match="three numbers"):
        preprocess(pixels(4, 4), mean=mean)


@given(st.integers(1, 70), st.integers(1, 70), st.integers(1, 40), st.sampled_from(RESIZE_RULES))
def test_each_colour_is_resized_alone_and_alike_from_bytes_and_floats(height, width, size, rule):
    image, options = pixels(height, width, 3) | 2, {"size": size, "resize": rule, "mean": (0, 0, 0)}
    alone = [preprocess(np.float32(image[..., c]), **options)[1] for c in (2, 1, 0)]
    np.testing.assert_array_equal(preprocess(image, **options), alone)
