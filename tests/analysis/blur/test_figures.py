"""What the blur study draws, prints and gives to the atlas."""

import numpy as np
import pytest
from matplotlib.colors import to_hex

import stimuli
from alexnet_np import InputError
from analysis.blur import figures
from analysis.blur.experiment import EXPERIMENT
from analysis.report.palette import FAINT, INK, RED
from analysis.results.provenance import provenance_of
from analysis.results.units import in_layer
from tests.analysis import made_up
from tests.analysis.made_up import Held, bars, both_ways, colours, lines, points, put, ticks

SMALL, LARGE = {"size": 31}, {"size": 155}
LOW, MEAN, HIGH = [-3, -2, -9, 0, 1, 1, 0], [0, 1, 2, 5, 3, 2, 1], [2, 3, 4, 8, 6, 3, 2]


@pytest.fixture(scope="module")
def result():
    found = made_up.blur({"conv2": 8, "conv3": 4, "fc6": 2})
    put(found, "conv2", [1, 2, 4, 6], SMALL, lax=True, b_max=[4, 4, 1, 16])
    put(found, "conv2", [1, 2, 4, 6], SMALL, above_sharp=[5, 7, 1, 3], above_blurriest=[4, 2, 9, 6])
    put(found, "conv2", 7, SMALL, b_max=32, above_sharp=99)
    put(found, "conv2", 1, SMALL, strict=True, minimum=LOW, mean=MEAN, maximum=HIGH)
    put(
        found,
        "conv2",
        1,
        SMALL,
        best_shape=[9, 9, 9, 1, 9, 9, 9],
        worst_shape=[9, 9, 3, 9, 9, 9, 9],
    )
    put(found, "conv3", 3, SMALL, lax=True, b_max=2, above_sharp=2, above_blurriest=1)
    return put(found, "conv3", [0, 1, 2], LARGE, lax=True, strict=[True, True, False], b_max=8)


def test_figure_1_shows_51_shapes_8_rotations_and_7_blurs_at_the_studys_sizes():
    spec, *_ = EXPERIMENT.figures(made_up.blur({"conv2": 1}, (21, 61, 121)), Held())
    shapes, rotations, small, large = spec.draw().axes
    assert (len(shapes.patches), len(rotations.patches)) == (51, 8)
    assert ticks(large) == ["b = 0", "b = 1", "b = 2", "b = 4", "b = 8", "b = 16", "b = 32"]
    for axes, size, side, pitch in (small, 21, 128, 130), (large, 121, 227, 230):
        strip = axes.images[0].get_array()
        tiles = [strip[:, pitch * place : pitch * place + side] for place in range(7)]
        shown, middle = stimuli.shape_set(size), slice(113 - side // 2, 113 - side // 2 + side)
        upright = np.flatnonzero((shown.labels["shape"] == 24) & (shown.labels["rotation"] == 0))
        np.testing.assert_array_equal(tiles, shown[upright][:, middle, middle])
        assert axes.get_ylabel().startswith(f"Size {size}\n{side} ")


@both_ways
def test_figure_2_shows_the_range_and_mean_of_the_units_asked_for(result, opened):
    lax, strict, neither = figures.example_units(opened(result), [2, 1, 7]).axes
    assert strict.get_title() == "Conv2 #1\n$b_{max}$ = 4, strict criterion"
    assert lax.get_title() == "Conv2 #2\n$b_{max}$ = 4, lax criterion"
    assert neither.get_title() == "Conv2 #7\n$b_{max}$ = 32"
    assert lines(strict)["mean"] == MEAN and lines(lax)["mean"] == [0] * 7
    assert np.array(strict.collections[0].get_segments())[..., 1].T.tolist() == [LOW, HIGH]
    assert ticks(strict) == ["0", "1", "2", "4", "8", "16", "32"]
    (deeper,) = figures.example_units(result, [3], "Conv3").axes
    assert deeper.get_title() == "Conv3 #3\n$b_{max}$ = 2, lax criterion"


@pytest.mark.parametrize(
    ("units", "layer", "words"),
    [
        ([8], "conv2", "0 to 7"),
        ([-1], "conv2", "-1"),
        ([], "conv2", "got none"),
        ([0], "fc8", "no layer"),
    ],
)
def test_a_unit_that_is_not_there_is_refused(result, units, layer, words):
    with pytest.raises(InputError, match=words):
        figures.example_units(result, units, layer)


@both_ways
def test_figure_3_shows_the_fraction_with_each_b_max(result, opened):
    conv2, conv3, fc6 = figures.b_max_histograms(opened(result)).axes
    assert list(bars(conv2).values()) == [[n / 8 for n in (3, 1, 0, 2, 0, 1, 1)]]
    assert list(bars(conv3).values()) == [[0.75, 0, 0.25, 0, 0, 0, 0]]
    assert ticks(conv2) == ["0", "1", "2", "4", "8", "16", "32"]
    assert (fc6.get_title(), conv2.get_ylabel()) == ("FC6\n2 units", "Fraction of units\n(size 31)")


@both_ways
def test_figure_4_shows_each_criterion_at_each_size(result, opened):
    fields, small, large = figures.criteria_by_layer(opened(result)).axes
    assert bars(small) == {"lax": [0.5, 0.25, 0], "strict": [0.125, 0, 0]}
    assert bars(large) == {"lax": [0, 0.75, 0], "strict": [0, 0.5, 0]}
    assert [to_hex(group[0].get_facecolor()) for group in small.containers] == [FAINT, INK]
    assert (large.get_title(), ticks(large)) == ("Size 155", ["Conv2", "Conv3", "FC6"])
    assert small.get_ylim() == large.get_ylim() and small.get_ylim()[1] > 0.75
    behind, before, *squares = fields.patches
    widths = [np.ptp(shape.get_xy()[:, 0]) for shape in (behind, before)]
    assert widths[0] / widths[1] == pytest.approx(155 / 31)
    assert [square.get_bbox().bounds for square in squares] == [
        (-25.5, -25.5, 51, 51),
        (-49.5, -49.5, 99, 99),
    ]
    names = {label.get_text(): label.get_position()[1] for label in fields.get_yticklabels()}
    assert names == {"Conv2, 51": 25.5, "Conv3, 99": -49.5}  # each level with its own edge


@both_ways
def test_figure_5_has_the_height_above_b_0_along_x_and_above_b_32_along_y(result, opened):
    conv2, conv3 = figures.peak_amplitudes(opened(result)).axes
    assert points(conv2) == {"lax": [[7, 2], [1, 9], [3, 6]], "strict": [[5, 4]]}
    assert points(conv3) == {"lax": [[2, 1]]}
    assert conv2.get_xlabel().endswith("b = 0") and conv2.get_ylabel().endswith("b = 32")
    assert [colours(scatter) for scatter in conv2.collections] == [[INK], [RED]]
    assert conv2.get_title() == "Conv2, size 31\n4 lax, 1 strict"


def test_figure_5_numbers_the_papers_units_in_its_own_study_and_else_the_three_rightmost():
    def numbered(sha256, size):
        study = made_up.blur({"conv2": 256, "conv3": 384}, [size], sha256)
        for layer, units in ("conv2", [0, 1, 2, 41, 118]), ("conv3", [48, 118]):
            heights = 500 - np.array(units)
            put(study, layer, units, lax=True, above_sharp=heights, above_blurriest=heights / 2)
        figure = figures.peak_amplitudes(study)
        return [{text.get_text(): text.xy for text in axes.texts} for axes in figure.axes]

    conv2, conv3 = numbered(made_up.CAFFENET, 31)
    assert (conv2, list(conv3)) == ({"118": (382, 191), "41": (459, 229.5)}, ["48"])
    for other in numbered(made_up.OTHER, 31), numbered(made_up.CAFFENET, 61):
        assert list(map(list, other)) == [["0", "1", "2"], ["48", "118"]]


def test_the_report_draws_the_papers_example_units(result):
    full = made_up.blur({"conv2": 256})
    specs = {
        spec.name.removeprefix("blur-figure-"): spec for spec in EXPERIMENT.figures(full, Held())
    }
    assert list(specs) == ["1", "2", "3", "4", "5", "6"]
    for name, units in ("2", (118, 19, 164)), ("6", (115, 203)):
        headings = [axes.get_title().split("\n")[0] for axes in specs[name].draw().axes]
        assert headings == [f"Conv2 #{unit}" for unit in units]
        assert "362 shapes" in specs[name].caption and "other weights" not in specs[name].caption
    for name, heading in (
        ("3", "Conv2\n256 units"),
        ("4", "Size 155"),
        ("5", "Conv2, size 31\n0 lax, 0 strict"),
    ):
        assert specs[name].title.startswith(f"Figure {name}.")
        assert specs[name].draw().axes[-1].get_title() == heading
    assert "51 shapes" in specs["1"].caption and "362" in specs["1"].caption
    assert "7 blurs" in specs["1"].caption and "paper discusses" in specs["5"].caption
    assert "b = 0 and b = 32" in specs["4"].caption
    other = made_up.blur({"conv2": 256}, sha256=made_up.OTHER)
    assert "other weights" in list(EXPERIMENT.figures(other, Held()))[1].caption
    assert len(list(EXPERIMENT.figures(result, Held()))) == 4


def test_the_summary_and_the_shares(result):
    heading, *layers = EXPERIMENT.summary(result, Held())
    assert heading == "Blur study, trained CaffeNet:"
    assert (
        " ".join(layers[1].split())
        == "conv3 4 units size 31: 1 lax, 0 strict size 155: 3 lax, 2 strict"
    )
    shares = EXPERIMENT.shares(in_layer(result, "conv3"))
    assert {name: np.flatnonzero(meets).tolist() for name, meets in shares.items()} == {
        "lax, size 31": [3],
        "strict, size 31": [],
        "lax, size 155": [0, 1, 2],
        "strict, size 155": [0, 1],
    }
    assert EXPERIMENT.describe(provenance_of(result)) == "conv2, conv3, fc6; sizes 31, 155"


def test_the_atlas_columns(result):
    columns = list(EXPERIMENT.columns(in_layer(result, "conv2"), Held()))
    small = {c.name: c.values[1] for c in columns if c.condition == ("shape size", 31)}
    large = {c.name: c.values[1] for c in columns if c.condition == ("shape size", 155)}
    assert small == {
        "b_max": 4, "lax": True, "strict": True, "above_sharp": 5, "above_blurriest": 4,
        "shape_maximum": 8, "dynamic_range": 13, "b_range": 2,
    }  # fmt: skip
    assert large == dict.fromkeys(small, 0)
    assert columns[0].choices["intermediate"] == [1, 2, 4, 8, 16] and columns[0].choices["32"] == [
        32
    ]


def test_the_atlas_shows_the_best_and_the_worst_shape(result):
    (panel,) = EXPERIMENT.panels(in_layer(result, "conv2"), Held())
    small, strip, large, _ = panel.parts
    assert [values[1].tolist() for values in (*small.span[1:], small.lines[0].values)] == [
        LOW,
        HIGH,
        MEAN,
    ]
    assert large.title[1] == "size 155: best blur 0"
    icons, blurs, names = strip.rows
    assert blurs.values[1].tolist() == ["best: b = 4", "worst: b = 2"]
    # The two circles have one rotation each.
    assert names.values[1].tolist() == ["shape 2 at 0°", "shape 3 at 45°"]
    labels = stimuli.shape_set(31).labels
    assert [labels[name][icons.keys[1]].tolist() for name in ("blur", "shape")] == [[4, 2], [2, 3]]
    circle = icons.draw(1)  # sharp, and 31 pixels across in a window of 41
    assert (circle > 127).mean() == pytest.approx(np.pi / 4 * (31 / 41) ** 2, rel=0.1)
    assert (circle.max(), circle[0, 0]) == (255, 0)
