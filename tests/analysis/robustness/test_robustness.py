import numpy as np
import pytest

import alexnet_np
import analysis
import stimuli
from analysis.blur import selectivity
from analysis.robustness import RobustnessStudy, figures
from analysis.robustness.claims import sublayer_claims
from analysis.robustness.study import later_sublayers
from analysis.running.placement import centre_of
from tests.analysis import made_up
from tests.support import table
from tests.weights.test_control import deep


@pytest.fixture(scope="module")
def found(trained):
    return RobustnessStudy(trained, ["conv2"]).measure()


@pytest.mark.parametrize(
    ("variant", "size", "shift", "sign", "layer"),
    [
        ("original", 31, 0, 1, "conv2"),
        ("a pixel up and left", 31, -1, 1, "conv2"),
        ("10% smaller", 28, 0, 1, "conv2"),
        ("10% larger", 34, 0, 1, "conv2"),
        ("reversed polarity", 31, 0, -1, "conv2"),
        ("rectified", 31, 0, 1, "relu2"),
        ("normalised", 31, 0, 1, "norm2"),
    ],
)
def test_each_variant_is_the_study_that_its_name_says(
    found, trained, variant, size, shift, sign, layer
):
    shown = (np.roll(sign * stimuli.shapes(size, b), (shift, shift), (1, 2)) for b in stimuli.BLURS)
    responses = np.array([trained.record(batch, layer)[layer] for batch in shown], float)
    assert centre_of(trained, layer) == 113
    expected = selectivity(responses.min(axis=1), responses.mean(axis=1), responses.max(axis=1))
    at = found.sel(variant=variant)
    assert at["measured"].all()
    for name in "lax", "strict":
        np.testing.assert_array_equal(at[name], getattr(expected, name))


def test_sublayers_follow_the_graph(small):
    assert later_sublayers(small, "conv2") == {
        "rectified": "relu2", "pooled": "pool2", "normalised": "norm2"
    }  # fmt: skip
    assert later_sublayers(small, "fc8") == {}
    assert later_sublayers(deep(residual=True, blocks=2), "sum1") == {"rectified": "out1"}


def test_the_figure_counts_kept_and_new_units(found):
    before, after = (found["lax"].sel(variant=x).values for x in ("original", "reversed polarity"))
    lax = figures.units_kept(found).axes[0]
    assert lax.get_yticklabels()[4].get_text() == "reversed polarity"
    assert made_up.texts(lax)[4] == f"{(before & after).sum()} (+{(after & ~before).sum()})"
    assert lax.images[0].get_array()[4, 0] == pytest.approx(100 * (before & after).sum() / 28)


@pytest.mark.parametrize(
    ("lax", "verdict"),
    [
        (range(10), "reproduces"),
        (range(4, 23), "reproduces"),
        (range(5, 15), "differs"),
        (range(20), "differs"),
    ],
)
def test_the_claim_of_similar_sublayers(found, lax, verdict):
    result = found.copy(deep=True)
    for name in "lax", "strict":
        result[name][:] = np.arange(256) < 10
    result["lax"].loc[{"variant": "pooled"}] = np.isin(np.arange(256), lax)
    assert made_up.verdicts(sublayer_claims(result)) == [verdict, *["not run"] * 3]
    other = result.assign_attrs(weights_sha256=made_up.OTHER)
    assert made_up.verdicts(sublayer_claims(other)) == ["not run"] * 4


def test_the_command_leaves_out_sublayers_that_a_layer_lacks(cli, small_file):
    cli("robustness", "--weights", small_file, "--layers", "conv3", "--size", 12)
    variants = [row["variant"] for row in table("results/robustness.csv")]
    assert variants[-2:] == ["rectified", "pooled"] and len(variants) == 8
    assert len(table("results/robustness-units.csv")) == 8 * 6
    assert analysis.load("results/robustness.nc").sel(layer="conv3", unit=2)["measured"].sum() == 8


def test_shapes_that_would_not_fit_are_refused(small):
    with pytest.raises(alexnet_np.InputError, match="size 205 do not fit when 10% larger"):
        RobustnessStudy(small, ["conv2"], 205)
