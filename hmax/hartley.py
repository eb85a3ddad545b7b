"""The fast Hartley transform down a column of vectors, written out as straight-line code.

H[k] = sum of x[t] (cos + sin)(2 pi k t / n) is real, and is its own inverse but for a factor of n.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from numba import types
from numba.extending import intrinsic

from alexnet_np.kernels.vector import Emitter, emitting


def _transform(e: Emitter, source: Any, offsets: Sequence[int]) -> list[Any]:
    n = len(offsets)
    angles = [2 * math.pi * k / n for k in range(n)]
    if n % 2:
        values = [e.load(e.at(source, offset)) for offset in offsets]
        cas = [math.cos(angle) + math.sin(angle) for angle in angles]
        return [e.weighted_sum([cas[k * t % n] for t in range(n)], values) for k in range(n)]
    even, odd = _transform(e, source, offsets[::2]), _transform(e, source, offsets[1::2])
    turned = [
        e.weighted_sum([round(f(angle), 12) for f in (math.cos, math.sin)], [odd[k], odd[-k]])
        for k, angle in enumerate(angles[: n // 2])
    ]
    return [*map(e.builder.fadd, even, turned), *map(e.builder.fsub, even, turned)]


def hartley(sources: Sequence[int], targets: Mapping[int, int]) -> Any:
    """An intrinsic of (source, target), two pointers.

    x[t] lies at ``sources[t]``, and ``targets`` maps each offset that is written to its k.
    """

    def emit(e: Emitter, source: Any, target: Any) -> None:
        outputs = _transform(e, source, sources)
        for offset, k in targets.items():
            e.store(e.at(target, offset), outputs[k])

    return intrinsic(lambda _, source, target: (types.void(source, target), emitting(emit)))
