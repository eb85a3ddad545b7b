import sys
import threading

import pytest

import alexnet_np
from alexnet_np.kernels import threads
from tests.support import run


@pytest.mark.parametrize("count", [0, -1, 2.5, "2"])
def test_a_bad_number_of_threads_is_refused(count):
    with pytest.raises(alexnet_np.InputError, match="at least 1 thread"):
        alexnet_np.set_threads(count)


def test_a_stream_that_is_left_open_does_not_hold_up_the_exit():
    script = (
        "import time; from alexnet_np.kernels import threads; threads.set_threads(2);"
        "left = threads.stream(time.sleep, [0.1, 0.5, 0.5]); next(left); print('done')"
    )
    assert run(sys.executable, "-c", script).strip() == "done"


def test_an_error_in_any_thread_reaches_the_caller():
    alexnet_np.set_threads(3)
    with pytest.raises(ZeroDivisionError):
        threads.each(lambda n: 1 / (n - 17), range(40))
    with pytest.raises(ZeroDivisionError):
        list(threads.stream(lambda n: 1 / (n - 17), range(40)))


def test_each_uses_every_thread_and_returns_only_when_all_are_done():
    alexnet_np.set_threads(3)
    meeting, done = threading.Barrier(3, timeout=30), []
    threads.each(lambda n: done.append(meeting.wait() * 0 + n), range(9))
    assert sorted(done) == list(range(9))


def test_only_the_outermost_call_spreads_out():
    alexnet_np.set_threads(3)
    meeting = threading.Barrier(3, timeout=30)
    found = list(threads.stream(lambda n: (meeting.wait() * 0 + n, threads.available()), range(6)))
    assert found == [(n, 1) for n in range(6)]
    assert threads.available() == 3
