"""Kills, signals and full disks keep finished work, and a merge takes only its job's shards."""

import os
import random
import resource
import shutil
import signal
import time
from pathlib import Path

import pytest

from analysis.results import files
from analysis.running import runner
from analysis.running.shards import Shard
from tests.support import PROGRAM, run, save_images

from .. import careless
from ..careless import Fork, Paused, at, send, touching


@pytest.fixture(scope="module")
def job(small_file, tmp_path_factory):
    """The scan's arguments, and the table that one undisturbed process gives."""
    home = tmp_path_factory.mktemp("cluster") / 'it\'s "a" $HOME 100%j'
    weights = shutil.copy(small_file, save_images(home / "im ages", 240).parent)
    arguments = "scan", home / "im ages", "--weights", weights
    run(*PROGRAM, *arguments, "--out", home / "alone")
    return arguments, (home / "alone" / "scan-top.csv").read_bytes()


def slowed():
    """With a pause after every few images, so that a signal finds it at work."""
    from analysis.scan.search import Scan

    absorb = Scan.absorb
    Scan.absorb = lambda *arguments: (absorb(*arguments), time.sleep(0.01))


@pytest.mark.slow
def test_twenty_kills_at_random_moments(job, tmp_path, cli):
    moments, progress = random.Random(0), []
    command = *job[0], "--out", tmp_path
    for _ in range(20):
        second_save = touching("-of-1.npz", "os.rename", 1)
        process = Paused(command, second_save, careless.saving_often, slowed).resume()
        time.sleep(moments.uniform(0, 0.08))
        os.kill(process.pid, signal.SIGKILL)
        process.finish(-signal.SIGKILL)
        progress += [Shard.load(path).done for path in tmp_path.glob("shards/scan/*.npz")]
    assert progress == sorted(progress) and len(set(progress)) > 5
    assert "Wrote" in cli(*command)
    assert (tmp_path / "scan-top.csv").read_bytes() == job[1]
    assert not (tmp_path / "shards").exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_progress(job, tmp_path, number, cli):
    at_work = at(careless.after(touching(".npz", "os.rename"), touching("/100.png")), send(number))
    said = Fork([*job[0], "--out", tmp_path], at_work).finish(128 + number)
    assert "the same command resumes" in said
    assert 0 < Shard.load(*tmp_path.glob("shards/scan/*.npz")).done < 240
    assert "to rerun, with the same command" in cli("status", tmp_path)
    cli(*job[0], "--out", tmp_path)
    assert (tmp_path / "scan-top.csv").read_bytes() == job[1]


@pytest.mark.parametrize("writes", [0, 1, 5, 20, 30, 40, 60])
@pytest.mark.slow
def test_ctrl_c_while_hdf5_writes(job, tmp_path, writes):
    def interrupting():
        write, left = files.DeferredErrors.write, iter(range(writes, -10_000, -1))

        def interrupted(*arguments):
            if next(left) == 0:
                signal.raise_signal(signal.SIGINT)
            return write(*arguments)

        files.DeferredErrors.write = interrupted

    command = "record", *job[0][1:], "--layers", "conv1", "--out", tmp_path
    assert "stopped" in Fork(command, interrupting).finish(128 + signal.SIGINT)
    assert not list(tmp_path.glob("*.nc*")) + list(tmp_path.glob(".*.partial"))


@pytest.mark.parametrize(
    ("command", "limit", "spared"),
    [
        (["scan"], 3000, []),
        (["scan"], 30_000, []),
        (["scan"], 75_000, ["scan.nc"]),
        (["record", "--csv"], 3000, []),
        (["record", "--csv"], 54_000, []),
        (["record", "--csv", "--model", "hmax"], 560_000, ["responses.nc"]),
    ],
)
@pytest.mark.slow
def test_a_full_disk_leaves_no_half_result(job, tmp_path, cli, command, limit, spared):
    """A limit on the size of files fails a write just as a full disk does."""
    inputs = job[0][1:2] if "hmax" in command else job[0][1:]
    arguments = command[0], *inputs, *command[1:], "--no-figures", "--out"
    cli(*arguments, "whole")
    whole = careless.files_in("whole")
    assert any(name.endswith(".csv") for name in whole)

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    assert "File too large" in Fork([*arguments, "full"], fill).finish(1)
    assert not list(tmp_path.rglob("*.partial"))
    assert whole & careless.files_in("full") == set(spared)
    cli(*arguments, "full")
    assert careless.files_in("full") == whole
    for name in whole:
        if name.endswith(".nc"):
            careless.assert_same_result(f"full/{name}", f"whole/{name}")
        else:
            assert Path("full", name).read_bytes() == Path("whole", name).read_bytes()


@pytest.mark.parametrize("shard", [[], ["--shard", "0/8"]], ids=["whole", "in shards"])
def test_maps_that_cannot_fit_are_refused_before_the_work(job, cli, monkeypatch, shard):
    command = "record", *job[0][1:], "--maps", "--layers", "conv3", "--no-figures", *shard
    needed, usage = 2 * 240 * 6 * 13 * 13 * 4, shutil.disk_usage(".")  # the rows, and the result
    monkeypatch.setattr(runner.shutil, "disk_usage", lambda _: usage._replace(free=needed - 1))
    assert "choose another --out, or fewer --layers" in cli(*command, status=1)
    assert not careless.files_in("results")
    monkeypatch.setattr(runner.shutil, "disk_usage", lambda _: usage._replace(free=needed))
    cli(*command)


def test_two_processes_on_each_shard(job, tmp_path, cli):
    for process in [Fork([*job[0], "--out", tmp_path, "--shard", f"{i % 2}/2"]) for i in range(4)]:
        process.finish()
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


def test_a_merge_that_is_killed_as_it_tidies_up_is_finished_by_the_next(job, cli):
    for index in range(3):
        cli(*job[0], "--shard", f"{index}/3")
    kill = at(touching("1-of-3", "os.remove"), send(signal.SIGKILL))
    Fork(["merge", "results"], kill).finish(-signal.SIGKILL)
    careless.cut("results/shards/scan/2-of-3.npz")
    said = cli("status", "results")
    assert "scan: done" in said and "alexnet-np merge" in said and "rerun" not in said
    cli("merge", "results")
    assert Path("results/scan-top.csv").read_bytes() == job[1]
    assert not Path("results/shards").exists()


def test_a_damaged_leftover_goes_when_its_shard_is_rerun(job, cli):
    cli(*job[0])
    os.makedirs("results/shards/scan")
    Path("results/shards/scan/1-of-2.npz").touch()
    assert "rerun --shard I/2" in cli("merge", "results", status=1)
    assert "Already done" in cli(*job[0], "--shard", "1/2")
    cli("merge", "results")


def test_a_merge_that_is_killed_between_two_jobs_loses_no_table(cli, small_file):
    blur = "blur", "--layers", "conv1", "--size", 9, "--foreground", "red"
    cli(*blur, "--weights", small_file, "--shard", "0/1")
    kill = at(touching("blur-units.csv"), send(signal.SIGKILL))
    Fork(["merge", "results"], kill).finish(-signal.SIGKILL)
    cli("merge", "results", "--no-figures")
    expected = {"blur.nc", "blur-units.csv", "colour.nc", "colour-units.csv"}
    assert careless.files_in("results") == expected
