"""Folds, the ridge fit and the best unit: right, and with no leak."""

import importlib.util

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.neurons import ridge
from analysis.neurons.centres import fit_centres
from analysis.neurons.folds import deal
from analysis.neurons.matching import Stimuli
from analysis.neurons.recordings import Recordings
from tests.support import need


def problem(stimuli, units, neurons=3, seed=0):
    rng = np.random.default_rng(seed)
    x = (rng.normal(size=(stimuli, units)) * rng.gamma(1, 1, units) + 30).astype(np.float32)
    signal = x @ rng.normal(size=(units, neurons)) / np.sqrt(units)
    return x, signal + rng.normal(size=signal.shape) * np.geomspace(0.1, 3, neurons)


def fitted(y, layers, groups):
    mean, stimuli = y.T, Stimuli([], groups, {})
    recordings = Recordings([], stimuli, None, mean, None, np.ones(mean.shape, bool))
    variables = fit_centres(recordings, layers).variables
    return {name: values for name, (_, values) in variables.items()}


@pytest.fixture
def linear_model():
    need(importlib.util.find_spec("sklearn"), "scikit-learn")
    return importlib.import_module("sklearn.linear_model")


@given(st.lists(st.integers(0, 30), max_size=120))
def test_folds_keep_groups_whole_and_are_even(groups):
    groups = np.array(groups, int)
    folds = deal(groups)
    assert (folds is None) == (len(set(groups)) < 4 or len(groups) < 8)
    if folds is not None:
        pairs = set(zip(groups, folds, strict=True))
        assert len(pairs) == len(set(groups))
        assert np.ptp(np.bincount([fold for _, fold in pairs])) <= 1


@pytest.mark.parametrize("units", [12, 90])
def test_the_fit_is_scikit_learns_ridge_cv(linear_model, units):
    x, y = problem(60, units)
    folds, x64 = deal(np.arange(60)), x.astype(float)
    found = ridge.cross_validate(x, y, np.arange(60), folds).predicted
    for test in folds == np.arange(5)[:, None]:
        alphas = ridge.PENALTIES * x64[~test].var(axis=0).sum()
        theirs = linear_model.RidgeCV(alphas, alpha_per_target=True).fit(x64[~test], y[~test])
        assert len(set(theirs.alpha_)) > 1
        np.testing.assert_allclose(found[test], theirs.predict(x64[test]), atol=1e-6)


@pytest.mark.parametrize("units", [6, 50])
def test_the_penalty_is_chosen_by_leaving_out_whole_groups(linear_model, units):
    x, y = problem(30, units)
    groups = np.random.default_rng(1).permutation(np.repeat(range(10), [2, 3, 4, 3, 3] * 2))
    folds, x64 = deal(groups), x.astype(float)
    found, training = ridge.cross_validate(x, y, groups, folds), folds != 0
    errors = np.zeros((len(ridge.PENALTIES), 3))
    for error, alpha in zip(errors, ridge.PENALTIES * x64[training].var(axis=0).sum(), strict=True):
        for out in groups == np.unique(groups[training])[:, None]:
            model = linear_model.Ridge(alpha).fit(x64[training & ~out], y[training & ~out])
            error += ((model.predict(x64[out]) - y[out]) ** 2).sum(axis=0)
    np.testing.assert_allclose(found.error[0], errors.min(axis=0), rtol=1e-6)


@pytest.mark.parametrize("units", [12, 90])
def test_a_fit_with_gaps_is_the_fit_to_the_rest(linear_model, units):
    x, y = problem(60, units)
    y[::7, 1] = np.nan
    folds, x64 = deal(np.arange(60)), x.astype(float)
    found = ridge.cross_validate(x, y, np.arange(60), folds).predicted[folds == 0, 1]
    seen = (folds != 0) & ~np.isnan(y[:, 1])
    misses = [
        abs(linear_model.Ridge(alpha).fit(x64[seen], y[seen, 1]).predict(x64[folds == 0]) - found)
        for alpha in ridge.PENALTIES * x64[folds != 0].var(axis=0).sum()
    ]
    assert np.max(misses, axis=1).min() < 1e-6


def test_no_choice_for_a_fold_depends_on_its_responses():
    """A neuron that is all noise, so that any leak tips the layer, the unit or the penalty."""
    rng, groups = np.random.default_rng(2), np.arange(80) // 4
    layers = {"a": problem(80, 10)[0], "b": problem(80, 100, seed=1)[0]}
    y, test = rng.normal(size=(80, 20)), deal(groups) == 3
    y[5, :10] = np.nan
    changed = y.copy()
    changed[test] = 5 * layers["b"][test, :20]
    before, after = (fitted(each, layers, groups)["ridge_prediction"] for each in (y, changed))
    np.testing.assert_allclose(before[:, test], after[:, test], atol=1e-6)
    assert abs(before - after).max() > 1


def test_r_is_that_of_the_unit_and_layer_chosen_without_each_fold():
    rng, groups = np.random.default_rng(3), np.arange(60) // 2
    layers = {name: rng.normal(size=(60, 8)).astype(np.float32) for name in "ab"}
    signed = np.hstack(list(layers.values()))
    candidates = np.hstack([signed, signed.clip(0)])
    y = rng.normal(size=(60, 6)) + candidates[:, [3, 9, 20, 30, 1, 2]] * [0, 0.3, 0.5, 9, 0.4, 9]
    y[::9, :3] = np.nan
    found, folds = fitted(y, layers, groups), deal(groups)
    for own, r in zip(y.T, found["r"], strict=True):
        seen, total = ~np.isnan(own), 0
        for test in folds == np.arange(5)[:, None]:
            best = np.corrcoef(own[seen & ~test], candidates[seen & ~test].T)[0, 1:].argmax()
            scored = seen & test
            total += scored.sum() * np.corrcoef(own[scored], candidates[scored, best])[0, 1]
        assert r == pytest.approx(total / seen.sum())
    chosen = zip(
        *(found[name][[3, 5]] for name in ("best_layer", "best_unit", "rectified")), strict=True
    )
    assert list(chosen) == [("b", 6, True), ("a", 2, False)]


@pytest.mark.parametrize("shapes", [6, 40])
def test_scores_of_noise_average_zero_even_if_a_shapes_blurs_share_it(shapes):
    rng, groups = np.random.default_rng(4), np.arange(5 * shapes) // 5
    x = (rng.normal(size=(shapes, 60))[groups] + 0.2 * rng.normal(size=(5 * shapes, 60))).astype(
        "f"
    )
    y = rng.poisson(2, (5 * shapes, 1500)) + rng.normal(size=(shapes, 1500))[groups]
    found = fitted(y, {"a": x[:, :8], "b": x[:, 8:]}, groups)
    for scores in found["r"], found["ridge_r"], *found["layer_ridge_r"].T:
        assert abs(scores.mean()) < 3.5 * scores.std() / np.sqrt(1500)


def test_a_silent_layer_scores_zero():
    x, y = problem(20, 30)
    found = fitted(y, {"silent": np.full((20, 40), 0.1, "f"), "live": x}, np.arange(20))
    assert not found["layer_ridge_r"][:, 0].any() and not found["layer_unit_r"][:, 0].any()
    assert set(found["best_layer"]) == {"live"}
