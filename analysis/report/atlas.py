"""The atlas's data: a table of every unit, and for each layer a script with its panels."""

from __future__ import annotations

import base64
import hashlib
import io
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ..results.errors import Refusal
from ..results.opening import Results
from ..results.provenance import provenance_of
from ..results.units import layers_of
from . import columns, contents, picture_sets
from .item_lists import ItemList, Scatter, Section
from .panels import Curve, Icons, Maps, Panel, PictureSet, Row, Strip, Texts
from .terms import term_for

_KINDS = {"b": "flag", "f": "number", "i": "number", "u": "number"}
#: A map's deepest colour, as the page's script counts.
_LEVELS = 99
_PAGES_A_SCRIPT = 25


def _plain(values: ArrayLike, form: str = ".4g") -> Any:
    """Values as lists for JSON, with None for NaN. Four digits are enough to draw them."""
    array = np.asarray(values)
    if array.dtype.kind != "f":
        return (array.astype(int) if array.dtype == bool else array).tolist()
    finite = np.isfinite(array).ravel().tolist()
    cells = zip(array.ravel().tolist(), finite, strict=True)
    flat = [float(format(value, form)) if is_finite else None for value, is_finite in cells]
    return np.array(flat, object).reshape(array.shape).tolist()


def _exact(values: ArrayLike) -> Any:
    """Values as the CSV tables have them, so that the page sorts alike and rounds only once."""
    return _plain(values, ".9g" if np.asarray(values).dtype == np.float32 else "")


def _whole_layer(units: np.ndarray, values: np.ndarray, count: int) -> list[Any]:
    """A list with a place for each of a layer's units, and None where there is no value."""
    known = dict(zip(units.tolist(), _exact(values), strict=True))
    return [known.get(unit) for unit in range(count)]


def _pooled(values: ArrayLike, convert: Callable[[Any], str]) -> dict[str, Any]:
    """Each distinct value once, and an index into them."""
    array, places = np.asarray(values), {}  # type: ignore[var-annotated]
    index = [places.setdefault(value, len(places)) for value in array.ravel().tolist()]
    return {"pool": list(map(convert, places)), "index": np.reshape(index, array.shape).tolist()}


def _data_url(pixels: np.ndarray) -> str:
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def _row(row: Row) -> dict[str, Any]:
    if isinstance(row, Texts):
        return {"kind": "texts", "links": row.links, **_pooled(row.values, str)}
    if isinstance(row, Icons):
        return {"kind": "icons", **_pooled(row.keys, lambda key: _data_url(row.draw(key)))}
    if isinstance(row, Maps):
        levels = np.rint(_LEVELS * row.scaled()).astype(int).tolist()
        return {"kind": "maps", "values": levels, "limits": _exact(row.deepest())}
    boxes = None if row.boxes is None else _plain(row.boxes)
    return {
        "kind": "pictures",
        "pictureSet": row.picture_set.name,
        "band": row.band,
        "boxes": boxes,
    }


def _part(part: Curve | Strip | Scatter) -> dict[str, Any]:
    if isinstance(part, Scatter):
        return vars(part) | {"kind": "scatter", "x": _plain(part.x), "y": _plain(part.y)}
    if isinstance(part, Strip):
        rows = [{"label": row.label, **_row(row)} for row in part.rows]
        return {"kind": "strip", "places": part.places, "rows": rows, "condition": part.condition}
    return {
        "kind": "curve",
        "title": _pooled(part.title, str),
        "ticks": list(map(str, part.ticks)),
        "x": part.x_label,
        "y": part.response_label,
        "condition": part.condition,
        "lines": [vars(line) | {"values": _plain(line.values)} for line in part.lines],
        "span": part.span and [part.span[0], *map(_plain, part.span[1:])],
    }


def _script(number: int, panels: Sequence[Panel], pages: Sequence[picture_sets.Pages]) -> bytes:
    details = {
        "panels": [
            {"heading": p.heading, "note": _pooled(p.note, str), "parts": [*map(_part, p.parts)]}
            | ({} if p.units is None else {"units": list(p.units)})
            for p in panels
        ],
        "pictureSets": {
            paged.picture_set.name: {
                "bands": {
                    band: [paged.tops[band], side] for band, side in paged.picture_set.sides.items()
                },
                "places": paged.places(),
                "fine": paged.picture_set.fine,
                **{name: getattr(paged, name) for name in ("pitch", "height", "width")},
            }
            for paged in pages
        },
    }
    return _call("atlasLayer", number, data=details)


def _call(function: str, *arguments: object, data: object) -> bytes:
    """A script that hands data to the page. Browsers parse JSON faster than they do a literal."""
    text = json.dumps(data, separators=(",", ":"))
    first = ",".join(map(json.dumps, arguments))
    return f"{function}({first},JSON.parse({json.dumps(text)}));\n".encode()


def _section(section: Section) -> dict[str, Any]:
    return vars(section) | {"parts": list(map(_part, section.parts))}


def _item_list(item_list: ItemList, source: str, results: Results) -> dict[str, Any]:
    """Write the missing scripts of a list's pages, and return its table."""
    count, key, scripts = len(item_list.names), results.key([source]), []
    for number, first in enumerate(range(0, count, _PAGES_A_SCRIPT)):
        name = f"atlas/{source}-{number}-{hashlib.sha256(key.encode()).hexdigest()[:12]}.js"
        if not results.folder.is_current(name, key):
            members = range(count)[first : first + _PAGES_A_SCRIPT]
            pages = [list(map(_section, item_list.page(member))) for member in members]
            with results.folder.writing(name, [source], key) as file:
                file.write(_call("itemPages", f"{item_list.noun}s", first, data=pages))
        scripts.append(name)
    return {
        **{name: getattr(item_list, name) for name in ("noun", "listed", "linked")},
        "names": item_list.names.tolist(),
        "notes": item_list.notes.tolist(),
        "marks": [] if item_list.marks is None else item_list.marks.tolist(),
        "measures": {name: values.tolist() for name, values in item_list.measures.items()},
        "terms": [
            {"name": n, **term_for(n, item_list.terms)._asdict()} for n in item_list.measures
        ],
        "scripts": scripts,
        "perScript": _PAGES_A_SCRIPT,
    }


def _measures(results: Results, layers: Sequence[str]) -> list[dict[str, Any]]:
    """Each measure's values, by its condition's value and by the layer's number.

    The main measures come first. Within an experiment, they are in the order of its terms.
    """
    every, counts = [], contents.unit_counts(results)
    for measure in columns.measures(results):
        experiment, column = contents.experiment_of(measure.result), measure.first
        values = {
            level: {
                layers.index(x): _whole_layer(*known, counts[x]) for x, known in by_name.items()
            }
            for level, by_name in measure.values.items()
        }
        every.append(
            {
                "experiment": measure.result,
                "title": experiment.title,
                "name": column.name,
                **term_for(column.name, experiment.terms)._asdict(),
                "kind": _KINDS.get(np.asarray(column.values).dtype.kind, "text"),
                "condition": column.condition[0] if column.condition else "",
                "choices": column.choices and [[*pair] for pair in column.choices.items()],
                "values": values,
            }
        )
    return sorted(every, key=lambda measure: not measure["main"])


def _owners(results: Results) -> dict[str, dict[str, str]]:
    """The model that each layer belongs to. A folder may hold HMAX's layers and a network's."""
    owners: dict[str, dict[str, str]] = {}
    for _, _, result in contents.held(results):
        provenance = provenance_of(result)
        for layer in layers_of(result):
            owners.setdefault(
                layer, {"weights": provenance.label, "sha256": provenance.sha256 or ""}
            )
    return owners


def write(
    results: Results,
    pictured: Mapping[str, Collection[int]] | None,
    classes: Mapping[str, Sequence[str]],
) -> tuple[dict[str, Any], set[str]]:
    """Write the pictures and scripts that are missing.

    Returns:
        The table for the page, and the names of the files that it needs.
    """
    counts = contents.unit_counts(results)
    panels = {layer: contents.panels(results, layer) for layer in counts}
    wanted: dict[PictureSet, tuple[str, Collection[int]]] = {}
    for layer, by_source in panels.items():
        for source, source_panels in by_source.items():
            for picture_set in (
                picture_set for panel in source_panels for picture_set in panel.picture_sets()
            ):
                wanted[picture_set] = (
                    source,
                    picture_set.usual if pictured is None else pictured.get(layer, ()),
                )
    assert len({picture_set.name for picture_set in wanted}) == len(wanted), (
        "two picture_sets share a name"
    )
    if pictured and not wanted:
        raise Refusal(f"--pictures needs results with pictures, and {results.folder.path} has none")
    pages = picture_sets.update(wanted, results)
    needed = {paged.name(*group) for paged in pages for group in paged.masks.items()}
    layers, owners, depths = [], _owners(results), columns.layers_by_depth(results)
    for number, (layer, by_source) in enumerate(panels.items()):
        shown = [panel for source_panels in by_source.values() for panel in source_panels]
        used = {picture_set for panel in shown for picture_set in panel.picture_sets()}
        script = _script(number, shown, [paged for paged in pages if paged.picture_set in used])
        name = f"atlas/layer-{number}-{hashlib.sha256(script).hexdigest()[:12]}.js"
        if not results.folder.is_current(name, ""):
            with results.folder.writing(name, list(by_source)) as file:
                file.write(script)
        needed.add(name)
        layers.append(
            {"name": layer, "units": counts[layer], "script": name, "classes": classes.get(layer)}
            | {"depth": depths.index(layer), **owners[layer]}
        )
    item_lists = []
    for source, experiment, result in contents.held(results):
        if item_list := experiment.item_list(result):
            item_lists.append(_item_list(item_list, source, results))
            needed.update(item_lists[-1]["scripts"])
    measures = _measures(results, list(counts))
    return {"layers": layers, "measures": measures, "itemLists": item_lists}, needed
