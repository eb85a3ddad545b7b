"""Arguments that several commands read in the same way."""

from __future__ import annotations

import logging
import re
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import alexnet_np
import weights

from ..results import Folder

if TYPE_CHECKING:
    from alexnet_np.network import Network

log = logging.getLogger("alexnet_np")


def network(args: Namespace) -> Network:
    net = alexnet_np.load("caffenet" if args.weights is None else args.weights)
    if args.weights == "untrained":
        log.warning("These weights are UNTRAINED: seeded random numbers, for use as a control.")
    return net


def out_folder(args: Namespace) -> Folder:
    return Folder(args.out or "results", args.overwrite)


def existing_folder(args: Namespace) -> Folder:
    folder = Folder(args.folder, args.overwrite)
    if not folder.path.exists():
        raise ValueError(f"{folder.path} does not exist")
    return folder


def layer_name(given: str, known: Sequence[str]) -> str:
    """The paper writes Conv2 and FC8, where Caffe writes conv2 and fc8."""
    return given if given in known else given.lower()


def chosen_layers(model: Network, given: Sequence[str] | None, default: Sequence[str]) -> list[str]:
    """In the model's order, so that the same choice is always the same setting."""
    names = [layer_name(n, model.layers) for word in given or () for n in word.split(",") if n]
    selected = model.select(model.layers if names == ["all"] else names if given else default)
    return sorted(selected, key=model.layers.index)


def refuse_options(args: Namespace, names: Sequence[str], reason: str) -> None:
    for name in names:
        if getattr(args, name) is not None:
            raise ValueError(f"--{name} does not apply {reason}")


def parse_unit(text: str, known: Sequence[str]) -> tuple[str, int]:
    match = re.fullmatch(r"(.+?)\s*[:#]\s*(\d+)", text)
    if not match:
        raise ValueError(f"expected a unit as LAYER:NUMBER, such as conv2:118, got {text!r}")
    return layer_name(match[1], known), int(match[2])


def class_names(file: str | None, sha256: str, count: int) -> list[str] | None:
    """From ``file``, or Caffe's list for Caffe's own models. Others may have other classes."""
    if file:
        try:
            lines = Path(file).expanduser().read_text(encoding="utf-8-sig").splitlines()
        except UnicodeDecodeError:
            raise ValueError(f"{file} is not UTF-8 text") from None
    elif sha256 in (weights.FILES[name][1] for name in ("caffenet", "alexnet")):
        try:
            lines = weights.class_names()
        except weights.DownloadError as error:
            log.warning("Classes are given by number: %s, or pass --labels FILE.", error)
            return None
    else:
        return None
    names = [re.sub(r"^n\d{8}\s+", "", line.strip()) for line in lines if line.strip()]
    if len(names) != count:
        raise ValueError(
            f"expected {count} class names, one on each line, but {file} has {len(names)}"
        )
    return names


def announce(folder: Folder, name: str, computed: bool) -> None:
    print(f"{'Wrote' if computed else 'Already done:'} {folder.file(name)}")
