from types import SimpleNamespace

import numpy as np
import pytest

import stimuli
import weights
from alexnet_np import InputError
from analysis import blur
from analysis.blur import claims
from analysis.blur.experiment import EXPERIMENT
from analysis.blur.options import CommandOptions
from analysis.blur.study import unit_table
from tests.analysis import made_up
from tests.support import Showing, table


@pytest.mark.slow
def test_conv2_of_the_real_network_gives_the_published_trial(trained_results):
    rows = [
        r
        for r in table(trained_results / "blur-units.csv")
        if (r["size"], r["layer"]) == ("31", "conv2")
    ]
    b_max = [int(row["b_max"]) for row in rows]
    lax, strict = (
        [int(r["unit"]) for r in rows if r[name] == "True"] for name in ("lax", "strict")
    )
    assert (b_max.count(0), sum(0 < b < 32 for b in b_max), b_max.count(32)) == (159, 72, 25)
    assert len(lax) == 28 and {27, 41, 80, 99, 103} <= set(lax) and not {115, 203} & set(lax)
    assert strict == [6, 58, 77, 81, 118, 119]
    assert sorted(lax, key=lambda unit: -float(rows[unit]["above_sharp"]))[:3] == [118, 58, 6]
    assert [round(float(rows[118][f"max_b{b}"])) for b in stimuli.BLURS] == [
        -79,
        32,
        159,
        247,
        228,
        100,
        13,
    ]
    assert [round(float(rows[41][name]), 1) for name in ("mean_b4", "max_b0")] == [106.6, 106.6]


@pytest.mark.slow
def test_the_claims_say_what_differs_and_what_was_not_run(trained_results):
    rows = table(trained_results / "blur-claims.csv")
    differing = {
        row["claim"]: (row["paper"], row["measured"]) for row in rows if row["verdict"] == "differs"
    }
    assert differing.pop("conv2, size 31: strict units") == ("7", "6")
    assert list(differing) == ["conv2, size 31: unit 41 is strict"]
    assert all((row["verdict"] == "not run") != row["claim"].startswith("conv2") for row in rows)


@pytest.mark.slow
def test_the_deep_claims_are_judged_for_the_whole_model_and_for_no_other(untrained):
    layers = untrained.main_layers[1:]
    result = blur.BlurStudy(untrained, layers).measure()
    assert {claim.verdict for claim in claims.blur_claims(result)} == {"not run"}
    # Passed off as the official file, with the paper's FC8 count planted.
    result.attrs["weights_sha256"] = weights.FILES["caffenet"][1]
    result["strict"].values[1, -1000:] = np.arange(1000) < 36
    found = {claim.claim: claim for claim in claims.blur_claims(result)}
    assert "not run" not in {claim.verdict for claim in found.values()}
    assert found["fc8, size 155: strict units"].verdict == "reproduces"
    assert found["fc8, size 155: named units that are strict"][3:5] == ("29", "differs")


class Photometer:
    """A model that is only the protocol: two pixels of the image."""

    layers, input_size = ("pixels",), 227

    def record(self, batch, layers):
        return {"pixels": batch[:, 113, [113, 125]]}


def test_the_statistics_are_those_of_the_responses():
    result = blur.BlurStudy(Photometer(), ["pixels"], [31]).measure().sel(size=31, blur=4)
    responses = stimuli.shapes(31, 4)[:, 113, [113, 125]]
    for name, reduce in {
        "minimum": np.min,
        "mean": np.mean,
        "maximum": np.max,
        "best_shape": np.argmax,
        "worst_shape": np.argmin,
    }.items():
        np.testing.assert_allclose(result[name], reduce(responses, axis=0), rtol=1e-5)


class TwoScales:
    """The same two pixels in two layers, of which one is far larger, and both rest at 5."""

    layers, input_size = ("faint", "vast"), 227

    def record(self, batch, layers):
        outside = batch[:, 113, [113, 140]]
        return {"faint": outside + 5, "vast": 1e9 * outside + 5}


@pytest.fixture(scope="module")
def two_scales():
    return blur.BlurStudy(TwoScales(), TwoScales.layers, [31, 9]).measure()


def test_a_tie_is_relative_to_its_own_layer(two_scales):
    # Only blur carries light to a pixel beyond every shape.
    b_max = two_scales["b_max"].sel(size=31).values
    assert b_max[0] == b_max[2] == 0 and b_max[1] == b_max[3] > 0
    assert two_scales["blank"].values.tolist() == [5] * 4


def test_each_size_keeps_its_own_responses(two_scales):
    assert two_scales["size"].values.tolist() == [9, 31]
    expected = stimuli.shapes(9, 8)[:, 113, 113].max() + 5
    assert two_scales["maximum"].sel(size=9, blur=8)[0] == pytest.approx(expected)
    made_up.assert_same_layout(made_up.blur({"a": 1}), two_scales)


def test_the_table_names_each_statistic(two_scales):
    small, large = unit_table(two_scales)
    assert (small["size"], large["size"]) == (9, 31)
    for column, name, level in (
        ("min_b2", "minimum", 2),
        ("mean_b8", "mean", 8),
        ("max_b32", "maximum", 32),
    ):
        np.testing.assert_allclose(large[column], two_scales[name].sel(size=31, blur=level), 1e-6)


def test_a_model_of_another_size_gets_the_shapes_in_its_own_frame():
    model = Photometer()
    model.input_size = 128
    assert Showing.of(blur.BlurStudy(model, ["pixels"], [31]).blocks[0]).stimuli[0].shape == (
        128,
        128,
    )
    with pytest.raises(stimuli.StimulusError, match="120 is the largest"):
        blur.BlurStudy(model, ["pixels"])


def test_a_unit_that_gives_nan_is_named():
    class Broken(Photometer):
        def record(self, batch, layers):
            return {"pixels": batch[:, 113, [113, 125]] * [1, np.nan]}

    with pytest.raises(InputError, match="nan for pixels:1"):
        blur.BlurStudy(Broken(), ["pixels"], [31]).measure()


def test_the_default_study_is_the_papers(untrained):
    (study,) = EXPERIMENT.jobs(CommandOptions(), SimpleNamespace(network=untrained))
    assert (study.layers, study.provenance.settings["sizes"]) == (list(made_up.UNITS), [31, 155])
    # Pospisil et al. (2018), Figure 2.
    assert study.provenance.about["fields"] == {
        "conv2": 51,
        "conv3": 99,
        "conv4": 131,
        "conv5": 163,
    }
