import numpy as np
import pytest
import xarray as xr
from scipy import stats

import alexnet_np
from analysis.curvature import apc
from analysis.curvature.descriptors import from_outlines
from analysis.modulation import ModulationStudy, claims, modulation
from analysis.modulation.experiment import EXPERIMENT
from analysis.modulation.joint import joint_fit, shape_terms
from analysis.modulation.measures import BETAS
from analysis.results.netcdf import load
from analysis.results.provenance import Provenance
from analysis.results.units import neuroids
from stimuli import shape_set
from tests.analysis.made_up import Held
from tests.support import table
from weights import FILES

BETA = np.array(BETAS)


def with_curve(change, betas=BETA):
    """Two preferred shapes that follow the curve on average, and two that do otherwise."""
    own = 10 + change(betas) - change(betas[0])
    return [own + betas, own + 2 - betas, 1 + 50 * betas**2, 2 - betas]


def test_polynomials_give_their_own_integral_and_extremum():
    curves = [
        np.polynomial.Polynomial.fromroots([0.005, 0.495, 0.795]),  # a peak at 0.2
        np.polynomial.Polynomial([0, 1]),
        -np.polynomial.Polynomial.fromroots([0.005, 0.495, 0.795]),
        np.polynomial.Polynomial([0, 0, -3]),
    ]
    found = modulation([with_curve(curve) for curve in curves])
    integrals = [(c - c(0.005)).integ(lbnd=0.005)(0.64) for c in curves]
    np.testing.assert_allclose(found.modulation_index, integrals)
    np.testing.assert_allclose(found.extremal_beta, [0.2, 0.64, 0.2, 0.64], atol=0.005)
    assert found.blur_tuning.tolist() == [
        "intermediate peak", "high-blur peak", "intermediate trough", "high-blur trough",
    ]  # fmt: skip


def test_blurs_beyond_the_studys_are_not_counted():
    betas = np.array([0, 0.25, 0.5, 1, 2])
    found = modulation([with_curve(lambda beta: beta * (1 - beta), betas)], betas)
    assert found.modulation_index == pytest.approx([0.64**2 / 2 - 0.64**3 / 3])
    assert found.extremal_beta == pytest.approx([0.5])


def test_a_unit_that_no_sharp_shape_drives_is_measured_on_all_shapes():
    found = modulation([np.outer([1, 2, 3, 6], BETA - BETA[0])])
    assert found.blur_tuning.tolist() == ["high-blur peak"]
    assert found.modulation_index == pytest.approx([3 * 0.635**2 / 2])


def test_a_unit_with_no_effect_of_blur_has_no_index():
    found = modulation([np.zeros((4, 9)), np.ones((4, 9)) * np.arange(4)[:, None]])
    assert np.isnan(found.modulation_index).all() and set(found.blur_tuning) == {"other"}
    with pytest.raises(alexnet_np.InputError, match="rise"):
        modulation(np.ones((1, 4, 3)), [0, 0.2, 0.1])


def test_the_joint_model_is_recovered_and_nothing_leaks():
    predictions, shapes = apc.predictions(from_outlines()), np.arange(0, 362, 6)
    term = predictions[45_000, shapes, None]
    responses = np.full((3, 362, 9), np.nan)
    responses[0, shapes] = (5 + 40 * term) * np.exp(-((np.log(BETA / 0.16) / 1.4) ** 2))
    responses[1:, shapes] = np.random.default_rng(0).normal(10, 1, (len(shapes), 9))
    held_out = shapes[apc.folds_of(shapes) == 2]
    responses[2, held_out] += 30 * predictions[20_000, held_out, None]
    found = joint_fit(responses, BETA, shape_terms(responses.mean(axis=2)), predictions)
    assert (found.beta_peak[0], found.beta_sd[0]) == pytest.approx((0.16, 1.4))
    assert found.joint_error[0] < 0.1 * found.shape_error[0]
    assert found.shape_error[1] > np.nanstd(responses[1])
    np.testing.assert_allclose(found.fitted[1, held_out], found.fitted[2, held_out])


def made_up_study(percent, sha256=FILES["caffenet"][1], rectified=True):
    kinds = np.where(np.arange(100) < percent, "intermediate peak", "other")
    ones = dict.fromkeys(["modulation_index", "joint_error", "joint_wins"], np.ones(100))
    settings = {"weights_sha256": sha256, "rectified": rectified}
    return xr.Dataset(
        {name: (("size", "neuroid"), [x]) for name, x in (ones | {"blur_tuning": kinds}).items()},
        {"size": [31], **neuroids({"conv2": 100})},
        Provenance(settings, {"weights": "made up"}).attributes(),
    )


def made_up_controls(percentages):
    each = [EXPERIMENT.population(made_up_study(percent)) for percent in percentages]
    return xr.concat(each, "seed").expand_dims(kind=["layer"])


@pytest.mark.parametrize(
    ("percent", "controls", "verdict", "reason"),
    [
        (20, [2] * 19 + [20], "reproduces", ""),
        (8, [2] * 20, "differs", ""),
        (29, [], "differs", ""),
        (20, [2] * 18 + [20, 9], "not judged", "2 of 20 layer controls do"),
        (20, [2] * 19, "not judged", "run --controls 20"),
        (20, [], "not judged", "run --controls 20"),
    ],
)
def test_a_share_like_v4s_counts_only_if_random_filters_lack_it(percent, controls, verdict, reason):
    held = {"modulation-controls": made_up_controls(controls)} if controls else {}
    claim, deeper, *_ = claims.v4_claims(Held(modulation=made_up_study(percent), **held))
    assert (claim.measured, claim.verdict, deeper.verdict) == (f"{percent}%", verdict, "not run")
    assert reason in claim.reason and bool(reason) == bool(claim.reason)


def test_only_caffenets_rectified_responses_are_judged_against_v4s_interval():
    interval = stats.binomtest(11, 65).proportion_ci()
    assert pytest.approx(tuple(interval), abs=5e-4) == claims.V4_INTERVAL
    assert (
        "signed" in claims.v4_claims(Held(modulation=made_up_study(2, rectified=False)))[0].reason
    )
    others = claims.v4_claims(Held(modulation=made_up_study(20, "0" * 64)))
    assert {claim.verdict for claim in others} == {"not run"}


def test_the_controls_stand_beside_the_shares():
    result = made_up_study(20)
    for held, row in (
        ({"modulation-controls": made_up_controls([2, 6])}, "conv2, layer 4% 0% 0% 0% 96% 100%"),
        ({"untrained/modulation": made_up_study(7)}, "conv2, untrained 7% 0% 0% 0% 93% 100%"),
    ):
        assert list(EXPERIMENT.summary(result, Held(**held)))[-2].split() == row.split()


def test_released_suppression_is_no_peak():
    class Suppressed:
        """Sharp edges hold its unit below 0, and blur lets it rise towards 0."""

        layers, input_size = ["out"], 48

        def record(self, batch, layers):
            return {"out": -(np.diff(batch) ** 2).sum(axis=(1, 2))[:, None]}

    result = ModulationStudy(Suppressed(), sizes=[21]).measure()
    assert result["blur_tuning"].item() == "other" and np.isnan(result["modulation_index"].item())


@pytest.mark.slow
def test_the_command(cli, small, small_file):
    command = "modulation", "--weights", small_file, "--size", 20, "--layers", "conv1", "pool5"
    assert "V4 (65 cells)" in cli(*command)
    result = load("results/modulation.nc").sel(size=20)
    for layer, centre in ("conv1", 113), ("pool5", 129):
        shown = shape_set(20, [0.05, 3.2], centre=centre)[:]
        blank = small.record(np.zeros((1, 227, 227), "f"), layer)[layer][0, 2].clip(0)
        sharp, blurred = small.record(shown, layer)[layer][:, 2].reshape(2, 362).clip(0) - blank
        found = result["preferred"].sel(layer=layer, unit=2, beta=0.32)
        assert float(found) == pytest.approx(blurred[sharp > sharp.mean()].mean(), rel=1e-4)
    units, shares = table("results/modulation-units.csv"), table("results/modulation-shares.csv")
    rows = [row for row in units if row["layer"] == "conv1" and row["modulation_index"] != "nan"]
    measured = [row["blur_tuning"] for row in rows]
    for row in shares[:5]:
        assert float(row["share"]) == measured.count(row["kind"]) / len(measured)
    assert [round(65 * float(row["v4_share"])) for row in shares[:6]] == [11, 5, 7, 42, 0, 53]
    cli("show", "results", "conv1:2")
    cli("report", "results")
