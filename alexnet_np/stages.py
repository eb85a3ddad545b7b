"""A stage: a layer with weights and the light layers after it, or several such with large maps.

It takes images in parts small enough for its maps to stay in the cache. With too few parts for the
threads, the kernels share out the work of a single part instead.
"""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from weights.layers import DATA

from .feed import Feed
from .geometry import Window
from .kernels import threads
from .kernels.calls import Calls
from .kernels.changes import EVERY
from .kernels.memory import scratch
from .kernels.pointwise import copy
from .kernels.tiling import BLOCK
from .operations import Operation
from .operations.base import Step
from .plan import Plan

#: Reads a layer's maps (N, H, W, padded channels) for some images of the batch, on any thread. They
#: may still be waiting in its Calls: it must queue its own work there, or else run those first.
#: It is given the Calls, the images, the maps and the floor that is still to be applied.
Reader = Callable[[Calls, slice, np.ndarray, float], None]

_PART_FLOATS = 300_000  # of a stage's first map
_PASSING_BYTES = 3_000_000  # a part may grow to this, as each kernel's call holds the GIL a while
_FED_IMAGES = 4  # in a part; whole images may be far larger than the windows that are computed
_FEW_IMAGES = 2  # layers that take no more at a time can share a stage
_DENSE_ROWS = 256
_FEWEST_ROWS = 48  # for each thread; with fewer, it pays more to share out the weights


class Pass(NamedTuple):
    """Some images on their way through the stages."""

    images: np.ndarray | Feed  # (N, 3 or 1, rows, columns)
    window: Window  # of the frame that they show
    held: dict[str, np.ndarray]  # their maps that outlive a stage
    start: int  # the number of the first in the batch
    readers: Mapping[str, Reader]
    calls: Calls  # of the thread that shares out the work

    def cut(self, part: slice) -> Pass:
        held = {name: maps[part] for name, maps in self.held.items()}
        return self._replace(images=self.images[part], held=held, start=self.start + part.start)


def copying(out: np.ndarray, top: int = 0, left: int = 0) -> Reader:
    """A reader that fills the batch's ``out`` (N, rows, columns, units) from a corner of maps."""
    return lambda calls, part, maps, floor: calls.add(None, copy, maps, floor, top, left, out[part])


class Buffers:
    """Numbered slots for maps, shared by those whose lives (first, last) do not overlap."""

    def __init__(self, plan: Plan, lives: dict[Operation, tuple[int, int]]) -> None:
        self.slots: dict[Operation, int] = {}
        self.floats: list[int] = []  # of each slot, for one image
        busy_until: list[int] = []
        for layer, (first, last) in lives.items():
            size = plan.floats(layer)
            free = [slot for slot, until in enumerate(busy_until) if until < first]
            if not free:
                free = [len(self.floats)]
                self.floats.append(0)
                busy_until.append(0)
            slot = min(free, key=lambda slot: abs(self.floats[slot] - size))
            self.slots[layer], busy_until[slot] = slot, last
            self.floats[slot] = max(self.floats[slot], size)
        self.bytes = 4 * sum(self.floats)
        self._shapes = [(layer.name, slot, plan.shape(layer)) for layer, slot in self.slots.items()]

    def arrays(self, purpose: str, images: int, sharers: int = 1) -> dict[str, np.ndarray]:
        """Each layer's maps for this many images, in this thread's scratch space."""
        room = [
            scratch(f"{purpose} {slot}", (images * floats,), sharers=sharers)
            for slot, floats in enumerate(self.floats)
        ]
        return {
            name: np.ndarray((images, *shape), np.float32, room[slot])
            for name, slot, shape in self._shapes
        }


def _part_size(plan: Plan, layer: Operation) -> int:
    """The images that a layer with weights likes to take at a time."""
    if not layer.has_map:
        return _DENSE_ROWS
    in_block = max(1, BLOCK // layer.rows(plan.windows[layer.name]))
    return in_block * max(1, _PART_FLOATS // (in_block * plan.floats(layer)))


def stage_starts(plan: Plan, last_use: dict[Operation, int]) -> list[int]:
    """Where the stages start in the chain.

    Each layer with weights starts one, unless few images at a time suit both it and the stage
    before, and that stage has not made the maps smaller.
    """
    starts, chain = [0], plan.chain
    for i, layer in enumerate(chain):
        if i == 0 or not layer.weighted:
            continue
        first = chain[starts[-1]]
        if max(_part_size(plan, first), _part_size(plan, layer)) <= _FEW_IMAGES:
            alive = sum(plan.floats(x) for x in chain[:i] if last_use.get(x, 0) >= i)
            if alive >= plan.floats(first):
                continue
        starts.append(i)
    return starts


class _Task(NamedTuple):
    """A member of a stage, with all that is the same for every part worked out."""

    name: str
    step: Step | None  # none for a layer that shares its source's values
    sources: list[str]  # the names of the buffers that it reads
    holder: str  # and of the one with its values
    floor: float


class Stage:
    """Neighbouring layers that run together. ``passing`` holds the maps that only they read."""

    def __init__(self, plan: Plan, members: Sequence[Operation], passing: Buffers) -> None:
        self.plan, self.members, self.passing = plan, members, passing
        first = members[0]
        self.most, self.rows = _part_size(plan, first), first.rows(plan.windows[first.name])
        if self.most <= _FEW_IMAGES:
            each = max(passing.bytes, 4 * plan.floats(first))
            self.most = max(self.most, _PASSING_BYTES // each)
        self.reads_images = any(layer.reads_images for layer in members)
        self.touched = {x.holder.name for layer in members for x in (layer, *layer.sources)}
        self._tasks: dict[tuple[Window, bool], list[_Task]] = {}

    def tasks_for(self, frame: Window, grey: bool) -> list[_Task]:
        """The stage's tasks. They are made first, so that all threads can help to pack weights."""
        if (frame, grey) not in self._tasks:
            windows, tasks = self.plan.windows | {DATA: frame}, []
            for layer in self.members:
                below, step = [windows[x.name] for x in layer.sources], None
                if layer.holder is layer:
                    step = layer.forward(below, windows[layer.name], grey)
                sources = [x.holder.name for x in layer.sources]
                tasks.append(_Task(layer.name, step, sources, layer.holder.name, layer.floor))
            self._tasks[frame, grey] = tasks
        return self._tasks[frame, grey]

    def run(self, given: Pass) -> None:
        images, frame, held, start, readers, calls = given
        tasks = [
            (*task, readers.get(task.name)) for task in self.tasks_for(frame, images.shape[1] == 1)
        ]
        shared = [(name, held[name]) for name in self.touched.intersection(held)]
        is_fed = self.reads_images and isinstance(images, Feed)
        # For each thread: the size and buffers of its last part.
        buffers: dict[int, tuple[int, dict[str, Any]]] = {}

        # This holds the GIL, for every few images: keep it short.
        def queue(calls: Calls, part: slice) -> None:
            thread, count = threading.get_ident(), part.stop - part.start
            if thread not in buffers or buffers[thread][0] != count:
                buffers[thread] = count, self.passing.arrays("part", count)
            _, arrays = buffers[thread]
            buffer = arrays.__getitem__
            for name, maps in shared:
                arrays[name] = maps[part]
            if self.reads_images and isinstance(images, Feed):
                calls.run()  # they may read the buffer that the next images take
                arrays[DATA] = images.made(part)
            elif self.reads_images:
                arrays[DATA] = images[part]
            for _, step, sources, holder, floor, read in tasks:
                values = arrays[holder]
                if step:
                    step(calls, values, EVERY, *map(buffer, sources))
                if read:
                    read(calls, slice(start + part.start, start + part.stop), values, floor)

        def run_part(part: slice) -> None:
            queue(part_calls := Calls(), part)
            part_calls.run()

        parts = self._parts(len(images), min(self.most, _FED_IMAGES) if is_fed else self.most)
        if len(parts) > 1 and threads.available() > 1:
            calls.run()
            threads.each(run_part, parts)
        else:
            for part in parts:
                queue(calls, part)

    def _parts(self, images: int, most: int) -> list[slice]:
        count = threads.available()
        if images < count or (images * self.rows < count * _FEWEST_ROWS and most == self.most):
            return [slice(0, images)]
        # Parts of one size come together, so that a thread's buffers seldom change.
        sizes = sorted(part.stop - part.start for part in threads.chunks(images, most))
        bounds = itertools.accumulate(reversed(sizes), initial=0)
        return list(itertools.starmap(slice, itertools.pairwise(bounds)))
