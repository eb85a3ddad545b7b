"""The ``record`` command, with its summary, table and contact sheet."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from hmax import HMAX
from stimuli import ImageSet

from ..report.experiment import Experiment
from ..report.figures import FigureSpec
from ..results.errors import Refusal
from ..results.folder import Folder
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of
from ..results.tables import Table
from ..running import shards
from ..running.context import Context
from ..running.image_options import ReadingOptions
from ..running.jobs import Job
from . import remarks, shown
from .job import Recording
from .options import CommandOptions, RecordingOptions
from .table import response_table

if TYPE_CHECKING:
    import xarray as xr


def _default_resize(images: ImageSet, folder: Folder) -> str:
    """Square images come out the same under antialias, so work begun with that rule goes on."""
    earlier = None
    try:
        if not folder.overwrite:
            saved = shards.saved(folder, "responses")
            earlier = shards.Shard.load(saved[0], True).provenance if saved else None
            earlier = earlier or folder.provenance("responses")
    except (Refusal, FileNotFoundError):
        pass  # the job itself deals with a damaged or vanished file
    if earlier and earlier.settings.get("resize") == "antialias" and images.all_square():
        return "antialias"
    return "crop"


def contact_sheet(name: str, results: Results) -> Iterator[FigureSpec]:
    """The figure of what the model saw, if the result ``name`` kept any pictures."""
    from . import figures

    path = results.folder.file(name)
    if shown.load(path).pictures:
        yield FigureSpec(
            f"{name}-stimuli",
            "What the model saw",
            "Stimuli from all over the set, as they were presented. A box is the receptive"
            " field of a layer's centre unit.",
            [name],
            lambda: figures.contact_sheet(path),
        )


class OwnStimuli(Experiment):
    title = "Your own stimuli"
    job = Recording

    def jobs(self, options: CommandOptions, context: Context) -> Sequence[Job]:
        images = context.images(options.sources, options)
        model = options.chosen_model(context)
        keywords = options.values_of(RecordingOptions, but=ReadingOptions)
        if not (isinstance(model, HMAX) or model.model.readout):
            keywords["resize"] = options.resize or _default_resize(images, context.folder)
        return [Recording(model, images, options.layers, **keywords)]

    def describe(self, provenance: Provenance) -> str:
        settings = provenance.settings
        words = f"{', '.join(settings['layers'])}; {int(settings['images'].split()[0]):,} images"
        return (
            f"{words}; {settings['resize']} resize" if "resize" in settings else f"{words} (HMAX)"
        )

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        return {"responses.csv": response_table} if provenance.about.get("csv") else {}

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        provenance = provenance_of(result)
        count = result.sizes["stimulus"]
        yield f"Recorded {count:,} {'stimulus' if count == 1 else 'stimuli'}, {provenance.label}."
        yield from remarks.lines(provenance)
        if results.folder.is_current("responses.csv", provenance.key):
            yield f"Table: {results.folder.path / 'responses.csv'}"

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        return contact_sheet("responses", results)


EXPERIMENT = OwnStimuli()
