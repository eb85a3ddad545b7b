"""From a unit back to the image, on its receptive field only: the gradient, and deconv.

Both go down through the transposed weights, without bias. The gradient starts from 1 and follows
the chain rule. Deconv (Zeiler & Fergus, ECCV 2014) starts from the unit's signed response; each
ReLU clips its signal at 0, and LRN and softmax are the identity. Guided deconv (Springenberg et
al., arXiv:1412.6806) also lets a ReLU pass only where it was active.
"""

from __future__ import annotations

import collections
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from weights.layers import DATA

from .engine import Schedule
from .geometry import ReceptiveField, Window
from .kernels import threads
from .kernels.memory import round_up, scratch
from .kernels.vector import LANES
from .operations import Operation
from .operations.base import Descent, Maps, Rule, overflow_error
from .operations.pointwise import add_maps
from .plan import Plan, spans

#: What the maps and signals of the images that one thread takes at a time should fit in.
GROUP_BYTES = 64 << 20
_GROUP_IMAGES = 256


def gradients(plan: Plan, images: np.ndarray, units: Sequence[int]) -> np.ndarray:
    """The gradients (units, N, 3, H, W) of units in the one cell of ``plan``'s last layer."""
    trip, whole = RoundTrip(plan, Rule.GRADIENT), Window(*map(range, images.shape[2:]))
    slopes = np.zeros((len(units), len(images), 3, *whole.size), np.float32)

    def run(part: slice) -> None:
        held = trip.up(Maps(images[part], whole))
        for own, unit in zip(slopes, units, strict=True):
            own[part, :, *plan.image.within(whole)] = trip.down(held, unit)

    threads.each(run, threads.chunks(len(images), trip.group_size))
    return slopes


class Deconv:
    """Deconv of the last layer of ``chain``, in images of one size. Alike windows share a batch."""

    def __init__(
        self, chain: Sequence[Operation], size: Sequence[int], field: ReceptiveField, rule: Rule
    ) -> None:
        self._chain, self._size, self._field, self._rule = chain, size, field, rule
        self._axes: dict[tuple[int, int], tuple[dict[str, range], bytes]] = {}
        self._trips: dict[tuple[bytes, bytes], RoundTrip] = {}

    def __call__(self, images: np.ndarray, units: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """The deconv patches (N, 3, field, field), for a unit and a position in each image."""
        alike: dict[RoundTrip, list[_Place]] = collections.defaultdict(list)
        for number, position in enumerate(positions.tolist()):
            (rows, down), (columns, across) = map(self._axis, self._size, position)
            if (down, across) not in self._trips:
                plan = Plan(self._chain, self._size, rows, columns)
                self._trips[down, across] = RoundTrip(plan, self._rule)
            top, left = rows[DATA].start, columns[DATA].start
            first_row, first_column = (self._field.pixels(index).start for index in position)
            place = _Place(number, top, left, top - first_row, left - first_column)
            alike[self._trips[down, across]].append(place)
        patches = np.zeros((len(images), 3, self._field.size, self._field.size), np.float32)

        def run(job: tuple[RoundTrip, list[_Place]]) -> None:
            trip, group = job
            height, width = trip.plan.image.size
            crops = scratch("crops", (len(group), images.shape[1], height, width))
            with np.errstate(over="ignore"):  # the engine refuses the infinity
                for crop, (number, top, left, _, _) in zip(crops, group, strict=True):
                    crop[...] = images[number, :, top : top + height, left : left + width]
            chosen = units[[place.number for place in group]]
            pictures = trip.run(Maps(crops, trip.plan.image), chosen)
            for picture, (number, _, _, top, left) in zip(pictures, group, strict=True):
                patches[number, :, top : top + height, left : left + width] = picture

        jobs = [
            (trip, same[i : i + trip.group_size])
            for trip, same in alike.items()
            for i in range(0, len(same), trip.group_size)
        ]
        threads.each(run, sorted(jobs, key=lambda job: -len(job[1])))
        return patches

    def _axis(self, length: int, index: int) -> tuple[dict[str, range], bytes]:
        """A unit's spans along an axis, and a key that is the same for spans that are alike."""
        if (length, index) not in self._axes:
            chain = self._chain
            cells = spans(chain, length, {chain[-1].name: range(index, index + 1)})
            # They differ only where the image's edge clips them.
            offsets = [y.offset(cells[y.name], cells[x.name]) for y in chain for x in y.sources]
            key = np.array([*map(len, cells.values()), *offsets]).tobytes()
            self._axes[length, index] = cells, key
        return self._axes[length, index]


class _Place(NamedTuple):
    """Which image a unit is in, and where what it sees starts in that image and in its patch."""

    number: int
    image_top: int
    image_left: int
    patch_top: int
    patch_left: int


class RoundTrip:
    """A pass up to the one cell that a plan computes of its last layer, and back to the image.

    Attributes:
        image_bytes: roughly what the maps and signals of one image take.
        group_size: the most images to take at a time.
    """

    def __init__(self, plan: Plan, rule: Rule) -> None:
        self.plan, self.rule = plan, rule
        kept = [plan.chain[-1], *(layer.source for layer in plan.chain if layer.looks_back(rule))]
        self._schedule = Schedule(plan, kept)
        signals = 2 * 4 * max(map(plan.floats, plan.chain))
        self.image_bytes = self._schedule.image_bytes + signals
        self.group_size = max(1, min(_GROUP_IMAGES, GROUP_BYTES // self.image_bytes))

    def run(self, images: Maps, units: np.ndarray | int) -> np.ndarray:
        """Pictures (N, 3, rows, columns) in ``plan.image``, valid until the thread's next trip."""
        return self.down(self.up(images), units)

    def up(self, images: Maps) -> dict[str, np.ndarray]:
        """The maps that ``down`` needs. They serve any number of units, until the next way up."""
        return self._schedule.run_slab(images)

    def down(self, held: dict[str, np.ndarray], units: np.ndarray | int) -> np.ndarray:
        """The second half of ``run``."""
        windows, top = self.plan.windows, self.plan.chain[-1]
        responses = held[top.holder.name]
        chosen = np.arange(len(responses)), 0, 0, units
        start = np.zeros_like(responses)
        response = np.maximum(responses[chosen], np.float32(top.floor))
        start[chosen] = 1 if self.rule is Rule.GRADIENT else response
        signals, pictures = _Signals({top.name: Maps(start, windows[top.name])}), None
        for layer in reversed(self.plan.chain):
            below, seen = layer.source, None
            if layer.looks_back(self.rule):
                seen = Maps(held[below.holder.name], windows[below.name], below.floor)
            signal = signals.take(layer.name).padded(windows[layer.name], signals.room)
            descent = Descent(self.rule, windows[below.name], seen, signals.room)
            sent = layer.backward(signal, descent)
            if sent is None:
                raise self._overflow(layer)
            if layer.reads_images:
                pictures = self._add_pictures(layer, sent, pictures)
                continue
            for source in layer.sources:
                share = layer.to_source(sent, source, descent)
                if not signals.send(source, share, windows[source.name]):
                    raise self._overflow(layer)
        assert pictures is not None
        return pictures

    def _add_pictures(self, layer: Operation, sent: Maps, so_far: np.ndarray | None) -> np.ndarray:
        if so_far is None and layer is self.plan.chain[0]:  # the image's only reader
            return sent.values
        if so_far is None:
            so_far = np.zeros((len(sent.values), 3, *self.plan.image.size), np.float32)
        with np.errstate(over="ignore"):
            so_far[:, :, *sent.window.within(self.plan.image)] += sent.values
        if not np.isfinite(so_far).all():
            raise self._overflow(layer)
        return so_far

    def _overflow(self, layer: Operation) -> Exception:
        return overflow_error(f"{self.rule.value} through {layer.name}")


class _Signals:
    """The signals that wait for their layers, in buffers that are used again once taken."""

    def __init__(self, waiting: dict[str, Maps]) -> None:
        self._waiting = waiting
        self._buffers: dict[int, np.ndarray] = {}
        self._in_hand: list[np.ndarray] = []  # of the layer that is running

    def take(self, name: str) -> Maps:
        signal = self._waiting.pop(name)
        self._in_hand = [signal.values]
        return signal

    def room(self, shape: tuple[int, ...]) -> np.ndarray:
        busy = [*self._in_hand, *(signal.values for signal in self._waiting.values())]
        taken = {slot for slot, buffer in self._buffers.items() if any(buffer is x for x in busy)}
        slot = next(slot for slot in itertools.count() if slot not in taken)
        self._buffers[slot] = scratch(f"signal {slot}", shape)
        self._in_hand.append(self._buffers[slot])
        return self._buffers[slot]

    def send(self, target: Operation, signal: Maps, window: Window) -> bool:
        """Add to what waits for a layer, whose map has this window. False on overflow."""
        earlier = self._waiting.get(target.name)
        if earlier is None:
            self._waiting[target.name] = signal
            return True
        terms = earlier.padded(window, self.room), signal.padded(window, self.room)
        total = self.room((len(signal.values), *window.size, round_up(target.units, LANES)))
        self._waiting[target.name] = Maps(total, window)
        return add_maps(*terms, total)
