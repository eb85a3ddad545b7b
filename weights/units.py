"""Lists of units, as every command and function takes them."""

from __future__ import annotations

import numbers
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from .errors import WeightsError
from .naming import explain_missing, layer_name

#: Text such as "conv2:6,58-60=1.5,fc6", or several such texts. Or by layer: one unit, several,
#: a value for each unit, or None for the whole layer.
Units = str | Iterable[str] | Mapping[str, int | Iterable[int] | Mapping[int, float] | None]

_NUMBERED = re.compile(
    r"(?:(?P<layer>.+?)\s*[:#]\s*)?(?P<first>[0-9]{1,18})(?:\s*-\s*(?P<last>[0-9]{1,18}))?"
    r"(?:\s*=(?P<value>.+))?"
)
_EXAMPLES = "conv2:118, conv2:6,58, conv5:0-15 or conv3"


def parse_units(
    units: Units,
    counts: Mapping[str, int],
    aliases: Mapping[str, str] = {},
    every_layer: Collection[str] | None = None,
) -> dict[str, dict[int, float | None]]:
    """By layer, the units that a user means, each with its value if it was given one.

    Args:
        units: in text, a number without a layer belongs to the layer before it.
        counts: the number of units in each layer.
        aliases: our name for each other name of a layer.
        every_layer: the layers that "all" stands for; by default all of ``counts``.

    Returns:
        The layers in the order of ``counts``, and their units in rising order.

    >>> parse_units("fc6:7, Conv2:6,58-59=1.5", {"conv2": 256, "fc6": 4096})
    {'conv2': {6: None, 58: 1.5, 59: 1.5}, 'fc6': {7: None}}
    """
    chosen: dict[str, dict[int, float | None]] = {}
    items = _in_mapping(units) if isinstance(units, Mapping) else _in_text(units)
    for given, listed, value in items:
        is_all = given == "all" and given not in counts
        for layer in every_layer or counts if is_all else [_layer(given, counts, aliases)]:
            values = chosen.setdefault(layer, {})
            for unit in range(counts[layer]) if listed is None else listed:
                _check_unit(unit, layer, counts[layer])
                if unit in values and (values[unit] or 0) != (value or 0):
                    raise WeightsError(f"{layer}:{unit} is given two values: keep one")
                values[int(unit)] = value
            if not values:
                raise WeightsError(f"expected one or more units of {layer}, got none")
    if not chosen:
        raise WeightsError(f"expected at least one unit or layer, such as {_EXAMPLES}")
    return {layer: dict(sorted(chosen[layer].items())) for layer in counts if layer in chosen}


#: A layer as it was given, its units or None for all of them, and their value or None.
_Item = tuple[str, Iterable[Any] | None, Any]


def _in_text(units: str | Iterable[str]) -> Iterator[_Item]:
    texts = list(units) if isinstance(units, Iterable) and not isinstance(units, str) else [units]
    if not all(isinstance(text, str) for text in texts):
        raise WeightsError(
            f"expected units such as 'conv2:6,58' or {{'conv2': [6, 58]}}, got {units!r}"
        )
    layer = None
    for item in filter(None, map(str.strip, ",".join(texts).split(","))):
        match = _NUMBERED.fullmatch(item)
        if not match and not re.search("[:#=]", item):
            layer = None
            yield item, None, None
            continue
        if not match or not (layer := match["layer"] or layer):
            raise WeightsError(f"expected units such as {_EXAMPLES}, got {item!r}")
        first, last = int(match["first"]), int(match["last"] or match["first"])
        if first > last:
            raise WeightsError(f"expected the lower unit first, got {layer}:{first}-{last}")
        try:
            value = None if match["value"] is None else float(match["value"])
        except ValueError:
            raise WeightsError(f"expected a number after the = in {item!r}") from None
        # From the last down, so that a range past the layer's end is refused at once.
        yield layer, range(last, first - 1, -1), value


def _in_mapping(units: Mapping[str, Any]) -> Iterator[_Item]:
    for layer, listed in units.items():
        if isinstance(listed, Mapping) and listed:
            yield from ((layer, [unit], value) for unit, value in listed.items())
        elif listed is None or (isinstance(listed, Iterable) and not isinstance(listed, str)):
            yield layer, listed, None
        else:
            yield layer, [listed], None


def _layer(given: str, counts: Mapping[str, int], aliases: Mapping[str, str]) -> str:
    layer = layer_name(str(given), counts, aliases)
    if layer not in counts:
        advice = explain_missing(layer, aliases) or f"choose among {', '.join(counts)}"
        raise WeightsError(f"there is no layer {given!r}: {advice}")
    return layer


def _check_unit(unit: Any, layer: str, count: int) -> None:
    if isinstance(unit, bool) or not isinstance(unit, numbers.Integral):
        raise WeightsError(f"expected a unit of {layer}, counted from 0, got {unit!r}")
    if not 0 <= int(unit) < count:
        raise WeightsError(f"{layer} has units 0 to {count - 1}, not {unit}")
