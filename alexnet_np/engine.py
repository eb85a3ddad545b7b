"""Scheduling the kernels: which images go through which layers, in which buffers and threads.

A stage is a layer with weights and the light layers after it, or several such if their maps are
large. A wave of images goes through one stage at a time, in parts small enough for the stage's maps
to stay in the cache. With too few parts for the threads, the kernels share out the work of a single
part instead. Fully connected layers want more images than a wave has, so they wait for a slab of
several. Only maps that outlive their stage are held, for the wave or for the slab, and a buffer is
used again once its last reader has run.
"""

from __future__ import annotations

import collections
import itertools
import math
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from weights.layers import DATA

from .feed import Feed
from .geometry import Window
from .kernels import threads
from .kernels.calls import Calls
from .kernels.errors import InputError
from .kernels.memory import scratch
from .kernels.pointwise import copy
from .kernels.tiling import BLOCK
from .operations import Operation
from .operations.base import LastPart, Maps, Step
from .plan import Plan

#: Reads a layer's maps (N, H, W, padded channels) for some images of the batch, on any thread. They
#: may still be waiting in its Calls: it must queue its own work there, or else run those first.
#: It is given the Calls, the images, the maps and the floor that is still to be applied.
Reader = Callable[[Calls, slice, np.ndarray, float], None]

#: The most that the maps of one image may take.
MOST_BYTES = 4 * 10**9
_HELD_BYTES = 52 << 20  # of the largest map that is held, for each thread
_SLAB_IMAGES = 512  # for each thread
_WAVE_IMAGES = 32  # or two parts, for each thread; they find a stage's filters still in the cache
_THREAD_BYTES = 256 << 20  # an image that needs more goes alone, and the kernels share it out
_PART_FLOATS = 300_000  # of a stage's first map
_PASSING_BYTES = 4_400_000  # a part may grow to this, as each kernel's call holds the GIL a while
_FED_IMAGES = 4  # in a part; whole images may be far larger than the windows that are computed
_FEW_IMAGES = 2  # layers that take no more at a time can share a stage
_DENSE_ROWS = 256
_FEWEST_ROWS = 48  # for each thread; with fewer, it pays more to share out the weights


class _Pass(NamedTuple):
    """Some images on their way through the stages."""

    images: np.ndarray | Feed  # (N, 3 or 1, rows, columns)
    window: Window  # of the frame that they show
    held: dict[str, np.ndarray]  # their maps that outlive a stage
    start: int  # the number of the first in the batch
    readers: Mapping[str, Reader]
    calls: Calls  # of the thread that shares out the work

    def cut(self, part: slice) -> _Pass:
        held = {name: maps[part] for name, maps in self.held.items()}
        return self._replace(images=self.images[part], held=held, start=self.start + part.start)


class Schedule:
    """How to run a plan. The maps of the layers in ``kept`` last until the end of a slab."""

    def __init__(self, plan: Plan, kept: Collection[Operation] = ()) -> None:
        self.plan, chain = plan, plan.chain
        # For each layer that holds values, the place in the chain of the last one to use them.
        last_use = {x.holder: i for i, own in enumerate(chain) for x in (own, *own.sources)}
        last_use |= {own.holder: len(chain) for own in kept}
        starts = _stage_starts(plan, last_use)
        stage_at = np.searchsorted([*starts, len(chain)], range(len(chain) + 1), "right").tolist()
        in_waves = sum(1 for _ in itertools.takewhile(lambda i: chain[i].has_map, starts))
        lives = {own: (i, last_use[own]) for i, own in enumerate(chain) if own.holder is own}
        in_stages = {own: (stage_at[born], stage_at[dies]) for own, (born, dies) in lives.items()}
        held = {own: life for own, life in in_stages.items() if life[0] < life[1]}
        self._wave = _Buffers(plan, {x: life for x, life in held.items() if life[1] <= in_waves})
        self._slab = _Buffers(plan, {x: life for x, life in held.items() if life[1] > in_waves})
        stages = []
        for start, stop in itertools.pairwise([*starts, len(chain)]):
            members = chain[start:stop]
            passing = {x: lives[x] for x in members if x in lives and x not in held}
            stages.append(_Stage(plan, members, _Buffers(plan, passing)))
        self._wave_stages, self._slab_stages = stages[:in_waves], stages[in_waves:]
        self._image_readers = sum(stage.reads_images for stage in stages)
        #: The most that the buffers of one image take at once.
        self.image_bytes = (
            self._wave.bytes + self._slab.bytes + max(stage.passing.bytes for stage in stages)
        )
        if self.image_bytes > MOST_BYTES:
            height, width = plan.image.size
            raise InputError(
                f"expected an image whose maps fit in {MOST_BYTES / 1e9:.0f} GB, but those of"
                f" {height} x {width} pixels take {self.image_bytes / 1e9:.1f} GB"
            )

    def _most_images(self, buffers: _Buffers, each: int, count: int) -> int:
        """For ``count`` threads that would like ``each``."""
        if self.image_bytes > _THREAD_BYTES:
            return 1
        largest = 4 * max(buffers.floats, default=1)
        return max(1, min(_HELD_BYTES * count // largest, each * count))

    def slab_size(self, count: int) -> int:
        """The most images at a time, on ``count`` threads."""
        return self._most_images(self._slab, _SLAB_IMAGES, count)

    def _wave_size(self, count: int) -> int:
        part = max((stage.most for stage in self._wave_stages), default=_SLAB_IMAGES)
        return self._most_images(self._wave, max(_WAVE_IMAGES, 2 * part), count)

    def bytes_needed(self, images: int) -> int:
        """The buffers with which one thread runs a batch of this size."""
        slab = min(images, self.slab_size(1))
        wave = min(slab, self._wave_size(1))
        stages = *self._wave_stages, *self._slab_stages
        passing = max(min(slab, stage.most) * stage.passing.bytes for stage in stages)
        return slab * self._slab.bytes + wave * self._wave.bytes + passing

    def run(
        self, batch: np.ndarray | Feed, readers: Mapping[str, Reader],
        given: Mapping[str, np.ndarray] | None = None,
    ) -> None:  # fmt: skip
        """Show ``readers`` their layers' maps for a batch of whole images (N, 3 or 1, H, W).

        ``given`` has the batch's maps of the layers that the chain reads and does not include.
        """
        whole = Window(*map(range, batch.shape[2:]))
        every = _Pass(batch, whole, dict(given or {}), 0, readers, Calls())
        for slab in _even(len(batch), self.slab_size(threads.available())):
            self._run_slab(every.cut(slab))

    def run_slab(self, images: Maps) -> dict[str, np.ndarray]:
        """Returns the slab's buffers by layer. Only those of ``kept`` still hold its values."""
        slab = _Pass(images.values, images.window, {}, 0, {}, Calls())
        self._run_slab(slab)
        return slab.held

    def _run_slab(self, slab: _Pass) -> None:
        count = threads.available()
        slab.held.update(self._slab.arrays("slab", len(slab.images), count))
        for part in _even(len(slab.images), self._wave_size(count)):
            wave = slab.cut(part)
            wave.held.update(self._wave.arrays("wave", len(wave.images), count))
            if isinstance(wave.images, Feed) and self._image_readers > 1:
                slab.calls.run()
                wave = wave._replace(images=wave.images.made())  # each image is made only once
            for stage in self._wave_stages:
                stage.run(wave)
        for stage in self._slab_stages:
            stage.run(slab)
        slab.calls.run()


def copying(out: np.ndarray, top: int = 0, left: int = 0) -> Reader:
    """A reader that fills the batch's ``out`` (N, rows, columns, units) from a corner of maps."""
    return lambda calls, part, maps, floor: calls.add(None, copy, maps, floor, top, left, out[part])


def _even(images: int, most: int) -> list[slice]:
    return threads.split(images, math.ceil(images / most))


class _Buffers:
    """Numbered slots for maps, shared by those whose lives (first, last) do not overlap."""

    def __init__(self, plan: Plan, lives: dict[Operation, tuple[int, int]]) -> None:
        self.slots: dict[Operation, int] = {}
        self.floats: list[int] = []  # of each slot, for one image
        busy_until: list[int] = []
        for own, (first, last) in lives.items():
            size = plan.floats(own)
            free = [slot for slot, until in enumerate(busy_until) if until < first]
            if not free:
                free = [len(self.floats)]
                self.floats.append(0)
                busy_until.append(0)
            slot = min(free, key=lambda slot: abs(self.floats[slot] - size))
            self.slots[own], busy_until[slot] = slot, last
            self.floats[slot] = max(self.floats[slot], size)
        self.bytes = 4 * sum(self.floats)
        self._shapes = [(own.name, slot, plan.shape(own)) for own, slot in self.slots.items()]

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


def _part_size(plan: Plan, own: Operation) -> int:
    """The images that a layer with weights likes to take at a time."""
    if not own.has_map:
        return _DENSE_ROWS
    in_block = max(1, BLOCK // own.rows(plan.windows[own.name]))
    return in_block * max(1, _PART_FLOATS // (in_block * plan.floats(own)))


def _stage_starts(plan: Plan, last_use: dict[Operation, int]) -> list[int]:
    """Where the stages start in the chain.

    Each layer with weights starts one, unless few images at a time suit both it and the stage
    before, and that stage has not made the maps smaller.
    """
    starts, chain = [0], plan.chain
    for i, own in enumerate(chain):
        if i == 0 or not own.weighted:
            continue
        first = chain[starts[-1]]
        if max(_part_size(plan, first), _part_size(plan, own)) <= _FEW_IMAGES:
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
    remembers: bool


class _Stage:
    """``passing`` are the buffers of the maps that only this stage reads."""

    def __init__(self, plan: Plan, members: Sequence[Operation], passing: _Buffers) -> None:
        self.plan, self.members, self.passing = plan, members, passing
        first = members[0]
        self.most, self.rows = _part_size(plan, first), first.rows(plan.windows[first.name])
        if self.most <= _FEW_IMAGES:
            each = max(passing.bytes, 4 * plan.floats(first))
            self.most = max(self.most, _PASSING_BYTES // each)
        self.reads_images = any(own.reads_images for own in members)
        self.touched = {x.holder.name for own in members for x in (own, *own.sources)}
        self._tasks: dict[tuple[Window, bool], list[_Task]] = {}

    def _tasks_for(self, frame: Window, grey: bool) -> list[_Task]:
        """Made before the parts are shared out, so that all threads can help to pack weights."""
        if (frame, grey) not in self._tasks:
            windows, first = self.plan.windows | {DATA: frame}, self.members[0]
            # The first layer can build on its last answer if nothing else writes to that buffer.
            slots = list(self.passing.slots.values())
            has_own_buffer = slots.count(self.passing.slots.get(first, -1)) == 1
            tasks = []
            for own in self.members:
                below, step = [windows[x.name] for x in own.sources], None
                if own.holder is own:
                    step = own.forward(below, windows[own.name], grey)
                sources = [x.holder.name for x in own.sources]
                remembers = own is first and has_own_buffer
                tasks.append(_Task(own.name, step, sources, own.holder.name, own.floor, remembers))
            self._tasks[frame, grey] = tasks
        return self._tasks[frame, grey]

    def run(self, given: _Pass) -> None:
        images, frame, held, start, readers, calls = given
        tasks = [
            (*task, readers.get(task.name)) for task in self._tasks_for(frame, images.shape[1] == 1)
        ]
        shared = [(name, held[name]) for name in self.touched.intersection(held)]
        is_fed = self.reads_images and isinstance(images, Feed)
        # For each thread: what it last convolved, and the size and buffers of that part.
        lasts: dict[int, LastPart] = collections.defaultdict(LastPart)
        buffers: dict[int, tuple[int, dict[str, Any]]] = {}

        # This holds the GIL, for every few images: keep it short.
        def queue(calls: Calls, part: slice) -> None:
            thread, count = threading.get_ident(), part.stop - part.start
            if thread not in buffers or buffers[thread][0] != count:
                buffers[thread] = count, self.passing.arrays("part", count)
            last, (_, arrays) = lasts[thread], buffers[thread]
            buffer = arrays.__getitem__
            for name, maps in shared:
                arrays[name] = maps[part]
            if self.reads_images and isinstance(images, Feed):
                calls.run()  # they may read the buffer that the next images take
                arrays[DATA] = images.made(part)
            elif self.reads_images:
                arrays[DATA] = images[part]
            for _, step, sources, holder, floor, remembers, read in tasks:
                values = arrays[holder]
                if step:
                    step(calls, values, last if remembers else None, *map(buffer, sources))
                if read:
                    read(calls, slice(start + part.start, start + part.stop), values, floor)

        def run_part(part: slice) -> None:
            queue(own := Calls(), part)
            own.run()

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
        # Those of one size in a row, so that a thread's next part can build on its last.
        sizes = sorted(part.stop - part.start for part in threads.chunks(images, most))
        bounds = itertools.accumulate(reversed(sizes), initial=0)
        return list(itertools.starmap(slice, itertools.pairwise(bounds)))
