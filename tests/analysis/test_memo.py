import numpy as np
import pytest
import xarray as xr
from hypothesis import assume, given
from hypothesis import strategies as st
from PIL import Image
from scipy import stats

import stimuli
from analysis import memo
from tests.support import table


def test_a_hundred_sets_agree_with_the_independent_trial():
    result = memo.MemoExperiment().measure()
    means, control = memo.set_means(result), memo.set_means(result, 1)
    np.testing.assert_allclose(means[:, 0], 1)
    # (ours, the trial's mean, its SD, its number of sets), to three standard errors.
    for ours, mean, sd, sets in (
        (means[:, 1], 0.41, 0.31, 100),
        (means[:, 2], -0.04, 0.33, 100),
        (control[:, 0], 0.48, 0.28, 30),
        (control[:, 1], 0.69, 0.15, 30),
        (control[:, 2], 0.19, 0.29, 30),
        (memo.in_order(means), 0.83, 0.38, 100),
    ):
        assert abs(ours.mean() - mean) < 3 * np.sqrt(sd**2 / sets + ours.var() / 100)


def test_sigma_leaves_the_correlations_alone():
    narrow, wide = (memo.MemoExperiment(sets=1, sigma=sigma).measure() for sigma in (0.001, 3))
    assert (narrow["response"] == 0).any()  # it underflows, and distance does not
    np.testing.assert_array_equal(narrow["rho"], wide["rho"])


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=3, max_size=16))
def test_spearman_is_scipys_and_ignores_rounding(points):
    a, b = np.array(points, float).T
    assume(a.std() and b.std())
    jitter = np.random.default_rng(0).normal(0, 1e-9, len(a))
    assert memo.spearman(a + jitter, b - jitter, 1e-6) == pytest.approx(
        stats.spearmanr(a, b).statistic
    )


def test_the_same_experiment_on_a_layer_of_the_network(cli, small_file):
    options = "hmax", "--model", "alexnet", "--weights", small_file, "--sets", 2
    assert "needs --layer" in cli(*options, status=1)
    assert "1 to 20 afferents" in cli(*options, "--layer", "fc6", status=1)
    cli(*options, "--layer", "fc6", "--afferents", 10)
    rows = table("results/hmax-correlations.csv")
    assert len(rows) == 2 * 4 * 3 and all(-1 <= float(row["rho"]) <= 1 for row in rows)
    assert xr.load_dataset("results/hmax.nc")["response"].min() > 1e-10


def test_the_users_silhouettes(cli, tmp_path):
    for number, tile in enumerate(stimuli.random_tiles(0)):
        Image.fromarray(tile.repeat(2, 0).repeat(2, 1)).save(tmp_path / f"${number}.png")
    cli("hmax", "--shapes", ".", "--out", ".")
    assert "Already done" in cli("hmax", "--shapes", ".", "--out", ".")
    expected = memo.MemoExperiment(sets=1).measure()["rho"]
    np.testing.assert_array_equal(xr.load_dataset("hmax.nc")["rho"], expected)


@pytest.mark.parametrize(
    ("image", "words"),
    [(None, "no images"), (np.ones((40, 40)), "b.png: blank"), (np.eye(9), "b.png: too small")],
)
def test_bad_silhouettes_are_named(cli, tmp_path, image, words):
    for name, values in {"a.png": np.tri(40), "b.png": image}.items() if image is not None else ():
        Image.fromarray(np.uint8(255 * values)).save(tmp_path / name)
    assert words in cli("hmax", "--shapes", tmp_path, status=1)
