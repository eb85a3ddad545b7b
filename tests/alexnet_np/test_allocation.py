import math
import os
import sys

import pytest

from alexnet_np.kernels import allocation
from tests.support import need, run, save_images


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
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert allocation.cgroup_quota(tmp_path, tmp_path / "membership") == expected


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
