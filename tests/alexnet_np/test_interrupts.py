"""Ctrl-C inside any call leaves no thread at work, so that the next call is right."""

import itertools
import os
import signal
import sys
import threading
import time

import numpy as np
import pytest

import alexnet_np
import hmax
from alexnet_np.kernels import threads
from alexnet_np.operations import base
from tests.support import ROOT, noise

SPREADS = {"each": threads.each, "stream": lambda *work: list(threads.stream(*work))}


def interrupted(call, step, files):
    """Whether ``call`` lasts until a Ctrl-C at that step: a call or a line in ``files``."""
    steps = itertools.count()

    def trace(frame, event, _):
        code = frame.f_code
        if not code.co_filename.startswith(files) or code.co_name == "<genexpr>":
            return None  # Python would ignore an error while it closes a generator expression
        if event in ("call", "line") and not sys.exception() and next(steps) == step:
            raise KeyboardInterrupt  # which also ends the tracing
        return trace

    tracer = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(tracer)
    return False


@pytest.mark.parametrize("spread", SPREADS.values(), ids=SPREADS)
def test_ctrl_c_at_every_step_leaves_no_task_running(spread):
    alexnet_np.set_threads(3)
    caller, running = threading.current_thread(), set()

    def task(item):
        running.add(item)
        time.sleep(0.002 if threading.current_thread() is caller else 0.01)
        running.remove(item)

    for step in itertools.count():
        stopped = interrupted(lambda: spread(task, range(4)), step, threads.__file__)
        assert not running, step
        assert threads.available() == 3, step
        if not stopped:
            break
    assert step > 30


@pytest.mark.parametrize("spread", SPREADS.values(), ids=SPREADS)
@pytest.mark.parametrize("presses", [1, 3])
def test_real_ctrl_c_while_the_caller_waits(spread, presses):
    alexnet_np.set_threads(2)
    caller, both, done = threading.current_thread(), threading.Barrier(2, timeout=30), []

    def task(_):
        first = both.wait() == 0
        if threading.current_thread() is caller or (first and spread is not threads.each):
            return
        for _ in range(presses):
            time.sleep(0.05)
            if not done:  # or the signal would stop pytest
                signal.pthread_kill(caller.ident, signal.SIGINT)
        time.sleep(0.05)
        done.append("task")

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            spread(task, range(2))
    finally:
        done.append("caller")
        signal.signal(signal.SIGINT, handler)
    assert done == ["task", "caller"]


@pytest.mark.parametrize("method", ["forward", "record", "deconv", "hmax"])
def test_the_call_after_a_ctrl_c_is_right(small, method):
    """Each network is new, so that planning and packing are interrupted too."""
    respond = {
        "forward": lambda net, x: net.forward(x, "conv2")["conv2"],
        "record": lambda net, x: net.record(x, "fc8")["fc8"],
        "deconv": lambda net, x: net.deconv(x[0], "conv2", 3),
        "hmax": lambda _, x: hmax.c2(x[:, 0, :40, :70]),
    }[method]
    alexnet_np.set_threads(3)
    first, second = noise(2, 1, 3, 227, 227)
    expected = respond(small, second)
    ours = f"{ROOT / 'alexnet_np'}{os.sep}", f"{ROOT / 'hmax'}{os.sep}"
    for step in itertools.count(0, 17):
        net = alexnet_np.Network(small.model)
        if not interrupted(lambda net=net: respond(net, first), step, ours):
            break
        # A trace can strike between a `with` block and its exit, where no signal can.
        if base._packing._is_owned():
            base._packing.release()
        np.testing.assert_array_equal(respond(net, second), expected)
    assert step > 100
