import os
import random
import resource
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
import xarray as xr

from analysis.shards import Shard
from tests.support import PROGRAM, finish, run, save_images, start

# The program, saving after every few images, with a pause so that a signal finds it at work.
SLOWED = """
import os, sys, time
from analysis import cli, jobs, scan, shards
jobs.SAVE_SECONDS, scan.Scan.batch, absorb = float(os.environ["SAVE_SECONDS"]), 2, scan.Scan.absorb
def slowly(*arguments):
    absorb(*arguments)
    print("absorbed", flush=True)
    time.sleep(0.01)
scan.Scan.absorb = slowly
sys.exit(cli.main())
"""


@pytest.fixture(scope="module")
def job(small_file, tmp_path_factory):
    """The scan's arguments, and the table that one undisturbed process gives."""
    home = tmp_path_factory.mktemp("cluster") / 'it\'s "a" $HOME 100%j'
    weights = shutil.copy(small_file, save_images(home / "im ages", 240).parent)
    arguments = "scan", home / "im ages", "--weights", weights
    run(*PROGRAM, *arguments, "--out", home / "alone")
    return arguments, (home / "alone" / "scan-top.csv").read_bytes()


def at_work(job, out, save_seconds):
    process = start(sys.executable, "-c", SLOWED, *job[0], "--out", out, SAVE_SECONDS=save_seconds)
    next((line for line in process.stdout if "absorbed" in line), None)
    return process


def test_twenty_kills_at_random_moments(job, tmp_path):
    moments, progress = random.Random(0), []
    for _ in range(20):
        process = at_work(job, tmp_path, 0)
        time.sleep(moments.uniform(0, 0.08))
        process.kill()
        process.communicate()
        progress += [Shard.load(path).done for path in tmp_path.glob("shards/scan/*.npz")]
    assert progress == sorted(progress) and len(set(progress)) > 5
    run(*PROGRAM, *job[0], "--out", tmp_path)
    assert (tmp_path / "scan-top.csv").read_bytes() == job[1]
    assert not (tmp_path / "shards").exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_progress(job, tmp_path, number, cli):
    process = at_work(job, tmp_path, 1000)
    process.send_signal(number)
    assert "the same command resumes" in finish(process, 128 + number)
    assert 0 < Shard.load(*tmp_path.glob("shards/scan/*.npz")).done < 240
    assert "to rerun, with the same command" in cli("status", tmp_path)
    cli(*job[0], "--out", tmp_path)
    assert (tmp_path / "scan-top.csv").read_bytes() == job[1]


@pytest.mark.parametrize(
    ("command", "limit"), [("scan", 3000), ("scan", 70_000), ("record", 3000), ("record", 54_000)]
)
def test_a_full_disk_leaves_no_half_result(job, tmp_path, cli, command, limit):
    """A limit on the size of files fails a write just as a full disk does."""
    arguments = command, *job[0][1:], "--out", tmp_path
    cli(*arguments[:-1], tmp_path / "whole")
    full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))}
    assert "File too large" in run(*PROGRAM, *arguments, status=1, **full)
    assert not list(tmp_path.rglob("*.partial")) and not (tmp_path / "scan-top.csv").exists()
    cli(*arguments)
    for result in (tmp_path / "whole").glob("*.nc"):
        xr.testing.assert_identical(
            xr.load_dataset(result), xr.load_dataset(tmp_path / result.name)
        )


def test_two_processes_on_each_shard(job, tmp_path, cli):
    for process in [
        start(*PROGRAM, *job[0], "--out", tmp_path, "--shard", f"{i % 2}/2") for i in range(4)
    ]:
        finish(process)
    for _ in range(2):
        cli("merge", tmp_path)
    assert (tmp_path / "scan-top.csv").read_bytes() == job[1]
    assert "Already done" in cli(*job[0], "--out", tmp_path, "--shard", "1/2")


def test_merge_names_missing_repeated_foreign_and_damaged_shards(job, cli):
    for index in 0, 1, 3:
        cli(*job[0], "--shard", f"{index}/4")
    assert "rerun --shard I/4 for I in 2" in cli("merge", "results", status=1)
    assert "to rerun, with --shard I/4: 2" in cli("status", "results")
    assert "shards: 4 there, 5 here" in cli(*job[0], "--shard", "2/5", status=1)
    cli(*job[0], "--shard", "2/4", "--top", 3, "--out", "other")
    shutil.copy("other/shards/scan/2-of-4.npz", "results/shards/scan")
    assert "shard 2 (2-of-4.npz) is foreign" in cli("merge", "results", status=1)
    shutil.copy("results/shards/scan/1-of-4.npz", "results/shards/scan/2-of-4.npz")
    assert "repeats shard 1/4" in cli("merge", "results", status=1)
    cli(*job[0], "--shard", "2/4")
    os.truncate("results/shards/scan/0-of-4.npz", 100)
    assert "0-of-4.npz is damaged" in cli("merge", "results", status=1)
    cli(*job[0], "--shard", "0/4")
    cli("merge", "results")
    assert Path("results/scan-top.csv").read_bytes() == job[1]
