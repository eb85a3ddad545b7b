"""The figures that a folder's results allow, and drawing those that are out of date."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image

import alexnet_np

from . import colour, sharpness
from .efficacy import efficacy
from .figures import blur, boundary, memo, natural, style
from .reading import Results
from .results import Folder, in_layer, is_trained_caffenet, layers_of, provenance_of, weights_label

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Entry:
    name: str
    group: str
    title: str
    caption: str
    data: Sequence[str]  # files in the folder
    sources: Sequence[xr.Dataset]
    draw: Callable[[], Any]
    shows_weights: bool = True

    @property
    def key(self) -> str:
        return " ".join([alexnet_np.__version__, *(provenance_of(s).key for s in self.sources)])

    def png(self, folder: Folder) -> Path:
        return folder.path / "figures" / f"{self.name}.png"

    def is_drawn(self, folder: Folder) -> bool:
        try:
            with Image.open(self.png(folder)) as image:
                return (
                    image.info.get("Comment") == self.key
                    and self.png(folder).with_suffix(".pdf").exists()
                )
        except OSError:
            return False


def _has_examples(result: xr.Dataset) -> bool:
    return in_layer(result, "conv2").sizes["neuroid"] == 256


def _blur(results: Results) -> Iterator[Entry]:
    if (study := results.get("blur")) is None:
        return
    entry = functools.partial(
        Entry, group="blur", data=("blur-units.csv", "blur.nc"), sources=[study]
    )
    ranges = (
        "Bars span the responses to the 362 shapes at each blur, and the line joins their means."
    )
    numbers = (
        ""
        if is_trained_caffenet(study)
        else " These are other weights, so the units share only their numbers with the paper's."
    )
    yield entry(
        "blur-figure-1",
        title="Figure 1. The stimuli",
        draw=blur.stimulus_figure,
        shows_weights=False,
        caption="The 51 shapes of Pasupathy & Connor give 362 distinct rotations, each shown at"
        " 7 blurs.",
    )
    if _has_examples(study):
        yield entry(
            "blur-figure-2abc",
            title="Figure 2A-C. Response range against blur",
            caption=ranges + numbers,
            draw=lambda: blur.example_units(study, (118, 19, 164)),
        )
    yield entry(
        "blur-figure-3",
        title="Figure 3. The distribution of b_max",
        draw=lambda: blur.b_max_histograms(study),
        caption="b_max is the blur at which a unit gives its largest response to any shape.",
    )
    yield entry(
        "blur-figure-4",
        title="Figure 4. Units that meet each criterion",
        draw=lambda: blur.criteria_by_layer(study),
        caption="Both criteria need an intermediate b_max. Lax: the mean there exceeds the means"
        " at b = 0 and"
        " b = 32. Strict: it exceeds every response at those two blurs.",
    )
    yield entry(
        "blur-figure-5",
        title="Figure 5. The height of the peak in blur tuning",
        draw=lambda: blur.peak_amplitudes(study),
        caption="Each point is a lax unit, red if it is also strict. The three right-most are"
        " numbered.",
    )
    if _has_examples(study):
        yield entry(
            "blur-figure-6ab",
            title="Figure 6A-B. Boundary units that the shapes miss",
            caption=ranges + numbers,
            draw=lambda: blur.example_units(study, (115, 203)),
        )
    coloured = results.get("colour")
    if coloured is not None and (recoveries := colour.recoveries(study, coloured)):
        yield Entry(
            "colour",
            "blur",
            "Colour. Units that grey shapes only suppress",
            "Grey: no grey shape excites the unit by a tenth of the deepest suppression. Green:"
            " a coloured"
            " shape excites it by half of that suppression, to above 0. Both are relative to a"
            " blank field.",
            ("colour-units.csv", "colour.nc"),
            [study, coloured],
            lambda: boundary.colour_recovery(recoveries),
        )


def _natural(results: Results) -> Iterator[Entry]:
    if (scan := results.get("scan")) is None:
        return
    images = provenance_of(scan).about["images_read"]

    def patches(units: Sequence[int], ranks: int, letters: str) -> Any:
        pictures = {unit: results.illustrator.pictures("conv2", unit, ranks) for unit in units}
        return natural.example_patches(pictures, letters)

    examples = ("2def", (118, 19, 164), 4, "DEF"), ("6cd", (115, 203), 5, "CD")
    for name, units, ranks, letters in examples if _has_examples(scan) else ():
        yield Entry(
            f"blur-figure-{name}",
            "natural",
            f"Figure {name[0]}{letters[0]}-{letters[-1]}. Best and worst patches",
            f"The most excitatory and most suppressive patches in {images:,} images, with their"
            " deconv"
            " pictures. Grey lies beyond the image.",
            ("scan-top.csv", "scan.nc"),
            [scan],
            functools.partial(patches, units, ranks, letters),
        )
    study = results.get("blur")
    if study is not None and {*layers_of(study)} & {*layers_of(scan)}:
        yield Entry(
            "blur-figure-7",
            "natural",
            "Figure 7. Shapes against natural images",
            f"Units' mean maximum for the shapes, over that for {images:,} images. Maxima grow"
            " with the"
            " number of images, and the paper used 50,000.",
            ("blur.nc", "scan.nc"),
            [study, scan],
            lambda: natural.efficacy(
                {s: efficacy(study, scan, s) for s in study["size"].values.tolist()},
                images,
                is_trained_caffenet(scan),
            ),
        )


def _boundary(results: Results) -> Iterator[Entry]:
    if (assay := results.get("boundary")) is None:
        return
    data, control = ("boundary-units.csv", "boundary.nc"), results.control.get("boundary")
    yield Entry(
        "boundary-stimuli",
        "boundary",
        "The boundary stimuli and their controls",
        "One texture, within the receptive field. The two sides of a boundary have the same mean"
        " and contrast.",
        data,
        [assay],
        lambda: boundary.stimulus_examples(assay),
        shows_weights=False,
    )
    yield Entry(
        "boundary-index",
        "boundary",
        "The boundary index",
        "How far a unit's best boundary beats both a wholly sharp and a wholly blurred field, as"
        " d' across textures.",
        data,
        [assay],
        lambda: boundary.ranked_indices(assay),
    )
    yield Entry(
        "boundary-classes",
        "boundary",
        "Classes of blur selectivity",
        "Each unit takes the first class whose rule it meets. Every rule asks for a d' of 1.",
        data,
        [assay, *([] if control is None else [control])],
        lambda: boundary.class_shares(assay, control),
    )
    photos = results.get("sharpness")
    if photos is not None and (rows := sharpness.agreement(photos, assay)):
        yield Entry(
            "boundary-photographs",
            "boundary",
            "The check on photographs",
            "The sharpness of each unit's top patches against its bottom ones, over the whole"
            " patch and"
            " between its halves, beside the textures' measures. Boundary units are red; rho is"
            " Spearman's.",
            ("sharpness-units.csv", *data),
            [assay, photos],
            lambda: boundary.photo_agreement(photos, assay, rows),
        )
    if (circuits := results.get("circuits")) is not None:
        layer = layers_of(circuits)[0]
        unit = int(in_layer(assay, layer)["index"].values.argmax())
        yield Entry(
            "boundary-circuit",
            "boundary",
            f"The circuit of {layer}:{unit}, which has its layer's highest index",
            "What each channel below adds to the response, and where. Red excites and blue"
            " suppresses. The"
            " parts and the bias sum to the response.",
            ("circuits.nc",),
            [circuits],
            lambda: boundary.circuit(in_layer(circuits, layer).isel(neuroid=unit)),
        )


def _memo(results: Results) -> Iterator[Entry]:
    if (found := results.get("hmax")) is None:
        return
    random = provenance_of(found).settings["shapes"] == "random"
    shapes = (
        "Random contours of seed 0 stand in for the memo's own."
        if random
        else "The user's silhouettes."
    )
    for name, title, caption, draw in (
        ("figure-1", "Memo Figure 1. Shapes and reversals", shapes, memo.displays),
        (
            "figure-2",
            "Memo Figure 2. One view-tuned unit",
            "Its responses to each shape, laid out as in Figure 1b.",
            memo.unit_responses,
        ),
        (
            "figure-3",
            "Memo Figure 3. Correlations",
            "That unit's responses before and after each reversal. Contrast"
            " twins overlap, so only half of the pairs are independent.",
            memo.correlation_plots,
        ),
        (
            "distribution",
            "The result over sets of shapes",
            "Spearman's rho, averaged over a set's units, with the memo's value in red.",
            memo.distribution,
        ),
        (
            "controls",
            "Controls",
            "The 1999 S1 should lose contrast invariance. Sigma rescales responses without"
            " reordering them, so rank correlations cannot depend on it.",
            memo.controls,
        ),
    ):
        data = "hmax-correlations.csv", "hmax.nc"
        yield Entry(
            f"hmax-{name}", "memo", title, caption, data, [found], functools.partial(draw, found)
        )


GROUPS = {"blur": _blur, "natural": _natural, "boundary": _boundary, "memo": _memo}


def draw(results: Results, groups: Collection[str] = GROUPS) -> list[Entry]:
    """Bring these groups' figures up to date, and return those that are."""

    def one(entry: Entry) -> None:
        label = weights_label(entry.sources[0]) if entry.shows_weights else ""
        style.save(entry.draw(), entry.png(results.folder).with_suffix(""), label, entry.key)

    with style.styled():
        return [
            entry
            for group in groups
            for entry in GROUPS[group](results)
            if entry.is_drawn(results.folder) or results.attempt(functools.partial(one, entry))
        ]
