"""Every public function and method."""

import io
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import alexnet_np
import analysis
import hmax
import stimuli
import weights
from analysis.curvature import apc, descriptors
from tests.twins import readout_of

from . import needs
from .commands import make
from .needs import checked, copy, decode, layers, listing, multiply


class Function(NamedTuple):
    """``call(inputs)`` gives what is timed. It needs a copy of what it returns, and ``more``."""

    call: Callable
    more: Callable = lambda inputs, returned: 0
    #: Whether its time inside the model counts as needed. Not so for the model's own methods.
    shows_stimuli: bool = False


def method(name, arguments, more=lambda c, _: 0, **keywords):
    return Function(lambda c: partial(getattr(c.net, name), *arguments(c), **keywords), more)


def whole_pass(c, _):
    return layers(c.net, c.net.layers[-1], len(c.batch))


def there_and_back(c, _):
    return 2 * layers(c.net, c.layer, len(c.batch), centre=True)


def s1(c, _):
    """Each filter by its definition, with one product for the four pixels that share a weight."""
    return multiply(c.grey.size * sum(size**2 for size in hmax.SIZES))


def drawn(function, small, large):
    """A stimulus set, made and drawn: all of it, or every so many up to 1,000."""

    def call(c):
        def draw():
            made = function(**c(small, large))
            blocks = range(0, len(made), max(50, len(made) // 20))
            return bytes_in(made[start : start + 50] for start in blocks)

        return draw

    return Function(call)


def dropped(function, *arguments):
    """For a call whose answer is no measure of its work."""
    function(*arguments)


def bytes_in(batches):
    return sum(batch.nbytes for batch in batches)


def each_image(name, more):
    return Function(lambda c: lambda: [getattr(c.images, name)(i) for i in range(c.count)], more)


def each_file(name):
    def call(c):
        return partial(dropped, list, map(getattr(c.crowd, name), range(len(c.crowd))))

    return Function(call, lambda c, _: listing(len(c.crowd)))


def crowd(call):
    return Function(call, lambda c, _: listing(len(c.crowd)))


def tuning(c):
    return c.random((362, c(4, 400)))


def drawing(name, *results):
    """A figure of these results, made and rendered."""
    folder, function = name.split(".")

    def call(c):
        arguments = [r(c) if callable(r) else c.result(r) for r in results]
        make_figure = getattr(getattr(analysis, folder).figures, function)

        def draw():
            figure = make_figure(*arguments)
            figure.savefig(io.BytesIO())
            return figure

        return draw

    row = Function(call, lambda c, figure: needs.figure(figure), shows_stimuli=True)
    return {f"analysis.{folder}.figures.{function}": row}


def fitted(c):
    return analysis.load(c.fit("conv2") / "neurons.nc")


def parameters(c):
    return sum(layer.weights.size for layer in c.net.model.layers if hasattr(layer, "weights"))


def twin_arguments(c):
    count, pools = c(2, 200), np.eye(c.net.map_size("conv1")[0])[:7]
    values = c.random((count, c.net.units["conv1"], 7, 7))
    term = weights.Term("conv1", pools, pools, range(count), values)
    return c.net.model, readout_of([term], np.ones((count, 3))), {}, None


FUNCTIONS = {
    "alexnet_np.load": Function(
        lambda c: partial(alexnet_np.load, c.file), lambda c, _: checked(c.file)
    ),
    "alexnet_np.Network": Function(  # with the first image, which packs the weights
        lambda c: lambda model=c.net.model: alexnet_np.Network(model).forward(c.batch[:1]),
        lambda c, _: 2 * copy(c.file),
    ),
    "alexnet_np.preprocess": Function(
        lambda c: partial(alexnet_np.preprocess, c.photograph), lambda c, _: decode(c(1e5, 12e6))
    ),
    "alexnet_np.Network.preprocess": method(
        "preprocess", lambda c: (c.photograph, "antialias"), lambda c, _: decode(c(1e5, 12e6))
    ),
    "alexnet_np.Network.forward": method("forward", lambda c: [c.batch], whole_pass),
    "alexnet_np.Network.extremes": method("extremes", lambda c: [c.batch], whole_pass),
    "alexnet_np.Network.record": method(
        "record",
        lambda c: (c.batch, c.layer),
        lambda c, _: there_and_back(c, _) / 2,
        position=(3, 9),
    ),
    "alexnet_np.Network.baseline": method(
        "baseline",
        lambda c: (c.batch, "conv1", c.layer),
        lambda c, _: layers(c.net, c.layer, len(c.batch)),
    ),
    "alexnet_np.Network.gradient": method(
        "gradient", lambda c: (c.batch, c.layer, 7), there_and_back
    ),
    "alexnet_np.Network.gradients": method(
        "gradients", lambda c: (c.batch, c.layer, range(4)), lambda c, _: 2.5 * there_and_back(c, _)
    ),
    "alexnet_np.Network.deconv": method(
        "deconv",
        lambda c: (c.batch[0], c("conv2", "fc7"), 7),
        lambda c, _: 2 * layers(c.net, c("conv2", "fc7"), 1, centre=True),
    ),
    "alexnet_np.Network.deconv_patches": method(
        "deconv_patches",
        lambda c: (c.batch, c.layer, np.arange(len(c.batch)), np.full((len(c.batch), 2), 2)),
        there_and_back,
    ),
    "alexnet_np.Network.control": method(
        "control", lambda c: ["shuffled"], lambda c, _: needs.random(parameters(c))
    ),
    "alexnet_np.Network.lesion": method(
        "lesion", lambda c: [c({"conv1": [3]}, {"fc6": range(3000)})]
    ),
    "alexnet_np.Network.memory_needed": Function(lambda c: partial(dropped, c.net.memory_needed)),
    "weights.load": Function(
        lambda c: partial(weights.load, c.published), lambda c, _: checked(c.published)
    ),
    "weights.read_caffemodel": Function(lambda c: partial(weights.read_caffemodel, c.file)),
    "weights.fetch": Function(  # what it returns is a file, and so is counted
        lambda c: partial(weights.fetch, c("resnet18", "vgg16")), lambda c, path: checked(path)
    ),
    "weights.untrained": Function(
        lambda c: partial(weights.untrained, c("alexnet", "caffenet")),
        lambda c, graph: needs.random(needs.size_of(graph.layers) / 4),
    ),
    "weights.control_of": Function(
        lambda c: partial(weights.control_of, c.net.model, "untrained"),
        lambda c, _: needs.random(parameters(c)),
    ),
    "weights.twin": Function(lambda c: partial(dropped, weights.twin, *twin_arguments(c))),
    "weights.twin_bytes": Function(
        lambda c: partial(weights.twin_bytes, weights.twin(*twin_arguments(c))),
        lambda c, content: copy(2 * len(content)),
    ),
    "weights.lesion": Function(
        lambda c: partial(dropped, weights.lesion, c.net.model, {"conv2": range(c(1, 200))})
    ),
    **{
        f"hmax.{name}": Function(lambda c, name=name: partial(getattr(hmax, name), c.grey), s1)
        for name in ("s1", "c1", "s2", "c2")
    },
    "hmax.HMAX.forward": Function(
        lambda c: partial(hmax.HMAX().forward, c.grey, ["c1", "s2", "c2"]), s1
    ),
    "hmax.HMAX.record": Function(
        lambda c: partial(hmax.HMAX().record, c.grey, hmax.HMAX.layers), s1
    ),
    "hmax.s1_filters": Function(lambda c: partial(hmax.s1_filters, c(7, 29))),
    **{
        f"hmax.ViewTunedUnit.{name}": Function(
            lambda c, name=name: partial(
                getattr(hmax.ViewTunedUnit(c.random(256)), name), c.random((c(10, 50_000), 256))
            ),
            lambda c, _: copy(c(10, 50_000) * 256 * 8),
        )
        for name in ("__call__", "distance")
    },
    "stimuli.shape_set": drawn(
        stimuli.shape_set, {"blurs": [3]}, {"size": 190, "foreground": (90, 0, -90)}
    ),
    "stimuli.silhouette_set": drawn(
        stimuli.silhouette_set, {}, {"size": 120, "shifts": range(-9, 9, 3)}
    ),
    "stimuli.bar_set": drawn(stimuli.bar_set, {"field": 11}, {"field": 195}),
    "stimuli.grating_set": drawn(stimuli.grating_set, {"field": 11}, {"field": 195}),
    "stimuli.boundary_set": drawn(
        stimuli.boundary_set, {"field": 21, "textures": 2}, {"field": 195}
    ),
    "stimuli.paperclip_set": drawn(stimuli.paperclip_set, {"field": 40}, {"field": 210}),
    "stimuli.dead_leaves": drawn(stimuli.dead_leaves, {"scenes": 1}, {"scenes": 30, "frame": 300}),
    "stimuli.figure_ground_displays": drawn(
        stimuli.figure_ground_displays,
        {"tiles": np.eye(64, dtype=bool)[None]},
        {"tiles": np.tri(200, dtype=bool)[None].repeat(60, axis=0), "frame": 300},
    ),
    "stimuli.shapes": Function(lambda c: partial(stimuli.shapes, *c((15, 0), (200, 20)))),
    "stimuli.random_tiles": Function(
        lambda c: partial(stimuli.random_tiles, 1, *c((2, 64), (64, 300)))
    ),
    "stimuli.read_silhouettes": Function(
        lambda c: partial(stimuli.read_silhouettes, sorted(c.folder.iterdir())[:60]),
        lambda c, found: decode(len(found[0]) * c.side**2),
    ),
    "stimuli.read_image": Function(
        lambda c: partial(stimuli.read_image, c.photograph), lambda c, _: decode(c(1e5, 12e6))
    ),
    "stimuli.export": Function(
        lambda c: partial(
            stimuli.export,
            stimuli.StimulusSet({"n": np.arange(len(c.grey))}, c.grey.__getitem__),
            c.work / "new",
        ),
        lambda c, _: needs.encode(c.grey.size),
    ),
    "stimuli.open_images": crowd(lambda c: partial(stimuli.open_images, c.crowd.root)),
    "stimuli.reopen": crowd(lambda c: partial(stimuli.reopen, c.crowd.origin)),
    "stimuli.ImageSet.freeze": crowd(lambda c: c.crowd.freeze),
    "stimuli.ImageSet.thaw": crowd(lambda c: partial(stimuli.ImageSet.thaw, c.crowd.freeze())),
    "stimuli.ImageSet.distinct": crowd(lambda c: c.crowd.distinct),
    "stimuli.ImageSet.cells": crowd(lambda c: partial(c.crowd.cells, range(len(c.crowd)))),
    "stimuli.ImageSet.all_square": Function(
        lambda c: c.images.all_square, lambda c, _: copy(c.folder)
    ),
    **{f"stimuli.ImageSet.{name}": each_file(name) for name in ("stamp", "mapping", "exported")},
    "stimuli.ImageSet.picture": each_image("picture", lambda c, _: decode(c.pixels)),
    "stimuli.ImageSet.samples": each_image("samples", lambda c, _: decode(c.pixels)),
    "stimuli.ImageSet.content": each_image("content", lambda c, _: listing(c.count)),
    "stimuli.ImageSet.digest": each_image("digest", lambda c, _: checked(c.folder)),
    "stimuli.Presentation.place": Function(
        lambda c: partial(
            stimuli.Presentation(size=227, aperture="soft").place, c.batch, c.batch.copy()
        ),
        lambda c, _: copy(c.batch),
    ),
    "stimuli.Presentation.less_blank": Function(
        lambda c: partial(stimuli.Presentation(blank=90).less_blank, c.images.picture(0)[0])
    ),
    "stimuli.StimulusSet.batches": Function(
        lambda c: partial(bytes_in, stimuli.grating_set(c(11, 99)).batches())
    ),
    "analysis.record": Function(
        lambda c: partial(analysis.record, c.net, c.folder, [c.layer], size=51, aperture="soft"),
        lambda c, _: decode(c.pixels),
        shows_stimuli=True,
    ),
    "analysis.load": Function(
        lambda c: partial(analysis.load, make(c, "boundary")), lambda c, r: checked(r)
    ),
    "analysis.unit_table": Function(
        lambda c: partial(analysis.unit_table, make(c, "boundary").parent),
        lambda c, table: copy(8 * table.size),
    ),
    "analysis.check_model": Function(
        lambda c: partial(analysis.check_model, c.net), shows_stimuli=True
    ),
    "analysis.blur.BlurStudy.measure": Function(
        lambda c: analysis.blur.BlurStudy(c.net, ["conv2"], c([20], [20, 70, 140])).measure,
        shows_stimuli=True,
    ),
    "analysis.blur.selectivity": Function(
        lambda c: partial(
            analysis.blur.selectivity, *np.sort(c.random((3, 7, c(10, 100_000))), axis=0)
        )
    ),
    "analysis.colour.recoveries": Function(
        lambda c: partial(analysis.colour.recoveries, c.result("blur"), c.result("colour"))
    ),
    "analysis.comparison.gather": Function(
        lambda c: partial(analysis.comparison.gather, [make(c, "blur").parent])
    ),
    "analysis.lesion.read_classes": Function(
        lambda c: partial(analysis.lesion.read_classes, c.work / "classes.csv", c.crowd),
        lambda c, classes: needs.text(2 * len(classes)),
    ),
    "analysis.modulation.modulation": Function(
        lambda c: partial(
            analysis.modulation.modulation,
            c.random((c(4, 4000), 362, 4)),
            (0.005, 0.04, 0.16, 0.64),
        ),
        lambda c, _: copy(c(4, 4000) * 362 * 4 * 8),
    ),
    "analysis.neurons.compare": Function(
        lambda c: partial(
            analysis.neurons.compare,
            c.net,
            c.random((c(2, 100), 362, 4)),
            stimuli.shape_set(40, [0]),
            [c.layer],
            recorded_axes="NST",
        ),
        lambda c, _: 5 * needs.apc_search(c(2, 100)),
        shows_stimuli=True,
    ),
    "analysis.neurons.twin": Function(
        lambda c: partial(dropped, analysis.neurons.twin, fitted(c)), lambda c, _: checked(c.file)
    ),
    "analysis.add_measures": Function(
        lambda c: partial(dropped, analysis.add_measures, make(c, "blur").parent, c.measures),
        lambda c, _: needs.text(256 * c(2, 50)),
    ),
    "analysis.curvature.descriptors.from_outlines": Function(lambda c: descriptors.from_outlines),
    "analysis.curvature.apc.predictions": Function(
        lambda c: partial(apc.predictions, descriptors.from_outlines(), c(range(20), None))
    ),
    "analysis.curvature.apc.fit": Function(
        lambda c: partial(apc.fit, tuning(c), descriptors.from_outlines()),
        lambda c, _: 2 * needs.apc_search(c(4, 400)),
    ),
    "analysis.curvature.apc.fitted": Function(
        lambda c: partial(
            apc.fitted, tuning(c), descriptors.from_outlines(), 99 * np.arange(c(4, 400))
        )
    ),
    **drawing("blur.stimulus_figure"),
    **drawing("blur.example_units", "blur", lambda c: range(c(1, 3))),
    **drawing("blur.b_max_histograms", "blur"),
    **drawing("blur.criteria_by_layer", "blur"),
    **drawing("blur.peak_amplitudes", "blur"),
    **drawing("boundary.stimulus_examples", "boundary"),
    **drawing("boundary.ranked_indices", "boundary"),
    **drawing("boundary.class_shares", "boundary"),
    **drawing("circuits.circuit", lambda c: c.result("circuits").isel(neuroid=0)),
    **drawing("colour.colour_recovery", "blur", "colour"),
    **drawing("comparison.side_by_side", "compare"),
    **drawing("comparison.fits", lambda c: analysis.comparison.gather(c.fits)),
    **drawing("curvature.elements", "curvature"),
    **drawing("curvature.population", "curvature"),
    **drawing("fields.example_maps", "fields"),
    **drawing("fields.sizes_by_layer", "fields"),
    **drawing("gratings.beside_v1", "gratings"),
    **drawing("gratings.preferences", "gratings"),
    **drawing("gratings.mean_curves", "gratings"),
    **drawing("lesion.effects", "lesion"),
    **drawing("lesion.most_affected", "lesion"),
    **drawing("memo.displays", "hmax"),
    **drawing("memo.unit_responses", "hmax"),
    **drawing("memo.correlation_plots", "hmax"),
    **drawing("memo.distribution", "hmax"),
    **drawing("memo.controls", "hmax"),
    **drawing("modulation.shares_by_layer", "modulation"),
    **drawing("modulation.units_by_layer", "modulation", lambda c: c(25, 60)),
    **drawing("neurons.field_map", fitted),
    **drawing("neurons.layers", "neurons"),
    **drawing("neurons.neurons", "neurons"),
    **drawing("neurons.blur_tuning", "neurons"),
    **drawing("paperclips.stimulus_examples", "paperclips"),
    **drawing("paperclips.invariance", "paperclips"),
    **drawing("recording.contact_sheet", lambda c: make(c, "responses")),
    **drawing("robustness.units_kept", "robustness"),
    **drawing("scan.example_patches", "scan", lambda c: range(c(1, 3))),
    **drawing("scan.shapes_against_images", "blur", "scan"),
    **drawing("scan.tuning_and_patches", "blur", "scan", lambda c: range(c(1, 3))),
    **drawing("sharpness.photo_agreement", "sharpness", "boundary"),
    **drawing("shortlist.accuracy", "shortlist"),
    **drawing("shortlist.first_stimuli", "shortlist"),
    **drawing("synthesis.gallery", "synthesis", lambda c: c("conv1", "conv2")),
}

#: The public names with no row of their own, as patterns, by the reason.
UNTIMED = {
    "holds or looks up a few values": """
        alexnet_np.set_threads alexnet_np.Network.above alexnet_np.Network.centre_plan
        alexnet_np.Network.has_map alexnet_np.Network.inputs_of alexnet_np.Network.interior
        alexnet_np.Network.map_size alexnet_np.Network.patch_field
        alexnet_np.Network.receptive_field alexnet_np.Network.select alexnet_np.Network.up_to
        weights.[A-Z]* weights.cache_folder weights.is_trained_caffenet
        hmax.HMAX hmax.HMAX.select hmax.ViewTunedUnit
        stimuli.ImageSet stimuli.ImageSet.stored_array stimuli.Presentation
        stimuli.Presentation.corner stimuli.StimulusSet stimuli.StimulusSet.labelled
        stimuli.StimulusSet.subset stimuli.placeable
        analysis.blur.Selectivity analysis.modulation.Modulation
        analysis.curvature.apc.parameters analysis.curvature.apc.folds_of
    """,
    "reads one small table": """
        weights.class_names weights.class_names_for stimuli.ImageSet.table_content
        analysis.curvature.descriptors.read
    """,
    "is timed within another row": """
        stimuli.ImageSet.readings
        weights.fetch_with_hash stimuli.StimulusSet.__getitem__ analysis.recording.record
        analysis.curvature.apc.is_flat analysis.curvature.apc.correlation
        analysis.*.figures.draw_* analysis.*.figures.label_layers analysis.*.figures.add_legend
        analysis.*.figures.shown_size
    """,
    "is the job that its command runs": """
        analysis.*Study analysis.*Study.* analysis.*.BoundaryAssay* analysis.*.FieldMapping*
        analysis.*.MemoExperiment* analysis.*.Scan* analysis.*.Shortlist* analysis.*.Synthesis*
        analysis.Sweep* analysis.*.Recording* analysis.show analysis.write_report
    """,
}
