"""The atlas's pictures of a scan, which are drawn image by image."""

import collections
import dataclasses

import numpy as np
import pytest

import stimuli
from analysis.report import contents, picture_sets
from analysis.results.folder import Folder
from analysis.results.opening import Results
from analysis.results.provenance import provenance_of
from analysis.scan import batches
from analysis.scan.patches import ScannedImages
from analysis.scan.search import Scan
from tests.support import save_images

UNITS = {"conv1": [0, 7], "conv2": [1, 2, 9], "conv3": [3], "fc6": [0, 5]}


@pytest.fixture(scope="module")
def scan(small, tmp_path_factory):
    images = stimuli.open_images([str(save_images(tmp_path_factory.mktemp("images"), 7))])
    return Scan(small, images, list(UNITS), top=3).measure()


def drawn(scan, net, path, **changes):
    """The pages' contents, by name."""
    results = Results(Folder(path), net)
    with results.folder.saving("scan", provenance_of(scan)) as file:
        file.write(scan.to_netcdf(engine="h5netcdf"))
    wanted = {}
    for layer, units in UNITS.items():
        (picture_set,) = contents.panels(results, layer)["scan"][0].picture_sets()
        wanted[dataclasses.replace(picture_set, **changes)] = "scan", units
    picture_sets.update(wanted, results)
    return {page.name: page.read_bytes() for page in (path / "atlas").iterdir()}


def test_pages_are_those_of_units_drawn_singly_in_any_memory(scan, small, tmp_path, monkeypatch):
    singly = drawn(scan, small, tmp_path / "singly", together=None)
    assert len(singly) == 5
    assert drawn(scan, small, tmp_path / "together") == singly
    monkeypatch.setattr(batches, "_HELD_BYTES", 2_000_000)  # three images
    monkeypatch.setattr(picture_sets, "_MOST_PIXELS", 400_000)
    assert drawn(scan, small, tmp_path / "in rounds") == singly


def test_each_image_is_read_once(scan, small, tmp_path, monkeypatch):
    files, read = [], ScannedImages.read

    def counted(self, file, out):
        files.append(file)
        return read(self, file, out)

    monkeypatch.setattr(ScannedImages, "read", counted)
    drawn(scan, small, tmp_path)
    assert collections.Counter(files) == dict.fromkeys(np.unique(scan["image"]).tolist(), 1)
