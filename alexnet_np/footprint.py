"""How much memory a process needs to run a network."""

from __future__ import annotations

from collections.abc import Iterable

from . import remembering
from .backward import GROUP_BYTES, RoundTrip
from .engine import Schedule
from .operations import Operation
from .operations.base import Rule

_BATCH = 48
_LIBRARIES = 400 * 10**6  # Python, numba while it compiles, and what writes results and figures
_WORK = 40 * 10**6  # for each thread: the kernels' own room, and a photograph as it is decoded


def estimate(graph: Iterable[Operation], schedule: Schedule, threads: int) -> int:
    """The bytes with which ``threads`` threads run ``schedule`` on the whole network ``graph``."""
    plan = schedule.plan
    weights = 4 * sum(operation.weight_count() for operation in graph)
    packed = sum(operation.packed_bytes() for operation in plan.chain)
    thread = _WORK + schedule.bytes_needed(_BATCH) + spared_by_feeding(*plan.image.size)
    thread += remembering.MOST_BYTES
    thread += max(0, RoundTrip(plan, Rule.GRADIENT).image_bytes - GROUP_BYTES)  # a group of one
    # While a file is read, its weights are there twice.
    return _LIBRARIES + weights + max(weights, packed + threads * thread)


def spared_by_feeding(height: int, width: int) -> int:
    """The bytes of ``estimate`` that a thread does without, if it only runs a ``Feed`` forward."""
    # A batch goes in, a group of its images goes down again, and their pictures come back.
    return 2 * _BATCH * 3 * height * width * 4 + GROUP_BYTES
