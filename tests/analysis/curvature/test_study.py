import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import alexnet_np
import analysis
from analysis.curvature import CurvatureStudy, apc, descriptors, figures
from analysis.curvature.claims import curvature_claims
from analysis.curvature.experiment import EXPERIMENT
from stimuli.silhouettes import SHIFTS, silhouette_set
from tests.support import assert_close, table


class Outsider:
    """Units whose answers are known, around a centre at pixel 79."""

    layers, input_size = ("cells",), 160
    AREA, SILENT, FLAT, NARROW, ONE_SIDED, ONE_SHAPE = range(6)

    def record(self, batch, layers):
        columns = batch[:, 60:100].sum(axis=1, dtype=float) / 255
        area, zero = columns.sum(axis=1), np.zeros(len(batch))
        one_sided = columns[:, 72:] @ np.cos(np.arange(88) / 5)
        cells = 5 + area, zero, 3 + 9 * (area > 0), columns[:, 79], one_sided, 100 * (area == 468)
        return {"cells": np.transpose(cells)}


@pytest.fixture(scope="module")
def outside():
    return CurvatureStudy(Outsider(), "cells").measure()


@pytest.fixture(scope="module")
def with_labs(trained, shared):
    labs = descriptors.read(shared / "physiology" / "apc-descriptors.csv")
    return CurvatureStudy(trained, "conv2", labs).measure()


def test_trained_conv2_matches_the_oracle(with_labs, shared):
    oracle = pd.read_csv(shared / "physiology" / "conv2-oracle.csv")
    for name in "apc_r", "ti", "kurtosis":
        assert abs(with_labs[name].values - oracle[name].values).max() < 0.001
    published = pd.read_csv(shared / "physiology" / "pospisil2018-table1.csv")
    rows = published[published.layer == "conv2"]
    for name, slack in {"mu_c": 0, "sd_c": 0.01, "mu_a_deg": 1, "sd_a_deg": 1}.items():
        assert with_labs[name].values[rows.unit] == pytest.approx(rows[name], abs=slack + 1e-9)
    assert with_labs["v4_kurtosis"].values[rows.unit].tolist() == [False, True, False]


def test_our_own_descriptors_give_nearly_the_same_fits(with_labs):
    ours = apc.fit(with_labs["response"].values, descriptors.from_outlines(), folds=0)
    assert np.median(abs(ours.r - with_labs["apc_r"].values)) < 0.025


def test_claims_say_which_descriptors_were_used(with_labs, outside, shared):
    def run(result):
        return [(c.measured, c.verdict) for c in curvature_claims(result) if c.verdict != "not run"]

    assert run(with_labs) == [
        ("0.67, 0.76, 0.67, with the lab's descriptors", "reproduces"),
        ("0.76, 0.70, 0.81", "reproduces"),
        *[("0% in conv2", "not judged")] * 2,
    ]
    other = with_labs.assign(ti=with_labs["ti"] + 0.02)
    other.attrs["settings"] = '{"descriptors": "ours"}'
    assert run(other)[:2] == [
        ("0.67, 0.76, 0.67, with our own descriptors", "not judged"),
        ("0.78, 0.72, 0.83", "differs"),
    ]
    assert not run(outside) and not run(None)
    published = pd.read_csv(shared / "physiology" / "pospisil2018-table1.csv").groupby("layer")
    for layer, rows in published:
        stated = [c.paper for c in curvature_claims(None) if c.claim.startswith(f"{layer}:")]
        assert stated == [", ".join(f"{x:.2f}" for x in rows[name]) for name in ("apc_r", "ti")]


def test_claims_on_all_the_main_layers(with_labs):
    counts = {"conv2": 256, "conv3": 384, "conv4": 384, "conv5": 256, "fc6": 4096, "fc7": 4096}
    layers = np.repeat([*counts, "fc8", "others"], [*counts.values(), 1000, 11_624])
    whole = with_labs[["apc_r", "ti", "v4_kurtosis", "shapes_answered"]].reset_index("neuroid")
    whole = whole.isel(neuroid=np.arange(22_096) % 256).assign_coords(layer=("neuroid", layers))
    whole["shapes_answered"][-2870:] = 0

    def verdicts(result):
        return [claim.verdict == "reproduces" for claim in curvature_claims(result)[-6:-1]]

    deeper = whole["ti"] + 0.3 * ~whole["layer"].isin(["conv2", "conv3", "conv4"])
    better = whole.assign(apc_r=0.6 + 0 * whole["apc_r"], ti=deeper)
    assert verdicts(better) == [True, True, True, True, False]
    worse = whole.assign(apc_r=0.4 + 0.5 * (whole["unit"] == 113), ti=-deeper)
    assert verdicts(worse)[:3] == [False, False, False]


def test_an_outside_models_measures_follow_their_definitions(outside):
    shown, model = silhouette_set(SHIFTS, frame=160), Outsider()
    batches = (shown[start : start + 102] for start in range(0, len(shown), 102))
    p = np.concatenate([model.record(x, ())["cells"][:, model.ONE_SIDED] for x in batches])
    p = p.reshape(362, 51).T
    driven = np.r_[False, p.any(axis=1)[1:-1], False]
    kept = [i for i in range(16, 35) if driven[i - 16 : i + 17].all()]
    pairs = list(itertools.combinations(p[kept], 2))
    ti = sum(np.cov(a, b, ddof=0)[0, 1] for a, b in pairs) / sum(
        a.std() * b.std() for a, b in pairs
    )
    unit = outside.isel(neuroid=model.ONE_SIDED)
    assert 3 <= len(kept) == unit["ti_positions"] < 17 and unit["ti"] == pytest.approx(ti)
    assert unit["kurtosis"] == pytest.approx(scipy.stats.kurtosis(p[25], fisher=False))
    assert_close(unit["rms"].values, np.sqrt((p**2).mean(axis=1)))
    assert_close(unit["correlation"].values[20:], np.corrcoef(p[20:])[5])
    assert np.corrcoef(unit["prediction"], p[25])[0, 1] == pytest.approx(unit["apc_r"].item())
    area = outside.isel(neuroid=model.AREA)
    assert area["ti"] == pytest.approx(1) and area["ti_positions"] == 17
    assert (area["blank"], area["response"][1]) == (5, 468)


def test_silent_and_flat_units_have_missing_values(outside):
    model = Outsider
    for name in "apc_r", "apc_cv_r", "mu_a_deg", "sd_a_deg", "mu_c", "sd_c", "kurtosis":
        assert np.flatnonzero(outside[name].isnull()).tolist() == [model.SILENT, model.FLAT]
    assert np.flatnonzero(outside["ti"].isnull()).tolist() == [
        model.SILENT,
        model.FLAT,
        model.NARROW,
    ]
    answered = outside["shapes_answered"].values
    assert answered[[model.SILENT, model.FLAT, model.ONE_SHAPE]].tolist() == [0, 362, 1]
    (panel,) = EXPERIMENT.panels(outside, None)
    assert (
        "no fit" in panel.note[model.FLAT] and (panel.parts[2].rows[0].keys[model.FLAT] < 0).all()
    )
    assert panel.parts[2].rows[0].keys[model.AREA, 0] == 1  # the large circle


def test_wide_maps_give_what_a_subclasss_own_record_does(small):
    class Doubled(alexnet_np.Network):
        def record(self, batch, layers):
            return {name: 2 * values for name, values in super().record(batch, layers).items()}

    layers = ["conv2", "relu3", "fc6"]
    wide, whole = (CurvatureStudy(net, layers).groups[0] for net in (small, Doubled(small.model)))
    shapes = slice(115, 117)
    assert_close(2 * wide.responses(shapes), whole.responses(shapes))


def test_the_population_and_its_figure(with_labs, outside):
    found = EXPERIMENT.population(with_labs).sel(layer="conv2")
    assert [found["apc_r"], found["ti"]] == pytest.approx([0.512, 0.578], abs=0.001)
    assert found["well_fit"] == (with_labs["apc_r"] > 0.5).sum()
    _, held_out, preferred, _, joint, *_ = figures.population(with_labs).axes
    for axes, names in (held_out, ["apc_r", "apc_cv_r"]), (joint, ["ti", "apc_r"]):
        assert (axes.collections[0].get_offsets() == with_labs[names].to_array().T.values).all()
    at_135 = (
        (with_labs["apc_r"] > 0.5) & (with_labs["mu_a_deg"] == 135) & (with_labs["mu_c"] == 0.9)
    )
    assert preferred.collections[0].get_array()[14, 6] == at_135.sum() > 0
    (legend,) = figures.population(outside.isel(neuroid=[Outsider.SILENT])).legends
    assert [text.get_text() for text in legend.texts] == ["V4's median", "V4's best", "V4's range"]


@pytest.mark.slow
def test_the_command_with_its_report_sheet_and_export(cli, small_file, small, tmp_path):
    command = "curvature", "--weights", small_file, "--layers", "conv1", "conv2", "--no-figures"
    assert "with our own descriptors" in cli(*command)
    rows = table(tmp_path / "results" / "curvature-units.csv")
    assert [row["ti"] == "nan" for row in rows] == [True] * 8 + [False] * 12
    result = analysis.load("results/curvature.nc")
    frames = np.concatenate([silhouette_set()[:], np.zeros((1, 227, 227), np.float32)])
    *expected, blank = small.record(frames, "conv2")["conv2"]
    assert_close(result["response"].values[:, 8:], expected - blank)
    lines = (f"{i},90,0.5" for i in range(362))
    (tmp_path / "mine.csv").write_text("\n".join(["index,angle_deg,curvature", *lines]))
    assert "descriptors: ours there" in cli(*command, "--descriptors", "mine.csv", status=1)
    assert "nowhere.csv" in cli(*command, "--descriptors", "nowhere.csv", status=1)
    cli("report", "results")
    assert "apc_cv_r" in (tmp_path / "results" / "index.html").read_text()
    assert "unit-conv2-3.png" in cli("show", "results", "conv2:3")
    assert "Wrote 362 PNG" in cli("export", "silhouettes", "shown", "--frame", 40)
