"""The command ``shortlist``: its table, files, summary and figures."""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from stimuli.export import file_names, files
from stimuli.labels import to_headings
from stimuli.screen import mapping_for
from stimuli.tables import TABLE

from ..report.experiment import Experiment
from ..report.figures import FigureSpec
from ..report.panels import Column
from ..report.terms import Term
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of, weights_label
from ..results.tables import Table
from ..results.units import by_layer
from ..running.common_options import NetworkOptions
from ..running.context import Context, load_network
from ..running.jobs import Job
from .decoding import balance
from .options import CommandOptions, ShortlistOptions, listed
from .outcome import HELD_OUT, OTHER
from .scoring import CHOICES, FOLDS
from .study import Shortlist

if TYPE_CHECKING:
    import xarray as xr

#: Within DIR, for the stimuli.
_FOLDER = "shortlist"

TERMS = {
    "class": Term(
        "Class for the shortlist",
        "The unit's class of blur selectivity, from the boundary assay that the shortlist ran for"
        " itself.",
    ),
    "identified": Term(
        "Identified by the shortlist",
        "How often noisy responses to the shortlist give this unit its own class, when the unit"
        " is held out.",
    ),
}


def list_table(result: xr.Dataset) -> Iterator[dict[Any, Any]]:
    """The rows of ``shortlist.csv``."""
    if "rank" in result.dims:
        paths = [f"{_FOLDER}/{name}" for name in file_names(result.sizes["rank"])]
        labels = {n: v.values for n, v in result["centre"].coords.items() if n != "rank"}
        headings = tuple(to_headings(f"weight_{name}" for name in result["guess"].values))
        yield {
            "rank": result["rank"].values, "file": paths, **labels,
            "centre": result["centre"].values, headings: result["weight"].values,
        }  # fmt: skip


def score_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``shortlist-accuracy.csv``."""
    if "rank" in result.dims:
        scores = [name for name, values in result.items() if "size" in values.dims]
        frame = result[[*scores, "chance"]].to_dataframe(["tested", "choice", "size"]).reset_index()
        yield {name: values.to_numpy() for name, values in frame.items()}


def _interval(scores: xr.Dataset, name: str, sign: str = "") -> str:
    value, low, high = (100 * float(scores[name + end]) for end in ("", "_low", "_high"))
    return f"{value:{sign}.0f} ({low:{sign}.0f} to {high:{sign}.0f})"


def _score_lines(result: xr.Dataset) -> Iterator[str]:
    other = provenance_of(result).about.get("other")
    for tested in result["tested"].values:
        whose = tested if tested == HELD_OUT else other
        test = result.sel(tested=tested).isel(size=-1)
        units, chance = test["units"].sum().item(), 100 * test["chance"].item()
        yield f"On {whose} ({units} units; chance is {chance:.0f}):"
        for choice in CHOICES:
            scores = test.sel(choice=choice)
            line = f"  {choice:<14}{_interval(scores, 'accuracy')}"
            if choice != "shortlist":
                line += f"; the shortlist's advantage is {_interval(scores, 'advantage', '+')}"
            yield line
    if other and OTHER not in result["tested"]:
        yield f"{other} has NO SCORE: it needs {FOLDS} units in each of two of these classes."


class Shortlisting(Experiment):
    title = "A shortlist for an animal"
    terms = TERMS
    job = Shortlist

    def jobs(self, options: CommandOptions, context: Context) -> Sequence[Job]:
        net, other = context.network, None
        if options.other is not None:
            source = NetworkOptions(
                weights=options.other, preprocessing=options.other_preprocessing
            )
            other = load_network(source, options.other_layers or ()), options.other_layers
        return [Shortlist(net, options.layers, other, **options.values_of(ShortlistOptions))]

    def describe(self, provenance: Provenance) -> str:
        words = "{count} stimuli, {repeats} trials of {duration:g} s each, up to {rate:g} spikes/s"
        return f"{', '.join(provenance.settings['fields'])}; {words.format(**provenance.settings)}"

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        return {"shortlist.csv": list_table, "shortlist-accuracy.csv": score_table}

    def files(self, result: xr.Dataset, results: Results) -> Mapping[str, Callable[[], bytes]]:
        if "rank" not in result.dims:
            return {}

        @functools.cache
        def contents() -> dict[str, bytes]:
            stimuli = listed(result).stimuli
            return dict(files(stimuli, mapping_for(stimuli)))

        names = *file_names(result.sizes["rank"]), TABLE
        return {f"{_FOLDER}/{n}": functools.partial(lambda n: contents()[n], n) for n in names}

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        yield f"Shortlist, {weights_label(result)}: {self.describe(provenance_of(result))}."
        if "rank" not in result.dims:
            yield from self.findings(result, results)
            return
        kinds = collections.Counter(result["kind"].values.tolist()).most_common()
        yield f"It holds {', '.join(f'{count} {kind}' for kind, count in kinds)}."
        sizes = collections.Counter(result["class"].values.tolist())
        if rare := [f"{name} ({n})" for name, n in sizes.items() if name not in result["guess"]]:
            yield f"Classes with fewer than {FOLDS} units are left out: {', '.join(rare)}."
        yield "Balanced accuracy in %, with its 95% interval."
        yield from _score_lines(result)
        yield f"The stimuli are in {results.folder.path / _FOLDER}. For a rig: `export shortlist`."

    def findings(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        if "rank" not in result.dims:
            yield (
                f"There is NO SHORTLIST: it needs two classes of {FOLDS} or more units to tell"
                " apart. Try other --layers."
            )
            return
        scores = 100 * result["accuracy"].sel(tested=HELD_OUT).isel(size=-1)
        chosen, random, shapes = scores.sel(choice=["shortlist", "random", "best shapes"]).values
        yield (
            f"A shortlist of {result.sizes['rank']} stimuli names the class of held-out units with"
            f" a balanced accuracy of {chosen:.0f}%. A random choice gives {random:.0f}%, the best"
            f" shapes {shapes:.0f}%, and chance {100 / result.sizes['guess']:.0f}%."
        )

    def population(self, result: xr.Dataset) -> xr.Dataset:
        import xarray as xr

        layers = dict(by_layer(result))
        values = list(map(_above_chance, layers.values()))
        words = {"long_name": "held-out accuracy, from chance (0) to perfect (1)"}
        return xr.Dataset({"above_chance": ("layer", values, words)}, {"layer": list(layers)})

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        if "rank" not in result.dims:
            return
        yield FigureSpec(
            "shortlist-accuracy",
            "How well a few stimuli tell the classes apart",
            "From rectified responses with Poisson noise, for units that took no part in the"
            " choice. Every class weighs the same. Bands are 95% intervals over units.",
            ["shortlist"],
            lambda: figures.accuracy(result),
        )
        yield FigureSpec(
            "shortlist-stimuli",
            "The first stimuli of the shortlist",
            "In the order of their choice, within the receptive field.",
            ["shortlist"],
            lambda: figures.first_stimuli(result),
        )

    def columns(self, layer: xr.Dataset, results: Results) -> Iterator[Column]:
        yield Column("class", layer["class"].values)
        if "identified" in layer:
            yield Column("identified", layer["identified"].sel(choice="shortlist").values)


def _above_chance(layer: xr.Dataset) -> float:
    """Networks differ in how many classes they have, and so in what chance is."""
    if "identified" not in layer or layer["identified"].isnull().all():
        return np.nan
    hits = layer["identified"].sel(choice="shortlist").values
    scored = np.isfinite(hits)
    _, classes = np.unique(layer["class"].values[scored], return_inverse=True)
    chance = 1 / layer.sizes["guess"]
    return float((hits[scored] @ balance(classes) - chance) / (1 - chance))


EXPERIMENT = Shortlisting()
