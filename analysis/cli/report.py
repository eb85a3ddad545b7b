"""The ``report`` command."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..report import classes, contents, folders, page
from ..results.errors import Refusal
from ..results.units import find_unit
from .options import ReportOptions


def _pictured(words: Sequence[str], counts: Mapping[str, int]) -> dict[str, set[int]]:
    if list(words) == ["none"]:
        return {}
    chosen: dict[str, set[int]] = {}
    for word in counts if list(words) == ["all"] else words:
        is_layer = word in counts or ":" not in word
        layer, unit = find_unit(f"{word}:0" if is_layer else word, counts)
        chosen.setdefault(layer, set()).update(range(counts[layer]) if is_layer else [unit])
    return chosen


def run(options: ReportOptions) -> None:
    results = folders.for_viewing(options)
    if not results.folder.held() and not results.control_names():
        raise Refusal(f"{results.folder.path} holds no finished results: see alexnet-np status")
    pictured = None
    if options.pictures:
        pictured = _pictured(options.pictures, contents.unit_counts(results))
    print(f"Report: {page.build(results, pictured, classes.by_layer_of(results, options.labels))}")
