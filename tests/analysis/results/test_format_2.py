"""What release 0.2, with format 2, left on the disk.

That release made the sample, from the sample's own weights and images. ``shards`` has two finished
shards of each line of ``commands.txt``. ``placed`` and ``placed-shards`` have ``PLACED``, whose
meaning has changed, and ``unchanged`` has a sized recording whose meaning has not.
"""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import analysis
from tests.support import assert_close

SAMPLE = Path(__file__).with_name("format-2.tar.xz")
WEIGHTS = "--weights", "tiny.caffemodel", "--no-figures"
PLACED = {
    "responses": "record images --size 40 --layers conv2 pool5",
    "neurons": "neurons spikes.csv --stimuli images --size 40 --layers pool5",
}
OLD_MEANING = "format 2, in which all layers saw one picture"


@pytest.fixture
def released(cli):
    shutil.unpack_archive(SAMPLE, filter="data")
    os.chdir("format-2")


def assert_like_todays(folder, name):
    """To rounding, since another kind of CPU may have made the sample."""
    old, new = (analysis.load(f"{home}/{name}.nc") for home in (folder, "today"))
    assert old.sizes == new.sizes and set(old.variables) == set(new.variables)
    for variable, values in new.items():
        if values.dtype.kind == "f" and np.isfinite(values).any():
            assert_close(old[variable].fillna(0).values, values.fillna(0).values, 1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("second", ["old", "new"])
def test_every_experiments_shards_merge_alone_or_with_todays(released, cli, second):
    for line in Path("commands.txt").read_text().splitlines():
        if line.startswith("neurons"):  # its fit has changed
            shutil.rmtree("shards/shards/neurons")
            continue
        cli(*line.split(), *WEIGHTS, "--out", "today")
    if second == "new":
        for path in Path("shards/shards").glob("*/1-of-2.*"):
            path.unlink()
        for line in Path("commands.txt").read_text().splitlines():
            if not line.startswith("neurons"):
                cli(*line.split(), *WEIGHTS, "--out", "shards", "--shard", "1/2")
    cli("merge", "shards", "--no-figures")
    names = {path.stem for path in Path("today").glob("*.nc")} - {"circuits", "sharpness"}
    assert len(names) == 16
    for name in names:
        assert_like_todays("shards", name)


def test_shards_of_hmax_merge(released, cli):
    cli("merge", "hmax-shards", "--no-figures")
    cli("hmax", "--sets", 2, "--no-figures", "--out", "today")
    assert_like_todays("hmax-shards", "hmax")


@pytest.mark.parametrize("name", PLACED)
def test_a_result_whose_meaning_has_changed_opens_says_so_and_is_not_done(
    released, cli, caplog, name
):
    assert analysis.load(f"placed/{name}.nc").attrs["format_version"] == 2
    assert OLD_MEANING in caplog.text
    assert "other settings" in cli(*PLACED[name].split(), *WEIGHTS, "--out", "placed", status=1)


def test_the_report_states_the_old_meaning(released, cli):
    Path("placed/neurons.nc").unlink()
    cli("report", "placed")
    assert OLD_MEANING in Path("placed/index.html").read_text()


@pytest.mark.parametrize("name", PLACED)
def test_shards_whose_meaning_has_changed_merge_only_with_each_other(released, cli, name):
    command = *PLACED[name].split(), *WEIGHTS
    shutil.copytree("placed-shards", "mixed")
    for path in Path("mixed/shards", name).glob("1-of-2.*"):
        path.unlink()
    for shard in "0/2", "1/2":
        assert "other settings" in cli(*command, "--out", "mixed", "--shard", shard, status=1)
    assert OLD_MEANING in cli("merge", "placed-shards", "--no-figures")
    merged, whole = (analysis.load(f"{home}/{name}.nc") for home in ("placed-shards", "placed"))
    assert merged.attrs["format_version"] == 2
    variable = "pool5" if name == "responses" else "ridge_r"
    assert_close(merged[variable].values, whole[variable].values)


def test_a_result_whose_meaning_is_the_same_is_done(released, cli):
    command = "record", "images", "--size", 40, "--layers", "pool5", *WEIGHTS
    assert "Already done" in cli(*command, "--out", "unchanged")
    cli(*command, "--out", "today")
    assert_like_todays("unchanged", "responses")


@pytest.mark.slow
def test_results_that_call_a_small_head_fc1000_still_report(released, cli):
    moved = "--weights", "ten-classes.safetensors", "--images", "images"
    for command in ["report"], ["show", "fc1000:9"], ["circuit", "fc1000:9"]:
        said = cli(command[0], "ten-classes", *command[1:], *moved)
        assert "left out" not in said
    assert set(analysis.unit_table("ten-classes")["layer"]) == {"res5a", "fc1000"}
