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
from analysis.blur import BlurStudy
from analysis.report import spreads
from analysis.report.contrasts import Contrast
from analysis.running.controls import ControlRuns
from analysis.running.statistics import rank_p
from tests import caffemodels
from tests.support import amended, save_images, small_model, table
from weights import Graph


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
    values = [short.control("shuffled", s).forward(image)["conv1"].max() for s in range(400)]
    groups = np.reshape(values, (80, 5))
    assert (rank_p(groups[:, 0], groups[:, 1:]) <= 0.4).mean() == pytest.approx(0.4, abs=0.15)


@pytest.mark.parametrize(
    ("value", "untrained", "shuffled", "verdict"),
    [
        (30, range(20), range(5, 25), "exceeds the controls"),
        (24, range(20), range(5, 25), "within the shuffled controls' spread"),
        (10, range(20), range(5, 25), "within the controls' spread"),
        (30, range(19), range(19), "above the controls, but too few for p < 0.05"),
        (30, range(20), range(40, 60), "between the two kinds"),
        (-1, range(20), range(20), "below the controls"),
        (np.nan, range(20), range(20), "not compared"),
        (3, [], range(20), "not compared"),
    ],
)
def test_the_verdicts(value, untrained, shuffled, verdict):
    controls = {"untrained": np.array(untrained), "shuffled": np.array(shuffled)}
    p = {kind: float(rank_p(value, values)) for kind, values in controls.items()}
    assert Contrast("lax", "lax units", {"layer": "conv2"}, value, controls, p).verdict == verdict


@pytest.mark.slow
def test_each_row_is_that_controls_own_study(blur, small, cli, page):
    said = blur("--controls", 2)
    rows = table("results/blur-controls.csv")
    assert list(rows[0])[:6] == ["kind", "seed", "size", "layer", "lax", "strict"]
    assert [(row["kind"], row["seed"]) for row in rows] == [
        (kind, seed) for kind in ("untrained", "shuffled") for seed in "01"
    ]
    for row in rows:
        own = BlurStudy(small.control(row["kind"], int(row["seed"])), ["conv2"], [31]).measure()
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
    shuffled = [int(row["b_max_32"]) for row in rows[2:]]
    assert (test["measure"], float(test["network"])) == ("b_max_32", value)
    assert float(test["shuffled_p"]) == (1 + sum(x >= value for x in shuffled)) / 3
    assert f"shuffled {min(shuffled)} to {max(shuffled)}" in said and test["verdict"] in said

    panel = spreads.against_controls(analysis.load("results/blur-controls.nc")).axes[-1]
    drawn = [np.ravel(line.get_ydata()) * 12 / 100 for line in panel.lines]
    assert drawn[1] == pytest.approx(shuffled) and drawn[2] == pytest.approx([value])
    cli("report", "results")
    page.goto(Path("results/index.html").absolute().as_uri() + "#controls-1")
    assert page.locator("table.controls tbody tr").last.inner_text().endswith(test["verdict"])


@pytest.mark.slow
def test_shards_and_a_stopped_run_give_the_same(blur, cli, monkeypatch):
    blur("--controls", 1)
    for index in 3, 0, 2, 1:  # one has no work
        blur("--controls", 1, "--shard", f"{index}/4", "--out", "shards")
    assert "blur-controls: 4 of 4 shards done" in cli("status", "shards")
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
    assert runs == [0, 1, 2]
    whole, *others = (
        xr.load_dataset(f"{x}/blur-controls.nc") for x in ("results", "shards", "stopped")
    )
    assert all(whole.identical(other) for other in others)


def test_one_control_is_held_at_a_time(blur, monkeypatch):
    make, made = alexnet_np.Network.control, []

    def watched(*arguments):
        assert not any(earlier() for earlier in made)
        control = make(*arguments)
        made.append(weakref.ref(control))
        assert control.layers[-1] == "conv2"  # the rest is never drawn
        return control

    monkeypatch.setattr(alexnet_np.Network, "control", watched)
    gc.disable()
    try:
        blur("--controls", 1)
    finally:
        gc.enable()
    assert len(made) == 2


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
        for option in ("--controls", 1), ("--lesion", "conv1:1"):
            assert f"{option[0]} does not apply to HMAX" in cli(*command, *option, status=1)
    record = "record", save_images(tmp_path / "in", 1), "--weights", small_file
    assert "does not apply to responses.nc" in cli(*record, "--controls", 1, status=1)
    assert not Path("results").exists()
    memo = "hmax", "--model", "alexnet", "--layer", "conv2", "--afferents", 6, "--sets", 2
    assert "mean rho, mirror" in cli(
        *memo, "--weights", small_file, "--controls", 1, "--no-figures"
    )
