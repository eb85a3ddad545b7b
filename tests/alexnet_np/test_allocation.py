import math
import os
import sys

import pytest

from alexnet_np.kernels import allocation
from tests.support import need, run, save_images


def cgroups(root, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    return root, root / "membership"


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/job/step", {"job/cpu.max": "150000 100000", "job/step/cpu.max": "max 100000"}, 1.5),
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("0::/hidden", {"cpu.max": "100000 100000"}, 1),
        (
            "4:memory:/a\n2:cpu,cpuacct:/a",
            {
                "cpu,cpuacct/a/cpu.cfs_quota_us": "300000",
                "cpu,cpuacct/a/cpu.cfs_period_us": "100000",
            },
            3,
        ),
        (
            "3:cpuset:/a\n2:cpuacct,cpu:/a",
            {
                "cpu,cpuacct/a/cpu.cfs_quota_us": "200000",
                "cpu,cpuacct/a/cpu.cfs_period_us": "100000",
            },
            2,
        ),
        (
            "2:cpu,cpuacct:/docker/a",
            {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"},
            0.5,
        ),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, math.inf),
    ],
)
def test_cgroup_quota(tmp_path, membership, files, expected):
    assert allocation.cgroup_quota(*cgroups(tmp_path, membership, files)) == expected


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/job/step", {"job/memory.max": "3000", "job/step/memory.max": "max"}, 3000),
        ("0::/job/step", {"job/memory.max": "3000", "job/step/memory.max": "2000"}, 2000),
        ("0::/", {"memory.max": "max"}, math.inf),
        (
            "4:memory:/slurm/job\n2:cpu,cpuacct:/other\n0::/",
            {
                "memory/memory.limit_in_bytes": "9223372036854771712",
                "memory/slurm/job/memory.limit_in_bytes": "4096",
                "memory/other/memory.limit_in_bytes": "1024",
            },
            4096,
        ),
    ],
)
def test_cgroup_memory(tmp_path, membership, files, expected):
    assert allocation.cgroup_memory(*cgroups(tmp_path, membership, files)) == expected


@pytest.fixture
def node(monkeypatch):
    """One of 64 cores and 100 GiB, with no other limit. Gives what sets SLURM's variables."""
    for name in "MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE":
        monkeypatch.delenv(f"SLURM_{name}", raising=False)
    sizes, sysconf = {"SC_PHYS_PAGES": 100 << 18, "SC_PAGE_SIZE": 4096}, os.sysconf
    monkeypatch.setattr(os, "sysconf", lambda name: sizes.get(name) or sysconf(name))
    monkeypatch.setattr(allocation, "cores", lambda: 64)
    monkeypatch.setattr(allocation, "cgroup_memory", lambda: math.inf)
    monkeypatch.setattr(allocation, "_affordable", None)
    allocation._say_once.cache_clear()
    return lambda **slurm: [monkeypatch.setenv(f"SLURM_{n}", str(v)) for n, v in slurm.items()]


@pytest.mark.parametrize(
    ("slurm", "gibibytes"),
    [
        ({}, 100),
        ({"MEM_PER_NODE": 2048}, 2),
        ({"MEM_PER_NODE": 0}, 100),
        ({"MEM_PER_NODE": 999_999}, 100),
        ({"MEM_PER_NODE": "junk"}, 100),
        ({"MEM_PER_CPU": 512, "CPUS_ON_NODE": 6}, 3),
        ({"MEM_PER_CPU": 512}, 100),
    ],
)
def test_the_memory_is_the_least_of_the_machines_and_slurms(node, slurm, gibibytes):
    node(**slurm)
    assert allocation.memory() == gibibytes << 30


@pytest.mark.parametrize(("mebibytes", "count"), [(500, 1), (1299, 2), (1300, 3), (7400, 64)])
def test_the_default_threads_are_the_most_that_fit(node, caplog, mebibytes, count):
    node(MEM_PER_NODE=mebibytes)
    for _ in range(2):  # as when a command loads a second network
        allocation.fit(lambda threads: (1000 + 100 * threads) << 20)
    assert allocation.threads() == count
    assert [line.split(":")[0] for line in caplog.messages] == (
        [f"Using {count} of 64 cores"] if count < 64 else []
    )


@pytest.mark.parametrize(("option", "count"), [((), 1), (("--threads", 3), 3)])
def test_a_command_keeps_to_its_memory_unless_told_the_threads(
    node, cli, caplog, small_file, tmp_path, option, count
):
    node(MEM_PER_NODE=100)
    cli("scan", save_images(tmp_path / "in", 3), "--weights", small_file, *option)
    assert allocation.threads() == count
    assert ("Using 1 of 64 cores" in caplog.text) == (not option)


COUNT = """
import os, sys, threading
from alexnet_np.kernels import allocation
if os.environ.get("QUOTA"):
    allocation.cgroup_quota = lambda: 1.5
started, start = [], threading.Thread.start
threading.Thread.start = lambda thread: (started.append(thread), start(thread))[1]
from analysis.cli import main
assert main(sys.argv[1:]) == 0
import threadpoolctl
pools = [t for t in started if t.name.startswith("alexnet")]
print("threads", 1 + len(pools), max(p["num_threads"] for p in threadpoolctl.threadpool_info()))
"""


@pytest.mark.parametrize("limit", ["affinity", "SLURM_CPUS_PER_TASK", "QUOTA"])
@pytest.mark.slow
def test_one_allocated_core_means_one_thread_blas_included(limit, small_file, tmp_path):
    need(hasattr(os, "sched_setaffinity"), "Linux")
    core = {min(os.sched_getaffinity(0))}
    options = (
        {"preexec_fn": lambda: os.sched_setaffinity(0, core)} if limit == "affinity" else {limit: 1}
    )
    command = (
        "scan",
        save_images(tmp_path / "in", 9),
        "--weights",
        small_file,
        "--out",
        tmp_path / "out",
    )
    assert "threads 1 1" in run(sys.executable, "-c", COUNT, *command, **options)


def test_a_scan_affords_more_threads_than_a_study_of_whole_batches(node, cli, small_file, tmp_path):
    node(MEM_PER_NODE=1500)
    counts = []
    for command in ("scan", save_images(tmp_path / "in", 1)), ("classify", "in"):
        cli(*command, "--weights", small_file)
        counts.append(allocation.threads())
    assert 64 > counts[0] > 2 * counts[1] > 2
