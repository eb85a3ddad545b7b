"""The ceiling, the test of a peak, and the population's measures."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

from analysis.neurons.ceiling import noise_ceiling
from analysis.neurons.evidence import p_effect
from analysis.neurons.peak import p_blur, q_values
from analysis.neurons.population import explained_variance, similarity
from analysis.neurons.shapes import filled

from .simulated import moments, spikes


def test_the_ceiling_is_the_published_one_when_repeats_are_equal():
    trials = spikes(np.random.default_rng(0).gamma(2, 1, 3000), 4).T
    power = (trials.sum(axis=0).var(ddof=1) - trials.var(axis=1, ddof=1).sum()) / (4 * 3)
    found = noise_ceiling(*moments(trials.T))
    assert found.ceiling == pytest.approx(np.sqrt(power / trials.mean(axis=0).var(ddof=1)), 1e-3)
    assert found.reliability == pytest.approx(found.ceiling**2)


@pytest.mark.parametrize(("trials", "missing"), [(10, 0.2), (3, 0.5)])
def test_the_mean_ceiling_is_the_true_one(trials, missing):
    rates = np.random.default_rng(1).gamma(2, 1, (400, 300)) + 3
    found, true = [], []
    for own, count, mean, variance in zip(
        rates, *moments(spikes(rates, trials, missing)), strict=True
    ):
        found.append(noise_ceiling(count, mean, variance).ceiling)
        true.append(np.corrcoef(own[count > 0], mean[count > 0])[0, 1])
    assert np.mean(found) == pytest.approx(np.mean(true), abs=0.02) and np.mean(true) < 0.9


def test_p_tuned_is_the_analysis_of_variance():
    trials = spikes(np.linspace(4, 6, 12), 5, 0.3)
    expected = stats.f_oneway(*(own[~np.isnan(own)] for own in trials)).pvalue
    assert noise_ceiling(*moments(trials)).p_tuned == pytest.approx(expected)


CURVES = {
    "flat": [1, 1, 1, 1, 1],
    "falling": [1, 0.9, 0.6, 0.3, 0.1],
    "rising": [0.2, 0.5, 0.9, 0.97, 1],
    "plateau": [1, 1, 1, 1, 0.1],
    "late plateau": [0.1, 1, 1, 1, 1],
}


def flagged(curve, repeats, rate, neurons=400, noise=None):
    rng = np.random.default_rng(2)
    rates = rate * rng.gamma(2, 0.5, (neurons, 6, 1)) * curve
    trials = spikes(rates, np.max(repeats))
    if noise is not None:
        trials += rng.normal(size=trials.shape) * np.array(noise)[:, None]
    trials[:, :, np.arange(np.max(repeats)) >= np.broadcast_to(repeats, len(curve))[:, None]] = (
        np.nan
    )
    return np.mean([p_blur(*own) < 0.05 for own in zip(*moments(trials), strict=True)])


@pytest.mark.parametrize("kind", CURVES)
def test_p_blur_holds_its_level_without_a_peak(kind):
    assert flagged(CURVES[kind], 5, 8) <= 0.05


@pytest.mark.parametrize(
    ("repeats", "rate", "noise"),
    [
        ([2, 20, 20], 0.3, None),  # the sharp end is often silent, and so seems noiseless
        ([1, 10, 10], 0.5, None),
        ([2, 12, 12], 100, [50, 0, 0]),
        ([12, 2, 12], 100, [0, 50, 0]),
        (1, 8, None),
    ],
)
def test_p_blur_holds_with_unequal_repeats_and_variances(repeats, rate, noise):
    assert flagged([1, 1, 0], repeats, rate, 800, noise) <= 0.05


def test_p_blur_finds_a_peak():
    assert flagged([0.5, 0.7, 1, 0.7, 0.5], 5, 10, 50) > 0.9


def test_p_blur_for_one_shape_is_welchs_against_the_nearer_end_times_the_choices():
    trials = np.random.default_rng(3).normal(
        [[[2], [5], [1], [0]]], [[[1], [2], [1], [1]]], (1, 4, 9)
    )
    welch = stats.ttest_ind(trials[0, 1], trials[0, 0], equal_var=False, alternative="greater")
    assert p_blur(*moments(trials)) == pytest.approx(2 * welch.pvalue)


def test_p_blur_for_single_trials_is_the_paired_t_test():
    trials = np.random.default_rng(3).normal([2, 3, -5], size=(8, 3))
    paired = stats.ttest_rel(trials[:, 1], trials[:, 0], alternative="greater")
    assert p_blur(*moments(trials[..., None])) == pytest.approx(paired.pvalue)


def test_equal_counts_by_chance_are_no_proof_of_a_peak():
    assert p_blur(*moments(np.array([[[0.0, 0], [1, 1], [0, 0]]]))) == 0.5


def test_q_values_pass_over_untested_neurons():
    found = q_values(np.array([0.01, np.nan, 0.04, 0.9]))
    np.testing.assert_allclose(found, [0.03, np.nan, 0.06, 0.9])


def test_a_missing_shape_does_not_move_a_blurs_mean():
    whole = np.add.outer([0.0, 10, 50], [1, 2, 4])
    gappy = whole.copy()
    gappy[2, 0] = gappy[0, 1] = np.nan
    np.testing.assert_allclose(filled(gappy), whole)


def test_explained_variance_and_its_interval():
    r = np.sqrt(np.random.default_rng(4).uniform(0.1, 0.5, (400, 1))) * [1, -1]
    r[0], reliability = np.nan, np.full(400, 0.6)
    found = {name: values for name, (_, values) in explained_variance(r, reliability).items()}
    squares = r[1:, 0] ** 2
    np.testing.assert_allclose(found["explained"], squares.mean() * np.array([1, -1]))
    np.testing.assert_allclose(found["explained_norm"], found["explained"] / 0.6)
    width = found["explained_high"] - found["explained_low"]
    np.testing.assert_allclose(width, 2 * 1.96 * stats.sem(squares), rtol=0.1)
    noise = np.random.default_rng(5).normal(0, 0.1, 400)
    assert np.isnan(explained_variance(r, noise - noise.mean())["explained_norm"][1]).all()


@pytest.mark.parametrize("missing", [0, 0.15])
def test_similarity_is_spearman_between_correlation_distances(missing):
    rng = np.random.default_rng(6)
    layer = rng.normal(size=(25, 9))
    neurons = (layer @ rng.normal(size=(9, 14)) + 2 * rng.normal(size=(25, 14))).T
    neurons[rng.random(neurons.shape) < missing] = np.nan

    def distance(a, b):
        both = ~np.isnan(a + b)
        return 1 - np.corrcoef(a[both], b[both])[0, 1]

    neural = pdist(stats.zscore(neurons, axis=1, nan_policy="omit").T, distance)
    expected = stats.spearmanr(neural, pdist(stats.zscore(layer), "correlation")).statistic
    with_silent = np.vstack([neurons, np.zeros(25)])
    found = similarity(
        with_silent, np.nan * with_silent, {"a": np.c_[layer * range(1, 10), [1] * 25]}
    )
    assert found["rsa"][1] == pytest.approx([expected]) and np.isnan(found["rsa_ceiling"][1])


@pytest.mark.parametrize("trials", [3, 20])
def test_the_similaritys_ceiling_is_what_the_true_rates_reach(trials):
    rng = np.random.default_rng(7)
    rates = 6 + (rng.normal(size=(40, 6)) @ rng.normal(size=(6, 200)) / 2).clip(-5)
    count, mean, variance = moments(spikes(rates, trials))
    found = similarity(mean, np.sqrt(variance / count), {"truth": rates.T})
    assert found["rsa_ceiling"][1] == pytest.approx(found["rsa"][1], abs=0.08)


def test_the_effect_of_a_factor_is_tested_as_scipy_tests_it():
    trials = np.random.default_rng(0).normal(np.arange(5)[:, None] / 3, size=(1, 5, 6))
    np.testing.assert_allclose(p_effect(*moments(trials)), stats.f_oneway(*trials[0]).pvalue)
    # With two columns and no repeats it is the paired t-test, to which a lone value adds nothing.
    single = np.random.default_rng(1).normal([[0], [0.5]], size=(12, 2, 1))
    single[0, 1] = np.nan
    np.testing.assert_allclose(
        p_effect(*moments(single)), stats.ttest_rel(*single[1:, :, 0].T).pvalue
    )
    assert np.isnan(p_effect(*moments(single[:, :1])))
