"""A damaged result gets a message from everything that reads it, and never hangs HDF5."""

import os
import shutil
from pathlib import Path

import h5netcdf
import h5py
import pytest
import xarray as xr

import alexnet_np
import analysis
from analysis.results import checksums

from .. import careless
from ..careless import Fork

SEAL_BYTES = 32


def heap_of(path):
    """Where a zeroed block makes HDF5 loop for ever."""
    return Path(path).read_bytes().index(b"GCOL") + 16


def refused(path):
    def load():
        with pytest.raises(alexnet_np.InputError, match="damaged"):
            analysis.load(path)

    return load


@pytest.mark.parametrize("where", ["head", "heap", "middle", "tail", "cut", "heap, with no seal"])
@pytest.mark.slow
def test_every_reader_names_a_damaged_result(scan, small_file, where):
    scan()
    path, size = "results/scan.nc", os.path.getsize("results/scan.nc")
    starts = {"head": 0, "middle": size // 2, "tail": size - 512}
    if where == "cut":
        careless.cut(path)
    else:
        careless.zero(path, starts.get(where, heap_of(path)))
    if where.endswith("no seal"):
        os.truncate(path, size - SEAL_BYTES)
    Fork(refused(path)).finish()
    rerun = "scan", "in", "--weights", small_file
    for command in ["report", "results"], ["show", "results", "conv2:0"], rerun:
        assert "scan.nc is damaged" in Fork(command).finish(1)
    assert "scan.nc is damaged" in Fork(["status", "results"]).finish()
    assert "kept as scan.kept.nc" in scan("--overwrite")
    assert analysis.load(path).sizes["neuroid"] == 53


def test_every_zeroed_block_is_noticed(scan):
    scan("--layers", "conv2")
    content = Path("results/scan.nc").read_bytes()
    for start in range(0, len(content), 512):
        if any(content[start : start + 512]):
            Path("copy.nc").write_bytes(content)
            careless.zero("copy.nc", start)
            refused("copy.nc")()


def test_a_result_is_not_read_for_the_sake_of_another(scan, cli, small_file):
    """It may be a recording of 100 GB."""
    cli("record", "in", "--weights", small_file, "--no-figures")
    careless.zero("results/responses.nc", heap_of("results/responses.nc"))
    Fork(["scan", "in", "--weights", small_file]).finish()


def test_a_result_of_other_weights_that_is_copied_over_ours_is_noticed(scan, cli, small_file):
    scan()
    scan("--weights", "untrained", "--layers", "conv1", "--out", "other")
    shutil.copy("other/scan.nc", "results")
    assert "holds one set" in cli("record", "in", "--weights", small_file, status=1)


def test_a_result_still_opens_once_its_attributes_are_edited(scan, cli):
    scan()
    with open("results/scan.nc", "rb") as file:
        assert checksums.is_intact(file)
    before = xr.load_dataset("results/scan.nc")
    with h5netcdf.File("results/scan.nc", "a") as file:
        file.attrs["animal"] = "none"
    after = analysis.load("results/scan.nc")
    assert (
        after.attrs["animal"] == "none" and (after["response"] == before["response"].values).all()
    )
    assert "another program opened it for writing" in scan(status=1)


@pytest.mark.parametrize("record", ["kept", "lost"])
def test_values_that_another_program_changed_are_never_exported(scan, cli, caplog, record):
    scan()
    with h5py.File("results/scan.nc", "r+") as file:
        file["response"][0, 0, 0] = 12345
    os.remove("results/scan-top.csv")
    if record == "lost":  # as in a folder of release 0.1, whose files have no checksum either
        os.remove("results/.written.jsonl")
    assert "another program" in scan(status=1)
    assert "another program" in cli("report", "results", status=1)
    assert "another program" in cli("status", "results")
    assert not Path("results/scan-top.csv").exists()
    assert analysis.load("results/scan.nc")["response"][0, 0, 0] == 12345
    assert "saved by another program" in caplog.text
    assert "kept as scan.kept.nc" in scan("--overwrite")


def test_a_result_that_was_only_opened_for_writing_still_reports(scan, cli, small_file):
    scan("--layers", "conv1", "--top", 1)
    h5py.File("results/scan.nc", "r+").close()
    assert "another program" in scan("--layers", "conv1", "--top", 1, status=1)
    cli("record", "in", "--weights", small_file, "--no-figures")
    cli("report", "results", "--pictures", "none")
    assert "Natural images" in Path("results/index.html").read_text()


def test_a_copy_that_ends_in_zeros_is_not_damaged(scan):
    scan()
    original = xr.load_dataset("results/scan.nc")
    Path("copy.nc").write_bytes(bytes(original.to_netcdf(engine="h5netcdf")) + bytes(5000))
    assert (analysis.load("copy.nc")["response"].values == original["response"].values).all()
