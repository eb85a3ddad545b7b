import dataclasses
import gc
import os
import signal
import weakref
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import alexnet_np
import analysis
import stimuli
from analysis.blur import BlurStudy
from analysis.report import contents, spreads
from analysis.report.contrasts import contrasts
from analysis.running import control_branches
from analysis.running.control_branches import Branching
from analysis.running.controls import ControlRuns
from analysis.running.statistics import holm, rank_p
from tests import caffemodels
from tests.support import amended, assert_close, save_images, small_model, table
from weights import Graph, control_of
from weights.control import KINDS


@pytest.fixture
def blur(cli, small_file):
    def run(*more, **options):
        words = "blur", "--weights", small_file, "--layers", "conv2", "--size", 31, "--no-figures"
        return cli(*amended(words, *more), **options)

    return run


def test_the_p_value_is_calibrated():
    """Under the null, the network is one more draw. Counts tie, which must never help it."""
    rng = np.random.default_rng(0)
    smooth, counts = rng.normal(size=(40_000, 21)), rng.poisson(2, (40_000, 21))
    p = rank_p(smooth[:, 0], smooth[:, 1:])
    for rank in 1, 5, 10:
        assert (p <= rank / 21).mean() == pytest.approx(rank / 21, abs=0.007)
        assert (rank_p(counts[:, 0], counts[:, 1:]) <= rank / 21).mean() < rank / 21
    assert (rank_p(smooth[:, 0] + 8, smooth[:, 1:]) < 0.05).mean() > 0.99


def test_missing_values_count_for_nothing():
    found = rank_p([5, np.nan, 5], [[1, np.nan, 9], [1, 2, 3], [np.nan] * 3])
    np.testing.assert_array_equal(found, [2 / 3, np.nan, np.nan])


def test_a_network_that_is_itself_a_control_ranks_anywhere_among_them(small):
    """The whole chain: seeds must be exchangeable, with no seed favoured by its number."""
    short = alexnet_np.Network(Graph(small.up_to("conv1"), "short"))
    image = np.random.default_rng(0).normal(size=(1, 3, 11, 11))
    controls = (alexnet_np.Network(control_of(short.model, "shuffled", s)) for s in range(400))
    values = [control.forward(image)["conv1"].max() for control in controls]
    groups = np.reshape(values, (80, 5))
    assert (rank_p(groups[:, 0], groups[:, 1:]) <= 0.4).mean() == pytest.approx(0.4, abs=0.15)


def made_up_controls(values, **controls):
    """A result with one measure for each of ``values``, and the same controls for them all."""
    seeds = max(map(len, controls.values()))
    table = np.array([[*x, *[np.nan] * (seeds - len(x))] for x in controls.values()])
    result = xr.Dataset(coords={"kind": [*controls], "seed": range(seeds), "layer": ["conv2"]})
    for number, value in enumerate(values):
        result[f"m{number}"] = ("kind", "seed", "layer"), table[..., None]
        result[f"network_m{number}"] = "layer", [value]
        result[f"p_m{number}"] = ("kind", "layer"), rank_p(value, table)[:, None]
    return result


FEW = "too few seeds for Holm's correction against"


@pytest.mark.parametrize(
    ("value", "shuffled", "layer", "verdict"),
    [
        (300, 200, 200, "beats all: shuffled, layer"),
        (300, 20, 200, f"beats all: shuffled, layer; {FEW} shuffled"),
        (100, 20, 200, f"beats shuffled; does not beat layer; {FEW} shuffled"),
        (19, 20, 200, "does not beat shuffled, layer"),  # a tie
        (-5, 20, 200, "does not beat shuffled, layer"),  # far below is no better
        (300, 19, 200, "beats layer; too few seeds to test against shuffled"),
        (300, 0, 200, "beats layer; no value to compare with shuffled"),
        (np.nan, 20, 200, "no value to compare with shuffled, layer"),
    ],
)
def test_a_verdict_names_the_kinds_that_are_beaten_and_the_others(value, shuffled, layer, verdict):
    result = made_up_controls([value, 0], shuffled=range(shuffled), layer=range(layer))
    found, _ = contrasts(result)
    assert found.verdict == verdict and found.beats_all == verdict.startswith("beats all")


def test_a_layers_measures_are_corrected_together():
    """Of 200 controls, 0, 2, 5 and 100 are as large. Three pass alone, and two after Holm."""
    found = contrasts(made_up_controls([300, 198, 195, 100], layer=range(200)))
    tests = [contrast.tests["layer"] for contrast in found]
    assert [201 * test.p for test in tests] == pytest.approx([1, 3, 6, 101])
    assert [201 * test.holm_p for test in tests] == pytest.approx([4, 9, 12, 101])
    assert [contrast.beats_all for contrast in found] == [True, True, False, False]
    for seeds, is_allowed in (79, False), (80, True):
        (first, *_) = contrasts(made_up_controls([300] * 4, layer=range(seeds)))
        assert first.beats_all and (FEW not in first.verdict) == is_allowed


def test_holms_correction_keeps_the_familywise_error():
    p = np.random.default_rng(0).uniform(size=(4000, 5))
    assert np.mean([(holm(row) < 0.05).any() for row in p]) == pytest.approx(0.05, abs=0.01)
    np.testing.assert_array_equal(holm([0.75, np.nan, 0.25]), [0.75, np.nan, 0.5])


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_branches_respond_as_the_controls_that_they_stand_for(narrow_resnet, kind):
    layers, images = ["res2a", "res3a", "res3a_relu", "fc"], stimuli.dead_leaves(1, frame=224)[:2]
    net, copies = Branching(narrow_resnet).network(kind, range(3, 5), layers)
    responses = net.record(images, list(copies))
    assert list(copies.values()) == layers * 2
    for (copy, layer), seed in zip(copies.items(), np.repeat([3, 4], 4), strict=True):
        alone = narrow_resnet.control(kind, seed, layer if kind == "layer" else None)
        assert_close(responses[copy], alone.record(images, layer)[layer], 1e-4)


def test_a_layer_may_have_more_seeds_than_another(small):
    study = BlurStudy(small, ["conv1", "conv2"], [31])
    result = study.controls_job(1, {"conv1": 1, "conv2": 3}).run_in_memory()
    assert result["lax"].count("seed").sel(size=31).values.tolist() == [[1, 1], [1, 1], [1, 3]]
    (rows,) = contents.experiment_of("blur-controls").tables(None)["blur-controls.csv"](result)
    assert rows["seed"].tolist() == [0] * 6 + [1, 2] and rows["lax"].dtype.kind == "i"
    alone = BlurStudy(small.control("layer", 2, "conv2"), "conv2", [31]).measure()
    assert rows["b_max_32"][-1] == (alone["b_max"] == 32).sum()


def test_dead_units_are_counted(small):
    conv2 = small.up_to("conv2")[-1]
    biased = dataclasses.replace(conv2, bias=np.where(np.arange(12) < 3, -1e6, 1e6))
    net = alexnet_np.Network(Graph((*small.up_to("conv2")[:-1], biased), "biased"))
    result = BlurStudy(net, "conv2", [31]).measure(controls=1)
    assert result["controls_network_dead_share"].item() == 0.25
    _, shuffled, layer = result["controls_dead_share"].values.ravel()
    assert shuffled == layer == 0.25  # which get their means back


@pytest.mark.slow
def test_each_row_is_that_controls_own_study(blur, small, cli, page):
    said = blur("--controls", 2)
    rows = table("results/blur-controls.csv")
    assert list(rows[0])[:6] == ["kind", "seed", "size", "layer", "lax", "strict"]
    assert [(row["kind"], row["seed"]) for row in rows] == [
        (kind, seed) for kind in KINDS for seed in "01"
    ]
    for row in rows:
        control = small.control(
            row["kind"], int(row["seed"]), "conv2" if row["kind"] == "layer" else None
        )
        own = BlurStudy(control, ["conv2"], [31]).measure()
        expected = (
            own["lax"],
            own["strict"],
            own["b_max"].isin([1, 2, 4, 8, 16]),
            own["b_max"] == 32,
        )
        assert [int(cell) for cell in list(row.values())[4:8]] == [x.sum() for x in expected]
    assert len({tuple(row.values())[4:8] for row in rows}) > 2  # so that a mix-up would show

    value = int((analysis.load("results/blur.nc")["b_max"] == 32).sum())
    test = table("results/blur-controls-tests.csv")[-1]
    shuffled = [int(row["b_max_32"]) for row in rows[2:4]]
    assert (test["measure"], float(test["network"])) == ("b_max_32", value)
    assert float(test["shuffled_p"]) == (1 + sum(x >= value for x in shuffled)) / 3
    assert f"shuffled {min(shuffled)} to {max(shuffled)}" in said and test["verdict"] in said

    panel = spreads.against_controls(analysis.load("results/blur-controls.nc")).axes[-1]
    drawn = [np.ravel(line.get_ydata()) * 12 / 100 for line in panel.lines]
    assert drawn[1] == pytest.approx(shuffled) and drawn[3] == pytest.approx([value])
    cli("report", "results")
    page.goto(Path("results/index.html").absolute().as_uri() + "#controls-1")
    assert page.locator("table.controls tbody tr").last.inner_text().endswith(test["verdict"])


@pytest.mark.slow
def test_shards_and_a_stopped_run_give_the_same(blur, cli, monkeypatch):
    blur("--controls", 1)
    for index in 3, 0, 4, 2, 1:  # one has no work
        blur("--controls", 1, "--shard", f"{index}/5", "--out", "shards")
    assert "blur-controls: 5 of 5 shards done" in cli("status", "shards")
    cli("merge", "shards", "--no-figures")
    absorb, runs = ControlRuns.absorb, []

    def stopping(job, shard, items, piece):
        absorb(job, shard, items, piece)
        runs.append(items.start)
        if items.start == 1:
            os.kill(os.getpid(), signal.SIGTERM)

    monkeypatch.setattr(ControlRuns, "absorb", stopping)
    blur("--controls", 1, "--out", "stopped", status=143)
    blur("--controls", 1, "--out", "stopped")
    assert runs == [0, 1, 2, 3]
    whole, *others = (
        xr.load_dataset(f"{x}/blur-controls.nc") for x in ("results", "shards", "stopped")
    )
    assert all(whole.identical(other) for other in others)


def test_one_network_of_controls_is_held_at_a_time(blur, monkeypatch):
    make, made = Branching.network, []

    def watched(*arguments):
        assert not any(earlier() for earlier in made)
        branched = make(*arguments)
        made.append(weakref.ref(branched.net))
        assert branched.net.layers[-1].startswith("conv2")  # the rest is never drawn
        return branched

    monkeypatch.setattr(Branching, "network", watched)
    monkeypatch.setattr(control_branches, "_MOST_UNITS", 24)  # two seeds of conv2
    gc.disable()
    try:
        blur("--controls", 1, "--layer-controls", 3)
    finally:
        gc.enable()
    assert len(made) == 4
    rows = table("results/blur-controls.csv")
    assert [(row["kind"], row["seed"]) for row in rows[2:]] == [("layer", seed) for seed in "012"]


def test_controls_can_be_added_and_go_with_their_result(blur, cli, tmp_path):
    blur()
    assert "Already done" in blur("--controls", 1)
    assert "controls: 1 there, 2 here" in blur("--controls", 2, status=1)
    other = caffemodels.write(small_model(seed=1), tmp_path / "other.caffemodel")
    blur("--weights", other, "--overwrite")
    assert not list(Path("results").glob("blur-controls*"))


def test_a_scan_has_controls_and_they_notice_edited_images(cli, small, small_file, tmp_path):
    scan = "scan", save_images(tmp_path / "in", 3), "--weights", small_file, "--layers", "conv2"
    cli(*scan, "--controls", 1)
    images = np.array([small.preprocess(path, "lab") for path in sorted(Path("in").iterdir())])
    maps = small.control("shuffled").forward(images, "conv2")["conv2"]
    top, bottom = maps.max(axis=(0, 2, 3)), maps.min(axis=(0, 2, 3))
    expected = np.median((top + bottom) / (abs(top) + abs(bottom)))
    assert float(table("results/scan-controls.csv")[1]["balance"]) == pytest.approx(expected, 1e-4)
    assert cli(*scan, "--controls", 1).count("Already done") == 2
    save_images(tmp_path / "in", 3, seed=1)
    cli(*scan, "--controls", 1, status=1)


def test_controls_need_a_network_and_a_measure(cli, small_file, tmp_path):
    for command in ["hmax"], ["paperclips"], ["gratings", "--model", "hmax"]:
        for option in ("--controls", 1), ("--layer-controls", 1), ("--lesion", "conv1:1"):
            assert f"{option[0]} does not apply to HMAX" in cli(*command, *option, status=1)
    record = "record", save_images(tmp_path / "in", 1), "--weights", small_file
    assert "does not apply to responses.nc" in cli(*record, "--controls", 1, status=1)
    assert not Path("results").exists()
    memo = "hmax", "--model", "alexnet", "--layer", "conv2", "--afferents", 6, "--sets", 2
    assert "mean rho, mirror" in cli(
        *memo, "--weights", small_file, "--controls", 1, "--no-figures"
    )
