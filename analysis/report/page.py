"""``index.html``: what was run, the papers' claims, the figures, and the atlas."""

from __future__ import annotations

import collections
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

import alexnet_np

from .. import catalogue, claims, colour, files, sharpness
from ..boundary import CLASSES
from ..reading import Results
from ..results import Refusal, in_layer, layers_of
from . import atlas, sheets

_MARK = b'<meta name="generator" content="alexnet-np'
_HEADINGS = {
    "blur": "The blur study",
    "natural": "Natural images",
    "boundary": "Blur-contrast boundaries",
    "memo": "HMAX: contrast, mirror and figure-ground",
}


def _runs(results: Results) -> list[tuple[str, str]]:
    """What a folder holds, in words."""
    found = []
    for name in results.folder.held():
        provenance = results.folder.provenance(name)
        assert provenance is not None
        s = provenance.settings
        layers = ", ".join(s.get("layers") or s.get("fields") or ())
        if name in ("blur", "colour"):
            colours = f"; {len(s['colours'])} colours" if name == "colour" else ""
            found.append((name, f"{layers}; sizes {', '.join(map(str, s['sizes']))}{colours}"))
        elif name in ("scan", "responses"):
            images = provenance.about.get("images_read") or int(s["images"].split()[0])
            resize = f"; {s['resize']} resize" if "resize" in s else " (HMAX)"
            found.append(
                ("scan" if name == "scan" else "record", f"{layers}; {images:,} images{resize}")
            )
        elif name == "boundary":
            found.append((name, f"{layers}; {s['textures']} textures, seed {s['seed']}"))
        elif name == "hmax":
            shapes = (
                f"{s['sets']} random sets of shapes"
                if s["shapes"] == "random"
                else "the user's shapes"
            )
            found.append((name, f"{provenance.about['weights']} {s['layer']}; {shapes}"))
    return found


def _weights(results: Results) -> dict[str, str] | None:
    for name in results.folder.held():
        provenance = results.folder.provenance(name)
        if provenance and (sha256 := provenance.settings.get("weights_sha256")):
            return {
                "label": provenance.label,
                "name": provenance.about["weights"],
                "sha256": sha256,
            }
    return None


def _shares(results: Results) -> dict[str, dict[str, str]]:
    """For each layer, the share of units that meet each criterion and fall in each class."""
    rows: dict[str, dict[str, str]] = collections.defaultdict(dict)
    if (study := results.get("blur")) is not None:
        for layer in layers_of(study):
            at = in_layer(study, layer)
            for size in at["size"].values:
                for name in "lax", "strict":
                    rows[layer][f"{name}, size {size}"] = (
                        f"{float(at[name].sel(size=size).mean()):.1%}"
                    )
    if (assay := results.get("boundary")) is not None:
        for layer in layers_of(assay):
            for name in CLASSES:
                rows[layer][name] = f"{float((in_layer(assay, layer)['class'] == name).mean()):.1%}"
    return rows


def _findings(results: Results) -> list[str]:
    study, coloured, assay, photos = map(results.get, ("blur", "colour", "boundary", "sharpness"))
    found = []
    if photos is not None and assay is not None:
        found += [
            f"{row['layer']}: photographs and textures agree on sharpness with rho"
            f" {row['sharpness_rho']:.2f}"
            f" and on boundaries with rho {row['boundary_rho']:.2f}. The sharp sides agree"
            " within 45 degrees"
            f" for {row['sides_agree']} of {row['boundary_units']} boundary units."
            for row in sharpness.agreement(photos, assay)
        ]
    if study is not None and coloured is not None:
        found += [
            f"{layer}, size {size}: grey shapes only suppress {r['suppressed'].sum()} units, and"
            f" {r['responds'].sum()} of them respond to a coloured shape."
            for (size, layer), r in colour.recoveries(study, coloured).items()
        ]
    return found


def _claims(results: Results) -> list[dict[str, Any]]:
    blur, scan, assay, memo = map(results.get, ("blur", "scan", "boundary", "hmax"))
    groups = {
        "Entezari & Bair: blur selectivity": claims.blur_claims(blur)
        + claims.efficacy_claims(blur, scan),
        "Entezari & Bair: boundary units, by measurement": claims.boundary_claims(assay),
        "Riesenhuber: AI Memo 2001-034": claims.memo_claims(memo),
    }
    return [
        {"title": title, "claims": found, "counts": collections.Counter(c.verdict for c in found)}
        for title, found in groups.items()
    ]


def build(
    results: Results,
    pictures: Mapping[str, Collection[int]] | None = None,
    classes: Mapping[str, Sequence[str]] | None = None,
) -> Path:
    """Write the report for a folder and for its control, drawing only what has changed."""
    path = results.folder.path / "index.html"
    if path.exists() and _MARK not in path.read_bytes()[:1024]:
        raise Refusal(f"{path} is not our report, and would be lost: move it away")
    control = results.control if results.control.folder.held() else None
    if control:
        build(control)
    results.measure_sharpness()
    figures = catalogue.draw(results)
    beside = {entry.name: entry for entry in catalogue.draw(control)} if control else {}
    shown = [(entry, beside.pop(entry.name, None)) for entry in figures] + [
        (None, e) for e in beside.values()
    ]
    shares = [_shares(results), _shares(control) if control else {}]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("analysis.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template(
        "page.html"
    ).render(
        atlas=atlas.write(results, sheets.update(results, pictures), classes or {}),
        version=alexnet_np.__version__,
        weights=_weights(results),
        runs=_runs(results),
        control_runs=_runs(control) if control else [],
        papers=_claims(results),
        shares=shares,
        share_layers=list(dict.fromkeys(layer for rows in shares for layer in rows)),
        share_columns=list(
            dict.fromkeys(c for rows in shares for row in rows.values() for c in row)
        ),
        findings=_findings(results),
        groups={
            heading: [pair for pair in shown if (pair[0] or pair[1]).group == group]  # type: ignore[union-attr]
            for group, heading in _HEADINGS.items()
        },
        exists=lambda name: (results.folder.path / name).exists(),
        problems=results.problems[:1],
    )
    files.write_bytes(path, page.encode(errors="backslashreplace"))
    return path
