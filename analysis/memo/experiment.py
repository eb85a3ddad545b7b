"""The memo's command, table, claims and figures."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

import stimuli
from alexnet_np.kernels.errors import InputError

from ..report.claims import Claim
from ..report.experiment import Experiment
from ..report.figures import FigureSpec
from ..results.opening import Results
from ..results.pictures import our_pictures
from ..results.provenance import Provenance, provenance_of, weights_label
from ..results.tables import Table
from ..running.context import Context
from ..running.jobs import Job
from .claims import memo_claims
from .options import CommandOptions, MemoOptions
from .study import (
    PUBLISHED,
    TRANSFORMS,
    MemoExperiment,
    correlation_table,
    in_order,
    over_sets,
    set_means,
)

if TYPE_CHECKING:
    import xarray as xr


def _lead_over_1999(result: xr.Dataset) -> Iterator[str]:
    """Which of the order's two steps the memo's S1 takes more often than the 1999 one."""
    if result.sizes["model"] < 2:
        return
    memos, older = (set_means(result, model) for model in (0, 1))
    (first, second), (old_first, old_second) = (
        (means[:, :2] > means[:, 1:]).sum(axis=0) for means in (memos, older)
    )
    words = (
        f"Contrast lies above mirror in {first} sets with the memo's S1, and in {old_first} with"
        f" the 1999 S1. Mirror lies above figure-ground in {second} and in {old_second}."
    )
    # A twentieth of the sets is within the sampling error of a count.
    if first - old_first > len(memos) / 20 >= second - old_second:
        words += " So the order's lead over the 1999 S1 comes from contrast alone."
    yield words


class Memo(Experiment):
    title = "HMAX: contrast, mirror and figure-ground"
    job = MemoExperiment

    def jobs(self, options: CommandOptions, context: Context) -> Sequence[Job]:
        silhouettes = None
        if options.shapes:
            silhouettes = stimuli.read_silhouettes(options.shapes, skip=our_pictures)
        if options.model == "hmax":
            context.refuse_network("to HMAX: add --model alexnet")
        elif not options.layer:
            layers = ", ".join(context.network.layers)
            raise InputError(f"--model alexnet needs --layer, one of {layers}")
        model = None if options.model == "hmax" else context.network
        keywords = options.values_of(MemoOptions)
        return [MemoExperiment(model, options.layer, silhouettes=silhouettes, **keywords)]

    def describe(self, provenance: Provenance) -> str:
        settings, shapes = provenance.settings, "the user's shapes"
        if settings["shapes"] == "random":
            shapes = f"{settings['sets']} random sets of shapes"
        return f"{provenance.about['weights']} {settings['layer']}; {shapes}"

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        return {"hmax-correlations.csv": correlation_table}

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        published = ", ".join(f"{value:g}" for value in PUBLISHED)
        yield f"Rank correlations, {weights_label(result)} (the memo: {published}):"
        for number, model in enumerate(result["model"].values):
            means = set_means(result, number)
            each = zip(TRANSFORMS, over_sets(means)[0], strict=True)
            yield (
                f"  {model}: {', '.join(f'{name} {mean:.2f}' for name, mean in each)};"
                f" {in_order(means).sum()} of {len(means)} sets in the memo's order"
            )
            if undefined := np.isnan(result["rho"].values[:, number]).sum():
                yield f"    {undefined} correlations are left out: the responses did not vary"
        yield from (f"  {line}" for line in _lead_over_1999(result))

    def findings(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        return _lead_over_1999(result)

    def claims(self, results: Results) -> list[Claim]:
        return memo_claims(results.get("hmax"))

    def population(self, result: xr.Dataset) -> xr.Dataset:
        import xarray as xr

        means = zip(TRANSFORMS, over_sets(set_means(result, 0))[0], strict=True)
        return xr.Dataset(
            {name: ("layer", [rho], {"long_name": f"mean rho, {name}"}) for name, rho in means},
            {"layer": [provenance_of(result).settings["layer"]]},
        )

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        shapes = "The user's silhouettes."
        if provenance_of(result).settings["shapes"] == "random":
            shapes = "Random contours of seed 0 stand in for the memo's own."
        controls = (
            "Sigma rescales responses without reordering them, so rank correlations cannot depend"
            " on it."
        )
        if result.sizes["model"] > 1:
            controls = f"The 1999 S1 should lose contrast invariance. {controls}"
        for name, title, caption, draw in (
            ("figure-1", "Memo Figure 1. Shapes and reversals", shapes, figures.displays),
            (
                "figure-2",
                "Memo Figure 2. One view-tuned unit",
                "Its responses to each shape, laid out as in Figure 1B.",
                figures.unit_responses,
            ),
            (
                "figure-3",
                "Memo Figure 3. Correlations",
                "That unit's responses before and after each reversal. Contrast"
                " twins overlap, so only half of the pairs are independent.",
                figures.correlation_plots,
            ),
            (
                "distribution",
                "The result over sets of shapes",
                "Spearman's ρ, averaged over a set's units, with the memo's value in red.",
                figures.distribution,
            ),
            ("controls", "Controls", controls, figures.controls),
        ):
            yield FigureSpec(
                f"hmax-{name}", title, caption, ["hmax"], functools.partial(draw, result)
            )


EXPERIMENT = Memo()
