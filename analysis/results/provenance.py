"""What a result was made from: its weights, stimuli and options."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import alexnet_np
import weights
from weights.graph import CAFFE_MEAN

from . import neurons
from .errors import Refusal
from .files import printable

if TYPE_CHECKING:
    import xarray as xr

#: From 2, a boundary unit's `class` needs an effect size. From 3, an image with a `size` lies on
#: each recorded layer's field, identical pictures share a fold of a fit to neurons, a shuffled
#: control is rescaled, `modulation` rectifies, and figure-ground reversal keeps a tile's shades.
FORMAT_VERSION = 3
NETWORK_TITLES = {"resnet18": "ResNet-18", "resnet50": "ResNet-50", "vgg16": "VGG-16"}


@dataclass(frozen=True)
class Provenance:
    """``settings`` decide a result, and must match to resume it. ``about`` only describes it."""

    settings: dict[str, Any]
    about: dict[str, Any] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    def __post_init__(self) -> None:  # as they will read back: lists, not tuples
        plain = json.loads(json.dumps(self.settings, default=lambda value: value.tolist()))
        object.__setattr__(self, "settings", plain)

    @classmethod
    def of(cls, model: object, **settings: Any) -> Provenance:
        """The provenance of a result from ``model``, which says where a network's weights were."""
        data = getattr(model, "model", None)
        if not isinstance(data, weights.Graph):
            return cls(settings, {"weights": getattr(model, "name", type(model).__name__)})
        about: dict[str, Any] = {"weights": printable(data.name), "weights_source": data.source}
        if data.mean != CAFFE_MEAN:
            about["mean"] = list(data.mean)
        if data.aliases:
            about["aliases"] = data.aliases
        if data.notes:
            about["notes"] = list(data.notes)
        if data.readout:
            about["neurons"] = neurons.described(data.readout, data.input_size)
            about["notes"] = [*data.notes, neurons.caution(data.readout)]
        if (intact := data.intact) is not data:
            about["intact"] = [printable(intact.name), intact.source, intact.sha256]
        return cls({"weights_sha256": data.sha256, **settings}, about)

    @classmethod
    def from_attributes(cls, attributes: Mapping[str, Any]) -> Provenance:
        settings, about = (json.loads(attributes[name]) for name in ("settings", "about"))
        return cls(settings, about, int(attributes["format_version"]))

    def attributes(self) -> dict[str, Any]:
        """What every result file carries."""
        return {
            "format_version": self.format_version,
            "alexnet_np_version": alexnet_np.__version__,
            "weights": self.about["weights"],
            "weights_sha256": self.sha256 or "none",
            "settings": json.dumps(self.settings),
            "about": json.dumps(self.about),
        }

    @property
    def sha256(self) -> str | None:
        """The hash of the weights. A model without weights, such as HMAX, has none."""
        return self.settings.get("weights_sha256")

    @property
    def was_sealed(self) -> bool:
        """Whether its file had a checksum when we wrote it."""
        return self.format_version >= 2

    def describing(self, about: dict[str, Any]) -> Provenance:
        """The same settings and format, with another ``about``."""
        return dataclasses.replace(self, about=about)

    @property
    def intact(self) -> Provenance:
        """That of the weights without their lesion, if they have one."""
        if "intact" not in self.about:
            return self
        name, source, sha256 = self.about["intact"]
        return Provenance({"weights_sha256": sha256}, {"weights": name, "weights_source": source})

    @property
    def is_made_up(self) -> bool:
        """Whether the weights are untrained, shuffled or otherwise made in memory, not read."""
        intact = self.intact
        if "neurons" in self.about:  # only its name tells which network a twin was made from
            return bool(re.match("twin of (untrained|UNTRAINED|SHUFFLED)", self.about["weights"]))
        if not intact.sha256 or weights.is_trained_caffenet(intact.sha256):
            return False
        return (intact.about.get("weights_source") or "untrained").split("?")[0] == "untrained"

    @property
    def mean(self) -> tuple[float, float, float]:
        """The network's blank: blue, green and red in 0..255."""
        blue, green, red = self.about.get("mean", CAFFE_MEAN)
        return blue, green, red

    @property
    def key(self) -> str:
        """Equal for results with equal values."""
        identity = json.dumps([self.settings, self.about.get("images_digest")], sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()[:16]

    @property
    def label(self) -> str:
        """Which model a result is from, in words fit for a figure."""
        name = self.about["weights"]
        if "neurons" in self.about:
            return f"PREDICTION by the {name} (SHA-256 {self.settings['weights_sha256'][:12]})"
        if (intact := self.intact) is not self:
            return intact.label + name.removeprefix(intact.about["weights"])
        if self.about.get("weights_source") == "untrained":
            return "UNTRAINED control (seeded random weights)"
        if self.sha256 == weights.FILES["caffenet"][1]:
            return "trained CaffeNet"
        if weights.is_trained_caffenet(self.sha256):
            is_zoos = self.sha256 == weights.TRAINED_CAFFENET[-1]
            return f"trained CaffeNet ({'ONNX zoo' if is_zoos else 'conv1 and conv2 only'})"
        if self.about.get("weights_source") in NETWORK_TITLES:
            return f"trained {NETWORK_TITLES[self.about['weights_source']]} (torchvision)"
        return f"{name} (SHA-256 {self.sha256[:12]})" if self.sha256 else str(name)

    def differences(self, wanted: Provenance) -> str:
        """What differs, in words; empty if nothing does."""
        return "; ".join(
            f"{name}: {self.brief(name)} there, {wanted.brief(name)} here"
            for name in self.settings | wanted.settings
            if self.settings.get(name) != wanted.settings.get(name)
        )

    def brief(self, name: str) -> str:
        """One setting, as a message shows it."""
        value = self.settings.get(name, "none")
        if name == "weights_sha256":
            return f"{self.about['weights']} ({value[:12]})"
        return " ".join(map(str, value)) if isinstance(value, list) else str(value)


def check_format(version: object, path: Path) -> None:
    if version not in range(1, FORMAT_VERSION + 1):
        raise Refusal(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}:"
            " upgrade alexnet-np"
        )


def provenance_of(result: xr.Dataset) -> Provenance:
    return Provenance.from_attributes(result.attrs)


def is_trained_caffenet(result: xr.Dataset) -> bool:
    """Whether a result is from the blur paper's network. No other may stand in for it."""
    return weights.is_trained_caffenet(result.attrs["weights_sha256"])


def weights_label(result: xr.Dataset) -> str:
    return provenance_of(result).label
