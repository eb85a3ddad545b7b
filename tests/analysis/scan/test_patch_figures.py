"""Which picture and which number stand where, in a scan's figures and in the atlas."""

import numpy as np
import pytest
from PIL import Image

import stimuli
from alexnet_np import InputError
from analysis.results.units import in_layer
from analysis.scan import figures
from analysis.scan.experiment import EXPERIMENT
from analysis.scan.patches import Illustrator
from analysis.scan.search import Scan
from tests.analysis import made_up
from tests.analysis.made_up import Held, both_ways, put

LEVELS = 10, 70, 190, 250


@pytest.fixture(scope="module")
def scan(small, tmp_path_factory):
    """Of plain images. Unit 5's top ones are set to be 250 and 190, and its bottom 10 and 70."""
    folder = tmp_path_factory.mktemp("plain")
    for level in LEVELS:
        Image.new("L", (227, 227), level).save(folder / f"{level:03}.png")
    found = Scan(small, stimuli.open_images([str(folder)]), ["conv2", "fc6"], top=2).measure()
    for layer in "conv2", "fc6":
        put(found, layer, 5, image=[[3, 2], [0, 1]], response=[[9, 8], [-7, -6]])
    return put(found, "conv2", 5, row=13, col=10, top=88, left=64, bottom=139, right=115)


@both_ways
def test_the_rows_are_top_patches_their_deconvs_bottom_deconvs_and_bottom_patches(scan, opened):
    _, axes = figures.example_patches(opened(scan), [0, 5], ranks=2, first_letter="D").axes
    assert (axes.get_title("left"), axes.get_title()) == ("E", "Conv2 #5")
    labels = [
        label.get_text().replace("\n", " ") for label in axes.figure.axes[0].get_yticklabels()
    ]
    assert labels == [
        "Excitatory patches",
        "Deconv of above",
        "Deconv of below",
        "Suppressive patches",
    ]
    mosaic = np.asarray(axes.images[0].get_array())
    tiles = np.array([[mosaic[y : y + 51, x : x + 51] for x in (0, 54)] for y in range(0, 216, 54)])
    assert tiles[[0, 3]].mean(axis=(2, 3, 4)).tolist() == [[250, 190], [10, 70]]
    np.testing.assert_array_equal(tiles[1:3], Illustrator(scan).pictures("conv2", 5).deconvs)
    assert (tiles[1] != tiles[2]).any()


def test_a_whole_figure_has_each_units_curve_above_its_own_patches(scan):
    study = made_up.blur({"conv2": 12}, sha256=scan.attrs["weights_sha256"])
    put(study, "conv2", 5, {"size": 31}, mean=np.arange(7))
    axes = figures.tuning_and_patches(study, scan, [0, 5], ranks=2).axes
    assert [panel.get_title("left").strip() for panel in axes] == list("ABCD")
    assert [panel.get_title().split("\n")[0] for panel in axes] == ["Conv2 #0", "Conv2 #5"] * 2
    assert made_up.lines(axes[1])["mean"] == list(range(7))
    (alone,) = figures.example_patches(scan, [5], ranks=2).axes
    np.testing.assert_array_equal(axes[3].images[0].get_array(), alone.images[0].get_array())
    with pytest.raises(InputError, match="one model"):
        figures.tuning_and_patches(made_up.blur({"conv2": 12}), scan, [5])


@pytest.mark.parametrize(
    ("layer", "unit", "words"),
    [
        ("fc6", 0, "no patches"),
        ("conv3", 0, "no layer"),
        ("conv2", 12, "0 to 11"),
        ("conv2", -1, "-1"),
    ],
)
def test_a_unit_without_patches_is_refused(scan, layer, unit, words):
    with pytest.raises(InputError, match=words):
        figures.example_patches(scan, [unit], layer)


def test_the_report_draws_the_papers_units_with_the_papers_number_of_patches():
    scan = made_up.scan({"conv2": 256}, images=1200)
    second, sixth = EXPERIMENT.figures(scan, Held(scan=scan))
    assert second.title.startswith("Figure 2.") and sixth.title.startswith("Figure 6.")
    assert "1,200 images" in second.caption
    assert (second.draw.args[1], second.draw.keywords) == (
        (118, 19, 164),
        {"ranks": 4, "first_letter": "D"},
    )
    assert (sixth.draw.args[1], sixth.draw.keywords) == (
        (115, 203),
        {"ranks": 5, "first_letter": "C"},
    )


def test_the_atlas_of_a_unit_with_a_map(scan):
    layer, results = in_layer(scan, "conv2"), Held(scan=scan)
    assert {c.name: c.values[5] for c in EXPERIMENT.columns(layer, results)} == {
        "maximum": 9,
        "minimum": -7,
    }
    for panel, heading, levels, responses, deconvs in zip(
        EXPERIMENT.panels(layer, results),
        ["Most excitatory patches, of 51 pixels", "Most suppressive patches, of 51 pixels"],
        [[250, 190], [10, 70]],
        [["9", "8"], ["-7", "-6"]],
        Illustrator(scan).pictures("conv2", 5).deconvs,
        strict=True,
    ):
        patch, deconv, image, response, file = panel.parts[0].rows
        drawn = patch.picture_set.draw(5)
        assert panel.heading == heading and response.values[5].tolist() == responses
        assert file.values[5].tolist() == [f"{level:03}.png" for level in levels]
        for row, side in (patch, 51), (image, 227):
            assert drawn[row.band].shape == (2, side, side, 3)
            assert drawn[row.band].mean(axis=(1, 2, 3)).tolist() == levels
        np.testing.assert_array_equal(drawn[deconv.band], deconvs)
        np.testing.assert_allclose(227 * image.boxes[5], [[88, 64, 139, 115]] * 2)
        assert list(patch.picture_set.usual) == list(range(12))


def test_units_without_a_map_are_drawn_if_they_are_lax_at_any_size(scan):
    study = made_up.blur({"conv2": 12, "fc6": 20})
    for layer, unit, size in ("fc6", 3, 31), ("fc6", 8, 155), ("conv2", 1, 31):
        put(study, layer, unit, {"size": size}, lax=True)
    for results, usual in (Held(scan=scan, blur=study), [3, 8]), (Held(scan=scan), []):
        top, _ = EXPERIMENT.panels(in_layer(scan, "fc6"), results)
        assert top.heading == "Most excitatory images" and top.picture_sets()[0].usual == usual


def test_the_summary(scan):
    (line,) = EXPERIMENT.summary(scan, Held())
    assert line.startswith("Scanned 4 images for 32 units, ")
