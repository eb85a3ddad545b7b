"""Computing only what differs from the image before, for stimuli that share a background.

Each thread keeps the maps of its last few images, in the lower layers. New images take their
places. The pixels that differ are marked, each layer passes the marks on, and its kernel fills only
the marked cells. The other cells already hold the bits that it would give.
"""

from __future__ import annotations

import itertools
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from weights.layers import DATA

from .feed import Feed
from .geometry import Window
from .kernels import changes, threads
from .kernels.calls import Calls
from .kernels.memory import round_up, scratch
from .kernels.pointwise import copy
from .kernels.vector import LINE
from .operations import Operation
from .operations.base import NO_FLOOR
from .operations.convolution import as_floats
from .plan import Plan
from .stages import Buffers, Pass, Stage

#: The most that a thread keeps.
MOST_BYTES = 32 << 20
_PART_BYTES, _MOST_IMAGES = 3 << 20, 24  # small maps go several at a time, for Python's sake
# A change soon covers a map of fewer tiles, and so few images do not repay reading larger filters.
_FEWEST_TILES, _MOST_PACKED_BYTES = 16, 9 << 20
_SAMPLE, _SHARED = 8, 0.25

_thread = threading.local()


def share_a_background(images: np.ndarray, window: Window) -> bool:
    """Whether, in a sample of the window's pixels, many are as in the image before."""
    if len(images) < _SAMPLE:
        return False
    rows, columns = (slice(x.start, x.stop, max(1, len(x) // _SAMPLE)) for x in window)
    sample, step = images[:, 0, rows, columns], len(images) // _SAMPLE
    same = sample[:-1:step] == sample[1::step]
    return bool(np.count_nonzero(same) > _SHARED * same.size)


def _bytes(plan: Plan, layers: Sequence[Operation]) -> int:
    """What a thread keeps of one image for these layers."""
    height, width = plan.image.size
    return 4 * (3 * height * width + sum(plan.floats(x) for x in layers if x.holder is x))


def runs(plan: Plan) -> list[range]:
    """The parts of the chain that are worth remembering. Each starts at the image."""
    chain, found = plan.chain, [range(0)]
    starts = [place for place, layer in enumerate(chain) if layer.weighted]
    for start, stop in itertools.pairwise([*starts, len(chain)]):
        layer, last = chain[start], found[-1]
        tiles = layer.rows(plan.windows[layer.name])
        goes_on = (
            last.stop == start
            and layer.source in chain[last.start : start]
            and tiles >= _FEWEST_TILES
            and layer.packed_bytes() <= _MOST_PACKED_BYTES
        )
        if goes_on and _bytes(plan, chain[last.start : stop]) <= MOST_BYTES:
            found[-1] = range(last.start, stop)
        elif layer.reads_images and tiles > 1 and _bytes(plan, chain[start:stop]) <= MOST_BYTES:
            found.append(range(start, stop))
    return found[1:]


class _Memory(NamedTuple):
    """What one thread keeps. Each array has a place for every image of a part."""

    owner: object
    images: np.ndarray
    maps: dict[str, np.ndarray]
    marks: dict[str, np.ndarray]

    def first(self, count: int) -> _Memory:
        """The places of fewer images."""
        maps, marks = ({name: x[:count] for name, x in arrays.items()} for arrays in self[2:])
        return _Memory(self.owner, self.images[:count], maps, marks)


class RememberingStage(Stage):
    """The layers of one of the ``runs``."""

    def __init__(self, plan: Plan, members: Sequence[Operation]) -> None:
        super().__init__(plan, members, Buffers(plan, {}))
        self.most = max(1, min(_MOST_IMAGES, _PART_BYTES // _bytes(plan, members)))
        self._owners = {channels: object() for channels in (1, 3)}
        self._shapes = {x.name: plan.shape(x) for x in members if x.holder is x}
        #: For each layer whose changes we can follow: how it reads each source's marks.
        self._links: dict[str, list[tuple[str, tuple[int, ...]]]] = {DATA: []}
        for layer in members:
            if layer.holder is layer and layer.has_map:
                self._link(layer)

    def _link(self, layer: Operation) -> None:
        windows, sources = self.plan.windows, [source.holder.name for source in layer.sources]
        if all(source in self._links for source in sources):
            own = windows[layer.name]
            self._links[layer.name] = [
                (x, (*layer.offsets(own, windows[x]), *layer.reach(), len(own.columns), place > 0))
                for place, x in enumerate(sources)
            ]

    def _new_memory(self, channels: int) -> _Memory:
        shapes = {DATA: (channels, *self.plan.image.size)} | self._shapes
        sizes = [round_up(self.most * int(np.prod(shape)), LINE) for shape in shapes.values()]
        rooms = np.split(scratch("remembered", (sum(sizes),)), np.cumsum(sizes[:-1]))
        maps = {
            name: np.ndarray((self.most, *shape), np.float32, room)
            for (name, shape), room in zip(shapes.items(), rooms, strict=True)
        }
        windows = self.plan.windows
        marks = {x: np.empty((self.most, len(windows[x].rows), 2), np.int64) for x in self._links}
        maps[DATA][...] = np.nan  # from which every pixel differs
        return _Memory(self._owners[channels], maps.pop(DATA), maps, marks)

    def run(self, given: Pass) -> None:
        self.tasks_for(given.window, given.images.shape[1] == 1)
        given.calls.run()
        shares = threads.split(len(given.images), threads.available())
        threads.each(lambda share: self._run_share(given.cut(share)), shares)

    def _run_share(self, given: Pass) -> None:
        batch, frame, held, start, readers, _ = given
        (count, channels, *_), calls = batch.shape, Calls()
        # It is put back only at the end: after an error, its maps would not be those of its images.
        kept = vars(_thread).pop("memory", None)
        if kept is None or kept.owner is not self._owners[channels]:
            kept = self._new_memory(channels)
        tasks = [
            (*task, self._links.get(task.name, ()), readers.get(task.name))
            for task in self.tasks_for(frame, channels == 1)
        ]
        earlier = self.touched.intersection(held).difference(kept.maps)
        corner = [axis.start for axis in self.plan.image.within(frame)]
        # This holds the GIL, for every few images: keep it short.
        for first in range(0, count, self.most):
            part = slice(first, min(count, first + self.most))
            _, last, maps, marks = kept if first + self.most <= count else kept.first(count - first)
            if isinstance(batch, Feed):
                calls.run()  # they may read the buffer that the next images take
            images = as_floats(batch.made(part) if isinstance(batch, Feed) else batch[part], calls)
            arrays = maps | {name: held[name][part] for name in earlier} | {DATA: images}
            calls.add(None, changes.compare, images, *corner, last, marks[DATA])
            for name, step, sources, holder, floor, links, read in tasks:
                values = arrays[holder]
                if step:
                    for source, squares in links:
                        calls.add(None, changes.pass_on, marks[source], *squares, marks[name])
                    step(calls, values, marks.get(name, changes.EVERY), *map(arrays.get, sources))
                    if name in held:
                        calls.add(None, copy, values, NO_FLOOR, 0, 0, held[name][part])
                if read:
                    read(calls, slice(start + first, start + part.stop), values, floor)
        calls.run()
        _thread.memory = kept
