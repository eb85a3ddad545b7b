"""The memo's figures, against its captions."""

import numpy as np
import pytest

import stimuli
from analysis.memo import MemoExperiment, figures
from analysis.memo.experiment import EXPERIMENT
from tests.analysis import made_up
from tests.analysis.made_up import Held, bars, both_ways, lines, points, ticks

#: The memo's Figure 1b, row by row: what is reversed in each panel.
LAYOUT = [
    [], ["mirror"], ["contrast"], ["contrast", "mirror"],
    ["figure-ground"], ["mirror", "figure-ground"], ["contrast", "figure-ground"],
    ["contrast", "mirror", "figure-ground"],
]  # fmt: skip
#: What each reversal adds to the third unit's response, which starts at its shape's number.
ADDED = {"contrast": 1000, "mirror": 100, "figure-ground": 10}


@pytest.fixture(scope="module")
def result():
    found = made_up.memo([[1, 0.5, -0.2], [1, 0.1, 0.4], [np.nan] * 3])
    labels = stimuli.figure_ground_displays(found["tile"].values).labels
    found["response"][0, 2] = (
        labels["shape"] + 1 + sum(n * labels[name] for name, n in ADDED.items())
    )
    found["rho"][0, 0, 2], found["rho"][0, 0, 3] = (
        found["rho"][0, 0, 2] + 0.25,
        found["rho"][0, 0, 3] - 0.25,
    )
    found["rho"][:, 1] = [0.5, 0.75, 0.25]
    found["sweep_rho"][:, :, 0] = 4 * np.arange(12).reshape(4, 3)
    found["sweep_response"][0] = -3 * np.arange(15).reshape(5, 1, 3)
    return found


def reversals(axes):
    return (
        [] if axes.get_title() == "original" else axes.get_title().replace("\n", " ").split(" + ")
    )


@both_ways
def test_figure_1_reverses_the_first_shape_as_each_title_says(result, opened):
    axes = figures.displays(opened(result)).axes
    assert [a.get_title() for a in axes[:4]] == list("abcd")
    np.testing.assert_array_equal([a.images[0].get_array() for a in axes[:4]], result["tile"])
    assert list(map(reversals, axes[4:])) == LAYOUT
    for panel, names in zip(axes[4:], LAYOUT, strict=True):
        tile = result["tile"].values[0] ^ ("figure-ground" in names)
        frame = np.pad(np.fliplr(tile) if "mirror" in names else tile, 32) ^ ("contrast" in names)
        np.testing.assert_array_equal(panel.images[0].get_array(), 128 * frame)


@both_ways
def test_figure_2_lays_out_the_third_units_responses_as_figure_1b(result, opened):
    axes = figures.unit_responses(opened(result)).axes
    assert list(map(reversals, axes)) == LAYOUT and axes[0].get_ylabel().endswith("shape 3")
    for panel, names in zip(axes, LAYOUT, strict=True):
        added = sum(ADDED[name] for name in names)
        assert list(bars(panel).values()) == [[shape + added for shape in (1, 2, 3, 4)]]


@both_ways
def test_figure_3_has_the_reversed_stimulus_along_y(result, opened):
    axes = figures.correlation_plots(opened(result)).axes
    assert [a.get_title() for a in axes] == [
        "Contrast: ρ = 1.27",
        "Mirror: ρ = 0.77",
        "Figure-ground: ρ = 0.07",
    ]
    for panel, added in zip(axes, ADDED.values(), strict=True):
        (pairs,) = points(panel).values()
        assert [y - x for x, y in pairs] == [added] * 16 and len({x for x, _ in pairs}) == 16


@both_ways
def test_the_distribution_is_over_the_sets_that_have_a_value(result, opened):
    figure = figures.distribution(opened(result))
    assert figure.legends[0].get_title().get_text() == "1 of 3 sets are in the memo's order"
    for axes, title, means, published in zip(
        figure.axes,
        ["Contrast\n1.00 ± 0.00", "Mirror\n0.30 ± 0.20", "Figure-ground\n0.10 ± 0.30"],
        [[1, 1], [0.1, 0.5], [-0.2, 0.4]],
        [1, 0.73, 0.36],
        strict=True,
    ):
        assert axes.get_title() == f"{title} (memo: {published})"
        assert (
            lines(axes) == {"the memo's value": [0, 1]}
            and axes.lines[0].get_xdata()[0] == published
        )
        centres = [
            bar.get_center()[0] for bar in axes.patches for _ in range(int(bar.get_height()))
        ]
        assert centres == pytest.approx(means)


@both_ways
def test_the_controls(result, opened):
    forms, afferents, sigmas = figures.controls(opened(result)).axes
    assert bars(forms) == {
        "contrast S1": pytest.approx([1, 0.3, 0.1]),
        "1999 S1": [0.5, 0.75, 0.25],
    }
    centres = np.reshape([bar.get_center()[0] for bar in forms.patches], (2, 3))
    assert centres.mean(axis=0) == pytest.approx(forms.get_xticks())
    assert ticks(forms) == ["contrast", "mirror", "figure-\nground"]
    whiskers = np.array(forms.collections[0].get_segments())[..., 1]
    assert np.diff(whiskers).ravel() / 2 == pytest.approx([0, 0.2, 0.3])
    assert lines(afferents) == {
        "contrast": [0, 3, 6, 9],
        "mirror": [1, 4, 7, 10],
        "figure-ground": [2, 5, 8, 11],
    }
    assert lines(sigmas)["mirror"] == [-1, -4, -7, -10, -13]
    assert (afferents.get_xlabel(), ticks(afferents)) == ("Afferents", ["10", "25", "50", "96"])
    assert (sigmas.get_xlabel(), ticks(sigmas)) == (
        "Tuning width, σ",
        ["0.1", "0.2", "0.4", "0.8", "1.6"],
    )


def test_the_captions_say_what_was_run(result):
    specs = list(EXPERIMENT.figures(result, Held()))
    assert [spec.draw.func for spec in specs] == [
        figures.displays, figures.unit_responses, figures.correlation_plots, figures.distribution,
        figures.controls,
    ]  # fmt: skip
    assert "Random contours of seed 0" in specs[0].caption and "1999 S1" in specs[-1].caption
    first, *_, last = EXPERIMENT.figures(made_up.memo([[1, 1, 1]], ["fc6"], shapes="0123"), Held())
    assert first.caption == "The user's silhouettes." and "S1" not in last.caption
    forms = last.draw().axes[0]
    assert list(bars(forms)) == ["fc6"] and "S1" not in forms.get_title("left")


def test_with_two_shapes_the_second_unit_is_shown(result):
    two = result.isel(unit=[0, 1], shape=[0, 1], display=slice(16))
    assert figures.unit_responses(two).axes[0].get_ylabel().endswith("shape 2")


@pytest.mark.filterwarnings("error")
def test_a_silent_layer_is_drawn_and_reported_as_having_no_correlation():
    class Silent:
        layers, input_size = ("off",), 64

        def record(self, batch, layers):
            return {"off": np.zeros((len(batch), 50))}

    result = MemoExperiment(Silent(), "off", sets=2).measure()
    _, line, left_out = EXPERIMENT.summary(result, Held())
    assert "mirror nan" in line and "24 correlations are left out" in left_out
    *_, distribution, _ = [spec.draw() for spec in EXPERIMENT.figures(result, Held())]
    assert distribution.axes[0].get_title() == "Contrast\nno ρ (memo: 1)"
