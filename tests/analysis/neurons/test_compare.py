"""Whole comparisons, from Python and from the command, and their pages."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import analysis
import stimuli
from analysis.cli.parser import parse
from analysis.curvature import apc
from analysis.curvature.descriptors import from_outlines
from analysis.neurons import NeuronStudy, compare, figures
from analysis.neurons.experiment import EXPERIMENT
from analysis.neurons.matching import shape_indices
from hmax import HMAX
from tests.support import save_images, table

from .simulated import Pixels, long_table, some_shapes, spikes

SHAPES = some_shapes(12)


def rates_of(model, shapes, layer, units):
    drive = analysis.record(model, shapes, layer)[layer].values[:, units].T.clip(0)
    return 1 + 20 * drive / drive.max(axis=1, keepdims=True)


@pytest.fixture(scope="module")
def responses():
    return spikes(rates_of(Pixels(), SHAPES, "linear", [7, 8, 14, 21, 28]), 3, 0.3)


def test_conv2_units_are_recovered_and_their_peaks_found(trained):
    shapes, units = some_shapes(19, stimuli.BLURS, 31, 227), [118, 58, 84, 6, 219, 157]
    rates = rates_of(trained, shapes, "conv2", units)
    found = compare(trained, long_table(spikes(rates, 10, 0.2), shapes.labels))
    assert found["best_unit"].values.tolist() == units and set(found["best_layer"].values) == {
        "conv2"
    }
    np.testing.assert_allclose(found["r_norm"], 1, atol=0.05)
    curves = rates.reshape(6, 7, 19).mean(axis=2)
    has_no_peak = np.isin(curves.argmax(axis=1), [0, 6])
    assert (found["q_blur"][:2] < 1e-6).all()
    assert has_no_peak.any() and (found["p_blur"][has_no_peak] > 0.05).all()
    assert found["lax"][:3].values.tolist() == [1, 1, 0] and found["b_max"][0] == 4
    assert found["explained_low"].sel(model_layer="conv2") > found["explained"].sel(
        model_layer="conv1"
    )
    by_shape = found["fold"].values.reshape(6, 7, 19)
    assert (by_shape == by_shape[:, :1]).all() and set(by_shape.ravel()) == set(range(5))


def test_a_neuron_built_on_apc_and_blur_with_few_shapes_blurred():
    """As in V4: many sharp shapes, and a few of them at each blur."""
    shapes = some_shapes(50, [0, 0.5, 1, 2, 4])
    labels, model = shapes.labels, 45_000
    indices = shape_indices(labels["shape"], labels["rotation"])
    term = apc.predictions(from_outlines(), indices[:50])[model][np.arange(250) % 50]
    gain = np.exp(-((np.log(np.maximum(labels["blur"] / 10.5, 0.005) / 0.16) / 3) ** 2))
    trials = spikes([(20 + 300 * term) * gain, 20 + 300 * term], 10)
    trials[:, (labels["blur"] > 0) & (np.arange(250) % 5 > 0)] = np.nan
    found = compare(Pixels(), long_table(trials, labels), layers="linear")
    true_r = np.corrcoef(term[:50], trials[:, :50].mean(axis=2))[0, 1:]
    np.testing.assert_allclose(found["apc_r"], true_r, atol=0.01)
    assert (found["apc_cv_r"] > 0.7).all() and (found["apc_cv_r"] < found["apc_r"]).all()
    assert found["blur_tuning"][0] == "intermediate peak" and found["p_blur"][0] < 1e-6
    assert found["joint_error"][0] < 0.5 * found["shape_error"][0]
    assert found["joint_error"][1] > 0.9 * found["shape_error"][1]
    np.testing.assert_allclose(found["level_mean"][0, 0], np.mean(trials[0, :50:5]))
    assert found["blur_tuning"][1] == ""  # it is tuned for shape alone
    assert "Recorded (1)" in str(figures.blur_tuning(found).axes[1].get_yticklabels())


def test_no_neuron_changes_anothers_result(responses):
    def of_first(recordings):
        found = compare(Pixels(), recordings).sel(neuron="n0")
        kept = [n for n, v in found.items() if "model_layer" not in v.dims or "layer_" in n]
        return found[kept].drop_vars(["q_blur", "rsa_stimuli"]).dropna("level", how="all")

    responses = responses.copy()
    responses[0, [3, 17]] = responses[0, 5::12] = np.nan
    alone = of_first(long_table(responses[:1], SHAPES.labels))
    responses[1], responses[2], responses[3, :30] = np.nan, 0, np.nan
    other = long_table(spikes(np.full((1, 36), 3), 2), some_shapes(12, [0, 3, 5], 25).labels, ["x"])
    among = of_first(pd.concat([other, long_table(responses, SHAPES.labels)]))
    xr.testing.assert_allclose(alone, among.sel(stimulus=alone["stimulus"]), rtol=1e-6)
    assert alone["r"] > 0.5


def test_what_is_missing_is_explained(responses):
    responses = responses.copy()
    responses[0, :, 1:], responses[1], responses[2] = np.nan, np.nan, 0.1
    responses[3, np.arange(48) % 12 > 2] = np.nan
    found = compare(Pixels(), responses, SHAPES, recorded_axes="NST")
    reasons = "single trial", "every trial is missing", "is the same", "no fit", "no APC fit"
    assert all(words in note for words, note in zip(reasons, found["note"].values, strict=True))
    assert found["ceiling"].isnull().values.tolist() == [True] * 3 + [False] * 2
    assert found["r"].isnull().values.tolist() == [False, True, True, True, False]
    assert found["r_norm"][0].isnull()


def test_shapes_are_placed_as_asked(small):
    shapes = some_shapes(8, [0, 2], 20, 227)
    moved = stimuli.StimulusSet(shapes.labels, lambda i: np.roll(shapes[i], (-3, 8), (1, 2)))
    unit = analysis.record(small, moved, "conv2")["conv2"].values[None, :, 4, None]
    recordings = long_table(unit, shapes.labels).drop(columns="size")
    found = compare(small, recordings, layers="conv2", size=0.4, relative_to="conv2", offset=(8, 3))
    np.testing.assert_allclose(found["unit_response"], unit[..., 0], rtol=1e-4)


def test_exported_shapes_are_analysed_as_the_built_in_ones(responses, tmp_path):
    stimuli.export(SHAPES, tmp_path / "set", bits=16)
    recordings = long_table(responses, SHAPES.labels)
    drawn, read = (compare(Pixels(), recordings, each) for each in ("shapes", tmp_path / "set"))
    for name in "fold", "p_blur", "modulation_index", "ridge_r":
        np.testing.assert_allclose(read[name], drawn[name], atol=1e-3)


def test_shards_merge_without_the_recordings(cli, small, small_file, responses):
    recordings = long_table(responses, SHAPES.labels)
    recordings.to_csv("r.csv", index=False)
    command = "neurons", "r.csv", "--stimuli", "shapes", "--weights", small_file, "--no-figures"
    for index in range(3):
        cli(*command, "--shard", f"{index}/3")
    Path("r.csv").unlink()
    assert "48 stimuli" in cli("merge", "results", "--no-figures")
    merged, direct = analysis.load("results/neurons.nc"), compare(small, recordings)
    for name in "r", "layer_ridge_r", "p_blur", "rsa":
        np.testing.assert_allclose(merged[name], direct[name], atol=1e-5)
    population = EXPERIMENT.population(direct)
    assert population["layer"].values.tolist() == list(small.main_layers)
    np.testing.assert_array_equal(population["explained"], direct["explained"])
    recordings.assign(response=recordings["response"] + 1).to_csv("r.csv", index=False)
    assert "recordings: 5 neurons" in cli(*command, status=1)


def test_a_control_skips_what_needs_no_model(small, responses):
    study = NeuronStudy(small, long_table(responses, SHAPES.labels), layers="conv1")
    found = study.with_model(small).measure()
    assert "p_blur" not in found and EXPERIMENT.population(found)["rsa"].notnull().all()


def test_hmax_on_images_and_a_changed_image(cli, tmp_path):
    folder = save_images(tmp_path / "in", 14)
    unit = analysis.record(HMAX(), folder)["c2"].values[None, 2:, 77, None]
    long_table(unit, {"stimulus": [f"{n}.png" for n in range(2, 14)]}).to_csv("r.csv")
    command = "neurons", "r.csv", "--stimuli", "in", "--model", "hmax", "--no-figures"
    said = cli(*command)
    assert "do not mention 2 stimuli: 0.png; 1.png" in said and "single trial" in said
    (row,) = table("results/neurons.csv")
    assert (row["best_layer"], row["best_unit"], row["ceiling"]) == ("c2", "77", "")
    assert "Already done" in cli(*command)
    save_images(folder, ["13.png"], seed=1)
    cli(*command, status=1)


def test_the_word_shapes_stays_a_word_for_a_cluster(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shapes").mkdir()
    for typed, sent in ("shapes", "shapes"), ("./shapes", str(tmp_path / "shapes")):
        assert parse(["neurons", "r", "--stimuli", typed]).arguments[1].words()[-1] == sent


@pytest.mark.slow
def test_each_neuron_has_a_page_and_its_name_stays_text(cli, small, small_file, page):
    odd = ["=1+1", "</script><img src=x onerror=console.error(1)>", "a/b#c %20 'é'", "007", "mute"]
    names, shapes = [*odd, *(f"n{n}" for n in range(25))], some_shapes(12, size=31, frame=227)
    drive = analysis.record(small, shapes, "conv2")["conv2"].values.T[np.arange(30) % 12]
    trials = spikes(200 * (drive - drive.min()) / np.ptp(drive), 3)
    trials[4] = 0
    long_table(trials, shapes.labels, names).to_csv("r.csv", index=False)
    cli("neurons", "r.csv", "--stimuli", "shapes", "--weights", small_file, "--layers", "conv2")
    rows = table("results/neurons.csv")
    assert [row["neuron"] for row in rows[:4]] == ["'=1+1", *odd[1:3], "'007"]
    cli("report", "results")
    address = Path("results/index.html").resolve().as_uri()
    page.goto(address)
    page.click("nav >> text=Neurons")
    page.wait_for_selector("#view-neurons table")
    assert page.locator("#view-neurons tbody th").all_text_contents() == names
    page.click("#view-neurons tbody th a")
    for name in odd:
        page.wait_for_function(
            "t => document.querySelector('#view-neurons h2')?.textContent === t",
            arg=f"neuron {name}",
        )
        page.wait_for_selector("#view-neurons svg")
        assert page.locator("#view-neurons svg").count() == (1 if name == "mute" else 5)
        assert ("is the same" in page.inner_text("#view-neurons")) == (name == "mute")
        page.keyboard.press("ArrowRight")
    page.goto(f"{address}#neurons/n24")  # in the second script
    page.wait_for_selector(f"text=Best unit: held-out r = {float(rows[-1]['r']):.2f}")
    page.click("#view-neurons p a")
    page.wait_for_selector("#view-unit >> text=n24 (held-out")
    assert page.inner_text("#view-unit h2") == f"conv2:{rows[-1]['best_unit']}"
    page.goto(f"{address}#neurons")
    page.fill("#view-neurons input", "N2")
    page.click("#sort-neurons-by-r")
    expected = sorted((r for r in rows if "n2" in r["neuron"]), key=lambda r: -float(r["r"]))
    assert page.inner_text("#view-neurons tbody th") == expected[0]["neuron"]
    assert page.locator("#view-neurons tbody tr").count() == len(expected)
    assert Path(cli("show", "results", "conv2:5").strip()).exists()
