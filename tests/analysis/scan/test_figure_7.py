"""Shapes against natural images: the ratio, the paper's claims of it, and its figure."""

import numpy as np
import pytest

from alexnet_np import InputError
from analysis.report.palette import GREEN, INK
from analysis.scan.claims import efficacy_claims as all_claims
from analysis.scan.efficacy import efficacy
from analysis.scan.experiment import EXPERIMENT
from analysis.scan.figures import shapes_against_images
from tests.analysis import made_up
from tests.analysis.made_up import Held, both_ways, lines, put, ticks, verdicts

UNITS = {"conv2": 4, "fc7": 4, "fc8": 4}
#: Per cent of the response to images, at sizes 31 and 155. The paper: above 33, and below 10.
THE_PAPERS = {"conv2": (34, 40), "fc7": (5, 9), "fc8": (8, 2)}


def shapes(sizes=(31, 155), sha256=made_up.CAFFENET, **percentages):
    """Conv2's second half is driven a quarter as well as its first."""
    result = made_up.blur(UNITS, sizes, sha256)
    for layer, at_each_size in (THE_PAPERS | percentages).items():
        for size, percentage in zip(sizes, at_each_size, strict=False):
            scale = np.array([1.5, 0.5, 0.25, 0.25] if layer == "conv2" else [2, 1, 1, 0])
            put(result, layer, at={"size": size, "blur": 4}, maximum=percentage * scale)
    return result


def images(**settings):
    """Each half's mean maximum is 100, so a ratio of means is not a mean of ratios."""
    result = made_up.scan(UNITS, **settings)
    for layer in UNITS:
        put(result, layer, at={"kind": "top", "rank": 1}, response=[50, 150, 80, 120])
        put(result, layer, at={"kind": "top", "rank": 2}, response=7)
    return result


def efficacy_claims(blur, scan):
    """Those on the three levels."""
    return all_claims(blur, scan)[:3]


def deep_claims(percentages):
    """The claims on the halves and on depth, from each layer's two halves at both sizes."""
    units = dict.fromkeys(["conv2", "conv3", "conv4", "conv5", "fc6", "fc7", "fc8"], 2)
    blur, scan = made_up.blur(units), made_up.scan(units)
    for layer, halves in zip(units, percentages, strict=True):
        for size in 31, 155:
            put(blur, layer, at={"size": size, "blur": 4}, maximum=np.array(halves))
        put(scan, layer, at={"kind": "top", "rank": 1}, response=100)
    return all_claims(blur, scan)[3:]


def test_achromatic_units_lie_above_chromatic_ones_and_the_ratio_falls():
    falling = [(40, 20), (30, 15), (20, 21), (18, 9), (12, 12), (6, 6), (7, 7)]
    found = deep_claims(falling)
    assert verdicts(found) == ["reproduces", "reproduces", "differs", "reproduces", "reproduces"]
    assert found[2].measured.startswith("20%, 21% at size 31; ")
    level, arched = [(20, 10)] * 7, [(10, 9), (20, 9), (30, 9), (40, 9), (20, 20), (9, 9), (8, 8)]
    for wrong in falling[::-1], level, arched:
        assert deep_claims(wrong)[-1].verdict == "differs"


def test_efficacy_is_a_ratio_of_mean_maxima():
    assert efficacy(shapes(), images(), 155) == {
        "conv2": {"first half": 0.4, "second half": 0.1},
        "fc7": {"all": 0.09},
        "fc8": {"all": 0.02},
    }


@both_ways
def test_the_papers_own_ratios_reproduce(opened):
    found = EXPERIMENT.claims(Held(blur=opened(shapes()), scan=opened(images())))[:3]
    assert [(claim.claim, claim.paper, claim.verdict) for claim in found] == [
        ("conv2: shapes drive achromatic units, against 50,000 images", "above 33%", "reproduces"),
        ("fc7: shapes drive units, against 50,000 images", "below 10%", "reproduces"),
        ("fc8: shapes drive units, against 50,000 images", "below 10%", "reproduces"),
    ]
    assert found[0].measured == "34% at size 31; 40% at size 155; against 50,000 images"


@pytest.mark.parametrize(
    ("layer", "right", "wrong"), [("conv2", 33.1, 33), ("fc7", 9.9, 10), ("fc8", 9.9, 10)]
)
def test_a_claim_differs_when_neither_of_the_papers_sizes_meets_it(layer, right, wrong):
    for either in (right, wrong), (wrong, right):
        assert set(verdicts(efficacy_claims(shapes(**{layer: either}), images()))) == {"reproduces"}
    expected = ["differs" if name == layer else "reproduces" for name in UNITS]
    assert verdicts(efficacy_claims(shapes(**{layer: (wrong, wrong)}), images())) == expected
    with_a_third = shapes((31, 155, 200), **{layer: (wrong, wrong, right)})
    assert verdicts(efficacy_claims(with_a_third, images())) == expected


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [
        ({"images": 45_000}, "reproduces"),
        ({"images": 55_000}, "reproduces"),
        ({"images": 44_999}, "not judged"),
        ({"images": 55_001}, "not judged"),
        ({"interior": True}, "not judged"),
        ({"resize": "caffe"}, "not judged"),
        ({"sha256": made_up.OTHER}, "not run"),
    ],
    ids=str,
)
def test_only_a_scan_like_the_papers_is_judged(settings, verdict):
    assert verdicts(efficacy_claims(shapes(), images(**settings))) == [verdict] * 3


def test_only_a_blur_study_like_the_papers_is_judged():
    for sizes in [31], [155], [31, 100]:
        assert verdicts(efficacy_claims(shapes(sizes), images())) == ["not judged"] * 3
    for pair in (None, images()), (shapes(), None), (shapes(sha256=made_up.OTHER), images()):
        assert verdicts(efficacy_claims(*pair)) == ["not run"] * 3
    found = efficacy_claims(shapes(), images().isel(neuroid=slice(4)))
    assert verdicts(found) == ["reproduces", "not run", "not run"]


@both_ways
def test_the_figure_draws_each_part_of_each_layer(opened):
    small, large = shapes_against_images(opened(shapes()), opened(images(images=1200))).axes
    assert large.get_title() == "Size 155" and small.get_ylabel().endswith("for 1,200 images")
    assert ticks(small) == ["Conv2", "FC7", "FC8"]
    nan = np.nan
    np.testing.assert_equal(
        lines(large),
        {
            "achromatic": [0.4, nan, nan],
            "chromatic": [0.1, nan, nan],
            "all units": [nan, 0.09, 0.02],
        },
    )
    assert lines(small)["all units"][1:] == [0.05, 0.08]
    assert [line.get_color() for line in small.lines[:2]] == [INK, GREEN]  # as in the paper


def test_only_trained_caffenet_has_achromatic_halves():
    figure = shapes_against_images(shapes(sha256=made_up.OTHER), images(sha256=made_up.OTHER))
    assert list(lines(figure.axes[0])) == [
        "first half of the units",
        "second half of the units",
        "all units",
    ]


def test_the_caption_counts_the_images():
    scan = images(images=1200)
    (spec,) = EXPERIMENT.figures(scan, Held(blur=shapes(), scan=scan))
    assert "for 1,200 images" in spec.caption and "the paper used 50,000" in spec.caption
    assert lines(spec.draw().axes[0])["achromatic"][0] == 0.34


def test_results_of_different_units_are_refused():
    with pytest.raises(InputError, match="one model, got trained CaffeNet and made up"):
        shapes_against_images(shapes(), images(sha256=made_up.OTHER))
    with pytest.raises(InputError, match="share a layer"):
        shapes_against_images(shapes(), made_up.scan({"conv1": 4}))
