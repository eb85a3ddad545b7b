"""The neurons in the report: a page for each, and in the atlas the units that were chosen."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from stimuli.sources import spread

from ..blur.terms import TERMS as BLUR
from ..curvature.terms import TERMS as CURVATURE
from ..modulation.terms import TERMS as MODULATION
from ..report.item_lists import ItemList, Scatter, Section
from ..report.palette import BLUE, FAINT, GREEN, RED
from ..report.panels import Curve, Line, Panel
from .evidence import ALPHA
from .result import descriptions, measures
from .terms import TERMS

if TYPE_CHECKING:
    import xarray as xr

_MOST_POINTS, _MOST_NAMED, _MOST_DESCRIPTIONS = 400, 5, 3
_LISTED = (
    "ridge_r", "ridge_r_norm", "ceiling", "trusted", "ridge_layer", "best unit", "r", "peak",
    "b_max", "lax", "strict",
)  # fmt: skip
_RANKED = "ridge_r", "ridge_r_norm", "ridge_layer", "best unit"
_RECORDED = "Response (as recorded)"


def item_list(result: xr.Dataset) -> ItemList:
    values = {str(name): variable.values for name, variable in result.variables.items()}
    columns = measures(result)
    pairs = zip(columns.pop("best_layer"), columns.pop("best_unit"), strict=True)
    units = np.array([layer and f"{layer}:{unit}" for layer, unit in pairs], object)

    def page(n: int) -> Iterator[Section]:
        if values["stimuli"][n]:
            yield _responses(values, n)
        if units[n]:
            yield _fits(values, n, units[n])

    described = descriptions(result)
    if "q_blur" in columns:
        columns["peak"] = np.array(
            [q if q is None else q < ALPHA for q in columns["q_blur"]], object
        )
    columns = {"best unit": units, **columns, **described}
    marks = np.where(values["p_tuned"] >= ALPHA, "untuned", "")
    known = [name for name in _LISTED if any(x is not None for x in columns.get(name, ()))]
    listed = [*list(described)[:_MOST_DESCRIPTIONS], *known]
    ranked = [name for name in _RANKED if name in known]
    names, notes, terms = values["neuron"], values["note"], BLUR | MODULATION | CURVATURE | TERMS
    terms = {name: term for name, term in terms.items() if name not in described}
    return ItemList(
        "neuron", names, columns, listed, "best unit", notes, page, terms, marks, ranked
    )


def _fits(values: dict[str, np.ndarray], n: int, unit: str) -> Section:
    seen = np.flatnonzero(values["repeats"][n])
    shown = seen[spread(len(seen), _MOST_POINTS)]
    response, unit_response, predicted = (
        values[name][n, shown] for name in ("response", "unit_response", "ridge_prediction")
    )
    label = f"{'Rectified' if values['rectified'][n] else 'Response of'} {unit} (a.u.)"
    layers, ceiling = values["model_layer"].tolist(), values["ceiling"][n]
    solid, dashed = ("solid", "dashed") if len(layers) > 1 else ("dots", "dots")
    lines = [
        Line("best unit", values["layer_unit_r"][[n]], RED, "dots"),
        Line("ridge fit", values["layer_ridge_r"][[n]], BLUE, solid),
    ]
    if not np.isnan(ceiling):
        lines.append(Line("ceiling", np.full((1, len(layers)), ceiling), FAINT, dashed))
    parts: list[Curve | Scatter] = [
        Scatter(f"Best unit: held-out r = {values['r'][n]:.2f}", label,
                _RECORDED, unit_response, response, RED),
        Scatter(f"Ridge fit: held-out r = {values['ridge_r'][n]:.2f}", "Held-out prediction",
                _RECORDED, predicted, response, BLUE),
        Curve("By layer", layers, "Layer", lines, y_label="Held-out r"),
    ]  # fmt: skip
    note = "A point is the mean response to one stimulus."
    if len(shown) < len(seen):
        note += (
            f" The points are {len(shown)} of its {len(seen):,} stimuli. The scores use them all."
        )
    return Section("Fits", parts, note)


def _blur(values: dict[str, np.ndarray], n: int) -> Curve:
    is_level = ~np.isnan(values["level_blur"][n])

    def curve(name: str) -> np.ndarray:
        return values[f"level_{name}"][n, is_level][None]

    lines = [
        Line("mean", curve("mean"), RED),
        Line("preferred shapes", curve("preferred"), GREEN, "dots"),
        Line("joint model's mean, held out", curve("joint"), BLUE, "dashed"),
    ]
    return Curve(
        f"Best blur {values['b_max'][n]:g}; a peak at mid blur has p = {values['p_blur'][n]:.2g}",
        [f"{blur:.3g}" for blur in curve("blur")[0]],
        "Blur, b (pixels)",
        [line for line in lines if not np.isnan(line.values).all()],
        ("range over shapes", curve("minimum"), curve("maximum")),
        _RECORDED,
    )


def _responses(values: dict[str, np.ndarray], n: int) -> Section:
    seen = np.flatnonzero(values["repeats"][n])
    ranked = seen[np.argsort(-values["response"][n, seen], kind="stable")]
    ranks = np.unique(np.linspace(0, len(ranked) - 1, 25).round().astype(int))
    mean, sem = (values[name][n, ranked[ranks]][None] for name in ("response", "sem"))
    ticks = [rank + 1 if place % 5 == 0 else "" for place, rank in enumerate(ranks)]
    error = np.nan_to_num(sem)
    span = ("standard error", mean - error, mean + error) if error.any() else None
    line = Line("mean over trials", mean, RED, "dots")
    curves = [Curve("Ranked stimuli", ticks, "Rank", [line], span, _RECORDED)]
    if "b_max" in values and not np.isnan(values["b_max"][n]):
        curves.append(_blur(values, n))
    best = [f"{values['stimulus'][s]} ({values['response'][n, s]:.3g})" for s in ranked[:3]]
    return Section("Responses", curves, f"Best stimuli: {'; '.join(best)}.")


def _chosen(layer: xr.Dataset) -> np.ndarray:
    """The neurons whose best unit is in this layer, from the highest held-out r down."""
    here = np.flatnonzero(layer["best_layer"].values == layer["layer"].values[0])
    return here[np.argsort(-layer["r"].values[here], kind="stable")]


def matches(layer: xr.Dataset) -> np.ndarray:
    """For each unit, the number of neurons whose best it is."""
    return np.bincount(layer["best_unit"].values[_chosen(layer)], minlength=layer.sizes["neuroid"])


def unit_panel(layer: xr.Dataset) -> Panel:
    named: list[list[str]] = [[] for _ in range(layer.sizes["neuroid"])]
    neurons, units, r = (layer[name].values for name in ("neuron", "best_unit", "r"))
    for n in _chosen(layer):
        named[units[n]].append(f"{neurons[n]} (held-out r = {r[n]:.2f})")
    notes = []
    for names in named:
        more = f"; and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
        notes.append(f"It is the best unit for {'; '.join(names[:_MOST_NAMED]) or 'none'}{more}.")
    return Panel("Recorded neurons", [], notes)
