"""The keys of a state dict, under torchvision's names and without what training put around them."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from .errors import WeightsError
from .parameters import all_finite, seal
from .preprocessing import Preprocessing

# DataParallel, torch.compile, training wrappers and the robustness library put these into keys.
_WRAPPERS = {"module", "_orig_mod", "model", "attacker"}
_OTHER_NAMES = {
    "pre_logits.fc1": "classifier.0", "pre_logits.fc2": "classifier.3", "head.fc": "classifier.6",
    "normalize": "normalizer",
}  # fmt: skip
# What comes before one of these, such as "backbone.", is the network's place in a larger model.
_FIRST_LAYERS = re.compile(r"(.*\.|)(layer1\.0\.conv1|features\.0)\.weight")
_IN_HEAD = re.compile(r"(fc|classifier|head)\.(.+\.)?(weight|bias|running_mean|running_var)")


class StateKeys:
    """The tensors of an open ``.safetensors`` file, each of which is taken once.

    Attributes:
        unread: for each of torchvision's keys that is not yet taken, the file's key.
        notes: sentences on what was assumed or left out.
    """

    def __init__(self, file: Any) -> None:
        self._file = file
        self.notes: list[str] = []
        keys: dict[str, str] = {}
        for stored in file.keys():  # noqa: SIM118  (it is no dict)
            *modules, kind = stored.split(".")
            key = _renamed(".".join([*(x for x in modules if x not in _WRAPPERS), kind]))
            if kind == "num_batches_tracked":
                continue
            if key in keys and not np.array_equal(self._read(keys[key]), self._read(stored)):
                raise WeightsError(f"has {keys[key]!r} and {stored!r}: it holds two networks")
            keys.setdefault(key, stored)
        starts = {m[1]: keys[key] for key in keys if (m := _FIRST_LAYERS.fullmatch(key))}
        if len(starts) > 1:
            first, second, *_ = starts.values()
            raise WeightsError(f"has {first!r} and {second!r}: it holds two networks")
        prefix = next(iter(starts), "")
        self.unread: dict[str, str] = {}
        for key, stored in keys.items():
            inside = key.startswith((prefix, "normalizer."))
            self.unread[_renamed(key.removeprefix(prefix)) if inside else f"head.{key}"] = stored

    def has(self, *starts: str) -> bool:
        """Whether an unread key starts in one of these ways."""
        return any(key.startswith(starts) for key in self.unread)

    def shape(self, key: str) -> tuple[int, ...]:
        return tuple(self._file.get_slice(self.unread[key]).get_shape())

    def take(self, key: str) -> np.ndarray:
        """A tensor as sealed float32. Its key is no longer unread."""
        return seal(self._read(self.unread.pop(key)))

    def take_normaliser(self) -> Preprocessing | None:
        """The mean and SD that a checkpoint of the robustness library holds."""
        keys = "normalizer.new_mean", "normalizer.new_std"
        if not all(key in self.unread for key in keys):
            return None
        # As text, float32's 0.485 is exactly torchvision's again.
        mean, sd = ([str(level) for level in self.take(key).ravel()] for key in keys)
        return Preprocessing(mean, sd)

    def settle_head(self, *usual: str) -> None:
        """Deal with a head whose modules are not the ``usual`` ones, as fine-tuning leaves it.

        One Linear in a Sequential stands for the last module. Any other head is left out, since
        its keys do not tell what lies between its layers.
        """
        head = [key for key in self.unread if _IN_HEAD.fullmatch(key)]
        other = [key for key in head if _module(key) not in usual]
        if not other or any(len(self.shape(key)) > 2 for key in other):
            return
        last, example = usual[-1], _module(self.unread[other[0]])
        in_last = [key for key in head if key.startswith(f"{last}.")]
        if other == in_last and sorted(len(self.shape(key)) for key in other) == [1, 2]:
            for key in other:
                self.unread[last + key.removeprefix(_module(key))] = self.unread.pop(key)
            self.notes.append(f"Only Dropout is assumed to come before the head {example!r}.")
            return
        # A Sequential in the place of the whole classifier may use torchvision's numbers too.
        replaced = any(key.startswith("classifier.") and key not in in_last for key in other)
        for key in head if replaced else other:
            del self.unread[key]
        self.notes.append(
            f"The head is left out, as {example!r} is not torchvision's. ONNX would keep it."
        )

    def _read(self, stored: str) -> np.ndarray:
        if (dtype := self._file.get_slice(stored).get_dtype()) not in ("F64", "F32", "F16", "BF16"):
            raise WeightsError(f"has {stored!r} as {dtype}: quantised networks are not implemented")
        with np.errstate(over="ignore"):
            values: np.ndarray = self._file.get_tensor(stored).astype(np.float32, copy=False)
        if not all_finite(values):
            raise WeightsError(f"has NaN or infinite values in {stored!r}: its training diverged")
        return values


def _module(key: str) -> str:
    return key.rpartition(".")[0]


def _renamed(key: str) -> str:
    """torchvision's key for one of timm's VGG, and one key for both copies of a normaliser."""
    module = _module(key)
    return _OTHER_NAMES.get(module, module) + key.removeprefix(module)
