"""Convolution, of maps and of the image."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

import numpy as np

import weights

from ..geometry import Window
from ..kernels.averaging import spread
from ..kernels.calls import Calls
from ..kernels.convolution import Convolution as Winograd
from ..kernels.convolution import ungroup
from ..kernels.direct import Direct
from ..kernels.errors import InputError
from ..kernels.memory import read_only, round_up, scratch
from ..kernels.pixels import space_to_depth
from ..kernels.tiling import best_tile
from ..kernels.vector import LANES
from ..kernels.winograd import LARGEST_TILE
from .base import NO_FLOOR, Descent, Maps, Operation, Sliding, Step


def _taps(kernel: int, stride: int) -> int:
    """The side of a filter in strides, lengthened if Winograd's tiles then serve it."""
    least = math.ceil(kernel / stride)
    return 1 if least == 1 else min((n for n in LARGEST_TILE if n >= least), default=least)


def fold(filters: np.ndarray, stride: int) -> np.ndarray:
    """The stride-1 filters that act on ``space_to_depth`` as these act on the image."""
    outputs, channels, kernel, _ = filters.shape
    taps = _taps(kernel, stride)
    padded = np.pad(filters, [(0, 0)] * 2 + [(0, taps * stride - kernel)] * 2)
    squares = padded.reshape(outputs, channels, taps, stride, taps, stride)
    return squares.transpose(0, 1, 3, 5, 2, 4).reshape(outputs, -1, taps, taps)


def as_floats(images: np.ndarray, calls: Calls) -> np.ndarray:
    """Images as the kernels take them."""
    if images.dtype != np.float32 or not images.flags.c_contiguous:
        calls.run()  # or the copies of many parts would wait together
        with np.errstate(over="ignore"):  # it shows in the responses
            images = np.ascontiguousarray(images, np.float32)
    return read_only(images)


class Convolution(Sliding):
    """Winograd's tiles where the stride is 1 and the filters suit them, and else a product.

    Attributes:
        folding: the side of the squares of the source that count as one cell.
        strided: whether a stride remains after that.
        taps: the side of the filters that the kernel is given.
        tile: the side of the largest tiles, or 1 for a product.
    """

    layer: weights.Convolution
    weighted = True

    def __init__(self, layer: weights.Convolution, sources: tuple[Operation, ...]) -> None:
        super().__init__(layer, sources)
        self.folding = self.stride if self.reads_images else 1
        self.strided = self.stride > self.folding
        self.taps = self.kernel if self.strided else _taps(self.kernel, self.folding)
        tiled = self.taps in LARGEST_TILE and not self.strided
        self.tile = best_tile(self.taps, self.side) if tiled else 1
        self.units, self._depth = len(layer.weights), layer.weights.shape[1] * self.folding**2
        panels, *_, width = self._packed_shape(self.units, self._depth)
        self.channels = panels * width

    def problem(self) -> str | None:
        expected, given = self.layer.weights.shape[1] * self.layer.groups, self.source.units
        if problem := super().problem():
            return problem
        if expected != given or self.units % self.layer.groups:
            return f"expects {expected} channels and gets {given}: this is another network"
        return None

    def reach(self) -> tuple[int, int, int]:
        # The filters' padding counts too: a weight of 0 still rounds in a transform.
        return self.taps * self.folding, self.stride, self.tile

    def rows(self, window: Window) -> int:
        return math.prod(math.ceil(length / self.tile) for length in window.size)

    def packed_bytes(self) -> int:
        groups = self.layer.groups
        up = self._packed_shape(self.units, self._depth)
        down = self._packed_shape(self._depth * groups, self.units // groups)
        return 4 * (math.prod(up) + math.prod(down))

    def _packed_shape(self, outputs: int, depth: int) -> tuple[int, ...]:
        shape, groups = (outputs, depth, self.taps, self.taps), self.layer.groups
        if self.tile == 1:
            return Direct.packed_shape(shape, groups)
        return Winograd.packed_shape(shape, groups, self.tile)

    def _kernel(self, filters: np.ndarray, bias: np.ndarray) -> Winograd | Direct:
        """The kernel that convolves with these filters, at a stride of 1."""
        if self.tile == 1:
            return Direct(filters, bias, self.layer.groups)
        return Winograd(filters, bias, self.layer.groups, self.tile)

    def _forward_kernel(self, grey: bool = False) -> Winograd | Direct:
        def pack() -> Winograd | Direct:
            layer = self.layer
            if self.strided:
                return Direct(layer.weights, layer.bias, layer.groups, self.stride)
            filters = layer.weights.sum(1, np.float64, keepdims=True) if grey else layer.weights
            return self._kernel(fold(filters, self.folding), layer.bias)

        return self.packed("grey" if grey else "forward", pack)

    def forward(self, below: Sequence[Window], window: Window, grey: bool) -> Step:
        (top, left), floor = self.offsets(window, below[0]), self.source.floor
        kernel = self._forward_kernel()

        def step(calls: Calls, out: np.ndarray, marks: np.ndarray, x: np.ndarray) -> None:
            calls.add_work(self.overflow, kernel.work(x, floor, top, left, out, marks))

        return step

    def backward(self, signal: Maps, descent: Descent) -> Maps | None:
        top, left = self.offsets(signal.window, descent.window)
        if self.strided:
            return self._scatter(signal, top, left, descent)
        out = self._turn_back(signal, top, left, descent.window.size, descent)
        return None if out is None else Maps(out, descent.window)

    def _turn_back(
        self, signal: Maps, top: int, left: int, size: tuple[int, int], descent: Descent
    ) -> np.ndarray | None:
        """With a stride of 1, the transpose is a convolution with the filters turned round."""

        def pack() -> Winograd | Direct:
            filters, groups = fold(self.layer.weights, self.folding), self.layer.groups
            grouped = filters.reshape(groups, -1, *filters.shape[1:])
            turned = np.concatenate(grouped.swapaxes(1, 2)[..., ::-1, ::-1])
            return self._kernel(turned, np.zeros(len(turned)))

        back, reach = self.packed("transposed", pack), self.taps - 1
        out = descent.room((len(signal.values), *size, back.channels))
        work = back.work(signal.values, signal.floor, -reach - top, -reach - left, out)
        return out if work.run() else None

    def _scatter(self, signal: Maps, top: int, left: int, descent: Descent) -> Maps | None:
        """A product gives what each cell sends to each place in its window, and those are added."""
        shape = self.signal_shape(len(signal.values), descent.window)
        pixel = shape[-1]

        def pack() -> Direct:
            filters = ungroup(self.layer.weights, self.layer.groups).transpose(2, 3, 1, 0)
            padded = np.pad(filters, [(0, 0), (0, 0), (0, pixel - self.source.units), (0, 0)])
            matrix = padded.reshape(-1, self.units, 1, 1)
            return Direct(matrix, np.zeros(len(matrix)), groups=1)

        back = self.packed("transposed", pack)
        sent = descent.room((*signal.values.shape[:3], back.channels))
        if not back.work(signal.values, signal.floor, 0, 0, sent).run():
            return None
        out, ones = descent.room(shape), np.ones(signal.window.size, np.float32)
        out[...] = 0
        finite = spread(
            sent, np.float32(-np.inf), top, left, self.kernel, self.stride, pixel, ones, out
        )
        return Maps(out, descent.window) if finite else None


class FirstConvolution(Convolution):
    """A convolution of the image. It folds squares of ``stride`` pixels into channels."""

    reads_images = True

    def problem(self) -> str | None:
        if self.layer.groups != 1:
            return "comes first, and only a convolution with group: 1 is implemented there"
        return super().problem()

    def forward(self, below: Sequence[Window], window: Window, grey: bool) -> Step:
        (height, width), reach, stride = window.size, self.taps - 1, self.stride
        shape = height + reach, width + reach, round_up((1 if grey else 3) * stride**2, LANES)
        top, left = self.offsets(window, below[0])
        bottom = top + (height - 1) * stride + self.kernel
        box = top, left, bottom, left + (width - 1) * stride + self.kernel
        kernel = self._forward_kernel(grey)

        def step(calls: Calls, out: np.ndarray, marks: np.ndarray, images: np.ndarray) -> None:
            folded = scratch("input", (len(out), *shape))
            calls.add(None, space_to_depth, as_floats(images, calls), *box, stride, folded)
            work = kernel.work(folded, NO_FLOOR, 0, 0, out, marks)
            calls.add_work(functools.partial(self._refusal, folded), work)

        return step

    def _refusal(self, folded: np.ndarray) -> Exception:
        """The error for a sum that is not finite: either the batch was not, or it overflowed."""
        if np.isfinite(folded).all():
            return self.overflow()
        return InputError(
            "expected finite values, but the batch holds NaN or infinity, or overflows float32"
        )

    def backward(self, signal: Maps, descent: Descent) -> Maps | None:
        """The signal for the image is (N, 3, rows, columns), in the window that this layer read."""
        rows, columns = (length + self.taps - 1 for length in signal.window.size)
        cells = self._turn_back(signal, 0, 0, (rows, columns), descent)
        if cells is None:
            return None
        count, stride = len(cells), self.stride
        # Viewing a row of each square as one item makes the copy several times faster.
        runs = cells[..., : 3 * stride**2].view(f"V{4 * stride}")
        squares = runs.reshape(count, rows, columns, 3, stride).transpose(0, 3, 1, 4, 2)
        image = descent.room((count, 3, rows * stride, columns * stride))
        image.view(runs.dtype).reshape(squares.shape)[...] = squares
        ends = (axis.stop for axis in descent.window)
        read = Window(*map(self.needs, signal.window, ends))
        (top, left), (height, width) = self.offsets(signal.window, read), read.size
        return Maps(image[:, :, -top : height - top, -left : width - left], read)
