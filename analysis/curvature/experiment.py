"""The curvature study's command, table, claims, figures and atlas entries."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from stimuli.silhouettes import patches

from ..report.claims import Claim
from ..report.experiment import Experiment
from ..report.figures import FigureSpec
from ..report.palette import GREEN, INK, RED
from ..report.panels import Column, Curve, Icons, Line, Panel, Strip, Texts
from ..results.opening import Results
from ..results.provenance import Provenance, weights_label
from ..results.tables import Table
from ..results.units import by_layer
from .claims import GOOD_R, V4_MEDIAN_R, curvature_claims, descriptors_used
from .study import MEASURES, OURS, CurvatureStudy, unit_table
from .terms import SHARES, TERMS

if TYPE_CHECKING:
    import xarray as xr

_MEDIANS = {"apc_r": "APC r", "apc_cv_r": "cross-validated r", "ti": "TI"}
_WELL_FIT = f"APC r over {GOOD_R}"
_SHOWN, _BINS = 8, 10


def _medians_in_words(layer: xr.Dataset) -> str:
    known = {words: layer[name].to_series().dropna() for name, words in _MEDIANS.items()}
    return ", ".join(f"{n} {_two_places(x.median())} (n = {len(x)})" for n, x in known.items())


def _two_places(value: float) -> str:
    return "missing" if np.isnan(value) else f"{value:.2f}"


def _fit_curve(layer: xr.Dataset) -> Curve:
    """The responses beside the model's, in tenths of the shapes as the model ranks them."""
    response, prediction = layer["response"].values, layer["prediction"].values
    tenths = np.array_split(np.argsort(prediction, axis=0, kind="stable"), _BINS)

    def means(values: np.ndarray) -> np.ndarray:
        return np.array([np.take_along_axis(values, tenth, 0).mean(axis=0) for tenth in tenths]).T

    fits = zip(layer["apc_r"].values, layer["apc_cv_r"].values, strict=True)
    return Curve(
        [f"APC r {_two_places(r)}, cross-validated {_two_places(cv)}" for r, cv in fits],
        range(1, _BINS + 1),
        "Tenths of the shapes, as the model ranks them",
        [Line("model", means(prediction), RED), Line("unit", means(response), INK, "dots")],
        y_label="Change from a blank (a.u.)",
    )


def _position_curve(layer: xr.Dataset) -> Curve:
    rms = layer["rms"].values
    peak = rms.max(axis=0)
    lines = [
        Line("RMS response", (rms / np.where(peak > 0, peak, 1)).T, GREEN),
        Line("r with the centre", layer["correlation"].values.T, RED),
    ]
    return Curve(
        [f"Translation invariance {_two_places(ti)}" for ti in layer["ti"].values],
        [shift if shift % 20 == 0 else "" for shift in layer["shift"].values.tolist()],
        "Shift to the right (pixels)",
        lines,
        y_label="Share of the peak, or r",
    )


def _icon(index: int) -> np.ndarray:
    """A shape; or for -1, a blank."""
    pixels = patches().pixels
    return (pixels[index] if index >= 0 else np.zeros_like(pixels[0])).astype(np.uint8)


def _shapes_strip(layer: xr.Dataset) -> Strip:
    """A flat unit has no best shapes, and gets blanks."""
    response, is_flat = layer["response"].values.T, np.isnan(layer["apc_r"].values)[:, None]
    ranked = np.argsort(-response, axis=1, kind="stable")
    rows: list[Icons | Texts] = []
    for label, shapes in ("Best", ranked[:, :_SHOWN]), ("Worst", ranked[:, ::-1][:, :_SHOWN]):
        values = np.char.mod("%.3g", np.take_along_axis(response, shapes, 1))
        rows.append(Icons(f"{label} shapes", np.where(is_flat, -1, shapes), _icon))
        rows.append(Texts("Response", np.where(is_flat, "", values)))
    return Strip(rows)


def _models_in_words(layer: xr.Dataset) -> list[str]:
    columns = (layer[name].values for name in ("mu_c", "sd_c", "mu_a_deg", "sd_a_deg"))
    return [
        "Every shape gives the same response, so there is no fit."
        if np.isnan(mu_c)
        else f"The model prefers a curvature of {mu_c:g} (SD {sd_c:.2f}; convex is positive) at"
        f" {mu_a:g} degrees anticlockwise from the right (SD {sd_a:.0f})."
        for mu_c, sd_c, mu_a, sd_a in zip(*columns, strict=True)
    ]


class Curvature(Experiment):
    title = "Curvature and translation invariance"
    terms, share_terms = TERMS, SHARES
    job = CurvatureStudy

    def describe(self, provenance: Provenance) -> str:
        whose = "our own" if provenance.settings["descriptors"] == OURS else "a table of"
        return f"{', '.join(provenance.settings['layers'])}; {whose} descriptors"

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        return {"curvature-units.csv": unit_table}

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        yield f"Curvature, {weights_label(result)}, with {descriptors_used(result)}. Medians:"
        for layer, at in by_layer(result):
            yield f"  {layer:<6} of {at.sizes['neuroid']} units: {_medians_in_words(at)}"

    def findings(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        each = "; ".join(f"{layer}: {_medians_in_words(at)}" for layer, at in by_layer(result))
        yield (
            f"Medians of curvature tuning, with {descriptors_used(result)}. {each}. V4's published"
            f" median r is {V4_MEDIAN_R}."
        )

    def claims(self, results: Results) -> list[Claim]:
        return curvature_claims(results.get("curvature"), results.get("untrained/curvature"))

    def shares(self, layer: xr.Dataset) -> Mapping[str, np.ndarray]:
        return {_WELL_FIT: layer["apc_r"].values > GOOD_R}

    def population(self, result: xr.Dataset) -> xr.Dataset:
        from ..report.population import counts, medians

        well_fit = counts(result, self.shares).rename({_WELL_FIT: "well_fit"})
        well_fit["well_fit"].attrs["long_name"] = f"units with {_WELL_FIT}"
        return medians(result, _MEDIANS).merge(well_fit)

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        used = descriptors_used(result)
        yield FigureSpec(
            "curvature-elements",
            "The shapes and their boundary elements",
            f"The 51 upright shapes, with {used}. Each dot lies at its element's angle, on a circle"
            " about the centroid.",
            ["curvature"],
            lambda: figures.elements(result),
            shows_weights=False,
        )
        yield FigureSpec(
            "curvature-population",
            "Curvature tuning and translation invariance",
            f"Fits with {used}. Flat units are left out. V4's values are those that Pospisil et al."
            " published, and its best r and TI are from different cells.",
            ["curvature"],
            lambda: figures.population(result),
        )

    def columns(self, layer: xr.Dataset, results: Results) -> Iterator[Column]:
        for name in MEASURES:
            yield Column(name, layer[name].values)

    def panels(self, layer: xr.Dataset, results: Results) -> Iterator[Panel]:
        parts = _fit_curve(layer), _position_curve(layer), _shapes_strip(layer)
        yield Panel(self.title, parts, _models_in_words(layer))


EXPERIMENT = Curvature()
