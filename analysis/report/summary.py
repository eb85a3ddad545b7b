"""What the report's first page says: what was run, the papers' claims, and what was found."""

from __future__ import annotations

import collections
from typing import Any

import numpy as np

from .. import registry
from ..results.old_meanings import old_meaning
from ..results.opening import Results
from ..results.provenance import provenance_of
from ..results.units import by_layer
from . import contents, controls
from .claims import NOT_RUN, Claim, Paper
from .item_lists import ItemList
from .terms import Term, term_for

_MOST_AT_AN_END = 5


def _runs(results: Results) -> list[dict[str, str]]:
    """What a folder holds, in words."""
    runs = []
    for name, experiment, result in contents.held(results):
        if words := experiment.describe(provenance_of(result)):
            against = ", against controls" if isinstance(experiment, controls.Controls) else ""
            runs.append({"title": experiment.title + against, "words": words, "file": f"{name}.nc"})
    return runs


def _paper(paper: Paper, claims: list[Claim]) -> dict[str, Any]:
    """A paper's claims for the page. Claims not run are grouped by their reason and commands."""
    not_run = collections.defaultdict(list)
    for claim in claims:
        if claim.verdict == NOT_RUN:
            not_run[claim.reason, claim.commands or paper.commands].append(claim)
    return paper._asdict() | {
        "measured": [claim for claim in claims if claim.verdict != NOT_RUN],
        "not_run": not_run,
        "counts": collections.Counter(claim.verdict for claim in claims),
    }


def _papers(results: Results) -> list[dict[str, Any]]:
    """The claims of the experiments that were run, by paper."""
    papers: dict[Paper, list[Claim]] = collections.defaultdict(list)
    for entry in registry.EXPERIMENTS:
        if any(home.get(entry.result) is not None for home in (results, results.control)):
            for claim in contents.experiment_of(entry.result).claims(results):
                papers[claim.source].append(claim)
    return [_paper(paper, claims) for paper, claims in papers.items()]


def _shown(value: Any) -> str:
    """As the page's script shows a value."""
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:#.3g}"
    return "\N{EN DASH}" if value is None else str(value)


def _ends(items: ItemList) -> dict[str, list[dict[str, Any]]]:
    """The best members of a list and the worst, under their headings. None is in both."""
    scores = items.measures[items.ranked[0]] if items.ranked else ()
    order = sorted((n for n, x in enumerate(scores) if x is not None), key=lambda n: -scores[n])
    best = order[: min(_MOST_AT_AN_END, (len(order) + 1) // 2)]
    worst = order[len(best) :][::-1][:_MOST_AT_AN_END]
    return {
        f"The {word} {items.noun}s": [
            {
                "name": items.names[n],
                "mark": "" if items.marks is None else items.marks[n],
                "unit": items.measures[items.linked][n],
                "cells": {name: _shown(items.measures[name][n]) for name in items.ranked},
            }
            for n in members
        ]
        for word, members in (("best", best), ("worst", worst))
        if members
    }


def _leads(results: Results) -> list[dict[str, Any]]:
    """What the page opens with: the experiments on the user's own items, such as neurons."""
    return [
        {
            "title": experiment.title,
            "items": items,
            "terms": [term_for(name, items.terms) for name in items.ranked],
            "ends": _ends(items),
        }
        for _, experiment, result in contents.held(results)
        if (items := experiment.item_list(result))
    ]


def _shares(results: Results) -> dict[Term, dict[str, str]]:
    """For each criterion, such as "lax, size 31", the share of each layer's units that meet it."""
    rows: dict[Term, dict[str, str]] = collections.defaultdict(dict)
    for _, experiment, result in contents.held(results):
        for layer, at in by_layer(result):
            for criterion, meets in experiment.shares(at).items():
                name, comma, condition = criterion.partition(", ")
                term = term_for(name, experiment.share_terms)
                row = term._replace(heading=term.heading + comma + condition)
                rows[row][layer] = f"{np.mean(meets):.1%}"
    return rows


def _findings(results: Results) -> dict[str, list[str]]:
    """The experiments' findings, by each experiment's title."""
    by_title: dict[str, list[str]] = collections.defaultdict(list)
    for _, experiment, result in contents.held(results):
        # The controls' old meaning stands above their table.
        meaning = "" if isinstance(experiment, controls.Controls) else old_meaning(result)
        lines = meaning, *experiment.findings(result, results)
        for line in filter(None, lines):
            by_title[experiment.title].append(line)
    return by_title


def jargon() -> list[Term]:
    """The jargon of every experiment, as the claims of one that was not run use its words too."""
    experiments = (contents.experiment_of(entry.result) for entry in registry.EXPERIMENTS)
    return [term for each in experiments for term in each.terms.values() if term.jargon]


def summary(results: Results) -> dict[str, Any]:
    """The values that fill the template ``summary.html``."""
    trained, untrained = _shares(results), _shares(results.control)
    rows, papers = [*trained.values(), *untrained.values()], _papers(results)
    return {
        "leads": _leads(results),
        "runs": _runs(results),
        "control_runs": _runs(results.control),
        "papers": papers,
        "verdicts": sum((paper["counts"] for paper in papers), collections.Counter()),
        "shares": {
            term: (trained.get(term, {}), untrained.get(term, {})) for term in trained | untrained
        },
        "share_layers": list(dict.fromkeys(layer for row in rows for layer in row)),
        "against_controls": [
            controls.overview(experiment, result)
            for _, experiment, result in contents.held(results)
            if isinstance(experiment, controls.Controls)
        ],
        "findings": _findings(results),
    }
