"""Two commands at once in one folder, with file locks and without."""

import errno
import os
import signal
import threading
from pathlib import Path

import pytest

import analysis
from analysis.results import files
from tests import caffemodels
from tests.support import save_images, small_model

from .. import careless
from ..careless import Fork, Paused, at, no_locks, saving_often, send, touching


@pytest.fixture
def record(cli, small_file, tmp_path):
    save_images(tmp_path / "in", 24)
    return "record", "in", "--weights", small_file, "--layers", "conv2", "--no-figures"


@pytest.fixture(scope="module")
def other_file(tmp_path_factory):
    return caffemodels.write(small_model(1), tmp_path_factory.mktemp("other") / "other.caffemodel")


def partials():
    return list(Path("results").rglob("*.partial"))


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
@pytest.mark.parametrize("skipped", [0, 8])
@pytest.mark.slow
def test_twins_without_locks_give_the_right_values(record, cli, code, skipped):
    cli(*record, "--out", "alone")
    first = Paused(record, touching(".rows", "open", skipped), saving_often, no_locks(code))
    Fork(record, no_locks(code)).finish()  # it overtakes the first, and clears its rows away
    first.resume().finish()
    careless.assert_same_result("results/responses.nc", "alone/responses.nc")


def test_of_two_with_other_options_and_no_locks_the_later_to_finish_is_refused(record, cli):
    cli(*record, "--blank", 128, "--out", "alone")
    first = Paused(record, touching(".rows", "open", 8), no_locks(), slicing)
    Fork([*record, "--blank", 128], no_locks()).finish()
    assert "other settings (blank:" in first.resume().finish(1)
    careless.assert_same_result("results/responses.nc", "alone/responses.nc")


def slicing():
    """Small pieces, but no progress saved: the rival finds nothing to refuse."""
    from analysis.recording import job

    job._rows_at_once = lambda row_bytes: 2


def test_rows_that_a_rival_without_locks_wrote_over_are_computed_again(record, cli):
    cli(*record, "--out", "alone")
    first = Paused(record, touching(".rows", "open", 4), no_locks(), slicing)
    rival = Paused([*record, "--blank", 128], touching(".rows", "open", 10), no_locks(), slicing)
    first.resume().finish()
    assert "other settings" in rival.resume().finish(1)
    careless.assert_same_result("results/responses.nc", "alone/responses.nc")


def test_a_command_does_not_report_a_rivals_result_as_its_own(record, cli):
    tidying = careless.after(touching(".responses.nc.", "os.rename"), touching("0-of-1"))
    first = Paused(record, tidying, no_locks())
    Fork([*record, "--blank", 128, "--overwrite"], no_locks()).finish()
    assert "replaced meanwhile" in first.resume().finish(1)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["scan"], ["record"]),
        (["scan"], ["record", "--overwrite"]),
        (["scan", "--shard", "0/2"], ["record", "--shard", "0/2"]),
        (["scan", "--shard", "0/2"], ["scan", "--shard", "1/2"]),
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("order", ["in turn", "at once"])
@pytest.mark.slow
def test_of_two_sets_of_weights_that_start_together_one_is_refused(
    record, small_file, other_file, first, second, order
):
    """Each has found the folder empty, and is about to save for the first time."""
    runs = [
        Paused(
            [words[0], "in", *words[1:], "--weights", file, "--no-figures"],
            touching(".written.lock"),
        )
        for words, file in ((first, small_file), (second, other_file))
    ]
    if order == "at once":
        for run in runs:
            run.resume()
        ends = [run.wait() for run in runs]
    else:
        ends = [run.resume().wait() for run in runs]
    (won, _), (lost, said) = sorted(ends)
    assert (won, lost) == (0, 1) and "small.caffemodel" in said and "other.caffemodel" in said
    assert len([*Path("results").glob("*.nc"), *Path("results").rglob("*.npz")]) == 1


def test_without_locks_two_sets_of_weights_do_not_both_go_on(record, other_file):
    saving, shard = ("0-of-2.npz", "os.rename"), ("--shard", "0/2")
    first = Paused([*record, *shard], touching(*saving), no_locks())
    second = Paused(["scan", "in", "--weights", other_file, *shard], touching(*saving), no_locks())
    first.resume().finish()
    assert "a folder holds one set" in second.resume().finish(1)
    assert not list(Path("results/shards/scan").iterdir())


def test_other_weights_that_finish_first_keep_ours_out(record, other_file, cli):
    first = Paused(record, touching(".rows", "open", 1))
    os.remove("results/shards/responses/0-of-1.npz")  # all that told of it
    cli("scan", "in", "--weights", other_file)
    assert "a folder holds one set" in first.resume().finish(1)
    assert not Path("results/responses.nc").exists()


def test_a_shard_replaced_during_a_merge_is_not_joined(record, cli):
    for index in range(2):
        cli(*record, "--shard", f"{index}/2")
    merge = Paused(["merge", "results"], touching("0-of-2.rows", "open"))
    cli(*record, "--shard", "1/2", "--blank", 128, "--out", "other")
    for path in Path("other/shards/responses").iterdir():
        path.replace(Path("results/shards/responses", path.name))
    assert "1-of-2.npz was replaced meanwhile" in merge.resume().finish(1)
    assert not Path("results/responses.nc").exists()


@pytest.mark.parametrize("name", ["0-of-1.npz", "responses.nc", "responses.csv"])
def test_a_rerun_clears_what_a_kill_left_half_written(record, cli, name):
    kill = at(touching(name, "os.rename"), send(signal.SIGKILL))
    Fork([*record, "--csv"], kill).finish(-signal.SIGKILL)
    assert len(partials()) == 1
    mine = Path("results/.notes.partial")
    mine.touch()
    cli(*record, "--csv")
    assert partials() == [mine]


@pytest.mark.parametrize(
    "changes", [[], [no_locks()], [careless.local_locks]], ids=["locks", "no locks", "local locks"]
)
def test_a_live_runs_partial_file_is_left_alone(record, small_file, changes):
    writing = careless.after(touching(".responses.nc."), touching(".rows", "open"))
    first = Paused(record, writing, *changes)
    (live,) = partials()
    Fork(["scan", "in", "--weights", small_file], *changes).finish()
    assert partials() == [live]
    first.resume().finish()
    assert analysis.load("results/responses.nc").sizes["stimulus"] == 24


def test_another_nodes_partial_file_is_cleared_only_when_it_is_old(record):
    kill = at(touching("responses.nc", "os.rename"), send(signal.SIGKILL))
    Fork(record, kill, careless.another_node).finish(-signal.SIGKILL)
    Fork(record, careless.local_locks).finish()
    (left,) = partials()
    os.utime(left, (0, 0))
    Fork(record).finish()
    assert not partials()


def test_a_slow_writer_keeps_its_partial_file_fresh(tmp_path, monkeypatch):
    touched = threading.Event()
    monkeypatch.setattr(files, "_TOUCH_SECONDS", 0.001)
    monkeypatch.setattr(os, "utime", lambda path: path.match(".slow.*.partial") and touched.set())
    with files.replacing(tmp_path / "slow"):
        assert touched.wait(60)


def test_a_folder_on_an_smb_share_works(record):
    for command in [*record, "--shard", "0/1"], ["merge", "results", "--no-figures"]:
        Fork(command, careless.smb_share).finish()
    assert analysis.load("results/responses.nc").sizes["stimulus"] == 24
