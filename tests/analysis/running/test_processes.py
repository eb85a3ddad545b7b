"""Local shards: when they start, and that no ending leaves a process or loses saved work."""

import errno
import os
import signal
import time
from pathlib import Path

import pytest

from alexnet_np.kernels import allocation
from analysis.running import processes
from analysis.running.shards import Shard
from analysis.scan.search import Scan
from tests.support import save_images

from ..careless import Fork, assert_same_result, at, files_in, saving_often, send, touching


@pytest.fixture
def scan(cli, small_file):
    """A command whose undisturbed result is in "alone"."""
    command = "scan", save_images(Path("in"), 96), "--weights", small_file, "--no-figures"
    cli(*command, "--out", "alone")
    return command


def noting_processes(pause=0.0):
    """A change: each process that computes leaves its number in "pids", and takes its time."""

    def change():
        absorb = Scan.absorb

        def absorbing(*arguments):
            Path("pids").mkdir(exist_ok=True)
            Path("pids", str(os.getpid())).touch()
            time.sleep(pause)
            absorb(*arguments)

        Scan.absorb = absorbing

    return change


def workers():
    return {int(path.name) for path in Path("pids").glob("*")}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def assert_none_is_left():
    deadline = time.monotonic() + 60
    while any(map(is_running, workers())):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def saved():
    return [Shard.load(path) for path in Path("results").glob("shards/scan/*.npz")]


def at_image_50(action):
    """A change that acts in the child that reads image 50, and not in the parent's sample."""
    parent = []

    def act():
        action()
        time.sleep(2)  # so that the job cannot end before the others have heard

    def change():
        parent.append(os.getpid())
        at(lambda _, path: path.endswith("/50.png") and os.getpid() not in parent, act)()

    return change


def to_the_parent(number):
    return lambda: os.kill(os.getppid(), number)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("action", "status", "words"),
    [
        (lambda: os.killpg(0, signal.SIGINT), 130, "stopped by SIGINT; the same command resumes"),
        (to_the_parent(signal.SIGTERM), 143, "stopped by SIGTERM; the same command resumes"),
        (to_the_parent(signal.SIGKILL), -signal.SIGKILL, ""),
        (send(signal.SIGKILL), 1, "one of the 2 processes was ended by SIGKILL"),
    ],
    ids=["Ctrl-C", "a stopped parent", "a killed parent", "a killed child"],
)
def test_an_ending_leaves_no_process_and_the_job_resumes_in_its_shards(scan, action, status, words):
    changes = os.setpgrp, saving_often, noting_processes(0.02), at_image_50(action)
    assert words in Fork([*scan, "--processes", 2], *changes).finish(status)
    assert_none_is_left()
    assert len(workers()) == 2 and 30 < sum(shard.done for shard in saved()) < 96
    (count,) = {shard.count for shard in saved()}
    # Three processes would choose more shards for a new job.
    again = at(touching(f"-of-{count * 3 // 2}.npz"), send(signal.SIGKILL))
    Fork([*scan, "--processes", 3], again).finish()
    assert_same_result("results/scan.nc", "alone/scan.nc")
    assert files_in("results") == files_in("alone")


def test_a_childs_error_is_said_once_and_stops_the_others(scan):
    def fill_the_disk():
        raise OSError(errno.ENOSPC, "No space left on device")

    full = at(touching("08-of-16.npz", "os.rename"), fill_the_disk)
    said = Fork([*scan, "--processes", 2], noting_processes(), full).finish(1)
    assert said.count("No space left") == 1 and saved()
    assert_none_is_left()
    Fork(scan).finish()  # the shards are finished without the option, too
    assert_same_result("results/scan.nc", "alone/scan.nc")


@pytest.mark.slow
def test_controls_are_shared_too_and_other_weights_are_replaced(cli, small_file):
    command = "blur", "--size", 21, "--layers", "conv2", "--no-figures", "--weights", small_file
    cli(*command, "--controls", 2, "--out", "alone")
    cli(*command, "--controls", 1, "--lesion", "conv1:0")
    said = Fork([*command, "--controls", 2, "--processes", 2]).finish(1)
    assert "--overwrite" in said
    Fork([*command, "--controls", 2, "--processes", 2, "--overwrite"]).finish()
    for name in "blur.nc", "blur-controls.nc":
        assert_same_result(f"results/{name}", f"alone/{name}")


def test_saved_work_with_other_settings_is_refused_before_any_process_starts(scan, cli):
    cli(*scan, "--top", 3, "--shard", "0/2")
    said = Fork([*scan, "--processes", 2], noting_processes()).finish(1)
    assert "other settings" in said and not workers() and len(saved()) == 1


def on_a_node(cores, long_seconds):
    def change():
        allocation.cores, allocation.memory = lambda: cores, lambda: 1e12
        processes._LONG_SECONDS, processes._WATCH_SECONDS = long_seconds, 0.02
        Scan.batches = lambda _, items: (items[n : n + 1] for n in range(len(items)))
        os.environ.pop("SLURM_JOB_ID", None)

    return change


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cores", "long_seconds", "options", "several"),
    [(20, 1, [], True), (20, 1000, [], False), (8, 1, [], False), (20, 1, ["--shard=0/1"], False)],
    ids=["a long job", "a short job", "a laptop", "a shard"],
)
def test_only_a_long_job_on_a_large_node_takes_processes(
    scan, cores, long_seconds, options, several
):
    changes = on_a_node(cores, long_seconds), noting_processes(0.1 if several else 0.015)
    process = Fork([*scan, *options], *changes)
    process.finish()
    assert len(workers() - {process.pid}) == (5 if several else 0)
    if not options:
        assert_same_result("results/scan.nc", "alone/scan.nc")


@pytest.mark.parametrize(
    ("cores", "gigabytes", "slurm", "expected"),
    [
        (64, 256, False, 16),
        (64, 12, False, 5),
        (64, 7, False, 1),
        (16, 64, False, 1),
        (16, 64, True, 4),
    ],
)
def test_the_processes_fit_the_cores_and_the_memory(monkeypatch, cores, gigabytes, slurm, expected):
    monkeypatch.setattr(allocation, "threads", lambda: cores)
    monkeypatch.setattr(allocation, "memory", lambda: gigabytes * 10**9)
    monkeypatch.setattr(os, "environ", {"SLURM_JOB_ID": "1"} if slurm else {})
    assert processes.warranted(lambda threads: 10**9 + threads * 10**8) == expected


def test_processes_are_refused_in_a_shard_and_in_a_submission(cli):
    assert "within one shard" in cli("blur", "--shard", "0/2", "--processes", 2, status=2)
    assert "more --shards" in cli("submit", "--shards", 2, "blur", "--processes", 2, status=2)
