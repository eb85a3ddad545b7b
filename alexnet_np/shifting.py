"""Recording small grey patches on a blank at many horizontal shifts, without an image for each.

Two facts save the work. A cell that does not see the patch keeps its value for a blank, so only
those that do are computed. And where those cells see no padding, a shift by the layer's stride only
moves them by one cell, so one wide map serves all the shifts with the same phase of the stride.
Cells whose fields pass the frame's edge are computed for each shift, in the frame itself.
"""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from weights.layers import DATA

from .geometry import Window
from .kernels.memory import scratch
from .network import Network
from .operations import Operation
from .operations.base import Maps, Sliding, overflow_error

_LAYER_BYTES = 24 << 20  # of one layer's maps, for all the patches that go through together


class _View(NamedTuple):
    """A layer's map for one shift: in the frame or, if ``endless``, on a blank without edges."""

    shift: int
    endless: bool


class _Part(NamedTuple):
    """The cells of a map that differ from a blank's. ``view`` has them ``steps`` to the left."""

    cells: Window
    view: _View
    steps: int


class _Task(NamedTuple):
    """One view to compute: what it reads of its sources' maps, and each one's part of that."""

    view: _View
    below: Window
    parts: list[_Part | None]


class ShiftedRecording:
    """The centre units' responses to patches at each shift. They match ``record`` to rounding.

    Args:
        net: the network.
        layers: those to record.
        patch: the pixels that a patch covers when it is not shifted. The frame cuts off any beyond.
        shifts: in whole pixels to the right.

    Attributes:
        blank: for each layer, its responses (units,) to a blank.
    """

    def __init__(
        self, net: Network, layers: Sequence[str], patch: Window, shifts: Sequence[int]
    ) -> None:
        self._patch, self._frame = patch, net.input_size
        schedule = net._schedule((self._frame,) * 2, net.select(layers), centre=True)
        chain, windows = schedule.plan.chain, schedule.plan.windows
        self._image = chain[0].source
        blank = np.zeros((1, 1, self._frame, self._frame), np.float32)
        #: Each layer's map for a blank, wherever the centre units read it.
        self._blanks = {DATA: Maps(blank[0, ..., None], Window(*[range(self._frame)] * 2))}

        def keep(name: str, _: slice, maps: np.ndarray, floor: float) -> None:
            self._blanks[name] = Maps(maps.copy(), windows[name])

        schedule.run(blank, keep)
        #: For each layer that holds values, the cells that each of its views must have.
        self._wanted: dict[Operation, dict[_View, Window]] = collections.defaultdict(dict)
        self._recorded: dict[Operation, list[_Part | None]] = {}
        self.blank: dict[str, np.ndarray] = {}
        for own in (own for own in chain if own.name in layers):
            centre = Window(*[range(own.side // 2, own.side // 2 + 1)] * 2)
            self._recorded[own] = [self._ask(own.holder, _View(s, False), centre) for s in shifts]
            values = self._blank(own, centre, endless=False).ravel()[: own.units]
            self.blank[own.name] = np.maximum(values, np.float32(own.floor))
        holders = [own for own in chain if own.holder is own]
        #: From the top down, since a layer's tasks decide what its sources must have.
        self._tasks = {own: self._plan(own) for own in reversed(holders)}
        self._wanted[self._image] = {_View(0, True): patch}
        self._last_reader = {x.holder: own for own in holders for x in own.sources}
        cells = {x: sum(np.prod(w.size) for w in self._wanted[x].values()) for x in holders}
        largest = max(4 * count * own.channels for own, count in cells.items())
        self._batch = max(1, int(_LAYER_BYTES // max(1, largest)))

    def __call__(self, patches: np.ndarray) -> dict[str, np.ndarray]:
        """For each layer, float32 (N, shifts, units), from patches (N, rows, columns)."""
        found = {
            own.name: np.tile(self.blank[own.name], (len(patches), len(parts), 1))
            for own, parts in self._recorded.items()
        }
        for start in range(0, len(patches), self._batch):
            some = slice(start, start + self._batch)
            self._run(patches[some], {name: values[some] for name, values in found.items()})
        return found

    def _ask(self, own: Operation, view: _View, cells: Window) -> _Part | None:
        """Plan to compute those of a view's ``cells`` that see the patch, if any do."""
        steps = 0
        if own.has_map:
            cells &= _seeing(own, _moved(self._patch, view.shift))
            if 0 in cells.size:
                return None
            if view.endless or cells & self._interior(own) == cells:
                steps, phase = divmod(view.shift, own.field.stride)
                view = _View(phase, True)
        there = _moved(cells, -steps)
        self._wanted[own][view] = _hull(there, self._wanted[own].get(view, there))
        return _Part(cells, view, steps)

    def _interior(self, own: Operation) -> Window:
        """The cells whose fields lie within the frame. No padding reaches them, at any depth."""
        size, stride, start = own.field.size, own.field.stride, own.field.start
        return Window(*[range(-(start // stride), (self._frame - size - start) // stride + 1)] * 2)

    def _plan(self, own: Operation) -> list[list[_Task]]:
        """A layer's tasks, in groups that have one geometry and so can share a batch."""
        groups = collections.defaultdict(list)
        for view, cells in self._wanted[own].items():
            below = Window(*(_read(own, axis, view.endless) for axis in cells))
            parts = [self._ask(source.holder, view, below) for source in own.sources]
            groups[cells.size, below.size, own.offsets(cells, below)].append(
                _Task(view, below, parts)
            )
        return list(groups.values())

    def _blank(self, own: Operation, cells: Window, endless: bool) -> np.ndarray:
        """A blank's values in some cells. Without edges they are all alike, so one serves."""
        values, window, _ = self._blanks[own.holder.name]
        if endless:
            cells = Window(*(axis[:1] for axis in window & self._interior(own)))
        return values[:, *cells.within(window)]

    def _run(self, patches: np.ndarray, found: dict[str, np.ndarray]) -> None:
        maps = {self._image: {_View(0, True): patches[..., None]}}

        def values_of(own: Operation, part: _Part) -> np.ndarray:
            cells = _moved(part.cells, -part.steps).within(self._wanted[own][part.view])
            return maps[own][part.view][:, *cells]

        def gather(own: Operation, number: int, tasks: list[_Task]) -> Maps:
            """What the tasks read of one source, as one batch."""
            source, below = own.sources[number], tasks[0].below
            depth = 1 if own.reads_images else source.channels
            batch = scratch(f"shifted {number}", (len(tasks), len(patches), *below.size, depth))
            for x, task in zip(batch, tasks, strict=True):
                part = task.parts[number]
                if part is None or part.cells != task.below:
                    x[...] = self._blank(source, task.below, task.view.endless)
                if part is not None:
                    x[:, *part.cells.within(task.below)] = values_of(source.holder, part)
            cell = (1, *below.size) if own.reads_images else (*below.size, depth)
            return Maps(batch.reshape(-1, *cell), below, source.floor)

        for own in reversed(self._tasks):
            maps[own] = {}
            for tasks in self._tasks[own]:
                inputs = [gather(own, number, tasks) for number in range(len(own.sources))]
                cells = self._wanted[own][tasks[0].view]
                out = np.empty((len(tasks), len(patches), *cells.size, own.channels), np.float32)
                step = own.forward([x.window for x in inputs], cells, grey=True)
                if not step(out.reshape(-1, *out.shape[2:]), None, *(x.values for x in inputs)):
                    raise overflow_error(own.name)
                maps[own].update(zip((task.view for task in tasks), out, strict=True))
            for recorded in (x for x in self._recorded if x.holder is own):
                for number, part in enumerate(self._recorded[recorded]):
                    if part is not None:
                        values = values_of(own, part)[:, 0, 0, : own.units]
                        np.maximum(values, recorded.floor, out=found[recorded.name][:, number])
            for finished in [x for x in maps if self._last_reader.get(x, own) is own]:
                del maps[finished]


def _seeing(own: Operation, pixels: Window) -> Window:
    """The cells whose fields reach some of these pixels."""
    size, stride, start = own.field.size, own.field.stride, own.field.start
    firsts = ((axis.start - size - start) // stride + 1 for axis in pixels)
    lasts = ((axis.stop - 1 - start) // stride for axis in pixels)
    return Window(*(range(first, last + 1) for first, last in zip(firsts, lasts, strict=True)))


def _read(own: Operation, cells: range, endless: bool) -> range:
    """What some cells read of their sources' maps, along one axis."""
    if not endless:
        return own.needs(cells, own.source.side)
    if not isinstance(own, Sliding):
        return cells
    first = cells.start * own.stride - own.pad
    return range(first, first + (len(cells) - 1) * own.stride + own.kernel)


def _moved(window: Window, right: int) -> Window:
    return Window(window.rows, range(window.columns.start + right, window.columns.stop + right))


def _hull(a: Window, b: Window) -> Window:
    pairs = zip(a, b, strict=True)
    return Window(*(range(min(x.start, y.start), max(x.stop, y.stop)) for x, y in pairs))
