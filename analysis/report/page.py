"""``index.html``: what was run, the papers' claims, the figures, and the atlas."""

from __future__ import annotations

import base64
import collections
import contextlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

import alexnet_np

from .. import registry
from ..results.errors import Refusal
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of
from . import atlas, contents, figures, summary
from .figures import FigureSpec
from .networks import PAGE, relatives


def _weights(results: Results) -> Provenance | None:
    provenances = (provenance_of(result) for _, _, result in contents.held(results))
    return next((provenance for provenance in provenances if provenance.sha256), None)


def _specs(results: Results) -> dict[tuple[str, str], FigureSpec]:
    """The figures that are up to date, by the first result that they show and their name."""
    drawn = figures.update(contents.figure_specs(results), results)
    return {(spec.sources[0], spec.name): spec for spec in drawn}


def _data_files(spec: FigureSpec, results: Results) -> list[str]:
    """The tables and results behind a figure."""
    names: list[str] = []
    for source in spec.sources:
        if "/" not in source:
            tables = contents.experiment_of(source).tables(provenance_of(results[source]))
            names += [*tables, f"{source}.nc"]
    return [name for name in names if (results.folder.path / name).exists()]


def _version(spec: FigureSpec, results: Results, prefix: str = "") -> dict[str, Any]:
    """One network's version of a figure: where it lies, its size in pixels, and its data."""
    size = None
    # A user may have put anything in its place.
    with contextlib.suppress(OSError), Image.open(results.folder.path / spec.files[-1]) as picture:
        size = picture.size
    return {"prefix": prefix, "size": size, "data": _data_files(spec, results)}


def _sections(results: Results) -> dict[str, list[dict[str, Any]]]:
    """Under each heading, each figure with its versions: this network's, and the control's."""
    trained, untrained = _specs(results), _specs(results.control)
    order = registry.result_names()
    sections = collections.defaultdict(list)
    for place in sorted(trained | untrained, key=lambda place: order.index(place[0])):
        versions = [_version(trained[place], results)] if place in trained else []
        spec = trained.get(place) or untrained[place]
        if place in untrained and (
            place not in trained or (spec.shows_weights and spec.beside_control)
        ):
            prefix = f"{results.control.folder.path.name}/"
            versions.append(_version(untrained[place], results.control, prefix))
        title = contents.experiment_of(place[0]).title
        sections[title].append({"spec": spec, "versions": versions})
    return sections


def _modules() -> dict[str, str]:
    """The page's scripts, for its import map. A page on disk may not import from files."""
    modules = {}
    for path in sorted(Path(__file__).with_name("scripts").glob("*.js")):
        code = path.read_bytes().replace(b'from "./', b'from "report/')
        address = f"data:text/javascript;charset=utf-8;base64,{base64.b64encode(code).decode()}"
        modules[f"report/{path.name}"] = address
    return modules


def _render(results: Results, table: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("analysis.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("page.html").render(
        atlas=table,
        modules=_modules(),
        version=alexnet_np.__version__,
        weights=_weights(results),
        relatives=relatives(results.folder),
        jargon=summary.jargon(),
        summary=summary.summary(results),
        sections=_sections(results),
        problems=results.problems[:3],
    )


def build(
    results: Results,
    pictured: Mapping[str, Collection[int]] | None = None,
    classes: Mapping[str, Sequence[str]] | None = None,
) -> Path:
    """Write the report for a folder and for its control, drawing only what has changed.

    Args:
        results: the folder.
        pictured: by layer, the units whose pictures to draw; by default the usual ones.
        classes: by layer, the names of its units' classes.

    Returns:
        The path of the page.
    """
    folder = results.folder
    if folder.is_foreign(PAGE):
        raise Refusal(f"{folder.path / PAGE} is not our report, and would be lost: move it away")
    if results.control_names():
        build(results.control)
    for entry in registry.EXPERIMENTS:
        contents.derive(entry.result, results)
    shown = [name for name, _, _ in contents.held(results)]
    for name in shown:
        contents.write_tables(name, results)
    table, needed = atlas.write(results, pictured, classes or {})
    page = _render(results, table)
    with folder.writing(PAGE, [*shown, *results.control_names()]) as file:
        file.write(page.encode(errors="backslashreplace"))
    for name in folder.ledger.entries():
        if name.startswith("atlas/") and name not in needed:
            folder.remove(name)
    return folder.path / PAGE
