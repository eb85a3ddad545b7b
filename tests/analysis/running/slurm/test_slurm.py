"""`submit` and `status`: beside a stand-in that can be put in any state, and a real SLURM."""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from analysis.cli import main
from analysis.running.shards import spans
from analysis.running.slurm import sbatch_options, scheduler, submitting
from tests.support import PROGRAM, amended, finish, need, run, save_images, start


@pytest.fixture(scope="module")
def job(small_file, tmp_path_factory):
    """The scan's arguments, and the table that one process gives."""
    home = tmp_path_factory.mktemp("slurm") / 'it\'s "a" $HOME 100%j'
    weights = shutil.copy(small_file, save_images(home / "im ages", 9).parent)
    arguments = "scan", home / "im ages", "--weights", weights
    assert main([*map(str, arguments), "--out", str(home / "alone")]) == 0
    return arguments, (home / "alone" / "scan-top.csv").read_bytes()


class Cluster:
    """The stand-in's queue, and a user who submits three shards to it."""

    def __init__(self, path, cli, job):
        self.path, self.cli, (self.job, self.table) = path, cli, job
        state = {"tasks": [], "last": 100, "mishaps": [], "answer": "{}", "down": False}
        path.write_text(json.dumps(state | {"MaxArraySize": 1001}))

    @contextlib.contextmanager
    def state(self):
        state = json.loads(self.path.read_text())
        yield state
        self.path.write_text(json.dumps(state))

    def set(self, **changes):
        with self.state() as state:
            state.update(changes)

    def submit(self, *options, after=(), status=0):
        return self.cli(
            *amended(["submit", "--shards", 3], *options), *self.job, *after, status=status
        )

    def status(self):
        return self.cli("status", "results")

    def tasks(self, index="any"):
        """Those that have not ended. A merge has the index None."""
        with self.state() as state:
            live = [t for t in state["tasks"] if t["state"] not in ("COMPLETED", "CANCELLED")]
        return [task for task in live if index in ("any", task["index"])]

    def move(self, index, to, **changes):
        (moved,) = self.tasks(index)
        with self.state() as state:
            state["tasks"][state["tasks"].index(moved)].update(state=to, **changes)

    def run(self, *indices, then="COMPLETED"):
        for index in indices:
            (task,) = self.tasks(index)
            line = task["script"].splitlines()[-1].replace("$SLURM_ARRAY_TASK_ID", str(index))
            self.cli(*shlex.split(line)[3:])
            self.move(index, then)

    def assert_queued(self, *indices):
        """Each of these shards once, and one merge that waits for them all on their cluster."""
        shards = [task for task in self.tasks() if task["index"] is not None]
        assert sorted(task["index"] for task in shards) == list(indices)
        (merge,) = self.tasks(None)
        waits = merge["options"].get("dependency", "").split(":")[1:]
        assert all(task["job"] in waits and task["cluster"] == merge["cluster"] for task in shards)

    def assert_finishes(self, *indices):
        self.assert_queued(*indices)
        self.run(*indices, None)
        assert Path("results/scan-top.csv").read_bytes() == self.table
        assert self.status() == "scan: done, in scan.nc\n"


@pytest.fixture
def cluster(tmp_path, monkeypatch, cli, job):
    programs = tmp_path / "bin"
    programs.mkdir()
    stand_in = [
        sys.executable,
        "-IS",
        Path(__file__).with_name("fake_slurm.py"),
        programs / "state",
    ]
    for name in "sbatch", "squeue", "scancel", "scontrol":
        (programs / name).write_text(
            f'#!/bin/sh\nexec {shlex.join(map(str, stand_in))} {name} "$@"'
        )
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    for name in [n for n in os.environ if n.startswith(("SBATCH_", "SLURM_CLUSTERS"))]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(submitting, "POLL_SECONDS", 0.01)
    return Cluster(programs / "state", cli, job)


def test_dry_run_prints_the_scripts_and_changes_nothing(cluster):
    said = cluster.submit("-p", "cpu", "--time=1:00", "--cpus", 4, "--comment=a b", "--dry-run")
    array, merge = said.split("#!/bin/sh")[1:]
    for line in "--partition=cpu", "--time=1:00", "--mem=2G", "'--comment=a b'":
        assert f"#SBATCH {line}\n" in array and f"#SBATCH {line}\n" in merge
    assert "#SBATCH --array=0-2\n" in array and "#SBATCH --cpus-per-task=4\n" in array
    assert "--dependency=afterany" in merge
    assert "line break" in cluster.submit("--comment=a\nrm x", status=1)
    assert "no layer" in cluster.submit(after=["--layers", "conv9"], status=1)
    assert not Path("results").exists() and not cluster.tasks()


@pytest.mark.parametrize("option", ["--no-figures", "--no-stamp"])
def test_the_merge_draws_as_the_command_asks(cluster, option):
    assert option not in cluster.submit("--dry-run")
    assert option in cluster.submit("--dry-run", after=[option]).split("#!/bin/sh")[2]


def test_test_only_asks_sbatch_and_changes_nothing(cluster):
    said = cluster.submit("--test-only")
    assert said.count("to start at") == 2 and "Nothing was submitted" in said
    assert not Path("results").exists() and not cluster.tasks()


def test_without_slurm(cluster, monkeypatch):
    cluster.submit()
    monkeypatch.setenv("PATH", "")
    assert "run this on a SLURM login node" in cluster.submit(status=1)
    assert "--array=0-2" in cluster.submit("--dry-run")
    assert "not done: 0-2" in cluster.status()


@pytest.mark.parametrize(
    ("options", "variables"),
    [
        ("", {}),
        ("--clusters a,b", {}),
        ("-M a", {"SLURM_CLUSTERS": "b"}),
        ("", {"SBATCH_CLUSTERS": "a"}),
        ("", {"SQUEUE_STATES": "RUNNING", "SQUEUE_NAMES": "other", "SBATCH_ARRAY_INX": "0-1"}),
        ("-p hidden -Q -J a|b --mem-per-cpu 1G", {}),
    ],
)
@pytest.mark.slow
def test_a_second_submit_adds_only_what_is_missing(cluster, monkeypatch, options, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    cluster.submit(*options.split())
    before = cluster.tasks()
    assert "0-2 are already queued" in cluster.submit(*options.split())
    assert cluster.tasks() == before
    cluster.run(0)
    cluster.move(1, "CANCELLED")
    cluster.move(2, "RUNNING")
    assert cluster.status().splitlines() == [
        "scan: 1 of 3 shards done",
        "  queued or running in SLURM: 2",
        "  the merge is queued, as job 102",
        "  to rerun, with the same submit: 1",
    ]
    assert "Submitted shards 1 of 3" in cluster.submit(*options.split())
    cluster.assert_finishes(1, 2)
    assert "Already done" in cluster.submit(*options.split()) and not cluster.tasks()


def test_a_job_stays_on_its_cluster_until_it_leaves_the_queue(cluster, monkeypatch):
    assert "as job 101 on b" in cluster.submit("-M", "a,b")
    assert "scancel --clusters=b 101 102" in cluster.submit("-M", "a", status=1)
    cluster.move(1, "CANCELLED")
    cluster.submit()
    cluster.assert_queued(0, 1, 2)
    cluster.set(tasks=[])
    cluster.submit()
    monkeypatch.setenv("SLURM_CLUSTERS", "a")
    assert "in SLURM: 0-2" in cluster.status()
    assert {task["cluster"] for task in cluster.tasks()} == {"here"}


def test_tasks_in_unusual_states_are_not_doubled(cluster):
    cluster.submit()
    for index, state in enumerate(["SUSPENDED", "REQUEUE_HOLD", "CONFIGURING"]):
        cluster.move(index, state)
    cluster.submit()
    cluster.assert_queued(0, 1, 2)


@pytest.mark.parametrize("fate", ["PENDING", "CANCELLED"])
def test_a_completing_task_may_be_requeued_or_gone(cluster, fate):
    cluster.submit()
    cluster.move(1, "COMPLETING", then=["COMPLETING"] * 3 + [fate])
    assert ("Submitted shards 1" in cluster.submit()) == (fate == "CANCELLED")
    cluster.assert_queued(0, 1, 2)


def test_after_the_last_shard(cluster):
    cluster.submit()
    cluster.run(0, 1, 2)
    assert "merge is already queued" in cluster.submit()
    cluster.assert_queued()
    cluster.move(None, "CANCELLED")
    assert "next: alexnet-np merge" in cluster.status()
    cluster.submit()
    cluster.move(None, "RUNNING")
    assert "being merged" in cluster.status()
    cluster.submit()
    cluster.assert_finishes()


def test_a_merge_that_has_started_without_a_shard_is_followed_by_another(cluster):
    cluster.submit()
    cluster.run(0, 2)
    cluster.move(1, "CANCELLED")
    cluster.move(None, "RUNNING")
    cluster.submit()
    assert cluster.tasks(None)[1]["options"]["dependency"] == "afterany:102:103"


def test_overwrite_twice(cluster, cli):
    cli(*cluster.job, "--top", 2)
    for index in range(3):
        cli(*cluster.job, "--top", 3, "--shard", f"{index}/3", "--overwrite")
    cluster.submit("--overwrite")
    assert "0 of 3 shards done" in cluster.status()
    cluster.move(2, "CANCELLED")
    cluster.submit("--overwrite")
    cluster.run(0)
    cluster.submit("--overwrite")
    cluster.assert_queued(1, 2)
    cluster.run(1, 2)
    cluster.run(None, then="RUNNING")  # it has removed the shards, and has yet to exit
    cluster.submit("--overwrite")
    cluster.assert_finishes()
    cluster.submit("--overwrite")
    cluster.assert_finishes(0, 1, 2)


def test_another_job_waits_for_the_queue_to_empty(cluster):
    cluster.submit()
    frozen = Path("results/slurm/scan-images.json")
    frozen_at = frozen.stat().st_mtime_ns
    for change in ["--top", 3], ["--top", 3, "--overwrite"]:
        assert "scancel 101 102" in cluster.submit(after=change, status=1)
    assert "shards: 3 there, 4 here" in cluster.submit("--shards", 4, status=1)
    assert frozen.stat().st_mtime_ns == frozen_at
    shutil.rmtree("results")
    assert "scancel 101 102" in cluster.submit(status=1)
    cluster.assert_queued(0, 1, 2)


def test_other_results_and_folders_are_apart_and_a_link_is_not(cluster, cli):
    cli("submit", "--shards", 3, "record", *cluster.job[1:])
    cluster.submit(after=["--out", "other"])
    cluster.submit()
    Path("link").symlink_to("results")
    cluster.submit(after=["--out", "link"])
    assert len(cluster.tasks()) == 3 * 4


def test_a_recycled_id_is_not_ours(cluster):
    cluster.submit()
    cluster.set(tasks=[], last=100)
    subprocess.run(["sbatch", "--array=0-2"], input=b"", check=True)
    assert "to rerun, with the same submit: 0-2" in cluster.status()
    assert "Submitted shards 0-2" in cluster.submit()


def test_three_at_once(cluster):
    for process in [start(*PROGRAM, "submit", "--shards", 3, *cluster.job) for _ in range(3)]:
        finish(process)
    cluster.assert_finishes(0, 1, 2)


@pytest.mark.parametrize("mishaps", [["kill"], [None, "kill"]])
def test_killed_before_sbatch_answers(cluster, mishaps):
    cluster.set(mishaps=mishaps)
    run(*PROGRAM, "submit", "--shards", 3, "-M", "a,b", *cluster.job, status=-signal.SIGKILL)
    assert "in SLURM: 0-2" in cluster.status()
    cluster.submit()
    cluster.assert_finishes(0, 1, 2)


def test_killed_before_the_merge_is_replaced(cluster):
    cluster.submit()
    cluster.move(1, "CANCELLED")
    cluster.set(mishaps=["kill"])
    run(*PROGRAM, "submit", "--shards", 3, *cluster.job, status=-signal.SIGKILL)
    assert "no merge waits" in cluster.status()
    cluster.submit()
    cluster.assert_finishes(0, 1, 2)


def test_sbatch_refuses_the_array_then_each_merge(cluster):
    cluster.set(mishaps=["refuse", None, "refuse", None, None, "refuse"])
    assert "QOSMaxSubmitJobPerUserLimit" in cluster.submit(status=1)
    assert "no work under way" in cluster.status()
    said = cluster.submit(status=1)
    assert "Submitted shards 0-2" in said and "the merge was not queued" in said
    assert "no merge waits" in cluster.status()
    cluster.submit()
    cluster.move(0, "CANCELLED")
    cluster.submit(status=1)
    cluster.submit()
    cluster.assert_finishes(0, 1, 2)


@pytest.mark.parametrize(
    "change",
    [
        {"mishaps": ["time out", "time out"]},
        {"answer": "Checking quota... 7 GB left\n{}\nYour balance is 5000"},
        {"answer": "Submitted batch job {}"},
        {"answer": "2030\n{}\n17"},
        {"answer": "\x1b[32mqueued {}!\x1b[0m"},
    ],
)
def test_an_unclear_answer_from_sbatch(cluster, change):
    cluster.set(**change)
    said = cluster.submit()
    assert "of 3 as job 101." in said and "merge as job 102." in said
    cluster.assert_queued(0, 1, 2)


def test_nothing_is_submitted_while_the_queue_is_unknown(cluster):
    cluster.submit()
    cluster.run(0)
    cluster.set(down=True)
    assert "Unable to contact" in cluster.submit(status=1)
    said = cluster.status()
    assert "1 of 3 shards done" in said and "unknown" in said and "rerun" not in said
    cluster.assert_queued(1, 2)


def test_past_the_largest_array(cluster):
    cluster.set(MaxArraySize=3)
    for rehearsal in [], ["--test-only"]:
        assert "use --shards 3 or fewer" in cluster.submit("--shards", 4, *rehearsal, status=1)
    cluster.submit()
    cluster.assert_finishes(0, 1, 2)


def test_which_job_gets_which_option(cluster):
    said = cluster.submit("-H", "-d", "afterok:7", "-c4", "-n2", "--qos", "a", "--at-once", 2)
    array, merge = cluster.tasks(0)[0]["options"], cluster.tasks(None)[0]["options"]
    assert (array["dependency"], array["array"]) == ("afterok:7", "0-2%2")
    assert merge["dependency"] == "afterany:101" and array["qos"] == merge["qos"] == "a"
    assert set(array) - set(merge) == {"array", "hold", "cpus-per-task"}
    assert "--ntasks does not speed up" in said


def test_the_default_memory_gives_way(cluster, monkeypatch):
    said = cluster.submit("--dry-run", "-c4", "--mem-per-cpu=1G")
    assert "--mem=" not in said and said.count("--cpus-per-task=4") == 2
    monkeypatch.setenv("SBATCH_MEM_PER_NODE", "8G")
    assert "--mem=" not in cluster.submit("--dry-run")
    assert "--mem=3G" in cluster.submit("--dry-run", "--mem", "3G")


def test_a_log_starts_from_the_users_folder(cluster):
    assert "create logs first" in cluster.submit("-o", "logs/%j.out", status=1)
    os.mkdir("logs")
    cluster.submit("-o", "logs/%j.out")
    assert {task["options"]["output"] for task in cluster.tasks()} == {f"{Path.cwd()}/logs/%j.out"}


@pytest.mark.parametrize("options", [[], ["--overwrite"]])
def test_wait_reports_a_job_that_failed(cluster, cli, options):
    if options:
        cli(*cluster.job)
    cluster.submit(*options)
    for index in 0, 1, 2, None:
        cluster.move(index, "PENDING", then=["PENDING"] * 4 + ["FAILED"])
    assert "ended without its result" in cluster.submit("--wait", *options, status=1)


def test_the_list_is_frozen_only_while_work_is_under_way(cluster, tmp_path):
    images = shutil.copytree(cluster.job[1], tmp_path / "images")
    cluster.job = "scan", images, *cluster.job[2:]
    assert "9 images" in cluster.submit()
    save_images(images, ["later.png"])
    cluster.move(1, "CANCELLED")
    assert "9 images" in cluster.submit()
    cluster.run(0)
    cluster.set(tasks=[])
    assert "9 images" in cluster.submit()
    cluster.run(1, 2, None)
    for result in Path("results").glob("scan*"):
        result.unlink()
    assert "10 images" in cluster.submit()


def test_a_submission_of_release_0_1(cluster):
    """It stored no cluster or user, and ran its jobs in slurm/, where users may run theirs."""
    cluster.submit()
    record = Path("results/slurm/scan.json")
    stored = json.loads(record.read_text())
    kept = "format_version", "images", "settings", "about", "count", "arrays"
    record.write_text(json.dumps({key: stored[key] for key in kept}))
    with cluster.state() as state:
        for task in state["tasks"]:
            task["options"]["chdir"] = str(record.parent.absolute())
    subprocess.run(["sbatch", "--job-name=mine"], input=b"", cwd=record.parent, check=True)
    assert "in SLURM: 0-2\n  the merge is queued, as job 102" in cluster.status()
    cluster.move(1, "CANCELLED")
    cluster.submit()
    with cluster.state() as state:
        assert state["tasks"].pop(4)["state"] == "PENDING"  # the user's own
    cluster.assert_finishes(0, 1, 2)


@pytest.mark.parametrize("content", [b"", b"\xff\xfe\xfd", b"[]", b'{"format_version": 1}'])
def test_a_damaged_record(cluster, content):
    cluster.submit()
    Path("results/slurm/scan.json").write_bytes(content)
    assert "scan.json is damaged" in cluster.submit(status=1)


@pytest.fixture
def real():
    need(
        os.environ.get("SLURM_CONF") and os.environ.get("ALEXNET_NP_TEST_SLURM"),
        "a SLURM of its own: .ci/local-slurm make test",
    )

    def call(*command):
        done = subprocess.run(command, input="", capture_output=True, text=True)
        return done.stdout + done.stderr

    return call


def test_the_real_sbatch_reads_options_as_we_do(real):
    listed = re.findall(r"(?m)^ {1,6}(?:-(\w),? +)?--([\w-]+)", real("sbatch", "--help"))
    assert len(listed) > 80
    for letter, name in listed:
        assert not letter or sbatch_options.LETTERS[letter] == name
        takes = sbatch_options.TAKES_VALUE[name]
        # With an empty script, no call submits anything.
        assert ("requires an argument" in real("sbatch", f"--{name}")) == bool(takes), name
        if not takes and name != "requeue":  # which takes a value from 25.11
            assert ("allow an argument" in real("sbatch", f"--{name}=0")) == (takes is False), name


@pytest.mark.parametrize("indices", [range(1, 900, 7), [n * n for n in range(32)], range(900)])
def test_the_real_squeue_shows_every_task(real, indices):
    array = f"--array={spans(indices)}%3"
    job = real("sbatch", "--parsable", "--hold", "--wrap=true", array).strip()
    tasks = scheduler.squeue([os.getuid()], "")
    real("scancel", job)
    assert sorted(task.index for task in tasks if task.job == job) == list(indices)


@pytest.mark.slow
def test_a_real_slurm(real, job, cli, monkeypatch):
    out = job[0][1].parent / "o'ut"
    monkeypatch.setenv("SQUEUE_STATES", "RUNNING")
    monkeypatch.setenv("SBATCH_ARRAY_INX", "0-1")

    def submit(*options, shards=3, status=0):
        usual = "-p", "hidden", "-t5", "--mem", "500M", "--comment", "a 'b'", "-Q"
        words = "--shards", shards, *usual, *options, *job[0]
        return cli("submit", *words, "--out", out, status=status)

    def queue():
        return real("squeue", "-har", "--states=PD,R,CG", "--format=%i").split()

    assert "to start at" in submit("--test-only") and not queue()
    assert "use --shards 1001 or fewer" in submit(shards=1002, status=1)
    array, merge = re.findall(r"as job (\d+)", submit("-H", "-J", "scan"))
    assert "Comment=a 'b'" in real("scontrol", "show", "job", array)
    assert f"in SLURM: 0-2\n  the merge is queued, as job {merge}" in cli("status", out)
    submit()
    assert sorted(queue()) == sorted([merge, *(f"{array}_{index}" for index in range(3))])
    real("scancel", f"{array}_1")
    assert "to rerun, with the same submit: 1" in cli("status", out)
    again, later = re.findall(r"as job (\d+)", submit("-H"))
    assert sorted(queue()) == sorted([later, f"{array}_0", f"{again}_1", f"{array}_2"])
    real("scontrol", "release", f"{array},{again}")
    assert "Done:" in submit("--wait")
    assert (out / "scan-top.csv").read_bytes() == job[1]
    assert cli("status", out).strip() == "scan: done, in scan.nc"
    assert len(list(out.glob("slurm/*.log"))) == 4


def test_a_shard_that_inherits_no_variable_looks_in_the_same_hub_cache(job, tmp_path, monkeypatch):
    monkeypatch.delenv("HF_HUB_CACHE")
    words = "submit", "--shards", 2, "--dry-run", "--export=NONE", *job[0]
    script = run(*PROGRAM, *words, cwd=tmp_path, HF_HOME="my hub")
    exports = "\n".join(re.findall(r"(?m)^export .*", script))
    ask = "from huggingface_hub import constants; print(constants.HF_HUB_CACHE)"
    shard = f"{exports}\n{shlex.join([sys.executable, '-c', ask])}"
    assert run("env", "-i", "sh", "-c", shard).strip() == str(tmp_path / "my hub" / "hub")
