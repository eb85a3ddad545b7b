"""A folder of results: nothing in it is overwritten by default, left stale, or lost."""

from __future__ import annotations

import contextlib
import functools
import itertools
import logging
import os
import threading
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING

from . import checksums, files, netcdf
from .errors import Damaged, Edited, Refusal, refusal, replaced_meanwhile
from .ledger import SEALED, UNKNOWN, Entry, Ledger
from .provenance import Provenance, provenance_of

if TYPE_CHECKING:
    import xarray as xr

#: The subfolder that holds the untrained control's results.
CONTROL = "untrained"
_MOST_IN_MEMORY = 4 << 20
_threads = threading.RLock()  # a file's lock excludes only other processes


def _weights_key(sha256: str | None, version: bytes | None) -> str:
    """The key in the record that says which weights made this version of a result."""
    return f"{sha256} {checksums.of_bytes(version or b''):016x}"


class Folder:
    """The results for one set of weights, and the tables, figures and pages made from them.

    Results go by names such as "blur". Other files go by their path within the folder.

    Args:
        path: the folder, which need not exist yet.
        overwrite: whether a job may replace its own result.
        replaced: with ``overwrite``, the other results that the same command will replace.
        checked: whether to refuse a path that cannot be a folder. If not, it holds no results.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        overwrite: bool = False,
        replaced: Collection[str] = (),
        checked: bool = True,
    ) -> None:
        self.path = Path(os.path.abspath(os.path.expanduser(path)))
        self.overwrite, self.replaced = overwrite, replaced if overwrite else ()
        self.ledger = Ledger(self.path)
        self._is_locked = False
        self._versions_read: dict[str, bytes | None] = {}
        self._verified: set[tuple[str, bytes | None]] = set()  # so as to read a result only once
        if checked:
            files.check_folder(self.path)

    def __repr__(self) -> str:
        return f"<Folder {self.path}: {', '.join(self.held()) or 'no results'}>"

    @functools.cached_property
    def control(self) -> Folder:
        """The untrained control's folder. A user's file may have its name."""
        return Folder(self.path / CONTROL, checked=False)

    def file(self, name: str) -> Path:
        """The path of a result's file."""
        return self.path / f"{name}.nc"

    def held(self) -> list[str]:
        """The results that are on record and are still here."""
        names = [name[:-3] for name in self.ledger.entries() if name.endswith(".nc")]
        return [name for name in names if self.file(name).exists()]

    def provenance(self, name: str) -> Provenance | None:
        """A result's provenance; None if there is no such result."""
        if provenance := self._provenance_even_if_edited(name):
            self._refuse_edited(name, provenance)
        return provenance

    def _provenance_even_if_edited(self, name: str) -> Provenance | None:
        with self._reading(name) as verify:
            return netcdf.read_provenance(self.file(name), verify)
        return None

    def open(self, name: str) -> xr.Dataset | None:
        """Open a result; None if there is none. The values of a long recording stay on the disk."""
        self._versions_read[name], result = self._version(name), None
        with self._reading(name) as verify:
            result = netcdf.read(self.file(name), verify, _MOST_IN_MEMORY)
        if result is not None and not self._has_only_lost_its_seal(name, provenance_of(result)):
            self._refuse_edited(name, provenance_of(result))
        return result

    def _refuse_edited(self, name: str, provenance: Provenance) -> None:
        entry = self.ledger.entries().get(f"{name}.nc")
        was_sealed = provenance.was_sealed or (entry and entry.checksum == SEALED)
        if was_sealed and self._version(name) == b"":
            raise Edited(
                f"{self.file(name)} has lost its checksum: another program opened it for writing,"
                " and may have changed its values. Run its command again with --overwrite, which"
                " keeps this file under another name"
            )

    def _has_only_lost_its_seal(self, name: str, provenance: Provenance) -> bool:
        """Whether a result without a seal still has the content that the record says we wrote."""
        entry = self.ledger.entries().get(f"{name}.nc")
        if self._version(name) or not entry or entry.checksum != SEALED:
            return False
        with self.file(name).open("rb") as file:
            return entry.key == _weights_key(provenance.sha256, checksums.seal_for(file))

    @contextlib.contextmanager
    def _reading(self, name: str) -> Iterator[bool]:
        """A context for reading a result. Yields whether the result has yet to be checked."""
        version = name, self._version(name)
        try:
            yield version not in self._verified
            self._verified.add(version)
        except FileNotFoundError:
            pass
        except IsADirectoryError:
            raise Damaged(f"{self.file(name)} is a folder, not our result: move it away") from None
        except Damaged as error:
            raise Damaged(f"{error}. Move it away, and run its command again") from None

    def _version(self, name: str) -> bytes | None:
        """A result's seal, which tells it from the next result under the same name."""
        try:
            with self.file(name).open("rb") as file:
                return checksums.seal_of(file)
        except (FileNotFoundError, IsADirectoryError):
            return None

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other commands from changing the folder, for a moment."""
        with _threads, contextlib.ExitStack() as stack:
            if not self._is_locked:
                stack.enter_context(files.locked(self.path / ".written.lock"))
                self._is_locked = True
                stack.callback(setattr, self, "_is_locked", False)
            yield

    def clear_partials(self) -> None:
        """Remove the files that killed runs left half written."""
        for folder in self.path, self.path / "figures", self.path / "atlas":
            files.clear_partials(folder)
        if self.path.name != CONTROL and self.control.held():
            self.control.clear_partials()

    # Results

    def check_weights(self, wanted: Provenance, stored: Provenance, where: Path) -> None:
        """Refuse to put results of two sets of weights side by side."""
        if wanted.sha256 and stored.sha256 and wanted.sha256 != stored.sha256:
            there, here = stored.brief("weights_sha256"), wanted.brief("weights_sha256")
            raise Refusal(
                f"{where} comes from other weights ({there} there, {here} here), and a folder"
                " holds one set: choose another --out. --overwrite replaces only a command's own"
                " results"
            )

    def is_done(self, name: str, wanted: Provenance) -> bool:
        """Whether this very result is here and may stay. Refuses if another is in its way."""
        going, entries = {name, *self.replaced}, self.ledger.entries()
        for other in self.held():
            stays = going.isdisjoint([other, *entries[f"{other}.nc"].sources])
            if not (stays and wanted.sha256):
                continue
            # The record spares us the reading of a long recording, unless it is in the way.
            fitting = (_weights_key(sha, self._version(other)) for sha in (wanted.sha256, None))
            if entries[f"{other}.nc"].key in fitting:
                continue
            if stored := self._provenance_even_if_edited(other):
                self.check_weights(wanted, stored, self.file(other))
        if self.overwrite:
            return False
        existing = self.provenance(name)
        if existing and (differences := existing.differences(wanted)):
            raise refusal(f"{self.file(name)} was made with other settings ({differences})")
        return existing is not None

    @contextlib.contextmanager
    def saving(
        self, name: str, provenance: Provenance, sources: Collection[str] = ()
    ) -> Iterator[IO[bytes]]:
        """A file for a new result. Once it is whole, the old one goes, with all that shows it.

        A result that is worked out from others, its ``sources``, goes when one of them does.
        """
        with self._committing(f"{name}.nc") as (file, at_commit):
            yield file
            checksums.seal(file)
            files.sync(file)
            at_commit.enter_context(self.locked())
            self._check_sources(sources)
            if not sources:
                self.is_done(name, provenance)  # another command may have finished meanwhile
            self._drop_other_weights(provenance)
            version = checksums.seal_of(file)
            if self._version(name) != version or self.overwrite:
                self._drop_made_from(name)
            if self.is_foreign(f"{name}.nc") or self._is_edited(f"{name}.nc"):
                self._set_aside(f"{name}.nc")
            key = _weights_key(provenance.sha256, version)
            self.ledger.add(Entry(f"{name}.nc", SEALED, tuple(sources), key))
            self._verified.add((name, version))

    def entry_for(self, name: str, provenance: Provenance, sources: Collection[str]) -> Entry:
        """The line of the record for a result that we did not see written."""
        version = self._version(name)
        key = _weights_key(provenance.sha256, version)
        return Entry(f"{name}.nc", SEALED if version else UNKNOWN, tuple(sources), key)

    def _drop_other_weights(self, new: Provenance) -> None:
        """Remove old results of other weights, so that a stopped command leaves no mixture."""
        for name in set(self.replaced).intersection(self.held()):
            with contextlib.suppress(Damaged):
                old = self._provenance_even_if_edited(name)
                if old and old.sha256 and new.sha256 and old.sha256 != new.sha256:
                    self._drop_made_from(name)
                    self.remove(f"{name}.nc")

    def _drop_made_from(self, source: str) -> None:
        for entry in self.ledger.entries().values():
            if source in entry.sources:
                if entry.name.endswith(".nc"):
                    self._drop_made_from(entry.name[:-3])
                self.remove(entry.name)
        if self.path.name == CONTROL:  # the page above shows the control too
            Folder(self.path.parent)._drop_made_from(f"{CONTROL}/{source}")

    # Files that are made from results

    def is_current(self, name: str, key: str) -> bool:
        """Whether a file was written under this key. The user may have edited it since."""
        with _threads:
            entry = self.ledger.entries().get(name)
        return entry is not None and entry.key == key and (self.path / name).exists()

    def is_foreign(self, name: str) -> bool:
        """Whether a file that we did not write has this name."""
        return os.path.lexists(self.path / name) and name not in self.ledger.entries()

    @contextlib.contextmanager
    def writing(self, name: str, sources: Collection[str], key: str = "") -> Iterator[IO[bytes]]:
        """A file that shows the results named in ``sources``, and goes when one of them does."""
        with self._committing(name) as (file, at_commit):
            yield file
            entry = Entry(name, checksums.of_file(file), tuple(sources), key)
            files.sync(file)
            if any(source.startswith(f"{CONTROL}/") for source in sources):
                at_commit.enter_context(self.control.locked())  # first, as its own commands do
            at_commit.enter_context(self.locked())
            self._check_sources(sources)
            self.remove(name)
            self.ledger.add(entry)

    def remove(self, name: str) -> None:
        """Free a name. Only a file that is as we wrote it is deleted; any other is renamed."""
        with self.locked():
            if self.is_foreign(name) or self._is_edited(name):
                self._set_aside(name)
            (self.path / name).unlink(missing_ok=True)
            if name in self.ledger.entries():
                self.ledger.forget(name)

    @contextlib.contextmanager
    def _committing(self, name: str) -> Iterator[tuple[IO[bytes], contextlib.ExitStack]]:
        """A partial file, and a stack that is closed only once the file has taken its name."""
        files.check_folder((self.path / name).parent)
        with contextlib.ExitStack() as at_commit, files.replacing(self.path / name) as file:
            yield file, at_commit

    def _check_sources(self, sources: Collection[str]) -> None:
        for source in sources:
            home = self.control if source.startswith(f"{CONTROL}/") else self
            name = source.removeprefix(f"{CONTROL}/")
            if name in home._versions_read and home._versions_read[name] != home._version(name):
                raise replaced_meanwhile(home.file(name))

    def _is_edited(self, name: str) -> bool:
        path, entry = self.path / name, self.ledger.entries().get(name)
        if entry is None or not os.path.lexists(path):
            return False
        if not path.is_file():
            return True
        if entry.checksum == SEALED:
            with path.open("rb") as file:
                return not checksums.is_intact(file)
        return entry.checksum not in (UNKNOWN, checksums.of_path(path))

    def _set_aside(self, name: str) -> None:
        path = self.path / name
        tags = itertools.chain(["kept"], (f"kept-{number}" for number in itertools.count(2)))
        places = (path.with_name(f"{path.stem}.{tag}{path.suffix}") for tag in tags)
        aside = path.rename(next(place for place in places if not os.path.lexists(place)))
        why = (
            "is not ours" if name not in self.ledger.entries() else "has changed since we wrote it"
        )
        logging.getLogger("alexnet_np").warning("%s %s, so it is kept as %s", path, why, aside.name)
