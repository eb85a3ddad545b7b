"""PyTorch exports LocalResponseNorm as a dozen operators. This finds the one layer again."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .layers import LRN


def attributes(node: Any) -> dict[str, Any]:
    """A node's attributes as Python values."""
    from onnx.helper import get_attribute_value

    return {entry.name: get_attribute_value(entry) for entry in node.attribute}


def spelt_out_lrn(
    division: Any,
    channels: int,
    makers: Mapping[str, Any],
    constant: Callable[[str], np.ndarray | None],
) -> LRN | None:
    """The layer, if ``division`` ends x / (k + alpha * mean of x * x over channels) ** beta."""
    x, tensor = division.input

    def undo(kind: str) -> Any:
        """Step down past the node that made ``tensor``, if it is of this kind."""
        nonlocal tensor
        node = makers.get(tensor)
        if node is None or node.op_type != kind:
            return None
        tensor = node.input[0]
        return node

    def operand(node: Any) -> list[float] | None:
        values = constant(node.input[1]) if node and len(node.input) > 1 else None
        return None if values is None else values.ravel().tolist()

    constants = []
    for kind, neutral in ("Pow", 1.0), ("Add", 0.0), ("Mul", 1.0):  # an optimiser drops those
        node = undo(kind)
        values = operand(node) if node else [neutral]
        if not values or len(values) > 1:
            return None
        constants += values
    undo("Reshape")
    if choice := undo("If"):  # squeeze(1), where the exporter could not tell that the axis is 1
        tensor = attributes(choice)["then_branch"].node[-1].input[0]
    undo("Squeeze")
    pool, pad, reshape, square = map(undo, ("AveragePool", "Pad", "Reshape", "Mul"))
    if not (pool and pad and reshape and square) or list(square.input) != [x, x]:
        return None
    window = attributes(pool)
    size = window["kernel_shape"][0]
    zeros = attributes(pad).get("mode", b"constant") == b"constant" and not any(
        np.any(constant(name) != 0) for name in pad.input[2:] if name
    )
    across_channels = (
        (operand(reshape) or [])[1:3] == [1, channels]
        and operand(pad) == [0, 0, size // 2, 0, 0] * 2
        and (window["kernel_shape"], window.get("strides", [1] * 3)) == ([size, 1, 1], [1] * 3)
        and not any(window.get("pads", []))
    )
    beta, k, alpha = constants
    return LRN("", size, alpha, beta, k) if zeros and across_channels and size % 2 else None
