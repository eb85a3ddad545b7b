"""What the boundary assay draws, prints and gives to the atlas."""

import numpy as np
import pytest

from analysis.boundary import figures
from analysis.boundary.experiment import EXPERIMENT
from analysis.report.palette import BLUE, RED
from analysis.results.units import in_layer
from tests.analysis import made_up
from tests.analysis.made_up import Held, bars, both_ways, colours, points, put, texts, ticks

CLASSES = ["boundary", "gradient", "blur region", "sharp-preferring", "none"]


@pytest.fixture(scope="module")
def result():
    found = made_up.boundary({"a": 4, "b": 8}, made_up.OTHER, directions=8)
    put(found, "a", index=[1, 3, -2, 2], index_low=[0, 1, -4, 1.5], index_high=[2, 4, -1, 5])
    put(found, "a", **{"class": ["none", "boundary", "gradient", "boundary"]})
    put(found, "b", range(4), **{"class": ["blur region"] + ["sharp-preferring"] * 3})
    # A response is its condition's number, plus 1,000 for each unit.
    found["mean"][:] = np.arange(found.sizes["condition"])[:, None] + 1000 * np.arange(12)
    return put(found, "a", 1, preferred=35)


@both_ways
def test_each_stimulus_is_what_its_title_says(result, opened):
    shown = {
        a.get_title(): a.images[0].get_array()
        for a in figures.stimulus_examples(opened(result)).axes
    }
    assert {picture.shape for picture in shown.values()} == {(51, 51)}

    def sharp_halves(name):
        return [
            abs(np.diff(half, axis=0)).mean() > 20
            for half in (shown[name][:, :25], shown[name][:, 26:])
        ]

    assert sharp_halves("Boundary") == [False, True] and sharp_halves("Opposite") == [True, False]
    assert sharp_halves("Sharp") == [True, True] and sharp_halves("Blurred") == [False, False]
    # The line is the central one, so each half is wholly sharp or wholly blurred.
    alike = [
        np.corrcoef(shown[name][:, 26:].ravel(), shown["Sharp"][:, 26:].ravel())[0, 1]
        for name in ("Boundary", "Opposite")
    ]
    assert alike[0] == pytest.approx(1) and shown["Boundary"][:, 26:].std() == pytest.approx(50)
    assert alike[1] < 0.6
    edge = shown["Contrast edge"]
    assert edge[:, 26:].std() / edge[:, :26].std() == pytest.approx(3, rel=0.01)
    assert shown["Luminance edge"][0, 24:27].tolist() == [-50, 0, 50]
    assert -20 < shown["Gradient"][0, 24] < 0 < shown["Gradient"][0, 26] < 20


@both_ways
def test_units_are_ranked_by_index_with_their_own_intervals(result, opened):
    a, b = figures.ranked_indices(opened(result)).axes
    assert a.lines[0].get_xydata().tolist() == [[1, 3], [2, 2], [3, 1], [4, -2]]
    band = set(map(tuple, a.collections[0].get_paths()[0].vertices.tolist()))
    assert band == {(1, 1), (1, 4), (2, 1.5), (2, 5), (3, 0), (3, 2), (4, -4), (4, -1)}
    assert a.collections[0].get_label() == "95% interval"
    assert made_up.lines(a)["criterion"] == [1, 1]
    assert (b.get_title(), len(b.lines[0].get_xdata())) == ("B", 8)


@both_ways
def test_the_papers_units_are_marked_for_its_weights_alone(opened):
    def ranked(sha256):
        result = put(made_up.boundary({"conv2": 256}, sha256), "conv2", index=np.arange(256))
        return figures.ranked_indices(opened(result)).axes[0]

    axes, named, others = (
        ranked(made_up.CAFFENET),
        [203, 115, 103, 99, 80, 41, 27],
        [164, 118, 77, 58, 19, 6],
    )
    assert points(axes) == {
        "the paper's boundary units": [[256 - unit, unit] for unit in named],
        "the paper's other units": [[256 - unit, unit] for unit in others],
    }
    assert [colours(scatter) for scatter in axes.collections[1:]] == [[RED], [BLUE]]
    assert [(int(t.get_text()), t.xy) for t in axes.texts] == [
        (u, (256 - u, u)) for u in named + others
    ]
    assert not texts(ranked(made_up.OTHER))


@both_ways
def test_the_classes_are_stacked_beside_the_controls(result, opened):
    control = made_up.boundary({"a": 4}, made_up.OTHER)
    own, untrained = figures.class_shares(opened(result), opened(control)).axes
    assert bars(own) == dict(
        zip(CLASSES, [[0.5, 0], [0.25, 0], [0, 0.125], [0, 0.375], [0.25, 0.5]], strict=True)
    )
    assert [bar.get_y() for bar in own.containers[-1]] == [0.75, 0.5]
    assert ticks(own) == ["A", "B"] and not points(own)
    assert (untrained.get_title(), bars(untrained)["none"]) == ("UNTRAINED control, one seed", [1])


def test_the_papers_counts_are_marked_for_its_weights_alone():
    (axes,) = figures.class_shares(made_up.boundary({"conv1": 2, "conv2": 256})).axes
    (marks,) = points(axes).values()
    np.testing.assert_allclose(marks, [[1.44, 0.14], [1.44, 0.14 + 0.06]], atol=0.004)
    assert not points(figures.class_shares(made_up.boundary({"conv2": 256}, made_up.OTHER)).axes[0])


def test_the_report_adds_the_control_where_there_is_one(result):
    *_, classes = EXPERIMENT.figures(result, Held(**{"untrained/boundary": result}))
    assert classes.sources == ["boundary", "untrained/boundary"] and len(classes.draw().axes) == 2
    stimuli, index, classes = EXPERIMENT.figures(result, Held())
    assert [len(spec.draw().axes) for spec in (stimuli, index, classes)] == [8, 2, 1]
    assert "a d' of 1." in classes.caption


def test_the_summary_shares_and_columns(result):
    layer = in_layer(result, "a")
    _, a, _, rule = EXPERIMENT.summary(result, Held())
    assert "calibrated" in rule and "unvalidated" in rule
    assert a == "  a      2 boundary, 1 gradient, 0 blur region, 0 sharp-preferring, 1 none"
    assert EXPERIMENT.shares(layer)["boundary"].tolist() == [False, True, False, True]
    columns = {column.name: column.values for column in EXPERIMENT.columns(layer, Held())}
    assert set(columns) == set(result) - {"preferred", "mean", "sd"}
    assert [columns[name][2] for name in ("class", "index", "index_low")] == ["gradient", -2, -4]


def test_the_atlas_turns_the_best_boundary_beside_its_controls(result):
    (panel,) = EXPERIMENT.panels(in_layer(result, "a"), Held())
    (curve,) = panel.parts
    assert curve.ticks == ["0", "", "90", "", "180", "", "270", ""]
    shown = {
        line.label: result.isel(condition=line.values[1].astype(int) - 1000) for line in curve.lines
    }
    best, around = result.isel(condition=35), list(range(0, 360, 45))
    assert best["blur"] == 0.08
    for label, expected in {
        "boundary": {
            "kind": "boundary",
            "blur": 0.08,
            "offset": best["offset"],
            "direction": around,
        },
        "contrast edge": {"kind": "contrast edge", "direction": around},
        "wholly sharp": {"kind": "sharp"},
        "wholly blurred": {"kind": "blurred", "blur": 0.08},
    }.items():
        assert all((shown[label][name] == value).all() for name, value in expected.items()), label


def test_the_stimuli_share_one_grey_scale(result):
    assert {axes.images[0].get_clim() for axes in figures.stimulus_examples(result).axes} == {
        (-128, 128)
    }
