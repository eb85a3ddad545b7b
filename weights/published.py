"""The published networks and their class names, by name and by hash."""

from __future__ import annotations

import json
import logging
import tarfile
from pathlib import Path

from . import download, hub
from .download import FILES
from .errors import DownloadError, WeightsError
from .hub import HUB_FILES
from .zoo import ZOO_FILES

#: Each trained network that ``load`` and ``fetch`` take, and what to fetch for its class names.
NETWORKS = {
    "caffenet": "labels",
    "alexnet": "labels",
    "resnet18": "hub-labels",
    "resnet50": "hub-labels",
    "vgg16": "hub-labels",
}
#: Every name that ``fetch`` takes.
FETCHABLE = (*NETWORKS, "labels", "hub-labels")
#: Hashes of the blur paper's network: the whole, its conv1 and conv2, and the ONNX zoo's copy,
#: which gets this hash only if it agrees with those two layers.
TRAINED_CAFFENET = (
    FILES["caffenet"][1],
    "149bdf1340c2e06bf0b7ec5e17e831381664969e3c5128d9b9ee67ae56c9da96",
    ZOO_FILES["caffenet"].sha256,
)


def is_trained_caffenet(sha256: str | None) -> bool:
    """Whether a hash is that of the blur paper's network, whole or up to conv2.

    Args:
        sha256: a network's ``sha256``, or a stored result's ``weights_sha256``.

    >>> is_trained_caffenet(FILES["caffenet"][1]), is_trained_caffenet(FILES["alexnet"][1])
    (True, False)
    """
    return sha256 in TRAINED_CAFFENET


def fetch(name: str) -> Path:
    """The cached copy of a published file, downloaded first if need be.

    Caffe's files come from ``ALEXNET_NP_MIRROR``, if it is set, and then from Caffe's host. If
    neither has a network, the ONNX zoo's copy is taken. That, and all the others, come from the
    Hugging Face hub into huggingface_hub's cache.

    Args:
        name: one of FETCHABLE: a network, "labels" for Caffe's class names, or "hub-labels".

    Returns:
        The path of a file whose SHA-256 is the published one.

    Raises:
        DownloadError: if no source gave the file, or ``ALEXNET_NP_OFFLINE`` forbids asking.
    """
    return fetch_with_hash(name)[0]


def fetch_with_hash(name: str) -> tuple[Path, str]:
    """``fetch``, and the hash that it checked, which says whether the file is the zoo's copy.

    Args:
        name: as for ``fetch``.
    """
    if not isinstance(name, str) or name not in FETCHABLE:
        raise WeightsError(f"expected one of {', '.join(FETCHABLE)}, got {name!r}")
    return _from_hub(name) if name in HUB_FILES else _from_caffe(name)


def _from_hub(name: str) -> tuple[Path, str]:
    wanted = HUB_FILES[name]
    try:
        return hub.cached(wanted) or hub.download(wanted), wanted.sha256
    except DownloadError as error:
        way = f"Run `alexnet-np fetch {name}` where the hub can be reached"
        if name in NETWORKS:
            way += f", or get {wanted.url} and pass --weights FILE"
        raise DownloadError(f"could not download {name}: {error}. {way}") from error


def _from_caffe(name: str) -> tuple[Path, str]:
    (file, sha256), copy = FILES[name], ZOO_FILES.get(name)
    if path := download.cached(name):
        return path, sha256
    if copy and (path := hub.cached(copy)):
        return path, copy.sha256
    try:
        return download.download(name), sha256
    except DownloadError as error:
        causes = str(error)
    if copy and not download.is_offline():
        logging.getLogger("alexnet_np").warning(f"{causes}; trying the ONNX zoo's copy.")
        try:
            return hub.download(copy), copy.sha256
        except DownloadError as error:
            causes += f"; for the ONNX zoo's copy, {error}"
    raise DownloadError(
        f"could not download {file}: {causes}. Get it from {download.HOST}{file} on another machine"
        f" and put it in {download.cache_folder()}" + (", or pass --weights FILE" if copy else "")
    )


def class_names() -> list[str]:
    """Caffe's names for the 1,000 ImageNet classes, downloaded first if need be.

    Returns:
        A name for each unit of fc8, such as "n01440764 tench, Tinca tinca".

    Raises:
        DownloadError: as ``fetch`` does.
    """
    with tarfile.open(fetch("labels")) as archive:
        member = next(m for m in archive if Path(m.name).name == "synset_words.txt")
        file = archive.extractfile(member)
        assert file is not None
        return file.read().decode().splitlines()


def class_names_for(sha256: str | None) -> list[str] | None:
    """The class names of a published network, downloaded first if need be.

    Args:
        sha256: a network's ``sha256``, or a stored result's ``weights_sha256``.

    Returns:
        A name for each unit of the last layer, such as "tench, Tinca tinca". None for any other
        network, as it may have other classes.

    Raises:
        DownloadError: as ``fetch`` does.
    """
    if sha256 in (FILES["caffenet"][1], FILES["alexnet"][1]):
        return [line.partition(" ")[2] for line in class_names()]
    on_hub = [HUB_FILES.get(name) or ZOO_FILES[name] for name in NETWORKS]
    if not any(file.sha256 == sha256 for file in on_hub):
        return None
    names = json.loads(fetch("hub-labels").read_bytes())["id2label"]
    return [names[str(unit)] for unit in range(len(names))]
