"""The table of all measures, and a user's own in the atlas."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import alexnet_np
import analysis
from tests.support import save_images, table


def atlas(folder="results"):
    """By name, each measure's values in the page: by layer."""
    text = Path(folder, "index.html").read_text()
    data = json.loads(re.search(r'(?s)id="data"[^>]*>(.*?)</script>', text)[1])
    layers = [layer["name"] for layer in data["layers"]]
    return {
        measure["name"]: {layers[int(number)]: values for number, values in by_layer.items()}
        for measure in data["measures"]
        for by_layer in measure["values"].values()
    }


@pytest.fixture
def scanned(cli, small, tmp_path):
    images = save_images(tmp_path / "in", 2)
    return analysis.scan.Scan(small, images, "conv3,fc8", top=1).measure("results")


@pytest.mark.slow
def test_the_table_joins_every_measure_from_a_folder_or_from_memory(cli, small):
    studies = (
        analysis.blur.BlurStudy(small, "conv2", [21, 31]),
        analysis.boundary.BoundaryAssay(small, "conv2,conv3", textures=8, directions=4),
        analysis.shortlist.Shortlist(small, "conv2", textures=8, directions=4, count=8),
        analysis.synthesis.Synthesis(small, "conv1:5", steps=2),
    )
    results = [study.measure("results", figures=False) for study in studies]
    units = analysis.unit_table("results")
    pd.testing.assert_frame_equal(analysis.unit_table(results), units)
    assert units.groupby("layer").size().to_dict() == {"conv1": 8, "conv2": 12, "conv3": 6}
    conv2 = units[units["layer"] == "conv2"]
    rows = [row for row in table("results/blur-units.csv") if row["size"] == "31"]
    assert conv2["b_max@31"].tolist() == [int(row["b_max"]) for row in rows]
    assert len(units[units["lax@31"]]) == sum(row["lax"] == "True" for row in rows)
    classes = [row["class"] for row in table("results/boundary-units.csv")]
    assert units["boundary.class"].dropna().tolist() == classes and "shortlist.class" in units
    assert units.dropna(subset="response@excitatory")[["layer", "unit"]].values.tolist() == [
        ["conv1", 5]
    ]


def test_results_of_two_models_give_no_table(small):
    models = small, small.control("shuffled")
    with pytest.raises(alexnet_np.InputError, match="one model"):
        analysis.unit_table(
            [analysis.synthesis.Synthesis(x, "conv1:0", steps=1).measure() for x in models]
        )


def test_own_measures_reach_the_atlas_and_outlive_reports_and_reruns(scanned, cli, small_file):
    mine = pd.DataFrame(
        {"layer": "Conv3", "unit": [4, 1], "spikes/s": [2.5, np.nan], "good": [True, False]}
    )
    analysis.add_measures("results", mine.assign(note=["<b>x</b>", None]))
    expected = {
        "spikes/s": {"conv3": [None, None, None, None, 2.5, None]},
        "good": {"conv3": [None, 0, None, None, 1, None]},
        "note": {"conv3": [None, None, None, None, "<b>x</b>", None]},
    }
    assert expected.items() <= atlas().items()
    cli("scan", "in", "--weights", small_file, "--layers", "conv3", "--top", 1, "--overwrite")
    cli("report", "results")
    assert expected.items() <= atlas().items()
    assert analysis.unit_table("results").query("good")["unit"].tolist() == [4]
    other = "scan", "in", "--weights", "untrained", "--layers", "conv1", "--overwrite"
    assert "measures.nc comes from other weights" in cli(*other, status=1)


def test_a_column_is_replaced_only_in_the_layers_that_are_given_again(scanned, cli):
    first = {"layer": ["conv3", "conv3", "fc8"], "unit": [0, 1, 0], "x": [1, 2, 3], "y": 4}
    analysis.add_measures("results", pd.DataFrame(first).set_index(["layer", "unit"]))
    Path("mine.csv").write_text("Layer;Unit;x;good\nconv3;1;0,5;TRUE\nconv3;2;;\n")
    cli("report", "results", "--measures", "mine.csv")
    shown = atlas()
    assert (shown["x"]["conv3"][:3], shown["x"]["fc8"][0]) == ([None, 0.5, None], 3)
    assert (shown["y"]["conv3"][:3], shown["good"]["conv3"][:3]) == ([4, 4, None], [None, 1, None])


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"layer": "conv3", "unit": [6], "x": 1}, "units 0 to 5, not 6"),
        ({"layer": "conv3", "unit": [1, 1], "x": 1}, "conv3:1 has several"),
        ({"layer": "conv3", "unit": [0.5], "x": 1}, "counted from 0"),
        ({"layer": "conv3", "unit": [0, 1], "x": [1, "a"]}, "only numbers"),
        ({"layer": "conv3", "unit": [0]}, "one or more others"),
        ({"unit": [0], "x": 1}, "columns layer and unit"),
        ({"layer": "conv33", "unit": [0], "x": 1}, "no layer 'conv33'"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(scanned, columns, words):
    with pytest.raises(alexnet_np.InputError, match=words):
        analysis.add_measures("results", pd.DataFrame(columns))
    assert not Path("results/measures.nc").exists()


def test_measures_alone_make_an_atlas_that_sorts_and_keeps_text_as_text(cli, small, page, tmp_path):
    mine = {"layer": "conv3", "unit": [0, 3, 5], "<i>own</i>": [0.1, 0.9, 0.5], "kind": "<b>a</b>"}
    report = analysis.add_measures("results", pd.DataFrame(mine), small)
    page.goto(report.as_uri() + "#atlas")
    page.click("#units >> text=<i>own</i>")
    assert page.locator("#units tbody tr").count() == 6
    assert "conv3:3" in page.locator("#units tbody tr").first.inner_text()
    page.click("#units >> text=conv3:3")
    assert "<b>a</b>" in page.inner_text("#view-unit")
