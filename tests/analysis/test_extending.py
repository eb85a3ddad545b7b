"""The manual's experiment, added to a copy of the project as one folder and one line."""

import re
import shutil
import sys

import numpy as np
import pytest
import xarray as xr

from tests.support import ROOT, run, table

# The program, which stops itself after its second piece.
STOPPED = """
import os, signal, sys
from analysis import cli
from analysis import Sweep
absorb = Sweep.absorb
def stopping(job, shard, items, piece):
    absorb(job, shard, items, piece)
    if items.start == 1:
        os.kill(os.getpid(), signal.SIGTERM)
Sweep.absorb = stopping
sys.exit(cli.main())
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    for package in "alexnet_np", "analysis", "hmax", "stimuli", "weights":
        shutil.copytree(ROOT / package, root / package)
    page = (ROOT / "docs" / "extending.md").read_text()
    files = dict(re.findall(r"(?s)```python\n# (analysis/\S+)\n(.*?)```", page))
    registry = root / "analysis" / "registry.py"
    line = files.pop("analysis/registry.py")
    registry.write_text(registry.read_text().replace("\n)\n", f"\n    {line.strip()},\n)\n", 1))
    assert line.count("\n") == 1 and all(name.startswith("analysis/discs/") for name in files)
    (root / "analysis" / "discs").mkdir()
    for name, code in {"analysis/discs/__init__.py": "", **files}.items():
        (root / name).write_text(code)
    return root


@pytest.mark.slow
def test_one_folder_and_one_line_give_everything(project, small, small_file, tmp_path, page):
    def program(*words, start=("-m", "alexnet_np.run"), status=0):
        return run(sys.executable, *start, *words, cwd=tmp_path, status=status, PYTHONPATH=project)

    assert "size tuning, with bright" in program("--help")
    assert "from 2 to 113" in program("discs", "--largest", 200, status=2)
    discs = "discs", "--weights", small_file, "--layers", "conv2"
    assert "resumes" in program(*discs, start=("-c", STOPPED), status=143)
    said = program(*discs)
    assert "| 80/200" in said and "median best radius" in said

    distance = np.hypot(*np.ogrid[-113:114, -113:114])
    masks = np.float32(distance <= np.arange(1, 101)[:, None, None])
    bright, dark = (small.record(masks * level, "conv2")["conv2"] for level in (100, -100))
    best = np.maximum(bright, dark).argmax(axis=0) + 1
    rows = table(tmp_path / "results" / "discs-units.csv")
    assert [float(row["best_radius"]) for row in rows] == best.tolist()

    for index in 1, 0:
        program(*discs, "--shard", f"{index}/2", "--out", "sharded")
    program("merge", "sharded", "--no-figures")
    xr.testing.assert_identical(
        *(xr.load_dataset(tmp_path / out / "discs.nc") for out in ("results", "sharded"))
    )
    script = program("submit", "--shards", 2, "--dry-run", *discs, "--largest", 9, "--out", "job")
    assert "run.py discs --largest=9 " in script

    assert "median best_radius" in program(*discs, "--controls", 1, "--out", "controlled")

    program("report", "results")
    page.goto((tmp_path / "results" / "index.html").as_uri() + "#figures")
    assert page.inner_text("#view-figures h2") == "Size tuning"
    page.wait_for_function("document.querySelector('#view-figures img').naturalWidth > 0")
    page.click("nav >> text=Atlas")
    assert page.locator("#units td").all_inner_texts() == [str(radius) for radius in best]
    page.click("#units >> text=conv2:3")
    page.wait_for_selector("#view-unit polyline", state="attached")
    assert "Radius (pixels)" in page.inner_text("#view-unit")
