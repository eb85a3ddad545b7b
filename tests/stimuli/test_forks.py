"""A set that is open can be read in forked processes."""

import multiprocessing
import threading

import h5py
import numpy as np
import pytest

from stimuli import arrays, open_images
from tests import forms
from tests.support import pixels

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
STACK = pixels(24, 100, 100)


def in_forks(work, count):
    """The exit codes of processes that each do ``work``. One that hangs is killed."""
    workers = [multiprocessing.get_context("fork").Process(target=work) for _ in range(count)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(30)
        worker.kill()
        worker.join()
    return [worker.exitcode for worker in workers]


def check(images, indices):
    for index in indices:
        np.testing.assert_array_equal(images.picture(index)[0].values[..., 0], STACK[index])


@pytest.mark.parametrize("name", ["pages.tif", "lzw.tif", "deep.tiff", "set.zip", "chunks.h5"])
def test_every_worker_reads_the_right_values(tmp_path, name):
    forms.FORMS[name][0](tmp_path / name, STACK)
    images = open_images(tmp_path / name)
    order = np.random.default_rng(0).integers(len(STACK), size=100).tolist()
    check(images, order[:3])
    assert in_forks(lambda: check(images, order), 3) == [0, 0, 0]
    check(images, order[:3])


def test_a_fork_while_a_thread_holds_the_readers_lock(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "_BLOCK_BYTES", STACK[0].nbytes)
    np.save(tmp_path / "s.npy", forms.last(STACK).copy())
    images = open_images(tmp_path / "s.npy", axes="HWN")
    inside, forked, reading = threading.Event(), threading.Event(), arrays.reading

    def paused(path):
        if threading.current_thread() is thread:
            inside.set()
            forked.wait()
        return reading(path)

    monkeypatch.setattr(arrays, "reading", paused)
    thread = threading.Thread(target=images.picture, args=[3])
    thread.start()
    try:
        assert inside.wait(30)
        assert in_forks(lambda: check(images, [5]), 1) == [0]
    finally:
        forked.set()
        thread.join()


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_the_user_can_open_an_hdf5_file_that_a_set_reads(tmp_path, monkeypatch, mode):
    monkeypatch.setattr(arrays, "_LEAST_BLOCK_BYTES", 1)
    forms.hdf5(tmp_path / "s.h5", STACK, chunks=(1, 100, 100))
    images = open_images(tmp_path / "s.h5")
    check(images, [0])
    with h5py.File(tmp_path / "s.h5", mode) as file:
        np.testing.assert_array_equal(file["group/imgBrick"], STACK)
        check(images, [9])
    check(images, [17])
