"""Caffe's published files: fetched once, checked against their hashes, and kept in the cache."""

from __future__ import annotations

import logging
import os
import tarfile
from pathlib import Path

from .model import WeightsError

HOST = "http://dl.caffe.berkeleyvision.org/"
#: Name: (file, SHA-256).
FILES = {
    "caffenet": (
        "bvlc_reference_caffenet.caffemodel",
        "472d4a06035497b180636d8a82667129960371375bd10fcb6df5c6c7631f25e0",
    ),
    "alexnet": (
        "bvlc_alexnet.caffemodel",
        "4bff209a9837298157915ef50a4831a59636a6ca1a6b8ebacd990c3a5f3053e0",
    ),
    "labels": (
        "caffe_ilsvrc12.tar.gz",
        "e35c0c1994a21f7d8ed49d01881ce17ab766743d3b0372cdc0183ff4d0dfc491",
    ),
}
_TIMEOUT = 4, 20  # seconds to connect, and to wait for more data


class DownloadError(WeightsError):
    """A published file is not in the cache and could not be fetched."""


def cache_folder() -> Path:
    return Path(os.path.expanduser(os.environ.get("ALEXNET_NP_CACHE") or "~/.cache/alexnet-np"))


def fetch(name: str) -> Path:
    """The cached copy of "caffenet", "alexnet" or "labels", downloaded first if need be."""
    file, sha256 = FILES[name]
    path = cache_folder() / file
    url = f"{(os.environ.get('ALEXNET_NP_MIRROR') or HOST).rstrip('/')}/{file}"

    def failure(cause: object) -> DownloadError:
        return DownloadError(
            f"could not download {file}: {cause}. Get it from {HOST}{file} on another machine and"
            f" put it in {path.parent}" + ("" if name == "labels" else ", or pass --weights FILE")
        )

    import pooch

    if path.is_file() and pooch.file_hash(str(path)) == sha256:
        return path
    if os.environ.get("ALEXNET_NP_OFFLINE", "0") not in ("", "0"):
        damaged = ", and the cached copy has the wrong hash" if path.exists() else ""
        raise failure(f"ALEXNET_NP_OFFLINE is set{damaged}")
    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(progressbar=True, timeout=_TIMEOUT)
    try:  # pooch downloads beside the target, and renames only after the hash has matched
        pooch.retrieve(url, f"sha256:{sha256}", file, path.parent, downloader=downloader)
    except ValueError as error:
        raise failure(
            f"{url} sent a file with the wrong hash" if "hash" in str(error) else error
        ) from error
    except OSError as error:
        raise failure(_root_cause(error)) from error
    return path


def _root_cause(error: BaseException) -> BaseException:
    cause = error.__cause__ or error.__context__
    return _root_cause(cause) if cause else error


def class_names() -> list[str]:
    """Caffe's names for the 1,000 ImageNet classes, as "n01440764 tench, Tinca tinca"."""
    with tarfile.open(fetch("labels")) as archive:
        member = next(m for m in archive if Path(m.name).name == "synset_words.txt")
        file = archive.extractfile(member)
        assert file is not None
        return file.read().decode().splitlines()
