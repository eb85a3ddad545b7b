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

import alexnet_np
import analysis
import weights
from tests.support import assert_close

SAMPLE = Path(__file__).with_name("format-2.tar.xz")
WEIGHTS = "--weights", "tiny.caffemodel", "--no-figures"
PLACED = {
    "responses": "record images --size 40 --layers conv2 pool5",
    "neurons": "neurons spikes.csv --stimuli images --size 40 --layers pool5",
}
#: Other results whose design has changed, each with words that its summary must have.
CHANGED = {
    "blur-controls": "a shuffled control was not rescaled",
    "modulation": "responses were signed",
    "hmax": "figure-ground reversal inverted the tile",
    "paperclips": "ranges could not pass 80 degrees",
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


def commands(but=()):
    lines = Path("commands.txt").read_text().splitlines()
    return [line.split() for line in lines if line.split()[0] not in but]


@pytest.mark.slow
@pytest.mark.parametrize("second", ["old", "new"])
def test_every_experiments_shards_merge_alone_or_with_todays(released, cli, second):
    for name in "neurons", *CHANGED:
        shutil.rmtree(f"shards/shards/{name}")
    same = [
        words[:-2] if "--controls" in words else words for words in commands(["neurons", *CHANGED])
    ]
    for words in same:
        cli(*words, *WEIGHTS, "--out", "today")
    if second == "new":
        for path in Path("shards/shards").glob("*/1-of-2.*"):
            path.unlink()
        for words in same:
            cli(*words, *WEIGHTS, "--out", "shards", "--shard", "1/2")
    cli("merge", "shards", "--no-figures")
    names = {path.stem for path in Path("today").glob("*.nc")} - {"circuits", "sharpness"}
    assert len(names) == 12
    for name in names:
        assert_like_todays("shards", name)


@pytest.mark.slow
@pytest.mark.parametrize("name", CHANGED)
def test_work_of_a_changed_design_merges_alone_and_is_never_taken_for_todays(released, cli, name):
    for path in Path("shards/shards").iterdir():
        if path.name != name:
            shutil.rmtree(path)
    (words,) = (words for words in commands() if words[0] == name.split("-")[0])
    again = *words, *WEIGHTS, "--out", "shards"
    shutil.copytree("shards", "mixed")
    assert "other settings" in cli(*words, *WEIGHTS, "--out", "mixed", "--shard", "1/2", status=1)
    assert CHANGED[name] in cli("merge", "shards", "--no-figures")
    assert "other settings" in cli(*again, status=1)
    assert "left out" not in cli("report", "shards")
    assert CHANGED[name] in Path("shards/index.html").read_text()


@pytest.mark.slow
def test_old_controls_and_paperclips_keep_their_values(released, cli):
    cli("merge", "shards", "--no-figures")
    net, controls = alexnet_np.load("tiny.caffemodel"), analysis.load("shards/blur-controls.nc")
    assert controls["kind"].values.tolist() == ["untrained", "shuffled"]
    for kind in controls["kind"].values:
        plain = alexnet_np.Network(weights.control_of(net.model, kind))
        b_max = analysis.blur.BlurStudy(plain, "conv2", [21, 31]).measure()["b_max"]
        stored = controls["b_max_32"].sel(kind=kind, seed=0, layer="conv2")
        assert stored.values.tolist() == (b_max == 32).sum("neuroid").values.tolist()
    old = analysis.load("shards/paperclips.nc")
    new = analysis.paperclips.PaperclipStudy(net, "conv3", seeds=[0, 1]).measure()
    assert old["rotation_deg"].values.tolist() == list(range(-40, 41, 4))
    for sweep in "rotation", "size":
        assert_close(
            old[sweep].fillna(0).values, new[sweep].reindex_like(old[sweep]).fillna(0).values, 1e-3
        )


def test_shards_of_hmax_merge_and_only_the_1999_s1_tells_the_old_reversal(released, cli):
    assert CHANGED["hmax"] in cli("merge", "hmax-shards", "--no-figures")
    cli("hmax", "--sets", 2, "--no-figures", "--out", "today")
    old, new = (analysis.load(f"{home}/hmax.nc")["rho"].values for home in ("hmax-shards", "today"))
    assert_close(old[:, 0], new[:, 0], 1e-3)
    assert abs(old[:, 1] - new[:, 1]).max() > 0.1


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
