"""Recording small grey patches on a blank at many horizontal shifts, without an image for each.

Two facts save the work. A cell that does not see the patch keeps its value for a blank, so only
those that do are computed. And where those cells see no padding, a shift by the layer's stride only
moves them by one cell, so one wide map serves all the shifts with the same phase of the stride.
Cells whose fields pass the frame's edge are computed for each shift, in the frame itself.
"""

from __future__ import annotations

import collections
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from weights.layers import DATA

from .geometry import Window
from .kernels.calls import Calls
from .kernels.changes import EVERY
from .kernels.memory import scratch
from .network import Network
from .operations import Operation
from .operations.base import Maps, Sliding, Step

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


class _Copy(NamedTuple):
    """How to fill one task's input: with a blank's values if any show, then with part of a view."""

    blank: np.ndarray | None
    view: _View | None = None
    source: tuple[slice, ...] = ()
    target: tuple[slice, ...] = ()


class _Group(NamedTuple):
    """Tasks that have one geometry and so share a batch, with all worked out that can be."""

    views: list[_View]
    size: tuple[int, int]
    below: tuple[int, int]
    copies: list[list[_Copy]]  # for each source and task
    step: Step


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

        def keep(name: str, calls: Calls, _: slice, maps: np.ndarray, floor: float) -> None:
            calls.run()
            self._blanks[name] = Maps(maps.copy(), windows[name])

        schedule.run(blank, {layer.name: functools.partial(keep, layer.name) for layer in chain})
        #: For each layer that holds values, the cells that each of its views must have.
        self._wanted: dict[Operation, dict[_View, Window]] = collections.defaultdict(dict)
        recorded: dict[Operation, list[_Part | None]] = {}
        self.blank: dict[str, np.ndarray] = {}
        for layer in (layer for layer in chain if layer.name in layers):
            centre = Window(*[range(layer.side // 2, layer.side // 2 + 1)] * 2)
            recorded[layer] = [self._ask(layer.holder, _View(s, False), centre) for s in shifts]
            values = self._blank(layer, centre, endless=False).ravel()[: layer.units]
            self.blank[layer.name] = np.maximum(values, np.float32(layer.floor))
        holders = [layer for layer in chain if layer.holder is layer]
        # From the top down, since a layer's tasks decide what its sources must have.
        tasks = {layer: self._plan(layer) for layer in reversed(holders)}
        self._wanted[self._image] = {_View(0, True): patch}
        self._groups = {
            layer: [self._group(layer, some) for some in tasks[layer]] for layer in holders
        }
        self._reads = {
            layer: self._readings(layer.holder, parts) for layer, parts in recorded.items()
        }
        self._shifts = len(shifts)
        self._last_reader = {x.holder: layer for layer in holders for x in layer.sources}
        cells = {x: sum(np.prod(w.size) for w in self._wanted[x].values()) for x in holders}
        largest = max(4 * count * layer.channels for layer, count in cells.items())
        self._batch = max(1, int(_LAYER_BYTES // max(1, largest)))

    def __call__(self, patches: np.ndarray) -> dict[str, np.ndarray]:
        """For each layer, float32 (N, shifts, units), from patches (N, rows, columns)."""
        responses = {  # np.tile would hold the GIL
            name: np.full((len(patches), self._shifts, len(blank)), blank)
            for name, blank in self.blank.items()
        }
        for start in range(0, len(patches), self._batch):
            some = slice(start, start + self._batch)
            self._run(patches[some], {name: values[some] for name, values in responses.items()})
        return responses

    def _ask(self, layer: Operation, view: _View, cells: Window) -> _Part | None:
        """Plan to compute those of a view's ``cells`` that see the patch, if any do."""
        steps = 0
        if layer.has_map:
            cells &= _seeing(layer, _moved(self._patch, view.shift))
            if 0 in cells.size:
                return None
            if view.endless or cells & self._interior(layer) == cells:
                steps, phase = divmod(view.shift, layer.field.stride)
                view = _View(phase, True)
        there = _moved(cells, -steps)
        self._wanted[layer][view] = _hull(there, self._wanted[layer].get(view, there))
        return _Part(cells, view, steps)

    def _interior(self, layer: Operation) -> Window:
        """The cells whose fields lie within the frame. No padding reaches them, at any depth."""
        size, stride, start = layer.field.size, layer.field.stride, layer.field.start
        return Window(*[range(-(start // stride), (self._frame - size - start) // stride + 1)] * 2)

    def _plan(self, layer: Operation) -> list[list[_Task]]:
        """A layer's tasks, in groups that have one geometry and so can share a batch."""
        groups = collections.defaultdict(list)
        for view, cells in self._wanted[layer].items():
            below = Window(*(_read(layer, axis, view.endless) for axis in cells))
            parts = [self._ask(source.holder, view, below) for source in layer.sources]
            groups[cells.size, below.size, layer.offsets(cells, below)].append(
                _Task(view, below, parts)
            )
        return list(groups.values())

    def _blank(self, layer: Operation, cells: Window, endless: bool) -> np.ndarray:
        """A blank's values in some cells. Without edges they are all alike, so one serves."""
        values, window, _ = self._blanks[layer.holder.name]
        if endless:
            cells = Window(*(axis[:1] for axis in window & self._interior(layer)))
        return values[:, *cells.within(window)]

    def _place(self, layer: Operation, part: _Part) -> tuple[slice, ...]:
        """Where a part lies in the maps (N, rows, columns, channels) of its view."""
        return slice(None), *_moved(part.cells, -part.steps).within(self._wanted[layer][part.view])

    def _readings(self, layer: Operation, parts: list[_Part | None]) -> dict[_View, np.ndarray]:
        """For each view with a centre unit that sees the patch: (shift's number, row, column)."""
        by_view = collections.defaultdict(list)
        for number, part in enumerate(parts):
            if part is not None:
                _, rows, columns = self._place(layer, part)
                by_view[part.view].append((number, rows.start, columns.start))
        return {view: np.transpose(cells) for view, cells in by_view.items()}

    def _group(self, layer: Operation, tasks: list[_Task]) -> _Group:
        def copy(source: Operation, task: _Task, part: _Part | None) -> _Copy:
            is_covered = part is not None and part.cells == task.below
            blank = None if is_covered else self._blank(source, task.below, task.view.endless)
            if part is None:
                return _Copy(blank)
            target = slice(None), *part.cells.within(task.below)
            return _Copy(blank, part.view, self._place(source.holder, part), target)

        copies = [
            [copy(source, task, task.parts[number]) for task in tasks]
            for number, source in enumerate(layer.sources)
        ]
        cells, below = self._wanted[layer][tasks[0].view], tasks[0].below
        step = layer.forward([below] * len(layer.sources), cells, grey=True)
        return _Group([task.view for task in tasks], cells.size, below.size, copies, step)

    def _run(self, patches: np.ndarray, by_layer: dict[str, np.ndarray]) -> None:
        maps, calls = {self._image: {_View(0, True): patches[..., None]}}, Calls()

        def gather(layer: Operation, number: int, group: _Group) -> np.ndarray:
            """What the tasks read of one source, as one batch."""
            source, copies = layer.sources[number], group.copies[number]
            depth, views = 1 if layer.reads_images else source.channels, maps[source.holder]
            batch = scratch(f"shifted {number}", (len(copies), len(patches), *group.below, depth))
            for x, copy in zip(batch, copies, strict=True):
                if copy.blank is not None:
                    x[...] = copy.blank
                if copy.view is not None:
                    x[copy.target] = views[copy.view][copy.source]
            cell = (1, *group.below) if layer.reads_images else (*group.below, depth)
            return batch.reshape(-1, *cell)

        for layer, groups in self._groups.items():
            maps[layer] = {}
            for group in groups:
                inputs = [gather(layer, number, group) for number in range(len(layer.sources))]
                shape = len(group.views), len(patches), *group.size, layer.channels
                out = np.empty(shape, np.float32)
                group.step(calls, out.reshape(-1, *shape[2:]), EVERY, *inputs)
                calls.run()
                maps[layer].update(zip(group.views, out, strict=True))
            for recorded in (x for x in self._reads if x.holder is layer):
                responses = by_layer[recorded.name]
                for view, (numbers, rows, columns) in self._reads[recorded].items():
                    responses[:, numbers] = maps[layer][view][:, rows, columns, : layer.units]
                np.maximum(responses, recorded.floor, out=responses)
            for finished in [x for x in maps if self._last_reader.get(x, layer) is layer]:
                del maps[finished]


def _seeing(layer: Operation, pixels: Window) -> Window:
    """The cells whose fields reach some of these pixels."""
    size, stride, start = layer.field.size, layer.field.stride, layer.field.start
    firsts = ((axis.start - size - start) // stride + 1 for axis in pixels)
    lasts = ((axis.stop - 1 - start) // stride for axis in pixels)
    return Window(*(range(first, last + 1) for first, last in zip(firsts, lasts, strict=True)))


def _read(layer: Operation, cells: range, endless: bool) -> range:
    """What some cells read of their sources' maps, along one axis."""
    if not endless:
        return layer.needs(cells, layer.source.side)
    if not isinstance(layer, Sliding):
        return cells
    first = cells.start * layer.stride - layer.pad
    return range(first, first + (len(cells) - 1) * layer.stride + layer.kernel)


def _moved(window: Window, right: int) -> Window:
    return Window(window.rows, range(window.columns.start + right, window.columns.stop + right))


def _hull(a: Window, b: Window) -> Window:
    pairs = zip(a, b, strict=True)
    return Window(*(range(min(x.start, y.start), max(x.stop, y.stop)) for x, y in pairs))
