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
from ..results.units import by_layer, layers_of, unit_counts
from . import albums, contents
from .panels import Album, Curve, Icons, Maps, Panel, Row, Strip, Texts
from .rosters import Roster, Scatter, Section
from .terms import term_for

_KINDS = {"b": "flag", "f": "number", "i": "number", "u": "number"}
#: A map's deepest colour, as the page's script counts.
_LEVELS = 99
_PAGES_A_SCRIPT = 25


def _plain(values: ArrayLike) -> Any:
    """JSON's lists, with four significant digits and None for NaN."""
    array = np.asarray(values)
    if array.dtype.kind != "f":
        return (array.astype(int) if array.dtype == bool else array).tolist()
    finite = np.isfinite(array).ravel().tolist()
    cells = zip(array.ravel().tolist(), finite, strict=True)
    flat = [float(f"{value:.4g}") if is_finite else None for value, is_finite in cells]
    return np.array(flat, object).reshape(array.shape).tolist()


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
        return {"kind": "maps", "values": levels, "limits": _plain(row.deepest())}
    boxes = None if row.boxes is None else _plain(row.boxes)
    return {"kind": "pictures", "album": row.album.name, "band": row.band, "boxes": boxes}


def _part(part: Curve | Strip | Scatter) -> dict[str, Any]:
    if isinstance(part, Scatter):
        return vars(part) | {"kind": "scatter", "x": _plain(part.x), "y": _plain(part.y)}
    if isinstance(part, Strip):
        rows = [{"label": row.label, **_row(row)} for row in part.rows]
        return {"kind": "strip", "places": part.places, "rows": rows}
    return {
        "kind": "curve",
        "title": _pooled(part.title, str),
        "ticks": list(map(str, part.ticks)),
        "x": part.x_label,
        "y": part.y_label,
        "lines": [vars(line) | {"values": _plain(line.values)} for line in part.lines],
        "span": part.span and [part.span[0], *map(_plain, part.span[1:])],
    }


def _script(number: int, panels: Sequence[Panel], pages: Sequence[albums.Pages]) -> bytes:
    details = {
        "panels": [
            {"heading": p.heading, "note": _pooled(p.note, str), "parts": [*map(_part, p.parts)]}
            | ({} if p.units is None else {"units": list(p.units)})
            for p in panels
        ],
        "albums": {
            own.album.name: {
                "bands": {band: [own.tops[band], side] for band, side in own.album.sides.items()},
                "places": own.places(),
                "fine": own.album.fine,
                **{name: getattr(own, name) for name in ("pitch", "height", "width")},
            }
            for own in pages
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


def _roster(roster: Roster, source: str, results: Results) -> dict[str, Any]:
    """Write the missing scripts of a roster's pages, and return its table."""
    count, key, scripts = len(roster.names), results.key([source]), []
    for number, first in enumerate(range(0, count, _PAGES_A_SCRIPT)):
        name = f"atlas/{source}-{number}-{hashlib.sha256(key.encode()).hexdigest()[:12]}.js"
        if not results.folder.is_current(name, key):
            members = range(count)[first : first + _PAGES_A_SCRIPT]
            pages = [list(map(_section, roster.page(member))) for member in members]
            with results.folder.writing(name, [source], key) as file:
                file.write(_call("rosterPages", f"{roster.noun}s", first, data=pages))
        scripts.append(name)
    return {
        **{name: getattr(roster, name) for name in ("noun", "listed", "linked")},
        "names": roster.names.tolist(),
        "notes": roster.notes.tolist(),
        "measures": {
            name: [float(f"{v:.3g}") if isinstance(v, float) else v for v in values.tolist()]
            for name, values in roster.measures.items()
        },
        "terms": [{"name": n, **term_for(n, roster.terms)._asdict()} for n in roster.measures],
        "scripts": scripts,
        "perScript": _PAGES_A_SCRIPT,
    }


def _measures(results: Results, layers: Sequence[str]) -> list[dict[str, Any]]:
    """Each measure's values, by its condition's value and by the layer's number.

    The main measures come first. Within an experiment, they are in the order of its terms.
    """
    every: list[dict[str, Any]] = []
    for name, experiment, result in contents.held(results):
        measures: dict[str, dict[str, Any]] = {}
        for layer, at in by_layer(result):
            shape = (unit_counts([at])[layer],)
            for column in experiment.columns(at, results):
                values = np.asarray(column.values)
                assert values.shape == shape, f"{name}.{column.name} is misshapen"
                condition, level = column.condition or ("", "")
                new = {
                    "experiment": name,
                    "title": experiment.title,
                    "name": column.name,
                    **term_for(column.name, experiment.terms)._asdict(),
                    "kind": _KINDS.get(values.dtype.kind, "text"),
                    "condition": condition,
                    "choices": column.choices and [[*pair] for pair in column.choices.items()],
                    "values": {},
                }
                by_level = measures.setdefault(column.name, new)["values"]
                by_level.setdefault(str(level), {})[layers.index(layer)] = _plain(values)
        every += [
            measures[n] for n in dict.fromkeys([*experiment.terms, *measures]) if n in measures
        ]
    return sorted(every, key=lambda measure: not measure["main"])


def _owners(results: Results) -> dict[str, dict[str, str]]:
    """Whose units each layer's are. A folder may hold HMAX's beside a network's."""
    owners: dict[str, dict[str, str]] = {}
    for _, _, result in contents.held(results):
        provenance = provenance_of(result)
        for layer in layers_of(result):
            owners.setdefault(
                layer, {"weights": provenance.label, "sha256": provenance.sha256 or ""}
            )
    return owners


def _by_depth(results: Results) -> list[str]:
    """The layers from the input up. Each result has its own in that order, but may skip some."""
    order: list[str] = []
    for _, _, result in contents.held(results):
        own = layers_of(result)
        for number, layer in enumerate(own):
            if layer not in order:
                deeper = (order.index(later) for later in own[number:] if later in order)
                order.insert(next(deeper, len(order)), layer)
    return order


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
    wanted: dict[Album, tuple[str, Collection[int]]] = {}
    for layer, by_source in panels.items():
        for source, own in by_source.items():
            for album in (album for panel in own for album in panel.albums()):
                wanted[album] = source, album.usual if pictured is None else pictured.get(layer, ())
    assert len({album.name for album in wanted}) == len(wanted), "two albums share a name"
    if pictured and not wanted:
        raise Refusal(f"--pictures needs results with pictures, and {results.folder.path} has none")
    pages = albums.update(wanted, results)
    needed = {own.name(*group) for own in pages for group in own.masks.items()}
    layers, owners, depths = [], _owners(results), _by_depth(results)
    for number, (layer, by_source) in enumerate(panels.items()):
        shown = [panel for own in by_source.values() for panel in own]
        used = {album for panel in shown for album in panel.albums()}
        script = _script(number, shown, [own for own in pages if own.album in used])
        name = f"atlas/layer-{number}-{hashlib.sha256(script).hexdigest()[:12]}.js"
        if not results.folder.is_current(name, ""):
            with results.folder.writing(name, list(by_source)) as file:
                file.write(script)
        needed.add(name)
        layers.append(
            {"name": layer, "units": counts[layer], "script": name, "classes": classes.get(layer)}
            | {"depth": depths.index(layer), **owners[layer]}
        )
    rosters = []
    for source, experiment, result in contents.held(results):
        if roster := experiment.roster(result):
            rosters.append(_roster(roster, source, results))
            needed.update(rosters[-1]["scripts"])
    measures = _measures(results, list(counts))
    return {"layers": layers, "measures": measures, "rosters": rosters}, needed
