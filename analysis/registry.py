"""One line for each experiment. The command line and the report know them only from here."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from types import ModuleType


@dataclass
class Entry:
    """An experiment's line in the registry: all that is known of it before it is imported.

    Attributes:
        folder: in ``analysis``. Its ``experiment.py`` has ``EXPERIMENT``, an ``Experiment``.
        help: one line on its command, whose ``CommandOptions`` are in the folder's ``options.py``.
            With no help, it has no command.
        command: the command's name, if not the folder's.
        result: the name of its ``.nc`` file and of its job, if not the folder's.
        exports: the name under which ``export`` writes its stimuli, from the ``ExportOptions`` in
            ``options.py``.
        viewer: whether its command only shows what a folder holds, through ``Experiment.view``.
        controls: whether its command takes ``--controls``.
        draws_later: whether its figures wait for ``show`` or ``report``.
        followed_by: other results that its command derives, and draws again, if it can.
    """

    folder: str
    help: str = ""
    command: str = ""
    result: str = ""
    exports: str = ""
    viewer: bool = False
    controls: bool = True
    draws_later: bool = False
    followed_by: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.command, self.result = self.command or self.folder, self.result or self.folder
        self.controls &= bool(self.help) and not self.viewer

    def module(self, name: str) -> ModuleType:
        return importlib.import_module(f"analysis.{self.folder}.{name}")


#: In the order of the report.
EXPERIMENTS = (
    Entry("blur", "the blur study of Entezari & Bair", exports="shapes", followed_by=("scan",)),
    Entry("robustness", "how far the blur criteria hold when shapes or sublayers change"),
    Entry("modulation", "blur tuning, measured as in V4 by Oleskiw et al."),
    Entry("scan", "find each unit's best and worst natural patches", draws_later=True),
    Entry(
        "boundary",
        "the blur-contrast boundary assay",
        exports="boundary",
        followed_by=("sharpness", "circuits"),
    ),
    Entry("sharpness"),
    Entry("circuits", "draw what excites and suppresses units", command="circuit", viewer=True),
    Entry("colour"),
    Entry("memo", "contrast, mirror and figure-ground", "hmax", result="hmax", exports="displays"),
    Entry("fields", "map receptive fields with bars", exports="bars"),
    Entry("gratings", "tuning to gratings, beside macaque V1", exports="gratings"),
    Entry("curvature", "curvature tuning and translation invariance", exports="silhouettes"),
    Entry("paperclips", "the invariance of view-tuned units", exports="paperclips"),
    Entry("lesion", "silence units, and see what changes"),
    Entry("neurons", "compare the model with your recorded neurons"),
    Entry(
        "synthesis",
        "make the stimuli that units like most and least",
        "synthesise",
        exports="synthesis",
    ),
    Entry("shortlist", "choose the few stimuli that tell the classes apart", exports="shortlist"),
    Entry(
        "recording",
        "record responses to your own stimuli",
        "record",
        result="responses",
        controls=False,
    ),
    Entry("comparison", "set networks side by side", "compare", result="compare", viewer=True),
    Entry("measures"),
)


def result_names() -> list[str]:
    """Each result that a folder may hold: every experiment's, and its controls'."""
    names = []
    for entry in EXPERIMENTS:
        names += [entry.result, f"{entry.result}-controls"] if entry.controls else [entry.result]
    return names


def find(result: str) -> Entry:
    """The line of the experiment that writes a result, or whose controls do."""
    return next(entry for entry in EXPERIMENTS if entry.result == result.removesuffix("-controls"))
