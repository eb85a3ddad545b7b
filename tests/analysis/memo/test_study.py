import numpy as np
import pytest
import xarray as xr
from PIL import Image
from scipy import stats

import stimuli
from analysis import memo
from analysis.memo.study import correlation_table, in_order, set_means
from tests.analysis import made_up
from tests.support import table


@pytest.mark.slow
def test_a_hundred_sets_agree_with_the_independent_trial():
    result = memo.MemoExperiment().measure()
    means, control = set_means(result), set_means(result, 1)
    np.testing.assert_allclose(means[:, 0], 1)
    # (ours, the trial's mean, its SD, its number of sets), to three standard errors.
    for ours, mean, sd, sets in (
        (means[:, 1], 0.41, 0.31, 100),
        (means[:, 2], -0.04, 0.33, 100),
        (control[:, 0], 0.48, 0.28, 30),
        (control[:, 1], 0.69, 0.15, 30),
        (control[:, 2], 0.19, 0.29, 30),
        (in_order(means), 0.83, 0.38, 100),
    ):
        assert abs(ours.mean() - mean) < 3 * np.sqrt(sd**2 / sets + ours.var() / 100)


def test_sigma_leaves_the_correlations_alone():
    narrow, wide = (memo.MemoExperiment(sets=1, sigma=sigma).measure() for sigma in (0.001, 3))
    assert (narrow["response"] == 0).any()  # it underflows, and distance does not
    np.testing.assert_array_equal(narrow["rho"], wide["rho"])


@pytest.mark.slow
def test_the_same_experiment_on_a_layer_of_the_network(cli, small_file):
    options = "hmax", "--model", "alexnet", "--weights", small_file, "--sets", 2
    assert "needs --layer" in cli(*options, status=1)
    assert "1 to 20 afferents" in cli(*options, "--layer", "fc6", status=1)
    cli(*options, "--layer", "fc6", "--afferents", 10)
    rows = table("results/hmax-correlations.csv")
    assert len(rows) == 2 * 4 * 3 and all(-1 <= float(row["rho"]) <= 1 for row in rows)
    assert xr.load_dataset("results/hmax.nc")["response"].min() > 1e-10


@pytest.mark.slow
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


class Random96:
    """96 fixed, random sums of pixels."""

    layers, input_size = ("sums",), 64
    weights = np.random.default_rng(0).normal(size=(64 * 64, 96))

    def record(self, batch, layers):
        return {"sums": batch.reshape(len(batch), -1) @ self.weights}


@pytest.fixture(scope="module")
def of_96():
    return memo.MemoExperiment(Random96(), "sums", sets=2).measure()


def naive(seed, shape, afferents):
    """One unit's distances to the displays, the length of its preferred vector, and the labels."""
    displays = stimuli.figure_ground_displays(stimuli.random_tiles(seed), 64)
    features = Random96().record(displays[:], ["sums"])["sums"]
    strongest = np.argsort(features[8 * shape])[-afferents:]
    centre = features[8 * shape, strongest]
    distances = np.linalg.norm(features[:, strongest] - centre, axis=1)
    return distances, np.linalg.norm(centre), displays.labels


def naive_rho(seed, shape, afferents):
    distances, _, labels = naive(seed, shape, afferents)
    reversed_ = [labels[transform] for transform in made_up.TRANSFORMS]
    return [stats.spearmanr(distances[~flag], distances[flag]).statistic for flag in reversed_]


def test_the_afferent_sweep_is_labelled_with_the_numbers_that_it_used(of_96):
    assert of_96["afferents"].values.tolist() == [10, 25, 50, 96]
    for count in 10, 25, 50, 96:
        found = of_96["sweep_rho"].sel(set=1, unit=2, afferents=count)
        np.testing.assert_allclose(found, naive_rho(1, 2, count))
    np.testing.assert_allclose(of_96["rho"].sel(set=1, model="sums", unit=2), naive_rho(1, 2, 50))
    made_up.assert_same_layout(made_up.memo([[0, 0, 0]]), of_96)


def test_the_sigma_sweep_reverses_the_preferred_shape_one_way_at_a_time(of_96):
    distances, length, labels = naive(1, 2, 50)
    np.testing.assert_allclose(
        of_96["response"].sel(set=1, unit=2), np.exp(-((distances / (0.4 * length)) ** 2) / 2)
    )
    alone = (labels["shape"] == 2) & (sum(labels[name] for name in made_up.TRANSFORMS) == 1)
    for name in made_up.TRANSFORMS:
        expected = np.exp(-((distances[alone & labels[name]] / (0.8 * length)) ** 2) / 2)
        found = of_96["sweep_response"].sel(set=1, unit=2, sigma=0.8, transform=name)
        np.testing.assert_allclose(found, expected[0])


def test_the_table_keeps_the_control_apart():
    result = made_up.memo([[1, 0.5, 0.25]])
    (rows,) = correlation_table(result)
    assert rows["rho"].mean(axis=1).tolist() == [[1, 0.5, 0.25]]
    assert not rows["rho_standard_s1"].any() and rows["model"] == "contrast S1"


def test_the_stored_shapes_are_the_first_sets(of_96):
    np.testing.assert_array_equal(of_96["tile"], stimuli.random_tiles(0))
