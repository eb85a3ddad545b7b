"""Saved work that is lost or damaged is computed again, or refused. It never becomes zeros."""

import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import alexnet_np
import analysis
from analysis.results.errors import Damaged
from analysis.results.provenance import Provenance
from analysis.running.shards import Shard
from tests.support import assert_close, save_images

from .. import careless
from ..careless import Fork, Paused, at, saving_often, send, touching

DAMAGE = pytest.mark.parametrize("damage", [careless.cut, os.remove, careless.zero])
HOME = Path("results/shards/responses")


@pytest.fixture
def record(cli, small_file, tmp_path):
    save_images(tmp_path / "in", 24)
    options = "--maps", "--layers", "conv3", "--resize", "lab", "--no-figures"
    return "record", "in", "--weights", small_file, *options


@pytest.fixture
def check(small):
    """That the recording holds what the network gives for each image."""

    def check():
        batch = np.array([alexnet_np.preprocess(f"in/{number}.png") for number in range(24)])
        found = analysis.load("results/responses.nc")["conv3"].values
        assert_close(found, small.forward(batch, "conv3")["conv3"])
        assert not Path("results/shards").exists()

    return check


@DAMAGE
@pytest.mark.slow
def test_rows_damaged_before_a_resume_are_computed_again(record, check, cli, damage):
    stop = at(touching(".rows", skipped=8), send(signal.SIGTERM))
    Fork(record, saving_often, stop).finish(128 + signal.SIGTERM)
    assert 4 < Shard.load(HOME / "0-of-1.npz").done < 24
    damage(HOME / "0-of-1.rows")
    cli(*record)
    check()


@DAMAGE
def test_rows_damaged_before_a_merge_are_refused_named_and_mended(record, check, cli, damage):
    for index in range(4):
        cli(*record, "--shard", f"{index}/4")
    for index in 1, 3:
        damage(HOME / f"{index}-of-4.rows")
    assert "rerun --shard I/4 for I in 1,3" in cli("merge", "results", status=1)
    assert not Path("results/responses.nc").exists()
    assert "to rerun, with --shard I/4: 1,3" in cli("status", "results")
    for index in 1, 3:
        cli(*record, "--shard", f"{index}/4")
    assert "next: alexnet-np merge" in cli("status", "results")
    cli("merge", "results", "--no-figures")
    check()


def test_mended_rows_are_right_to_the_last_digit(cli, small_file):
    blur = "blur", "--layers", "conv1", "--size", 9, "--weights", small_file, "--no-figures"
    cli(*blur, "--out", "alone")
    cli(*blur, "--shard", "0/1")
    os.remove("results/shards/blur/0-of-1.rows")
    cli(*blur)
    careless.assert_same_result("results/blur.nc", "alone/blur.nc")


def test_a_folder_removed_during_a_run(record, check):
    process = Paused(record, touching(".rows", skipped=8), saving_often)
    shutil.rmtree("results")
    process.resume().finish()
    check()


def test_a_folder_removed_during_a_shard(record, check, cli):
    process = Paused([*record, "--shard", "0/1"], touching(".rows", skipped=8), saving_often)
    shutil.rmtree("results")
    process.resume().finish()
    assert "for I in 0" in cli("merge", "results", status=1)
    cli(*record, "--shard", "0/1")
    cli("merge", "results", "--no-figures")
    check()


def test_no_flipped_bit_in_a_shards_file_passes(tmp_path):
    """Above all in an array's shape, which tells NumPy how much to read."""
    values, path = np.arange(9000, dtype=np.float32), tmp_path / "0-of-1.npz"
    Shard(path, Provenance({}), 5, done=2, notes={"n": 1}, arrays={"values": values}).save()
    content = path.read_bytes()
    for place in [*range(300), *range(len(content) - 1100, len(content))]:
        careless.overwrite(path, place, bytes([content[place] ^ 8]))
        try:
            shard = Shard.load(path)
        except Damaged:
            pass
        else:
            assert (shard.done, shard.notes, list(shard.arrays)) == (2, {"n": 1}, ["values"])
            assert np.array_equal(shard.arrays["values"], values)
        careless.overwrite(path, place, content[place : place + 1])
