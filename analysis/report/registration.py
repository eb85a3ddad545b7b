"""Putting on record the results that are not: those of release 0.1, or ones copied in by hand.

Only exact names of ours are taken over. A table is taken with the checksum that it had when it was
written, so a user's edits to it are still noticed.
"""

from __future__ import annotations

import contextlib
import io
import re
from collections.abc import Iterator, Sequence

from .. import registry
from ..results import checksums
from ..results.errors import Damaged
from ..results.folder import CONTROL, Folder
from ..results.ledger import UNKNOWN, Entry
from ..results.opening import Results
from ..results.provenance import provenance_of
from ..results.tables import write_table
from . import contents
from .figures import FORMATS, file_stem
from .networks import PAGE

#: Every report has this mark in its first kilobyte.
PAGE_MARK = b'<meta name="generator" content="alexnet-np'
_SCRIPT = re.compile(r"[a-z]+-\d+-[0-9a-f]{12}\.js")
_SHEET = re.compile(r"[0-9a-f]{16}-\d+-\d+-[0-9a-f]{2}\.jpg")


def register(folder: Folder) -> None:
    """Bring the record up to date, in a folder and in its control, or in the folder above that."""
    top = folder.path.parent if folder.path.name == CONTROL else folder.path
    for path in top / CONTROL, top:
        if path.is_dir():
            _register(Folder(path))


def _register(folder: Folder) -> None:
    results, new = Results(folder), []
    for name in registry.result_names():
        with contextlib.suppress(Damaged):  # then it counts as the user's
            if folder.is_foreign(f"{name}.nc") and folder.file(name).is_file():
                results.read(name)
                new.append(name)
    if not new and not _has_unrecorded_page(folder):  # which may show only the control
        return
    # The results come last, so that a run that is killed here leaves the work to the next.
    entries = [*_tables(results, new), *_figures(results, new), *_pages(results)]
    for name in new:
        sources = contents.experiment_of(name).sources
        entries.append(folder.entry_for(name, provenance_of(results[name]), sources))
    with folder.locked():
        for entry in entries:
            if folder.is_foreign(entry.name):
                folder.ledger.add(entry)


def _has_unrecorded_page(folder: Folder) -> bool:
    page = folder.path / PAGE
    return folder.is_foreign(PAGE) and page.is_file() and PAGE_MARK in page.read_bytes()[:1024]


def _tables(results: Results, new: Sequence[str]) -> Iterator[Entry]:
    for name in new:
        provenance = provenance_of(results[name])
        for table, rows in contents.experiment_of(name).tables(provenance).items():
            if results.folder.is_foreign(table):
                write_table(content := io.BytesIO(), results[name], rows)
                yield Entry(table, checksums.of_file(content), (name,), provenance.key)


def _figures(results: Results, new: Sequence[str]) -> Iterator[Entry]:
    home = results.folder.path / "figures"
    if not home.is_dir():
        return
    drawn = [(name, spec.sources) for spec in contents.figure_specs(results) for name in spec.files]
    names = {path.name for path in home.iterdir()}
    for layer, count in contents.unit_counts(results).items():
        sheets = {f"{file_stem('unit', layer, n)}.{s}" for n in range(count) for s in FORMATS}
        drawn += [(f"figures/{name}", new) for name in sheets & names]
    for name, sources in drawn:
        if not set(sources).isdisjoint(new):
            yield Entry(name, UNKNOWN, tuple(sources))


def _pages(results: Results) -> Iterator[Entry]:
    held = list(contents.held(results))
    shown = tuple(name for name, _, _ in held)
    if _has_unrecorded_page(results.folder):
        yield Entry(PAGE, UNKNOWN, (*shown, *results.control_names()))
    keys = {provenance_of(result).key: name for name, _, result in held}
    for path in (results.folder.path / "atlas").glob("*"):
        if _SCRIPT.fullmatch(path.name):
            yield Entry(f"atlas/{path.name}", UNKNOWN, shown)
        elif _SHEET.fullmatch(path.name):  # its name starts with its result's key
            source = keys.get(path.name[:16])
            yield Entry(f"atlas/{path.name}", UNKNOWN, (source,) if source else shown)
