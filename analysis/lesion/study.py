"""The job that shows images to a network with a chosen lesion, and with each random one."""

from __future__ import annotations

import functools
import hashlib
import math
import os
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from alexnet_np.baseline import Baseline
from alexnet_np.kernels import threads
from alexnet_np.kernels.errors import InputError
from alexnet_np.kernels.memory import scratch
from alexnet_np.network import Network
from alexnet_np.preprocessing import present
from stimuli.sources import spread
from weights.units import Units

from ..report.classes import class_names as published_class_names
from ..results.errors import Refusal
from ..running.arguments import (
    Images,
    Layers,
    chosen_images,
    chosen_layers,
    chosen_units,
    require_network,
)
from ..running.image_options import ReadingOptions
from ..running.images import ImageJob, add_checks, read
from ..running.jobs import progress
from ..running.rows import Content
from ..running.shards import Shard
from ..running.twins import fitted_presentation, presentation_in
from ..studies.base import Piece, StreamingStudy
from . import classes as true_classes
from . import matching, measures
from .measures import Design, Sums, outcome_type
from .options import LesionOptions

if TYPE_CHECKING:
    import xarray as xr

#: The images from which mean activity is taken. Every shard reads them, to draw the same lesions.
SAMPLE = 200
_BATCH_BYTES = 144 << 20  # of the intact maps that a thread keeps
_KEPT_BYTES = 400 << 20  # of those that the survey leaves for the study


def _digest(values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


class LesionStudy(ImageJob, StreamingStudy):
    """What a lesion does to the classes and to deeper units, against matched random lesions.

    Args:
        model: a network. Without a classifier on top, only its deeper units are compared.
        images: two or more: a folder, or whatever ``stimuli.open_images`` takes or gives.
        units: those to lesion, such as "conv2:6,58" or ``{"conv2": [6, 58]}``.
        classes: each image's true class, from 0, or a table of them. By default they are the
            column ``class`` of the images' own table, or else the intact network's predictions.
        layers: the deeper ones to compare; by default the main ones. The classifier's is added.
        class_names: one for each unit of the classifier; by default a published network's own.
        **options: ``hold`` ("zero" or "mean"), ``random`` (how many), ``seed``, ``resize``, and
            those of ``stimuli.open_images``.

    ``LesionStudy(net, images, {"conv2": [6, 58]}).measure()`` gives what ``lesion.nc`` holds.
    """

    name = "lesion"
    measures_units = False

    model: Network

    def __init__(
        self,
        model: Network,
        images: Images,
        units: Units,
        classes: ArrayLike | os.PathLike[str] | None = None,
        layers: Layers = None,
        class_names: Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        self.model = net = require_network(model, "a lesion")
        self.options = LesionOptions.given(options)
        images = chosen_images(images, self.options)
        self.units, self.classifier = chosen_units(net, units), classifier_of(net)
        self.layers = self._deeper(layers)
        if len(images) < 2:
            raise InputError("expected two or more images, as changes are set against their spread")
        if isinstance(classes, str | os.PathLike):
            classes = true_classes.read_classes(classes, images)
        elif classes is None and self.classifier:
            classes = true_classes.listed_classes(images)
        if class_names is None and self.classifier:
            count = net.units[self.classifier]
            class_names = published_class_names(None, net.model.intact.sha256, count)
        self.class_names = None if class_names is None else list(class_names)
        self.classes = None if classes is None else np.asarray(classes)
        if self.classes is not None:
            if self.classifier is None:
                raise InputError(f"{net.model.name} ends at {net.layers[-1]}, so it has no classes")
            true_classes.check_range(self.classes, images, net.units[self.classifier])
        fitted = fitted_presentation(net)
        self.resize = self.options.resize or fitted.get("resize", net.model.resize)
        self.presentation = presentation_in(fitted)
        settings = self.options.values_of(LesionOptions, but=ReadingOptions)
        settings |= fitted | {"resize": self.resize, "layers": self.layers}
        if self.classes is not None:
            settings["classes"] = f"with the fingerprint {_digest(self.classes.tolist())}"
        super().__init__(net, images, units=self.units, **settings)
        self.provenance.about["images_read"] = len(images)
        self.provenance.about["classes"] = net.units[self.classifier] if self.classifier else 0
        kept = [*self.units, *self.layers]
        floats = sum(net.units[layer] * math.prod(net.map_size(layer)) for layer in kept)
        self._image_bytes = 4 * (floats + 3 * net.input_size**2)
        self._kept: dict[range, tuple[Baseline, list[str]]] = {}
        most = max(1, min(48, _BATCH_BYTES // (4 * floats)))
        # Even batches, since for each lesion a last few images would read all the weights again.
        self.batch = math.ceil(self.length / math.ceil(self.length / most))

    def _deeper(self, asked: Layers) -> list[str]:
        above, sites = deeper_layers(self.model, self.units), " and ".join(self.units)
        layers = [x for x in self.model.main_layers if x in above]
        if asked is not None:
            layers = chosen_layers(self.model, asked, every=above)
        if beside := [layer for layer in layers if layer not in above]:
            raise InputError(f"expected layers above the lesion in {sites}, got {beside[0]}")
        if not layers or (self.classifier and self.classifier not in above):
            raise InputError(
                f"{self.model.model.name} has no layer with weights above the lesion in {sites}, so"
                " there is no effect to measure"
            )
        return [layer for layer in above if layer in layers or layer == self.classifier]

    def _inputs(self, indices: Sequence[int]) -> tuple[np.ndarray, list[str]]:
        side, mean = self.model.input_size, self.model.model.mean
        batch, digests = scratch("stimuli", (len(indices), 3, side, side)), []
        for row, index in zip(batch, indices, strict=True):
            picture, digest = read(self.images, index, self.presentation.blank or mean[::-1])
            present(picture, self.presentation, self.resize, row, mean=mean)
            digests.append(digest)
        return batch, digests

    def _survey(self) -> dict[str, np.ndarray]:
        """For each site, its units' means and activities (2, units) over a sample of the images."""
        sample = spread(self.length, SAMPLE)
        scored = [self.classifier] if self.classifier and self.classes is not None else []

        # A small set is its own sample. Its first images need not pass the lower layers again.
        reach = all(set(self.layers).intersection(self.model.above(site)) for site in self.units)
        keepable = _KEPT_BYTES // self._image_bytes if reach and len(sample) == self.length else 0

        def look(part: range) -> tuple[dict[str, np.ndarray], list[np.ndarray]]:
            batch, digests = self._inputs(sample[part.start : part.stop])
            if part.stop <= keepable:
                baseline = self.model.baseline(batch.copy(), list(self.units), self.layers)
                self._kept[part] = baseline, digests
                maps = {layer: baseline.maps[layer][:, 0, 0] for layer in scored}
                maps |= {site: np.moveaxis(x, -1, 1) for site, x in baseline.sites.items()}
            else:
                maps = self.model.forward(batch, [*self.units, *scored])
            levels = {
                site: matching.mean_and_activity(
                    maps[site], matching.is_rectified(self.model, site)
                )
                for site in self.units
            }
            return levels, [maps[layer].argmax(axis=1) for layer in scored]

        parts, levels, predicted = list(self.batches(range(len(sample)))), [], []
        with progress("mean activity", len(sample)) as bar:
            for part, surveyed in zip(parts, threads.stream(look, parts), strict=True):
                levels.append(surveyed[0])
                predicted += surveyed[1]
                bar.update(len(part))
        if self.classes is not None:
            true_classes.check_counting(self.classes[sample], np.concatenate(predicted))
        return {
            site: np.concatenate([by_site[site] for by_site in levels], axis=1).mean(axis=1)
            for site in self.units
        }

    @functools.cached_property
    def design(self) -> Design:
        """The chosen lesion, and then the random ones."""
        rng, by_site = np.random.default_rng(self.options.seed), []
        for site, (mean, activity) in self._survey().items():
            chosen = np.array(self.units[site])
            drawn = matching.matched_units(activity, chosen, self.options.random, rng)
            units = np.vstack([chosen, drawn])
            values = mean[units] if self.options.hold == "mean" else np.zeros(units.shape)
            by_site.append((units, np.float32(values), np.float32(activity[units])))
        return Design(*map(np.hstack, zip(*by_site, strict=True)))

    @functools.cached_property
    def lesions(self) -> list[dict[str, dict[int, float]]]:
        """The design's lesions, in the form that ``net.lesion`` takes."""
        sites, lesions = measures.sites_of(self.units), []
        for units, values in zip(self.design.units, self.design.values, strict=True):
            lesion: dict[str, dict[int, float]] = {site: {} for site in self.units}
            for site, unit, value in zip(sites, units.tolist(), values.tolist(), strict=True):
                lesion[site][unit] = value
            lesions.append(lesion)
        return lesions

    def begin(self, shard: Shard) -> None:
        super().begin(shard)
        units = {layer: self.model.units[layer] for layer in self.layers}
        shard.notes |= {"units": units, "lesions": _digest(self.design.units.tolist())}
        shard.notes["names"] = [self.image_name(index) for index in shard.items]
        shard.notes["class_names"] = self.class_names
        count = sum(units.values())
        nothing = Sums(np.zeros(count), np.zeros(count), np.zeros((len(self.lesions), count)))
        shard.arrays = self.design._asdict() | nothing._asdict()

    def changed(self, notes: dict[str, Any], items: range) -> str:
        if "lesions" in notes and notes["lesions"] != _digest(self.design.units.tolist()):
            return "random lesions: the images now give other mean activities"
        named = _digest(self.class_names)
        if self.class_names and notes.get("names_digest", named) != named:
            return "class names: the result has others, or none"
        return super().changed(notes, items)

    def compute(self, items: range) -> Piece:
        if items in self._kept:
            baseline, digests = self._kept.pop(items)
        else:
            batch, digests = self._inputs(items)
            baseline = self.model.baseline(batch, list(self.units), self.layers)
        changes, scores = [], []
        for lesion in self.lesions:
            effects = baseline.effects(lesion)
            squares = np.hstack([effects[layer].squared_change for layer in self.layers])
            changes.append(squares.sum(axis=0, dtype=np.float64))
            if self.classifier:
                scores.append(effects[self.classifier].response)
        rows = b""
        if self.classifier:
            intact = baseline.maps[self.classifier][:, 0, 0]
            given = None if self.classes is None else self.classes[items.start : items.stop]
            rows = measures.outcomes(intact, scores, given).tobytes()
        moments = np.hstack([measures.moments(baseline.maps[layer]) for layer in self.layers])
        sums = Sums(moments[0], moments[1], np.array(changes))
        return Piece(Content.of(rows), (self.checks(items, digests), sums))

    def absorb(self, shard: Shard, items: range, piece: Piece) -> None:
        super().absorb(shard, items, piece)
        checks, sums = piece.notes
        add_checks(shard.notes, checks)
        for name, values in sums._asdict().items():
            shard.arrays[name] += values

    @classmethod
    def join(cls, first: Shard, parts: Iterable[Shard]) -> xr.Dataset:
        about, names, rows = dict(first.provenance.about), [], []
        totals: dict[str, Any] = dict.fromkeys(Sums._fields, 0)
        drawn = set()
        for part in parts:
            add_checks(about, part.notes)
            drawn.add(part.notes["lesions"])
            names += part.notes["names"]
            rows += [bytes(data) for _, data in part.rows]
            totals = {name: total + part.arrays[name] for name, total in totals.items()}
        if len(drawn) > 1:
            raise Refusal(
                "the shards drew different random lesions, as the images changed between them:"
                " rerun them all with --overwrite"
            )
        about["names_digest"] = _digest(part.notes["class_names"])
        design = Design(*(part.arrays[name] for name in Design._fields))
        outcomes = np.frombuffer(b"".join(rows), outcome_type(len(design.units)))
        result = measures.result(
            first.provenance.settings, design, part.notes["units"], Sums(**totals), outcomes,
            names, part.notes["class_names"],
        )  # fmt: skip
        return result.assign_attrs(first.provenance.describing(about).attributes())


def classifier_of(net: Network) -> str | None:
    """The layer whose units are classes, if the network reaches one."""
    last = net.main_layers[-1]
    return None if net.has_map(last) or net.model.readout else last


def deeper_layers(net: Network, sites: Collection[str]) -> list[str]:
    """The layers that a lesion can change, other than the lesioned layers."""
    return [layer for layer in net.above(sites) if layer not in sites]
