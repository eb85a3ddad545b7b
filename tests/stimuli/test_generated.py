import pickle

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import stimuli
from stimuli.pasupathy import outline
from tests import naive
from tests.support import table


def test_the_shapes_have_the_simulators_pixels():
    small = stimuli.shapes(size=31, blur=0)
    assert (small.shape, small.dtype, set(np.unique(small))) == (
        (362, 227, 227),
        np.float32,
        {0, 128},
    )
    assert ((small[1] > 0).sum(), (small > 0).sum()) == (769, 137_330)
    assert (stimuli.shape_set(155)[1] > 0).sum() == 18_181


@pytest.mark.parametrize(("sd", "radius"), [(1, 4), (2, 7), (4, 13), (8, 25), (16, 49), (32, 98)])
@pytest.mark.parametrize("size", [31, 215])
def test_blur_matches_the_naive_version(size, sd, radius):
    sharp, blurred = stimuli.shape_set(size, [0, sd])[[200, 562]]
    np.testing.assert_allclose(blurred, naive.blur(sharp, sd, radius), atol=2e-4)


def test_shapes_are_labelled_and_turn_anticlockwise():
    shown = stimuli.shape_set(61)
    labels = [
        [shown.labels[name][i] for name in ("blur", "shape", "rotation")] for i in (2, 4, 2533)
    ]
    assert labels == [[0, 3, 0], [0, 3, 90], [32, 51, 315]]
    assert shown[2][113 - 25, 113] == shown[4][113, 113 - 25] == 128  # its tip is up, then left


def test_coloured_shapes_are_bgr():
    image = stimuli.shape_set(31, [0], foreground=(100, 0, -50), background=(1, 2, 3))[1]
    assert (image[:, 113, 113].tolist(), image[:, 0, 0].tolist()) == ([-50, 0, 100], [3, 2, 1])


@pytest.mark.parametrize(("size", "blur"), [(0, 0), (2000, 0), (31, -1), (31, np.nan)])
def test_impossible_shapes_are_refused(size, blur):
    with pytest.raises(ValueError, match="expected"):
        stimuli.shapes(size, blur)


def test_shapes_too_large_for_the_frame_are_refused_naming_the_largest_that_fits():
    def reach(size):
        return max(abs(np.floor(outline(i, size, 100) + 0.5)).max() for i in range(362))

    assert reach(215) == 113 < reach(216)
    with pytest.raises(stimuli.StimulusError, match="215 is the largest"):
        stimuli.shape_set(216)


@pytest.mark.parametrize(
    ("shown", "words"),
    [
        (stimuli.shape_set(31, foreground=(9, 0, -9)), "2,534 stimuli; size 31, blur (7 values)"),
        (stimuli.boundary_set(textures=3, seed=5), "texture (3 values), kind (6 values)"),
        (stimuli.figure_ground_displays(stimuli.random_tiles(1), 100), "32 stimuli; shape (4"),
    ],
)
def test_built_in_sets_describe_themselves_and_can_be_pickled(shown, words):
    copy = pickle.loads(pickle.dumps(shown))
    assert words in repr(shown) == repr(copy)
    some = slice(1, None, len(shown) // 7)
    assert copy[some].tobytes() == shown[some].tobytes()


def test_the_three_reversals():
    tiles = stimuli.random_tiles(0)
    assert tiles[:, :, 0].all() and not tiles[:, :, -1].any()
    assert abs(tiles.sum(axis=2) - 32).max() == 16
    original, figure_ground, mirror, _, contrast = stimuli.figure_ground_displays(tiles)[8:13]
    np.testing.assert_array_equal(original, np.pad(tiles[1], 32) * 128)
    # The tile keeps its shades, and its dark right part is now the figure, on a white ground.
    np.testing.assert_array_equal(figure_ground, np.pad(tiles[1], 32, constant_values=1) * 128)
    np.testing.assert_array_equal(mirror, original[:, ::-1])
    np.testing.assert_array_equal(contrast, 128 - original)


def test_silhouettes_are_the_same_in_either_polarity_and_at_any_scale(tmp_path):
    disc, split = np.hypot(*np.ogrid[-32:32, -32:32]) < 20, stimuli.random_tiles(0)[0]
    for number, image in enumerate([disc, ~disc.repeat(3, 0).repeat(3, 1), split, ~split]):
        Image.fromarray(np.uint8(40 + 150 * image)).save(tmp_path / f"{number}.png")
    np.testing.assert_array_equal(stimuli.read_silhouettes(tmp_path)[1], [disc, disc, split, split])


def test_a_boundary_is_matched_in_mean_and_contrast_and_sharp_where_it_says():
    shown = stimuli.boundary_set(51, directions=4, blurs=[0.08], offsets=[0], textures=2)
    assert shown.labels["direction"][:4].tolist() == [0, 90, 180, 270]
    right, up = (image[88:139, 88:139] for image in shown[:2])
    for sharp, blurred in (right[:, 26:], right[:, :26]), (up[:25], up[25:]):
        np.testing.assert_allclose(
            [sharp.mean(), blurred.mean(), sharp.std(), blurred.std()], [0, 0, 50, 50], atol=1e-3
        )
        assert np.diff(sharp).std() > 4 * np.diff(blurred).std()
    np.testing.assert_array_equal(shown[len(shown) // 2], -shown[0])
    edge = shown[int((shown.labels["kind"] == "contrast edge").argmax())][88:139, 88:139]
    assert edge[:, 26:].std() / edge[:, :26].std() == pytest.approx(3, rel=1e-4)


@pytest.mark.parametrize(("bits", "colour"), [(8, None), (16, None), (8, (130, -110, 20))])
def test_an_exported_set_reads_back_and_nothing_clips(tmp_path, bits, colour):
    whole = stimuli.shape_set(31, [0, 4], foreground=colour)
    few = stimuli.StimulusSet({"name": np.array(["=a", "b"])}, lambda i: whole[i * 363 + 1])
    mapping = stimuli.export(few, tmp_path / "set", bits=bits)
    assert Image.open(tmp_path / "set" / "0.png").getpixel((0, 0)) in (
        128,
        128 * 257,
        (128, 128, 128),
    )
    assert table(tmp_path / "set" / "stimuli.csv")[0] == {
        "file": "0.png",
        "name": "'=a",
        "grey_at_zero": "128",
        "value_at_white": "130" if colour else "128",
    }
    for index, expected in enumerate(few[:]):
        picture, _ = stimuli.open_images(tmp_path / "set").picture(index)
        assert picture.is_input
        assert abs(
            np.moveaxis(picture.values, 2, 0)[::-1] - expected
        ).max() <= 0.5 / mapping.gain / (2**bits // 255) + np.spacing(np.float32(255))
    with pytest.raises(ValueError, match="not an empty folder"):
        stimuli.export(few, tmp_path / "set")


@pytest.mark.parametrize(("frame", "centre"), [(227, None), (224, 96), (224, 119), (64, 5)])
def test_shapes_of_the_largest_size_just_fit_around_their_centre(frame, centre):
    size = stimuli.pasupathy.largest_size(frame, centre)
    placed = stimuli.shape_set(size, [0], frame=frame, centre=centre)[:]
    roomy = stimuli.shape_set(size, [0], frame=301)[:]
    start = 150 - (centre or 113)
    np.testing.assert_array_equal(placed, roomy[:, start : start + frame, start : start + frame])
    assert placed.sum(dtype=float) == roomy.sum(dtype=float)
    assert placed[:, [0, 1, -2, -1]].any()
    with pytest.raises(stimuli.StimulusError, match=f"{size} is the largest"):
        stimuli.shape_set(size + 1, frame=frame, centre=centre)


def test_every_boundarys_line_has_a_seam_between_two_sharp_textures():
    shown = stimuli.boundary_set(101, directions=4, blurs=[0.05], offsets=[0.1], textures=1)
    kind, direction, offset = (shown.labels[name] for name in ("kind", "direction", "offset"))
    seams = np.flatnonzero(kind == "seam")
    lines = [(0, -10.1), (90, -10.1), (0, 10.1), (90, 10.1)]
    np.testing.assert_allclose(np.c_[direction[seams], offset[seams]], lines)
    sharp, seam = (shown[int(n)][63:164, 63:164] for n in ((kind == "sharp").argmax(), seams[2]))
    for side, likeness in (np.s_[:, 61:], 1), (np.s_[:, :61], 0):
        assert np.corrcoef(sharp[side].flat, seam[side].flat)[0, 1] == pytest.approx(
            likeness, abs=0.1
        )
        assert (seam[side].mean(), seam[side].std()) == pytest.approx((0, 50), abs=0.01)
        assert np.diff(seam[side]).std() == pytest.approx(np.diff(sharp).std(), rel=0.1)


@pytest.mark.parametrize("size", [1, 3, 7, 12, 100])
def test_a_shape_is_its_outline_and_all_that_a_flood_from_outside_leaves(size):
    for index, image in enumerate(stimuli.shape_set(size, [0], frame=111)[:]):
        x, y = np.floor(outline(index, size, max(4, size // 2)) + 0.5).astype(int).T
        edge = np.zeros((111, 111), bool)
        edge[55 - y, 55 + x] = True
        assert np.array_equal(image > 0, ndimage.binary_fill_holes(edge)), index


def test_shapes_by_likeness_differ_less_from_their_neighbours():
    shapes, order = stimuli.shapes(31)[181:271], stimuli.pasupathy.by_likeness(range(181, 271))
    assert sorted(order) == list(range(90))
    assert abs(np.diff(shapes[order], axis=0)).sum() < abs(np.diff(shapes, axis=0)).sum() / 2


def test_a_texture_has_the_same_bits_in_a_crop_and_in_any_batch():
    design = {"directions": 8, "textures": 2, "frame": 64, "centre": 30}
    whole, crop = (stimuli.boundary_set(31, **design, crop=c) for c in (None, range(20, 50)))
    some = np.random.default_rng(0).permutation(len(whole))
    assert crop[some].tobytes() == whole[:][some, 20:50, 20:50].tobytes()
    with pytest.raises(stimuli.StimulusError, match="crop"):
        stimuli.boundary_set(31, **design, crop=range(20, 65))
