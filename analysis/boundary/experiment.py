"""The boundary assay's command, table, claims, figures and atlas entries."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from ..report.claims import Claim
from ..report.experiment import Experiment
from ..report.figures import FigureSpec
from ..report.palette import BLUE, FAINT, INK, RED
from ..report.panels import Column, Curve, Line, Panel
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of, weights_label
from ..results.tables import Table
from ..results.units import by_layer
from .assay import BoundaryAssay, by_index_alone, unit_measures, unit_table
from .claims import boundary_claims
from .measures import CLASSES
from .terms import SHARES, TERMS

if TYPE_CHECKING:
    import xarray as xr


def _direction_tuning(layer: xr.Dataset) -> Curve:
    """Around each unit's best boundary, beside the controls. Directions vary fastest."""
    count = provenance_of(layer).settings["directions"]
    mean, kind, blur = (layer[name].values for name in ("mean", "kind", "blur"))
    units = np.arange(layer.sizes["neuroid"])[:, None]
    around = (layer["preferred"].values // count * count)[:, None] + np.arange(count)
    blurred_alike = ((kind == "blurred") & (blur == blur[around[:, :1]])).argmax(axis=1)[:, None]
    sharp = (kind == "sharp").argmax()
    lines = [
        Line("contrast edge", mean[kind == "contrast edge"].T, FAINT),
        Line("wholly sharp", mean[sharp, units].repeat(count, axis=1), INK, "dashed"),
        Line("wholly blurred", mean[blurred_alike, units].repeat(count, axis=1), BLUE, "dashed"),
        Line("boundary", mean[around, units], RED),
    ]
    degrees = 360 * np.arange(count) / count
    ticks = [f"{angle:g}" if angle % 90 == 0 else "" for angle in degrees]
    axis = "Sharp side (degrees anticlockwise from the right)"
    return Curve("Mean over textures, at the best blur and position", ticks, axis, lines)


def _rule(result: xr.Dataset) -> str:
    if by_index_alone(result):
        return (
            "These boundary units were classed by the rule of format 1: an index of 1, with no"
            " effect size and no seam. For today's stricter rule, run `boundary --overwrite`."
        )
    return (
        "A boundary unit has an index of 1, beats the best uniform texture by one SD of its"
        " responses to naturalistic images, and beats a seam by a d' of 1. This rule was calibrated"
        " on CaffeNet and two more AlexNets. The other classes are unvalidated: the paper's"
        ' non-selective unit 19 is classed "blur region".'
    )


class Boundary(Experiment):
    title = "Blur-contrast boundaries"
    terms, share_terms = TERMS, SHARES
    job = BoundaryAssay

    def describe(self, provenance: Provenance) -> str:
        fields, textures, seed = (provenance.settings[n] for n in ("fields", "textures", "seed"))
        return f"{', '.join(fields)}; {textures} textures, seed {seed}"

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        return {"boundary-units.csv": unit_table}

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        yield f"Boundary assay, {weights_label(result)}:"
        for layer, at in by_layer(result):
            counts = (f"{members.sum()} {name}" for name, members in self.shares(at).items())
            yield f"  {layer:<6} {', '.join(counts)}"
        yield f"  {_rule(result)}"

    def findings(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        yield _rule(result)

    def claims(self, results: Results) -> list[Claim]:
        return boundary_claims(results.get("boundary"))

    def shares(self, layer: xr.Dataset) -> Mapping[str, np.ndarray]:
        members = {name: layer["class"].values == name for name in CLASSES}
        if by_index_alone(layer):  # never to be read as today's class
            return {"boundary by index alone": members.pop("boundary"), **members}
        return members

    def population(self, result: xr.Dataset) -> xr.Dataset:
        return super().population(result).drop_vars("none")

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        yield FigureSpec(
            "boundary-stimuli",
            "The boundary stimuli and their controls",
            "One texture, within the receptive field. The two sides of a boundary have the same"
            " mean and contrast.",
            ["boundary"],
            lambda: figures.stimulus_examples(result),
            shows_weights=False,
        )
        yield FigureSpec(
            "boundary-index",
            "The boundary index",
            "How far a unit's best boundary beats both a wholly sharp and a wholly blurred field,"
            " as d' across textures.",
            ["boundary"],
            lambda: figures.ranked_indices(result),
        )
        control = results.get("untrained/boundary")
        yield FigureSpec(
            "boundary-classes",
            "Classes of blur selectivity",
            f"Each unit takes the first class whose rule it meets. {_rule(result)}",
            ["boundary"] if control is None else ["boundary", "untrained/boundary"],
            lambda: figures.class_shares(result, control),
            beside_control=False,
        )

    def columns(self, layer: xr.Dataset, results: Results) -> Iterator[Column]:
        for name in dict.fromkeys(["class", *unit_measures(layer)]):
            yield Column(name, layer[name].values)

    def panels(self, layer: xr.Dataset, results: Results) -> Iterator[Panel]:
        note = (
            "A boundary has a sharp texture on one side and a blurred one on the other. A boundary"
            " unit's red curve rises well above both dashed lines."
        )
        yield Panel(self.title, [_direction_tuning(layer)], note)


EXPERIMENT = Boundary()
