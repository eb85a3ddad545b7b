"""A folder of results: their provenance, and the rule that nothing is overwritten by default."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import alexnet_np
import weights

from . import files

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1
#: Each result, and the tables that are made from it.
TABLES = {
    "blur": ("blur-units.csv", "blur-claims.csv"),
    "colour": ("colour-units.csv",),
    "hmax": ("hmax-correlations.csv",),
    "scan": ("scan-top.csv", "scan-skipped.csv"),
    "responses": (),
    "boundary": ("boundary-units.csv",),
    "circuits": (),
    "sharpness": ("sharpness-units.csv",),
}
#: The figures that show each result, as patterns within ``figures/``.
FIGURES = {
    "blur": ("blur-figure-[13457].*", "blur-figure-[26]ab*", "colour.*", "unit-*"),
    "colour": ("colour.*",),
    "hmax": ("hmax-*",),
    "scan": ("blur-figure-2def.*", "blur-figure-6cd.*", "blur-figure-7.*", "unit-*"),
    "boundary": ("boundary-*",),
    "sharpness": ("boundary-photographs.*",),
}
#: The stimuli that a circuit takes from each result. They end the names of its figure and table.
CIRCUIT_STIMULI = {"boundary": "boundary", "blur": "shapes", "scan": "photos"}
#: Results that are worked out from another, and go when it is replaced.
DERIVED = {"scan": ("sharpness",), "boundary": ("circuits",)}


class Refusal(ValueError):
    """Going on would mix up or destroy results."""


@dataclass(frozen=True)
class Provenance:
    """``settings`` decide a result, and must match to resume it. ``about`` only describes it."""

    settings: dict[str, Any]
    about: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:  # as they will read back: lists, not tuples
        object.__setattr__(self, "settings", json.loads(json.dumps(self.settings)))

    @classmethod
    def of(cls, model: object, **settings: Any) -> Provenance:
        """The provenance of a result from ``model``, which says where a network's weights were."""
        data = getattr(model, "model", None)
        if not isinstance(data, weights.Graph):
            return cls(settings, {"weights": getattr(model, "name", type(model).__name__)})
        published = data.name in weights.FILES or data.path is None
        name = files.printable(data.name)
        about = {"weights": name, "weights_source": name if published else str(data.path)}
        return cls({"weights_sha256": data.sha256, **settings}, about)

    @classmethod
    def from_attributes(cls, attributes: Mapping[str, Any]) -> Provenance:
        return cls(json.loads(attributes["settings"]), json.loads(attributes["about"]))

    def attributes(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "alexnet_np_version": alexnet_np.__version__,
            "weights": self.about["weights"],
            "weights_sha256": self.settings.get("weights_sha256", "none"),
            "settings": json.dumps(self.settings),
            "about": json.dumps(self.about),
        }

    @property
    def key(self) -> str:
        """Equal for results with equal values."""
        identity = json.dumps([self.settings, self.about.get("images_digest")], sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()[:16]

    @property
    def label(self) -> str:
        """Which model a result is from, in words fit for a figure."""
        name, sha256 = self.about["weights"], self.settings.get("weights_sha256")
        if self.about.get("weights_source") == "untrained":
            return "UNTRAINED control (seeded random weights)"
        if sha256 in weights.TRAINED_CAFFENET:
            whole = sha256 == weights.FILES["caffenet"][1]
            return "trained CaffeNet" + ("" if whole else " (conv1 and conv2 only)")
        return f"{name} (SHA-256 {sha256[:12]})" if sha256 else str(name)

    def differences(self, wanted: Provenance) -> str:
        """What differs, in words; empty if nothing does."""
        return "; ".join(
            f"{name}: {_brief(self, name)} there, {_brief(wanted, name)} here"
            for name in self.settings | wanted.settings
            if self.settings.get(name) != wanted.settings.get(name)
        )


def _brief(provenance: Provenance, name: str) -> str:
    value = provenance.settings.get(name, "none")
    if name == "weights_sha256":
        return f"{provenance.about['weights']} ({value[:12]})"
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)


def check_format(version: object, path: Path) -> None:
    if version != FORMAT_VERSION:
        raise Refusal(
            f"{path} has format version {version}, and this release reads {FORMAT_VERSION}:"
            " upgrade alexnet-np"
        )


class Folder:
    """The results for one set of weights.

    With ``overwrite``, the results named in ``replaced`` may go, even if their weights differ.
    """

    def __init__(
        self, path: str | os.PathLike[str], overwrite: bool = False, replaced: Collection[str] = ()
    ) -> None:
        self.path = Path(os.path.abspath(os.path.expanduser(path)))
        self.overwrite, self.replaced = overwrite, replaced
        if self.path.exists() and not self.path.is_dir():
            raise Refusal(f"{self.path} is a file, not a folder for results")

    def file(self, name: str) -> Path:
        return self.path / f"{name}.nc"

    def held(self) -> list[str]:
        return [name for name in TABLES if self.file(name).exists()]

    def own_folders(self) -> list[Path]:
        """Where our own pictures go, which must never be taken for the user's images."""
        return [self.path / name for name in ("figures", "atlas", "untrained")]

    def provenance(self, name: str) -> Provenance | None:
        """None if there is no such result."""
        path = self.file(name)
        if not path.exists():
            return None
        import h5netcdf

        with path.open("rb") as file:  # a Python file, as HDF5's own locks fail on many clusters
            try:
                with h5netcdf.File(file, "r") as result:
                    attributes = dict(result.attrs)
                version = attributes["format_version"]
            except (OSError, KeyError):
                raise Refusal(f"{path} is damaged or is not our result: move it away") from None
        check_format(version, path)
        return Provenance.from_attributes(attributes)

    def open(self, name: str) -> xr.Dataset | None:
        """A whole result in memory, or None."""
        if self.provenance(name) is None:
            return None
        import xarray as xr

        with self.file(name).open("rb") as file:
            return xr.load_dataset(file, engine="h5netcdf")

    def is_done(self, name: str, wanted: Provenance) -> bool:
        """Whether this very result is here and may stay. Refuses if another is in its way."""
        going = {name, *self.replaced} if self.overwrite else {name}
        going |= {derived for source in going for derived in DERIVED.get(source, ())}
        ours = wanted.settings.get("weights_sha256")
        for other in set(self.held()) - going if ours else ():
            theirs = self.provenance(other)
            if theirs and theirs.settings.get("weights_sha256", ours) != ours:
                raise Refusal(
                    f"{self.file(other)} comes from other weights"
                    f" ({_brief(theirs, 'weights_sha256')}"
                    f" there, {_brief(wanted, 'weights_sha256')} here), and a folder holds one set:"
                    " choose another --out. --overwrite replaces only a command's own results"
                )
        if self.overwrite:
            return False
        found = self.provenance(name)
        if found is None:
            for table in TABLES[name]:
                if (self.path / table).exists():
                    raise refusal(f"{self.path / table} is in the way, and has no {name}.nc")
            return False
        if differences := found.differences(wanted):
            raise refusal(f"{self.file(name)} was made with other settings ({differences})")
        return True

    def save(self, name: str, result: xr.Dataset) -> None:
        content = result.to_netcdf(engine="h5netcdf")
        with files.replacing(self.file(name)) as file:
            file.write(content)
            file.flush()
            self.drop_derived(name)

    def drop_derived(self, name: str) -> None:
        """Just before a result is replaced, so that nothing made from the old one outlives it."""
        for table in TABLES[name]:
            (self.path / table).unlink(missing_ok=True)
        made: dict[str, tuple[str, ...]] = dict.fromkeys(FIGURES.get(name, ()), (".png", ".pdf"))
        if name in CIRCUIT_STIMULI:
            made[f"circuit-*-{CIRCUIT_STIMULI[name]}.*"] = ".png", ".pdf", ".csv"
        for pattern, suffixes in made.items() if self.file(name).exists() else ():
            for path in (self.path / "figures").glob(pattern):
                if path.suffix in suffixes:
                    path.unlink()
        for derived in DERIVED.get(name, ()):
            self.drop_derived(derived)
            self.file(derived).unlink(missing_ok=True)

    def table(
        self, table: str, result: xr.Dataset, blocks: Callable[[xr.Dataset], Iterable[dict]]
    ) -> None:
        """Write one of a result's tables, unless it is here: the user may have added to it."""
        if not (self.path / table).exists():
            write_table(self.path / table, result, blocks)


def write_table(
    path: Path, result: xr.Dataset, blocks: Callable[[xr.Dataset], Iterable[dict]]
) -> None:
    """A table of a result, each row stamped with its weights and the format's version."""
    stamp = {"weights": result.attrs["weights"], "format_version": FORMAT_VERSION}
    files.write_table(path, (block | stamp for block in blocks(result)))


def refusal(cause: str) -> Refusal:
    return Refusal(f"{cause}: choose another --out, or pass --overwrite")


def provenance_of(result: xr.Dataset) -> Provenance:
    return Provenance.from_attributes(result.attrs)


def layers_of(result: xr.Dataset) -> list[str]:
    return list(dict.fromkeys(result["layer"].values.tolist()))


def in_layer(result: xr.Dataset, layer: str) -> xr.Dataset:
    """The units of one layer, so that ``isel(neuroid=118)`` is its unit 118."""
    return result.isel(neuroid=np.flatnonzero(result["layer"].values == layer))


def is_trained_caffenet(result: xr.Dataset) -> bool:
    return result.attrs["weights_sha256"] in weights.TRAINED_CAFFENET


def weights_label(result: xr.Dataset) -> str:
    return provenance_of(result).label
