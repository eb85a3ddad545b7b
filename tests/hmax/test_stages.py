"""reference.npz holds outputs of the Poggio lab's C code; see docs/verification.md."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import alexnet_np
import hmax
from tests import naive
from tests.support import pixels

REFERENCE = dict(np.load(Path(__file__).with_name("reference.npz")))


def close(ours, expected):
    assert ours.shape == expected.shape
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-5)


def naive_s1(image, *options):
    return np.array([naive.s1(image, REFERENCE[f"filters_{n}"], *options) for n in range(7, 30, 2)])


def test_filters_match_the_original():
    for size in hmax.SIZES:
        close(hmax.s1_filters(size), REFERENCE[f"filters_{size}"])


@pytest.mark.parametrize("name", REFERENCE["names"])
def test_c1_and_c2_match_the_original(name):
    image = REFERENCE[f"{name}/image"][None]
    close(hmax.c2(image, s1="standard")[0], REFERENCE[f"{name}/c2"])
    close(hmax.c2(image)[0], REFERENCE[f"{name}/c2_centred"])
    for number, band in enumerate(hmax.c1(image, s1="standard")):
        close(band[0], REFERENCE[f"{name}/c1_band{number}"])


@settings(max_examples=12)
@given(
    st.integers(13, 40),
    st.integers(13, 70),
    st.booleans(),
    st.booleans(),
    st.sampled_from([np.uint8, np.int64, np.float32, float]),
)
def test_every_stage_matches_the_naive_version(height, width, contrast, edge, dtype):
    images = pixels(2, height, width).astype(dtype)
    options = {"s1": "contrast" if contrast else "standard", "border": "edge" if edge else "zero"}
    s1 = naive_s1(images[1], contrast, "edge" if edge else "constant")
    close(hmax.s1(images, **options)[1], s1)
    c1 = naive.c1(s1)
    s2 = list(map(naive.s2, c1))
    for ours, expected in zip(
        hmax.c1(images, **options) + hmax.s2(images, **options), c1 + s2, strict=True
    ):
        close(ours[1], expected)
    close(hmax.c2(images, **options)[1], np.max([band.max(axis=(1, 2)) for band in s2], axis=0))


@pytest.mark.parametrize("level", [0, 1, 255, 65535, 0.1, -1e-20, 3e100])
@pytest.mark.parametrize("form", ["contrast", "standard"])
def test_a_flat_patch_gives_exactly_zero(level, form):
    assert not hmax.s1(np.full((1, 20, 33), level), s1=form, border="edge").any()
    assert not hmax.s1(np.full((1, 40, 40), level), s1=form)[..., 14:-14, 14:-14].any()


@pytest.mark.parametrize(("field", "step"), [(254, 1), (65534, 1), (200 / 255, 1 / 255)])
def test_one_grey_level_on_a_bright_field(field, step):
    shape = np.hypot(*np.ogrid[-20:20, -24:24]) < 11
    close(hmax.s1((field + step * shape)[None], border="edge")[0], naive_s1(shape, True, "edge"))


@settings(max_examples=10)
@given(st.floats(-12, -4), st.floats(0, np.pi), st.booleans(), st.integers(0, 1000))
def test_faint_texture_beside_strong_stripes(exponent, frequency, contrast, seed):
    """Across the edges of tiles, and on both sides of the switch to direct filtering."""
    y, x = np.mgrid[:75, :50]
    texture = 10 ** (exponent * y / 75) * np.random.default_rng(seed).random(y.shape)
    image = np.where(x > 35, np.cos(frequency * y), texture).astype(np.float32)
    form, s1 = "contrast" if contrast else "standard", naive_s1(image, contrast)
    close(hmax.s1(image[None], s1=form)[0], s1)
    for ours, expected in zip(hmax.c1(image[None], s1=form), naive.c1(s1), strict=True):
        close(ours[0], expected)


@pytest.mark.parametrize("bits", [np.float32, lambda gabor: np.uint16(30000.5 + 30000 * gabor)])
def test_the_tails_of_a_gabor(bits):
    """Every size is faint somewhere, in a strong column and in a weak one."""
    y, x = np.mgrid[-50:21, -12:25]
    image = bits(np.exp(-(x**2 + y**2) / 72) * np.cos(0.8 * x + 0.3 * y))
    close(hmax.s1(image[None], border="edge")[0], naive_s1(image, True, "edge"))


def test_the_same_bits_in_any_batch_and_on_any_threads():
    images = pixels(5, 150, 70)
    together = hmax.c2(images)
    for count in 1, 3:
        alexnet_np.set_threads(count)
        np.testing.assert_array_equal(hmax.c2(images[3:4])[0], together[3])


@pytest.mark.parametrize(
    ("images", "options", "words"),
    [
        (np.zeros((1, 12, 40)), {}, "at least 13 x 13"),
        (np.zeros((40, 40)), {}, r"\(N, H, W\)"),
        (np.full((1, 20, 20), np.nan), {}, "NaN"),
        (np.zeros((1, 3, 20, 20)), {}, "grey"),
        ([np.zeros((20, 20)), np.zeros((20, 21))], {}, "shapes differ"),
        (np.zeros((1, 20, 20)), {"s1": "gabor"}, "contrast or standard"),
    ],
)
def test_bad_input_says_what_was_expected(images, options, words):
    with pytest.raises(alexnet_np.InputError, match=words):
        hmax.c2(images, **options)


def test_record_gives_the_centre_of_every_stage():
    images, model = pixels(2, 31, 40), hmax.HMAX()
    found = model.record(images, model.layers)
    assert {name: r.shape[1] for name, r in found.items()} == {
        "s1": 48,
        "c1": 16,
        "s2": 1024,
        "c2": 256,
    }
    close(found["s1"][1], naive_s1(images[1], True)[:, :, 15, 20].ravel())


@settings(max_examples=25)
@given(
    st.sampled_from([13, 14, 25, 128, 135, 136, 137, 150]),  # 136 has its centre on a tile's edge
    st.integers(13, 140),
    st.sampled_from(["contrast", "standard"]),
    st.sampled_from(["zero", "edge"]),
)
def test_record_has_the_bits_of_the_centre_of_forward(height, width, form, border):
    images, model = pixels(2, height, width) * np.logspace(0, -5, width), hmax.HMAX(form, border)
    for layer, found in model.record(images, ["s1", "c1", "s2"]).items():
        maps = model.forward(images, layer).values()
        centres = [band[:, :, band.shape[2] // 2, band.shape[3] // 2] for band in maps]
        np.testing.assert_array_equal(found, np.hstack(centres), strict=True)


def test_c2_has_the_same_bits_beside_the_stages_below_it():
    images = pixels(2, 31, 40)
    found = hmax.HMAX().forward(images, ["c2", "c1"])
    np.testing.assert_array_equal(found["c2"], hmax.c2(images), strict=True)


def test_the_centre_of_a_large_photograph_needs_no_maps():
    photograph, model = pixels(1, 3000, 4000), hmax.HMAX()
    # Its centre is this crop's in every band: the margins are multiples of all four strides.
    expected = model.record(photograph[:, 1440:1560, 1920:2080], ["s1", "c1", "s2"])
    alexnet_np.set_threads(1)
    tracemalloc.start()
    found = model.record(photograph, expected)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * 4 * photograph.size  # S1 has 48 maps of floats
    for layer in expected:
        close(found[layer], expected[layer])


def test_a_channel_axis_and_an_empty_batch():
    images, model = pixels(3, 20, 30), hmax.HMAX()
    for respond in model.forward, model.record:
        with_axis, empty = respond(images[:, None], model.layers), respond(images[:0], model.layers)
        for name, found in respond(images, model.layers).items():
            np.testing.assert_array_equal(with_axis[name], found, strict=True)
            assert empty[name].shape == (0, *found.shape[1:])


@pytest.mark.parametrize(
    ("dtype", "exponent"), [(np.float32, 121), (np.float64, 1017), (np.float64, -1030)]
)
@pytest.mark.parametrize("form", ["contrast", "standard"])
def test_no_finite_image_overflows(dtype, exponent, form):
    images, model = (pixels(1, 40, 50) - 127.5).astype(dtype), hmax.HMAX(form)
    images[:, 20:] = np.where(images[:, 20:] > 0, 127.5, -127.5)  # the most energy there can be
    extreme = model.forward(np.ldexp(images, exponent), model.layers)
    for name, expected in model.forward(images, model.layers).items():
        close(extreme[name], expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda: hmax.HMAX("gabor"),
        lambda: hmax.HMAX(input_size=5),
        lambda: hmax.HMAX().select("v4"),
        lambda: hmax.HMAX().select(2),
        lambda: hmax.HMAX().record(np.full((1, 20, 20), np.inf), "c1"),
        lambda: hmax.HMAX().record(np.zeros((20, 20)), "s1"),
        lambda: hmax.s1_filters(8),
        lambda: hmax.ViewTunedUnit([1, np.nan], afferents=1),
        lambda: hmax.ViewTunedUnit(["a", "b"], afferents=1),
        lambda: hmax.ViewTunedUnit([1, 2], afferents=1.5),
        lambda: hmax.ViewTunedUnit([1, 2], afferents=1, sigma=None),
        lambda: hmax.ViewTunedUnit([1, 2], afferents=2)([1, np.nan]),
        lambda: hmax.ViewTunedUnit([1, 2], afferents=2).distance([1, 1e200]),
    ],
)
def test_other_bad_arguments_are_refused_in_our_words(call):
    with pytest.raises(alexnet_np.InputError):
        call()


def test_a_view_tuned_unit_is_a_gaussian_on_its_strongest_afferents():
    preferred, shown = REFERENCE["shape/c2"], REFERENCE["paperclip/c2"]
    strongest = sorted(range(256), key=lambda k: -preferred[k])[:50]
    expected = np.exp(-sum((shown[k] - preferred[k]) ** 2 for k in strongest) / (2 * 0.4**2))
    np.testing.assert_allclose(hmax.ViewTunedUnit(preferred)([preferred, shown]), [1, expected])
    assert hmax.ViewTunedUnit([1, 2, 2, 2], afferents=2).afferents.tolist() == [1, 2]
