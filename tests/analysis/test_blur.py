import numpy as np
import pytest
import xarray as xr

import stimuli
import weights
from analysis import blur, claims, colour
from analysis.results import Folder
from tests.support import table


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


def test_the_claims_say_what_differs_and_what_was_not_run(trained_results):
    rows = table(trained_results / "blur-claims.csv")
    differing = {
        row["claim"]: (row["paper"], row["measured"]) for row in rows if row["verdict"] == "differs"
    }
    assert differing.pop("conv2, size 31: strict units") == ("7", "6")
    assert list(differing) == ["conv2, size 31: unit 41 is strict"]
    assert all((row["verdict"] == "not run") != row["claim"].startswith("conv2") for row in rows)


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
    assert found["fc8, size 155: named units that are strict"][2:] == ("29", "differs")


@pytest.mark.parametrize(
    ("maximum", "mean", "expected"),
    [
        ([1, 2, 9, 3, 2, 1, 0], [0, 1, 5, 2, 1, 0, 0], (2, True, True)),
        ([6, 2, 9, 3, 2, 1, 0], [0, 1, 5, 2, 1, 0, 0], (2, True, False)),
        ([6, 2, 9, 3, 2, 1, 6], [0, 1, 5, 2, 1, 0, 5.5], (2, False, False)),
        ([0, 1, 2, 3, 4, 5, 6], [0, 1, 2, 3, 4, 5, 6], (32, False, False)),
        ([0] * 7, [0] * 7, (0, False, False)),
        ([5, 5, 5.0005, 5, 5, 5, 5], [5, 5, 5.0005, 5, 5, 5, 5], (0, False, False)),
        ([5, 9, 9.0005, 3, 2, 1, 0], [0, 5.0005, 8, 2, 1, 0, 0], (1, True, False)),
    ],
    ids=["strict", "lax", "neither", "blurriest", "silent", "flat", "ties"],
)
def test_the_criteria(maximum, mean, expected):
    """Beside a unit that reaches -100, so that differences under 0.001 are ties."""
    maximum, mean = (np.c_[values, [-100] * 7] for values in (maximum, mean))
    assert tuple(field[0] for field in blur.selectivity(mean, mean, maximum)[:3]) == expected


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


def test_colour_excites_unit_164(trained_results):
    folder = Folder(trained_results)
    found = colour.recovery(folder.open("blur"), folder.open("colour"), "conv2", 31)
    assert found["suppressed"][164] and not found["suppressed"][118]
    # The paper calls 164 a colour unit. Colour lifts it past the share that counts as no response.
    assert found["colour_maximum"][164] > colour.NONE * found["suppression"][164]
    assert 0 < found["responds"].sum() <= found["suppressed"].sum()


def test_the_papers_colours_give_the_papers_study(cli, small_file):
    cli(
        "blur",
        "--weights",
        small_file,
        "--size",
        31,
        "--layers",
        "Conv2,pool1",
        "--foreground",
        "shape",
        "--no-figures",
    )
    grey, coloured = (xr.load_dataset(f"results/{name}.nc") for name in ("blur", "colour"))
    assert grey["layer"].values[[0, -1]].tolist() == ["pool1", "conv2"]
    np.testing.assert_allclose(coloured["mean"][0], grey["mean"], atol=1e-2)
    np.testing.assert_allclose(colour.parse("255,0,0"), (132.32, -116.67, -104.01), atol=0.01)
    assert "expected a colour" in cli(
        "blur", "--weights", small_file, "--background", "300,0,0", status=1
    )
