"""The queue of calls, with kernels whose answers are plain to see."""

import gc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import alexnet_np
from alexnet_np.kernels.calls import Calls, Work
from alexnet_np.kernels.jit import kernel


@kernel
def advance(before, weight, place, after):
    """One place of a row that depends on all of the row before. It fails on a weight of 0."""
    total = 0
    for _ in range(2000):  # long enough for another thread to overtake it
        for value in before:
            total = (total * 31 + value) % 1009
    after[place] = total * weight + place
    return weight != 0


@kernel
def scale(x, factor, out):
    for i in range(len(x)):
        out[i] = x[i] * factor


@kernel
def allocate(size, out):
    out[0] = len(np.empty(size))


@given(st.lists(st.integers(1, 90), min_size=1, max_size=8), st.integers(1, 5))
def test_shares_wait_for_all_earlier_work_on_any_threads(widths, count):
    alexnet_np.set_threads(count)
    found, expected = np.ones((2, len(widths) + 1, 90), np.int64)
    calls = Calls()
    for row, width in enumerate(widths):
        newest = slice(max(0, widths[row - 1] - 3), widths[row - 1])
        before, after = found[row, newest], found[row + 1]
        calls.add_work(ValueError, Work(advance, [(before, 3, i, after) for i in range(width)]))
        for place in range(width):
            advance(expected[row, newest], 3, place, expected[row + 1])
    calls.run()
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("count", [1, 3])
def test_the_first_failure_raises_its_own_error_and_drops_the_rest(count):
    alexnet_np.set_threads(count)
    calls, (before, first, second, third) = Calls(), np.full((4, 3), -1)
    calls.add(KeyError, advance, before, 1, 0, first)
    calls.add_work(IndexError, Work(advance, [(before, i, i, second) for i in (2, 1, 0)]))
    calls.add(KeyError, advance, before, 0, 0, third)
    with pytest.raises(IndexError):
        calls.run()
    calls.run()
    assert first[0] != -1 and (third == -1).all()


def test_one_kernel_serves_several_types_and_keeps_its_arrays_alive():
    calls, outs = Calls(), []
    for kind in np.float32, np.int16, np.float64, np.float32:
        outs.append(np.zeros(100_000, kind))
        calls.add(None, scale, np.full(100_000, len(outs), kind), kind(3), outs[-1])
        gc.collect(0)
    assert not np.any(outs)
    calls.run()
    assert [set(out.tolist()) for out in outs] == [{3}, {6}, {9}, {12}]


def test_a_kernel_that_cannot_allocate_is_an_error():
    calls = Calls()
    calls.add(None, allocate, 2**55, np.zeros(1))
    with pytest.raises(MemoryError):
        calls.run()
