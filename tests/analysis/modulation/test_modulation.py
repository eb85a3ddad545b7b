import numpy as np
import pytest
import xarray as xr
from scipy import stats

import alexnet_np
from analysis.curvature import apc
from analysis.curvature.descriptors import from_outlines
from analysis.modulation import claims, modulation
from analysis.modulation.joint import joint_fit, shape_terms
from analysis.modulation.measures import BETAS
from analysis.results.netcdf import load
from analysis.results.provenance import Provenance
from analysis.results.units import neuroids
from stimuli import shape_set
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


def test_a_unit_with_no_preferred_shape_or_no_effect_of_blur_has_no_index():
    found = modulation([np.ones((4, 9)) * BETA, np.ones((4, 9)) * np.arange(4)[:, None]])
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


def test_claims_are_judged_on_caffenet_alone_against_v4s_interval():
    interval = stats.binomtest(11, 65).proportion_ci()
    assert pytest.approx(tuple(interval), abs=5e-4) == claims.V4_INTERVAL
    kinds = np.where(np.r_[:100, :100] < np.repeat([20, 30], 100), "intermediate peak", "other")
    values = {
        "blur_tuning": kinds,
        **dict.fromkeys(["modulation_index", "joint_error", "joint_wins"], np.ones(200)),
    }
    result = xr.Dataset(
        {name: (("size", "neuroid"), [own]) for name, own in values.items()},
        {"size": [31], **neuroids({"conv2": 100, "conv3": 100})},
        Provenance({"weights_sha256": FILES["caffenet"][1]}, {"weights": "made up"}).attributes(),
    )
    judged = [(claim.measured, claim.verdict) for claim in claims.v4_claims(result)]
    assert judged[:3] == [("20%", "reproduces"), ("30%", "differs"), ("", "not run")]
    others = claims.v4_claims(result.assign_attrs(weights_sha256="0" * 64))
    assert {claim.verdict for claim in others} == {"not run"}


@pytest.mark.slow
def test_the_command(cli, small, small_file):
    command = "modulation", "--weights", small_file, "--size", 20, "--layers", "conv1", "pool5"
    assert "V4 (65 cells)" in cli(*command)
    result = load("results/modulation.nc").sel(size=20)
    for layer, centre in ("conv1", 113), ("pool5", 129):
        shown = shape_set(20, [0.05, 3.2], centre=centre)[:]
        blank = small.record(np.zeros((1, 227, 227), "f"), layer)[layer][0, 2]
        sharp, blurred = small.record(shown, layer)[layer][:, 2].reshape(2, 362) - blank
        found = result["preferred"].sel(layer=layer, unit=2, beta=0.32)
        assert float(found) == pytest.approx(blurred[sharp > sharp.mean()].mean(), rel=1e-4)
    units, shares = table("results/modulation-units.csv"), table("results/modulation-shares.csv")
    kinds = [row["blur_tuning"] for row in units if row["layer"] == "conv1"]
    for row in shares[:5]:
        assert float(row["share"]) == kinds.count(row["kind"]) / 8
    assert [round(65 * float(row["v4_share"])) for row in shares[:6]] == [11, 5, 7, 42, 0, 53]
    cli("show", "results", "conv1:2")
    cli("report", "results")
