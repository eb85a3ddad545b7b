"""The ``record`` command, with its summary, table and contact sheet."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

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
from . import shown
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
        settings, about = provenance.settings, provenance.about
        is_network = "resize" in settings
        count = result.sizes["stimulus"]
        yield f"Recorded {count:,} {'stimulus' if count == 1 else 'stimuli'}, {provenance.label}."
        if about.get("cropped"):
            whole = "; --resize antialias squashes them instead" if is_network else ""
            yield f"Cropped {about['cropped']:,} of them to the central square{whole}."
        # The network removes the mean colour. HMAX pads with black.
        blank = settings.get("blank", provenance.mean[::-1] if is_network else (0, 0, 0))
        border = about.get("border")
        if border and not np.allclose(border, blank, atol=0.01):
            option = ",".join(f"{level:g}" for level in (border if np.ptp(border) else border[:1]))
            yield (
                f"They share the border colour {option}, which is not the model's blank and so"
                f" drives units. If it is their background, add --blank {option}."
            )
        if results.folder.is_current("responses.csv", provenance.key):
            yield f"Table: {results.folder.path / 'responses.csv'}"

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        path = results.folder.file("responses")
        if shown.load(path).pictures:
            yield FigureSpec(
                "responses-stimuli",
                "What the model saw",
                "Stimuli from all over the set, as they were presented. A box is the receptive"
                " field of a layer's centre unit.",
                ["responses"],
                lambda: figures.contact_sheet(path),
            )


EXPERIMENT = OwnStimuli()
