"""Images reach the network whole and in their places, however they are grouped or asked for."""

import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import stimuli
from analysis.running.feeding import feed
from stimuli import ImageError, readings
from tests.support import pixels


@pytest.fixture
def images(tmp_path):
    """Twelve of 20 x 30, of which the third is cut off and the sixth is gone."""
    for number in range(12):
        image = Image.fromarray(pixels(20, 30, 3) // 2 + number)
        image.save(tmp_path / f"{number}.{'jpg' if number % 2 == 0 else 'png'}")
    found = stimuli.open_images(tmp_path)
    (tmp_path / "2.jpg").write_bytes((tmp_path / "2.jpg").read_bytes()[:-50])
    (tmp_path / "5.png").unlink()
    return found


@pytest.mark.parametrize(("stored", "decoded"), [(1, 1), (4000, 1000), (10**6, 2000)])
def test_groups_hold_what_single_reads_give(images, monkeypatch, stored, decoded):
    monkeypatch.setattr(readings, "_GROUP_BYTES", stored)
    monkeypatch.setattr(readings, "_GROUP_PIXELS", decoded)
    groups = [list(group) for group in images.readings(range(1, 12))]
    assert max(sum(r.fault is None for r in group) for group in groups) == -(-decoded // 600)
    found = [reading for group in groups for reading in group]
    assert [reading.index for reading in found] == list(range(1, 12))
    assert [reading.index for reading in found if reading.fault] == [2, 5]
    for reading in found:
        assert reading.digest == images.digest(reading.index)
        if reading.fault:
            with pytest.raises(ImageError) as refusal:
                images.picture(reading.index)
            assert str(refusal.value) == reading.fault
        else:
            expected = Image.open(f"{images.root}/{images.names[reading.index]}")
            np.testing.assert_array_equal(reading.picture.values, expected)


def test_a_group_is_let_go_before_the_next_is_read(images, monkeypatch):
    monkeypatch.setattr(readings, "_GROUP_PIXELS", 1)
    earlier, alive, decode = [], [], readings.Reading.decode

    def watched(reading):
        alive.append(sum(values() is not None for values in earlier))
        return decode(reading)

    monkeypatch.setattr(readings.Reading, "decode", watched)
    for group in images.readings(range(6, 12)):
        earlier.append(weakref.ref(group[0].picture.values))
    assert alive == [0] * 6


def fill_backwards_on_threads(batch):
    out = np.zeros(batch.shape, np.float32)
    parts = [slice(row, row + 1) for row in reversed(range(len(batch)))]
    with ThreadPoolExecutor(4) as pool:
        return out, [pool.submit(batch.fill, part, out[part]) for part in parts]


def test_a_feed_may_be_asked_in_any_order_and_on_any_thread(images, monkeypatch):
    monkeypatch.setattr(readings, "_GROUP_PIXELS", 1000)
    batch = feed(images, range(3, 12), 2, (0, 0, 0), lambda r: lambda out: out.fill(r.index))
    out, _ = fill_backwards_on_threads(batch)
    assert out[:, 0, 0, 0].tolist() == list(range(3, 12))


def test_every_thread_meets_the_first_error(images):
    def painter(reading):
        if reading.fault:
            raise ImageError(reading.index)

    _, calls = fill_backwards_on_threads(feed(images, range(12), 2, (0, 0, 0), painter))
    assert {repr(call.exception()) for call in calls} == {"ImageError(2)"}
