"""What release 0.1 left on the disk still opens, resumes and merges.

In the second sample, release 0.1 ran ``RECORD``, ``BLUR`` and ``SCAN`` on the sample's own weights
and images: ``unbroken`` to the end, ``finished`` as two shards, ``stopped`` until a SIGTERM, and
``reported`` with `show`, `circuit` and `report`, whose figures were then cut down to stand-ins.
"""

import os
import re
import shutil
from pathlib import Path

import pytest

import analysis
from analysis.circuits.probes import boundary_probe
from tests.support import assert_close, save_images, table

from .. import careless
from ..careless import Fork, files_in

WEIGHTS = "--weights", "tiny.caffemodel", "--no-figures"
RECORD = "record", "images", "--maps", "--layers", "conv2", *WEIGHTS
BLUR = "blur", "--layers", "conv2", "--size", 31, *WEIGHTS
SCAN = "scan", "images", "--top", 2, *WEIGHTS


@pytest.fixture
def released(cli):
    shutil.unpack_archive(Path(__file__).with_name("format-1-unfinished.tar.xz"), filter="data")
    os.chdir("released")


def assert_unbroken(folder, name="responses", variable="conv2"):
    found, expected = (analysis.load(f"{home}/{name}.nc") for home in (folder, "unbroken"))
    assert_close(found[variable].values, expected[variable].values)
    assert not Path(folder, "shards", name).exists()


@pytest.mark.slow
def test_results_of_format_1_still_open(cli):
    shutil.unpack_archive(Path(__file__).parents[1] / "format-1.tar.xz", ".", filter="data")
    assert "scan: 2 of 2 shards done" in cli("status", "format-1")
    cli("merge", "format-1")
    cli("report", "format-1")
    assert "the rule of format 1" in Path("format-1/index.html").read_text()
    assert len(table("format-1/scan-top.csv")) == 12 * 2 * 3
    assert len(list(Path("format-1/figures").glob("*.png"))) == 15
    assert all(analysis.load(path).data_vars for path in Path("format-1").glob("*.nc"))


@pytest.mark.slow
def test_boundary_units_of_format_1_keep_their_class_and_say_which_rule_gave_it(
    cli, small, small_file, monkeypatch
):
    shutil.unpack_archive(Path(__file__).parents[1] / "format-1.tar.xz", ".", filter="data")
    stored, weights = analysis.load("format-1/boundary.nc"), ("--weights", small_file)
    assay = "boundary", "--layers", "conv2", "--directions", 4, "--textures", 8, *weights
    assert "the rule of format 1" in cli(*assay, "--out", "format-1")
    rows = table("format-1/boundary-units.csv")
    assert [row["class"] for row in rows] == stored["class"].values.tolist()
    assert {row["format_version"] for row in rows} == {"1"}

    assert "does not say how deep its layers lie" in cli("compare", "format-1", status=1)
    monkeypatch.setattr("analysis.comparison.gathering.network_of", lambda _: small)
    cli("compare", "format-1", "--no-figures")
    measures = {row["measure"] for row in table("results/compare.csv")}
    assert "boundary by index alone" in measures and "boundary" not in measures

    # Today's stimuli have more conditions, and the stored numbers must still name the same ones.
    cli(*assay, "--no-figures")
    today = analysis.load("results/boundary.nc")
    assert_close(today["mean"].values[: stored.sizes["condition"]], stored["mean"].values)
    old, new = (boundary_probe(result, "conv2", [1]) for result in (stored, today))
    assert old.keys == new.keys and (old.show(3)[0] == new.show(3)[0]).all()


def test_finished_shards_merge(released, cli):
    cli("merge", "finished")
    assert_unbroken("finished")
    assert "Already done" in cli(*RECORD, "--out", "finished")


def test_stopped_work_resumes(released, cli):
    assert "to rerun, with --shard I/2: 1" in cli("status", "stopped")
    kept = Path("stopped/shards/responses/1-of-2.rows").read_bytes()
    assert "| 2/3 " in cli(*RECORD, "--out", "stopped", "--shard", "1/2")  # where the bar starts
    assert Path("stopped/shards/responses/1-of-2.rows").read_bytes().startswith(kept)
    cli(*BLUR, "--out", "stopped")
    cli("merge", "stopped", "--no-figures")
    assert_unbroken("stopped")
    assert_unbroken("stopped", "blur", "maximum")


@pytest.mark.parametrize("damage", [careless.zero, careless.cut, os.remove])
def test_damaged_rows_are_refused_or_computed_again(released, cli, damage):
    for folder in "finished", "stopped":
        damage(f"{folder}/shards/responses/1-of-2.rows")
    assert "rerun --shard I/2 for I in 1" in cli("merge", "finished", status=1)
    shutil.rmtree("stopped/shards/blur")
    for folder in "finished", "stopped":
        cli(*RECORD, "--out", folder, "--shard", "1/2")
        cli("merge", folder, "--no-figures")
        assert_unbroken(folder)


def test_a_zeroed_sector_is_noticed_wherever_a_chunk_starts(released, cli, monkeypatch):
    monkeypatch.setattr("analysis.recording.job._rows_at_once", lambda row_bytes: 1)
    careless.zero("finished/shards/responses/1-of-2.rows")
    assert "rerun --shard I/2 for I in 1" in cli("merge", "finished", status=1)


def test_overwrite_removes_only_exact_names_of_ours(released, cli):
    figures = "unit-poster.pdf", "unit-118-for-paper.pdf", "blur-figure-3.annotated.png"
    mine = {*(f"figures/{name}" for name in figures), "figures/unit-conv2-2.pdf", "atlas/my.js"}
    for name in mine:
        Path("reported", name).write_text("mine")
    with open("reported/scan-top.csv", "a") as file:
        file.write("my note\n")
    control = {name for name in files_in("reported") if name.startswith("untrained/")}
    assert "kept as scan-top.kept.csv" in cli(*SCAN, "--out", "reported", "--overwrite")
    assert "kept as" not in cli(*BLUR, "--out", "reported", "--overwrite")
    new = {"scan.nc", "scan-top.csv", "scan-skipped.csv", "blur.nc", "blur-units.csv"}
    # Figures under names that we no longer use count as the user's.
    mine |= {
        name for name in files_in("reported") if re.match(r"figures/(circuit-|.*-[26][a-f])", name)
    }
    assert files_in("reported") == mine | control | new | {"scan-top.kept.csv"}
    assert Path("reported/scan-top.kept.csv").read_text().endswith("my note\n")


@pytest.mark.parametrize("alone", [False, True], ids=["beside results", "alone"])
def test_replacing_the_control_removes_the_page_above(released, cli, alone):
    for path in Path("reported").glob("*.nc"):
        if alone:
            path.unlink()
    cli(*BLUR, "--out", "reported/untrained", "--overwrite")
    assert not Path("reported/index.html").exists()
    assert files_in("reported/untrained") == {"blur.nc", "blur-units.csv"}


def test_scanning_here_passes_over_its_pictures(released, cli):
    shutil.rmtree("images")
    mine = ["photo.png", "reported/figures/photo.png", "paper/figures/plot.png"]
    save_images(Path(), mine)
    Path("paper/figures/plot.pdf").touch()  # as ours are, but beside no result
    cli("scan", ".", *WEIGHTS)
    assert set(analysis.load("results/scan.nc")["file_name"].values) == set(mine)


def test_a_folder_opens_read_only(released, tmp_path):
    said = Fork(["status", "reported"], careless.read_only(tmp_path)).finish()
    assert "blur: done" in said and "scan: done" in said
