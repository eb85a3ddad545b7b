"""The atlas's data: a table of every unit, and for each layer a script of details."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from stimuli import BLURS
from stimuli.pasupathy import outline, rotated_shapes

from .. import boundary, colour, files, sharpness
from ..patches import field_of
from ..reading import Results
from ..results import in_layer, layers_of, provenance_of
from .sheets import RANKS, Layout

if TYPE_CHECKING:
    import xarray as xr

Pictured = Mapping[str, Mapping[int, tuple[str, int]]]


def _plain(values: Any) -> Any:
    """JSON's lists, with four significant digits and None for NaN."""
    array = np.asarray(values)
    if array.dtype.kind != "f":
        return (array.astype(int) if array.dtype == bool else array).tolist()
    flat = [float(f"{value:.4g}") if value == value else None for value in array.ravel().tolist()]
    return np.array(flat, object).reshape(array.shape).tolist()


def _by_layer(results: Results, name: str) -> dict[str, xr.Dataset]:
    found = results.get(name)
    return {} if found is None else {layer: in_layer(found, layer) for layer in layers_of(found)}


def _recoveries(results: Results) -> dict[tuple[int, str], dict[str, np.ndarray]]:
    grey, coloured = results.get("blur"), results.get("colour")
    return {} if grey is None or coloured is None else colour.recoveries(grey, coloured)


def _columns(results: Results) -> Iterator[tuple[str, int | None, str, np.ndarray]]:
    """(measure, shape size if it depends on one, layer, a value for each unit)."""
    for layer, at in _by_layer(results, "blur").items():
        at = at.assign(shape_maximum=at["maximum"].max("blur"))
        for name in "b_max", "lax", "strict", "above_sharp", "above_blurriest", "shape_maximum":
            for size, values in zip(at["size"].values.tolist(), at[name].values, strict=True):
                yield name, size, layer, values
    for layer, at in _by_layer(results, "boundary").items():
        for name in dict.fromkeys(["class", *boundary.unit_measures(at)]):
            yield name, None, layer, at[name].values
    for layer, at in _by_layer(results, "scan").items():
        for kind, name in enumerate(("natural_maximum", "natural_minimum")):
            yield name, None, layer, at["response"].values[:, kind, 0]
    for layer, at in _by_layer(results, "sharpness").items():
        for name in sharpness.MEASURES:
            yield name, None, layer, at[name].values
    names = {"suppressed": "grey_only_suppresses", "responds": "responds_to_colour"}
    for (size, layer), found in _recoveries(results).items():
        for name in "suppressed", "responds", "best_colour", "colour_maximum":
            yield names.get(name, name), size, layer, found[name]


def _details(results: Results, layer: str, pictured: Pictured) -> dict[str, Any]:
    def held(name: str) -> xr.Dataset | None:
        found = results.get(name)
        return in_layer(found, layer) if found is not None and layer in layers_of(found) else None

    details: dict[str, Any] = {}
    if (at := held("blur")) is not None:
        at = at.transpose("neuroid", "size", "blur")
        details["blur"] = {
            n: _plain(at[n]) for n in ("minimum", "mean", "maximum", "best_shape", "worst_shape")
        }
    if (at := held("colour")) is not None:
        peaks = at["maximum"].max("blur").transpose("neuroid", "size", "colour")
        details["colour"] = {
            "names": _plain(at["colour"]),
            "sizes": _plain(at["size"]),
            "peaks": _plain(peaks),
        }
    if (at := held("boundary")) is not None:
        count, mean, kind = (
            provenance_of(at).settings["directions"],
            at["mean"].values,
            at["kind"].values,
        )
        around = (at["preferred"].values // count * count)[:, None] + np.arange(count)
        units = np.arange(mean.shape[1])
        alike = (kind == "blurred") & (at["blur"].values == at["blur"].values[around[:, :1]])
        details["boundary"] = {
            "boundary": _plain(mean[around, units[:, None]]),
            "contrast": _plain(mean[kind == "contrast edge"].T),
            "sharp": _plain(mean[kind == "sharp"][0]),
            "blurred": _plain(mean[alike.argmax(axis=1), units]),
        }
    if (at := held("circuits")) is not None:
        at = at.dropna("row", how="all", subset=["where"]).dropna(
            "col", how="all", subset=["where"]
        )
        where = at["where"].values
        peak = np.nanmax(abs(where), axis=(1, 2, 3, 4), keepdims=True)
        details["circuit"] = {
            "below": at["below"].values[0],
            "sums": _plain(where.sum(axis=(3, 4))),
            "where": np.rint(99 * np.nan_to_num(where) / np.where(peak > 0, peak, 1))
            .astype(int)
            .tolist(),
            **{name: _plain(at[name]) for name in ("leading", "bias", "response")},
        }
        if details["circuit"]["below"] == at.attrs["first_layer"]:
            taps = np.moveaxis(at["first_filter"].values[:, ::-1], 1, -1)
            scale = np.maximum(abs(taps).max(axis=(1, 2, 3), keepdims=True), 1e-30)
            details["circuit"]["filters"] = (
                np.rint(127.5 + 127.5 * taps / scale).astype(int).tolist()
            )
            details["circuit"]["frequencies"] = _plain(at["first_frequency"])
    if (at := held("scan")) is not None:
        at = at.isel(rank=slice(RANKS))
        used, image = np.unique(at["image"].values, return_inverse=True)
        details["scan"] = {
            "names": at["file_name"].values[used].tolist(),
            "image": image.reshape(at["image"].shape).tolist(),
            "response": _plain(at["response"]),
            "field": field_of(at, layer).size / provenance_of(at).about["input_size"],
            "side": provenance_of(at).about["input_size"],
            "layout": Layout.of(at, layer)._asdict(),
            "sheets": dict(sorted(pictured[layer].items())),
            **({n: _plain(at[n]) for n in ("top", "left")} if field_of(at, layer).stride else {}),
        }
    return details


def _outlines() -> list[list[Any]]:
    """Each shape's number, rotation, and SVG polygon at size 100."""
    return [
        [shape, degrees, " ".join(f"{x:.1f},{-y:.1f}" for x, y in outline(index, 100, 4))]
        for index, (shape, degrees, _) in enumerate(rotated_shapes())
    ]


def write(
    results: Results, pictured: Pictured, classes: Mapping[str, Sequence[str]]
) -> dict[str, Any]:
    """Write the layers' scripts that have changed, and return the table for the page."""
    counts: dict[str, int] = {}
    for name in "blur", "boundary", "colour", "scan":
        counts |= {layer: at.sizes["neuroid"] for layer, at in _by_layer(results, name).items()}
    order = list(counts)  # the studies' layers lead, as they have the most measures
    measures: dict[str, dict[str, Any]] = {}
    for name, size, layer, values in _columns(results):
        kind = {"b": "flag", "f": "number", "i": "number"}.get(values.dtype.kind, "text")
        by_size = measures.setdefault(name, {"kind": kind, "values": {}})["values"]
        by_size.setdefault(size or "any", {})[order.index(layer)] = _plain(values)
    home, layers = results.folder.path / "atlas", []
    for number, layer in enumerate(order):
        details = json.dumps(_details(results, layer, pictured), separators=(",", ":"))
        script = f"atlasLayer({number},JSON.parse({json.dumps(details)}));\n".encode()
        path = home / f"layer-{number}-{hashlib.sha256(script).hexdigest()[:12]}.js"
        if not path.exists():
            files.write_bytes(path, script)
        layers.append(
            {
                "name": layer,
                "units": counts[layer],
                "script": path.name,
                "classes": classes.get(layer),
            }
        )
    for stale in {*home.glob("layer-*-????????????.js")} - {
        home / str(layer["script"]) for layer in layers
    }:
        stale.unlink()
    study = results.get("blur")
    return {
        "layers": layers,
        "measures": [{"name": name} | measure for name, measure in measures.items()],
        "sizes": [] if study is None else _plain(study["size"]),
        "blurs": BLURS,
        "outlines": [] if study is None else _outlines(),
    }
