"""Which units respond to colour, and what is drawn and said of them."""

import numpy as np
import pytest

from alexnet_np import InputError
from analysis.colour import figures, recoveries
from analysis.colour.experiment import EXPERIMENT
from analysis.results.units import in_layer
from tests.analysis import made_up
from tests.analysis.made_up import Held, bars, both_ways, put, texts, ticks

#: A unit's response to a blank, its least and largest to grey, its largest to colour, and then
#: whether grey only suppresses it and whether it responds to colour.
UNITS = [
    (0, -100, 9, 51, True, True),
    (0, -100, 9, 49, True, False),
    (0, -100, 11, 500, False, False),
    (50, -50, 55, 101, True, True),
    (50, -50, 55, 99, True, False),
    (-80, -180, -75, -1, True, False),  # lifted far enough, but not above 0
    (-80, -180, -60, 500, False, False),
    (0, -1e-4, 0, 5, False, False),  # silent but for rounding
]
BLANK, LEAST, LARGEST, IN_COLOUR, SUPPRESSED, RESPONDS = map(list, zip(*UNITS, strict=True))


@pytest.fixture(scope="module")
def grey():
    found = put(
        made_up.blur({"conv2": 8, "conv3": 2}), "conv2", blank=BLANK, minimum=BLANK, maximum=BLANK
    )
    put(found, "conv2", at={"size": 155, "blur": 2}, minimum=LEAST)
    return put(found, "conv2", at={"size": 155, "blur": 8}, maximum=LARGEST)


@pytest.fixture(scope="module")
def coloured():
    found = made_up.blur(
        {"conv1": 2, "conv2": 8}, [31, 155, 200], colours=["red on mean", "blue on mean"]
    )
    put(found, "conv2", maximum=-999)
    return put(
        found, "conv2", at={"size": 155, "colour": "blue on mean", "blur": 4}, maximum=IN_COLOUR
    )


def test_the_rules_are_relative_to_a_blank_field(grey, coloured):
    every = recoveries(grey, coloured)
    assert list(every) == [(31, "conv2"), (155, "conv2")]
    assert {name: values.tolist() for name, values in every[155, "conv2"].items()} == {
        "suppressed": SUPPRESSED,
        "responds": RESPONDS,
        "best_colour": ["blue on mean"] * 8,
        "colour_maximum": IN_COLOUR,
        "grey_maximum": LARGEST,
        "suppression": [100] * 7 + [1e-4],
    }


@both_ways
def test_the_figure(grey, coloured, opened):
    small, large = figures.colour_recovery(opened(grey), opened(coloured)).axes
    assert bars(large) == {
        "only suppressed by grey": [5 / 8],
        "of those, excited by colour": [2 / 8],
    }
    assert (large.get_title(), ticks(large), texts(large)) == ("Size 155", ["Conv2"], ["2/5"])
    assert texts(small) == ["0/0"]


def test_the_figure_needs_the_same_units_and_a_shared_size(grey, coloured):
    with pytest.raises(InputError, match="share a size"):
        figures.colour_recovery(grey, coloured.sel(size=[200]))
    with pytest.raises(InputError, match="one model"):
        figures.colour_recovery(grey.assign_attrs(weights_sha256=made_up.OTHER), coloured)


def test_the_report_needs_the_grey_study(grey, coloured):
    said = "conv2, size 155: grey shapes only suppress 5 units, and 2 of them respond to colour."
    assert list(EXPERIMENT.findings(coloured, Held(blur=grey)))[1] == said
    assert list(EXPERIMENT.summary(coloured, Held(blur=grey)))[1].strip() == said
    (spec,) = EXPERIMENT.figures(coloured, Held(blur=grey))
    assert texts(spec.draw().axes[1]) == ["2/5"]
    assert "by a tenth" in spec.caption and "by half" in spec.caption
    for method in EXPERIMENT.findings, EXPERIMENT.figures, EXPERIMENT.columns:
        assert not list(method(coloured, Held()))


def test_the_atlas(grey, coloured):
    layer = in_layer(coloured, "conv2")
    columns = EXPERIMENT.columns(layer, Held(blur=grey))
    assert {c.name: c.values.tolist() for c in columns if c.condition == ("shape size", 155)} == {
        "grey_only_suppresses": SUPPRESSED,
        "responds_to_colour": RESPONDS,
        "best_colour": ["blue on mean"] * 8,
        "colour_maximum": IN_COLOUR,
    }
    (panel,) = EXPERIMENT.panels(layer, Held())
    (curve,) = panel.parts
    assert curve.ticks == ["red on mean", "blue on mean"]
    assert [line.label for line in curve.lines] == ["size 31", "size 155", "size 200"]
    np.testing.assert_array_equal(curve.lines[1].values, np.c_[[-999] * 8, IN_COLOUR])
